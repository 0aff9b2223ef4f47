//! `DateInterval`.

use super::{State, root_of, subject, throw};
use crate::difference::Interval;
use crate::parse::iso::Repetition;
use crate::parse::{Parsed, free_form};
use hathi_runtime::number::{float_to_int, string_to_int};
use hathi_runtime::prelude::*;

php_class!(
    "class DateInterval {}",
    ClassHooks {
        compare: Some(compare),
        properties: Some(|vm, object, _| Span::properties(vm, object)),
        read_property: Some(|_, object, name| Ok(Span::peek(object).and_then(|span| span.field(name)))),
        write_property: Some(write),
        ..ClassHooks::NONE
    }
);

const MALFORMED: &str = "DateMalformedIntervalStringException";
const BAD_FORMAT: &[u8] = b"Unknown or bad format (";

#[derive(Clone)]
pub struct Span {
    pub interval: Interval,
    /// The relative date that it was made from.
    text: Option<Str>,
}

impl From<Interval> for Span {
    fn from(interval: Interval) -> Self {
        Self { interval, text: None }
    }
}

fn compare(vm: &mut Vm, a: &Value, b: &Value) -> Res<Option<i32>> {
    let is_interval =
        |value: &Value| value.as_object().is_some_and(|object| root_of(object.class()).name.key == "dateinterval");
    (is_interval(a) && is_interval(b)).then(|| vm.warn("Cannot compare DateInterval objects").map(|()| 1)).transpose()
}

/// The index of the amount that a property shows.
fn amount_index(name: &[u8]) -> Option<usize> {
    b"ymdhisf".iter().position(|&letter| name == [letter])
}

fn write(vm: &mut Vm, object: &Object, name: &Str, value: Option<&Value>) -> Res<Option<()>> {
    let (Some(mut span), Some(value)) = (Span::peek(object), value) else { return Ok(None) };
    match amount_index(name) {
        Some(6) => span.interval.shift.amounts[6] = float_to_int(vm.to_float(value)? * 1e6),
        Some(index) => span.interval.shift.amounts[index] = vm.to_int(value)?,
        None if name.bytes() == b"invert" => span.interval.invert = vm.to_int(value)?,
        None => return Ok((name.bytes() == b"days").then_some(())),
    }
    span.store(object);
    Ok(Some(()))
}

/// Describes the first error in a relative date.
fn first_error(parsed: &Parsed, text: &[u8], occasion: &str) -> Option<Str> {
    let error = parsed.errors.first()?;
    Some(Str::concat(&[BAD_FORMAT, text, b") ", &error.place(), occasion.as_bytes(), b": ", error.message.as_bytes()]))
}

impl Span {
    fn relative(parsed: &Parsed, text: &Str) -> Self {
        Self {
            interval: Interval { shift: parsed.shift.unwrap_or_default(), ..Interval::default() },
            text: Some(text.clone()),
        }
    }

    fn field(&self, name: &[u8]) -> Option<Value> {
        let Interval { shift, invert, days, .. } = self.interval;
        Some(match (amount_index(name), name) {
            (Some(6), _) => (shift.amounts[6] as f64 / 1e6).into(),
            (Some(index), _) => shift.amounts[index].into(),
            (_, b"invert") => invert.into(),
            (_, b"days") => OrFalse(days).into(),
            (_, b"from_string") => self.text.is_some().into(),
            (_, b"date_string") => self.text.clone()?.into(),
            _ => return None,
        })
    }
}

impl State for Span {
    const NAMES: &[&str] = &["y", "m", "d", "h", "i", "s", "f", "invert", "days", "from_string", "date_string"];

    fn describe(&self, _: &mut Vm) -> Res<Array> {
        let names = &Self::NAMES[if self.text.is_some() { 9 } else { 0 }..];
        Ok(Array::from_pairs(names.iter().filter_map(|&name| Some((name, self.field(name.as_bytes())?)))))
    }

    fn restore(vm: &mut Vm, data: &Array) -> Res<Option<Self>> {
        if let Some(text) = data.get("date_string").and_then(|text| text.as_str().cloned()) {
            let parsed = free_form(&text);
            return first_error(&parsed, &text, " while unserializing")
                .map_or(Ok(Some(Self::relative(&parsed, &text))), |problem| Err(throw(vm, "Error", &[&problem])));
        }
        let integer = |name: &str| Some(string_to_int(&hathi_runtime::ops::scalar_to_str(&*data.get(name)?, 14)?));
        let mut interval = Interval { invert: integer("invert").unwrap_or(0), ..Interval::default() };
        interval.shift.amounts = std::array::from_fn(|index| integer(Self::NAMES[index]).unwrap_or(-1));
        interval.shift.amounts[6] =
            data.get("f").map_or(Ok(0), |part| vm.to_float(&part).map(|part| float_to_int(part * 1e6)))?;
        let has_days = data.get("days").is_none_or(|days| days.as_bool() != Some(false));
        interval.days = has_days.then(|| integer("days").unwrap_or(-1));
        Ok(Some(interval.into()))
    }
}

#[php("public DateInterval::__construct(string $duration)")]
fn construct(vm: &mut Vm, this: &Object, text: &[u8]) -> Res<()> {
    let parsed = Repetition::parse(text).ok_or_else(|| throw(vm, MALFORMED, &[BAD_FORMAT, text, b")"]))?;
    let interval = parsed.interval.or_else(|| Some(Interval::between(parsed.start?, parsed.end?)));
    Span::from(interval.ok_or_else(|| throw(vm, MALFORMED, &[b"Failed to parse interval (", text, b")"]))?).store(this);
    Ok(())
}

#[php("public static DateInterval::createFromDateString(string $datetime): DateInterval", tentative)]
#[php("date_interval_create_from_date_string(string $datetime): DateInterval|false")]
fn from_relative_date(vm: &mut Vm, call: &Call, text: &Str) -> Res<OrFalse<Object>> {
    let parsed = free_form(text);
    let is_absolute = parsed.has_date || parsed.times > 0 || parsed.zones > 0;
    let absolute = || is_absolute.then(|| Str::concat(&[b"String '", text, b"' contains non-relative elements"]));
    match first_error(&parsed, text, "").or_else(absolute) {
        None => Span::relative(&parsed, text).into_builtin(vm, "DateInterval").map(|object| OrFalse(Some(object))),
        Some(problem) if call.this.class().is_some() => Err(throw(vm, MALFORMED, &[&problem])),
        Some(problem) => vm.complain(Level::Warning, problem).map(|()| OrFalse(None)),
    }
}

#[php("public DateInterval::format(string $format): string", tentative)]
#[php("date_interval_format(DateInterval $object, string $format): string")]
fn format(vm: &mut Vm, call: &Call) -> Res<Str> {
    let (object, argument) = subject(call);
    Ok(Span::of(vm, object)?.interval.format(argument(0).as_str().map_or(b"", Str::bytes)))
}

super::persistence! {
    Span:
    "public DateInterval::__serialize(): array",
    "public DateInterval::__unserialize(array $data): void",
    "#[\\Deprecated(since: '8.5', message: 'this method is obsolete, as serialization hooks are provided by \
    __unserialize() and __serialize()')] public DateInterval::__wakeup(): void",
    "public static DateInterval::__set_state(array $array): DateInterval";
}
