<?php // Schedules subscriptions across time zones with Carbon: parsing, arithmetic, periods, wording. Debian: php-nesbot-carbon
error_reporting(E_ALL & ~E_DEPRECATED);
require 'Carbon/autoload.php';
require __DIR__ . '/support/random.php';

use Carbon\Carbon;
use Carbon\CarbonImmutable;
use Carbon\CarbonInterval;
use Carbon\CarbonPeriod;

const ZONES = ['UTC', 'Europe/Paris', 'America/New_York', 'Asia/Tokyo', 'Australia/Sydney', 'Asia/Kolkata'];

$subscriptions = (int) ($argv[1] ?? 1500);
$today = CarbonImmutable::parse('2023-06-15 12:00:00', 'UTC');
[$workdays, $overdue, $digest] = [0, 0, ''];
for ($i = 0; $i < $subscriptions; $i++) {
    $text = sprintf('%d-%02d-%02d %02d:%02d', mt_rand(2018, 2023), mt_rand(1, 12), mt_rand(1, 28), mt_rand(4, 23), mt_rand(0, 59));
    $start = CarbonImmutable::parse($text, pick(ZONES))->locale(pick(['en', 'fr', 'de']));
    $renewal = $start->addMonthsNoOverflow(mt_rand(1, 24))->endOfDay();
    $reminder = Carbon::instance($renewal)->subWeekdays(mt_rand(1, 10))->setTimezone(pick(ZONES))->setTime(9, 30);
    $trial = CarbonPeriod::create($start, '1 day', $start->addDays(mt_rand(3, 14)))->filter(fn($day) => $day->isWeekday());
    $workdays += $trial->count();
    $overdue += (int) $renewal->lessThan($today);
    $digest = md5($digest . json_encode([
        $start->toIso8601String(),
        $start->isoFormat('dddd D MMMM YYYY, LT'),
        $start->startOfWeek()->toDateString(),
        $start->modify(pick(['last day of next month', 'next friday', '+3 weeks noon']))->toRfc2822String(),
        $renewal->diffForHumans($today, ['parts' => 2]),
        $renewal->diffInDays($start),
        [$renewal->quarter, $renewal->weekOfYear, $renewal->daysInMonth],
        $reminder,
        Carbon::createFromFormat('d/m/Y H:i', $reminder->format('d/m/Y H:i'), 'UTC')->timestamp,
        CarbonInterval::minutes(mt_rand(1, 9000))->cascade()->forHumans(),
    ]));
}
echo "subscriptions: $subscriptions\nworkdays on trial: $workdays\noverdue: $overdue\ndigest: $digest\n";
