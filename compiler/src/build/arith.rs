//! Arithmetic, bit operations and conversions.

use super::facts::{Range, TAG_ONLY};
use super::value::{Owner, Val};
use super::{Builder, Res, Stop};
use crate::ir::{Inst, Kind, V};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use hathi_shared::layout::ObjectFlags;
use hathi_shared::snapshot::ExitReason;
use hathi_shared::{BinaryOp, Tag, TypeMask, UnaryOp};

/// Floats of a smaller magnitude fit an integer.
const INT_BOUND: f64 = 9_223_372_036_854_775_808.0;

impl Builder {
    pub fn binary(&mut self, op: BinaryOp, a: Val, b: Val) -> Res<Val> {
        use BinaryOp::*;
        match op {
            Equal | NotEqual | Identical | NotIdentical | Less | LessOrEqual | Spaceship => self.comparison(op, a, b),
            Add | Sub | Mul | Div | Pow if self.is(a, TypeMask::NUMBER) && self.is(b, TypeMask::NUMBER) => {
                let are_ints = self.are_both(a, b, TypeMask::INT);
                self.either(are_ints, |this| this.on_ints(op, a, b), |this| this.on_floats(op, a, b))
            }
            Mod | BitAnd | BitOr | BitXor | Shl | Shr if self.is(a, TypeMask::INT) && self.is(b, TypeMask::INT) => {
                self.on_ints(op, a, b)
            }
            _ => self.probe_binary(op, a, b, TypeMask::MIXED),
        }
    }

    pub fn are_both(&mut self, a: Val, b: Val, types: TypeMask) -> V {
        let (first, second) = (self.has_type(a.tag, types), self.has_type(b.tag, types));
        self.both(first, second)
    }

    /// The owned result of a helper that probes.
    pub fn probed(&mut self, [bits, tag]: [V; 2], types: TypeMask) -> Res<Val> {
        self.expect_or(Val::new(tag, bits, Owner::Itself), TypeMask::all() - TypeMask::UNDEF, ExitReason::Effect)?;
        self.typed(tag, types);
        Ok(self.simplest(Val::new(tag, bits, Owner::Itself)))
    }

    pub fn probe_binary(&mut self, op: BinaryOp, a: Val, b: Val, types: TypeMask) -> Res<Val> {
        use BinaryOp::*;
        let both_may_be = |types| self.may_be(a, types) && self.may_be(b, types);
        let types = match op {
            Concat => TypeMask::STRING,
            Add if both_may_be(TypeMask::ARRAY) => types,
            BitAnd | BitOr | BitXor if both_may_be(TypeMask::STRING) => types,
            _ if self.may_be(a, TypeMask::OBJECT) || self.may_be(b, TypeMask::OBJECT) => types,
            Add | Sub | Mul | Div | Pow => TypeMask::NUMBER,
            Mod | BitAnd | BitOr | BitXor | Shl | Shr => TypeMask::INT,
            _ => types,
        };
        if types.intersects(TypeMask::ARRAY) {
            [a, b].into_iter().for_each(|operand| self.shared(operand));
        }
        let (code, (a_bits, a_tag), (b_bits, b_tag)) = (self.int(op as i64), self.parts(a), self.parts(b));
        let result = self.call_for_two(self.helpers.binary, [self.vm, code, a_bits, a_tag, b_bits, b_tag]);
        self.probed(result, types)
    }

    fn probe_unary(&mut self, op: UnaryOp, value: Val, types: TypeMask) -> Res<Val> {
        self.shared(value);
        let (code, (bits, tag)) = (self.int(op as i64), self.parts(value));
        let result = self.call_for_two(self.helpers.unary, [self.vm, code, bits, tag]);
        self.probed(result, types)
    }

    /// A number as a float.
    pub fn float_of(&mut self, value: Val) -> V {
        let (is_int, int) = (self.has_type(value.tag, TypeMask::INT), self.word(value));
        let (converted, float) = (self.int_to_float(int), self.as_kind(value.bits, Kind::Float));
        self.select(is_int, converted, float)
    }

    fn on_floats(&mut self, op: BinaryOp, a: Val, b: Val) -> Res<Val> {
        let (a, b, zero) = (self.float_of(a), self.float_of(b), self.float(0.0));
        let result = match op {
            BinaryOp::Add => self.compute_floats(Opcode::Fadd, a, b),
            BinaryOp::Sub => self.compute_floats(Opcode::Fsub, a, b),
            BinaryOp::Mul => self.compute_floats(Opcode::Fmul, a, b),
            BinaryOp::Div => {
                let divides = self.compare_floats(FloatCC::NotEqual, b, zero);
                self.guard(divides, ExitReason::Effect)?;
                self.compute_floats(Opcode::Fdiv, a, b)
            }
            _ => {
                // A negative power of zero is deprecated.
                let has_base = self.compare_floats(FloatCC::NotEqual, a, zero);
                let is_natural = self.compare_floats(FloatCC::GreaterThanOrEqual, b, zero);
                let is_quiet = self.one_of(has_base, is_natural);
                self.guard(is_quiet, ExitReason::Effect)?;
                self.call(self.helpers.power, [a, b])
            }
        };
        Ok(self.number(result))
    }

    fn on_ints(&mut self, op: BinaryOp, left: Val, right: Val) -> Res<Val> {
        let (a, b) = (self.word(left), self.word(right));
        let result = match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div => {
                let (result, is_exact) =
                    if op == BinaryOp::Div { self.exact_quotient(a, b)? } else { self.checked(op, a, b) };
                let seen = self.site().result().types();
                let as_int = |this: &mut Self| Ok(this.exact_result(op, result, a, b));
                if seen == TypeMask::FLOAT && op == BinaryOp::Div && self.known_truth(is_exact).is_none() {
                    let is_inexact = self.not(is_exact);
                    self.guard(is_inexact, ExitReason::Type)?;
                } else if !seen.has(Tag::Float) {
                    self.guard(is_exact, ExitReason::Range)?;
                }
                return self.either(is_exact, as_int, |this| this.on_floats(op, left, right));
            }
            BinaryOp::Pow if self.known(b) == Some(2) => return self.on_ints(BinaryOp::Mul, left, left),
            BinaryOp::Mod => self.remainder(a, b)?,
            BinaryOp::BitAnd => self.compute(Opcode::Band, a, b),
            BinaryOp::BitOr => self.compute(Opcode::Bor, a, b),
            BinaryOp::BitXor => self.compute(Opcode::Bxor, a, b),
            BinaryOp::Shl | BinaryOp::Shr => {
                let is_short = self.compare_to(IntCC::UnsignedLessThan, b, 64);
                self.guard(is_short, ExitReason::Range)?;
                self.compute(if op == BinaryOp::Shl { Opcode::Ishl } else { Opcode::Sshr }, a, b)
            }
            _ => return self.probe_binary(op, left, right, TypeMask::NUMBER),
        };
        Ok(self.number(result))
    }

    fn true_range(&self, op: BinaryOp, a: V, b: V) -> (Range, bool) {
        self.range(a).combine(self.range(b), |a, b| match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            _ => a * b,
        })
    }

    fn exact_result(&mut self, op: BinaryOp, result: V, a: V, b: V) -> Val {
        let result = if op == BinaryOp::Div { result } else { self.bounded(result, self.true_range(op, a, b).0) };
        self.number(result)
    }

    /// The wrapped result, and whether it is the true one.
    fn checked(&mut self, op: BinaryOp, a: V, b: V) -> (V, V) {
        let (plain, checking) = match op {
            BinaryOp::Add => (Opcode::Iadd, Opcode::SaddOverflow),
            BinaryOp::Sub => (Opcode::Isub, Opcode::SsubOverflow),
            _ => (Opcode::Imul, Opcode::SmulOverflow),
        };
        let (x, y) = (self.range(a), self.range(b));
        if self.true_range(op, a, b).1 {
            return (self.compute(plain, a, b), self.truth(true));
        }
        if op != BinaryOp::Sub && x.is_natural() && !y.is_natural() {
            return self.checked(op, b, a);
        }
        // Where the direction is known, a comparison tells, and that fuses with its branch.
        if op != BinaryOp::Mul && y.is_natural() {
            let result = self.compute(plain, a, b);
            let code = if op == BinaryOp::Add { IntCC::SignedGreaterThanOrEqual } else { IntCC::SignedLessThanOrEqual };
            return (result, self.compare(code, result, a));
        }
        let dst = [self.pinned(Kind::Int), self.pinned(Kind::Bool)];
        self.emit(Inst::Checked { dst, opcode: checking, a, b });
        (dst[0], self.not(dst[1]))
    }

    fn divide(&mut self, opcode: Opcode, a: V, b: V) -> V {
        let dst = self.pinned(Kind::Int);
        self.emit(Inst::Divide { dst, opcode, a, b });
        dst
    }

    fn expect_divisor(&mut self, b: V) -> Res<V> {
        let divides = self.differs(b, 0);
        self.guard(divides, ExitReason::Effect).map(|()| self.settled(b))
    }

    /// Rounds toward zero.
    pub fn quotient(&mut self, a: V, b: V) -> Res<V> {
        let b = self.expect_divisor(b)?;
        let (is_ordinary, is_not_minus_one) = (self.differs(a, i64::MIN), self.differs(b, -1));
        let fits = self.one_of(is_ordinary, is_not_minus_one);
        self.guard(fits, ExitReason::Range)?;
        let (x, y) = (self.range(a), self.range(b));
        let result = self.divide(if x.is_natural() && y.is_natural() { Opcode::Udiv } else { Opcode::Sdiv }, a, b);
        Ok(if y.least > 0 { self.bounded(result, x.combine(y, |a, b| a / b).0) } else { result })
    }

    fn exact_quotient(&mut self, a: V, b: V) -> Res<(V, V)> {
        let quotient = self.quotient(a, b)?;
        let product = self.compute(Opcode::Imul, quotient, b);
        Ok((quotient, self.compare(IntCC::Equal, product, a)))
    }

    fn remainder(&mut self, a: V, b: V) -> Res<V> {
        let b = self.expect_divisor(b)?;
        let (x, y) = (self.range(a), self.range(b));
        let result = self.divide(if x.is_natural() && y.is_natural() { Opcode::Urem } else { Opcode::Srem }, a, b);
        let most = (y.least.unsigned_abs().max(y.most.unsigned_abs()) - 1) as i64;
        Ok(self.bounded(result, Range::new(x.least.clamp(-most, 0), x.most.clamp(0, most))))
    }

    pub fn unary(&mut self, op: UnaryOp, value: Val) -> Res<Val> {
        let result = match op {
            UnaryOp::Not | UnaryOp::ToBool => {
                let truth = self.is_truthy(value)?;
                let truth = if op == UnaryOp::Not { self.not(truth) } else { truth };
                return Ok(self.boolean(truth));
            }
            UnaryOp::BitNot if self.is(value, TypeMask::INT) => self.compute_with(Opcode::Bxor, value.bits, -1),
            UnaryOp::ToFloat if self.is(value, TypeMask::NUMBER) => self.float_of(value),
            UnaryOp::ToInt if self.is(value, TypeMask::NUMBER) => {
                let is_int = self.has_type(value.tag, TypeMask::INT);
                return self.either(is_int, |_| Ok(value), |this| this.truncate(value));
            }
            UnaryOp::ToInt if self.is(value, TAG_ONLY) => {
                let is_true = self.has_type(value.tag, TypeMask::TRUE);
                self.zero_or_one(is_true)
            }
            UnaryOp::ToString if self.is(value, TypeMask::STRING) => return Ok(value),
            UnaryOp::ToText if self.is(value, TypeMask::STRING | TypeMask::INT) => return Ok(value),
            UnaryOp::ToArray if self.is(value, TypeMask::ARRAY) => return Ok(value),
            UnaryOp::ToArray if self.site().probes[0].classes().all(|class| class.native.is_none()) => {
                self.shared_with_contents(value);
                return self.probe_unary(op, value, TypeMask::ARRAY);
            }
            _ if self.may_be(value, self.site().probes[0].types() & TypeMask::OBJECT) => return Err(Stop::Declined),
            UnaryOp::ToInt => return self.probe_unary(op, value, TypeMask::INT),
            UnaryOp::ToFloat => return self.probe_unary(op, value, TypeMask::FLOAT),
            UnaryOp::ToString => return self.probe_unary(op, value, TypeMask::STRING),
            UnaryOp::ToText | UnaryOp::BitNot => return self.probe_unary(op, value, TypeMask::STRING | TypeMask::INT),
            UnaryOp::ToArray | UnaryOp::ToObject => return Err(Stop::Declined),
        };
        Ok(self.number(result))
    }

    fn truncate(&mut self, value: Val) -> Res<Val> {
        let (float, bound) = (self.as_kind(value.bits, Kind::Float), self.float(INT_BOUND));
        let magnitude = self.apply(Opcode::Fabs, float, Kind::Float);
        let fits = self.compare_floats(FloatCC::LessThan, magnitude, bound);
        self.guard(fits, ExitReason::Range)?;
        let int = self.apply(Opcode::FcvtToSintSat, float, Kind::Int);
        Ok(self.number(int))
    }

    pub fn is_truthy(&mut self, value: Val) -> Res<V> {
        const ALWAYS: TypeMask = TypeMask::TRUE.union(TypeMask::RESOURCE);
        if self.is(value, TAG_ONLY | ALWAYS) {
            return Ok(self.has_type(value.tag, ALWAYS));
        }
        let (bits, has_payload) = (self.word(value), self.has_type(value.tag, TypeMask::all() - TAG_ONLY - ALWAYS));
        let by_payload = |this: &mut Self| {
            let truth = match this.sole_tag(value) {
                Some(Tag::Int) => this.differs(bits, 0),
                Some(Tag::Str) => this.is_truthy_string(bits),
                Some(Tag::Object) => this.lacks(bits, ObjectFlags::FALSY),
                Some(Tag::Array) => {
                    let count = this.count_of(bits);
                    this.differs(count, 0)
                }
                _ => return this.probe_unary(UnaryOp::ToBool, value, TypeMask::BOOL),
            };
            Ok(this.boolean(truth))
        };
        let by_tag = |this: &mut Self| {
            let truth = this.has_type(value.tag, ALWAYS);
            Ok(this.boolean(truth))
        };
        let truth = self.either(has_payload, by_payload, by_tag)?;
        Ok(self.has_type(truth.tag, TypeMask::TRUE))
    }
}
