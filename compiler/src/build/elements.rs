//! Finding, reading and changing the elements of arrays.

use super::arrays::{Field, KINDS, TYPED_LISTS, element_tag, sole_kind};
use super::facts::{ANY, Memory};
use super::operands::UNCOUNTED;
use super::places::{Location, Target};
use super::strings::TEXT;
use super::value::{Owner, TAG_OFFSET, Val};
use super::{Builder, Odds, Res, Stop};
use crate::ir::{Kind, Node, V, Width};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::helpers::IfMissing;
use hathi_shared::layout::{ArrayKind, Bucket};
use hathi_shared::snapshot::ExitReason;
use hathi_shared::{Operand, TypeMask, UnaryOp, integer_key};
use std::mem::offset_of;
use std::sync::atomic::Ordering;

/// An array that may be changed in place.
#[derive(Clone, Copy)]
pub struct Unshared {
    pub address: V,
    /// A register owns it, so no other value of ours is the same array.
    pub is_private: bool,
}

impl Builder {
    /// Only integers and strings are keys here.
    pub fn read_key(&mut self, key: Operand) -> Res<Val> {
        let key = self.read(key)?;
        match self.known_name(key).and_then(|name| integer_key(&name)) {
            Some(index) => Ok(self.integer(index)),
            None if self.is(key, TEXT) => Ok(key),
            None if self.is(key, TypeMask::FLOAT) => {
                let index = self.unary(UnaryOp::ToInt, key)?;
                let back = self.float_of(index);
                let is_whole = self.compare_floats(FloatCC::Equal, back, key.bits);
                self.guard(is_whole, ExitReason::Effect).map(|()| index)
            }
            None => Err(Stop::Declined),
        }
    }

    pub fn is_inside(&mut self, array: V, position: V) -> V {
        let used = self.field(array, Field::Used);
        self.compare(IntCC::UnsignedLessThan, position, used)
    }

    fn expect_kind(&mut self, array: V, kind: ArrayKind) -> Res<()> {
        let fits = self.has_kind(array, kind);
        self.guard(fits, ExitReason::Layout)
    }

    /// Guards that an array is a list of this kind, or has no elements.
    fn expect_list(&mut self, array: V, kind: ArrayKind, kinds: Seen) -> Res<()> {
        let (fits, used) = (self.has_kind(array, kind), self.field(array, Field::Used));
        let is_empty = if kinds.contains(Seen::EMPTY) { self.equals(used, 0) } else { self.truth(false) };
        let fits = self.one_of(fits, is_empty);
        self.guard(fits, ExitReason::Layout)
    }

    /// Of the kinds that have been seen, those that an array may have in this version of the op.
    pub fn split_kinds(&mut self, array: V, probe: &Probe) -> Res<Seen> {
        let seen = probe.seen() & (KINDS | Seen::EMPTY);
        let mut left = seen;
        for kind in ArrayKind::ALL.into_iter().filter(|&kind| seen.contains(Seen::kind(kind))) {
            let is_kind = self.has_kind(array, kind);
            if sole_kind(left).is_none() && self.case(is_kind)? {
                return Ok(Seen::kind(kind));
            }
            left.set(Seen::kind(kind), sole_kind(left).is_some());
        }
        Ok(if left == seen { self.kinds_of(array, probe) } else { left })
    }

    /// The kind of list to expect, if an element is found by its position alone.
    fn list_kind(&self, kinds: Seen, key: Val) -> Option<ArrayKind> {
        sole_kind(kinds).filter(|&kind| kind != ArrayKind::Map && self.is(key, TypeMask::INT))
    }

    /// Whether a map has a literal key where it was last seen, and that bucket's address. Records keep their keys in
    /// the same places, and literals are one string throughout an engine.
    fn at_last_position(&mut self, array: V, key: Val, kinds: Seen, element: &Probe) -> Option<(V, V)> {
        let name = self.known_name(key).filter(|_| kinds.contains(Seen::MAP) && !element.types().is_empty())?;
        let position = self.int(element.position.load(Ordering::Relaxed).into());
        let (is_map, is_inside) = (self.has_kind(array, ArrayKind::Map), self.is_inside(array, position));
        let (has_bucket, bucket) =
            (self.both(is_map, is_inside), self.element_address(array, position, ArrayKind::Map));
        let compare = |this: &mut Self| {
            let found = this.load_afresh(Width::Word, bucket.plus(offset_of!(Bucket, key)));
            let hash = this.load_afresh(Width::U32, bucket.plus(offset_of!(Bucket, hash)));
            let (is_key, is_string) =
                (this.compare(IntCC::Equal, found, key.bits), this.equals(hash, name.key_hash().into()));
            this.both(is_key, is_string)
        };
        Some((self.choose(has_bucket, Odds::Rare, compare, |this| this.truth(false)), bucket.base))
    }

    /// Borrows an element as it is, or gives `Undef`.
    pub fn look_up(&mut self, array: V, key: Val, owner: Owner) -> Res<Val> {
        let (is_int, bits) = (self.has_type(key.tag, TypeMask::INT), self.word(key));
        let tag = self.simplest(key).tag;
        let pair = self.graph.add(Node::Key(array, tag, bits), Kind::Int);
        let [bits_at, tag_at] = [0, TAG_OFFSET].map(|offset| pair.at(offset));
        if let Some((tag, bits)) = self.recall(Memory::Found, tag_at).zip(self.recall(Memory::Found, bits_at)) {
            return Ok(Val::new(tag, bits, owner));
        }
        let found = |this: &mut Self, [bits, tag]: [V; 2]| Ok(Val::new(this.typed(tag, ANY), bits, owner));
        let by_int = |this: &mut Self| {
            let result = this.call_for_two(this.helpers.get_by_int, [array, bits]);
            found(this, result)
        };
        let value = self.either(is_int, by_int, |this| {
            let result = this.call_for_two(this.helpers.get_by_string, [array, bits]);
            found(this, result)
        })?;
        self.remember(Memory::Found, tag_at, value.tag);
        self.remember(Memory::Found, bits_at, value.bits);
        Ok(value)
    }

    /// Borrows an element's value. With `quiet`, one that is missing gives null.
    pub fn read_element(&mut self, container: Val, key: Val, probes: &[Probe], quiet: bool) -> Res<Val> {
        let (array, owner, element) = (self.word(container), container.owner, &probes[1]);
        let (kinds, may_miss) = (self.kinds_of(array, &probes[0]), element.seen().contains(Seen::MISSING));
        if may_miss && !quiet {
            return Err(Stop::Declined);
        }
        let missing = |this: &mut Self| Ok(this.undef());
        let kinds = if self.is(key, TypeMask::INT) { self.split_kinds(array, &probes[0])? } else { kinds };
        let value = if let Some(kind) = self.list_kind(kinds, key) {
            let position = self.word(key);
            let is_inside = self.is_inside(array, position);
            if may_miss { self.expect_list(array, kind, kinds) } else { self.guard(is_inside, ExitReason::Missing) }?;
            let inside =
                |this: &mut Self| this.expect_kind(array, kind).map(|()| this.element_at(array, position, kind, owner));
            self.either(is_inside, inside, missing)?
        } else if let Some((is_there, bucket)) = self.at_last_position(array, key, kinds, element) {
            let load = |this: &mut Self| Ok(this.load_value_afresh(bucket.at(0), owner));
            self.either(is_there, load, |this| this.look_up(array, key, owner))?
        } else {
            self.look_up(array, key, owner)?
        };
        self.found_or_null(value, element, may_miss)
    }

    /// Narrows what a look-up found. If it may have found nothing, that gives null.
    pub fn found_or_null(&mut self, value: Val, probe: &Probe, may_miss: bool) -> Res<Val> {
        let is_missing = if may_miss { self.has_type(value.tag, TypeMask::UNDEF) } else { self.truth(false) };
        self.either(is_missing, |this| Ok(this.null()), |this| this.narrow(value, probe, TypeMask::empty()))
    }

    /// Makes the array at a location unshared. If it is empty, it gets room for `kind`.
    pub fn separate(&mut self, location: Location, value: Val, kind: ArrayKind) -> Unshared {
        let array = self.word(value);
        if let Location::Register(index) = location {
            self.protect_borrowers(index);
            if self.held(index).is_unshared {
                return Unshared { address: array, is_private: true };
            }
            self.own(index);
        }
        self.own_heap_values(TypeMask::ARRAY);
        if self.state.facts.contents.contains_key(&(Memory::Unshared, array.at(0))) {
            return Unshared { address: array, is_private: false };
        }
        let (count, kind) = (self.load_afresh(Width::I32, array.at(0)), self.int(kind as i64));
        let is_unshared = self.equals(count, 1);
        let copy = |this: &mut Self| {
            let copy = this.call(this.helpers.separate, [array, kind]);
            if let Location::Slot { at, .. } = location {
                this.write(Width::Word, at, copy);
            }
            copy
        };
        let address = self.choose(is_unshared, Odds::Rare, |_| array, copy);
        // A copy shares the arrays inside it.
        self.state.facts.forget(|memory, _| memory == Memory::Unshared);
        match location {
            Location::Register(index) => {
                self.set(index, Val { is_unshared: true, ..Val::new(value.tag, address, Owner::Itself) });
            }
            Location::Slot { memory, at, .. } => {
                self.overwritten(memory, at, address);
                self.remember(Memory::Unshared, address.at(0), address);
            }
        }
        Unshared { address, is_private: matches!(location, Location::Register(_)) }
    }

    /// Forgets what a helper may have changed in an array.
    pub fn reshaped(&mut self, array: Unshared, keeps_elements: bool) {
        self.state.facts.forget(|memory, at| match memory {
            Memory::ArrayHeader => !array.is_private || at.base == array.address,
            Memory::Element | Memory::Number => !keeps_elements,
            Memory::Found => true,
            _ => false,
        });
    }

    /// What a key names in an array that is being written.
    pub fn element_target(
        &mut self,
        array: Unshared,
        key: Val,
        probes: &[Probe],
        if_missing: IfMissing,
    ) -> Res<Target> {
        let (address, element) = (array.address, &probes[1]);
        let (kinds, may_miss) = (self.kinds_of(address, &probes[0]), element.seen().contains(Seen::MISSING));
        let is_last = probes.len() == 2;
        let kinds = if is_last && self.is(key, TypeMask::INT) { self.split_kinds(address, &probes[0])? } else { kinds };
        let slot = |at| Target::Variable(Location::Slot { memory: Memory::Element, at, guardian: Default::default() });
        if may_miss && if_missing == IfMissing::GiveUp {
            return Err(Stop::Declined);
        }
        let list = self.list_kind(kinds, key).filter(|&kind| is_last || kind == ArrayKind::Values);
        let position = self.word(key);
        // A step that may add its element must not split into cases, which would find it there the second time.
        if let Some(kind) = list.filter(|_| is_last || !may_miss) {
            let is_inside = self.is_inside(address, position);
            if may_miss { self.expect_list(address, kind, kinds) } else { self.guard(is_inside, ExitReason::Missing) }?;
            if !self.case(is_inside)? {
                return Ok(Target::End { array, key: Some(key), kinds });
            }
            self.expect_kind(address, kind)?;
            let at = self.element_address(address, position, kind);
            return Ok(element_tag(kind).map_or(slot(at), |tag| Target::Number { array, key, at, tag }));
        }
        let may_be_typed = kinds.intersects(TYPED_LISTS) || kinds & KINDS == Seen::empty();
        if is_last && may_be_typed && self.may_be(key, TypeMask::INT) {
            return Ok(Target::Keyed { array, key });
        }
        let ((bits, tag), if_missing) = (self.parts(key), if may_miss { if_missing } else { IfMissing::GiveUp });
        let mode = self.int(if_missing as i64);
        let find = |this: &mut Self| this.call(this.helpers.element_slot, [address, bits, tag, mode]);
        let in_list = list.map(|kind| {
            let (is_list, holes) = (self.has_kind(address, kind), self.field(address, Field::Holes));
            let conditions = [is_list, self.equals(holes, 0), self.is_inside(address, position)];
            (self.all_of(&conditions), self.element_address(address, position, kind).base)
        });
        let found = match in_list.or_else(|| self.at_last_position(address, key, kinds, element)) {
            Some((is_there, bucket)) => self.choose(is_there, Odds::Rare, |_| bucket, find),
            None => find(self),
        };
        if if_missing != IfMissing::GiveUp {
            self.reshaped(array, false);
        }
        self.expect_pointer(found, ExitReason::Missing).map(|found| slot(found.at(0)))
    }

    /// Stores under any key, and gives the old value for the caller to release.
    pub fn store_keyed(&mut self, array: Unshared, key: Val, value: Val, element: &Probe) -> Res<Val> {
        let ((key_bits, key_tag), (bits, tag)) = (self.parts(key), self.parts(value));
        let old_types = (UNCOUNTED - TypeMask::UNDEF) | element.types() & TypeMask::MIXED;
        let allowed = self.int(old_types.bits().into());
        let [bits, tag] =
            self.call_for_two(self.helpers.set_element, [array.address, key_bits, key_tag, bits, tag, allowed]);
        self.reshaped(array, false);
        self.probed([bits, tag], old_types)
    }

    /// Appends. With a key, that is an integer which the array lacks.
    pub fn store_at_end(&mut self, array: Unshared, key: Option<Val>, kinds: Seen, value: Val) {
        let address = array.address;
        let kind = if sole_kind(kinds) == Some(ArrayKind::Values) { ArrayKind::Values } else { self.kind_for(value) };
        let (used, capacity) = (self.field(address, Field::Used), self.field(address, Field::Capacity));
        let ((bits, tag), key) = (self.parts(value), key.map(|key| self.parts(key)));
        let mut conditions = vec![self.has_kind(address, kind), self.compare(IntCC::UnsignedLessThan, used, capacity)];
        if let Some((key, _)) = key {
            conditions.push(self.compare(IntCC::Equal, key, used));
        }
        if kind == ArrayKind::Values {
            let next_key = self.field(address, Field::NextKey);
            conditions.push(self.compare(IntCC::SignedLessThanOrEqual, next_key, used));
        }
        let fits = self.all_of(&conditions);
        let in_place = |this: &mut Self| {
            let (at, more) = (this.element_address(address, used, kind), this.plus(used, 1));
            if kind == ArrayKind::Values {
                this.write_value(at, value)
            } else {
                this.write(Width::Word, at, value.bits)
            }
            this.write(Width::U32, Field::Used.of(address).1, more);
            used
        };
        let by_helper = |this: &mut Self| {
            if let Some((key_bits, key_tag)) = key {
                this.call(this.helpers.set_element, [address, key_bits, key_tag, bits, tag, used]);
                return used;
            }
            let next_key = this.field(address, Field::NextKey);
            let has_room = this.differs(next_key, i64::MAX);
            this.guard_aside(has_room, ExitReason::Range);
            this.call(this.helpers.push, [address, bits, tag]);
            used
        };
        self.choose(fits, Odds::Rare, in_place, by_helper);
        self.reshaped(array, true);
    }
}
