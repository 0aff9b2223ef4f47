//! Reading and changing places.

use super::elements::Unshared;
use super::facts::{ANY, Memory};
use super::operands::{PLAIN, UNCOUNTED, cell_value, expected_types};
use super::registers::RESULTS;
use super::strings::TEXT;
use super::value::{Owner, Val};
use super::{Builder, Res, Stop};
use crate::ir::{Address, V, Width};
use cranelift_codegen::ir::condcodes::IntCC;
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::helpers::IfMissing;
use hathi_shared::layout::{ArrayKind, RefCell};
use hathi_shared::snapshot::ExitReason;
use hathi_shared::*;
use std::mem::offset_of;

/// What decides which values a slot may take.
#[derive(Clone, Copy, Default)]
pub enum Guardian {
    #[default]
    Nobody,
    /// With the object, unless it is static.
    Property(&'static Property, Option<V>),
    /// The typed properties that hold this reference.
    Reference(V),
}

/// Where a variable is.
#[derive(Clone, Copy)]
pub enum Location {
    Register(usize),
    Slot { memory: Memory, at: Address, guardian: Guardian },
}

impl Location {
    fn is_readonly(self) -> bool {
        matches!(self, Self::Slot { guardian: Guardian::Property(property, _), .. } if property.is_readonly())
    }
}

/// What a place names.
#[derive(Clone, Copy)]
pub enum Target {
    Variable(Location),
    /// An element of a typed list.
    Number {
        array: Unshared,
        key: Val,
        at: Address,
        tag: Tag,
    },
    /// An element that a helper has to find.
    Keyed {
        array: Unshared,
        key: Val,
    },
    /// A new last element.
    End {
        array: Unshared,
        key: Option<Val>,
        kinds: Seen,
    },
}

impl Builder {
    /// Whether the innermost frame's locals can be reached by name, so that its references must stay in memory.
    pub fn has_named_locals(&self) -> bool {
        self.code().flags.contains(CodeFlags::DYNAMIC_SCOPE)
    }

    fn base_location(&mut self, base: Base) -> Res<Location> {
        match base {
            Base::Operand(Operand::Var(reg) | Operand::Temp(reg)) => Ok(Location::Register(self.index(reg))),
            Base::Static(class, name) => self.static_property(class, name),
            Base::Global(name) if !self.region.function.code.flags.contains(CodeFlags::DYNAMIC_SCOPE) => {
                self.global(name)
            }
            _ => Err(Stop::Declined),
        }
    }

    /// Borrows what a location holds, a reference as it is.
    pub fn content(&mut self, location: Location) -> Val {
        match location {
            Location::Register(index) => self.borrow(index),
            Location::Slot { memory, at, .. } => self.load_value(memory, at, Owner::Heap),
        }
    }

    /// Whether a value is a reference in this version of the op.
    pub fn is_reference(&mut self, value: Val, probe: &Probe) -> Res<bool> {
        let condition = self.has_type(value.tag, TypeMask::REF);
        match (probe.seen().contains(Seen::REFERENCE), probe.seen().contains(Seen::DIRECT)) {
            (true, false) if self.may_be(value, TypeMask::REF) => drop(self.expect(value, TypeMask::REF)?),
            (false, _) if !self.is(value, TypeMask::REF) => return Ok(false),
            _ => {}
        }
        self.case(condition)
    }

    /// The variable behind any reference at a location, and its value. The caller must guard the value's type.
    fn open(&mut self, location: Location, probe: &Probe) -> Res<(Location, Val)> {
        let value = self.content(location);
        if !self.is_reference(value, probe)? {
            return Ok((location, value));
        }
        let cell = self.word(value);
        let guardian = Guardian::Reference(cell);
        Ok((Location::Slot { memory: Memory::Cell, at: cell_value(cell), guardian }, self.referenced(value)))
    }

    pub fn fetch_op(&mut self, place: &Place, mode: FetchMode) -> Res<()> {
        let overloaded = if mode == FetchMode::Quiet { None } else { self.call_overload(place, None) };
        overloaded
            .unwrap_or_else(|| self.fetch_steps(place, place.steps.len(), mode).and_then(|value| self.finish(value)))
    }

    /// Borrows the value after a place's first `steps`.
    pub fn fetch_steps(&mut self, place: &Place, steps: usize, mode: FetchMode) -> Res<Val> {
        let (path, quiet) = (self.site().path(), mode == FetchMode::Quiet);
        let base = match place.base {
            Base::Operand(operand) => self.raw(operand),
            base => self.base_location(base).map(|location| self.content(location))?,
        };
        let may_miss =
            path[0].types().has(Tag::Undef) && self.may_be(base, TypeMask::UNDEF) || self.is(base, TypeMask::UNDEF);
        if may_miss && !quiet {
            return Err(Stop::Declined);
        }
        let mut value = self.found_or_null(base, &path[0], may_miss)?;
        for (index, &step) in place.steps[..steps].iter().enumerate() {
            let probes = &path[index..];
            let is_null = self.has_type(value.tag, if quiet { TypeMask::NULL } else { TypeMask::empty() });
            for container in [TypeMask::ARRAY, TypeMask::STRING, TypeMask::OBJECT] {
                let is_container = self.has_type(value.tag, container & probes[0].types());
                if self.case(is_container)? {
                    break;
                }
            }
            value = match step {
                // A key that is an undefined variable warns even so.
                Step::Dim(key) if self.case(is_null)? => self.read(key).map(|_| value)?,
                Step::Prop(Operand::Const(_)) if self.case(is_null)? => value,
                Step::Dim(key) if self.is(value, TypeMask::STRING) && mode != FetchMode::List => {
                    self.read(key).and_then(|offset| self.string_offset(value, offset, &probes[1], quiet))?
                }
                Step::Dim(key) if self.is(value, TypeMask::ARRAY) => {
                    self.read_key(key).and_then(|key| self.read_element(value, key, probes, quiet))?
                }
                Step::Dim(key) if self.is(value, TypeMask::OBJECT) => {
                    let at = self.item_address(value, key, probes)?;
                    let item = self.load_value(Memory::Element, at, Owner::Heap);
                    self.narrow(item, &probes[1], TypeMask::empty())?
                }
                Step::Prop(Operand::Const(_)) if quiet && !self.may_be(value, TypeMask::OBJECT) => self.null(),
                Step::Prop(name) if self.is(value, TypeMask::OBJECT) => {
                    self.read_property(value, name, index, quiet)?
                }
                _ => return Err(Stop::Declined),
            };
        }
        Ok(value)
    }

    pub fn isset(&mut self, place: &Place) -> Res<()> {
        let value = self.fetch_steps(place, place.steps.len(), FetchMode::Quiet)?;
        let is_set = self.has_type(value.tag, ANY - TypeMask::NULL);
        let result = self.boolean(is_set);
        self.finish(result)
    }

    /// Walks a place's first `steps` for writing. `incoming` is the value of a variable that is about to be stored.
    fn locate(&mut self, place: &Place, steps: usize, creates: bool, incoming: Option<Val>) -> Res<Target> {
        let path = self.site().path();
        let mut target = Target::Variable(self.base_location(place.base)?);
        for (index, &step) in place.steps[..steps].iter().enumerate() {
            let (probes, is_last) = (&path[index..], index + 1 == place.steps.len());
            let Target::Variable(location) = target else { return Err(Stop::Declined) };
            let key = match step {
                Step::Prop(name) => {
                    let (_, object) = self.open_container(location, &probes[0], TypeMask::OBJECT)?;
                    let changes = !matches!(place.steps.get(index + 1), Some(Step::Prop(_)));
                    target = Target::Variable(self.property_location(object, name, &probes[0], changes)?);
                    continue;
                }
                // Only an assignment may change an item itself, and only an object in one may be changed further.
                Step::Dim(key) if probes[0].types() == TypeMask::OBJECT => {
                    let is_assigned = is_last && matches!(self.op(), Op::Assign { .. } | Op::Modify { .. });
                    if !is_assigned && (is_last || probes[1].types() != TypeMask::OBJECT) {
                        return Err(Stop::Declined);
                    }
                    let (_, object) = self.open_container(location, &probes[0], TypeMask::OBJECT)?;
                    let at = self.item_address(object, key, probes)?;
                    target =
                        Target::Variable(Location::Slot { memory: Memory::Element, at, guardian: Guardian::Nobody });
                    if !is_assigned {
                        let inner = self.load_value(Memory::Element, at, Owner::Heap);
                        self.expect(inner, TypeMask::OBJECT)?;
                    }
                    continue;
                }
                Step::Dim(key) => Some(self.read_key(key)?),
                Step::Append if is_last && creates => None,
                Step::Append => return Err(Stop::Declined),
            };
            let kind = match (key, incoming) {
                _ if probes[0].seen().contains(Seen::MAP) || key.is_some_and(|key| self.is(key, TypeMask::STRING)) => {
                    ArrayKind::Map
                }
                (_, Some(value)) if is_last => self.kind_for(value),
                _ => ArrayKind::Values,
            };
            let array = self.open_array(location, &probes[0], kind, incoming)?;
            let if_missing = match place.steps.get(index + 1) {
                Some(Step::Dim(_) | Step::Append) if creates => IfMissing::AddArray,
                None if creates => IfMissing::AddNull,
                _ => IfMissing::GiveUp,
            };
            target = match key {
                Some(key) => self.element_target(array, key, probes, if_missing)?,
                None => Target::End { array, key, kinds: self.kinds_of(array.address, &probes[0]) },
            };
        }
        Ok(target)
    }

    /// As [`Self::locate`], where the steps lead to a variable.
    pub fn locate_variable(&mut self, place: &Place, steps: usize, creates: bool) -> Res<Location> {
        if let Target::Variable(location) = self.locate(place, steps, creates, None)? {
            Ok(location)
        } else {
            Err(Stop::Declined)
        }
    }

    fn open_container(&mut self, location: Location, probe: &Probe, types: TypeMask) -> Res<(Location, Val)> {
        let (location, value) = self.open(location, probe)?;
        self.expect_container(value, probe, types).map(|value| (location, value))
    }

    fn expect_container(&mut self, value: Val, probe: &Probe, types: TypeMask) -> Res<Val> {
        if !self.may_be(value, types) || self.may_be(value, probe.types() - types) {
            return Err(Stop::Declined);
        }
        self.expect(value, types)
    }

    /// Puts an empty array in a variable that holds null, as a write into it does, and gives what it then holds.
    fn array_for_nothing(&mut self, location: Location, value: Val, nothing: TypeMask) -> Res<Val> {
        let is_slot = matches!(location, Location::Slot { .. });
        let is_nothing = self.has_type(value.tag, if is_slot { nothing & TypeMask::NULL } else { nothing });
        let other = self.fork(is_nothing);
        let created = self.branch_of_op(|this| {
            let empty = this.empty_array();
            match location {
                Location::Register(index) => this.set(index, empty),
                Location::Slot { memory, at, .. } => {
                    this.admit(location, value, empty, this.last_probe())?;
                    this.store_value(memory, at, empty, value);
                }
            }
            Ok(())
        });
        self.merge(created.into_iter().chain(other).collect())?;
        let value = self.content(location);
        self.expect(value, ANY - nothing)
    }

    pub fn open_array(
        &mut self,
        location: Location,
        probe: &Probe,
        kind: ArrayKind,
        incoming: Option<Val>,
    ) -> Res<Unshared> {
        if location.is_readonly() {
            return Err(Stop::Declined);
        }
        let (location, value) = self.open(location, probe)?;
        let nothing = probe.types() & (TypeMask::NULL | TypeMask::UNDEF);
        let is_typed =
            matches!(location, Location::Slot { guardian: Guardian::Property(p, _), .. } if p.ty().is_some());
        let creates = matches!(self.op(), Op::Assign { .. } | Op::MakeRef { .. }) && !is_typed;
        let array = if creates && self.may_be(value, nothing) {
            self.array_for_nothing(location, value, nothing)
        } else {
            Ok(value)
        }?;
        let array = self.expect_container(array, probe, TypeMask::ARRAY)?;
        // An array that goes into itself through a reference has to be copied first.
        if let Some(incoming) = incoming.filter(|&value| self.may_be(value, TypeMask::ARRAY)) {
            let (outer, inner) = (self.word(array), self.word(incoming));
            if self.known(inner).is_none() {
                let differs = self.compare(IntCC::NotEqual, outer, inner);
                self.guard(differs, ExitReason::Effect)?;
            }
        }
        Ok(self.separate(location, array, kind))
    }

    pub fn last_probe(&self) -> &'static Probe {
        self.site().path().last().expect("a place has a base")
    }

    /// Checks that a variable may take a value, and gives the value to store.
    fn admit(&mut self, location: Location, old: Val, value: Val, probe: &Probe) -> Res<Val> {
        match location {
            Location::Slot { guardian: Guardian::Property(property, object), .. } => {
                self.admit_to_property(property, object, old, value, probe)
            }
            Location::Slot { guardian: Guardian::Reference(cell), .. } => {
                // A value of the old one's type suits whichever properties hold the reference.
                if self.sole_tag(old).is_none_or(|tag| tag == Tag::Object || self.sole_tag(value) != Some(tag)) {
                    let holders = self.load(Memory::Cell, Width::Word, cell.at(offset_of!(RefCell, typed_by)));
                    let is_untyped = self.equals(holders, 0);
                    self.guard(is_untyped, ExitReason::Effect)?;
                }
                Ok(value)
            }
            _ => Ok(value),
        }
    }

    /// Overwrites a variable, leaves the new value in [`RESULTS`], and gives the old one for the caller to release.
    fn overwrite(&mut self, location: Location, old: Val, value: Val, from: Operand) -> Option<Val> {
        let (stored, replaced) = match location {
            Location::Register(index) => {
                self.set(RESULTS[0], value);
                let replaced = self.vacate(index);
                self.move_register(RESULTS[0], index);
                (self.borrow(index), replaced)
            }
            Location::Slot { memory, at, .. } => {
                let stored = self.hand_to_heap(value, from);
                self.store_value(memory, at, value, old);
                (stored, Some(old))
            }
        };
        self.set(RESULTS[0], stored);
        replaced
    }

    /// As [`Self::overwrite`], for any target. `probe` has seen the values that were stored.
    pub fn store_target(&mut self, target: Target, value: Val, from: Operand, probe: &Probe) -> Res<Option<Val>> {
        let replaced = match target {
            Target::Variable(location) => {
                let old_probe = self.last_probe();
                let (location, old) = self.open(location, old_probe)?;
                let may_be_unset = !matches!(location, Location::Slot { memory: Memory::Element, .. });
                let counted =
                    if old_probe.types().intersects(TypeMask::COUNTED) { expected_types(old_probe) } else { UNCOUNTED };
                let is_known = matches!(location, Location::Register(_)) && !self.may_be(old, TypeMask::REF);
                let types = if is_known { PLAIN } else { (counted | UNCOUNTED) - TypeMask::UNDEF };
                let old = self.expect(old, if may_be_unset { types | TypeMask::UNDEF } else { types })?;
                let value = self.admit(location, old, value, probe)?;
                return Ok(self.overwrite(location, old, value, from));
            }
            Target::Number { at, tag, .. } if self.is(value, TypeMask::of(tag)) => {
                let bits = self.simplest(value).bits;
                self.store(Memory::Number, Width::Word, at, bits);
                None
            }
            Target::Number { array, key, .. } | Target::Keyed { array, key } => {
                let old_probe = if self.op().place().is_some() { self.last_probe() } else { probe };
                Some(self.store_keyed(array, key, value, old_probe)?)
            }
            Target::End { array, key, kinds } => {
                self.store_at_end(array, key, kinds, value);
                None
            }
        };
        let stored = self.hand_to_heap(value, from);
        self.set(RESULTS[0], stored);
        Ok(replaced)
    }

    pub fn assign(&mut self, place: &Place, operand: Operand) -> Res<()> {
        if let Some(overloaded) = self.call_overload(place, Some(operand)) {
            return overloaded;
        }
        let value = self.read(operand)?;
        if let [.., container, _] = self.site().path()
            && let (TypeMask::STRING, Some(&Step::Dim(offset))) = (container.types(), place.steps.last())
        {
            return self.assign_byte(place, container, offset, value);
        }
        let incoming =
            if matches!(operand, Operand::Temp(_)) && self.may_be(value, TypeMask::ARRAY) { None } else { Some(value) };
        let target = self.locate(place, place.steps.len(), true, incoming)?;
        // The walk may have had the temporary count its value.
        let value = if let Operand::Temp(_) = operand { self.read(operand)? } else { value };
        let replaced = self.store_target(target, value, operand, self.probe_of(operand))?;
        self.finish_waiting(replaced)
    }

    /// `$text[$offset] = $value`, inside the string.
    fn assign_byte(&mut self, place: &Place, container: &Probe, offset: Operand, value: Val) -> Res<()> {
        let (offset, location) = (self.read(offset)?, self.locate_variable(place, place.steps.len() - 1, false)?);
        let appends = self.last_probe().seen().contains(Seen::MISSING);
        if appends || location.is_readonly() || !self.is(offset, TypeMask::INT) || !self.is(value, TypeMask::STRING) {
            return Err(Stop::Declined);
        }
        let (location, old) = self.open_container(location, container, TypeMask::STRING)?;
        let (length, byte) = (self.length_of(old.bits), self.sole_byte(value.bits));
        for (number, limit) in [(offset.bits, length), (byte, self.int(256))] {
            let is_below = self.compare(IntCC::UnsignedLessThan, number, limit);
            self.guard(is_below, ExitReason::Range)?;
        }
        self.change_string(location, old, |this, text| Ok(this.with_byte(text, offset.bits, byte)))?;
        let result = self.byte_string(byte);
        self.finish(result)
    }

    /// Replaces a variable's string with what `change` makes of it, in place if it can.
    fn change_string(&mut self, location: Location, old: Val, change: impl FnOnce(&mut Self, V) -> Res<V>) -> Res<()> {
        if let Location::Register(index) = location {
            self.protect_borrowers(index);
            self.own(index);
        }
        self.own_heap_values(TypeMask::STRING);
        let text = self.word(old);
        let changed = change(self, text)?;
        match location {
            Location::Register(index) => self.set(index, Val::new(old.tag, changed, Owner::Itself)),
            Location::Slot { memory, at, .. } => self.store(memory, Width::Word, at, changed),
        }
        Ok(())
    }

    /// The target of a compound assignment, seen through any reference, and its value.
    fn current(&mut self, place: &Place) -> Res<(Target, Val)> {
        let (target, probe) = (self.locate(place, place.steps.len(), false, None)?, self.last_probe());
        let (target, value) = match target {
            Target::Variable(location) => {
                self.open(location, probe).map(|(at, value)| (Target::Variable(at), value))?
            }
            Target::Number { at, tag, .. } => return Ok((target, self.load_number(at, tag))),
            Target::Keyed { array, key } => (target, self.look_up(array.address, key, Owner::Heap)?),
            Target::End { .. } => return Err(Stop::Declined),
        };
        let is_missing = probe.seen().contains(Seen::MISSING) || probe.types().has(Tag::Undef);
        if is_missing && self.may_be(value, TypeMask::UNDEF) || !self.may_be(value, PLAIN) {
            return Err(Stop::Declined);
        }
        let expected = expected_types(probe) - TypeMask::UNDEF;
        self.expect(value, if self.may_be(value, expected) { expected } else { PLAIN }).map(|value| (target, value))
    }

    /// Stores the number that a compound assignment has computed.
    fn update(&mut self, target: Target, old: Val, new: Val) -> Res<Option<Val>> {
        let (probe, nowhere) = (self.site().result(), Operand::Const(0));
        let Target::Variable(location) = target else { return self.store_target(target, new, nowhere, probe) };
        let new = self.admit(location, old, new, probe)?;
        Ok(self.overwrite(location, old, new, nowhere))
    }

    pub fn modify(&mut self, place: &Place, op: BinaryOp, operand: Operand) -> Res<()> {
        let value = self.read(operand)?;
        let (target, old) = self.current(place)?;
        if op == BinaryOp::Concat {
            return self.append_to(target, old, value);
        }
        // Any other result would be counted, and a guard after it could not let it go.
        let are_scalar =
            self.is(old, TypeMask::SCALAR | TypeMask::NULL) && self.is(value, TypeMask::SCALAR | TypeMask::NULL);
        if !are_scalar || self.may_be(old, TypeMask::STRING) && self.may_be(value, TypeMask::STRING) {
            return Err(Stop::Declined);
        }
        let new = self.binary(op, old, value)?;
        let replaced = self.update(target, old, new)?;
        self.finish_waiting(replaced)
    }

    fn append_to(&mut self, target: Target, old: Val, part: Val) -> Res<()> {
        let Target::Variable(location) = target else { return Err(Stop::Declined) };
        if location.is_readonly() || !self.is(old, TypeMask::STRING) || !self.is(part, TEXT) {
            return Err(Stop::Declined);
        }
        self.change_string(location, old, |this, text| this.append(text, part))?;
        let result = self.content(location);
        self.finish(result)
    }

    pub fn count(&mut self, place: &Place, up: bool, yields_old: bool) -> Res<()> {
        let ((target, old), one) = (self.current(place)?, self.integer(1));
        if !self.is(old, TypeMask::NUMBER)
            || self.is(old, TypeMask::INT) && self.site().result().types().has(Tag::Float)
        {
            return Err(Stop::Declined);
        }
        let new = self.binary(if up { BinaryOp::Add } else { BinaryOp::Sub }, old, one)?;
        self.update(target, old, new)?;
        if yields_old { self.finish(old) } else { self.finish_waiting(None) }
    }

    /// Replaces whatever a local holds, and gives that for the caller to release.
    pub fn rebind(&mut self, local: Reg, value: Val) -> Res<Option<Val>> {
        if self.has_named_locals() {
            return Err(Stop::Declined);
        }
        Ok(self.overwrite(Location::Register(self.index(local)), value, value, Operand::Const(0)))
    }

    pub fn unset(&mut self, place: &Place) -> Res<()> {
        let replaced = match (place.as_var(), place.steps.split_last()) {
            (Some(local), _) => {
                let undef = self.undef();
                self.rebind(local, undef)?
            }
            (_, Some((&Step::Dim(key), steps))) => {
                let key = self.read_key(key)?;
                let location = self.locate_variable(place, steps.len(), false)?;
                let array = self.open_array(location, &self.site().path()[steps.len()], ArrayKind::Values, None)?;
                // The array lets go of its key too.
                self.own_heap_values(TypeMask::STRING);
                let (bits, tag) = self.parts(key);
                let [bits, tag] = self.call_for_two(self.helpers.remove, [array.address, bits, tag]);
                self.reshaped(array, false);
                Some(Val::new(tag, bits, Owner::Itself))
            }
            _ => return Err(Stop::Declined),
        };
        self.finish_waiting(replaced)
    }
}
