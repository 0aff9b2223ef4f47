<?php

class Noisy
{
    public function __construct(private string $name) {}

    public function __destruct()
    {
        throw new Exception("destructor of $this->name");
    }
}

// The handler takes each exception, and the request goes on ending in order.
set_exception_handler(fn (Throwable $error) => print("handled {$error->getMessage()}\n"));
register_shutdown_function(fn () => throw new Exception('first shutdown function'));
register_shutdown_function(fn () => print("second shutdown function\n"));
ob_start(fn (string $text) => strtoupper($text));
$first = new Noisy('first');
$second = new Noisy('second');
throw new Exception('the script');
