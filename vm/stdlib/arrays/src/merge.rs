//! Merging arrays and replacing their elements.

use crate::{Ancestors, push_checked};
use hathi_runtime::prelude::*;
use hathi_runtime::shared::layout::ArrayKind;

#[php("array_merge(array ...$arrays): array", pure)]
fn array_merge(vm: &mut Vm, arguments: Arguments) -> Res<Array> {
    let arrays = || arguments.iter().filter_map(Value::as_array).filter(|array| !array.is_empty());
    let total: usize = arrays().map(Array::len).sum();
    let Some(first) = arrays().next() else { return Ok(Array::new()) };
    if first.len() == total && first.is_packed() {
        return Ok(crate::reshape::array_values(first));
    }
    vm.reserve(total * size_of::<Value>())?;
    // A map that never had an integer key is copied whole, as its order and its chains stay the same.
    if first.kind() == ArrayKind::Map
        && first.end() == first.len()
        && first.cursor() == 0
        && !first.has_bookmarks()
        && first.next_key() == Some(0)
        && first.keys().all(|key| matches!(key, Key::Str(_)))
    {
        let mut result = if first.len() == total { first.clone() } else { first.copy(total - first.len()) };
        let rest = arrays().skip(1).flat_map(Array::iter_with_refs);
        rest.for_each(|(key, value)| result.add_renumbered(key, value.clone_element()));
        return Ok(result);
    }
    let mut result = match first.kind() {
        ArrayKind::Map if matches!(first.keys().next(), Some(Key::Str(_))) => Array::map_with_capacity(total),
        kind if first.is_packed() && arrays().all(|array| array.kind() == kind) => Array::list_of(kind, total),
        _ => Array::with_capacity(total),
    };
    for array in arrays() {
        if array.kind() == ArrayKind::Map {
            array.iter_with_refs().for_each(|(key, value)| result.add_renumbered(key, value.clone_element()));
        } else {
            result.extend_from(array, 0..array.end());
        }
    }
    Ok(result)
}

/// What an element adds to a recursive merge.
fn as_members(vm: &mut Vm, value: Value) -> Res<Array> {
    match value.into_plain() {
        value if value.is_null() => Ok(Array::from_iter([()])),
        value => vm.to_array(&value),
    }
}

fn merge_deep(vm: &mut Vm, target: &mut Array, source: &Array, ancestors: &mut Ancestors) -> Res<()> {
    vm.check_stack()?;
    for (key, value) in source.iter_with_refs() {
        if let Key::Int(_) = key {
            push_checked(vm, target, value.clone_element())?;
        } else if !target.contains(key) {
            target.set(key, value.clone_element());
        } else {
            let old = target.slot(key).replace(Value::NULL);
            if ancestors.is_cycle(&old) {
                return Err(vm.error("Recursion detected"));
            }
            let mut merged = as_members(vm, old)?;
            let added = as_members(vm, value.owned())?;
            ancestors.inside(source, |ancestors| merge_deep(vm, &mut merged, &added, ancestors))?;
            target.set(key, merged);
        }
    }
    Ok(())
}

#[php("array_merge_recursive(array ...$arrays): array", pure)]
fn array_merge_recursive(vm: &mut Vm, arrays: Arguments) -> Res<Array> {
    let mut result = Array::new();
    for array in arrays.iter().filter_map(Value::as_array) {
        merge_deep(vm, &mut result, array, &mut Ancestors::default())?;
    }
    Ok(result)
}

#[php("array_replace(array $array, array ...$replacements): array", pure)]
fn array_replace(array: &Array, replacements: Arguments) -> Array {
    let mut result = array.clone();
    for (key, value) in replacements.iter().filter_map(Value::as_array).flat_map(Array::iter_with_refs) {
        result.set(key, value.clone_element());
    }
    result
}

fn replace_deep(vm: &mut Vm, target: &mut Array, source: &Array, ancestors: &mut Ancestors) -> Res<()> {
    vm.check_stack()?;
    for (key, value) in source.iter_with_refs() {
        let old = target.get(key).and_then(|old| old.as_array().cloned());
        let Some((mut merged, added)) = old.zip(value.plain().as_array().cloned()) else {
            target.set(key, value.clone_element());
            continue;
        };
        target.set(key, ());
        ancestors.inside(source, |ancestors| match ancestors.is_cycle(&value) {
            true => Err(vm.error("Recursion detected")),
            false => replace_deep(vm, &mut merged, &added, ancestors),
        })?;
        target.set(key, merged);
    }
    Ok(())
}

#[php("array_replace_recursive(array $array, array ...$replacements): array", pure)]
fn array_replace_recursive(vm: &mut Vm, array: &Array, replacements: Arguments) -> Res<Array> {
    let mut result = array.clone();
    for replacement in replacements.iter().filter_map(Value::as_array) {
        replace_deep(vm, &mut result, replacement, &mut Ancestors::default())?;
    }
    Ok(result)
}
