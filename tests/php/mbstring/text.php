<?php

function show(callable ...$jobs): void
{
    foreach ($jobs as $job) {
        try {
            echo json_encode($job(), JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES | JSON_PRESERVE_ZERO_FRACTION), "\n";
        } catch (Throwable $error) {
            echo $error::class, ': ', $error->getMessage(), "\n";
        }
    }
}

set_error_handler(fn(int $level, string $message) => print "[$level] $message\n");

$long = str_repeat('añ語😀', 40);
show(
    fn() => [mb_strlen($long), mb_substr($long, 101, 3), mb_substr($long, -3, -1), mb_strrpos($long, '語', -5)],
    fn() => [mb_strlen("a\xe2\x82b"), mb_substr("a\xe2\x82b", 1), mb_strcut('añb', 2, 2), mb_str_split('añb', 2)],
    fn() => [mb_strtoupper('straße ǆ'), mb_strtolower('ΟΔΟΣ İ'), mb_convert_case("o'neil ßa ǆa", MB_CASE_TITLE)],
    fn() => [mb_stripos('xÄÖ', 'äö'), mb_strwidth('a語ｱ'), mb_strimwidth('日本語です', 0, 7, '…'), mb_trim("\u{3000}a\u{a0}")],
    fn() => [mb_str_pad('語', 4, 'ñb', STR_PAD_BOTH), mb_convert_kana('ｶﾞｷ ＡＢ', 'KVr')],
    fn() => mb_ereg_replace('(?<word>\w+)\s', '\k<word>,', 'añ 語 z'),
    fn() => mb_strpos('a', 'a', 2),
);
