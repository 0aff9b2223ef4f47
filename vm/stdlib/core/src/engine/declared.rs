//! Listing what a request has: classes, functions, constants, files, resources and extensions.

use hathi_runtime::builtin::registry;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::ClassKind;

fn declared(vm: &mut Vm, kinds: &[ClassKind]) -> Array {
    let builtins = registry::CLASSES.iter().filter(|class| kinds.contains(&class.kind()));
    let mut names: Array = builtins.map(|class| class.name()).collect();
    for (key, class) in vm.names.classes.iter().filter(|(_, class)| kinds.contains(&class.kind())) {
        names.push(if key.bytes() == class.name.key.bytes() { class.name.name.into() } else { key.clone() });
    }
    names
}

#[php("get_declared_classes(): array")]
fn get_declared_classes(vm: &mut Vm) -> Array {
    declared(vm, &[ClassKind::Class, ClassKind::Enum])
}

#[php("get_declared_traits(): array")]
fn get_declared_traits(vm: &mut Vm) -> Array {
    declared(vm, &[ClassKind::Trait])
}

#[php("get_declared_interfaces(): array")]
fn get_declared_interfaces(vm: &mut Vm) -> Array {
    declared(vm, &[ClassKind::Interface])
}

#[php("get_defined_functions(bool $exclude_disabled = true): array")]
fn get_defined_functions(vm: &mut Vm, call: &Call) -> Res<Array> {
    if !call.arguments.is_empty() {
        vm.complain(Level::Deprecated, "The $exclude_disabled parameter has no effect since PHP 8.0")?;
    }
    let internal = registry::functions().map(|function| function.name).filter(|name| !vm.is_disabled(name.as_bytes()));
    Ok(Array::from_pairs([
        ("internal", internal.collect::<Array>()),
        ("user", vm.names.functions.keys().copied().collect()),
    ]))
}

#[php("get_defined_constants(bool $categorize = false): array")]
fn get_defined_constants(vm: &mut Vm, categorize: bool) -> Array {
    let mut all = Array::new();
    let mut add = |category: &str, name: &Str, value: Value| {
        if !categorize {
            return all.set(name, value);
        }
        let group = all.slot(category);
        if group.is_null() {
            *group = Array::new().into();
        }
        group.as_array_mut().into_iter().for_each(|group| group.set(name, value.clone()));
    };
    for extension in registry::extensions() {
        let groups = registry::CONSTANTS.iter().filter(|group| registry::extension_of(group.module) == extension);
        groups
            .flat_map(|group| group.constants)
            .for_each(|constant| add(extension, &Str::new(constant.name), (constant.value)()));
    }
    for constant in vm.names.constants.values() {
        add(if constant.file.is_some() { "user" } else { "Core" }, &constant.name, constant.value.clone());
    }
    all
}

#[php("get_included_files(): array")]
#[php("get_required_files(): array")]
fn get_included_files(vm: &mut Vm) -> Array {
    vm.names.included.keys().collect()
}

#[php("get_resource_type($resource): string", pure)]
fn get_resource_type(vm: &mut Vm, resource: &Value) -> Res<&'static str> {
    Ok(resource.as_resource().ok_or_else(|| vm.wrong_type(1, "resource", resource))?.kind().unwrap_or("Unknown"))
}

#[php("get_resource_id($resource): int", pure)]
fn get_resource_id(vm: &mut Vm, resource: &Value) -> Res<i64> {
    Ok(resource.as_resource().ok_or_else(|| vm.wrong_type(1, "resource", resource))?.id())
}

#[php("get_resources(?string $type = null): array")]
fn get_resources(vm: &mut Vm, kind: Option<&[u8]>) -> Res<Array> {
    const KINDS: [&str; 6] = ["Unknown", "stream", "persistent stream", "stream-context", "stream filter", "process"];
    let mut resources = Resource::all();
    resources.retain(|resource| kind.is_none_or(|kind| kind == resource.kind().unwrap_or("Unknown").as_bytes()));
    if resources.is_empty() && kind.is_some_and(|kind| KINDS.iter().all(|known| known.as_bytes() != kind)) {
        return Err(vm.value_error(1, "must be a valid resource type"));
    }
    Ok(Array::from_pairs(resources.into_iter().map(|resource| (resource.id(), resource))))
}

#[php("get_loaded_extensions(bool $zend_extensions = false): array")]
fn get_loaded_extensions(zend_extensions: bool) -> Array {
    registry::extensions().into_iter().filter(|_| !zend_extensions).collect()
}

#[php("extension_loaded(string $extension): bool", pure)]
fn extension_loaded(name: &[u8]) -> bool {
    registry::extension(name).is_some()
}

#[php("get_extension_funcs(string $extension): array|false")]
fn get_extension_funcs(name: &[u8]) -> OrFalse<Array> {
    let extension = registry::extension(if name.eq_ignore_ascii_case(b"zend") { b"core" } else { name });
    let functions =
        registry::functions().filter(|function| Some(registry::extension_of(function.origin.0)) == extension);
    OrFalse(Some(functions.map(|function| function.name).collect::<Array>()).filter(|names| !names.is_empty()))
}

#[php("zend_version(): string", pure)]
fn zend_version() -> String {
    super::constants::PHP_VERSION.replacen('8', "4", 1)
}
