<?php // Checks that locals and half-evaluated expressions survive generator and fiber suspension inside hot loops, and that both unwind.
// Checks that locals and half-evaluated expressions survive generator and fiber suspension inside hot loops, and that both unwind.
const WARM = 800000;

function totals(): Generator {
    $total = 0;
    $drift = 0.0;
    try {
        for ($n = 0; ; $n++) {
            $drift += 0.25;
            $total = ($n & 3) * 2 + (yield $total) + $total;
        }
    } finally {
        echo 'generator closed ', json_encode([$n, $total, $drift]), "\n";
    }
}

function maybePause(int $n) {
    return $n >= WARM && $n % 100 === 0 ? Fiber::suspend($n - WARM) : 1;
}

function work(): string {
    $count = 0;
    $weight = 0.0;
    try {
        for ($n = 0; $n < WARM + 1000; $n++) {
            $weight += 0.5;
            $count = ($n & 7) * 3 + maybePause($n) + $count;
        }
    } catch (LogicException $e) {
        return $e->getMessage() . ' ' . json_encode([$n - WARM, $count, $weight]);
    }
    return 'finished';
}

$generator = totals();
for ($i = 0; $i < WARM + 300; $i++) {
    $latest = $generator->send($i < WARM ? 1 : ($i < WARM + 150 ? '2' : 0.5));
}
var_dump($latest);
unset($generator);

$first = new Fiber(work(...));
$second = new Fiber(work(...));
var_dump($first->start(), $second->start());
foreach ([10, 0.25, '30'] as $reply) {
    echo $first->resume($reply), ' ', $second->resume(-1), "\n";
}
$first->throw(new LogicException('first'));
$second->throw(new LogicException('second'));
echo $first->getReturn(), "\n", $second->getReturn(), "\n";
