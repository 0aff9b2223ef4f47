<?php // Checks a subclass declared after its parent's method is hot, and a late namespaced function that only unresolved call sites see.
// Checks a subclass declared after its parent's method is hot, and a late namespaced function that only unresolved call sites see.
namespace Late;

const WARM = 1000000;

class Shape {
    const SIDES = 3;
    public function corners(): int { return static::SIDES; }
    public function score(): int { return $this->corners() + $this->bonus(); }
    protected function bonus(): int { return 1; }
}

function declareMore(): Shape {
    class Star extends Shape {
        const SIDES = 10;
        protected function bonus(): int { return 500; }
    }
    function abs($n) { return 9000; }
    return new Star();
}

function resolvedEarly(int $n): int { return abs($n); }
function resolvedLate(int $n): int { return abs($n); }

function run(): void {
    $shape = new Shape();
    $scores = $early = $late = 0;
    for ($i = 0; $i < WARM + 1000; $i++) {
        if ($i === WARM) {
            echo $scores, ' ', $early, "\n";
            $scores = $early = 0;
            $shape = declareMore();
        }
        $scores += $shape->score();
        $early += resolvedEarly(-2);
        if ($i >= WARM) {
            $late += resolvedLate(-2);
        }
    }
    echo $scores, ' ', $early, ' ', $late, "\n";
}
run();
