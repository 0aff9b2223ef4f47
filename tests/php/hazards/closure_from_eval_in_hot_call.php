<?php // Checks that a hot call site passes the right arguments as its closure is replaced by short-lived ones made with eval.
// Checks that a hot call site passes the right arguments as its closure is replaced by short-lived ones made with eval.
const WARM = 1000000;

function decorate(int $value, ?Closure $step): int {
    return $step === null ? $value : $step($value);
}

function render(Closure $template, int $times): int {
    $sum = 0;
    for ($i = 0; $i < $times; $i++) {
        $sum += $template($i & 15);
    }
    return $sum;
}

$double = fn(int $n): int => $n * 2;
var_dump(render(fn(int $n): int => decorate($n, $double), WARM));

$digest = 0;
for ($round = 1; $round <= 150; $round++) {
    $template = eval('$step = fn(int $n): int => $n + ' . $round . '; return fn(int $n): int => decorate($n, $n % 5 ? $step : null);');
    $digest = ($digest * 31 + render($template, 400)) % 1000003;
    unset($template, $step);
    if ($round % 50 === 0) {
        echo $round, ' ', $digest, "\n";
    }
}
