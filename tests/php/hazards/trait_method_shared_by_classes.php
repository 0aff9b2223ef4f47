<?php // Checks that self:: and parent:: in one hot trait method resolve separately for each class that uses the trait.
// Checks that self:: and parent:: in one hot trait method resolve separately for each class that uses the trait.
const WARM = 1300000;

class Road { public static function toll(): int { return 1; } }
class Rail { public static function toll(): int { return 20; } }

trait Fare {
    public function fare(int $stops): int {
        return parent::toll() + self::surcharge() + self::BASE + $stops;
    }
}

class Bus extends Road {
    use Fare;
    const BASE = 300;
    public static function surcharge(): int { return 4000; }
}

class Tram extends Rail {
    use Fare;
    const BASE = 600;
    public static function surcharge(): int { return 70000; }
}

function run(): void {
    $bus = new Bus();
    $tram = new Tram();
    $sum = 0;
    for ($i = 0; $i < WARM + 1000; $i++) {
        $vehicle = $i >= WARM && $i % 2 ? $tram : $bus;
        $sum += $vehicle->fare($i & 3);
    }
    var_dump($sum);
    $fares = [];
    for ($i = 0; $i < 1000; $i++) {
        $fares[array_map([$bus, 'fare'], [0])[0]] = 'bus';
    }
    $fares[array_map([$tram, 'fare'], [0])[0]] = 'tram';
    echo json_encode($fares), "\n";
    var_dump($tram->fare(0), $bus->fare(0));
}
run();
