//! `var_export()`.

use super::printer::Printer;
use hathi_runtime::number::write_float;
use hathi_runtime::ops::unmangle;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::ClassKind;

#[php("var_export(mixed $value, bool $return = false): ?string")]
fn var_export(vm: &mut Vm, value: &Value, returns: bool) -> Res<Option<Str>> {
    let text = export(vm, value)?;
    if returns { Ok(Some(text)) } else { vm.echo(&text).map(|()| None) }
}

/// A value as PHP source.
pub fn export(vm: &mut Vm, value: &Value) -> Res<Str> {
    Printer::to_text(vm, |out| write(out, value, 0))
}

fn quote(text: &mut Str, bytes: &[u8]) {
    text.push_byte(b'\'');
    let mut start = 0;
    for at in memchr::memchr3_iter(b'\'', b'\\', 0, bytes) {
        text.push(&bytes[start..at]);
        text.push(if bytes[at] == 0 { br#"' . "\0" . '"# } else { b"\\" });
        start = at + usize::from(bytes[at] == 0);
    }
    text.push(&bytes[start..]);
    text.push_byte(b'\'');
}

fn write(out: &mut Printer, value: &Value, indent: usize) -> Res<()> {
    let value = value.plain().clone();
    let mut is_new = true;
    match value.view() {
        View::Bool(value) => out.put(&[if value { b"true" } else { b"false" }]),
        // Its digits alone would read as a float.
        View::Int(i64::MIN) => out.put(&[b"-9223372036854775807-1"]),
        View::Int(value) => out.text.push_int(value),
        View::Float(value) => {
            let start = out.text.len();
            write_float(&mut out.text, value, out.vm.settings.serialize_precision);
            if value.is_finite() && !out.text[start..].contains(&b'.') {
                out.put(&[b".0"]);
            }
        }
        View::Str(text) => quote(&mut out.text, text),
        View::Array(array) => {
            is_new = out.enter(array.address(), |out| {
                open(out, indent, &[b"array (\n"]);
                write_entries(out, array, indent, false).map(|()| out.put(&[b")"]))
            })?;
        }
        View::Object(object) => is_new = out.enter(object.address(), |out| write_object(out, object, indent))?,
        View::Null | View::Resource(_) | View::Ref(_) => out.put(&[b"NULL"]),
    }
    if !is_new {
        out.put(&[b"NULL"]);
        out.vm.warn("var_export does not handle circular references")?;
    }
    Ok(())
}

fn open(out: &mut Printer, indent: usize, head: &[&[u8]]) {
    if indent > 0 {
        out.put(&[b"\n"]);
        out.indent(indent);
    }
    out.put(head);
}

fn write_object(out: &mut Printer, object: &Object, indent: usize) -> Res<()> {
    let class = object.class();
    if class.kind() == ClassKind::Enum {
        open(out, indent, &[b"\\", &class.name.name, b"::", &object.slots()[0].as_str().cloned().unwrap_or_default()]);
        return Ok(());
    }
    let properties = out.vm.properties_for(object, Purpose::Export)?;
    let is_plain = class.name.key == "stdclass";
    if is_plain {
        open(out, indent, &[b"(object) array(\n"]);
    } else {
        open(out, indent, &[b"\\", &class.name.name, b"::__set_state(array(\n"]);
    }
    write_entries(out, &properties, indent, true).map(|()| out.put(&[if is_plain { b")" } else { b"))" }]))
}

fn write_entries(out: &mut Printer, entries: &Array, indent: usize, are_properties: bool) -> Res<()> {
    for (key, value) in entries.iter() {
        out.indent(indent + 2 + usize::from(are_properties));
        match key {
            Key::Int(index) => out.text.push_int(index),
            Key::Str(name) => quote(&mut out.text, if are_properties { unmangle(name).1 } else { name }),
        }
        out.put(&[b" => "]);
        write(out, &value, indent + 2)?;
        out.put(&[b",\n"]);
    }
    out.indent(indent);
    Ok(())
}
