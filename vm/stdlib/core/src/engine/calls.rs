//! Functions that act on the running call, and language constructs that are also functions.

use hathi_runtime::prelude::*;
use hathi_runtime::shared::{CodeFlags, CodeKind};
use hathi_runtime::vm::Pending;

#[php("exit(string|int $status = 0): never")]
#[php("die(string|int $status = 0): never")]
fn exit(vm: &mut Vm, status: &Value) -> Res<()> {
    match status.view() {
        View::Str(text) => vm.echo(text)?,
        _ => vm.exit_status = status.as_int().unwrap_or(0) as u8,
    }
    Err(vm.unwind(Pending::Exit))
}

#[php("clone(object $object, array $withProperties = []): object")]
fn clone(vm: &mut Vm, object: &Object, properties: &Array) -> Res<Object> {
    let access = vm.user_frame().map_or(Access::PUBLIC, Access::of);
    vm.check_clone_visibility(object.class(), access.scope)?;
    vm.clone_object(object, |vm, copy| {
        for (key, value) in properties.iter_with_refs() {
            if value.tag() == Tag::Ref && value.refcount() > 1 {
                return Err(vm.error("Cannot assign by reference when cloning with updated properties"));
            }
            vm.write_property(copy, &key.to_str(), value.plain().owned(), Access::from_scope(access.scope))?;
        }
        Ok(())
    })
}

/// The positional arguments of the calling function.
fn caller_arguments(vm: &mut Vm, call: &Call, otherwise: &str) -> Res<Array> {
    let by_name = vm.caller_by_name(CodeFlags::READS_ARGUMENTS);
    let frame = by_name.or_else(|| vm.user_frame()).filter(|frame| frame.function().code.kind != CodeKind::Script);
    let frame = frame.ok_or_else(|| vm.error(format_args!("{}() {otherwise}", call.function)))?;
    if by_name.is_none() {
        vm.check_called_by_name()?;
    }
    let arguments = frame.arguments();
    if arguments.is_list() {
        return Ok(arguments);
    }
    Ok(arguments.iter().filter(|(key, _)| matches!(key, Key::Int(_))).map(|(_, value)| value).collect())
}

#[php("func_num_args(): int", scoped)]
fn func_num_args(vm: &mut Vm, call: &Call) -> Res<usize> {
    Ok(caller_arguments(vm, call, "must be called from a function context")?.len())
}

#[php("func_get_arg(int $position): mixed", scoped)]
fn func_get_arg(vm: &mut Vm, call: &Call, position: i64) -> Res {
    if position < 0 {
        return Err(vm.value_error(1, "must be greater than or equal to 0"));
    }
    let argument = caller_arguments(vm, call, "cannot be called from the global scope")?.get(position).map(Peek::owned);
    let problem = "must be less than the number of the arguments passed to the currently executed function";
    argument.ok_or_else(|| vm.argument_error("Error", 1, problem))
}

#[php("func_get_args(): array", scoped)]
fn func_get_args(vm: &mut Vm, call: &Call) -> Res<Array> {
    caller_arguments(vm, call, "cannot be called from the global scope")
}

#[php("get_defined_vars(): array", scoped)]
fn get_defined_vars(vm: &mut Vm) -> Res<Array> {
    vm.check_called_by_name().map(|()| vm.caller_variables())
}

#[php("function_exists(string $function): bool", pure)]
fn function_exists(vm: &mut Vm, name: &Str) -> bool {
    vm.function_named(name).is_some()
}
