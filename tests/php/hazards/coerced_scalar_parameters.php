<?php // Checks that int and float parameters are converted from strings and other scalars before hot arithmetic uses them.
// Checks that int and float parameters are converted from strings and other scalars before hot arithmetic uses them.
const WARM = 2300000;

function postage(float $kilos, int $zone): int {
    $distance = $zone * 0.75;
    if ($kilos > 20.0) {
        $distance += $zone / $kilos;
    }
    return (int) (($kilos + $distance) * 100) + $zone;
}

function run(): void {
    $sum = 0;
    for ($i = 0; $i < WARM; $i++) {
        $sum += postage(12.5, $i & 31);
    }
    var_dump($sum);
    foreach ([['8.5', '3'], ['40.25', '6'], [90, 4.0], ['0', true], [' 1e2', '10 '], ['heavy', 1], [1.0, null]] as [$kilos, $zone]) {
        $seen = [];
        for ($i = 0; $i < 2000; $i++) {
            try {
                $seen[postage($kilos, $zone)] = true;
            } catch (TypeError $e) {
                $seen[explode(', called in', $e->getMessage())[0]] = true;
            }
        }
        echo implode(' | ', array_keys($seen)), "\n";
    }
}
run();
