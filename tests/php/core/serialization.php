<?php

function attempt(callable $work): void
{
    try {
        var_dump($work());
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

set_error_handler(function (int $level, string $message): void {
    echo "[$level] $message\n";
});

enum Level: int
{
    case High = 3;
}

class Node
{
    public ?Node $next = null;
    protected array $tags = ['a' => 1.5];
    private Level $level = Level::High;
}

$node = new Node();
$node->next = $node;
$shared = 1;
$text = serialize([$node, &$shared, &$shared]);
echo strtr($text, "\0", '~'), "\n";
$copy = unserialize($text);
$copy[1]++;
var_dump($copy[0]->next === $copy[0], $copy[2]);
print_r($copy[0]);
var_export([-0.0, PHP_INT_MIN, "a'\0", Level::High, (object) ['k' => null]]);
echo "\n", get_class(unserialize($text, ['allowed_classes' => false])[0]), "\n";
foreach (['s:+1:"x";', 'a:1:{i:0;', 'i:1;i:2;', 'O:4:"Node":1:{s:4:"next";i:1;}'] as $bad) {
    attempt(fn () => unserialize($bad));
}
