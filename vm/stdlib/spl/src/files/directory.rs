//! `DirectoryIterator` and its subclasses.

use super::info::{extension, info_for};
use super::{Place, Subject, inherit_classes, not_constructed, not_initialized, state, subject};
use crate::support::add_private;
use hathi_files::functions::status;
use hathi_files::report::check_path;
use hathi_files::stream::Opened;
use hathi_files::{context, wrappers};
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

const CURRENT_AS_SELF: i64 = 0x10;
const CURRENT_AS_PATHNAME: i64 = 0x20;
const CURRENT_MODE_MASK: i64 = 0xf0;
const KEY_AS_FILENAME: i64 = 0x100;
const SKIP_DOTS: i64 = 0x1000;
const FOLLOW_SYMLINKS: i64 = 0x4000;
const ALL_FLAGS: i64 = 0x7ff0;

php_class!("class DirectoryIterator extends SplFileInfo implements SeekableIterator {}");
php_class!(
    "class FilesystemIterator extends DirectoryIterator {
        const int CURRENT_MODE_MASK = 240; const int CURRENT_AS_PATHNAME = 32; const int CURRENT_AS_FILEINFO = 0;
        const int CURRENT_AS_SELF = 16; const int KEY_MODE_MASK = 3840; const int KEY_AS_PATHNAME = 0;
        const int FOLLOW_SYMLINKS = 16384; const int KEY_AS_FILENAME = 256; const int NEW_CURRENT_AND_KEY = 256;
        const int OTHER_MODE_MASK = 28672; const int SKIP_DOTS = 4096; const int UNIX_PATHS = 8192;
    }"
);
php_class!("class RecursiveDirectoryIterator extends FilesystemIterator implements RecursiveIterator {}");
php_class!(
    "class GlobIterator extends FilesystemIterator implements Countable {}",
    ClassHooks { flags: ClassFlags::NOT_CLONEABLE.union(ClassFlags::NOT_SERIALIZABLE), ..ClassHooks::NONE }
);

#[derive(Clone)]
pub struct Directory {
    path: Str,
    /// A clone opens its own when it first moves.
    stream: RefCell<Option<Opened>>,
    flags: Cell<i64>,
    index: Cell<i64>,
    /// The folder and the name of the current entry. The name is empty at the end.
    entry: RefCell<(Str, Str)>,
    /// How many names were read since the start, dots included.
    read: Cell<usize>,
    sub_path: RefCell<Str>,
}

fn is_dot(name: &[u8]) -> bool {
    matches!(name, b"." | b"..")
}

fn open_stream(vm: &mut Vm, path: &Str) -> Res<Opened> {
    let context = context::default_context(vm);
    let stream = vm.throwing("UnexpectedValueException", |vm| wrappers::open_directory(vm, path, Some(&context)))?;
    stream.map_err(|_| vm.throw("UnexpectedValueException", format_args!("Failed to open directory \"{path}\"")))
}

impl Directory {
    pub fn duplicate(&self) -> Self {
        Self { stream: None.into(), ..self.clone() }
    }

    fn name(&self) -> Str {
        self.entry.borrow().1.clone()
    }

    pub fn is_valid(&self) -> bool {
        !self.entry.borrow().1.is_empty()
    }

    pub(super) fn place(&self) -> Place {
        let (folder, name) = &*self.entry.borrow();
        let path = if folder.is_empty() { name.clone() } else { Str::concat(&[folder, b"/", name]) };
        Place { path, folder_length: folder.len() }
    }

    pub fn describe(&self, table: &mut Array) {
        let pattern = OrFalse(self.path.starts_with(b"glob://").then_some(&self.path));
        add_private(table, "DirectoryIterator", [("glob", pattern.into())]);
        add_private(table, "RecursiveDirectoryIterator", [("subPathName", self.sub_path.borrow().clone().into())]);
    }

    fn stream(&self, vm: &mut Vm) -> Res<Opened> {
        if let Some(stream) = self.stream.borrow().clone() {
            return Ok(stream);
        }
        let stream = open_stream(vm, &self.path)?;
        (0..self.read.get()).try_for_each(|_| stream.source.read_entry(vm).map(drop))?;
        self.stream.replace(Some(stream.clone()));
        Ok(stream)
    }

    fn fetch(&self, vm: &mut Vm) -> Res<()> {
        let stream = self.stream(vm)?;
        loop {
            let name = stream.source.read_entry(vm)?.unwrap_or_default();
            let index = self.read.replace(self.read.get() + 1);
            if self.flags.get() & SKIP_DOTS != 0 && is_dot(&name) {
                vm.poll()?;
                continue;
            }
            let folder = match wrappers::glob_matches(&stream) {
                Some(matches) => matches.get(index).map(|path| Place::of(path).folder()).unwrap_or_default(),
                None => self.path.clone(),
            };
            self.entry.replace((folder, name));
            return Ok(());
        }
    }
}

fn directory(vm: &mut Vm, this: &Object) -> Res<Rc<Directory>> {
    match subject(this) {
        Subject::Directory(directory) => Ok(directory),
        _ if this.class().is_a_builtin("globiterator") => Err(not_constructed(vm)),
        _ => Err(not_initialized(vm)),
    }
}

#[php("DirectoryIterator::__construct(string $directory)")]
fn construct_plain(vm: &mut Vm, this: &Object, path: &Str) -> Res<()> {
    construct(vm, this, path, CURRENT_AS_SELF)
}

#[php(
    "FilesystemIterator::__construct(string $directory, int $flags = FilesystemIterator::KEY_AS_PATHNAME | \
    FilesystemIterator::CURRENT_AS_FILEINFO | FilesystemIterator::SKIP_DOTS)"
)]
#[php(
    "RecursiveDirectoryIterator::__construct(string $directory, int $flags = FilesystemIterator::KEY_AS_PATHNAME | \
    FilesystemIterator::CURRENT_AS_FILEINFO)"
)]
fn construct(vm: &mut Vm, this: &Object, path: &Str, flags: i64) -> Res<()> {
    check_path(vm, 1, path)?;
    if path.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    if !matches!(subject(this), Subject::Nothing) {
        return Err(vm.error("Directory object is already initialized"));
    }
    let directory = Rc::new(Directory {
        stream: Some(open_stream(vm, path)?).into(),
        path: path.slice(0..path.len() - usize::from(path.len() > 1 && path.ends_with(b"/"))),
        flags: flags.into(),
        index: 0.into(),
        entry: RefCell::default(),
        read: 0.into(),
        sub_path: RefCell::default(),
    });
    state(this).subject.replace(Subject::Directory(directory.clone()));
    directory.fetch(vm)
}

#[php(
    "GlobIterator::__construct(string $pattern, int $flags = FilesystemIterator::KEY_AS_PATHNAME | \
    FilesystemIterator::CURRENT_AS_FILEINFO)"
)]
fn construct_glob(vm: &mut Vm, this: &Object, pattern: &Str, flags: i64) -> Res<()> {
    let is_whole = pattern.is_empty() || pattern.starts_with(b"glob://");
    construct(vm, this, &Str::concat(&[if is_whole { b"" } else { b"glob://" }, pattern]), flags)
}

#[php("DirectoryIterator::getFilename(): string", tentative)]
#[php("DirectoryIterator::__toString(): string")]
fn get_filename(vm: &mut Vm, this: &Object) -> Res<Str> {
    Ok(directory(vm, this)?.name())
}

#[php("DirectoryIterator::getExtension(): string", tentative)]
fn get_extension(vm: &mut Vm, this: &Object) -> Res<Str> {
    Ok(extension(&get_filename(vm, this)?))
}

#[php("DirectoryIterator::getBasename(string $suffix = \"\"): string", tentative)]
fn get_basename(vm: &mut Vm, this: &Object, suffix: &[u8]) -> Res<Str> {
    Ok(hathi_strings::path::basename(&get_filename(vm, this)?, suffix))
}

#[php("DirectoryIterator::isDot(): bool", tentative)]
fn is_at_dot(vm: &mut Vm, this: &Object) -> Res<bool> {
    Ok(is_dot(&get_filename(vm, this)?))
}

#[php("DirectoryIterator::rewind(): void", tentative)]
#[php("FilesystemIterator::rewind(): void", tentative)]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    let directory = directory(vm, this)?;
    directory.index.set(0);
    directory.read.set(0);
    directory.stream(vm)?.rewind(vm)?;
    directory.fetch(vm)
}

#[php("DirectoryIterator::valid(): bool", tentative)]
fn valid(vm: &mut Vm, this: &Object) -> Res<bool> {
    Ok(directory(vm, this)?.is_valid())
}

#[php("DirectoryIterator::key(): mixed", tentative)]
fn index(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(directory(vm, this)?.index.get())
}

#[php("DirectoryIterator::current(): mixed", tentative)]
fn itself(vm: &mut Vm, this: &Object) -> Res<Object> {
    directory(vm, this).map(|_| this.clone())
}

#[php("DirectoryIterator::next(): void", tentative)]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    let directory = directory(vm, this)?;
    directory.index.update(|index| index + 1);
    directory.fetch(vm)
}

#[php("DirectoryIterator::seek(int $offset): void", tentative)]
fn seek(vm: &mut Vm, this: &Object, target: i64) -> Res<()> {
    let directory = directory(vm, this)?;
    if directory.index.get() > target {
        vm.call_method(this, "rewind", [])?;
    }
    while directory.index.get() < target {
        if !vm.call_method(this, "valid", [])?.is_truthy() {
            return Err(vm.throw("OutOfBoundsException", format_args!("Seek position {target} is out of range")));
        }
        vm.call_method(this, "next", [])?;
        vm.poll()?;
    }
    Ok(())
}

#[php("FilesystemIterator::key(): string", tentative)]
fn key(vm: &mut Vm, this: &Object) -> Res<Str> {
    let directory = directory(vm, this)?;
    Ok(if directory.flags.get() & KEY_AS_FILENAME != 0 { directory.name() } else { directory.place().path })
}

#[php("FilesystemIterator::current(): SplFileInfo|FilesystemIterator|string", tentative)]
fn current(vm: &mut Vm, this: &Object) -> Res {
    let directory = directory(vm, this)?;
    match directory.flags.get() & CURRENT_MODE_MASK {
        mode if mode & CURRENT_AS_PATHNAME != 0 => Ok(directory.place().path.into()),
        0 if !directory.is_valid() => Err(vm.throw("RuntimeException", "Could not open file")),
        0 => info_for(vm, this, None, directory.place()).map(Value::from),
        _ => Ok(this.into()),
    }
}

#[php("FilesystemIterator::getFlags(): int", tentative)]
fn get_flags(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(directory(vm, this)?.flags.get() & ALL_FLAGS)
}

#[php("FilesystemIterator::setFlags(int $flags): void", tentative)]
fn set_flags(vm: &mut Vm, this: &Object, flags: i64) -> Res<()> {
    directory(vm, this).map(|directory| directory.flags.set(flags & ALL_FLAGS))
}

#[php("RecursiveDirectoryIterator::hasChildren(bool $allowLinks = false): bool", tentative)]
fn has_children(vm: &mut Vm, this: &Object, allows_links: bool) -> Res<bool> {
    let directory = directory(vm, this)?;
    if !directory.is_valid() || is_dot(&directory.name()) {
        return Ok(false);
    }
    let follows = allows_links || directory.flags.get() & FOLLOW_SYMLINKS != 0;
    Ok(status::status_of(vm, &directory.place().path, !follows, true)?.is_some_and(|status| status.kind() == "dir"))
}

#[php("RecursiveDirectoryIterator::getChildren(): RecursiveDirectoryIterator", tentative)]
fn get_children(vm: &mut Vm, this: &Object) -> Res<Object> {
    let (directory, sub_path) = (directory(vm, this)?, get_sub_pathname(vm, this)?);
    let children = vm.construct(this.class(), [directory.place().path.into(), directory.flags.get().into()])?;
    inherit_classes(&children, this);
    if let Subject::Directory(inner) = subject(&children) {
        inner.sub_path.replace(sub_path);
    }
    Ok(children)
}

#[php("RecursiveDirectoryIterator::getSubPath(): string", tentative)]
fn get_sub_path(vm: &mut Vm, this: &Object) -> Res<Str> {
    Ok(directory(vm, this)?.sub_path.borrow().clone())
}

#[php("RecursiveDirectoryIterator::getSubPathname(): string", tentative)]
fn get_sub_pathname(vm: &mut Vm, this: &Object) -> Res<Str> {
    let (folder, name) = (get_sub_path(vm, this)?, get_filename(vm, this)?);
    Ok(if folder.is_empty() { name } else { Str::concat(&[&folder, b"/", &name]) })
}

#[php("GlobIterator::count(): int", tentative)]
fn count(vm: &mut Vm, this: &Object) -> Res<usize> {
    let stream = directory(vm, this)?.stream(vm)?;
    let count = wrappers::glob_matches(&stream).map(|matches| matches.len());
    count.ok_or_else(|| vm.error("GlobIterator is not initialized"))
}
