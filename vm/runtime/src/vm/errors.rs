//! Warnings, deprecations and fatal errors: who handles them and how they are shown.

use super::{Pending, Res, Unwind, Vm};
use crate::{Array, Level, Name, Str, Value};
use std::any::Any;
use std::fmt::{Display, Write as _};

/// The levels that `@` leaves on.
pub(crate) const FATAL_LEVELS: i64 = 1 | 4 | 16 | 64 | 256 | 4096;
pub(super) const ALL_LEVELS: i64 = 30719;
/// The whole trace of an endless recursion would take several times the memory limit.
const FATAL_TRACE_CALLS: usize = 1000;

#[derive(Clone)]
pub struct ErrorHandler {
    pub callback: Value,
    pub levels: i64,
}

#[derive(Clone)]
pub struct LastError {
    pub level: Level,
    pub message: Str,
    pub file: Str,
    pub line: u32,
    /// The call stack of a fatal error.
    pub trace: Option<Array>,
}

pub struct Errors {
    /// How many diagnostics there have been, masked ones too.
    pub(crate) raised: u64,
    pub reporting: i64,
    pub handler: Option<ErrorHandler>,
    pub exception_handler: Option<Value>,
    /// What `restore_error_handler()` and `restore_exception_handler()` go back to.
    pub earlier_handlers: Vec<Option<ErrorHandler>>,
    pub earlier_exception_handlers: Vec<Option<Value>>,
    pub last: Option<LastError>,
    /// While a file is being declared: the diagnostics that wait for that.
    pub(super) postponed: Option<Vec<LastError>>,
    /// The class of exception that warnings become.
    thrown_as: Option<&'static str>,
}

impl Default for Errors {
    fn default() -> Self {
        Self {
            raised: 0,
            reporting: ALL_LEVELS,
            handler: None,
            exception_handler: None,
            earlier_handlers: Vec::new(),
            earlier_exception_handlers: Vec::new(),
            last: None,
            postponed: None,
            thrown_as: None,
        }
    }
}

fn text_of(message: impl Display) -> Str {
    let mut text = Str::with_capacity(96);
    _ = write!(text, "{message}");
    text
}

impl Vm {
    pub fn warn(&mut self, message: impl Display) -> Res<()> {
        self.raise(Level::Warning, message)
    }

    /// Runs `work` with its warnings thrown as exceptions of a built-in class.
    pub fn throwing<T>(&mut self, class: &'static str, work: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        let outer = self.errors.thrown_as.replace(class);
        let result = work(self);
        self.errors.thrown_as = outer;
        result
    }

    pub fn deprecate(&mut self, message: impl Display) -> Res<()> {
        self.raise(Level::Deprecated, message)
    }

    /// Raises a diagnostic from a built-in, prefixed with its name: `strpos(): message`.
    pub fn complain(&mut self, level: Level, message: impl Display) -> Res<()> {
        self.before_effect()?;
        if let Some(kind) = self.frames().next().and_then(super::backtrace::include_kind) {
            return self.raise(level, format_args!("{}(): {message}", kind.keyword()));
        }
        match self.running_function() {
            Some(function) => self.raise(level, format_args!("{function}(): {message}")),
            None => self.raise(level, format_args!("Unknown: {message}")),
        }
    }

    /// As [`Self::complain`], from the check of a setting, which may run before any script does.
    pub fn complain_at_startup(&mut self, level: Level, message: impl Display) -> Res<()> {
        if self.frame.is_null() {
            self.raise(level, format_args!("PHP Startup: {message}"))
        } else {
            self.complain(level, message)
        }
    }

    /// Raises a diagnostic at the running line. It fails if the level is fatal, or the script's handler throws.
    pub fn raise(&mut self, level: Level, message: impl Display) -> Res<()> {
        self.errors.raised += 1;
        self.before_effect()?;
        let (file, line) = self.position();
        self.raise_at(level, text_of(message), file.into(), line)
    }

    /// Raises what compiling a file has left for later. [`Self::run_script`] does this itself.
    pub fn raise_postponed(&mut self) -> Res<()> {
        let mut postponed = self.errors.postponed.take().into_iter().flatten();
        postponed.try_for_each(|error| self.raise_at(error.level, error.message, error.file, error.line))
    }

    pub fn raise_at(&mut self, level: Level, message: Str, file: Str, line: u32) -> Res<()> {
        self.before_effect()?;
        if let Some(postponed) = self.errors.postponed.as_mut().filter(|_| level as i64 & FATAL_LEVELS == 0) {
            postponed.push(LastError { level, message, file, line, trace: None });
            return Ok(());
        }
        // No handler may run on a class that is half declared.
        self.errors.postponed.take().into_iter().flatten().try_for_each(|earlier| self.report(earlier))?;
        if let Some(class) = self.errors.thrown_as.filter(|_| level == Level::Warning) {
            return Err(self.throw(class, message));
        }
        let can_be_handled = !matches!(
            level,
            Level::Error
                | Level::Parse
                | Level::CoreError
                | Level::CoreWarning
                | Level::CompileError
                | Level::CompileWarning
        );
        if let Some(handler) =
            self.errors.handler.take_if(|handler| can_be_handled && handler.levels & level as i64 != 0)
        {
            let arguments = [(level as i64).into(), Value::from(&message), Value::from(&file), line.into()];
            let verdict = self.call_value(&handler.callback, arguments);
            self.errors.handler.get_or_insert(handler);
            if verdict?.as_bool() != Some(false) {
                return Ok(());
            }
        }
        let is_fatal = level as i64 & FATAL_LEVELS != 0;
        let arguments = !self.settings.exception_ignore_args;
        let options = super::TraceOptions { arguments, limit: FATAL_TRACE_CALLS, ..Default::default() };
        let trace = (is_fatal && self.ini_flag("fatal_error_backtraces")).then(|| self.backtrace(options));
        self.report(LastError { level, message, file, line, trace })?;
        if is_fatal { Err(self.die()) } else { Ok(()) }
    }

    /// Reports a fatal error at the running line, and ends the request.
    pub fn fatal(&mut self, message: impl Display) -> Unwind {
        self.raise(Level::Error, message).err().unwrap_or(Unwind::AGAIN)
    }

    pub fn fatal_at(&mut self, message: impl Display, file: Name, line: u32) -> Unwind {
        self.raise_at(Level::CompileError, text_of(message), file.into(), line).err().unwrap_or(Unwind::AGAIN)
    }

    pub(crate) fn die(&mut self) -> Unwind {
        self.exit_status = 255;
        self.disable_destructors();
        self.unwind(Pending::Fatal)
    }

    #[cold]
    pub(crate) fn fail_on_panic(&mut self, panic: Box<dyn Any + Send>) -> Unwind {
        self.probing = false;
        let cause =
            panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
        self.fatal(format_args!("Internal error: {}", cause.unwrap_or("a panic")))
    }
}
