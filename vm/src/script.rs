//! Source with a name.

use crate::{Engine, Error, Result};
use hathi_frontend::Options;
use hathi_runtime::vm::{SourceKind, bytes_of, parse_flag};
use hathi_runtime::{Res, Str};
use std::io;
use std::path::Path;
use std::sync::Arc;

/// PHP source with a name. Any thread may run it, and the engine compiles it once for all of them.
#[derive(Clone)]
pub struct Script(Arc<Text>);

struct Text {
    name: Vec<u8>,
    source: Vec<u8>,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    File,
    Memory,
    Statements,
}

impl Script {
    /// Source as it stands in a file. Unlike [`Engine::compile`], this leaves syntax errors to the request that runs it.
    pub fn new(name: impl AsRef<[u8]>, source: impl Into<Vec<u8>>) -> Self {
        Self::of(name.as_ref(), source.into(), Origin::Memory)
    }

    /// Like [`Self::new`], for source that does not begin with `<?php`.
    pub fn statements(name: impl AsRef<[u8]>, source: impl Into<Vec<u8>>) -> Self {
        Self::of(name.as_ref(), source.into(), Origin::Statements)
    }

    /// Like [`Self::new`], for the present contents of a file.
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let source = std::fs::read(&path)?;
        // A pipe such as `/dev/stdin` has no real path.
        let name = path.as_ref().canonicalize().unwrap_or_else(|_| path.as_ref().into());
        Ok(Self::of(bytes_of(&name), source, Origin::File))
    }

    fn of(name: &[u8], source: Vec<u8>, origin: Origin) -> Self {
        Self(Arc::new(Text { name: name.into(), source, origin }))
    }

    pub(crate) fn checked(self, engine: &Engine) -> Result<Self> {
        let setting = |name: &str| engine.0.config.settings.iter().find(|setting| setting.0 == name.as_bytes());
        let options = Options {
            file: &self.0.name,
            is_eval: false,
            short_open_tag: setting("short_open_tag").is_none_or(|setting| parse_flag(&setting.1)),
            skip_shebang: true,
            compile_assertions: setting("zend.assertions").is_none_or(|setting| !setting.1.starts_with(b"-")),
        };
        match engine.image()?.script(&self.0.source, &options) {
            Ok(_) => Ok(self),
            Err(failure) => Err(Error::of_source(&self.0.name, &failure.error)),
        }
    }

    pub(crate) fn load(&self, vm: &mut hathi_runtime::Vm) -> Res<&'static hathi_shared::Script> {
        let Text { name, source, origin } = &*self.0;
        if *origin == Origin::File {
            vm.names.included.insert(Str::new(name), ());
        }
        vm.compile(source, name, if *origin == Origin::Statements { SourceKind::Eval } else { SourceKind::Main })
    }
}

impl std::fmt::Debug for Script {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_tuple("Script").field(&String::from_utf8_lossy(&self.0.name)).finish()
    }
}
