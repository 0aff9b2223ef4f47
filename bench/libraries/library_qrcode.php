<?php // Encodes links, tickets and contact cards as QR codes with BaconQrCode. Debian: php-bacon-qr-code
error_reporting(E_ALL & ~E_DEPRECATED);
require 'Bacon/BaconQrCode/autoload.php';
require __DIR__ . '/support/random.php';

use BaconQrCode\Common\ErrorCorrectionLevel;
use BaconQrCode\Renderer\PlainTextRenderer;
use BaconQrCode\Writer;

$codes = (int) ($argv[1] ?? 100);
$writer = new Writer(new PlainTextRenderer());
[$bytes, $digest] = [0, ''];
for ($i = 0; $i < $codes; $i++) {
    $content = match (mt_rand(0, 3)) {
        0 => 'https://example.com/search?q=' . urlencode(words(mt_rand(1, 6))),
        1 => implode(several(2, 6, mt_rand(...))),
        2 => 'TICKET ' . strtoupper(md5("seat $i")),
        3 => "BEGIN:VCARD\nFN:" . words(2) . "\nNOTE:" . words(mt_rand(2, 12)) . "\nEND:VCARD",
    };
    $picture = $writer->writeString($content, 'UTF-8', ErrorCorrectionLevel::forBits(mt_rand(0, 3)));
    $bytes += strlen($picture);
    $digest = md5($digest . crc32($picture));
}
echo "codes: $codes\nbytes: $bytes\ndigest: $digest\n";
