<?php

function numbers(): Generator
{
    yield 1;
    yield 2;
    return 'done';
}

function relay(Generator $source, string $name): Generator
{
    yield "$name got " . (yield from $source);
}

for ($i = 0; $i < 100; $i++) {
    $source = numbers();
    [$left, $right] = [relay($source, 'left'), relay($source, 'right')];
    $seen = [$left->current(), $right->current()];
    foreach ([$left, $left, $right] as $advanced) {
        $advanced->next();
        array_push($seen, $left->current(), $right->current());
    }
}
echo json_encode($seen), "\n";
