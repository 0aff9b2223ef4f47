<?php

function attempt(callable $work): void
{
    try {
        var_dump($work());
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

$map = new WeakMap();
$kept = [];
for ($i = 0; $i < 300; $i++) {
    $key = new stdClass();
    $map[$key] = $i;
    if ($i % 100 === 0) {
        $kept[] = $key;
    }
}
unset($key);
echo json_encode(iterator_to_array($map, false)), "\n";

// An entry whose value holds its own key does not keep that key alive.
$key = new stdClass();
$map[$key] = [$key];
$reference = WeakReference::create($key);
var_dump($reference === WeakReference::create($key));
unset($key);
gc_collect_cycles();
var_dump($reference->get(), count($map));
attempt(fn () => $map['text']);
