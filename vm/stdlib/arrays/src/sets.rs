//! Differences, intersections and unique values.

use crate::sort::{By, Item, SORT_STRING, compare_with_flags, items_of};
use crate::{array_argument, hybrid_sort};
use foldhash::HashSet;
use hathi_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Difference,
    Intersection,
}

/// How two keys or two values are compared.
#[derive(Clone, Copy, PartialEq)]
enum Compare {
    Never,
    AsText,
    ByCallback,
}

#[inline(always)]
fn filtered(array: &Array, mut keep: impl FnMut(Key, &Value) -> Res<bool>) -> Res<Array> {
    let mut result = Array::new();
    for (seen, (key, value)) in array.iter_with_refs().enumerate() {
        if keep(key, &value)? {
            // One of the first that is kept suggests that most will be.
            if seen < 4 && result.is_empty() {
                result = crate::shaped_like(array);
            }
            result.add(key, value.clone_element());
        }
    }
    Ok(result)
}

/// Values by their text. An integer and the string that spells it are one member.
#[derive(Default)]
struct TextSet(Array);

impl TextSet {
    fn with_room(count: usize) -> Self {
        Self(Array::map_with_capacity(count))
    }

    /// False if it was a member already.
    #[inline(always)]
    fn insert(&mut self, vm: &mut Vm, value: &Value) -> Res<bool> {
        let mut text = None;
        let key = text_key(vm, value, &mut text)?;
        let is_new = !self.0.contains(key);
        if is_new {
            self.0.add(key, Value::NULL);
        }
        Ok(is_new)
    }

    #[inline(always)]
    fn contains(&self, vm: &mut Vm, value: &Value) -> Res<bool> {
        Ok(self.0.contains(text_key(vm, value, &mut None)?))
    }
}

/// `text` holds the text of a value that is neither an integer nor a string.
#[inline(always)]
fn text_key<'a>(vm: &mut Vm, value: &'a Value, text: &'a mut Option<Str>) -> Res<Key<'a>> {
    match Key::of_value(value.plain()) {
        Some(key) => Ok(key),
        None => Ok(Key::of(text.insert(vm.to_str(value)?))),
    }
}

fn by_text(vm: &mut Vm, operation: Operation, first: &Array, other: &Array) -> Res<Array> {
    if operation == Operation::Difference && other.is_empty() {
        return Ok(first.clone());
    }
    let mut set = TextSet::with_room(other.len());
    for value in other.values_with_refs() {
        set.insert(vm, &value)?;
    }
    filtered(
        first,
        #[inline(always)]
        |_, value| Ok(set.contains(vm, value)? == (operation == Operation::Intersection)),
    )
}

fn by_key(operation: Operation, first: &Array, other: &Array) -> Res<Array> {
    filtered(first, |key, _| Ok(other.contains(key) == (operation == Operation::Intersection)))
}

fn order(vm: &mut Vm, callback: Option<&Callable>, a: &Value, b: &Value) -> Res<i64> {
    match callback {
        Some(callback) => vm.call(callback, [a.clone(), b.clone()]).and_then(|verdict| vm.to_int(&verdict)),
        None => compare_with_flags(vm, a, b, SORT_STRING).map(i64::from),
    }
}

/// An operation in which a callback decides which elements correspond, so that the arrays must be sorted by it.
struct Sorted<'a> {
    arrays: &'a [&'a Array],
    lists: Vec<Vec<Item>>,
    /// How far each list is used up.
    cursors: Vec<usize>,
    by: By,
    callback: &'a Callable,
    /// When sorted by key: whether the values must match too, and under which callback.
    values: Option<Option<&'a Callable>>,
}

impl Sorted<'_> {
    fn order(&self, vm: &mut Vm, own: usize, list: usize, index: usize) -> Res<i64> {
        order(vm, Some(self.callback), &self.lists[0][own].by, &self.lists[list][index].by)
    }

    fn values_match(&self, vm: &mut Vm, own: usize, list: usize, index: usize) -> Res<bool> {
        let value =
            |list: usize, index: usize| Value::from(self.arrays[list].value_at(self.lists[list][index].position));
        self.values.map_or(Ok(true), |callback| Ok(order(vm, callback, &value(0, own), &value(list, index))? == 0))
    }

    /// Skips the items of a list that sort before `own`, and tells whether the next one matches it.
    fn advance(&mut self, vm: &mut Vm, own: usize, list: usize) -> Res<bool> {
        while self.cursors[list] < self.lists[list].len() {
            match self.order(vm, own, list, self.cursors[list])? {
                1.. => self.cursors[list] += 1,
                order => {
                    let is_match = order == 0 && self.values_match(vm, own, list, self.cursors[list])?;
                    self.cursors[list] += usize::from(is_match);
                    return Ok(is_match);
                }
            }
        }
        Ok(false)
    }

    /// Callbacks for keys often tell only equal from unequal, so a difference looks at every key.
    fn has_key(&self, vm: &mut Vm, own: usize, list: usize) -> Res<bool> {
        for index in 0..self.lists[list].len() {
            if self.order(vm, own, list, index)? == 0 {
                return self.values_match(vm, own, list, index);
            }
        }
        Ok(false)
    }

    /// The end of the run of equal values that starts at `own`.
    fn run_end(&self, vm: &mut Vm, own: usize) -> Res<usize> {
        let mut end = own + 1;
        while self.by != By::Key && end < self.lists[0].len() && self.order(vm, end - 1, 0, end)? == 0 {
            end += 1;
        }
        Ok(end)
    }

    fn run(mut self, vm: &mut Vm, operation: Operation) -> Res<Array> {
        for list in &mut self.lists {
            hybrid_sort::sort(list, &mut |a, b| Ok(order(vm, Some(self.callback), &a.by, &b.by)? > 0))?;
        }
        let (mut result, mut own, count) = (self.arrays[0].clone(), 0, self.lists[0].len());
        while own < count {
            let mut excluding = None;
            for list in 1..self.lists.len() {
                let scans = operation == Operation::Difference && self.by == By::Key;
                let is_there = if scans { self.has_key(vm, own, list)? } else { self.advance(vm, own, list)? };
                if is_there == (operation == Operation::Difference) {
                    excluding = Some(list);
                    break;
                }
            }
            let mut end = own + 1;
            match excluding.filter(|_| operation == Operation::Intersection) {
                Some(list) if self.cursors[list] == self.lists[list].len() => end = count,
                Some(list) => {
                    while end < count && self.order(vm, end, list, self.cursors[list])? < 0 {
                        end += 1;
                    }
                }
                None => end = self.run_end(vm, own)?,
            }
            for item in self.lists[0][own..end].iter().filter(|_| excluding.is_some()) {
                result.remove(self.arrays[0].key_at(item.position));
            }
            own = end;
        }
        Ok(result)
    }
}

#[inline(always)]
fn combine(vm: &mut Vm, arguments: Arguments, operation: Operation, values: Compare, keys: Compare) -> Res<Array> {
    let two = if let [first, other] = arguments { first.as_array().zip(other.as_array()) } else { None };
    match (two, values, keys) {
        (Some((first, other)), Compare::AsText, Compare::Never) => by_text(vm, operation, first, other),
        (Some((first, other)), Compare::Never, Compare::AsText) => by_key(operation, first, other),
        _ => combine_any(vm, arguments, operation, values, keys),
    }
}

fn combine_any(vm: &mut Vm, arguments: Arguments, operation: Operation, values: Compare, keys: Compare) -> Res<Array> {
    let callbacks = usize::from(values == Compare::ByCallback) + usize::from(keys == Compare::ByCallback);
    let Some(count @ 1..) = arguments.len().checked_sub(callbacks) else {
        let function = vm.running_function().map(ToString::to_string).unwrap_or_default();
        let message =
            format_args!("{function}() expects at least {} arguments, {} given", callbacks + 1, arguments.len());
        return Err(vm.throw("ArgumentCountError", message));
    };
    let mut callback_at = |compare, index: usize| {
        (compare == Compare::ByCallback).then(|| vm.callback(index + 1, &arguments[index])).transpose()
    };
    let (for_values, for_keys) = (callback_at(values, count)?, callback_at(keys, arguments.len() - 1)?);
    let arrays = arguments[..count].iter().enumerate().map(|(index, array)| array_argument(vm, index, array));
    let arrays = &arrays.collect::<Res<Vec<_>>>()?[..];
    let (callback, by, values) = match (&for_keys, &for_values) {
        (Some(callback), _) => (callback, By::Key, (values != Compare::Never).then_some(for_values.as_ref())),
        (None, Some(callback)) if keys == Compare::Never => (callback, By::Value, None),
        (None, None) if keys == Compare::Never => {
            return arrays[1..].iter().try_fold(arrays[0].clone(), |left, other| by_text(vm, operation, &left, other));
        }
        (None, callback) => {
            return filtered(arrays[0], |key, value| {
                for other in &arrays[1..] {
                    let is_there = match other.get_with_ref(key) {
                        Some(other) if values != Compare::Never => order(vm, callback.as_ref(), value, &other)? == 0,
                        other => other.is_some(),
                    };
                    if is_there == (operation == Operation::Difference) {
                        return Ok(false);
                    }
                }
                Ok(true)
            });
        }
    };
    let lists = arrays.iter().map(|array| items_of(array, by)).collect();
    Sorted { arrays, lists, cursors: vec![0; count], by, callback, values }.run(vm, operation)
}

macro_rules! set_functions {
    ($($name:ident $signature:tt $operation:ident, $values:ident, $keys:ident;)*) => {$(
        #[php $signature]
        fn $name(vm: &mut Vm, arguments: Arguments) -> Res<Array> {
            combine(vm, arguments, Operation::$operation, Compare::$values, Compare::$keys)
        }
    )*};
}

// The operation, how values are compared, and how keys are.
set_functions! {
    diff("array_diff(array $array, array ...$arrays): array", pure) Difference, AsText, Never;
    diff_key("array_diff_key(array $array, array ...$arrays): array", pure) Difference, Never, AsText;
    diff_assoc("array_diff_assoc(array $array, array ...$arrays): array", pure) Difference, AsText, AsText;
    diff_ukey("array_diff_ukey(array $array, ...$rest): array") Difference, Never, ByCallback;
    diff_uassoc("array_diff_uassoc(array $array, ...$rest): array") Difference, AsText, ByCallback;
    udiff("array_udiff(array $array, ...$rest): array") Difference, ByCallback, Never;
    udiff_assoc("array_udiff_assoc(array $array, ...$rest): array") Difference, ByCallback, AsText;
    udiff_uassoc("array_udiff_uassoc(array $array, ...$rest): array") Difference, ByCallback, ByCallback;
    intersect("array_intersect(array $array, array ...$arrays): array", pure) Intersection, AsText, Never;
    intersect_key("array_intersect_key(array $array, array ...$arrays): array", pure) Intersection, Never, AsText;
    intersect_assoc("array_intersect_assoc(array $array, array ...$arrays): array", pure) Intersection, AsText, AsText;
    intersect_ukey("array_intersect_ukey(array $array, ...$rest): array") Intersection, Never, ByCallback;
    intersect_uassoc("array_intersect_uassoc(array $array, ...$rest): array") Intersection, AsText, ByCallback;
    uintersect("array_uintersect(array $array, ...$rest): array") Intersection, ByCallback, Never;
    uintersect_assoc("array_uintersect_assoc(array $array, ...$rest): array") Intersection, ByCallback, AsText;
    uintersect_uassoc("array_uintersect_uassoc(array $array, ...$rest): array") Intersection, ByCallback, ByCallback;
}

#[php("array_unique(array $array, int $flags = SORT_STRING): array", pure)]
fn array_unique(vm: &mut Vm, array: &Array, flags: i64) -> Res<Array> {
    if array.len() <= 1 {
        return Ok(array.clone());
    }
    if flags == SORT_STRING {
        let mut seen = TextSet::with_room(array.len());
        return filtered(
            array,
            #[inline(always)]
            |_, value| seen.insert(vm, value),
        );
    }
    let mut items = items_of(array, By::Value);
    hybrid_sort::sort(&mut items, &mut |a, b| Ok(compare_with_flags(vm, &a.by, &b.by, flags)? > 0))?;
    let (mut dropped, mut kept) = (HashSet::default(), &items[0]);
    for item in &items[1..] {
        if compare_with_flags(vm, &kept.by, &item.by, flags)? != 0 {
            kept = item;
        } else if kept.position > item.position {
            dropped.insert(std::mem::replace(&mut kept, item).position);
        } else {
            dropped.insert(item.position);
        }
    }
    let mut result = array.clone();
    dropped.into_iter().for_each(|position| drop(result.remove(array.key_at(position))));
    Ok(result)
}
