//! The engine's constants, and defining more.

use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassKind, is_visible};
use hathi_runtime::vm::{Shortcuts, split_static};

const IS_MACOS: bool = cfg!(target_os = "macos");

php_constants! {
    E_ERROR: i64 = 1;
    E_WARNING: i64 = 2;
    E_PARSE: i64 = 4;
    E_NOTICE: i64 = 8;
    E_CORE_ERROR: i64 = 16;
    E_CORE_WARNING: i64 = 32;
    E_COMPILE_ERROR: i64 = 64;
    E_COMPILE_WARNING: i64 = 128;
    E_USER_ERROR: i64 = 256;
    E_USER_WARNING: i64 = 512;
    E_USER_NOTICE: i64 = 1024;
    E_STRICT: i64 = 2048, deprecated "since 8.4, the error level was removed";
    E_RECOVERABLE_ERROR: i64 = 4096;
    E_DEPRECATED: i64 = 8192;
    E_USER_DEPRECATED: i64 = 16384;
    E_ALL: i64 = 30719;
    DEBUG_BACKTRACE_PROVIDE_OBJECT: i64 = 1;
    DEBUG_BACKTRACE_IGNORE_ARGS: i64 = 2;
    ZEND_THREAD_SAFE: bool = false;
    ZEND_DEBUG_BUILD: bool = false;
    TRUE: bool = true;
    FALSE: bool = false;
    NULL: () = ();
    PHP_VERSION: &str = "8.5.9";
    PHP_MAJOR_VERSION: i64 = 8;
    PHP_MINOR_VERSION: i64 = 5;
    PHP_RELEASE_VERSION: i64 = 9;
    PHP_EXTRA_VERSION: &str = "";
    PHP_VERSION_ID: i64 = 80509;
    PHP_ZTS: bool = false;
    PHP_DEBUG: bool = false;
    PHP_OS: &str = if IS_MACOS { "Darwin" } else { "Linux" };
    PHP_OS_FAMILY: &str = PHP_OS;
    DEFAULT_INCLUDE_PATH: &str = ".:/usr/share/php";
    PHP_SHLIB_SUFFIX: &str = "so";
    PHP_EOL: &str = "\n";
    PHP_MAXPATHLEN: i64 = libc::PATH_MAX as i64;
    PHP_INT_MAX: i64 = i64::MAX;
    PHP_INT_MIN: i64 = i64::MIN;
    PHP_INT_SIZE: i64 = 8;
    PHP_FD_SETSIZE: i64 = 1024;
    PHP_FLOAT_DIG: i64 = 15;
    PHP_FLOAT_EPSILON: f64 = f64::EPSILON;
    PHP_FLOAT_MAX: f64 = f64::MAX;
    PHP_FLOAT_MIN: f64 = f64::MIN_POSITIVE;
    PHP_OUTPUT_HANDLER_START: i64 = 1;
    PHP_OUTPUT_HANDLER_WRITE: i64 = 0;
    PHP_OUTPUT_HANDLER_FLUSH: i64 = 4;
    PHP_OUTPUT_HANDLER_CLEAN: i64 = 2;
    PHP_OUTPUT_HANDLER_FINAL: i64 = 8;
    PHP_OUTPUT_HANDLER_CONT: i64 = 0;
    PHP_OUTPUT_HANDLER_END: i64 = 8;
    PHP_OUTPUT_HANDLER_CLEANABLE: i64 = 16;
    PHP_OUTPUT_HANDLER_FLUSHABLE: i64 = 32;
    PHP_OUTPUT_HANDLER_REMOVABLE: i64 = 64;
    PHP_OUTPUT_HANDLER_STDFLAGS: i64 = 112;
    PHP_OUTPUT_HANDLER_STARTED: i64 = 4096;
    PHP_OUTPUT_HANDLER_DISABLED: i64 = 8192;
    PHP_OUTPUT_HANDLER_PROCESSED: i64 = 16384;
    UPLOAD_ERR_OK: i64 = 0;
    UPLOAD_ERR_INI_SIZE: i64 = 1;
    UPLOAD_ERR_FORM_SIZE: i64 = 2;
    UPLOAD_ERR_PARTIAL: i64 = 3;
    UPLOAD_ERR_NO_FILE: i64 = 4;
    UPLOAD_ERR_NO_TMP_DIR: i64 = 6;
    UPLOAD_ERR_CANT_WRITE: i64 = 7;
    UPLOAD_ERR_EXTENSION: i64 = 8;
}

/// A copy that holds no reference, or `None` if the array holds itself.
fn frozen(vm: &mut Vm, array: &Array, path: &mut Vec<usize>) -> Res<Option<Array>> {
    if path.contains(&array.address()) {
        return Ok(None);
    }
    vm.check_stack()?;
    path.push(array.address());
    let mut copy = array.clone();
    for (key, value) in array.iter_with_refs() {
        match value.plain().as_array().filter(|inner| !inner.is_immortal()) {
            Some(inner) => match frozen(vm, inner, path)? {
                Some(inner) => copy.set(key, inner),
                None => return Ok(None),
            },
            None if value.tag() == Tag::Ref => copy.set(key, value.plain()),
            None => {}
        }
    }
    path.pop();
    Ok(Some(copy))
}

#[php("define(string $constant_name, mixed $value, bool $case_insensitive = false): bool")]
fn define(vm: &mut Vm, name: &[u8], value: &Value, case_insensitive: bool) -> Res<bool> {
    if split_static(name).is_some() {
        return Err(vm.value_error(1, "cannot be a class constant"));
    }
    if case_insensitive {
        let reason = "since declaration of case-insensitive constants is no longer supported";
        vm.complain(Level::Warning, format_args!("Argument #3 ($case_insensitive) is ignored {reason}"))?;
    }
    let value = match value.as_array() {
        Some(array) => {
            frozen(vm, array, &mut Vec::new())?.ok_or_else(|| vm.value_error(2, "cannot be a recursive array"))?.into()
        }
        None => value.clone(),
    };
    vm.define_constant(name, value, &[])
}

/// The class in `Class::NAME`, which may be `self`, `parent` or `static`.
fn owner(vm: &mut Vm, name: &[u8]) -> Res<Option<&'static Class>> {
    let Some(keyword) =
        ["self", "parent", "static"].into_iter().find(|word| name.eq_ignore_ascii_case(word.as_bytes()))
    else {
        return vm.load_class(name);
    };
    vm.before_effect()?;
    let scope = vm
        .scope()
        .ok_or_else(|| vm.error(format_args!("Cannot access \"{keyword}\" when no class scope is active")))?;
    Ok(match keyword {
        "self" => Some(scope),
        "static" => vm.user_frame().and_then(|frame| frame.this().class()),
        _ => Some(
            scope.parent.ok_or_else(|| vm.error("Cannot access \"parent\" when current class scope has no parent"))?,
        ),
    })
}

/// The values of constants that any code may read without an effect. Objects stay out, to be destructed on time.
type Known = Shortcuts<Value>;

fn remember(vm: &mut Vm, name: &Str, value: &Value) {
    if value.tag() <= Tag::Str {
        vm.local::<Known>().set(name, value);
    }
}

/// Remembers a class's constant if it means the same everywhere. Otherwise the caller's scope is about to matter.
fn note_class_constant(vm: &mut Vm, name: &Str, class: &'static Class) -> Res<()> {
    let Some((named, constant)) = split_static(name).map(|parts| (parts.0, class.constants.get(parts.1))) else {
        return Ok(());
    };
    match constant {
        Some(constant) if !constant.decl.modifiers.contains(hathi_runtime::shared::Modifiers::PUBLIC) => {
            vm.before_effect()
        }
        Some(&constant) if constant.decl.attributes.is_empty() && named.eq_ignore_ascii_case(&class.name.key) => {
            vm.constant_value(constant).map(|value| remember(vm, name, &value))
        }
        _ => Ok(()),
    }
}

/// The value of a global constant, and whether using it is deprecated.
fn global(vm: &mut Vm, name: &Str) -> Option<(Value, bool)> {
    vm.find_constant(name).inspect(|(value, is_deprecated)| {
        if !is_deprecated {
            remember(vm, name, value);
        }
    })
}

#[php("defined(string $constant_name): bool", pure)]
fn defined(vm: &mut Vm, name: &Str) -> Res<bool> {
    if vm.local::<Known>().get(name).is_some() {
        return Ok(true);
    }
    let Some((class, own)) = split_static(name) else { return Ok(global(vm, name).is_some()) };
    let Some(class) = owner(vm, class)?.filter(|class| class.kind() != ClassKind::Trait) else { return Ok(false) };
    note_class_constant(vm, name, class)?;
    match class.constants.get(own) {
        Some(&constant) if is_visible(constant.decl.modifiers, constant.class, constant.class, vm.scope()) => {
            vm.constant_value(constant).map(|_| true)
        }
        _ => Ok(false),
    }
}

#[php("constant(string $name): mixed", pure)]
fn constant(vm: &mut Vm, name: &Str) -> Res {
    if let Some(value) = vm.local::<Known>().get(name) {
        return Ok(value);
    }
    if let Some((class, own)) = split_static(name) {
        let class = owner(vm, class)?.map_or_else(|| vm.class(class), Ok)?;
        if class.kind() != ClassKind::Trait {
            note_class_constant(vm, name, class)?;
        }
        return vm.class_constant(class, own, vm.scope());
    }
    let (value, is_deprecated) =
        global(vm, name).ok_or_else(|| vm.error(format_args!("Undefined constant \"{name}\"")))?;
    if is_deprecated {
        vm.deprecate_constant(name)?;
    }
    Ok(value)
}
