<?php

function attempt(callable $work): void
{
    try {
        var_dump($work());
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

class Point
{
    public int $x = 1;
    public int $y;

    public function sum(): int
    {
        return $this->x + $this->y;
    }

    public function move(int $y): void
    {
        $this->y = $y;
    }
}

$class = new ReflectionClass(Point::class);
$runs = $total = 0;
for ($i = 0; $i < 300; $i++) {
    // The sites see plain objects first, and must still notice the lazy ones.
    $point = match ($i < 200 ? 0 : $i % 3) {
        0 => new Point(),
        1 => $class->newLazyGhost(function (Point $point) use (&$runs) {
            $point->x = ++$runs;
        }),
        2 => $class->newLazyProxy(function () use (&$runs) {
            $real = new Point();
            $real->x = -++$runs;
            return $real;
        }),
    };
    $point->move($i);
    $total += $point->sum();
}
echo "$runs $total\n";

$ghost = $class->newLazyGhost(function (Point $point) {
    $point->x = 9;
    throw new Exception('not yet');
});
$class->getProperty('y')->setRawValueWithoutLazyInitialization($ghost, 4);
var_dump($ghost->y, (array) $ghost);
attempt(fn () => $ghost->x);
var_dump($class->isUninitializedLazyObject($ghost));
attempt(fn () => $class->newLazyProxy(fn () => new stdClass())->x);
