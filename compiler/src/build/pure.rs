//! Making floating values. Each is folded if the facts decide it, and gets the range or types that follow from them.

use super::Builder;
use super::facts::{ANY, Range};
use crate::ir::{Kind, Node, V};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use hathi_shared::{Tag, TypeMask};

impl Builder {
    pub fn int(&mut self, value: i64) -> V {
        self.graph.add(Node::Int(value), Kind::Int)
    }

    pub fn float(&mut self, value: f64) -> V {
        self.graph.add(Node::Float(value.to_bits()), Kind::Float)
    }

    pub fn truth(&mut self, value: bool) -> V {
        self.graph.add(Node::Bool(value), Kind::Bool)
    }

    pub fn tag(&mut self, tag: Tag) -> V {
        self.int(tag as i64)
    }

    pub fn pointer<T>(&mut self, target: &'static T) -> V {
        self.int(std::ptr::from_ref(target) as i64)
    }

    pub fn range(&self, value: V) -> Range {
        match self.graph.node(value) {
            Node::Int(value) => Range::only(value),
            Node::Bool(value) => Range::only(value.into()),
            node => self.state.facts.ranges.get(&value).copied().unwrap_or(match node {
                Node::Narrow(bits) => Range::new(0, (1 << bits) - 1),
                _ => Range::FULL,
            }),
        }
    }

    pub fn known(&self, value: V) -> Option<i64> {
        self.range(value).single()
    }

    pub fn known_truth(&self, condition: V) -> Option<bool> {
        match self.graph.node(condition) {
            Node::Not(opposite) => self.known_truth(opposite).map(|truth| !truth),
            _ => self.known(condition).map(|truth| truth != 0),
        }
    }

    /// Records that a value lies in a range from here on.
    pub fn bounded(&mut self, value: V, range: Range) -> V {
        let narrower = self.range(value).within(range);
        if narrower != self.range(value) {
            self.state.facts.ranges.insert(value, narrower);
        }
        self.settled(value)
    }

    /// A constant, if the value is known to be one.
    pub fn settled(&mut self, value: V) -> V {
        match (self.known(value), self.graph.kind(value)) {
            (Some(known), Kind::Int) => self.int(known),
            (Some(known), Kind::Bool) => self.truth(known != 0),
            _ => value,
        }
    }

    pub fn tag_types(&self, tag: V) -> TypeMask {
        match self.graph.node(tag) {
            Node::Int(tag) => TypeMask::from_bits_retain(1 << tag),
            Node::BoolTag(truth) => match self.known_truth(truth) {
                Some(truth) => TypeMask::of(if truth { Tag::True } else { Tag::False }),
                None => TypeMask::BOOL,
            },
            _ => self.state.facts.types.get(&tag).copied().unwrap_or(ANY),
        }
    }

    /// Records that a tag is among some types from here on.
    pub fn typed(&mut self, tag: V, types: TypeMask) -> V {
        let narrower = self.tag_types(tag) & types;
        if !narrower.is_empty() && narrower != self.tag_types(tag) {
            self.state.facts.types.insert(tag, narrower);
        }
        tag
    }

    pub fn has_type(&mut self, tag: V, wanted: TypeMask) -> V {
        let possible = self.tag_types(tag);
        match self.graph.node(tag) {
            _ if wanted.contains(possible) || !wanted.intersects(possible) => self.truth(wanted.intersects(possible)),
            Node::BoolTag(truth) if wanted.has(Tag::True) => truth,
            Node::BoolTag(truth) => self.not(truth),
            _ => self.graph.add(Node::HasType(tag, wanted & possible, possible), Kind::Bool),
        }
    }

    pub fn not(&mut self, condition: V) -> V {
        match (self.known_truth(condition), self.graph.node(condition)) {
            (Some(truth), _) => self.truth(!truth),
            (_, Node::Not(opposite)) => opposite,
            (_, Node::Compare(code, a, b)) => self.compare(code.complement(), a, b),
            _ => self.graph.add(Node::Not(condition), Kind::Bool),
        }
    }

    pub fn both(&mut self, a: V, b: V) -> V {
        self.connect(Opcode::Band, false, a, b)
    }

    pub fn all_of(&mut self, conditions: &[V]) -> V {
        let always = self.truth(true);
        conditions.iter().fold(always, |all, &condition| self.both(all, condition))
    }

    pub fn one_of(&mut self, a: V, b: V) -> V {
        self.connect(Opcode::Bor, true, a, b)
    }

    fn connect(&mut self, opcode: Opcode, decisive: bool, a: V, b: V) -> V {
        match (self.known_truth(a), self.known_truth(b)) {
            (Some(truth), _) | (_, Some(truth)) if truth == decisive => self.truth(decisive),
            (Some(_), _) => b,
            (_, Some(_)) => a,
            _ => self.graph.add(Node::Binary(opcode, a, b), Kind::Bool),
        }
    }

    pub fn compare(&mut self, code: IntCC, a: V, b: V) -> V {
        let (a, b) = (self.settled(a), self.settled(b));
        let (x, y) = (self.range(a), self.range(b));
        let is_signed = x.is_natural() && y.is_natural() || code.unsigned() != code;
        let less = |x: Range, y: Range| (x.most < y.least || x.least >= y.most || a == b).then_some(x.most < y.least);
        let equal = (a == b || x.most < y.least || y.most < x.least).then_some(a == b);
        let verdict = match code.unsigned() {
            IntCC::Equal => equal,
            IntCC::NotEqual => equal.map(|equal| !equal),
            _ if !is_signed => None,
            IntCC::UnsignedLessThan => less(x, y),
            IntCC::UnsignedGreaterThan => less(y, x),
            IntCC::UnsignedGreaterThanOrEqual => less(x, y).map(|less| !less),
            _ => less(y, x).map(|less| !less),
        };
        let condition = match verdict {
            Some(truth) => self.truth(truth),
            None => self.graph.add(Node::Compare(code, a, b), Kind::Bool),
        };
        self.settled(condition)
    }

    pub fn compare_to(&mut self, code: IntCC, a: V, b: i64) -> V {
        let b = self.int(b);
        self.compare(code, a, b)
    }

    pub fn equals(&mut self, a: V, b: i64) -> V {
        self.compare_to(IntCC::Equal, a, b)
    }

    pub fn differs(&mut self, a: V, b: i64) -> V {
        self.compare_to(IntCC::NotEqual, a, b)
    }

    pub fn compare_floats(&mut self, code: FloatCC, a: V, b: V) -> V {
        match (code, self.graph.node(a), self.graph.node(b)) {
            (FloatCC::NotEqual, Node::Float(a), Node::Float(b)) => self.truth(f64::from_bits(a) != f64::from_bits(b)),
            _ => self.graph.add(Node::CompareFloats(code, a, b), Kind::Bool),
        }
    }

    /// Records the truth of a condition, and what follows from it.
    pub fn assume(&mut self, condition: V, truth: bool) {
        self.bounded(condition, Range::only(truth.into()));
        match self.graph.node(condition) {
            Node::Not(opposite) => self.assume(opposite, !truth),
            Node::HasType(tag, wanted, _) => drop(self.typed(tag, if truth { wanted } else { ANY - wanted })),
            Node::Compare(code, a, b) => self.assume_order(if truth { code } else { code.complement() }, a, b),
            Node::Binary(opcode, a, b) if truth == (opcode == Opcode::Band) => {
                self.assume(a, truth);
                self.assume(b, truth);
            }
            _ => {}
        }
    }

    fn assume_order(&mut self, code: IntCC, a: V, b: V) {
        let (x, y) = (self.range(a), self.range(b));
        let gap = i64::from(matches!(code, IntCC::SignedLessThan | IntCC::UnsignedLessThan));
        let (for_a, for_b) = match code {
            IntCC::Equal => (y, x),
            IntCC::NotEqual if y.single() == Some(x.least) => (Range::new(x.least.saturating_add(1), x.most), y),
            IntCC::NotEqual => return,
            IntCC::SignedLessThan | IntCC::SignedLessThanOrEqual => {
                (Range::new(i64::MIN, y.most.saturating_sub(gap)), Range::new(x.least.saturating_add(gap), i64::MAX))
            }
            IntCC::UnsignedLessThan | IntCC::UnsignedLessThanOrEqual if y.is_natural() => {
                (Range::new(0, y.most - gap), Range::new(gap, i64::MAX))
            }
            IntCC::UnsignedLessThan | IntCC::UnsignedLessThanOrEqual => return,
            _ => return self.assume_order(code.swap_args(), b, a),
        };
        self.bounded(a, for_a);
        self.bounded(b, for_b);
    }

    pub fn select(&mut self, condition: V, a: V, b: V) -> V {
        match self.known_truth(condition) {
            Some(false) => b,
            None if a != b => {
                let chosen = self.graph.add(Node::Select(condition, a, b), self.graph.kind(a));
                self.bounded(chosen, self.range(a).hull(self.range(b)))
            }
            _ => a,
        }
    }

    /// Wrapping arithmetic, and bit operations. A shift's count is below 64.
    pub fn compute(&mut self, opcode: Opcode, a: V, b: V) -> V {
        let (a, b) = (self.settled(a), self.settled(b));
        let (x, y) = (self.range(a), self.range(b));
        let exact = |(range, fits): (Range, bool)| if fits { range } else { Range::FULL };
        let all_bits = |most: i64| Range::new(0, if most == 0 { 0 } else { i64::MAX >> (most.leading_zeros() - 1) });
        let range = match (opcode, x.single(), y.single()) {
            (Opcode::Iadd | Opcode::Isub | Opcode::Ishl | Opcode::Sshr | Opcode::Bor, _, Some(0)) => return a,
            (Opcode::Imul, _, Some(1)) => return a,
            (Opcode::Iadd, ..) => exact(x.combine(y, |a, b| a + b)),
            (Opcode::Isub, ..) => exact(x.combine(y, |a, b| a - b)),
            (Opcode::Imul, ..) => exact(x.combine(y, |a, b| a * b)),
            (Opcode::Ishl, ..) if y.is_natural() && y.most < 64 => exact(x.combine(y, |a, b| a << b)),
            (Opcode::Sshr, ..) if y.is_natural() && y.most < 64 => exact(x.combine(y, |a, b| a >> b)),
            (Opcode::Band, Some(a), Some(b)) => Range::only(a & b),
            (Opcode::Bor, Some(a), Some(b)) => Range::only(a | b),
            (Opcode::Band, ..) if x.is_natural() || y.is_natural() => {
                Range::new(0, [x, y].iter().filter(|range| range.is_natural()).fold(i64::MAX, |m, r| m.min(r.most)))
            }
            (Opcode::Bor | Opcode::Bxor, ..) if x.is_natural() && y.is_natural() => all_bits(x.most.max(y.most)),
            _ => Range::FULL,
        };
        let value = self.graph.add(Node::Binary(opcode, a, b), Kind::Int);
        self.bounded(value, range)
    }

    pub fn compute_with(&mut self, opcode: Opcode, a: V, b: i64) -> V {
        let b = self.int(b);
        self.compute(opcode, a, b)
    }

    pub fn plus(&mut self, a: V, b: i64) -> V {
        self.compute_with(Opcode::Iadd, a, b)
    }

    /// The address of item `index` of a table.
    pub fn item(&mut self, table: V, index: V, stride: usize) -> V {
        let offset = self.compute_with(Opcode::Ishl, index, stride.ilog2().into());
        self.compute(Opcode::Iadd, table, offset)
    }

    pub fn compute_floats(&mut self, opcode: Opcode, a: V, b: V) -> V {
        self.graph.add(Node::Binary(opcode, a, b), Kind::Float)
    }

    pub fn apply(&mut self, opcode: Opcode, a: V, kind: Kind) -> V {
        self.graph.add(Node::Unary(opcode, a), kind)
    }

    pub fn int_to_float(&mut self, value: V) -> V {
        match self.known(value) {
            Some(value) => self.float(value as f64),
            None => self.apply(Opcode::FcvtFromSint, value, Kind::Float),
        }
    }

    pub fn zero_or_one(&mut self, condition: V) -> V {
        let number = self.apply(Opcode::Uextend, condition, Kind::Int);
        self.bounded(number, Range::new(0, 1))
    }

    /// The same 64 bits, as the other kind of number.
    pub fn as_kind(&mut self, bits: V, kind: Kind) -> V {
        let before = V(bits.0.saturating_sub(1));
        match self.graph.node(bits) {
            _ if self.graph.kind(bits) == kind => bits,
            Node::Int(bits) => self.float(f64::from_bits(bits as u64)),
            Node::Float(bits) => self.int(bits as i64),
            Node::Unary(Opcode::Bitcast, other) => other,
            Node::Payload => V(bits.0 + 1),
            Node::Pinned if self.graph.node(before) == Node::Payload => before,
            _ => self.apply(Opcode::Bitcast, bits, kind),
        }
    }
}
