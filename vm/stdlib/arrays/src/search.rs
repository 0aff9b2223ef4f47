//! Looking for keys and values.

use hathi_runtime::prelude::*;

/// The first position from `start` on whose element equals `needle`.
#[inline]
fn find(vm: &mut Vm, array: &Array, mut start: usize, needle: &Value, strict: bool) -> Res<Option<usize>> {
    if let (Some(ints), Some(needle)) = (array.as_ints(), needle.as_int()) {
        // Blocks without an early exit compile to vector comparisons.
        let misses = ints[start..]
            .chunks_exact(8)
            .take_while(|block| block.iter().fold(true, |all, &int| all & (int != needle)));
        let start = start + 8 * misses.count();
        return Ok(ints[start..].iter().position(|&int| int == needle).map(|offset| start + offset));
    }
    // A string that is not numeric equals another string only byte for byte.
    let text = needle.as_str().filter(|text| strict || text.first().is_some_and(|&first| first > b'9'));
    if let (Some(text), Some(values)) = (text, array.as_values()) {
        // Up to the first element that is no string, nothing more needs asking.
        let stop = values[start..].iter().position(|value| value.as_str().is_none_or(|other| text == other));
        start = stop.map_or(values.len(), |offset| start + offset);
    }
    for position in start..array.end() {
        let Some(value) = array.value_at(position) else { continue };
        let is_match = match text.zip(value.as_str()) {
            Some((text, other)) => text == other,
            None if strict => vm.identical(needle, &value)?,
            None => vm.loose_equals(needle, &value)?,
        };
        if is_match {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

#[php("in_array(mixed $needle, array $haystack, bool $strict = false): bool", pure)]
fn in_array(vm: &mut Vm, needle: &Value, haystack: &Array, strict: bool) -> Res<bool> {
    Ok(find(vm, haystack, 0, needle, strict)?.is_some())
}

#[php("array_search(mixed $needle, array $haystack, bool $strict = false): string|int|false", pure)]
fn array_search(vm: &mut Vm, needle: &Value, haystack: &Array, strict: bool) -> Res {
    Ok(OrFalse(find(vm, haystack, 0, needle, strict)?.map(|position| haystack.key_at(position))).into())
}

#[php("array_keys(array $array, mixed $filter_value = UNKNOWN, bool $strict = false): array", pure)]
fn array_keys(vm: &mut Vm, array: &Array, wanted: &Value, strict: bool) -> Res<Array> {
    if wanted.is_undef() {
        let in_general = || if array.is_packed() { (0..array.len()).collect() } else { array.keys().collect() };
        return Ok(array.list_from_map(|key, _| key.into()).unwrap_or_else(in_general));
    }
    let (mut keys, mut start) = (Array::new(), 0);
    while let Some(position) = find(vm, array, start, wanted, strict)? {
        keys.push(array.key_at(position));
        start = position + 1;
    }
    Ok(keys)
}

#[php("array_key_exists($key, array $array): bool", pure)]
#[php("key_exists($key, array $array): bool", pure)]
fn array_key_exists(vm: &mut Vm, key: &Value, array: &Array) -> Res<bool> {
    if let Some(key) = Key::of_value(key) {
        return Ok(array.contains(key));
    }
    match key.view() {
        View::Null => {
            vm.deprecate(
                "Using null as the key parameter for array_key_exists() is deprecated, use an empty string instead",
            )?;
            Ok(array.contains(""))
        }

        _ => Ok(array.contains(&vm.to_key(key)?)),
    }
}
