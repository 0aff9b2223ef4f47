<?php
// Waves of new functions keep pushing this one out of code memory.
function regular(int $n): int {
    return $n + 1;
}
$code = '';
foreach (array_chunk(range(1, 80), 20) as $wave) {
    $code .= 'array_map("regular", range(1, 20));';
    foreach ($wave as $n) $code .= "function once$n() { return $n; } once$n(); once$n(); once$n();";
}
eval($code);
echo "done\n";
fgets(STDIN);
