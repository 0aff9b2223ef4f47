//! Taking paths apart.

use crate::report::check_path;
use hathi_runtime::prelude::*;

php_constants! {
    DIRECTORY_SEPARATOR: &str = "/";
    PATH_SEPARATOR: &str = ":";
    PATHINFO_DIRNAME: i64 = 1;
    PATHINFO_BASENAME: i64 = 2;
    PATHINFO_EXTENSION: i64 = 4;
    PATHINFO_FILENAME: i64 = 8;
    PATHINFO_ALL: i64 = 15;
}

pub fn without_end_slashes(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)]
}

pub fn base_name(path: &[u8]) -> &[u8] {
    let path = without_end_slashes(path);
    &path[memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)..]
}

pub fn directory_name(path: &[u8]) -> &[u8] {
    let trimmed = without_end_slashes(path);
    match memchr::memrchr(b'/', trimmed).map(|slash| without_end_slashes(&trimmed[..slash])) {
        _ if path.is_empty() => path,
        None if !trimmed.is_empty() => b".",
        None | Some([]) => b"/",
        Some(parent) => parent,
    }
}

#[php("basename(string $path, string $suffix = \"\"): string", pure)]
pub fn basename(path: &[u8], suffix: &[u8]) -> Str {
    let name = base_name(path);
    Str::new(name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name))
}

#[php("dirname(string $path, int $levels = 1): string", pure)]
fn dirname(vm: &mut Vm, mut path: &[u8], levels: i64) -> Res<Str> {
    if levels < 1 {
        return Err(vm.value_error(2, "must be greater than or equal to 1"));
    }
    for _ in 0..levels.min(path.len() as i64) {
        path = directory_name(path);
    }
    Ok(Str::new(path))
}

#[php("pathinfo(string $path, int $flags = PATHINFO_ALL): array|string", pure)]
fn pathinfo(path: &[u8], flags: i64) -> Value {
    let (name, directory) = (base_name(path), directory_name(path));
    let dot = memchr::memrchr(b'.', name);
    let parts = [
        ("dirname", Some(directory).filter(|directory| !directory.is_empty())),
        ("basename", Some(name)),
        ("extension", dot.map(|dot| &name[dot + 1..])),
        ("filename", Some(&name[..dot.unwrap_or(name.len())])),
    ];
    let mut wanted = parts
        .into_iter()
        .enumerate()
        .filter(|(bit, _)| flags >> bit & 1 != 0)
        .filter_map(|(_, (key, part))| Some((key, part?)));
    if flags == PATHINFO_ALL { Array::from_pairs(wanted).into() } else { wanted.next().unwrap_or_default().1.into() }
}

#[php("realpath(string $path): string|false")]
pub fn realpath(vm: &mut Vm, path: &[u8]) -> Res<OrFalse<Str>> {
    check_path(vm, 1, path)?;
    Ok(OrFalse(vm.real_path(if path.is_empty() { b"." } else { path }).ok()))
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
