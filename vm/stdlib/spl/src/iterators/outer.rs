//! `IteratorIterator`, whose state all its subclasses share, and the simplest of those.

use super::not_constructed;
use hathi_runtime::ops::ObjectIterator;
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};

php_class!(
    "class IteratorIterator implements OuterIterator {}",
    ClassHooks {
        flags: ClassFlags::NOT_CLONEABLE,
        delegate: Some(|this| this.native::<Outer>()?.inner()),
        ..ClassHooks::NONE
    }
);
php_class!("class LimitIterator extends IteratorIterator {}");
php_class!("class InfiniteIterator extends IteratorIterator {}");
php_class!("class NoRewindIterator extends IteratorIterator {}");

/// What a subclass adds to the state.
#[derive(Default)]
pub enum Kind {
    #[default]
    Plain,
    Limit {
        offset: i64,
        count: i64,
    },
    /// Resolved, and as it was given.
    Callback(Callable, Value),
    Caching(super::caching::Caching),
    Regex(super::regex::Regex),
    /// The `ArrayIterator` of the iterators.
    Append(Object),
}

#[derive(Default)]
pub struct Outer {
    /// The wrapped object, and its iterator.
    inner: RefCell<Option<(Object, ObjectIterator)>>,
    /// The key and the value that were fetched last.
    pub entry: RefCell<Option<(Value, Value)>>,
    pub position: Cell<i64>,
    pub kind: Kind,
}

impl NativeState for Outer {
    fn trace(&self, tracer: &mut Tracer) {
        self.inner
            .borrow()
            .iter()
            .flat_map(|(object, iterator)| [object, &iterator.0])
            .for_each(|object| tracer.object(object));
        self.entry.borrow().iter().flat_map(|(key, value)| [key, value]).for_each(|value| tracer.value(value));
        match &self.kind {
            Kind::Callback(callable, callback) => {
                callable.trace(tracer);
                tracer.value(callback);
            }
            Kind::Caching(caching) => caching.trace(tracer),
            Kind::Append(iterators) => tracer.object(iterators),
            Kind::Plain | Kind::Limit { .. } | Kind::Regex(_) => {}
        }
    }
}

#[inline]
pub fn outer<'a>(vm: &mut Vm, this: &'a Object) -> Res<&'a Outer> {
    this.native().ok_or_else(|| not_constructed(vm))
}

pub fn start(vm: &mut Vm, this: &Object, inner: Option<&Object>, kind: Kind) -> Res<()> {
    if this.native::<Outer>().is_some() {
        let class = vm.running_function().and_then(|method| method.scope).unwrap_or(this.class());
        return Err(vm.throw(
            "BadMethodCallException",
            format_args!("{class}::getIterator() must be called exactly once per instance"),
        ));
    }
    let outer = Outer { kind, ..Outer::default() };
    outer.wrap(vm, inner)?;
    this.set_native(Box::new(outer));
    Ok(())
}

impl Outer {
    pub fn wrap(&self, vm: &mut Vm, inner: Option<&Object>) -> Res<()> {
        self.inner.take();
        self.inner.replace(inner.map(|inner| Ok((inner.clone(), ObjectIterator::of(vm, inner)?))).transpose()?);
        Ok(())
    }

    pub fn inner(&self) -> Option<Object> {
        self.inner.borrow().as_ref().map(|inner| inner.0.clone())
    }

    /// Asks the inner iterator, if there is one. Iterators can be nested to any depth.
    #[inline]
    fn ask<T: Default>(&self, vm: &mut Vm, action: fn(&ObjectIterator, &mut Vm) -> Res<T>) -> Res<T> {
        let iterator = self.inner.borrow().as_ref().map(|inner| inner.1.clone());
        vm.check_stack()?;
        iterator.map_or_else(|| Ok(T::default()), |iterator| action(&iterator, vm))
    }

    pub fn call_inner(&self, vm: &mut Vm, method: &str) -> Res {
        self.inner().map_or(Ok(Value::NULL), |inner| vm.call_method(&inner, method, []))
    }

    pub fn has_entry(&self) -> bool {
        self.entry.borrow().is_some()
    }

    pub fn inner_valid(&self, vm: &mut Vm) -> Res<bool> {
        self.ask(vm, ObjectIterator::valid)
    }

    pub fn rewind(&self, vm: &mut Vm) -> Res<()> {
        self.entry.take();
        self.position.set(0);
        self.ask(vm, ObjectIterator::rewind)
    }

    /// Moves the inner iterator on, and keeps the fetched entry.
    pub fn step(&self, vm: &mut Vm) -> Res<()> {
        vm.poll()?;
        self.position.update(|position| position + 1);
        self.ask(vm, ObjectIterator::next)
    }

    pub fn next(&self, vm: &mut Vm) -> Res<()> {
        self.entry.take();
        self.step(vm)
    }

    /// Fetches an entry that is known to exist.
    pub fn take_entry(&self, vm: &mut Vm) -> Res<()> {
        let value = self.ask(vm, ObjectIterator::current)?;
        let key = self.ask(vm, ObjectIterator::key)?;
        self.entry.replace(Some((key, value)));
        Ok(())
    }

    /// Fetches the inner iterator's entry, if it has one.
    pub fn fetch(&self, vm: &mut Vm) -> Res<bool> {
        self.entry.take();
        Ok(self.inner_valid(vm)? && self.take_entry(vm).map(|()| true)?)
    }

    pub fn key_and_value(&self) -> Option<(Value, Value)> {
        self.entry.borrow().clone()
    }

    fn limits(&self) -> (i64, i64) {
        if let Kind::Limit { offset, count } = self.kind { (offset, count) } else { (0, -1) }
    }

    fn is_within_limit(&self, position: i64) -> bool {
        let (offset, count) = self.limits();
        count == -1 || position - offset < count
    }
}

#[php("IteratorIterator::__construct(Traversable $iterator, ?string $class = null)")]
fn construct(vm: &mut Vm, this: &Object, iterator: &Object, class: Option<&Str>) -> Res<()> {
    if iterator.class().is_a_builtin("iterator") {
        return start(vm, this, Some(iterator), Kind::Plain);
    }
    let class = class.map_or(Ok(Some(iterator.class())), |name| vm.load_class(name))?;
    let Some(class) = class.filter(|class| iterator.class().is_a(class) && class.is_a_builtin("traversable")) else {
        let problem = "Class to downcast to not found or not base class of or does not implement Traversable";
        return Err(vm.throw("LogicException", problem));
    };
    let inner = class.method("getiterator").map_or(Ok(iterator.into()), |method| vm.call_on(method, iterator, []))?;
    match inner.as_object().filter(|_| inner.is_iterable()) {
        Some(inner) => start(vm, this, Some(inner), Kind::Plain),
        None => Err(vm.throw(
            "LogicException",
            format_args!("{class}::getIterator() must return an object that implements Traversable"),
        )),
    }
}

#[php("FilterIterator::__construct(Iterator $iterator)")]
#[php("RecursiveFilterIterator::__construct(RecursiveIterator $iterator)")]
#[php("ParentIterator::__construct(RecursiveIterator $iterator)")]
#[php("InfiniteIterator::__construct(Iterator $iterator)")]
#[php("NoRewindIterator::__construct(Iterator $iterator)")]
fn construct_plain(vm: &mut Vm, this: &Object, iterator: &Object) -> Res<()> {
    start(vm, this, Some(iterator), Kind::Plain)
}

#[php("IteratorIterator::getInnerIterator(): ?Iterator", tentative)]
fn get_inner_iterator(vm: &mut Vm, this: &Object) -> Res<Option<Object>> {
    Ok(outer(vm, this)?.inner())
}

#[php("IteratorIterator::rewind(): void", tentative)]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    let outer = outer(vm, this)?;
    outer.rewind(vm)?;
    outer.fetch(vm).map(drop)
}

#[php("IteratorIterator::valid(): bool", tentative)]
#[php("AppendIterator::valid(): bool", tentative)]
fn valid(vm: &mut Vm, this: &Object) -> Res<bool> {
    Ok(outer(vm, this)?.has_entry())
}

#[php("IteratorIterator::key(): mixed", tentative)]
pub fn key(vm: &mut Vm, this: &Object) -> Res<Option<Value>> {
    Ok(outer(vm, this)?.entry.borrow().as_ref().map(|entry| entry.0.clone()))
}

#[php("IteratorIterator::current(): mixed", tentative)]
pub fn current(vm: &mut Vm, this: &Object) -> Res<Option<Value>> {
    Ok(outer(vm, this)?.entry.borrow().as_ref().map(|entry| entry.1.clone()))
}

#[php("IteratorIterator::next(): void", tentative)]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    let outer = outer(vm, this)?;
    outer.next(vm)?;
    outer.fetch(vm).map(drop)
}

#[php("LimitIterator::__construct(Iterator $iterator, int $offset = 0, int $limit = -1)")]
fn construct_limit(vm: &mut Vm, this: &Object, iterator: &Object, offset: i64, count: i64) -> Res<()> {
    if offset < 0 {
        return Err(vm.value_error(2, "must be greater than or equal to 0"));
    }
    if count < -1 {
        return Err(vm.value_error(3, "must be greater than or equal to -1"));
    }
    start(vm, this, Some(iterator), Kind::Limit { offset, count })
}

#[php("LimitIterator::rewind(): void", tentative)]
fn rewind_limit(vm: &mut Vm, this: &Object) -> Res<()> {
    let outer = outer(vm, this)?;
    outer.rewind(vm)?;
    seek(vm, this, outer.limits().0).map(drop)
}

#[php("LimitIterator::valid(): bool", tentative)]
fn valid_limit(vm: &mut Vm, this: &Object) -> Res<bool> {
    let outer = outer(vm, this)?;
    Ok(outer.is_within_limit(outer.position.get()) && outer.has_entry())
}

#[php("LimitIterator::next(): void", tentative)]
fn next_limit(vm: &mut Vm, this: &Object) -> Res<()> {
    let outer = outer(vm, this)?;
    outer.next(vm)?;
    if outer.is_within_limit(outer.position.get()) { outer.fetch(vm).map(drop) } else { Ok(()) }
}

#[php("LimitIterator::seek(int $offset): int", tentative)]
fn seek(vm: &mut Vm, this: &Object, target: i64) -> Res<i64> {
    let outer = outer(vm, this)?;
    let (offset, count) = outer.limits();
    outer.entry.take();
    if target < offset || !outer.is_within_limit(target) {
        let place = if target < offset {
            format!("below the offset {offset}")
        } else {
            format!("behind offset {offset} plus count {count}")
        };
        return Err(vm.throw("OutOfBoundsException", format_args!("Cannot seek to {target} which is {place}")));
    }
    if let Some(inner) =
        outer.inner().filter(|inner| target != outer.position.get() && inner.class().is_a_builtin("seekableiterator"))
    {
        vm.call_method(&inner, "seek", [target.into()])?;
        outer.position.set(target);
        return outer.fetch(vm).map(|_| target);
    }
    if target < outer.position.get() {
        outer.rewind(vm)?;
    }
    while outer.position.get() < target && outer.inner_valid(vm)? {
        outer.next(vm)?;
    }
    if outer.inner_valid(vm)? {
        outer.fetch(vm)?;
    }
    Ok(outer.position.get())
}

#[php("LimitIterator::getPosition(): int", tentative)]
fn get_position(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(outer(vm, this)?.position.get())
}

#[php("InfiniteIterator::next(): void", tentative)]
fn next_forever(vm: &mut Vm, this: &Object) -> Res<()> {
    next(vm, this)?;
    if valid(vm, this)? { Ok(()) } else { rewind(vm, this) }
}

#[php("NoRewindIterator::valid(): bool", tentative)]
fn inner_valid(vm: &mut Vm, this: &Object) -> Res<bool> {
    outer(vm, this)?.inner_valid(vm)
}

#[php("NoRewindIterator::key(): mixed", tentative)]
fn inner_key(vm: &mut Vm, this: &Object) -> Res {
    outer(vm, this)?.ask(vm, ObjectIterator::key)
}

#[php("NoRewindIterator::current(): mixed", tentative)]
fn inner_current(vm: &mut Vm, this: &Object) -> Res {
    outer(vm, this)?.ask(vm, ObjectIterator::current)
}

#[php("NoRewindIterator::next(): void", tentative)]
fn inner_next(vm: &mut Vm, this: &Object) -> Res<()> {
    outer(vm, this)?.step(vm)
}
