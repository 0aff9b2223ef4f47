<?php
set_error_handler(function ($level, $message) { echo "[$message]"; });
$object = new ArrayObject(['' => 1]);
var_dump($object[null], isset($object[null]));
unset($object[null]);
$object[null] = 2;
echo json_encode($object->getArrayCopy()), "\n";
