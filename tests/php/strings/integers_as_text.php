<?php
// Integers of every length become text, and such text computes as they do.

$integers = [0, PHP_INT_MAX, PHP_INT_MIN];
for ($power = 1; is_int($power); $power *= 10) {
    array_push($integers, $power - 1, $power, $power + 7, -$power, 1 - $power);
}
$computed = '';
foreach ($integers as $integer) {
    $text = (string) $integer;
    if ($text !== sprintf('%d', $integer) || "<$integer" !== "<$text" || $text + 0 !== $integer) {
        echo "wrong: $text\n";
    }
    $computed .= json_encode([$text, $text + $text, $text - 1, 3 * $text, $text * $text, $text / '4', $text % '07']);
}
echo count($integers), ' ', md5($computed), "\n";

foreach ([fn ($zero) => '1' / $zero, fn ($zero) => '1' % $zero] as $divide) {
    try {
        $divide('00');
    } catch (DivisionByZeroError $error) {
        echo $error->getMessage(), "\n";
    }
}
