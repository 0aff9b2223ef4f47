//! `ReflectionClass`: making instances, lazy ones too.

use crate::class::{class_of, is_final};
use crate::subject::*;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::Modifiers;
use hathi_runtime::vm::LazyPlan;

const SKIP_INITIALIZATION_ON_SERIALIZE: i64 = 8;
const SKIP_DESTRUCTOR: i64 = 16;

#[php("public ReflectionClass::newInstance(mixed ...$args): object", tentative, named)]
fn new_instance(vm: &mut Vm, call: &Call, this: &Object) -> Res<Object> {
    new_instance_args(vm, this, &call.arguments_from(0))
}

#[php("public ReflectionClass::newInstanceWithoutConstructor(): object", tentative)]
fn new_bare_instance(vm: &mut Vm, this: &Object) -> Res<Object> {
    let class = class_of(vm, this)?;
    if class.is_builtin && class.native.is_some() && is_final(class) {
        let reason =
            "is an internal class marked as final that cannot be instantiated without invoking its constructor";
        return Err(refuse(vm, format_args!("Class {class} {reason}")));
    }
    vm.instantiate(class)
}

#[php("public ReflectionClass::newInstanceArgs(array $args = []): ?object", tentative)]
fn new_instance_args(vm: &mut Vm, this: &Object, arguments: &Array) -> Res<Object> {
    let class = class_of(vm, this)?;
    if let Some(reason) = ClassHooks::of(class).refuses_new {
        return Err(vm.error(reason));
    }
    let object = vm.instantiate(class)?;
    let constructed = match class.magic.construct {
        Some(method) if method.modifiers.contains(Modifiers::PUBLIC) => {
            vm.call_with_array(&Callable::method(method, &object), arguments).map(drop)
        }
        Some(_) => Err(refuse(vm, format_args!("Access to non-public constructor of class {class}"))),
        None if arguments.is_empty() => Ok(()),
        None => Err(refuse(
            vm,
            format_args!("Class {class} does not have a constructor, so you cannot pass any constructor arguments"),
        )),
    };
    constructed.inspect_err(|_| object.skip_destructor()).map(|()| object)
}

/// `position` is that of the callback, which the options follow.
fn plan(vm: &mut Vm, call: &Call, position: usize) -> Res<LazyPlan> {
    let (initializer, options) = (call.argument(position - 1), call.argument(position).as_int().unwrap_or(0));
    let callable = vm.callback(position, initializer)?;
    if options & !(SKIP_INITIALIZATION_ON_SERIALIZE | SKIP_DESTRUCTOR) != 0 {
        return Err(vm.argument_error("ReflectionException", position + 1, "contains invalid flags"));
    }
    if options & SKIP_DESTRUCTOR != 0 && position == 1 {
        return Err(vm.argument_error("ReflectionException", 2, "does not accept ReflectionClass::SKIP_DESTRUCTOR"));
    }
    let (is_proxy, stays_lazy_when_serialized) =
        (call.function.name.key.ends_with(b"proxy"), options & SKIP_INITIALIZATION_ON_SERIALIZE != 0);
    Ok(LazyPlan { initializer: initializer.clone(), callable, is_proxy, stays_lazy_when_serialized })
}

pub fn check_instance(vm: &mut Vm, class: &Class, object: &Object) -> Res<()> {
    if object.class().is_a(class) { Ok(()) } else { Err(vm.wrong_type(1, &class.to_string(), &object.peek())) }
}

fn own_instance(vm: &mut Vm, this: &Object, object: &Object) -> Res<&'static Class> {
    class_of(vm, this).and_then(|class| check_instance(vm, class, object).map(|()| class))
}

#[php("public ReflectionClass::newLazyGhost(callable $initializer, int $options = 0): object")]
#[php("public ReflectionClass::newLazyProxy(callable $factory, int $options = 0): object")]
fn new_lazy(vm: &mut Vm, call: &Call, this: &Object) -> Res<Object> {
    let (class, plan) = (class_of(vm, this)?, plan(vm, call, 1)?);
    vm.new_lazy(class, plan)
}

#[php("public ReflectionClass::resetAsLazyGhost(object $object, callable $initializer, int $options = 0): void")]
#[php("public ReflectionClass::resetAsLazyProxy(object $object, callable $factory, int $options = 0): void")]
fn reset_as_lazy(
    vm: &mut Vm,
    call: &Call,
    this: &Object,
    object: &Object,
    _initializer: &Value,
    options: i64,
) -> Res<()> {
    let (class, plan) = (own_instance(vm, this, object)?, plan(vm, call, 2)?);
    if object.awaits_initializer() {
        return Err(refuse(vm, "Object is already lazy"));
    }
    vm.reset_as_lazy(object, class, plan, options & SKIP_DESTRUCTOR == 0)
}

#[php("public ReflectionClass::initializeLazyObject(object $object): object")]
fn initialize(vm: &mut Vm, this: &Object, object: &Object) -> Res<Object> {
    own_instance(vm, this, object)?;
    vm.initialize_lazy(object)
}

#[php("public ReflectionClass::isUninitializedLazyObject(object $object): bool")]
fn is_uninitialized(vm: &mut Vm, this: &Object, object: &Object) -> Res<bool> {
    own_instance(vm, this, object).map(|_| object.awaits_initializer())
}

#[php("public ReflectionClass::markLazyObjectAsInitialized(object $object): object")]
fn mark_initialized(vm: &mut Vm, this: &Object, object: &Object) -> Res<Object> {
    own_instance(vm, this, object)?;
    vm.skip_lazy_slots(object, 0..object.slots().len())?;
    vm.initialize_lazy(object)
}

#[php("public ReflectionClass::getLazyInitializer(object $object): ?callable")]
fn lazy_initializer(vm: &mut Vm, this: &Object, object: &Object) -> Res<Option<Value>> {
    own_instance(vm, this, object).map(|_| object.lazy_plan().map(|plan| plan.initializer))
}
