//! `fopen()`, and the functions that take what it gives.

use crate::report::{check_path, fail};
use crate::sources::plain::{Plain, Temporary};
use crate::stream::{Opened, Stream};
use crate::wrappers::{self, Options};
use crate::{context, stream};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::bytes_of;

php_constants! {
    SEEK_SET: i64 = stream::SEEK_SET;
    SEEK_CUR: i64 = stream::SEEK_CUR;
    SEEK_END: i64 = stream::SEEK_END;
    LOCK_SH: i64 = 1;
    LOCK_EX: i64 = 2;
    LOCK_UN: i64 = 3;
    LOCK_NB: i64 = 4;
}

pub fn positive(vm: &mut Vm, position: usize, length: i64) -> Res<usize> {
    if length > 0 { Ok(length as usize) } else { Err(vm.value_error(position, "must be greater than 0")) }
}

pub fn not_negative(vm: &mut Vm, position: usize, length: i64) -> Res<usize> {
    length.try_into().map_err(|_| vm.value_error(position, "must be greater than or equal to 0"))
}

#[php("fopen(string $filename, string $mode, bool $use_include_path = false, $context = null)")]
fn fopen(vm: &mut Vm, path: &[u8], mode: &[u8], uses_include_path: bool, context: &Value) -> Res<OrFalse<Opened>> {
    check_path(vm, 1, path)?;
    let context = context::argument(vm, 4, context)?;
    wrappers::open(vm, path, mode, Options { context: Some(&context), uses_include_path, for_include: false })
        .map(OrFalse)
}

#[php("tmpfile()")]
fn tmpfile(vm: &mut Vm) -> OrFalse<Opened> {
    OrFalse(super::manage::create_temporary(vm, None, b"php").ok().map(|(file, path)| {
        let (mut source, uri) = (Plain::new(file, true), Str::new(bytes_of(&path)));
        source.temporary = Some(Temporary(path));
        let mut stream = Stream::new(source, "r+b");
        (stream.uri, stream.wrapper) = (Some(uri), Some("plainfile"));
        stream.register()
    }))
}

#[php("fclose($stream): bool")]
fn fclose(vm: &mut Vm, stream: &Value) -> Res<bool> {
    let stream = Opened::argument(vm, 1, stream)?;
    if stream.is_held.get() {
        return fail(vm, "cannot close the provided stream, as it must not be manually closed");
    }
    stream.close(vm).map(|_| true)
}

#[php("feof($stream): bool")]
fn feof(vm: &mut Vm, stream: &Value) -> Res<bool> {
    Opened::argument(vm, 1, stream)?.is_at_end(vm)
}

#[php("fgetc($stream): string|false")]
pub fn fgetc(vm: &mut Vm, stream: &Value) -> Res<OrFalse<Str>> {
    Ok(OrFalse(Opened::argument(vm, 1, stream)?.read(vm, 1)?.filter(|byte| !byte.is_empty())))
}

#[php("fgets($stream, ?int $length = null): string|false")]
fn fgets(vm: &mut Vm, stream: &Value, length: Option<i64>) -> Res<OrFalse<Str>> {
    let stream = Opened::argument(vm, 1, stream)?;
    let most = length.map_or(Ok(usize::MAX), |length| positive(vm, 2, length))? - 1;
    stream.read_line(vm, most).map(OrFalse)
}

#[php("fread($stream, int $length): string|false")]
fn fread(vm: &mut Vm, stream: &Value, length: i64) -> Res<OrFalse<Str>> {
    let (stream, length) = (Opened::argument(vm, 1, stream)?, positive(vm, 2, length)?);
    stream.read(vm, length).map(OrFalse)
}

#[php("fwrite($stream, string $data, ?int $length = null): int|false")]
#[php("fputs($stream, string $data, ?int $length = null): int|false")]
pub fn fwrite(vm: &mut Vm, stream: &Value, data: &[u8], length: Option<i64>) -> Res<OrFalse<usize>> {
    let length = length.map_or(data.len(), |length| data.len().min(length.max(0) as usize));
    Opened::argument(vm, 1, stream)?.write(vm, &data[..length]).map(OrFalse)
}

#[php("fpassthru($stream): int")]
pub fn fpassthru(vm: &mut Vm, stream: &Value) -> Res<i64> {
    let count = Opened::argument(vm, 1, stream)?.pour(vm, usize::MAX, |vm, piece| vm.echo(piece).map(|()| true))?;
    Ok(count.map_or(-1, |count| count as i64))
}

#[php("fflush($stream): bool")]
fn fflush(vm: &mut Vm, stream: &Value) -> Res<bool> {
    Opened::argument(vm, 1, stream)?.flush(vm, false)
}

#[php("fsync($stream): bool")]
#[php("fdatasync($stream): bool")]
fn fsync(vm: &mut Vm, call: &Call, stream: &Value) -> Res<bool> {
    let stream = Opened::argument(vm, 1, stream)?;
    let Some(Ok(file)) = stream.source_as::<Plain>().map(Plain::file) else {
        return fail(vm, "Can't fsync this stream!");
    };
    Ok(if call.function.name.key == "fsync" { file.sync_all() } else { file.sync_data() }.is_ok())
}

#[php("rewind($stream): bool")]
fn rewind(vm: &mut Vm, stream: &Value) -> Res<bool> {
    Opened::argument(vm, 1, stream)?.rewind(vm)
}

#[php("ftell($stream): int|false")]
pub fn ftell(vm: &mut Vm, stream: &Value) -> Res<OrFalse<i64>> {
    Ok(OrFalse(Some(Opened::argument(vm, 1, stream)?.position.get()).filter(|&position| position >= 0)))
}

#[php("fseek($stream, int $offset, int $whence = SEEK_SET): int")]
pub fn fseek(vm: &mut Vm, stream: &Value, offset: i64, whence: i64) -> Res<i64> {
    Ok(if Opened::argument(vm, 1, stream)?.seek(vm, offset, whence)? { 0 } else { -1 })
}

#[php("ftruncate($stream, int $size): bool")]
fn ftruncate(vm: &mut Vm, stream: &Value, size: i64) -> Res<bool> {
    let (stream, size) = (Opened::argument(vm, 1, stream)?, not_negative(vm, 2, size)?);
    if stream.source.can_truncate() {
        stream.source.truncate(vm, size as u64)
    } else {
        fail(vm, "Can't truncate this stream!")
    }
}

#[php("fstat($stream): array|false")]
pub fn fstat(vm: &mut Vm, stream: &Value) -> Res<OrFalse<Array>> {
    Ok(OrFalse(Opened::argument(vm, 1, stream)?.source.status(vm)?.map(|status| status.to_array())))
}

#[php("flock($stream, int $operation, &$would_block = null): bool")]
fn flock(vm: &mut Vm, stream: &Value, operation: i64, would_block: Option<&Ref>) -> Res<bool> {
    let stream = Opened::argument(vm, 1, stream)?;
    lock(vm, &stream, 2, operation, would_block)
}

/// `position` is that of the operation among the arguments.
pub fn lock(vm: &mut Vm, stream: &Stream, position: usize, operation: i64, would_block: Option<&Ref>) -> Res<bool> {
    if operation & LOCK_UN == 0 {
        return Err(vm.value_error(position, "must be one of LOCK_SH, LOCK_EX, or LOCK_UN"));
    }
    let result = stream.source.lock(vm, operation)?;
    would_block.map(|flag| vm.assign_ref(flag, i64::from(result.is_none()))).transpose()?;
    Ok(result == Some(true))
}
