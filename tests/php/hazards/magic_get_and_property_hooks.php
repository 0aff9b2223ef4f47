<?php // Checks that one hot property site handles plain, dynamic, magic and hooked properties, including side effects of the getters.
// Checks that one hot property site handles plain, dynamic, magic and hooked properties, including side effects of the getters.
const WARM = 2500000;

final class Plain { public $size = 1; }
final class Shifted { public $padding = 0; public $size = 2; }
final class Magic {
    private $size = 30;
    public function __construct(private Plain $other) {}
    public function __get($name) { $this->other->size++; return $this->$name; }
    public function __set($name, $value) { $this->$name = $value + 0.5; }
}
final class Hooked {
    public function __construct(private Plain $other) {}
    public int $size = 400 {
        get { $this->other->size += 10; return $this->size; }
        set => min($value, 450);
    }
}

function run(): void {
    $base = new Plain();
    $late = [new Shifted(), (object) ['size' => 5], new Magic($base), new Hooked($base), new Plain()];
    $subject = new Plain();
    $sum = 0;
    for ($i = 0; $i < WARM + 1500; $i++) {
        if ($i >= WARM && ($i - WARM) % 300 === 0) {
            echo json_encode([$subject::class, $sum, $base->size]), "\n";
            $subject = array_shift($late);
        }
        $before = $base->size;
        $subject->size += 1;
        $sum += $subject->size + $base->size - $before;
    }
    echo json_encode([$subject::class, $sum, $base->size]), "\n";
}
run();
