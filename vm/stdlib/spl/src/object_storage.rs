//! `SplObjectStorage`, and `MultipleIterator`, which is a storage of iterators.

use crate::support::{debug_info, load_properties, overridden, reserve_next, saved_properties};
use hathi_runtime::Charge;
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};

const NEED_ALL: i64 = 1;
const KEYS_ASSOC: i64 = 2;

php_class!("interface SplObserver { function update(SplSubject $subject): void; }");
php_class!(
    "interface SplSubject {
        function attach(SplObserver $observer): void; function detach(SplObserver $observer): void; function notify(): void;
    }"
);
php_class!(
    "class SplObjectStorage implements Countable, SeekableIterator, Serializable, ArrayAccess {}",
    ClassHooks { compare: Some(compare), ..ClassHooks::NONE }
);
php_class!(
    "class MultipleIterator implements Iterator {
        const int MIT_NEED_ANY = 0; const int MIT_NEED_ALL = 1; const int MIT_KEYS_NUMERIC = 0; const int MIT_KEYS_ASSOC = 2;
    }"
);

/// An object's id, or what `getHash()` says.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    Id(u32),
    Hash(Str),
}

#[derive(Clone, Default)]
struct Table {
    /// In order of insertion, with holes.
    entries: Vec<Option<(Object, Value)>>,
    positions: foldhash::HashMap<Identity, usize>,
    /// The iteration is at the first entry from here on.
    cursor: usize,
    /// No entry lies before this.
    first: usize,
}

impl Table {
    fn entry(&mut self, identity: &Identity) -> Option<&mut (Object, Value)> {
        self.entries[*self.positions.get(identity)?].as_mut()
    }

    fn current(&mut self) -> Option<&mut (Object, Value)> {
        while self.entries.get(self.cursor)?.is_none() {
            self.first += usize::from(self.first == self.cursor);
            self.cursor += 1;
        }
        self.entries[self.cursor].as_mut()
    }

    fn remove(&mut self, identity: &Identity) {
        let Some(position) = self.positions.remove(identity) else { return };
        self.entries[position] = None;
        if self.entries.len() > 16 + 2 * self.positions.len() {
            self.compact();
        }
    }

    fn compact(&mut self) {
        let mut moved = vec![0];
        self.entries.iter().for_each(|entry| moved.push(moved[moved.len() - 1] + usize::from(entry.is_some())));
        self.positions.values_mut().for_each(|position| *position = moved[*position]);
        (self.cursor, self.first) = (moved[self.cursor], 0);
        self.entries.retain(Option::is_some);
    }
}

#[derive(Clone, Default)]
struct Storage {
    table: RefCell<Table>,
    charge: Charge,
    key: Cell<i64>,
    flags: Cell<i64>,
}

impl NativeState for Storage {
    fn trace(&self, tracer: &mut Tracer) {
        for (object, info) in self.table.borrow().entries.iter().flatten() {
            tracer.object(object);
            tracer.value(info);
        }
    }

    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        let table = Table { cursor: 0, ..self.table.borrow().clone() }.into();
        Some(Box::new(Self { table, charge: self.charge.clone(), ..Self::default() }))
    }
}

#[inline(always)]
fn table(object: &Object) -> std::cell::RefMut<'_, Table> {
    object.state::<Storage>().table.borrow_mut()
}

/// A snapshot, since PHP may change the storage during a walk.
pub fn entries(object: &Object) -> Vec<(Object, Value)> {
    table(object).entries.iter().flatten().cloned().collect()
}

#[inline]
fn identify(vm: &mut Vm, this: &Object, object: &Object) -> Res<Identity> {
    let Some(method) = overridden(this, "gethash").filter(|_| !this.class().is_a_builtin("multipleiterator")) else {
        return Ok(Identity::Id(object.id()));
    };
    let hash = vm.call_on(method, this, [object.into()])?;
    hash.as_str().map(|hash| Identity::Hash(hash.clone())).ok_or_else(|| {
        let (class, given) = (this.class(), hash.given_name());
        vm.type_error(format_args!("{class}::getHash(): Return value must be of type string, {given} returned"))
    })
}

fn compare(vm: &mut Vm, a: &Value, b: &Value) -> Res<Option<i32>> {
    let (Some(a), Some(b)) = (a.as_object(), b.as_object()) else { return Ok(None) };
    if a.class() != b.class() || count_entries(a) != count_entries(b) {
        return Ok(Some(1));
    }
    vm.check_stack()?;
    let identities: Vec<_> = table(a).positions.keys().cloned().collect();
    for identity in identities {
        let info = |storage| table(storage).entry(&identity).map(|entry| entry.1.clone());
        let (Some(a), Some(b)) = (info(a), info(b)) else { return Ok(Some(1)) };
        if !vm.loose_equals(&a, &b)? {
            return Ok(Some(1));
        }
    }
    Ok(None)
}

fn count_entries(storage: &Object) -> usize {
    table(storage).positions.len()
}

fn object_argument<'a>(vm: &mut Vm, value: &'a Value) -> Res<&'a Object> {
    value.as_object().ok_or_else(|| vm.wrong_type(1, "object", value))
}

#[php(
    "#[\\Deprecated(since: '8.5', message: 'use method SplObjectStorage::offsetSet() instead')] SplObjectStorage::attach(object $object, mixed $info = null): void",
    tentative
)]
pub fn attach(vm: &mut Vm, this: &Object, object: &Object, info: &Value) -> Res<()> {
    let identity = identify(vm, this, object)?;
    let (len, capacity) = {
        let table = &mut *table(this);
        let position = *table.positions.entry(identity).or_insert(table.entries.len());
        match table.entries.get_mut(position) {
            Some(entry) => entry.iter_mut().for_each(|entry| entry.1 = info.clone()),
            None => table.entries.push(Some((object.clone(), info.clone()))),
        }
        (table.entries.len(), table.entries.capacity())
    };
    reserve_next::<(Object, Value, Identity, usize)>(vm, &this.state::<Storage>().charge, len, capacity)
}

#[php(
    "#[\\Deprecated(since: '8.5', message: 'use method SplObjectStorage::offsetUnset() instead')] SplObjectStorage::detach(object $object): void",
    tentative
)]
#[php("MultipleIterator::detachIterator(Iterator $iterator): void", tentative)]
fn detach(vm: &mut Vm, this: &Object, object: &Object) -> Res<()> {
    let identity = identify(vm, this, object)?;
    table(this).remove(&identity);
    rewind(this);
    Ok(())
}

#[php(
    "#[\\Deprecated(since: '8.5', message: 'use method SplObjectStorage::offsetExists() instead')] SplObjectStorage::contains(object $object): bool",
    tentative
)]
#[php("MultipleIterator::containsIterator(Iterator $iterator): bool", tentative)]
fn contains(vm: &mut Vm, this: &Object, object: &Object) -> Res<bool> {
    let identity = identify(vm, this, object)?;
    Ok(table(this).positions.contains_key(&identity))
}

#[php("SplObjectStorage::addAll(SplObjectStorage $storage): int", tentative)]
fn add_all(vm: &mut Vm, this: &Object, storage: &Object) -> Res<usize> {
    entries(storage).iter().try_for_each(|(object, info)| attach(vm, this, object, info))?;
    Ok(count_entries(this))
}

#[php("SplObjectStorage::removeAll(SplObjectStorage $storage): int", tentative)]
fn remove_all(vm: &mut Vm, this: &Object, storage: &Object) -> Res<usize> {
    entries(storage).iter().try_for_each(|(object, _)| detach(vm, this, object))?;
    Ok(count_entries(this))
}

#[php("SplObjectStorage::removeAllExcept(SplObjectStorage $storage): int", tentative)]
fn remove_all_except(vm: &mut Vm, this: &Object, storage: &Object) -> Res<usize> {
    for (object, _) in entries(this) {
        if !contains(vm, storage, &object)? {
            detach(vm, this, &object)?;
        }
    }
    rewind(this);
    Ok(count_entries(this))
}

#[php("SplObjectStorage::getInfo(): mixed", tentative)]
fn get_info(this: &Object) -> Option<Value> {
    table(this).current().map(|entry| entry.1.clone())
}

#[php("SplObjectStorage::setInfo(mixed $info): void", tentative)]
fn set_info(this: &Object, info: &Value) {
    table(this).current().into_iter().for_each(|entry| entry.1 = info.clone());
}

/// What is stored is not counted into, whatever the mode.
#[php("SplObjectStorage::count(int $mode = COUNT_NORMAL): int", tentative, pure)]
#[php("MultipleIterator::countIterators(): int", tentative, pure)]
fn count(this: &Object) -> usize {
    count_entries(this)
}

#[php("SplObjectStorage::rewind(): void", tentative)]
fn rewind(this: &Object) {
    let table = &mut *table(this);
    table.cursor = table.first;
    this.state::<Storage>().key.set(0);
}

#[php("SplObjectStorage::valid(): bool", tentative)]
fn valid(this: &Object) -> bool {
    table(this).current().is_some()
}

#[php("SplObjectStorage::key(): int", tentative)]
fn key(this: &Object) -> i64 {
    this.state::<Storage>().key.get()
}

#[php("SplObjectStorage::current(): object", tentative)]
fn current(vm: &mut Vm, this: &Object) -> Res<Object> {
    let object = table(this).current().map(|entry| entry.0.clone());
    object.ok_or_else(|| vm.throw("RuntimeException", "Called current() on invalid iterator"))
}

#[php("SplObjectStorage::next(): void", tentative)]
fn next(this: &Object) {
    let table = &mut *table(this);
    table.cursor += usize::from(table.current().is_some());
    this.state::<Storage>().key.update(|key| key + 1);
}

#[php("SplObjectStorage::seek(int $offset): void")]
fn seek(vm: &mut Vm, this: &Object, offset: i64) -> Res<()> {
    if !(0..count_entries(this) as i64).contains(&offset) {
        return Err(vm.throw("OutOfBoundsException", format_args!("Seek position {offset} is out of range")));
    }
    let table = &mut *table(this);
    if table.entries.len() != table.positions.len() {
        table.compact();
    }
    table.cursor = offset as usize;
    this.state::<Storage>().key.set(offset);
    Ok(())
}

#[php("SplObjectStorage::offsetExists($object): bool", tentative, pure)]
fn offset_exists(vm: &mut Vm, this: &Object, object: &Value) -> Res<bool> {
    let object = object_argument(vm, object)?;
    contains(vm, this, object)
}

#[php("SplObjectStorage::offsetGet($object): mixed", tentative, pure)]
fn offset_get(vm: &mut Vm, this: &Object, object: &Value) -> Res {
    let object = object_argument(vm, object)?;
    let identity = identify(vm, this, object)?;
    let info = table(this).entry(&identity).map(|entry| entry.1.clone());
    info.ok_or_else(|| vm.throw("UnexpectedValueException", "Object not found"))
}

#[php("SplObjectStorage::offsetSet($object = null, mixed $info = null): void", tentative)]
fn offset_set(vm: &mut Vm, this: &Object, object: &Value, info: &Value) -> Res<()> {
    let object = object_argument(vm, object)?;
    attach(vm, this, object, info)
}

#[php("SplObjectStorage::offsetUnset($object): void", tentative)]
fn offset_unset(vm: &mut Vm, this: &Object, object: &Value) -> Res<()> {
    let object = object_argument(vm, object)?;
    detach(vm, this, object)
}

#[php("SplObjectStorage::getHash(object $object): string", tentative)]
fn get_hash(object: &Object) -> String {
    format!("{:016x}{:016x}", object.id(), 0)
}

#[php("SplObjectStorage::__serialize(): array", tentative)]
fn save(vm: &mut Vm, this: &Object) -> Res<Array> {
    let flat = entries(this).into_iter().flat_map(|(object, info)| [object.into(), info]).collect();
    Ok([flat, saved_properties(vm, this)?].into_iter().collect())
}

#[php("SplObjectStorage::__unserialize(array $data): void", tentative)]
fn restore(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
    let [flat, properties] = [0, 1].map(|index| Value::from(data.get(index)));
    let (Some(flat), Some(properties)) = (flat.as_array(), properties.as_array()) else {
        return Err(vm.throw("Exception", "Incomplete or ill-typed serialization data"));
    };
    if flat.len() % 2 != 0 {
        return Err(vm.throw("Exception", "Odd number of elements"));
    }
    for pair in flat.values().map(Peek::owned).collect::<Vec<_>>().chunks(2) {
        let object = pair[0].as_object().ok_or_else(|| vm.throw("Exception", "Non-object key"))?;
        attach(vm, this, object, &pair[1])?;
    }
    load_properties(vm, this, properties)
}

#[php("SplObjectStorage::__debugInfo(): array", tentative)]
#[php("MultipleIterator::__debugInfo(): array", tentative)]
fn debug(vm: &mut Vm, this: &Object) -> Res<Array> {
    let pairs =
        entries(this).into_iter().map(|(object, info)| Array::from_pairs([("obj", object.into()), ("inf", info)]));
    debug_info(vm, this, "SplObjectStorage", [("storage", pairs.collect::<Array>().into())])
}

#[php(
    "MultipleIterator::__construct(int $flags = MultipleIterator::MIT_NEED_ALL | MultipleIterator::MIT_KEYS_NUMERIC)"
)]
#[php("MultipleIterator::setFlags(int $flags): void", tentative)]
fn set_flags(this: &Object, flags: i64) {
    this.state::<Storage>().flags.set(flags);
}

#[php("MultipleIterator::getFlags(): int", tentative)]
fn flags(this: &Object) -> i64 {
    this.state::<Storage>().flags.get()
}

#[php("MultipleIterator::attachIterator(Iterator $iterator, string|int|null $info = null): void", tentative)]
fn attach_iterator(vm: &mut Vm, this: &Object, iterator: &Object, info: &Value) -> Res<()> {
    if !info.is_null() && entries(this).iter().any(|entry| entry.1.is_identical(info) == Some(true)) {
        return Err(vm.throw("InvalidArgumentException", "Key duplication error"));
    }
    attach(vm, this, iterator, info)
}

fn call_each(vm: &mut Vm, this: &Object, method: &str) -> Res<()> {
    entries(this).iter().try_for_each(|(iterator, _)| vm.call_method(iterator, method, []).map(drop))
}

#[php("MultipleIterator::rewind(): void", tentative)]
fn rewind_all(vm: &mut Vm, this: &Object) -> Res<()> {
    call_each(vm, this, "rewind")
}

#[php("MultipleIterator::next(): void", tentative)]
fn next_all(vm: &mut Vm, this: &Object) -> Res<()> {
    call_each(vm, this, "next")
}

fn is_valid(vm: &mut Vm, iterator: &Object) -> Res<bool> {
    Ok(vm.call_method(iterator, "valid", [])?.as_bool() == Some(true))
}

#[php("MultipleIterator::valid(): bool", tentative)]
fn valid_all(vm: &mut Vm, this: &Object) -> Res<bool> {
    let needs_all = flags(this) & NEED_ALL != 0;
    for (iterator, _) in entries(this) {
        if is_valid(vm, &iterator)? != needs_all {
            return Ok(!needs_all);
        }
    }
    Ok(needs_all && count_entries(this) != 0)
}

fn gather(vm: &mut Vm, this: &Object, method: &str) -> Res<Array> {
    if count_entries(this) == 0 {
        return Err(vm.throw("RuntimeException", format_args!("Called {method}() on invalid iterator")));
    }
    let mut results = Array::new();
    for (iterator, info) in entries(this) {
        let result = match is_valid(vm, &iterator)? {
            true => vm.call_method(&iterator, method, [])?,
            false if flags(this) & NEED_ALL == 0 => Value::NULL,
            false => {
                return Err(vm.throw("RuntimeException", format_args!("Called {method}() with non valid sub iterator")));
            }
        };
        if flags(this) & KEYS_ASSOC == 0 {
            results.push(result);
        } else if info.is_null() {
            return Err(vm.throw("InvalidArgumentException", "Sub-Iterator is associated with NULL"));
        } else {
            results.set(&info, result);
        }
    }
    Ok(results)
}

#[php("MultipleIterator::key(): array", tentative)]
fn keys(vm: &mut Vm, this: &Object) -> Res<Array> {
    gather(vm, this, "key")
}

#[php("MultipleIterator::current(): array", tentative)]
fn currents(vm: &mut Vm, this: &Object) -> Res<Array> {
    gather(vm, this, "current")
}
