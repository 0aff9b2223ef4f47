//! The list of a class's traits, and copying their constants and properties.

use crate::linker::{Linker, Outcome, Position, find_attribute, is_readonly};
use crate::obligations::Obligation;
use crate::{Environment, LinkError, Request};
use hathi_shared::{Attribute, Class, ClassKind, Initializer, Level, Literal, Modifiers, Name, PropertyDecl, Type};
use std::fmt;

/// Two definitions of a constant or property that must agree.
#[derive(Clone, Copy)]
pub(crate) struct Collision {
    class: &'static Class,
    first: &'static Class,
    second: &'static Class,
    name: Name,
    is_property: bool,
}

impl fmt::Display for Collision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { class, first, second, name, is_property } = self;
        let member = if *is_property { "property ($" } else { "constant (" };
        write!(
            f,
            "{first} and {second} define the same {member}{name}) in the composition of {class}. However, the \
             definition differs and is considered incompatible. Class was composed"
        )
    }
}

/// What two colliding members must have in common.
struct Definition {
    modifiers: Modifiers,
    ty: Option<&'static Type>,
    value: Option<&'static Initializer>,
}

impl Definition {
    fn of_property(decl: &'static PropertyDecl) -> Self {
        static NULL: Initializer = Initializer::Literal(Literal::Null);
        Self {
            modifiers: decl.modifiers & (Modifiers::VISIBILITY | Modifiers::STATIC | Modifiers::READONLY),
            ty: decl.ty.as_ref(),
            value: decl.default.as_ref().or(decl.ty.is_none().then_some(&NULL)),
        }
    }
}

/// The traits without repeats. Raises the deprecation of each that has one.
pub(crate) fn distinct_traits<E: Environment>(env: &mut E, request: &Request) -> Outcome<E, Vec<&'static Class>> {
    let (name, at) = (request.decl.name, Position::of(&request.decl.source));
    let mut traits = Vec::with_capacity(request.traits.len());
    for &used in &request.traits {
        if used.kind() != ClassKind::Trait {
            return Err(at.fatal(format!("{name} cannot use {used} - it is not a trait")));
        }
        if let Some(attribute) = find_attribute(&used.decl.attributes, "deprecated") {
            let details = deprecation_details(env, used, attribute).map_err(LinkError::Environment)?;
            let message = format!("Trait {used} used by {name} is deprecated{details}");
            env.diagnose(Level::UserDeprecated, message, at.file, at.line).map_err(LinkError::Environment)?;
        }
        if !traits.contains(&used) {
            traits.push(used);
        }
    }
    Ok(traits)
}

fn deprecation_details<E: Environment>(
    env: &mut E,
    scope: &'static Class,
    attribute: &'static Attribute,
) -> Result<String, E::Error> {
    let mut details = String::new();
    for (position, parameter, prefix) in [(1, "since", " since "), (0, "message", ", ")] {
        let mut arguments = attribute.arguments.iter().enumerate();
        let argument = arguments.find(|(index, (name, _))| name.map_or(*index == position, |name| name == parameter));
        if let Some((_, (_, value))) = argument
            && let Some(text) = env.text_value(scope, value)?.filter(|text| !text.is_empty())
        {
            details.extend([prefix, &text]);
        }
    }
    Ok(details)
}

impl<E: Environment> Linker<'_, E> {
    pub fn use_trait_constants(&mut self) -> Outcome<E> {
        let class = self.class;
        for (index, &second) in class.traits.iter().enumerate() {
            for (&name, constant) in &second.constants {
                let Some(existing) = self.members.constants.get(&name) else {
                    self.declare_constant(constant.decl);
                    continue;
                };
                if existing.decl.is_case {
                    return self.fail(format!(
                        "Cannot use trait {second}, because {second}::{name} conflicts with enum case {class}::{name}"
                    ));
                }
                let earlier = class.traits[..index].iter().find(|used| used.constants.contains_key(&name));
                let collision = Collision { class, first: earlier.unwrap_or(&class), second, name, is_property: false };
                let definitions = [existing.decl, constant.decl].map(|decl| Definition {
                    modifiers: decl.modifiers & (Modifiers::VISIBILITY | Modifiers::FINAL),
                    ty: decl.ty.as_ref(),
                    value: decl.value.as_ref(),
                });
                self.reconcile(collision, definitions)?;
            }
        }
        Ok(())
    }

    pub fn use_trait_properties(&mut self) -> Outcome<E> {
        let class = self.class;
        for (index, &second) in class.traits.iter().enumerate() {
            for (&name, property) in &second.properties {
                let Some(existing) = self.members.properties.get(&name) else {
                    if is_readonly(class) && !property.is_readonly() {
                        return self.fail(format!(
                            "Readonly class {class} cannot use trait with a non-readonly property {second}::${name}"
                        ));
                    }
                    self.declare_property(property.decl)?;
                    continue;
                };
                let earlier = class.traits[..index].iter().find(|used| used.properties.contains_key(&name));
                let first = earlier.unwrap_or(&class);
                if existing.has_hooks() || property.has_hooks() {
                    return self.fail(format!(
                        "{first} and {second} define the same hooked property (${name}) in the composition of {class}. \
                         Conflict resolution between hooked properties is currently not supported. Class was composed"
                    ));
                }
                let definitions = [existing.decl, property.decl].map(Definition::of_property);
                self.reconcile(Collision { class, first, second, name, is_property: true }, definitions)?;
            }
        }
        Ok(())
    }

    fn reconcile(&mut self, collision: Collision, [a, b]: [Definition; 2]) -> Outcome<E> {
        if a.modifiers != b.modifiers || a.ty.is_some() != b.ty.is_some() || a.value.is_some() != b.value.is_some() {
            return self.fail(collision.to_string());
        }
        if let Some(types) = a.ty.zip(b.ty) {
            self.require(Obligation::SameType { collision, types })?;
        }
        if let Some(values) = a.value.zip(b.value).filter(|&(a, b)| !std::ptr::eq(a, b)) {
            self.require(Obligation::SameValue { collision, values })?;
        }
        Ok(())
    }
}
