//! The commonest cases of the commonest ops, in handlers that call nothing.
//!
//! Each is made for the kinds of its operands. It frees nothing and raises nothing, so it saves no registers and need not
//! poll. For any other case it jumps, having changed nothing, to the op's handler in [`super::fast`], whose words it shares.
#![allow(unsafe_code)]

mod calls;
mod operators;
mod places;
mod values;

use super::fast::{IN_FRAME, TEMPORARY};
use super::{Handler, Next, handler_of};
use crate::vm::FrameRef;
use crate::{Value, Vm};
use hathi_shared::*;

/// The kinds of operand, as the low bits of their words.
const CONSTANT: usize = 0;
const LOCAL: usize = IN_FRAME;
const TEMP: usize = IN_FRAME | TEMPORARY;

/// Makes a handler with a constant that is the kind of an operand.
macro_rules! by_kind {
    ($operand:expr, $kind:ident => $handler:expr) => {
        $crate::interp::quick::by_constant!($operand, $kind: usize => $handler;
            Operand::Const(_) => CONSTANT, Operand::Var(_) => LOCAL, Operand::Temp(_) => TEMP)
    };
}

/// Makes a handler with a constant that a pattern chooses.
macro_rules! by_constant {
    ($subject:expr, $name:ident: $type:ty => $handler:expr; $($pattern:pat => $value:expr),*) => {
        match $subject {
            $($pattern => {
                const $name: $type = $value;
                let handler: Handler = $handler;
                handler
            })*
            #[allow(unreachable_patterns, reason = "some patterns cover everything")]
            _ => return None,
        }
    };
}

use {by_constant, by_kind};

/// An operand as it is.
#[inline(always)]
fn operand<const KIND: usize>(instr: &Instr, index: usize, frame: FrameRef) -> &'static mut Value {
    if KIND == CONSTANT {
        // SAFETY: the word is that of an operand of this kind. Nobody writes a constant.
        unsafe { &mut *(instr.words[index] as *mut Value) }
    } else {
        frame.at(instr.words[index] - KIND)
    }
}

/// An operand, through any reference that a local holds.
#[inline(always)]
fn peek<const KIND: usize>(instr: &Instr, index: usize, frame: FrameRef) -> &'static Value {
    let value = &*operand::<KIND>(instr, index, frame);
    if KIND == LOCAL { value.plain() } else { value }
}

/// Whether [`take`] may have it.
#[inline(always)]
fn is_plain<const KIND: usize>(value: &Value) -> bool {
    match KIND {
        CONSTANT => true,
        LOCAL => !value.is_undef(),
        _ => value.tag() != Tag::Ref,
    }
}

/// An operand's value. A temporary is consumed.
#[inline(always)]
fn take<const KIND: usize>(instr: &Instr, index: usize, frame: FrameRef) -> Value {
    match KIND {
        // SAFETY: a constant is immortal.
        CONSTANT => unsafe { Value::from_raw(peek::<KIND>(instr, index, frame).raw()) },
        LOCAL => peek::<KIND>(instr, index, frame).clone(),
        _ => operand::<KIND>(instr, index, frame).take(),
    }
}

/// Consumes a temporary unless that would free it, and says whether it is done with. The value lives on meanwhile.
#[inline(always)]
fn release<const KIND: usize>(instr: &Instr, index: usize, frame: FrameRef) -> Option<()> {
    (KIND != TEMP || operand::<KIND>(instr, index, frame).release_if_shared()).then_some(())
}

/// Goes on in the same frame. An optimised build makes this a jump; back edges, calls and returns always go by way of the
/// interpreter's loop.
#[inline(always)]
fn go(vm: &mut Vm, next: Next) -> Next {
    match next {
        Next(Some(instr), frame) if !cfg!(debug_assertions) => handler_of(instr)(vm, instr, frame),
        _ => next,
    }
}

/// Goes on with `next`, or else has the op's other handler do it.
#[inline(always)]
fn go_or_fall_back(vm: &mut Vm, instr: &'static Instr, frame: FrameRef, next: Option<Next>) -> Next {
    match next {
        Some(next) => go(vm, next),
        None => fall_back(vm, instr, frame),
    }
}

/// Being cold, it leaves each handler's own case as a straight line.
#[inline(always)]
fn fall_back(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    std::hint::cold_path();
    // SAFETY: the decoder stored a handler.
    (unsafe { std::mem::transmute::<usize, Handler>(instr.fallback) })(vm, instr, frame)
}

/// Defines a handler by a body that gives the way on, or `None` to fall back.
macro_rules! handler {
    ($(#[$attribute:meta])* fn $name:ident$(<$(const $parameter:ident: $type:ty),*>)?($vm:ident, $instr:ident, $frame:ident) $body:block) => {
        $(#[$attribute])*
        fn $name$(<$(const $parameter: $type),*>)?(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
            #[inline(always)]
            fn attempt$(<$(const $parameter: $type),*>)?($vm: &mut Vm, $instr: &'static Instr, $frame: FrameRef) -> Option<Next> $body

            let next = attempt$(::<$($parameter),*>)?(vm, instr, frame);
            go_or_fall_back(vm, instr, frame, next)
        }
    };
}

use handler;

/// Writes the op's result, and gives the next op.
#[inline(always)]
fn produce(instr: &'static Instr, frame: FrameRef, value: Value) -> Option<Next> {
    super::fast::put(instr, frame, value);
    Some(Next::after(instr, frame))
}

/// The op's handler here, if it has one. It may fill in words that the other does not use.
pub(super) fn decode(function: &Function, label: usize, words: &mut [usize; 3]) -> Option<Handler> {
    let op = &function.code.ops[label];
    match op {
        Op::Binary { .. } => operators::decode(function.code, label),
        _ if op.place().is_some() => places::decode(op, words),
        _ => calls::decode(function, label, words).or_else(|| values::decode(op, label)),
    }
}
