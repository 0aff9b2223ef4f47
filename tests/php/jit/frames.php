<?php // Inlined and native frames show in backtraces, catch exceptions and survive being left halfway.
function where(): string { return implode('<', array_map(fn ($frame) => "$frame[function]:$frame[line]" . json_encode($frame['args']), debug_backtrace())); }
function inner($value, $depth = 2) { $value .= '!'; return $depth > 0 ? inner($value, $depth - 1) : where(); }
function risky(int $n): int { return intdiv(12, $n % 3); }
function guarded(int $n): string
{
    $steps = 'a';
    try {
        $steps .= risky($n);
        $steps .= 'b';
    } catch (DivisionByZeroError $error) {
        $steps .= 'c' . $error->getLine() . count($error->getTrace());
    } finally {
        $steps .= 'f';
    }
    return $steps;
}
function counter() { static $calls = 0; global $shared; $shared += ++$calls; return $calls; }
function squares(int $count) { for ($i = 0, $sum = 0; $i < $count; $i++) { $sum += yield $i => $i * $i; } return $sum; }
function jumps(int $n) { $path = ''; if ($n % 2) { goto middle; } head: $path .= 'h'; middle: $path .= $n; if (++$n < 8) { goto head; } if (strlen($path) < 16) { goto middle; } return $path; }
function deep(int $n): int { return $n === 0 ? 0 : 1 + deep($n - 1); }

$shared = 0;
for ($run = 1; $run < 7; $run++) {
    $shared++;
    echo inner("v$run"), ' ', guarded($run), ' ', counter(), ' ', $shared, ' ', jumps($run), ' ';
    for ($generator = squares($run); $generator->valid(); $generator->send($run)) {
        echo $generator->key(), '=', $generator->current(), ',';
    }
    echo $generator->getReturn(), "\n";
}
echo deep(3), ' ', deep(100_000), "\n";
