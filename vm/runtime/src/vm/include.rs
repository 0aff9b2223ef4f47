//! Finding and reading the file that `include` and `require` name.
#![allow(unsafe_code, reason = "`linkme` places the slice in a section")]

use super::known_files::Found;
use super::{FrameRef, PathUse, Res, SourceKind, Vm, describe_io_error};
use crate::{Str, Value};
use hathi_shared::IncludeKind;

/// A script's path and source, or why it cannot be opened.
type Loaded = Result<(Str, Str), String>;

/// How scripts are read through stream wrappers, which the runtime does not have itself.
pub struct ScriptSource {
    /// Whether the path means a file of the system, with no wrapper in between.
    pub is_plain: fn(&mut Vm, &[u8]) -> bool,
    pub exists: fn(&mut Vm, &[u8]) -> Res<bool>,
    pub read: fn(&mut Vm, &[u8]) -> Res<Loaded>,
}

#[linkme::distributed_slice]
pub static SCRIPT_SOURCES: [ScriptSource];

/// The `scheme` of `scheme://...` and of `data:...`.
pub fn url_scheme(path: &[u8]) -> Option<&[u8]> {
    let length = path.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    (length > 1 && path[length..].starts_with(b"://") || path.starts_with(b"data:")).then(|| &path[..length])
}

/// Splits `include_path` at each colon that is not part of a URL.
fn folders(mut list: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = url_scheme(list).filter(|&scheme| scheme != b"..").map_or(0, |scheme| scheme.len() + 1);
        let end = memchr::memchr(b':', &list[start..]).map_or(list.len(), |colon| start + colon);
        let folder = (!list.is_empty()).then(|| &list[..end]);
        list = list.get(end + 1..).unwrap_or_default();
        folder
    })
}

impl Vm {
    /// The real path of a file, or a URL that exists.
    fn find_candidate(&mut self, path: &[u8]) -> Res<Option<Found>> {
        Ok(match (path.strip_prefix(b"file://"), url_scheme(path).and(SCRIPT_SOURCES.first())) {
            (None, Some(source)) => (source.exists)(self, path)?.then(|| Found { path: Str::new(path), stamp: None }),
            (local, _) => self.find_file(local.unwrap_or(path)),
        })
    }

    /// Looks for a file in `include_path`, and then beside the running script.
    pub fn resolve_include(&mut self, name: &[u8]) -> Res<Option<Str>> {
        Ok(self.find_include(name)?.map(|found| found.path))
    }

    fn find_include(&mut self, name: &[u8]) -> Res<Option<Found>> {
        if [&b"/"[..], b"./", b"../", b"file://"].iter().any(|prefix| name.starts_with(prefix)) {
            return self.find_candidate(name);
        }
        if url_scheme(name).is_some() {
            return Ok(None);
        }
        let (list, script) = (self.ini("include_path").unwrap_or_default(), self.position().0);
        for folder in folders(&list).chain(memchr::memrchr(b'/', &script).map(|slash| &script[..slash])) {
            if let Some(path) = self.find_candidate(&[folder, b"/", name].concat())? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    fn load_script(&mut self, path: &Str, is_real: bool) -> Res<Loaded> {
        if let Some(source) = SCRIPT_SOURCES.iter().find(|source| !(source.is_plain)(self, path)) {
            return (source.read)(self, path);
        }
        let real = if is_real { Ok(path.clone()) } else { self.real_path(path) };
        let read = |real: Str| {
            let file = self.granted_path(&real, PathUse::Read)?;
            match file.metadata()? {
                status if !status.is_file() => return Err(std::io::Error::from_raw_os_error(libc::ENODEV)),
                status if status.len() as usize > self.memory_ceiling().min(crate::MAX_STRING_LEN) => {
                    return Err(std::io::Error::from_raw_os_error(libc::EFBIG));
                }
                _ => {}
            }
            Ok((real, Str::new(std::fs::read(file)?)))
        };
        Ok(real.and_then(read).map_err(|error| describe_io_error(&error)))
    }

    pub(crate) fn include(&mut self, kind: IncludeKind, name: &Str, includer: FrameRef) -> Res {
        self.include_from(kind, name, Some(includer))
    }

    /// Runs a file among the globals, as `require` would.
    pub fn require(&mut self, name: &Str) -> Res {
        self.include_from(IncludeKind::Require, name, None)
    }

    fn include_from(&mut self, kind: IncludeKind, name: &Str, includer: Option<FrameRef>) -> Res {
        self.before_effect()?;
        let is_once = matches!(kind, IncludeKind::IncludeOnce | IncludeKind::RequireOnce);
        // A name that is already among the real paths needs no system call.
        if is_once && self.names.included.contains_key(name) {
            return Ok(Value::TRUE);
        }
        if name.is_empty() {
            return Err(self.throw("ValueError", "Path must not be empty"));
        }
        if let Some(end) = memchr::memchr(0, name) {
            self.warn(format_args!("{}(): Filename cannot contain null bytes", kind.keyword()))?;
            return self.fail_include(kind, &name.slice(0..end));
        }
        let found = self.find_include(name)?;
        if is_once && found.as_ref().is_some_and(|found| self.names.included.contains_key(&found.path)) {
            return Ok(Value::TRUE);
        }
        let is_plain = |vm: &mut Self, path: &[u8]| SCRIPT_SOURCES.iter().all(|source| (source.is_plain)(vm, path));
        let plain = found.as_ref().filter(|found| is_plain(self, &found.path));
        if let Some((file, script)) = plain.zip(plain.and_then(|file| self.known_script(file))) {
            self.names.included.insert(file.path.clone(), ());
            self.replay_diagnostics(script, true)?;
            return self.run_script(script, includer);
        }
        let (path, source) =
            match self.load_script(found.as_ref().map_or(name, |found| &found.path), found.is_some())? {
                Ok(loaded) => loaded,
                Err(cause) => {
                    self.warn(format_args!("{}({name}): Failed to open stream: {cause}", kind.keyword()))?;
                    return self.fail_include(kind, name);
                }
            };
        if self.names.included.insert(path.clone(), ()).is_some() && is_once {
            return Ok(Value::TRUE);
        }
        let script = self.compile(&source, &path, SourceKind::Included)?;
        if let Some(file) = plain {
            self.remember_script(file, script);
        }
        self.run_script(script, includer)
    }

    /// Reads a file as `include` finds it. `None` follows a warning.
    pub fn read_file(&mut self, name: &Str) -> Res<Option<Str>> {
        if name.contains(&0) {
            return Err(self.value_error(1, "must not contain any null bytes"));
        }
        if name.is_empty() {
            return Err(self.throw("ValueError", "Path must not be empty"));
        }
        let found = self.resolve_include(name)?;
        match self.load_script(found.as_ref().unwrap_or(name), found.is_some())? {
            Ok((_, source)) => Ok(Some(source)),
            Err(cause) => {
                let function = self.running_function().map(ToString::to_string).unwrap_or_default();
                self.warn(format_args!("{function}({name}): Failed to open stream: {cause}")).map(|()| None)
            }
        }
    }

    /// Runs a file once, in a scope of its own, if `include_path` has it.
    pub fn include_if_found(&mut self, name: &[u8]) -> Res<()> {
        let Some(path) = self.resolve_include(name)?.filter(|path| !self.names.included.contains_key(path)) else {
            return Ok(());
        };
        let Ok((path, source)) = self.load_script(&path, true)? else { return Ok(()) };
        self.names.included.insert(path.clone(), ());
        let script = self.compile(&source, &path, SourceKind::Included)?;
        self.with_own_table(|vm, table| vm.run_in_table(script, None, table)).map(drop)
    }

    fn fail_include(&mut self, kind: IncludeKind, name: &Str) -> Res {
        let (keyword, folders) = (kind.keyword(), self.ini("include_path").unwrap_or_default());
        if matches!(kind, IncludeKind::Require | IncludeKind::RequireOnce) {
            return Err(self.error(format_args!("Failed opening required '{name}' (include_path='{folders}')")));
        }
        self.warn(format_args!("{keyword}(): Failed opening '{name}' for inclusion (include_path='{folders}')"))?;
        Ok(Value::FALSE)
    }
}
