<?php
// Writing the key after a list's last appends, whatever holds the list, and leaves its copies alone.

final class Table
{
    public array $cells = [];
}

function fill(array $values, int $step): void
{
    [$list, $rows, $table, $copies, $row] = [[], [[]], new Table(), [], 0];
    foreach ($values as $position => $value) {
        $key = $position * $step;
        $list[$key] = $rows[$row][$key] = $value;
        $table->cells[$key] = $value;
        $list[$key + 1] = $value;
        $rows[$row][$key + 1] = $value;
        if ($position === 2) {
            $copies = [$list, $rows, $table->cells];
        }
    }
    echo json_encode([$list, $rows, $table->cells, $copies]), "\n";
}

foreach ([[1, 2, 3, 4, 5], [0.5, 1.5, 2.5, 3.5], ['a', null, [1], 2, 0.5], [1, 2, 'a', 0.5]] as $values) {
    foreach ([1, 2, 3, -1] as $step) {
        fill($values, $step);
    }
}

// An element that was unset has used up its key, and one that was popped has not.
foreach ([fn (&$list) => array_pop($list), function (&$list) { unset($list[2]); }] as $shorten) {
    $list = range(1, 3);
    $shorten($list);
    $list[2] = 7;
    $list[] = 8;
    $list[5] = 9;
    echo json_encode($list), "\n";
}
