//! Making and binding references.

use super::facts::{ANY, Memory};
use super::operands::cell_value;
use super::places::{Guardian, Location};
use super::value::{Owner, TAG_OFFSET, Val};
use super::{Builder, Res, Stop};
use crate::ir::V;
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::layout::ArrayKind;
use hathi_shared::snapshot::ExitReason;
use hathi_shared::{Base, Class, Operand, Place, Reg, Step, Tag, TypeMask};

impl Builder {
    /// Makes a register a reference, unless it is one, and borrows that.
    pub fn reference_to(&mut self, index: usize, is_reference: bool) -> Val {
        if !is_reference {
            self.protect_borrowers(index);
            self.own(index);
            let value = self.held(index);
            let (bits, tag) = self.parts(value);
            let cell = self.call(self.helpers.new_reference, [bits, tag]);
            let reference = self.val(Tag::Ref, cell, Owner::Itself);
            self.set(index, reference);
            if !self.may_be(value, TypeMask::UNDEF) {
                self.remember(Memory::Cell, cell_value(cell), value.bits);
                self.remember(Memory::Cell, cell_value(cell).plus(TAG_OFFSET), tag);
            }
        }
        self.borrow(index)
    }

    /// Whether a register holds a reference in this version of the op.
    pub fn holds_reference(&mut self, index: usize, probe: &Probe) -> Res<bool> {
        let value = self.borrow(index);
        let is_reference = self.is_reference(value, probe)?;
        self.expect(value, if is_reference { TypeMask::REF } else { ANY - TypeMask::REF }).map(|_| is_reference)
    }

    /// Counts a reference to an element at once, since copying its array looks at that count.
    pub fn counted_reference(&mut self, cell: V) -> Val {
        let reference = self.val(Tag::Ref, cell, Owner::Itself);
        self.retain(reference);
        reference
    }

    pub fn make_reference(&mut self, place: &Place) -> Res<Val> {
        let probe = self.last_probe();
        match (place.base, place.steps.split_last()) {
            (Base::Operand(Operand::Var(Reg::THIS)), None) => Err(Stop::Declined),
            (Base::Operand(Operand::Var(reg)), None) => {
                let is_reference = self.holds_reference(self.index(reg), probe)?;
                Ok(self.reference_to(self.index(reg), is_reference))
            }
            // Destructuring may have a notice to give.
            (Base::Operand(Operand::Var(reg)), _) if reg >= self.code().first_temp() => Err(Stop::Declined),
            (Base::Global(name), None) => {
                let value = self.global(name).map(|location| self.content(location))?;
                if self.is_reference(value, probe)? { Ok(self.simplest(value)) } else { Err(Stop::Declined) }
            }
            (_, Some((&Step::Dim(key), steps))) => {
                let (key, location) = (self.read_key(key)?, self.locate_variable(place, steps.len(), true)?);
                let array = self.open_array(location, &self.site().path()[steps.len()], ArrayKind::Values, None)?;
                let (bits, tag) = self.parts(key);
                let cell = self.call(self.helpers.reference_element, [array.address, bits, tag]);
                self.reshaped(array, false);
                Ok(self.counted_reference(cell))
            }
            (Base::Static(..), None) | (_, Some((Step::Prop(Operand::Const(_)), _))) => {
                let location = self.locate_variable(place, place.steps.len(), false)?;
                self.reference_to_property(location, probe)
            }
            (Base::Operand(base), Some((&Step::Prop(name), []))) => self.reference_by_name(base, name),
            _ => Err(Stop::Declined),
        }
    }

    /// `&$object->$name`.
    fn reference_by_name(&mut self, object: Operand, name: Operand) -> Res<Val> {
        let is_ordinary = |class: &Class| class.native.is_none() && !class.slots.is_empty();
        let is_likely =
            self.probe_of(object).classes().all(is_ordinary) && !self.last_probe().seen().contains(Seen::MISSING);
        let (object, name, scope) = (self.read(object)?, self.read(name)?, self.scope());
        if !is_likely || !self.is(object, TypeMask::OBJECT) || !self.is(name, TypeMask::STRING) {
            return Err(Stop::Declined);
        }
        let cell = self.call(self.helpers.reference_property, [self.vm, object.bits, name.bits, scope]);
        self.state.facts.forget(|memory, _| memory == Memory::Property);
        self.expect_pointer(cell, ExitReason::Effect).map(|cell| self.val(Tag::Ref, cell, Owner::Heap))
    }

    fn reference_to_property(&mut self, location: Location, probe: &Probe) -> Res<Val> {
        let Location::Slot { memory, at, guardian: Guardian::Property(property, _) } = location else {
            return Err(Stop::Declined);
        };
        let value = self.content(location);
        if property.is_readonly() || probe.seen().contains(Seen::MISSING) {
            return Err(Stop::Declined);
        }
        if self.is_reference(value, probe)? {
            return Ok(self.simplest(value));
        }
        self.expect(value, TypeMask::MIXED)?;
        let (slot, holder, tag) = (self.plus(at.base, at.offset.into()), self.pointer(property), self.tag(Tag::Ref));
        let cell = self.call(self.helpers.make_reference, [slot, holder]);
        self.overwritten(memory, at, cell);
        self.overwritten(memory, at.plus(TAG_OFFSET), tag);
        Ok(Val::new(tag, cell, Owner::Heap))
    }

    pub fn bind_reference(&mut self, place: &Place, source: Reg) -> Res<()> {
        let (local, reference) = (place.as_var().ok_or(Stop::Declined)?, self.raw(Operand::Temp(source)));
        if self.op().results()[0].is_some() || !self.is_reference(reference, self.probe_of(Operand::Temp(source)))? {
            return Err(Stop::Declined);
        }
        let replaced = self.rebind(local, reference)?;
        self.finish_waiting(replaced)
    }
}
