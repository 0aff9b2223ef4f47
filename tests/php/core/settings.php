<?php

set_error_handler(function (int $level, string $message): void {
    echo "[$level] $message\n";
});

foreach (['', '12', '0x1K', '-2 m', '010', '1x', '1 gk', 'k', '0b', '9999999999G'] as $quantity) {
    echo ini_parse_quantity($quantity), "\n";
}
$third = 1 / 3;
var_dump(ini_set('precision', 3), "$third", ini_set('short_open_tag', '0'), ini_set('no.such', '1'));
ini_restore('precision');
echo $third, "\n";
