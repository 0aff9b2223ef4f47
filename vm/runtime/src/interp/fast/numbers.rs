//! Binary operators, each alone or with the op that consumes its result.

use super::{Word, jump, put, word};
use crate::interp::control::{generic, polled};
use crate::interp::{Handler, Next};
use crate::ops::number_op;
use crate::vm::FrameRef;
use crate::{Tag, Value, Vm};
use hathi_shared::{BinaryOp, Instr};

/// What becomes of the result.
pub const KEEP: u8 = 0;
pub const JUMP_IF: u8 = 1;
pub const JUMP_UNLESS: u8 = 2;
pub const ASSIGN: u8 = 3;

macro_rules! operators {
    (computing: $($computing:ident)*; comparing: $($comparing:ident)*;) => {
        const fn operator(code: u8) -> BinaryOp {
            $(if code == BinaryOp::$computing as u8 { return BinaryOp::$computing; })*
            $(if code == BinaryOp::$comparing as u8 { return BinaryOp::$comparing; })*
            BinaryOp::Xor
        }

        pub fn handler(op: BinaryOp, ending: u8) -> Handler {
            match (op, ending) {
                $((BinaryOp::$computing, ASSIGN) => binary::<{ BinaryOp::$computing as u8 }, ASSIGN>,
                (BinaryOp::$computing, _) => binary::<{ BinaryOp::$computing as u8 }, KEEP>,)*
                $((BinaryOp::$comparing, JUMP_IF) => binary::<{ BinaryOp::$comparing as u8 }, JUMP_IF>,
                (BinaryOp::$comparing, JUMP_UNLESS) => binary::<{ BinaryOp::$comparing as u8 }, JUMP_UNLESS>,
                (BinaryOp::$comparing, _) => binary::<{ BinaryOp::$comparing as u8 }, KEEP>,)*
                _ => generic,
            }
        }
    };
}

operators! {
    computing: Add Sub Mul Div Mod BitAnd BitOr BitXor Shl Shr Spaceship;
    comparing: Equal NotEqual Identical NotIdentical Less LessOrEqual;
}

/// Numbers in temporaries need no release.
fn binary<const OP: u8, const ENDING: u8>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let op = const { operator(OP) };
    let (a, b) = (word(instr, 0), word(instr, 1));
    match number_op(op, a.get(frame), b.get(frame)) {
        Some(result) => end::<ENDING>(instr, frame, result),
        None if matches!(op, BinaryOp::Identical | BinaryOp::NotIdentical) => {
            identity::<OP, ENDING>(vm, instr, frame, [a, b])
        }
        None => through_references::<OP, ENDING>(vm, instr, frame),
    }
}

#[inline(never)]
fn through_references<const OP: u8, const ENDING: u8>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match number_op(const { operator(OP) }, word(instr, 0).get(frame).plain(), word(instr, 1).get(frame).plain()) {
        Some(result) => end::<ENDING>(instr, frame, result),
        None => generic(vm, instr, frame),
    }
}

#[inline(never)]
fn identity<const OP: u8, const ENDING: u8>(
    vm: &mut Vm,
    instr: &'static Instr,
    frame: FrameRef,
    words: [Word; 2],
) -> Next {
    let operands = words[0].peek(frame).zip(words[1].peek(frame));
    let Some(is_same) = operands.and_then(|(a, b)| a.is_identical(b)) else { return generic(vm, instr, frame) };
    words.into_iter().for_each(|operand| operand.release(frame));
    polled(vm, instr, end::<ENDING>(instr, frame, (is_same == (OP == BinaryOp::Identical as u8)).into()))
}

#[inline(always)]
fn end<const ENDING: u8>(instr: &'static Instr, frame: FrameRef, result: Value) -> Next {
    let result = std::mem::ManuallyDrop::new(result);
    match ENDING {
        JUMP_IF | JUMP_UNLESS if (result.tag() == Tag::True) == (ENDING == JUMP_IF) => jump(instr, frame),
        JUMP_IF | JUMP_UNLESS => Next::skip(instr, frame, 2),
        ASSIGN if !frame.at(instr.words[2]).tag().is_counted() => {
            std::mem::forget(frame.at(instr.words[2]).replace(std::mem::ManuallyDrop::into_inner(result)));
            Next::skip(instr, frame, 2)
        }
        _ => {
            put(instr, frame, std::mem::ManuallyDrop::into_inner(result));
            Next::after(instr, frame)
        }
    }
}
