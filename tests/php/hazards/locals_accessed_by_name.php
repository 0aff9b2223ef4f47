<?php // Checks that func_get_args, compact, extract, get_defined_vars and variable variables see and change a hot function's locals.
// Checks that func_get_args, compact, extract, get_defined_vars and variable variables see and change a hot function's locals.
const WARM = 1600000;

function blend($left, $right, $mode) {
    $left += 1;
    $mixed = $left * 2 + $right;
    if ($mode !== 0) {
        if ($mode === 1) {
            echo json_encode(func_get_args()), "\n";
        } elseif ($mode === 2) {
            echo json_encode(compact('left', 'mixed')), "\n";
        } elseif ($mode === 3) {
            extract(['mixed' => 0.5, 'fresh' => 9]);
            echo json_encode(get_defined_vars()), "\n";
        } else {
            $name = $mode === 4 ? 'left' : 'right';
            $$name = '1000';
        }
    }
    return $mixed + $left + $right;
}

function run(): void {
    $sum = 0;
    for ($i = 0; $i < WARM + 500; $i++) {
        $mode = $i >= WARM && $i % 100 === 0 ? intdiv($i - WARM, 100) + 1 : 0;
        $value = blend($i & 7, 3, $mode, 'spare');
        $sum += $value;
        if ($mode !== 0) {
            var_dump($value);
        }
    }
    var_dump($sum);
}
run();
