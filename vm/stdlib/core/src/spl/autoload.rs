//! The queue of autoloaders.

use hathi_runtime::prelude::*;

#[derive(Default)]
struct Extensions(Option<Str>);

fn is_function(callable: &Callable, name: &str) -> bool {
    callable.function().is_some_and(|function| function.scope.is_none() && function.name.key == name)
}

#[php("spl_autoload_register(?callable $callback = null, bool $throw = true, bool $prepend = false): bool")]
fn spl_autoload_register(vm: &mut Vm, callback: Option<&Value>, throw: bool, prepend: bool) -> Res<bool> {
    let loader = vm.callback(1, callback.unwrap_or(&"spl_autoload".into()))?;
    if !throw {
        vm.complain(
            Level::Notice,
            "Argument #2 ($do_throw) has been ignored, spl_autoload_register() will always throw",
        )?;
    }
    if is_function(&loader, "spl_autoload_call") {
        return Err(vm.value_error(1, "must not be the spl_autoload_call() function"));
    }
    let loaders = &mut vm.names.autoloaders;
    if !loaders.iter().any(|known| known.is_same(&loader)) {
        loaders.insert(if prepend { 0 } else { loaders.len() }, loader);
    }
    Ok(true)
}

#[php("spl_autoload_unregister(callable $callback): bool")]
fn spl_autoload_unregister(vm: &mut Vm, callback: &Value) -> Res<bool> {
    let loader = vm.callback(1, callback)?;
    if is_function(&loader, "spl_autoload_call") {
        vm.complain(
            Level::Deprecated,
            "Using spl_autoload_call() as a callback for spl_autoload_unregister() is deprecated, to remove all \
             registered autoloaders, call spl_autoload_unregister() for all values returned from spl_autoload_functions()",
        )?;
        vm.names.autoloaders.clear();
        return Ok(true);
    }
    let position = vm.names.autoloaders.iter().position(|known| known.is_same(&loader));
    Ok(position.map(|position| vm.names.autoloaders.remove(position)).is_some())
}

#[php("spl_autoload_functions(): array")]
fn spl_autoload_functions(vm: &mut Vm) -> Array {
    let as_value = |loader: &Callable| -> Value {
        let name =
            loader.callee.as_function().map_or_else(|| loader.callee.clone(), |function| function.name.name.into());
        match (loader.this.as_class(), loader.this.as_object()) {
            _ if loader.callee.tag() == Tag::Object => name,
            (Some(class), _) => Array::from_iter([class.name.name.into(), name]).into(),
            (_, Some(object)) if name.as_str().is_some_and(|name| name.bytes() == b"__invoke") => object.into(),
            (_, Some(object)) => Array::from_iter([object.into(), name]).into(),
            _ => name,
        }
    };
    vm.names.autoloaders.iter().map(as_value).collect()
}

#[php("spl_autoload_call(string $class): void")]
fn spl_autoload_call(vm: &mut Vm, name: &Str) -> Res<()> {
    vm.run_autoloaders(name).map(drop)
}

#[php("spl_autoload_extensions(?string $file_extensions = null)")]
fn spl_autoload_extensions(vm: &mut Vm, extensions: Option<&Str>) -> Option<Str> {
    let known = &mut vm.local::<Extensions>().0;
    if extensions.is_some() {
        *known = extensions.cloned();
        return None;
    }
    Some(known.clone().unwrap_or_else(|| Str::new(".inc,.php")))
}

#[php("spl_autoload(string $class, ?string $file_extensions = null): void")]
fn spl_autoload(vm: &mut Vm, name: &Str, extensions: Option<&Str>) -> Res<()> {
    let extensions = extensions.cloned().or_else(|| spl_autoload_extensions(vm, None)).unwrap_or_default();
    let stem: Vec<u8> = name.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte.to_ascii_lowercase() }).collect();
    for extension in extensions.split(|&byte| byte == b',').filter(|_| !extensions.is_empty()) {
        vm.include_if_found(&Str::concat(&[&stem, extension]))?;
        if vm.find_class(name).is_some() {
            break;
        }
    }
    Ok(())
}
