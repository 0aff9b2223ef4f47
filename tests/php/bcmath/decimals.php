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

use BcMath\Number;

show(
    fn() => [bcadd('0.1', '-0.25', 3), bcmul('-0.01', '0.1', 2), bcdiv('1', '7', 25), bcmod('-7.5', '2', 1)],
    fn() => [bcpow('1.5', '-3', 6), bcpow('2', '100'), bcsqrt('2', 20), bcpowmod('-7', '13', '10')],
    fn() => [bcround('2.5', 0, RoundingMode::HalfEven), bcround('-149', -2), bcfloor('-0.1'), bccomp('1.001', '1', 2)],
    fn() => strlen(bcadd(str_repeat('9', 5000), '1')),
    fn() => (string) (new Number('1.10') * 3 - '0.005'),
    fn() => [(string) (1 / new Number(8)), (string) (1 / new Number(3)), new Number('2.0') == 2],
    fn() => new Number(1) % 0,
    fn() => bcadd('1e3', '1'),
);
