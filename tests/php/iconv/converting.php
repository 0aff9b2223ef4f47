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

show(
    fn() => bin2hex(iconv('UTF-8', 'UTF-16BE', 'añ😀')),
    fn() => iconv('UTF-8', 'ASCII//IGNORE', 'añb'),
    fn() => iconv('UTF-8', 'ISO-8859-1', '語'),
    fn() => iconv('UTF-8', 'nothing', 'a'),
    fn() => [iconv_strlen('añb'), iconv_substr('añb語', -3, 2), iconv_strpos('añbñ', 'ñ', 2), iconv_strrpos('añbñ', 'b')],
    fn() => iconv_mime_encode('Subject', 'Grüße', ['scheme' => 'Q']),
    fn() => iconv_mime_decode_headers("To: a\r\nTo: =?ISO-8859-1?Q?=FC?=\r\n b\r\n\r\nbody"),
);
