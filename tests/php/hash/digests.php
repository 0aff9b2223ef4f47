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

$text = str_repeat('The quick brown fox. ', 9);
foreach (['md5', 'sha1', 'sha224', 'sha384', 'sha512/256', 'tiger192,3', 'tiger128,4', 'snefru', 'haval160,4', 'xxh3'] as $name) {
    $context = hash_init($name);
    foreach (str_split($text, 37) as $piece) {
        hash_update($context, $piece);
    }
    echo $name, ' ', hash($name, $text), hash_final($context) === hash($name, $text) ? "\n" : " differs in pieces\n";
}

foreach (['sha1', 'sha256', 'sha512'] as $name) {
    $context = hash_init($name);
    hash_update($context, substr($text, 0, 150));
    $resumed = unserialize(serialize($context));
    hash_update($resumed, substr($text, 150));
    var_dump(hash_final($resumed) === hash($name, $text));
}

show(
    fn() => hash_hmac('sha256', 'data', 'key'),
    fn() => md5_file('data:,abc'),
    fn() => serialize(hash_init('sha1', HASH_HMAC, 'key')),
    fn() => password_verify('secret', password_hash('secret', PASSWORD_BCRYPT, ['cost' => 4])),
);
