//! Functions that open a file, do one job and close it.

use super::handle::{LOCK_EX, fpassthru, not_negative};
use super::status::status_of;
use crate::context;
use crate::report::{check_path, fail, resource_state};
use crate::stream::{Handle, Opened, SEEK_END, SEEK_SET, Stream};
use crate::wrappers::{self, Options};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::url_scheme;

php_constants! {
    FILE_USE_INCLUDE_PATH: i64 = 1;
    FILE_IGNORE_NEW_LINES: i64 = 2;
    FILE_SKIP_EMPTY_LINES: i64 = 4;
    FILE_APPEND: i64 = 8;
    FILE_NO_DEFAULT_CONTEXT: i64 = 16;
    FILE_TEXT: i64 = 0, deprecated "since 8.1, as the constant has no effect";
    FILE_BINARY: i64 = 0, deprecated "since 8.1, as the constant has no effect";
}

/// `context` is an argument and its position.
fn with_file<T>(
    vm: &mut Vm,
    (path, mode, flags): (&[u8], &str, i64),
    context: (usize, &Value),
    job: impl FnOnce(&mut Vm, &Opened) -> Res<Option<T>>,
) -> Res<OrFalse<T>> {
    check_path(vm, 1, path)?;
    let wants_context = !context.1.is_null() || flags & FILE_NO_DEFAULT_CONTEXT == 0;
    let context = wants_context.then(|| context::argument(vm, context.0, context.1)).transpose()?;
    let options = Options {
        context: context.as_ref(),
        uses_include_path: flags & FILE_USE_INCLUDE_PATH != 0,
        for_include: false,
    };
    let Some(stream) = wrappers::open(vm, path, mode.as_bytes(), options)? else { return Ok(OrFalse(None)) };
    let result = job(vm, &stream)?;
    stream.close(vm).map(|_| OrFalse(result))
}

#[php(
    "file_get_contents(string $filename, bool $use_include_path = false, $context = null, int $offset = 0, ?int $length = null): string|false"
)]
pub fn file_get_contents(
    vm: &mut Vm,
    path: &[u8],
    searches: bool,
    context: &Value,
    offset: i64,
    length: Option<i64>,
) -> Res<OrFalse<Str>> {
    let length = length.map(|length| not_negative(vm, 5, length)).transpose()?;
    with_file(vm, (path, "rb", searches.into()), (3, context), |vm, stream| {
        if offset != 0 && !stream.seek(vm, offset, if offset > 0 { SEEK_SET } else { SEEK_END })? {
            return fail(vm, format_args!("Failed to seek to position {offset} in the stream"));
        }
        stream.read_all(vm, length).map(Some)
    })
}

fn write_whole(vm: &mut Vm, stream: &Stream, bytes: &[u8]) -> Res<Option<usize>> {
    match stream.write(vm, bytes)? {
        Some(count) if count != bytes.len() => {
            fail(vm, format_args!("Only {count} of {} bytes written, possibly out of free disk space", bytes.len()))
        }
        count => Ok(count),
    }
}

#[php("file_put_contents(string $filename, mixed $data, int $flags = 0, $context = null): int|false")]
fn file_put_contents(vm: &mut Vm, path: &[u8], data: &Value, flags: i64, context: &Value) -> Res<OrFalse<usize>> {
    let source = data.as_resource().map(|_| resource_state::<Handle>(vm, 2, data, "stream")).transpose()?;
    let locks = flags & LOCK_EX != 0;
    let mode = if flags & FILE_APPEND != 0 {
        "ab"
    } else if locks {
        "cb"
    } else {
        "wb"
    };
    if mode == "cb" && url_scheme(path).is_some_and(|scheme| !scheme.eq_ignore_ascii_case(b"file")) {
        return fail(vm, "Exclusive locks may only be set for regular files").map(OrFalse);
    }
    with_file(vm, (path, mode, flags), (4, context), |vm, stream| {
        if locks && !(stream.source.can_lock(vm)? && stream.source.lock(vm, LOCK_EX)? == Some(true)) {
            return fail(vm, "Exclusive locks are not supported for this stream");
        }
        if mode == "cb" && stream.source.can_truncate() {
            stream.source.truncate(vm, 0)?;
        }
        let mut bytes = Str::default();
        match (source, data.view()) {
            (Some(source), _) => return source.copy_to(vm, stream, usize::MAX),
            (_, View::Array(parts)) => parts.values().try_for_each(|part| vm.append(&mut bytes, &part.owned()))?,
            (_, View::Object(object)) if object.class().magic.to_string.is_none() => return Ok(None),
            _ => bytes = vm.to_str(data)?,
        }
        write_whole(vm, stream, &bytes)
    })
}

#[php("file(string $filename, int $flags = 0, $context = null): array|false")]
fn file(vm: &mut Vm, path: &[u8], flags: i64, context: &Value) -> Res<OrFalse<Array>> {
    if flags & !(FILE_USE_INCLUDE_PATH | FILE_IGNORE_NEW_LINES | FILE_SKIP_EMPTY_LINES | FILE_NO_DEFAULT_CONTEXT) != 0 {
        return Err(vm.value_error(2, "must be a valid flag value"));
    }
    with_file(vm, (path, "rb", flags), (3, context), |vm, stream| {
        let (bytes, mut lines, mut start) = (stream.read_all(vm, None)?, Array::new(), 0);
        for end in memchr::memchr_iter(b'\n', &bytes) {
            let bare = &bytes[start..end];
            let line = if flags & FILE_IGNORE_NEW_LINES == 0 {
                &bytes[start..=end]
            } else {
                bare.strip_suffix(b"\r").unwrap_or(bare)
            };
            if !line.is_empty() || flags & FILE_SKIP_EMPTY_LINES == 0 {
                lines.push(line);
            }
            start = end + 1;
            vm.poll()?;
        }
        if start < bytes.len() {
            lines.push(&bytes[start..]);
        }
        Ok(Some(lines))
    })
}

#[php("readfile(string $filename, bool $use_include_path = false, $context = null): int|false")]
fn readfile(vm: &mut Vm, path: &[u8], searches: bool, context: &Value) -> Res<OrFalse<i64>> {
    with_file(vm, (path, "rb", searches.into()), (3, context), |vm, stream| {
        fpassthru(vm, &stream.clone().into()).map(Some)
    })
}

#[php("copy(string $from, string $to, $context = null): bool")]
pub fn copy(vm: &mut Vm, from: &[u8], to: &[u8], context: &Value) -> Res<bool> {
    check_path(vm, 1, from)?;
    check_path(vm, 2, to)?;
    super::status::forget_statuses(vm);
    if let Some(source) = status_of(vm, from, false, true)? {
        let target = status_of(vm, to, false, true)?;
        for (status, place) in [(Some(source), "first"), (target, "second")] {
            if status.is_some_and(|status| status.kind() == "dir") {
                return fail(vm, format_args!("The {place} argument to copy() function cannot be a directory"));
            }
        }
        if source.field("ino") != 0 && target.is_some_and(|target| target.0[..2] == source.0[..2]) {
            return Ok(false);
        }
    }
    let copied = with_file(vm, (from, "rb", 0), (3, context), |vm, source| {
        Ok(with_file(vm, (to, "wb", 0), (3, context), |vm, target| source.copy_to(vm, target, usize::MAX))?.0)
    })?;
    Ok(copied.0.is_some())
}

/// Like [`copy`], from a file that is open already.
pub fn copy_file_to(vm: &mut Vm, file: std::fs::File, to: &[u8]) -> Res<bool> {
    let source = Stream::new(crate::sources::plain::Plain::new(file, true), "rb");
    let copied = with_file(vm, (to, "wb", 0), (0, &Value::NULL), |vm, target| source.copy_to(vm, target, usize::MAX))?;
    Ok(copied.0.is_some())
}
