//! Linked classes. They hold no PHP values: constants, defaults and statics are evaluated by each VM.

use crate::{
    CacheSlot, ClassDecl, ClassKind, ConstantDecl, Function, Modifiers, Name, NameMap, PropertyDecl, Symbol, Type,
};
use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Dereferences to its [`Members`], which are set once linking has succeeded.
pub struct Class {
    pub decl: &'static ClassDecl,
    pub name: Symbol,
    pub parent: Option<&'static Class>,
    /// All of them, inherited ones too, in the order that PHP lists them.
    pub interfaces: Vec<&'static Class>,
    pub traits: Vec<&'static Class>,
    /// The keys of itself, its ancestors and its interfaces.
    pub supertypes: Vec<Name>,
    /// The same for native code, once [`Self::record_lineage`] has run.
    pub lineage: Lineage,
    pub is_builtin: bool,
    /// The runtime's hooks for the nearest built-in ancestor that has any.
    pub native: Option<&'static (dyn Any + Send + Sync)>,
    /// Where a VM keeps its evaluated property defaults.
    pub defaults: CacheSlot,
    pub members: OnceLock<Members>,
}

/// Answers most questions about a class's supertypes in one load. It is written before the class is shared.
#[derive(Default)]
#[repr(C)]
pub struct Lineage {
    /// The addresses of its root class and of each one below that, down to itself, as far as there is room.
    pub classes: [AtomicUsize; Self::DEPTH],
    /// The [`Self::bit`] of each supertype.
    pub filter: AtomicU64,
}

impl Lineage {
    pub const DEPTH: usize = 8;

    #[inline]
    pub fn bit(key: Name) -> u64 {
        1 << (key.key_hash() % u64::BITS)
    }
}

#[derive(Default)]
pub struct Members {
    /// By lower-case name, inherited private ones too.
    pub methods: NameMap<Method>,
    /// Instance and static, inherited private ones too unless redeclared.
    pub properties: NameMap<&'static Property>,
    /// The property in each slot of an instance.
    pub slots: Vec<&'static Property>,
    pub constants: NameMap<&'static ClassConstant>,
    pub magic: Magic,
    pub flags: ClassFlags,
    /// The runtime's immortal map from the mangled name of each slot, made on first use.
    pub property_shape: OnceLock<crate::RawValue>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ClassFlags: u16 {
        /// It or an ancestor has `#[\AllowDynamicProperties]`, so creating one is not deprecated.
        const ALLOWS_DYNAMIC_PROPERTIES = 1;
        /// Creating a dynamic property is an error.
        const FORBIDS_DYNAMIC_PROPERTIES = 1 << 1;
        const HAS_HOOKS = 1 << 2;
        const NOT_SERIALIZABLE = 1 << 3;
        const NOT_CLONEABLE = 1 << 4;
        /// Its built-in part may take over any access to a property.
        const INTERCEPTS_PROPERTIES = 1 << 5;
        /// Its built-in `ArrayAccess` methods stand for the list that [`crate::layout::ObjectExtra`] has.
        const HAS_ITEMS = 1 << 6;
    }
}

/// The methods that the engine calls by itself.
#[derive(Clone, Copy, Default)]
pub struct Magic {
    pub construct: Option<&'static Function>,
    pub destruct: Option<&'static Function>,
    pub clone: Option<&'static Function>,
    pub get: Option<&'static Function>,
    pub set: Option<&'static Function>,
    pub isset: Option<&'static Function>,
    pub unset: Option<&'static Function>,
    pub call: Option<&'static Function>,
    pub call_static: Option<&'static Function>,
    pub invoke: Option<&'static Function>,
    pub to_string: Option<&'static Function>,
    /// If it implements `ArrayAccess`.
    pub offsets: Option<OffsetMethods>,
    /// If it implements `Iterator`.
    pub iterator: Option<IteratorMethods>,
}

#[derive(Clone, Copy)]
pub struct OffsetMethods {
    pub exists: &'static Function,
    pub get: &'static Function,
    pub set: &'static Function,
    pub unset: &'static Function,
}

#[derive(Clone, Copy)]
pub struct IteratorMethods {
    pub rewind: &'static Function,
    pub valid: &'static Function,
    pub current: &'static Function,
    pub key: &'static Function,
    pub next: &'static Function,
}

#[derive(Clone, Copy)]
pub struct Method {
    pub function: &'static Function,
    /// The topmost method that it overrides or implements. Its class decides who may call a protected method.
    pub prototype: Option<&'static Function>,
}

pub struct Property {
    pub decl: &'static PropertyDecl,
    pub name: Name,
    /// Its name as array casts show it: `\0*\0name` if protected, `\0Class\0name` if private.
    pub mangled: Name,
    /// The class that declares it, or uses the trait that does.
    pub class: &'static Class,
    /// The topmost class that declares it. This decides who may use a protected property.
    pub root: &'static Class,
    pub modifiers: Modifiers,
    pub storage: Storage,
    /// Its own hooks, or else inherited ones.
    pub get: Option<&'static Function>,
    pub set: Option<&'static Function>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Slot(u32),
    /// Where a VM keeps the variable.
    Static(CacheSlot),
    Virtual,
}

pub struct ClassConstant {
    pub decl: &'static ConstantDecl,
    /// The class that declares it, or uses the trait that does.
    pub class: &'static Class,
    /// Where a VM keeps its value.
    pub value: CacheSlot,
}

impl Property {
    #[inline]
    pub fn ty(&self) -> Option<&'static Type> {
        self.decl.ty.as_ref()
    }

    #[inline]
    pub fn has_hooks(&self) -> bool {
        self.get.is_some() || self.set.is_some()
    }

    #[inline]
    pub fn is_readonly(&self) -> bool {
        self.modifiers.contains(Modifiers::READONLY)
    }

    pub fn is_readable_from(&self, scope: Option<&Class>) -> bool {
        is_visible(self.modifiers, self.class, self.root, scope)
    }

    /// Whether the set visibility lets `scope` write a property that it can read.
    pub fn is_writable_from(&self, scope: Option<&Class>) -> bool {
        let visibility = match self.modifiers {
            modifiers if modifiers.contains(Modifiers::PRIVATE_SET) => Modifiers::PRIVATE,
            modifiers if modifiers.contains(Modifiers::PROTECTED_SET) => Modifiers::PROTECTED,
            _ => return true,
        };
        is_visible(visibility, self.class, self.root, scope)
    }
}

impl Method {
    pub fn is_callable_from(&self, scope: Option<&Class>) -> bool {
        let Some(class) = self.function.scope else { return true };
        let root = self.prototype.and_then(|prototype| prototype.scope).unwrap_or(class);
        is_visible(self.function.modifiers, class, root, scope)
    }
}

/// Whether code in `scope` may use a member that `class` declares and `root` declared first.
pub fn is_visible(modifiers: Modifiers, class: &Class, root: &Class, scope: Option<&Class>) -> bool {
    match scope {
        _ if modifiers.contains(Modifiers::PUBLIC) => true,
        None => false,
        Some(scope) if modifiers.is_private() => scope == class,
        Some(scope) => scope.is_a(root) || root.is_a(scope),
    }
}

/// The result of looking a member up from some scope.
#[derive(Clone, Copy)]
pub enum Lookup<T> {
    Found(T),
    Hidden(T),
    Missing,
}

impl Class {
    #[inline]
    pub fn kind(&self) -> ClassKind {
        self.decl.kind
    }

    /// Whether it is `other`, extends it or implements it.
    #[inline]
    pub fn is_a(&self, other: &Class) -> bool {
        self == other || self.has_supertype(other.name.key)
    }

    /// Like [`Self::is_a`], by a lower-case name of the same arena. It knows nothing of `class_alias()`.
    #[inline]
    pub fn has_supertype(&self, key: Name) -> bool {
        self.lineage.filter.load(Relaxed) & Lineage::bit(key) != 0
            && self.supertypes.iter().any(|supertype| supertype.is(key))
    }

    pub fn record_lineage(&'static self) {
        let ancestry: Vec<_> = self.ancestry().collect();
        for (slot, &class) in self.lineage.classes.iter().zip(ancestry.iter().rev()) {
            slot.store(std::ptr::from_ref(class) as usize, Relaxed);
        }
        self.lineage.filter.store(self.supertypes.iter().fold(0, |bits, &key| bits | Lineage::bit(key)), Relaxed);
    }

    /// Like [`Self::is_a`], by the lower-case name of a built-in class.
    pub fn is_a_builtin(&self, key: &str) -> bool {
        self.supertypes.iter().any(|supertype| *supertype == key)
    }

    /// Itself, then its parents.
    pub fn ancestry(&'static self) -> impl Iterator<Item = &'static Class> {
        std::iter::successors(Some(self), |class| class.parent)
    }

    /// Whether `$object[$index]` simply means one of its items.
    #[inline]
    pub fn has_plain_items(&self) -> bool {
        let are_builtin = |it: OffsetMethods| [it.exists, it.get, it.set].iter().all(|method| method.builtin.is_some());
        self.flags.contains(ClassFlags::HAS_ITEMS) && self.magic.offsets.is_some_and(are_builtin)
    }

    pub fn is_instantiable(&self) -> bool {
        self.kind() == ClassKind::Class && !self.decl.modifiers.contains(Modifiers::ABSTRACT)
    }

    /// The method with a lower-case name, whatever its visibility.
    pub fn method(&self, key: impl AsRef<[u8]>) -> Option<&'static Function> {
        self.methods.get(key.as_ref()).map(|method| method.function)
    }

    /// The method that `$object->key()` means in `scope`, where a private method of the scope comes first.
    pub fn find_method(&self, key: &[u8], scope: Option<&Class>) -> Lookup<&'static Function> {
        let Some(method) = self.methods.get(key) else { return Lookup::Missing };
        if let Some(scope) = scope.filter(|&scope| method.function.scope != Some(scope) && self.is_a(scope))
            && let Some(own) = scope.method(key).filter(|own| own.modifiers.is_private() && own.scope == Some(scope))
        {
            return Lookup::Found(own);
        }
        if method.is_callable_from(scope) { Lookup::Found(method.function) } else { Lookup::Hidden(method.function) }
    }

    /// The property that `$object->name` means in `scope`, where a private property of the scope comes first.
    pub fn find_property(&self, name: &[u8], scope: Option<&Class>) -> Lookup<&'static Property> {
        let Some(&property) = self.properties.get(name) else { return Lookup::Missing };
        if let Some(scope) = scope.filter(|&scope| property.class != scope && self.is_a(scope))
            && let Some(&own) = scope.properties.get(name)
            && own.modifiers.is_private()
            && own.class == scope
            && (!own.modifiers.is_static() || property.modifiers.is_static())
        {
            return Lookup::Found(own);
        }
        match property {
            _ if property.is_readable_from(scope) => Lookup::Found(property),
            _ if property.modifiers.is_private() && property.class != self => Lookup::Missing,
            _ => Lookup::Hidden(property),
        }
    }
}

impl Deref for Class {
    type Target = Members;

    /// A class that is still being linked has no members.
    #[inline]
    fn deref(&self) -> &Members {
        static NONE: OnceLock<Members> = OnceLock::new();
        self.members.get().unwrap_or_else(|| NONE.get_or_init(Members::default))
    }
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.name, f)
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.name, f)
    }
}
