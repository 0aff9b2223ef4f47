//! `SplFixedArray`.

use crate::support::load_properties;
use hathi_runtime::ops::NativeIterator;
use hathi_runtime::prelude::*;
use std::cell::Cell;

php_class!(
    "class SplFixedArray implements IteratorAggregate, ArrayAccess, Countable, JsonSerializable {}",
    ClassHooks {
        flags: ClassFlags::HAS_ITEMS,
        properties: Some(properties),
        refuses_append: Some("[] operator not supported for SplFixedArray"),
        ..ClassHooks::NONE
    }
);

fn fill<'a>(object: &Object, items: impl Iterator<Item = Peek<'a>>) {
    let items: Vec<_> = items.collect();
    object.resize_items(items.len());
    items.into_iter().enumerate().for_each(|(index, item)| _ = object.set_item(index, item.owned()));
}

fn properties(vm: &mut Vm, object: &Object, purpose: Purpose) -> Res<Option<Array>> {
    if purpose == Purpose::Variables { Ok(None) } else { save(vm, object).map(Some) }
}

#[inline(always)]
fn to_index(vm: &mut Vm, offset: &Value) -> Res<usize> {
    offset.as_int().map_or_else(|| convert_offset(vm, offset), Ok).map(|index| index as usize)
}

#[cold]
fn convert_offset(vm: &mut Vm, offset: &Value) -> Res<i64> {
    let index = match offset.view() {
        View::Str(text) => Value::from(Key::of(text)).as_int(),
        View::Bool(_) | View::Float(_) | View::Resource(_) => vm.to_key(offset)?.as_int(),
        _ => None,
    };
    index.ok_or_else(|| {
        vm.type_error(format_args!("Cannot access offset of type {} on SplFixedArray", offset.type_name()))
    })
}

#[cold]
fn out_of_range(vm: &mut Vm) -> Unwind {
    vm.throw("OutOfBoundsException", "Index invalid or out of range")
}

#[php("SplFixedArray::__construct(int $size = 0)")]
fn construct(vm: &mut Vm, this: &Object, size: i64) -> Res<()> {
    if size < 0 || count(this) == 0 { set_size(vm, this, size).map(drop) } else { Ok(()) }
}

#[php(
    "#[\\Deprecated(since: '8.4', message: 'this method is obsolete, as serialization hooks are provided by __unserialize() and __serialize()')] SplFixedArray::__wakeup(): void",
    tentative
)]
fn wake_up(vm: &mut Vm, this: &Object) -> Res<()> {
    if count(this) == 0 {
        let properties = vm.property_table(this)?;
        fill(this, properties.values());
        for name in properties.keys() {
            vm.unset_property(this, &name.to_str(), Access::PUBLIC)?;
        }
    }
    Ok(())
}

#[php("SplFixedArray::__serialize(): array")]
fn save(vm: &mut Vm, this: &Object) -> Res<Array> {
    let mut table = to_array(this);
    vm.property_table(this)?.iter_with_refs().for_each(|(name, value)| table.set(name, value));
    Ok(table)
}

#[php("SplFixedArray::__unserialize(array $data): void")]
fn restore(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
    if count(this) != 0 {
        return Ok(());
    }
    let (items, named): (Vec<_>, Vec<_>) = data.iter().partition(|entry| matches!(entry.0, Key::Int(_)));
    fill(this, items.into_iter().map(|entry| entry.1));
    load_properties(vm, this, &Array::from_pairs(named))
}

#[php("SplFixedArray::count(): int", tentative, pure)]
#[php("SplFixedArray::getSize(): int", tentative, pure)]
fn count(this: &Object) -> usize {
    this.items().len()
}

#[php("SplFixedArray::toArray(): array", tentative, pure)]
#[php("SplFixedArray::jsonSerialize(): array", pure)]
fn to_array(this: &Object) -> Array {
    this.items().iter().collect()
}

#[php("static SplFixedArray::fromArray(array $array, bool $preserveKeys = true): SplFixedArray", tentative)]
fn from_array(vm: &mut Vm, array: &Array, preserve_keys: bool) -> Res<Object> {
    let class = vm.builtin_class("SplFixedArray");
    if !preserve_keys || array.is_list() {
        return vm.instantiate(class).inspect(|object| fill(object, array.values()));
    }
    let index_of = |key| Value::from(key).as_int().filter(|&index| index >= 0);
    let Some(indexes) = array.keys().map(index_of).collect::<Option<Vec<_>>>() else {
        return Err(vm.throw("InvalidArgumentException", "array must contain only positive integer keys"));
    };
    let size = indexes.iter().max().and_then(|last| last.checked_add(1));
    let size = size.ok_or_else(|| vm.throw("InvalidArgumentException", "integer overflow detected"))?;
    let object = vm.instantiate(class)?;
    set_size(vm, &object, size)?;
    for (index, value) in indexes.into_iter().zip(array.values()) {
        object.set_item(index as usize, value.owned());
    }
    Ok(object)
}

#[php("SplFixedArray::setSize(int $size): true", tentative)]
fn set_size(vm: &mut Vm, this: &Object, size: i64) -> Res<bool> {
    let size = usize::try_from(size).map_err(|_| vm.value_error(1, "must be greater than or equal to 0"))?;
    let Some(bytes) = size.checked_mul(size_of::<Value>()) else {
        return Err(vm.fatal(format_args!("Possible integer overflow in memory allocation ({size} * 16 + 0)")));
    };
    vm.reserve(bytes)?;
    this.resize_items(size);
    Ok(true)
}

#[php("SplFixedArray::offsetExists($index): bool", tentative, pure)]
fn offset_exists(vm: &mut Vm, this: &Object, index: &Value) -> Res<bool> {
    let index = to_index(vm, index)?;
    Ok(this.items().get(index).is_some_and(|item| !item.is_null()))
}

#[php("SplFixedArray::offsetGet($index): mixed", tentative, pure)]
fn offset_get(vm: &mut Vm, this: &Object, index: &Value) -> Res {
    let index = to_index(vm, index)?;
    let item = this.items().get(index).cloned();
    item.ok_or_else(|| out_of_range(vm))
}

#[php("SplFixedArray::offsetSet($index, mixed $value): void", tentative)]
fn offset_set(vm: &mut Vm, this: &Object, index: &Value, value: &Value) -> Res<()> {
    let index = to_index(vm, index)?;
    if this.set_item(index, value.clone()) { Ok(()) } else { Err(out_of_range(vm)) }
}

#[php("SplFixedArray::offsetUnset($index): void", tentative)]
fn offset_unset(vm: &mut Vm, this: &Object, index: &Value) -> Res<()> {
    offset_set(vm, this, index, &Value::NULL)
}

/// The array, and a position in it.
struct Walk(Object, Cell<i64>);

impl NativeIterator for Walk {
    fn rewind(&self, _: &mut Vm) -> Res<()> {
        self.1.set(0);
        Ok(())
    }

    fn valid(&self, _: &mut Vm) -> Res<bool> {
        Ok(self.1.get() < count(&self.0) as i64)
    }

    fn current(&self, vm: &mut Vm) -> Res {
        offset_get(vm, &self.0, &self.1.get().into())
    }

    fn key(&self, _: &mut Vm) -> Res {
        Ok(self.1.get().into())
    }

    fn next(&self, _: &mut Vm) -> Res<()> {
        self.1.update(|position| position + 1);
        Ok(())
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.object(&self.0);
    }
}

#[php("SplFixedArray::getIterator(): Iterator")]
fn get_iterator(vm: &mut Vm, this: &Object) -> Res<Object> {
    vm.internal_iterator(Walk(this.clone(), 0.into()))
}
