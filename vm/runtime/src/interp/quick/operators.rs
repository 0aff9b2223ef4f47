//! Operators on numbers, and tests for identity, each alone or with the op that consumes its result.

use super::*;
use crate::interp::fast::numbers::{ASSIGN, Ending, JUMP_IF, JUMP_UNLESS, KEEP, end, ending_of, operator};
use crate::ops::{float_op, int_op};

/// Numbers in temporaries need no release.
fn compute<const OP: u8, const ENDING: Ending, const A: usize, const B: usize>(
    vm: &mut Vm,
    instr: &'static Instr,
    frame: FrameRef,
) -> Next {
    if let Some(a) = operand::<A>(instr, 0, frame).as_int()
        && let Some(b) = operand::<B>(instr, 1, frame).as_int()
    {
        let next = int_op(const { operator(OP) }, a, b).map(|result| end::<ENDING>(instr, frame, result));
        return go_or_fall_back(vm, instr, frame, next);
    }
    std::hint::cold_path();
    compute_floats::<OP, ENDING, A, B>(vm, instr, frame)
}

handler! {
    /// At most one operand is an integer. Kept apart, neither case has to jump to a shared end.
    #[inline(never)]
    fn compute_floats<const OP: u8, const ENDING: Ending, const A: usize, const B: usize>(_vm, instr, frame) {
        let (a, b) = (to_float(operand::<A>(instr, 0, frame))?, to_float(operand::<B>(instr, 1, frame))?);
        Some(end::<ENDING>(instr, frame, float_op(const { operator(OP) }, a, b)?))
    }
}

#[inline(always)]
fn to_float(number: &Value) -> Option<f64> {
    if number.tag() != Tag::Float {
        std::hint::cold_path();
        return Some(number.as_int()? as f64);
    }
    number.as_float()
}

handler! {
    fn identity<const OP: u8, const ENDING: Ending, const A: usize, const B: usize>(_vm, instr, frame) {
        let (a, b) = (peek::<A>(instr, 0, frame), peek::<B>(instr, 1, frame));
        if !is_plain::<A>(a) || !is_plain::<B>(b) || A == TEMP && B == TEMP && b.tag().is_counted() {
            return None;
        }
        let is_same = a.tag() == b.tag()
            && match (a.tag(), a.as_str().zip(b.as_str())) {
                (Tag::Null | Tag::False | Tag::True, _) => true,
                (Tag::Int | Tag::Object, _) => a.raw().bits == b.raw().bits,
                (_, Some((a, b))) => a.equals_quickly(b)?,
                _ => return None,
            };
        release::<A>(instr, 0, frame)?;
        release::<B>(instr, 1, frame)?;
        Some(end::<ENDING>(instr, frame, (is_same == (OP == BinaryOp::Identical as u8)).into()))
    }
}

pub fn decode(code: &OpArray, label: usize) -> Option<Handler> {
    let Op::Binary { op, dst, lhs, rhs } = code.ops[label] else { return None };
    let ending = ending_of(code, label, dst).0;
    macro_rules! by_operator {
        ($handler:ident: $($operator:ident)*; $($endings:tt)*) => {
            by_constant!(op, OP: u8 => {
                by_constant!(ending, ENDING: Ending => by_kind!(lhs, A => by_kind!(rhs, B => $handler::<OP, ENDING, A, B>)); $($endings)*)
            }; $(BinaryOp::$operator => BinaryOp::$operator as u8),*)
        };
    }
    Some(match op {
        BinaryOp::Identical | BinaryOp::NotIdentical => {
            by_operator!(identity: Identical NotIdentical; JUMP_IF => JUMP_IF, JUMP_UNLESS => JUMP_UNLESS, _ => KEEP)
        }
        BinaryOp::Equal | BinaryOp::NotEqual | BinaryOp::Less | BinaryOp::LessOrEqual => {
            by_operator!(compute: Equal NotEqual Less LessOrEqual; JUMP_IF => JUMP_IF, JUMP_UNLESS => JUMP_UNLESS, _ => KEEP)
        }
        _ => by_operator!(compute: Add Sub Mul Div Mod BitAnd BitOr BitXor Shl Shr; ASSIGN => ASSIGN, _ => KEEP),
    })
}
