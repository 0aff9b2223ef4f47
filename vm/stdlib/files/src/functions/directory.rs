//! Listing directories, and the working directory.

use super::status::forget_statuses;
use crate::report::{check_path, describe, fail};
use crate::stream::Opened;
use crate::{context, wrappers};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::{PathUse, bytes_of};
use std::io;

php_constants! {
    SCANDIR_SORT_ASCENDING: i64 = 0;
    SCANDIR_SORT_DESCENDING: i64 = 1;
    SCANDIR_SORT_NONE: i64 = 2;
}

php_class!(
    "final class Directory { public readonly string $path; public readonly mixed $handle; }",
    ClassHooks { refuses_new: Some("Cannot directly construct Directory, use dir() instead"), ..ClassHooks::OPAQUE }
);

/// What the functions use when they are given no handle.
#[derive(Default)]
struct LastOpened(Option<Opened>);

fn open(vm: &mut Vm, path: &[u8], context: (usize, &Value)) -> Res<Result<Opened, i32>> {
    check_path(vm, 1, path)?;
    let context = context::argument(vm, context.0, context.1)?;
    wrappers::open_directory(vm, path, Some(&context))
}

#[php("opendir(string $directory, $context = null)")]
fn opendir(vm: &mut Vm, path: &[u8], context: &Value) -> Res<OrFalse<Opened>> {
    let stream = open(vm, path, (2, context))?.ok();
    Ok(OrFalse(stream.inspect(|stream| vm.local::<LastOpened>().0 = Some(stream.clone()))))
}

#[php("dir(string $directory, $context = null): Directory|false")]
fn dir(vm: &mut Vm, path: &[u8], context: &Value) -> Res<OrFalse<Object>> {
    let Some(stream) = opendir(vm, path, context)?.0 else { return Ok(OrFalse(None)) };
    let class = vm.builtin_class("Directory");
    let object = vm.instantiate(class)?;
    object.set_slot(0, path);
    object.set_slot(1, stream);
    Ok(OrFalse(Some(object)))
}

/// The stream of a `Directory`, or of a function's optional argument.
fn handle(vm: &mut Vm, call: &Call) -> Res<Opened> {
    if let Some(object) = call.this.as_object() {
        let handle = object.slots()[1].plain().clone();
        return Opened::of(&handle).filter(|stream| stream.is_directory).ok_or_else(|| match handle.as_resource() {
            Some(_) => vm.type_error(format_args!(
                "{}(): cannot use Directory resource after it has been closed",
                call.function
            )),
            None => vm.error("Internal directory stream has been altered"),
        });
    }
    let given = call.argument(0);
    if given.is_null() {
        vm.complain(
            Level::Deprecated,
            "Passing null is deprecated, instead the last opened directory stream should be provided",
        )?;
        return vm.local::<LastOpened>().0.clone().ok_or_else(|| vm.type_error("No resource supplied"));
    }
    if given.as_resource().is_none() {
        return Err(vm.wrong_type(1, "resource or null", given));
    }
    let stream = Opened::argument(vm, 1, given)?;
    if stream.is_directory {
        Ok(stream)
    } else {
        Err(vm.argument_error("TypeError", 1, "must be a valid Directory resource"))
    }
}

#[php("closedir($dir_handle = null): void")]
#[php("Directory::close(): void")]
fn closedir(vm: &mut Vm, call: &Call) -> Res<()> {
    let stream = handle(vm, call)?;
    vm.local::<LastOpened>().0.take_if(|last| last.resource.is(&stream.resource));
    stream.close(vm).map(drop)
}

#[php("rewinddir($dir_handle = null): void")]
#[php("Directory::rewind(): void")]
fn rewinddir(vm: &mut Vm, call: &Call) -> Res<()> {
    handle(vm, call)?.rewind(vm).map(drop)
}

#[php("readdir($dir_handle = null): string|false")]
#[php("Directory::read(): string|false")]
fn readdir(vm: &mut Vm, call: &Call) -> Res<OrFalse<Str>> {
    handle(vm, call)?.source.read_entry(vm).map(OrFalse)
}

#[php("scandir(string $directory, int $sorting_order = SCANDIR_SORT_ASCENDING, $context = null): array|false")]
fn scandir(vm: &mut Vm, path: &[u8], order: i64, context: &Value) -> Res<OrFalse<Array>> {
    if path.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    let stream = match open(vm, path, (3, context))? {
        Ok(stream) => stream,
        Err(number) => {
            return fail(vm, format_args!("(errno {number}): {}", describe(&io::Error::from_raw_os_error(number))))
                .map(OrFalse);
        }
    };
    let mut names = Vec::new();
    while let Some(name) = stream.source.read_entry(vm)? {
        names.push(name);
        vm.poll()?;
    }
    match order {
        SCANDIR_SORT_NONE => {}
        SCANDIR_SORT_ASCENDING => names.sort_unstable_by(|a, b| a.bytes().cmp(b)),
        _ => names.sort_unstable_by(|a, b| b.bytes().cmp(a)),
    }
    stream.close(vm).map(|_| OrFalse(Some(names.into_iter().collect())))
}

#[php("getcwd(): string|false")]
fn getcwd(vm: &mut Vm) -> OrFalse<Str> {
    let is_visible = vm.granted_path(b".", PathUse::Read).is_ok();
    OrFalse(vm.working_directory().ok().filter(|_| is_visible).map(|path| Str::new(bytes_of(&path))))
}

#[php("chdir(string $directory): bool")]
fn chdir(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    check_path(vm, 1, path)?;
    // Looking up `.` inside it checks that it is a directory and may be entered.
    match vm
        .granted_path(path, PathUse::Read)
        .and_then(|path| path.join(".").metadata().and_then(|_| path.canonicalize()))
    {
        Ok(directory) => vm.set_working_directory(directory),
        Err(error) => {
            return fail(vm, format_args!("{} (errno {})", describe(&error), error.raw_os_error().unwrap_or(0)));
        }
    }
    forget_statuses(vm);
    Ok(true)
}
