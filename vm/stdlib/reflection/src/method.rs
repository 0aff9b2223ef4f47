//! `ReflectionMethod`.

use crate::class::reflect_class;
use crate::describe::Text;
use crate::function::{func_of, reflect_function};
use crate::subject::*;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::Modifiers;

php_class!(
    "class ReflectionMethod extends ReflectionFunctionAbstract {
        const int IS_STATIC = 16, IS_PUBLIC = 1, IS_PROTECTED = 2, IS_PRIVATE = 4, IS_ABSTRACT = 64, IS_FINAL = 32;
        public string $class;
    }"
);

/// `object` is the instance at hand, whose `__invoke` method a closure supplies itself.
pub fn lookup_method(vm: &mut Vm, class: &'static Class, object: Option<&Object>, name: &[u8]) -> Option<Func> {
    let key = name.to_ascii_lowercase();
    if key == b"__invoke" && class == vm.image.closure_class() {
        let closure = object
            .cloned()
            .unwrap_or_else(|| vm.closure_of(Callable { callee: "__invoke".into(), this: class.into() }));
        return Some(Func { function: closure.closure_function()?, closure: Some(closure), through: Some(class) });
    }
    class.method(key).map(|function| Func::method(class, function))
}

pub fn find_method(vm: &mut Vm, class: &'static Class, object: Option<&Object>, name: &Str) -> Res<Func> {
    lookup_method(vm, class, object, name)
        .ok_or_else(|| refuse(vm, format_args!("Method {class}::{name}() does not exist")))
}

fn point_at(vm: &mut Vm, this: &Object, owner: &Value, name: Option<&Str>) -> Res<()> {
    let (owner, name) = match (name, owner.as_str()) {
        (Some(name), _) => (owner.clone(), name.clone()),
        (None, None) => return Err(vm.value_error(2, "cannot be null when argument #1 ($objectOrMethod) is an object")),
        (None, Some(path)) => match memchr::memmem::find(path, b"::") {
            Some(at) => (path.slice(0..at).into(), path.slice(at + 2..path.len())),
            None => return Err(vm.argument_error("ReflectionException", 1, "must be a valid method name")),
        },
    };
    let class = named_class(vm, &owner, 0)?;
    find_method(vm, class, owner.as_object(), &name).map(|func| point(this, Subject::Function(func)))
}

#[php("public ReflectionMethod::__construct(object|string $objectOrMethod, ?string $method = null)")]
fn construct(vm: &mut Vm, call: &Call, this: &Object, owner: &Value, name: Option<&Str>) -> Res<()> {
    if call.arguments.len() == 1 {
        vm.deprecate("Calling ReflectionMethod::__construct() with 1 argument is deprecated, use ReflectionMethod::createFromMethodName() instead")?;
    }
    point_at(vm, this, owner, name)
}

#[php("public static ReflectionMethod::createFromMethodName(string $method): static")]
fn from_name(vm: &mut Vm, call: &Call, path: &Value) -> Res<Object> {
    let reflector = vm.instantiate(call.called_class())?;
    point_at(vm, &reflector, path, None).map(|()| reflector)
}

impl Func {
    pub fn prototype(&self) -> Option<&'static Function> {
        let method = self.through.or(self.scope())?.methods.get(&self.function.name.key)?;
        method.prototype.filter(|&prototype| method.function == self.function && prototype != self.function)
    }

    pub fn is_named(&self, key: &str) -> bool {
        self.function.name.key == key && self.scope().is_some() && !self.is_invoke()
    }

    /// The call of this method on an object, which must be one that has it.
    fn on(&self, vm: &mut Vm, object: &Object) -> Res<Callable> {
        match Callable::of_object(object).filter(|_| self.is_invoke()) {
            _ if self.scope().is_some_and(|scope| !object.class().is_a(scope)) => {
                Err(refuse(vm, "Given object is not an instance of the class this method was declared in"))
            }
            closure => Ok(closure.unwrap_or_else(|| Callable::method(self.function, object))),
        }
    }
}

getters! { |vm, func| func_of;
    "public ReflectionMethod::__toString(): string" => Text::of(vm, |text| text.function(&func, ""))?;
    tentative "public ReflectionMethod::isPublic(): bool" => func.modifiers().contains(Modifiers::PUBLIC);
    tentative "public ReflectionMethod::isPrivate(): bool" => func.modifiers().is_private();
    tentative "public ReflectionMethod::isProtected(): bool" => func.modifiers().contains(Modifiers::PROTECTED);
    tentative "public ReflectionMethod::isAbstract(): bool" => func.modifiers().contains(Modifiers::ABSTRACT);
    tentative "public ReflectionMethod::isFinal(): bool" => func.modifiers().contains(Modifiers::FINAL);
    tentative "public ReflectionMethod::isConstructor(): bool" => func.is_named("__construct");
    tentative "public ReflectionMethod::isDestructor(): bool" => func.is_named("__destruct");
}

#[php("public ReflectionMethod::getClosure(?object $object = null): Closure", tentative)]
fn closure(vm: &mut Vm, this: &Object, object: Option<&Object>) -> Res<Object> {
    let func = func_of(vm, this)?;
    let callable = match object {
        _ if func.modifiers().is_static() => Callable::of(func.function),
        Some(object) => func.on(vm, object)?,
        None => return Err(vm.value_error(1, "cannot be null for non-static methods")),
    };
    Ok(vm.closure_of(callable))
}

getters! { |vm, func| func_of;
    tentative "public ReflectionMethod::getModifiers(): int" => i64::from(func.modifiers().bits());
}

#[php("public ReflectionMethod::invoke(?object $object, mixed ...$args): mixed", tentative, named)]
fn invoke(vm: &mut Vm, call: &Call, this: &Object, object: Option<&Object>) -> Res {
    invoke_args(vm, this, object, &call.arguments_from(1))
}

#[php("public ReflectionMethod::invokeArgs(?object $object = null, array $args = []): mixed", tentative)]
fn invoke_args(vm: &mut Vm, this: &Object, object: Option<&Object>, arguments: &Array) -> Res {
    let func = func_of(vm, this)?;
    let (function, modifiers) = (func.function, func.modifiers());
    let callable = match object {
        _ if modifiers.contains(Modifiers::ABSTRACT) => {
            return Err(refuse(vm, format_args!("Trying to invoke abstract method {function}()")));
        }
        _ if modifiers.is_static() => Callable { callee: function.into(), this: func.through.into() },
        Some(object) => func.on(vm, object)?,
        None => {
            return Err(refuse(vm, format_args!("Trying to invoke non static method {function}() without an object")));
        }
    };
    vm.call_with_array(&callable, arguments)
}

getters! { |vm, func| func_of;
    tentative "public ReflectionMethod::getDeclaringClass(): ReflectionClass" =>
        func.scope().map(|class| reflect_class(vm, class)).transpose()?;
    tentative "public ReflectionMethod::getPrototype(): ReflectionMethod" => match func.prototype() {
        Some(function) => reflect_function(vm, Func { function, closure: None, through: function.scope })?,
        None => {
            let class = func.through.map(Class::to_string).unwrap_or_default();
            return Err(refuse(vm, format_args!("Method {class}::{} does not have a prototype", func.name())));
        }
    };
    "public ReflectionMethod::hasPrototype(): bool" => func.prototype().is_some();
}

#[php(
    "#[Deprecated(since: '8.5', message: 'as it has no effect since PHP 8.1')] \
     public ReflectionMethod::setAccessible(bool $accessible): void",
    tentative
)]
#[php(
    "#[Deprecated(since: '8.5', message: 'as it has no effect since PHP 8.1')] \
     public ReflectionProperty::setAccessible(bool $accessible): void",
    tentative
)]
fn set_accessible() {}
