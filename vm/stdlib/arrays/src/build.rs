//! Making arrays from keys and values.

use crate::MAX_ELEMENTS;
use hathi_runtime::prelude::*;

php_constants! {
    CASE_LOWER: i64 = 0;
    CASE_UPPER: i64 = 1;
}

#[php("array_fill(int $start_index, int $count, mixed $value): array", pure)]
fn array_fill(vm: &mut Vm, start: i64, count: i64, value: &Value) -> Res<Array> {
    match count {
        ..0 => return Err(vm.value_error(2, "must be greater than or equal to 0")),
        0 => return Ok(Array::new()),
        MAX_ELEMENTS.. => return Err(vm.value_error(2, "is too large")),
        _ => {}
    }
    let Some(last) = start.checked_add(count - 1) else {
        return Err(vm.error("Cannot add element to the array as the next element is already occupied"));
    };
    if start == 0 {
        vm.reserve(count as usize * size_of::<Value>())?;
        return Ok(Array::filled(value, count as usize));
    }
    vm.reserve(count as usize * 2 * size_of::<Value>())?;
    Ok(Array::from_pairs((start..=last).map(|key| (key, value))))
}

/// Sets an element under any value: all but integers name it by their text.
#[inline(always)]
fn set_by_text(vm: &mut Vm, array: &mut Array, key: &Value, value: Value) -> Res<()> {
    match Key::of_value(key) {
        Some(key) => array.set_inline(key, value),
        None => array.set(&vm.to_str(key)?, value),
    }
    Ok(())
}

/// Room for elements that the values of `keys` name.
fn keyed_by(keys: &Array) -> Array {
    match keys.values().next() {
        Some(first) if first.as_str().is_some() => Array::map_with_capacity(keys.len()),
        _ => Array::new(),
    }
}

#[php("array_fill_keys(array $keys, mixed $value): array", pure)]
fn array_fill_keys(vm: &mut Vm, keys: &Array, value: &Value) -> Res<Array> {
    if let Some(result) = Array::keyed_by_strings(keys, |_| value.clone()) {
        return Ok(result);
    }
    let mut result = keyed_by(keys);
    for key in keys.values() {
        set_by_text(vm, &mut result, &key, value.clone())?;
    }
    Ok(result)
}

#[php("array_combine(array $keys, array $values): array", pure)]
fn array_combine(vm: &mut Vm, keys: &Array, values: &Array) -> Res<Array> {
    if keys.len() != values.len() {
        return Err(vm.value_error(1, "and argument #2 ($values) must have the same number of elements"));
    }
    let value_at = |position| values.value_at(position).map_or(Value::NULL, |value| value.clone_element());
    if let Some(result) = values.is_packed().then(|| Array::keyed_by_strings(keys, value_at)).flatten() {
        return Ok(result);
    }
    let mut result = keyed_by(keys);
    for (key, value) in keys.values().zip(values.values_with_refs()) {
        set_by_text(vm, &mut result, &key, value.clone_element())?;
    }
    Ok(result)
}

#[php("array_flip(array $array): array", pure)]
fn array_flip(vm: &mut Vm, array: &Array) -> Res<Array> {
    if let Some(result) = Array::keyed_by_strings(array, Value::from) {
        return Ok(result);
    }
    let mut result = keyed_by(array);
    for (key, value) in array.iter() {
        match Key::of_value(&value) {
            Some(flipped) => result.set_inline(flipped, key.into()),
            None => vm.complain(Level::Warning, "Can only flip string and integer values, entry skipped")?,
        }
    }
    Ok(result)
}

#[php("array_count_values(array $array): array", pure)]
fn array_count_values(vm: &mut Vm, array: &Array) -> Res<Array> {
    let mut counts = Array::new();
    for value in array.values() {
        let Some(key) = Key::of_value(&value) else {
            vm.complain(Level::Warning, "Can only count string and integer values, entry skipped")?;
            continue;
        };
        match counts.position_of(key) {
            Some(position) => {
                let count = counts.value_at(position).and_then(|count| count.as_int()).unwrap_or(0);
                counts.set_at(position, (count + 1).into());
            }
            None => counts.set(key, 1),
        }
    }
    Ok(counts)
}

#[php("array_change_key_case(array $array, int $case = CASE_LOWER): array", pure)]
fn array_change_key_case(array: &Array, case: i64) -> Array {
    let mut result = crate::shaped_like(array);
    for (key, value) in array.iter_with_refs() {
        match key {
            Key::Str(name) if case == CASE_LOWER => result.set(Key::Str(&name.to_lowercase()), value.clone_element()),
            Key::Str(name) => result.set(Key::Str(&name.to_uppercase()), value.clone_element()),
            Key::Int(_) => result.set(key, value.clone_element()),
        }
    }
    result
}

#[inline]
fn field(vm: &mut Vm, row: &Value, name: &Value) -> Res<Option<Value>> {
    match row.view() {
        View::Array(row) => Ok(row.get(name).map(Peek::owned)),
        View::Object(object) => {
            vm.before_effect()?;
            let (object, name, access) = (object.clone(), vm.to_str(name)?, Access::from_scope(vm.scope()));
            let is_there = vm.has_property(&object, &name, access, Presence::NotNull)?
                || vm.visible_properties(&object, access)?.contains(&name);
            is_there.then(|| vm.read_property(&object, &name, access, false)).transpose()
        }
        _ => Ok(None),
    }
}

#[php("array_column(array $array, string|int|null $column_key, string|int|null $index_key = null): array", pure)]
fn array_column(vm: &mut Vm, rows: &Array, column: Option<&Value>, index: Option<&Value>) -> Res<Array> {
    let mut result = if index.is_none() { Array::with_capacity(rows.len()) } else { Array::new() };
    for row in rows.values().map(Peek::owned) {
        let Some(value) = column.map_or_else(|| Ok(Some(row.clone())), |column| field(vm, &row, column))? else {
            continue;
        };
        match index.map(|index| field(vm, &row, index)).transpose()?.flatten() {
            Some(key) => result.set(&vm.to_key(&key)?, value),
            None => _ = result.push(value),
        }
    }
    Ok(result)
}
