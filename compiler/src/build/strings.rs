//! Strings: their bytes, comparing them and joining them. A string never changes while a value of ours points at it.

use super::facts::Memory;
use super::value::{Owner, Val};
use super::{Builder, Odds, Res, Stop};
use crate::ir::{Kind, Node, V, Width};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::layout::StrHeader;
use hathi_shared::snapshot::ExitReason;
use hathi_shared::{Name, Operand, Tag, TypeMask};
use std::mem::offset_of;

/// What can be joined without converting it first.
pub const TEXT: TypeMask = TypeMask::STRING.union(TypeMask::INT);

impl Builder {
    pub fn length_of(&mut self, text: V) -> V {
        let value = self.val(Tag::Str, text, Owner::Lasting);
        match (self.graph.node(text), self.known_name(value)) {
            (Node::ByteString(_), _) => self.int(1),
            (_, Some(name)) => self.int(name.len() as i64),
            _ => self.load(Memory::Fixed, Width::U32, text.at(offset_of!(StrHeader, len))),
        }
    }

    /// `offset` is inside the string.
    pub fn byte_of(&mut self, text: V, offset: V) -> V {
        if let Node::ByteString(byte) = self.graph.node(text) {
            return byte;
        }
        let byte = self.compute(Opcode::Iadd, text, offset);
        self.load(Memory::Fixed, Width::U8, byte.at(size_of::<StrHeader>()))
    }

    /// The byte of a string of length one, or else -1.
    pub fn sole_byte(&mut self, text: V) -> V {
        let (length, zero) = (self.length_of(text), self.int(0));
        let is_single = self.equals(length, 1);
        self.choose(is_single, Odds::Even, |this| this.byte_of(text, zero), |this| this.int(-1))
    }

    pub fn byte_string(&mut self, byte: V) -> Val {
        let text = self.graph.add(Node::ByteString(byte), Kind::Int);
        self.val(Tag::Str, text, Owner::Lasting)
    }

    pub fn is_truthy_string(&mut self, text: V) -> V {
        let (byte, length) = (self.sole_byte(text), self.length_of(text));
        let (is_not_zero, is_not_empty) = (self.differs(byte, b'0'.into()), self.differs(length, 0));
        self.both(is_not_zero, is_not_empty)
    }

    pub fn strings_equal(&mut self, a: Val, b: Val) -> V {
        let (x, y) = (self.word(a), self.word(b));
        let is_byte = |text| matches!(self.graph.node(text), Node::ByteString(_));
        match (self.known_name(a), self.known_name(b)) {
            (Some(a), Some(b)) => self.truth(a == b),
            (Some(_), None) => self.strings_equal(b, a),
            (None, Some(name)) if name.len() == 1 => {
                let byte = self.sole_byte(x);
                self.equals(byte, name[0].into())
            }
            (None, None) if is_byte(x) || is_byte(y) => {
                let bytes = [x, y].map(|text| self.sole_byte(text));
                self.compare(IntCC::Equal, bytes[0], bytes[1])
            }
            (None, name) => {
                let lengths = [x, y].map(|text| self.length_of(text));
                let may_match = self.compare(IntCC::Equal, lengths[0], lengths[1]);
                if name.is_some_and(|name| name.is_empty()) {
                    return may_match;
                }
                let compare_bytes = |this: &mut Self| {
                    let is_same = this.compare(IntCC::Equal, x, y);
                    this.choose(
                        is_same,
                        Odds::Even,
                        |this| this.int(1),
                        |this| this.call(this.helpers.strings_equal, [x, y]),
                    )
                };
                let matches = self.choose(may_match, Odds::Even, compare_bytes, |this| this.int(0));
                self.differs(matches, 0)
            }
        }
    }

    /// `$text[$offset]`. With `quiet`, an offset outside the string gives null.
    pub fn string_offset(&mut self, text: Val, offset: Val, probe: &Probe, quiet: bool) -> Res<Val> {
        if !self.is(offset, TypeMask::INT) {
            return Err(Stop::Declined);
        }
        let (text, mut offset) = (self.word(text), self.word(offset));
        let length = self.length_of(text);
        if probe.seen().contains(Seen::MISSING) {
            let (is_from_end, from_end) =
                (self.compare_to(IntCC::SignedLessThan, offset, 0), self.compute(Opcode::Iadd, offset, length));
            offset = self.select(is_from_end, from_end, offset);
        }
        let is_inside = self.compare(IntCC::UnsignedLessThan, offset, length);
        if !quiet || !probe.seen().contains(Seen::MISSING) {
            self.guard(is_inside, ExitReason::Missing)?;
        }
        let byte = |this: &mut Self| {
            let byte = this.byte_of(text, offset);
            Ok(this.byte_string(byte))
        };
        self.either(is_inside, byte, |this| Ok(this.null()))
    }

    /// Null joins as the empty string.
    pub fn null_as_text(&mut self, part: Val) -> Res<Val> {
        let (is_null, empty) = (self.has_type(part.tag, TypeMask::NULL), self.name(Name::empty()));
        self.either(is_null, |this| Ok(this.val(Tag::Str, empty, Owner::Lasting)), |_| Ok(part))
    }

    pub fn concat(&mut self, operands: &[Operand]) -> Res<()> {
        let parts = operands.iter().map(|&operand| self.read(operand)).collect::<Res<Vec<_>>>()?;
        let parts = parts.into_iter().map(|part| self.null_as_text(part)).collect::<Res<Vec<_>>>()?;
        if !parts.iter().all(|&part| self.is(part, TEXT)) {
            return Err(Stop::Declined);
        }
        // A temporary that owns the first part lets it grow in place.
        let first = if let Operand::Temp(reg) = operands[0] { Some(self.index(reg)) } else { None };
        let first = first
            .filter(|&first| self.owns(first) && self.is(parts[0], TypeMask::STRING) && self.holds(first, parts[0]));
        if let Some(first) = first {
            self.protect_borrowers(first);
            self.own_heap_values(TypeMask::STRING);
        }
        let list = self.write_values(&parts);
        let [count, owns_first] = [parts.len() as i64, first.is_some().into()].map(|number| self.int(number));
        let text = self.call(self.helpers.concat, [self.vm, list, count, owns_first]);
        self.expect_pointer(text, ExitReason::Effect)?;
        first.into_iter().for_each(|first| self.clear(first));
        let result = self.val(Tag::Str, text, Owner::Itself);
        self.finish(result)
    }

    /// Overwrites a byte of a string whose count the caller has, and gives the string that takes its place.
    pub fn with_byte(&mut self, text: V, offset: V, byte: V) -> V {
        let count = self.load_afresh(Width::I32, text.at(0));
        let is_unshared = self.equals(count, 1);
        let in_place = |this: &mut Self| {
            let at = this.compute(Opcode::Iadd, text, offset);
            this.write(Width::U8, at.at(size_of::<StrHeader>()), byte);
            this.write_int(Width::U32, text.at(offset_of!(StrHeader, hash)), 0);
            text
        };
        self.choose(is_unshared, Odds::Rare, in_place, |this| this.call(this.helpers.set_byte, [text, offset, byte]))
    }

    /// Appends to a string whose count the caller has, and gives the string that takes its place.
    pub fn append(&mut self, text: V, part: Val) -> Res<V> {
        let (bits, tag) = self.parts(part);
        let by_helper = |this: &mut Self| this.call(this.helpers.append, [this.vm, text, bits, tag]);
        let byte = match (self.graph.node(bits), self.known_name(part).as_deref()) {
            (Node::ByteString(byte), _) => byte,
            (_, Some(&[byte])) => self.int(byte.into()),
            _ => {
                let longer = by_helper(self);
                return self.expect_pointer(longer, ExitReason::Effect);
            }
        };
        let [count, length, capacity] = [0, offset_of!(StrHeader, len), offset_of!(StrHeader, capacity)]
            .map(|offset| self.load_afresh(Width::U32, text.at(offset)));
        let (is_unshared, has_room) = (self.equals(count, 1), self.compare(IntCC::UnsignedLessThan, length, capacity));
        let fits = self.both(is_unshared, has_room);
        let in_place = |this: &mut Self| {
            let (end, longer) = (this.compute(Opcode::Iadd, text, length), this.plus(length, 1));
            this.write(Width::U8, end.at(size_of::<StrHeader>()), byte);
            this.write(Width::U32, text.at(offset_of!(StrHeader, len)), longer);
            this.write_int(Width::U32, text.at(offset_of!(StrHeader, hash)), 0);
            text
        };
        let longer = self.choose(fits, Odds::Rare, in_place, by_helper);
        self.expect_pointer(longer, ExitReason::Effect)
    }
}
