//! What lies under a stream.

use super::Stream;
use hathi_runtime::prelude::*;
use std::any::Any;
use std::fs::Metadata;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

pub const SEEK_SET: i64 = 0;
pub const SEEK_CUR: i64 = 1;
pub const SEEK_END: i64 = 2;

/// The fields of `stat()`, in its order.
#[derive(Clone, Copy, Default)]
pub struct Status(pub [i64; 13]);

impl Status {
    pub const NAMES: [&str; 13] =
        ["dev", "ino", "mode", "nlink", "uid", "gid", "rdev", "size", "atime", "mtime", "ctime", "blksize", "blocks"];

    pub fn field(&self, name: &str) -> i64 {
        Self::NAMES.iter().position(|known| *known == name).map_or(0, |index| self.0[index])
    }

    /// As `filetype()` names it.
    pub fn kind(&self) -> &'static str {
        match self.field("mode") >> 12 & 0o17 {
            0o01 => "fifo",
            0o02 => "char",
            0o04 => "dir",
            0o06 => "block",
            0o10 => "file",
            0o12 => "link",
            0o14 => "socket",
            _ => "unknown",
        }
    }

    pub fn to_array(self) -> Array {
        let mut array: Array = self.0.into_iter().collect();
        Self::NAMES.into_iter().zip(self.0).for_each(|(name, value)| array.set(name, value));
        array
    }
}

impl From<Metadata> for Status {
    fn from(file: Metadata) -> Self {
        let [dev, ino, links, rdev, size, block_size, blocks] =
            [file.dev(), file.ino(), file.nlink(), file.rdev(), file.size(), file.blksize(), file.blocks()]
                .map(|n| n as i64);
        let [mode, uid, gid] = [file.mode(), file.uid(), file.gid()].map(i64::from);
        Self([
            dev,
            ino,
            mode,
            links,
            uid,
            gid,
            rdev,
            size,
            file.atime(),
            file.mtime(),
            file.ctime(),
            block_size,
            blocks,
        ])
    }
}

pub enum Seek {
    To(i64),
    Failed,
    Unsupported,
}

#[derive(Clone, Copy)]
pub enum Setting {
    Blocking(bool),
    ReadBuffer(i64),
    WriteBuffer(i64),
    Timeout(i64, i64),
}

/// Methods take `&self` because those that run PHP can be entered again. `None` is a failure.
pub trait Source: Any {
    /// The `stream_type` of `stream_get_meta_data()`.
    fn label(&self) -> &'static str;

    /// Appends up to `most` bytes, and tells the stream of the end. False is a failure.
    fn read(&self, vm: &mut Vm, stream: &Stream, out: &mut Str, most: usize) -> Res<bool>;

    fn write(&self, vm: &mut Vm, _bytes: &[u8]) -> Res<Option<usize>> {
        vm.complain(Level::Notice, "Stream is not writable").map(|()| None)
    }

    fn seek(&self, _vm: &mut Vm, _offset: i64, _whence: i64) -> Res<Seek> {
        Ok(Seek::Unsupported)
    }

    fn flush(&self, _vm: &mut Vm) -> Res<bool> {
        Ok(true)
    }

    /// Gives the status for `pclose()`.
    fn close(&self, _vm: &mut Vm) -> Res<i64> {
        Ok(0)
    }

    /// Whether dropping it is not enough to close it.
    fn closes_through_vm(&self) -> bool {
        false
    }

    /// Whether a read goes on until it has all that was asked for.
    fn is_greedy(&self) -> bool {
        false
    }

    /// Whether a write may bring no more than a chunk.
    fn takes_chunks(&self) -> bool {
        false
    }

    /// Whether it holds bytes that its descriptor no longer shows.
    fn has_unread(&self) -> bool {
        false
    }

    /// Asked by `feof()` while no end has been seen.
    fn has_ended(&self, _vm: &mut Vm) -> Res<bool> {
        Ok(false)
    }

    fn status(&self, _vm: &mut Vm) -> Res<Option<Status>> {
        Ok(None)
    }

    fn can_truncate(&self) -> bool {
        false
    }

    fn truncate(&self, _vm: &mut Vm, _size: u64) -> Res<bool> {
        Ok(false)
    }

    fn can_lock(&self, _vm: &mut Vm) -> Res<bool> {
        Ok(false)
    }

    /// Takes the operation of `flock()`. Gives `None` if it would have to wait.
    fn lock(&self, _vm: &mut Vm, _operation: i64) -> Res<Option<bool>> {
        Ok(Some(false))
    }

    /// `None` if the setting means nothing to it.
    fn configure(&self, _vm: &mut Vm, _setting: Setting) -> Res<Option<bool>> {
        Ok(None)
    }

    /// A copy of its file descriptor, if it has one.
    fn descriptor(&self, _vm: &mut Vm, _for_select: bool) -> Res<Option<OwnedFd>> {
        Ok(None)
    }

    /// The next name in a directory.
    fn read_entry(&self, _vm: &mut Vm) -> Res<Option<Str>> {
        Ok(None)
    }

    /// The first entries of `stream_get_meta_data()`, where they are not the usual ones.
    fn metadata(&self, _stream: &Stream) -> Option<Array> {
        None
    }

    fn wrapper_data(&self) -> Option<Value> {
        None
    }
}
