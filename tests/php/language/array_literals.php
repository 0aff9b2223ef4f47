<?php

// Literals whose keys leave gaps before a string key turns them into maps.
function build(int $value): array
{
    return [2 => $value, 'name' => $value + 1, 0 => $value + 2];
}

for ($i = 0; $i < 300; $i++) {
    $built = build($i);
}
$built[] = 'next';
echo json_encode($built), "\n";
