<?php // Checks that a loop-carried local which was just copied still has its current value when a rare branch leaves the loop.
// Checks that a loop-carried local which was just copied still has its current value when a rare branch leaves the loop.
const WARM = 80000;

function play(array $board, int $turns): int {
    $square = 1;
    $visited = 0;
    for ($turn = $turns; $turn > 0; $turn--) {
        $from = $square;
        $visited += $from;
        $target = $board[$square];
        if ($target < 0) {
            return -$square;
        }
        $square = $target % 29;
    }
    return $square * 1000 + $turn;
}

$board = array_map(fn(int $n): int => $n * 2, range(0, 28));
$score = 0;
for ($game = 0; $game < WARM; $game++) {
    $score += play($board, 40 + ($game & 7));
}
var_dump($score);
foreach ([8, 3, 19, 15] as $trap) {
    $rigged = array_replace($board, [$trap => -1]);
    $outcomes = [];
    for ($game = 0; $game < 500; $game++) {
        $outcomes[play($rigged, 100)] = true;
    }
    echo 'trap ', $trap, ': ', implode(' ', array_keys($outcomes)), "\n";
}
