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

$long = str_repeat('ab', 600);
show(
    fn() => sprintf('%05.1f|%-4s|%\'*6d|%2$s|%e', 3.14159, 'ab', -42, 1234.5),
    fn() => sprintf('%$s', 1),
    fn() => wordwrap("The quick brown\nfox jumped overwhelmingly", 10, "\n", true),
    fn() => wordwrap('a bb ccc dddd', 3, '<br>'),
    fn() => strtr('hi all, high', ['hi' => 'ho', 'high' => 'low']),
    fn() => [strrpos($long, 'aba'), strrpos("ac$long", 'ac'), strrpos($long, 'aa'), strrpos($long, 'b', -3)],
    fn() => [strcmp("{$long}a", "{$long}c"), strcasecmp(strtoupper($long), $long), strncmp("{$long}a", $long, 1200)],
    fn() => [strspn("{$long}c", 'ab'), strtolower('ÀBC@[Z'), strtoupper('àbc`{z')],
    fn() => strip_tags('a <b title=">">bold</b> < c<!-- <i> --><?php echo 1; ?>d', '<i>'),
    fn() => htmlspecialchars("<a href='x'>&amp;\xff", double_encode: false),
    fn() => [implode(', ', ['a', '', 'b']), implode('', [1, 'b', 2.5]), explode(',', 'a,b,,c', -1)],
    fn() => [strtok('a b', ' '), strtok(' '), strtok(' '), soundex(''), soundex('Tymczak')],
    fn() => parse_url('https://u:p@example.com:8080/a?b=c#d'),
    fn() => unpack('nbig/a2text', pack('na2', 258, 'hi')),
);
