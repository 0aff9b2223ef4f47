<?php // The drivers' inputs, which are the same on every run.
mt_srand(7);

const WORDS = ['oak', 'table', 'lamp', 'café', 'linen', 'steel', 'chair', 'naïve', 'shelf', 'blue', 'large', 'small',
    'woven', 'glass', 'round', 'desk', 'garden', 'paper', 'copper', 'window'];

function pick(array $items): mixed
{
    return $items[mt_rand(0, count($items) - 1)];
}

/** Between $fewest and $most results of $make. */
function several(int $fewest, int $most, callable $make): array
{
    $made = [];
    for ($n = mt_rand($fewest, $most); $n > 0; $n--) {
        $made[] = $make();
    }
    return $made;
}

function words(int $count): string
{
    return implode(' ', several($count, $count, fn() => pick(WORDS)));
}
