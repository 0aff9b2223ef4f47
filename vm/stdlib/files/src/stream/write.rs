//! Writing to a stream. Nothing is buffered on the way.

use super::{SEEK_SET, Stream};
use crate::filters::{Flush, Outcome};
use hathi_runtime::prelude::*;

impl Stream {
    /// The number of bytes taken, or `None` for a failure.
    pub fn write(&self, vm: &mut Vm, bytes: &[u8]) -> Res<Option<usize>> {
        if bytes.is_empty() {
            return Ok(Some(0));
        }
        self.was_written.set(true);
        if self.write_filters.is_empty() {
            self.write_raw(vm, bytes)
        } else {
            self.write_filtered(vm, bytes, Flush::No)
        }
    }

    pub(crate) fn write_raw(&self, vm: &mut Vm, bytes: &[u8]) -> Res<Option<usize>> {
        if self.unread() > 0 && self.is_seekable.get() {
            self.discard_buffer();
            self.at_end.set(false);
            self.source.seek(vm, self.position.get(), SEEK_SET)?;
        }
        let mut total = 0;
        while total < bytes.len() {
            let most = if self.source.takes_chunks() { self.chunk_size.get() } else { usize::MAX };
            match self.source.write(vm, &bytes[total..][..most.min(bytes.len() - total)])? {
                None if total == 0 => return Ok(None),
                None | Some(0) => break,
                Some(count) => {
                    total += count;
                    self.position.update(|position| position.wrapping_add(count as i64));
                }
            }
        }
        Ok(Some(total))
    }

    fn write_filtered(&self, vm: &mut Vm, bytes: &[u8], flush: Flush) -> Res<Option<usize>> {
        match self.write_filters.run(vm, self, 0, Str::new(bytes), flush)? {
            (Outcome::Pass(buckets), consumed) => {
                let mut result = Some(consumed);
                for bucket in buckets {
                    result = self.write_raw(vm, &bucket)?.and(result);
                }
                Ok(result)
            }
            (Outcome::FeedMe, consumed) => Ok(Some(consumed)),
            (Outcome::Fatal, _) => Ok(None),
        }
    }

    pub fn flush(&self, vm: &mut Vm, is_closing: bool) -> Res<bool> {
        if !self.write_filters.is_empty() {
            self.write_filtered(vm, b"", if is_closing { Flush::Close } else { Flush::Partial })?;
        }
        self.was_written.set(false);
        self.source.flush(vm)
    }

    /// Copies up to `most` bytes to another stream.
    pub fn copy_to(&self, vm: &mut Vm, target: &Self, most: usize) -> Res<Option<usize>> {
        self.pour(vm, most, |vm, piece| Ok(target.write(vm, piece)?.is_some_and(|count| count == piece.len())))
    }
}
