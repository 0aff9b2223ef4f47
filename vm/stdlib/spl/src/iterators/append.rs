//! `AppendIterator`.

use super::not_constructed;
use super::outer::{self, Kind, Outer, start};
use hathi_runtime::prelude::*;

php_class!("class AppendIterator extends IteratorIterator {}");

struct Chain<'a> {
    outer: &'a Outer,
    iterators: &'a Object,
}

impl<'a> Chain<'a> {
    fn of(vm: &mut Vm, this: &'a Object) -> Res<Self> {
        let outer = outer::outer(vm, this)?;
        if let Kind::Append(iterators) = &outer.kind { Ok(Self { outer, iterators }) } else { Err(not_constructed(vm)) }
    }

    fn ask(&self, vm: &mut Vm, method: &str) -> Res {
        vm.call_method(self.iterators, method, [])
    }

    /// Starts on the iterator that the list is at. False at the end of the list.
    fn enter(&self, vm: &mut Vm) -> Res<bool> {
        let inner = Some(self.ask(vm, "current")?).filter(Value::is_iterable).and_then(Value::into_object);
        self.outer.wrap(vm, inner.as_ref())?;
        self.outer.rewind(vm).map(|()| inner.is_some())
    }

    fn fetch(&self, vm: &mut Vm) -> Res<()> {
        while !self.outer.fetch(vm)? {
            self.ask(vm, "next")?;
            if !self.enter(vm)? {
                break;
            }
        }
        Ok(())
    }
}

#[php("AppendIterator::__construct()")]
fn construct(vm: &mut Vm, this: &Object) -> Res<()> {
    let class = vm.builtin_class("ArrayIterator");
    let iterators = vm.instantiate(class)?;
    start(vm, this, None, Kind::Append(iterators))
}

#[php("AppendIterator::append(Iterator $iterator): void", tentative)]
fn append(vm: &mut Vm, this: &Object, iterator: &Object) -> Res<()> {
    let chain = Chain::of(vm, this)?;
    let is_used_up = chain.ask(vm, "valid")?.is_truthy() && !chain.outer.inner_valid(vm)?;
    vm.call_method(chain.iterators, "append", [iterator.into()])?;
    if is_used_up {
        chain.ask(vm, "next")?;
    }
    if !chain.outer.inner_valid(vm)? && chain.enter(vm)? { chain.fetch(vm) } else { Ok(()) }
}

#[php("AppendIterator::rewind(): void", tentative)]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    let chain = Chain::of(vm, this)?;
    chain.ask(vm, "rewind")?;
    if chain.enter(vm)? { chain.fetch(vm) } else { Ok(()) }
}

#[php("AppendIterator::current(): mixed", tentative)]
fn current(vm: &mut Vm, this: &Object) -> Res<Option<Value>> {
    outer::outer(vm, this)?.fetch(vm)?;
    outer::current(vm, this)
}

#[php("AppendIterator::next(): void", tentative)]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    let chain = Chain::of(vm, this)?;
    if chain.outer.inner_valid(vm)? {
        chain.outer.next(vm)?;
    }
    chain.fetch(vm)
}

#[php("AppendIterator::getIteratorIndex(): ?int", tentative)]
fn get_iterator_index(vm: &mut Vm, this: &Object) -> Res {
    Chain::of(vm, this)?.ask(vm, "key")
}

#[php("AppendIterator::getArrayIterator(): ArrayIterator", tentative)]
fn get_array_iterator(vm: &mut Vm, this: &Object) -> Res<Object> {
    Ok(Chain::of(vm, this)?.iterators.clone())
}
