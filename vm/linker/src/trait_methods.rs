//! Copying the methods of traits, under `insteadof` and `as` rules.

use crate::linker::{Linker, Outcome, is_abstract};
use crate::methods::CONSTRUCTOR;
use crate::signature::Signature;
use crate::{Environment, LinkError};
use hathi_shared::{Class, ClassKind, Function, Level, Modifiers, Name, NameMap, Symbol, TraitRule};

#[derive(Default)]
pub(crate) struct TraitRules {
    /// A trait and the key of its method.
    excluded: Vec<(&'static Class, Name)>,
    aliases: Vec<Alias>,
}

struct Alias {
    from: &'static Class,
    key: Name,
    modifiers: Modifiers,
    name: Option<Symbol>,
}

impl Alias {
    fn apply(&self, original: Modifiers) -> Modifiers {
        let sets_visibility = self.modifiers.intersects(Modifiers::VISIBILITY);
        self.modifiers | if sets_visibility { original - Modifiers::VISIBILITY } else { original }
    }
}

/// A trait's method as the class is to have it.
#[derive(Clone, Copy)]
struct Import {
    from: &'static Class,
    function: &'static Function,
    name: Symbol,
    modifiers: Modifiers,
}

impl<E: Environment> Linker<'_, E> {
    pub fn resolve_trait_rules(&mut self) -> Outcome<E, TraitRules> {
        let mut rules = TraitRules::default();
        for rule in &self.class.decl.trait_rules {
            if let TraitRule::Prefer { from, method, excluded } = rule {
                self.resolve_precedence(*from, *method, excluded, &mut rules)?;
            }
        }
        for rule in &self.class.decl.trait_rules {
            if let TraitRule::Alias { from, method, modifiers, alias } = *rule {
                let from = self.aliased_trait(from, method, alias)?;
                rules.aliases.push(Alias { from, key: method.key, modifiers, name: alias });
            }
        }
        Ok(rules)
    }

    fn resolve_precedence(
        &mut self,
        from: Symbol,
        method: Symbol,
        others: &[Symbol],
        rules: &mut TraitRules,
    ) -> Outcome<E> {
        let from = self.used_trait(from)?;
        if from.method(method.key).is_none() {
            return self
                .fail(format!("A precedence rule was defined for {from}::{method} but this method does not exist"));
        }
        for &other in others {
            let other = self.used_trait(other)?;
            if rules.excluded.contains(&(other, method.key)) {
                return self.fail(format!(
                    "Failed to evaluate a trait precedence ({method}). Method of trait {other} was defined to be \
                     excluded multiple times"
                ));
            }
            if other == from {
                return self.fail(format!(
                    "Inconsistent insteadof definition. The method {method} is to be used from {from}, but {from} is \
                     also on the exclude list"
                ));
            }
            rules.excluded.push((other, method.key));
        }
        Ok(())
    }

    fn aliased_trait(
        &mut self,
        from: Option<Symbol>,
        method: Symbol,
        alias: Option<Symbol>,
    ) -> Outcome<E, &'static Class> {
        if let Some(from) = from {
            let from = self.used_trait(from)?;
            return match from.method(method.key) {
                Some(_) => Ok(from),
                None => self.fail(format!("An alias was defined for {from}::{method} but this method does not exist")),
            };
        }
        let mut owners = self.class.traits.iter().filter(|used| used.method(method.key).is_some());
        self.fail(match (owners.next(), owners.next(), alias) {
            (Some(only), None, _) => return Ok(only),
            (Some(a), Some(b), _) => format!(
                "An alias was defined for method {method}(), which exists in both {a} and {b}. Use {a}::{method} or \
                 {b}::{method} to resolve the ambiguity"
            ),
            (None, _, Some(alias)) => {
                format!("An alias ({alias}) was defined for method {method}(), but this method does not exist")
            }
            (None, _, None) => {
                format!(
                    "The modifiers of the trait method {method}() are changed, but this method does not exist. Error"
                )
            }
        })
    }

    /// The trait that a rule names, perhaps by an alias of the class.
    fn used_trait(&mut self, name: Symbol) -> Outcome<E, &'static Class> {
        let class = self.class;
        if let Some(used) = class.traits.iter().find(|used| used.name.key == name.key) {
            return Ok(used);
        }
        match self.env.find_class(name).map_err(LinkError::Environment)?.filter(|&found| found != class) {
            None => self.fail(format!("Could not find trait {name}")),
            Some(found) if found.kind() != ClassKind::Trait => self.fail(format!(
                "Class {found} is not a trait, Only traits may be used in 'as' and 'insteadof' statements"
            )),
            Some(found) if class.traits.contains(&found) => Ok(found),
            Some(found) => self.fail(format!("Required Trait {found} wasn't added to {class}")),
        }
    }

    /// Copies either the concrete methods, which override the parent's, or the abstract ones, which those satisfy.
    pub fn use_trait_methods(&mut self, rules: &TraitRules, abstract_ones: bool) -> Outcome<E> {
        let mut imported = NameMap::default();
        for &from in &self.class.traits {
            for (&key, method) in &from.methods {
                let function = method.function;
                if is_abstract(function.modifiers) != abstract_ones {
                    continue;
                }
                let mut import = Import { from, function, name: function.name, modifiers: function.modifiers };
                for alias in rules.aliases.iter().filter(|alias| alias.from == from && alias.key == key) {
                    let modifiers = alias.apply(function.modifiers);
                    match alias.name {
                        Some(name) => self.import_method(Import { name, modifiers, ..import }, &mut imported)?,
                        None => import.modifiers = modifiers,
                    }
                }
                if !rules.excluded.contains(&(from, key)) {
                    self.import_method(import, &mut imported)?;
                }
            }
        }
        Ok(())
    }

    /// `imported` holds the trait that each method copied so far came from.
    fn import_method(&mut self, import: Import, imported: &mut NameMap<&'static Class>) -> Outcome<E> {
        let Import { from, function, name, modifiers } = import;
        let class = self.class;
        if modifiers.is_private()
            && (modifiers - function.modifiers).contains(Modifiers::FINAL)
            && name.key != CONSTRUCTOR
        {
            let message = "Private methods cannot be final as they are never overridden by other classes";
            self.warnings.push((Level::CompileWarning, message.into(), self.position()));
        }
        let Some(existing) = self.members.methods.get(&name.key).map(|method| method.function) else {
            self.add_method(function.code, name, modifiers);
            imported.insert(name.key, from);
            return Ok(());
        };
        let rival = imported.get(&name.key).copied();
        let is_same = std::ptr::eq(existing.code, function.code)
            && existing.modifiers & Modifiers::VISIBILITY == modifiers & Modifiers::VISIBILITY;
        match rival {
            Some(_) if is_same => Ok(()),
            _ if is_abstract(modifiers) => {
                let child = self.signature_of(existing);
                let child = Signature { owner: rival.unwrap_or(child.owner), ..child };
                self.check_override(child, Signature { function, owner: from, scope: class }, None).map(drop)
            }
            Some(rival) => self.fail(format!(
                "Trait method {function} has not been applied as {class}::{name}, because of collision with {rival}::{}",
                existing.name
            )),
            None => Ok(()),
        }
    }
}
