<?php
// func_get_args() gives the parameters' present values, and a list that the function may change.
function none() { $all = func_get_args(); $all[] = 'added'; return [$all, func_get_args()]; }
function changed($a, $b = 'default') { $a = [$a]; return func_get_args(); }
function dropped($a, &$b) { unset($a); return func_get_args(); }
function made($a) { return func_get_args(); }
for ($i = 0; $i < 30; $i++) {
    $text = "text $i";
    $all = [none(), none($i, $text), changed($i), changed($i, $text), changed($i, 1.5, $text), dropped($i, $text)];
    $all[] = made(new ArrayObject([$i]))[0][0];
    echo $i % 10 ? '' : json_encode($all) . "\n";
}
