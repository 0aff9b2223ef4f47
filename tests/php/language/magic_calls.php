<?php

function attempt(callable $work): void
{
    try {
        var_dump($work());
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

class Base
{
    public static function __callStatic($name, $arguments)
    {
        return "Base::$name for " . static::class;
    }
}

class Child extends Base
{
    public static function __callStatic($name, $arguments)
    {
        return 'Child, then ' . parent::inherited();
    }
}

abstract class Unfinished
{
    abstract public static function __callStatic($name, $arguments);
}

for ($i = 0; $i < 300; $i++) {
    $result = Child::anything();
}
echo $result, "\n";
attempt(fn () => Unfinished::anything());

function callers(): string
{
    return implode(',', array_column(debug_backtrace(), 'function'));
}
echo call_user_func('callers'), ' ', array_map('callers', [1])[0], "\n";
