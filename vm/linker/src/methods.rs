//! Declaring, inheriting and overriding methods.

use crate::Environment;
use crate::linker::{Linker, Outcome, Position, find_attribute, is_abstract, narrowed_access};
use crate::obligations::Obligation;
use crate::signature::Signature;
use crate::verify::Override;
use hathi_shared::{Class, ClassKind, Function, Method, Modifiers, OpArray, Symbol};

pub(crate) const CONSTRUCTOR: &str = "__construct";

impl<E: Environment> Linker<'_, E> {
    pub fn declare_methods(&mut self) -> Outcome<E> {
        let class = self.class;
        for &code in &class.decl.methods {
            self.add_method(code, code.name, code.modifiers);
        }
        if class.kind() == ClassKind::Enum {
            for function in self.env.enum_methods(class) {
                let key = function.name.key;
                if self.members.methods.insert(key, Method { function, prototype: None }).is_some() {
                    return self.fail(format!("Cannot redeclare {class}::{key}()"));
                }
            }
        }
        Ok(())
    }

    pub fn add_method(&mut self, code: &'static OpArray, name: Symbol, modifiers: Modifiers) {
        let function = self.new_function(code, name, modifiers);
        self.members.methods.insert(name.key, Method { function, prototype: None });
    }

    /// A method or hook of this class.
    pub fn new_function(
        &mut self,
        code: &'static OpArray,
        name: Symbol,
        mut modifiers: Modifiers,
    ) -> &'static Function {
        if self.class.kind() == ClassKind::Interface {
            modifiers |= Modifiers::ABSTRACT;
        }
        let function = self.env.function(code, self.class, name, modifiers);
        if find_attribute(&code.attributes, "override").is_some() {
            self.overrides.push(Override::Function(function));
        }
        function
    }

    /// Takes the methods of the parent or of an interface.
    pub fn inherit_methods(&mut self, base: &'static Class) -> Outcome<E> {
        for (&key, &inherited) in &base.methods {
            let entry = self.members.methods.entry(key);
            let index = entry.index();
            let function = entry.or_insert(inherited).function;
            if function == inherited.function {
                continue;
            }
            let child = self.signature_of(function);
            let prototype = self.check_override(child, self.signature_of(inherited.function), inherited.prototype)?;
            // An interface's methods have no prototypes, so a constructor answers to the nearest interface.
            if prototype.is_some() && self.class.kind() != ClassKind::Interface {
                self.members.methods[index].prototype = prototype;
            }
        }
        Ok(())
    }

    pub fn signature_of(&self, function: &'static Function) -> Signature {
        let scope = function.scope.unwrap_or(self.class);
        Signature { function, owner: scope, scope }
    }

    /// Checks that `child` may replace `parent`, and gives its prototype if it does override it.
    pub fn check_override(
        &mut self,
        child: Signature,
        mut parent: Signature,
        parent_prototype: Option<&'static Function>,
    ) -> Outcome<E, Option<&'static Function>> {
        let modifiers = parent.function.modifiers;
        let is_constructor = parent.function.name.key == CONSTRUCTOR;
        if modifiers.is_private() && !is_abstract(modifiers) && !is_constructor {
            return Ok(None);
        }
        self.check_method_modifiers(child, parent)?;
        let prototype = parent_prototype.unwrap_or(parent.function);
        if is_constructor && !is_abstract(prototype.modifiers) {
            return Ok(None);
        }
        if is_constructor && prototype != parent.function {
            parent = self.signature_of(prototype);
        }
        // A trait's abstract method says nothing about visibility.
        if parent.owner.kind() != ClassKind::Trait
            && let Some(rule) = narrowed_access(child.function.modifiers, modifiers, parent.owner, "class")
        {
            let message = format!("Access level to {}::{}() {rule}", child.owner, child.function.name);
            return Err(self.position_of(child.function).fatal(message));
        }
        self.require(Obligation::Method { child, parent })?;
        self.satisfy_override(Override::Function(child.function));
        Ok(Some(prototype))
    }

    fn check_method_modifiers(&self, child: Signature, parent: Signature) -> Outcome<E> {
        let (new, old) = (child.function.modifiers, parent.function.modifiers);
        let change = |from: &str, to: &str| {
            format!(
                "Cannot make {from} method {}::{}() {to} in class {}",
                parent.owner, child.function.name, child.owner
            )
        };
        let message = if old.contains(Modifiers::FINAL) {
            format!("Cannot override final method {}::{}()", parent.owner, parent.function.name)
        } else if new.is_static() && !old.is_static() {
            change("non static", "static")
        } else if old.is_static() && !new.is_static() {
            change("static", "non static")
        } else if is_abstract(new) && !is_abstract(old) {
            change("non abstract", "abstract")
        } else {
            return Ok(());
        };
        Err(self.position_of(child.function).fatal(message))
    }

    /// Where an error about a method is reported. A built-in method has no line.
    pub fn position_of(&self, function: &Function) -> Position {
        if crate::signature::is_builtin(function) {
            Position { line: 0, ..self.position() }
        } else {
            Position::of(&function.code.source)
        }
    }
}
