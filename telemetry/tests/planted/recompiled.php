<?php
// Each case is first reached after the function has been compiled without it.
function pick(int $kind): int {
    switch ($kind) {
        case 0: return $kind + 10;
        case 1: return $kind * 11;
        case 2: return $kind - 12;
        case 3: return $kind % 13;
        case 4: return $kind | 14;
        case 5: return $kind ^ 15;
        default: return $kind & 16;
    }
}
for ($kind = 0; $kind < 7; $kind++) array_map('pick', array_fill(0, 40, $kind));
echo "done\n";
fgets(STDIN);
