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

date_default_timezone_set('Europe/Berlin');
$base = strtotime('2021-03-27 14:30:00');
foreach ([
    'tomorrow noon', 'last day of february 2024', 'first monday of next month', '3 weekdays ago', 'friday last week',
    '2008-W28-3', '10/Oct/2000:13:55:36 -0700', 'July 1st, 1999 4:08pm EST', '22.12.1978', '@86400.5', 'back of 7pm',
    '2021-03-28 02:30', '2021-10-31 02:30', '2021-02-31', '2021-13-01',
] as $text) {
    $time = strtotime($text, $base);
    echo $text, ': ', $time === false ? 'invalid' : date('D c', $time), "\n";
}

show(
    fn() => date_parse('2020-02-30 25:00 Mars'),
    fn() => DateTimeImmutable::createFromFormat('!d/m/y g:i A T', '05/11/99 1:05 pm +05:30'),
    fn() => DateTimeImmutable::createFromFormat('U.u', '-1.25')->format('x-m-d H:i:s.v p'),
    fn() => [DateTime::createFromFormat('Y-m-d', '2020-01'), DateTime::getLastErrors()],
    fn() => new DateTime('not a date'),
);
