<?php
set_error_handler(function ($level, $message, $file, $line) {
    echo "line $line\n";
});
eval(<<<'PHP'
    function tested() { return isset($http_response_header); }
    function passed() { show($http_response_header); }
    function read() { return $http_response_header; }
    function set() { $http_response_header = []; return $http_response_header; }
    function declared($http_response_header) { return $http_response_header; }
    PHP);
