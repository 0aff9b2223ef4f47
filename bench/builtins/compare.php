<?php
// Times the most used built-ins on Hathi beside PHP, slowest first:
//
//     hathi bench/builtins/compare.php target/release/hathi 'php -n' [pattern]
//
// A speed is PHP's time over Hathi's. Growth is Hathi's time for ten times the large input, over that for the large one.

if ($argc < 3) {
    fwrite(STDERR, "usage: compare.php HATHI_COMMAND PHP_COMMAND [PATTERN]\n");
    exit(2);
}

function times(string $command, string $pattern): array
{
    $output = shell_exec("$command " . escapeshellarg(__DIR__ . '/measure.php') . ' ' . escapeshellarg($pattern));
    return json_decode($output ?? '', true) ?: throw new RuntimeException("$command measured nothing: $output");
}

[$hathi, $php] = [times($argv[1], $argv[3] ?? ''), times($argv[2], $argv[3] ?? '')];
$speeds = [];
foreach ($hathi as $case => $times) {
    foreach (array_diff_key($times, ['tenfold' => true]) as $size => $time) {
        $speeds[$case][$size] = $php[$case][$size] / $time;
    }
}
uasort($speeds, fn($a, $b) => min($a) <=> min($b));

printf("%-52s %9s %7s %7s %7s\n", 'case', 'small, ns', 'small', 'large', 'growth');
foreach ($speeds as $case => $speed) {
    printf('%-52s %9.0f %6.2fx', $case, $hathi[$case]['small'], $speed['small']);
    isset($speed['large']) && printf(' %6.2fx %6.1fx', $speed['large'], $hathi[$case]['tenfold'] / $hathi[$case]['large']);
    echo "\n";
}
$all = array_merge(...array_map(array_values(...), array_values($speeds)));
printf("geometric mean %.2fx, slowest %.2fx\n", exp(array_sum(array_map(log(...), $all)) / count($all)), min($all));
