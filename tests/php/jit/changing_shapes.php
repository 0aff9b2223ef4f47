<?php // Compiled code meets arrays, classes and callees that it has not seen.
class Base { public $value = 1; protected int $count = 0; public function get() { return $this->value; } public function bump() { return ++$this->count; } }
class Moved { public $other = 'o'; public $value = 2; public function get() { return -$this->value; } }
class Hooked extends Base { public $value { get => 30; } }
class Magic { public function __get($name) { return 40; } public function __call($name, $arguments) { return $name; } }
class Fixed { public function __construct(public readonly float $size, public ?Base $base = null) {} }

function total($list) { $sum = 0; foreach ($list as $key => $value) { $sum += $value + strlen($key); } return $sum; }
function fill($list, $key, $value) { $list[$key] = $value; $list[] = $value; return json_encode($list); }
function nest($table, $row, $column) { $table[$row][$column] = 1; $table[$row][$column]++; return json_encode($table); }
function record($row) { return $row['id'] . ($row['name'] ?? '-') . (isset($row['tags'][0]) ? 't' : ''); }
function inspect($object) { return $object->value . '/' . $object->get() . ($object instanceof Base ? $object->bump() : ''); }
function apply($callee, $argument) { return $callee($argument) . $argument; }
function optional(int $a, float $b = 2, ?string $c = null): string { return $a * $b . ($c ?? func_num_args()); }
function build($size, $base) { try { return json_encode(new Fixed($size, $base)); } catch (TypeError $error) { return strtok($error->getMessage(), ','); } }

$holes = [1, 2, 3];
unset($holes[1]);
$referenced = [1, 2];
$alias = &$referenced[0];
$cases = [
    'total' => [[[1, 2, 3]], [[1.5, 2.5]], [$holes], [['a' => 1, 5 => 2]], [$referenced], [[]], [[PHP_INT_MAX, 1]]],
    'fill' => [[[1, 2], 0, 5], [[1, 2], 2, 5], [[1, 2], 9, 5], [[1, 2], 1, 0.5], [[], 'k', 's'], [$holes, 1, []], [[1], '0', null], [null, -3, 1]],
    'nest' => [[[[0, 0]], 0, 1], [[[0, 0]], 0, 2], [[[0]], 1, 0], [[], 'a', 'b'], [[null], 0, 0], [[[0.5]], 0, 0]],
    'record' => [[['id' => 1, 'name' => 'n']], [['name' => 'm', 'id' => 2]], [['id' => 3, 'tags' => [0]]], [['i' . strtolower('D') => 4, 'tags' => 'x']]],
    'inspect' => [[new Base()], [new Moved()], [new Hooked()], [new Magic()]],
    'apply' => [[fn ($x) => $x + 1, 1], [fn ($x) => "$x!", 2], ['strrev', 'ab'], [function (&$x) { return ++$x; }, 3], [strlen(...), 'abc']],
    'optional' => [[1, 1.5], [2], [3, 4], [4, 0.5, 's'], ['5', '6']],
    'build' => [[1.5, null], [2, new Base()], ['3', new Hooked()], [1.0, new Moved()], [[], null]],
];
foreach ($cases as $function => $calls) {
    foreach ($calls as $arguments) {
        $results = [];
        for ($run = 0; $run < 6; $run++) {
            $results[] = $function(...$arguments);
        }
        echo $function, ': ', implode(' ', array_unique($results)), "\n";
    }
}
