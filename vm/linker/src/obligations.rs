//! The checks that may need other classes or values. Each is tried at once, and again at the end if it was undecided.

use crate::linker::{Linker, Outcome, Position, find_attribute};
use crate::signature::{Signature, type_text};
use crate::trait_data::Collision;
use crate::variance::{Scoped, Variance, Verdict};
use crate::{Environment, LinkError};
use hathi_shared::{Class, ClassConstant, CodeFlags, Initializer, Level, Name, Property, Storage, Symbol, Type};

#[derive(Clone, Copy)]
pub(crate) enum Obligation {
    Method {
        child: Signature,
        parent: Signature,
    },
    /// `ty` is the parent's type.
    Property {
        child: &'static Property,
        parent: &'static Property,
        ty: &'static Type,
    },
    /// A property of type `ty` takes all that the set hook it implements accepts.
    SetType {
        child: &'static Property,
        ty: &'static Type,
        accepted: Scoped,
    },
    /// A set hook accepts every value of its property's type.
    SetParameter {
        property: Name,
        ty: &'static Type,
        parameter: Name,
        accepted: &'static Type,
    },
    Constant {
        child: &'static ClassConstant,
        parent: Scoped,
    },
    SameType {
        collision: Collision,
        types: (&'static Type, &'static Type),
    },
    SameValue {
        collision: Collision,
        values: (&'static Initializer, &'static Initializer),
    },
}

enum Finding {
    Holds,
    /// Only a tentative return type is broken.
    Deprecated,
    Broken,
    /// With the classes that it lacks.
    Undecided(Vec<Symbol>),
}

impl<E: Environment> Linker<'_, E> {
    pub fn require(&mut self, obligation: Obligation) -> Outcome<E> {
        if self.class.is_builtin {
            return Ok(());
        }
        match self.examine(obligation, &[]) {
            Finding::Undecided(_) => self.obligations.push(obligation),
            finding => self.report(obligation, finding)?,
        }
        Ok(())
    }

    /// Autoloads every class that the undecided checks lack, then decides them.
    pub fn settle_obligations(&mut self) -> Outcome<E> {
        let obligations = std::mem::take(&mut self.obligations);
        let mut wanted: Vec<Symbol> = Vec::new();
        for &obligation in &obligations {
            let Finding::Undecided(missing) = self.examine(obligation, &[]) else { continue };
            for name in missing {
                if !wanted.iter().any(|earlier| earlier.key == name.key) {
                    wanted.push(name);
                }
            }
        }
        let mut loaded = Vec::new();
        for name in wanted {
            loaded.extend(self.env.find_class(name).map_err(LinkError::Environment)?.map(|class| (name, class)));
        }
        for obligation in obligations {
            let finding = match obligation {
                Obligation::SameValue { values: (a, b), .. } => {
                    let is_same = self.env.same_value(self.class, a, b).map_err(LinkError::Environment)?;
                    if is_same { Finding::Holds } else { Finding::Broken }
                }
                _ => self.examine(obligation, &loaded),
            };
            self.report(obligation, finding)?;
        }
        Ok(())
    }

    fn examine(&mut self, obligation: Obligation, loaded: &[(Symbol, &'static Class)]) -> Finding {
        let class = self.class;
        let mut types = Variance { env: self.env, class, loaded, missing: Vec::new() };
        let verdict = match obligation {
            Obligation::Method { child, parent } => {
                let (new, old) = (child.function.code, parent.function.code);
                let keeps_reference = !(old.flags - new.flags).contains(CodeFlags::RETURNS_REF);
                let parameters = types.parameters(child, parent).min(keeps_reference.into());
                let result = match (&new.return_type, &old.return_type) {
                    (Some(new), Some(old)) => types.subtype((new, child.scope), (old, parent.scope)),
                    (_, old) => old.is_none().into(),
                };
                match parameters {
                    _ if result != Verdict::No || !types.env.is_tentative(parent.function) => parameters.min(result),
                    Verdict::Yes => return Finding::Deprecated,
                    _ => parameters,
                }
            }
            Obligation::Property { child, parent, ty } => child.ty().map_or(Verdict::No, |own| {
                let (new, old) = ((own, child.class), (ty, parent.class));
                match PropertyVariance::of(parent) {
                    PropertyVariance::Invariant => types.equivalent(new, old),
                    PropertyVariance::Covariant => types.subtype(new, old),
                    PropertyVariance::Contravariant => types.subtype(old, new),
                }
            }),
            Obligation::SetType { child, ty, accepted } => types.subtype(accepted, (ty, child.class)),
            Obligation::SetParameter { ty, accepted, .. } => types.subtype((ty, class), (accepted, class)),
            Obligation::Constant { child, parent } => {
                child.decl.ty.as_ref().map_or(Verdict::No, |own| types.subtype((own, child.class), parent))
            }
            Obligation::SameType { types: (a, b), .. } => types.equivalent((a, class), (b, class)),
            Obligation::SameValue { .. } => Verdict::Unknown,
        };
        match verdict {
            Verdict::Yes => Finding::Holds,
            Verdict::No => Finding::Broken,
            Verdict::Unknown => Finding::Undecided(types.missing),
        }
    }

    fn report(&mut self, obligation: Obligation, finding: Finding) -> Outcome<E> {
        let at = match obligation {
            Obligation::Method { child, .. } => self.position_of(child.function),
            _ => self.position(),
        };
        match (finding, obligation) {
            (Finding::Holds, _) => Ok(()),
            (Finding::Deprecated, Obligation::Method { child, parent }) => {
                if find_attribute(&child.function.code.attributes, "returntypewillchange").is_none() {
                    let message = format!(
                        "Return type of {child} should either be compatible with {parent}, or the \
                         #[\\ReturnTypeWillChange] attribute should be used to temporarily suppress the notice"
                    );
                    self.warnings.push((Level::Deprecated, message, at));
                }
                Ok(())
            }
            (Finding::Undecided(missing), _) => {
                let message = match (obligation, missing.first()) {
                    (Obligation::Method { child, parent }, Some(name)) => format!(
                        "Could not check compatibility between {child} and {parent}, because class {name} is not available"
                    ),
                    _ => self.complaint(obligation),
                };
                let Position { file, line } = at;
                Err(LinkError::Unresolved { message, file, line })
            }
            _ => Err(at.fatal(self.complaint(obligation))),
        }
    }

    fn complaint(&self, obligation: Obligation) -> String {
        match obligation {
            Obligation::Method { child, parent } => format!("Declaration of {child} must be compatible with {parent}"),
            Obligation::Property { child, parent, ty } => {
                let relation = match PropertyVariance::of(parent) {
                    PropertyVariance::Invariant => "",
                    PropertyVariance::Covariant => "subtype of ",
                    PropertyVariance::Contravariant => "supertype of ",
                };
                let ty = type_text(ty, Some(parent.class));
                format!(
                    "Type of {}::${} must be {relation}{ty} (as in class {})",
                    child.class, child.name, parent.class
                )
            }
            Obligation::SetType { child, accepted: (ty, owner), .. } => {
                let (ty, kind) = (type_text(ty, Some(owner)), owner.kind().keyword());
                format!("Set type of {}::${} must be supertype of {ty} (as in {kind} {owner})", child.class, child.name)
            }
            Obligation::SetParameter { property, parameter, .. } => format!(
                "Type of parameter ${parameter} of hook {}::${property}::set must be compatible with property type",
                self.class
            ),
            Obligation::Constant { child, parent: (ty, owner) } => {
                let (name, ty) = (child.decl.name, type_text(ty, Some(owner)));
                format!("Type of {}::{name} must be compatible with {owner}::{name} of type {ty}", child.class)
            }
            Obligation::SameType { collision, .. } | Obligation::SameValue { collision, .. } => collision.to_string(),
        }
    }
}

/// How a redeclaration may change a property's type. Only one that cannot be both read and written allows any change.
enum PropertyVariance {
    Invariant,
    Covariant,
    Contravariant,
}

impl PropertyVariance {
    fn of(property: &Property) -> Self {
        match (property.storage, property.get, property.set) {
            (Storage::Virtual, _, None) => Self::Covariant,
            (Storage::Virtual, None, _) => Self::Contravariant,
            _ => Self::Invariant,
        }
    }
}
