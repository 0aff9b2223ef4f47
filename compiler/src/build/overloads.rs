//! Properties and elements that are not in a declared slot: dynamic properties, hooks and `ArrayAccess`.

use super::facts::Memory;
use super::operands::sole;
use super::value::{Owner, Val};
use super::{Builder, Res, Stop};
use crate::ir::{Address, V, Width};
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::helpers::PropertyUse;
use hathi_shared::layout::{ArrayKind, ObjectExtra, ObjectHeader};
use hathi_shared::snapshot::ExitReason;
use hathi_shared::*;
use std::mem::offset_of;

impl Builder {
    /// Whether a property has to be looked up each time: its name is computed, or no class seen declares it.
    pub fn is_found_by_name(&self, name: Operand, container: &Probe) -> bool {
        // A computed name mostly means a property that is there. One that is not declared mostly means `__get`.
        let is_ordinary = |class: &Class| {
            let is_magic = class.magic.get.is_some()
                && (self.literal_name(name).is_some() || self.last_probe().seen().contains(Seen::MISSING));
            !class.flags.contains(ClassFlags::INTERCEPTS_PROPERTIES) && !is_magic
        };
        let lacks = |class: &Class| self.literal_name(name).is_none_or(|name| !class.properties.contains_key(&name));
        container.classes().next().is_some() && container.classes().all(|class| is_ordinary(class) && lacks(class))
    }

    pub fn named_property(&mut self, object: V, name: Operand, purpose: PropertyUse) -> Res<Address> {
        let is_change = matches!(purpose, PropertyUse::Change | PropertyUse::Write);
        let (text, has_declared) = (
            self.read(name)?,
            self.site().path().iter().flat_map(Probe::classes).any(|class| !class.properties.is_empty()),
        );
        if !self.is(text, TypeMask::STRING) || is_change && has_declared && self.literal_name(name).is_none() {
            return Err(Stop::Declined);
        }
        let scope = self.scope();
        let purpose = self.int(purpose as i64);
        let slot = self.call(self.helpers.named_property, [self.vm, object, text.bits, scope, purpose]);
        // The table may have moved, or have been copied with the arrays in it.
        self.state.facts.forget(|memory, _| matches!(memory, Memory::Element | Memory::Unshared));
        self.expect_pointer(slot, ExitReason::Effect).map(|slot| slot.at(0))
    }

    /// Where an element of an object is, if the one class that has been seen keeps its elements as items.
    pub fn item_address(&mut self, object: Val, key: Operand, probes: &[Probe]) -> Res<Address> {
        let class = sole(probes[0].classes()).filter(|class| class.has_plain_items()).ok_or(Stop::Declined)?;
        let (key, object) = (self.read(key)?, self.word(object));
        if !self.is(key, TypeMask::INT) || probes[1].seen().contains(Seen::MISSING) {
            return Err(Stop::Declined);
        }
        let actual = self.class_of(object);
        let is_expected = self.is_among(actual, [class]);
        self.guard(is_expected, ExitReason::Class)?;
        let extra = self.load(Memory::ArrayHeader, Width::Word, object.at(offset_of!(ObjectHeader, extra)));
        let extra = self.expect_pointer(extra, ExitReason::Missing)?;
        let items = self.load(Memory::ArrayHeader, Width::Word, extra.at(offset_of!(ObjectExtra, items)));
        let is_inside = self.is_inside(items, key.bits);
        self.guard(is_inside, ExitReason::Missing)?;
        Ok(self.element_address(items, key.bits, ArrayKind::Values))
    }

    /// The property that the running function is a hook of.
    fn hooked_property(&self) -> Option<&'static Property> {
        let function = self.function();
        let is_own = |property: &&Property| property.get == Some(function) || property.set == Some(function);
        function.scope.filter(|_| function.name.name.starts_with(b"$"))?.properties.values().copied().find(is_own)
    }

    /// A hook reaches the slot of its own property on its own object.
    pub fn backing_property(&mut self, object: V, name: Name) -> Option<&'static Property> {
        let property =
            self.hooked_property().filter(|property| property.name == name && property.storage != Storage::Virtual)?;
        self.scope_if_this(object).map(|_| property)
    }

    /// The method that stands for the last step of a place on the one class that has been seen there, and its arguments
    /// before any value.
    fn overload(&self, place: &Place, writes: bool) -> Option<(&'static Class, &'static Function, Option<Operand>)> {
        let (container, scope) = (self.site().path().iter().nth_back(1)?, self.function().scope);
        let is_likely = !writes || container.types() == TypeMask::OBJECT;
        let class = sole(container.classes()).filter(|class| is_likely && !class.has_plain_items())?;
        let (method, key) = match *place.steps.last()? {
            Step::Dim(key) => {
                class.magic.offsets.map(|methods| (if writes { methods.set } else { methods.get }, Some(key)))?
            }
            Step::Prop(name) if class.native.is_none() && !self.function().name.name.starts_with(b"$") => {
                let Lookup::Found(property) = class.find_property(&self.literal_name(name)?, scope) else {
                    return None;
                };
                (if writes { property.set.filter(|_| property.is_writable_from(scope)) } else { property.get }?, None)
            }
            Step::Prop(_) | Step::Append => return None,
        };
        Some((class, method, key)).filter(|_| method.is_plain)
    }

    /// Reads or, with a value, assigns a place whose last step is a call. `None` if it is not.
    pub fn call_overload(&mut self, place: &Place, value: Option<Operand>) -> Option<Res<()>> {
        let (class, method, key) = self.overload(place, value.is_some())?;
        // An assignment's own result would have to outlive the call, and its path may have to be made.
        let has_plain_path = place.steps.iter().rev().skip(1).all(|step| matches!(step, Step::Prop(_)));
        if value.is_some() && (self.op().results()[0].is_some() || !has_plain_path) {
            return None;
        }
        let is_object = |this: &mut Self| {
            let container = this.fetch_steps(place, place.steps.len() - 1, FetchMode::Read)?;
            let is_object = this.has_type(container.tag, TypeMask::OBJECT);
            Ok((value.is_some() || this.case(is_object)?).then_some(container))
        };
        let object = is_object(self).transpose()?;
        let mut call = |object| {
            let object = self.expect(object, TypeMask::OBJECT)?;
            let actual = self.class_of(object.bits);
            let is_expected = self.is_among(actual, [class]);
            self.guard(is_expected, ExitReason::Class)?;
            let arguments = key.into_iter().chain(value).map(|operand| self.read(operand)).collect::<Res<Vec<_>>>()?;
            let callee = self.function_value(method);
            let result = self.call_with(method, [callee, object.held_by(Owner::Heap)], &arguments)?;
            self.finish(result)
        };
        Some(object.and_then(&mut call))
    }
}
