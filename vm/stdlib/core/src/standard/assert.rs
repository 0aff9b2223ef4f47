//! `assert()` and its deprecated options.

use hathi_runtime::prelude::*;
use hathi_runtime::vm::{Pending, parse_flag};

php_constants! {
    ASSERT_ACTIVE: i64 = 1, deprecated "since 8.3, as assert_options() is deprecated";
    ASSERT_CALLBACK: i64 = 2, deprecated "since 8.3, as assert_options() is deprecated";
    ASSERT_BAIL: i64 = 3, deprecated "since 8.3, as assert_options() is deprecated";
    ASSERT_WARNING: i64 = 4, deprecated "since 8.3, as assert_options() is deprecated";
    ASSERT_EXCEPTION: i64 = 5, deprecated "since 8.3, as assert_options() is deprecated";
}

php_class!("class AssertionError extends Error {}");

#[derive(Default)]
struct Callback(Option<Value>);

fn deprecate_setting(vm: &mut Vm, name: &str, is_changed: bool) -> Res<bool> {
    if is_changed && !vm.running_function().is_some_and(|function| function.name.key == "assert_options") {
        vm.complain_at_startup(Level::Deprecated, format_args!("assert.{name} INI setting is deprecated"))?;
    }
    Ok(true)
}

php_ini!("assert.active" = Some("1"), |vm, value| deprecate_setting(vm, "active", !parse_flag(value)));
php_ini!("assert.bail" = Some("0"), |vm, value| deprecate_setting(vm, "bail", parse_flag(value)));
php_ini!("assert.warning" = Some("1"), |vm, value| deprecate_setting(vm, "warning", !parse_flag(value)));
php_ini!("assert.exception" = Some("1"), |vm, value| deprecate_setting(vm, "exception", !parse_flag(value)));
php_ini!("assert.callback" = None, |vm, value| {
    vm.local::<Callback>().0 = (!value.is_empty()).then(|| value.into());
    deprecate_setting(vm, "callback", !value.is_empty())
});

#[php("assert(mixed $assertion, Throwable|string|null $description = null): bool", pure)]
fn assert(vm: &mut Vm, assertion: &Value, description: Option<&Value>) -> Res<bool> {
    if assertion.is_truthy() || vm.settings.assertions != 1 || !vm.ini_flag("assert.active") {
        return Ok(true);
    }
    vm.before_effect()?;
    if let Some(exception) = description.and_then(Value::as_object) {
        return Err(vm.throw_object(exception.clone()));
    }
    let result = report_failure(vm, description.and_then(Value::as_str));
    if !vm.ini_flag("assert.bail") {
        return result.map(|()| false);
    }
    if let Err(unwind) = result {
        let exception = vm.catch(unwind)?;
        vm.report_uncaught(&exception, Level::Warning)?;
    }
    Err(vm.unwind(Pending::Exit))
}

fn report_failure(vm: &mut Vm, description: Option<&Str>) -> Res<()> {
    let mut called = Ok(());
    if let Some(callback) = vm.local::<Callback>().0.clone() {
        let (file, line) = vm.position();
        called = match description {
            Some(text) => vm.call_value(&callback, [file.into(), line.into(), Value::NULL, text.into()]).map(drop),
            None => vm.call_value(&callback, [file.into(), line.into(), Value::NULL]).map(drop),
        };
    }
    if vm.ini_flag("assert.exception") && matches!(vm.pending, Pending::Nothing | Pending::Exception(_)) {
        let exception =
            vm.exception("AssertionError", description.cloned().unwrap_or_else(|| Str::new("assert(false)")), 1)?;
        return Err(vm.throw_object(exception));
    }
    if vm.ini_flag("assert.warning") {
        let subject = description.map_or_else(|| "Assertion".into(), Str::to_string);
        vm.aside(|vm| vm.complain(Level::Warning, format_args!("{subject} failed")))?;
    }
    called
}

#[php("#[Deprecated(since: '8.3')] assert_options(int $option, mixed $value = UNKNOWN): mixed")]
fn assert_options(vm: &mut Vm, option: i64, value: &Value) -> Res {
    let name = match option {
        ASSERT_ACTIVE => "assert.active",
        ASSERT_BAIL => "assert.bail",
        ASSERT_WARNING => "assert.warning",
        ASSERT_EXCEPTION => "assert.exception",
        ASSERT_CALLBACK if value.is_undef() => return Ok(vm.local::<Callback>().0.clone().into()),
        ASSERT_CALLBACK => {
            return Ok(
                std::mem::replace(&mut vm.local::<Callback>().0, (!value.is_null()).then(|| value.clone())).into()
            );
        }
        _ => return Err(vm.value_error(1, "must be an ASSERT_* constant")),
    };
    let old = vm.ini_flag(name);
    if !value.is_undef() {
        let value = vm.to_str(value)?;
        vm.set_ini(name.as_bytes(), value)?;
    }
    Ok(i64::from(old).into())
}
