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

$shared = 'shared';
$mixed = ['a', &$shared, 1.5, [1]];
show(
    fn() => array_merge(['a', 'b'], [1, 2], [0.5], ['k' => 'v', 7 => 'w']),
    fn() => array_merge([1, 2], $mixed),
    fn() => array_slice($mixed, 1, 2),
    fn() => array_slice([5 => 'a', 'k' => 'b', 9 => 'c'], -2, preserve_keys: true),
    fn() => array_unique([1, '1', 1.0, 'a', 'A', true]),
    fn() => array_diff(['x' => 1, 'y' => 2, 'z' => '3'], [2], ['3']),
    fn() => array_intersect_key(['x' => 1, 4 => 2, 'z' => 3], ['z' => 0, 4 => 0]),
    fn() => array_filter([3 => 1, 1 => 0, 2 => 5, 'k' => 2]),
    fn() => array_column([['id' => 7, 'name' => null], (object) ['id' => 8, 'name' => 'b']], 'name', 'id'),
    fn() => range('a', 'e', 2),
    fn() => range(1, 0, 0.5),
    fn() => array_combine([1], []),
    fn() => array_udiff([]),
);

$merged = array_merge(['first'], $mixed);
$shared = 'changed';
echo $merged[2], "\n";
