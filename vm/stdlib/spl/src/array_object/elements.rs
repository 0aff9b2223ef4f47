//! Reading and writing single elements, as offsets and as properties.

use super::{ARRAY_AS_PROPS, backing, check_not_sorting, flags};
use crate::support::overridden;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{Lookup, Storage};

/// Runs `then` with the key that an offset means. `refusal` words the error for an array or an object.
#[inline]
fn with_key<R>(
    vm: &mut Vm,
    offset: &Value,
    refusal: fn(&str) -> String,
    then: impl FnOnce(&mut Vm, Key) -> Res<R>,
) -> Res<R> {
    if let Some(key) = Key::of_value(offset) {
        return then(vm, key);
    }
    let converted = match offset.view() {
        View::Array(_) | View::Object(_) => return Err(vm.type_error(refusal(&offset.type_name()))),
        _ => vm.to_key(offset)?,
    };
    then(vm, Key::of_value(&converted).unwrap_or(Key::Int(0)))
}

fn cannot_access(kind: &str) -> String {
    format!("Cannot access offset of type {kind} on ArrayObject")
}

fn find(vm: &mut Vm, this: &Object, offset: &Value) -> Res<Option<Value>> {
    with_key(
        vm,
        offset,
        |kind| format!("Cannot access offset of type {kind} in isset or empty"),
        |_, key| Ok(backing::get(this, key)),
    )
}

#[php("ArrayObject::offsetExists(mixed $key): bool", tentative, pure)]
#[php("ArrayIterator::offsetExists(mixed $key): bool", tentative, pure)]
fn offset_exists(vm: &mut Vm, this: &Object, offset: &Value) -> Res<bool> {
    Ok(find(vm, this, offset)?.is_some())
}

#[php("ArrayObject::offsetGet(mixed $key): mixed", tentative, pure)]
#[php("ArrayIterator::offsetGet(mixed $key): mixed", tentative, pure)]
fn offset_get(vm: &mut Vm, this: &Object, offset: &Value) -> Res {
    with_key(vm, offset, cannot_access, |vm, key| match backing::get(this, key) {
        Some(value) => Ok(value.into_plain()),
        None => vm.warn(format_args!("Undefined array key {key}")).map(|()| Value::NULL),
    })
}

fn next_key(vm: &mut Vm, this: &Object) -> Res<i64> {
    backing::next_key(this)
        .ok_or_else(|| vm.error("Cannot add element to the array as the next element is already occupied"))
}

#[php("ArrayObject::offsetSet(mixed $key, mixed $value): void", tentative)]
#[php("ArrayIterator::offsetSet(mixed $key, mixed $value): void", tentative)]
fn offset_set(vm: &mut Vm, this: &Object, offset: &Value, value: &Value) -> Res<()> {
    check_not_sorting(vm, this)?;
    let offset = if offset.is_null() { &next_key(vm, this)?.into() } else { offset };
    with_key(vm, offset, cannot_access, |_, key| {
        backing::set(this, key, value);
        Ok(())
    })
}

#[php("ArrayObject::offsetUnset(mixed $key): void", tentative)]
#[php("ArrayIterator::offsetUnset(mixed $key): void", tentative)]
fn offset_unset(vm: &mut Vm, this: &Object, offset: &Value) -> Res<()> {
    check_not_sorting(vm, this)?;
    with_key(
        vm,
        offset,
        |kind| format!("Cannot unset offset of type {kind} on ArrayObject"),
        |vm, key| backing::remove(vm, this, key),
    )
}

#[php("ArrayObject::append(mixed $value): void", tentative)]
#[php("ArrayIterator::append(mixed $value): void", tentative)]
fn append(vm: &mut Vm, this: &Object, value: &Value) -> Res<()> {
    if backing::property_owner(this).is_some() {
        let class = if super::is_iterator(this) { "ArrayIterator" } else { "ArrayObject" };
        return Err(vm.error(format_args!("Cannot append properties to objects, use {class}::offsetSet() instead")));
    }
    write(vm, this, &Value::NULL, value)
}

fn write(vm: &mut Vm, this: &Object, offset: &Value, value: &Value) -> Res<()> {
    match overridden(this, "offsetset") {
        Some(method) => vm.call_on(method, this, [offset.clone(), value.clone()]).map(drop),
        None => offset_set(vm, this, offset, value),
    }
}

pub fn has_element(vm: &mut Vm, this: &Object, offset: &Value) -> Res<Option<bool>> {
    if let Some(method) = overridden(this, "offsetexists") {
        return Ok(Some(vm.call_on(method, this, [offset.clone()])?.is_truthy()));
    }
    Ok(Some(find(vm, this, offset)?.is_some_and(|value| !value.plain().is_null())))
}

pub fn element_ref(vm: &mut Vm, this: &Object, offset: Option<&Value>) -> Res<Option<Value>> {
    if overridden(this, "offsetget").is_some() {
        return Ok(None);
    }
    check_not_sorting(vm, this)?;
    let offset = offset.map_or_else(|| next_key(vm, this).map(Value::from), |offset| Ok(offset.clone()))?;
    with_key(vm, &offset, cannot_access, |_, key| {
        let mut value = backing::get(this, key).unwrap_or(Value::NULL);
        value.make_ref();
        backing::set(this, key, &value);
        Ok(Some(value))
    })
}

/// Whether a property name means an element, which it does only where the calling code sees no such property.
pub fn names_element(vm: &mut Vm, this: &Object, name: &Str) -> bool {
    flags(this) & ARRAY_AS_PROPS != 0
        && match this.class().find_property(name, vm.scope()) {
            Lookup::Found(property) => {
                matches!(property.storage, Storage::Slot(slot) if this.slots()[slot as usize].is_undef())
            }
            _ => !this.dynamic_properties().is_some_and(|dynamic| dynamic.contains(Key::Str(name))),
        }
}

pub fn read_property(vm: &mut Vm, this: &Object, name: &Str) -> Res<Option<Value>> {
    if !names_element(vm, this, name) {
        return Ok(None);
    }
    match overridden(this, "offsetget") {
        Some(method) => vm.call_on(method, this, [name.into()]).map(Some),
        None => offset_get(vm, this, &name.into()).map(Some),
    }
}

pub fn write_property(vm: &mut Vm, this: &Object, name: &Str, value: Option<&Value>) -> Res<Option<()>> {
    if !names_element(vm, this, name) {
        return Ok(None);
    }
    match (value, overridden(this, "offsetunset")) {
        (Some(value), _) => write(vm, this, &name.into(), value).map(Some),
        (None, Some(method)) => vm.call_on(method, this, [name.into()]).map(|_| Some(())),
        (None, None) => offset_unset(vm, this, &name.into()).map(Some),
    }
}
