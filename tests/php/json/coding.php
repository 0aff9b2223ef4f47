<?php

function show(callable ...$jobs): void
{
    foreach ($jobs as $job) {
        try {
            echo json_encode($job(), JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES | JSON_PRESERVE_ZERO_FRACTION), "\n";
        } catch (Throwable $error) {
            echo $error::class, ': ', $error->getMessage(), "\n";
        }
    }
}

set_error_handler(fn(int $level, string $message) => print "[$level] $message\n");

show(
    fn() => json_decode('{"a":[1,2.0,-0,1e2,"\u00e9\ud83d\ude00"]}', true),
    fn() => json_decode('12345678901234567890', flags: JSON_BIGINT_AS_STRING),
    fn() => [json_validate('[[1]]', 3), json_validate('[[1]]', 2), json_last_error_msg()],
    fn() => json_decode('"\ud834"', flags: JSON_THROW_ON_ERROR),
    fn() => json_encode(['a' => [], 'b' => [1 => "</\u{2028}"]], JSON_PRETTY_PRINT | JSON_HEX_TAG),
    fn() => json_encode(NAN, JSON_THROW_ON_ERROR),
);
