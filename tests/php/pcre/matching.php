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
    fn() => preg_match('/(?<year>\d{4})-(\d\d)(x)?/', 'on 2024-05', $found, PREG_UNMATCHED_AS_NULL) ? $found : null,
    fn() => preg_match('/(?J)(?<n>a)|(?<n>b)(c)/', 'a', $found, PREG_UNMATCHED_AS_NULL) ? $found['n'] : null,
    fn() => preg_replace('/(\w)(\w*)/u', '$2${1}ay', 'écho pig'),
    fn() => preg_replace_callback('/\d+/', fn($found) => $found[0] * 2, '1 20 3', 2),
    fn() => preg_split('//u', 'añb', flags: PREG_SPLIT_NO_EMPTY),
    fn() => [preg_match('/./u', "\xff"), preg_last_error_msg()],
    fn() => preg_match('/(/', ''),
);
