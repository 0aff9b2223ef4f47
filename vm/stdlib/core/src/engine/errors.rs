//! Error levels, handlers and backtraces.

use super::constants::*;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::{ErrorHandler, TraceOptions, format_trace};

#[php("error_reporting(?int $error_level = null): int")]
fn error_reporting(vm: &mut Vm, level: Option<i64>) -> Res<i64> {
    let old = vm.errors.reporting;
    if let Some(level) = level.filter(|&level| level != old) {
        vm.set_ini(b"error_reporting", Str::from_int((level as i32).into()))?;
    }
    Ok(old)
}

#[php("trigger_error(string $message, int $error_level = E_USER_NOTICE): true")]
#[php("user_error(string $message, int $error_level = E_USER_NOTICE): true")]
fn trigger_error(vm: &mut Vm, message: &Str, level: i64) -> Res<bool> {
    let level = match level {
        E_USER_ERROR => {
            let advice = "throw an exception or call exit with a string message instead";
            vm.deprecate(format_args!("Passing E_USER_ERROR to trigger_error() is deprecated since 8.4, {advice}"))?;
            Level::UserError
        }
        E_USER_WARNING => Level::UserWarning,
        E_USER_NOTICE => Level::UserNotice,
        E_USER_DEPRECATED => Level::UserDeprecated,
        _ => {
            return Err(
                vm.value_error(2, "must be one of E_USER_ERROR, E_USER_WARNING, E_USER_NOTICE, or E_USER_DEPRECATED")
            );
        }
    };
    let (file, line) = vm.position();
    vm.raise_at(level, message.clone(), file.into(), line).map(|()| true)
}

fn checked_handler(vm: &mut Vm, callback: Option<&Value>) -> Res<Option<Value>> {
    callback.map(|callback| vm.callback(1, callback).map(|_| callback.clone())).transpose()
}

#[php("set_error_handler(?callable $callback, int $error_levels = E_ALL)")]
fn set_error_handler(vm: &mut Vm, callback: Option<&Value>, levels: i64) -> Res {
    let handler = checked_handler(vm, callback)?.map(|callback| ErrorHandler { callback, levels });
    let old = std::mem::replace(&mut vm.errors.handler, handler);
    vm.errors.earlier_handlers.push(old.clone());
    vm.charge_callbacks();
    Ok(old.map(|old| old.callback).into())
}

#[php("restore_error_handler(): true")]
fn restore_error_handler(vm: &mut Vm) -> bool {
    vm.errors.handler = vm.errors.earlier_handlers.pop().flatten();
    true
}

#[php("get_error_handler(): ?callable")]
fn get_error_handler(vm: &mut Vm) -> Option<Value> {
    vm.errors.handler.as_ref().map(|handler| handler.callback.clone())
}

#[php("set_exception_handler(?callable $callback)")]
fn set_exception_handler(vm: &mut Vm, callback: Option<&Value>) -> Res {
    let handler = checked_handler(vm, callback)?;
    let old = std::mem::replace(&mut vm.errors.exception_handler, handler);
    vm.errors.earlier_exception_handlers.push(old.clone());
    vm.charge_callbacks();
    Ok(old.into())
}

#[php("restore_exception_handler(): true")]
fn restore_exception_handler(vm: &mut Vm) -> bool {
    vm.errors.exception_handler = vm.errors.earlier_exception_handlers.pop().flatten();
    true
}

#[php("get_exception_handler(): ?callable")]
fn get_exception_handler(vm: &mut Vm) -> Option<Value> {
    vm.errors.exception_handler.clone()
}

#[php("error_get_last(): ?array")]
fn error_get_last(vm: &mut Vm) -> Option<Array> {
    let error = vm.errors.last.as_ref()?;
    let values =
        [(error.level as i64).into(), Value::from(&error.message), Value::from(&error.file), error.line.into()];
    let trace = error.trace.as_ref().map(|trace| ("trace", Value::from(trace)));
    Some(Array::from_pairs(["type", "message", "file", "line"].into_iter().zip(values).chain(trace)))
}

#[php("error_clear_last(): void")]
fn error_clear_last(vm: &mut Vm) {
    vm.errors.last = None;
}

#[php(
    "error_log(string $message, int $message_type = 0, ?string $destination = null, ?string $additional_headers = null): bool"
)]
fn error_log(vm: &mut Vm, message: &Str, kind: i64, destination: Option<&Str>) -> Res<bool> {
    match kind {
        1 => vm.complain(Level::Warning, "Sending mail is not supported").map(|()| false),
        2 => Err(vm.throw("ValueError", "TCP/IP option is not available for error logging")),
        3 => {
            const FILE_APPEND: i64 = 8;
            let arguments = [destination.cloned().unwrap_or_default().into(), message.into(), FILE_APPEND.into()];
            Ok(vm.call_function("file_put_contents", arguments)?.as_int().is_some())
        }
        4 => vm.log_to_host(message).map(|()| true),
        _ => vm.log(message).map(|()| true),
    }
}

#[php("debug_backtrace(int $options = DEBUG_BACKTRACE_PROVIDE_OBJECT, int $limit = 0): array")]
fn debug_backtrace(vm: &mut Vm, options: i64, limit: i64) -> Array {
    let Ok(limit) = usize::try_from(limit) else { return Array::new() };
    vm.backtrace(TraceOptions { skip: 1, limit, ..TraceOptions::of_flags(options) })
}

#[php("debug_print_backtrace(int $options = 0, int $limit = 0): void")]
fn debug_print_backtrace(vm: &mut Vm, options: i64, limit: i64) -> Res<()> {
    let trace = debug_backtrace(vm, options, limit);
    let text = format_trace(vm, &trace, false)?;
    vm.echo(&text)
}
