//! The checks on a class as a whole, once it has inherited.

use crate::Environment;
use crate::linker::{Linker, Outcome, is_abstract, kind_title};
use crate::obligations::Obligation;
use hathi_shared::{ClassKind, CodeFlags, Function, Modifiers, Name, Property, Storage};

/// A member that has `#[\Override]`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Override {
    /// A method or a hook.
    Function(&'static Function),
    Property(Name),
}

const FORBIDDEN_IN_ENUMS: [&str; 14] = [
    "__construct",
    "__destruct",
    "__clone",
    "__get",
    "__set",
    "__unset",
    "__isset",
    "__toString",
    "__debugInfo",
    "__serialize",
    "__unserialize",
    "__sleep",
    "__wakeup",
    "__set_state",
];

/// How many of the remaining abstract methods a message names.
const ABSTRACT_METHODS_SHOWN: usize = 3;

impl<E: Environment> Linker<'_, E> {
    pub fn verify(&mut self) -> Outcome<E> {
        if self.class.is_builtin {
            return Ok(());
        }
        if matches!(self.class.kind(), ClassKind::Class | ClassKind::Enum) {
            self.verify_implemented()?;
        }
        if self.class.kind() == ClassKind::Enum {
            self.verify_enum()?;
        }
        self.verify_set_parameters()
    }

    fn verify_implemented(&self) -> Outcome<E> {
        let class = self.class;
        let may_be_incomplete = is_abstract(class.decl.modifiers);
        let methods = self.members.methods.values().map(|method| method.function);
        let hooks = self.members.properties.values().flat_map(|property| [property.get, property.set]).flatten();
        // No subclass can implement a private method, so even an abstract class must.
        let remaining: Vec<_> = (methods.filter(|method| !may_be_incomplete || method.modifiers.is_private()))
            .chain(hooks.filter(|_| !may_be_incomplete))
            .filter(|function| is_abstract(function.modifiers))
            .collect();
        if remaining.is_empty() {
            return Ok(());
        }
        let (kind, count) = (kind_title(class), remaining.len());
        let mut names: Vec<_> = remaining.iter().take(ABSTRACT_METHODS_SHOWN).map(ToString::to_string).collect();
        names.extend((count > ABSTRACT_METHODS_SHOWN).then(|| "...".into()));
        let (names, methods) = (names.join(", "), if count == 1 { "method" } else { "methods" });
        self.fail(if may_be_incomplete || class.decl.is_anonymous || class.kind() == ClassKind::Enum {
            format!("{kind} {class} must implement {count} abstract {methods} ({names})")
        } else {
            format!(
                "{kind} {class} contains {count} abstract {methods} and must therefore be declared abstract or implement \
                 the remaining {methods} ({names})"
            )
        })
    }

    fn verify_enum(&self) -> Outcome<E> {
        let class = self.class;
        let is_implied = |name: &Name| *name == "name" || (*name == "value" && class.decl.backing.is_some());
        if !self.members.properties.keys().all(is_implied) {
            return self.fail(format!("Enum {class} cannot include properties"));
        }
        let is_declared = |name: &str| self.members.methods.keys().any(|key| key.eq_ignore_ascii_case(name.as_bytes()));
        if let Some(name) = FORBIDDEN_IN_ENUMS.into_iter().find(|name| is_declared(name)) {
            return self.fail(format!("Enum {class} cannot include magic method {name}"));
        }
        if class.is_a_builtin("serializable") {
            return self.fail(format!("Enum {class} cannot implement the Serializable interface"));
        }
        Ok(())
    }

    fn own_hooked_properties(&self) -> impl Iterator<Item = &'static Property> {
        self.members
            .properties
            .values()
            .copied()
            .filter(|property| property.has_hooks() && property.class == self.class)
    }

    fn verify_set_parameters(&mut self) -> Outcome<E> {
        let obligation = |property: &'static Property| {
            let (ty, parameter) = (property.ty()?, property.decl.set?.params.first()?);
            let accepted = parameter.ty.as_ref()?;
            Some(Obligation::SetParameter { property: property.name, ty, parameter: parameter.name, accepted })
        };
        let obligations: Vec<_> = self.own_hooked_properties().filter_map(obligation).collect();
        obligations.into_iter().try_for_each(|obligation| self.require(obligation))
    }

    /// The rules that depend on the backing value and the hooks that a property inherits.
    pub fn verify_hooked_properties(&self) -> Outcome<E> {
        let class = self.class;
        for property in self.own_hooked_properties() {
            let Property { name, get, set, modifiers, .. } = *property;
            let is_virtual = property.storage == Storage::Virtual;
            if is_virtual && property.decl.default.is_some() {
                return self.fail(format!("Cannot specify default value for virtual hooked property {class}::${name}"));
            }
            if !is_virtual && set.is_some() && get.is_some_and(|get| get.code.flags.contains(CodeFlags::RETURNS_REF)) {
                return self.fail(format!(
                    "Get hook of backed property {class}::{name} with set hook may not return by reference"
                ));
            }
            if is_abstract(modifiers) && !get.iter().chain(&set).any(|hook| is_abstract(hook.modifiers)) {
                return self
                    .fail(format!("Abstract property {class}::${name} must specify at least one abstract hook"));
            }
            if is_virtual && modifiers.intersects(Modifiers::SET_VISIBILITY) && (get.is_none() || set.is_none()) {
                let access = if get.is_none() { "Write-only" } else { "Read-only" };
                return self.fail(format!(
                    "{access} virtual property {class}::${name} must not specify asymmetric visibility"
                ));
            }
        }
        Ok(())
    }

    pub fn satisfy_override(&mut self, member: Override) {
        self.overrides.retain(|&unmatched| unmatched != member);
    }

    /// A trait's members are checked in the classes that use it.
    pub fn verify_overrides(&self) -> Outcome<E> {
        const COMPLAINT: &str = "has #[\\Override] attribute, but no matching parent";
        match self.overrides.first().filter(|_| self.class.kind() != ClassKind::Trait) {
            Some(Override::Function(function)) => {
                Err(self.position_of(function).fatal(format!("{function}() {COMPLAINT} method exists")))
            }
            Some(Override::Property(name)) => self.fail(format!("{}::${name} {COMPLAINT} property exists", self.class)),
            None => Ok(()),
        }
    }
}
