//! `SplFileObject` and `SplTempFileObject`.

use super::{Place, Subject, not_constructed, state, subject};
use crate::support::{add_private, overridden};
use hathi_files::functions::handle::{self, not_negative, positive};
use hathi_files::functions::{formats, status};
use hathi_files::report::check_path;
use hathi_files::stream::Opened;
use hathi_files::{context, wrappers};
use hathi_runtime::prelude::*;
use hathi_strings::csv::Dialect;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

const DROP_NEW_LINE: i64 = 1;
const READ_AHEAD: i64 = 2;
const SKIP_EMPTY: i64 = 4;
const READ_CSV: i64 = 8;

php_class!(
    "class SplFileObject extends SplFileInfo implements RecursiveIterator, SeekableIterator {
        const int DROP_NEW_LINE = 1; const int READ_AHEAD = 2; const int SKIP_EMPTY = 4; const int READ_CSV = 8;
    }",
    ClassHooks { flags: ClassFlags::NOT_CLONEABLE.union(ClassFlags::NOT_SERIALIZABLE), ..ClassHooks::NONE }
);
php_class!("class SplTempFileObject extends SplFileObject {}");

pub struct File {
    pub(super) place: Place,
    stream: Opened,
    mode: Str,
    flags: Cell<i64>,
    /// Zero means no limit.
    max_line_length: Cell<usize>,
    /// The line that was read last, and its fields if it was read as a record.
    current: RefCell<Option<(Str, Option<Array>)>>,
    number: Cell<i64>,
    dialect: Cell<Dialect>,
    has_chosen_escape: Cell<bool>,
}

impl File {
    pub fn describe(&self, table: &mut Array) {
        let Dialect { separator, enclosure, .. } = self.dialect.get();
        let [delimiter, enclosure] = [separator, enclosure].map(|byte| Str::new([byte]).into());
        add_private(
            table,
            "SplFileObject",
            [("openMode", (&self.mode).into()), ("delimiter", delimiter), ("enclosure", enclosure)],
        );
    }

    fn has(&self, flags: i64) -> bool {
        self.flags.get() & flags == flags
    }

    fn cannot_read(&self, vm: &mut Vm) -> Unwind {
        vm.throw("RuntimeException", format_args!("Cannot read from file {}", self.place.path))
    }

    /// Forgets the current line, and tells whether another follows. If none does and one `is_required`, it throws.
    fn move_on(&self, vm: &mut Vm, is_required: bool) -> Res<bool> {
        self.current.take();
        match self.stream.is_at_end(vm)? {
            true if is_required => Err(self.cannot_read(vm)),
            is_at_end => vm.poll().map(|()| !is_at_end),
        }
    }

    /// `step` is added to the line's number; without it, the number goes up if there was a current line.
    fn read(&self, vm: &mut Vm, is_required: bool, step: Option<i64>, keeps_end: bool) -> Res<Option<Str>> {
        let step = step.unwrap_or(self.current.borrow().is_some().into());
        if !self.move_on(vm, is_required)? {
            return Ok(None);
        }
        let most = Some(self.max_line_length.get()).filter(|&most| most > 0).unwrap_or(usize::MAX);
        let mut line = self.stream.read_line(vm, most)?.unwrap_or_default();
        if let Some(bare) = line.strip_suffix(b"\n").filter(|_| !keeps_end && self.has(DROP_NEW_LINE)) {
            line = Str::new(bare.strip_suffix(b"\r").unwrap_or(bare));
        }
        self.current.replace(Some((line.clone(), None)));
        self.number.update(|number| number + step);
        Ok(Some(line))
    }

    fn is_skipped(&self, line: &[u8]) -> bool {
        self.has(SKIP_EMPTY)
            && (line.is_empty() || self.has(READ_CSV | DROP_NEW_LINE) && matches!(line, b"\n" | b"\r\n"))
    }

    fn read_record(&self, vm: &mut Vm, dialect: Dialect) -> Res<Option<Array>> {
        while let Some(line) = self.read(vm, false, None, true)? {
            if !self.is_skipped(&line) {
                let fields = dialect.parse(line.clone(), || self.stream.read_line(vm, usize::MAX))?;
                self.current.replace(Some((line, Some(fields.clone()))));
                return Ok(Some(fields));
            }
        }
        Ok(None)
    }

    /// Reads what iteration gives next, as the flags and an override of `getCurrentLine()` have it.
    fn read_item(&self, vm: &mut Vm, this: &Object) -> Res<bool> {
        if self.has(READ_CSV) {
            return Ok(self.read_record(vm, self.dialect.get())?.is_some());
        }
        loop {
            let line = match overridden(this, "getcurrentline") {
                Some(method) => self.read_through(vm, this, method)?,
                None => self.read(vm, false, None, false)?,
            };
            match line {
                Some(line) if self.is_skipped(&line) => drop(self.current.take()),
                line => return Ok(line.is_some()),
            }
        }
    }

    fn read_through(&self, vm: &mut Vm, this: &Object, method: &'static Function) -> Res<Option<Str>> {
        if !self.move_on(vm, false)? {
            return Ok(None);
        }
        let result = vm.call_on(method, this, [])?;
        let Some(line) = result.as_str() else {
            let problem = format_args!("Return value must be of type string, {} returned", result.given_name());
            return Err(vm.type_error(format_args!("{}::getCurrentLine(): {problem}", this.class())));
        };
        let had_line = self.current.replace(Some((line.clone(), None))).is_some();
        self.number.update(|number| number + i64::from(had_line));
        Ok(Some(line.clone()))
    }

    /// The object's dialect, changed by the arguments that were passed from index `first` on.
    fn dialect_of(&self, vm: &mut Vm, call: &Call, first: usize) -> Res<Dialect> {
        let own = self.dialect.get();
        let given = |index: usize| call.arguments.get(first + index).and_then(Value::as_str).map(Str::bytes);
        let (separator, enclosure) = ([own.separator], [own.enclosure]);
        let escape = Some(given(2).unwrap_or(own.escape.as_slice()));
        let dialect =
            Dialect::new(vm, first + 1, given(0).unwrap_or(&separator), given(1).unwrap_or(&enclosure), escape)?;
        if given(2).is_none() && !self.has_chosen_escape.get() {
            let advice = "as its default value will change, either explicitly or via SplFileObject::setCsvControl()";
            vm.complain(Level::Deprecated, format_args!("the $escape parameter must be provided, {advice}"))?;
        }
        Ok(dialect)
    }
}

fn file(vm: &mut Vm, this: &Object) -> Res<Rc<File>> {
    if let Subject::File(file) = subject(this) { Ok(file) } else { Err(not_constructed(vm)) }
}

fn stream(vm: &mut Vm, this: &Object) -> Res {
    Ok(file(vm, this)?.stream.clone().into())
}

/// `context` is an argument and its position.
pub fn open(
    vm: &mut Vm,
    this: &Object,
    path: &Str,
    mode: &Str,
    uses_include_path: bool,
    context: (usize, &Value),
) -> Res<()> {
    if matches!(subject(this), Subject::File(_)) {
        return Err(vm.error("Cannot call constructor twice"));
    }
    let context = context::argument(vm, context.0, context.1)?;
    let options = wrappers::Options { context: Some(&context), uses_include_path, for_include: false };
    if status::is_dir(vm, path)? {
        return Err(vm.throw("LogicException", "Cannot use SplFileObject with directories"));
    }
    let stream = vm.throwing("RuntimeException", |vm| wrappers::open(vm, path, mode, options))?;
    let stream = stream.ok_or_else(|| vm.throw("RuntimeException", format_args!("Cannot open file '{path}'")))?;
    stream.is_held.set(true);
    let place = match this.class().is_a_builtin("spltempfileobject") {
        true => Place { path: path.clone(), folder_length: 0 },
        false => Place::of(stream.uri.as_ref().filter(|_| uses_include_path).unwrap_or(path)),
    };
    state(this).subject.replace(Subject::File(Rc::new(File {
        place,
        stream,
        mode: mode.clone(),
        flags: 0.into(),
        max_line_length: 0.into(),
        current: None.into(),
        number: 0.into(),
        dialect: Dialect { separator: b',', enclosure: b'"', escape: Some(b'\\') }.into(),
        has_chosen_escape: false.into(),
    })));
    Ok(())
}

#[php(
    "SplFileObject::__construct(string $filename, string $mode = \"r\", bool $useIncludePath = false, $context = null)"
)]
fn construct(vm: &mut Vm, this: &Object, path: &Str, mode: &Str, uses_include_path: bool, context: &Value) -> Res<()> {
    check_path(vm, 1, path)?;
    open(vm, this, path, mode, uses_include_path, (4, context))
}

#[php("SplTempFileObject::__construct(int $maxMemory = 2 * 1024 * 1024)")]
fn construct_temporary(vm: &mut Vm, call: &Call, this: &Object, most: i64) -> Res<()> {
    let url = match most {
        ..0 => "php://memory".into(),
        _ if call.arguments.is_empty() => "php://temp".into(),
        _ => format!("php://temp/maxmemory:{most}"),
    };
    open(vm, this, &Str::new(url), &Str::new("wb"), false, (0, &Value::NULL))
}

#[php("SplFileObject::rewind(): void", tentative)]
fn rewind(vm: &mut Vm, this: &Object) -> Res<()> {
    let file = file(vm, this)?;
    if !file.stream.rewind(vm)? {
        return Err(vm.throw("RuntimeException", format_args!("Cannot rewind file {}", file.place.path)));
    }
    file.current.take();
    file.number.set(0);
    if file.has(READ_AHEAD) { file.read_item(vm, this).map(drop) } else { Ok(()) }
}

#[php("SplFileObject::eof(): bool", tentative)]
fn eof(vm: &mut Vm, this: &Object) -> Res<bool> {
    file(vm, this)?.stream.is_at_end(vm)
}

#[php("SplFileObject::valid(): bool", tentative)]
fn valid(vm: &mut Vm, this: &Object) -> Res<bool> {
    let file = file(vm, this)?;
    if file.has(READ_AHEAD) { Ok(file.current.borrow().is_some()) } else { Ok(!file.stream.is_at_end(vm)?) }
}

#[php("SplFileObject::fgets(): string", tentative)]
#[php("SplFileObject::getCurrentLine(): string", tentative)]
fn fgets(vm: &mut Vm, this: &Object) -> Res<Option<Str>> {
    file(vm, this)?.read(vm, true, Some(1), false)
}

#[php("SplFileObject::fread(int $length): string|false", tentative)]
fn fread(vm: &mut Vm, this: &Object, length: i64) -> Res<OrFalse<Str>> {
    let (file, length) = (file(vm, this)?, positive(vm, 1, length)?);
    file.stream.read(vm, length).map(OrFalse)
}

#[php(
    r#"SplFileObject::fgetcsv(string $separator = ",", string $enclosure = "\"", string $escape = "\\"): array|false"#,
    tentative
)]
fn fgetcsv(vm: &mut Vm, call: &Call, this: &Object) -> Res<OrFalse<Array>> {
    let file = file(vm, this)?;
    let dialect = file.dialect_of(vm, call, 0)?;
    file.read_record(vm, dialect).map(OrFalse)
}

#[php(
    "SplFileObject::fputcsv(array $fields, string $separator = \",\", string $enclosure = \"\\\"\", \
    string $escape = \"\\\\\", string $eol = \"\\n\"): int|false",
    tentative
)]
fn fputcsv(vm: &mut Vm, call: &Call, this: &Object, fields: &Array) -> Res<OrFalse<usize>> {
    let file = file(vm, this)?;
    let (dialect, ending) = (file.dialect_of(vm, call, 1)?, vm.to_str(call.argument(4))?);
    formats::write_record(vm, &file.stream, dialect, fields, &ending)
}

#[php(
    r#"SplFileObject::setCsvControl(string $separator = ",", string $enclosure = "\"", string $escape = "\\"): void"#,
    tentative
)]
fn set_csv_control(vm: &mut Vm, call: &Call, this: &Object, separator: &[u8], enclosure: &[u8]) -> Res<()> {
    let (file, escape) = (file(vm, this)?, formats::given_escape(call, 2));
    file.dialect.set(Dialect::new(vm, 1, separator, enclosure, escape)?);
    file.has_chosen_escape.update(|has| has || escape.is_some());
    Ok(())
}

#[php("SplFileObject::getCsvControl(): array", tentative)]
fn get_csv_control(vm: &mut Vm, this: &Object) -> Res<Array> {
    let Dialect { separator, enclosure, escape } = file(vm, this)?.dialect.get();
    Ok([&[separator], &[enclosure], escape.as_slice()].into_iter().collect())
}

#[php("SplFileObject::flock(int $operation, &$wouldBlock = null): bool", tentative)]
fn flock(vm: &mut Vm, this: &Object, operation: i64, would_block: Option<&Ref>) -> Res<bool> {
    let file = file(vm, this)?;
    handle::lock(vm, &file.stream, 1, operation, would_block)
}

#[php("SplFileObject::fflush(): bool", tentative)]
fn fflush(vm: &mut Vm, this: &Object) -> Res<bool> {
    file(vm, this)?.stream.flush(vm, false)
}

#[php("SplFileObject::ftell(): int|false", tentative)]
fn ftell(vm: &mut Vm, this: &Object) -> Res<OrFalse<i64>> {
    stream(vm, this).and_then(|stream| handle::ftell(vm, &stream))
}

#[php("SplFileObject::fseek(int $offset, int $whence = SEEK_SET): int", tentative)]
fn fseek(vm: &mut Vm, this: &Object, offset: i64, whence: i64) -> Res<i64> {
    file(vm, this)?.current.take();
    stream(vm, this).and_then(|stream| handle::fseek(vm, &stream, offset, whence))
}

#[php("SplFileObject::fgetc(): string|false", tentative)]
fn fgetc(vm: &mut Vm, this: &Object) -> Res<OrFalse<Str>> {
    let file = file(vm, this)?;
    file.current.take();
    let byte = handle::fgetc(vm, &file.stream.clone().into())?;
    file.number.update(|number| number + i64::from(byte.0.as_deref() == Some(b"\n")));
    Ok(byte)
}

#[php("SplFileObject::fpassthru(): int", tentative)]
fn fpassthru(vm: &mut Vm, this: &Object) -> Res<i64> {
    stream(vm, this).and_then(|stream| handle::fpassthru(vm, &stream))
}

#[php("SplFileObject::fscanf(string $format, mixed &...$vars): array|int|null", tentative)]
fn fscanf(vm: &mut Vm, this: &Object, format: &[u8], variables: Arguments) -> Res {
    let line = file(vm, this)?.read(vm, true, None, false)?.unwrap_or_default();
    hathi_strings::scanf::sscanf(vm, &line, format, variables)
}

#[php("SplFileObject::fwrite(string $data, ?int $length = null): int|false", tentative)]
fn fwrite(vm: &mut Vm, this: &Object, data: &[u8], length: Option<i64>) -> Res<OrFalse<usize>> {
    stream(vm, this).and_then(|stream| handle::fwrite(vm, &stream, data, length))
}

#[php("SplFileObject::fstat(): array", tentative)]
fn fstat(vm: &mut Vm, this: &Object) -> Res<OrFalse<Array>> {
    stream(vm, this).and_then(|stream| handle::fstat(vm, &stream))
}

#[php("SplFileObject::ftruncate(int $size): bool", tentative)]
fn ftruncate(vm: &mut Vm, this: &Object, size: i64) -> Res<bool> {
    let (file, size) = (file(vm, this)?, not_negative(vm, 1, size)?);
    if !file.stream.source.can_truncate() {
        return Err(vm.throw("LogicException", format_args!("Can't truncate file {}", file.place.path)));
    }
    file.stream.source.truncate(vm, size as u64)
}

#[php("SplFileObject::current(): array|string|false", tentative)]
fn current(vm: &mut Vm, this: &Object) -> Res<OrFalse<Value>> {
    let file = file(vm, this)?;
    if file.current.borrow().is_none() {
        file.read_item(vm, this)?;
    }
    let current = file.current.borrow().clone();
    Ok(OrFalse(current.map(|(line, fields)| fields.filter(|_| file.has(READ_CSV)).map_or(line.into(), Value::from))))
}

#[php("SplFileObject::key(): int", tentative)]
fn key(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(file(vm, this)?.number.get())
}

#[php("SplFileObject::next(): void", tentative)]
fn next(vm: &mut Vm, this: &Object) -> Res<()> {
    let file = file(vm, this)?;
    file.current.take();
    if file.has(READ_AHEAD) {
        file.read_item(vm, this)?;
    }
    file.number.update(|number| number + 1);
    Ok(())
}

#[php("SplFileObject::setFlags(int $flags): void", tentative)]
fn set_flags(vm: &mut Vm, this: &Object, flags: i64) -> Res<()> {
    file(vm, this).map(|file| file.flags.set(flags))
}

#[php("SplFileObject::getFlags(): int", tentative)]
fn get_flags(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(file(vm, this)?.flags.get() & (DROP_NEW_LINE | READ_AHEAD | SKIP_EMPTY | READ_CSV))
}

#[php("SplFileObject::setMaxLineLen(int $maxLength): void", tentative)]
fn set_max_line_length(vm: &mut Vm, this: &Object, length: i64) -> Res<()> {
    let (file, length) = (file(vm, this)?, not_negative(vm, 1, length)?);
    file.max_line_length.set(length);
    Ok(())
}

#[php("SplFileObject::getMaxLineLen(): int", tentative)]
fn get_max_line_length(vm: &mut Vm, this: &Object) -> Res<usize> {
    Ok(file(vm, this)?.max_line_length.get())
}

#[php("SplFileObject::hasChildren(): false", tentative)]
fn has_children() -> bool {
    false
}

#[php("SplFileObject::getChildren(): null", tentative)]
fn get_children() {}

#[php("SplFileObject::seek(int $line): void", tentative)]
fn seek(vm: &mut Vm, this: &Object, target: i64) -> Res<()> {
    let (file, target) = (file(vm, this)?, not_negative(vm, 1, target)?);
    rewind(vm, this)?;
    for _ in 0..target {
        if !file.read_item(vm, this)? {
            return Ok(());
        }
    }
    if target > 0 && !file.has(READ_AHEAD) { next(vm, this) } else { Ok(()) }
}

#[php("SplFileObject::__toString(): string")]
fn to_string(vm: &mut Vm, this: &Object) -> Res<Option<Str>> {
    let file = file(vm, this)?;
    if file.current.borrow().is_none() && !file.read_item(vm, this)? {
        return Err(file.cannot_read(vm));
    }
    Ok(file.current.borrow().as_ref().map(|current| current.0.clone()))
}
