<?php

function walk(array $items, callable $change): string
{
    $seen = '';
    foreach ($items as &$item) {
        $seen .= $item;
        $change($items, $item);
    }
    return $seen;
}

$changes = [
    'shift' => fn (&$items) => array_shift($items),
    'unshift' => fn (&$items, $item) => $item === 2 && array_unshift($items, 0, 0),
    'splice' => function (&$items, $item) { if ($item === 2) { array_splice($items, 0, 3, [9]); } },
    'append' => fn (&$items, $item) => $item < 3 && $items[] = $item + 4,
];
foreach ($changes as $name => $change) {
    $results = array_map(fn () => walk([1, 2, 3, 4], $change), range(1, 100));
    echo $name, ' ', implode(',', array_unique($results)), "\n";
}

$object = (object) ['a' => 1, 'b' => 2];
foreach ($object as $name => $value) {
    echo $name;
    unset($object->b);
    if ($value < 4) {
        $object->{"n$value"} = $value + 1;
    }
}
echo "\n";
