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

enum Suit: string
{
    case Hearts = 'H';
}

enum Twice: int
{
    case One = 1;
    case Uno = Limits::ONE;
}

class Limits
{
    const ONE = 1;
    const LETTER = Suit::Hearts->value;
    const PING = [self::PONG];
    const PONG = [self::PING];
    const UNKNOWN = self::NOWHERE;

    #[Deprecated(self::OLD, since: '2.0')]
    const OLD = 'use NEW';
}

function peek($value = new ArrayObject([1])[0]) {}

attempt(fn () => Limits::LETTER);
attempt(fn () => Limits::PING);
attempt(fn () => Limits::UNKNOWN);
attempt(fn () => Limits::OLD);
attempt(fn () => Twice::One);
attempt(fn () => peek());
