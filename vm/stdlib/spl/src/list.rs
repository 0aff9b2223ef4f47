//! `SplDoublyLinkedList`, `SplQueue` and `SplStack`, kept in a ring buffer.

use crate::support::{debug_info, load_properties, reserve_next, saved_properties};
use hathi_runtime::Charge;
use hathi_runtime::ops::NativeIterator;
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

const DELETE: i64 = 1;
const LIFO: i64 = 2;
/// The direction may not change.
const FROZEN: i64 = 4;

const HOOKS: ClassHooks = ClassHooks { iterator: Some(own_iterator), ..ClassHooks::NONE };

php_class!(
    "class SplDoublyLinkedList implements Iterator, Countable, ArrayAccess, Serializable {
        const int IT_MODE_LIFO = 2; const int IT_MODE_FIFO = 0; const int IT_MODE_DELETE = 1; const int IT_MODE_KEEP = 0;
    }",
    HOOKS
);
php_class!(
    "class SplQueue extends SplDoublyLinkedList {}",
    ClassHooks { created: Some(|_, queue| start(queue, FROZEN)), ..HOOKS }
);
php_class!(
    "class SplStack extends SplDoublyLinkedList {}",
    ClassHooks { created: Some(|_, stack| start(stack, FROZEN | LIFO)), ..HOOKS }
);

fn start(object: &Object, flags: i64) -> Res<()> {
    list(object).flags.set(flags);
    Ok(())
}

/// The element that the iteration is at. It follows that element as others come and go.
#[derive(Clone, Copy, Default, PartialEq)]
enum Cursor {
    #[default]
    Done,
    At(usize),
    /// The element was popped or shifted.
    Gone,
}

#[derive(Default)]
struct Position {
    cursor: Cell<Cursor>,
    key: Cell<i64>,
}

#[derive(Default)]
pub struct List {
    pub items: RefCell<VecDeque<Value>>,
    pub flags: Cell<i64>,
    charge: Charge,
    own: Position,
    /// The positions of the `foreach` loops over it.
    loops: RefCell<Vec<Weak<Position>>>,
}

impl NativeState for List {
    fn trace(&self, tracer: &mut Tracer) {
        self.items.borrow().iter().for_each(|item| tracer.value(item));
    }

    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        let copy = Self {
            items: self.items.clone(),
            flags: self.flags.clone(),
            charge: self.charge.clone(),
            ..Self::default()
        };
        copy.own.cursor.set(copy.cursor_at(0));
        Some(Box::new(copy))
    }
}

#[inline(always)]
pub fn list(object: &Object) -> &List {
    object.state()
}

impl List {
    fn len(&self) -> usize {
        self.items.borrow().len()
    }

    fn is_lifo(&self) -> bool {
        self.flags.get() & LIFO != 0
    }

    fn cursor_at(&self, index: usize) -> Cursor {
        if index < self.len() { Cursor::At(index) } else { Cursor::Done }
    }

    #[inline]
    fn insert(&self, vm: &mut Vm, index: usize, value: &Value) -> Res<()> {
        let mut items = self.items.borrow_mut();
        if index == items.len() {
            items.push_back(value.clone())
        } else {
            items.insert(index, value.clone())
        }
        self.move_cursors(|at| Cursor::At(at + usize::from(at >= index)));
        let (len, capacity) = (items.len(), items.capacity());
        drop(items);
        reserve_next::<Value>(vm, &self.charge, len, capacity)
    }

    #[inline(always)]
    fn removed(&self, index: usize, if_current: Cursor) {
        self.move_cursors(|at| if at == index { if_current } else { Cursor::At(at - usize::from(at > index)) });
    }

    #[inline(always)]
    fn move_cursors(&self, moved: impl Fn(usize) -> Cursor) {
        let follow = |position: &Position| {
            if let Cursor::At(at) = position.cursor.get() {
                position.cursor.set(moved(at));
            }
        };
        follow(&self.own);
        self.loops.borrow().iter().filter_map(Weak::upgrade).for_each(|position| follow(&position));
    }

    #[inline]
    pub fn pop(&self) -> Option<Value> {
        let value = self.items.borrow_mut().pop_back()?;
        self.removed(self.len(), Cursor::Gone);
        Some(value)
    }

    #[inline]
    fn shift(&self) -> Option<Value> {
        let value = self.items.borrow_mut().pop_front()?;
        self.removed(0, Cursor::Gone);
        Some(value)
    }

    /// Offsets count in the direction of iteration.
    fn index(&self, offset: i64) -> Option<usize> {
        let offset = usize::try_from(offset).ok().filter(|&offset| offset < self.len())?;
        Some(if self.is_lifo() { self.len() - 1 - offset } else { offset })
    }

    fn rewind(&self, position: &Position, flags: i64) {
        position.key.set(if flags & LIFO != 0 { self.len() as i64 - 1 } else { 0 });
        position.cursor.set(self.cursor_at(position.key.get() as usize));
    }

    fn current(&self, position: &Position) -> Option<Value> {
        let Cursor::At(at) = position.cursor.get() else { return None };
        self.items.borrow().get(at).cloned()
    }

    fn step(&self, position: &Position, flags: i64) {
        let (backward, deletes) = (flags & LIFO != 0, flags & DELETE != 0);
        position.cursor.set(match position.cursor.get() {
            Cursor::Done => return,
            Cursor::Gone => Cursor::Done,
            Cursor::At(at) => self.cursor_at(if backward { at.wrapping_sub(1) } else { at + 1 }),
        });
        position.key.update(|key| key + if backward { -1 } else { i64::from(!deletes) });
        if deletes {
            drop(if backward { self.pop() } else { self.shift() });
        }
    }
}

/// A `foreach`, which keeps the mode that it started with.
struct Loop {
    object: Object,
    position: Rc<Position>,
    flags: i64,
}

fn own_iterator(vm: &mut Vm, object: &Object) -> Res<Option<Object>> {
    if ["rewind", "valid", "current", "key", "next"].iter().any(|key| crate::support::overridden(object, key).is_some())
    {
        return Ok(None);
    }
    let (list, position) = (list(object), Rc::<Position>::default());
    list.loops.borrow_mut().retain(|other| other.strong_count() > 0);
    list.loops.borrow_mut().push(Rc::downgrade(&position));
    vm.internal_iterator(Loop { object: object.clone(), position, flags: list.flags.get() }).map(Some)
}

impl NativeIterator for Loop {
    fn rewind(&self, _: &mut Vm) -> Res<()> {
        list(&self.object).rewind(&self.position, self.flags);
        Ok(())
    }

    fn valid(&self, _: &mut Vm) -> Res<bool> {
        Ok(self.position.cursor.get() != Cursor::Done)
    }

    fn current(&self, _: &mut Vm) -> Res {
        Ok(list(&self.object).current(&self.position).into())
    }

    fn key(&self, _: &mut Vm) -> Res {
        Ok(self.position.key.get().into())
    }

    fn next(&self, _: &mut Vm) -> Res<()> {
        list(&self.object).step(&self.position, self.flags);
        Ok(())
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.object(&self.object);
    }
}

/// Offsets are declared without a type, yet coerced as integers.
fn offset(vm: &mut Vm, value: &Value, expected: &str) -> Res<i64> {
    match value.view() {
        View::Int(offset) => Ok(offset),
        View::Null => {
            let function = vm.running_function().map(ToString::to_string).unwrap_or_default();
            vm.deprecate(format_args!(
                "{function}(): Passing null to parameter #1 ($index) of type int is deprecated"
            ))?;
            Ok(0)
        }
        _ if vm.caller_is_strict() => Err(vm.wrong_type(1, expected, value)),
        View::Bool(flag) => Ok(flag.into()),
        View::Float(float) => vm.implicit_int(float),
        View::Str(text) if hathi_runtime::number::parse(text).is_some() => vm.to_int(value),
        _ => Err(vm.wrong_type(1, expected, value)),
    }
}

fn out_of_range(vm: &mut Vm) -> Unwind {
    vm.argument_error("OutOfRangeException", 1, "is out of range")
}

fn existing_index(vm: &mut Vm, list: &List, value: &Value, expected: &str) -> Res<usize> {
    list.index(offset(vm, value, expected)?).ok_or_else(|| out_of_range(vm))
}

#[cold]
fn empty(vm: &mut Vm, verb: &str) -> Unwind {
    vm.throw("RuntimeException", format_args!("Can't {verb} an empty datastructure"))
}

#[php("SplDoublyLinkedList::add(int $index, mixed $value): void", tentative)]
fn add(vm: &mut Vm, this: &Object, index: i64, value: &Value) -> Res<()> {
    let list = list(this);
    let at = list.index(index).or((index == list.len() as i64).then(|| list.len())).ok_or_else(|| out_of_range(vm))?;
    list.insert(vm, at, value)
}

#[php("SplDoublyLinkedList::pop(): mixed", tentative)]
fn pop(vm: &mut Vm, this: &Object) -> Res {
    list(this).pop().ok_or_else(|| empty(vm, "pop from"))
}

#[php("SplDoublyLinkedList::shift(): mixed", tentative)]
#[php("SplQueue::dequeue(): mixed", tentative)]
fn shift(vm: &mut Vm, this: &Object) -> Res {
    list(this).shift().ok_or_else(|| empty(vm, "shift from"))
}

#[php("SplDoublyLinkedList::push(mixed $value): void", tentative)]
#[php("SplQueue::enqueue(mixed $value): void", tentative)]
pub fn push(vm: &mut Vm, this: &Object, value: &Value) -> Res<()> {
    let list = list(this);
    list.insert(vm, list.len(), value)
}

#[php("SplDoublyLinkedList::unshift(mixed $value): void", tentative)]
fn unshift(vm: &mut Vm, this: &Object, value: &Value) -> Res<()> {
    list(this).insert(vm, 0, value)
}

#[php("SplDoublyLinkedList::top(): mixed", tentative, pure)]
fn top(vm: &mut Vm, this: &Object) -> Res {
    let value = list(this).items.borrow().back().cloned();
    value.ok_or_else(|| empty(vm, "peek at"))
}

#[php("SplDoublyLinkedList::bottom(): mixed", tentative, pure)]
fn bottom(vm: &mut Vm, this: &Object) -> Res {
    let value = list(this).items.borrow().front().cloned();
    value.ok_or_else(|| empty(vm, "peek at"))
}

#[php("SplDoublyLinkedList::__debugInfo(): array", tentative)]
fn debug(vm: &mut Vm, this: &Object) -> Res<Array> {
    let state = [("flags", list(this).flags.get().into()), ("dllist", to_array(this).into())];
    debug_info(vm, this, "SplDoublyLinkedList", state)
}

#[php("SplDoublyLinkedList::count(): int", tentative, pure)]
fn count(this: &Object) -> usize {
    list(this).len()
}

#[php("SplDoublyLinkedList::isEmpty(): bool", tentative, pure)]
fn is_empty(vm: &mut Vm, this: &Object) -> Res<bool> {
    let Some(count) = crate::support::overridden(this, "count") else { return Ok(list(this).len() == 0) };
    Ok(!vm.call_on(count, this, [])?.is_truthy())
}

#[php("SplDoublyLinkedList::setIteratorMode(int $mode): int", tentative)]
fn set_iterator_mode(vm: &mut Vm, this: &Object, mode: i64) -> Res<i64> {
    let flags = &list(this).flags;
    if flags.get() & FROZEN != 0 && (flags.get() ^ mode) & LIFO != 0 {
        return Err(vm.throw("RuntimeException", "Iterators' LIFO/FIFO modes for SplStack/SplQueue objects are frozen"));
    }
    flags.set(mode & (LIFO | DELETE) | flags.get() & FROZEN);
    Ok(flags.get())
}

#[php("SplDoublyLinkedList::getIteratorMode(): int", tentative, pure)]
fn get_iterator_mode(this: &Object) -> i64 {
    list(this).flags.get()
}

#[php("SplDoublyLinkedList::offsetExists($index): bool", tentative)]
fn offset_exists(vm: &mut Vm, this: &Object, index: &Value) -> Res<bool> {
    Ok(list(this).index(offset(vm, index, "int")?).is_some())
}

#[php("SplDoublyLinkedList::offsetGet($index): mixed", tentative)]
fn offset_get(vm: &mut Vm, this: &Object, index: &Value) -> Res {
    let index = existing_index(vm, list(this), index, "int")?;
    Ok(list(this).items.borrow()[index].clone())
}

#[php("SplDoublyLinkedList::offsetSet($index, mixed $value): void", tentative)]
fn offset_set(vm: &mut Vm, this: &Object, index: &Value, value: &Value) -> Res<()> {
    if index.is_null() {
        return push(vm, this, value);
    }
    let index = existing_index(vm, list(this), index, "?int")?;
    list(this).items.borrow_mut()[index] = value.clone();
    Ok(())
}

#[php("SplDoublyLinkedList::offsetUnset($index): void", tentative)]
fn offset_unset(vm: &mut Vm, this: &Object, index: &Value) -> Res<()> {
    let list = list(this);
    let index = existing_index(vm, list, index, "int")?;
    list.items.borrow_mut().remove(index);
    list.removed(index, Cursor::Done);
    Ok(())
}

#[php("SplDoublyLinkedList::rewind(): void", tentative)]
fn rewind(this: &Object) {
    let list = list(this);
    list.rewind(&list.own, list.flags.get());
}

#[php("SplDoublyLinkedList::current(): mixed", tentative, pure)]
fn current(this: &Object) -> Option<Value> {
    list(this).current(&list(this).own)
}

#[php("SplDoublyLinkedList::key(): int", tentative, pure)]
fn key(this: &Object) -> i64 {
    list(this).own.key.get()
}

#[php("SplDoublyLinkedList::prev(): void", tentative)]
fn prev(this: &Object) {
    list(this).step(&list(this).own, list(this).flags.get() ^ LIFO);
}

#[php("SplDoublyLinkedList::next(): void", tentative)]
fn next(this: &Object) {
    list(this).step(&list(this).own, list(this).flags.get());
}

#[php("SplDoublyLinkedList::valid(): bool", tentative, pure)]
fn valid(this: &Object) -> bool {
    list(this).own.cursor.get() != Cursor::Done
}

#[php("SplDoublyLinkedList::toArray(): array", tentative, pure)]
pub fn to_array(this: &Object) -> Array {
    list(this).items.borrow().iter().collect()
}

#[php("SplDoublyLinkedList::__serialize(): array", tentative)]
fn save(vm: &mut Vm, this: &Object) -> Res<Array> {
    let parts: [Value; 3] = [list(this).flags.get().into(), to_array(this).into(), saved_properties(vm, this)?.into()];
    Ok(parts.into_iter().collect())
}

#[php("SplDoublyLinkedList::__unserialize(array $data): void", tentative)]
fn restore(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
    let [flags, items, properties] = [0, 1, 2].map(|index| Value::from(data.get(index)));
    let (Some(flags), Some(items), Some(properties)) = (flags.as_int(), items.as_array(), properties.as_array()) else {
        return Err(vm.throw("Exception", "Incomplete or ill-typed serialization data"));
    };
    list(this).flags.set(flags);
    items.values().try_for_each(|item| push(vm, this, &item.owned()))?;
    load_properties(vm, this, properties)
}
