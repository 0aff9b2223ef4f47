<?php

// The class is declared before its deprecations are raised, so a handler can use it, and may throw.
set_error_handler(function (int $level, string $message): void {
    echo count(new Legacy()), ' ', strstr($message, ' should', true), "\n";
    throw new ErrorException($message);
});
try {
    class Legacy implements Countable
    {
        public function count()
        {
            return 3;
        }
    }
} catch (ErrorException) {
    echo count(new Legacy()), "\n";
}
