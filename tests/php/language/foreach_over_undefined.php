<?php

set_error_handler(fn (int $level, string $message) => print "$message\n");

function doubled(bool $defines): void
{
    if ($defines) {
        $list = [1, 2];
    }
    foreach ($list as &$item) {
        $item *= 2;
    }
    echo json_encode($list ?? null), "\n";
}
array_map(doubled(...), [true, false, true, false]);
function stays_undefined() {
    foreach ($never as &$element);
    var_dump(get_defined_vars());
}
stays_undefined();
