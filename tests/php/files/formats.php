<?php
$stream = fopen('php://temp', 'w+');
fputcsv($stream, ['plain', 'a "quote"', "two\nlines", 'back\\"slash', 1.5, null], escape: '\\');
fputcsv($stream, ['a;b', "it's"], ';', "'", '', "\r\n");
fprintf($stream, "%05d %s\n", 42, 'left');
rewind($stream);
echo stream_get_contents($stream);
rewind($stream);
echo json_encode([fgetcsv($stream, escape: '\\'), fgetcsv($stream, 0, ';', "'", ''), fscanf($stream, '%d %s')]), "\n";
var_dump(fgetcsv($stream, escape: ''));

// A write in the middle leaves the rest to be read.
rewind($stream);
fgets($stream);
fwrite($stream, 'LINES');
var_dump(feof($stream), fread($stream, 3));
