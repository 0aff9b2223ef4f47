//! `print_r()`.

use super::printer::{Printer, visible_part};
use hathi_runtime::ops::unmangle;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassKind, Type};
use std::fmt::Write;

#[php("print_r(mixed $value, bool $return = false): string|true")]
fn print_r(vm: &mut Vm, value: &Value, returns: bool) -> Res {
    let text = Printer::to_text(vm, |out| print(out, value, 0))?;
    if returns { Ok(text.into()) } else { vm.echo(&text).map(|()| Value::TRUE) }
}

fn print(out: &mut Printer, value: &Value, indent: usize) -> Res<()> {
    let value = value.plain().clone();
    let is_new = match value.view() {
        View::Array(array) => {
            out.put(&[b"Array\n"]);
            out.enter(array.address(), |out| print_entries(out, array, indent, false))?
        }
        View::Object(object) => {
            let class = object.class();
            out.put(&[
                visible_part(&class.name.name),
                if class.kind() == ClassKind::Enum { b" Enum" } else { b" Object" },
            ]);
            class.decl.backing.inspect(|&backing| _ = write!(out.text, ":{}", Type::of(backing)));
            out.put(&[b"\n"]);
            out.enter(object.address(), |out| {
                let properties = out.debug_properties(object)?;
                print_entries(out, &properties, indent, true)
            })?
        }
        _ => return out.vm.append(&mut out.text, &value),
    };
    if !is_new {
        out.put(&[b" *RECURSION*"]);
    }
    Ok(())
}

fn print_entries(out: &mut Printer, entries: &Array, indent: usize, are_properties: bool) -> Res<()> {
    out.indent(indent);
    out.put(&[b"(\n"]);
    for (key, value) in entries.iter() {
        out.indent(indent + 4);
        let name = key.to_str();
        match if are_properties { unmangle(&name) } else { (None, name.bytes()) } {
            (None, name) => out.put(&[b"[", name]),
            (Some(b"*"), name) => out.put(&[b"[", name, b":protected"]),
            (Some(class), name) => out.put(&[b"[", name, b":", visible_part(class), b":private"]),
        }
        out.put(&[b"] => "]);
        print(out, &value, indent + 8)?;
        out.put(&[b"\n"]);
    }
    out.indent(indent);
    out.put(&[b")\n"]);
    Ok(())
}
