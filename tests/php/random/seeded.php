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

use Random\{Engine, Randomizer};

mt_srand(42);
show(
    fn() => [mt_rand(), mt_rand(1, 6), str_shuffle('abcdef')],
    fn() => new Randomizer(new Engine\Xoshiro256StarStar(1))->shuffleArray([1, 2, 3, 4]),
    fn() => new Randomizer(new Engine\PcgOneseq128XslRr64(1))->getFloat(0, 1),
    fn() => random_int(2, 1),
);
