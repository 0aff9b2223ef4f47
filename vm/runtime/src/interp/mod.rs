//! The interpreter: a loop over handler pointers. A call between interpreted functions does not recurse in Rust.
//!
//! [`execute`] says what every op means. The handlers in `fast` do the plain cases and fall back on it, as native code
//! does. Those in `quick` do the commonest of these without a call.
#![allow(unsafe_code)]

pub(crate) mod bind;
pub(crate) mod calls;
pub(crate) mod control;
mod execute;
mod fast;
pub(crate) mod foreach;
pub(crate) mod init;
mod place_read;
mod place_write;
pub(crate) mod profile;
mod quick;
pub(crate) mod receive;
pub(crate) mod record;
mod unwind;
mod walk;

pub(crate) use bind::constant_being_fetched;
pub(crate) use execute::{Flow, execute, switch};
pub(crate) use unwind::unwind;

use crate::vm::{FrameRef, into_raw_result};
use crate::{Res, Unwind, Value, Vm};
use hathi_shared::abi::{Frame, FrameFlags, VmState};
use hathi_shared::{Body, Function, Initializer, Instr, Label, RawValue, Reg};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Where to go on. No instruction means that the entry frame has left.
#[derive(Clone, Copy)]
pub(crate) struct Next(pub Option<&'static Instr>, pub FrameRef);

pub(crate) type Handler = fn(&mut Vm, &'static Instr, FrameRef) -> Next;

impl Next {
    /// `distance` instructions on from `instr`, in the same body.
    #[inline(always)]
    pub fn skip(instr: &'static Instr, frame: FrameRef, distance: isize) -> Self {
        // SAFETY: the front end's jumps stay inside a body, and its last op does not fall through.
        Self(Some(unsafe { &*std::ptr::from_ref(instr).offset(distance) }), frame)
    }

    #[inline(always)]
    pub fn after(instr: &'static Instr, frame: FrameRef) -> Self {
        Self::skip(instr, frame, 1)
    }

    #[inline(always)]
    pub fn is(self, other: Self) -> bool {
        self.0.map(std::ptr::from_ref) == other.0.map(std::ptr::from_ref) && self.1 == other.1
    }

    pub fn at(frame: FrameRef, label: Label) -> Self {
        Self(frame.function().body.get().map(|body| &body.instrs[label as usize]), frame)
    }
}

impl FrameRef {
    /// Whatever can raise, throw or call needs this first.
    #[inline(always)]
    pub(crate) fn stand_at(self, instr: &'static Instr) {
        self.head().pc = std::ptr::from_ref(instr).cast();
    }
}

#[inline(always)]
fn handler_of(instr: &Instr) -> Handler {
    // SAFETY: the cell holds only handlers. One that enters native code acquires that code itself.
    unsafe { std::mem::transmute::<usize, Handler>(instr.handler.load(Ordering::Relaxed)) }
}

/// An op's handler when it is not being watched, the one that it falls back on, and the words that they want.
fn decode(function: &Function, constants: &[RawValue], label: usize) -> (Handler, Handler, [usize; 3]) {
    let (fallback, mut words) = fast::decode(function, constants, label);
    (quick::decode(function, label, &mut words).unwrap_or(fallback), fallback, words)
}

pub(crate) fn plain_handler(function: &Function, body: &Body, label: usize) -> Handler {
    decode(function, &body.constants, label).0
}

/// Runs until the innermost entry frame leaves or yields.
#[inline(always)]
pub(crate) fn run(vm: &mut Vm, mut next: Next) -> Res {
    while let Next(Some(instr), frame) = next {
        next = handler_of(instr)(vm, instr, frame);
    }
    Some(vm.result.take()).filter(|result| !result.is_undef()).ok_or(Unwind::AGAIN)
}

/// The first [`hathi_shared::abi::Entry`] of every function written in PHP.
pub(crate) unsafe extern "C" fn entry(
    state: *mut VmState,
    caller: *mut Frame,
    function: &'static Function,
    area: *mut RawValue,
    count: u32,
) -> RawValue {
    // SAFETY: the calling convention holds.
    unsafe {
        Vm::at_boundary(state, caller, |vm| {
            let start = calls::push_frame(vm, function, area.cast(), count, FrameFlags::ENTRY);
            into_raw_result(run_call(vm, start))
        })
    }
}

/// As [`run`], for a call: its caller need not poll.
#[inline(always)]
pub(crate) fn run_call(vm: &mut Vm, start: Next) -> Res {
    let result = run(vm, start);
    vm.poll().and(result)
}

pub(crate) fn run_script(vm: &mut Vm, function: &'static Function, this: &Value, table: u32) -> Res {
    let mut area = [Value::from(function).raw(), this.raw()];
    // SAFETY: the area has a head and no arguments.
    let start = unsafe { calls::push_frame(vm, function, area.as_mut_ptr().cast(), 0, FrameFlags::ENTRY) };
    vm.attach(start.1, table);
    run_call(vm, start)
}

/// Goes on with a generator's frame, or unwinds it if `input` is an error.
#[inline(always)]
pub(crate) fn resume(vm: &mut Vm, frame: FrameRef, caller: *mut Frame, input: Res<()>) -> Res<()> {
    let outer = std::mem::replace(&mut vm.frame, frame.as_ptr());
    frame.head().prev = caller;
    let start = match input {
        Ok(()) => crate::jit::resume_natively(vm, Next::after(frame.instr(), frame)),
        Err(_) => Some(unwind(vm, frame)),
    };
    let result = start.map_or(Ok(Value::NULL), |start| run(vm, start));
    vm.frame = outer;
    result.map(drop)
}

impl Vm {
    #[inline(always)]
    pub(crate) fn body_of(&self, function: &'static Function) -> &'static Body {
        function.body.get().unwrap_or_else(|| self.make_body(function))
    }

    #[cold]
    fn make_body(&self, function: &'static Function) -> &'static Body {
        let (code, image) = (function.code, self.image);
        let constants: Box<[_]> = code.literals.iter().map(|literal| image.literal(literal).raw()).collect();
        let statics = image
            .arena()
            .cache_slots(code.statics.len() + code.ops.iter().map(|op| op.cache_slots(code)).sum::<usize>());
        let mut next_slot = statics.plus(code.statics.len());
        let instrs = code.ops.iter().enumerate().map(|(label, op)| {
            let cache = next_slot;
            next_slot = cache.plus(op.cache_slots(code));
            let (handler, fallback, words) = decode(function, &constants, label);
            Instr {
                handler: AtomicUsize::new(handler as usize),
                words,
                dst: op.results()[0].map_or(0, Reg::offset) as u32,
                cache,
                op,
                fallback: fallback as usize,
                native: AtomicUsize::new(0),
            }
        });
        let instrs = instrs.collect();
        let defaults = code.params.iter().map(|param| match &param.default {
            Some(Initializer::Literal(literal)) => image.literal(literal).raw(),
            _ => RawValue::UNDEF,
        });
        let body = Body { instrs, constants, defaults: defaults.collect(), statics, sites: OnceLock::new() };
        function.body.get_or_init(|| body)
    }
}
