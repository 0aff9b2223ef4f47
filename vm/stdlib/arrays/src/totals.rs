//! One value from a whole array: counts, sums and extremes.

use crate::Ancestors;
use hathi_runtime::ops::number_op;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::BinaryOp;

php_constants! {
    COUNT_NORMAL: i64 = 0;
    COUNT_RECURSIVE: i64 = 1;
}

fn count_deep(vm: &mut Vm, array: &Array, ancestors: &mut Ancestors) -> Res<usize> {
    vm.check_stack()?;
    vm.poll()?;
    ancestors.inside(array, |ancestors| {
        let mut total = array.len();
        for value in array.values_with_refs() {
            if ancestors.is_cycle(&value) {
                vm.complain(Level::Warning, "Recursion detected")?;
            } else if let Some(inner) = value.plain().as_array().cloned() {
                total += count_deep(vm, &inner, ancestors)?;
            }
        }
        Ok(total)
    })
}

#[php("count(Countable|array $value, int $mode = COUNT_NORMAL): int", pure)]
#[php("sizeof(Countable|array $value, int $mode = COUNT_NORMAL): int", pure)]
fn count(vm: &mut Vm, value: &Value, mode: i64) -> Res<i64> {
    match (value.view(), mode) {
        (View::Array(array), COUNT_NORMAL) => Ok(array.len() as i64),
        (View::Array(array), COUNT_RECURSIVE) => Ok(count_deep(vm, array, &mut Ancestors::default())? as i64),
        (View::Object(object), COUNT_NORMAL | COUNT_RECURSIVE) => {
            let count = vm.call_method(object, "count", [])?;
            vm.to_int(&count)
        }
        _ => Err(vm.value_error(2, "must be either COUNT_NORMAL or COUNT_RECURSIVE")),
    }
}

fn fold(vm: &mut Vm, array: &Array, op: BinaryOp, start: i64, operation: &str) -> Res {
    let mut total = Value::from(start);
    for value in array.values() {
        if let Some(next) = number_op(op, &total, &value) {
            total = next;
            continue;
        }
        let value = value.owned();
        let is_supported = match value.view() {
            View::Array(_) | View::Object(_) | View::Resource(_) => false,
            View::Str(text) => hathi_runtime::number::parse_prefix(text).is_some(),
            _ => true,
        };
        if is_supported {
            total = vm.binary(op, &total, &value)?;
            continue;
        }
        vm.complain(Level::Warning, format_args!("{operation} is not supported on type {}", value.type_name()))?;
        if matches!(value.view(), View::Str(_) | View::Resource(_)) {
            let number = vm.to_number(&value)?.into();
            total = vm.binary(op, &total, &number)?;
        }
    }
    Ok(total)
}

#[php("array_sum(array $array): int|float", pure)]
fn array_sum(vm: &mut Vm, array: &Array) -> Res {
    if let Some(sum) = array.as_ints().and_then(|ints| ints.iter().try_fold(0i64, |sum, &int| sum.checked_add(int))) {
        return Ok(sum.into());
    }
    match array.as_floats() {
        Some(floats @ [_, ..]) => Ok(floats.iter().fold(0.0, |sum, float| sum + float).into()),
        _ => fold(vm, array, BinaryOp::Add, 0, "Addition"),
    }
}

#[php("array_product(array $array): int|float", pure)]
fn array_product(vm: &mut Vm, array: &Array) -> Res {
    fold(vm, array, BinaryOp::Mul, 1, "Multiplication")
}

/// The first of the greatest values if `sign` is 1, or of the least if it is -1.
#[inline(always)]
fn extreme(vm: &mut Vm, first: &Value, rest: Arguments, sign: i32) -> Res {
    if rest.is_empty() {
        return extreme_element(vm, first, sign);
    }
    let mut best = first;
    for value in rest {
        let is_better = match (value.as_number(), best.as_number()) {
            (Some(Number::Int(value)), Some(Number::Int(best))) => value.cmp(&best) as i32 == sign,
            (Some(a), Some(b)) => a.to_float().partial_cmp(&b.to_float()).is_some_and(|order| order as i32 == sign),
            _ => vm.compare(value, best)?.signum() == sign,
        };
        if is_better {
            best = value;
        }
    }
    Ok(best.clone())
}

fn extreme_element(vm: &mut Vm, value: &Value, sign: i32) -> Res {
    let array = crate::array_argument(vm, 0, value)?;
    let Some(mut best) = array.values().next().map(Peek::owned) else {
        return Err(vm.value_error(1, "must contain at least one element"));
    };
    if let Some(ints) = array.as_ints() {
        return Ok(if sign > 0 { ints.iter().copied().max() } else { ints.iter().copied().min() }.into());
    }
    for value in array.values().skip(1).map(Peek::owned) {
        if vm.compare(&best, &value)?.signum() == -sign {
            best = value;
        }
    }
    Ok(best)
}

/// Of two values that are equal or unordered, PHP gives the second.
#[php("min(mixed $value, mixed ...$values): mixed", pure)]
fn min(vm: &mut Vm, first: &Value, rest: Arguments) -> Res {
    match rest {
        [second] => Ok(if vm.binary(BinaryOp::Less, first, second)?.is_truthy() { first } else { second }.clone()),
        _ => extreme(vm, first, rest, -1),
    }
}

#[php("max(mixed $value, mixed ...$values): mixed", pure)]
fn max(vm: &mut Vm, first: &Value, rest: Arguments) -> Res {
    let [second] = rest else { return extreme(vm, first, rest, 1) };
    // PHP compares as floats, where NAN is never the greater, only if no integer loses digits by it.
    let is_exact =
        |value: &Value| value.as_int().is_none_or(|int| hathi_runtime::number::float_to_int(int as f64) == int);
    let keeps_first =
        match number_op(BinaryOp::LessOrEqual, second, first).filter(|_| is_exact(first) && is_exact(second)) {
            Some(is_at_least) => is_at_least.is_truthy(),
            None => vm.compare(first, second)? >= 0,
        };
    Ok(if keeps_first { first } else { second }.clone())
}
