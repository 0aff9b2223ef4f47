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

foreach (['UTF-16LE', 'UTF-32', 'UTF-7', 'UTF7-IMAP', 'SJIS', 'EUC-JP', 'ISO-2022-JP', 'GB18030', 'ISO-8859-1', 'CP1252'] as $name) {
    $encoded = mb_convert_encoding('a&日本€é😀', $name, 'UTF-8');
    echo $name, ' ', bin2hex($encoded), ' ', mb_convert_encoding($encoded, 'UTF-8', $name), "\n";
}

mb_substitute_character('entity');
show(
    fn() => mb_convert_encoding("é\xff", 'ASCII', 'UTF-8'),
    fn() => [mb_detect_encoding('né'), mb_detect_encoding("n\xe9", 'UTF-8, ISO-8859-1', true), mb_check_encoding("\xed\xa0\x80")],
    fn() => mb_encode_mimeheader('Subject: ' . str_repeat('Grüße ', 9), 'UTF-8', 'Q'),
    fn() => mb_decode_mimeheader("=?ISO-8859-1?Q?Gr=FC=DFe?=\r\n =?UTF-8?B?IOiqng==?= end"),
    fn() => mb_decode_numericentity(mb_encode_numericentity('a語', [0x80, 0xffff, 0, 0xffff]) . '&#x41;', [0, 0xffff, 0, 0xffff]),
    fn() => mb_regex_encoding('SJIS') ? bin2hex(mb_ereg_replace('x*', '-', 'ab')) : null,
    fn() => mb_strlen('a', 'nothing'),
);
