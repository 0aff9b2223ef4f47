//! Properties and elements that are not in a declared slot: dynamic properties, hooks and `ArrayAccess`.

use super::facts::Memory;
use super::operands::sole;
use super::value::Owner;
use super::{Builder, Res, Stop};
use crate::ir::{Address, V};
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::helpers::PropertyUse;
use hathi_shared::snapshot::ExitReason;
use hathi_shared::*;

impl Builder {
    /// Whether a property has to be looked up each time: its name is computed, or no class seen declares it.
    pub fn is_found_by_name(&self, name: Operand, container: &Probe) -> bool {
        let is_ordinary = |class: &Class| class.native.is_none() && class.magic.get.is_none();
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
        let is_sole = container.types() == TypeMask::OBJECT && !container.seen().contains(Seen::MANY_TARGETS);
        let class = sole(container.classes()).filter(|_| is_sole)?;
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
        let mut call = || {
            let object = self.fetch_steps(place, place.steps.len() - 1, FetchMode::Read)?;
            let object = self.expect(object, TypeMask::OBJECT)?;
            let actual = self.class_of(object.bits);
            let is_expected = self.is_among(actual, [class]);
            self.guard(is_expected, ExitReason::Class)?;
            let arguments = key.into_iter().chain(value).map(|operand| self.read(operand)).collect::<Res<Vec<_>>>()?;
            let callee = self.function_value(method);
            let result = self.call_with(method, [callee, object.held_by(Owner::Heap)], &arguments)?;
            self.finish(result)
        };
        Some(call())
    }
}
