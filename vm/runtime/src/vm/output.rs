//! A request's output, and the stack of buffers that it passes through.

use super::{Callable, Res, Vm};
use crate::{Level, Name, Str, Value};
use std::io::{BufWriter, Write};

/// Enough for most fragments of a template.
const FIRST_CAPACITY: usize = 112;

bitflags::bitflags! {
    /// PHP's `PHP_OUTPUT_HANDLER_*`: what a handler is asked to do, what a buffer allows, and what became of it.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct BufferFlags: i64 {
        const START = 1;
        const CLEAN = 2;
        const FLUSH = 4;
        const FINAL = 8;
        const CLEANABLE = 0x10;
        const FLUSHABLE = 0x20;
        const REMOVABLE = 0x40;
        const STARTED = 0x1000;
        const DISABLED = 0x2000;
        const PROCESSED = 0x4000;
    }
}

pub struct Buffer {
    pub name: Str,
    pub handler: Option<Callable>,
    /// It is drained once it holds this much, unless that is zero.
    pub chunk_size: usize,
    pub flags: BufferFlags,
    pub contents: Str,
}

impl Buffer {
    pub fn new(name: Str, handler: Option<Callable>, chunk_size: usize, flags: i64) -> Self {
        let flags = BufferFlags::from_bits_retain(flags & !0xf00f);
        Self { name, handler, chunk_size, flags, contents: Str::with_capacity(FIRST_CAPACITY) }
    }
}

pub struct Output {
    sink: BufWriter<&'static mut dyn Write>,
    pub(super) log: &'static mut dyn Write,
    /// Where the script was when the first byte went to the host, which is too late for headers.
    pub started_at: Option<(Name, u32)>,
    /// Runs just before that.
    pub before_start: Option<fn(&mut Vm) -> Res<()>>,
    pub flushes_each_write: bool,
    /// The host takes no more, so the rest is dropped.
    pub is_refused: bool,
    buffers: Vec<Buffer>,
    /// While a handler runs: whether it has tried to print.
    handler_printed: Option<bool>,
}

impl Output {
    pub(super) fn new(sink: &'static mut dyn Write, log: &'static mut dyn Write) -> Self {
        Self {
            sink: BufWriter::new(sink),
            log,
            started_at: None,
            before_start: None,
            flushes_each_write: false,
            is_refused: false,
            buffers: Vec::new(),
            handler_printed: None,
        }
    }

    /// Call it before anything else writes to the same place, or waits.
    pub fn flush(&mut self) {
        _ = self.sink.flush();
    }

    /// The outermost comes first.
    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// Lets a fatal error be seen where no handler can run any more.
    pub(super) fn discard_buffers(&mut self) {
        self.buffers.clear();
        self.handler_printed = None;
    }

    pub(super) fn is_in_handler(&self) -> bool {
        self.handler_printed.is_some()
    }
}

impl Vm {
    #[inline]
    pub fn echo(&mut self, bytes: &[u8]) -> Res<()> {
        self.before_effect()?;
        match &mut self.output.handler_printed {
            Some(printed) => *printed |= !bytes.is_empty(),
            None => self.write_below(self.output.buffers.len(), bytes)?,
        }
        Ok(())
    }

    /// Writes into the innermost working buffer among the first `depth`, or else to the host.
    /// Prints if that only takes copying to a buffer. Returns whether it did.
    #[inline]
    pub(crate) fn echo_quietly(&mut self, text: &Str) -> bool {
        let (has_room, output) = (self.has_room_for(text.len()), &mut self.output);
        match output.buffers.last_mut() {
            _ if output.handler_printed.is_some() => return false,
            Some(buffer) if has_room && buffer.chunk_size == 0 && !buffer.flags.contains(BufferFlags::DISABLED) => {
                buffer.contents.push_str(text);
            }
            None if output.started_at.is_some() && !output.flushes_each_write && !output.is_refused => {
                return text.len() < output.sink.capacity() - output.sink.buffer().len()
                    && output.sink.write_all(text).is_ok();
            }
            _ => return false,
        }
        true
    }

    fn write_below(&mut self, depth: usize, bytes: &[u8]) -> Res<()> {
        let works = |buffer: &Buffer| !buffer.flags.contains(BufferFlags::DISABLED);
        let Some(level) = self.output.buffers.iter().take(depth).rposition(works) else {
            return self.write_to_host(bytes);
        };
        self.reserve(bytes.len())?;
        let buffer = &mut self.output.buffers[level];
        buffer.contents.push(bytes);
        if bytes.is_empty() || buffer.chunk_size == 0 || buffer.contents.len() < buffer.chunk_size {
            return Ok(());
        }
        self.drain_level(level, BufferFlags::empty())
    }

    /// Does what is due before the first byte of output, unless that has happened.
    pub fn start_output(&mut self) -> Res<()> {
        let place = self.position();
        let result = self.output.before_start.take().map_or(Ok(()), |prepare| self.aside(prepare));
        self.output.started_at.get_or_insert(place);
        result
    }

    fn write_to_host(&mut self, bytes: &[u8]) -> Res<()> {
        if self.output.started_at.is_none() && !bytes.is_empty() {
            self.start_output()?;
        }
        crate::heap::heap().has_met_world = true;
        let Output { sink, flushes_each_write, is_refused: false, .. } = &mut self.output else { return Ok(()) };
        let written = sink.write_all(bytes).and_then(|()| if *flushes_each_write { sink.flush() } else { Ok(()) });
        self.output.is_refused = written.is_err();
        if written.is_ok() || self.ini_flag("ignore_user_abort") { Ok(()) } else { Err(self.die()) }
    }

    fn check_not_in_handler(&mut self) -> Res<()> {
        if !self.output.is_in_handler() {
            return self.before_effect();
        }
        self.output.discard_buffers();
        self.complain(Level::Error, "Cannot use output buffering in output buffering display handlers")
    }

    pub fn start_buffer(&mut self, buffer: Buffer) -> Res<()> {
        self.check_not_in_handler().map(|()| self.output.buffers.push(buffer))
    }

    /// Empties the innermost buffer through its handler. `CLEAN` drops the result, and `FINAL` removes the buffer.
    pub fn drain_buffer(&mut self, mode: BufferFlags) -> Res<()> {
        self.check_not_in_handler()?;
        self.output.buffers.len().checked_sub(1).map_or(Ok(()), |level| self.drain_level(level, mode))
    }

    fn drain_level(&mut self, level: usize, mode: BufferFlags) -> Res<()> {
        let handled = self.run_handler(level, mode);
        let deprecated = self.deprecate_handler_output(level);
        let Some(buffer) = self.output.buffers.get_mut(level) else { return handled.and(deprecated) };
        let contents = std::mem::take(&mut buffer.contents);
        let has_worked = matches!(handled, Ok(Some(_)));
        buffer.flags |= BufferFlags::STARTED | if has_worked { BufferFlags::PROCESSED } else { BufferFlags::DISABLED };
        if mode.contains(BufferFlags::FINAL) {
            self.output.buffers.truncate(level);
        }
        if !mode.contains(BufferFlags::CLEAN) {
            let text = handled.as_ref().ok().and_then(Option::as_ref).unwrap_or(&contents);
            self.aside(|vm| vm.write_below(level, text))?;
        }
        handled.and(deprecated)
    }

    fn deprecate_handler_output(&mut self, level: usize) -> Res<()> {
        if self.output.handler_printed.take() != Some(true) || !matches!(self.pending, super::Pending::Nothing) {
            return Ok(());
        }
        // The message goes past the buffer that it is about.
        self.output.buffers[level].flags |= BufferFlags::DISABLED;
        let name = self.output.buffers[level].name.clone();
        let result = self.complain(
            Level::Deprecated,
            format_args!("Producing output from user output handler {name} is deprecated"),
        );
        self.output.buffers.get_mut(level).into_iter().for_each(|buffer| buffer.flags -= BufferFlags::DISABLED);
        result
    }

    /// What a buffer's handler makes of its contents, or `None` if it gives up.
    fn run_handler(&mut self, level: usize, mut mode: BufferFlags) -> Res<Option<Str>> {
        let Buffer { handler, flags, contents, .. } = &self.output.buffers[level];
        let handler = match handler {
            _ if flags.contains(BufferFlags::DISABLED) => return Ok(None),
            None => return Ok(Some(contents.clone())),
            Some(handler) => handler.clone(),
        };
        mode.set(BufferFlags::START, !flags.contains(BufferFlags::STARTED));
        let arguments = [Value::from(contents), mode.bits().into()];
        self.output.handler_printed = Some(false);
        self.call(&handler, arguments).and_then(|result| match result.as_bool() {
            Some(works) => Ok(works.then(Str::default)),
            None => self.to_str(&result).map(Some),
        })
    }

    pub(super) fn end_buffers(&mut self) {
        while !self.output.buffers.is_empty() {
            self.outermost(|vm| vm.drain_buffer(BufferFlags::FINAL));
        }
    }
}
