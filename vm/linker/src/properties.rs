//! Declaring, inheriting and redeclaring properties and their hooks.

use crate::Environment;
use crate::linker::{Linker, Outcome, find_attribute, is_abstract, narrowed_access};
use crate::obligations::Obligation;
use crate::verify::Override;
use hathi_shared::{Class, ClassKind, Function, HookKind, Modifiers, OpArray, Property, PropertyDecl, Storage};

const MAX_SLOTS: usize = u16::MAX as usize;

impl<E: Environment> Linker<'_, E> {
    /// Adds a property of the class or of a trait. It takes the slot of the parent's property that it redeclares.
    pub fn declare_property(&mut self, decl: &'static PropertyDecl) -> Outcome<E> {
        let class = self.class;
        let redeclared = class.parent.and_then(|parent| parent.properties.get(&decl.name));
        let redeclared = redeclared.filter(|property| !property.modifiers.is_private());
        let storage = match redeclared.map(|property| property.storage) {
            _ if decl.modifiers.is_static() => Storage::Static(self.env.arena().cache_slots(1)),
            Some(slot @ Storage::Slot(_)) => slot,
            _ if decl.is_virtual || class.kind() == ClassKind::Interface => Storage::Virtual,
            _ if self.members.slots.len() < MAX_SLOTS => Storage::Slot(self.members.slots.len() as u32),
            _ => return self.fail(format!("Class {class} cannot have more than {MAX_SLOTS} properties")),
        };
        let mut modifiers = decl.modifiers;
        if modifiers.contains(Modifiers::PRIVATE_SET) {
            modifiers |= Modifiers::FINAL;
        }
        if class.kind() == ClassKind::Interface {
            modifiers |= Modifiers::ABSTRACT;
        }
        if find_attribute(&decl.attributes, "override").is_some() {
            self.overrides.push(Override::Property(decl.name));
        }
        let mut new_hook = |code: &'static OpArray| self.new_function(code, code.name, code.modifiers);
        let (get, set) = (decl.get.map(&mut new_hook), decl.set.map(&mut new_hook));
        let root = redeclared.map(|property| property.root).filter(|root| root.kind() != ClassKind::Interface);
        let mangled = match modifiers {
            _ if modifiers.is_private() => {
                self.env.arena().name([b"\0", &*class.name.name, b"\0", &decl.name].concat())
            }
            _ if modifiers.contains(Modifiers::PROTECTED) => self.env.arena().name([b"\0*\0", &*decl.name].concat()),
            _ => decl.name,
        };
        self.store(Property {
            decl,
            name: decl.name,
            mangled,
            class,
            root: root.unwrap_or(class),
            modifiers,
            storage,
            get,
            set,
        });
        Ok(())
    }

    /// Adds a property, or replaces the one of that name.
    fn store(&mut self, property: Property) -> &'static Property {
        let property = self.env.arena().alloc(property);
        self.members.properties.insert(property.name, property);
        if let Storage::Slot(slot) = property.storage {
            match self.members.slots.get_mut(slot as usize) {
                Some(redeclared) => *redeclared = property,
                None => self.members.slots.push(property),
            }
        }
        property
    }

    /// Takes the properties of the parent or of an interface.
    pub fn inherit_properties(&mut self, base: &'static Class) -> Outcome<E> {
        for (&name, &parent) in &base.properties {
            let child = *self.members.properties.entry(name).or_insert(parent);
            if !std::ptr::eq(child, parent) && !parent.modifiers.is_private() {
                self.redeclare_property(child, parent)?;
            }
        }
        Ok(())
    }

    fn redeclare_property(&mut self, mut child: &'static Property, parent: &'static Property) -> Outcome<E> {
        self.check_property_modifiers(child, parent)?;
        let get = self.inherit_hook(child, parent, HookKind::Get)?;
        let set = self.inherit_hook(child, parent, HookKind::Set)?;
        if (get, set) != (child.get, child.set) {
            child = self.store(Property { get, set, ..*child });
        }
        match parent.ty() {
            Some(ty) => self.require(Obligation::Property { child, parent, ty })?,
            None if child.ty().is_some() => self.fail(format!(
                "Type of {}::${} must be omitted to match the parent definition in class {}",
                self.class, child.name, parent.class
            ))?,
            None => {}
        }
        // A property without a set hook must take all that an abstract one promises to.
        if let (None, Some(hook), Some(ty)) = (child.set, parent.set, child.ty())
            && let Some(accepted) = set_type(hook)
        {
            self.require(Obligation::SetType { child, ty, accepted: (accepted, parent.class) })?;
        }
        self.satisfy_override(Override::Property(child.name));
        Ok(())
    }

    fn check_property_modifiers(&self, child: &Property, parent: &Property) -> Outcome<E> {
        let (class, name, owner) = (self.class, child.name, parent.class);
        let (new, old) = (child.modifiers, parent.modifiers);
        if old.contains(Modifiers::FINAL) {
            return self.fail(format!("Cannot override final property {owner}::${name}"));
        }
        if new.is_static() != old.is_static() {
            let [new, old] = [new, old].map(|modifiers| if modifiers.is_static() { "static" } else { "non static" });
            return self.fail(format!("Cannot redeclare {old} {owner}::${name} as {new} {class}::${name}"));
        }
        if child.is_readonly() != parent.is_readonly() && !is_abstract(old) {
            let [new, old] = [child, parent].map(|it| if it.is_readonly() { "readonly" } else { "non-readonly" });
            return self.fail(format!("Cannot redeclare {old} property {owner}::${name} as {new} {class}::${name}"));
        }
        let can_be_set = parent.storage != Storage::Virtual || parent.set.is_some();
        if can_be_set && new.intersects(Modifiers::SET_VISIBILITY) && set_restriction(new) > set_restriction(old) {
            let (level, weaker) =
                if old.contains(Modifiers::PROTECTED_SET) { ("protected(set)", " or weaker") } else { ("omitted", "") };
            return self
                .fail(format!("Set access level of {class}::${name} must be {level} (as in class {owner}){weaker}"));
        }
        match narrowed_access(new, old, owner, "class") {
            Some(rule) => self.fail(format!("Access level to {class}::${name} {rule}")),
            None => Ok(()),
        }
    }

    /// The hook that `child` ends up with.
    fn inherit_hook(
        &mut self,
        child: &Property,
        parent: &Property,
        kind: HookKind,
    ) -> Outcome<E, Option<&'static Function>> {
        let Some(own) = hook(child, kind) else {
            return Ok(hook(parent, kind).filter(|hook| !(is_abstract(hook.modifiers) && supports(child, kind))));
        };
        if supports(parent, kind) {
            self.satisfy_override(Override::Function(own));
        }
        if let Some(inherited) = hook(parent, kind).filter(|&inherited| inherited != own) {
            if inherited.modifiers.contains(Modifiers::FINAL) {
                return self.fail(format!("Cannot override final property hook {inherited}()"));
            }
            self.check_override(self.signature_of(own), self.signature_of(inherited), None)?;
        }
        Ok(Some(own))
    }
}

fn hook(property: &Property, kind: HookKind) -> Option<&'static Function> {
    match kind {
        HookKind::Get => property.get,
        HookKind::Set => property.set,
    }
}

/// Whether the property can be read or written, by a hook or through its backing value.
fn supports(property: &Property, kind: HookKind) -> bool {
    hook(property, kind).is_some()
        || (property.storage != Storage::Virtual && (kind == HookKind::Get || !property.is_readonly()))
}

/// The type that a set hook takes.
pub(crate) fn set_type(hook: &'static Function) -> Option<&'static hathi_shared::Type> {
    hook.code.params.first()?.ty.as_ref()
}

/// Grows as fewer scopes may write the property.
fn set_restriction(modifiers: Modifiers) -> u8 {
    match modifiers {
        _ if modifiers.intersects(Modifiers::PRIVATE | Modifiers::PRIVATE_SET) => 2,
        _ if modifiers.intersects(Modifiers::PROTECTED | Modifiers::PROTECTED_SET) => 1,
        _ => 0,
    }
}
