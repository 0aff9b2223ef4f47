<?php
// Counts primes. It starts in the interpreter, and moves to native code in the middle of its loop.

function isPrime(int $number): bool
{
    for ($divisor = 2; $divisor * $divisor <= $number; $divisor++) {
        if ($number % $divisor === 0) {
            return false;
        }
    }
    return $number > 1;
}

$count = 0;
for ($number = 0; $number < 2_000_000; $number++) {
    $count += isPrime($number) ? 1 : 0;
}
echo "$count primes below $number\n";
