<?php // Checks that a hot int local stays in step with aliases created mid-loop by =&, a by-reference argument and a closure.
// Checks that a hot int local stays in step with aliases created mid-loop by =&, a by-reference argument and a closure.
const WARM = 5200000;

function keep(&$slot, array &$store): void { $store[] = &$slot; }

function run(): void {
    $a = $b = $c = 0;
    $store = [];
    for ($i = 0; $i < WARM + 1000; $i++) {
        $a += 1;
        $b += 2;
        $c += 3;
        if ($i >= WARM) {
            if ($i === WARM) {
                $alias = &$a;
                keep($b, $store);
                $reset = function () use (&$c) { $c = '7'; };
            } elseif ($i === WARM + 300) {
                $alias = 0.5;
            } elseif ($i === WARM + 500) {
                $store[0] = -1000;
            } elseif ($i === WARM + 700) {
                $reset();
            } elseif ($i === WARM + 900) {
                unset($a);
                $a = 0;
            }
        }
    }
    var_dump($a, $alias, $b, $store[0], $c);
}
run();
