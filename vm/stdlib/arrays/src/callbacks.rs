//! Calling a function on each element.

use crate::{array_argument, shaped_like};
use hathi_runtime::prelude::*;

php_constants! {
    ARRAY_FILTER_USE_BOTH: i64 = 1;
    ARRAY_FILTER_USE_KEY: i64 = 2;
}

#[php("array_map(?callable $callback, array $array, array ...$arrays): array")]
fn array_map(vm: &mut Vm, callback: Option<&Value>, array: &Value, others: Arguments) -> Res<Array> {
    let callback = callback.map(|callback| vm.callback(1, callback)).transpose()?;
    let first = array_argument(vm, 1, array)?;
    if !others.is_empty() {
        return map_rows(
            vm,
            callback,
            std::iter::once(first).chain(others.iter().filter_map(Value::as_array)).collect(),
        );
    }
    let Some(callback) = callback.filter(|_| !first.is_empty()) else { return Ok(first.clone()) };
    let (mut result, is_packed) = (shaped_like(first), first.is_packed());
    for (key, value) in first.iter_with_refs() {
        let mapped = vm.call(&callback, [value.owned()])?;
        if is_packed {
            _ = result.push(mapped)
        } else {
            result.add(key, mapped);
        }
    }
    Ok(result)
}

fn map_rows(vm: &mut Vm, callback: Option<Callable>, arrays: Vec<&Array>) -> Res<Array> {
    let rows = arrays.iter().map(|array| array.len()).max().unwrap_or(0);
    let mut columns: Vec<_> = arrays.iter().map(|array| array.values_with_refs()).collect();
    let mut result = Array::with_capacity(rows);
    for _ in 0..rows {
        result.push(match (&callback, &mut columns[..]) {
            (Some(callback), [a, b]) => vm.call(callback, [a.next().into(), b.next().into()])?,
            (Some(callback), columns) => {
                vm.call_with(callback, columns.iter_mut().map(|column| column.next().into()))?
            }
            (None, columns) => columns.iter_mut().map(Iterator::next).collect::<Array>().into(),
        });
    }
    Ok(result)
}

#[php("array_filter(array $array, ?callable $callback = null, int $mode = 0): array")]
fn array_filter(vm: &mut Vm, array: &Array, callback: Option<&Value>, mode: i64) -> Res<Array> {
    let callback = callback.map(|callback| vm.callback(2, callback)).transpose()?;
    let mut result = Array::new();
    for (key, value) in array.iter_with_refs() {
        let verdict = match (&callback, mode) {
            (None, _) => value.owned(),
            (Some(callback), 0) => vm.call(callback, [value.owned()])?,
            (Some(callback), ARRAY_FILTER_USE_KEY) => vm.call(callback, [key.into()])?,
            (Some(callback), _) => vm.call(callback, [value.owned(), key.into()])?,
        };
        if vm.to_bool(&verdict)? {
            result.add(key, value.clone_element());
        }
    }
    Ok(result)
}

#[php("array_reduce(array $array, callable $callback, mixed $initial = null): mixed")]
fn array_reduce(vm: &mut Vm, array: &Array, callback: &Value, initial: &Value) -> Res {
    let callback = vm.callback(2, callback)?;
    array.values_with_refs().try_fold(initial.clone(), |carry, value| vm.call(&callback, [carry, value.owned()]))
}

/// The first entry of which the callback says `wanted`.
fn first_where<'a>(vm: &mut Vm, array: &'a Array, callback: &Value, wanted: bool) -> Res<Option<(Key<'a>, Peek<'a>)>> {
    let callback = vm.callback(2, callback)?;
    for (key, value) in array.iter_with_refs() {
        if vm.call(&callback, [value.owned(), key.into()])?.is_truthy() == wanted {
            return Ok(Some((key, value.plain())));
        }
    }
    Ok(None)
}

#[php("array_find(array $array, callable $callback): mixed")]
fn array_find(vm: &mut Vm, array: &Array, callback: &Value) -> Res {
    Ok(first_where(vm, array, callback, true)?.map(|(_, value)| value).into())
}

#[php("array_find_key(array $array, callable $callback): mixed")]
fn array_find_key(vm: &mut Vm, array: &Array, callback: &Value) -> Res {
    Ok(first_where(vm, array, callback, true)?.map(|(key, _)| key).into())
}

#[php("array_any(array $array, callable $callback): bool")]
fn array_any(vm: &mut Vm, array: &Array, callback: &Value) -> Res<bool> {
    Ok(first_where(vm, array, callback, true)?.is_some())
}

#[php("array_all(array $array, callable $callback): bool")]
fn array_all(vm: &mut Vm, array: &Array, callback: &Value) -> Res<bool> {
    Ok(first_where(vm, array, callback, false)?.is_none())
}

struct Walk<'a> {
    callback: Callable,
    extra: &'a Value,
    is_recursive: bool,
    /// The variables that the walk is inside, by address.
    inside: Vec<usize>,
}

impl<'a> Walk<'a> {
    fn start(vm: &mut Vm, subject: &Ref, callback: &Value, extra: &'a Value, is_recursive: bool) -> Res<bool> {
        let callback = vm.callback(2, callback)?;
        Self { callback, extra, is_recursive, inside: Vec::new() }.run(vm, subject).map(|()| true)
    }

    fn run(&mut self, vm: &mut Vm, subject: &Ref) -> Res<()> {
        match subject.value().as_object().cloned() {
            Some(object) => self.over_object(vm, &object),
            None => self.over_array(vm, subject),
        }
    }

    /// The callback may change the array, so each step looks at it anew.
    fn over_array(&mut self, vm: &mut Vm, subject: &Ref) -> Res<()> {
        let mut walk = Value::NULL;
        subject.with_array(|array| array.start_walk(&mut walk, 0));
        loop {
            let step = subject.with_array(|array| {
                let position = array.step_walk(&mut walk)?;
                Some((position, Value::from(array.key_at(position)), array.slot_at(position).make_ref()))
            });
            let (position, key, element) = match step {
                Some(Some(step)) => step,
                Some(None) => return Ok(()),
                None if subject.value().as_object().is_some() => return self.run(vm, subject),
                None => return Err(vm.type_error("Iterated value is no longer an array or object")),
            };
            self.visit(vm, element, key)?;
            subject.with_array(|array| {
                let unshared = array.value_at(position).filter(|value| value.refcount() == 1);
                if let Some(value) = unshared.map(|value| value.clone_element()).filter(|_| array.is_unique()) {
                    array.set_at(position, value);
                }
            });
        }
    }

    fn over_object(&mut self, vm: &mut Vm, object: &Object) -> Res<()> {
        let object = &vm.initialize_lazy(object)?;
        let as_ref = |value: &Value| value.as_reference().cloned().unwrap_or_else(|| Ref::new(value.clone()));
        for (index, &property) in object.class().slots.iter().enumerate() {
            let slot = &object.slots()[index];
            if slot.is_undef() {
                continue;
            }
            if property.is_readonly() {
                let (class, name) = (property.class, property.name);
                return Err(vm.error(format_args!("Cannot acquire reference to readonly property {class}::${name}")));
            }
            let element = as_ref(slot);
            object.set_slot(index, &element);
            element.add_holder(property);
            self.visit(vm, element, hathi_runtime::ops::mangle(property).into())?;
        }
        let names: Vec<Str> =
            object.dynamic_properties().iter().flat_map(|table| table.keys()).map(Key::to_str).collect();
        for name in names {
            let stored = object.dynamic_properties().and_then(|table| table.get_with_ref(Key::Str(&name)));
            if let Some(element) = stored.map(|value| as_ref(&value)) {
                object.set_dynamic(&name, &element);
                self.visit(vm, element, name.into())?;
            }
        }
        Ok(())
    }

    fn visit(&mut self, vm: &mut Vm, element: Ref, key: Value) -> Res<()> {
        if self.is_recursive && element.value().as_array().is_some() {
            if self.inside.contains(&element.address()) {
                return Err(vm.error("Recursion detected"));
            }
            vm.check_stack()?;
            self.inside.push(element.address());
            self.run(vm, &element)?;
            self.inside.pop();
        } else if self.extra.is_undef() {
            vm.call(&self.callback, [element.into(), key])?;
        } else {
            vm.call(&self.callback, [element.into(), key, self.extra.clone()])?;
        }
        Ok(())
    }
}

#[php("array_walk(object|array &$array, callable $callback, mixed $arg = UNKNOWN): true")]
fn array_walk(vm: &mut Vm, array: &Ref, callback: &Value, extra: &Value) -> Res<bool> {
    Walk::start(vm, array, callback, extra, false)
}

#[php("array_walk_recursive(object|array &$array, callable $callback, mixed $arg = UNKNOWN): true")]
fn array_walk_recursive(vm: &mut Vm, array: &Ref, callback: &Value, extra: &Value) -> Res<bool> {
    Walk::start(vm, array, callback, extra, true)
}
