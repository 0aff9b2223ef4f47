//! Throwing and catching from Rust.

use super::{Pending, Res, Unwind, Vm};
use crate::{Object, Str, Value};
use std::fmt::Display;

/// The slots that `Exception` and `Error` share.
pub mod exception_slot {
    pub const MESSAGE: usize = 0;
    pub const STRING: usize = 1;
    pub const CODE: usize = 2;
    pub const FILE: usize = 3;
    pub const LINE: usize = 4;
    pub const TRACE: usize = 5;
    pub const PREVIOUS: usize = 6;
}

fn previous(exception: &Object) -> Option<Object> {
    exception.slots()[exception_slot::PREVIOUS].plain().as_object().cloned()
}

/// Makes `earlier` the last of an exception's previous ones, unless that would close a circle.
pub(crate) fn chain(exception: &Object, earlier: Object) {
    let chain_of = |first: &Object| {
        let mut seen = foldhash::HashSet::default();
        std::iter::successors(Some(first.clone()), previous)
            .take_while(|link| seen.insert(link.id()))
            .collect::<Vec<_>>()
    };
    let (ours, theirs) = (chain_of(exception), chain_of(&earlier));
    let their_ids: foldhash::HashSet<_> = theirs.iter().map(Object::id).collect();
    if let Some(last) = ours.last().filter(|_| !ours.iter().any(|link| their_ids.contains(&link.id()))) {
        last.set_slot(exception_slot::PREVIOUS, earlier);
    }
}

impl Vm {
    /// A new instance of a built-in exception class.
    pub fn exception(&mut self, class: &str, message: Str, code: i64) -> Res<Object> {
        self.before_effect()?;
        let class = self.builtin_class(class);
        let exception = self.instantiate(class)?;
        exception.set_slot(exception_slot::MESSAGE, message);
        exception.set_slot(exception_slot::CODE, code);
        Ok(exception)
    }

    /// Throws a new instance of a built-in class.
    #[cold]
    pub fn throw(&mut self, class: &str, message: impl Display) -> Unwind {
        self.throw_with_code(class, message, 0)
    }

    #[cold]
    pub fn throw_with_code(&mut self, class: &str, message: impl Display, code: i64) -> Unwind {
        let exception = self.before_effect().and_then(|()| self.exception(class, Str::new(message.to_string()), code));
        exception.map_or_else(|unwind| unwind, |exception| self.throw_object(exception))
    }

    /// An exception that is already under way becomes its previous one.
    pub fn throw_object(&mut self, exception: Object) -> Unwind {
        if let Pending::Exception(earlier) = std::mem::take(&mut self.pending) {
            chain(&exception, earlier);
        }
        self.unwind(Pending::Exception(exception))
    }

    /// Throws an `Error`.
    #[cold]
    pub fn error(&mut self, message: impl Display) -> Unwind {
        self.throw("Error", message)
    }

    #[cold]
    pub fn type_error(&mut self, message: impl Display) -> Unwind {
        self.throw("TypeError", message)
    }

    /// Throws "f(): Argument #n ($name) problem" for the running function. `position` counts from one.
    #[cold]
    pub fn argument_error(&mut self, class: &str, position: usize, problem: impl Display) -> Unwind {
        let Some(function) = self.before_effect().ok().and_then(|()| self.running_function()) else {
            return self.throw(class, problem);
        };
        let name = function.code.fixed_params().get(position - 1).map(|param| format!(" (${})", param.name));
        self.throw(class, format_args!("{function}(): Argument #{position}{} {problem}", name.unwrap_or_default()))
    }

    /// A `ValueError` about an argument, as [`Self::argument_error`] words it.
    #[cold]
    pub fn value_error(&mut self, position: usize, problem: impl Display) -> Unwind {
        self.argument_error("ValueError", position, problem)
    }

    /// A `TypeError` about an argument: "must be of type `expected`, int given".
    #[cold]
    pub fn wrong_type(&mut self, position: usize, expected: &str, given: &Value) -> Unwind {
        self.argument_error(
            "TypeError",
            position,
            format_args!("must be of type {expected}, {} given", given.given_name()),
        )
    }

    /// Stops unwinding if the cause is an exception, and gives that.
    pub fn catch(&mut self, unwind: Unwind) -> Res<Object> {
        match std::mem::take(&mut self.pending) {
            Pending::Exception(exception) => Ok(exception),
            other => {
                self.pending = other;
                Err(unwind)
            }
        }
    }

    /// Runs PHP in the midst of unwinding, as destructors do. An exception from it takes over, with the one under way
    /// as its previous.
    pub fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        let outer = std::mem::take(&mut self.pending);
        let result = work(self);
        match (outer, &self.pending) {
            (Pending::Exception(earlier), Pending::Exception(exception)) => chain(exception, earlier),
            (outer, Pending::Nothing) | (outer @ Pending::Fatal, _) => self.pending = outer,
            _ => {}
        }
        result
    }

    /// Records where a new exception was made.
    pub(crate) fn stamp_exception(&mut self, exception: &Object) -> Res<()> {
        let (file, line) = self.source_position().unwrap_or_else(|| (self.image.arena().name("[no active file]"), 0));
        let options = super::TraceOptions { arguments: !self.settings.exception_ignore_args, ..Default::default() };
        exception.set_slot(exception_slot::FILE, file);
        exception.set_slot(exception_slot::LINE, line);
        exception.set_slot(exception_slot::TRACE, self.backtrace(options));
        Ok(())
    }
}
