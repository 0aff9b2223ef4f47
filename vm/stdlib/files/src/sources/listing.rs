//! Streams of names: directories and `glob://`.

use crate::stream::{Seek, Source, Stream};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::PathUse;
use nix::dir::Dir;
use nix::fcntl::OFlag;
use nix::sys::stat::Mode;
use std::cell::{Cell, RefCell};
use std::io;

pub struct Listing {
    /// `None` for the matches of a pattern.
    directory: Option<RefCell<Dir>>,
    /// Names, or the whole paths that matched. A directory is read when its first name is wanted.
    pub paths: RefCell<Option<Vec<Str>>>,
    pub position: Cell<usize>,
}

fn names(directory: &mut Dir) -> Vec<Str> {
    directory.iter().map_while(Result::ok).map(|entry| Str::new(entry.file_name().to_bytes())).collect()
}

fn open_directory(vm: &Vm, path: &[u8]) -> io::Result<Dir> {
    Ok(Dir::open(&vm.granted_path(path, PathUse::Read)?, OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty())?)
}

/// In the system's order, with `.` and `..`.
pub fn list(vm: &Vm, path: &[u8]) -> io::Result<Vec<Str>> {
    Ok(names(&mut open_directory(vm, path)?))
}

impl Listing {
    pub fn open(vm: &Vm, path: &[u8]) -> io::Result<Self> {
        Ok(Self { directory: Some(open_directory(vm, path)?.into()), paths: None.into(), position: 0.into() })
    }

    pub fn of_matches(paths: Vec<Str>) -> Self {
        Self { directory: None, paths: Some(paths).into(), position: 0.into() }
    }
}

impl Source for Listing {
    fn label(&self) -> &'static str {
        if self.directory.is_some() { "dir" } else { "glob" }
    }

    fn read(&self, _: &mut Vm, _: &Stream, _: &mut Str, _: usize) -> Res<bool> {
        Ok(false)
    }

    fn seek(&self, _: &mut Vm, _: i64, _: i64) -> Res<Seek> {
        self.position.set(0);
        self.paths.borrow_mut().take_if(|_| self.directory.is_some());
        Ok(Seek::To(0))
    }

    fn read_entry(&self, _: &mut Vm) -> Res<Option<Str>> {
        let mut paths = self.paths.borrow_mut();
        let paths = paths.get_or_insert_with(|| {
            self.directory.iter().flat_map(|directory| names(&mut directory.borrow_mut())).collect()
        });
        let path = paths.get(self.position.get()).inspect(|_| self.position.update(|position| position + 1));
        Ok(path.map(|path| path.slice(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)..path.len())))
    }
}
