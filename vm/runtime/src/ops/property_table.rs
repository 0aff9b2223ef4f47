//! All of an object's properties at once. In these tables every key is a string, numeric ones too.

use super::{Access, Resolved};
use crate::{Array, ClassHooks, Key, Object, Purpose, Res, Str, Value, Vm};
use hathi_shared::{Lookup, Property, Storage};

#[inline]
pub fn mangle(property: &Property) -> Str {
    property.mangled.into()
}

/// The class (`*` for protected) and the name in a mangled name.
pub fn unmangle(name: &[u8]) -> (Option<&[u8]>, &[u8]) {
    match name.strip_prefix(b"\0").and_then(|rest| Some((rest, memchr::memrchr(0, rest)?))) {
        Some((rest, end)) => (Some(&rest[..end]), &rest[end + 1..]),
        None => (None, name),
    }
}

impl Object {
    /// The declared properties that an iteration shows, virtual ones too, parents' first.
    pub(crate) fn listed_properties(&self) -> Vec<&'static Property> {
        let class = self.class();
        if !class.flags.contains(crate::ClassFlags::HAS_HOOKS) {
            return class.slots.clone();
        }
        let ancestry: Vec<_> = class.ancestry().collect();
        let mut listed: Vec<&Property> = Vec::new();
        for ancestor in ancestry.into_iter().rev() {
            for &own in ancestor.properties.values().filter(|own| own.class == ancestor && !own.modifiers.is_static()) {
                let current = if own.modifiers.is_private() {
                    own
                } else {
                    class.properties.get(&own.name).copied().unwrap_or(own)
                };
                if !listed.iter().any(|&known| std::ptr::eq(known, current)) {
                    listed.push(current);
                }
            }
        }
        listed
    }
}

impl Vm {
    /// The stored properties by mangled name, references as they are. No hook runs, and no initialiser.
    pub fn property_table(&mut self, object: &Object) -> Res<Array> {
        if let Some(instance) = object.proxied() {
            return self.property_table(&instance);
        }
        let dynamic = object.dynamic_properties();
        if object.class().slots.is_empty() {
            return Ok(dynamic.cloned().unwrap_or_default());
        }
        if dynamic.is_none()
            && object.slots().len() == object.class().slots.len()
            && !object.slots().iter().any(Value::is_undef)
        {
            return Ok(self
                .image
                .property_shape(object.class())
                .with_values(object.slots().iter().map(Value::clone_element)));
        }
        let mut table = Array::map_with_capacity(object.slots().len());
        for (property, value) in object.class().slots.iter().zip(object.slots()).filter(|(_, value)| !value.is_undef())
        {
            table.add(Key::Str(&mangle(property)), value.clone_element());
        }
        dynamic
            .iter()
            .flat_map(|dynamic| dynamic.iter_with_refs())
            .for_each(|(key, value)| table.set(key, value.clone_element()));
        Ok(table)
    }

    /// The properties by mangled name, as the class wants them seen for a purpose. `__debugInfo` is the caller's job.
    pub fn properties_for(&mut self, object: &Object, purpose: Purpose) -> Res<Array> {
        if let Some(table) =
            ClassHooks::of(object.class()).properties.map(|list| list(self, object, purpose)).transpose()?.flatten()
        {
            return Ok(table);
        }
        if object.is_lazy() {
            match (purpose, object.proxied()) {
                (Purpose::Debug, Some(instance)) => return Ok(Array::from_pairs([("instance", instance)])),
                (Purpose::Debug | Purpose::ArrayCast, _) => {}
                (Purpose::Serialize, _) if object.lazy_plan().is_some_and(|plan| plan.stays_lazy_when_serialized) => {}
                _ => return self.initialize_lazy(object).and_then(|object| self.properties_for(&object, purpose)),
            }
        }
        let runs_hooks = matches!(purpose, Purpose::Export | Purpose::Json | Purpose::Variables);
        if !runs_hooks || !object.class().flags.contains(crate::ClassFlags::HAS_HOOKS) {
            return self.property_table(object);
        }
        let mut table = Array::new();
        for property in object.listed_properties() {
            let is_wanted = purpose == Purpose::Export
                || property.is_readable_from(self.scope().filter(|_| purpose != Purpose::Json));
            if let Some(value) = self.listed_value(object, property, is_wanted)? {
                table.set(Key::Str(&mangle(property)), value);
            }
        }
        object
            .dynamic_properties()
            .iter()
            .flat_map(|dynamic| dynamic.iter_with_refs())
            .for_each(|(key, value)| table.set(key, value.clone_element()));
        Ok(table)
    }

    /// What listing a property gives, if anything: its getter's result, or what is stored.
    pub(crate) fn listed_value(
        &mut self,
        object: &Object,
        property: &'static Property,
        is_wanted: bool,
    ) -> Res<Option<Value>> {
        Ok(match (property.get, property.storage) {
            _ if !is_wanted => None,
            (Some(get), _) => Some(self.call_on(get, object, [])?),
            (None, Storage::Slot(index)) => {
                Some(object.slots()[index as usize].clone_element()).filter(|value| !value.is_undef())
            }
            _ => None,
        })
    }

    /// Whether `$object->name` means this very property for the accessing code.
    pub(crate) fn is_reached_by_name(&mut self, object: &Object, property: &Property, access: Access) -> bool {
        matches!(object.class().find_property(&property.name, access.scope), Lookup::Found(found) if std::ptr::eq(found, property))
    }

    /// As `get_object_vars()`: what the accessing code can see, by plain name, with numeric names as integers.
    pub fn visible_properties(&mut self, object: &Object, access: Access) -> Res<Array> {
        let mut visible = Array::new();
        for (key, value) in self.properties_for(object, Purpose::Variables)?.iter_with_refs() {
            let mangled = key.to_str();
            let name = Str::new(unmangle(&mangled).1);
            if name != mangled && object.dynamic_properties().is_some_and(|dynamic| dynamic.contains(key)) {
                visible.set(key, value.clone_element());
                continue;
            }
            let is_visible = match self.resolve_property(object, &name, Access::from_scope(access.scope), true)? {
                Resolved::Slot(_, property) | Resolved::Hooked(property) => mangle(property) == mangled,
                Resolved::Dynamic => name == mangled,
                Resolved::Hidden(_) => false,
            };
            if is_visible {
                visible.set(&name, value.clone_element());
            }
        }
        Ok(visible)
    }
}
