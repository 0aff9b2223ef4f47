//! What a host lets its scripts touch, and the working directory and environment that they see.
//!
//! A path is checked with every `..` and symlink resolved, and the resolved path is the one that gets used. Another
//! process or VM that swaps a folder for a symlink between those two moments is not guarded against.

use super::Vm;
use crate::Str;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

const MAX_SYMLINKS: usize = 40;

/// What scripts may touch outside their VM. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    /// Starting programs, which no other grant then restrains.
    pub processes: bool,
    /// Opening sockets and looking up hosts.
    pub network: bool,
    /// Reading the process's environment, and facts about the machine such as its name.
    pub environment: bool,
    /// The process's standard input, output and error, and its other open descriptors.
    pub standard_streams: bool,
}

impl Grants {
    /// Everything that the process itself may do.
    pub fn all() -> Self {
        let root = || vec![PathBuf::from("/")];
        Self {
            readable: root(),
            writable: root(),
            processes: true,
            network: true,
            environment: true,
            standard_streams: true,
        }
    }

    /// Allows starting programs.
    pub fn with_processes(self) -> Self {
        Self { processes: true, ..self }
    }

    /// Allows the network.
    pub fn with_network(self) -> Self {
        Self { network: true, ..self }
    }

    /// Allows reading the environment.
    pub fn with_environment(self) -> Self {
        Self { environment: true, ..self }
    }

    /// Allows the process's standard streams.
    pub fn with_standard_streams(self) -> Self {
        Self { standard_streams: true, ..self }
    }

    /// Allows reading everything in a folder, which must exist.
    pub fn read(mut self, folder: impl AsRef<Path>) -> io::Result<Self> {
        self.readable.push(folder.as_ref().canonicalize()?);
        Ok(self)
    }

    /// Allows reading and changing everything in a folder, which must exist.
    pub fn write(mut self, folder: impl AsRef<Path>) -> io::Result<Self> {
        self.writable.push(folder.as_ref().canonicalize()?);
        self.read(folder)
    }
}

/// What is done with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathUse {
    Read,
    Write,
    /// Looks at a symlink itself, not at its target.
    ReadEntry,
    /// Creates, renames or removes a directory entry, without following a symlink there.
    WriteEntry,
}

#[derive(Default)]
pub(super) struct Surroundings {
    grants: Grants,
    /// `open_basedir`, resolved. It narrows the grants unless it is empty.
    bases: Vec<PathBuf>,
    /// The host may stop the request, which has no way round that.
    is_supervised: bool,
    /// `None` while it is the process's.
    directory: Option<PathBuf>,
    /// What the script has set or unset.
    variables: Vec<(Str, Option<Str>)>,
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Appends a path to a resolved one, following symlinks. Parts that do not exist are kept as they are.
fn resolve(resolved: &mut PathBuf, path: &Path, follows_last: bool, symlinks: &mut usize) -> io::Result<()> {
    let mut parts = path.components().peekable();
    while let Some(part) = parts.next() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
        if let Some(Ok(target)) = (follows_last || parts.peek().is_some()).then(|| resolved.read_link()) {
            *symlinks += 1;
            if *symlinks > MAX_SYMLINKS {
                return Err(io::Error::from_raw_os_error(libc::ELOOP));
            }
            resolved.pop();
            resolve(resolved, &target, true, symlinks)?;
        }
    }
    Ok(())
}

crate::php_ini!("open_basedir" = None, |vm, list| {
    let mut bases = Vec::new();
    for folder in list.split(|&byte| byte == b':').filter(|folder| !folder.is_empty()) {
        let mut resolved = PathBuf::new();
        let result =
            vm.working_directory().and_then(|from| resolve(&mut resolved, &from.join(path_of(folder)), true, &mut 0));
        bases.extend(result.ok().map(|()| resolved));
    }
    // A script may only narrow it.
    let old = &vm.surroundings.bases;
    let is_narrower = !bases.is_empty() && bases.iter().all(|base| old.iter().any(|old| base.starts_with(old)));
    let is_accepted = vm.frame.is_null() || old.is_empty() || is_narrower;
    if is_accepted {
        vm.surroundings.bases = bases;
    }
    Ok(is_accepted)
});

impl Vm {
    pub fn grants(&self) -> &Grants {
        &self.surroundings.grants
    }

    pub fn set_grants(&mut self, grants: Grants) {
        self.surroundings.grants = grants;
    }

    /// Whether even a regular expression must give way to the host's limits, though that slows long ones.
    pub fn is_supervised(&self) -> bool {
        self.surroundings.is_supervised
    }

    /// For a request that the host may stop. A script that can start programs is beyond such care.
    pub fn supervise(&mut self) {
        self.surroundings.is_supervised = !self.grants().processes;
    }

    pub fn working_directory(&self) -> io::Result<PathBuf> {
        self.surroundings.directory.clone().map_or_else(std::env::current_dir, Ok)
    }

    /// Takes an absolute path.
    pub fn set_working_directory(&mut self, directory: PathBuf) {
        self.surroundings.directory = Some(directory);
    }

    /// The path to hand to the system for one that a script gave, if the grants allow the use.
    pub fn granted_path(&self, path: &[u8], purpose: PathUse) -> io::Result<PathBuf> {
        let Surroundings { grants, bases, directory, .. } = &self.surroundings;
        if path.is_empty() || path.contains(&0) {
            return Err(io::Error::from_raw_os_error(libc::ENOENT));
        }
        let folders =
            if matches!(purpose, PathUse::Read | PathUse::ReadEntry) { &grants.readable } else { &grants.writable };
        if bases.is_empty() && folders.iter().any(|folder| folder.parent().is_none()) {
            let from = directory.as_ref().filter(|_| path[0] != b'/');
            return Ok(from.map_or_else(|| path_of(path).into(), |from| from.join(path_of(path))));
        }
        let mut resolved = PathBuf::new();
        let follows_last = matches!(purpose, PathUse::Read | PathUse::Write);
        resolve(&mut resolved, &self.working_directory()?.join(path_of(path)), follows_last, &mut 0)?;
        let is_inside = |folder: &PathBuf| resolved.starts_with(folder);
        let is_allowed = folders.iter().any(is_inside) && (bases.is_empty() || bases.iter().any(is_inside));
        if is_allowed { Ok(resolved) } else { Err(io::Error::from_raw_os_error(libc::EPERM)) }
    }

    /// As `realpath()`.
    pub fn real_path(&self, path: &[u8]) -> io::Result<Str> {
        Ok(Str::new(bytes_of(&self.granted_path(path, PathUse::Read)?.canonicalize()?)))
    }

    /// Fails unless programs may be started.
    pub fn check_processes(&self) -> io::Result<()> {
        if self.grants().processes {
            Ok(())
        } else {
            Err(io::Error::new(ErrorKind::PermissionDenied, "Processes are not allowed"))
        }
    }

    pub fn env_variable(&self, name: &[u8]) -> Option<Str> {
        match self.surroundings.variables.iter().find(|variable| variable.0.bytes() == name) {
            Some((_, value)) => value.clone(),
            None if self.grants().environment => {
                std::env::var_os(OsStr::from_bytes(name)).map(|value| Str::new(value.as_bytes()))
            }
            None => None,
        }
    }

    /// `None` unsets it.
    pub fn set_env_variable(&mut self, name: Str, value: Option<Str>) {
        self.surroundings.variables.retain(|variable| variable.0 != name);
        self.surroundings.variables.push((name, value));
    }

    /// The process's, without what the script has changed.
    pub fn inherited_environment(&self) -> impl Iterator<Item = (Str, Str)> {
        let inherited = self.grants().environment.then(std::env::vars_os).into_iter().flatten();
        inherited.map(|(name, value)| (Str::new(name.as_bytes()), Str::new(value.as_bytes())))
    }

    pub fn environment(&self) -> Vec<(Str, Str)> {
        let changes = &self.surroundings.variables;
        let kept = self.inherited_environment().filter(|(name, _)| changes.iter().all(|change| change.0 != *name));
        kept.chain(changes.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?)))).collect()
    }
}

/// An error as C's `strerror()` words it.
pub fn describe_io_error(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error").unwrap_or(text.len()));
    text
}
