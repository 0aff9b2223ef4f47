<?php // Checks that add, subtract, multiply, increment and decrement turn into floats at the exact iteration they overflow.
// Checks that add, subtract, multiply, increment and decrement turn into floats at the exact iteration they overflow.
const WARM = 4100000;

function run(): void {
    $up = PHP_INT_MAX - WARM;
    $down = PHP_INT_MIN + WARM + 10;
    $sum = PHP_INT_MAX - 3 * (WARM + 20);
    $debt = PHP_INT_MIN + 5 * (WARM + 30);
    $factor = intdiv(PHP_INT_MAX, WARM + 40);
    $first = [];
    for ($i = 0; $i < WARM + 1000; $i++) {
        $up++;
        --$down;
        $sum += 3;
        $debt = $debt - 5;
        $product = $i * $factor;
        if ($i > WARM - 5) {
            foreach (['up' => $up, 'down' => $down, 'sum' => $sum, 'debt' => $debt, 'product' => $product] as $name => $value) {
                if (is_float($value)) {
                    $first[$name] ??= $i - WARM;
                }
            }
        }
    }
    echo json_encode($first), "\n";
    var_dump($up, $down, $sum, $debt, $product);
}
run();
