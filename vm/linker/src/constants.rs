//! Declaring, inheriting and overriding class constants.

use crate::Environment;
use crate::linker::{Linker, Outcome, kind_title, narrowed_access};
use crate::obligations::Obligation;
use hathi_shared::{Class, ClassConstant, ConstantDecl, Modifiers};

impl<E: Environment> Linker<'_, E> {
    pub fn declare_constant(&mut self, decl: &'static ConstantDecl) {
        let arena = self.env.arena();
        let constant = arena.alloc(ClassConstant { decl, class: self.class, value: arena.cache_slots(1) });
        self.members.constants.insert(decl.name, constant);
    }

    /// Takes the constants of the parent or of an interface.
    pub fn inherit_constants(&mut self, base: &'static Class) -> Outcome<E> {
        for (&name, &parent) in base.constants.iter().filter(|(_, constant)| !constant.decl.modifiers.is_private()) {
            let child = *self.members.constants.entry(name).or_insert(parent);
            if child.class != parent.class {
                self.check_constant(child, parent)?;
            }
        }
        Ok(())
    }

    fn check_constant(&mut self, child: &'static ClassConstant, parent: &'static ClassConstant) -> Outcome<E> {
        let (class, name, new, old) = (self.class, child.decl.name, child.class, parent.class);
        if parent.decl.modifiers.contains(Modifiers::FINAL) {
            return self.fail(format!("{new}::{name} cannot override final constant {old}::{name}"));
        }
        if new != class {
            let kind = kind_title(class);
            return self
                .fail(format!("{kind} {class} inherits both {new}::{name} and {old}::{name}, which is ambiguous"));
        }
        if let Some(rule) = narrowed_access(child.decl.modifiers, parent.decl.modifiers, old, old.kind().keyword()) {
            return self.fail(format!("Access level to {class}::{name} {rule}"));
        }
        match &parent.decl.ty {
            Some(ty) => self.require(Obligation::Constant { child, parent: (ty, old) }),
            None => Ok(()),
        }
    }
}
