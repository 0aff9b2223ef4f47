<?php

$segment = fn(int $marker, string $body) => pack('CCn', 0xff, $marker, strlen($body) + 2) . $body;
$images = [
    'GIF89a' . pack('vvC', 300, 2, 0x87) . "\0\0",
    "\x89PNG\r\n\x1a\n" . pack('Na4NNC', 13, 'IHDR', 70000, 3, 16) . "\6\0\0\0",
    "\xff\xd8" . $segment(0xe1, str_repeat('x', 20000)) . $segment(0xc2, pack('CnnC', 8, 480, 640, 3)) . $segment(0xda, ''),
    'BM' . pack('x12VVlvv', 40, 5, -6, 1, 24),
    pack('vvv', 0, 1, 2) . pack('CCx4vx8', 16, 16, 8) . pack('CCx4vx8', 0, 0, 32),
    'RIFF' . pack('Va8VCVx5', 0, 'WEBPVP8L', 0, 0x2f, 99 | 49 << 14),
    'RIFF' . pack('Va8Vx4vxvx', 0, 'WEBPVP8X', 10, 1999, 999),
    "MM\0*" . pack('Nn', 8, 2) . pack('nnNnx2', 0x100, 3, 1, 12) . pack('nnNN', 0x101, 4, 1, 34) . pack('N', 0),
    '8BPS' . pack('x10NN', 7, 9),
    "\xff\xd8\xff\xe0\0\x10cut short",
    'not an image at all',
];
foreach ($images as $image) {
    $size = getimagesize('data:;base64,' . base64_encode($image), $segments);
    echo json_encode([$size, array_map(strlen(...), $segments), $size === getimagesizefromstring($image)]), "\n";
}
echo image_type_to_mime_type(IMAGETYPE_WEBP), ' ', image_type_to_extension(IMAGETYPE_JPEG, false), "\n";
