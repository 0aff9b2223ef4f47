//! Running a request's script to its end: uncaught exceptions, shutdown functions and the last destructors.

use super::{Callable, Pending, Res, Vm};
use crate::{Array, Level, Object};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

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
}

impl Vm {
    pub fn on_shutdown(&mut self, callback: Callable, arguments: Array) {
        self.lifecycle.shutdown_functions.push_back((callback, arguments));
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
        let result = catch_unwind(AssertUnwindSafe(|| work(self).and_then(|()| self.poll())));
        self.frame = std::ptr::null_mut();
        let Err(unwind) = result.unwrap_or_else(|panic| Err(self.fail_on_panic(panic))) else { return true };
        self.stop_unwinding(unwind);
        false
    }

    /// Runs `work`, and makes a panic in it a fatal error.
    pub fn shielded<T>(&mut self, work: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        let frame = self.frame;
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            self.frame = frame;
            Err(self.fail_on_panic(panic))
        })
    }

    fn stop_unwinding(&mut self, unwind: super::Unwind) {
        if let Ok(exception) = self.catch(unwind) {
            self.outermost(|vm| vm.handle_uncaught(exception));
        }
        self.pending = Pending::Nothing;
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
        Err(self.die())
    }

    /// Ends the request as PHP does: shutdown functions, then destructors, then the output.
    pub fn finish(&mut self) {
        while let Some((callback, arguments)) = self.lifecycle.shutdown_functions.pop_front() {
            if !self.outermost(|vm| vm.call_with_array(&callback, &arguments).map(drop)) {
                break;
            }
        }
        if !self.outermost(Self::destruct_everything) {
            self.disable_destructors();
        }
        self.end_buffers();
        for resource in crate::Resource::all().iter().rev() {
            resource.close();
            self.outermost(|_| Ok(()));
        }
        self.output.flush();
    }

    fn destruct_everything(&mut self) -> Res<()> {
        self.poll()?;
        while self.release_sole_globals()? {}
        let mut result = Ok(());
        Object::for_each_live(|object| {
            if result.is_ok() {
                result = self.destruct(&object).and_then(|()| self.poll());
            }
        });
        result
    }
}
