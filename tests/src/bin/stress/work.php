<?php
// The stress run fills in VERSION, so each edit makes new code with new answers. Each function gives
// VERSION * $n + (0 + 1 + ... + ($n - 1)), by a route of its own.
function version() { return VERSION; }

function hot($n) {
    $sum = 0;
    for ($i = 0; $i < $n; $i++) { $sum += $i + VERSION; }
    return $sum;
}

function disguise($value, $as) {
    return match ($as) { 0 => $value, 1 => (float) $value, 2 => (string) $value, 3 => [$value], 4 => new Box($value) };
}
function reveal($value) { return is_array($value) ? $value[0] : (is_object($value) ? $value->value : $value); }
function shifting($n) {
    $sum = 0;
    for ($i = 0; $i < $n; $i++) { $sum += reveal(disguise($i, intdiv(5 * $i, $n))) + VERSION; }
    return (int) $sum;
}

class Box { function __construct(public $value) {} }
class Counted { static $sum = 0; function __construct(private $value) {} function __destruct() { self::$sum += $this->value; } }
function risky($i) {
    $counted = new Counted(VERSION);
    return $i % 7 == 3 ? throw new Exception('', $i) : $i;
}
function throwing($n) {
    $sum = 0;
    for ($i = 0; $i < $n; $i++) {
        try { $sum += risky($i); } catch (Exception $error) { $sum += $error->getCode(); }
    }
    return $sum + Counted::$sum;
}

function descend($depth, $i) { return $depth ? descend($depth - 1, $i) + 1 : Fiber::suspend($i); }
function suspending($n) {
    $fiber = new Fiber(function () use ($n) {
        $sum = 0;
        for ($i = 0; $i < $n; $i++) { $sum += descend($i % 4, $i) - $i % 4; }
        return $sum;
    });
    for ($i = $fiber->start(); !$fiber->isTerminated(); $i = $fiber->resume($i + VERSION));
    return $fiber->getReturn();
}

function numbers($n) { for ($i = 0; $i < $n; $i++) { yield $i => VERSION; } }
function yielding($n) {
    $sum = 0;
    foreach (numbers($n) as $i => $version) { $sum += $i + $version; }
    return $sum;
}

// A long request: a fiber sleeps in native code while that is evicted and its neighbours are freed.
function lingering($n) {
    $fiber = new Fiber(function () use ($n) {
        $sum = 0;
        for ($i = 0; $i < $n; $i++) { $sum += ($i % 500 == 499 ? descend(3, $i) - 3 : $i) + VERSION; }
        return $sum;
    });
    for ($i = $fiber->start(); !$fiber->isTerminated(); $i = $fiber->resume($i)) {
        for ($round = 0; $round < 20; $round++) {
            if (shifting($n) !== yielding($n)) { return -1; }
        }
    }
    return $fiber->getReturn();
}

function endless($n) { while (true) { $n = hot($n % 50 + 1) + suspending(3); } }
