//! `DatePeriod`, and iterating over it.

use super::date_time::as_date;
use super::interval::Span;
use super::{State, root_of, throw};
use crate::difference::Interval;
use crate::moment::Moment;
use crate::parse::iso::Repetition;
use hathi_runtime::ops::NativeIterator;
use hathi_runtime::prelude::*;
use std::cell::Cell;

php_class!(
    "class DatePeriod implements IteratorAggregate {
        const int EXCLUDE_START_DATE = 1; const int INCLUDE_END_DATE = 2;
        public ?DateTimeInterface $start; public ?DateTimeInterface $current; public ?DateTimeInterface $end;
        public ?DateInterval $interval; public int $recurrences; public bool $include_start_date;
        public bool $include_end_date;
    }",
    ClassHooks {
        properties: Some(list),
        created: Some(fill_slots),
        read_property: Some(read),
        write_property: Some(refuse_write),
        ..ClassHooks::NONE
    }
);

const EXCLUDE_START_DATE: i64 = 1;
const INCLUDE_END_DATE: i64 = 2;
const MOST_RECURRENCES: i64 = i32::MAX as i64 - 8;
const MALFORMED: &str = "DateMalformedPeriodStringException";

#[derive(Clone)]
struct Period {
    /// The class of the start, which the other dates take too.
    class: &'static Class,
    /// The start, the current date and the end.
    dates: [Option<Moment>; 3],
    interval: Interval,
    /// Counting the start and the end, where they are included.
    recurrences: i64,
    includes_start: bool,
    includes_end: bool,
}

fn index_of(name: &[u8]) -> Option<usize> {
    Period::NAMES.iter().position(|known| known.as_bytes() == name)
}

/// The declared properties are only ever reached through the hooks, but must not look uninitialised.
fn fill_slots(_: &mut Vm, object: &Object) -> Res<()> {
    (0..Period::NAMES.len()).for_each(|index| object.set_slot(index, ()));
    Ok(())
}

fn read(vm: &mut Vm, object: &Object, name: &Str) -> Res<Option<Value>> {
    index_of(name).and_then(|index| Some(Period::peek(object)?.field(vm, index))).transpose()
}

fn list(vm: &mut Vm, object: &Object, _: Purpose) -> Res<Option<Array>> {
    let mut table = vm.property_table(object)?;
    Period::NAMES.iter().for_each(|&name| drop(table.remove(name)));
    if let Some(period) = Period::peek(object) {
        period.describe(vm)?.iter().for_each(|(name, value)| table.set(name, value));
    }
    Ok(Some(table))
}

fn refuse_write(vm: &mut Vm, object: &Object, name: &Str, value: Option<&Value>) -> Res<Option<()>> {
    match (index_of(name), value) {
        (None, _) => Ok(None),
        (_, Some(_)) => Err(vm.error(format_args!("Cannot modify readonly property DatePeriod::${name}"))),
        (_, None) => Err(vm.error(format_args!("Cannot unset {}::${name}", object.class()))),
    }
}

impl Period {
    fn new(vm: &mut Vm, call: &Call, class: &'static Class, parts: Repetition, options: i64) -> Res<Self> {
        let (recurrences, interval) = (parts.recurrences.unwrap_or(0), parts.interval.unwrap_or_default());
        if parts.end.is_none() && !(1..=MOST_RECURRENCES).contains(&recurrences) {
            let problem =
                format!("Recurrence count must be greater or equal to 1 and lower than {}", MOST_RECURRENCES + 1);
            return Err(vm.throw(MALFORMED, format_args!("DatePeriod::{}(): {problem}", call.function.name)));
        }
        let (includes_start, includes_end) = (options & EXCLUDE_START_DATE == 0, options & INCLUDE_END_DATE != 0);
        let recurrences = recurrences + i64::from(includes_start) + i64::from(includes_end);
        Ok(Self { class, dates: [parts.start, None, parts.end], interval, recurrences, includes_start, includes_end })
    }

    fn parse(vm: &mut Vm, call: &Call, text: &[u8], class: &str, options: i64) -> Res<Self> {
        let parts =
            Repetition::parse(text).ok_or_else(|| throw(vm, MALFORMED, &[b"Unknown or bad format (", text, b")"]))?;
        let missing = match parts {
            Repetition { start: None, .. } => "a start date",
            Repetition { interval: None, .. } => "an interval",
            Repetition { end: None, recurrences: None | Some(0), .. } => "an end date or a recurrence count",
            _ => {
                let class = vm.builtin_class(class);
                return Self::new(vm, call, class, parts, options);
            }
        };
        let problem = format!("DatePeriod::{}(): ISO interval must contain {missing}, \"", call.function.name);
        Err(throw(vm, MALFORMED, &[problem.as_bytes(), text, b"\" given"]))
    }

    /// By its index among the names.
    fn field(&self, vm: &mut Vm, index: usize) -> Res {
        Ok(match index {
            ..3 => self.dates[index].map(|date| date.into_object(vm, self.class)).transpose()?.into(),
            3 => Span::from(self.interval).into_builtin(vm, "DateInterval")?.into(),
            4 => self.recurrences.into(),
            5 => self.includes_start.into(),
            _ => self.includes_end.into(),
        })
    }
}

impl State for Period {
    const NAMES: &[&str] =
        &["start", "current", "end", "interval", "recurrences", "include_start_date", "include_end_date"];

    fn describe(&self, vm: &mut Vm) -> Res<Array> {
        let fields = (0..Self::NAMES.len()).map(|index| self.field(vm, index)).collect::<Res<Vec<_>>>()?;
        Ok(Array::from_pairs(Self::NAMES.iter().copied().zip(fields)))
    }

    fn restore(vm: &mut Vm, data: &Array) -> Res<Option<Self>> {
        let (field, plain_class) = (|index: usize| data.get(Self::NAMES[index]), vm.builtin_class("DateTime"));
        let date = |index| {
            field(index)
                .and_then(|date| if date.is_null() { Some(None) } else { Moment::peek(as_date(&date)?).map(Some) })
        };
        let read = || {
            Some(Self {
                class: field(0)?.as_object().map_or(plain_class, Object::class),
                dates: Some([date(0)?, date(1)?, date(2)?])
                    .filter(|[start, _, end]| start.is_some() || end.is_none())?,
                interval: Span::peek(field(3)?.as_object()?)?.interval,
                recurrences: field(4)?.as_int().filter(|count| (0..=i32::MAX.into()).contains(count))?,
                includes_start: field(5)?.as_bool()?,
                includes_end: field(6)?.as_bool()?,
            })
        };
        Ok(read())
    }
}

#[php("public static DatePeriod::createFromISO8601String(string $specification, int $options = 0): static")]
fn from_iso(vm: &mut Vm, call: &Call, text: &[u8], options: i64) -> Res<Object> {
    Period::parse(vm, call, text, "DateTimeImmutable", options)?.into_object(vm, call.called_class())
}

/// An argument that an `int` parameter would take.
fn integer(value: &Value) -> Option<i64> {
    match value.view() {
        View::Null | View::Bool(_) => Some(value.is_truthy().into()),
        _ => match value.as_number().or_else(|| hathi_runtime::number::parse(value.as_str()?))? {
            Number::Int(number) => Some(number),
            Number::Float(number) => hathi_runtime::number::fits_int(number).then_some(number as i64),
        },
    }
}

#[php("public DatePeriod::__construct($start = UNKNOWN, $interval = UNKNOWN, $end = UNKNOWN, $options = UNKNOWN)")]
fn construct(
    vm: &mut Vm,
    call: &Call,
    this: &Object,
    start: &Value,
    span: &Value,
    end: &Value,
    options: &Value,
) -> Res<()> {
    let is_span = span.as_object().is_some_and(|object| root_of(object.class()).name.key == "dateinterval");
    let period = match (as_date(start), start.as_str(), integer(options)) {
        (Some(start), _, Some(options))
            if is_span && !end.is_undef() && (as_date(end).is_some() || integer(end).is_some()) =>
        {
            let parts = Repetition {
                start: Some(Moment::of(vm, start)?),
                end: as_date(end).map(|end| Moment::of(vm, end)).transpose()?,
                interval: Some(Span::given(vm, span)?.interval),
                recurrences: integer(end),
            };
            Period::new(vm, call, start.class(), parts, options)?
        }
        (_, Some(text), _) if let (Some(options), true) = (integer(span), end.is_undef()) => {
            vm.deprecate(
                "Calling DatePeriod::__construct(string $isostr, int $options = 0) is deprecated, \
                use DatePeriod::createFromISO8601String() instead",
            )?;
            Period::parse(vm, call, text, "DateTime", options)?
        }
        _ => {
            return Err(vm.type_error(
                "DatePeriod::__construct() accepts (DateTimeInterface, DateInterval, int [, int]), or \
                (DateTimeInterface, DateInterval, DateTime [, int]), or (string [, int]) as arguments",
            ));
        }
    };
    period.store(this);
    Ok(())
}

#[php("public DatePeriod::getStartDate(): DateTimeInterface", tentative)]
fn start(vm: &mut Vm, this: &Object) -> Res {
    Period::of(vm, this)?.field(vm, 0)
}

#[php("public DatePeriod::getEndDate(): ?DateTimeInterface", tentative)]
fn end(vm: &mut Vm, this: &Object) -> Res {
    Period::peek(this).map_or(Ok(().into()), |period| period.field(vm, 2))
}

#[php("public DatePeriod::getDateInterval(): DateInterval", tentative)]
fn interval(vm: &mut Vm, this: &Object) -> Res {
    Period::of(vm, this)?.field(vm, 3)
}

#[php("public DatePeriod::getRecurrences(): ?int", tentative)]
fn recurrences(this: &Object) -> Option<i64> {
    let period = Period::peek(this)?;
    Some(period.recurrences - i64::from(period.includes_start) - i64::from(period.includes_end))
        .filter(|&count| count != 0)
}

super::persistence! {
    Period:
    "public DatePeriod::__serialize(): array",
    "public DatePeriod::__unserialize(array $data): void",
    "#[\\Deprecated(since: '8.5', message: 'this method is obsolete, as serialization hooks are provided by \
    __unserialize() and __serialize()')] public DatePeriod::__wakeup(): void",
    "public static DatePeriod::__set_state(array $array): DatePeriod";
}

struct Dates {
    period: Object,
    index: Cell<i64>,
}

impl Dates {
    fn move_to(&self, mut period: Period, from: usize, steps: bool) {
        period.dates[1] =
            period.dates[from].map(|date| if steps { date.shifted(&period.interval.shift) } else { date });
        period.store(&self.period);
    }
}

impl NativeIterator for Dates {
    fn rewind(&self, vm: &mut Vm) -> Res<()> {
        let period = Period::of(vm, &self.period)?;
        let skips_start = !period.includes_start;
        self.index.set(0);
        self.move_to(period, 0, skips_start);
        Ok(())
    }

    fn valid(&self, vm: &mut Vm) -> Res<bool> {
        let period = Period::of(vm, &self.period)?;
        Ok(match period.dates.map(|date| date.map(|date| date.instant())) {
            [_, None, _] => false,
            [_, current, end @ Some(_)] => current < end || period.includes_end && current == end,
            _ => self.index.get() < period.recurrences,
        })
    }

    fn current(&self, vm: &mut Vm) -> Res {
        let period = Period::of(vm, &self.period)?;
        Period { class: root_of(period.class), ..period }.field(vm, 1)
    }

    fn key(&self, _: &mut Vm) -> Res {
        Ok(self.index.get().into())
    }

    fn next(&self, vm: &mut Vm) -> Res<()> {
        self.index.update(|index| index + 1);
        Period::of(vm, &self.period).map(|period| self.move_to(period, 1, true))
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.object(&self.period);
    }
}

#[php("public DatePeriod::getIterator(): Iterator")]
fn iterator(vm: &mut Vm, this: &Object) -> Res<Object> {
    vm.internal_iterator(Dates { period: this.clone(), index: Cell::new(0) })
}
