//! `SplFileInfo`.

use super::{Place, Subject, inherit_classes, not_initialized, state, subject};
use crate::support::add_private;
use hathi_files::functions::{manage, path, status};
use hathi_files::report::{check_path, describe, fail};
use hathi_runtime::prelude::*;
use hathi_strings::path::{basename, last_component, parent};

php_class!(
    "class SplFileInfo implements Stringable {}",
    ClassHooks { flags: ClassFlags::NOT_SERIALIZABLE, ..ClassHooks::NONE }
);

fn place(this: &Object) -> Option<Place> {
    match subject(this) {
        Subject::Nothing => None,
        Subject::Path(place) => Some(place),
        Subject::Directory(directory) => Some(directory.place()),
        Subject::File(file) => Some(file.place.clone()),
    }
}

fn required_place(vm: &mut Vm, this: &Object) -> Res<Place> {
    place(this).ok_or_else(|| not_initialized(vm))
}

#[php("SplFileInfo::__construct(string $filename)")]
fn construct(vm: &mut Vm, this: &Object, path: &Str) -> Res<()> {
    check_path(vm, 1, path)?;
    state(this).subject.replace(Subject::Path(Place::of(path)));
    Ok(())
}

#[php("SplFileInfo::getPath(): string", tentative)]
fn get_path(this: &Object) -> Str {
    place(this).map(|place| place.folder()).unwrap_or_default()
}

#[php("SplFileInfo::getFilename(): string", tentative)]
fn get_filename(vm: &mut Vm, this: &Object) -> Res<Str> {
    Ok(required_place(vm, this)?.name())
}

pub fn extension(name: &[u8]) -> Str {
    let name = last_component(name);
    memchr::memrchr(b'.', name).map(|dot| Str::new(&name[dot + 1..])).unwrap_or_default()
}

#[php("SplFileInfo::getExtension(): string", tentative)]
fn get_extension(vm: &mut Vm, this: &Object) -> Res<Str> {
    Ok(extension(&get_filename(vm, this)?))
}

#[php("SplFileInfo::getBasename(string $suffix = \"\"): string", tentative)]
fn get_basename(vm: &mut Vm, this: &Object, suffix: &[u8]) -> Res<Str> {
    Ok(basename(&get_filename(vm, this)?, suffix))
}

#[php("SplFileInfo::getPathname(): string", tentative)]
#[php("SplFileInfo::__toString(): string")]
fn get_pathname(this: &Object) -> Str {
    match subject(this) {
        Subject::Directory(directory) if !directory.is_valid() => Str::default(),
        _ => place(this).map(|place| place.path).unwrap_or_default(),
    }
}

/// Asks about the file, with warnings as exceptions.
fn ask<T>(vm: &mut Vm, this: &Object, question: impl FnOnce(&mut Vm, &[u8]) -> Res<T>) -> Res<T> {
    let path = required_place(vm, this)?.path;
    vm.throwing("RuntimeException", |vm| question(vm, &path))
}

#[php("SplFileInfo::getPerms(): int|false", tentative)]
#[php("SplFileInfo::getInode(): int|false", tentative)]
#[php("SplFileInfo::getSize(): int|false", tentative)]
#[php("SplFileInfo::getOwner(): int|false", tentative)]
#[php("SplFileInfo::getGroup(): int|false", tentative)]
#[php("SplFileInfo::getATime(): int|false", tentative)]
#[php("SplFileInfo::getMTime(): int|false", tentative)]
#[php("SplFileInfo::getCTime(): int|false", tentative)]
fn get_field(vm: &mut Vm, call: &Call, this: &Object) -> Res<OrFalse<i64>> {
    ask(vm, this, |vm, path| status::field(vm, path, &call.function.name.key[b"get".len()..]))
}

#[php("SplFileInfo::getType(): string|false", tentative)]
fn get_type(vm: &mut Vm, this: &Object) -> Res<OrFalse<&'static str>> {
    ask(vm, this, status::filetype)
}

#[php("SplFileInfo::isWritable(): bool", tentative)]
#[php("SplFileInfo::isReadable(): bool", tentative)]
#[php("SplFileInfo::isExecutable(): bool", tentative)]
#[php("SplFileInfo::isFile(): bool", tentative)]
#[php("SplFileInfo::isDir(): bool", tentative)]
#[php("SplFileInfo::isLink(): bool", tentative)]
fn is(vm: &mut Vm, call: &Call, this: &Object) -> Res<bool> {
    let question = match call.function.name.key.bytes() {
        b"iswritable" => status::is_writable,
        b"isreadable" => status::is_readable,
        b"isexecutable" => status::is_executable,
        b"isfile" => status::is_file,
        b"isdir" => status::is_dir,
        _ => status::is_link,
    };
    ask(vm, this, question)
}

#[php("SplFileInfo::getLinkTarget(): string|false", tentative)]
fn get_link_target(vm: &mut Vm, this: &Object) -> Res<OrFalse<Str>> {
    let path = required_place(vm, this)?.path;
    match manage::link_target(vm, &path) {
        Ok(target) => Ok(OrFalse(Some(target))),
        Err(error) if path.is_empty() => fail(vm, describe(&error)).map(OrFalse),
        Err(error) => {
            Err(vm.throw("RuntimeException", format_args!("Unable to read link {path}, error: {}", describe(&error))))
        }
    }
}

#[php("SplFileInfo::getRealPath(): string|false", tentative)]
fn get_real_path(vm: &mut Vm, this: &Object) -> Res<OrFalse<Str>> {
    place(this).map_or(Ok(OrFalse(None)), |place| path::realpath(vm, &place.path))
}

fn derived_class(vm: &mut Vm, name: &Str, base: &str, or_null: &str) -> Res<&'static Class> {
    let class = vm.load_class(name)?.filter(|class| class.is_a_builtin(&base.to_ascii_lowercase()));
    let problem = format_args!("must be a class name derived from {base}{or_null}, {name} given");
    class.ok_or_else(|| vm.argument_error("TypeError", 1, problem))
}

/// An object of the given class, or else of the one that `setInfoClass()` chose.
pub(super) fn info_for(vm: &mut Vm, this: &Object, class: Option<&'static Class>, place: Place) -> Res<Object> {
    let class = class.or(state(this).info_class.get()).unwrap_or_else(|| vm.builtin_class("SplFileInfo"));
    let info = vm.instantiate(class)?;
    inherit_classes(&info, this);
    match class.magic.construct.filter(|method| method.scope.is_some_and(|owner| owner.name.key != "splfileinfo")) {
        Some(constructor) => drop(vm.call_on(constructor, &info, [place.path.into()])?),
        None => drop(state(&info).subject.replace(Subject::Path(place))),
    }
    Ok(info)
}

/// The place of a file that exists or may: a directory iterator past its end has none.
fn current_place(vm: &mut Vm, this: &Object) -> Res<Place> {
    match subject(this) {
        Subject::Directory(directory) if !directory.is_valid() => {
            Err(vm.throw("RuntimeException", "Could not open file"))
        }
        _ => required_place(vm, this),
    }
}

#[php("SplFileInfo::getFileInfo(?string $class = null): SplFileInfo", tentative)]
fn get_file_info(vm: &mut Vm, this: &Object, class: Option<&Str>) -> Res<Object> {
    let class = class.map(|name| derived_class(vm, name, "SplFileInfo", " or null")).transpose()?;
    let place = current_place(vm, this)?;
    info_for(vm, this, class, place)
}

#[php("SplFileInfo::getPathInfo(?string $class = null): ?SplFileInfo", tentative)]
fn get_path_info(vm: &mut Vm, this: &Object, class: Option<&Str>) -> Res<Option<Object>> {
    let class = class.map(|name| derived_class(vm, name, "SplFileInfo", " or null")).transpose()?;
    let path = Some(get_pathname(this)).filter(|path| !path.is_empty());
    path.map(|path| info_for(vm, this, class, Place::of(&Str::new(parent(&path))))).transpose()
}

#[php(
    "SplFileInfo::openFile(string $mode = \"r\", bool $useIncludePath = false, $context = null): SplFileObject",
    tentative
)]
fn open_file(vm: &mut Vm, this: &Object, mode: &Str, uses_include_path: bool, context: &Value) -> Res<Object> {
    let (class, place) = (state(this).file_class.get(), current_place(vm, this)?);
    let class = class.unwrap_or_else(|| vm.builtin_class("SplFileObject"));
    let file = vm.instantiate(class)?;
    inherit_classes(&file, this);
    match class.magic.construct.filter(|method| method.scope.is_some_and(|owner| owner.name.key != "splfileobject")) {
        Some(constructor) => drop(vm.call_on(constructor, &file, [place.path.into(), mode.into()])?),
        None => super::file::open(vm, &file, &place.path, mode, uses_include_path, (3, context))?,
    }
    Ok(file)
}

#[php("SplFileInfo::setFileClass(string $class = SplFileObject::class): void", tentative)]
fn set_file_class(vm: &mut Vm, this: &Object, class: &Str) -> Res<()> {
    derived_class(vm, class, "SplFileObject", "").map(|class| state(this).file_class.set(Some(class)))
}

#[php("SplFileInfo::setInfoClass(string $class = SplFileInfo::class): void", tentative)]
fn set_info_class(vm: &mut Vm, this: &Object, class: &Str) -> Res<()> {
    derived_class(vm, class, "SplFileInfo", "").map(|class| state(this).info_class.set(Some(class)))
}

#[php("SplFileInfo::__debugInfo(): array", tentative)]
fn debug(vm: &mut Vm, this: &Object) -> Res<Array> {
    let (mut table, path) = (vm.property_table(this)?, get_pathname(this));
    add_private(&mut table, "SplFileInfo", [("pathName", (&path).into())]);
    if let Some(place) = place(this).filter(|place| place.path == path) {
        add_private(&mut table, "SplFileInfo", [("fileName", place.name().into())]);
    }
    match subject(this) {
        Subject::Directory(directory) => directory.describe(&mut table),
        Subject::File(file) => file.describe(&mut table),
        Subject::Nothing | Subject::Path(_) => {}
    }
    Ok(table)
}
