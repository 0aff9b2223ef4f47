//! Changing a `DateTime`, or a copy of a `DateTimeImmutable`.

use super::creation::check;
use super::interval::Span;
use super::{State, reject, root_of, subject};
use crate::calendar::{MICROSECONDS, iso_day_of_year};
use crate::moment::{Civil, Moment, Shift};
use crate::zone::Zone;
use hathi_runtime::prelude::*;

/// `work` is given the first argument after the object.
fn change(vm: &mut Vm, call: &Call, work: impl FnOnce(&mut Vm, Moment, &Value) -> Res<Moment>) -> Res<Object> {
    let (object, argument) = subject(call);
    let moment = Moment::of(vm, object).and_then(|moment| work(vm, moment, argument(0)))?;
    if root_of(object.class()).name.key == "datetime" {
        moment.store(object);
        return Ok(object.clone());
    }
    vm.copy_plainly(object).inspect(|copy| moment.store(copy))
}

fn integers<const N: usize>(call: &Call) -> [i64; N] {
    std::array::from_fn(|index| subject(call).1(index).as_int().unwrap_or(0))
}

#[php("public DateTime::modify(string $modifier): DateTime", tentative)]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::modify() does not modify the object itself')] \
    public DateTimeImmutable::modify(string $modifier): DateTimeImmutable",
    tentative
)]
#[php("date_modify(DateTime $object, string $modifier): DateTime|false")]
fn modify(vm: &mut Vm, call: &Call) -> Res<OrFalse<Object>> {
    let (object, argument) = subject(call);
    Moment::of(vm, object)?;
    let text = argument(0).as_str().map_or(&b""[..], Str::bytes);
    let parsed = crate::parse::free_form(text);
    match check(vm, &parsed, text) {
        Ok(()) => change(vm, call, |_, moment, _| Ok(parsed.modify(moment))).map(|object| OrFalse(Some(object))),
        Err(problem) => reject(vm, call, "DateMalformedStringException", &[&problem]).map(|()| OrFalse(None)),
    }
}

#[php("public DateTime::add(DateInterval $interval): DateTime", tentative)]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::add() does not modify the object itself')] \
    public DateTimeImmutable::add(DateInterval $interval): DateTimeImmutable",
    tentative
)]
#[php("date_add(DateTime $object, DateInterval $interval): DateTime")]
fn add(vm: &mut Vm, call: &Call) -> Res<Object> {
    change(vm, call, |vm, moment, span| Ok(Span::given(vm, span)?.interval.add_to(moment)))
}

#[php("public DateTime::sub(DateInterval $interval): DateTime", tentative)]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::sub() does not modify the object itself')] \
    public DateTimeImmutable::sub(DateInterval $interval): DateTimeImmutable",
    tentative
)]
#[php("date_sub(DateTime $object, DateInterval $interval): DateTime")]
fn subtract(vm: &mut Vm, call: &Call) -> Res<Object> {
    change(vm, call, |vm, moment, span| match Span::given(vm, span)?.interval {
        interval if interval.shift.is_plain() => Ok(interval.subtract_from(moment)),
        _ => {
            let problem = b"Only non-special relative time specifications are supported for subtraction";
            reject(vm, call, "DateInvalidOperationException", &[problem]).map(|()| moment)
        }
    })
}

#[php("public DateTime::setTimezone(DateTimeZone $timezone): DateTime", tentative)]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::setTimezone() does not modify the object itself')] \
    public DateTimeImmutable::setTimezone(DateTimeZone $timezone): DateTimeImmutable",
    tentative
)]
#[php("date_timezone_set(DateTime $object, DateTimeZone $timezone): DateTime")]
fn set_zone(vm: &mut Vm, call: &Call) -> Res<Object> {
    change(vm, call, |vm, moment, zone| Ok(Moment { zone: Zone::given(vm, zone)?, ..moment }))
}

#[php("public DateTime::setTime(int $hour, int $minute, int $second = 0, int $microsecond = 0): DateTime", tentative)]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::setTime() does not modify the object itself')] \
    public DateTimeImmutable::setTime(int $hour, int $minute, int $second = 0, int $microsecond = 0): DateTimeImmutable",
    tentative
)]
#[php("date_time_set(DateTime $object, int $hour, int $minute, int $second = 0, int $microsecond = 0): DateTime")]
fn set_time(vm: &mut Vm, call: &Call) -> Res<Object> {
    let [hour, minute, second, microsecond] = integers(call);
    change(vm, call, |_, moment, _| {
        let civil = Civil { clock: [hour, minute, second], ..moment.civil() };
        Ok(Moment { microsecond, ..moment }.shifted_from(civil, &Shift::default(), Some(moment.is_dst())))
    })
}

#[php("public DateTime::setDate(int $year, int $month, int $day): DateTime", tentative)]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::setDate() does not modify the object itself')] \
    public DateTimeImmutable::setDate(int $year, int $month, int $day): DateTimeImmutable",
    tentative
)]
#[php("date_date_set(DateTime $object, int $year, int $month, int $day): DateTime")]
fn set_date(vm: &mut Vm, call: &Call) -> Res<Object> {
    change(vm, call, |_, moment, _| Ok(moment.showing(Civil { date: integers(call), ..moment.civil() })))
}

#[php("public DateTime::setISODate(int $year, int $week, int $dayOfWeek = 1): DateTime", tentative)]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::setISODate() does not modify the object itself')] \
    public DateTimeImmutable::setISODate(int $year, int $week, int $dayOfWeek = 1): DateTimeImmutable",
    tentative
)]
#[php("date_isodate_set(DateTime $object, int $year, int $week, int $dayOfWeek = 1): DateTime")]
fn set_iso_date(vm: &mut Vm, call: &Call) -> Res<Object> {
    let [year, week, day] = integers(call);
    let date = [year, 1, iso_day_of_year(year, week, day).wrapping_add(1)];
    change(vm, call, |_, moment, _| Ok(moment.showing(Civil { date, ..moment.civil() })))
}

#[php("public DateTime::setTimestamp(int $timestamp): DateTime", tentative)]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::setTimestamp() does not modify the object itself')] \
    public DateTimeImmutable::setTimestamp(int $timestamp): DateTimeImmutable",
    tentative
)]
#[php("date_timestamp_set(DateTime $object, int $timestamp): DateTime")]
fn set_timestamp(vm: &mut Vm, call: &Call) -> Res<Object> {
    change(vm, call, |_, moment, time| Ok(Moment::at(time.as_int(), moment.zone)))
}

#[php("public DateTime::setMicrosecond(int $microsecond): static")]
#[php(
    "#[\\NoDiscard(message: 'as DateTimeImmutable::setMicrosecond() does not modify the object itself')] \
    public DateTimeImmutable::setMicrosecond(int $microsecond): static"
)]
fn set_microsecond(vm: &mut Vm, call: &Call, microsecond: i64) -> Res<Object> {
    if !(0..MICROSECONDS).contains(&microsecond) {
        return Err(vm.argument_error(
            "DateRangeError",
            1,
            format_args!("must be between 0 and 999999, {microsecond} given"),
        ));
    }
    change(vm, call, |_, moment, _| Ok(Moment { microsecond, ..moment }))
}
