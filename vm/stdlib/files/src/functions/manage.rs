//! Creating, renaming and removing files, directories and links, and changing their attributes.

use super::status::forget_statuses;
use crate::context;
use crate::report::{check_path, checked, checked_about, fail, text};
use crate::system::creation_mode;
use crate::wrappers::{Wrapper, ask, locate};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::{PathUse, bytes_of, path_of, url_scheme};
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;
use nix::unistd::{Group, User};
use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

php_ini!("sys_temp_dir" = None);

php_constants! {
    STREAM_META_TOUCH: i64 = 1;
    STREAM_META_OWNER_NAME: i64 = 2;
    STREAM_META_OWNER: i64 = 3;
    STREAM_META_GROUP_NAME: i64 = 4;
    STREAM_META_GROUP: i64 = 5;
    STREAM_META_ACCESS: i64 = 6;
}

/// Where the path in the first argument leads. The caller is about to change something there.
fn target<'a>(vm: &mut Vm, path: &'a [u8]) -> Res<Option<(Wrapper, &'a [u8])>> {
    check_path(vm, 1, path)?;
    forget_statuses(vm);
    locate(vm, path, false)
}

#[php("unlink(string $filename, $context = null): bool")]
fn unlink(vm: &mut Vm, path: &[u8], context: &Value) -> Res<bool> {
    let (target, context) = (target(vm, path)?, context::argument(vm, 2, context)?);
    match target {
        Some((Wrapper::Plain, local)) => {
            let result = vm.granted_path(local, PathUse::WriteEntry).and_then(fs::remove_file);
            Ok(checked_about(vm, local, result)?.is_some())
        }
        Some((Wrapper::User { class, .. }, _)) => ask(vm, class, Some(&context), "unlink", [path.into()]),
        Some((wrapper, _)) => fail(vm, format_args!("{} does not allow unlinking", wrapper.label())),
        None => fail(vm, "Unable to locate stream wrapper"),
    }
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices && from.is_file() => {
            _ = fs::remove_file(to);
            fs::copy(from, to).and_then(|_| fs::remove_file(from))
        }
        result => result,
    }
}

#[php("rename(string $from, string $to, $context = null): bool")]
fn rename(vm: &mut Vm, from: &[u8], to: &[u8], context: &Value) -> Res<bool> {
    let Some((wrapper, source)) = target(vm, from)? else { return fail(vm, "Unable to locate stream wrapper") };
    check_path(vm, 2, to)?;
    let context = context::argument(vm, 3, context)?;
    match (wrapper, locate(vm, to, false)?.filter(|found| found.0 == wrapper)) {
        (Wrapper::Php | Wrapper::Glob | Wrapper::Data | Wrapper::Http, _) => {
            fail(vm, format_args!("{} wrapper does not support renaming", wrapper.label()))
        }
        (_, None) => fail(vm, "Cannot rename a file across wrapper types"),
        (Wrapper::User { class, .. }, _) => ask(vm, class, Some(&context), "rename", [from.into(), to.into()]),
        (Wrapper::Plain, Some((_, destination))) => {
            let granted = |path| vm.granted_path(path, PathUse::WriteEntry);
            let result = granted(source).and_then(|source| move_file(&source, &granted(destination)?));
            Ok(checked_about(vm, &[source, b",", destination].concat(), result)?.is_some())
        }
    }
}

fn make_directory(vm: &mut Vm, path: &[u8], mode: u32, is_recursive: bool) -> io::Result<()> {
    let granted = vm.granted_path(path, PathUse::WriteEntry)?;
    let missing = granted
        .ancestors()
        .skip(1)
        .take_while(|parent| is_recursive && !parent.as_os_str().is_empty() && !parent.exists());
    let missing: Vec<_> = missing.collect();
    for (is_parent, directory) in
        missing.into_iter().rev().map(|parent| (true, parent)).chain([(false, granted.as_path())])
    {
        match DirBuilder::new().mode(mode).create(directory) {
            Err(error) if is_parent && error.kind() == ErrorKind::AlreadyExists => continue,
            result => result?,
        }
        creation_mode(vm, mode)
            .map(|mode| fs::set_permissions(directory, PermissionsExt::from_mode(mode)))
            .transpose()?;
    }
    Ok(())
}

#[php("mkdir(string $directory, int $permissions = 0777, bool $recursive = false, $context = null): bool")]
fn mkdir(vm: &mut Vm, path: &[u8], mode: i64, is_recursive: bool, context: &Value) -> Res<bool> {
    let (target, context) = (target(vm, path)?, context::argument(vm, 4, context)?);
    match target {
        Some((Wrapper::Plain, local)) => {
            let result = make_directory(vm, local, mode as u32, is_recursive);
            Ok(checked(vm, "", result)?.is_some())
        }
        Some((Wrapper::User { class, .. }, _)) => {
            ask(vm, class, Some(&context), "mkdir", [path.into(), mode.into(), (8 | i64::from(is_recursive)).into()])
        }
        _ => Ok(false),
    }
}

#[php("rmdir(string $directory, $context = null): bool")]
fn rmdir(vm: &mut Vm, path: &[u8], context: &Value) -> Res<bool> {
    let (target, context) = (target(vm, path)?, context::argument(vm, 2, context)?);
    match target {
        Some((Wrapper::Plain, local)) => {
            let result = vm.granted_path(local, PathUse::WriteEntry).and_then(fs::remove_dir);
            Ok(checked_about(vm, local, result)?.is_some())
        }
        Some((Wrapper::User { class, .. }, _)) => ask(vm, class, Some(&context), "rmdir", [path.into(), 8.into()]),
        _ => Ok(false),
    }
}

/// Has a wrapper's `stream_metadata()` take an option and its value, or changes a plain file.
fn change(
    vm: &mut Vm,
    path: &[u8],
    option: i64,
    value: Value,
    on_plain: impl FnOnce(&mut Vm, &[u8]) -> Res<Option<()>>,
) -> Res<bool> {
    match target(vm, path)? {
        Some((Wrapper::Plain, local)) => Ok(on_plain(vm, local)?.is_some()),
        Some((Wrapper::User { class, .. }, _)) => {
            ask(vm, class, None, "stream_metadata", [path.into(), option.into(), value])
        }
        _ => {
            let function = vm.running_function().map(ToString::to_string).unwrap_or_default();
            fail(vm, format_args!("Cannot call {function}() for a non-standard stream"))
        }
    }
}

#[php("chmod(string $filename, int $permissions): bool")]
fn chmod(vm: &mut Vm, path: &[u8], mode: i64) -> Res<bool> {
    change(vm, path, STREAM_META_ACCESS, mode.into(), |vm, path| {
        let result = vm
            .granted_path(path, PathUse::Write)
            .and_then(|path| fs::set_permissions(path, PermissionsExt::from_mode(mode as u32)));
        checked(vm, "", result)
    })
}

#[php("chown(string $filename, string|int $user): bool")]
#[php("chgrp(string $filename, string|int $group): bool")]
#[php("lchown(string $filename, string|int $user): bool")]
#[php("lchgrp(string $filename, string|int $group): bool")]
fn chown(vm: &mut Vm, call: &Call, path: &[u8], who: &Value) -> Res<bool> {
    let (of_link, is_group) = (call.function.name.key.starts_with(b"l"), call.function.name.key.ends_with(b"grp"));
    let option = if is_group { STREAM_META_GROUP } else { STREAM_META_OWNER } - i64::from(who.as_str().is_some());
    change(vm, path, option, who.clone(), |vm, path| {
        let name = vm.to_str(who)?.to_string();
        let id = match who.as_int() {
            Some(id) => Some(id as u32),
            None if is_group => Group::from_name(&name).ok().flatten().map(|group| group.gid.as_raw()),
            None => User::from_name(&name).ok().flatten().map(|user| user.uid.as_raw()),
        };
        if id.is_none() {
            return fail(vm, format_args!("Unable to find {} for {name}", if is_group { "gid" } else { "uid" }));
        }
        let (user, group) = if is_group { (None, id) } else { (id, None) };
        let result = match of_link {
            true => {
                vm.granted_path(path, PathUse::WriteEntry).and_then(|path| std::os::unix::fs::lchown(path, user, group))
            }
            false => vm.granted_path(path, PathUse::Write).and_then(|path| std::os::unix::fs::chown(path, user, group)),
        };
        checked(vm, "", result)
    })
}

#[php("touch(string $filename, ?int $mtime = null, ?int $atime = null): bool")]
fn touch(vm: &mut Vm, path: &[u8], modified: Option<i64>, accessed: Option<i64>) -> Res<bool> {
    if path.is_empty() {
        return Ok(false);
    }
    if modified.is_none() && accessed.is_some() {
        return Err(vm.value_error(2, "cannot be null when argument #3 ($atime) is an integer"));
    }
    let times = [modified, accessed.or(modified)];
    change(vm, path, STREAM_META_TOUCH, times.into_iter().flatten().collect::<Array>().into(), |vm, path| {
        let existing = vm.granted_path(path, PathUse::Write).and_then(|granted| {
            let options = File::options().write(true).create(true).truncate(false).clone();
            if granted.exists() {
                Ok(granted)
            } else {
                crate::sources::plain::open(vm, path, b"c", &options).map(|_| granted)
            }
        });
        let Some(granted) = checked(vm, format_args!("Unable to create file {} because ", text(path)), existing)?
        else {
            return Ok(None);
        };
        let [modified, accessed] =
            times.map(|time| time.map_or(TimeSpec::UTIME_NOW, |seconds| TimeSpec::new(seconds, 0)));
        let result = utimensat(nix::fcntl::AT_FDCWD, &granted, &accessed, &modified, UtimensatFlags::FollowSymlink);
        checked(vm, "Utime failed: ", result.map_err(Into::into))
    })
}

#[php("symlink(string $target, string $link): bool")]
#[php("link(string $target, string $link): bool")]
fn link(vm: &mut Vm, call: &Call, original: &[u8], link: &[u8]) -> Res<bool> {
    check_path(vm, 1, original)?;
    check_path(vm, 2, link)?;
    let name = call.function.name.key;
    if url_scheme(original).or(url_scheme(link)).is_some() {
        return fail(vm, format_args!("Unable to {name} to a URL"));
    }
    // A symlink may point anywhere: each use of it is checked where it leads. A hard link shares the file itself.
    let result = vm.granted_path(link, PathUse::WriteEntry).and_then(|link| match name == "symlink" {
        true => std::os::unix::fs::symlink(path_of(original), link),
        false => fs::hard_link(vm.granted_path(original, PathUse::WriteEntry)?, link),
    });
    Ok(checked(vm, "", result)?.is_some())
}

pub fn link_target(vm: &Vm, path: &[u8]) -> io::Result<Str> {
    Ok(Str::new(bytes_of(&vm.granted_path(path, PathUse::ReadEntry)?.read_link()?)))
}

#[php("readlink(string $path): string|false")]
fn readlink(vm: &mut Vm, path: &[u8]) -> Res<OrFalse<Str>> {
    check_path(vm, 1, path)?;
    let result = link_target(vm, path);
    checked(vm, "", result).map(OrFalse)
}

#[php("linkinfo(string $path): int|false")]
fn linkinfo(vm: &mut Vm, path: &[u8]) -> Res<i64> {
    check_path(vm, 1, path)?;
    let result = vm.granted_path(path, PathUse::ReadEntry).and_then(fs::symlink_metadata);
    Ok(checked(vm, "", result)?.map_or(-1, |link| link.dev() as i64))
}

#[php("sys_get_temp_dir(): string")]
pub fn temporary_directory(vm: &mut Vm) -> Str {
    let choices = [vm.ini("sys_temp_dir"), vm.env_variable(b"TMPDIR")];
    let chosen = choices.into_iter().flatten().find(|path| !path.is_empty() && path.bytes() != b"/");
    chosen.map_or_else(|| Str::new("/tmp"), |path| Str::new(path.strip_suffix(b"/").unwrap_or(&path)))
}

/// Creates a file that only its owner can use, in a directory or else the system's.
pub fn create_temporary(vm: &mut Vm, directory: Option<&[u8]>, prefix: &[u8]) -> io::Result<(File, PathBuf)> {
    let directory = directory.map_or_else(|| temporary_directory(vm), Str::new);
    temporary_file(&vm.granted_path(&directory, PathUse::Write)?, prefix)
}

/// Like [`create_temporary`], with no check of grants.
pub fn temporary_file(directory: &Path, prefix: &[u8]) -> io::Result<(File, PathBuf)> {
    let directory = directory.canonicalize()?;
    loop {
        let random = RandomState::new().hash_one(0);
        let path = directory.join(path_of(&[prefix, format!("{random:019x}").as_bytes()].concat()));
        match File::options().read(true).write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return Ok((result?, path)),
        }
    }
}

#[php("tempnam(string $directory, string $prefix): string|false")]
fn tempnam(vm: &mut Vm, directory: &[u8], prefix: &[u8]) -> Res<OrFalse<Str>> {
    check_path(vm, 1, directory)?;
    check_path(vm, 2, prefix)?;
    let prefix = hathi_strings::path::last_component(prefix);
    let prefix = &prefix[..prefix.len().min(63)];
    let mut created = create_temporary(vm, Some(directory), prefix);
    if created.is_err() {
        created = create_temporary(vm, None, prefix);
        if created.is_ok() && !directory.is_empty() {
            vm.complain(Level::Notice, "file created in the system's temporary directory")?;
        }
    }
    Ok(OrFalse(created.ok().map(|(_, path)| Str::new(bytes_of(&path)))))
}
