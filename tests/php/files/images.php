<?php
$headers = [
    'GIF89a' . pack('vvC', 300, 2, 0xf7),
    "\x89PNG\r\n\x1a\n\0\0\0\rIHDR" . pack('NNC', 70000, 5, 16),
    'BM' . str_repeat("\0", 12) . pack('VVVvv', 40, 9, -7, 1, 24),
    "\xff\xd8\xff\xe0\0\x04ab\xff\xff\xc2\0\x11" . pack('CnnC', 8, 480, 640, 3),
    'RIFF....WEBPVP8X' . str_repeat("\0", 8) . "\x09\0\0\x13\0\0",
    'RIFF....WEBPVP8L....' . "\x2f" . pack('V', 99 | 49 << 14),
    'no image at all',
];
foreach ($headers as $header) {
    echo json_encode(getimagesize('data://text/plain;base64,' . base64_encode($header . str_repeat("\0", 32)))), "\n";
}
foreach (range(0, 20) as $type) {
    echo image_type_to_mime_type($type), ' ', image_type_to_extension($type), "\n";
}
