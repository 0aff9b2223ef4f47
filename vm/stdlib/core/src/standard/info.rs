//! What the engine says about itself.

use crate::engine::constants::PHP_VERSION;
use hathi_runtime::builtin::registry;
use hathi_runtime::prelude::*;

#[php("phpversion(?string $extension = null): string|false", pure)]
fn phpversion(extension: Option<&[u8]>) -> OrFalse<&'static str> {
    OrFalse(extension.is_none_or(|name| registry::extension(name).is_some()).then_some(PHP_VERSION))
}

/// The host names itself by defining `PHP_SAPI`.
#[php("php_sapi_name(): string|false")]
fn php_sapi_name(vm: &mut Vm) -> OrFalse<Value> {
    OrFalse(vm.find_constant(b"PHP_SAPI").map(|(name, _)| name))
}

#[php("php_ini_loaded_file(): string|false")]
fn php_ini_loaded_file(vm: &mut Vm) -> OrFalse<Str> {
    OrFalse(vm.configured_ini(b"cfg_file_path"))
}

#[php("php_ini_scanned_files(): string|false")]
fn php_ini_scanned_files(vm: &mut Vm) -> OrFalse<Str> {
    OrFalse(vm.configured_ini(b"cfg_scanned_files"))
}
