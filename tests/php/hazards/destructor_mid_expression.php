<?php // Checks that a destructor run in the middle of a hot expression can change variables the rest of the expression reads.
// Checks that a destructor run in the middle of a hot expression can change variables the rest of the expression reads.
const WARM = 500000;

final class Token {
    public static int $destroyed = 0;
    public function __construct(public int $worth, private bool $meddles) {}
    public function __destruct() {
        self::$destroyed++;
        if ($this->meddles) {
            $GLOBALS['rate'] = $GLOBALS['rate'] + 0.5;
            $GLOBALS['table'] = ['extra' => 0, 1 => self::$destroyed - WARM];
        }
    }
}

$rate = 2;
$table = [10, 20];
$sum = 0;
for ($i = 0; $i < WARM + 600; $i++) {
    $value = $rate * 3 + (new Token(5, $i >= WARM && $i % 200 === 0))->worth + $rate * 100 + $table[1];
    $sum += $value;
    if ($i >= WARM - 1 && ($i % 200 === 0 || $i % 200 === 199)) {
        var_dump($value);
    }
}
var_dump($sum, $rate, Token::$destroyed);
