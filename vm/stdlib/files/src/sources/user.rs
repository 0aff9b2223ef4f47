//! Wrappers written in PHP.

use super::Opening;
use crate::report::fail;
use crate::stream::{CHUNK_SIZE, Opened, Seek, Setting, Source, Status, Stream};
use crate::wrappers::Options;
use hathi_runtime::prelude::*;
use std::os::fd::OwnedFd;

/// An instance of a wrapper's class.
pub struct User {
    object: Object,
    is_directory: bool,
    /// What `stream_open()` says that it opened.
    pub opened_path: Option<Str>,
}

/// The path that a wrapper is opening, which it may not open again meanwhile.
#[derive(Default)]
struct BeingOpened(Option<Str>);

impl User {
    /// `None` if the class cannot have instances.
    pub fn new(vm: &mut Vm, class: &'static Class, context: Option<&Resource>) -> Res<Option<Self>> {
        if !class.is_instantiable() {
            return Ok(None);
        }
        let (object, name) = (vm.instantiate(class)?, Str::new("context"));
        vm.write_property(&object, &name, context.into(), Access::from_scope(Some(class)))?;
        class.magic.construct.map(|constructor| vm.call_on(constructor, &object, [])).transpose()?;
        Ok(Some(Self { object, is_directory: false, opened_path: None }))
    }

    fn has(&self, method: &str) -> bool {
        let class = self.object.class();
        class.method(method).is_some() || class.magic.call.is_some()
    }

    /// `None` if it has no such method.
    fn try_call<const N: usize>(&self, vm: &mut Vm, method: &str, arguments: [Value; N]) -> Res<Option<Value>> {
        self.has(method).then(|| vm.call_method(&self.object, method, arguments)).transpose()
    }

    /// Warns if it has no such method.
    pub fn call<const N: usize>(&self, vm: &mut Vm, method: &str, arguments: [Value; N]) -> Res<Option<Value>> {
        match self.try_call(vm, method, arguments)? {
            None => self.complain(vm, method, "is not implemented!"),
            result => Ok(result),
        }
    }

    fn complain<T: Default>(&self, vm: &mut Vm, method: &str, problem: impl std::fmt::Display) -> Res<T> {
        fail(vm, format_args!("{}::{method} {problem}", self.object.class()))
    }

    pub fn status_from<const N: usize>(&self, vm: &mut Vm, method: &str, arguments: [Value; N]) -> Res<Option<Status>> {
        let Some(fields) = self.call(vm, method, arguments)?.and_then(Value::into_array) else { return Ok(None) };
        let mut status = Status::default();
        for (field, name) in status.0.iter_mut().zip(Status::NAMES) {
            *field = vm.to_int(&fields.get(name).into())?;
        }
        Ok(Some(status))
    }

    fn ask_for_end(&self, vm: &mut Vm) -> Res<bool> {
        match self.try_call(vm, "stream_eof", [])? {
            Some(answer) => Ok(answer.is_truthy()),
            None => self.complain(vm, "stream_eof", "is not implemented! Assuming EOF").map(|()| true),
        }
    }
}

/// Opens a directory if there is no mode.
pub fn open(vm: &mut Vm, class: &'static Class, path: &[u8], mode: Option<&[u8]>, options: Options) -> Opening<User> {
    if vm.local::<BeingOpened>().0.as_deref() == Some(path) {
        return Ok(Err("infinite recursion prevented".into()));
    }
    let outer = vm.local::<BeingOpened>().0.replace(Str::new(path));
    let result = call_opener(vm, class, path, mode, options);
    vm.local::<BeingOpened>().0 = outer;
    result
}

fn call_opener(
    vm: &mut Vm,
    class: &'static Class,
    path: &[u8],
    mode: Option<&[u8]>,
    options: Options,
) -> Opening<User> {
    let Some(user) = User::new(vm, class, options.context)? else { return Ok(Err(super::OPERATION_FAILED.into())) };
    let opened_path = Ref::new(Value::NULL);
    let (method, answer) = match mode {
        None => ("dir_opendir", user.try_call(vm, "dir_opendir", [path.into(), 0.into()])?),
        Some(mode) => {
            let by_ref = class.method("stream_open").is_some_and(|method| method.takes_by_ref(3));
            let last = if by_ref { Value::from(&opened_path) } else { Value::NULL };
            ("stream_open", user.try_call(vm, "stream_open", [path.into(), mode.into(), options.bits().into(), last])?)
        }
    };
    Ok(match answer {
        None => Err(format!("\"{class}::{method}\" is not implemented")),
        Some(answer) if !answer.is_truthy() => Err(format!("\"{class}::{method}\" call failed")),
        Some(_) => Ok(User { is_directory: mode.is_none(), opened_path: opened_path.get().into_str(), ..user }),
    })
}

impl Source for User {
    fn label(&self) -> &'static str {
        if self.is_directory { "user-space-dir" } else { "user-space" }
    }

    fn read(&self, vm: &mut Vm, stream: &Stream, out: &mut Str, most: usize) -> Res<bool> {
        let answer = stream.holding(|| self.call(vm, "stream_read", [most.into()]))?;
        let Some(answer) = answer.filter(|answer| answer.as_bool() != Some(false)) else { return Ok(false) };
        let bytes = vm.to_str(&answer)?;
        if let count @ 1.. = bytes.len().saturating_sub(most) {
            let sizes = format!("({} read, {most} max)", bytes.len());
            self.complain::<()>(
                vm,
                "stream_read",
                format_args!("- read {count} bytes more data than requested {sizes} - excess data will be lost"),
            )?;
        }
        out.push(&bytes[..bytes.len().min(most)]);
        if stream.holding(|| self.ask_for_end(vm)).inspect_err(|_| stream.at_end.set(true))? {
            stream.at_end.set(true);
        }
        Ok(true)
    }

    fn write(&self, vm: &mut Vm, bytes: &[u8]) -> Res<Option<usize>> {
        let answer = self.call(vm, "stream_write", [bytes.into()])?.filter(|answer| answer.as_bool() != Some(false));
        let Ok(written) = usize::try_from(answer.map_or(Ok(-1), |answer| vm.to_int(&answer))?) else { return Ok(None) };
        let most = bytes.len();
        if let count @ 1.. = written.saturating_sub(most) {
            self.complain::<()>(
                vm,
                "stream_write",
                format_args!("wrote {count} bytes more data than requested ({written} written, {most} max)"),
            )?;
        }
        Ok(Some(written.min(most)))
    }

    fn seek(&self, vm: &mut Vm, offset: i64, whence: i64) -> Res<Seek> {
        if self.is_directory {
            return self.try_call(vm, "dir_rewinddir", []).map(|_| Seek::To(0));
        }
        Ok(match self.try_call(vm, "stream_seek", [offset.into(), whence.into()])? {
            None => Seek::Unsupported,
            Some(answer) if !answer.is_truthy() => Seek::Failed,
            Some(_) => {
                self.call(vm, "stream_tell", [])?.and_then(|position| position.as_int()).map_or(Seek::Failed, Seek::To)
            }
        })
    }

    fn flush(&self, vm: &mut Vm) -> Res<bool> {
        Ok(self.try_call(vm, "stream_flush", [])?.is_some_and(|answer| answer.is_truthy()))
    }

    fn close(&self, vm: &mut Vm) -> Res<i64> {
        self.try_call(vm, if self.is_directory { "dir_closedir" } else { "stream_close" }, []).map(|_| 0)
    }

    fn closes_through_vm(&self) -> bool {
        true
    }

    fn takes_chunks(&self) -> bool {
        true
    }

    fn has_ended(&self, vm: &mut Vm) -> Res<bool> {
        Ok(!self.is_directory && self.ask_for_end(vm)?)
    }

    fn status(&self, vm: &mut Vm) -> Res<Option<Status>> {
        if self.is_directory { Ok(None) } else { self.status_from(vm, "stream_stat", []) }
    }

    fn can_truncate(&self) -> bool {
        self.has("stream_truncate")
    }

    fn truncate(&self, vm: &mut Vm, size: u64) -> Res<bool> {
        let Some(answer) = self.call(vm, "stream_truncate", [(size as i64).into()])? else { return Ok(false) };
        let problem = format_args!("value must be of type bool, {} given", answer.given_name());
        answer.as_bool().map_or_else(|| self.complain(vm, "stream_truncate", problem), Ok)
    }

    fn can_lock(&self, vm: &mut Vm) -> Res<bool> {
        Ok(self.try_call(vm, "stream_lock", [0.into()])?.is_none_or(|answer| answer.as_bool() != Some(false)))
    }

    fn lock(&self, vm: &mut Vm, operation: i64) -> Res<Option<bool>> {
        Ok(Some(self.call(vm, "stream_lock", [(operation & 7).into()])?.is_some_and(|answer| answer.is_truthy())))
    }

    fn configure(&self, vm: &mut Vm, setting: Setting) -> Res<Option<bool>> {
        let buffering =
            |option, size| if size == 0 { (option, 0, Some(CHUNK_SIZE as i64)) } else { (option, 2, Some(size)) };
        let (option, first, second) = match setting {
            Setting::Blocking(blocks) => (1, blocks.into(), None),
            Setting::ReadBuffer(size) => buffering(2, size),
            Setting::WriteBuffer(size) => buffering(3, size),
            Setting::Timeout(seconds, microseconds) => (4, seconds, Some(microseconds)),
        };
        let answer = self.call(vm, "stream_set_option", [option.into(), first.into(), second.into()])?;
        Ok(Some(answer.is_some_and(|answer| answer.is_truthy())))
    }

    fn descriptor(&self, vm: &mut Vm, for_select: bool) -> Res<Option<OwnedFd>> {
        vm.check_stack()?;
        let answer = self.call(vm, "stream_cast", [if for_select { 3 } else { 0 }.into()])?;
        let Some(answer) = answer.filter(Value::is_truthy) else { return Ok(None) };
        match Opened::of(&answer) {
            None => self.complain(vm, "stream_cast", "must return a stream resource"),
            Some(inner) if inner.source_as::<Self>().is_some_and(|inner| inner.object.is(&self.object)) => {
                self.complain(vm, "stream_cast", "must not return itself")
            }
            Some(inner) => inner.source.descriptor(vm, for_select),
        }
    }

    fn read_entry(&self, vm: &mut Vm) -> Res<Option<Str>> {
        self.call(vm, "dir_readdir", [])?
            .filter(|name| name.as_bool().is_none())
            .map(|name| vm.to_str(&name))
            .transpose()
    }

    fn wrapper_data(&self) -> Option<Value> {
        Some((&self.object).into())
    }
}
