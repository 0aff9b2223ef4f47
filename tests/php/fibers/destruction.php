<?php

function attempt(callable $work): void
{
    try {
        var_dump($work());
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

class Witness
{
    public function __construct(private string $name) {}

    public function __destruct()
    {
        echo "$this->name is gone\n";
    }
}

function suspended(string $name, bool $holdsItself): Fiber
{
    $fiber = new Fiber(function () use ($name, $holdsItself) {
        $witness = new Witness($name);
        $self = $holdsItself ? Fiber::getCurrent() : null;
        try {
            Fiber::suspend();
        } finally {
            attempt(fn () => Fiber::suspend());
        }
    });
    $fiber->start();
    return $fiber;
}

suspended('released', false);
suspended('cyclic', true);
echo "collecting\n";
gc_collect_cycles();
$kept = suspended('kept', false);
echo "end\n";
