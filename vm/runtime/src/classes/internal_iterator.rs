//! `InternalIterator`, the iterator that built-in classes give out when they have no class of their own for it.

use crate::prelude::*;
use std::cell::Cell;

/// An iteration written in Rust.
pub trait NativeIterator: 'static {
    fn rewind(&self, vm: &mut Vm) -> Res<()>;
    fn valid(&self, vm: &mut Vm) -> Res<bool>;
    fn current(&self, vm: &mut Vm) -> Res;
    fn key(&self, vm: &mut Vm) -> Res;
    fn next(&self, vm: &mut Vm) -> Res<()>;
    /// As [`NativeState::trace`].
    fn trace(&self, tracer: &mut Tracer);

    /// One round of `foreach`, without a dynamic call for each part.
    fn step(&self, vm: &mut Vm, has_started: bool, wants_key: bool) -> Res<Option<(Value, Value)>> {
        if has_started { self.next(vm) } else { self.rewind(vm) }?;
        if !self.valid(vm)? {
            return Ok(None);
        }
        let value = self.current(vm)?.into_plain();
        Ok(Some((if wants_key { self.key(vm)? } else { Value::NULL }, value)))
    }

    /// The current value for `foreach` by reference, which is refused if this gives `None`.
    fn current_ref(&self) -> Option<Value> {
        None
    }
}

struct State {
    iterator: Box<dyn NativeIterator>,
    is_rewound: Cell<bool>,
}

impl NativeState for State {
    fn trace(&self, tracer: &mut Tracer) {
        self.iterator.trace(tracer);
    }
}

php_class!(
    "final class InternalIterator implements Iterator {}",
    ClassHooks { step: Some(step), ..ClassHooks::OPAQUE }
);

impl Vm {
    pub fn internal_iterator(&mut self, iterator: impl NativeIterator) -> Res<Object> {
        self.new_native("InternalIterator", State { iterator: Box::new(iterator), is_rewound: Cell::new(false) })
    }
}

pub(crate) fn current_ref(object: &Object) -> Option<Value> {
    object.native::<State>()?.iterator.current_ref()
}

fn started<'a>(vm: &mut Vm, this: &'a Object) -> Res<&'a dyn NativeIterator> {
    let state = this.native::<State>();
    let state = state.ok_or_else(|| vm.error("The InternalIterator object has not been properly initialized"))?;
    if !state.is_rewound.replace(true) {
        state.iterator.rewind(vm)?;
    }
    Ok(&*state.iterator)
}

fn step(vm: &mut Vm, this: &Object, has_started: bool, wants_key: bool) -> Res<Option<(Value, Value)>> {
    this.native::<State>().inspect(|state| state.is_rewound.set(true));
    started(vm, this)?.step(vm, has_started, wants_key)
}

#[php("private InternalIterator::__construct()")]
fn construct(vm: &mut Vm) -> Res<()> {
    Err(vm.error("Cannot manually construct InternalIterator"))
}

#[php("public InternalIterator::current(): mixed")]
fn current(vm: &mut Vm, this: &Object) -> Res {
    started(vm, this)?.current(vm)
}

#[php("public InternalIterator::key(): mixed")]
fn key(vm: &mut Vm, this: &Object) -> Res {
    started(vm, this)?.key(vm)
}

#[php("public InternalIterator::next(): void")]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    started(vm, this)?.next(vm)
}

#[php("public InternalIterator::valid(): bool")]
fn valid(vm: &mut Vm, this: &Object) -> Res<bool> {
    started(vm, this)?.valid(vm)
}

#[php("public InternalIterator::rewind(): void")]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    this.native::<State>().inspect(|state| state.is_rewound.set(true));
    started(vm, this)?.rewind(vm)
}
