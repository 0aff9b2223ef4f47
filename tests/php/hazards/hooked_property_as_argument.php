<?php // Checks that a virtual property passed straight to a late-resolved function, by position or by name, goes through its getter.
// Checks that a virtual property passed straight to a late-resolved function, by position or by name, goes through its getter.
namespace Shop;

const WARM = 300000;

final class Label {
    public int $calls = 0;
    public protected(set) array $neighbour = ['not', 'the', 'text'];
    public string $text {
        get => $this->prefix . ($this->calls++ & 7);
    }

    public function __construct(public string $prefix) {}

    public function measure(): int {
        $direct = $this->text;
        return strlen($direct) + strlen($this->text) + (int) strrev(string: $this->text);
    }
}

function run(): void {
    $label = new Label('item-');
    $sum = 0;
    for ($i = 0; $i < WARM + 1000; $i++) {
        if ($i === WARM) {
            var_dump($sum);
            $label = new Label('a-much-longer-prefix-');
        }
        $sum += $label->measure();
    }
    var_dump($sum, $label->calls, strtoupper($label->text));
}
run();
