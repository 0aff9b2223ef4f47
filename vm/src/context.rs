//! The inside of a running request.

use crate::setup::HostState;
use crate::{Error, FromPhp, IntoArguments, IntoPhp, Result, Script, Value};
use hathi_runtime::vm::{Pending, bytes_of};
use hathi_runtime::{Access, Callable, Object, Res, Str, Vm};
use std::path::Path;

/// A running request, as the host sees it in [`crate::Request::scope`] and in host functions.
///
/// Results are converted to the type that the caller names: anything that `serde` can deserialize, or a [`Value`].
pub struct Context<'r> {
    pub(crate) vm: &'r mut Vm,
}

/// Passes on what the host has left pending: an exit or a fatal error cannot be swallowed.
pub(crate) fn still_unwinding(vm: &mut Vm) -> Res<()> {
    match std::mem::take(&mut vm.pending) {
        Pending::Nothing => Ok(()),
        why => Err(vm.unwind(why)),
    }
}

fn object_of<'v>(vm: &mut Vm, value: &'v Value, action: &str) -> Res<&'v Object> {
    value.raw.as_object().ok_or_else(|| vm.error(format_args!("Attempt to {action} on {}", value.type_name())))
}

impl<'r> Context<'r> {
    pub(crate) fn new(vm: &'r mut Vm) -> Self {
        Self { vm }
    }

    /// Runs what may unwind, unless the request is already ending.
    pub(crate) fn attempt<T>(&mut self, work: impl FnOnce(&mut Vm) -> Res<T>) -> Result<T> {
        let result = self.vm.shielded(|vm| {
            still_unwinding(vm).and_then(|()| vm.poll())?;
            let result = work(vm)?;
            vm.poll().map(|()| result)
        });
        result.map_err(|unwind| Error::catch(self.vm, unwind))
    }

    fn evaluate<R: FromPhp<'r>>(&mut self, work: impl FnOnce(&mut Vm) -> Res) -> Result<R> {
        let value = Value::new(self.attempt(work)?);
        R::from_php(self, &value)
    }

    /// Runs a script among the globals, and gives what it returns. Ask for `()` to ignore that.
    pub fn run<R: FromPhp<'r>>(&mut self, script: &Script) -> Result<R> {
        self.evaluate(|vm| script.load(vm).and_then(|script| vm.run_script(script, None)))
    }

    /// Runs a file as `require` does, so the grants must allow reading it. It is compiled again only once it has changed.
    pub fn require<R: FromPhp<'r>>(&mut self, path: impl AsRef<Path>) -> Result<R> {
        self.evaluate(|vm| vm.require(&Str::new(bytes_of(path.as_ref()))))
    }

    /// Runs `work` between the files that `auto_prepend_file` and `auto_append_file` name.
    pub fn with_auto_files(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let require = |php: &mut Self, setting: &str| match php.vm.ini(setting).filter(|file| !file.is_empty()) {
            Some(file) => php.evaluate(|vm| vm.require(&file)),
            None => Ok(()),
        };
        require(self, "auto_prepend_file")?;
        work(self)?;
        require(self, "auto_append_file")
    }

    /// Compiles a script under the request's settings and raises its diagnostics, without running it.
    pub fn check(&mut self, script: &Script) -> Result<()> {
        self.attempt(|vm| script.load(vm).and_then(|_| vm.raise_postponed()))
    }

    /// Runs statements among the globals, as `eval` does.
    pub fn eval<R: FromPhp<'r>>(&mut self, code: impl AsRef<[u8]>) -> Result<R> {
        self.run(&Script::statements("host code", code.as_ref()))
    }

    /// Calls whatever PHP can call: a function by name, `"Class::method"`, or a closure in a [`Value`].
    pub fn call<R: FromPhp<'r>>(&mut self, callee: impl IntoPhp<'r>, arguments: impl IntoArguments<'r>) -> Result<R> {
        let (callee, arguments) = (callee.into_php(self)?, arguments.into_arguments(self)?);
        self.evaluate(|vm| match vm.resolve_callable(&callee.raw)? {
            Ok(callable) => vm.call_with(&callable, arguments.into_iter().map(|argument| argument.raw)),
            Err(why) => Err(vm.error(format_args!("Invalid callback {}, {why}", Callable::name_of(&callee.raw)))),
        })
    }

    /// Calls a public method.
    pub fn call_method<R: FromPhp<'r>>(
        &mut self,
        object: &Value<'r>,
        name: &str,
        arguments: impl IntoArguments<'r>,
    ) -> Result<R> {
        let arguments = arguments.into_arguments(self)?;
        self.evaluate(|vm| {
            let (object, name) = (object_of(vm, object, "call a method")?, Str::new(name));
            let callable = vm.method_callable(object, &name, &name.to_lowercase(), None)?;
            vm.call_with(&callable, arguments.into_iter().map(|argument| argument.raw))
        })
    }

    /// As `new`, autoloading the class if need be.
    pub fn construct(&mut self, class: &str, arguments: impl IntoArguments<'r>) -> Result<Value<'r>> {
        let arguments = arguments.into_arguments(self)?;
        self.evaluate(|vm| {
            let class = vm.class(class.as_bytes())?;
            vm.construct(class, arguments.into_iter().map(|argument| argument.raw)).map(Into::into)
        })
    }

    /// Reads a public property.
    pub fn property<R: FromPhp<'r>>(&mut self, object: &Value<'r>, name: &str) -> Result<R> {
        self.evaluate(|vm| {
            let object = object_of(vm, object, "read a property")?;
            vm.read_property(object, &Str::new(name), Access::PUBLIC, false)
        })
    }

    /// Writes a public property.
    pub fn set_property(&mut self, object: &Value<'r>, name: &str, value: impl IntoPhp<'r>) -> Result<()> {
        let value = value.into_php(self)?;
        self.attempt(|vm| {
            let object = object_of(vm, object, "assign a property")?;
            vm.write_property(object, &Str::new(name), value.raw, Access::PUBLIC).map(drop)
        })
    }

    /// Reads a global variable, named without its `$`. One that is not set is null.
    pub fn global<R: FromPhp<'r>>(&mut self, name: &str) -> Result<R> {
        self.evaluate(|vm| Ok(vm.global(&Str::new(name)).plain().clone()))
    }

    /// Assigns a global variable.
    pub fn set_global(&mut self, name: &str, value: impl IntoPhp<'r>) -> Result<()> {
        let (name, value) = (Str::new(name), value.into_php(self)?);
        self.attempt(|vm| match vm.global(&name).as_reference().cloned() {
            Some(reference) => vm.assign_ref(&reference, value.raw),
            None => {
                vm.global(&name).replace(value.raw);
                Ok(())
            }
        })
    }

    /// Defines a constant. Gives false, with a warning, if the name is taken.
    pub fn define(&mut self, name: &str, value: impl IntoPhp<'r>) -> Result<bool> {
        let value = value.into_php(self)?;
        self.attempt(|vm| vm.define_constant(name.as_bytes(), value.raw, &[]))
    }

    /// Changes the script's working directory. A relative path starts from the present one. This grants nothing.
    pub fn set_directory(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let absolute = if path.is_absolute() { path.into() } else { self.vm.working_directory()?.join(path) };
        self.vm.set_working_directory(absolute);
        Ok(())
    }

    /// Makes a PHP value.
    pub fn value(&mut self, value: impl IntoPhp<'r>) -> Result<Value<'r>> {
        value.into_php(self)
    }

    /// Makes a string of any bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<Value<'r>> {
        self.attempt(|vm| crate::convert::string_of(vm, bytes)).map(Value::new)
    }

    /// Converts a PHP value.
    pub fn convert<R: FromPhp<'r>>(&mut self, value: &Value<'r>) -> Result<R> {
        R::from_php(self, value)
    }

    /// Prints, as `echo` does.
    pub fn echo(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.attempt(|vm| vm.echo(bytes.as_ref()))
    }

    /// Hands the writer what has been printed so far.
    pub fn flush(&mut self) {
        self.vm.output.flush();
    }

    /// Fails if the request is out of time or cancelled. A host function that runs long calls it now and then.
    pub fn check_limits(&mut self) -> Result<()> {
        self.attempt(|_| Ok(()))
    }

    /// The `T` that [`crate::Request::data`] was given.
    pub fn data<T: 'static>(&mut self) -> Option<&mut T> {
        self.vm.local::<HostState>().data.iter_mut().find_map(|data| data.downcast_mut())
    }
}
