//! The `iterator_*` functions.

use hathi_runtime::builtin::registry::{CLASSES, extension_of};
use hathi_runtime::ops::ObjectIterator;
use hathi_runtime::prelude::*;

/// Calls `visit` at each valid position while it gives true, and counts those calls.
fn walk(vm: &mut Vm, traversable: &Object, mut visit: impl FnMut(&mut Vm, &ObjectIterator) -> Res<bool>) -> Res<i64> {
    let iterator = ObjectIterator::of(vm, traversable)?;
    let mut count = 0;
    iterator.rewind(vm)?;
    while iterator.valid(vm)? {
        count += 1;
        if !visit(vm, &iterator)? {
            break;
        }
        vm.poll()?;
        iterator.next(vm)?;
    }
    Ok(count)
}

#[php("spl_classes(): array")]
fn spl_classes() -> Array {
    let mut names: Vec<_> =
        CLASSES.iter().filter(|class| extension_of(class.module) == "SPL").map(|class| class.name()).collect();
    names.sort_by_key(|name| name.to_ascii_lowercase());
    Array::from_pairs(names.into_iter().map(|name| (name, name)))
}

#[php("iterator_apply(Traversable $iterator, callable $callback, ?array $args = null): int")]
fn iterator_apply(vm: &mut Vm, iterator: &Object, callback: &Value, args: Option<&Array>) -> Res<i64> {
    let (callback, args) = (vm.callback(2, callback)?, args.cloned().unwrap_or_default());
    walk(vm, iterator, |vm, _| Ok(vm.call_with_array(&callback, &args)?.is_truthy()))
}

#[php("iterator_count(Traversable|array $iterator): int")]
fn iterator_count(vm: &mut Vm, iterator: &Value) -> Res<i64> {
    match iterator.as_object() {
        Some(object) => walk(vm, object, |_, _| Ok(true)),
        None => Ok(iterator.as_array().map_or(0, Array::len) as i64),
    }
}

#[php("iterator_to_array(Traversable|array $iterator, bool $preserve_keys = true): array")]
fn iterator_to_array(vm: &mut Vm, iterator: &Value, preserve_keys: bool) -> Res {
    let mut array = Array::new();
    match iterator.view() {
        View::Object(object) => {
            let iterator = ObjectIterator::of(vm, object)?;
            let mut has_started = false;
            while let Some((key, value)) = iterator.step(vm, has_started, preserve_keys)? {
                match Key::of_value(&key) {
                    _ if !preserve_keys => _ = array.push(value),
                    Some(key) => array.set(key, value),
                    None => array.set(&vm.to_key(&key)?, value),
                }
                has_started = true;
                vm.poll()?;
            }
        }
        View::Array(source) if !preserve_keys && !source.is_list() => {
            array = source.values_with_refs().map(|value| value.clone_element()).collect();
        }
        _ => return Ok(iterator.clone()),
    }
    Ok(array.into())
}
