<?php

function depth(int $left): int
{
    return $left === 0 ? 0 : depth($left - 1) + 1;
}
echo depth(200_000), "\n";

function through_builtin(): void
{
    array_map(through_builtin(...), [1]);
}
$overflow = function () {
    try {
        through_builtin();
    } catch (Error $error) {
        echo strstr($error->getMessage(), ' of ', true), "\n";
    }
};
$overflow();
new Fiber($overflow)->start();

function countdown(int $left): Generator
{
    if ($left > 0) {
        yield from countdown($left - 1);
    }
    yield $left;
}
echo array_sum(iterator_to_array(countdown(5_000), false)), "\n";
