<?php // Checks the line, frames, arguments and finally blocks of exceptions thrown from small functions nested in a hot loop.
// Checks the line, frames, arguments and finally blocks of exceptions thrown from small functions nested in a hot loop.
const WARM = 500000;
ini_set('zend.exception_ignore_args', '0');

final class Splitter {
    public static int $cleanups = 0;

    public static function share(int $amount, int $ways): int {
        if ($ways < 0) {
            throw new DomainException('negative ways');
        }
        return $amount % $ways;
    }

    public function bill(int $amount, int $ways): int {
        $amount += 100;
        return self::share($amount, $ways) + 1;
    }
}

function settle(Splitter $splitter, int $ways): int {
    try {
        return $splitter->bill(11, $ways) * 2;
    } finally {
        Splitter::$cleanups++;
    }
}

function run(): void {
    $splitter = new Splitter();
    $sum = 0;
    for ($i = 0; $i < WARM + 400; $i++) {
        $ways = $i === WARM ? 0 : ($i === WARM + 200 ? -1 : 1 + ($i & 7));
        try {
            $sum += $splitter->bill(5, $ways === 0 ? 0 : 3);
            $sum += settle($splitter, $ways);
        } catch (Throwable $e) {
            echo $e::class, ': ', $e->getMessage(), ' on line ', $e->getLine(), "\n";
            echo str_replace(__FILE__, 'script', $e->getTraceAsString()), "\n";
        }
    }
    var_dump($sum, Splitter::$cleanups);
}
run();
