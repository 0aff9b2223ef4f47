//! The internal pointer of an array.

use hathi_runtime::prelude::*;

/// Where the pointers of objects stand, by object id and address.
#[derive(Default)]
struct ObjectCursors(foldhash::HashMap<(u32, usize), usize>);

/// The properties that the calling code sees, with the object's pointer as their own.
#[cold]
fn as_array(vm: &mut Vm, object: &Object) -> Res<Array> {
    let function = vm.running_function().map(ToString::to_string).unwrap_or_default();
    vm.complain(Level::Deprecated, format_args!("Calling {function}() on an object is deprecated"))?;
    let mut properties = vm.visible_properties(object, Access::from_scope(vm.scope()))?;
    let cursor = vm.local::<ObjectCursors>().0.get(&(object.id(), object.address())).copied();
    properties.set_cursor(cursor.unwrap_or(0).min(properties.end()));
    Ok(properties)
}

#[inline]
fn position(array: &Array) -> Option<usize> {
    array.position_from(array.cursor())
}

#[inline]
fn element(array: &Array) -> Value {
    OrFalse(position(array).and_then(|position| array.value_at(position)).map(Peek::plain)).into()
}

#[inline]
fn look(vm: &mut Vm, subject: &Value, read: impl Fn(&Array) -> Value) -> Res {
    match subject.view() {
        View::Array(array) => Ok(read(array)),
        View::Object(object) => Ok(read(&as_array(vm, object)?)),
        _ => Ok(Value::FALSE),
    }
}

/// Moves the pointer to a position, or past the end, and gives what is there.
#[inline]
fn go(vm: &mut Vm, subject: &Ref, target: impl Fn(&Array) -> Option<usize>) -> Res {
    let step = |array: &mut Array| {
        array.set_cursor(target(array).unwrap_or(array.end()));
        element(array)
    };
    if let Some(value) = subject.with_array(step) {
        return Ok(value);
    }
    let Some(object) = subject.get().into_object() else { return Ok(Value::FALSE) };
    let mut properties = as_array(vm, &object)?;
    let value = step(&mut properties);
    vm.local::<ObjectCursors>().0.insert((object.id(), object.address()), properties.cursor());
    Ok(value)
}

#[php("current(object|array $array): mixed", pure)]
#[php("pos(object|array $array): mixed", pure)]
fn current(vm: &mut Vm, array: &Value) -> Res {
    look(vm, array, element)
}

#[php("key(object|array $array): string|int|null", pure)]
fn key(vm: &mut Vm, array: &Value) -> Res {
    look(vm, array, |array| position(array).map(|position| array.key_at(position)).into())
}

#[php("reset(object|array &$array): mixed")]
fn reset(vm: &mut Vm, array: &Ref) -> Res {
    go(vm, array, |array| array.position_from(0))
}

#[php("end(object|array &$array): mixed")]
fn end(vm: &mut Vm, array: &Ref) -> Res {
    go(vm, array, |array| array.position_before(array.end()))
}

#[php("next(object|array &$array): mixed")]
fn next(vm: &mut Vm, array: &Ref) -> Res {
    go(vm, array, |array| array.position_from(position(array)? + 1))
}

#[php("prev(object|array &$array): mixed")]
fn prev(vm: &mut Vm, array: &Ref) -> Res {
    go(vm, array, |array| array.position_before(position(array)?))
}
