//! Rounding to decimal places.

use hathi_runtime::prelude::*;
use std::cmp::Ordering;

php_constants! {
    PHP_ROUND_HALF_UP: i64 = 1;
    PHP_ROUND_HALF_DOWN: i64 = 2;
    PHP_ROUND_HALF_EVEN: i64 = 3;
    PHP_ROUND_HALF_ODD: i64 = 4;
}

php_class!(
    "enum RoundingMode { case HalfAwayFromZero; case HalfTowardsZero; case HalfEven; case HalfOdd; case TowardsZero; \
     case AwayFromZero; case NegativeInfinity; case PositiveInfinity; }"
);

#[derive(Clone, Copy)]
pub enum Mode {
    HalfAwayFromZero,
    HalfTowardsZero,
    HalfEven,
    HalfOdd,
    PositiveInfinity,
    NegativeInfinity,
    TowardsZero,
    AwayFromZero,
}

/// In the order of their numbers, which start at one.
const MODES: [(&str, Mode); 8] = [
    ("HalfAwayFromZero", Mode::HalfAwayFromZero),
    ("HalfTowardsZero", Mode::HalfTowardsZero),
    ("HalfEven", Mode::HalfEven),
    ("HalfOdd", Mode::HalfOdd),
    ("PositiveInfinity", Mode::PositiveInfinity),
    ("NegativeInfinity", Mode::NegativeInfinity),
    ("TowardsZero", Mode::TowardsZero),
    ("AwayFromZero", Mode::AwayFromZero),
];

impl Mode {
    /// From a `RoundingMode`, its number, or a missing argument.
    #[inline]
    pub fn of(value: &Value) -> Option<Self> {
        let entry = match value.view() {
            View::Int(number) => MODES.get(usize::try_from(number).ok()?.checked_sub(1)?),
            View::Object(case) => {
                let name = case.slots().first()?.as_str()?;
                MODES.iter().find(|(known, _)| known.as_bytes() == name.bytes())
            }
            _ => MODES.first(),
        };
        entry.map(|&(_, mode)| mode)
    }

    /// Whether a magnitude that was cut short grows by one. `rest` is how what was cut compares with one half.
    #[inline]
    pub fn rounds_up(self, rest: Ordering, is_exact: bool, is_odd: bool, is_negative: bool) -> bool {
        match self {
            Self::HalfAwayFromZero => rest.is_ge(),
            Self::HalfTowardsZero => rest.is_gt(),
            Self::HalfEven => rest.is_gt() || rest.is_eq() && is_odd,
            Self::HalfOdd => rest.is_gt() || rest.is_eq() && !is_odd,
            Self::PositiveInfinity => !is_exact && !is_negative,
            Self::NegativeInfinity => !is_exact && is_negative,
            Self::TowardsZero => false,
            Self::AwayFromZero => !is_exact,
        }
    }
}

/// Powers of ten up to this one are exact as floats.
const EXACT_POWERS: u32 = 22;

/// Rounds as the decimal number that the float stands for would: 1.005 is a tie, though the float is a little less.
fn round_float(value: f64, places: i32, mode: Mode) -> f64 {
    if !value.is_finite() || value == 0.0 {
        return value;
    }
    let is_exact_power = places.unsigned_abs() <= EXACT_POWERS;
    let power = if is_exact_power { 10f64.powi(places.abs()) } else { 10f64.powf(places.unsigned_abs().into()) };
    let unscale = |scaled: f64| if places > 0 { scaled / power } else { scaled * power };
    let magnitude = value.abs();
    let mut whole = if places > 0 { magnitude * power } else { magnitude / power }.floor();
    if unscale(whole + 1.0) == magnitude {
        whole += 1.0;
    }
    if whole >= 1e16 {
        return value;
    }
    let rest = magnitude.partial_cmp(&unscale(whole + 0.5)).unwrap_or(Ordering::Less);
    if mode.rounds_up(rest, magnitude <= unscale(whole), whole as i64 % 2 == 1, value < 0.0) {
        whole += 1.0;
    }
    let rounded = if is_exact_power {
        unscale(whole)
    } else {
        format!("{whole}e{}", -i64::from(places)).parse().unwrap_or(value)
    };
    if rounded.is_finite() { rounded.copysign(value) } else { value }
}

fn clamp_places(places: i64) -> i32 {
    places.clamp((-i32::MAX).into(), i32::MAX.into()) as i32
}

#[php(
    "round(int|float $num, int $precision = 0, RoundingMode|int $mode = RoundingMode::HalfAwayFromZero): float",
    pure
)]
fn round(vm: &mut Vm, number: Number, places: i64, mode: &Value) -> Res<f64> {
    let mode = Mode::of(mode).ok_or_else(|| vm.value_error(3, "must be a valid rounding mode (RoundingMode::*)"))?;
    Ok(match number {
        Number::Int(int) if places >= 0 => int as f64,
        _ => round_float(number.to_float(), clamp_places(places), mode),
    })
}

#[php(
    "number_format(float $num, int $decimals = 0, ?string $decimal_separator = \".\", \
    ?string $thousands_separator = \",\"): string",
    pure
)]
fn number_format(vm: &mut Vm, number: Number, places: i64, point: Option<&[u8]>, separator: Option<&[u8]>) -> Res<Str> {
    let (places, mut digits) = (clamp_places(places), Str::with_capacity(32));
    let decimals = places.max(0) as usize;
    let number = match number {
        Number::Float(float) if float.abs() >= 2f64.powi(52) && hathi_runtime::number::fits_int(float) => {
            Number::Int(float as i64)
        }
        number => number,
    };
    let is_negative = match number {
        Number::Int(int) => {
            let unit = 10u128.pow(places.clamp(-30, 0).unsigned_abs());
            let magnitude = (u128::from(int.unsigned_abs()) + unit / 2) / unit * unit;
            _ = std::fmt::Write::write_fmt(&mut digits, format_args!("{magnitude}"));
            int < 0 && magnitude > 0
        }
        Number::Float(float) if float.is_nan() => return Ok(Str::new("nan")),
        Number::Float(float) if float.is_infinite() => return Ok(Str::new("inf")),
        Number::Float(float) => {
            let rounded = round_float(float, places, Mode::HalfAwayFromZero);
            hathi_strings::printf::write_fixed(&mut digits, rounded.abs(), decimals.min(500));
            rounded < 0.0
        }
    };
    let (whole, fraction) = match digits.iter().position(|&digit| digit == b'.') {
        Some(point) => (&digits[..point], &digits[point + 1..]),
        None => (&digits[..], &[][..]),
    };
    let (point, separator) = (point.unwrap_or(b"."), separator.unwrap_or(b","));
    let size = whole.len() + whole.len() / 3 * separator.len() + point.len() + decimals + 1;
    vm.reserve(size)?;
    let mut out = Str::with_capacity(size);
    out.pad(b'-', is_negative.into());
    for (index, group) in whole.rchunks(3).rev().enumerate() {
        out.push(if index > 0 { separator } else { b"" });
        out.push(group);
    }
    if decimals > 0 {
        out.push(point);
        out.push(fraction);
        out.pad(b'0', decimals - fraction.len());
    }
    Ok(out)
}
