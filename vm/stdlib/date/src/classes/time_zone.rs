//! `DateTimeZone`.

use super::{State, reject, root_of, subject};
use crate::functions::refuse_nul;
use crate::moment::Moment;
use crate::parse::Cursor;
use crate::zone::Zone;
use hathi_runtime::prelude::*;

php_class!(
    "class DateTimeZone {
        const int AFRICA = 1; const int AMERICA = 2; const int ANTARCTICA = 4; const int ARCTIC = 8; const int ASIA = 16;
        const int ATLANTIC = 32; const int AUSTRALIA = 64; const int EUROPE = 128; const int INDIAN = 256;
        const int PACIFIC = 512; const int UTC = 1024; const int ALL = 2047; const int ALL_WITH_BC = 4095;
        const int PER_COUNTRY = 4096;
    }",
    ClassHooks {
        compare: Some(compare),
        properties: Some(|vm, object, purpose| if purpose == Purpose::Variables { Ok(None) } else { Zone::properties(vm, object) }),
        ..ClassHooks::NONE
    }
);

fn compare(vm: &mut Vm, a: &Value, b: &Value) -> Res<Option<i32>> {
    let zones =
        [a, b].map(|value| value.as_object().filter(|object| root_of(object.class()).name.key == "datetimezone"));
    let [Some(a), Some(b)] = zones.map(|object| object.map(Zone::peek)) else { return Ok(None) };
    match a.zip(b) {
        Some((a, b)) if a.kind() == b.kind() => Ok(Some((a.name() != b.name()).into())),
        Some(_) => Err(vm.throw("DateException", "Cannot compare two different kinds of DateTimeZone objects")),
        None => Err(vm.throw("DateObjectError", "Trying to compare uninitialized DateTimeZone objects")),
    }
}

fn named(name: &[u8]) -> Result<Zone, &'static str> {
    let mut text = Cursor(name);
    match text.zone() {
        Some(zone) if zone.offset_at(0).abs() >= 100 * 3600 => Err("Timezone offset is out of range ("),
        Some(zone) if text.0.is_empty() => Ok(zone),
        _ => Err("Unknown or bad timezone ("),
    }
}

impl State for Zone {
    const NAMES: &[&str] = &["timezone_type", "timezone"];

    fn describe(&self, _: &mut Vm) -> Res<Array> {
        Ok(Array::from_pairs([("timezone_type", Value::from(self.kind())), ("timezone", self.name().into())]))
    }

    fn restore(_: &mut Vm, data: &Array) -> Res<Option<Self>> {
        let has_kind = matches!(data.get("timezone_type").and_then(|kind| kind.as_int()), Some(1..=3));
        Ok(data.get("timezone").filter(|_| has_kind).and_then(|name| named(name.as_str()?).ok()))
    }
}

fn open(vm: &mut Vm, call: &Call, name: &[u8]) -> Res<Option<Zone>> {
    refuse_nul(vm, 1, name)?;
    let refuse = |problem: &str| {
        reject(vm, call, "DateInvalidTimeZoneException", &[problem.as_bytes(), name, b")"]).map(|()| None)
    };
    named(name).map_or_else(refuse, |zone| Ok(Some(zone)))
}

#[php("public DateTimeZone::__construct(string $timezone)")]
fn construct(vm: &mut Vm, call: &Call, this: &Object, name: &[u8]) -> Res<()> {
    open(vm, call, name).map(|zone| zone.into_iter().for_each(|zone| zone.store(this)))
}

#[php("timezone_open(string $timezone): DateTimeZone|false")]
fn timezone_open(vm: &mut Vm, call: &Call, name: &[u8]) -> Res<OrFalse<Object>> {
    open(vm, call, name)?.map(|zone| zone.into_builtin(vm, "DateTimeZone")).transpose().map(OrFalse)
}

#[php("public DateTimeZone::getName(): string", tentative)]
#[php("timezone_name_get(DateTimeZone $object): string")]
fn name(vm: &mut Vm, call: &Call) -> Res<Str> {
    Zone::of(vm, subject(call).0).map(Zone::name)
}

#[php("public DateTimeZone::getOffset(DateTimeInterface $datetime): int", tentative)]
#[php("timezone_offset_get(DateTimeZone $object, DateTimeInterface $datetime): int")]
fn offset(vm: &mut Vm, call: &Call) -> Res<i64> {
    let (object, argument) = subject(call);
    Ok(Zone::of(vm, object)?.offset_at(Moment::given(vm, argument(0))?.time))
}

#[php(
    "public DateTimeZone::getTransitions(int $timestampBegin = PHP_INT_MIN, \
    int $timestampEnd = 2147483647): array|false",
    tentative
)]
#[php(
    "timezone_transitions_get(DateTimeZone $object, int $timestampBegin = PHP_INT_MIN, \
    int $timestampEnd = 2147483647): array|false"
)]
fn transitions(vm: &mut Vm, call: &Call) -> Res<OrFalse<Array>> {
    let (object, argument) = subject(call);
    let Zone::Region(region) = Zone::of(vm, object)? else { return Ok(OrFalse(None)) };
    let [start, end] = [0, 1].map(|index| argument(index).as_int().unwrap_or(i64::MIN));
    let describe = |time: i64| {
        let period = region.period_at(time);
        Array::from_pairs([
            ("ts", Value::from(time)),
            ("time", Moment::at(Some(time), Zone::default()).format(br"x-m-d\TH:i:sP").into()),
            ("offset", period.offset.into()),
            ("isdst", period.is_dst.into()),
            ("abbr", period.abbreviation.into()),
        ])
    };
    Ok(OrFalse(Some(
        [start].into_iter().chain(region.changes_after(start).take_while(|&time| time < end)).map(describe).collect(),
    )))
}

#[php("public DateTimeZone::getLocation(): array|false", tentative)]
#[php("timezone_location_get(DateTimeZone $object): array|false")]
fn location(vm: &mut Vm, call: &Call) -> Res<OrFalse<Array>> {
    let Zone::Region(region) = Zone::of(vm, subject(call).0)? else { return Ok(OrFalse(None)) };
    Ok(OrFalse(Some(crate::zone_lists::location(region))))
}

super::persistence! {
    Zone:
    "public DateTimeZone::__serialize(): array",
    "public DateTimeZone::__unserialize(array $data): void",
    "#[\\Deprecated(since: '8.5', message: 'this method is obsolete, as serialization hooks are provided by \
    __unserialize() and __serialize()')] public DateTimeZone::__wakeup(): void",
    "public static DateTimeZone::__set_state(array $array): DateTimeZone";
}
