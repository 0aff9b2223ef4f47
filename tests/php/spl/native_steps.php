<?php
class Doubling extends ArrayIterator { function current(): mixed { return 2 * parent::current(); } }
class Unchanged extends ArrayIterator {}
foreach ([ArrayIterator::class, Doubling::class, Unchanged::class] as $class) {
    $iterator = new $class(['a' => 1, 5 => 2, 3]);
    echo json_encode([iterator_to_array($iterator), iterator_to_array($iterator, false), $iterator->valid()]);
    foreach ($iterator as $key => $value) {
        echo " $key=$value";
        $key === 'a' and $iterator['z'] = 9;
    }
    echo "\n";
}

mt_srand(5);
$priorities = [
    fn() => [mt_rand(0, 5), mt_rand(0, 5)],
    fn() => [mt_rand(0, 5) / 2, chr(mt_rand(97, 99)), [mt_rand(0, 1)]],
    fn() => range(0, mt_rand(0, 3)),
    fn() => mt_rand(0, 9) / 2,
];
foreach ($priorities as $priority) {
    [$queue, $heap] = [new SplPriorityQueue(), new SplMinHeap()];
    for ($i = 0; $i < 12; $i++) {
        $queue->insert($i, $priority());
        $heap->insert($priority());
    }
    echo json_encode([iterator_to_array($queue, false), iterator_to_array($heap, false)]), "\n";
}
