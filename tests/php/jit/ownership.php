<?php // Native code borrows values. None may die early or late, and no copy may see a later write.
class Noisy
{
    public $next;
    public function __construct(public string $name) {}
    public function __destruct() { echo "~$this->name "; }
}
class Holder
{
    public $item;
    public array $list = [];
    public string $text = '';
}
function outlivesItsProperty(Holder $holder, int $run) { $holder->item = new Noisy("p$run"); $kept = $holder->item; $holder->item = null; echo "alive "; }
function outlivesItsArray(int $run) { $list = [new Noisy("a$run"), new Noisy("b$run")]; $kept = $list[1]; $list = null; echo "alive "; }
function releasesInOrder(int $run) { $first = new Noisy("x$run"); $second = new Noisy("y$run"); $alias = $first; }
function copiesBeforeWriting(Holder $holder, int $run) { $before = $holder->list; $holder->list[] = $run; $row = [$before, $holder->list]; $inner = $row[1]; $row[1][0] = -1; return json_encode([$before, $inner, $row]); }
function copiesStrings(Holder $holder, int $run) { $before = $holder->text; $holder->text .= "t$run"; $own = $before . '!'; $copy = $own; $own .= '?'; $own .= $own; return "$before $copy $own"; }
function insertsItself(array $list) { $alias = &$list; $list[0] = 1; $list[] = $list; $list[1][] = $list; return json_encode($list); }
function keepsBacktraceArguments(array $list) { $list[0]++; $trace = debug_backtrace(); $list[0]++; return $trace[0]['args'][0][0] . '/' . $list[0]; }
function iteratesACopy(array $list) { $seen = ''; foreach ($list as $key => $value) { $list[$key + 1] = $value * 2; $seen .= $value; } return $seen . count($list); }
function walksAList(int $run) { $head = new Noisy("h$run"); $head->next = new Noisy("n$run"); for ($node = $head, $head = null; $node; $node = $node->next) { echo $node->name, ' '; } }
function removesKeys(array $map) { $map['k' . count($map)] = 1; foreach ($map as $key => $_) { unset($map[$key]); echo $key, ' '; } }
function pops(array $stack) { $top = $stack[count($stack) - 1]; array_pop($stack); array_pop($stack); return $top . count($stack); }

$holder = new Holder();
for ($run = 0; $run < 5; $run++) {
    outlivesItsProperty($holder, $run);
    outlivesItsArray($run);
    releasesInOrder($run);
    walksAList($run);
    removesKeys(["a$run" => 1]);
    echo "\n", copiesBeforeWriting($holder, $run), ' ', copiesStrings($holder, $run), ' ', insertsItself([$run]), ' ';
    echo keepsBacktraceArguments([$run]), ' ', iteratesACopy([1, $run, 3]), ' ', pops(["s$run", "t$run", "u$run"]), "\n";
}
