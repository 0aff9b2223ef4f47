//! The list of a class's interfaces, and the rules that built-in interfaces impose.

use crate::linker::{Linker, Outcome, Position, is_abstract, kind_title};
use crate::{Environment, Request};
use hathi_shared::{Class, ClassKind, Level, TraitRule};

const TO_STRING: &str = "__tostring";

pub(crate) struct InterfacePlan {
    /// Those written, then those implied by `__toString` or by being an enum.
    named: Vec<&'static Class>,
    /// `Stringable`, if only a trait's method implies it. It comes last of all.
    from_trait: Option<&'static Class>,
}

impl InterfacePlan {
    /// Also gives all the interfaces in PHP's order. What is wrong with them is reported when they are implemented.
    pub fn new(env: &mut impl Environment, request: Request) -> (Self, Vec<&'static Class>) {
        let Request { decl, parent, interfaces: mut named, traits, builtin } = request;
        let may_be_stringable = decl.kind != ClassKind::Trait && decl.name.key != "stringable";
        let stringable = (may_be_stringable && decl.methods.iter().any(|method| method.name.key == TO_STRING))
            .then(|| env.builtin_class("stringable"));
        add_missing(&mut named, stringable);
        if decl.kind == ClassKind::Enum {
            named.push(env.builtin_class("unitenum"));
            named.extend(decl.backing.map(|_| env.builtin_class("backedenum")));
        }

        let inherited = parent.map_or(&[][..], |parent| &parent.interfaces).iter().copied();
        let bases = |interface: &'static Class| interface.interfaces.iter().rev().copied();
        let mut all = Vec::new();
        if builtin.is_some() {
            add_missing(&mut all, stringable.into_iter().chain(inherited.rev()));
            add_missing(&mut all, named.iter().flat_map(|&named| std::iter::once(named).chain(bases(named))));
        } else if named.is_empty() {
            all.extend(inherited.rev());
        } else {
            all.extend(inherited);
            add_missing(&mut all, named.iter().copied());
            add_missing(&mut all, named.iter().copied().flat_map(bases));
        }

        let is_alias =
            |rule: &TraitRule| matches!(rule, TraitRule::Alias { alias: Some(to), .. } if to.key == TO_STRING);
        let is_imported =
            traits.iter().any(|used| used.magic.to_string.is_some()) || decl.trait_rules.iter().any(is_alias);
        let from_trait = (may_be_stringable && is_imported)
            .then(|| env.builtin_class("stringable"))
            .filter(|stringable| !all.contains(stringable));
        all.extend(from_trait);
        (Self { named, from_trait }, all)
    }
}

fn add_missing(list: &mut Vec<&'static Class>, classes: impl IntoIterator<Item = &'static Class>) {
    for class in classes {
        if !list.contains(&class) {
            list.push(class);
        }
    }
}

impl<E: Environment> Linker<'_, E> {
    pub fn implement_interfaces(&mut self, plan: &InterfacePlan) -> Outcome<E> {
        let class = self.class;
        let inherited = class.parent.map_or(&[][..], |parent| &parent.interfaces);
        for (index, &interface) in plan.named.iter().enumerate() {
            if interface.kind() != ClassKind::Interface {
                return self.fail(format!("{class} cannot implement {interface} - it is not an interface"));
            }
            if inherited.contains(&interface) {
                self.inherit_constants(interface)?;
            } else if plan.named[..index].contains(&interface) && !class.is_builtin {
                let kind = kind_title(class);
                return self
                    .fail(format!("{kind} {class} cannot implement previously implemented interface {interface}"));
            }
        }

        // Each interface's rule is applied once: when the interface is named, or else first reached through another.
        let mut reached = Vec::new();
        inherited.iter().try_for_each(|interface| self.apply_interface_rule(interface))?;
        for &interface in plan.named.iter().chain(&plan.from_trait).filter(|named| !inherited.contains(named)) {
            self.inherit_constants(interface)?;
            self.inherit_methods(interface)?;
            self.inherit_properties(interface)?;
            self.apply_interface_rule(interface)?;
            for base in interface.interfaces.iter().rev().filter(|base| base.is_builtin) {
                if !inherited.contains(base) && !plan.named.contains(base) && !reached.contains(base) {
                    reached.push(*base);
                    self.apply_interface_rule(base)?;
                }
            }
        }
        Ok(())
    }

    fn apply_interface_rule(&mut self, interface: &Class) -> Outcome<E> {
        let class = self.class;
        if !interface.is_builtin || class.is_builtin || class.kind() == ClassKind::Interface {
            return Ok(());
        }
        let is = |key| class.is_a_builtin(key);
        let has = |key: &str| self.members.methods.contains_key(key.as_bytes());
        let is_concrete = !is_abstract(class.decl.modifiers);
        let is_enum = class.kind() == ClassKind::Enum;
        match interface.name.key.bytes() {
            b"traversable" if is_concrete && !is("iterator") && !is("iteratoraggregate") => {
                let nowhere = Position { file: self.env.arena().name("Unknown"), line: 0 };
                Err(nowhere.fatal(format!(
                    "{} {class} must implement interface Traversable as part of either Iterator or IteratorAggregate",
                    kind_title(class)
                )))
            }
            b"iterator" | b"iteratoraggregate" if is("iterator") && is("iteratoraggregate") => self
                .fail(format!("Class {class} cannot implement both Iterator and IteratorAggregate at the same time")),
            b"throwable" if is_enum => self.fail(format!("Enum {class} cannot implement interface Throwable")),
            b"throwable" if !is("exception") && !is("error") => self
                .fail(format!("Class {class} cannot implement interface Throwable, extend Exception or Error instead")),
            b"unitenum" | b"backedenum" if !is_enum => {
                self.fail(format!("Non-enum class {class} cannot implement interface {interface}"))
            }
            b"backedenum" if class.decl.backing.is_none() => {
                self.fail(format!("Non-backed enum {class} cannot implement interface {interface}"))
            }
            b"datetimeinterface" if !is("datetime") && !is("datetimeimmutable") => {
                self.fail("DateTimeInterface can't be implemented by user classes".into())
            }
            b"serializable" if is_concrete && !(has("__serialize") && has("__unserialize")) => {
                let message = format!(
                    "{class} implements the Serializable interface, which is deprecated. Implement __serialize() and \
                     __unserialize() instead (or in addition, if support for old PHP versions is necessary)"
                );
                self.warnings.push((Level::Deprecated, message, self.position()));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
