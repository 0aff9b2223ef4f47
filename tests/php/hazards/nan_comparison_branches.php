<?php // Checks that every ordered comparison is false for NaN, whichever way the branch usually went before.
// Checks that every ordered comparison is false for NaN, whichever way the branch usually went before.
const WARM = 800000;

function usuallyTrue(float $a, float $b): int {
    $bits = 0;
    if ($a > $b) { $bits |= 1; }
    if ($a >= $b) { $bits |= 2; }
    if ($b < $a) { $bits |= 4; }
    if ($b <= $a) { $bits |= 8; }
    if ($a != $b) { $bits |= 16; }
    return $bits;
}

function usuallyFalse(float $a, float $b): int {
    $bits = 0;
    if ($a < $b) { $bits |= 1; }
    if ($a <= $b) { $bits |= 2; }
    if (!($a > $b)) { $bits |= 4; }
    if ($a == $b) { $bits |= 8; }
    if ($a === $b) { $bits |= 16; }
    return $bits;
}

function run(): void {
    $late = [[NAN, 1.0], [1.0, NAN], [NAN, NAN], [INF, INF], [0.0, -0.0], [2.0, 1.0]];
    $sum = 0;
    for ($i = 0; $i < WARM + 600; $i++) {
        if ($i < WARM) {
            $a = $i + 2.5;
            $b = 1.5;
        } else {
            [$a, $b] = $late[($i - WARM) % 6];
        }
        $x = usuallyTrue($a, $b);
        $y = usuallyFalse($a, $b);
        $sum += $x + $y;
        if ($i >= WARM && ($i < WARM + 6 || $i >= WARM + 594)) {
            printf("%05b %05b %d\n", $x, $y, $a <=> $b);
        }
    }
    var_dump($sum);
}
run();
