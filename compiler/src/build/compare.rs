//! Comparisons, and `Switch`.

use super::facts::TAG_ONLY;
use super::value::Val;
use super::{Builder, Odds, Res};
use crate::ir::{End, Kind, V};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use hathi_shared::{BinaryOp, Label, LiteralKey, Name, Operand, TypeMask, UnaryOp};
use std::collections::BTreeMap;

/// The types whose values are identical exactly if their payloads are.
const BY_PAYLOAD: TypeMask = TypeMask::INT.union(TypeMask::OBJECT).union(TypeMask::RESOURCE);

/// Whether no number is written so, which makes `==` on it a comparison of bytes.
fn is_never_numeric(name: Name) -> bool {
    !name.iter().any(u8::is_ascii_digit) || name.iter().any(|byte| byte.is_ascii_alphabetic() && byte | 0x20 != b'e')
}

impl Builder {
    pub fn comparison(&mut self, op: BinaryOp, a: Val, b: Val) -> Res<Val> {
        use BinaryOp::*;
        let both_are = |types| self.is(a, types) && self.is(b, types);
        let is_text = |value| self.known_name(value).is_some_and(is_never_numeric);
        match op {
            NotEqual | NotIdentical => {
                let opposite = self.comparison(if op == NotEqual { Equal } else { Identical }, a, b)?;
                let truth = self.has_type(opposite.tag, TypeMask::FALSE);
                Ok(self.boolean(truth))
            }
            Identical => self.identical(a, b),
            Equal if both_are(TypeMask::BOOL) || both_are(TypeMask::STRING) && (is_text(a) || is_text(b)) => {
                self.identical(a, b)
            }
            Equal if self.is(a, TypeMask::NULL) && !self.is(b, TypeMask::NULL) => self.comparison(Equal, b, a),
            Equal
                if self.is(b, TypeMask::NULL)
                    && self.is(a, TAG_ONLY | TypeMask::INT | TypeMask::ARRAY | TypeMask::OBJECT) =>
            {
                let is_object = self.has_type(a.tag, TypeMask::OBJECT);
                let no = self.truth(false);
                self.either(is_object, |this| Ok(this.boolean(no)), |this| this.unary(UnaryOp::Not, a))
            }
            _ if both_are(TypeMask::STRING) => Ok(self.order_strings(op, a, b)),
            _ if both_are(TypeMask::NUMBER) => {
                let are_ints = self.are_both(a, b, TypeMask::INT);
                self.either(are_ints, |this| Ok(this.order_ints(op, a, b)), |this| Ok(this.order_floats(op, a, b)))
            }
            _ => self.probe_binary(op, a, b, if op == Spaceship { TypeMask::INT } else { TypeMask::BOOL }),
        }
    }

    /// `<=>`, given `<` and `==`.
    fn three_way(&mut self, is_less: V, is_equal: V) -> Val {
        let (minus_one, differs) = (self.int(-1), self.not(is_equal));
        let rest = self.zero_or_one(differs);
        let order = self.select(is_less, minus_one, rest);
        self.number(order)
    }

    fn order_ints(&mut self, op: BinaryOp, a: Val, b: Val) -> Val {
        let (a, b) = (self.word(a), self.word(b));
        let [less, at_most, equal] =
            [IntCC::SignedLessThan, IntCC::SignedLessThanOrEqual, IntCC::Equal].map(|code| self.compare(code, a, b));
        self.ordering(op, less, at_most, equal)
    }

    /// Single bytes have the same order whether or not they are digits.
    fn order_strings(&mut self, op: BinaryOp, a: Val, b: Val) -> Val {
        let (a, b, zero) = (self.word(a), self.word(b), self.int(0));
        let are_single = [a, b].map(|text| {
            let length = self.length_of(text);
            self.equals(length, 1)
        });
        let are_single = self.all_of(&are_single);
        let by_bytes = |this: &mut Self| {
            let (a, b) = (this.byte_of(a, zero), this.byte_of(b, zero));
            this.compute(Opcode::Isub, a, b)
        };
        let order =
            self.choose(are_single, Odds::Even, by_bytes, |this| this.call(this.helpers.compare_strings, [a, b]));
        let (order, zero) = (self.number(order), self.number(zero));
        self.order_ints(op, order, zero)
    }

    fn order_floats(&mut self, op: BinaryOp, a: Val, b: Val) -> Val {
        let (a, b) = (self.float_of(a), self.float_of(b));
        let [less, at_most, equal] =
            [FloatCC::LessThan, FloatCC::LessThanOrEqual, FloatCC::Equal].map(|code| self.compare_floats(code, a, b));
        self.ordering(op, less, at_most, equal)
    }

    fn ordering(&mut self, op: BinaryOp, less: V, at_most: V, equal: V) -> Val {
        match op {
            BinaryOp::Less => self.boolean(less),
            BinaryOp::LessOrEqual => self.boolean(at_most),
            BinaryOp::Spaceship => self.three_way(less, equal),
            _ => self.boolean(equal),
        }
    }

    fn identical(&mut self, a: Val, b: Val) -> Res<Val> {
        let (a, b) = (self.simplest(a), self.simplest(b));
        let (common, x, y) = (self.types(a) & self.types(b), self.word(a), self.word(b));
        let same_tag = match (self.sole_tag(a), self.sole_tag(b)) {
            (Some(tag), _) => self.has_type(b.tag, TypeMask::of(tag)),
            (_, Some(tag)) => self.has_type(a.tag, TypeMask::of(tag)),
            _ if common.is_empty() => self.truth(false),
            _ => self.compare(IntCC::Equal, a.tag, b.tag),
        };
        if (TAG_ONLY | BY_PAYLOAD).contains(common) {
            let is_all_tag =
                if common.intersects(BY_PAYLOAD) { self.has_type(a.tag, common & TAG_ONLY) } else { self.truth(true) };
            let same_payload = self.compare(IntCC::Equal, x, y);
            let same_rest = self.one_of(is_all_tag, same_payload);
            let truth = self.both(same_tag, same_rest);
            return Ok(self.boolean(truth));
        }
        let empty = Some(self.runtime.empty_array as i64);
        let other_of_empty = if self.known(x) == empty { Some(y) } else { (self.known(y) == empty).then_some(x) };
        let by_contents = |this: &mut Self| {
            let truth = match (common, other_of_empty) {
                (TypeMask::STRING, _) => this.strings_equal(a, b),
                (TypeMask::FLOAT, _) => {
                    let (x, y) = (this.as_kind(a.bits, Kind::Float), this.as_kind(b.bits, Kind::Float));
                    this.compare_floats(FloatCC::Equal, x, y)
                }
                (TypeMask::ARRAY, Some(other)) => {
                    let count = this.count_of(other);
                    this.equals(count, 0)
                }
                _ => return this.probe_binary(BinaryOp::Identical, a, b, TypeMask::BOOL),
            };
            Ok(this.boolean(truth))
        };
        self.either(same_tag, by_contents, |this| {
            let no = this.truth(false);
            Ok(this.boolean(no))
        })
    }

    pub fn switch(&mut self, subject: Operand, cases: &[(LiteralKey, Label)], default: Label) -> Res<()> {
        let subject = self.read(subject)?;
        let names: Vec<_> = cases
            .iter()
            .filter_map(|case| if let LiteralKey::Str(name) = case.0 { Some(name) } else { None })
            .collect();
        let fits = self.has_type(subject.tag, if names.is_empty() { TypeMask::INT } else { TypeMask::STRING });
        let others = self.fork(fits);
        if self.block.is_some() {
            let bits = self.word(subject);
            let are_bytes = names.iter().all(|name| name.len() == 1);
            let selector = match () {
                () if names.is_empty() => bits,
                () if are_bytes => self.sole_byte(bits),
                () => {
                    let instr = self.pointer(self.instr());
                    self.call(self.helpers.switch_on_string, [instr, bits])
                }
            };
            let keys = cases.iter().map(|&(key, label)| match key {
                LiteralKey::Int(key) => (key, label),
                LiteralKey::Str(name) if are_bytes => (name[0].into(), label),
                _ => (label.into(), label),
            });
            self.jump_by_table(selector, &keys.collect(), default);
        }
        self.merge(Vec::from_iter(others))
    }

    fn jump_by_table(&mut self, selector: V, table: &BTreeMap<i64, Label>, default: Label) {
        if let Some(key) = self.known(selector) {
            return self.jump(table.get(&key).copied().unwrap_or(default));
        }
        let (mut blocks, is_cold) = (BTreeMap::new(), self.is_cold());
        for label in table.values().chain([&default]) {
            blocks.entry(*label).or_insert_with(|| self.graph.add_block(is_cold));
        }
        // A table takes its keys as unsigned.
        let least = table.keys().next().map_or(0, |&least| least.min(0));
        let selector = self.compute_with(Opcode::Isub, selector, least);
        let cases = table.iter().map(|(key, label)| (key.wrapping_sub(least), blocks[label])).collect();
        self.end(End::Switch(selector, cases, blocks[&default]));
        let state = std::mem::take(&mut self.state);
        for (label, block) in blocks {
            (self.block, self.state) = (Some(block), state.clone());
            self.jump(label);
        }
    }
}
