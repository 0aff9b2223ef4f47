<?php
// Each question is asked often enough to be answered from a shortcut and by native code, and then its answer changes.
class Base { private const HIDDEN = 1; const OPEN = 2; private $secret; private function act() { return 'base'; }
    static function inside(object $it) { return [defined('Base::HIDDEN'), constant('static::OPEN'), property_exists($it, 'secret'), call_user_func([$it, 'act'])]; } }
#[AllowDynamicProperties]
class Child extends Base { const OPEN = 3; public function act() { return 'child'; } }
enum Suit: string { case One = '1'; case Two = 'b' . 'c'; }

function ask(string $class, object $it): array
{
    return [class_exists($class), is_a($it, $class), function_exists('late'), is_callable('late'), defined('LATE'), ini_get('precision'),
        defined('Base::HIDDEN'), constant('Child::OPEN'), property_exists($it, 'secret'), property_exists($it, 'added'),
        call_user_func([$it, 'act']), Base::inside($it), Child::inside($it), Suit::tryFrom('bc'), Suit::from(1), Suit::tryFrom('01')];
}

$loads = 0;
spl_autoload_register(function () use (&$loads) { $loads++; });
$it = new Child();
for ($round = 0; $round < 2; $round++) {
    for ($i = 0; $i < 300; $i++) {
        $answers = ask('Alias', $it);
    }
    echo json_encode($answers), " $loads\n";
    if ($round === 0) {
        class_alias('Base', 'Alias');
        function late() {}
        define('LATE', null);
        ini_set('precision', '9');
        $it->added = null;
    }
}
ini_restore('precision');
echo ini_get('precision'), "\n";

function collect($a, $b = 2) { $c = &$a; unset($b); return @compact('a', ['b', 'c', 'none']); }
function collectAfterExtract() { extract(['made' => 1]); return compact('made'); }
echo json_encode([collect(1), collectAfterExtract()]), "\n";
