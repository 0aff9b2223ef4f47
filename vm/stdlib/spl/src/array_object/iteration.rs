//! The iterator methods of `ArrayIterator` and `RecursiveArrayIterator`.

use super::backing::{entry_from, position_from, state};
use super::flags;
use hathi_runtime::prelude::*;

const CHILD_ARRAYS_ONLY: i64 = 4;

#[inline(always)]
fn entry(this: &Object) -> Option<(usize, Value, Value)> {
    let position = &state(this).position;
    entry_from(this, position.get()).inspect(|entry| position.set(entry.0))
}

pub fn step(_: &mut Vm, this: &Object, has_started: bool, _: bool) -> Res<Option<(Value, Value)>> {
    if has_started {
        next(this)
    } else {
        rewind(this)
    }
    Ok(entry(this).map(|(_, key, value)| (key, value)))
}

#[php("ArrayIterator::rewind(): void", tentative)]
fn rewind(this: &Object) {
    state(this).position.set(0);
}

#[php("ArrayIterator::current(): mixed", tentative, pure)]
fn current(this: &Object) -> Option<Value> {
    entry(this).map(|entry| entry.2)
}

#[php("ArrayIterator::key(): string|int|null", tentative, pure)]
fn key(this: &Object) -> Option<Value> {
    entry(this).map(|entry| entry.1)
}

#[php("ArrayIterator::next(): void", tentative)]
fn next(this: &Object) {
    let position = &state(this).position;
    position_from(this, position.get()).inspect(|found| position.set(found + 1));
}

#[php("ArrayIterator::valid(): bool", tentative, pure)]
fn valid(this: &Object) -> bool {
    let position = &state(this).position;
    position_from(this, position.get()).inspect(|&found| position.set(found)).is_some()
}

#[php("ArrayIterator::seek(int $offset): void", tentative)]
fn seek(vm: &mut Vm, this: &Object, offset: i64) -> Res<()> {
    if offset >= 0 {
        rewind(this);
        (0..offset).take_while(|_| valid(this)).for_each(|_| next(this));
        if valid(this) {
            return Ok(());
        }
    }
    Err(vm.throw("OutOfBoundsException", format_args!("Seek position {offset} is out of range")))
}

#[php("RecursiveArrayIterator::hasChildren(): bool", tentative)]
fn has_children(this: &Object) -> bool {
    current(this).is_some_and(|value| {
        value.as_array().is_some() || value.as_object().is_some() && flags(this) & CHILD_ARRAYS_ONLY == 0
    })
}

#[php("RecursiveArrayIterator::getChildren(): ?RecursiveArrayIterator", tentative)]
fn get_children(vm: &mut Vm, this: &Object) -> Res<Option<Object>> {
    let Some(value) = current(this) else { return Ok(None) };
    match value.as_object() {
        Some(_) if flags(this) & CHILD_ARRAYS_ONLY != 0 => Ok(None),
        Some(child) if child.class().is_a(this.class()) => Ok(Some(child.clone())),
        _ => vm.construct(this.class(), [value, flags(this).into()]).map(Some),
    }
}
