//! The work that waits for a moment between two ops: destructors, cycle collection and limits.
#![allow(unsafe_code)]

use super::{Pending, Res, Unwind, Vm};
use crate::heap::{collect, heap};
use crate::{Object, Stop, Tag, Value};
use hathi_shared::layout::ObjectFlags;
use std::sync::atomic::Ordering;

/// Machine stack that stays free even of the runtime's own recursion.
const LAST_RESERVE: usize = 64 << 10;

#[inline(always)]
fn stack_pointer() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)) as usize
}

impl Vm {
    #[inline(always)]
    pub(crate) fn is_interrupted(&self) -> bool {
        // SAFETY: the state outlives the VM.
        unsafe { (*self.state).interrupt.load(Ordering::Relaxed) }
    }

    /// Runs due destructors and obeys limits. A built-in calls it in any loop whose length the script chooses.
    #[inline(always)]
    pub fn poll(&mut self) -> Res<()> {
        if self.is_interrupted() { self.handle_interrupt() } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn handle_interrupt(&mut self) -> Res<()> {
        self.before_effect()?;
        heap().state.interrupt.store(false, Ordering::SeqCst);
        // This waits for a thread that is halfway through interrupting, whose stack limit would otherwise stay.
        let (stop, is_nudged) = self.machine.interrupter.take();
        self.set_stack_floor(self.stack_floor);
        if is_nudged {
            self.review_retired_code();
        }
        match stop {
            Some(stop @ (Stop::Cancelled | Stop::Overdue(_))) => {
                heap().interrupt();
                return Err(match stop {
                    _ if std::mem::replace(&mut self.lifecycle.is_cancelled, true) => self.die(),
                    Stop::Overdue(limit) => self.time_out(limit.as_secs_f64().to_string()),
                    _ => self.fatal("The request was cancelled"),
                });
            }
            Some(Stop::PastDeadline(limit)) => return Err(self.time_out(limit.as_secs_f64().to_string())),
            Some(Stop::TimedOut) => {
                let seconds = self.ini("max_execution_time").unwrap_or_default();
                return Err(self.time_out(seconds.to_string()));
            }
            None => {}
        }
        if let Some(bytes) = heap().exhausted_by.take() {
            let is_too_long = bytes > crate::MAX_STRING_LEN;
            if !is_too_long && heap().state.used > heap().limit && heap().collection.enabled {
                self.collect_cycles()?;
            }
            if is_too_long || heap().state.used > heap().limit {
                return Err(self.out_of_memory(bytes));
            }
        }
        self.run_destructors()?;
        while let Some(farewell) = heap().resources.farewells.pop_front() {
            farewell(self).inspect_err(|_| heap().interrupt())?;
        }
        if heap().collection.due {
            self.collect_cycles()?;
        }
        Ok(())
    }

    fn time_out(&mut self, seconds: String) -> Unwind {
        let plural = if seconds == "1" { "" } else { "s" };
        self.fatal(format_args!("Maximum execution time of {seconds} second{plural} exceeded"))
    }

    pub(super) fn out_of_memory(&mut self, bytes: usize) -> Unwind {
        if let Err(unwind) = self.before_effect() {
            return unwind;
        }
        // Reporting and shutdown functions need a little room.
        let limit = heap().limit;
        self.output.discard_buffers();
        heap().limit = limit.max(heap().state.used).saturating_add(4 << 20);
        heap().exhausted_by = None;
        if limit == usize::MAX {
            let used = self.memory_used();
            return self
                .fatal(format_args!("Out of memory (allocated {used} bytes) (tried to allocate {bytes} bytes)"));
        }
        self.fatal(format_args!("Allowed memory size of {limit} bytes exhausted (tried to allocate {bytes} bytes)"))
    }

    pub(crate) fn set_stack_floor(&mut self, floor: usize) {
        self.stack_floor = floor;
        heap().state.stack_limit.store(if self.is_interrupted() { usize::MAX } else { floor }, Ordering::Relaxed);
    }

    /// Whether native code may start here.
    #[inline(always)]
    pub(crate) fn has_stack_for_native_code(&self) -> bool {
        stack_pointer() > self.stack_floor
    }

    /// Call it before recursing in Rust as deep as a script chooses.
    #[inline(always)]
    pub fn check_stack(&mut self) -> Res<()> {
        if stack_pointer() + (super::machine::STACK_RESERVE - LAST_RESERVE) > self.stack_floor {
            Ok(())
        } else {
            Err(self.stack_overflow())
        }
    }

    #[cold]
    fn stack_overflow(&mut self) -> Unwind {
        // Making the exception may need stack of its own.
        let floor = std::mem::replace(&mut self.stack_floor, 0);
        let size = (std::ptr::from_ref(self) as usize).abs_diff(floor);
        let unwind = self.error(format_args!(
            "Maximum call stack size of {size} bytes (zend.max_allowed_stack_size - zend.reserved_stack_size) reached. \
             Infinite recursion?"
        ));
        self.set_stack_floor(floor);
        unwind
    }

    /// Runs the queued destructors. Those that an object's release queues run before the next one in line, which is
    /// the order that PHP's recursion gives.
    fn run_destructors(&mut self) -> Res<()> {
        let mut line: Vec<Object> = Vec::new();
        let mut result = Ok(());
        loop {
            line.extend(heap().doomed.drain(..).rev());
            let Some(object) = line.pop() else { return result };
            result = self.destruct(&object).and(result);
        }
    }

    /// Runs an object's destructor, unless that has happened.
    pub(crate) fn destruct(&mut self, object: &Object) -> Res<()> {
        if !object.flags().contains(ObjectFlags::DESTRUCTS) {
            return Ok(());
        }
        object.set_flags(object.flags() - ObjectFlags::DESTRUCTS);
        if self.lifecycle.destructors_disabled {
            crate::classes::fiber::abandon(self, object);
            return Ok(());
        }
        let class = object.class();
        let Some(destructor) = class.magic.destruct else { return self.aside(|vm| crate::classes::close(vm, object)) };
        if !destructor.modifiers.contains(hathi_shared::Modifiers::PUBLIC)
            && let hathi_shared::Lookup::Hidden(_) = class.find_method(b"__destruct", self.scope())
        {
            let call = format!("Call to {} {class}::__destruct() from", destructor.modifiers.visibility());
            return match self.user_frame() {
                Some(_) => Err(self.error(format_args!("{call} {}", super::callable::describe_scope(self.scope())))),
                None => self.warn(format_args!("{call} global scope during shutdown ignored")),
            };
        }
        self.aside(|vm| vm.call_on(destructor, object, []).map(drop))
    }

    pub(crate) fn disable_destructors(&mut self) {
        self.lifecycle.destructors_disabled = true;
    }

    /// Frees what only cycles keep alive, and returns how many arrays and objects that was.
    pub fn collect_cycles(&mut self) -> Res<usize> {
        self.before_effect()?;
        heap().collection.due = false;
        if std::mem::replace(&mut heap().collection.running, true) {
            return Ok(0);
        }
        let started = std::time::Instant::now();
        let mut garbage = collect::find_garbage();
        let mut result = Ok(());
        let destructs =
            |value: &Value| value.as_object().is_some_and(|object| object.flags().contains(ObjectFlags::DESTRUCTS));
        if garbage.iter().any(destructs) {
            // Destructors may bring anything back to life, so look again afterwards, and spare what is still due one.
            garbage.retain(destructs);
            for object in garbage.into_iter().filter_map(Value::into_object) {
                let destructed = match self.lifecycle.fiber {
                    Some(_) => self.aside(|vm| crate::classes::fiber::destruct_apart(vm, object)),
                    None => self.destruct(&object),
                };
                result = destructed.and(result);
            }
            garbage = collect::find_garbage();
            if garbage.iter().any(destructs) {
                garbage.clear();
            }
        }
        // PHP does not count the tables of an object's dynamic properties and items.
        let tables = garbage.iter().filter_map(|value| value.as_object()?.extra()).flat_map(|extra| extra.tables());
        let tables: foldhash::HashSet<_> = tables.map(|table| table.address() as u64).collect();
        let count =
            garbage.iter().filter(|value| value.tag() != Tag::Ref && !tables.contains(&value.raw().bits)).count();
        collect::free_garbage(garbage);
        let schedule = &mut heap().collection;
        schedule.spent += started.elapsed();
        (schedule.running, schedule.runs, schedule.collected) = (false, schedule.runs + 1, schedule.collected + count);
        if matches!(self.pending, Pending::Nothing) {
            self.run_destructors().and(result)?
        } else {
            result?
        }
        Ok(count)
    }

    /// Whether cycles are collected unasked.
    pub fn collects_cycles(&mut self) -> &mut bool {
        &mut heap().collection.enabled
    }

    pub fn collector_status(&self) -> &collect::Schedule {
        &heap().collection
    }

    pub fn interrupter(&self) -> crate::Interrupter {
        self.machine.interrupter()
    }
}
