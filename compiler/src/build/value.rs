//! PHP values in SSA, and who owns them.
//!
//! Reading a value never counts it. It is *borrowed* from whatever holds it, and its register takes a count only when
//! that holder is about to let go. Most values die before then.

use super::facts::{ANY, CONTAINERS, Memory, TAG_ONLY};
use super::{Builder, Odds};
use crate::ir::{Address, Kind, Node, V, Width};
use cranelift_codegen::ir::condcodes::IntCC;
use hathi_shared::abi::VmState;
use hathi_shared::{RawValue, Tag, TypeMask};
use std::mem::offset_of;

pub const TAG_OFFSET: usize = offset_of!(RawValue, tag);

/// What keeps a value alive, from the strongest promise to the weakest, then itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Nothing needs to: it is not counted, or outlasts this run of native code.
    Lasting,
    /// A register that owns it, or owns an array or closure that it is in.
    Register(usize),
    /// Something that any release, overwrite or call may take away.
    Heap,
    Itself,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    pub tag: V,
    pub bits: V,
    pub owner: Owner,
    /// Its register's memory holds it.
    pub is_stored: bool,
    /// It is an array, and its register is the only owner.
    pub is_unshared: bool,
}

impl Val {
    pub fn new(tag: V, bits: V, owner: Owner) -> Self {
        Self { tag, bits, owner, is_stored: false, is_unshared: false }
    }

    pub fn held_by(self, owner: Owner) -> Self {
        Self::new(self.tag, self.bits, owner)
    }
}

impl Builder {
    pub fn val(&mut self, tag: Tag, bits: V, owner: Owner) -> Val {
        Val::new(self.tag(tag), bits, owner)
    }

    pub fn constant(&mut self, raw: RawValue) -> Val {
        let bits = match raw.tag {
            Tag::Float => self.float(f64::from_bits(raw.bits)),
            tag => self.int(if TAG_ONLY.has(tag) { 0 } else { raw.bits as i64 }),
        };
        self.val(raw.tag, bits, Owner::Lasting)
    }

    pub fn null(&mut self) -> Val {
        self.constant(RawValue::NULL)
    }

    pub fn undef(&mut self) -> Val {
        self.constant(RawValue::UNDEF)
    }

    /// An integer or a float, by the kind of `bits`.
    pub fn number(&mut self, bits: V) -> Val {
        self.val(if self.graph.kind(bits) == Kind::Float { Tag::Float } else { Tag::Int }, bits, Owner::Lasting)
    }

    pub fn integer(&mut self, value: i64) -> Val {
        self.constant(RawValue { bits: value as u64, tag: Tag::Int })
    }

    pub fn boolean(&mut self, condition: V) -> Val {
        let tag = match self.known_truth(condition) {
            Some(truth) => self.tag(if truth { Tag::True } else { Tag::False }),
            None => self.graph.add(Node::BoolTag(condition), Kind::Int),
        };
        Val::new(tag, self.int(0), Owner::Lasting)
    }

    pub fn types(&self, value: Val) -> TypeMask {
        self.tag_types(value.tag)
    }

    /// Whether it surely has one of these types.
    pub fn is(&self, value: Val, types: TypeMask) -> bool {
        types.contains(self.types(value))
    }

    pub fn may_be(&self, value: Val, types: TypeMask) -> bool {
        types.intersects(self.types(value))
    }

    pub fn sole_tag(&self, value: Val) -> Option<Tag> {
        let types = self.types(value).bits();
        Tag::ALL.get(types.trailing_zeros() as usize).copied().filter(|_| types.is_power_of_two())
    }

    /// The same value in its simplest form, given what is known by now.
    pub fn simplest(&mut self, value: Val) -> Val {
        let types = self.types(value);
        let tag = self.sole_tag(value).map_or(value.tag, |tag| self.tag(tag));
        let bits = match types - TAG_ONLY {
            rest if rest.is_empty() => self.int(0),
            TypeMask::FLOAT => self.as_kind(value.bits, Kind::Float),
            _ => self.as_kind(value.bits, Kind::Int),
        };
        let owner =
            if types.intersects(TypeMask::COUNTED) && !self.is_unmade(bits) { value.owner } else { Owner::Lasting };
        Val { tag, bits: self.settled(bits), owner, ..value }
    }

    /// The payload as an integer or a pointer.
    pub fn word(&mut self, value: Val) -> V {
        let bits = self.as_kind(value.bits, Kind::Int);
        self.settled(bits)
    }

    /// The two arguments that stand for it in a call of a helper.
    pub fn parts(&mut self, value: Val) -> (V, V) {
        let value = self.simplest(value);
        (self.word(value), value.tag)
    }

    pub fn load_value(&mut self, memory: Memory, from: Address, owner: Owner) -> Val {
        let tag = self.load(memory, Width::U8, from.plus(TAG_OFFSET));
        let bits = self.remembered(memory, from, |this| this.load_payload(from));
        self.typed(tag, ANY);
        Val::new(tag, bits, owner)
    }

    pub fn load_value_afresh(&mut self, from: Address, owner: Owner) -> Val {
        Val::new(self.load_afresh(Width::U8, from.plus(TAG_OFFSET)), self.load_payload(from), owner)
    }

    pub fn write_value(&mut self, to: Address, value: Val) {
        let value = self.simplest(value);
        self.write(Width::U32, to.plus(TAG_OFFSET), value.tag);
        if !self.is(value, TAG_ONLY) {
            self.write(Width::Word, to, value.bits);
        }
    }

    /// Fills a slot of a block that nothing else points at yet.
    pub fn initialise_value(&mut self, memory: Memory, to: Address, value: Val) {
        let value = self.simplest(value);
        self.initialise(memory, Width::U32, to.plus(TAG_OFFSET), value.tag);
        // The payload of an `Undef` property says that it has not been unset.
        if self.is(value, TAG_ONLY - TypeMask::UNDEF) {
            return self.remember(memory, to, value.bits);
        }
        self.initialise(memory, Width::Word, to, value.bits);
    }

    /// Overwrites `old`, without releasing it.
    pub fn store_value(&mut self, memory: Memory, to: Address, value: Val, old: Val) {
        let value = self.simplest(value);
        self.note_stored(to, value);
        if self.simplest(old).tag != value.tag {
            self.store(memory, Width::U32, to.plus(TAG_OFFSET), value.tag);
        }
        if !self.is(value, TAG_ONLY) {
            self.store(memory, Width::Word, to, value.bits);
        }
    }

    /// The value's count, and the address at which to change it. What has no count, or an immortal one, gets a negative
    /// count and a spare word instead, which takes no branches. `None` if that is known now.
    fn count_of_owners(&mut self, value: Val) -> Option<(V, Address)> {
        let pointer = self.word(value);
        let is_constant =
            self.known(pointer).is_some() || matches!(self.graph.node(pointer), Node::ByteString(_) | Node::Unmade(_));
        if is_constant || !self.may_be(value, TypeMask::COUNTED) {
            return None;
        }
        let (is_counted, immortal) =
            (self.has_type(value.tag, TypeMask::COUNTED), self.int(self.runtime.empty_array as i64));
        let source = self.select(is_counted, pointer, immortal);
        let count = self.load_afresh(Width::I32, source.at(0));
        if self.is(value, TypeMask::OBJECT | TypeMask::RESOURCE | TypeMask::REF) {
            return Some((count, pointer.at(0)));
        }
        let is_immortal = self.compare_to(IntCC::SignedLessThan, count, 0);
        let spare = self.plus(self.vm, offset_of!(VmState, spare_count) as i64);
        Some((count, self.select(is_immortal, spare, source).at(0)))
    }

    /// Counts one more owner.
    pub fn retain(&mut self, value: Val) {
        if let Some((count, at)) = self.count_of_owners(value) {
            let more = self.plus(count, 1);
            self.write(Width::I32, at, more);
            self.shared(value);
        }
    }

    /// Records that a borrowed value may have gained an owner.
    pub fn shared(&mut self, value: Val) {
        if self.may_be(value, TypeMask::ARRAY) {
            self.state.facts.forget(|memory, _| memory == Memory::Unshared);
            if let Owner::Register(holder) = value.owner
                && let Some(holder) = &mut self.state.regs[holder]
            {
                holder.is_unshared = false;
            }
        }
    }

    /// As [`Self::shared`], where the properties of an object may have gained owners too.
    pub fn shared_with_contents(&mut self, value: Val) {
        if self.may_be(value, TypeMask::OBJECT) {
            self.state.facts.forget(|memory, _| memory == Memory::Unshared);
        }
        self.shared(value);
    }

    /// Counts one owner fewer. No register holds the value any more.
    pub fn release(&mut self, value: Val) {
        let types = self.types(value);
        if self.known(value.bits).is_some() || self.is_unmade(value.bits) {
            return;
        }
        if types.intersects(CONTAINERS) {
            self.own_heap_values(TypeMask::COUNTED);
            self.state.must_poll = true;
        } else if types.intersects(TypeMask::STRING) {
            self.own_heap_values(TypeMask::STRING);
        }
        let Some((count, at)) = self.count_of_owners(value) else { return };
        let ((pointer, tag), has_others, fewer) = (self.parts(value), self.differs(count, 1), self.plus(count, -1));
        let count_down = |this: &mut Self| {
            this.write(Width::I32, at, fewer);
            pointer
        };
        self.choose(has_others, Odds::Rare, count_down, |this| {
            match types.intersects(CONTAINERS) {
                true => this.call(this.helpers.free, [pointer, tag]),
                false => this.call(this.helpers.free_string, [pointer]),
            };
            pointer
        });
    }
}
