//! Running a request's script to its end: uncaught exceptions, shutdown functions and the last destructors.

use super::{Callable, Pending, Res, Vm};
use crate::{Array, Charge, Level, Object};
use hathi_shared::layout::ObjectFlags;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

const MOST_REPORTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Returned,
    /// The script's exception handler took what it threw.
    Handled,
    Stopped,
}

#[derive(Default)]
pub(crate) struct Lifecycle {
    pub destructors_disabled: bool,
    pub is_cancelled: bool,
    shutdown_functions: VecDeque<(Callable, Array)>,
    pub tick_functions: Vec<(Callable, Array)>,
    pub ticks: u32,
    /// The id of the running fiber.
    pub fiber: Option<u32>,
    /// The tick functions that are running.
    pub ticking: Vec<Callable>,
    callbacks: Charge,
}

impl Vm {
    pub fn on_shutdown(&mut self, callback: Callable, arguments: Array) {
        self.lifecycle.shutdown_functions.push_back((callback, arguments));
        self.charge_callbacks();
    }

    /// Call it after adding to a list of handlers, shutdown functions or tick functions, which the memory limit bounds too.
    pub fn charge_callbacks(&mut self) {
        let Self { lifecycle, errors, .. } = self;
        let count = lifecycle.shutdown_functions.capacity()
            + lifecycle.tick_functions.capacity()
            + errors.earlier_handlers.capacity()
            + errors.earlier_exception_handlers.capacity();
        lifecycle.callbacks.set(count * size_of::<(Callable, Array)>());
    }

    pub fn tick_functions(&mut self) -> &mut Vec<(Callable, Array)> {
        &mut self.lifecycle.tick_functions
    }

    pub fn is_ticking(&self, callback: &Callable) -> bool {
        self.lifecycle.ticking.iter().any(|running| running.is_same(callback))
    }

    /// Runs `work` as the outermost code of the request: whatever it leaves unwinding is handled and reported here.
    /// Returns whether it ran to its end.
    pub fn outermost(&mut self, work: impl FnOnce(&mut Self) -> Res<()>) -> bool {
        self.run_handling(work) == Ending::Returned
    }

    fn run_handling(&mut self, work: impl FnOnce(&mut Self) -> Res<()>) -> Ending {
        let Err(mut unwind) = self.attempt(work) else { return Ending::Returned };
        // Reporting an exception runs its `__toString()`, which may throw another.
        let mut reports = 0;
        while let Ok(exception) = self.catch(unwind) {
            reports += usize::from(self.errors.exception_handler.is_none());
            let outcome = self.attempt(|vm| match reports {
                ..=MOST_REPORTS => vm.handle_uncaught(exception),
                _ => {
                    vm.settings.log_errors = false;
                    Err(vm.fatal(format_args!("Uncaught {} while reporting another exception", exception.class())))
                }
            });
            let Err(next) = outcome else { return Ending::Handled };
            unwind = next;
        }
        self.pending = Pending::Nothing;
        Ending::Stopped
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Res<()>) -> Res<()> {
        let result = self.shielded(|vm| work(vm).and_then(|()| vm.poll()));
        self.frame = std::ptr::null_mut();
        result
    }

    /// Runs `work`, and makes a panic in it a fatal error.
    pub fn shielded<T>(&mut self, work: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        let frame = self.frame;
        crate::heap::heap().has_met_world = true;
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            self.frame = frame;
            Err(self.fail_on_panic(panic))
        })
    }

    fn handle_uncaught(&mut self, exception: Object) -> Res<()> {
        if let Some(handler) = self.errors.exception_handler.take() {
            self.errors.earlier_exception_handlers.push(Some(handler.clone()));
            self.call_value(&handler, [exception.into()])?;
            if self.errors.exception_handler.is_none() {
                self.errors.exception_handler = self.errors.earlier_exception_handlers.pop().flatten();
            }
            return Ok(());
        }
        self.report_uncaught(&exception, Level::Error)?;
        self.exit_status = 255;
        Err(self.unwind(Pending::Fatal))
    }

    /// Ends the request as PHP does: shutdown functions, then destructors, then the output.
    pub fn finish(&mut self) {
        while let Some((callback, arguments)) = self.lifecycle.shutdown_functions.pop_front() {
            if self.run_handling(|vm| vm.call_with_array(&callback, &arguments).map(drop)) == Ending::Stopped {
                break;
            }
        }
        let mut ending = Ending::Handled;
        while ending == Ending::Handled {
            ending = self.run_handling(Self::destruct_everything);
        }
        if ending == Ending::Stopped {
            self.disable_destructors();
        }
        self.end_buffers();
        self.outermost(Self::start_output);
        for resource in crate::Resource::all().iter().rev() {
            resource.close();
            self.outermost(|_| Ok(()));
        }
    }

    fn destruct_everything(&mut self) -> Res<()> {
        self.poll()?;
        while self.release_sole_globals()? {}
        let (mut result, mut is_done) = (Ok(()), false);
        // A destructor may make an object with an id that was already passed.
        while result.is_ok() && !std::mem::replace(&mut is_done, true) {
            Object::for_each_live(|object| {
                if result.is_ok() && object.flags().contains(ObjectFlags::DESTRUCTS) {
                    is_done = false;
                    result = self.destruct(&object).and_then(|()| self.poll());
                }
            });
        }
        result
    }
}
