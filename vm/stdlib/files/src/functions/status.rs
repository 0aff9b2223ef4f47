//! `stat()` and its relatives. As on PHP, the last answer is kept until something may have changed it.

use crate::report::{check_path, checked, fail, text};
use crate::sources::user::User;
use crate::stream::Status;
use crate::wrappers::{Wrapper, locate};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::PathUse;
use nix::unistd::{AccessFlags, access, getgid, getuid};

/// For `stat()`, then for `lstat()`.
#[derive(Default)]
struct LastStatuses([Option<(Str, Status)>; 2]);

#[php("clearstatcache(bool $clear_realpath_cache = false, string $filename = \"\"): void")]
pub fn forget_statuses(vm: &mut Vm) {
    vm.local::<LastStatuses>().0 = [None, None];
}

pub fn status_of(vm: &mut Vm, path: &[u8], of_link: bool, is_quiet: bool) -> Res<Option<Status>> {
    if let Some((_, status)) =
        vm.local::<LastStatuses>().0[usize::from(of_link)].as_ref().filter(|last| last.0.bytes() == path)
    {
        return Ok(Some(*status));
    }
    let status = match locate(vm, path, false)? {
        Some((Wrapper::Plain, local)) if of_link => {
            vm.granted_path(local, PathUse::ReadEntry).and_then(std::fs::symlink_metadata).ok().map(Status::from)
        }
        Some((Wrapper::Plain, local)) => {
            vm.granted_path(local, PathUse::Read).and_then(std::fs::metadata).ok().map(Status::from)
        }
        Some((Wrapper::User { class, .. }, local)) => match User::new(vm, class, None)? {
            Some(user) => user.status_from(
                vm,
                "url_stat",
                [local.into(), (4 | i64::from(of_link) | i64::from(is_quiet) << 1).into()],
            )?,
            None => None,
        },
        _ => None,
    };
    if let Some(status) = status {
        vm.local::<LastStatuses>().0[usize::from(of_link)] = Some((Str::new(path), status));
    }
    Ok(status)
}

/// Warns if there is none.
pub fn required_status(vm: &mut Vm, path: &[u8], of_link: bool) -> Res<Option<Status>> {
    if path.is_empty() || path.contains(&0) {
        return if path.is_empty() { Ok(None) } else { fail(vm, "Filename contains null byte") };
    }
    match status_of(vm, path, of_link, false)? {
        None => fail(vm, format_args!("{}stat failed for {}", if of_link { "L" } else { "" }, text(path))),
        status => Ok(status),
    }
}

/// `name` is what follows `file` in the name of the function that gives it.
pub fn field(vm: &mut Vm, path: &[u8], name: &[u8]) -> Res<OrFalse<i64>> {
    let name = match name {
        b"group" => "gid",
        b"owner" => "uid",
        b"inode" => "ino",
        b"perms" => "mode",
        name => str::from_utf8(name).unwrap_or_default(),
    };
    Ok(OrFalse(required_status(vm, path, false)?.map(|status| status.field(name))))
}

#[php("fileatime(string $filename): int|false")]
#[php("filectime(string $filename): int|false")]
#[php("filemtime(string $filename): int|false")]
#[php("filesize(string $filename): int|false")]
#[php("filegroup(string $filename): int|false")]
#[php("fileowner(string $filename): int|false")]
#[php("fileinode(string $filename): int|false")]
#[php("fileperms(string $filename): int|false")]
fn file_field(vm: &mut Vm, call: &Call, path: &[u8]) -> Res<OrFalse<i64>> {
    field(vm, path, &call.function.name.key[b"file".len()..])
}

#[php("filetype(string $filename): string|false")]
pub fn filetype(vm: &mut Vm, path: &[u8]) -> Res<OrFalse<&'static str>> {
    Ok(OrFalse(required_status(vm, path, true)?.map(|status| status.kind())))
}

#[php("stat(string $filename): array|false")]
#[php("lstat(string $filename): array|false")]
fn stat(vm: &mut Vm, call: &Call, path: &[u8]) -> Res<OrFalse<Array>> {
    Ok(OrFalse(required_status(vm, path, call.function.name.key == "lstat")?.map(Status::to_array)))
}

fn is_kind(vm: &mut Vm, path: &[u8], kind: &str) -> Res<bool> {
    Ok(!path.contains(&0) && status_of(vm, path, kind == "link", true)?.is_some_and(|status| status.kind() == kind))
}

fn is_known_file(vm: &mut Vm, path: &[u8]) -> bool {
    vm.is_watched_file(path) && crate::wrappers::is_plain(vm, path)
}

#[php("is_file(string $filename): bool")]
pub fn is_file(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    Ok(is_known_file(vm, path) || is_kind(vm, path, "file")?)
}

#[php("is_dir(string $filename): bool")]
pub fn is_dir(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    is_kind(vm, path, "dir")
}

#[php("is_link(string $filename): bool")]
pub fn is_link(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    is_kind(vm, path, "link")
}

fn permits(vm: &mut Vm, path: &[u8], wanted: AccessFlags) -> Res<bool> {
    match locate(vm, path, false)?.filter(|_| !path.contains(&0)) {
        None => Ok(false),
        Some((Wrapper::Plain, local)) => {
            let purpose = if wanted == AccessFlags::W_OK { PathUse::Write } else { PathUse::Read };
            Ok(vm.granted_path(local, purpose).is_ok_and(|path| access(&path, wanted).is_ok()))
        }
        Some(_) => Ok(status_of(vm, path, false, true)?.is_some_and(|status| {
            let is_ours = |field, id: u32| status.field(field) == i64::from(id);
            let shift = if is_ours("uid", getuid().as_raw()) {
                6
            } else if is_ours("gid", getgid().as_raw()) {
                3
            } else {
                0
            };
            wanted.is_empty() || status.field("mode") >> shift & i64::from(wanted.bits()) != 0
        })),
    }
}

#[php("file_exists(string $filename): bool")]
fn file_exists(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    Ok(is_known_file(vm, path) || permits(vm, path, AccessFlags::F_OK)?)
}

#[php("is_readable(string $filename): bool")]
pub fn is_readable(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    permits(vm, path, AccessFlags::R_OK)
}

#[php("is_writable(string $filename): bool")]
#[php("is_writeable(string $filename): bool")]
pub fn is_writable(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    permits(vm, path, AccessFlags::W_OK)
}

#[php("is_executable(string $filename): bool")]
pub fn is_executable(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    permits(vm, path, AccessFlags::X_OK)
}

#[php("disk_total_space(string $directory): float|false")]
#[php("disk_free_space(string $directory): float|false")]
#[php("diskfreespace(string $directory): float|false")]
fn disk_space(vm: &mut Vm, call: &Call, path: &[u8]) -> Res<OrFalse<f64>> {
    check_path(vm, 1, path)?;
    let disk = vm.granted_path(path, PathUse::Read).and_then(|path| Ok(nix::sys::statvfs::statvfs(&path)?));
    Ok(OrFalse(checked(vm, "", disk)?.map(|disk| {
        let blocks = if call.function.name.key == "disk_total_space" { disk.blocks() } else { disk.blocks_available() };
        blocks as f64 * disk.fragment_size() as f64
    })))
}
