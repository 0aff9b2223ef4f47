//! `WeakReference` and `WeakMap`. Both know an object by its id, and hear when it is freed.

use foldhash::HashMap;
use hathi_runtime::ops::NativeIterator;
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// For each object, the id of its one `WeakReference`.
#[derive(Default)]
struct References(RefCell<HashMap<u32, u32>>);

impl WeakObserver for References {
    fn forget(&self, id: u32) {
        self.0.borrow_mut().remove(&id);
    }
}

struct Reference {
    all: Rc<References>,
    id: u32,
    target: u32,
}

impl Reference {
    fn is_live(&self) -> bool {
        self.all.0.borrow().get(&self.target) == Some(&self.id)
    }
}

impl NativeState for Reference {}

impl Drop for Reference {
    fn drop(&mut self) {
        if self.is_live() {
            self.all.forget(self.target);
        }
    }
}

php_class!(
    "final class WeakReference {}",
    ClassHooks {
        properties: Some(|_, this, purpose| Ok(
            (purpose == Purpose::Debug).then(|| Array::from_pairs([("object", get(this))]))
        )),
        ..ClassHooks::OPAQUE
    }
);

#[php("public WeakReference::__construct()")]
fn construct(vm: &mut Vm) -> Res<()> {
    Err(vm.error("Direct instantiation of WeakReference is not allowed, use WeakReference::create instead"))
}

#[php("public static WeakReference::create(object $object): WeakReference")]
fn create(vm: &mut Vm, call: &Call, target: &Object) -> Res<Object> {
    let all = vm.local::<Rc<References>>().clone();
    if let Some(known) = all.0.borrow().get(&target.id()).and_then(|&id| Object::with_id(id)) {
        return Ok(known);
    }
    let reference = vm.instantiate(call.called_class())?;
    target.observe(&all);
    all.0.borrow_mut().insert(target.id(), reference.id());
    reference.set_native(Box::new(Reference { all, id: reference.id(), target: target.id() }));
    Ok(reference)
}

#[php("public WeakReference::get(): ?object")]
fn get(this: &Object) -> Option<Object> {
    this.native::<Reference>()
        .filter(|reference| reference.is_live())
        .and_then(|reference| Object::with_id(reference.target))
}

/// Values by the id of their key.
#[derive(Default)]
struct Entries {
    values: RefCell<Array>,
    /// While there are iterators, positions must not move.
    iterators: Cell<usize>,
}

impl Entries {
    /// What `change` gives back is dropped only after the borrow ends, since that may free another key.
    fn change<R>(&self, change: impl FnOnce(&mut Array) -> R) -> R {
        let mut values = self.values.borrow_mut();
        values.set_pinned(self.iterators.get() > 0);
        change(&mut values)
    }
}

impl WeakObserver for Entries {
    fn forget(&self, id: u32) {
        drop(self.change(|values| values.remove(i64::from(id))));
    }
}

#[derive(Default)]
struct Map(Rc<Entries>);

fn key_object(key: Key) -> Option<Object> {
    if let Key::Int(id) = key { Object::with_id(id as u32) } else { None }
}

impl NativeState for Map {
    fn trace(&self, tracer: &mut Tracer) {
        for (key, value) in self.0.values.borrow().iter_with_refs() {
            if let Key::Int(id) = key {
                tracer.weak_entry(id as u32, &value);
            }
        }
    }

    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        let copy = Rc::new(Entries { values: RefCell::new(self.0.values.borrow().copy(0)), ..Entries::default() });
        copy.values.borrow().keys().filter_map(key_object).for_each(|key| key.observe(&copy));
        Some(Box::new(Self(copy)))
    }
}

php_class!(
    "final class WeakMap implements ArrayAccess, IteratorAggregate, Countable {}",
    ClassHooks {
        flags: ClassFlags::FORBIDS_DYNAMIC_PROPERTIES.union(ClassFlags::NOT_SERIALIZABLE),
        properties: Some(list_entries),
        element_ref: Some(element_ref),
        refuses_append: Some("Cannot append to WeakMap"),
        ..ClassHooks::NONE
    }
);

fn entries(map: &Object) -> &Rc<Entries> {
    &map.state::<Map>().0
}

fn list_entries(_: &mut Vm, map: &Object, purpose: Purpose) -> Res<Option<Array>> {
    let entry = |(key, value): (Key, Peek)| {
        Array::from_pairs([("key", key_object(key).into()), ("value", value.clone_element())])
    };
    Ok((purpose == Purpose::Debug).then(|| entries(map).values.borrow().iter_with_refs().map(entry).collect()))
}

fn key_of<'a>(vm: &mut Vm, key: &'a Value) -> Res<(&'a Object, i64)> {
    key.as_object().map(|key| (key, key.id().into())).ok_or_else(|| vm.type_error("WeakMap key must be an object"))
}

fn element_ref(vm: &mut Vm, map: &Object, key: Option<&Value>) -> Res<Option<Value>> {
    let key = key.ok_or_else(|| vm.error("Cannot append to WeakMap"))?;
    offset_get(vm, map, key)?;
    let (_, id) = key_of(vm, key)?;
    Ok(Some(entries(map).change(|values| values.slot(id).make_ref().into())))
}

#[php("public WeakMap::offsetGet($object): mixed")]
fn offset_get(vm: &mut Vm, this: &Object, key: &Value) -> Res {
    let (key, id) = key_of(vm, key)?;
    let value = entries(this).values.borrow().get(id).map(Peek::owned);
    value.ok_or_else(|| vm.error(format_args!("Object {}#{id} not contained in WeakMap", key.class())))
}

#[php("public WeakMap::offsetSet($object, mixed $value): void")]
fn offset_set(vm: &mut Vm, this: &Object, key: &Value, value: &Value) -> Res<()> {
    let (key, id) = key_of(vm, key)?;
    key.observe(entries(this));
    drop(entries(this).change(|values| values.slot(id).replace(value.clone())));
    Ok(())
}

#[php("public WeakMap::offsetExists($object): bool")]
fn offset_exists(vm: &mut Vm, this: &Object, key: &Value) -> Res<bool> {
    let (_, id) = key_of(vm, key)?;
    Ok(entries(this).values.borrow().get(id).is_some_and(|value| !value.is_null()))
}

#[php("public WeakMap::offsetUnset($object): void")]
fn offset_unset(vm: &mut Vm, this: &Object, key: &Value) -> Res<()> {
    key_of(vm, key).map(|(key, _)| entries(this).forget(key.id()))
}

#[php("public WeakMap::count(): int")]
fn count(this: &Object) -> usize {
    entries(this).values.borrow().len()
}

struct MapIterator {
    map: Object,
    entries: Rc<Entries>,
    position: Cell<usize>,
}

impl MapIterator {
    fn position(&self) -> Option<usize> {
        self.entries.values.borrow().position_from(self.position.get()).inspect(|&position| self.position.set(position))
    }
}

impl Drop for MapIterator {
    fn drop(&mut self) {
        self.entries.iterators.update(|count| count - 1);
    }
}

impl NativeIterator for MapIterator {
    fn rewind(&self, _: &mut Vm) -> Res<()> {
        self.position.set(0);
        Ok(())
    }

    fn valid(&self, _: &mut Vm) -> Res<bool> {
        Ok(self.position().is_some())
    }

    fn current(&self, _: &mut Vm) -> Res {
        Ok(self
            .position()
            .and_then(|position| self.entries.values.borrow().value_at(position).map(|value| value.plain().owned()))
            .into())
    }

    fn current_ref(&self) -> Option<Value> {
        Some(self.position().map(|position| self.entries.change(|values| values.slot_at(position).make_ref())).into())
    }

    fn key(&self, _: &mut Vm) -> Res {
        Ok(self.position().and_then(|position| key_object(self.entries.values.borrow().key_at(position))).into())
    }

    fn next(&self, _: &mut Vm) -> Res<()> {
        self.position().inspect(|position| self.position.set(position + 1));
        Ok(())
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.object(&self.map);
    }
}

#[php("public WeakMap::getIterator(): Iterator")]
fn get_iterator(vm: &mut Vm, this: &Object) -> Res<Object> {
    entries(this).iterators.update(|count| count + 1);
    vm.internal_iterator(MapIterator { map: this.clone(), entries: entries(this).clone(), position: Cell::new(0) })
}
