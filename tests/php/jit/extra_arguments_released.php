<?php
// An exit from an inlined call leaves no count on the arguments that went into its list.
class Counted
{
    public static int $alive = 0;
    function __construct() { self::$alive++; }
    function __destruct() { self::$alive--; }
}
function last(...$values) { return $values[1] + 1; }
function pass($number) { $counted = new Counted; return last($counted, $number); }
for ($sum = $i = 0; $i < 300; $i++) {
    $sum += pass($i < 200 ? $i : 0.5);
}
echo $sum, ' ', Counted::$alive, "\n";
