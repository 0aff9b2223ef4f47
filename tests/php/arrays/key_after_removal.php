<?php
// A list appends after its newest element, even if it once had a higher key. A map never goes back.
function refill(array $array, int $key) {
    unset($array[3], $array[2], $array[1]);
    $array[$key] = 'set';
    $array[] = 'appended';
    return implode(',', array_keys($array));
}
for ($round = 0; $round < 3; $round++) {
    echo refill([1, 2, 3, 4], 1), ' ', refill(['a', 'b', 'c', 'd'], 2), ' ', refill([1, 2, 3, 4], 0), ' ';
    echo refill(['k' => 1, 1, 2, 3, 4], 1), "\n";
}

// An array that `array_pop()` or `array_shift()` has emptied remembers that it had keys from zero.
function emptied(array $array, bool $pops) {
    $pops ? array_pop($array) : array_shift($array);
    $array[-5] = 1;
    $array[] = 2;
    return array_key_last($array);
}
for ($round = 0; $round < 3; $round++) {
    echo emptied([$round], true), emptied([$round], false), emptied(['k' => $round], false), emptied([], true), "\n";
}
