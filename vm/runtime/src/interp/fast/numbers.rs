//! Binary operators, each alone or with the op that consumes its result.

use super::{jump, put, word};
use crate::interp::control::{generic, polled};
use crate::interp::{Handler, Next};
use crate::ops::number_op;
use crate::vm::FrameRef;
use crate::{Tag, Value, Vm};
use hathi_shared::{BinaryOp, Instr, Op, OpArray, Operand, Reg};

/// What becomes of the result.
pub type Ending = u8;

pub const KEEP: Ending = 0;
pub const JUMP_IF: Ending = 1;
pub const JUMP_UNLESS: Ending = 2;
pub const ASSIGN: Ending = 3;

/// An operator's handler also does the branch or the assignment that consumes its result. This gives its last word too.
pub fn ending_of(code: &OpArray, label: usize, dst: Reg) -> (Ending, usize) {
    match code.ops.get(label + 1) {
        Some(&Op::Branch { condition, when, target }) if condition == Operand::Temp(dst) => {
            (if when { JUMP_IF } else { JUMP_UNLESS }, (target as usize).wrapping_sub(label))
        }
        Some(Op::Assign { dst: None, place, value })
            if let Some(local) = place.as_var().filter(|_| *value == Operand::Temp(dst)) =>
        {
            (ASSIGN, local.offset())
        }
        _ => (KEEP, 0),
    }
}

macro_rules! operators {
    (computing: $($computing:ident)*; comparing: $($comparing:ident)*;) => {
        pub const fn operator(code: u8) -> BinaryOp {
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

fn binary<const OP: u8, const ENDING: Ending>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let (op, operands) = (const { operator(OP) }, [word(instr, 0), word(instr, 1)]);
    let Some((a, b)) = operands[0].peek(frame).zip(operands[1].peek(frame)) else { return generic(vm, instr, frame) };
    let result = match op {
        BinaryOp::Identical | BinaryOp::NotIdentical => {
            a.is_identical(b).map(|is_same| (is_same == (op == BinaryOp::Identical)).into())
        }
        _ => number_op(op, a, b).or_else(|| vm.quietly(|vm| vm.binary(op, a, b))),
    };
    let Some(result) = result else { return generic(vm, instr, frame) };
    operands.into_iter().for_each(|operand| operand.release(frame));
    polled(vm, instr, end::<ENDING>(instr, frame, result))
}

#[inline(always)]
pub fn end<const ENDING: Ending>(instr: &'static Instr, frame: FrameRef, result: Value) -> Next {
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
