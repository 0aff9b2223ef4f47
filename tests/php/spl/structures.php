<?php
// Loops over one list keep their own positions.
$queue = new SplQueue;
array_map($queue->push(...), [1, 2, 3]);
foreach ($queue as $outer) {
    foreach ($queue as $inner) {
        echo $outer, $inner, ' ';
    }
}
foreach (SplFixedArray::fromArray(['a', 'b']) as $index => $item) {
    echo $index, $item, "\n";
}

$bag = new ArrayObject(['nothing' => null], ArrayObject::ARRAY_AS_PROPS);
$bag->list[] = 1;
echo json_encode([isset($bag['nothing']), $bag->offsetExists('nothing'), isset($bag->missing), $bag->missing ?? 0, $bag]), "\n";

$storage = new SplObjectStorage;
$storage[$shared = new stdClass] = $shared;
foreach ([$queue, $bag, $storage] as $structure) {
    $copy = new $structure;
    $copy->unserialize($text = $structure->serialize());
    echo $text, ' ', json_encode($copy->serialize() === $text), "\n";
    try {
        $copy->unserialize(substr($text, 0, 5));
    } catch (UnexpectedValueException $error) {
        echo $error->getMessage(), "\n";
    }
}
