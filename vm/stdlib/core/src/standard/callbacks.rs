//! Calling callbacks: now, at each tick, or at shutdown.

use hathi_runtime::prelude::*;

#[php("call_user_func(callable $callback, mixed ...$args): mixed", named)]
fn call_user_func(vm: &mut Vm, call: &Call, callback: &Value, arguments: Arguments) -> Res {
    let callable = vm.callback(1, callback)?;
    match (arguments, call.named) {
        ([], None) => vm.call(&callable, []),
        ([first], None) => vm.call(&callable, [first.clone()]),
        ([first, second], None) => vm.call(&callable, [first.clone(), second.clone()]),
        ([first, second, third], None) => vm.call(&callable, [first.clone(), second.clone(), third.clone()]),
        (_, None) => vm.call_with(&callable, arguments.iter().cloned()),
        _ => vm.call_with_array(&callable, &call.arguments_from(1)),
    }
}

#[php("call_user_func_array(callable $callback, array $args): mixed")]
fn call_user_func_array(vm: &mut Vm, callback: &Value, arguments: &Array) -> Res {
    let callable = vm.callback(1, callback)?;
    vm.call_with_array(&callable, arguments)
}

#[php("forward_static_call(callable $callback, mixed ...$args): mixed")]
fn forward_static_call(vm: &mut Vm, callback: &Value, arguments: Arguments) -> Res {
    if vm.scope().is_none() {
        vm.callback(1, callback)?;
        return Err(vm.error("Cannot call forward_static_call() when no class scope is active"));
    }
    forward_static_call_array(vm, callback, &arguments.iter().collect())
}

#[php("forward_static_call_array(callable $callback, array $args): mixed")]
fn forward_static_call_array(vm: &mut Vm, callback: &Value, arguments: &Array) -> Res {
    let mut callable = vm.callback(1, callback)?;
    let called = vm.user_frame().and_then(|frame| frame.this().class());
    if let Some(called) = called.filter(|called| callable.this.as_class().is_some_and(|class| called.is_a(class))) {
        callable.this = called.into();
    }
    vm.call_with_array(&callable, arguments)
}

#[php("register_shutdown_function(callable $callback, mixed ...$args): void")]
fn register_shutdown_function(vm: &mut Vm, callback: &Value, arguments: Arguments) -> Res<()> {
    vm.callback(1, callback).map(|callable| vm.on_shutdown(callable, arguments.iter().collect()))
}

#[php("register_tick_function(callable $callback, mixed ...$args): bool")]
fn register_tick_function(vm: &mut Vm, callback: &Value, arguments: Arguments) -> Res<bool> {
    let callable = vm.callback(1, callback)?;
    vm.tick_functions().push((callable, arguments.iter().collect()));
    vm.charge_callbacks();
    Ok(true)
}

#[php("unregister_tick_function(callable $callback): void")]
fn unregister_tick_function(vm: &mut Vm, callback: &Value) -> Res<()> {
    let callable = vm.callback(1, callback)?;
    let Some(position) = vm.tick_functions().iter().position(|(known, _)| known.is_same(&callable)) else {
        return Ok(());
    };
    if vm.is_ticking(&callable) {
        return Err(vm.error("Registered tick function cannot be unregistered while it is being executed"));
    }
    vm.tick_functions().remove(position);
    Ok(())
}
