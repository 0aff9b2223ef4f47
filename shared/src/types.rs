//! Declared types.

use crate::{Class, Name, Symbol, Tag};
use std::fmt;

bitflags::bitflags! {
    /// A set of types. The low bits are `1 << tag`, so testing a value is one shift.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct TypeMask: u32 {
        const UNDEF = 1 << Tag::Undef as u32;
        const NULL = 1 << Tag::Null as u32;
        const FALSE = 1 << Tag::False as u32;
        const TRUE = 1 << Tag::True as u32;
        const INT = 1 << Tag::Int as u32;
        const FLOAT = 1 << Tag::Float as u32;
        const CLASS = 1 << Tag::Class as u32;
        const FUNCTION = 1 << Tag::Function as u32;
        const STRING = 1 << Tag::Str as u32;
        const ARRAY = 1 << Tag::Array as u32;
        const OBJECT = 1 << Tag::Object as u32;
        const RESOURCE = 1 << Tag::Resource as u32;
        const REF = 1 << Tag::Ref as u32;
        const CALLABLE = 1 << 16;
        const VOID = 1 << 17;
        const NEVER = 1 << 18;
        const STATIC = 1 << 19;

        const BOOL = Self::FALSE.bits() | Self::TRUE.bits();
        const NUMBER = Self::INT.bits() | Self::FLOAT.bits();
        const SCALAR = Self::BOOL.bits() | Self::NUMBER.bits() | Self::STRING.bits();
        const MIXED = Self::NULL.bits() | Self::SCALAR.bits() | Self::ARRAY.bits() | Self::OBJECT.bits()
            | Self::RESOURCE.bits();
        const COUNTED = Self::STRING.bits() | Self::ARRAY.bits() | Self::OBJECT.bits() | Self::RESOURCE.bits()
            | Self::REF.bits();
    }
}

impl TypeMask {
    #[inline]
    pub const fn of(tag: Tag) -> Self {
        Self::from_bits_retain(1 << tag as u32)
    }

    /// The types that a built-in such as `is_int` tests for.
    pub fn tested_by(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"is_null" => Self::NULL,
            b"is_bool" => Self::BOOL,
            b"is_int" | b"is_integer" | b"is_long" => Self::INT,
            b"is_float" | b"is_double" => Self::FLOAT,
            b"is_string" => Self::STRING,
            b"is_array" => Self::ARRAY,
            b"is_object" => Self::OBJECT,
            b"is_scalar" => Self::SCALAR,
            _ => return None,
        })
    }

    #[inline]
    pub const fn has(self, tag: Tag) -> bool {
        self.bits() >> tag as u32 & 1 != 0
    }
}

const KEYWORDS: [(TypeMask, &str); 12] = [
    (TypeMask::STATIC, "static"),
    (TypeMask::CALLABLE, "callable"),
    (TypeMask::OBJECT, "object"),
    (TypeMask::ARRAY, "array"),
    (TypeMask::STRING, "string"),
    (TypeMask::INT, "int"),
    (TypeMask::FLOAT, "float"),
    (TypeMask::BOOL, "bool"),
    (TypeMask::FALSE, "false"),
    (TypeMask::TRUE, "true"),
    (TypeMask::VOID, "void"),
    (TypeMask::NEVER, "never"),
];

/// A union of built-in types and of intersections of classes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Type {
    pub mask: TypeMask,
    /// Each entry is one class or an intersection. `self` and `parent` keep those names where the class is unknown
    /// until run time: in traits and closures.
    pub classes: Vec<Vec<Symbol>>,
    /// Written as `iterable` or `?iterable`, which reflection shows. It is held as `Traversable|array`.
    pub spelled_iterable: bool,
}

impl Type {
    pub fn of(mask: TypeMask) -> Self {
        Self { mask, ..Self::default() }
    }

    /// Whether instances of a class have it. `scope` and `called` are what `self` and `static` mean, and `is_instance`
    /// says whether the class answers to a lower-case name.
    #[inline]
    pub fn admits(
        &self,
        class: &Class,
        scope: Option<&Class>,
        called: Option<&Class>,
        is_instance: impl Fn(Name) -> bool,
    ) -> bool {
        let is = |name: &Symbol| {
            is_instance(name.key) || Self::relative(*name, scope).is_some_and(|other| class.is_a(other))
        };
        self.mask.contains(TypeMask::OBJECT)
            || self.classes.iter().any(|intersection| intersection.iter().all(is))
            || self.mask.contains(TypeMask::STATIC) && called.is_some_and(|called| class.is_a(called))
            || self.mask.contains(TypeMask::CALLABLE) && (class.magic.invoke.is_some() || class.name.key == "closure")
    }

    /// The tags that a value of this type can have.
    pub fn possible_types(&self) -> TypeMask {
        let mut types = self.mask & TypeMask::MIXED;
        types.set(TypeMask::NULL, self.mask.intersects(TypeMask::NULL | TypeMask::VOID));
        if !self.classes.is_empty() || self.mask.contains(TypeMask::STATIC) {
            types |= TypeMask::OBJECT;
        }
        if self.mask.contains(TypeMask::CALLABLE) {
            types |= TypeMask::OBJECT | TypeMask::STRING | TypeMask::ARRAY;
        }
        types
    }

    /// The class that `self` or `parent` names in a scope.
    pub fn relative(name: Symbol, scope: Option<&Class>) -> Option<&Class> {
        match name.key.bytes() {
            b"self" => scope,
            b"parent" => scope?.parent,
            _ => None,
        }
    }

    /// The members of the union other than null, in the order PHP prints them.
    pub fn members(&self) -> Vec<String> {
        let is_union = self.classes.len() > 1 || !self.mask.is_empty();
        let intersection = |names: &Vec<Symbol>| {
            let text = names.iter().map(Symbol::to_string).collect::<Vec<_>>().join("&");
            if is_union && names.len() > 1 { format!("({text})") } else { text }
        };
        let mut members: Vec<String> = self.classes.iter().map(intersection).collect();
        let mut left = self.mask;
        for (mask, keyword) in KEYWORDS {
            if left.contains(mask) {
                left -= mask;
                members.push(keyword.into());
            }
        }
        members
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mask.contains(TypeMask::MIXED) {
            return f.write_str("mixed");
        }
        if let Some((_, keyword)) =
            KEYWORDS.iter().find(|(mask, _)| *mask == self.mask).filter(|_| self.classes.is_empty())
        {
            return f.write_str(keyword);
        }
        let mut members = self.members();
        if self.mask.contains(TypeMask::NULL) {
            match members.as_slice() {
                [only] if !only.contains('&') => return write!(f, "?{only}"),
                _ => members.push("null".into()),
            }
        }
        f.write_str(&members.join("|"))
    }
}
