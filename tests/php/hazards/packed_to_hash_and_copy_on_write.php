<?php // Checks hot element writes when a list gains a copy, a hole, a string key and a negative key, and when a nested row is shared.
// Checks hot element writes when a list gains a copy, a hole, a string key and a negative key, and when a nested row is shared.
const WARM = 2100000;

function run(): void {
    $bins = array_fill(0, 8, 0);
    $grid = [[0, 0], [0, 0]];
    $copies = [];
    for ($i = 0; $i < WARM + 700; $i++) {
        $bins[$i & 7] = ($bins[$i & 7] ?? -5000) + 1;
        $grid[$i & 1][1]++;
        if ($i >= WARM && $i % 100 === 0) {
            switch (intdiv($i - WARM, 100)) {
                case 0: $copies['list'] = $bins; break;
                case 1: unset($bins[3]); break;
                case 2: $bins['label'] = 1; break;
                case 3: $copies['hash'] = $bins; $bins[-4] = 2; break;
                case 4: $copies['row'] = $grid[0]; $copies['grid'] = $grid; break;
                case 5: $grid[1] = $grid[0]; break;
                case 6: $bins = array_values($bins); break;
            }
        }
    }
    foreach ($copies + ['final bins' => $bins, 'final grid' => $grid] as $name => $value) {
        echo $name, ' ', json_encode($value), "\n";
    }
}
run();
