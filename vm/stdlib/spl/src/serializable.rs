//! The text of `Serializable::serialize()`, which `__serialize()` has replaced but old data still holds.

use crate::array_object::{IS_SELF, restore_state, saved_state};
use crate::list::{self, list};
use crate::object_storage::{attach, entries};
use crate::support::{load_properties, saved_properties};
use hathi_core::{Serializer, Unserializer};
use hathi_runtime::prelude::*;

/// Writes each value after its label.
fn write(vm: &mut Vm, parts: impl IntoIterator<Item = (&'static str, Value)>) -> Res<Str> {
    Serializer::run(vm, |vm, writer| {
        parts.into_iter().try_for_each(|(label, value)| {
            writer.out.push(label.as_bytes());
            writer.value(vm, &value)
        })
    })
}

/// `parse` gives `None` for bad input.
fn read(vm: &mut Vm, text: &[u8], parse: impl FnOnce(&mut Vm, &mut Unserializer) -> Res<Option<()>>) -> Res<()> {
    Unserializer::run(vm, text, |vm, reader| {
        if text.is_empty() || parse(vm, reader)?.is_some() {
            return Ok(());
        }
        let problem = format_args!("Error at offset {} of {} bytes", reader.position, text.len());
        Err(vm.throw("UnexpectedValueException", problem))
    })
}

/// The value after a label. Unless `starts` is empty, its tag must be one of those letters.
fn next(vm: &mut Vm, reader: &mut Unserializer, label: &str, starts: &str) -> Res<Option<Value>> {
    let has_label = label.bytes().all(|byte| reader.eat(&[byte]).is_some());
    let fits =
        starts.is_empty() || reader.input.get(reader.position).is_some_and(|tag| starts.as_bytes().contains(tag));
    if has_label && fits { Ok(reader.value(vm)?.map(Value::into_plain)) } else { Ok(None) }
}

fn read_properties(vm: &mut Vm, reader: &mut Unserializer, this: &Object, label: &str) -> Res<Option<()>> {
    let properties = next(vm, reader, label, "")?.and_then(Value::into_array);
    properties.map(|properties| load_properties(vm, this, &properties)).transpose()
}

#[php("ArrayObject::serialize(): string", tentative)]
#[php("ArrayIterator::serialize(): string", tentative)]
fn save_array(vm: &mut Vm, this: &Object) -> Res<Str> {
    let (flags, source) = saved_state(this);
    let properties = (if source.is_some() { ";m:" } else { "m:" }, saved_properties(vm, this)?.into());
    write(vm, [("x:", flags.into())].into_iter().chain(source.map(|source| ("", source))).chain([properties]))
}

#[php("ArrayObject::unserialize(string $data): void", tentative)]
#[php("ArrayIterator::unserialize(string $data): void", tentative)]
fn restore_array(vm: &mut Vm, this: &Object, text: &[u8]) -> Res<()> {
    read(vm, text, |vm, reader| {
        let Some(flags) = next(vm, reader, "x:", "")?.and_then(|flags| flags.as_int()) else { return Ok(None) };
        if flags & IS_SELF != 0 {
            restore_state(vm, this, flags, &Value::NULL)?;
            return read_properties(vm, reader, this, "m:");
        }
        let source = next(vm, reader, "", "aOCr")?.filter(|source| matches!(source.tag(), Tag::Array | Tag::Object));
        let Some(source) = source else { return Ok(None) };
        restore_state(vm, this, flags, &source)?;
        read_properties(vm, reader, this, ";m:")
    })
}

#[php("SplDoublyLinkedList::serialize(): string", tentative)]
fn save_list(vm: &mut Vm, this: &Object) -> Res<Str> {
    let items = list::to_array(this);
    write(vm, [("", list(this).flags.get().into())].into_iter().chain(items.values().map(|item| (":", item.owned()))))
}

#[php("SplDoublyLinkedList::unserialize(string $data): void", tentative)]
fn restore_list(vm: &mut Vm, this: &Object, text: &[u8]) -> Res<()> {
    read(vm, text, |vm, reader| {
        while list(this).pop().is_some() {}
        let Some(flags) = next(vm, reader, "", "")?.and_then(|flags| flags.as_int()) else { return Ok(None) };
        list(this).flags.set(flags);
        while reader.position < text.len() {
            let Some(item) = next(vm, reader, ":", "")? else { return Ok(None) };
            list::push(vm, this, &item)?;
        }
        Ok(Some(()))
    })
}

#[php("SplObjectStorage::serialize(): string", tentative)]
fn save_storage(vm: &mut Vm, this: &Object) -> Res<Str> {
    let entries = entries(this);
    let mut parts = vec![("x:", entries.len().into())];
    for (index, (object, info)) in entries.iter().enumerate() {
        parts.extend([(if index == 0 { "" } else { ";" }, object.into()), (",", info.clone())]);
    }
    parts.push((if entries.is_empty() { "m:" } else { ";m:" }, saved_properties(vm, this)?.into()));
    write(vm, parts)
}

#[php("SplObjectStorage::unserialize(string $data): void", tentative)]
fn restore_storage(vm: &mut Vm, this: &Object, text: &[u8]) -> Res<()> {
    read(vm, text, |vm, reader| {
        let Some(count) = next(vm, reader, "x:", "")?.and_then(|count| count.as_int()) else { return Ok(None) };
        // The semicolon that ends the count also begins the first entry.
        reader.position -= 1;
        if count < 0 {
            return Ok(None);
        }
        for _ in 0..count {
            let Some(object) = next(vm, reader, ";", "OCr")? else { return Ok(None) };
            let info = if reader.eat(b",").is_some() { next(vm, reader, "", "")? } else { Some(Value::NULL) };
            let (Some(object), Some(info)) = (object.as_object(), info) else { return Ok(None) };
            attach(vm, this, object, &info)?;
        }
        read_properties(vm, reader, this, ";m:")
    })
}
