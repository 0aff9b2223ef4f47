//! `var_dump()` and `debug_zval_dump()`.

use super::printer::{Printer, visible_part};
use hathi_runtime::number::write_float;
use hathi_runtime::ops::{mangle, unmangle};
use hathi_runtime::prelude::*;
use hathi_runtime::shared::ClassKind;
use std::fmt::Write;

#[php("var_dump(mixed $value, mixed ...$values): void")]
#[php("debug_zval_dump(mixed $value, mixed ...$values): void")]
fn var_dump(vm: &mut Vm, call: &Call) -> Res<()> {
    let counts = call.function.name.key != "var_dump";
    Printer::to_output(vm, |out| call.arguments.iter().try_for_each(|value| dump(out, value, 0, counts)))
}

/// With `counts`, it shows each value's owners.
fn dump(out: &mut Printer, stored: &Value, indent: usize, counts: bool) -> Res<()> {
    out.indent(indent);
    if let Some(reference) = stored.as_reference().filter(|_| counts) {
        _ = writeln!(out.text, "reference refcount({}) {{", stored.refcount());
        dump(out, reference.value(), indent + 2, counts)?;
        return close(out, indent);
    }
    let owners = match stored.refcount() {
        _ if !counts => String::new(),
        0 => " interned".into(),
        count => format!(" refcount({count})"),
    };
    let marker: &[u8] = if stored.tag() == Tag::Ref && stored.refcount() > 1 { b"&" } else { b"" };
    let value = stored.plain().clone();
    let is_new = match value.view() {
        View::Array(array) => out.enter(array.address(), |out| {
            out.put(&[marker, b"array(", &Str::from_int(array.len() as i64), b")"]);
            let is_packed = counts && array.is_packed() && !array.is_immortal();
            out.put(&[if is_packed { b" packed" } else { b"" }, owners.as_bytes()]);
            out.put(&[if counts && !array.is_immortal() { b"{\n" } else { b" {\n" }]);
            for (key, element) in array.iter_with_refs() {
                label(out, key, indent + 2, false);
                dump(out, &element, indent + 2, counts)?;
            }
            close(out, indent)
        })?,
        View::Object(object) if object.class().kind() == ClassKind::Enum && !counts => {
            let case = object.slots()[0].as_str().cloned().unwrap_or_default();
            out.put(&[marker, b"enum(", &object.class().name.name, b"::", &case, b")\n"]);
            true
        }
        View::Object(object) => out.enter(object.address(), |out| dump_object(out, object, marker, indent, &owners))?,
        _ => {
            out.put(&[marker]);
            dump_scalar(out, &value, &owners);
            true
        }
    };
    if !is_new {
        out.put(&[b"*RECURSION*\n"]);
    }
    Ok(())
}

fn dump_scalar(out: &mut Printer, value: &Value, owners: &str) {
    match value.view() {
        View::Bool(value) => _ = writeln!(out.text, "bool({value})"),
        View::Int(value) => _ = writeln!(out.text, "int({value})"),
        View::Float(value) => {
            out.put(&[b"float("]);
            write_float(&mut out.text, value, out.vm.settings.serialize_precision);
            out.put(&[b")\n"]);
        }
        View::Str(text) => {
            out.put(&[b"string(", &Str::from_int(text.len() as i64), b") \"", text, b"\"", owners.as_bytes(), b"\n"])
        }
        View::Resource(resource) => {
            _ = writeln!(
                out.text,
                "resource({}) of type ({}){owners}",
                resource.id(),
                resource.kind().unwrap_or("Unknown")
            );
        }
        _ => out.put(&[b"NULL\n"]),
    }
}

fn dump_object(out: &mut Printer, object: &Object, marker: &[u8], indent: usize, owners: &str) -> Res<()> {
    let (class, counts) = (object.class(), !owners.is_empty());
    let properties = out.debug_properties(object)?;
    let laziness: &[u8] = match object.laziness() {
        Laziness::None => b"",
        Laziness::Ghost => b"lazy ghost ",
        Laziness::Proxy | Laziness::Proxying => b"lazy proxy ",
    };
    out.put(&[marker, laziness, b"object(", visible_part(&class.name.name)]);
    _ = writeln!(out.text, ")#{} ({}){}{{", object.id(), properties.len(), if counts { owners } else { " " });
    // Only the object's own table has places for properties that are not yet initialised.
    let is_own = class.method("__debuginfo").is_none() && object.laziness() != Laziness::Proxying;
    let slots = class.slots.iter().zip(object.slots()).filter(|_| is_own);
    let mut slots = slots.map(|(property, value)| (property, value.is_undef())).collect::<Vec<_>>().into_iter();
    let mut show_missing = |out: &mut Printer| {
        while let Some((property, true)) = slots.next() {
            if let Some(ty) = property.ty() {
                label(out, Key::Str(&mangle(property)), indent + 2, true);
                out.indent(indent + 2);
                _ = writeln!(out.text, "uninitialized({ty})");
            }
        }
    };
    for (key, value) in properties.iter_with_refs() {
        show_missing(out);
        label(out, key, indent + 2, true);
        dump(out, &value, indent + 2, counts)?;
    }
    show_missing(out);
    close(out, indent)
}

fn label(out: &mut Printer, key: Key, indent: usize, is_property: bool) {
    out.indent(indent);
    match key {
        Key::Int(index) => _ = write!(out.text, "[{index}"),
        Key::Str(name) => match if is_property { unmangle(name) } else { (None, name.bytes()) } {
            (None, name) => out.put(&[b"[\"", name, b"\""]),
            (Some(b"*"), name) => out.put(&[b"[\"", name, b"\":protected"]),
            (Some(class), name) => out.put(&[b"[\"", name, b"\":\"", visible_part(class), b"\":private"]),
        },
    }
    out.put(&[b"]=>\n"]);
}

fn close(out: &mut Printer, indent: usize) -> Res<()> {
    out.indent(indent);
    out.put(&[b"}\n"]);
    Ok(())
}
