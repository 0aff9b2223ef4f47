//! `ArrayObject`, `ArrayIterator` and `RecursiveArrayIterator`.

pub mod backing;
mod elements;
mod iteration;
mod sorting;

use crate::support::{debug_info, load_properties, saved_properties};
use backing::{Backing, state};
use hathi_runtime::prelude::*;

const STD_PROP_LIST: i64 = 1;
const ARRAY_AS_PROPS: i64 = 2;
const PUBLIC_FLAGS: i64 = 0xffff;
/// Serialised among the flags when the elements are the object's own properties.
pub const IS_SELF: i64 = 1 << 24;

const HOOKS: ClassHooks = ClassHooks {
    compare: Some(compare),
    properties: Some(properties),
    read_property: Some(elements::read_property),
    write_property: Some(elements::write_property),
    element_ref: Some(elements::element_ref),
    has_element: Some(elements::has_element),
    is_element: Some(elements::names_element),
    ..ClassHooks::NONE
};

php_class!(
    "class ArrayObject implements IteratorAggregate, ArrayAccess, Serializable, Countable {
        const int STD_PROP_LIST = 1; const int ARRAY_AS_PROPS = 2;
    }",
    HOOKS
);
php_class!(
    "class ArrayIterator implements SeekableIterator, ArrayAccess, Serializable, Countable {
        const int STD_PROP_LIST = 1; const int ARRAY_AS_PROPS = 2;
    }",
    ClassHooks { created: Some(backing::mark_iterator), step: Some(iteration::step), ..HOOKS }
);
php_class!(
    "class RecursiveArrayIterator extends ArrayIterator implements RecursiveIterator { const int CHILD_ARRAYS_ONLY = 4; }"
);

fn is_iterator(object: &Object) -> bool {
    object.class().is_a_builtin("arrayiterator")
}

fn is_array_like(object: &Object) -> bool {
    is_iterator(object) || object.class().is_a_builtin("arrayobject")
}

fn compare(vm: &mut Vm, a: &Value, b: &Value) -> Res<Option<i32>> {
    let (Some(a), Some(b)) = (a.as_object().filter(|a| is_array_like(a)), b.as_object().filter(|b| is_array_like(b)))
    else {
        return Ok(None);
    };
    let (a, b) = (backing::to_array(vm, a)?, backing::to_array(vm, b)?);
    Ok(Some(vm.compare_arrays(&a, &b)?).filter(|&order| order != 0))
}

fn properties(vm: &mut Vm, object: &Object, purpose: Purpose) -> Res<Option<Array>> {
    let shows_elements =
        flags(object) & STD_PROP_LIST == 0 && matches!(purpose, Purpose::ArrayCast | Purpose::Export | Purpose::Json);
    shows_elements.then(|| backing::to_array(vm, object)).transpose()
}

fn check_not_sorting(vm: &mut Vm, this: &Object) -> Res<()> {
    if state(this).is_sorting.get() {
        Err(vm.error("Modification of ArrayObject during sorting is prohibited"))
    } else {
        Ok(())
    }
}

/// Without flags of its own, it takes those of another `ArrayObject`.
pub fn set_backing(vm: &mut Vm, this: &Object, source: &Value, own_flags: Option<i64>) -> Res<()> {
    let mut new_flags = own_flags.unwrap_or(0);
    let backing = match source.view() {
        View::Object(object) => {
            let class = if is_iterator(this) { "ArrayIterator" } else { "ArrayObject" };
            let reason = "as it allows violating class constraints and invariants";
            vm.complain(
                Level::Deprecated,
                format_args!("Using an object as a backing array for {class} is deprecated, {reason}"),
            )?;
            if object.is(this) {
                Backing::OwnProperties
            } else if is_array_like(object) {
                new_flags = own_flags.unwrap_or(flags(object));
                let is_circular = backing::chain(object).any(|link| link.is(this));
                if is_circular {
                    Backing::Array(backing::to_array(vm, object)?)
                } else {
                    Backing::Other(object.clone())
                }
            } else {
                check_has_plain_properties(vm, this, object)?;
                Backing::Properties(object.clone())
            }
        }
        _ => Backing::Array(source.as_array().cloned().unwrap_or_default()),
    };
    let state = state(this);
    state.backing.replace(backing);
    state.flags.update(|flags| flags | new_flags & PUBLIC_FLAGS);
    state.position.set(0);
    if is_iterator(this) {
        backing::watch(this);
    }
    Ok(())
}

fn check_has_plain_properties(vm: &mut Vm, this: &Object, object: &Object) -> Res<()> {
    let (class, own) = (object.class(), this.class());
    let message = if class.is_a_builtin("unitenum") {
        format!("Enums are not compatible with {own}")
    } else if class.is_a_builtin("splfixedarray") || class.is_a_builtin("dateinterval") {
        format!("Overloaded object of type {class} is not compatible with {own}")
    } else {
        return Ok(());
    };
    Err(vm.throw("InvalidArgumentException", message))
}

fn iterator_class(vm: &mut Vm, position: usize, name: &Str) -> Res<&'static Class> {
    let class = vm.load_class(name)?.filter(|class| class.is_a_builtin("arrayiterator"));
    class.ok_or_else(|| {
        vm.argument_error(
            "TypeError",
            position,
            format_args!("must be a class name derived from ArrayIterator, {name} given"),
        )
    })
}

#[php(
    "ArrayObject::__construct(object|array $array = [], int $flags = 0, string $iteratorClass = ArrayIterator::class)"
)]
#[php("ArrayIterator::__construct(object|array $array = [], int $flags = 0)")]
fn construct(vm: &mut Vm, call: &Call, this: &Object, array: &Value, flags: i64) -> Res<()> {
    if let Some(name) = call.arguments.get(2).and_then(Value::as_str) {
        state(this).iterator_class.set(Some(iterator_class(vm, 3, name)?));
    }
    if call.arguments.is_empty() {
        Ok(())
    } else {
        set_backing(vm, this, array, (call.arguments.len() > 1).then_some(flags))
    }
}

#[php("ArrayObject::getArrayCopy(): array", tentative)]
#[php("ArrayIterator::getArrayCopy(): array", tentative)]
fn get_array_copy(vm: &mut Vm, this: &Object) -> Res<Array> {
    backing::to_array(vm, this)
}

#[php("ArrayObject::count(): int", tentative, pure)]
#[php("ArrayIterator::count(): int", tentative, pure)]
fn count(this: &Object) -> usize {
    backing::len(this)
}

#[php("ArrayObject::getFlags(): int", tentative)]
#[php("ArrayIterator::getFlags(): int", tentative)]
fn flags(this: &Object) -> i64 {
    state(this).flags.get()
}

#[php("ArrayObject::setFlags(int $flags): void", tentative)]
#[php("ArrayIterator::setFlags(int $flags): void", tentative)]
fn set_flags(this: &Object, flags: i64) {
    state(this).flags.set(flags & PUBLIC_FLAGS);
}

#[php("ArrayObject::exchangeArray(object|array $array): array", tentative)]
fn exchange_array(vm: &mut Vm, this: &Object, array: &Value) -> Res<Array> {
    check_not_sorting(vm, this)?;
    let old = backing::to_array(vm, this)?;
    set_backing(vm, this, array, None).map(|()| old)
}

#[php("ArrayObject::getIterator(): Iterator", tentative)]
fn get_iterator(vm: &mut Vm, this: &Object) -> Res<Object> {
    let class = state(this).iterator_class.get().unwrap_or_else(|| vm.builtin_class("ArrayIterator"));
    let iterator = vm.instantiate(class)?;
    state(&iterator).backing.replace(Backing::Other(this.clone()));
    set_flags(&iterator, flags(this));
    backing::watch(&iterator);
    Ok(iterator)
}

#[php("ArrayObject::setIteratorClass(string $iteratorClass): void", tentative)]
fn set_iterator_class(vm: &mut Vm, this: &Object, name: &Str) -> Res<()> {
    state(this).iterator_class.set(Some(iterator_class(vm, 1, name)?));
    Ok(())
}

#[php("ArrayObject::getIteratorClass(): string", tentative)]
fn get_iterator_class(this: &Object) -> Value {
    state(this).iterator_class.get().map_or_else(|| "ArrayIterator".into(), |class| class.name.name.into())
}

/// The flags as they are serialised, and what holds the elements unless the object does.
pub fn saved_state(this: &Object) -> (i64, Option<Value>) {
    match &*state(this).backing.borrow() {
        Backing::Array(array) => (flags(this), Some(array.into())),
        Backing::Other(object) | Backing::Properties(object) => (flags(this), Some(object.into())),
        Backing::OwnProperties => (flags(this) | IS_SELF, None),
    }
}

pub fn restore_state(vm: &mut Vm, this: &Object, flags: i64, source: &Value) -> Res<()> {
    check_not_sorting(vm, this)?;
    set_flags(this, flags);
    if flags & IS_SELF != 0 {
        state(this).backing.replace(Backing::OwnProperties);
        return Ok(());
    }
    if source.as_array().is_none() && source.as_object().is_none() {
        return Err(vm.throw("InvalidArgumentException", "Passed variable is not an array or object"));
    }
    set_backing(vm, this, source, None)
}

#[php("ArrayObject::__serialize(): array", tentative)]
#[php("ArrayIterator::__serialize(): array", tentative)]
fn save(vm: &mut Vm, this: &Object) -> Res<Array> {
    let (flags, source) = saved_state(this);
    let class = state(this).iterator_class.get().filter(|class| class.name.key != "arrayiterator");
    let parts: [Value; 4] =
        [flags.into(), source.into(), saved_properties(vm, this)?.into(), class.map(|class| class.name.name).into()];
    Ok(parts.into_iter().collect())
}

#[php("ArrayObject::__unserialize(array $data): void", tentative)]
#[php("ArrayIterator::__unserialize(array $data): void", tentative)]
fn restore(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
    let [flags, source, properties, name] = [0, 1, 2, 3].map(|index| Value::from(data.get(index)));
    let is_complete = data.contains(1) && (name.is_null() || name.as_str().is_some());
    let (Some(flags), Some(properties), true) = (flags.as_int(), properties.as_array(), is_complete) else {
        return Err(vm.throw("Exception", "Incomplete or ill-typed serialization data"));
    };
    restore_state(vm, this, flags & !ARRAY_AS_PROPS, &source)?;
    load_properties(vm, this, properties)?;
    set_flags(this, flags);
    let Some(name) = name.as_str() else { return Ok(()) };
    let problem = match vm.load_class(name)? {
        None => "no such class exists",
        Some(class) if !class.is_a_builtin("iterator") => "this class does not implement the Iterator interface",
        Some(class) if !class.is_a_builtin("arrayiterator") => "this class is not derived from ArrayIterator",
        class => {
            state(this).iterator_class.set(class);
            return Ok(());
        }
    };
    Err(vm.throw(
        "InvalidArgumentException",
        format_args!("Cannot deserialize ArrayObject with iterator class '{name}'; {problem}"),
    ))
}

#[php("ArrayObject::__debugInfo(): array", tentative)]
#[php("ArrayIterator::__debugInfo(): array", tentative)]
fn debug(vm: &mut Vm, this: &Object) -> Res<Array> {
    let Some(source) = saved_state(this).1 else { return vm.property_table(this) };
    debug_info(vm, this, if is_iterator(this) { "ArrayIterator" } else { "ArrayObject" }, [("storage", source)])
}
