<?php
set_error_handler(function ($level, $message) { echo "[$message]"; });
foreach (['-9223372036854775808', ' -9223372036854775808', '-9223372036854775808 ', '-9223372036854775807 '] as $text) {
    var_dump($text + 0, (int) $text);
}
$text = 'abc';
foreach ([1.5, 1e19, -INF, NAN] as $offset) {
    var_dump(isset($text[$offset]));
}
