<?php
// A handler hears of a file's deprecations only once its classes exist, so it may use them.
$file = tempnam(sys_get_temp_dir(), 'php');
file_put_contents($file, '<?php class A { function f(int $a = null) {} } class B extends ArrayObject { function count() {} }');
set_error_handler(function ($level, $message) {
    echo substr($message, 0, 26), ' ', json_encode([class_exists('A', false), class_exists('B', false)]), "\n";
});
include $file;
unlink($file);
