<?php

const BOM = "\xef\xbb\xbf";
$path = tempnam(sys_get_temp_dir(), 'saved');

function each_way(string $kind, string $text, Closure $read): void
{
    global $path;
    $ways = [
        'plain' => $text,
        'byte-order mark' => BOM . $text,
        'CRLF' => str_replace("\n", "\r\n", $text),
        'CR' => str_replace("\n", "\r", $text),
        'Latin-1' => str_replace('é', "\xe9", $text),
        'capitals' => strtoupper($text),
        'no last line end' => rtrim($text),
        'empty lines' => "\n$text\n\n",
        'UTF-16' => "\xff\xfe" . mb_convert_encoding($text, 'UTF-16LE', 'UTF-8'),
    ];
    foreach ($ways as $way => $bytes) {
        // Another name each time, so that no cache can stand in for the file.
        file_put_contents($file = "$path-$kind-$way", $bytes);
        echo "$kind, $way: ", addcslashes(serialize($read($file)), "\0..\37\177..\377"), "\n";
        unlink($file);
    }
}

$script = "<?php // café\n\$é = <<<text\n  one\n  two\n  text;\necho \$é, strlen('é'), true, __LINE__ ?>\nend\n";
each_way('script', $script, function ($file) {
    ob_start();
    include $file;
    return ob_get_clean();
});
each_way('ini', "; café\n[main]\nname = \"é\"\nopen = yes\nlist[] = 1\n", fn ($file) => @parse_ini_file($file, true, INI_SCANNER_TYPED));
each_way('JSON', "{\n  \"name\": \"é\",\n  \"open\": true\n}\n", fn ($file) => json_decode(file_get_contents($file), true) ?? json_last_error());
each_way('CSV', "name,note\né,\"two\nlines\"\n", function ($file) {
    for ($rows = [], $stream = fopen($file, 'r'); $row = fgetcsv($stream, escape: '');) {
        $rows[] = implode('|', $row);
    }
    return $rows;
});
each_way('lines', "é\nb\n", fn ($file) => file($file, FILE_IGNORE_NEW_LINES | FILE_SKIP_EMPTY_LINES));
unlink($path);
