//! What a reflector reflects, and what all reflectors share.

use crate::attribute::Placed;
use hathi_runtime::builtin::registry;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassConstant, Modifiers, Property, Source, Type};
use std::cell::RefCell;
use std::fmt::Display;

pub const HOOKS: ClassHooks = ClassHooks {
    flags: ClassFlags::NOT_SERIALIZABLE.union(ClassFlags::NOT_CLONEABLE),
    write_property: Some(|vm, object, name, value| match name.bytes() {
        b"name" | b"class" if value.is_some() && object.class().properties.contains_key(name.bytes()) => {
            Err(refuse(vm, format_args!("Cannot set read-only property {}::${name}", object.class())))
        }
        _ => Ok(None),
    }),
    ..ClassHooks::NONE
};

/// For the final ones, which have no dynamic properties either.
pub const SEALED: ClassHooks = ClassHooks { flags: ClassHooks::OPAQUE.flags, ..HOOKS };

/// A function, method or closure.
#[derive(Clone)]
pub struct Func {
    pub function: &'static Function,
    pub closure: Option<Object>,
    /// The class through which a method was found.
    pub through: Option<&'static Class>,
}

impl Func {
    pub fn new(function: &'static Function, closure: Option<&Object>) -> Self {
        Self { function, closure: closure.cloned(), through: None }
    }

    pub fn method(class: &'static Class, function: &'static Function) -> Self {
        Self { function, closure: None, through: Some(class) }
    }

    /// It is the `__invoke` method of a closure, which has that closure's signature.
    pub fn is_invoke(&self) -> bool {
        self.closure.is_some() && self.through.is_some()
    }

    pub fn name(&self) -> Str {
        let magic_name = || hathi_runtime::classes::closure::target(self.closure.as_ref()?).callee.into_str();
        if self.is_invoke() {
            Str::new("__invoke")
        } else {
            magic_name().unwrap_or_else(|| self.function.name.name.into())
        }
    }

    pub fn scope(&self) -> Option<&'static Class> {
        if self.is_invoke() { self.through } else { self.function.scope }
    }

    pub fn modifiers(&self) -> Modifiers {
        if self.is_invoke() { Modifiers::PUBLIC } else { self.function.modifiers }
    }

    /// Where it stands, unless it is built in.
    pub fn source(&self) -> Option<Source> {
        Some(self.function.code.source).filter(|source| !source.file.is_empty() && !self.is_invoke())
    }

    pub fn extension(&self) -> Option<&'static str> {
        match self.function.scope {
            _ if self.is_invoke() || self.source().is_some() => None,
            Some(class) => extension_of_class(class),
            None => registry::function(&self.function.name.key).map(|builtin| registry::extension_of(builtin.origin.0)),
        }
    }
}

#[derive(Clone)]
pub struct Prop {
    /// The class through which it was found.
    pub through: &'static Class,
    pub name: Str,
    /// `None` for a dynamic one.
    pub declared: Option<&'static Property>,
}

#[derive(Clone)]
pub enum Subject {
    Class(&'static Class, Option<Object>),
    Function(Func),
    Parameter(Func, usize),
    Property(Prop),
    ClassConstant(&'static ClassConstant),
    Type(Type),
    Attribute(Placed),
    /// A global constant, by name.
    Constant(Str),
    Extension(&'static str),
    /// A generator, a fiber or a reference.
    Value(Value),
}

#[derive(Default)]
struct State(RefCell<Option<Subject>>);

impl NativeState for State {
    fn trace(&self, tracer: &mut Tracer) {
        match &*self.0.borrow() {
            Some(Subject::Class(_, object) | Subject::Function(Func { closure: object, .. }))
            | Some(Subject::Parameter(Func { closure: object, .. }, _)) => {
                object.iter().for_each(|object| tracer.object(object))
            }
            Some(Subject::Value(value)) => tracer.value(value),
            _ => {}
        }
    }
}

/// Makes a reflector reflect something, and fills in its `name` and `class`.
pub fn point(reflector: &Object, subject: Subject) {
    let (name, class): (Option<Str>, _) = match &subject {
        Subject::Class(class, _) => (Some(class.name.name.into()), None),
        Subject::Function(func) => (Some(func.name()), func.through.and(func.scope())),
        Subject::Parameter(func, index) => (Some(func.function.code.params[*index].name.into()), None),
        Subject::Property(prop) => {
            (Some(prop.name.clone()), Some(prop.declared.map_or(prop.through, |declared| declared.class)))
        }
        Subject::ClassConstant(constant) => (Some(constant.decl.name.into()), Some(constant.class)),
        Subject::Attribute(placed) => (Some(placed.attribute.name.name.into()), None),
        Subject::Constant(name) => (Some(name.clone()), None),
        Subject::Extension(name) => (Some(Str::new(name)), None),
        Subject::Type(_) | Subject::Value(_) => (None, None),
    };
    name.inspect(|name| reflector.set_slot(0, name));
    class.inspect(|class| reflector.set_slot(1, class.name.name));
    reflector.state::<State>().0.replace(Some(subject));
}

pub fn reflector(vm: &mut Vm, class: &str, subject: Subject) -> Res<Object> {
    let class = vm.builtin_class(class);
    vm.instantiate(class).inspect(|reflector| point(reflector, subject))
}

/// Fails for a reflector whose constructor never ran.
pub fn subject<T>(vm: &mut Vm, reflector: &Object, pick: impl FnOnce(Subject) -> Option<T>) -> Res<T> {
    let subject = reflector.native::<State>().and_then(|state| state.0.borrow().clone());
    subject.and_then(pick).ok_or_else(|| vm.error("Internal error: Failed to retrieve the reflection object"))
}

/// Declares a function that gets one kind of subject out of a reflector.
macro_rules! accessor {
    ($name:ident -> $type:ty, $pattern:pat => $value:expr) => {
        pub fn $name(vm: &mut Vm, reflector: &Object) -> Res<$type> {
            $crate::subject::subject(vm, reflector, |subject| if let $pattern = subject { Some($value) } else { None })
        }
    };
}
pub(crate) use accessor;

/// Declares methods without parameters, each as an expression over the VM and the subject.
macro_rules! getters {
    (|$vm:ident, $it:pat_param| $accessor:path; $($($flag:ident)? $signature:literal => $body:expr;)*) => {$(
        const _: () = {
            #[php($signature $(, $flag)?)]
            fn get(vm: &mut Vm, this: &Object) -> Res {
                let $vm = vm;
                #[allow(unused_variables, reason = "some getters need only a part of the subject")]
                let $it = $accessor($vm, this)?;
                Ok(Value::from($body))
            }
        };
    )*};
}
pub(crate) use getters;

#[php("private ReflectionFunctionAbstract::__clone(): void")]
#[php("private ReflectionParameter::__clone(): void")]
#[php("private ReflectionType::__clone(): void")]
#[php("private ReflectionClass::__clone(): void")]
#[php("private ReflectionProperty::__clone(): void")]
#[php("private ReflectionClassConstant::__clone(): void")]
#[php("private ReflectionExtension::__clone(): void")]
#[php("private ReflectionReference::__clone(): void")]
#[php("private ReflectionAttribute::__clone(): void")]
fn refuse_clone(vm: &mut Vm) -> Res<()> {
    Err(refuse(vm, "Cannot clone object using __clone()"))
}

#[cold]
pub fn refuse(vm: &mut Vm, message: impl Display) -> Unwind {
    vm.throw("ReflectionException", message)
}

/// The class of an object or a name. `code` goes into the exception.
pub fn named_class(vm: &mut Vm, value: &Value, code: i64) -> Res<&'static Class> {
    if let Some(class) = value.class() {
        return Ok(class);
    }
    let name = vm.to_str(value)?;
    vm.load_class(&name)?
        .ok_or_else(|| vm.throw_with_code("ReflectionException", format_args!("Class \"{name}\" does not exist"), code))
}

pub fn extension_of_class(class: &Class) -> Option<&'static str> {
    registry::class(&class.name.key).filter(|_| class.is_builtin).map(|class| registry::extension_of(class.module))
}

/// The namespace of a name, and the rest.
pub fn split_name(name: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'\\', name).map_or((&[], name), |at| (&name[..at], &name[at + 1..]))
}
