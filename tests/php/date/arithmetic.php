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

$zone = new DateTimeZone('America/New_York');
$at = fn(string $text) => new DateTimeImmutable($text, $zone);
$span = fn(string $from, string $to) => fn() => $at($from)->diff($at($to))->format('%R %y-%m-%d %h:%I, %a days');

show(
    fn() => $at('2021-03-13 12:00')->add(new DateInterval('PT24H'))->format('c T'),
    fn() => $at('2021-03-13 12:00')->add(new DateInterval('P1D'))->format('c T'),
    fn() => $at('2021-11-07 01:30')->add(new DateInterval('PT1H'))->format('c T I'),
    fn() => $at('2021-01-31')->modify('+1 month')->setTime(25, 0)->format('c'),
    fn() => $at('2020-12-31')->setISODate(2021, 53)->format('Y-m-d o-\WW-N z t L'),
    fn() => $at('+12021-07-01')->format('X T'),
    $span('2020-01-31', '2021-03-01 06:00'),
    $span('2021-03-14 04:30', '2021-03-13 04:45'),
    fn() => array_map(fn($date) => $date->format('m-d'), [...new DatePeriod($at('2021-01-30'), new DateInterval('P1W2D'), 2)]),
    fn() => $zone->getTransitions(1609459200, 1620000000),
    fn() => unserialize(serialize($at('2021-06-01 12:00:00.5'))),
    fn() => $at('2021-06-01 12:00') == new DateTime('2021-06-01 18:00 CEST'),
    fn() => new DateInterval('P1.5D'),
);
