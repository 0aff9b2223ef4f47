<?php // Logs requests with Monolog: processors, buffering, and line and JSON formats. Debian: php-monolog
error_reporting(E_ALL & ~E_DEPRECATED);
require 'Monolog/autoload.php';
require __DIR__ . '/support/random.php';

use Monolog\Formatter\JsonFormatter;
use Monolog\Formatter\LineFormatter;
use Monolog\Handler\FingersCrossedHandler;
use Monolog\Handler\StreamHandler;
use Monolog\Logger;
use Monolog\Processor\PsrLogMessageProcessor;
use Monolog\Processor\TagProcessor;

final class Basket implements JsonSerializable
{
    public function __construct(private array $items) {}

    public function jsonSerialize(): array
    {
        return ['items' => $this->items, 'total' => array_sum($this->items)];
    }
}

$requests = (int) ($argv[1] ?? 14000);
$clock = new DateTimeImmutable('2024-03-01 08:00:00 UTC');
[$text, $json] = [fopen('php://memory', 'w+'), fopen('php://memory', 'w+')];
$logger = new Logger('shop', [
    (new StreamHandler($text, Logger::INFO))->setFormatter(new LineFormatter(null, 'Y-m-d H:i:s.v')),
    new FingersCrossedHandler((new StreamHandler($json))->setFormatter(new JsonFormatter()), Logger::WARNING),
], [
    new PsrLogMessageProcessor(),
    new TagProcessor(['web', 'eu-west']),
    function (array $record) use (&$clock) {
        return ['datetime' => $clock] + $record;
    },
]);

[$lines, $bytes, $digest] = [0, 0, ''];
for ($i = 0; $i < $requests; $i++) {
    $clock = $clock->modify('+' . mt_rand(1, 900) . ' msec');
    $user = ['id' => mt_rand(1, 5000), 'name' => words(2), 'roles' => several(1, 3, fn() => pick(WORDS))];
    $logger->info('{method} {path}', ['method' => pick(['GET', 'POST']), 'path' => '/' . pick(WORDS) . "/$i", 'user' => $user]);
    for ($n = mt_rand(1, 6); $n > 0; $n--) {
        $logger->debug('Query took {ms} ms', ['ms' => mt_rand(1, 9000) / 100, 'sql' => "SELECT *\nFROM " . pick(WORDS)]);
    }
    $logger->notice('Basket changed at {when}', ['when' => $clock, 'basket' => new Basket(several(1, 6, fn() => mt_rand(100, 9000) / 4))]);
    if (mt_rand(0, 3) === 0) {
        $logger->error('Payment by {user} failed', ['user' => $user, 'reason' => words(5), 'retry' => (bool) mt_rand(0, 1)]);
    }
    $logger->reset();
    foreach ([$text, $json] as $stream) {
        $written = stream_get_contents($stream, offset: 0);
        $lines += substr_count($written, "\n");
        $bytes += strlen($written);
        $digest = md5($digest . crc32($written));
        ftruncate($stream, 0);
        rewind($stream);
    }
}
echo "requests: $requests\nlines: $lines\nbytes: $bytes\ndigest: $digest\n";
