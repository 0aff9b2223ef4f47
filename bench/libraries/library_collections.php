<?php // Builds sales reports with Laravel's collections, eager and lazy. Debian: php-illuminate-collections
error_reporting(E_ALL & ~E_DEPRECATED);
require 'Illuminate/Collections/autoload.php';
require __DIR__ . '/support/random.php';

use Illuminate\Support\Arr;
use Illuminate\Support\Collection;
use Illuminate\Support\LazyCollection;

$reports = (int) ($argv[1] ?? 250);
$orders = Collection::times(2000, fn($id) => [
    'id' => $id,
    'status' => pick(['paid', 'paid', 'paid', 'open', 'refunded']),
    'customer' => ['name' => ucwords(words(2)), 'address' => ['country' => pick(['FR', 'DE', 'US', 'JP', 'BR'])]],
    'lines' => several(1, 4, fn() => ['product' => pick(WORDS), 'quantity' => mt_rand(1, 5), 'cents' => mt_rand(100, 9000)]),
]);

[$revenue, $digest] = [0, ''];
for ($i = 0; $i < $reports; $i++) {
    $paid = $orders->slice(mt_rand(0, 1500), 500)->where('status', 'paid')->map(fn($order) => $order + [
        'total' => collect($order['lines'])->sum(fn($line) => $line['quantity'] * $line['cents']),
    ]);
    [$large, $small] = $paid->partition('total', '>', 20_000);
    $revenue += $paid->sum('total');
    $digest = md5($digest . collect([
        'countries' => $paid->groupBy('customer.address.country')->sortKeys()->map(fn($group) => [
            'orders' => $group->count(),
            'average' => round($group->avg('total'), 2),
            'median' => $group->median('total'),
        ]),
        'best' => $large->sortByDesc('total')->take(10)->pluck('customer.name', 'id'),
        'products' => $paid->flatMap->lines->countBy('product')->sortDesc()->keys()->implode(', '),
        'customers' => $small->pluck('customer.name')->unique()->sort()->values()->chunk(20)->map->first(),
        'export' => LazyCollection::make($paid)->whereIn('customer.address.country', ['FR', 'DE'])
            ->map(fn($order) => Arr::dot(Arr::except($order, 'status')))->take(40)->values()->all(),
    ])->toJson());
}
echo "reports: $reports\nrevenue: $revenue\ndigest: $digest\n";
