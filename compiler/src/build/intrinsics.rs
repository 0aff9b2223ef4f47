//! Built-ins whose plain cases are a few instructions.

use super::arrays::{Field, INLINE_ITEMS, element_tag, sole_kind};
use super::facts::{Memory, Range};
use super::operands::cell_value;
use super::places::{Guardian, Location};
use super::strings::TEXT;
use super::value::{Owner, Val};
use super::{Builder, Res};
use crate::ir::{Kind, Width};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use hathi_shared::abi::CALL_HEAD;
use hathi_shared::layout::{ArrayHeader, ArrayKind};
use hathi_shared::snapshot::ExitReason;
use hathi_shared::{CodeFlags, CodeKind, Function, Operand, Reg, TypeMask};
use std::mem::offset_of;

impl Builder {
    /// The result of a function that changes nothing, if this is one of its plain cases.
    pub fn intrinsic(&mut self, function: &Function, arguments: &[Val]) -> Option<Res<Val>> {
        let name = Some(function.name.key.bytes()).filter(|_| function.scope.is_none())?;
        let all_are = |types| arguments.iter().all(|&argument| self.is(argument, types));
        let result = match (name, arguments) {
            (_, &[value]) if let Some(types) = TypeMask::tested_by(name) => {
                let truth = self.has_type(value.tag, types);
                return Some(Ok(self.boolean(truth)));
            }
            (b"count" | b"sizeof", &[array]) if all_are(TypeMask::ARRAY) => self.count_of(array.bits),
            (b"assert", &[condition, ..])
                if all_are(TypeMask::BOOL | TypeMask::STRING) && self.is(condition, TypeMask::BOOL) =>
            {
                return Some(self.expect_or(condition, TypeMask::TRUE, ExitReason::Effect));
            }
            (b"strlen", &[text]) if all_are(TypeMask::STRING) => self.length_of(text.bits),
            (b"ord", &[text]) if all_are(TypeMask::STRING) => return Some(self.ord(text)),
            (b"chr", &[code]) if all_are(TypeMask::INT) => {
                let is_byte = self.compare_to(IntCC::UnsignedLessThan, code.bits, 256);
                return Some(self.guard(is_byte, ExitReason::Range).map(|()| self.byte_string(code.bits)));
            }
            (b"abs", &[number]) if all_are(TypeMask::INT) => return Some(self.absolute(number)),
            (b"abs", &[number]) if all_are(TypeMask::FLOAT) => self.apply(Opcode::Fabs, number.bits, Kind::Float),
            (b"sqrt" | b"floor" | b"ceil", &[number]) if all_are(TypeMask::NUMBER) => {
                let opcode = match name {
                    b"sqrt" => Opcode::Sqrt,
                    b"floor" => Opcode::Floor,
                    _ => Opcode::Ceil,
                };
                let float = self.float_of(number);
                self.apply(opcode, float, Kind::Float)
            }
            (b"intdiv", &[a, b]) if all_are(TypeMask::INT) => {
                return Some(self.quotient(a.bits, b.bits).map(|quotient| self.number(quotient)));
            }
            (b"min" | b"max", &[first, ref rest @ ..]) if !rest.is_empty() && all_are(TypeMask::INT) => {
                let code = if name == b"min" { IntCC::SignedLessThan } else { IntCC::SignedGreaterThan };
                rest.iter().fold(first.bits, |best, other| {
                    let is_better = self.compare(code, other.bits, best);
                    self.select(is_better, other.bits, best)
                })
            }
            (b"min" | b"max", &[a, b]) if all_are(TypeMask::FLOAT) => {
                let code = if name == b"min" { FloatCC::LessThan } else { FloatCC::GreaterThanOrEqual };
                let keeps_first = self.compare_floats(code, a.bits, b.bits);
                self.select(keeps_first, a.bits, b.bits)
            }
            (b"array_key_exists", &[key, array]) if self.is(key, TEXT) && self.is(array, TypeMask::ARRAY) => {
                return Some(self.look_up(array.bits, key, Owner::Lasting).map(|found| {
                    let exists = self.has_type(found.tag, TypeMask::all() - TypeMask::UNDEF);
                    self.boolean(exists)
                }));
            }
            _ => return None,
        };
        Some(Ok(self.number(result)))
    }

    /// The result of `func_get_args()`, if the running function has no parameters or was passed exactly those.
    pub fn own_arguments(&mut self, function: &Function, count: usize) -> Res<Option<Val>> {
        let (code, is_named) = (self.code(), function.name.key == "func_get_args" && function.scope.is_none());
        let is_simple = code.kind != CodeKind::Script && !code.is_variadic() && code.params.len() <= INLINE_ITEMS;
        if !is_named || count > 0 || !is_simple || !code.flags.contains(CodeFlags::READS_ARGUMENTS) {
            return Ok(None);
        }
        let passed = self.borrow(self.index(Reg::ARGUMENTS));
        if code.params.is_empty() {
            let has_extra = self.has_type(passed.tag, TypeMask::ARRAY);
            return Ok(Some(if self.case(has_extra)? { self.simplest(passed) } else { self.empty_array() }));
        }
        let (params, passed_count) = ((0..code.params.len()).map(Reg::local), self.word(passed));
        let mut conditions =
            vec![self.has_type(passed.tag, TypeMask::INT), self.equals(passed_count, params.len() as i64)];
        for param in params.clone() {
            let value = self.borrow(self.index(param));
            conditions.push(self.has_type(value.tag, TypeMask::MIXED));
        }
        let is_exact = self.all_of(&conditions);
        if !self.case(is_exact)? {
            return Ok(None);
        }
        Ok(Some(self.list_of(params, Operand::Var)))
    }

    fn ord(&mut self, text: Val) -> Res<Val> {
        let (length, start) = (self.length_of(text.bits), self.int(0));
        let is_single = self.equals(length, 1);
        self.guard(is_single, ExitReason::Range)?;
        let byte = self.byte_of(text.bits, start);
        Ok(self.number(byte))
    }

    fn absolute(&mut self, number: Val) -> Res<Val> {
        let has_opposite = self.differs(number.bits, i64::MIN);
        self.guard(has_opposite, ExitReason::Range)?;
        let (range, magnitude) = (self.range(number.bits), self.apply(Opcode::Iabs, number.bits, Kind::Int));
        let magnitude = self.bounded(magnitude, Range::new(0, range.most.max(range.least.saturating_neg())));
        Ok(self.number(magnitude))
    }

    /// The result of a function that changes its argument, if this is one of its plain cases.
    pub fn changing_intrinsic(&mut self, function: &Function, head: usize, count: usize) -> Option<Res<Val>> {
        let argument = Operand::Temp(Reg((head + CALL_HEAD - self.frame().base) as u32));
        let is_pop = function.name.key == "array_pop" && function.scope.is_none() && count == 1;
        let probe = is_pop.then(|| self.probe_of(argument)).filter(|probe| probe.types() == TypeMask::ARRAY)?;
        let kind = sole_kind(probe.seen()).filter(|&kind| kind != ArrayKind::Map)?;
        let cell = self.raw(argument).bits;
        let location = Location::Slot { memory: Memory::Cell, at: cell_value(cell), guardian: Guardian::Nobody };
        let value = self.content(location);
        Some(self.expect(value, TypeMask::ARRAY).and_then(|array| self.pop(location, array, kind)))
    }

    fn pop(&mut self, location: Location, array: Val, kind: ArrayKind) -> Res<Val> {
        let array = self.separate(location, array, kind);
        let address = array.address;
        let (used, holes, next_key) =
            [Field::Used, Field::Holes, Field::NextKey].map(|field| self.field(address, field)).into();
        let bookmarks = self.load_afresh(Width::U32, address.at(offset_of!(ArrayHeader, bookmarks)));
        let conditions = [
            self.has_kind(address, kind),
            self.differs(used, 0),
            self.equals(bookmarks, 0),
            self.equals(holes, 0),
            self.compare(IntCC::SignedLessThan, next_key, used),
        ];
        conditions.into_iter().try_for_each(|condition| self.guard(condition, ExitReason::Layout))?;
        let last = self.plus(used, -1);
        let value = self.element_at(address, last, kind, Owner::Itself);
        let value = self.expect(value, element_tag(kind).map_or(TypeMask::MIXED, TypeMask::of))?;
        self.write(Width::U32, Field::Used.of(address).1, last);
        self.write_int(Width::Word, Field::NextKey.of(address).1, 0);
        self.write_int(Width::U32, address.at(offset_of!(ArrayHeader, cursor)), 0);
        self.reshaped(array, false);
        Ok(value)
    }
}
