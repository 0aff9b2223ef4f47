//! The environment, and facts about the process and its machine.

use crate::functions::status::status_of;
use crate::report::{checked, fail};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::PathUse;
use nix::unistd::User;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

/// The mask that the script has set. The process's stays as it is.
#[derive(Default)]
struct Umask(Option<u32>);

/// The permissions to give a new file, unless those that the system gives it are right.
pub fn creation_mode(vm: &mut Vm, requested: u32) -> Option<u32> {
    vm.local::<Umask>().0.map(|mask| requested & !mask)
}

/// The system call can only read it by changing it, for every thread.
fn process_umask() -> Option<u32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
}

#[php("umask(?int $mask = null): int")]
fn umask(vm: &mut Vm, mask: Option<i64>) -> u32 {
    let own = &mut vm.local::<Umask>().0;
    let old = own.or_else(process_umask).unwrap_or(0o022);
    *own = mask.map(|mask| mask as u32 & 0o777).or(*own);
    old
}

#[php("getenv(?string $name = null, bool $local_only = false): array|string|false")]
fn getenv(vm: &mut Vm, name: Option<&[u8]>) -> Value {
    match name {
        Some(name) => OrFalse(vm.env_variable(name)).into(),
        None => Array::from_pairs(vm.environment().iter().map(|(name, value)| (name, value))).into(),
    }
}

#[php("putenv(string $assignment): bool")]
fn putenv(vm: &mut Vm, assignment: &[u8]) -> Res<bool> {
    let mut parts =
        assignment.split(|&byte| byte == 0).next().unwrap_or_default().splitn(2, |&byte| byte == b'=').map(Str::new);
    let name =
        parts.next().filter(|name| !name.is_empty()).ok_or_else(|| vm.value_error(1, "must have a valid syntax"))?;
    vm.set_env_variable(name, parts.next());
    Ok(true)
}

#[php("php_uname(string $mode = \"a\"): string")]
fn php_uname(vm: &mut Vm, mode: &[u8]) -> Res<Vec<u8>> {
    let [letter] = mode else { return Err(vm.value_error(1, "must be a single character")) };
    if !b"amnrsv".contains(letter) {
        return Err(vm.value_error(1, "must be one of \"a\", \"m\", \"n\", \"r\", \"s\", or \"v\""));
    }
    let Ok(system) = nix::sys::utsname::uname() else { return Ok(Vec::new()) };
    let parts = [
        (b's', system.sysname()),
        (b'n', system.nodename()),
        (b'r', system.release()),
        (b'v', system.version()),
        (b'm', system.machine()),
    ];
    let shown = parts
        .iter()
        .filter(|part| [b'a', part.0].contains(letter) && (vm.grants().environment || b"sm".contains(&part.0)));
    Ok(shown.map(|part| part.1.as_bytes()).collect::<Vec<_>>().join(&b' '))
}

#[php("gethostname(): string|false")]
fn gethostname(vm: &mut Vm) -> Res<OrFalse<Vec<u8>>> {
    Ok(OrFalse(Some(php_uname(vm, b"n")?).filter(|name| !name.is_empty())))
}

#[php("getmypid(): int|false")]
fn getmypid() -> u32 {
    std::process::id()
}

/// The `key_t` of System V's `ftok()`, as Linux computes it.
#[php("ftok(string $filename, string $project_id): int")]
fn ftok(vm: &mut Vm, path: &[u8], project: &[u8]) -> Res<i64> {
    crate::report::check_path(vm, 1, path)?;
    if path.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    let &[project] = project else { return fail::<()>(vm, "Project identifier is invalid").map(|()| -1) };
    let status = vm.granted_path(path, PathUse::Read).and_then(std::fs::metadata);
    let key = |file: Metadata| (file.ino() & 0xffff | (file.dev() & 0xff) << 16 | u64::from(project) << 24) as i32;
    Ok(checked(vm, "ftok() failed - ", status)?.map_or(-1, key).into())
}

#[php("sys_getloadavg(): array|false")]
fn sys_getloadavg(vm: &mut Vm) -> OrFalse<Array> {
    let system = vm.grants().environment.then(nix::sys::sysinfo::sysinfo).and_then(Result::ok);
    OrFalse(system.map(|system| <[f64; 3]>::from(system.load_average()).into_iter().collect()))
}

/// A field of the main script's status.
fn script_field(vm: &mut Vm, name: &str) -> Res<Option<i64>> {
    let Some(script) = vm.names.included.keys().next().cloned() else { return Ok(None) };
    Ok(status_of(vm, &script, false, true)?.map(|status| status.field(name)))
}

#[php("getmyuid(): int|false")]
fn getmyuid(vm: &mut Vm) -> Res<i64> {
    Ok(script_field(vm, "uid")?.unwrap_or(nix::unistd::getuid().as_raw().into()))
}

#[php("getmygid(): int|false")]
fn getmygid(vm: &mut Vm) -> Res<i64> {
    Ok(script_field(vm, "gid")?.unwrap_or(nix::unistd::getgid().as_raw().into()))
}

#[php("getmyinode(): int|false")]
fn getmyinode(vm: &mut Vm) -> Res<OrFalse<i64>> {
    script_field(vm, "ino").map(OrFalse)
}

#[php("getlastmod(): int|false")]
fn getlastmod(vm: &mut Vm) -> Res<OrFalse<i64>> {
    script_field(vm, "mtime").map(OrFalse)
}

#[php("get_current_user(): string")]
fn get_current_user(vm: &mut Vm) -> Res<String> {
    let owner = Some(getmyuid(vm)? as u32).filter(|_| vm.grants().environment);
    Ok(owner.and_then(|owner| User::from_uid(owner.into()).ok()?).map(|user| user.name).unwrap_or_default())
}
