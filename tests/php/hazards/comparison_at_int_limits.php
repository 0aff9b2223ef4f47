<?php // Checks that comparisons which are constant for every int, or true for just one, branch correctly at the int limits.
// Checks that comparisons which are constant for every int, or true for just one, branch correctly at the int limits.
const WARM = 1000000;

function classify(int $n): int {
    $bits = 0;
    if ($n <= PHP_INT_MAX) { $bits |= 1; }
    if ($n >= PHP_INT_MIN) { $bits |= 2; }
    if ($n > PHP_INT_MAX) { $bits |= 4; }
    if ($n < PHP_INT_MIN) { $bits |= 8; }
    if ($n < PHP_INT_MAX) { $bits |= 16; }
    if ($n > PHP_INT_MIN) { $bits |= 32; }
    if ($n + 1 > $n) { $bits |= 64; }
    if ($n - 1 < $n) { $bits |= 128; }
    return $bits;
}

function run(): void {
    $edges = [PHP_INT_MAX - 1, PHP_INT_MAX, PHP_INT_MIN + 1, PHP_INT_MIN, 0];
    $sum = 0;
    for ($i = 0; $i < WARM + 500; $i++) {
        $n = $i < WARM ? $i - 1000 : $edges[($i - WARM) % 5];
        $bits = classify($n);
        $sum += $bits;
        if ($i >= WARM + 495) {
            printf("%d %08b\n", $n, $bits);
        }
    }
    var_dump($sum);
}
run();
