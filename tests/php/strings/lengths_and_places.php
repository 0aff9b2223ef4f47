<?php
// Searching, slicing and changing case work a word or a block at a time, so every length and place is tried.
$digests = [];
$note = function (string $name, mixed $result) use (&$digests) { $digests[$name] = md5(($digests[$name] ?? '') . serialize($result)); };
for ($length = 0; $length <= 70; $length++) {
    $filler = substr(str_repeat("a\x80Z`{@[\0", 9), 0, $length);
    $note('case', [strtolower($filler), strtoupper($filler), ucfirst($filler), ucwords($filler, "a\0"), lcfirst(strrev($filler))]);
    $note('base64', [base64_encode($filler), base64_encode(hash('sha512', $filler, true) . str_repeat($filler, 3)), ucwords(strtr($filler, 'Z', "\t"))]);
    for ($at = 0; $at <= $length; $at++) {
        foreach (['-', 'aa', 'a-a', "-\x80-\x80-"] as $needle) {
            $text = substr_replace($filler, $needle, $at, 0);
            $note('find', [strpos($text, $needle), strpos($filler, $needle, $at), substr_count($text . $text, $needle)]);
            $note('cut', [explode($needle, $text . $needle), str_replace($needle, $filler, $text), strtr($text, [$needle => 'x', 'a' => ''])]);
        }
        $note('slice', [substr($filler, $at, 2), substr($filler, $at, 16), substr($filler, $at, 17), trim($filler, "a\0"), [substr($filler, $at, 9) => 1]]);
        $text = substr_replace(str_repeat('e', $length), ['É', 'ß語', 'İ', "\xff", 'Σ', 'ȿ'][$at % 6], $at, 0);
        $note('mb', [mb_strlen($text), mb_substr($text, $at, 2), mb_substr($text, 0, $at), mb_substr($text, -2), mb_strtolower($text), mb_strtoupper($text)]);
    }
}
mt_srand(3);
foreach ([1, 2, 5, 14, 15, 16, 17] as $precision) {
    ini_set('precision', (string) $precision);
    foreach ([0.5, 0.25, 9.5, 9.96, 0.15, 99999999999999.9, 1e15, 5e-324, 1.00000000000005, 0.00001234, 1 / 3] as $float) {
        $note('float', (string) $float);
    }
    for ($i = 0; $i < 2000; $i++) {
        $note('float', (string) (mt_rand() / mt_rand(1, 2000) * 10 ** mt_rand(-20, 20)));
    }
}
print_r($digests);
var_dump(iconv('UTF-8', 'UTF-16', 'a') === iconv('UTF-8', 'UTF-16', 'a'), unpack('n*', 'abcde'), sprintf('%s%d%s%2$s%d', 'a', 2, 3, '4x'));
