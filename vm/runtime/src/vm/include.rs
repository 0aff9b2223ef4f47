//! Finding and reading the file that `include` and `require` name.

use super::{FrameRef, Res, SourceKind, Vm};
use crate::{Str, Value};
use hathi_shared::IncludeKind;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Vm {
    fn resolve_include(&mut self, name: &[u8], includer: FrameRef) -> io::Result<PathBuf> {
        if [&b"/"[..], b"./", b"../"].iter().any(|prefix| name.starts_with(prefix)) {
            return path_of(name).canonicalize();
        }
        let (folders, file) = (self.ini("include_path").unwrap_or_default(), includer.function().code.source.file);
        let mut folders = folders.split(|&byte| byte == b':').map(path_of).chain(path_of(&file).parent());
        folders
            .find_map(|folder| folder.join(path_of(name)).canonicalize().ok())
            .map_or_else(|| path_of(name).canonicalize(), Ok)
    }

    pub(crate) fn include(&mut self, kind: IncludeKind, name: &Str, includer: FrameRef) -> Res {
        self.before_effect()?;
        let is_once = matches!(kind, IncludeKind::IncludeOnce | IncludeKind::RequireOnce);
        let path = match self.resolve_include(name, includer) {
            Ok(path) => Str::new(path.as_os_str().as_bytes()),
            Err(error) => return self.fail_include(kind, name, &error),
        };
        if is_once && self.names.included.contains_key(&path) {
            return Ok(Value::TRUE);
        }
        let source = match std::fs::read(path_of(&path)) {
            Ok(source) => source,
            Err(error) => return self.fail_include(kind, name, &error),
        };
        self.names.included.insert(path.clone(), ());
        let script = self.compile(&source, &path, SourceKind::Included)?;
        self.run_script(script, Some(includer))
    }

    fn fail_include(&mut self, kind: IncludeKind, name: &Str, error: &io::Error) -> Res {
        let (keyword, folders, error) =
            (kind.keyword(), self.ini("include_path").unwrap_or_default(), error.to_string());
        let cause = error.split(" (os error").next().unwrap_or_default();
        self.warn(format_args!("{keyword}({name}): Failed to open stream: {cause}"))?;
        if matches!(kind, IncludeKind::Require | IncludeKind::RequireOnce) {
            return Err(self.error(format_args!("Failed opening required '{name}' (include_path='{folders}')")));
        }
        self.warn(format_args!("{keyword}(): Failed opening '{name}' for inclusion (include_path='{folders}')"))?;
        Ok(Value::FALSE)
    }
}
