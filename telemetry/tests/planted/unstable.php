<?php
// Prices turn from integers into floats. The page must show this as text: <img src=x> &amp; </div>
function total(array $items): float {
    $sum = 0.0;
    foreach ($items as $item) {
        $sum += $item['price'];
    }
    return $sum;
}
total(array_fill(0, 20, ['price' => 1]));
total(array_fill(0, 20, ['price' => 1.5]));
echo "done\n";
fgets(STDIN);
