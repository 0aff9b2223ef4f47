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

function sorted(string $function, array $array, mixed ...$rest): Closure
{
    $function($array, ...$rest);
    return fn() => $array;
}

show(
    sorted('sort', ['10', 9, '9a', 1.5]),
    sorted('sort', ['img12', 'IMG10', 'img2'], SORT_NATURAL | SORT_FLAG_CASE),
    sorted('arsort', ['a' => 1, 'b' => 2, 'c' => 1, 'd' => 2]),
    sorted('ksort', ['b' => 1, 10 => 2, 'a' => 3, 9 => 4]),
    sorted('usort', [[2, 'x'], [1, 'y'], [2, 'a'], [1, 'b']], fn($a, $b) => $a[0] <=> $b[0]),
    sorted('usort', [2, 1, 3], fn($a, $b) => $a > $b),
);
