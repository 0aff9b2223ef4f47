<?php // Checks that many float locals keep their values across calls, including a callee that first appears late.
// Checks that many float locals keep their values across calls, including a callee that first appears late.
const WARM = 900000;

function plainLeg(float $x, float $y): float { return sqrt($x * $x + $y * $y); }

function windingLeg(float $x, float $y): float {
    $p = $x; $q = $y; $r = 0.5; $s = 0.25; $t = 0.125; $u = 2.0; $v = 3.0; $w = 4.0;
    for ($k = 0; $k < 80; $k++) {
        $p += $q * 0.01; $q -= $r * 0.01; $r += $s; $s += $t * 0.5;
        $t += $u * 0.01; $u -= $v * 0.001; $v += $w * 0.01; $w -= 0.01;
    }
    return sqrt(abs($p + $q + $r + $s + $t + $u + $v + $w));
}

function run(): void {
    $a = 1.0; $b = 2.0; $c = 3.0; $d = 4.0; $e = 5.0; $f = 6.0;
    $g = 7.0; $h = 8.0; $j = 9.0; $k = 10.0; $l = 11.0; $m = 12.0;
    for ($i = 0; $i < WARM + 400; $i++) {
        $leg = $i < WARM ? plainLeg($i & 3, 4.0) : windingLeg($i & 3, 4.0);
        $a += $leg; $b += 0.5; $c -= 0.25; $d += $leg * 0.5; $e += 0.125; $f -= $leg;
        $g += 1.5; $h -= 0.75; $j += $leg * 0.25; $k += 2.25; $l -= 1.125; $m += 0.0625;
    }
    foreach ([$a, $b, $c, $d, $e, $f, $g, $h, $j, $k, $l, $m] as $value) {
        printf("%.4f\n", $value);
    }
}
run();
