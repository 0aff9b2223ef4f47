//! `SplHeap` and `SplPriorityQueue`. Equal elements leave in the same order as on PHP.

use crate::support::{debug_info, load_properties, overridden, reserve_next, saved_properties};
use hathi_runtime::Charge;
use hathi_runtime::ops::compare_scalars;
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};

const DATA: i64 = 1;
const PRIORITY: i64 = 2;

php_class!(
    "abstract class SplHeap implements Countable, Iterator {
        abstract protected function compare(mixed $value1, mixed $value2): int;
    }",
    ClassHooks { created: Some(|_, heap| start(heap, false, 0)), ..ClassHooks::NONE }
);
php_class!(
    "class SplMinHeap extends SplHeap {}",
    ClassHooks { created: Some(|_, heap| start(heap, true, 0)), ..ClassHooks::NONE }
);
php_class!("class SplMaxHeap extends SplHeap {}");
php_class!(
    "class SplPriorityQueue implements Countable, Iterator {
        const int EXTR_BOTH = 3; const int EXTR_PRIORITY = 2; const int EXTR_DATA = 1;
    }",
    ClassHooks { created: Some(|_, queue| start(queue, false, DATA)), ..ClassHooks::NONE }
);

fn start(object: &Object, least_first: bool, flags: i64) -> Res<()> {
    let compare = overridden(object, "compare");
    object.set_native(Box::new(Heap { compare, least_first, flags: flags.into(), ..Heap::default() }));
    Ok(())
}

#[derive(Clone)]
struct Entry {
    priority: Value,
    /// Only a priority queue has any.
    data: Value,
}

#[derive(Clone, Default)]
struct Heap {
    entries: RefCell<Vec<Entry>>,
    charge: Charge,
    compare: Option<&'static Function>,
    least_first: bool,
    /// What a priority queue extracts. Zero for a heap.
    flags: Cell<i64>,
    corrupted: Cell<bool>,
    /// A comparison is running PHP.
    locked: Cell<bool>,
}

impl NativeState for Heap {
    fn trace(&self, tracer: &mut Tracer) {
        self.entries
            .borrow()
            .iter()
            .flat_map(|entry| [&entry.priority, &entry.data])
            .for_each(|value| tracer.value(value));
    }

    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        Some(Box::new(Self { locked: false.into(), ..self.clone() }))
    }
}

#[inline(always)]
fn heap(object: &Object) -> &Heap {
    object.state()
}

/// The order of two priorities, if finding it runs no PHP. Lists such as `[$distance, $node]` are common.
#[inline(always)]
fn plain_order(a: &Value, b: &Value) -> Option<i32> {
    match (a.view(), b.view()) {
        (View::Int(a), View::Int(b)) => Some(a.cmp(&b) as i32),
        (View::Float(a), View::Float(b)) if let Some(order) = a.partial_cmp(&b) => Some(order as i32),
        (View::Array(a), View::Array(b)) => list_order(a, b),
        _ => compare_scalars(a, b),
    }
}

fn list_order(a: &Array, b: &Array) -> Option<i32> {
    if !a.is_packed() || !b.is_packed() || a.len() != b.len() || a.is(b) {
        return None;
    }
    if let (Some(a), Some(b)) = (a.as_ints(), b.as_ints()) {
        return Some(a.cmp(b) as i32);
    }
    a.values().zip(b.values()).map(|(a, b)| compare_scalars(&a, &b)).find(|&order| order != Some(0)).unwrap_or(Some(0))
}

impl Heap {
    #[inline(always)]
    fn len(&self) -> usize {
        self.entries.borrow().len()
    }

    #[inline]
    fn check(&self, vm: &mut Vm, writes: bool) -> Res<()> {
        if self.corrupted.get() {
            return Err(vm.throw("RuntimeException", "Heap is corrupted, heap properties are no longer ensured."));
        }
        if writes && self.locked.get() {
            return Err(vm.throw("RuntimeException", "Heap cannot be changed when it is already being modified."));
        }
        Ok(())
    }

    /// Positive if the entry at `a` belongs nearer the top than the one at `b`.
    #[inline(always)]
    fn order(&self, vm: &mut Vm, this: &Object, a: usize, b: usize) -> Res<i32> {
        let entries = self.entries.borrow();
        let (a, b) = if self.least_first && self.compare.is_none() { (b, a) } else { (a, b) };
        let (a, b) = (&entries[a].priority, &entries[b].priority);
        if let Some(order) = self.compare.is_none().then(|| plain_order(a, b)).flatten() {
            return Ok(order);
        }
        let (a, b) = (a.clone(), b.clone());
        drop(entries);
        self.order_by_php(vm, this, a, b)
    }

    #[inline(never)]
    fn order_by_php(&self, vm: &mut Vm, this: &Object, a: Value, b: Value) -> Res<i32> {
        self.locked.set(true);
        let order = match self.compare {
            Some(method) => vm.call_on(method, this, [a, b]).and_then(|order| Ok(vm.to_int(&order)?.signum() as i32)),
            None => vm.compare(&a, &b),
        };
        self.locked.set(false);
        order.inspect_err(|_| self.corrupted.set(true))
    }

    #[inline]
    fn insert(&self, vm: &mut Vm, this: &Object, entry: Entry) -> Res<bool> {
        self.check(vm, true)?;
        let (mut at, capacity) = (self.len(), self.entries.borrow().capacity());
        reserve_next::<Entry>(vm, &self.charge, at, capacity)?;
        self.entries.borrow_mut().push(entry);
        while at > 0 && self.order(vm, this, (at - 1) / 2, at)? < 0 {
            self.entries.borrow_mut().swap((at - 1) / 2, at);
            at = (at - 1) / 2;
        }
        Ok(true)
    }

    fn remove_top(&self, vm: &mut Vm, this: &Object) -> Res<Option<Entry>> {
        self.check(vm, true)?;
        let Some(len) = self.len().checked_sub(1) else { return Ok(None) };
        let top = self.entries.borrow_mut().swap_remove(0);
        let mut at = 0;
        while at < len / 2 {
            let mut child = 2 * at + 1;
            child += usize::from(child + 1 < len && self.order(vm, this, child + 1, child)? > 0);
            if self.order(vm, this, at, child)? >= 0 {
                break;
            }
            self.entries.borrow_mut().swap(at, child);
            at = child;
        }
        Ok(Some(top))
    }

    /// The entries as they are stored, for dumps.
    fn listing(&self) -> Value {
        let flags = if self.flags.get() == 0 { 0 } else { DATA | PRIORITY };
        self.entries.borrow().iter().map(|entry| entry.clone().shown(flags)).collect::<Array>().into()
    }
}

impl Entry {
    #[inline]
    fn shown(self, flags: i64) -> Value {
        match flags {
            DATA => self.data,
            0 | PRIORITY => self.priority,
            _ => Array::from_pairs([("data", self.data), ("priority", self.priority)]).into(),
        }
    }
}

#[php("SplPriorityQueue::compare(mixed $priority1, mixed $priority2): int", tentative)]
#[php("protected SplMaxHeap::compare(mixed $value1, mixed $value2): int", tentative)]
fn compare(vm: &mut Vm, a: &Value, b: &Value) -> Res<i32> {
    vm.compare(a, b)
}

#[php("protected SplMinHeap::compare(mixed $value1, mixed $value2): int", tentative)]
fn compare_reversed(vm: &mut Vm, a: &Value, b: &Value) -> Res<i32> {
    vm.compare(b, a)
}

#[php("SplHeap::extract(): mixed", tentative)]
#[php("SplPriorityQueue::extract(): mixed", tentative)]
fn extract(vm: &mut Vm, this: &Object) -> Res {
    let heap = heap(this);
    let top =
        heap.remove_top(vm, this)?.ok_or_else(|| vm.throw("RuntimeException", "Can't extract from an empty heap"))?;
    Ok(top.shown(heap.flags.get()))
}

#[php("SplHeap::insert(mixed $value): true", tentative)]
fn insert(vm: &mut Vm, this: &Object, value: &Value) -> Res<bool> {
    heap(this).insert(vm, this, Entry { priority: value.clone(), data: Value::NULL })
}

#[php("SplPriorityQueue::insert(mixed $value, mixed $priority): true", tentative)]
fn insert_with_priority(vm: &mut Vm, this: &Object, value: &Value, priority: &Value) -> Res<bool> {
    heap(this).insert(vm, this, Entry { priority: priority.clone(), data: value.clone() })
}

#[php("SplPriorityQueue::setExtractFlags(int $flags): int", tentative)]
fn set_extract_flags(vm: &mut Vm, this: &Object, flags: i64) -> Res<i64> {
    let flags = flags & (DATA | PRIORITY);
    if flags == 0 {
        return Err(vm.throw("RuntimeException", "Must specify at least one extract flag"));
    }
    heap(this).flags.set(flags);
    Ok(flags)
}

#[php("SplPriorityQueue::getExtractFlags(): int", tentative, pure)]
fn get_extract_flags(this: &Object) -> i64 {
    heap(this).flags.get()
}

#[php("SplHeap::top(): mixed", tentative, pure)]
#[php("SplPriorityQueue::top(): mixed", tentative, pure)]
fn top(vm: &mut Vm, this: &Object) -> Res {
    heap(this).check(vm, false)?;
    current(this).ok_or_else(|| vm.throw("RuntimeException", "Can't peek at an empty heap"))
}

#[php("SplHeap::count(): int", tentative, pure)]
#[php("SplPriorityQueue::count(): int", tentative, pure)]
fn count(this: &Object) -> usize {
    heap(this).len()
}

#[php("SplHeap::isEmpty(): bool", tentative, pure)]
#[php("SplPriorityQueue::isEmpty(): bool", tentative, pure)]
fn is_empty(this: &Object) -> bool {
    heap(this).len() == 0
}

/// Iterating consumes the heap, so there is nothing to go back to.
#[php("SplHeap::rewind(): void", tentative)]
#[php("SplPriorityQueue::rewind(): void", tentative)]
fn rewind() {}

#[php("SplHeap::current(): mixed", tentative, pure)]
#[php("SplPriorityQueue::current(): mixed", tentative, pure)]
fn current(this: &Object) -> Option<Value> {
    let heap = heap(this);
    heap.entries.borrow().first().map(|entry| entry.clone().shown(heap.flags.get()))
}

#[php("SplHeap::key(): int", tentative, pure)]
#[php("SplPriorityQueue::key(): int", tentative, pure)]
fn key(this: &Object) -> i64 {
    heap(this).len() as i64 - 1
}

#[php("SplHeap::next(): void", tentative)]
#[php("SplPriorityQueue::next(): void", tentative)]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    heap(this).remove_top(vm, this).map(drop)
}

#[php("SplHeap::valid(): bool", tentative, pure)]
#[php("SplPriorityQueue::valid(): bool", tentative, pure)]
fn valid(this: &Object) -> bool {
    heap(this).len() != 0
}

#[php("SplHeap::recoverFromCorruption(): true", tentative)]
#[php("SplPriorityQueue::recoverFromCorruption(): true", tentative)]
fn recover_from_corruption(this: &Object) -> bool {
    heap(this).corrupted.set(false);
    true
}

#[php("SplHeap::isCorrupted(): bool", tentative, pure)]
#[php("SplPriorityQueue::isCorrupted(): bool", tentative, pure)]
fn is_corrupted(this: &Object) -> bool {
    heap(this).corrupted.get()
}

#[php("SplHeap::__debugInfo(): array", tentative)]
#[php("SplPriorityQueue::__debugInfo(): array", tentative)]
fn debug(vm: &mut Vm, this: &Object) -> Res<Array> {
    let heap = heap(this);
    let state =
        [("flags", heap.flags.get().into()), ("isCorrupted", heap.corrupted.get().into()), ("heap", heap.listing())];
    debug_info(vm, this, if heap.flags.get() == 0 { "SplHeap" } else { "SplPriorityQueue" }, state)
}

#[php("SplHeap::__serialize(): array", tentative)]
#[php("SplPriorityQueue::__serialize(): array", tentative)]
fn save(vm: &mut Vm, this: &Object) -> Res<Array> {
    let heap = heap(this);
    heap.check(vm, false)?;
    if heap.locked.get() {
        return Err(vm.throw("RuntimeException", "Cannot serialize heap while it is being modified."));
    }
    let state = Array::from_pairs([("flags", heap.flags.get().into()), ("heap_elements", heap.listing())]);
    Ok([saved_properties(vm, this)?, state].into_iter().collect())
}

#[php("SplHeap::__unserialize(array $data): void", tentative)]
#[php("SplPriorityQueue::__unserialize(array $data): void", tentative)]
fn restore(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
    let heap = heap(this);
    heap.check(vm, true)?;
    let invalid =
        |vm: &mut Vm| vm.throw("Exception", format_args!("Invalid serialization data for {} object", this.class()));
    let part = |array: &Value, key: &str| Value::from(array.as_array().and_then(|array| array.get(key)));
    let [properties, state] = [0, 1].map(|index| Value::from(data.get(index)));
    let (flags, elements) = (part(&state, "flags").as_int(), part(&state, "heap_elements"));
    let is_queue = heap.flags.get() != 0;
    let flags = flags.map(|flags| if is_queue { flags & (DATA | PRIORITY) } else { flags });
    let flags = flags.filter(|&flags| (flags != 0) == is_queue && data.len() == 2);
    let (Some(properties), Some(flags), Some(elements)) = (properties.as_array(), flags, elements.as_array()) else {
        return Err(invalid(vm));
    };
    load_properties(vm, this, properties)?;
    heap.flags.set(flags);
    for element in elements.values().map(Peek::owned) {
        let entry = match element.as_array() {
            _ if !is_queue => Entry { priority: element, data: Value::NULL },
            Some(pair) if pair.len() == 2 && pair.contains("data") && pair.contains("priority") => {
                Entry { priority: part(&element, "priority"), data: part(&element, "data") }
            }
            _ => return Err(invalid(vm)),
        };
        heap.insert(vm, this, entry)?;
    }
    Ok(())
}
