//! `DateTime` and `DateTimeImmutable`: their state, and reading it.

use super::interval::Span;
use super::{State, subject};
use crate::difference::Interval;
use crate::moment::Moment;
use crate::zone::{Region, Zone};
use hathi_runtime::prelude::*;

php_class!(
    r#"interface DateTimeInterface {
        const string ATOM = DATE_ATOM; const string COOKIE = DATE_COOKIE; const string ISO8601 = DATE_ISO8601;
        const string ISO8601_EXPANDED = DATE_ISO8601_EXPANDED; const string RFC822 = DATE_RFC822;
        const string RFC850 = DATE_RFC850; const string RFC1036 = DATE_RFC1036; const string RFC1123 = DATE_RFC1123;
        #[\Deprecated(since: '8.5', message: 'as this format ignores the associated timezone and always uses GMT')]
        const string RFC7231 = 'D, d M Y H:i:s \G\M\T';
        const string RFC2822 = DATE_RFC2822; const string RFC3339 = DATE_RFC3339;
        const string RFC3339_EXTENDED = DATE_RFC3339_EXTENDED; const string RSS = DATE_RSS; const string W3C = DATE_W3C;
        public function format(string $format): string;
        public function getTimezone(): DateTimeZone|false;
        public function getOffset(): int;
        public function getTimestamp(): int;
        public function getMicrosecond(): int;
        public function diff(DateTimeInterface $targetObject, bool $absolute = false): DateInterval;
        public function __wakeup(): void;
        public function __serialize(): array;
        public function __unserialize(array $data): void;
    }"#
);

const HOOKS: ClassHooks = ClassHooks {
    compare: Some(compare),
    properties: Some(
        |vm, object, purpose| if purpose == Purpose::Variables { Ok(None) } else { Moment::properties(vm, object) },
    ),
    ..ClassHooks::NONE
};

php_class!("class DateTime implements DateTimeInterface {}", HOOKS);
php_class!("class DateTimeImmutable implements DateTimeInterface {}", HOOKS);

/// The object, if it is a `DateTime` or a `DateTimeImmutable`.
pub fn as_date(value: &Value) -> Option<&Object> {
    value
        .as_object()
        .filter(|object| matches!(super::root_of(object.class()).name.key.bytes(), b"datetime" | b"datetimeimmutable"))
}

fn compare(vm: &mut Vm, a: &Value, b: &Value) -> Res<Option<i32>> {
    let (Some(a), Some(b)) = (as_date(a), as_date(b)) else { return Ok(None) };
    match (Moment::peek(a), Moment::peek(b)) {
        (Some(a), Some(b)) => Ok(Some(a.instant().cmp(&b.instant()) as i32)),
        _ => Err(vm.throw("DateObjectError", "Trying to compare an incomplete DateTime or DateTimeImmutable object")),
    }
}

impl State for Moment {
    const NAMES: &[&str] = &["date", "timezone_type", "timezone"];

    fn describe(&self, _: &mut Vm) -> Res<Array> {
        let values = [Value::from(self.format(b"x-m-d H:i:s.u")), self.zone.kind().into(), self.zone.name().into()];
        Ok(Array::from_pairs(Self::NAMES.iter().copied().zip(values)))
    }

    fn restore(_: &mut Vm, data: &Array) -> Res<Option<Self>> {
        let text = |name: &str| data.get(name)?.as_str().cloned();
        let read = || {
            let (date, name) = (text("date")?, text("timezone")?);
            let (date, zone) = match data.get("timezone_type")?.as_int()? {
                1 | 2 => (Str::concat(&[&date, b" ", &name]), Zone::default()),
                3 => (date, Zone::Region(Region::find(&name)?)),
                _ => return None,
            };
            let parsed = crate::parse::free_form(&date);
            parsed.errors.is_empty().then(|| parsed.complete(Self::now(zone), false))
        };
        Ok(read())
    }
}

super::persistence! {
    Moment:
    "public DateTime::__serialize(): array",
    "public DateTime::__unserialize(array $data): void",
    "#[\\Deprecated(since: '8.5', message: 'this method is obsolete, as serialization hooks are provided by \
    __unserialize() and __serialize()')] public DateTime::__wakeup(): void",
    "public static DateTime::__set_state(array $array): DateTime";
    "public DateTimeImmutable::__serialize(): array",
    "public DateTimeImmutable::__unserialize(array $data): void",
    "#[\\Deprecated(since: '8.5', message: 'this method is obsolete, as serialization hooks are provided by \
    __unserialize() and __serialize()')] public DateTimeImmutable::__wakeup(): void",
    "public static DateTimeImmutable::__set_state(array $array): DateTimeImmutable";
}

fn moment_of(vm: &mut Vm, call: &Call) -> Res<Moment> {
    Moment::of(vm, subject(call).0)
}

#[php("public DateTime::format(string $format): string", tentative)]
#[php("public DateTimeImmutable::format(string $format): string", tentative)]
#[php("date_format(DateTimeInterface $object, string $format): string")]
fn format(vm: &mut Vm, call: &Call) -> Res<Str> {
    Ok(moment_of(vm, call)?.format(subject(call).1(0).as_str().map_or(b"", Str::bytes)))
}

#[php("public DateTime::getTimezone(): DateTimeZone|false", tentative)]
#[php("public DateTimeImmutable::getTimezone(): DateTimeZone|false", tentative)]
#[php("date_timezone_get(DateTimeInterface $object): DateTimeZone|false")]
fn zone(vm: &mut Vm, call: &Call) -> Res<Object> {
    moment_of(vm, call)?.zone.into_builtin(vm, "DateTimeZone")
}

#[php("public DateTime::getOffset(): int", tentative)]
#[php("public DateTimeImmutable::getOffset(): int", tentative)]
#[php("date_offset_get(DateTimeInterface $object): int")]
fn offset(vm: &mut Vm, call: &Call) -> Res<i64> {
    moment_of(vm, call).map(|moment| moment.offset())
}

#[php("public DateTime::getTimestamp(): int", tentative)]
#[php("public DateTimeImmutable::getTimestamp(): int", tentative)]
#[php("date_timestamp_get(DateTimeInterface $object): int")]
fn timestamp(vm: &mut Vm, call: &Call) -> Res<i64> {
    moment_of(vm, call).map(|moment| moment.time)
}

#[php("public DateTime::getMicrosecond(): int")]
#[php("public DateTimeImmutable::getMicrosecond(): int")]
fn microsecond(vm: &mut Vm, call: &Call) -> Res<i64> {
    moment_of(vm, call).map(|moment| moment.microsecond)
}

#[php("public DateTime::diff(DateTimeInterface $targetObject, bool $absolute = false): DateInterval", tentative)]
#[php(
    "public DateTimeImmutable::diff(DateTimeInterface $targetObject, bool $absolute = false): DateInterval",
    tentative
)]
#[php(
    "date_diff(DateTimeInterface $baseObject, DateTimeInterface $targetObject, bool $absolute = false): DateInterval"
)]
fn difference(vm: &mut Vm, call: &Call) -> Res<Object> {
    let (object, argument) = subject(call);
    let mut interval = Interval::between(Moment::of(vm, object)?, Moment::given(vm, argument(0))?);
    if argument(1).is_truthy() {
        interval.invert = 0;
    }
    Span::from(interval).into_builtin(vm, "DateInterval")
}
