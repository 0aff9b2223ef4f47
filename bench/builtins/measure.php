<?php
// Prints, as JSON, the nanoseconds that each case takes on this engine. An argument keeps the cases that match it.

const SIZES = ['small' => 4, 'large' => 1_000, 'tenfold' => 10_000];
const BATCH_NANOSECONDS = 300_000;
const BATCHES = 5;
const ROUNDS = 4;

function inputs(int $n): array
{
    mt_srand(1);
    $vocabulary = ['Lorem', 'or', 'ipsum', 'it', 'Dolor', 'consectetur', 'sed', 'tempor'];
    $numbers = array_map(fn() => mt_rand(0, 1_000_000), range(1, $n));
    $words = array_map(fn($number) => $vocabulary[$number % 8], $numbers);
    $keys = array_map(fn($index) => "key$index", range(1, $n));
    shuffle($keys);
    $text = implode(' ', $words);
    $records = array_map(fn($id, $word) => ['id' => $id, 'name' => $word, 'price' => $id / 100], $numbers, $words);
    return compact('n', 'numbers', 'words', 'keys', 'text', 'records') + [
        'copy' => strrev(strrev($text)),
        'lower' => strtolower($text),
        'padded' => "  $text\n",
        'digits' => str_repeat('123', $n),
        'html' => str_replace(' or ', ' <b class="x">&</b> ', "$text or so"),
        'unicode' => strtr($text, ['o' => 'ö', 'L' => 'Ł', 'p' => '語']),
        'map' => array_combine($keys, $numbers),
        'json' => json_encode($records),
        'serialized' => serialize($records),
        'double' => fn($number) => $number * 2,
        'isOdd' => fn($number) => $number & 1,
        'order' => fn($a, $b) => $a <=> $b,
        'first' => fn($match) => $match[0][0],
        'object' => new RuntimeException(),
        'class' => Exception::class,
        'name' => 'getMessage',
        'constant' => 'PHP_EOL',
        'setting' => 'precision',
        'real' => 1234.5678,
        'version' => '8.4.12',
        'path' => '/srv/app/src/Controller/Home.php',
        'url' => 'https://example.com:8080/a/b?c=d#e',
    ];
}

/** A function that runs the case a number of times, and gives the nanoseconds that took. */
function batch(string $case, array $inputs): Closure
{
    $names = array_filter(array_keys($inputs), fn($name) => preg_match("/\\\$$name\\b/", $case));
    $setup = implode(array_map(fn($name) => "\$$name = \$inputs['$name'];", $names));
    $batch = eval("return function (\$inputs, \$count) {
        $setup
        \$start = hrtime(true);
        for (\$i = 0; \$i < \$count; \$i++) { \$kept = $case; }
        return hrtime(true) - \$start;
    };");
    return fn(int $count) => $batch($inputs, $count);
}

/** The fastest batch counts, since whatever else the machine does can only slow one down. */
function measure(Closure $batch): float
{
    for ($count = 1; min($batch($count), $batch($count)) < BATCH_NANOSECONDS; $count *= 2);
    return min(array_map(fn() => $batch($count), range(1, BATCHES))) / $count;
}

$cases = require __DIR__ . '/cases.php';
$times = [];
foreach (SIZES as $size => $n) {
    $inputs = inputs($n);
    $chosen = preg_grep('~' . ($argv[1] ?? '') . '~', [...$cases['scaled'], ...$size === 'small' ? $cases['fixed'] : []]);
    $batches = array_combine($chosen, array_map(fn($case) => batch($case, $inputs), $chosen));
    // Rounds spread a case's batches over time, past a busy spell and past the compilation of its loop.
    for ($round = 0; $round < ROUNDS; $round++) {
        foreach ($batches as $case => $batch) {
            $times[$case][$size] = min($times[$case][$size] ?? INF, measure($batch));
        }
    }
}
echo json_encode($times), "\n";
