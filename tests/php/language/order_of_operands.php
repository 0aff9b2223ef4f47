<?php
set_error_handler(function ($level, $message) { echo "[$message]"; });
function attempt(Closure $code) {
    try {
        echo json_encode($code());
    } catch (Error $error) {
        echo $error->getMessage();
    }
    echo "\n";
}
function same($value) { return $value; }
function change(&$variable) {}

// Built-ins that PHP runs as ops read their variables last. Others read each in its turn.
attempt(function () { $n = 1; return [min($n, ++$n), min($n, ++$n, 9)]; });
attempt(function () { $s = 'ab'; return [substr($s, strlen($s .= 'c') - 3), str_pad($s, strlen($s = 'z'))]; });
attempt(function () { $s = 'a'; return [sprintf('%s%s', $s, $s = 'b'), sprintf('%1s%s', $s, $s = 'c')]; });
attempt(function () { $s = 'a'; return array_key_exists($s, [$s = 'b' => 1]); });

// Commutative operators put a variable first, then a call, then another result, and a literal last.
attempt(function () { $a = []; return 2 * $a; });
attempt(function () { $a = [1.5]; return $a[0] & same(2.5); });
attempt(function () { $a = 2.5; return same(1.5) | $a; });
attempt(function () { $a = [1.5]; return $a[0] ^ min(2.5, 3); });

// `match` reads its variable for each condition, unless they make a table. It shows only the type of a reference.
attempt(function () { $a = 1; return match ($a) { $a = 5 => 'late', 1 => 'early' }; });
attempt(fn() => match ($undefined) { 1 => 1, 2 => 2 });
attempt(fn() => match ($undefined) { 1 => 1, 1.5 => 2 });
attempt(function () { $a = 4; change($a); return match ($a) { 1 => 1, 2 => 2 }; });

// What is undefined warns only if the operation gets that far.
attempt(function () { $a = 1; $a[$key] = 1; });
attempt(function () { $a = 1; $a[$key] += 1; });
attempt(function () { $a = [1]; change($a[0][$key]); });
attempt(function () { $a = 1; $a[0]->b = $value; });
attempt(function () { $a = new stdClass; $a->b->c += $value; });
attempt(function () { $a = new stdClass; $a[$key] += $value; });
attempt(function () { $a = 'text'; change($a[0]); });
attempt(fn() => [$key => 1]);

// Through a reference, false becomes an array in silence, unless the element is assigned at once.
attempt(function () { $a = false; change($a); change($a[0]); return $a; });
attempt(function () { $a = false; change($a); $a[0] = 1; return $a; });

// What an exception interrupts is destructed from the inside out.
class Noisy {
    function __construct(private string $name) {}
    function __destruct() { echo "~$this->name "; }
    function take(...$values) {}
}
attempt(fn() => (new Noisy('outer'))->take(new Noisy('a'), (new Noisy('inner'))->take(new Noisy('b'), (new Noisy('c'))->none())));
attempt(function () { $a = new Noisy('kept'); new Noisy('done'); return min($a, new Noisy('operand') === none()); });
attempt(fn() => new Noisy(new Noisy('unborn', throw new Error('thrown'))));
attempt(fn() => clone new Noisy('left') === new Noisy('right'));
