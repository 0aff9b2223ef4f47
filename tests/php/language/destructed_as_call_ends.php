<?php
// An object that only a call holds is destructed before the next statement, however the arguments were passed.
class Plain extends ArrayObject
{
    function __call($name, $arguments) {}
    function method($a = 0) {}
    function __destruct() { echo 'gone '; }
}
class Bare { function __destruct() { echo 'gone '; } }
function each_way()
{
    new Bare; echo 'a ';
    new Bare(1, ...[2]); echo 'b ';
    (new Plain)->method(...[1]); echo 'c ';
    (new Plain)->method(a: 1); echo 'd ';
    (new Plain)->append(...[1]); echo 'e ';
    (new Plain)->append(value: 1); echo 'f ';
    (new Plain)->missing(1); echo 'g ';
    (new Plain)->method(...)(...[1]); echo "h\n";
}
for ($i = 0; $i < 4; $i++) {
    each_way();
}
