//! PHP's arbitrary-precision decimals.

mod decimal;
mod number;

use decimal::Decimal;
use hathi_arrays::round::Mode;
use hathi_runtime::prelude::*;

php_extension!("bcmath");

const LARGEST_SCALE: i64 = i32::MAX as i64;

#[derive(Default)]
struct DefaultScale(usize);

php_ini!("bcmath.scale" = Some("0"), |vm, value| {
    let scale = Some(hathi_runtime::number::string_to_int(value)).filter(|scale| (0..=LARGEST_SCALE).contains(scale));
    Ok(scale.map(|scale| vm.local::<DefaultScale>().0 = scale as usize).is_some())
});

fn checked_scale(vm: &mut Vm, position: usize, scale: Option<i64>) -> Res<Option<usize>> {
    match scale {
        None | Some(0..=LARGEST_SCALE) => Ok(scale.map(|scale| scale as usize)),
        _ => Err(vm.value_error(position, format_args!("must be between 0 and {LARGEST_SCALE}"))),
    }
}

fn scale_argument(vm: &mut Vm, position: usize, scale: Option<i64>) -> Res<usize> {
    Ok(checked_scale(vm, position, scale)?.unwrap_or_else(|| vm.local::<DefaultScale>().0))
}

fn argument(vm: &mut Vm, position: usize, text: &[u8]) -> Res<Decimal> {
    Decimal::parse(text).map(|(number, _)| number).ok_or_else(|| vm.value_error(position, "is not well-formed"))
}

fn operands(vm: &mut Vm, a: &[u8], b: &[u8], scale: Option<i64>) -> Res<(usize, Decimal, Decimal)> {
    Ok((scale_argument(vm, 3, scale)?, argument(vm, 1, a)?, argument(vm, 2, b)?))
}

#[php("bcadd(string $num1, string $num2, ?int $scale = null): string", pure)]
fn bcadd(vm: &mut Vm, a: &[u8], b: &[u8], scale: Option<i64>) -> Res<Str> {
    let (scale, a, b) = operands(vm, a, b, scale)?;
    a.add(&b).format(vm, scale)
}

#[php("bcsub(string $num1, string $num2, ?int $scale = null): string", pure)]
fn bcsub(vm: &mut Vm, a: &[u8], b: &[u8], scale: Option<i64>) -> Res<Str> {
    let (scale, a, b) = operands(vm, a, b, scale)?;
    a.subtract(&b).format(vm, scale)
}

#[php("bcmul(string $num1, string $num2, ?int $scale = null): string", pure)]
fn bcmul(vm: &mut Vm, a: &[u8], b: &[u8], scale: Option<i64>) -> Res<Str> {
    let (scale, a, b) = operands(vm, a, b, scale)?;
    a.multiply(&b).format(vm, scale)
}

#[php("bcdiv(string $num1, string $num2, ?int $scale = null): string", pure)]
fn bcdiv(vm: &mut Vm, a: &[u8], b: &[u8], scale: Option<i64>) -> Res<Str> {
    let (scale, a, b) = operands(vm, a, b, scale)?;
    a.divide(vm, &b, scale)?.format(vm, scale)
}

#[php("bcmod(string $num1, string $num2, ?int $scale = null): string", pure)]
fn bcmod(vm: &mut Vm, a: &[u8], b: &[u8], scale: Option<i64>) -> Res<Str> {
    let (scale, a, b) = operands(vm, a, b, scale)?;
    a.remainder(vm, &b)?.format(vm, scale)
}

#[php("bcdivmod(string $num1, string $num2, ?int $scale = null): array", pure)]
fn bcdivmod(vm: &mut Vm, a: &[u8], b: &[u8], scale: Option<i64>) -> Res<Array> {
    let (scale, a, b) = operands(vm, a, b, scale)?;
    let (quotient, remainder) = a.divide_whole(vm, &b)?;
    Ok(Array::from_iter([quotient.format(vm, 0)?, remainder.format(vm, scale)?]))
}

#[php("bccomp(string $num1, string $num2, ?int $scale = null): int", pure)]
fn bccomp(vm: &mut Vm, a: &[u8], b: &[u8], scale: Option<i64>) -> Res<i32> {
    operands(vm, a, b, scale).map(|(scale, a, b)| a.compare(&b, scale))
}

#[php("bcpow(string $num, string $exponent, ?int $scale = null): string", pure)]
fn bcpow(vm: &mut Vm, base: &[u8], exponent: &[u8], scale: Option<i64>) -> Res<Str> {
    let (scale, base, exponent) = operands(vm, base, exponent, scale)?;
    if exponent.scale > 0 {
        return Err(vm.value_error(2, "cannot have a fractional part"));
    }
    let exponent = i64::try_from(exponent.units)
        .ok()
        .filter(|&exponent| exponent != i64::MIN)
        .ok_or_else(|| vm.value_error(2, "is too large"))?;
    let power = base.power(vm, exponent, scale)?;
    power.ok_or_else(|| vm.value_error(2, "exponent is too large, the number of digits overflowed"))?.format(vm, scale)
}

#[php("bcpowmod(string $num, string $exponent, string $modulus, ?int $scale = null): string", pure)]
fn bcpowmod(vm: &mut Vm, base: &[u8], exponent: &[u8], modulus: &[u8], scale: Option<i64>) -> Res<Str> {
    let scale = scale_argument(vm, 4, scale)?;
    let (base, exponent, modulus) = (argument(vm, 1, base)?, argument(vm, 2, exponent)?, argument(vm, 3, modulus)?);
    base.power_modulo(vm, &exponent, &modulus, 2)?.format(vm, scale)
}

#[php("bcsqrt(string $num, ?int $scale = null): string", pure)]
fn bcsqrt(vm: &mut Vm, number: &[u8], scale: Option<i64>) -> Res<Str> {
    let (scale, number) = (scale_argument(vm, 2, scale)?, argument(vm, 1, number)?);
    if number.is_negative() {
        return Err(vm.value_error(1, "must be greater than or equal to 0"));
    }
    number.square_root(vm, scale)?.format(vm, scale)
}

#[php("bcscale(?int $scale = null): int")]
fn bcscale(vm: &mut Vm, scale: Option<i64>) -> Res<usize> {
    let previous = vm.local::<DefaultScale>().0;
    if let Some(scale) = checked_scale(vm, 1, scale)? {
        vm.set_ini(b"bcmath.scale", Str::from_int(scale as i64))?;
    }
    Ok(previous)
}

#[php("bcfloor(string $num): string", pure)]
fn bcfloor(vm: &mut Vm, number: &[u8]) -> Res<Str> {
    argument(vm, 1, number)?.round(vm, 0, Mode::NegativeInfinity)?.format(vm, 0)
}

#[php("bcceil(string $num): string", pure)]
fn bcceil(vm: &mut Vm, number: &[u8]) -> Res<Str> {
    argument(vm, 1, number)?.round(vm, 0, Mode::PositiveInfinity)?.format(vm, 0)
}

/// The scale of a result rounded to the precision in this argument.
fn rounded_scale(vm: &mut Vm, position: usize, precision: i64) -> Res<usize> {
    if precision > LARGEST_SCALE {
        return Err(vm.value_error(position, format_args!("must be between {} and {LARGEST_SCALE}", i64::MIN)));
    }
    Ok(precision.max(0) as usize)
}

#[php("bcround(string $num, int $precision = 0, RoundingMode $mode = RoundingMode::HalfAwayFromZero): string", pure)]
fn bcround(vm: &mut Vm, number: &[u8], precision: i64, mode: &Value) -> Res<Str> {
    let scale = rounded_scale(vm, 2, precision)?;
    argument(vm, 1, number)?.round(vm, precision, Mode::of(mode).unwrap_or(Mode::HalfAwayFromZero))?.format(vm, scale)
}
