<?php
const K = 5;
enum E: int { case A = 0; case B = 1; }
class P {
    const C = 11;
    public static $count = 0;
    public static $walks = 0;
    public static $table = [1, 2];
    public $next = null;
    public $items = [1, 2];
    public string $label = 'p';
    public float $ratio = 0.5;
    function __construct(public $v, public $w) {}
    function sum() { return $this->v + $this->w; }
    function bump($by) { return $this->v += $by; }
    function plus($other) { return new P($this->v + $other->v, $this->w); }
    function with($v) { $copy = clone $this; $copy->v = $v; return $copy; }
    function itself() { return $this; }
    function name() { return static::class; }
    function __toString() { return 'P'; }
    static function twice($n) { return $n + $n; }
}
class Q extends P { function sum() { return parent::sum() - 1; } function __clone() { $this->w = 0; } }
final class R extends P { function __construct(public readonly int $fixed) { $this->v = $fixed; $this->w = 1; } function sum() { return $this->fixed; } }
class D extends P { static $loud = true; function __construct($v, $w = 0) { $this->v = $v; $this->w = $w; } function __destruct() { if (self::$loud) { echo '~', is_int($this->v) ? $this->v : '', ' '; P::$count = 3; } } }
class Meddler { function __construct(private $victim) {} function __destruct() { $this->victim->v = 9; $this->victim->items = [8]; $this->victim->label = 'm'; } }
class Hooked { public int $v = 1 { get => $this->v + 1; set(int $value) { $this->v = $value & 1023; } } public $double { get => $this->v * 2; } }
class Magic { private $bag = ['v' => 1, 'w' => 2]; function __get($name) { return $this->bag[$name]; } function __set($name, $value) { $this->bag[$name] = $value; } function __isset($name) { return isset($this->bag[$name]); } }
class Offsets implements ArrayAccess { public $last = 1; function offsetGet($key): mixed { return $this->last; } function offsetSet($key, $value): void { $this->last = $value; } function offsetExists($key): bool { return true; } function offsetUnset($key): void {} }
function show(...$values) { foreach ($values as $value) { echo serialize($value); } echo "\n"; }
function caught($error) { echo "\n", $error::class, ': ', $error->getMessage(), ' @', $error->getLine(), ' ', implode('<', array_diff(array_column($error->getTrace(), 'function'), ['count', 'strlen', 'array_key_exists', 'in_array', 'sprintf'])), "\n"; }
function trace($n) { foreach (debug_backtrace() as $frame) { echo $frame['function'], count($frame['args'] ?? []), ':', $frame['line'] ?? 0, ' '; } }
function same($value) { return $value; }
function first($a, $b) { return $a; }
function pair($a, $b) { return [$a, $b]; }
function half(float $n): float { return $n / 2; }
function down($n, $sum) { return $n <= 0 ? $sum : down($n - 1, $sum + $n) + 1; }
function tally() { static $calls = 0; return ++$calls; }
function thrower($throws, $n) { if ($throws) { throw new RuntimeException('thrown'); } return $n; }
function optional($a, $b = 2, $c = K) { return $a + $b - $c; }
function spread($a, ...$rest) { return $a + $rest[1]; }
function increment(&$n) { $n++; }
function append(&$list, $value) { $list[] = $value; }
function swap(&$a, &$b) { $kept = $a; $a = $b; $b = $kept; }
function counted($value) { yield 1; yield 'a' => $value; yield 2.5; }
