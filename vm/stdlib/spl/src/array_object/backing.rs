//! Where an `ArrayObject` or `ArrayIterator` keeps its elements: in an array, in another such object, or in the
//! properties of any object. For properties, positions count through the slots and then the dynamic properties.

use hathi_runtime::ops::mangle;
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

#[derive(Clone)]
pub enum Backing {
    Array(Array),
    /// Another `ArrayObject` or `ArrayIterator`. Such links never form a circle.
    Other(Object),
    Properties(Object),
    OwnProperties,
}

impl Default for Backing {
    fn default() -> Self {
        Self::Array(Array::new())
    }
}

#[derive(Default)]
pub struct State {
    pub backing: RefCell<Backing>,
    pub flags: Cell<i64>,
    pub position: Cell<usize>,
    pub iterator_class: Cell<Option<&'static Class>>,
    pub is_sorting: Cell<bool>,
    /// The id of the object, if it is an `ArrayIterator`.
    iterator_id: Cell<Option<u32>>,
    /// Shared by whatever has a position in these elements. While it is shared, positions must not move.
    pub watchers: Rc<()>,
    pub watching: RefCell<Option<Rc<()>>>,
}

impl NativeState for State {
    fn trace(&self, tracer: &mut Tracer) {
        match &*self.backing.borrow() {
            Backing::Array(array) => tracer.array(array),
            Backing::Other(object) | Backing::Properties(object) => tracer.object(object),
            Backing::OwnProperties => {}
        }
    }

    /// As on PHP, the clone of an iterator shares its elements, and that of an `ArrayObject` copies them.
    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        let (backing, watching) = (self.backing.borrow().clone(), self.watching.clone());
        let backing = match (backing, self.iterator_id.get().and_then(Object::with_id)) {
            (Backing::OwnProperties, _) => Backing::OwnProperties,
            (_, Some(original)) => Backing::Other(original),
            (backing, None) if watching.borrow().is_some() => backing,
            (Backing::Other(other), None) => Backing::Array(with(&other, |array, _| array.clone(), copy_properties)),
            (Backing::Properties(owner), None) => Backing::Array(copy_properties(&owner)),
            (array, None) => array,
        };
        let (flags, iterator_class) = (self.flags.clone(), self.iterator_class.clone());
        Some(Box::new(Self { backing: backing.into(), flags, iterator_class, watching, ..Self::default() }))
    }
}

pub fn mark_iterator(_: &mut Vm, iterator: &Object) -> Res<()> {
    state(iterator).iterator_id.set(Some(iterator.id()));
    Ok(())
}

/// A copy of an object's properties, with their names mangled.
fn copy_properties(owner: &Object) -> Array {
    let mut table = Array::new();
    for (property, value) in owner.class().slots.iter().zip(owner.slots()).filter(|slot| !slot.1.is_undef()) {
        table.set(&mangle(property), value.clone_element());
    }
    for (key, value) in owner.dynamic_properties().iter().flat_map(|dynamic| dynamic.iter_with_refs()) {
        table.set(&key.to_str(), value.clone_element());
    }
    table
}

#[inline(always)]
pub fn state(object: &Object) -> &State {
    object.state()
}

/// The object, and each that it gets its elements from.
pub fn chain(object: &Object) -> impl Iterator<Item = Object> {
    std::iter::successors(Some(object.clone()), |object| match &*state(object).backing.borrow() {
        Backing::Other(other) => Some(other.clone()),
        _ => None,
    })
}

fn root(object: &Object) -> Object {
    chain(object).last().unwrap_or_else(|| object.clone())
}

/// Runs one of two actions on the elements. Neither may run PHP.
#[inline(always)]
fn with<R>(
    object: &Object,
    on_array: impl FnOnce(&mut Array, &State) -> R,
    on_properties: impl FnOnce(&Object) -> R,
) -> R {
    let own = state(object);
    if let Backing::Array(array) = &mut *own.backing.borrow_mut() {
        return on_array(array, own);
    }
    with_others(object, on_array, on_properties)
}

fn with_others<R>(
    object: &Object,
    on_array: impl FnOnce(&mut Array, &State) -> R,
    on_properties: impl FnOnce(&Object) -> R,
) -> R {
    let mut object = object.clone();
    loop {
        let state = state(&object);
        let other = match &mut *state.backing.borrow_mut() {
            Backing::Array(array) => return on_array(array, state),
            Backing::Properties(owner) => return on_properties(owner),
            Backing::OwnProperties => return on_properties(&object),
            Backing::Other(other) => other.clone(),
        };
        object = other;
    }
}

/// The object whose properties are the elements, if they are properties.
pub fn property_owner(object: &Object) -> Option<Object> {
    with(object, |_, _| None, |owner| Some(owner.clone()))
}

/// Keeps positions from moving while the object lives.
pub fn watch(object: &Object) {
    state(object).watching.replace(Some(state(&root(object)).watchers.clone()));
}

fn slot_named(owner: &Object, name: &Str) -> Option<usize> {
    owner.class().slots.iter().position(|property| mangle(property) == *name)
}

/// Gives a reference as it is.
#[inline]
pub fn get(object: &Object, key: Key) -> Option<Value> {
    with(
        object,
        |array, _| array.get_with_ref(key).map(Peek::owned),
        |owner| match (slot_named(owner, &key.to_str()), owner.dynamic_properties()) {
            (Some(slot), _) => Some(owner.slots()[slot].clone()).filter(|value| !value.is_undef()),
            (None, dynamic) => dynamic?.get_with_ref(Key::Str(&key.to_str())).map(Peek::owned),
        },
    )
}

#[inline]
fn grow<R>(array: &mut Array, state: &State, change: impl FnOnce(&mut Array) -> R) -> R {
    if Rc::strong_count(&state.watchers) == 1 {
        return change(array);
    }
    array.set_pinned(true);
    let result = change(array);
    array.set_pinned(false);
    result
}

/// Breaks any reference that was there.
#[inline]
pub fn set(object: &Object, key: Key, value: &Value) {
    with(
        object,
        |array, state| grow(array, state, |array| array.set(key, value)),
        |owner| match slot_named(owner, &key.to_str()) {
            Some(slot) => owner.set_slot(slot, value),
            None => owner.set_dynamic(&key.to_str(), value),
        },
    );
}

/// The key that an append uses.
pub fn next_key(object: &Object) -> Option<i64> {
    with(object, |array, _| array.next_key(), |owner| (0..).find(|&index| !has_dynamic(owner, &Str::from_int(index))))
}

fn has_dynamic(owner: &Object, name: &Str) -> bool {
    owner.dynamic_properties().is_some_and(|dynamic| dynamic.contains(Key::Str(name)))
}

pub fn remove(vm: &mut Vm, object: &Object, key: Key) -> Res<()> {
    let remove_element = |array: &mut Array, state: &State| {
        grow(array, state, |array| array.remove(key));
        None
    };
    let Some(owner) = with(object, remove_element, |owner| Some(owner.clone())) else { return Ok(()) };
    let name = key.to_str();
    match slot_named(&owner, &name) {
        Some(slot) => owner.set_slot(slot, Value::UNDEF),
        None if has_dynamic(&owner, &name) => vm.unset_property(&owner, &name, Access::PUBLIC)?,
        None => {}
    }
    Ok(())
}

fn visible_properties(owner: &Object, start: usize) -> impl Iterator<Item = (usize, Value, Value)> {
    let slots = owner.slots().len();
    let end = slots + owner.dynamic_properties().map_or(0, Array::end);
    (start..end).filter_map(move |position| {
        let (name, value) = match position.checked_sub(slots) {
            None => (mangle(owner.class().slots[position]), owner.slots()[position].plain().clone()),
            Some(at) => {
                let dynamic = owner.dynamic_properties()?;
                let value = dynamic.value_at(at)?.plain().owned();
                (dynamic.key_at(at).to_str(), value)
            }
        };
        (!value.is_undef() && !name.starts_with(b"\0")).then(|| (position, name.into(), value))
    })
}

/// The position of the first element from `start` on.
#[inline]
pub fn position_from(object: &Object, start: usize) -> Option<usize> {
    with(object, |array, _| array.position_from(start), |owner| Some(visible_properties(owner, start).next()?.0))
}

/// The position, key and value of the first element from `start` on.
#[inline(always)]
pub fn entry_from(object: &Object, start: usize) -> Option<(usize, Value, Value)> {
    with(
        object,
        #[inline(always)]
        |array, _| {
            let position = array.position_from(start)?;
            Some((position, array.key_at(position).into(), array.value_at(position)?.plain().owned()))
        },
        |owner| visible_properties(owner, start).next(),
    )
}

pub fn len(object: &Object) -> usize {
    with(object, |array, _| array.len(), |owner| visible_properties(owner, 0).count())
}

pub fn to_array(vm: &mut Vm, object: &Object) -> Res<Array> {
    with(object, |array, _| Ok(array.clone()), |owner| Err(owner.clone())).or_else(|owner| vm.property_table(&owner))
}

/// Takes the same elements in a new order. Declared properties keep theirs.
pub fn reorder(vm: &mut Vm, object: &Object, sorted: &Array) -> Res<()> {
    with(object, |array, _| *array = sorted.clone(), |_| ());
    let Some(owner) = property_owner(object) else { return Ok(()) };
    for (key, value) in sorted.iter_with_refs().filter(|(key, _)| has_dynamic(&owner, &key.to_str())) {
        remove(vm, object, key)?;
        set(object, key, &value);
    }
    Ok(())
}
