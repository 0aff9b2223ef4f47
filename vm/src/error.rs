//! Failures, as plain data that may leave the request and the thread.

use hathi_runtime::vm::{LastError, Pending, exception_slot};
use hathi_runtime::{Array, Level, Object, Str, Unwind, Vm};
use hathi_shared::Diagnostic;
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicU64, Ordering};

/// The result of whatever runs PHP or converts its values.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. After any kind from `Exit` on, the request runs no more of the host's calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Something was thrown and not caught.
    Exception,
    /// The source does not compile.
    Syntax,
    /// A value does not fit the type that was asked for.
    Conversion,
    /// The host could not read a file.
    Io,
    /// The host has misused the API.
    Usage,
    /// The script called `exit` with this status.
    Exit(u8),
    /// A fatal error of none of the following kinds.
    Fatal,
    /// The time limit was reached.
    TimedOut,
    /// The memory limit was reached.
    OutOfMemory,
    /// The output limit was reached, or the writer failed.
    Output,
    /// A [`crate::Canceller`] ended the request.
    Cancelled,
    /// A host function or the engine panicked.
    Panic,
}

/// A call that was under way when an error arose.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The function or method.
    pub function: String,
    /// The method's class.
    pub class: Option<String>,
    /// The file that made the call, if PHP code did.
    pub file: Option<String>,
    /// The line of the call in that file.
    pub line: Option<u32>,
}

/// A failure. One that a host function returns is thrown in PHP.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    class: Option<String>,
    code: i64,
    place: Option<(String, u32)>,
    frames: Vec<Frame>,
    /// Names the exception that this describes, while its request lasts; see [`LastCaught`].
    serial: u64,
}

/// The exception that the host caught last. If the host passes the error on, PHP sees that very object again.
#[derive(Default)]
struct LastCaught(Option<(u64, Object)>);

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn frames_of(trace: &Array) -> Vec<Frame> {
    let frame = |call: &Array| {
        let field = |name: &str| call.get(name).and_then(|value| value.as_str().map(|bytes| text(bytes)));
        let line = call.get("line").and_then(|line| u32::try_from(line.as_int()?).ok());
        Frame { function: field("function").unwrap_or_default(), class: field("class"), file: field("file"), line }
    };
    trace.values().filter_map(|call| call.as_array().map(frame)).collect()
}

impl Error {
    /// An exception for a host function to throw, of any class that implements `Throwable`.
    pub fn exception(class: &str, message: impl Display) -> Self {
        let mut error = Self::new(ErrorKind::Exception, message);
        error.0.class = Some(class.into());
        error
    }

    /// Sets the exception's code.
    #[must_use]
    pub fn with_code(mut self, code: i64) -> Self {
        self.0.code = code;
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The exception's class.
    pub fn class(&self) -> Option<&str> {
        self.0.class.as_deref()
    }

    /// The message alone, without class or place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The exception's code, or zero.
    pub fn code(&self) -> i64 {
        self.0.code
    }

    /// The script in which it arose.
    pub fn file(&self) -> Option<&str> {
        self.0.place.as_ref().map(|place| place.0.as_str())
    }

    /// The line in that script.
    pub fn line(&self) -> Option<u32> {
        self.0.place.as_ref().map(|place| place.1)
    }

    /// The calls that were under way, innermost first.
    pub fn frames(&self) -> &[Frame] {
        &self.0.frames
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, message, class: None, code: 0, place: None, frames: Vec::new(), serial: 0 }))
    }

    fn at(mut self, file: &[u8], line: u32) -> Self {
        self.0.place = (line > 0).then(|| (text(file), line));
        self
    }

    pub(crate) fn of_source(file: &[u8], diagnostic: &Diagnostic) -> Self {
        Self::new(ErrorKind::Syntax, text(diagnostic.message.as_ref())).at(file, diagnostic.line)
    }

    /// Describes why the VM unwinds. An exception is caught by this; any other cause stays pending.
    pub(crate) fn catch(vm: &mut Vm, unwind: Unwind) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        let Ok(exception) = vm.catch(unwind) else { return Self::of_ending(vm) };
        let mut error = Self::of_exception(&exception);
        error.0.serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        vm.local::<LastCaught>().0 = Some((error.0.serial, exception));
        error
    }

    pub(crate) fn of_exception(exception: &Object) -> Self {
        let slot = |index: usize| exception.slots()[index].plain();
        let string = |index| slot(index).as_str().map_or(&[][..], Str::bytes);
        let is_syntax = exception.class().is_a_builtin("compileerror");
        let kind = if is_syntax { ErrorKind::Syntax } else { ErrorKind::Exception };
        let line = slot(exception_slot::LINE).as_int().and_then(|line| line.try_into().ok()).unwrap_or(0);
        let mut error = Self::new(kind, text(string(exception_slot::MESSAGE))).at(string(exception_slot::FILE), line);
        error.0.class = Some(exception.class().to_string());
        error.0.frames = slot(exception_slot::TRACE).as_array().map(frames_of).unwrap_or_default();
        error.with_code(slot(exception_slot::CODE).as_int().unwrap_or(0))
    }

    /// For a VM that unwinds for a cause that cannot be caught.
    pub(crate) fn of_ending(vm: &Vm) -> Self {
        match vm.pending {
            Pending::Exit => {
                Self::new(ErrorKind::Exit(vm.exit_status), format_args!("Exited with status {}", vm.exit_status))
            }
            Pending::Close => Self::new(ErrorKind::Fatal, "The fiber or generator is being destroyed"),
            _ => Self::of_fatal(vm).unwrap_or_else(|| Self::new(ErrorKind::Output, "The output was refused")),
        }
    }

    /// The last error, if it was fatal.
    pub(crate) fn of_fatal(vm: &Vm) -> Option<Self> {
        // Only the engine raises `E_ERROR`, so a script cannot imitate these.
        const CAUSES: [(&str, ErrorKind); 6] = [
            ("Maximum execution time", ErrorKind::TimedOut),
            ("Allowed memory size", ErrorKind::OutOfMemory),
            ("Out of memory", ErrorKind::OutOfMemory),
            ("The request was cancelled", ErrorKind::Cancelled),
            ("Internal error", ErrorKind::Panic),
            ("Uncaught", ErrorKind::Exception),
        ];
        let LastError { level, message, file, line, trace } = vm.errors.last.as_ref()?;
        let cause = CAUSES.iter().find(|cause| message.starts_with(cause.0.as_bytes()));
        let kind = match level {
            Level::Error => cause.map_or(ErrorKind::Fatal, |cause| cause.1),
            Level::Parse | Level::CompileError | Level::CoreError | Level::UserError => ErrorKind::Fatal,
            _ => return None,
        };
        let mut error = Self::new(kind, message).at(file, *line);
        error.0.frames = trace.as_ref().map(frames_of).unwrap_or_default();
        Some(error)
    }

    pub(crate) fn throw(&self, vm: &mut Vm) -> Unwind {
        if let Some((_, exception)) = vm.local::<LastCaught>().0.take_if(|caught| caught.0 == self.0.serial) {
            return vm.throw_object(exception);
        }
        let fallback = if self.kind() == ErrorKind::Conversion { "TypeError" } else { "RuntimeException" };
        let exception = vm.class(self.class().unwrap_or(fallback).as_bytes()).and_then(|class| {
            if !class.is_a_builtin("throwable") {
                return Err(vm.error("Cannot throw objects that do not implement Throwable"));
            }
            vm.instantiate(class)
        });
        exception.map_or_else(
            |unwind| unwind,
            |exception| {
                exception.set_slot(exception_slot::MESSAGE, self.message());
                exception.set_slot(exception_slot::CODE, self.code());
                vm.throw_object(exception)
            },
        )
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.class().map_or(Ok(()), |class| write!(out, "{class}: "))?;
        out.write_str(self.message())?;
        self.0.place.as_ref().map_or(Ok(()), |(file, line)| write!(out, " in {file} on line {line}"))
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, error)
    }
}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(ErrorKind::Conversion, message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(ErrorKind::Conversion, message)
    }
}
