//! A VM: the state of one request, on one thread.
#![allow(unsafe_code)]

mod attributes;
mod backtrace;
mod call;
mod callable;
mod class_values;
mod declare;
mod errors;
mod exceptions;
mod frames;
mod grants;
mod image_notes;
mod include;
mod ini;
mod known_files;
mod lifecycle;
mod machine;
mod members;
mod names;
mod output;
mod quantity;
mod report;
mod safepoint;
mod shortcuts;
mod source;
mod type_map;
mod variables;

pub use crate::classes::exception::format_trace;
pub use crate::heap::collect::Schedule;
pub use crate::ops::LazyPlan;
pub use backtrace::TraceOptions;
pub(crate) use call::{Bound, describe_argument, into_raw_result};
pub(crate) use callable::describe_scope;
pub use callable::{Callable, split_static};
pub(crate) use class_values::instance_flags;
pub(crate) use errors::FATAL_LEVELS;
pub use errors::{ErrorHandler, Errors, LastError};
pub(crate) use exceptions::chain;
pub use exceptions::exception_slot;
pub use frames::FrameRef;
pub(crate) use frames::Stack;
pub use grants::{Grants, PathUse, bytes_of, describe_io_error, path_of};
pub use include::{SCRIPT_SOURCES, ScriptSource, url_scheme};
pub use ini::{Settings, parse_flag};
pub use machine::Machine;
pub(crate) use machine::STACK_RESERVE;
pub use names::{Constant, Names};
pub use output::{Buffer, BufferFlags, Output};
pub use quantity::{check_quantity, parse_quantity};
pub use shortcuts::Shortcuts;
pub use source::SourceKind;
pub(crate) use variables::{GLOBAL_TABLE, Variable};

use crate::heap::heap;
use crate::{Image, Object, Value};
use hathi_shared::CacheSlot;
use hathi_shared::abi::{CacheEntry, Frame, VmState};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use type_map::TypeMap;

/// The VM is unwinding; it knows why. Pass it on with `?`.
#[derive(Debug)]
#[must_use]
pub struct Unwind(());

/// The result of whatever can run PHP or fail as PHP does.
pub type Res<T = Value> = Result<T, Unwind>;

/// Why the VM unwinds.
#[derive(Default)]
pub enum Pending {
    #[default]
    Nothing,
    Exception(Object),
    /// `exit`: destructors run, `finally` blocks do not.
    Exit,
    /// A fatal error, already reported: neither runs.
    Fatal,
    /// A suspended generator or fiber is being destroyed: only `finally` blocks run.
    Close,
}

pub struct Vm {
    pub(crate) state: *mut VmState,
    /// The innermost frame, which may be an activation record of native code.
    pub(crate) frame: *mut Frame,
    pub(crate) stack: Stack,
    /// The lowest address that the machine stack may reach before calls stay interpreted.
    pub(crate) stack_floor: usize,
    /// The part of the running machine stack that can have native code on it. Its start is as it was last marked.
    pub(crate) machine_stack: std::ops::Range<usize>,
    /// Native code is trying something that must have no effect. Whatever would have one unwinds instead.
    pub(crate) probing: bool,
    /// A hot counter is looked at when it has none of these bits.
    pub(crate) heat_mask: usize,
    /// What the frame that ended the interpreter's loop gave; `Undef` if it unwound.
    pub(crate) result: Value,
    pub pending: Pending,
    pub image: &'static Image,
    pub names: Names,
    pub errors: Errors,
    pub settings: Settings,
    pub output: Output,
    pub exit_status: u8,
    pub(crate) variables: variables::Variables,
    pub(crate) lifecycle: lifecycle::Lifecycle,
    surroundings: grants::Surroundings,
    locals: TypeMap,
    pub(crate) machine: Machine,
}

impl Vm {
    /// State of type `T` that lasts for this request.
    #[inline(always)]
    pub fn local<T: Any + Default>(&mut self) -> &mut T {
        self.locals.get()
    }

    /// State of type `T` that outlives the request, so it must hold no PHP value.
    pub fn persistent<T: Any + Default>(&mut self) -> &mut T {
        self.machine.persistent.get()
    }

    /// Only while the interpreter runs a frame.
    #[inline(always)]
    pub(crate) fn innermost_frame(&self) -> FrameRef {
        // SAFETY: the interpreter's frames are no activation records.
        unsafe { FrameRef::new(self.frame) }
    }

    /// Starts unwinding.
    pub fn unwind(&mut self, why: Pending) -> Unwind {
        self.pending = why;
        Unwind(())
    }

    /// Whatever has an effect that a script can see calls this first; see [`crate::builtin`] on `pure`.
    #[inline(always)]
    pub fn before_effect(&self) -> Res<()> {
        if self.probing { Err(Unwind(())) } else { Ok(()) }
    }

    /// The result of some work, unless that would have an effect.
    #[inline(always)]
    pub(crate) fn quietly<T>(&mut self, work: impl FnOnce(&mut Self) -> Res<T>) -> Option<T> {
        self.probing = true;
        let result = work(self);
        self.probing = false;
        result.ok()
    }

    #[inline(always)]
    pub(crate) fn cached(&self, slot: CacheSlot) -> CacheEntry {
        // SAFETY: slots lie inside the cache, as `Image::cache_slots` checks.
        unsafe { *self.cache_entry(slot) }
    }

    #[inline(always)]
    pub(crate) fn cache_entry(&self, slot: CacheSlot) -> *mut CacheEntry {
        self.state.wrapping_byte_add(slot.offset()).cast()
    }

    /// Fills a slot for the rest of the request. `key` is not zero.
    #[inline]
    pub(crate) fn set_cached(&mut self, slot: CacheSlot, key: usize, value: usize) {
        // SAFETY: as for `cached`.
        if unsafe { self.cache_entry(slot).replace(CacheEntry { key, value }) }.key == 0 {
            self.machine.touched.push(slot);
        }
    }

    /// Runs Rust on behalf of native code, through which a panic cannot unwind.
    ///
    /// # Safety
    /// `state` belongs to the current VM, which nothing else borrows, and `frame` is its innermost frame.
    #[inline(always)]
    pub(crate) unsafe fn at_boundary<R: Bail>(
        state: *mut VmState,
        frame: *mut Frame,
        work: impl FnOnce(&mut Vm) -> R,
    ) -> R {
        // SAFETY: as the caller promises.
        let vm = unsafe { Self::of(state) };
        vm.frame = frame;
        catch_unwind(AssertUnwindSafe(|| work(vm))).unwrap_or_else(|panic| {
            vm.frame = frame;
            _ = vm.fail_on_panic(panic);
            R::UNWINDING
        })
    }

    /// # Safety
    /// As for [`Self::at_boundary`].
    #[inline(always)]
    pub(crate) unsafe fn of(state: *mut VmState) -> &'static mut Self {
        // SAFETY: the state is the first field of a heap.
        unsafe { &mut *(*state.cast::<crate::heap::Heap>()).vm }
    }

    /// Checks that `bytes` more fit in the memory limit. Call it before an allocation whose size the script chooses.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Res<()> {
        if self.has_room_for(bytes) { Ok(()) } else { Err(self.out_of_memory(bytes)) }
    }

    #[inline(always)]
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        bytes < 1 << 16 || bytes <= heap().limit.saturating_sub(heap().state.used).min(self.machine.largest_block)
    }

    #[inline(always)]
    pub(crate) fn has_class_aliases(&self) -> bool {
        // SAFETY: the state outlives the VM.
        unsafe { (*self.state).has_class_aliases }
    }

    pub(crate) fn has_destructors(&self) -> bool {
        heap().state.has_destructors
    }

    pub fn memory_used(&self) -> usize {
        heap().state.used
    }

    pub fn memory_peak(&mut self) -> &mut usize {
        let heap = heap();
        heap.peak = heap.peak.max(heap.state.used);
        &mut heap.peak
    }

    /// The bytes taken from the system.
    pub fn memory_footprint(&self) -> usize {
        heap().footprint()
    }
}

/// A result that can tell native code that the VM is unwinding.
pub(crate) trait Bail {
    const UNWINDING: Self;
}

impl Bail for hathi_shared::RawValue {
    const UNWINDING: Self = Self::UNDEF;
}

impl Unwind {
    /// For when [`Vm::pending`] is already set.
    pub(crate) const AGAIN: Self = Self(());
}
