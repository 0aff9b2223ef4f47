//! The state of one link, and the order of its steps.

use crate::interfaces::InterfacePlan;
use crate::obligations::Obligation;
use crate::verify::Override;
use crate::{Environment, LinkError, Request};
use hathi_shared::{
    Attribute, Class, ClassFlags, ClassKind, IteratorMethods, Level, Magic, Members, Method, Modifiers, Name, NameMap,
    OffsetMethods, Source,
};
use std::sync::OnceLock;

pub(crate) type Outcome<E, T = ()> = Result<T, LinkError<<E as Environment>::Error>>;

#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub file: Name,
    pub line: u32,
}

impl Position {
    pub fn of(source: &Source) -> Self {
        Self { file: source.file, line: source.line }
    }

    pub fn fatal<E>(self, message: String) -> LinkError<E> {
        LinkError::Fatal { message, file: self.file, line: self.line }
    }
}

pub(crate) struct Linker<'e, E> {
    pub env: &'e mut E,
    pub class: &'static Class,
    /// Moved into the class before the obligations are settled.
    pub members: Members,
    pub obligations: Vec<Obligation>,
    /// The members with `#[\Override]` that override nothing so far.
    pub overrides: Vec<Override>,
    /// Held back to the end, since an error handler may run any code.
    pub warnings: Vec<(Level, String, Position)>,
}

/// Links a class. After an error, the class that was announced must be forgotten.
pub fn link<E: Environment>(env: &mut E, request: Request) -> Result<&'static Class, LinkError<E::Error>> {
    let Request { decl, parent, builtin, .. } = request;
    let traits = crate::trait_data::distinct_traits(env, &request)?;
    let (plan, interfaces) = InterfacePlan::new(env, request);
    let ancestors = parent.into_iter().flat_map(Class::ancestry);
    let supertypes = ancestors.chain(interfaces.iter().copied()).map(|class| class.name.key);
    let class = env.arena().alloc(Class {
        decl,
        name: decl.name,
        parent,
        supertypes: std::iter::once(decl.name.key).chain(supertypes).collect(),
        lineage: Default::default(),
        interfaces,
        traits,
        is_builtin: builtin.is_some(),
        native: builtin.and_then(|(hooks, _)| hooks).or(parent.and_then(|parent| parent.native)),
        defaults: env.arena().cache_slots(1),
        members: OnceLock::new(),
    });
    class.record_lineage();
    env.announce(class);

    let members = empty_members(class, builtin.map(|(_, flags)| flags).unwrap_or_default());
    let mut linker =
        Linker { env, class, members, obligations: Vec::new(), overrides: Vec::new(), warnings: Vec::new() };
    let outcome = linker.run(&plan);
    if matches!(outcome, Ok(()) | Err(LinkError::Fatal { .. } | LinkError::Unresolved { .. })) {
        for (level, message, at) in linker.warnings {
            env.diagnose(level, message, at.file, at.line).map_err(LinkError::Environment)?;
        }
    }
    outcome.map(|()| class)
}

impl<E: Environment> Linker<'_, E> {
    fn run(&mut self, interfaces: &InterfacePlan) -> Outcome<E> {
        self.declare_methods()?;
        self.class.decl.constants.iter().for_each(|constant| self.declare_constant(constant));
        self.class.decl.properties.iter().try_for_each(|property| self.declare_property(property))?;

        let rules = self.resolve_trait_rules()?;
        self.use_trait_methods(&rules, false)?;
        self.use_trait_constants()?;
        self.use_trait_properties()?;
        if let Some(parent) = self.class.parent {
            self.extend(parent)?;
        }
        self.use_trait_methods(&rules, true)?;
        self.implement_interfaces(interfaces)?;
        self.verify()?;

        self.members.magic = magic_methods(self.class, &self.members.methods);
        if self.members.properties.values().any(|property| property.has_hooks()) {
            self.members.flags |= ClassFlags::HAS_HOOKS;
        }
        self.class.members.get_or_init(|| std::mem::take(&mut self.members));
        self.settle_obligations()?;
        self.verify_overrides()
    }

    fn extend(&mut self, parent: &'static Class) -> Outcome<E> {
        let class = self.class;
        if parent.kind() != ClassKind::Class {
            return self.fail(format!("Class {class} cannot extend {} {parent}", parent.kind().keyword()));
        }
        if is_final(parent) {
            return self.fail(format!("Class {class} cannot extend final class {parent}"));
        }
        match (is_readonly(class), is_readonly(parent)) {
            (true, false) => self.fail(format!("Readonly class {class} cannot extend non-readonly class {parent}"))?,
            (false, true) => self.fail(format!("Non-readonly class {class} cannot extend readonly class {parent}"))?,
            _ => {}
        }
        self.inherit_properties(parent)?;
        self.verify_hooked_properties()?;
        self.inherit_constants(parent)?;
        self.inherit_methods(parent)
    }

    pub fn position(&self) -> Position {
        Position::of(&self.class.decl.source)
    }

    /// A fatal error at the class's declaration.
    pub fn fail<T>(&self, message: String) -> Outcome<E, T> {
        Err(self.position().fatal(message))
    }
}

/// The tables before any member is added. An instance starts with its parent's slots.
fn empty_members(class: &Class, mut flags: ClassFlags) -> Members {
    fn table<V>(capacity: usize) -> NameMap<V> {
        NameMap::with_capacity_and_hasher(capacity, Default::default())
    }
    let decl = class.decl;
    let none = Members::default();
    let parent = class.parent.map_or(&none, |parent| parent);
    flags |= parent.flags - ClassFlags::FORBIDS_DYNAMIC_PROPERTIES - ClassFlags::HAS_HOOKS;
    if find_attribute(&decl.attributes, "allowdynamicproperties").is_some() {
        flags |= ClassFlags::ALLOWS_DYNAMIC_PROPERTIES;
    }
    if is_readonly(class) {
        flags |= ClassFlags::FORBIDS_DYNAMIC_PROPERTIES;
    }
    if decl.kind == ClassKind::Enum {
        flags |= ClassFlags::FORBIDS_DYNAMIC_PROPERTIES | ClassFlags::NOT_CLONEABLE;
    }
    if decl.is_anonymous {
        flags |= ClassFlags::NOT_SERIALIZABLE;
    }
    Members {
        methods: table(decl.methods.len() + parent.methods.len()),
        properties: table(decl.properties.len() + parent.properties.len()),
        slots: parent.slots.clone(),
        constants: table(decl.constants.len() + parent.constants.len()),
        magic: Magic::default(),
        flags,
        ..Members::default()
    }
}

fn magic_methods(class: &Class, methods: &NameMap<Method>) -> Magic {
    let find = |key: &str| methods.get(key.as_bytes()).map(|method| method.function);
    let offsets = || {
        Some(OffsetMethods {
            exists: find("offsetexists")?,
            get: find("offsetget")?,
            set: find("offsetset")?,
            unset: find("offsetunset")?,
        })
    };
    let iterator = || {
        Some(IteratorMethods {
            rewind: find("rewind")?,
            valid: find("valid")?,
            current: find("current")?,
            key: find("key")?,
            next: find("next")?,
        })
    };
    Magic {
        offsets: class.is_a_builtin("arrayaccess").then(offsets).flatten(),
        iterator: class.is_a_builtin("iterator").then(iterator).flatten(),
        construct: find("__construct"),
        destruct: find("__destruct"),
        clone: find("__clone"),
        get: find("__get"),
        set: find("__set"),
        isset: find("__isset"),
        unset: find("__unset"),
        call: find("__call"),
        call_static: find("__callstatic"),
        invoke: find("__invoke"),
        to_string: find("__tostring"),
    }
}

pub(crate) fn is_final(class: &Class) -> bool {
    class.kind() == ClassKind::Enum || class.decl.modifiers.contains(Modifiers::FINAL)
}

pub(crate) fn is_readonly(class: &Class) -> bool {
    class.decl.modifiers.contains(Modifiers::READONLY)
}

pub(crate) fn is_abstract(modifiers: Modifiers) -> bool {
    modifiers.contains(Modifiers::ABSTRACT)
}

pub(crate) fn find_attribute<'a>(attributes: &'a [Attribute], key: &str) -> Option<&'a Attribute> {
    attributes.iter().find(|attribute| attribute.name.key == key)
}

/// The kind of a class, to start a message with.
pub(crate) fn kind_title(class: &Class) -> &'static str {
    match class.kind() {
        ClassKind::Class => "Class",
        ClassKind::Interface => "Interface",
        ClassKind::Trait => "Trait",
        ClassKind::Enum => "Enum",
    }
}

/// If `child` is less visible than `parent`, the end of the message that says so.
pub(crate) fn narrowed_access(child: Modifiers, parent: Modifiers, owner: &Class, kind: &str) -> Option<String> {
    ((child & Modifiers::VISIBILITY).bits() > (parent & Modifiers::VISIBILITY).bits()).then(|| {
        let weaker = if parent.contains(Modifiers::PUBLIC) { "" } else { " or weaker" };
        format!("must be {} (as in {kind} {owner}){weaker}", parent.visibility())
    })
}
