<?php
// A static method that is called on an object sees the object's class, and does not keep the object alive.
class Base
{
    static function name() { echo 'called '; return static::class; }
    function __destruct() { echo 'gone '; }
}
class Derived extends Base {}
function make($i) { return $i < 12 ? new Base : new Derived; }
function name($i) { return make($i)->name(); }
for ($i = 0; $i < 16; $i++) {
    echo name($i), "\n";
}
