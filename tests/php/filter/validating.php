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

$each = fn(int $filter, array $values, array|int $options = 0) =>
    fn() => array_map(fn($value) => filter_var($value, $filter, $options), $values);

show(
    $each(FILTER_VALIDATE_INT, [' 12 ', '012', '0x1f', '9223372036854775808', '-0'], FILTER_FLAG_ALLOW_HEX),
    $each(FILTER_VALIDATE_INT, ['5', '50'], ['options' => ['max_range' => 9, 'default' => 1]]),
    $each(FILTER_VALIDATE_FLOAT, ['1,234.5', '12,34', '1e400', '.5'], FILTER_FLAG_ALLOW_THOUSAND),
    $each(FILTER_VALIDATE_BOOL, ['Yes', 'off', 'maybe'], FILTER_NULL_ON_FAILURE),
    $each(FILTER_VALIDATE_EMAIL, ['a.b@example.com', 'a..b@example.com', '"a@b"@[127.0.0.1]', 'a@localhost', "a@b.c\n"]),
    $each(FILTER_VALIDATE_URL, ['https://example.com/a?b', 'http://-x.com', 'mailto:a@b.c', 'http://a\\@b.c', '//a']),
    $each(FILTER_VALIDATE_IP, ['8.8.8.8', '10.0.0.1', '01.2.3.4', '2606:4700::1', '::1'], FILTER_FLAG_GLOBAL_RANGE),
    fn() => filter_var_array(['a' => ['1', 'x'], 'b' => '<'], ['a' => ['filter' => FILTER_VALIDATE_INT, 'flags' => FILTER_REQUIRE_ARRAY], 'c' => FILTER_DEFAULT]),
    fn() => filter_var('x', FILTER_VALIDATE_INT, FILTER_THROW_ON_FAILURE),
);

$_GET['assigned'] = '1';
var_dump(filter_has_var(INPUT_GET, 'assigned'));
