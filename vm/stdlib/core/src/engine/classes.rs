//! Asking about classes and objects.

use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassKind, Lookup};

/// The class of an object or a name, or PHP's `TypeError` about the first argument.
fn class_argument(vm: &mut Vm, value: &Value) -> Res<&'static Class> {
    class_or_name(vm, value)?.ok_or_else(|| {
        let problem = format!("must be an object or a valid class name, {} given", value.given_name());
        vm.argument_error("TypeError", 1, problem)
    })
}

fn class_or_name(vm: &mut Vm, value: &Value) -> Res<Option<&'static Class>> {
    value.as_str().map_or(Ok(value.class()), |name| vm.class_named(name, true))
}

/// For the functions that take any string, and say false if it names no class.
fn optional_class(vm: &mut Vm, value: &Value) -> Res<Option<&'static Class>> {
    if matches!(value.tag(), Tag::Str | Tag::Object) {
        class_or_name(vm, value)
    } else {
        Err(vm.wrong_type(1, "object|string", value))
    }
}

pub fn find_class(vm: &mut Vm, name: &[u8], autoload: bool) -> Res<Option<&'static Class>> {
    if autoload { vm.load_class(name) } else { Ok(vm.find_class(name)) }
}

#[php("get_class(object $object = UNKNOWN): string", pure)]
fn get_class(vm: &mut Vm, object: Option<&Object>) -> Res {
    if let Some(object) = object {
        return Ok(object.class().name.name.into());
    }
    let scope =
        vm.scope().ok_or_else(|| vm.error("get_class() without arguments must be called from within a class"))?;
    vm.deprecate("Calling get_class() without arguments is deprecated")?;
    Ok(scope.name.name.into())
}

#[php("get_called_class(): string")]
fn get_called_class(vm: &mut Vm) -> Res {
    let called = vm.user_frame().and_then(|frame| frame.this().class());
    Ok(called.ok_or_else(|| vm.error("get_called_class() must be called from within a class"))?.name.name.into())
}

#[php("get_parent_class(object|string $object_or_class = UNKNOWN): string|false", unchecked, pure)]
fn get_parent_class(vm: &mut Vm, class: Option<&Value>, call: &Call) -> Res {
    let class = match call.arguments {
        [] => vm.deprecate("Calling get_parent_class() without arguments is deprecated").map(|()| vm.scope())?,
        _ => Some(class_argument(vm, class.unwrap_or(&Value::NULL))?),
    };
    Ok(OrFalse(class.and_then(|class| class.parent).map(|parent| parent.name.name)).into())
}

/// The two classes that `is_a()` compares. Only the first is autoloaded.
fn relation(vm: &mut Vm, value: &Value, other: &Str, allow_string: bool) -> Res<Option<[&'static Class; 2]>> {
    let class = if allow_string { class_or_name(vm, value)? } else { value.class() };
    Ok(class.zip(vm.class_named(other, false)?).map(Into::into))
}

#[php("is_subclass_of(mixed $object_or_class, string $class, bool $allow_string = true): bool", pure)]
fn is_subclass_of(vm: &mut Vm, value: &Value, other: &Str, allow_string: bool) -> Res<bool> {
    Ok(relation(vm, value, other, allow_string)?.is_some_and(|[class, other]| class != other && class.is_a(other)))
}

#[php("is_a(mixed $object_or_class, string $class, bool $allow_string = false): bool", pure)]
fn is_a(vm: &mut Vm, value: &Value, other: &Str, allow_string: bool) -> Res<bool> {
    Ok(relation(vm, value, other, allow_string)?.is_some_and(|[class, other]| class.is_a(other)))
}

#[php("get_class_vars(string $class): array")]
fn get_class_vars(vm: &mut Vm, name: &Str) -> Res<Array> {
    let class = vm.load_class(name)?;
    let class = class
        .ok_or_else(|| vm.argument_error("TypeError", 1, format_args!("must be a valid class name, {name} given")))?;
    vm.evaluate_class(class)?;
    let (scope, mut variables) = (vm.scope(), Array::new());
    for is_static in [false, true] {
        for &property in class.properties.values() {
            if property.modifiers.is_static() == is_static
                && property.is_readable_from(scope)
                && !property.decl.is_virtual
            {
                let value = vm.default_value(property)?;
                variables.set(&Str::from(property.name), if value.is_undef() { Value::NULL } else { value });
            }
        }
    }
    Ok(variables)
}

#[php("get_object_vars(object $object): array")]
fn get_object_vars(vm: &mut Vm, object: &Object) -> Res<Array> {
    vm.visible_properties(object, Access::from_scope(vm.scope()))
}

#[php("get_mangled_object_vars(object $object): array")]
fn get_mangled_object_vars(vm: &mut Vm, object: &Object) -> Res<Array> {
    let table = vm.property_table(object)?;
    Ok(Array::from_pairs(table.iter_with_refs().map(|(key, value)| (key.normalized(), value.clone_element()))))
}

#[php("get_class_methods(object|string $object_or_class): array", unchecked)]
fn get_class_methods(vm: &mut Vm, class: &Value) -> Res<Array> {
    let (class, scope) = (class_argument(vm, class)?, vm.scope());
    Ok(class
        .methods
        .values()
        .filter(|method| method.is_callable_from(scope))
        .map(|method| method.function.name.name)
        .collect())
}

#[php("method_exists($object_or_class, string $method): bool", pure)]
fn method_exists(vm: &mut Vm, subject: &Value, name: &Str) -> Res<bool> {
    let Some(class) = optional_class(vm, subject)? else { return Ok(false) };
    Ok(match vm.find_method(class, name, None) {
        Lookup::Found(method) | Lookup::Hidden(method) => {
            subject.tag() == Tag::Object || !method.modifiers.is_private() || method.scope == Some(class)
        }
        Lookup::Missing => name.eq_ignore_ascii_case(b"__invoke") && class.name.key == "closure",
    })
}

#[php("property_exists($object_or_class, string $property): bool", pure)]
fn property_exists(vm: &mut Vm, subject: &Value, name: &Str) -> Res<bool> {
    let Some(class) = optional_class(vm, subject)? else { return Ok(false) };
    if class
        .properties
        .get(name.bytes())
        .is_some_and(|property| !property.modifiers.is_private() || property.class == class)
    {
        return Ok(true);
    }
    let Some(object) = subject.as_object() else { return Ok(false) };
    // Only a private property of a parent, a lazy object or a built-in class makes the scope or an effect matter.
    if !class.properties.contains_key(name.bytes()) && class.native.is_none() && !object.is_lazy() {
        return Ok(object.dynamic_properties().is_some_and(|dynamic| dynamic.contains(Key::Str(name))));
    }
    vm.before_effect()?;
    vm.has_property(object, name, Access::from_scope(vm.scope()), Presence::Exists)
}

#[inline(always)]
fn kind_named(vm: &mut Vm, name: &Str, autoloads: bool) -> Res<Option<ClassKind>> {
    Ok(vm.class_named(name, autoloads)?.map(Class::kind))
}

#[php("class_exists(string $class, bool $autoload = true): bool", pure)]
fn class_exists(vm: &mut Vm, name: &Str, autoloads: bool) -> Res<bool> {
    Ok(matches!(kind_named(vm, name, autoloads)?, Some(ClassKind::Class | ClassKind::Enum)))
}

#[php("interface_exists(string $interface, bool $autoload = true): bool", pure)]
fn interface_exists(vm: &mut Vm, name: &Str, autoloads: bool) -> Res<bool> {
    Ok(kind_named(vm, name, autoloads)? == Some(ClassKind::Interface))
}

#[php("trait_exists(string $trait, bool $autoload = true): bool", pure)]
fn trait_exists(vm: &mut Vm, name: &Str, autoloads: bool) -> Res<bool> {
    Ok(kind_named(vm, name, autoloads)? == Some(ClassKind::Trait))
}

#[php("enum_exists(string $enum, bool $autoload = true): bool", pure)]
fn enum_exists(vm: &mut Vm, name: &Str, autoloads: bool) -> Res<bool> {
    Ok(kind_named(vm, name, autoloads)? == Some(ClassKind::Enum))
}

const RESERVED_NAMES: &str =
    "bool false float int null parent self static string true void never iterable object mixed array callable";

#[php("class_alias(string $class, string $alias, bool $autoload = true): bool")]
fn class_alias(vm: &mut Vm, name: &Str, alias: &Str, autoload: bool) -> Res<bool> {
    let Some(class) = find_class(vm, name, autoload)? else {
        return vm.warn(format_args!("Class \"{name}\" not found")).map(|()| false);
    };
    let short = alias.rsplit(|&byte| byte == b'\\').next().unwrap_or_default();
    if RESERVED_NAMES.split(' ').any(|word| short.eq_ignore_ascii_case(word.as_bytes())) {
        return Err(
            vm.fatal(format_args!("Cannot use \"{}\" as a class alias as it is reserved", alias.to_lowercase()))
        );
    }
    if alias.bytes() == b"_" {
        vm.deprecate("Using \"_\" as a class alias is deprecated since 8.4")?;
    }
    if vm.alias_class(class, alias) {
        return Ok(true);
    }
    let source = class.decl.source;
    let place = if class.is_builtin {
        String::new()
    } else {
        format!(" (previously declared in {}:{})", source.file, source.line)
    };
    vm.warn(format_args!("Cannot redeclare {} {alias}{place}", class.kind().keyword())).map(|()| false)
}
