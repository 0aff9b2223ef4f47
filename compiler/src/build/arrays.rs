//! An array's header, and making arrays.

use super::escape::Layout;
use super::facts::{Memory, Range};
use super::places::{Location, Target};
use super::value::{Owner, Val};
use super::{Builder, Res, Stop};
use crate::ir::{Address, V, Width};
use cranelift_codegen::ir::Opcode;
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::layout::{ArrayHeader, ArrayKind};
use hathi_shared::{Operand, Reg, Tag, TypeMask};
use std::mem::offset_of;

pub const KINDS: Seen = Seen::INTS.union(Seen::FLOATS).union(Seen::VALUES).union(Seen::MAP);
pub const TYPED_LISTS: Seen = Seen::INTS.union(Seen::FLOATS);

/// The most items of a list that is made inline; its storage then shares the header's block.
pub const INLINE_ITEMS: usize = 16;

#[derive(Clone, Copy)]
pub enum Field {
    Kind,
    Used,
    Holes,
    Capacity,
    Data,
    NextKey,
}

impl Field {
    pub fn of(self, array: V) -> (Width, Address) {
        let (width, offset) = match self {
            Self::Kind => (Width::U8, offset_of!(ArrayHeader, kind)),
            Self::Used => (Width::U32, offset_of!(ArrayHeader, used)),
            Self::Holes => (Width::U32, offset_of!(ArrayHeader, holes)),
            Self::Capacity => (Width::U32, offset_of!(ArrayHeader, capacity)),
            Self::Data => (Width::Word, offset_of!(ArrayHeader, data)),
            Self::NextKey => (Width::Word, offset_of!(ArrayHeader, next_key)),
        };
        (width, array.at(offset))
    }
}

/// The only kind among those seen.
pub fn sole_kind(seen: Seen) -> Option<ArrayKind> {
    ArrayKind::ALL.into_iter().find(|&kind| seen & KINDS == Seen::kind(kind))
}

/// The type of a typed list's elements.
pub fn element_tag(kind: ArrayKind) -> Option<Tag> {
    match kind {
        ArrayKind::Ints => Some(Tag::Int),
        ArrayKind::Floats => Some(Tag::Float),
        ArrayKind::Values | ArrayKind::Map => None,
    }
}

impl Builder {
    pub fn field(&mut self, array: V, field: Field) -> V {
        let (width, at) = field.of(array);
        self.load(Memory::ArrayHeader, width, at)
    }

    pub fn has_kind(&mut self, array: V, kind: ArrayKind) -> V {
        let actual = self.field(array, Field::Kind);
        self.equals(actual, kind as i64)
    }

    /// The kinds to expect of an array, and whether it has been empty.
    pub fn kinds_of(&self, array: V, probe: &Probe) -> Seen {
        let remembered = self.recall(Memory::ArrayHeader, Field::Kind.of(array).1);
        let known = remembered.and_then(|kind| self.known(kind)).and_then(|kind| ArrayKind::ALL.get(kind as usize));
        // Where there was no array, a write makes an empty one.
        let created =
            if probe.seen().contains(Seen::MISSING) || probe.types().intersects(TypeMask::NULL | TypeMask::UNDEF) {
                Seen::EMPTY
            } else {
                Seen::empty()
            };
        known.map_or(probe.seen() & (KINDS | Seen::EMPTY) | created, |&kind| Seen::kind(kind))
    }

    pub fn count_of(&mut self, array: V) -> V {
        let (kind, used) = (self.field(array, Field::Kind), self.field(array, Field::Used));
        if self.range(kind).most < ArrayKind::Values as i64 {
            return used;
        }
        let holes = self.field(array, Field::Holes);
        let count = self.compute(Opcode::Isub, used, holes);
        self.bounded(count, Range::U32)
    }

    pub fn element_address(&mut self, array: V, position: V, kind: ArrayKind) -> Address {
        let data = self.field(array, Field::Data);
        self.item(data, position, kind.stride()).at(0)
    }

    /// Borrows what is at a used position, a hole or a reference as it is.
    pub fn element_at(&mut self, array: V, position: V, kind: ArrayKind, owner: Owner) -> Val {
        let at = self.element_address(array, position, kind);
        match element_tag(kind) {
            Some(tag) => self.load_number(at, tag),
            None => self.load_value(Memory::Element, at, owner),
        }
    }

    pub fn load_number(&mut self, at: Address, tag: Tag) -> Val {
        let bits = self.remembered(Memory::Number, at, |this| this.load_payload(at));
        let value = self.val(tag, bits, Owner::Lasting);
        self.simplest(value)
    }

    /// The kind of list that a value starts.
    pub fn kind_for(&self, value: Val) -> ArrayKind {
        match self.sole_tag(value) {
            Some(Tag::Int) => ArrayKind::Ints,
            Some(Tag::Float) => ArrayKind::Floats,
            _ => ArrayKind::Values,
        }
    }

    /// Borrows an item of a literal. A temporary that holds a reference is left to the interpreter.
    fn read_item(&mut self, item: Operand) -> Res<Val> {
        let value = self.raw(item);
        if matches!(item, Operand::Temp(_)) && self.may_be(value, TypeMask::REF) {
            if self.probe_of(item).seen().contains(Seen::REFERENCE) || self.is(value, TypeMask::REF) {
                return Err(Stop::Declined);
            }
            self.expect(value, TypeMask::MIXED)?;
        }
        self.read(item)
    }

    pub fn empty_array(&mut self) -> Val {
        let address = self.int(self.runtime.empty_array as i64);
        self.val(Tag::Array, address, Owner::Lasting)
    }

    /// A list of registers that hold no references. It takes the temporaries among them over.
    pub fn list_of(&mut self, registers: impl Iterator<Item = Reg>, operand: fn(Reg) -> Operand) -> Val {
        let values = registers.map(|reg| {
            let value = self.borrow(self.index(reg));
            let value = self.hand_to_heap(value, operand(reg));
            // An exit would give a count to one that only borrows.
            if matches!(operand(reg), Operand::Temp(_)) {
                self.discard(self.index(reg));
            }
            value
        });
        let values: Vec<_> = values.collect();
        let list = self.new_list(&values);
        let list = self.val(Tag::Array, list, Owner::Itself);
        self.simplest(list)
    }

    pub fn new_array(&mut self, items: &[Operand], shape: Option<u32>) -> Res<()> {
        if items.len() > INLINE_ITEMS && shape.is_none() {
            return Err(Stop::Declined);
        }
        let values = items.iter().map(|&item| self.read_item(item)).collect::<Res<Vec<_>>>()?;
        let values: Vec<_> =
            values.into_iter().zip(items).map(|(value, &item)| self.hand_to_heap(value, item)).collect();
        let (array, owner) = match shape {
            _ if values.is_empty() => (self.empty_array().bits, Owner::Lasting),
            Some(shape) => {
                let (shape, list) = (self.raw(Operand::Const(shape)).bits, self.write_values(&values));
                (self.call(self.helpers.new_shaped, [shape, list]), Owner::Itself)
            }
            None => (self.new_list(&values), Owner::Itself),
        };
        let result = self.val(Tag::Array, array, owner);
        let result = self.simplest(result);
        self.finish(Val { is_unshared: result.owner == Owner::Itself, ..result })
    }

    pub fn new_list(&mut self, values: &[Val]) -> V {
        let kind = self.kind_for(values[0]);
        let kind = if values.iter().all(|&value| self.kind_for(value) == kind) { kind } else { ArrayKind::Values };
        let storage = (values.len() * kind.stride()).next_multiple_of(16);
        let array = self.unmade(Layout::List(kind, values.len()), values).unwrap_or_else(|| {
            let array = self.allocate(size_of::<ArrayHeader>() + storage);
            self.write_int(Width::Word, array.at(offset_of!(ArrayHeader, refcount)), 1);
            self.write_int(Width::U8, array.at(offset_of!(ArrayHeader, pinned)), 0);
            self.write_int(Width::U16, array.at(offset_of!(ArrayHeader, inline_bytes)), storage as i64);
            // With the bookmarks, which follow it.
            self.write_int(Width::Word, array.at(offset_of!(ArrayHeader, cursor)), 0);
            array
        });
        let (data, count) = (self.plus(array, size_of::<ArrayHeader>() as i64), values.len() as i64);
        let fields = [
            (Field::Kind, self.int(kind as i64)),
            (Field::Used, self.int(count)),
            (Field::Holes, self.int(0)),
            (Field::Capacity, self.int((storage / kind.stride()) as i64)),
            (Field::Data, data),
            (Field::NextKey, self.int(i64::MIN)),
        ];
        for (field, value) in fields {
            let (width, at) = field.of(array);
            self.initialise(Memory::ArrayHeader, width, at, value);
        }
        for (position, &value) in (0..).zip(values) {
            let (position, value) = (self.int(position), self.simplest(value));
            let at = self.element_address(array, position, kind);
            match kind {
                ArrayKind::Values => self.initialise_value(Memory::Element, at, value),
                _ => self.initialise(Memory::Number, Width::Word, at, value.bits),
            }
        }
        array
    }

    pub fn add_to_array(&mut self, array: Reg, key: Option<Operand>, item: Operand) -> Res<()> {
        let (value, key) = (self.read_item(item)?, key.map(|key| self.read_key(key)).transpose()?);
        let (location, probe) = (Location::Register(self.index(array)), self.probe_of(Operand::Var(array)));
        let held = self.borrow(self.index(array));
        let held = self.expect(held, TypeMask::ARRAY)?;
        let kind = if key.is_some() { ArrayKind::Map } else { self.kind_for(value) };
        let array = self.separate(location, held, kind);
        let target = match key {
            Some(key) => Target::Keyed { array, key },
            None => Target::End { array, key: None, kinds: self.kinds_of(array.address, probe) },
        };
        let replaced = self.store_target(target, value, item, probe)?;
        self.finish_waiting(replaced)
    }
}
