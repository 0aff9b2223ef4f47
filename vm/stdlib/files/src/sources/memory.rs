//! Streams over a string: `php://memory`, `php://input`, `data:`, and `php://temp` until it moves to a file.

use super::plain::{Plain, Temporary};
use crate::functions::manage::create_temporary;
use crate::stream::{SEEK_CUR, SEEK_END, SEEK_SET, Seek, Source, Status, Stream};
use hathi_runtime::prelude::*;
use std::cell::{Cell, OnceCell, RefCell};
use std::io::{Seek as _, SeekFrom, Write};
use std::os::fd::OwnedFd;

pub struct Memory {
    label: &'static str,
    bytes: RefCell<Str>,
    position: Cell<usize>,
    is_read_only: bool,
    appends: bool,
    /// The size from which it moves to a file, if one can be made.
    pub limit: Option<usize>,
    file: OnceCell<Plain>,
    pub metadata: Option<Array>,
}

impl Memory {
    pub fn new(label: &'static str, bytes: Str, mode: &[u8]) -> Self {
        let appends = mode.contains(&b'a');
        let is_read_only = !mode.iter().any(|letter| b"wa+".contains(letter));
        Self {
            label,
            bytes: bytes.into(),
            position: 0.into(),
            is_read_only,
            appends,
            limit: None,
            file: OnceCell::new(),
            metadata: None,
        }
    }

    pub fn into_stream(self) -> Stream {
        let mode = if self.is_read_only {
            "rb"
        } else if self.appends {
            "a+b"
        } else {
            "w+b"
        };
        Stream::new(self, mode).unbuffered()
    }

    fn move_to_file(&self, vm: &mut Vm) -> Option<&Plain> {
        if self.file.get().is_none() {
            let (mut file, path) = create_temporary(vm, None, b"php").ok()?;
            drop(Temporary(path));
            file.write_all(&self.bytes.borrow()).ok()?;
            file.seek(SeekFrom::Start(self.position.get() as u64)).ok()?;
            self.bytes.take();
            self.file.get_or_init(|| Plain::new(file, true));
        }
        self.file.get()
    }

    /// The file that holds the bytes, once there would be this many.
    fn file_for(&self, vm: &mut Vm, size: usize) -> Option<&Plain> {
        if self.limit.is_some_and(|limit| size >= limit) { self.move_to_file(vm) } else { self.file.get() }
    }

    fn len(&self) -> usize {
        self.bytes.borrow().len()
    }

    fn grow(&self, vm: &mut Vm, size: usize) -> Res<()> {
        let missing = size.saturating_sub(self.len());
        vm.reserve(missing).map(|()| self.bytes.borrow_mut().pad(0, missing))
    }
}

impl Source for Memory {
    fn label(&self) -> &'static str {
        self.label
    }

    fn read(&self, vm: &mut Vm, stream: &Stream, out: &mut Str, most: usize) -> Res<bool> {
        if let Some(file) = self.file.get() {
            return file.read(vm, stream, out, most);
        }
        let bytes = self.bytes.borrow();
        let rest = bytes.get(self.position.get()..).unwrap_or_default();
        let count = rest.len().min(most);
        out.push(&rest[..count]);
        self.position.update(|position| position + count);
        if count == 0 || count < most && self.metadata.is_some() {
            stream.at_end.set(true);
        }
        Ok(true)
    }

    fn write(&self, vm: &mut Vm, new: &[u8]) -> Res<Option<usize>> {
        if self.is_read_only {
            return if self.label == "RFC2397" {
                vm.complain(Level::Notice, "Stream is not writable").map(|()| None)
            } else {
                Ok(None)
            };
        }
        let start = if self.appends { self.len() } else { self.position.get() };
        if let Some(file) = self.file_for(vm, start + new.len()) {
            if self.appends {
                file.seek(vm, 0, SEEK_END)?;
            }
            return file.write(vm, new);
        }
        if start > self.len() {
            self.grow(vm, start)?;
        }
        let bytes = &mut *self.bytes.borrow_mut();
        let (over, after) = new.split_at(new.len().min(bytes.len() - start));
        if !over.is_empty() {
            bytes.bytes_mut()[start..start + over.len()].copy_from_slice(over);
        }
        bytes.push(after);
        self.position.set(start + new.len());
        Ok(Some(new.len()))
    }

    fn seek(&self, vm: &mut Vm, offset: i64, whence: i64) -> Res<Seek> {
        let base = match (self.file.get(), whence) {
            (Some(file), _) => return file.seek(vm, offset, whence),
            (_, SEEK_SET) => 0,
            (_, SEEK_CUR) => self.position.get(),
            (_, SEEK_END) => self.len(),
            _ => return Ok(Seek::Failed),
        };
        let Some(position) = offset.checked_add(base as i64).filter(|&position| position >= 0) else {
            return Ok(Seek::Failed);
        };
        self.position.set(position as usize);
        Ok(Seek::To(position))
    }

    fn is_greedy(&self) -> bool {
        true
    }

    fn status(&self, vm: &mut Vm) -> Res<Option<Status>> {
        let mode = if self.is_read_only { 0o100444 } else { 0o100666 };
        let own = Status([12, 0, mode, 1, 0, 0, -1, self.len() as i64, 0, 0, 0, -1, -1]);
        self.file.get().map_or(Ok((self.label != "Input").then_some(own)), |file| file.status(vm))
    }

    fn can_truncate(&self) -> bool {
        true
    }

    fn truncate(&self, vm: &mut Vm, size: u64) -> Res<bool> {
        if self.is_read_only {
            return Ok(false);
        }
        if let Some(file) = self.file_for(vm, size as usize) {
            return file.truncate(vm, size);
        }
        self.grow(vm, size as usize)?;
        self.bytes.borrow_mut().truncate(size as usize);
        self.position.update(|position| position.min(size as usize));
        Ok(true)
    }

    fn descriptor(&self, vm: &mut Vm, for_select: bool) -> Res<Option<OwnedFd>> {
        self.file_for(vm, usize::MAX).map_or(Ok(None), |file| file.descriptor(vm, for_select))
    }

    fn metadata(&self, _: &Stream) -> Option<Array> {
        self.metadata.clone()
    }
}
