//! Classes as they are written, before inheritance.

use crate::{Attribute, Initializer, Name, OpArray, Source, Symbol, Type, TypeMask};

bitflags::bitflags! {
    /// A member has exactly one visibility, and a set visibility only where that is narrower.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Modifiers: u16 {
        const PUBLIC = 1;
        const PROTECTED = 1 << 1;
        const PRIVATE = 1 << 2;
        const STATIC = 1 << 4;
        const FINAL = 1 << 5;
        const ABSTRACT = 1 << 6;
        const READONLY = 1 << 7;
        /// Implied by a public readonly property.
        const PROTECTED_SET = 1 << 11;
        const PRIVATE_SET = 1 << 12;

        const VISIBILITY = Self::PUBLIC.bits() | Self::PROTECTED.bits() | Self::PRIVATE.bits();
        const SET_VISIBILITY = Self::PROTECTED_SET.bits() | Self::PRIVATE_SET.bits();
    }
}

impl Modifiers {
    #[inline]
    pub fn is_static(self) -> bool {
        self.contains(Self::STATIC)
    }

    #[inline]
    pub fn is_private(self) -> bool {
        self.contains(Self::PRIVATE)
    }

    pub fn visibility(self) -> &'static str {
        match self {
            _ if self.contains(Self::PRIVATE) => "private",
            _ if self.contains(Self::PROTECTED) => "protected",
            _ => "public",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Class,
    Interface,
    Trait,
    Enum,
}

impl ClassKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Interface => "interface",
            Self::Trait => "trait",
            Self::Enum => "enum",
        }
    }
}

#[derive(Debug)]
pub struct ClassDecl {
    pub kind: ClassKind,
    /// An anonymous class is `Parent@anonymous`, a NUL byte, and `file:line$n`.
    pub name: Symbol,
    pub is_anonymous: bool,
    pub modifiers: Modifiers,
    pub parent: Option<Symbol>,
    /// As written. The linker adds `Stringable`, `UnitEnum` and `BackedEnum`.
    pub interfaces: Vec<Symbol>,
    pub traits: Vec<Symbol>,
    pub trait_rules: Vec<TraitRule>,
    /// Enum cases are among them, in source order.
    pub constants: Vec<ConstantDecl>,
    /// Promoted parameters are among them, and so are an enum's `name` and `value`, first.
    pub properties: Vec<PropertyDecl>,
    pub methods: Vec<&'static OpArray>,
    /// `INT` or `STRING` for a backed enum.
    pub backing: Option<TypeMask>,
    pub attributes: Vec<Attribute>,
    pub source: Source,
}

#[derive(Debug)]
pub enum TraitRule {
    /// `from::method insteadof excluded`.
    Prefer { from: Symbol, method: Symbol, excluded: Vec<Symbol> },
    /// `from::method as modifiers alias`.
    Alias { from: Option<Symbol>, method: Symbol, modifiers: Modifiers, alias: Option<Symbol> },
}

#[derive(Debug)]
pub struct ConstantDecl {
    pub name: Name,
    pub modifiers: Modifiers,
    pub ty: Option<Type>,
    /// For an enum case, its backing value if it has one.
    pub value: Option<Initializer>,
    pub is_case: bool,
    pub attributes: Vec<Attribute>,
    pub source: Source,
}

#[derive(Debug)]
pub struct PropertyDecl {
    pub name: Name,
    pub modifiers: Modifiers,
    pub ty: Option<Type>,
    /// As written. A literal is already checked and coerced.
    pub default: Option<Initializer>,
    pub promoted: bool,
    pub get: Option<&'static OpArray>,
    pub set: Option<&'static OpArray>,
    /// It has hooks, and none of them uses its backing value.
    pub is_virtual: bool,
    pub attributes: Vec<Attribute>,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookKind {
    Get,
    Set,
}
