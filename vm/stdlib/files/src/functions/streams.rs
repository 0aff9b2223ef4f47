//! The `stream_*` functions that work on open streams.

use super::handle::{not_negative, positive};
use crate::report::fail;
use crate::stream::{CHUNK_SIZE, Opened, SEEK_CUR, SEEK_SET, Setting};
use crate::system::poll_until;
use crate::wrappers::locate;
use hathi_runtime::prelude::*;
use nix::poll::{PollFd, PollFlags};
use std::io::IsTerminal;
use std::os::fd::AsFd;
use std::time::Duration;

php_constants! {
    STREAM_USE_PATH: i64 = 1;
    STREAM_IGNORE_URL: i64 = 2;
    STREAM_REPORT_ERRORS: i64 = 8;
    STREAM_MUST_SEEK: i64 = 16;
    STREAM_URL_STAT_LINK: i64 = 1;
    STREAM_URL_STAT_QUIET: i64 = 2;
    STREAM_MKDIR_RECURSIVE: i64 = 1;
    STREAM_IS_URL: i64 = 1;
    STREAM_OPTION_BLOCKING: i64 = 1;
    STREAM_OPTION_READ_TIMEOUT: i64 = 4;
    STREAM_OPTION_READ_BUFFER: i64 = 2;
    STREAM_OPTION_WRITE_BUFFER: i64 = 3;
    STREAM_BUFFER_NONE: i64 = 0;
    STREAM_BUFFER_LINE: i64 = 1;
    STREAM_BUFFER_FULL: i64 = 2;
    STREAM_CAST_AS_STREAM: i64 = 0;
    STREAM_CAST_FOR_SELECT: i64 = 3;
}

#[php("stream_get_contents($stream, ?int $length = null, int $offset = -1): string|false")]
fn get_contents(vm: &mut Vm, stream: &Value, length: Option<i64>, offset: i64) -> Res<OrFalse<Str>> {
    let stream = Opened::argument(vm, 1, stream)?;
    if length.is_some_and(|length| length < -1) {
        return Err(vm.value_error(2, "must be greater than or equal to -1"));
    }
    let arrived = match stream.position.get() {
        position if offset < 0 || offset == position => true,
        position if position >= 0 && offset > position => stream.seek(vm, offset - position, SEEK_CUR)?,
        _ => stream.seek(vm, offset, SEEK_SET)?,
    };
    if !arrived {
        return fail(vm, format_args!("Failed to seek to position {offset} in the stream")).map(OrFalse);
    }
    Ok(OrFalse(Some(stream.read_all(vm, length.and_then(|length| length.try_into().ok()))?)))
}

#[php("stream_copy_to_stream($from, $to, ?int $length = null, int $offset = 0): int|false")]
fn copy_to_stream(vm: &mut Vm, from: &Value, to: &Value, length: Option<i64>, offset: i64) -> Res<OrFalse<usize>> {
    let (from, to) = (Opened::argument(vm, 1, from)?, Opened::argument(vm, 2, to)?);
    if offset > 0 && !from.seek(vm, offset, SEEK_SET)? {
        return fail(vm, format_args!("Failed to seek to position {offset} in the stream")).map(OrFalse);
    }
    from.copy_to(vm, &to, length.unwrap_or(-1) as usize).map(OrFalse)
}

#[php("stream_get_line($stream, int $length, string $ending = \"\"): string|false")]
fn get_line(vm: &mut Vm, stream: &Value, length: i64, ending: &[u8]) -> Res<OrFalse<Str>> {
    let (stream, length) = (Opened::argument(vm, 1, stream)?, not_negative(vm, 2, length)?);
    stream.read_record(vm, if length == 0 { CHUNK_SIZE } else { length }, ending).map(OrFalse)
}

#[php("stream_get_meta_data($stream): array")]
#[php("socket_get_status($stream): array")]
fn get_meta_data(vm: &mut Vm, stream: &Value) -> Res<Array> {
    let stream = Opened::argument(vm, 1, stream)?;
    let mut table = match stream.source.metadata(&stream) {
        Some(table) => table,
        None => Array::from_pairs([("timed_out", false), ("blocked", true), ("eof", stream.is_at_end(vm)?)]),
    };
    let entries = [
        ("wrapper_data", stream.source.wrapper_data()),
        ("wrapper_type", stream.wrapper.map(Value::from)),
        ("stream_type", Some(stream.source.label().into())),
        ("mode", Some((&stream.mode).into())),
        ("unread_bytes", Some(stream.unread().into())),
        ("seekable", Some(stream.is_seekable.get().into())),
        ("uri", stream.uri.as_ref().map(Value::from)),
    ];
    entries
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .for_each(|(name, value)| table.set(name, value));
    Ok(table)
}

fn configure(vm: &mut Vm, stream: &Value, setting: Setting) -> Res<Option<bool>> {
    Opened::argument(vm, 1, stream)?.source.configure(vm, setting)
}

#[php("stream_set_blocking($stream, bool $enable): bool")]
#[php("socket_set_blocking($stream, bool $enable): bool")]
fn set_blocking(vm: &mut Vm, stream: &Value, blocks: bool) -> Res<bool> {
    Ok(configure(vm, stream, Setting::Blocking(blocks))? != Some(false))
}

#[php("stream_set_timeout($stream, int $seconds, int $microseconds = 0): bool")]
#[php(
    "#[\\Deprecated(since: '8.5', message: 'use stream_set_timeout() instead')] socket_set_timeout($stream, int $seconds, int $microseconds = 0): bool"
)]
fn set_timeout(vm: &mut Vm, stream: &Value, seconds: i64, microseconds: i64) -> Res<bool> {
    let setting = Setting::Timeout(seconds.saturating_add(microseconds / 1_000_000), microseconds % 1_000_000);
    Ok(configure(vm, stream, setting)? == Some(true))
}

#[php("stream_set_write_buffer($stream, int $size): int")]
#[php("set_file_buffer($stream, int $size): int")]
fn set_write_buffer(vm: &mut Vm, stream: &Value, size: i64) -> Res<i64> {
    Ok(if configure(vm, stream, Setting::WriteBuffer(size))? == Some(true) { 0 } else { -1 })
}

#[php("stream_set_read_buffer($stream, int $size): int")]
fn set_read_buffer(vm: &mut Vm, stream: &Value, size: i64) -> Res<i64> {
    let answer = configure(vm, stream, Setting::ReadBuffer(size))?;
    if answer.is_none() {
        Opened::argument(vm, 1, stream)?.is_buffered.set(size != 0);
    }
    Ok(if answer == Some(false) { -1 } else { 0 })
}

#[php("stream_set_chunk_size($stream, int $size): int")]
fn set_chunk_size(vm: &mut Vm, stream: &Value, size: i64) -> Res<usize> {
    let (stream, size) = (Opened::argument(vm, 1, stream)?, positive(vm, 2, size)?);
    if size > i32::MAX as usize { Err(vm.value_error(2, "is too large")) } else { Ok(stream.chunk_size.replace(size)) }
}

#[php("stream_supports_lock($stream): bool")]
fn supports_lock(vm: &mut Vm, stream: &Value) -> Res<bool> {
    Opened::argument(vm, 1, stream)?.source.can_lock(vm)
}

#[php("stream_is_local($stream): bool")]
fn is_local(vm: &mut Vm, stream: &Value) -> Res<bool> {
    if stream.as_resource().is_some() {
        return Opened::argument(vm, 1, stream).map(|stream| stream.wrapper.is_some() && !stream.is_url);
    }
    let path = vm.to_str(stream)?;
    Ok(locate(vm, &path, false)?.is_some_and(|found| !found.0.is_url()))
}

#[php("stream_isatty($stream): bool")]
fn isatty(vm: &mut Vm, stream: &Value) -> Res<bool> {
    let stream = Opened::argument(vm, 1, stream)?;
    Ok(stream.source.label() == "STDIO"
        && stream.source.descriptor(vm, true)?.is_some_and(|descriptor| descriptor.is_terminal()))
}

#[php(
    "stream_select(?array &$read, ?array &$write, ?array &$except, ?int $seconds, ?int $microseconds = null): int|false"
)]
fn select(
    vm: &mut Vm,
    read: &Ref,
    write: &Ref,
    except: &Ref,
    seconds: Option<i64>,
    microseconds: Option<i64>,
) -> Res<usize> {
    let sets = [(read, PollFlags::POLLIN), (write, PollFlags::POLLOUT), (except, PollFlags::POLLPRI)];
    let mut watched = Vec::new();
    for (index, (set, _)) in sets.iter().enumerate() {
        for (key, value) in set.get().as_array().iter().flat_map(|streams| streams.iter()) {
            let Some(stream) = Opened::of(&value) else { continue };
            match stream.source.descriptor(vm, true)? {
                Some(descriptor) => watched.push((index, Value::from(key), stream, descriptor)),
                None => fail(
                    vm,
                    format_args!(
                        "Cannot represent a stream of type {} as a select()able descriptor",
                        stream.source.label()
                    ),
                )?,
            }
        }
    }
    if watched.is_empty() {
        return Err(vm.throw("ValueError", "No stream arrays were passed"));
    }
    let timeout = match (seconds, microseconds.unwrap_or(0)) {
        (None, 0) => None,
        (None, _) => return Err(vm.value_error(5, "must be null when argument #4 ($seconds) is null")),
        (Some(seconds), microseconds) => Some(
            Duration::from_secs(not_negative(vm, 4, seconds)? as u64)
                + Duration::from_micros(not_negative(vm, 5, microseconds)? as u64),
        ),
    };
    let mut ready: Vec<_> = watched
        .iter()
        .map(|(set, _, stream, _)| *set == 0 && (stream.unread() > 0 || stream.source.has_unread()))
        .collect();
    if !ready.contains(&true) {
        let mut polled: Vec<_> =
            watched.iter().map(|(set, _, _, descriptor)| PollFd::new(descriptor.as_fd(), sets[*set].1)).collect();
        poll_until(vm, &mut polled, timeout)?;
        let counts =
            |set, events: PollFlags| if set == 2 { events.contains(PollFlags::POLLPRI) } else { !events.is_empty() };
        ready = polled
            .iter()
            .zip(&watched)
            .map(|(polled, entry)| polled.revents().is_some_and(|events| counts(entry.0, events)))
            .collect();
    }
    let ready: Vec<_> = watched.iter().zip(ready).filter(|entry| entry.1).map(|entry| entry.0).collect();
    for (index, (set, _)) in sets.iter().enumerate().filter(|(_, set)| !set.0.value().is_null()) {
        let own = ready.iter().filter(|entry| entry.0 == index);
        vm.assign_ref(set, Array::from_pairs(own.map(|(_, key, stream, _)| (key, stream.clone()))))?;
    }
    Ok(ready.len())
}
