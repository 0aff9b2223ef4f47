<?php // Extra and variadic arguments, items of an SplFixedArray and late static binding keep their meaning in native code.
class Loud { public function __construct(public string $name) {} public function __destruct() { echo "~$this->name "; } }
function shown() { return json_encode(debug_backtrace()[1]['args']); }
function first($value) { return $value . shown(); }
function ignores($value) { return $value; }
function all() { return func_num_args() . json_encode(func_get_args()); }
function changed($value) { $value++; return json_encode(func_get_args()); }
function rest($head, ...$tail) { $tail[] = $head; return json_encode($tail) . shown(); }
function typed(float ...$numbers) { return var_export(array_sum($numbers), true); }
function bumps(&...$variables) { foreach ($variables as &$variable) { $variable++; } }
function counts(?int &$count = null, array &$seen = []) { $seen[] = ++$count; return count($seen); }
function grid(SplFixedArray $grid, int $row, $value)
{
    try {
        $grid[$row][1] = $value;
        $grid[$row][0] .= 'x';
        return json_encode([$grid[$row][1], isset($grid[$row][2]), $grid[$row][0] ?? '-']);
    } catch (Throwable $error) {
        return $error->getMessage();
    }
}
function looksTwice(array $map, string $key)
{
    $before = $map[$key] ?? 'none';
    $map[$key] = "$before+";
    $after = $map[$key] ?? 'none';
    unset($map[$key]);
    return "$before $after " . ($map[$key] ?? 'none');
}
function order(string $a, string $b) { return ($a <=> $b) . (int) ($a < $b) . (int) ($a == $b); }
class Base { const NAME = 'base'; public static function describe($other) { return static::NAME . (new static)::NAME . (int) ($other instanceof static); } }
class Derived extends Base { const NAME = 'derived'; }

$grid = SplFixedArray::fromArray([new SplFixedArray(3), new SplFixedArray(3)]);
$pairs = [['a', 'b'], ['7', '7'], ['9', '10'], ['1e1', '10'], ['abc', 'abd'], ['b', 'a']];
for ($run = 0; $run < 6; $run++) {
    echo $run < 3 ? first($run) : first($run, "x$run", [1]), ' ', ignores($run, new Loud("l$run")), ' ', all(), all($run, 2.5), ' ';
    echo changed($run, 'y'), ' ', rest($run), rest($run, 1, "z$run"), $run == 4 ? rest($run, named: 1) : '', ' ', typed($run, 2), ' ';
    [$a, $b, $count] = [$run, 1, 5];
    bumps($a, $b);
    echo "$a$b ", counts(), counts($count), $count, ' ', grid($grid, $run < 5 ? $run % 2 : 2, "v$run"), ' ';
    $copy = clone $grid[0];
    $copy[1] = 'copy';
    echo $grid[0][1], ' ', looksTwice(['k' => $run], $run % 2 ? 'k' : "m$run"), ' ', order(...$pairs[$run]), ' ';
    echo $run % 2 ? Base::describe(new Derived) : Derived::describe(new Base), "\n";
}
