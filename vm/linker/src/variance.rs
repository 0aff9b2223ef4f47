//! Subtyping between declared types. It never autoloads: it notes the classes that it lacks.

use crate::Environment;
use crate::linker::is_final;
use crate::signature::Signature;
use hathi_shared::{Class, ClassDecl, Symbol, Type, TypeMask};

/// A type, and the class that `self` means in it.
pub(crate) type Scoped = (&'static Type, &'static Class);

/// Ordered so that "and" is the minimum and "or" the maximum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    No,
    Unknown,
    Yes,
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

fn any(verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    let mut best = Verdict::No;
    for verdict in verdicts {
        best = best.max(verdict);
        if best == Verdict::Yes {
            break;
        }
    }
    best
}

fn all(mut verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    verdicts.try_fold(Verdict::Yes, |worst, next| (next != Verdict::No).then(|| worst.min(next))).unwrap_or(Verdict::No)
}

/// The class that a name in a type stands for.
pub(crate) fn resolve(name: Symbol, scope: &Class) -> Symbol {
    match scope.parent {
        _ if name.key == "self" => scope.name,
        Some(parent) if name.key == "parent" => parent.name,
        _ => name,
    }
}

#[derive(Clone, Copy)]
enum Known {
    Linked(&'static Class),
    Pending(&'static ClassDecl),
}

impl Known {
    fn name(self) -> Symbol {
        match self {
            Self::Linked(class) => class.name,
            Self::Pending(decl) => decl.name,
        }
    }
}

pub(crate) struct Variance<'a, E> {
    pub env: &'a mut E,
    /// The class being linked.
    pub class: &'static Class,
    /// The classes that were autoloaded for this link, by the names that asked for them.
    pub loaded: &'a [(Symbol, &'static Class)],
    /// The unavailable classes of the checks that came out unknown, in the order that PHP autoloads them.
    pub missing: Vec<Symbol>,
}

impl<E: Environment> Variance<'_, E> {
    /// Whether `child` takes every call that `parent` takes.
    pub fn parameters(&mut self, child: Signature, parent: Signature) -> Verdict {
        let (new, old) = (child.function.code, parent.function.code);
        if new.required_params > old.required_params || (old.is_variadic() && !new.is_variadic()) {
            return Verdict::No;
        }
        all((0..new.params.len().max(old.params.len())).map(|index| {
            match (new.param_for(index), old.param_for(index)) {
                (_, None) => Verdict::Yes,
                (Some(new), Some(old)) if new.by_ref == old.by_ref => match (&new.ty, &old.ty) {
                    (Some(new), Some(old)) => self.subtype((old, parent.scope), (new, child.scope)),
                    (new, _) => new.as_ref().is_none_or(|ty| ty.mask.contains(TypeMask::MIXED)).into(),
                },
                _ => Verdict::No,
            }
        }))
    }

    pub fn equivalent(&mut self, a: Scoped, b: Scoped) -> Verdict {
        // Like PHP, this takes a lone `self` in both as the same type, whatever the scopes.
        if a.0 == b.0 && a.0.classes.len() <= 1 {
            return Verdict::Yes;
        }
        self.subtype(a, b).min(self.subtype(b, a))
    }

    pub fn subtype(&mut self, sub: Scoped, sup: Scoped) -> Verdict {
        let ((ty, scope), mask) = (sub, sup.0.mask);
        if mask.contains(TypeMask::MIXED) {
            return (!ty.mask.contains(TypeMask::VOID)).into();
        }
        let added = ty.mask - mask - TypeMask::NEVER;
        if !(added.is_empty() || (added == TypeMask::STATIC && self.permits_static(sup, scope))) {
            return Verdict::No;
        }
        let verdict = all(ty.classes.iter().map(|names| self.intersection_within(names, scope, sup)));
        if verdict == Verdict::Unknown {
            for (ty, scope) in [sub, sup] {
                for name in ty.classes.iter().flatten().map(|&name| resolve(name, scope)) {
                    if self.lookup(name).is_none() {
                        self.missing.push(name);
                    }
                }
            }
        }
        verdict
    }

    /// Every supertype of `class` is loaded, so this is never unknown.
    fn permits_static(&mut self, (ty, scope): Scoped, class: &'static Class) -> bool {
        let mut is_supertype = |&name: &Symbol| {
            let name = resolve(name, scope);
            class.has_supertype(name.key)
                || self.lookup(name).is_some_and(|found| class.has_supertype(found.name().key))
        };
        ty.mask.contains(TypeMask::OBJECT) || ty.classes.iter().any(|names| names.iter().all(&mut is_supertype))
    }

    /// Whether an object that is of all these classes is of the type.
    fn intersection_within(&mut self, names: &[Symbol], scope: &'static Class, (ty, ty_scope): Scoped) -> Verdict {
        let names = || names.iter().map(|&name| resolve(name, scope));
        let is_named = |wanted: &Symbol| names().any(|name| name.key == resolve(*wanted, ty_scope).key);
        if ty.classes.iter().any(|wanted| wanted.iter().all(is_named)) {
            return Verdict::Yes;
        }
        let by_keyword = any(names().map(|name| self.class_within_keywords(name, scope, ty.mask)));
        let by_class = ty.classes.iter().map(|wanted| {
            all(wanted.iter().map(|&wanted| any(names().map(|name| self.subclass(name, resolve(wanted, ty_scope))))))
        });
        any(std::iter::once(by_keyword).chain(by_class))
    }

    /// `object` holds every class, `callable` holds `Closure`, and `static` holds a final class's own name.
    fn class_within_keywords(&mut self, name: Symbol, scope: &Class, mask: TypeMask) -> Verdict {
        let holds_scope = mask.contains(TypeMask::STATIC) && is_final(scope);
        if !holds_scope && !mask.intersects(TypeMask::OBJECT | TypeMask::CALLABLE) {
            return Verdict::No;
        }
        let Some(key) = self.lookup(name).map(|class| class.name().key) else { return Verdict::Unknown };
        Verdict::from(
            mask.contains(TypeMask::OBJECT)
                || (mask.contains(TypeMask::CALLABLE) && key == "closure")
                || (holds_scope && key == scope.name.key),
        )
    }

    fn subclass(&mut self, sub: Symbol, sup: Symbol) -> Verdict {
        if sub.key == sup.key {
            return Verdict::Yes;
        }
        match self.lookup(sub) {
            Some(Known::Linked(class)) if class.has_supertype(sup.key) => Verdict::Yes,
            Some(sub) => self.lookup(sup).map_or(Verdict::Unknown, |sup| self.inherits(sub, sup.name()).into()),
            None => Verdict::Unknown,
        }
    }

    /// Pending declarations are followed by name, and may form a cycle.
    fn inherits(&mut self, class: Known, ancestor: Symbol) -> bool {
        let mut reached = vec![class];
        let mut next = 0;
        while let Some(&class) = reached.get(next) {
            next += 1;
            match class {
                Known::Linked(class) if class.has_supertype(ancestor.key) => return true,
                Known::Linked(_) => {}
                Known::Pending(decl) if decl.name.key == ancestor.key => return true,
                Known::Pending(decl) => {
                    for base in decl.parent.iter().chain(&decl.interfaces).filter_map(|&name| self.lookup(name)) {
                        if !reached.iter().any(|seen| seen.name().key == base.name().key) {
                            reached.push(base);
                        }
                    }
                }
            }
        }
        false
    }

    fn lookup(&mut self, name: Symbol) -> Option<Known> {
        let autoloaded = || self.loaded.iter().find(|(asked, _)| asked.key == name.key).map(|&(_, class)| class);
        let linked = self.class.ancestry().find(|class| class.name.key.is(name.key));
        match linked.or_else(|| self.env.loaded_class(name)).or_else(autoloaded) {
            Some(class) => Some(Known::Linked(class)),
            None => self.env.pending_declaration(name).map(Known::Pending),
        }
    }
}
