<?php // Checks that one untyped subtraction gives the right type and value as its operands move between int, float and string.
// Checks that one untyped subtraction gives the right type and value as its operands move between int, float and string.
const WARM = 2300000;

function gap($high, $low) { return $high - $low; }

function run(): void {
    $total = 0;
    for ($i = 0; $i < WARM; $i++) {
        $total += gap($i & 63, 5);
    }
    var_dump($total);
    $pairs = [[9, 4], [9.5, 4], [9, 0.25], ['9', '4'], ['9.5', 4], [true, null], [PHP_INT_MIN, 1], [9, 4]];
    foreach ($pairs as [$high, $low]) {
        $sum = 0;
        for ($i = 0; $i < WARM >> 4; $i++) {
            $last = gap($high, $low);
            $sum += $last > 0 ? 1 : 0;
        }
        echo var_export($last, true), ' ', $sum, "\n";
    }
    foreach ($pairs as [$high, $low]) {
        var_dump(gap($high, $low));
    }
}
run();
