//! Frames, the calling convention, and the part of a VM that native code touches.

use crate::{CacheSlot, Function, Instr, RawValue, Reg};
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// Blocks up to this size come in classes of 16 bytes, so `size / 16` is the class.
pub const FINE_SIZE_LIMIT: usize = 512;
pub const SIZE_CLASSES: usize = 45;

/// The distance from a [`VmState`] to its run-time cache.
pub const CACHE_OFFSET: usize = 4096;
/// The cache is reserved address space; only the pages that are touched cost memory.
pub const CACHE_SLOTS: usize = 1 << 25;

#[repr(C)]
pub struct VmState {
    /// Native functions start only while the stack pointer is above this. Whoever sets `interrupt` also sets this to
    /// `usize::MAX`, so one comparison at an entry covers both. Relaxed: neither guards other data.
    pub stack_limit: AtomicUsize,
    /// The VM has something to do between ops: destructors, a cycle collection, a limit or a cancellation.
    pub interrupt: AtomicBool,
    /// `class_alias()` has run, so a class may answer to a name that is not among its supertypes.
    pub has_class_aliases: bool,
    /// An object with a destructor has been made, so the order in which values are released may show.
    pub has_destructors: bool,
    /// `zend.assertions` is not 1.
    pub skips_assertions: bool,
    /// `disable_functions` names some, so a built-in's name may mean nothing, or something else.
    pub has_disabled_functions: bool,
    /// The first unused object id, or zero.
    pub free_id: u32,
    /// Native code writes here in place of an immortal value's count. Nothing reads it.
    pub spare_count: i32,
    /// By id: an object's address, or `next_free_id << 1 | 1`.
    pub objects: *mut usize,
    /// The bytes that are allocated.
    pub used: usize,
    /// The first free block of each size class. Each free block starts with the address of the next.
    pub free: [*mut u8; SIZE_CLASSES],
}

/// What a [`CacheSlot`] holds. The site decides what the words mean.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CacheEntry {
    pub key: usize,
    pub value: usize,
}

impl CacheSlot {
    /// Its distance from the [`VmState`].
    #[inline]
    pub const fn offset(self) -> usize {
        CACHE_OFFSET + self.0 as usize * size_of::<CacheEntry>()
    }
}

/// The head of a frame; the registers follow. A frame may lie anywhere: on the interpreter's stack, inside a generator,
/// or behind the [`crate::snapshot::Activation`] of native code, where it is filled in when somebody looks.
#[repr(C)]
pub struct Frame {
    pub prev: *mut Frame,
    /// The running instruction. In a built-in's frame, its call area.
    pub pc: *const (),
    pub function: &'static Function,
    pub flags: FrameFlags,
    /// The index of its symbol table, or zero. In a built-in's frame, the number of arguments.
    pub detail: u32,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct FrameFlags: u32 {
        /// Leaving it returns from the interpreter's loop.
        const ENTRY = 1;
        const BUILTIN = 1 << 2;
        /// A [`GeneratorHead`] lies just before it.
        const GENERATOR = 1 << 3;
        /// Its locals are entered in a symbol table.
        const ATTACHED = 1 << 4;
        /// It belongs to native code whose other frames are not filled in, and `prev` is their activation record.
        const UNLINKED = 1 << 5;
    }
}

impl Reg {
    /// Its distance from the start of the frame.
    #[inline]
    pub const fn offset(self) -> usize {
        size_of::<Frame>() + self.index() * size_of::<RawValue>()
    }
}

/// What a generator last yielded.
#[repr(C, align(16))]
pub struct GeneratorHead {
    pub value: RawValue,
    pub key: RawValue,
    /// The key of the next `yield` that names none.
    pub next_key: i64,
}

/// In an argument count: the last argument is an array of the named arguments that a variadic parameter collects.
pub const EXTRA_NAMED: u32 = 1 << 31;

/// The values of a call area that come before the arguments: the callee, and its `$this` or called class.
pub const CALL_HEAD: usize = 2;

/// How every function is called, whether built in, interpreted or native.
///
/// The callee borrows the head of the call area and takes over the arguments. An argument is a reference exactly if
/// its parameter takes one, and `Undef` if a named argument skipped it. An `Undef` result means that the VM is
/// unwinding.
pub type Entry = unsafe extern "C" fn(
    state: *mut VmState,
    caller: *mut Frame,
    function: &'static Function,
    area: *mut RawValue,
    argument_count: u32,
) -> RawValue;

/// Where the interpreter goes on. No instruction means that its entry frame has left.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Next {
    pub instr: Option<&'static Instr>,
    pub frame: *mut Frame,
}

/// Native code that takes over an interpreter frame. It gives no frame back if that has yielded.
pub type FrameEntry = unsafe extern "C" fn(state: *mut VmState, frame: *mut Frame) -> Next;

/// The address of a function that runs an [`Instr`], as its handler cell holds it.
pub type Handler = usize;
