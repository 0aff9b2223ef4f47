//! `range()`.

use crate::MAX_ELEMENTS;
use hathi_runtime::number::{self, fits_int};
use hathi_runtime::prelude::*;

#[derive(Clone, Copy)]
enum Bound {
    Number(Number),
    Letter(u8),
    /// A string of one digit, which is a letter beside a letter and a number beside a number.
    Digit(u8),
}

impl Bound {
    fn byte(self) -> Option<u8> {
        if let Self::Letter(byte) | Self::Digit(byte) = self { Some(byte) } else { None }
    }

    fn number(self) -> Number {
        match self {
            Self::Number(number) => number,
            Self::Letter(_) => Number::Int(0),
            Self::Digit(digit) => Number::Int((digit - b'0').into()),
        }
    }
}

fn check_finite(vm: &mut Vm, position: usize, number: Number) -> Res<Number> {
    match number.to_float() {
        value if value.is_finite() => Ok(number),
        value if value.is_nan() => Err(vm.value_error(position, "must be a finite number, NAN provided")),
        _ => Err(vm.value_error(position, "must be a finite number, INF provided")),
    }
}

fn name(position: usize) -> &'static str {
    if position == 1 { "Argument #1 ($start)" } else { "Argument #2 ($end)" }
}

fn bound(vm: &mut Vm, position: usize, value: &Value) -> Res<Bound> {
    let Some(text) = value.as_str() else {
        return check_finite(vm, position, value.as_number().unwrap_or(Number::Int(0))).map(Bound::Number);
    };
    match (text.bytes(), number::parse(text)) {
        ([], _) => {
            vm.complain(Level::Warning, format_args!("{} must not be empty, casted to 0", name(position)))?;
            Ok(Bound::Number(Number::Int(0)))
        }
        (&[digit], Some(_)) => Ok(Bound::Digit(digit)),
        (_, Some(number)) => check_finite(vm, position, number).map(Bound::Number),
        (&[letter, ref rest @ ..], None) => {
            if !rest.is_empty() {
                let problem = "must be a single byte, subsequent bytes are ignored";
                vm.complain(Level::Warning, format_args!("{} {problem}", name(position)))?;
            }
            Ok(Bound::Letter(letter))
        }
    }
}

fn check_step(vm: &mut Vm, is_backward: bool, is_too_long: bool) -> Res<()> {
    if is_backward {
        return Err(vm.value_error(3, "must be greater than 0 for increasing ranges"));
    }
    if is_too_long {
        let problem = "must be less than the range spanned by argument #1 ($start) and argument #2 ($end)";
        return Err(vm.value_error(3, problem));
    }
    Ok(())
}

fn int_range(vm: &mut Vm, start: i64, end: i64, step: i64) -> Res<impl Iterator<Item = i64> + use<>> {
    let (span, stride) = (start.abs_diff(end), step.unsigned_abs());
    check_step(vm, start < end && step < 0, span != 0 && span < stride)?;
    let steps = span / stride;
    if steps >= MAX_ELEMENTS as u64 - 1 {
        let (low, high, excess) = (start.min(end), start.max(end), steps - (MAX_ELEMENTS as u64 - 1));
        let message = format_args!(
            "The supplied range exceeds the maximum array size by {excess} elements: start={low}, end={high}, \
             step={stride}. Calculated size: {steps}. Maximum size: {MAX_ELEMENTS}."
        );
        return Err(vm.throw("ValueError", message));
    }
    vm.reserve(steps as usize * 8)?;
    let stride = if start <= end { stride as i64 } else { (stride as i64).wrapping_neg() };
    Ok((0..steps as i64 + 1).map(move |index| start.wrapping_add(index.wrapping_mul(stride))))
}

fn float_range(vm: &mut Vm, start: f64, end: f64, step: f64) -> Res<Array> {
    let (low, high, stride) = (start.min(end), start.max(end), step.abs());
    check_step(vm, start < end && step < 0.0, start != end && high - low < stride)?;
    let (size, most) = ((high - low) / stride + 1.0, MAX_ELEMENTS as f64);
    if size >= most {
        let message = format_args!(
            "The supplied range exceeds the maximum array size by {:.1} elements: start={low:.1}, end={high:.1}, \
             step={stride:.1}. Max size: {most:.0}",
            size - most
        );
        return Err(vm.throw("ValueError", message));
    }
    vm.reserve(size as usize * 8)?;
    let elements = (0..size.round() as usize).map(|index| start + index as f64 * stride.copysign(end - start));
    Ok(elements.take_while(|element| (low..=high).contains(element)).collect())
}

#[php("range(string|int|float $start, string|int|float $end, int|float $step = 1): array", pure)]
fn range(vm: &mut Vm, start: &Value, end: &Value, step: Number) -> Res<Array> {
    let step = match check_finite(vm, 3, step)? {
        Number::Int(i64::MIN) => return Err(vm.value_error(3, format_args!("must be greater than {}", i64::MIN))),
        step if step.to_float() == 0.0 => return Err(vm.value_error(3, "cannot be 0")),
        Number::Float(step) if step.fract() == 0.0 && fits_int(step.abs()) => Number::Int(step as i64),
        step => step,
    };
    let (start, end) = (bound(vm, 1, start)?, bound(vm, 2, end)?);
    let is_letter = |bound| matches!(bound, Bound::Letter(_));
    match (start.byte(), end.byte(), step) {
        (Some(start), Some(end), Number::Int(step)) => {
            return Ok(int_range(vm, start.into(), end.into(), step)?.map(|byte| Str::new([byte as u8])).collect());
        }
        _ if !is_letter(start) && !is_letter(end) => {}
        (Some(_), Some(_), _) => vm.complain(
            Level::Warning,
            "Argument #3 ($step) must be of type int when generating an array of characters, inputs converted to 0",
        )?,
        _ => {
            let (letter, other) = if is_letter(start) { (1, 2) } else { (2, 1) };
            let (letter, other) = (name(letter).replace('A', "a"), name(other));
            let message = format_args!(
                "{other} must be a single byte string if {letter} is a single byte string, {letter} converted to 0"
            );
            vm.complain(Level::Warning, message)?;
        }
    }
    match (start.number(), end.number(), step) {
        (Number::Int(start), Number::Int(end), Number::Int(step)) => Ok(int_range(vm, start, end, step)?.collect()),
        (start, end, step) => float_range(vm, start.to_float(), end.to_float(), step.to_float()),
    }
}
