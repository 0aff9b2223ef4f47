<?php

set_error_handler(function (int $level, string $message): void {
    echo "[$level] $message\n";
});

ob_start(fn (string $text, int $mode) => "<$mode:$text>", 4);
echo 'ab', 'cd', 'e';
ob_flush();
echo 'lost';
ob_start();
echo 'inner';
$inner = ob_get_clean();
ob_end_flush();
echo "\n$inner\n";

ob_start(flags: 0);
echo ob_end_clean() ? 'removed' : 'kept', "\n";
print_r(ob_get_status());
