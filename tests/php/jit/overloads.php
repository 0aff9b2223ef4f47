<?php // Hooks, ArrayAccess, computed names and references keep their meaning in native code.
class Gauge
{
    public int $level = 1 { get => $this->level * 2; set => min($value, 40); }
}
class Shelf implements ArrayAccess
{
    public array $items = [];
    public function offsetGet($key): mixed { return $this->items[$key] ?? throw new Exception("no $key"); }
    public function offsetSet($key, $value): void { $this->items[$key ?? count($this->items)] = $value; }
    public function offsetExists($key): bool { return isset($this->items[$key]); }
    public function offsetUnset($key): void { unset($this->items[$key]); }
}
function swap(&$a, &$b) { [$a, $b] = [$b, $a]; }
function label($a, $b = 'b', $c = 'c') { return "$a$b$c"; }
function hooks(Gauge $gauge, int $run) { $gauge->level = $gauge->level + $run; return $gauge->level; }
function shelves(Shelf $shelf, int $run)
{
    $shelf[] = "s$run";
    try {
        return $shelf[$run % 5 == 4 ? 99 : $run];
    } catch (Exception $error) {
        return $error->getMessage();
    }
}
function fields(object $bag, string $name, int $run) { $bag->$name = $run; $bag->total += $bag->$name; return json_encode($bag); }
function elements(array $list, int $run)
{
    $copy = $list;
    swap($list[0], $list[$run % 3]);
    foreach ($list as &$value) { $value *= 2; }
    return implode($list) . '/' . implode($copy);
}
function bytes(string $text, int $run) { $copy = $text; $text[$run] = chr(65 + $run); return "$copy>$text"; }
function grows($tree, int $run) { $tree['a'][] = $run; $node = &$tree['b'][$run]; $node = 1; return json_encode($tree); }
function loose($value) { return ($value == null ? 'n' : 'v') . ($value ? 't' : 'f'); }

[$gauge, $shelf, $bag] = [new Gauge, new Shelf, (object) ['total' => 0]];
$values = [null, $gauge, $gauge, null, 0, '', '0', [], new BcMath\Number(0), new BcMath\Number(2)];
for ($run = 0; $run < 10; $run++) {
    echo hooks($gauge, $run), ' ', shelves($shelf, $run), ' ', fields($bag, $run < 7 ? 'x' : "y$run", $run), ' ';
    echo elements([1, 2, 3], $run), ' ', bytes('abcdefg', $run), ' ', grows($run < 8 ? null : ['a' => [0]], $run), ' ';
    echo label($run, c: 'z'), ' ', [10, 20, 30, 40, 50][floor($run / 2)], ' ', sqrt($run * $run), ' ', loose($values[$run]), "\n";
}
