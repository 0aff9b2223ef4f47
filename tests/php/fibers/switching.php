<?php

function attempt(callable $work): void
{
    try {
        var_dump($work());
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

function accumulate(int $start): int
{
    for ($sum = $start, $i = 0; $i < 200; $i++) {
        $sum += Fiber::suspend($sum);
    }
    return $sum;
}

$fibers = array_map(fn () => new Fiber(accumulate(...)), range(0, 2));
$seen = array_sum(array_map(fn ($fiber, $start) => $fiber->start($start), $fibers, [1, 10, 100]));
for ($step = 1; !$fibers[0]->isTerminated(); $step++) {
    foreach ($fibers as $fiber) {
        $seen += $fiber->resume($step) ?? 0;
    }
}
echo $seen, ' ', implode(',', array_map(fn ($fiber) => $fiber->getReturn(), $fibers)), "\n";

// A fiber suspends through a built-in and through a generator.
$fiber = new Fiber(function () {
    $inner = (function () {
        yield array_map(fn ($item) => Fiber::suspend($item) * 2, [1, 2]);
    })();
    return $inner->current();
});
echo $fiber->start(), $fiber->resume(5), $fiber->resume(6), json_encode($fiber->getReturn()), "\n";

$fiber = new Fiber(function () {
    try {
        Fiber::suspend();
    } catch (LogicException $error) {
        throw new RuntimeException('after ' . $error->getMessage());
    }
});
$fiber->start();
attempt(fn () => $fiber->throw(new LogicException('injected')));
attempt(fn () => $fiber->getReturn());
attempt(fn () => $fiber->resume());
attempt(fn () => Fiber::suspend());
