<?php

// An error handler that takes the array away cancels the write.
set_error_handler(function (int $level, string $message): void {
    $GLOBALS['messages'][$message] = true;
    $GLOBALS['target'] = 0;
});
$results = [];
for ($i = 0; $i < 100; $i++) {
    $target = [$i];
    $target[$missingKey] = 1;
    $results['key'] = $target;
    $target = [$i];
    $target[] = $missingValue;
    $results['value'] = $target;
    $target = [$i];
    $target['absent'] .= 'text';
    $results['element'] = $target;
    $target = false;
    $target[0] = 1;
    $results['false'] = $target;
}
echo json_encode($results), "\n", implode("\n", array_keys($messages)), "\n";
