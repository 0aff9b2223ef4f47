//! Making a `DateTime` or a `DateTimeImmutable`.

use super::{State, throw};
use crate::calendar::MICROSECONDS;
use crate::functions::refuse_nul;
use crate::moment::Moment;
use crate::parse::{self, Parsed};
use crate::settings::default_zone;
use crate::zone::Zone;
use hathi_runtime::prelude::*;

/// The latest text's problems, if it had any.
#[derive(Default)]
struct Problems(Option<Parsed>);

/// Keeps its problems for `getLastErrors()`, and describes the first error.
pub fn check(vm: &mut Vm, parsed: &Parsed, text: &[u8]) -> Result<(), Str> {
    vm.local::<Problems>().0 = (!parsed.errors.is_empty() || !parsed.warnings.is_empty()).then(|| parsed.clone());
    parsed.errors.first().map_or(Ok(()), |error| {
        Err(Str::concat(&[
            b"Failed to parse time string (",
            text,
            b") ",
            &error.place(),
            b": ",
            error.message.as_bytes(),
        ]))
    })
}

/// An error is the description of what is wrong with the text.
fn read(vm: &mut Vm, text: &[u8], format: Option<&[u8]>, zone: Option<&Object>) -> Res<Result<Moment, Str>> {
    let is_now = format.is_none() && (text.is_empty() || text == b"now");
    let parsed = if is_now {
        Parsed::default()
    } else {
        format.map_or_else(|| parse::free_form(text), |format| parse::by_format(format, text))
    };
    if let Err(problem) = check(vm, &parsed, text) {
        return Ok(Err(problem));
    }
    let now = Moment::now(match (zone, parsed.zone) {
        (Some(zone), _) => Zone::of(vm, zone)?,
        (None, Some(zone @ Zone::Region(_))) => zone,
        _ => default_zone(vm),
    });
    Ok(Ok(if is_now { now } else { parsed.complete(now, format.is_some()) }))
}

/// The class that a static method is called on, or that a function is named for.
fn class_for(vm: &mut Vm, call: &Call) -> &'static Class {
    let is_immutable = || call.function.name.key.bytes().starts_with(b"date_create_immutable");
    call.this.class().unwrap_or_else(|| vm.builtin_class(if is_immutable() { "DateTimeImmutable" } else { "DateTime" }))
}

fn create(vm: &mut Vm, call: &Call, moment: Option<Moment>) -> Res<OrFalse<Object>> {
    let class = class_for(vm, call);
    moment.map(|moment| moment.into_object(vm, class)).transpose().map(OrFalse)
}

#[php("public DateTime::__construct(string $datetime = 'now', ?DateTimeZone $timezone = null)")]
#[php("public DateTimeImmutable::__construct(string $datetime = 'now', ?DateTimeZone $timezone = null)")]
fn construct(vm: &mut Vm, this: &Object, text: &[u8], zone: Option<&Object>) -> Res<()> {
    read(vm, text, None, zone)?
        .map(|moment| moment.store(this))
        .map_err(|problem| throw(vm, "DateMalformedStringException", &[&problem]))
}

#[php("date_create(string $datetime = 'now', ?DateTimeZone $timezone = null): DateTime|false")]
#[php("date_create_immutable(string $datetime = 'now', ?DateTimeZone $timezone = null): DateTimeImmutable|false")]
fn from_text(vm: &mut Vm, call: &Call, text: &[u8], zone: Option<&Object>) -> Res<OrFalse<Object>> {
    read(vm, text, None, zone).and_then(|moment| create(vm, call, moment.ok()))
}

#[php(
    "public static DateTime::createFromFormat(string $format, string $datetime, \
    ?DateTimeZone $timezone = null): DateTime|false",
    tentative
)]
#[php(
    "public static DateTimeImmutable::createFromFormat(string $format, string $datetime, \
    ?DateTimeZone $timezone = null): DateTimeImmutable|false",
    tentative
)]
#[php("date_create_from_format(string $format, string $datetime, ?DateTimeZone $timezone = null): DateTime|false")]
#[php(
    "date_create_immutable_from_format(string $format, string $datetime, \
    ?DateTimeZone $timezone = null): DateTimeImmutable|false"
)]
fn from_format(vm: &mut Vm, call: &Call, format: &[u8], text: &[u8], zone: Option<&Object>) -> Res<OrFalse<Object>> {
    refuse_nul(vm, 2, text)?;
    read(vm, text, Some(format), zone).and_then(|moment| create(vm, call, moment.ok()))
}

#[php("public static DateTime::createFromImmutable(DateTimeImmutable $object): static", tentative)]
#[php("public static DateTimeImmutable::createFromMutable(DateTime $object): static", tentative)]
#[php("public static DateTime::createFromInterface(DateTimeInterface $object): DateTime")]
#[php("public static DateTimeImmutable::createFromInterface(DateTimeInterface $object): DateTimeImmutable")]
fn from_object(vm: &mut Vm, call: &Call, other: &Object) -> Res<Object> {
    Moment::of(vm, other)?.into_object(vm, call.called_class())
}

#[php("public static DateTime::createFromTimestamp(int|float $timestamp): static", tentative)]
#[php("public static DateTimeImmutable::createFromTimestamp(int|float $timestamp): static", tentative)]
fn from_timestamp(vm: &mut Vm, call: &Call, timestamp: Number) -> Res<Object> {
    let (seconds, microseconds) = match timestamp {
        Number::Int(seconds) => (seconds, 0),
        Number::Float(seconds) if hathi_runtime::number::fits_int(seconds) => {
            (seconds as i64, (seconds.fract() * 1e6).round() as i64)
        }
        Number::Float(seconds) => {
            let given = hathi_runtime::number::format_float(seconds, 6).to_string().replace("E+", "e+");
            let problem =
                format_args!("must be a finite number between {} and {}.999999, {given} given", i64::MIN, i64::MAX);
            return Err(vm.argument_error("DateRangeError", 1, problem));
        }
    };
    let time = seconds.saturating_add(microseconds.div_euclid(MICROSECONDS));
    Moment { time, microsecond: microseconds.rem_euclid(MICROSECONDS), zone: Zone::Offset(0) }
        .into_object(vm, call.called_class())
}

#[php("public static DateTime::getLastErrors(): array|false", tentative)]
#[php("public static DateTimeImmutable::getLastErrors(): array|false", tentative)]
#[php("date_get_last_errors(): array|false")]
fn last_errors(vm: &mut Vm) -> OrFalse<Array> {
    OrFalse(vm.local::<Problems>().0.as_ref().map(|parsed| {
        let mut problems = Array::new();
        parsed.add_problems(&mut problems);
        problems
    }))
}
