<?php
// This turns hot while no worker takes jobs.
function square(int $n): int {
    return $n * $n;
}
array_map('square', range(1, 1000));
echo "done\n";
fgets(STDIN);
