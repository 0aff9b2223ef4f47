//! Parts of an array, and its elements in another arrangement.

use hathi_runtime::prelude::*;
use hathi_strings::clamp_span;

#[php("array_slice(array $array, int $offset, ?int $length = null, bool $preserve_keys = false): array", pure)]
fn array_slice(array: &Array, offset: i64, length: Option<i64>, preserve_keys: bool) -> Array {
    let span = clamp_span(array.len(), offset, length);
    let mut result = Array::new();
    if array.is_packed() && (!preserve_keys || span.start == 0) {
        result.extend_from(array, span);
        return result;
    }
    // Without holes, an element's position is its rank.
    let first = if array.len() == array.end() { span.start } else { 0 };
    let entries = (first..array.end()).filter_map(|position| Some((array.value_at(position)?, position)));
    if preserve_keys && span.start > span.len() && !span.is_empty() {
        result = Array::map_with_capacity(span.len());
    }
    for (value, position) in entries.skip(span.start - first).take(span.len()) {
        match array.key_at(position) {
            key if preserve_keys => _ = result.add(key, value.clone_element()),
            key => result.add_renumbered(key, value.clone_element()),
        }
    }
    result
}

#[php("array_values(array $array): array", pure)]
pub fn array_values(array: &Array) -> Array {
    if array.is_packed() && array.next_key() == Some(array.len() as i64) {
        return array.clone();
    }
    let in_general = || array.values_with_refs().map(|value| value.clone_element()).collect();
    array.list_from_map(|_, value| value.clone_element()).unwrap_or_else(in_general)
}

#[php("array_reverse(array $array, bool $preserve_keys = false): array", pure)]
fn array_reverse(array: &Array, preserve_keys: bool) -> Array {
    if array.is_packed() && !preserve_keys {
        return match array.as_ints() {
            Some(ints) => ints.iter().rev().copied().collect(),
            None => array.values_with_refs().rev().map(|value| value.clone_element()).collect(),
        };
    }
    let mut result = Array::new();
    for (key, value) in array.iter_with_refs().rev() {
        if preserve_keys {
            result.set(key, value.clone_element())
        } else {
            result.add_renumbered(key, value.clone_element())
        }
    }
    result
}

#[php("array_chunk(array $array, int $length, bool $preserve_keys = false): array", pure)]
fn array_chunk(vm: &mut Vm, array: &Array, length: i64, preserve_keys: bool) -> Res<Array> {
    if length < 1 {
        return Err(vm.value_error(2, "must be greater than 0"));
    }
    let mut entries = array.iter_with_refs().map(|(key, value)| (key, value.clone_element()));
    let chunk = |_| {
        let chunk = entries.by_ref().take(length as usize);
        if preserve_keys { Array::from_pairs(chunk) } else { chunk.map(|(_, value)| value).collect() }
    };
    Ok((0..array.len().div_ceil(length as usize)).map(chunk).collect())
}

#[php("array_key_first(array $array): string|int|null", pure)]
fn array_key_first(array: &Array) -> Value {
    array.keys().next().into()
}

#[php("array_key_last(array $array): string|int|null", pure)]
fn array_key_last(array: &Array) -> Value {
    array.keys().next_back().into()
}

#[php("array_first(array $array): mixed", pure)]
fn array_first(array: &Array) -> Value {
    array.values().next().into()
}

#[php("array_last(array $array): mixed", pure)]
fn array_last(array: &Array) -> Value {
    array.values().next_back().into()
}

#[php("array_is_list(array $array): bool", pure)]
fn array_is_list(array: &Array) -> bool {
    array.is_list()
}
