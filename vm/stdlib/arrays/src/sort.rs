//! Sorting. Every sort is stable.

use crate::{array_in, hybrid_sort};
use hathi_runtime::number;
use hathi_runtime::prelude::*;
use hathi_strings::compare::{compare_folded, compare_natural};
use std::cmp::Ordering;

php_constants! {
    SORT_ASC: i64 = 4;
    SORT_DESC: i64 = 3;
    SORT_REGULAR: i64 = 0;
    SORT_NUMERIC: i64 = 1;
    SORT_STRING: i64 = 2;
    SORT_LOCALE_STRING: i64 = 5;
    SORT_NATURAL: i64 = 6;
    SORT_FLAG_CASE: i64 = 8;
}

/// What an element is sorted by, and its position in the array.
pub(crate) struct Item {
    pub by: Value,
    pub position: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum By {
    /// By value, numbering the keys anew.
    ValueAlone,
    Value,
    Key,
}

pub(crate) fn items_of(array: &Array, by: By) -> Vec<Item> {
    let mut items = Vec::with_capacity(array.len());
    for position in 0..array.end() {
        let Some(value) = array.value_at(position) else { continue };
        items.push(Item {
            by: if by == By::Key { array.key_at(position).into() } else { value.clone_element() },
            position,
        });
    }
    items
}

fn arranged(array: &Array, items: Vec<Item>, by: By) -> Array {
    if by == By::ValueAlone {
        return items.into_iter().map(|item| item.by).collect();
    }
    if items.is_sorted_by_key(|item| item.position) {
        let mut same = array.clone();
        same.set_cursor(0);
        return same;
    }
    let mut result = Array::map_with_capacity(items.len());
    for item in items {
        let value = if by == By::Key {
            array.value_at(item.position).map(|value| value.clone_element()).into()
        } else {
            item.by
        };
        result.add(array.key_at(item.position), value);
    }
    result
}

/// The order of two values under the `SORT_*` flags.
#[inline]
pub(crate) fn compare_with_flags(vm: &mut Vm, a: &Value, b: &Value, flags: i64) -> Res<i32> {
    let folds = flags & SORT_FLAG_CASE != 0;
    Ok(match flags & !SORT_FLAG_CASE {
        SORT_NUMERIC => vm.to_float(a)?.partial_cmp(&vm.to_float(b)?).map_or(1, |order| order as i32),
        SORT_STRING if folds => compare_folded(&vm.to_str(a)?, &vm.to_str(b)?).signum() as i32,
        SORT_STRING | SORT_LOCALE_STRING => vm.to_str(a)?.bytes().cmp(&vm.to_str(b)?) as i32,
        SORT_NATURAL => compare_natural(&vm.to_str(a)?, &vm.to_str(b)?, folds) as i32,
        _ => {
            let order = vm.compare(a, b)?;
            // Enum cases have no order, but equal ones must end up together.
            let is_case = |value: &Value| value.plain().class().is_some_and(|class| class.is_a_builtin("unitenum"));
            match (a.plain().as_object(), b.plain().as_object()) {
                (Some(left), Some(right)) if is_case(a) && is_case(b) => left.address().cmp(&right.address()) as i32,
                _ if order == 1 && is_case(b) => -1,
                _ => order,
            }
        }
    })
}

#[inline]
fn sort_stably(items: &mut [Item], mut compare: impl FnMut(&Value, &Value) -> Res<i32>) -> Res<()> {
    hybrid_sort::sort(items, &mut |a, b| {
        compare(&a.by, &b.by).map(|order| order > 0 || order == 0 && a.position > b.position)
    })
}

/// Sorts items that have a total order with no side effects, which lets any algorithm give PHP's result.
fn sort_uniform(items: &mut [Item], flags: i64, descending: bool) -> bool {
    /// Most texts differ within their first bytes, before a call to compare the rest has paid for itself.
    #[inline(always)]
    fn compare_texts(a: &Value, b: &Value) -> Ordering {
        let [a, b] = [a, b].map(|text| text.as_str().map_or(&[][..], Str::bytes));
        a.iter().zip(b).take(8).find(|(a, b)| a != b).map_or_else(|| a.cmp(b), |(a, b)| a.cmp(b))
    }
    fn sort(items: &mut [Item], descending: bool, compare: impl Fn(&Value, &Value) -> Ordering) {
        if descending {
            items.sort_by(|a, b| compare(&b.by, &a.by))
        } else {
            items.sort_by(|a, b| compare(&a.by, &b.by))
        }
    }
    fn all(items: &[Item], test: impl Fn(&Value) -> bool) -> bool {
        items.iter().all(|item| test(&item.by))
    }
    let is_text =
        |value: &Value| value.as_str().is_some_and(|text| text.first() > Some(&b'9') || number::parse(text).is_none());
    match flags {
        SORT_REGULAR if all(items, |value| value.as_int().is_some()) => {
            sort(items, descending, |a, b| a.as_int().cmp(&b.as_int()))
        }
        SORT_REGULAR | SORT_NUMERIC if all(items, |value| value.as_float().is_some_and(|float| !float.is_nan())) => {
            sort(items, descending, |a, b| a.as_float().partial_cmp(&b.as_float()).unwrap_or(Ordering::Equal));
        }
        _ if flags == SORT_REGULAR && all(items, is_text)
            || flags == SORT_STRING && all(items, |value| value.as_str().is_some()) =>
        {
            sort(items, descending, compare_texts);
        }
        _ => return false,
    }
    true
}

fn sort_by_flags(vm: &mut Vm, target: &Ref, by: By, flags: i64, descending: bool) -> Res<bool> {
    let is_plain_list = |array: &Array| array.cursor() == 0 && array.next_key() == Some(array.len() as i64);
    let sort_ints = |array: &mut Array| {
        let ints = Some(array).filter(|array| is_plain_list(array))?.as_ints_mut()?;
        ints.sort_unstable();
        if descending {
            ints.reverse();
        }
        Some(())
    };
    if by == By::ValueAlone
        && matches!(flags, SORT_REGULAR | SORT_NUMERIC)
        && target.with_array(sort_ints).flatten().is_some()
    {
        return Ok(true);
    }
    let array = array_in(target);
    let mut items = items_of(&array, by);
    if !sort_uniform(&mut items, flags, descending) {
        let sign = if descending { -1 } else { 1 };
        sort_stably(&mut items, |a, b| {
            vm.poll()?;
            compare_with_flags(vm, a, b, flags).map(|order| order * sign)
        })?;
    }
    target.replace(arranged(&array, items, by).with_bookmarks_of(&array).into());
    Ok(true)
}

fn sort_by_callback(vm: &mut Vm, target: &Ref, by: By, callback: &Value) -> Res<bool> {
    let (callback, array) = (vm.callback(2, callback)?, array_in(target));
    let (mut items, mut has_warned) = (items_of(&array, by), false);
    sort_stably(&mut items, |a, b| {
        let verdict = vm.call(&callback, [a.clone(), b.clone()])?;
        if let Some(order) = verdict.as_int() {
            return Ok(order.signum() as i32);
        }
        if verdict.as_bool().is_some() && !std::mem::replace(&mut has_warned, true) {
            let message = "Returning bool from comparison function is deprecated, return an integer less than, equal \
                           to, or greater than zero";
            vm.complain(Level::Deprecated, message)?;
        }
        if verdict.as_bool() == Some(false) {
            // "Not greater" leaves open whether it is less.
            let reversed = vm.call(&callback, [b.clone(), a.clone()])?;
            return Ok(-vm.to_int(&reversed)?.signum() as i32);
        }
        Ok(vm.to_int(&verdict)?.signum() as i32)
    })?;
    target.replace(arranged(&array, items, by).with_bookmarks_of(&array).into());
    Ok(true)
}

#[php("sort(array &$array, int $flags = SORT_REGULAR): true")]
pub fn sort(vm: &mut Vm, array: &Ref, flags: i64) -> Res<bool> {
    sort_by_flags(vm, array, By::ValueAlone, flags, false)
}

#[php("rsort(array &$array, int $flags = SORT_REGULAR): true")]
fn rsort(vm: &mut Vm, array: &Ref, flags: i64) -> Res<bool> {
    sort_by_flags(vm, array, By::ValueAlone, flags, true)
}

#[php("asort(array &$array, int $flags = SORT_REGULAR): true")]
pub fn asort(vm: &mut Vm, array: &Ref, flags: i64) -> Res<bool> {
    sort_by_flags(vm, array, By::Value, flags, false)
}

#[php("arsort(array &$array, int $flags = SORT_REGULAR): true")]
fn arsort(vm: &mut Vm, array: &Ref, flags: i64) -> Res<bool> {
    sort_by_flags(vm, array, By::Value, flags, true)
}

#[php("ksort(array &$array, int $flags = SORT_REGULAR): true")]
pub fn ksort(vm: &mut Vm, array: &Ref, flags: i64) -> Res<bool> {
    sort_by_flags(vm, array, By::Key, flags, false)
}

#[php("krsort(array &$array, int $flags = SORT_REGULAR): true")]
fn krsort(vm: &mut Vm, array: &Ref, flags: i64) -> Res<bool> {
    sort_by_flags(vm, array, By::Key, flags, true)
}

#[php("natsort(array &$array): true")]
pub fn natsort(vm: &mut Vm, array: &Ref) -> Res<bool> {
    sort_by_flags(vm, array, By::Value, SORT_NATURAL, false)
}

#[php("natcasesort(array &$array): true")]
pub fn natcasesort(vm: &mut Vm, array: &Ref) -> Res<bool> {
    sort_by_flags(vm, array, By::Value, SORT_NATURAL | SORT_FLAG_CASE, false)
}

#[php("usort(array &$array, callable $callback): true")]
fn usort(vm: &mut Vm, array: &Ref, callback: &Value) -> Res<bool> {
    sort_by_callback(vm, array, By::ValueAlone, callback)
}

#[php("uasort(array &$array, callable $callback): true")]
pub fn uasort(vm: &mut Vm, array: &Ref, callback: &Value) -> Res<bool> {
    sort_by_callback(vm, array, By::Value, callback)
}

#[php("uksort(array &$array, callable $callback): true")]
pub fn uksort(vm: &mut Vm, array: &Ref, callback: &Value) -> Res<bool> {
    sort_by_callback(vm, array, By::Key, callback)
}

/// One of the arrays of `array_multisort()`.
struct Column<'a> {
    argument: &'a Value,
    array: Array,
    items: Vec<Item>,
    direction: Option<i64>,
    flags: Option<i64>,
}

fn columns_of<'a>(vm: &mut Vm, arguments: Arguments<'a>) -> Res<Vec<Column<'a>>> {
    let mut columns: Vec<Column> = Vec::new();
    for (position, argument) in (1..).zip(arguments) {
        match (argument.plain().view(), columns.last_mut()) {
            (View::Array(array), _) => {
                let items = items_of(array, By::Value);
                columns.push(Column { argument, array: array.clone(), items, direction: None, flags: None });
            }
            (View::Int(flag), Some(column)) => {
                let setting = match flag & !SORT_FLAG_CASE {
                    SORT_ASC | SORT_DESC => &mut column.direction,
                    SORT_REGULAR | SORT_NUMERIC | SORT_STRING | SORT_NATURAL | SORT_LOCALE_STRING => &mut column.flags,
                    _ => return Err(vm.value_error(position, "must be a valid sort flag")),
                };
                if setting.replace(flag).is_some() {
                    let problem = "must be an array or a sort flag that has not already been specified";
                    return Err(vm.argument_error("TypeError", position, problem));
                }
            }
            _ => return Err(vm.argument_error("TypeError", position, "must be an array or a sort flag")),
        }
    }
    Ok(columns)
}

#[php("array_multisort(&$array, &...$rest): true", prefer_ref)]
fn array_multisort(vm: &mut Vm, arguments: Arguments) -> Res<bool> {
    let columns = columns_of(vm, arguments)?;
    let count = columns[0].items.len();
    if columns.iter().any(|column| column.items.len() != count) {
        return Err(vm.throw("ValueError", "Array sizes are inconsistent"));
    }
    let mut rows: Vec<usize> = (0..count).collect();
    hybrid_sort::sort(&mut rows, &mut |&a, &b| {
        for column in &columns {
            let order = compare_with_flags(vm, &column.items[a].by, &column.items[b].by, column.flags.unwrap_or(0))?;
            if order != 0 {
                return Ok((order > 0) != (column.direction == Some(SORT_DESC)));
            }
        }
        Ok(a > b)
    })?;
    for column in &columns {
        let mut sorted = Array::with_capacity(count);
        for item in rows.iter().map(|&row| &column.items[row]) {
            sorted.add_renumbered(column.array.key_at(item.position), item.by.clone());
        }
        column.argument.as_reference().map(|target| target.replace(sorted.with_bookmarks_of(&column.array).into()));
    }
    Ok(true)
}
