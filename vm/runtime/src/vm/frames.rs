//! Frames: the interpreter's stack of them, and looking at the chain of running ones.
#![allow(unsafe_code)]

use super::Vm;
use crate::heap::heap;
use crate::{Array, Name, Str, Value};
use hathi_shared::abi::{CALL_HEAD, EXTRA_NAMED, Frame, FrameFlags};
use hathi_shared::{Argument, Class, CodeFlags, Function, Instr, Op, Operand, RawValue, Reg, Tag};
use std::ptr::{NonNull, null_mut};

const CLEARED_AT_ONCE: usize = 8;
const FIRST_SEGMENT: usize = 4 << 10;
const LARGEST_SEGMENT: usize = 256 << 10;

/// Segments of the PHP heap, so that recursion counts against the memory limit and frames never move.
pub(crate) struct Stack {
    top: *mut u8,
    start: *mut u8,
    end: *mut u8,
    /// The `top`, `start` and `end` of the segments below.
    below: Vec<[*mut u8; 3]>,
    /// The last segment that was left, kept so that calls across a boundary do not allocate each time.
    spare: Option<(*mut u8, usize)>,
}

impl Default for Stack {
    fn default() -> Self {
        Self { top: null_mut(), start: null_mut(), end: null_mut(), below: Vec::new(), spare: None }
    }
}

impl Stack {
    #[inline(always)]
    pub fn push(&mut self, bytes: usize) -> *mut Frame {
        if bytes > self.end as usize - self.top as usize {
            self.add_segment(bytes);
        }
        let frame = self.top;
        self.top = frame.wrapping_add(bytes);
        frame.cast()
    }

    /// As [`Self::push`], if the segment has room for the frame and for what [`FrameRef::clear_from`] writes past it.
    #[inline(always)]
    pub fn push_if_room(&mut self, bytes: usize) -> Option<*mut Frame> {
        let frame = self.top;
        (bytes + CLEARED_AT_ONCE * size_of::<Value>() <= self.end as usize - frame as usize).then(|| {
            self.top = frame.wrapping_add(bytes);
            frame.cast()
        })
    }

    /// As [`Self::pop`], unless the frame is the first of its segment.
    #[inline(always)]
    pub fn pop_if_inside(&mut self, frame: *mut Frame) -> bool {
        let is_inside = frame.cast() != self.start;
        if is_inside {
            self.top = frame.cast();
        }
        is_inside
    }

    #[inline(always)]
    pub fn pop(&mut self, frame: *mut Frame) {
        self.top = frame.cast();
        if self.top == self.start && self.below.len() > 1 {
            self.leave_segment();
        }
    }

    #[cold]
    fn add_segment(&mut self, bytes: usize) {
        self.below.push([self.top, self.start, self.end]);
        let size = (4 * (self.end as usize - self.start as usize)).clamp(FIRST_SEGMENT, LARGEST_SEGMENT).max(bytes);
        let (start, size) =
            self.spare.take_if(|spare| spare.1 >= bytes).unwrap_or_else(|| (heap().allocate(size), size));
        (self.top, self.start, self.end) = (start, start, start.wrapping_add(size));
    }

    #[cold]
    fn leave_segment(&mut self) {
        self.free_spare();
        self.spare = Some((self.start, self.end as usize - self.start as usize));
        [self.top, self.start, self.end] = self.below.pop().unwrap_or([null_mut(); 3]);
    }

    pub fn free_spare(&mut self) {
        if let Some((start, size)) = self.spare.take() {
            // SAFETY: the spare segment holds no frame.
            unsafe { heap().free(start, size) };
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        while !self.start.is_null() {
            self.leave_segment();
        }
        self.free_spare();
    }
}

/// A running frame. It is valid only until that frame goes on running.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct FrameRef(NonNull<Frame>);

impl FrameRef {
    /// # Safety
    /// `frame` is a live frame, not an activation record.
    #[inline(always)]
    pub(crate) unsafe fn new(frame: *mut Frame) -> Self {
        // SAFETY: as the caller promises.
        Self(unsafe { NonNull::new_unchecked(frame) })
    }

    /// The innermost frame that a link of the chain stands for.
    #[inline]
    fn resolve(link: *mut Frame) -> Option<Self> {
        let link = NonNull::new(link)?;
        // SAFETY: the chain holds live frames and activation records.
        unsafe {
            Some(if link.as_ref().pc as usize & 1 == 0 { Self(link) } else { crate::jit::fill_frames(link.as_ptr()) })
        }
    }

    #[inline(always)]
    pub(crate) fn as_ptr(self) -> *mut Frame {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub(crate) fn head(self) -> &'static mut Frame {
        // SAFETY: the frame is live, and callers keep the borrow short.
        unsafe { &mut *self.0.as_ptr() }
    }

    #[inline(always)]
    pub fn function(self) -> &'static Function {
        self.head().function
    }

    #[inline(always)]
    pub fn is_builtin(self) -> bool {
        self.head().flags.contains(FrameFlags::BUILTIN)
    }

    /// The frames from a link of the chain outward.
    pub(crate) fn chain(link: *mut Frame) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::resolve(link), |frame| frame.caller())
    }

    #[inline]
    pub fn caller(self) -> Option<Self> {
        if self.head().flags.contains(FrameFlags::UNLINKED) {
            Self::resolve(self.head().prev);
        }
        Self::resolve(self.head().prev)
    }

    /// The slot at a byte offset from the frame. The borrow must end before PHP can run.
    #[inline(always)]
    pub(crate) fn at(self, offset: usize) -> &'static mut Value {
        // SAFETY: offsets come from the function's own ops.
        unsafe {
            let slot = self.0.as_ptr().byte_add(offset);
            std::hint::assert_unchecked(!slot.is_null());
            &mut *slot.cast()
        }
    }

    #[inline(always)]
    pub(crate) fn reg(self, reg: Reg) -> &'static mut Value {
        self.at(reg.offset())
    }

    /// Writes a dead temporary.
    #[inline(always)]
    pub(crate) fn put(self, reg: Reg, value: Value) {
        std::mem::forget(self.reg(reg).replace(value));
    }

    /// Makes the registers from one on `Undef`, and some more past the `end`.
    ///
    /// # Safety
    /// The frame came from [`Stack::push_if_room`].
    #[inline(always)]
    pub(crate) unsafe fn clear_from(self, first: Reg, end: u32) {
        let mut next = first;
        loop {
            for index in 0..CLEARED_AT_ONCE {
                // SAFETY: as the caller promises. Volatile, or the loop is unrolled further, which is slower for so few.
                unsafe {
                    (&raw mut (*self.0.as_ptr().byte_add(next.offset()).cast::<RawValue>().add(index)).tag)
                        .write_volatile(Tag::Undef)
                };
            }
            next = next.plus(CLEARED_AT_ONCE);
            if next.0 >= end {
                return;
            }
        }
    }

    /// Looks at an operand without consuming it: through any reference, and `Undef` if it is unset.
    #[inline(always)]
    pub(crate) fn peek(self, operand: Operand) -> &'static Value {
        match operand {
            // SAFETY: a running function has a body, and its constants are immortal values.
            Operand::Const(index) => unsafe {
                &*self.function().body.get().unwrap_unchecked().constants.as_ptr().add(index as usize).cast()
            },
            Operand::Var(reg) | Operand::Temp(reg) => self.reg(reg).plain(),
        }
    }

    #[inline(always)]
    pub(crate) fn instr(self) -> &'static Instr {
        // SAFETY: the `pc` of a function written in PHP is one of its instructions.
        unsafe { &*self.head().pc.cast() }
    }

    /// The index of the running op.
    #[inline]
    pub(crate) fn label(self) -> usize {
        let first = self.function().body.get().map_or(self.head().pc, |body| body.instrs.as_ptr().cast());
        (self.head().pc as usize - first as usize) / size_of::<Instr>()
    }

    /// The running line, unless it is a built-in's frame.
    pub fn line(self) -> Option<u32> {
        self.function().code.lines.get(self.label()).copied()
    }

    /// The running file and line, if the function has a source.
    pub(crate) fn position(self) -> Option<(Name, u32)> {
        Some(self.function().code.source.file).filter(|file| !file.is_empty()).zip(self.line())
    }

    /// Whether it is a `call_user_func()` that PHP compiles into a plain call, and so never shows.
    pub(crate) fn is_transparent(self) -> bool {
        let key = self.function().name.key;
        let is_candidate = self.is_builtin() && (key == "call_user_func" || key == "call_user_func_array");
        let Some(caller) = is_candidate.then(|| self.caller()).flatten().filter(|caller| !caller.is_builtin()) else {
            return false;
        };
        let Op::Call { call, arguments, .. } = caller.instr().op else { return false };
        let start = caller.function().code.ops[..caller.label()].iter().rfind(|op| op.results()[0] == Some(*call));
        matches!(start, Some(Op::InitFunction { fallback: None, .. })) && arguments.iter().all(Argument::is_positional)
    }

    /// The caller as PHP sees it.
    #[inline]
    pub(crate) fn visible_caller(self) -> Option<Self> {
        self.caller().and_then(|caller| {
            if caller.is_builtin() && caller.is_transparent() { caller.caller() } else { Some(caller) }
        })
    }

    /// The callee and its `$this`, then the arguments of a built-in.
    fn area(self) -> *const Value {
        if self.is_builtin() { self.head().pc.cast() } else { self.reg(Reg::CALLEE) }
    }

    /// The running function, or its closure.
    pub fn callee(self) -> &'static Value {
        // SAFETY: an area starts with the callee.
        unsafe { &*self.area() }
    }

    /// `$this`, else the called class, else null.
    #[inline(always)]
    pub fn this(self) -> &'static Value {
        // SAFETY: an area has `$this` second.
        unsafe { &*self.area().add(1) }
    }

    #[inline]
    pub fn is_strict(self) -> bool {
        self.function().code.flags.contains(CodeFlags::STRICT_TYPES)
    }

    /// The arguments as they are now, with extra named ones under their names.
    pub fn arguments(self) -> Array {
        let current = |value: &Value| if value.is_undef() { Value::NULL } else { value.plain().clone() };
        let (positional, extra) = if self.is_builtin() {
            let count = self.head().detail;
            // SAFETY: a built-in's frame records its area and the number of arguments.
            let all =
                unsafe { std::slice::from_raw_parts(self.area().add(CALL_HEAD), (count & !EXTRA_NAMED) as usize) };
            if count & EXTRA_NAMED == 0 { (all, None) } else { (&all[..all.len() - 1], all[all.len() - 1].as_array()) }
        } else {
            let (passed, fixed) = (&*self.reg(Reg::ARGUMENTS), self.function().code.fixed_params().len());
            let count = passed.as_int().map_or(fixed, |count| count as usize);
            // SAFETY: the parameters are the first locals.
            (unsafe { std::slice::from_raw_parts(self.reg(Reg::FIRST_LOCAL), count.min(fixed)) }, passed.as_array())
        };
        let mut arguments: Array = positional.iter().map(current).collect();
        if let Some(extra) = extra {
            extra.iter().for_each(|(key, value)| arguments.add_renumbered(key, value.owned()));
        }
        arguments
    }

    /// The name of a local, for messages.
    pub(crate) fn local_name(self, reg: Reg) -> Str {
        let index = reg.index().wrapping_sub(Reg::FIRST_LOCAL.index());
        self.function().code.locals.get(index).map_or_else(|| Str::new("this"), |&name| name.into())
    }
}

impl Vm {
    /// The running frames, innermost first.
    pub fn frames(&self) -> impl Iterator<Item = FrameRef> + use<> {
        FrameRef::chain(if self.probing { null_mut() } else { self.frame })
    }

    /// The innermost frame of code written in PHP.
    pub fn user_frame(&self) -> Option<FrameRef> {
        self.frames().find(|frame| !frame.is_builtin())
    }

    pub fn running_function(&self) -> Option<&'static Function> {
        self.frames().next().map(FrameRef::function)
    }

    /// The class whose private members the calling code may use.
    pub fn scope(&self) -> Option<&'static Class> {
        self.frames().find(|frame| !frame.is_builtin() || frame.function().scope.is_some())?.function().scope
    }

    /// The running file and line.
    pub fn position(&self) -> (Name, u32) {
        self.source_position().unwrap_or_else(|| (self.image.arena().name("Unknown"), 0))
    }

    pub(crate) fn source_position(&self) -> Option<(Name, u32)> {
        self.frames().find_map(FrameRef::position)
    }

    /// Whether the code that called the running function declared `strict_types`.
    pub fn caller_is_strict(&self) -> bool {
        self.frames().next().and_then(FrameRef::visible_caller).is_some_and(FrameRef::is_strict)
    }
}
