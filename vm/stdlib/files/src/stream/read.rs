//! Reading from a stream.

use super::Stream;
use crate::filters::{Flush, Outcome};
use hathi_runtime::prelude::*;

/// The most that one read of the source asks for when more is wanted than a chunk.
const LARGE_READ: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Buffer {
    bytes: Str,
    start: usize,
}

impl Stream {
    /// The bytes in the buffer.
    #[inline]
    pub fn unread(&self) -> usize {
        self.peek(<[u8]>::len)
    }

    #[inline]
    fn peek<T>(&self, look: impl FnOnce(&[u8]) -> T) -> T {
        let buffer = self.buffer.borrow();
        look(&buffer.bytes[buffer.start..])
    }

    /// Takes up to `most` bytes out of the buffer.
    #[inline]
    pub(super) fn consume<T>(&self, most: usize, take: impl FnOnce(&[u8]) -> T) -> T {
        let buffer = &mut *self.buffer.borrow_mut();
        let (start, count) = (buffer.start, most.min(buffer.bytes.len() - buffer.start));
        buffer.start += count;
        self.position.update(|position| position.wrapping_add(count as i64));
        take(&buffer.bytes[start..start + count])
    }

    pub(crate) fn discard_buffer(&self) -> Str {
        let Buffer { bytes, start } = self.buffer.take();
        bytes.slice(start..bytes.len())
    }

    pub(crate) fn add_to_buffer(&self, bytes: Str) {
        let buffer = &mut *self.buffer.borrow_mut();
        if buffer.start == buffer.bytes.len() {
            *buffer = Buffer { bytes, start: 0 };
        } else if buffer.start > 0 {
            *buffer = Buffer { bytes: Str::concat(&[&buffer.bytes[buffer.start..], &bytes]), start: 0 };
        } else {
            buffer.bytes.push(&bytes);
        }
    }

    /// Reads a chunk into the buffer, or through filters as many as it takes to have `wanted` bytes. False is a failure.
    fn fill(&self, vm: &mut Vm, wanted: usize) -> Res<bool> {
        let chunk_size = self.chunk_size.get();
        if self.read_filters.is_empty() {
            let mut chunk = Str::default();
            let succeeded = self.source.read(vm, self, &mut chunk, chunk_size)?;
            self.add_to_buffer(chunk);
            return vm.poll().map(|()| succeeded);
        }
        let goal = self.unread() + wanted.min(chunk_size);
        while !self.at_end.get() && self.unread() < goal {
            let mut chunk = Str::default();
            if !self.source.read(vm, self, &mut chunk, chunk_size)? && self.unread() == 0 {
                return Ok(false);
            }
            let is_dry = chunk.is_empty();
            let flush = if self.at_end.get() {
                Flush::Close
            } else if is_dry {
                Flush::Partial
            } else {
                Flush::No
            };
            match self.read_filters.run(vm, self, 0, chunk, flush)?.0 {
                Outcome::Pass(buckets) => buckets.into_iter().for_each(|bucket| self.add_to_buffer(bucket)),
                Outcome::FeedMe => {}
                Outcome::Fatal => {
                    self.at_end.set(true);
                    return Ok(false);
                }
            }
            vm.poll()?;
            if is_dry {
                break;
            }
        }
        Ok(true)
    }

    /// Whether filling the buffer brought anything.
    fn fill_more(&self, vm: &mut Vm) -> Res<bool> {
        let before = self.unread();
        self.fill(vm, usize::MAX).map(|_| self.unread() > before)
    }

    /// Appends up to `most` bytes. False if it failed before any.
    pub fn read_into(&self, vm: &mut Vm, out: &mut Str, most: usize) -> Res<bool> {
        let start = out.len();
        self.consume(most, |bytes| out.push(bytes));
        // A pipe or socket may have no more to give, and asking would wait for it.
        if out.len() > start && !self.source.is_greedy() {
            return Ok(true);
        }
        while out.len() - start < most {
            let (before, wanted, is_greedy) = (out.len(), most - (out.len() - start), self.source.is_greedy());
            let is_direct = !self.is_buffered.get()
                || self.chunk_size.get() == 1
                || is_greedy && wanted > 4 * self.chunk_size.get();
            let succeeded = if is_direct && self.read_filters.is_empty() {
                let succeeded = self.source.read(vm, self, out, wanted.min(LARGE_READ))?;
                self.position.update(|position| position.wrapping_add((out.len() - before) as i64));
                succeeded
            } else {
                let succeeded = self.fill(vm, wanted)?;
                self.consume(wanted, |bytes| out.push(bytes));
                succeeded
            };
            vm.poll()?;
            if !succeeded || !is_greedy || out.len() == before {
                return Ok(succeeded || out.len() > start);
            }
        }
        Ok(true)
    }

    pub fn read(&self, vm: &mut Vm, most: usize) -> Res<Option<Str>> {
        if most <= self.unread() {
            return Ok(Some(self.consume(most, |bytes| Str::new(bytes))));
        }
        let mut out = Str::default();
        Ok(self.read_into(vm, &mut out, most)?.then_some(out))
    }

    /// Reads until the end, a failure or `most` bytes.
    pub fn read_all(&self, vm: &mut Vm, most: Option<usize>) -> Res<Str> {
        if most == Some(0) {
            return Ok(Str::default());
        }
        let size = if most.is_none() { self.source.status(vm)?.map_or(0, |status| status.field("size")) } else { 0 };
        let expected =
            if self.source.is_greedy() { size.saturating_sub(self.position.get()).max(0) as usize } else { 0 };
        vm.reserve(expected)?;
        let mut out = Str::with_capacity(expected);
        loop {
            let before = out.len();
            let wanted = most.map_or(LARGE_READ, |most| most - before);
            let is_direct = self.source.is_greedy();
            self.read_into(
                vm,
                &mut out,
                if is_direct { wanted } else { wanted.min(self.chunk_size.get().max(super::CHUNK_SIZE)) },
            )?;
            let is_done = self.at_end.get() && self.unread() == 0 && (is_direct || most.is_some());
            if out.len() == before || Some(out.len()) == most || is_done {
                return Ok(out);
            }
        }
    }

    /// A line with its ending, cut at `most` bytes. `None` if nothing is left.
    pub fn read_line(&self, vm: &mut Vm, most: usize) -> Res<Option<Str>> {
        let mut searched = 0;
        let length = loop {
            let (found, unread) = self.peek(|bytes| {
                let bytes = &bytes[..bytes.len().min(most)];
                (memchr::memchr(b'\n', bytes.get(searched..).unwrap_or_default()), bytes.len())
            });
            match found {
                Some(at) => break searched + at + 1,
                None if unread == most || self.at_end.get() || !self.fill_more(vm)? => break unread,
                None => searched = unread,
            }
        };
        Ok((length > 0).then(|| self.consume(length, |line| Str::new(line))))
    }

    /// As `stream_get_line()`: the delimiter is consumed but not given.
    pub fn read_record(&self, vm: &mut Vm, most: usize, delimiter: &[u8]) -> Res<Option<Str>> {
        let mut searched = 0;
        loop {
            let (found, unread) = self.peek(|bytes| {
                let bytes = &bytes[..bytes.len().min(most)];
                (memchr::memmem::find(bytes.get(searched..).unwrap_or_default(), delimiter), bytes.len())
            });
            if let Some(at) = found.filter(|_| !delimiter.is_empty()).map(|at| searched + at) {
                return Ok(Some(self.consume(at + delimiter.len(), |record| Str::new(&record[..at]))));
            }
            if unread == most || !self.fill_more(vm)? {
                let is_whole = unread == most || self.at_end.get() && unread > 0;
                return Ok(is_whole.then(|| self.consume(unread, |record| Str::new(record))));
            }
            searched = (unread + 1).saturating_sub(delimiter.len().max(1));
        }
    }

    /// Seeks forward by reading.
    pub(super) fn skip(&self, vm: &mut Vm, mut count: usize) -> Res<bool> {
        while count > 0 {
            match self.read(vm, count.min(super::CHUNK_SIZE))? {
                Some(bytes) if !bytes.is_empty() => count -= bytes.len(),
                _ => return Ok(false),
            }
        }
        self.at_end.set(false);
        Ok(true)
    }

    /// As `feof()`.
    pub fn is_at_end(&self, vm: &mut Vm) -> Res<bool> {
        if self.unread() > 0 {
            return Ok(false);
        }
        if !self.at_end.get() && self.source.has_ended(vm)? {
            self.at_end.set(true);
        }
        Ok(self.at_end.get())
    }

    /// Hands up to `most` bytes to `sink`, piece by piece, and counts them. `None` if reading fails or `sink` gives false.
    pub fn pour(
        &self,
        vm: &mut Vm,
        most: usize,
        mut sink: impl FnMut(&mut Vm, &[u8]) -> Res<bool>,
    ) -> Res<Option<usize>> {
        let piece_size = if self.source.is_greedy() { LARGE_READ / 8 } else { super::CHUNK_SIZE };
        let mut total = 0;
        while total < most {
            match self.read(vm, piece_size.min(most - total))? {
                Some(piece) if piece.is_empty() => break,
                Some(piece) if sink(vm, &piece)? => total += piece.len(),
                _ => return Ok(None),
            }
        }
        Ok(Some(total))
    }
}
