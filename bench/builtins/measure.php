<?php
// Prints, as JSON, the nanoseconds that each case takes on this engine. An argument keeps the cases that match it.

const SIZES = ['small' => 4, 'large' => 1_000, 'tenfold' => 10_000];
const BATCH_NANOSECONDS = 300_000;
const BATCHES = 15;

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

/** The fastest batch counts, since whatever else the machine does can only slow one down. */
function measure(string $case, array $inputs): float
{
    $names = array_filter(array_keys($inputs), fn($name) => preg_match("/\\\$$name\\b/", $case));
    $setup = implode(array_map(fn($name) => "\$$name = \$inputs['$name'];", $names));
    $batch = eval("return function (\$inputs, \$count) {
        $setup
        \$start = hrtime(true);
        for (\$i = 0; \$i < \$count; \$i++) { \$kept = $case; }
        return hrtime(true) - \$start;
    };");
    $batch($inputs, 1);
    for ($count = 1; min($batch($inputs, $count), $batch($inputs, $count)) < BATCH_NANOSECONDS; $count *= 2);
    return min(array_map(fn() => $batch($inputs, $count), range(1, BATCHES))) / $count;
}

$cases = require __DIR__ . '/cases.php';
$times = [];
foreach (SIZES as $size => $n) {
    $inputs = inputs($n);
    foreach (preg_grep('~' . ($argv[1] ?? '') . '~', [...$cases['scaled'], ...$size === 'small' ? $cases['fixed'] : []]) as $case) {
        $times[$case][$size] = measure($case, $inputs);
    }
}
echo json_encode($times), "\n";
