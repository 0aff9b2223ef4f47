//! Changing an array at its ends or in its middle.

use crate::{array_in, push_checked};
use hathi_runtime::prelude::*;
use hathi_runtime::shared::layout::ArrayKind;
use hathi_strings::clamp_span;

#[php("array_push(array &$array, mixed ...$values): int")]
fn array_push(vm: &mut Vm, array: &Ref, values: Arguments) -> Res<usize> {
    let pushed = array.with_array(|array| values.iter().all(|value| array.push(value)).then(|| array.len()));
    pushed.flatten().ok_or_else(|| vm.error("Cannot add element to the array as the next element is already occupied"))
}

#[php("array_pop(array &$array): mixed")]
fn array_pop(array: &Ref) -> Option<Value> {
    array.with_array(Array::pop)?.map(Value::into_plain)
}

/// Renumbers an array with `change`. Running walks go on at the position that `moved` gives for their old one.
#[inline]
fn renumber<R>(
    target: &Ref,
    moved: impl Fn(&Array, usize) -> usize,
    change: impl FnOnce(&mut Array) -> R,
) -> Option<R> {
    target.with_array(|array| {
        let bookmarks = array.has_bookmarks().then(|| array.moved_bookmarks(|position| moved(array, position)));
        let result = change(array);
        bookmarks.into_iter().for_each(|bookmarks| array.set_bookmarks(bookmarks));
        result
    })
}

#[php("array_shift(array &$array): mixed")]
fn array_shift(array: &Ref) -> Option<Value> {
    // In a list that keeps an element, PHP moves only a walk that stands at one.
    let moved = |array: &Array, position| {
        let stays = array.kind() != ArrayKind::Map && array.len() > 1 && array.value_at(position).is_none();
        if stays { position } else { array.count_before(position).saturating_sub(1) }
    };
    renumber(array, moved, Array::shift)?.map(Value::into_plain)
}

#[php("array_unshift(array &$array, mixed ...$values): int")]
fn array_unshift(array: &Ref, values: Arguments) -> Option<usize> {
    let unshift = |array: &mut Array| {
        array.splice(0..0, values.iter().cloned());
        array.len()
    };
    renumber(array, |_, position| position + values.len(), unshift)
}

#[php("array_splice(array &$array, int $offset, ?int $length = null, mixed $replacement = []): array")]
fn array_splice(vm: &mut Vm, array: &Ref, offset: i64, length: Option<i64>, replacement: &Value) -> Res<Array> {
    let replacement = vm.to_array(replacement)?;
    let span = clamp_span(array_in(array).len(), offset, length);
    let moved = |array: &Array, position| match array.count_before(position) {
        _ if array.value_at(position).is_none() => position,
        passed if passed < span.start => passed,
        passed if passed >= span.end || span.end < array.len() => passed.max(span.end) - span.len() + replacement.len(),
        // PHP leaves it at the old end.
        _ => span.end,
    };
    let inserted = replacement.values_with_refs().map(|value| value.clone_element());
    Ok(renumber(array, moved, |array| array.splice(span.clone(), inserted)).unwrap_or_default())
}

#[php("array_pad(array $array, int $length, mixed $value): array", pure)]
fn array_pad(vm: &mut Vm, array: &Array, length: i64, value: &Value) -> Res<Array> {
    if length.unsigned_abs() > crate::MAX_ELEMENTS as u64 {
        return Err(vm.value_error(2, "must not exceed the maximum allowed array size"));
    }
    let Some(missing @ 1..) = (length.unsigned_abs() as usize).checked_sub(array.len()) else {
        return Ok(array.clone());
    };
    vm.reserve(missing * size_of::<Value>())?;
    let mut result = Array::filled(value, if length < 0 { missing } else { 0 });
    array.iter_with_refs().for_each(|(key, value)| result.add_renumbered(key, value.clone_element()));
    if length > 0 {
        (0..missing).try_for_each(|_| push_checked(vm, &mut result, value.clone()))?;
    }
    Ok(result)
}
