//! Real paths, and the include path.

use crate::report::check_path;
use hathi_runtime::prelude::*;

php_constants! {
    DIRECTORY_SEPARATOR: &str = "/";
    PATH_SEPARATOR: &str = ":";
}

#[php("realpath(string $path): string|false")]
pub fn realpath(vm: &mut Vm, path: &[u8]) -> Res<OrFalse<Str>> {
    check_path(vm, 1, path)?;
    Ok(OrFalse(vm.known_real_path(if path.is_empty() { b"." } else { path })))
}

#[php("get_include_path(): string|false")]
fn get_include_path(vm: &mut Vm) -> OrFalse<Str> {
    OrFalse(vm.ini("include_path"))
}

#[php("set_include_path(string $include_path): string|false")]
fn set_include_path(vm: &mut Vm, path: &Str) -> Res<OrFalse<Str>> {
    check_path(vm, 1, path)?;
    let old = vm.ini("include_path");
    Ok(OrFalse(if vm.set_ini(b"include_path", path.clone())? { old } else { None }))
}
