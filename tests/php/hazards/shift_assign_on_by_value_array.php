<?php // Checks that compound shifts by a variable count change only the callee's copy of an array and keep other locals intact.
// Checks that compound shifts by a variable count change only the callee's copy of an array and keep other locals intact.
const WARM = 80000;

function drain(array $words, int $width): int {
    $digest = 0;
    $mask = (1 << $width) - 1;
    $left = 24;
    $at = 0;
    $count = count($words);
    while ($at < $count) {
        $take = $left < $width ? $left : $width;
        $digest = ($digest * 33 + ($words[$at] & $mask)) & 0xFFFFFFF;
        $words[$at] >>= $take;
        $left -= $take;
        if ($left === 0) {
            $words[$at] |= $digest & 1;
            $words[$at] <<= $take;
            $digest ^= $words[$at++];
            $left = 24;
        }
    }
    return $digest;
}

$words = [0xABCDEF, 0x123456, 0xFFFFFF, 0, 0x800001, 0x0F0F0F];
$results = [];
for ($i = 0; $i < WARM; $i++) {
    $results[drain($words, 6)] = true;
}
foreach ([5, 7, 11, 24, 1] as $width) {
    for ($i = 0; $i < 300; $i++) {
        $results[drain($words, $width)] = true;
    }
}
echo implode(' ', array_keys($results)), "\n", implode(' ', $words), "\n";
