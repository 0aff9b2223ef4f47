//! Declaring built-in functions, classes, constants and settings.
//!
//! ```ignore
//! #[php("str_repeat(string $string, int $times): string", pure)]
//! fn str_repeat(vm: &mut Vm, string: &Str, times: i64) -> Res<Str> { ... }
//!
//! php_class!("class Counter implements Countable { const int STEP = 1; protected int $count = 0; }");
//! #[php("final public Counter::count(): int", tentative)]
//! fn count(this: &Object) -> Value { this.slots()[0].clone() }
//! ```
//!
//! The signature is PHP's. It drives argument checks and coercion, defaults, named arguments and reflection, and is
//! parsed on first use. A default of `UNKNOWN` makes a parameter optional without a value. Attributes may precede it,
//! each followed by a space. Several `#[php]` on one function declare aliases.
//!
//! Rust parameters named `vm`, `call` and `this` get the VM, the [`Call`] and `$this`. The others take the PHP
//! parameters in order, by [`FromArgument`]; a test checks that the two agree. The result is anything that converts
//! to a [`Value`], or a [`Res`] of that.
//!
//! A function marked `pure` changes no PHP value and never looks at the call stack, unless it is given an argument by
//! reference or goes through the VM to raise, throw, print or run PHP. Native code calls it without saving any state;
//! should it do one of those, it is stopped there and run again by the interpreter. So whatever else it changes, such
//! as a cache or a last error, must bear being changed twice.

mod argument;
pub(crate) mod invoke;
pub mod registry;

pub use argument::{Arguments, Call, FromArgument, IntoResult};

use crate::{Array, Class, ClassFlags, Object, Res, Str, Value, Vm};

/// Why an object's properties are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Debug,
    ArrayCast,
    Serialize,
    Export,
    Json,
    Variables,
}

pub type Step = fn(&mut Vm, &Object, bool, bool) -> Res<Option<(Value, Value)>>;

type Hook<F> = Option<F>;

/// How a built-in class and its subclasses differ from a class written in PHP. A hook that gives `None` leaves the
/// case to the usual rules.
#[allow(clippy::type_complexity, reason = "each signature is used once, and is clearest in place")]
pub struct ClassHooks {
    pub flags: ClassFlags,
    /// Runs on each new instance, before its constructor.
    pub created: Hook<fn(&mut Vm, &Object) -> Res<()>>,
    /// Why `new` may not create one.
    pub refuses_new: Option<&'static str>,
    /// Either side may be the object. Uncomparable values give 1.
    pub compare: Hook<fn(&mut Vm, &Value, &Value) -> Res<Option<i32>>>,
    /// An arithmetic operator. Either side may be the object.
    pub operate: Hook<fn(&mut Vm, hathi_shared::BinaryOp, &Value, &Value) -> Res<Option<Value>>>,
    /// With names mangled, as [`Vm::property_table`] gives them.
    pub properties: Hook<fn(&mut Vm, &Object, Purpose) -> Res<Option<Array>>>,
    pub read_property: Hook<fn(&mut Vm, &Object, &Str) -> Res<Option<Value>>>,
    /// No value means `unset()`.
    pub write_property: Hook<fn(&mut Vm, &Object, &Str, Option<&Value>) -> Res<Option<()>>>,
    /// A reference to the element that a nested write goes into. No key means `[]`.
    pub element_ref: Hook<fn(&mut Vm, &Object, Option<&Value>) -> Res<Option<Value>>>,
    /// `isset()` of an element, where that differs from `offsetExists()`.
    pub has_element: Hook<fn(&mut Vm, &Object, &Value) -> Res<Option<bool>>>,
    /// Whether a property stands for the element of that name, in `isset()` and nested writes too.
    pub is_element: Hook<fn(&mut Vm, &Object, &Str) -> bool>,
    /// `$object[] = ...` is an error with this message, unless `offsetSet()` is overridden.
    pub refuses_append: Option<&'static str>,
    /// An iterator for `foreach` that leaves the object's own position alone.
    pub iterator: Hook<fn(&mut Vm, &Object) -> Res<Option<Object>>>,
    /// Stands for [`crate::ops::ObjectIterator::step`] while the class overrides none of the methods of `Iterator`.
    pub step: Hook<Step>,
    /// The object that takes the calls of methods which this one lacks.
    pub delegate: Hook<fn(&Object) -> Option<Object>>,
    /// Throws its own error for a method that cannot be called.
    pub missing_method: Hook<fn(&mut Vm, &Object) -> crate::Unwind>,
}

impl ClassHooks {
    pub const NONE: Self = Self {
        flags: ClassFlags::empty(),
        created: None,
        refuses_new: None,
        compare: None,
        operate: None,
        properties: None,
        read_property: None,
        write_property: None,
        element_ref: None,
        has_element: None,
        is_element: None,
        refuses_append: None,
        iterator: None,
        step: None,
        delegate: None,
        missing_method: None,
    };

    /// For a class whose instances are only their native state.
    pub const OPAQUE: Self = Self {
        flags: ClassFlags::FORBIDS_DYNAMIC_PROPERTIES
            .union(ClassFlags::NOT_SERIALIZABLE)
            .union(ClassFlags::NOT_CLONEABLE),
        ..Self::NONE
    };

    /// Its flags, with those that follow from its hooks.
    pub(crate) fn class_flags(&self) -> ClassFlags {
        let intercepts = self.read_property.is_some() || self.write_property.is_some();
        self.flags | if intercepts { ClassFlags::INTERCEPTS_PROPERTIES } else { ClassFlags::empty() }
    }

    #[inline]
    pub fn of(class: &Class) -> &'static Self {
        class.native.and_then(|native| native.downcast_ref()).unwrap_or(&Self::NONE)
    }
}

/// Declares a class, interface or enum by its PHP source, and optionally its [`ClassHooks`].
///
/// Methods with a Rust body are declared by `#[php]`. Those in the source are abstract, and their return types are
/// tentative unless the source starts with `/*strict*/`.
#[macro_export]
macro_rules! php_class {
    ($source:expr $(,)?) => { $crate::php_class!(@declare $source, None); };
    ($source:expr, $hooks:expr $(,)?) => { $crate::php_class!(@declare $source, Some(&$hooks)); };
    (@declare $source:expr, $hooks:expr) => {
        $crate::register!(CLASSES, BuiltinClass { source: $source, hooks: $hooks, module: module_path!() });
    };
}

/// Declares global constants: `php_constants! { SORT_ASC: i64 = 4; PHP_EOL: &str = "\n"; }`. Each is a Rust constant
/// too. One followed by `, deprecated "since 8.4"` says so when it is used.
#[macro_export]
macro_rules! php_constants {
    ($($name:ident: $type:ty = $value:expr $(, deprecated $note:literal)?;)*) => {
        $(pub const $name: $type = $value;)*
        $crate::register!(CONSTANTS, ConstantGroup {
            module: module_path!(),
            constants: &[$(BuiltinConstant {
                name: stringify!($name),
                value: || $name.into(),
                deprecation: concat!($($note)?),
            }),*],
        });
    };
}

/// Declares an ini setting: its name, its default, and optionally a check that also applies a new value. One marked
/// `fixed` cannot be changed by a script.
#[macro_export]
macro_rules! php_ini {
    (@declare $is_fixed:literal, $name:literal, $default:expr) => {
        $crate::php_ini!(@declare $is_fixed, $name, $default, |_, _| Ok(true));
    };
    (@declare $is_fixed:literal, $name:literal, $default:expr, $apply:expr) => {
        $crate::register!(SETTINGS, Setting {
            name: $name,
            default: $default,
            is_fixed: $is_fixed,
            apply: $apply,
            module: module_path!(),
        });
    };
    (fixed $name:literal = $($rest:expr),+) => { $crate::php_ini!(@declare true, $name, $($rest),+); };
    ($name:literal = $($rest:expr),+) => { $crate::php_ini!(@declare false, $name, $($rest),+); };
}

/// Names the extension that the built-ins of this module, and of the modules inside it, belong to.
#[macro_export]
macro_rules! php_extension {
    ($name:literal) => {
        $crate::register!(EXTENSIONS, Extension { name: $name, module: module_path!() });
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! register {
    ($slice:ident, $type:ident $fields:tt) => {
        const _: () = {
            use $crate::builtin::registry::*;
            #[allow(unsafe_code)]
            #[linkme::distributed_slice($slice)]
            #[linkme(crate = linkme)]
            static ITEM: $type = $type $fields;
        };
    };
}
