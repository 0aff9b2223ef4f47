<?php // Checks hot arithmetic on negative zero, NaN, PHP_INT_MIN with -1, zero divisors, wide or negative shifts and numeric strings.
// Checks hot arithmetic on negative zero, NaN, PHP_INT_MIN with -1, zero divisors, wide or negative shifts and numeric strings.
const WARM = 490000;

function opMod($a, $b) { return $a % $b; }
function opDiv($a, $b) { return $a / $b; }
function opIntdiv($a, $b) { return intdiv($a, $b); }
function opMul($a, $b) { return $a * $b; }
function opAdd($a, $b) { return $a + $b; }
function opNeg($a, $b) { return -$a; }
function opShl($a, $b) { return $a << $b; }
function opShr($a, $b) { return $a >> $b; }
function opEq($a, $b) { return $a == $b; }

set_error_handler(function (int $level, string $message) { echo '[', $message, '] '; });

$sum = 0;
for ($i = 0; $i < WARM; $i++) {
    $a = ($i & 63) * 4;
    $sum += opMod($a, 7) + opDiv($a, 4) + opIntdiv($a, 3) + opMul($a, 3) + opAdd($a, 1)
        + opNeg($a, 0) + opShl($a, 2) + opShr($a, 1) + (int) opEq($a, 8);
}
var_dump($sum);

$cases = [
    'opMod' => [[PHP_INT_MIN, -1], [-7, 2], [7, -2], [7, 0], [7.5, 2], ['9', '4']],
    'opDiv' => [[PHP_INT_MIN, -1], [7, 2], [0, -5], [0.0, -5], [1, -0.0], [INF, INF]],
    'opIntdiv' => [[PHP_INT_MIN, -1], [-7, 2], [1, 0]],
    'opMul' => [[0, -1], [0.0, -1], [PHP_INT_MIN, -1], [INF, 0], ['1e2', 2], ['3 apples', 2], ['apples', 2]],
    'opAdd' => [[-0.0, 0], [-0.0, -0.0], [NAN, 1], [' 5', '5 '], ['9223372036854775807', 1], ['0x1A', 1], ['.5', '1.']],
    'opNeg' => [[0, 0], [0.0, 0], [-0.0, 0], [PHP_INT_MIN, 0]],
    'opShl' => [[1, 63], [1, 64], [-1, 65], [1, PHP_INT_MAX], [1, -1]],
    'opShr' => [[-8, 63], [-8, 64], [8, 64], [PHP_INT_MAX, 130], [8, -1]],
    'opEq' => [[0.0, -0.0], [NAN, NAN], ['1e3', '1000'], ['abc', 0], ['1', '01'], [PHP_INT_MAX, 9223372036854775808.0]],
];
foreach ($cases as $op => $pairs) {
    foreach ($pairs as [$a, $b]) {
        echo $op, '(', var_export($a, true), ', ', var_export($b, true), ') = ';
        try {
            echo var_export($op($a, $b), true), "\n";
        } catch (Error $e) {
            echo $e::class, ': ', $e->getMessage(), "\n";
        }
    }
}
