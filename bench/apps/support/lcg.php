<?php // The drivers' random numbers, which are the same on every run.

final class Lcg
{
    public function __construct(private int $state) {}

    public function int(int $low, int $high): int
    {
        $this->state = ($this->state * 1103515245 + 12345) & 0x7fffffff;
        return $low + ($this->state >> 8) % ($high - $low + 1);
    }

    public function pick(array $items): mixed
    {
        return $items[$this->int(0, count($items) - 1)];
    }
}
