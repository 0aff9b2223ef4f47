//! A thread's VM, and one run of PHP on it from fresh state to the last destructor.

use crate::limits::Metered;
use crate::setup::{Interface, Setup};
use crate::{Canceller, Context, Engine, Error, ErrorKind, Grants, Limits, Result, Script};
use hathi_runtime::Machine;
use hathi_runtime::vm::Pending;
use std::cell::Cell;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;

type Raw = hathi_runtime::Vm;

/// Runs requests one after another on the thread that made it. It keeps no PHP state between them.
pub struct Vm {
    /// Made on first use, and again for each new image.
    machine: Option<Machine>,
    engine: Engine,
}

impl Vm {
    pub(crate) fn new(engine: Engine) -> Self {
        Self { machine: None, engine }
    }

    /// Starts to describe a request, with the engine's grants and limits and with its output discarded.
    pub fn request(&mut self) -> Request<'_> {
        let limits = self.engine.0.config.limits;
        Request { vm: self, output: None, log: None, canceller: None, setup: Setup { limits, ..Setup::default() } }
    }
}

/// A run of PHP on fresh state. [`Self::run`] or [`Self::scope`] starts it.
#[must_use]
pub struct Request<'a> {
    vm: &'a mut Vm,
    output: Option<Box<dyn Write + 'a>>,
    log: Option<Box<dyn Write + 'a>>,
    canceller: Option<Canceller>,
    setup: Setup,
}

thread_local! {
    /// Values are freed into the heap of the thread's innermost request, so requests must not nest.
    static IS_IN_REQUEST: Cell<bool> = const { Cell::new(false) };
}

struct InRequest;

impl Drop for InRequest {
    fn drop(&mut self) {
        IS_IN_REQUEST.set(false);
    }
}

impl<'a> Request<'a> {
    /// Sends the output to a writer, such as `&mut Vec<u8>`. The request buffers it.
    pub fn output(self, writer: impl Write + 'a) -> Self {
        Self { output: Some(Box::new(writer)), ..self }
    }

    /// Hands each piece of output to the writer at once, as a terminal wants.
    pub fn unbuffered(mut self) -> Self {
        self.setup.is_unbuffered = true;
        self
    }

    /// Sends warnings, fatal errors and the lines of `error_log()` to a writer, one entry in each write.
    /// It turns `log_errors` on, unless the engine sets that. Without this, what is logged goes to standard error if that is granted.
    pub fn log(self, writer: impl Write + 'a) -> Self {
        let is_set = self.vm.engine.0.config.settings.iter().any(|setting| setting.0 == b"log_errors");
        let request = Self { log: Some(Box::new(writer)), ..self };
        if is_set { request } else { request.ini("log_errors", "1") }
    }

    /// Replaces the engine's grants.
    pub fn grants(mut self, grants: Grants) -> Self {
        self.setup.grants = Some(grants);
        self
    }

    /// Replaces the engine's limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.setup.limits = limits;
        self
    }

    /// Sets an ini setting, after the engine's.
    pub fn ini(mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
        self.setup.settings.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Sets the script's working directory, which is the process's otherwise. This grants nothing.
    pub fn directory(mut self, path: impl Into<PathBuf>) -> Self {
        self.setup.directory = Some(path.into());
        self
    }

    /// Keeps a value for [`Context::data`] until the request ends.
    pub fn data<T: 'static>(mut self, value: T) -> Self {
        self.setup.data.insert(0, Box::new(value));
        self
    }

    /// Lets another thread end the request.
    pub fn cancelled_by(mut self, canceller: &Canceller) -> Self {
        self.setup.is_cancellable = true;
        Self { canceller: Some(canceller.clone()), ..self }
    }

    /// Makes it a command-line run, with `$argv`, `$_SERVER` and `STDIN` and the like. The script's name comes first.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.setup.interface =
            Interface::CommandLine(arguments.into_iter().map(|argument| argument.as_ref().into()).collect());
        self
    }

    /// Makes it the answer to an HTTP request, which fills the superglobals and `php://input`. `on_head` gets the status
    /// and headers just before the first output, or when the request ends without any.
    pub fn http(
        mut self,
        request: http::Request<impl Into<Vec<u8>>>,
        on_head: impl FnOnce(http::Response<()>) + 'static,
    ) -> Self {
        self.setup.interface = Interface::Web(Box::new(request.map(Into::into)), Box::new(on_head));
        self
    }

    /// Adds or replaces an entry of `$_SERVER`, such as `REMOTE_ADDR` or `SCRIPT_NAME`.
    pub fn server_variable(mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
        self.setup.server_variables.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Sets `PHP_SAPI`, which is `embed`, or `cli` after [`Self::arguments`].
    pub fn sapi(mut self, name: &'static str) -> Self {
        self.setup.sapi = Some(name);
        self
    }

    /// Runs a script as PHP runs a file, and gives its exit status. An uncaught exception goes to the script's own
    /// handler if it has one. Otherwise it is the error, and is also shown or logged as the settings say.
    pub fn run(self, script: &Script) -> Result<u8> {
        self.main(|php| php.with_auto_files(|php| php.run(script)))
    }

    /// Like [`Self::run`], with `work` in the script's place.
    pub fn main(self, work: impl for<'r> FnOnce(&mut Context<'r>) -> Result<()>) -> Result<u8> {
        let work = |php: &mut Context| match work(php) {
            Err(error) if error.class().is_some() && matches!(php.vm.pending, Pending::Nothing) => {
                let has_handler = php.vm.errors.exception_handler.is_some();
                _ = error.throw(php.vm);
                if has_handler { Ok(()) } else { Err(error) }
            }
            Err(error) if matches!(error.kind(), ErrorKind::Exit(_)) => Ok(()),
            result => result,
        };
        self.perform(work).map(|((), status)| status)
    }

    /// Hands the fresh state to `work`, which may run scripts and call their functions. Exceptions are its to handle.
    /// Shutdown functions and destructors run after it.
    pub fn scope<T>(self, work: impl for<'r> FnOnce(&mut Context<'r>) -> Result<T>) -> Result<T> {
        self.perform(work).map(|(result, _)| result)
    }

    fn perform<T>(self, work: impl for<'r> FnOnce(&mut Context<'r>) -> Result<T>) -> Result<(T, u8)> {
        if IS_IN_REQUEST.replace(true) {
            return Err(Error::new(ErrorKind::Usage, "A request cannot start inside another on the same thread"));
        }
        let _in_request = InRequest;
        let Self { vm: Vm { machine: idle, engine }, output, log, canceller, setup } = self;
        let image = engine.image()?;
        let machine = idle.take().filter(|machine| machine.is_for(&image)).unwrap_or_else(|| Machine::new(&image));
        let mut output = Metered { writer: output, room: setup.limits.output.unwrap_or(usize::MAX), failure: None };
        let has_stderr = setup.grants.as_ref().unwrap_or(&engine.0.config.grants).standard_streams;
        let log = log.or_else(|| has_stderr.then(|| Box::new(std::io::stderr()) as _));
        let mut log = Metered { writer: log, room: output.room, failure: None };
        // An answer that was never flushed can be sent whole, with its length.
        let flushes_at_end = !matches!(setup.interface, Interface::Web(..));
        let (machine, outcome) = machine.request(&mut output, &mut log, |vm| {
            let _enlisted = canceller.as_ref().map(|canceller| canceller.enlist(vm.interrupter()));
            live(vm, engine, setup, work)
        });
        *idle = Some(machine);
        _ = flushes_at_end.then(|| output.flush());
        let result = outcome.unwrap_or_else(|panic| resume_unwind(panic));
        match output.failure {
            Some(cause) if result.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Output) => {
                Err(Error::new(ErrorKind::Output, format_args!("The output was refused: {cause}")))
            }
            _ => result,
        }
    }
}

/// The whole life of a request. A panic of `work` is held back until the request has ended in order.
fn live<T>(
    vm: &mut Raw,
    engine: &Engine,
    setup: Setup,
    work: impl for<'r> FnOnce(&mut Context<'r>) -> Result<T>,
) -> std::thread::Result<Result<(T, u8)>> {
    let mut outcome = None;
    vm.outermost(|vm| {
        setup.apply(vm, engine)?;
        outcome = Some(catch_unwind(AssertUnwindSafe(|| work(&mut Context::new(vm)))));
        crate::context::still_unwinding(vm)
    });
    let failure = |vm: &Raw| Error::of_fatal(vm).filter(|_| vm.exit_status == 255);
    let early_failure = failure(vm);
    vm.finish();
    let failure = early_failure.or_else(|| failure(vm));
    Ok(match (outcome.transpose()?, failure) {
        (Some(Err(error)), _) | (_, Some(error)) => Err(error),
        (Some(Ok(result)), None) => Ok((result, vm.exit_status)),
        (None, None) => Err(Error::of_ending(vm)),
    })
}
