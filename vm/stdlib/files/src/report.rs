//! Wording failures as PHP does.

use hathi_runtime::prelude::*;
pub use hathi_runtime::vm::describe_io_error as describe;
use std::fmt::Display;
use std::io;

pub fn text(bytes: &[u8]) -> impl Display {
    String::from_utf8_lossy(bytes)
}

/// Warns, and gives the `None` or `false` that the function then returns.
pub fn fail<T: Default>(vm: &mut Vm, message: impl Display) -> Res<T> {
    vm.complain(Level::Warning, message).map(|()| T::default())
}

/// Like [`fail`], with the subject between the parentheses: `unlink(a.txt): message`.
pub fn fail_about<T: Default>(vm: &mut Vm, subject: &[u8], message: impl Display) -> Res<T> {
    let function = vm.running_function().map_or_else(|| "Unknown".into(), ToString::to_string);
    vm.warn(format_args!("{function}({}): {message}", text(subject))).map(|()| T::default())
}

/// Warns with the system's words after a prefix, if it failed.
pub fn checked<T>(vm: &mut Vm, prefix: impl Display, result: io::Result<T>) -> Res<Option<T>> {
    result.map_or_else(|error| fail(vm, format_args!("{prefix}{}", describe(&error))), |value| Ok(Some(value)))
}

pub fn checked_about<T>(vm: &mut Vm, subject: &[u8], result: io::Result<T>) -> Res<Option<T>> {
    result.map_or_else(|error| fail_about(vm, subject, describe(&error)), |value| Ok(Some(value)))
}

/// The system would stop reading the argument at a NUL byte.
pub fn check_path(vm: &mut Vm, position: usize, path: &[u8]) -> Res<()> {
    if path.contains(&0) { Err(vm.value_error(position, "must not contain any null bytes")) } else { Ok(()) }
}

/// The state of a resource argument. `kind` is how messages name its type.
pub fn resource_state<T: 'static>(vm: &mut Vm, position: usize, value: &Value, kind: &str) -> Res<std::rc::Rc<T>> {
    let resource = value.as_resource().ok_or_else(|| vm.wrong_type(position, "resource", value))?;
    resource.state().ok_or_else(|| {
        let function = vm.running_function().map(ToString::to_string).unwrap_or_default();
        vm.type_error(format_args!("{function}(): supplied resource is not a valid {kind} resource"))
    })
}
