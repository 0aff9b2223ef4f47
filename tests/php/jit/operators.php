<?php // Each operator is compiled for one pair of operands, and then meets every other.
set_error_handler(function (int $level, string $message) { $GLOBALS['log'] .= "[$message]"; });
$values = [0, 1, -1, 7, 64, PHP_INT_MAX, PHP_INT_MIN, 0.0, -2.5, 1e19, NAN, '', '0', 'a', '12', '1e1', null, true, false, [], [1]];
$trainings = [[6, 3], [7, 2], [1.5, 2], [2.5, 0.5], ['a', 'b'], [PHP_INT_MAX, 2]];
$forms = [
    '$a + $b', '$a - $b', '$a * $b', '$a / $b', '$a % $b', '$a ** 2', '$a & $b', '$a | $b', '$a ^ $b', '$a << $b', '$a >> $b',
    '$a . $b', '$a == $b', '$a === $b', '$a != $b', '$a < $b', '$a <= $b', '$a <=> $b', '$a + 1', '$a - 1', '-$a', '$a % 8',
    '$a / 4', '$a ? 1 : 2', '!$a', '(int) $a', '(float) $a', '$a ?? $b', '$a === "a"', '$a == "a"', '$a === []', '++$a', '$a--',
    '$a += $b', '$a .= $b', 'abs($a)', 'min($a, $b)', 'max($a, $b)', 'intdiv($a, $b)', 'floor($a)', 'chr($a)', 'ord($a)',
    'match ($a) { 1, -1 => "one", 7 => "seven", default => "other" }', 'match ($a) { "a" => 1, "0" => 2, default => 3 }',
    'match ($a) { "12" => 1, "" => 2, default => 3 }', '$a[$b] ?? "none"',
];
function attempt(Closure $operation, $a, $b): string
{
    try {
        return var_export($operation($a, $b), true);
    } catch (Error $error) {
        return $error->getMessage();
    }
}
foreach ($forms as $form) {
    $log = '';
    foreach ($trainings as $index => [$first, $second]) {
        $operation = eval("return function (\$a, \$b) { return $form; }; // $index");
        for ($run = 0; $run < 3; $run++) {
            $log .= attempt($operation, $first, $second);
        }
        foreach ($values as $position => $a) {
            foreach ($values as $other => $b) {
                $log .= ($position + $other + $index) % 3 === 0 ? attempt($operation, $a, $b) . ';' : '';
            }
        }
    }
    echo $form, ' => ', md5($log), "\n";
}
