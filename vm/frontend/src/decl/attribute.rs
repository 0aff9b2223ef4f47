//! Attributes, and the rules for those that PHP defines.

use crate::compiler::Compiler;
use hathi_shared::{Attribute, ClassKind, Modifiers};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Target: u8 {
        const CLASS = 1;
        const FUNCTION = 1 << 1;
        const METHOD = 1 << 2;
        const PROPERTY = 1 << 3;
        const CLASS_CONSTANT = 1 << 4;
        const PARAMETER = 1 << 5;
        const CONSTANT = 1 << 6;
    }
}

impl Target {
    fn describe(self) -> String {
        self.iter_names().map(|(name, _)| name.to_lowercase().replace('_', " ")).collect::<Vec<_>>().join(", ")
    }
}

/// Where one of PHP's own attributes may stand.
fn allowed_targets(attribute: &Attribute) -> Option<Target> {
    Some(match attribute.name.key.bytes() {
        b"attribute" | b"allowdynamicproperties" => Target::CLASS,
        b"returntypewillchange" => Target::METHOD,
        b"sensitiveparameter" => Target::PARAMETER,
        b"override" => Target::METHOD | Target::PROPERTY,
        b"deprecated" => Target::all() - Target::PROPERTY - Target::PARAMETER,
        b"nodiscard" => Target::FUNCTION | Target::METHOD,
        b"delayedtargetvalidation" => Target::all(),
        _ => return None,
    })
}

/// Whether an attribute, named in lower case, is there and in force.
pub fn has_attribute(attributes: &[Attribute], key: &str) -> bool {
    attributes.iter().any(|attribute| attribute.name.key == key && attribute.delayed_error.is_none())
}

impl Compiler<'_> {
    pub fn attributes(&mut self, written: &[php_ast::Attribute], target: Target) -> Vec<Attribute> {
        self.shared_attributes(written, target, Target::empty())
    }

    /// A promoted parameter shares its attributes with its property. Those that suit only `twin` are left out.
    pub fn shared_attributes(
        &mut self,
        written: &[php_ast::Attribute],
        target: Target,
        twin: Target,
    ) -> Vec<Attribute> {
        let mut attributes: Vec<_> = written.iter().map(|attribute| self.attribute(attribute)).collect();
        attributes.retain(|it| allowed_targets(it).is_none_or(|ok| ok.contains(target) || !ok.intersects(twin)));
        let is_delayed = has_attribute(&attributes, "delayedtargetvalidation");
        for index in 0..attributes.len() {
            let attribute = &attributes[index];
            let (name, Some(allowed)) = (attribute.name, allowed_targets(attribute)) else { continue };
            let problem = if allowed.contains(target) {
                self.misuse(&name.key, target)
            } else {
                let (target, allowed) = (target.describe(), allowed.describe());
                Some(format!("Attribute \"{name}\" cannot target {target} (allowed targets: {allowed})"))
            };
            match problem {
                Some(problem) if !is_delayed => self.fail(problem),
                problem => attributes[index].delayed_error = problem,
            }
            if attributes[index + 1..].iter().any(|other| other.name.key == name.key) {
                self.fail(format!("Attribute \"{name}\" must not be repeated"));
            }
        }
        attributes
    }

    fn attribute(&mut self, written: &php_ast::Attribute) -> Attribute {
        let mut arguments = Vec::new();
        for arg in written.args.iter() {
            let name = arg.name.as_ref().map(|name| self.name(&*name.join_parts()));
            if let Some(name) = name.filter(|_| arguments.iter().any(|(earlier, _)| *earlier == name)) {
                self.fail(format!("Duplicate named parameter ${name}"));
            }
            arguments.extend(arg.value().map(|value| (name, self.initializer(value))));
        }
        let (name, line) = (self.class_symbol(&written.name), self.source.line(written.name.span().start));
        Attribute { name, arguments, line, strict_types: self.strict_types, delayed_error: None }
    }

    /// Why an attribute that suits this kind of target does not suit this one.
    fn misuse(&self, key: &[u8], target: Target) -> Option<String> {
        if key == b"nodiscard" && self.function.is_some_and(|function| function.hook.is_some()) {
            return Some("#[\\NoDiscard] is not supported for property hooks".into());
        }
        let class = self.class_decl().filter(|_| target == Target::CLASS)?;
        let (is_plain, kind) = (class.kind == ClassKind::Class, class.kind.keyword());
        let (attribute, kind) = match key {
            b"deprecated" if class.kind != ClassKind::Trait => ("Deprecated", kind),
            b"attribute" if !is_plain => ("Attribute", kind),
            b"attribute" if class.modifiers.contains(Modifiers::ABSTRACT) => ("Attribute", "abstract class"),
            b"allowdynamicproperties" if !is_plain => ("AllowDynamicProperties", kind),
            b"allowdynamicproperties" if class.modifiers.contains(Modifiers::READONLY) => {
                ("AllowDynamicProperties", "readonly class")
            }
            _ => return None,
        };
        Some(format!("Cannot apply #[\\{attribute}] to {kind} {}", class.name))
    }
}
