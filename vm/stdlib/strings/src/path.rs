//! The parts of a path. Nothing here looks at files.

use hathi_runtime::prelude::*;
use memchr::memrchr;

php_constants! {
    PATHINFO_DIRNAME: i64 = 1;
    PATHINFO_BASENAME: i64 = 2;
    PATHINFO_EXTENSION: i64 = 4;
    PATHINFO_FILENAME: i64 = 8;
    PATHINFO_ALL: i64 = 15;
}

fn without_final_slashes(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)]
}

pub fn last_component(path: &[u8]) -> &[u8] {
    let path = without_final_slashes(path);
    &path[memrchr(b'/', path).map_or(0, |slash| slash + 1)..]
}

pub fn parent(path: &[u8]) -> &[u8] {
    let trimmed = without_final_slashes(path);
    match memrchr(b'/', trimmed).map(|slash| without_final_slashes(&trimmed[..slash])) {
        None if !trimmed.is_empty() => b".",
        None | Some([]) => &path[..path.len().min(1)],
        Some(parent) => parent,
    }
}

#[php(r#"basename(string $path, string $suffix = ""): string"#, pure)]
pub fn basename(path: &[u8], suffix: &[u8]) -> Str {
    let name = last_component(path);
    Str::new(name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name))
}

#[php("dirname(string $path, int $levels = 1): string", pure)]
fn dirname(vm: &mut Vm, path: &[u8], levels: i64) -> Res<Str> {
    if levels < 1 {
        return Err(vm.value_error(2, "must be greater than or equal to 1"));
    }
    Ok(Str::new((0..levels.min(path.len() as i64)).fold(path, |path, _| parent(path))))
}

#[php("pathinfo(string $path, int $flags = PATHINFO_ALL): array|string", pure)]
fn pathinfo(vm: &mut Vm, path: &[u8], flags: i64) -> Value {
    let name = last_component(path);
    let dot = memrchr(b'.', name);
    let parts = [
        (PATHINFO_DIRNAME, "dirname", Some(parent(path)).filter(|parent| !parent.is_empty())),
        (PATHINFO_BASENAME, "basename", Some(name)),
        (PATHINFO_EXTENSION, "extension", dot.map(|dot| &name[dot + 1..])),
        (PATHINFO_FILENAME, "filename", Some(&name[..dot.unwrap_or(name.len())])),
    ];
    let mut parts =
        parts.into_iter().filter(|(flag, ..)| flags & flag != 0).filter_map(|(_, key, part)| Some((key, part?)));
    if flags != PATHINFO_ALL {
        return parts.next().unwrap_or_default().1.into();
    }
    let mut all = Array::map_with_capacity(4);
    parts.for_each(|(key, part)| _ = all.add(Key::Str(&vm.word(key)), part.into()));
    all.into()
}
