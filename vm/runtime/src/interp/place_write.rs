//! The ops that change a place.
#![allow(unsafe_code)]

use super::walk::{Intent, Slot, Target, Walk, array_survives};
use crate::ops::{Missing, Writable};
use crate::vm::FrameRef;
use crate::{Access, Level, Object, Ref, Res, Str, Tag, Unwind, Value, Vm};
use hathi_shared::{Base, BinaryOp, Instr, Op, Operand, Place, Step};

impl Vm {
    #[cold]
    pub(super) fn array_is_full(&mut self) -> Unwind {
        self.error("Cannot add element to the array as the next element is already occupied")
    }

    pub(super) fn assign(&mut self, instr: &'static Instr, frame: FrameRef, place: &Place, value: Operand) -> Res {
        let mut walk = Walk::new(self, instr, frame, place, Intent::Write)?;
        // An undefined value warns after the path has had its say.
        if frame.peek(value).is_undef() {
            if matches!(place.steps.last(), Some(Step::Prop(_))) {
                walk.approach(self)?;
            } else if let Target::Element(array, _) = walk.locate(self)? {
                // SAFETY: no PHP has run since the target was found.
                let value = array_survives(unsafe { &mut *array }, || self.read(frame, value))?;
                return value.map_or(Ok(Value::NULL), |value| walk.assign(self, value));
            }
        }
        self.take(frame, value).and_then(|value| walk.assign(self, value))
    }

    pub(super) fn modify(
        &mut self,
        instr: &'static Instr,
        frame: FrameRef,
        place: &Place,
        op: BinaryOp,
        value: Operand,
    ) -> Res {
        // PHP finds an array's element before it warns of an undefined operand, but anything else after.
        let is_element = matches!(place.steps.last(), Some(Step::Dim(_) | Step::Append));
        let is_early = place.steps.is_empty() || !frame.peek(value).is_undef();
        let mut early = is_early.then(|| self.read(frame, value)).transpose()?;
        let mut walk = Walk::new(self, instr, frame, place, Intent::Modify)?;
        if !is_early
            && match is_element {
                true => matches!(walk.locate(self)?, Target::Overloaded(..)),
                false => walk.approach(self)?.is_some(),
            }
        {
            early = Some(self.read(frame, value)?);
        }
        let (old, slot) = walk.current(self)?;
        let (value, slot) = match early {
            Some(value) => (value, slot),
            None => (self.read(frame, value)?, None),
        };
        // A string or array that keeps its type grows in place.
        match (slot.map(|slot| slot.get().plain_mut()), op) {
            (Some(variable), BinaryOp::Concat)
                if old.tag() == Tag::Str && matches!(value.tag(), Tag::Str | Tag::Int) =>
            {
                drop(old);
                variable.as_str_mut().map_or(Ok(()), |text| self.append(text, &value))?;
                Ok(variable.clone())
            }
            (Some(variable), BinaryOp::Add) if old.tag() == Tag::Array && value.tag() == Tag::Array => {
                drop(old);
                variable
                    .as_array_mut()
                    .into_iter()
                    .zip(value.as_array())
                    .for_each(|(left, right)| crate::ops::unite(left, right));
                Ok(variable.clone())
            }
            _ => self.binary(op, &old, &value).and_then(|new| walk.assign(self, new)),
        }
    }

    /// Gives the old value and the new.
    pub(super) fn count(&mut self, instr: &'static Instr, frame: FrameRef, place: &Place, up: bool) -> Res<[Value; 2]> {
        let mut walk = Walk::new(self, instr, frame, place, Intent::Modify)?;
        let (old, slot) = walk.current(self)?;
        if let Some(slot) = slot.filter(|_| old.as_int() == Some(if up { i64::MAX } else { i64::MIN })) {
            let (holders, by_ref) = slot.holders();
            self.refuse_overflow(&holders, by_ref, up).map_or(Ok(()), Err)?;
        }
        let new = self.stepped(&old, up)?;
        Ok([old, walk.assign(self, new)?])
    }

    pub(super) fn make_ref(&mut self, instr: &'static Instr, frame: FrameRef, place: &Place) -> Res<Ref> {
        // Only destructuring borrows a temporary to take a reference into it.
        if let (Base::Operand(Operand::Var(reg)), Op::MakeRef { .. }, [_]) = (place.base, instr.op, &*place.steps)
            && reg >= frame.function().code.first_temp()
            && frame.reg(reg).tag() != Tag::Ref
        {
            self.raise(Level::Notice, "Attempting to set reference to non referenceable value")?;
        }
        let mut walk = Walk::new(self, instr, frame, place, Intent::Write)?;
        walk.variable(self)?.make_ref(self)
    }

    /// `&$object->name`.
    pub fn property_ref(&mut self, object: &Object, name: &Str, access: Access) -> Res<Ref> {
        match self.writable_property(object, name, access, Missing::Create)? {
            Writable::Slot(slot, property) => Slot(slot, property).make_ref(self),
            _ => Ok(self.read_property_for_write(object, name, access)?.make_ref()),
        }
    }

    pub(super) fn bind_ref(&mut self, instr: &'static Instr, frame: FrameRef, place: &Place, source: Value) -> Res {
        let mut walk = Walk::new(self, instr, frame, place, Intent::Write)?;
        let Some(reference) = source.as_reference() else {
            self.raise(Level::Notice, "Only variables should be assigned by reference")?;
            return walk.assign(self, source);
        };
        let mut slot = walk.variable(self)?;
        if std::ptr::eq(slot.0, &walk.anchor) {
            let is_property = matches!(place.steps.last(), Some(Step::Prop(_)));
            let target = if is_property { "overloaded object" } else { "an array dimension of an object" };
            return Err(self.error(format_args!("Cannot assign by reference to {target}")));
        }
        if let Some(property) = slot.1 {
            self.check_reference_for(property, reference, walk.access().coercion)?;
            slot = walk.variable(self)?;
            slot.get().as_reference().inspect(|old| old.remove_holder(property));
            reference.add_holder(property);
        }
        drop(slot.get().replace(source.clone()));
        self.poll()?;
        Ok(reference.get())
    }

    pub(super) fn unset(&mut self, instr: &'static Instr, frame: FrameRef, place: &Place) -> Res<()> {
        let mut walk = Walk::new(self, instr, frame, place, Intent::Unset)?;
        match walk.locate(self)? {
            Target::Variable(slot) => drop(slot.get().take()),
            // SAFETY: no PHP has run since the target was found.
            Target::Element(array, key) => drop(unsafe { &mut *array }.remove(&key.unwrap_or_default())),
            Target::Offset(_, key) => return Err(walk.misused_offset(self, key, place.steps.len() - 1)),
            Target::Overloaded(object, key) => {
                drop(self.call_offset(&object, |methods| methods.unset, [key.unwrap_or_default()])?)
            }
            Target::Property(object, name) => self.unset_property(&object, &name, walk.access())?,
            Target::Nothing => {}
        }
        Ok(())
    }
}
