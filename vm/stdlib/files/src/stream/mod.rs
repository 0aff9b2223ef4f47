//! Streams: a read buffer, a position and two chains of filters, over a [`Source`].
//!
//! Sources and filters can run PHP, which can use the same stream, so no borrow of a cell lasts across a call to them.

mod read;
mod source;
mod write;

pub use source::{SEEK_CUR, SEEK_END, SEEK_SET, Seek, Setting, Source, Status};

use crate::filters::Chain;
use hathi_runtime::prelude::*;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub const CHUNK_SIZE: usize = 8192;

pub struct Stream {
    pub source: Box<dyn Source>,
    pub mode: Str,
    pub uri: Option<Str>,
    /// The `wrapper_type` of `stream_get_meta_data()`.
    pub wrapper: Option<&'static str>,
    pub is_url: bool,
    pub is_directory: bool,
    pub is_seekable: Cell<bool>,
    pub is_buffered: Cell<bool>,
    /// `fclose()` refuses it.
    pub is_held: Cell<bool>,
    pub context: RefCell<Option<Resource>>,
    pub chunk_size: Cell<usize>,
    pub position: Cell<i64>,
    /// The source has ended. There may still be bytes in the buffer.
    pub at_end: Cell<bool>,
    pub(crate) read_filters: Chain,
    pub(crate) write_filters: Chain,
    /// Its resource, which it must not keep alive.
    id: Cell<i64>,
    buffer: RefCell<read::Buffer>,
    was_written: Cell<bool>,
    is_closed: Cell<bool>,
}

/// The state of a stream's resource. Dropping the last one closes the stream.
pub struct Handle(Rc<Stream>);

impl std::ops::Deref for Handle {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.0
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if !self.is_closed.get()
            && (self.source.closes_through_vm() || !self.read_filters.is_empty() || !self.write_filters.is_empty())
        {
            let stream = self.0.clone();
            Resource::defer(Box::new(move |vm| {
                // Filters are handed a resource while they finish.
                let _resource = (!stream.write_filters.is_empty()).then(|| register(stream.clone(), "stream"));
                stream.close(vm).map(drop)
            }));
        }
    }
}

fn register(stream: Rc<Stream>, kind: &'static str) -> Opened {
    let handle = Rc::new(Handle(stream));
    let resource = Resource::new(kind, handle.clone());
    handle.id.set(resource.id());
    Opened { resource, handle }
}

/// A stream together with its resource.
#[derive(Clone)]
pub struct Opened {
    pub resource: Resource,
    handle: Rc<Handle>,
}

impl std::ops::Deref for Opened {
    type Target = Stream;

    #[inline]
    fn deref(&self) -> &Stream {
        &self.handle
    }
}

impl From<Opened> for Value {
    fn from(stream: Opened) -> Self {
        stream.resource.into()
    }
}

impl Opened {
    #[inline]
    pub fn of(value: &Value) -> Option<Self> {
        let resource = value.as_resource()?;
        Some(Self { handle: resource.state()?, resource: resource.clone() })
    }

    /// The stream in argument `position` of the running function.
    #[inline]
    pub fn argument(vm: &mut Vm, position: usize, value: &Value) -> Res<Self> {
        Self::of(value).ok_or_else(|| match value.as_resource() {
            Some(_) => vm.argument_error("TypeError", position, "must be an open stream resource"),
            None => vm.wrong_type(position, "resource", value),
        })
    }

    /// Gives the status for `pclose()`.
    pub fn close(&self, vm: &mut Vm) -> Res<i64> {
        let status = Stream::close(self, vm);
        self.resource.close();
        status
    }
}

impl Stream {
    pub fn new(source: impl Source, mode: impl AsRef<[u8]>) -> Self {
        Self {
            source: Box::new(source),
            mode: Str::new(mode),
            uri: None,
            wrapper: None,
            is_url: false,
            is_directory: false,
            is_seekable: true.into(),
            is_buffered: true.into(),
            is_held: false.into(),
            context: None.into(),
            chunk_size: CHUNK_SIZE.into(),
            position: 0.into(),
            at_end: false.into(),
            read_filters: Chain::default(),
            write_filters: Chain::default(),
            id: 0.into(),
            buffer: RefCell::default(),
            was_written: false.into(),
            is_closed: false.into(),
        }
    }

    pub fn unbuffered(self) -> Self {
        Self { is_buffered: false.into(), ..self }
    }

    pub fn unseekable(self) -> Self {
        Self { is_seekable: false.into(), ..self }
    }

    pub fn register(self) -> Opened {
        register(Rc::new(self), "stream")
    }

    pub fn resource(&self) -> Option<Resource> {
        Resource::with_id(self.id.get())
    }

    pub fn source_as<T: Source>(&self) -> Option<&T> {
        (&*self.source as &dyn Any).downcast_ref()
    }

    pub fn has_mode(&self, letters: &[u8]) -> bool {
        self.mode.iter().any(|letter| letters.contains(letter))
    }

    /// Runs PHP that must not close the stream.
    pub fn holding<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_held = self.is_held.replace(true);
        let result = work();
        self.is_held.set(was_held);
        result
    }

    fn close(&self, vm: &mut Vm) -> Res<i64> {
        if self.is_closed.replace(true) {
            return Ok(0);
        }
        if self.was_written.get() || !self.write_filters.is_empty() {
            self.flush(vm, true)?;
        }
        let status = self.source.close(vm)?;
        self.read_filters.close(vm)?;
        self.write_filters.close(vm)?;
        Ok(status)
    }

    pub fn rewind(&self, vm: &mut Vm) -> Res<bool> {
        self.seek(vm, 0, SEEK_SET)
    }

    pub fn seek(&self, vm: &mut Vm, offset: i64, whence: i64) -> Res<bool> {
        let ahead = match whence {
            SEEK_CUR => offset,
            SEEK_SET => offset.saturating_sub(self.position.get()),
            _ => 0,
        };
        if self.is_buffered.get() && ahead > 0 && ahead as usize <= self.unread() {
            self.consume(ahead as usize, |_| ());
            self.at_end.set(false);
            return Ok(true);
        }
        if self.is_seekable.get() {
            if !self.write_filters.is_empty() {
                self.flush(vm, false)?;
            }
            let (offset, whence) = if whence == SEEK_CUR {
                (self.position.get().saturating_add(offset), SEEK_SET)
            } else {
                (offset, whence)
            };
            match self.source.seek(vm, offset, whence)? {
                Seek::To(position) => {
                    self.position.set(position);
                    self.at_end.set(false);
                    self.discard_buffer();
                    return Ok(true);
                }
                Seek::Failed => return Ok(false),
                Seek::Unsupported => self.is_seekable.set(false),
            }
        }
        if whence == SEEK_CUR && offset >= 0 {
            return self.skip(vm, offset as usize);
        }
        crate::report::fail(vm, "Stream does not support seeking")
    }
}
