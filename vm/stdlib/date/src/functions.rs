//! The functions that work on timestamps.

use crate::calendar::*;
use crate::moment::{Civil, Moment};
use crate::parse::{self, full_year};
use crate::settings::{GMT, default_zone};
use hathi_runtime::prelude::*;

#[php("time(): int", pure)]
fn time() -> i64 {
    Moment::now(GMT).time
}

#[php("date(string $format, ?int $timestamp = null): string")]
fn date(vm: &mut Vm, format: &[u8], time: Option<i64>) -> Str {
    Moment::at(time, default_zone(vm)).format(format)
}

#[php("gmdate(string $format, ?int $timestamp = null): string")]
fn gmdate(format: &[u8], time: Option<i64>) -> Str {
    Moment::at(time, GMT).format(format)
}

#[php("idate(string $format, ?int $timestamp = null): int|false")]
fn idate(vm: &mut Vm, format: &[u8], time: Option<i64>) -> Res<OrFalse<i32>> {
    let moment = Moment::at(time, default_zone(vm));
    let found = match format {
        &[letter] => crate::format::number(letter, &moment, &moment.civil()).ok_or("Unrecognized date format token"),
        _ => Err("idate format is one char"),
    };
    found.err().map(|problem| vm.complain(Level::Warning, problem)).transpose()?;
    Ok(OrFalse(found.ok().map(|(value, _)| value as i32)))
}

#[php("strtotime(string $datetime, ?int $baseTimestamp = null): int|false")]
fn strtotime(vm: &mut Vm, text: &[u8], base: Option<i64>) -> OrFalse<i64> {
    let parsed = parse::free_form(text);
    OrFalse(parsed.errors.is_empty().then(|| parsed.complete(Moment::at(base, default_zone(vm)), false).time))
}

#[php(
    "mktime(int $hour, ?int $minute = null, ?int $second = null, ?int $month = null, ?int $day = null, \
    ?int $year = null): int|false"
)]
#[php(
    "gmmktime(int $hour, ?int $minute = null, ?int $second = null, ?int $month = null, ?int $day = null, \
    ?int $year = null): int|false"
)]
fn mktime(vm: &mut Vm, call: &Call) -> i64 {
    let now = Moment::at(None, if call.function.name.key == "gmmktime" { GMT } else { default_zone(vm) });
    let Civil { date, clock } = now.civil();
    let given = |index: usize| call.argument(index).as_int();
    let year = given(5).map_or(date[0], |year| if year == 100 { 2000 } else { full_year(year) });
    let date = [year, given(3).unwrap_or(date[1]), given(4).unwrap_or(date[2])];
    now.showing(Civil { date, clock: std::array::from_fn(|index| given(index).unwrap_or(clock[index])) }).time
}

#[php("checkdate(int $month, int $day, int $year): bool", pure)]
fn checkdate(month: i64, day: i64, year: i64) -> bool {
    (1..=32_767).contains(&year) && is_date(year, month, day)
}

#[php("localtime(?int $timestamp = null, bool $associative = false): array")]
fn localtime(vm: &mut Vm, time: Option<i64>, is_keyed: bool) -> Array {
    let moment = Moment::at(time, default_zone(vm));
    let civil @ Civil { date: [year, month, day], clock: [hour, minute, second] } = moment.civil();
    let parts = [
        ("tm_sec", second),
        ("tm_min", minute),
        ("tm_hour", hour),
        ("tm_mday", day),
        ("tm_mon", month - 1),
        ("tm_year", year - 1900),
        ("tm_wday", weekday(civil.day_number())),
        ("tm_yday", civil.day_of_year()),
        ("tm_isdst", moment.is_dst().into()),
    ];
    if is_keyed { Array::from_pairs(parts) } else { parts.into_iter().map(|(_, value)| value).collect() }
}

#[php("getdate(?int $timestamp = null): array")]
fn getdate(vm: &mut Vm, time: Option<i64>) -> Array {
    let moment = Moment::at(time, default_zone(vm));
    let civil @ Civil { date: [year, month, day], clock: [hour, minute, second] } = moment.civil();
    let day_of_week = weekday(civil.day_number());
    let mut parts = Array::from_pairs([
        ("seconds", second),
        ("minutes", minute),
        ("hours", hour),
        ("mday", day),
        ("wday", day_of_week),
        ("mon", month),
        ("year", year),
        ("yday", civil.day_of_year()),
    ]);
    parts.set("weekday", WEEKDAYS[day_of_week as usize]);
    parts.set("month", MONTHS[month as usize - 1]);
    parts.set(0, moment.time);
    parts
}

#[php("date_parse(string $datetime): array", pure)]
fn date_parse(text: &[u8]) -> Array {
    parse::free_form(text).to_array()
}

#[php("date_parse_from_format(string $format, string $datetime): array", pure)]
fn date_parse_from_format(vm: &mut Vm, format: &[u8], text: &[u8]) -> Res<Array> {
    refuse_nul(vm, 2, text).map(|()| parse::by_format(format, text).to_array())
}

pub fn refuse_nul(vm: &mut Vm, position: usize, text: &[u8]) -> Res<()> {
    if text.contains(&0) { Err(vm.value_error(position, "must not contain any null bytes")) } else { Ok(()) }
}
