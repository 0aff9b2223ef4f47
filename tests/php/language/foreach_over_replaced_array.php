<?php
// Where a loop by reference goes on after its array is replaced, copied or rearranged.
function walk(string $name, Closure $change, array $x = [10, 20, 30, 40]) {
    echo $name, ': ';
    $turn = 0;
    foreach ($x as $key => &$value) {
        echo "$key=$value ";
        if (++$turn == 10) {
            break;
        }
        $change($x, $turn);
    }
    echo json_encode($x), "\n";
}
function at(int $when, Closure $change) {
    return function (&$x, $turn) use ($when, $change) { $turn == $when && $change($x); };
}
function restoring(Closure $save) {
    return function (&$x, $turn) use ($save) {
        static $saved;
        $turn == 1 && $saved = $save($x);
        $turn == 3 && $x = $saved;
    };
}

walk('another array', at(2, fn(&$x) => $x = [1, 2]));
walk('its cursor', at(1, function (&$x) { $x = [1, 2, 3]; next($x); }));
walk('an object', at(2, fn(&$x) => $x = (object) ['a' => 1, 'b' => 2]));
walk('merged', at(2, fn(&$x) => $x = array_merge($x, [5])));
walk('united', at(2, fn(&$x) => $x = $x + [9 => 5]));
walk('itself', restoring(fn($x) => $x));
walk('a copy', restoring(function ($x) { $x[] = 1; return $x; }));
walk('the original', restoring(function (&$x) { $old = $x; $x[] = 1; return $old; }));
walk('rsort', at(2, rsort(...)));
walk('arsort', at(2, arsort(...)));
walk('usort', at(2, fn(&$x) => usort($x, fn($a, $b) => $b - $a)));
walk('multisort', at(2, fn(&$x) => array_multisort($x, SORT_DESC)));
walk('sort with a hole', at(2, function (&$x) { unset($x[0]); sort($x); }));
walk('pop', at(4, function (&$x) { array_pop($x); array_pop($x); $x[] = 7; }));
walk('unset', at(4, function (&$x) { unset($x[3], $x[2]); $x[2] = 7; }));
walk('shift', fn(&$x) => array_shift($x));
walk('shift the last', function (&$x) { array_shift($x); $x[] = 1; }, [1]);
walk('shift at the end', at(4, function (&$x) { array_shift($x); array_push($x, 5, 6); }));
walk('shift a map', at(4, function (&$x) { array_shift($x); array_push($x, 5, 6); }), ['a' => 1, 'b' => 2, 3, 4]);
walk('unshift', at(2, fn(&$x) => array_unshift($x, 1, 2)));
walk('splice', at(2, function (&$x) { array_splice($x, 0, 1); }));
walk('splice the next', at(2, function (&$x) { array_splice($x, 1, 2, [7]); }));
walk('a map that drops its holes', function (&$x, $turn) {
    unset($x[array_key_first($x)]);
    $x["k$turn"] = $turn;
}, ['a' => 1, 'b' => 2, 'c' => 3]);

// A loop in a suspended generator moves with the elements too.
function elements(array &$x) {
    foreach ($x as &$value) {
        yield $value;
    }
}
$x = [1, 2, 3, 4];
foreach (elements($x) as $value) {
    echo $value;
    array_shift($x);
}

// An inner loop leaves the outer one where it is, whether it ends or is broken off.
$x = [1, 2, 3];
foreach ($x as &$outer) {
    foreach ($x as &$inner) {
        if ($inner == $outer + 1) {
            break;
        }
        echo " $outer$inner";
    }
}

// A loop that was broken off has no hold on a copy that comes back during the next one.
$x = [1, 2, 3];
foreach ($x as &$first) {
    break;
}
$y = $x;
foreach ($x as $key => &$second) {
    echo " $key";
    if ($key == 1 && $y) {
        [$x, $y] = [$y, null];
    }
}
echo "\n";
