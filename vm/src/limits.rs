//! Bounding a request, and ending it from outside.

use hathi_runtime::{Interrupter, Stop};
use parking_lot::Mutex;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

/// What a request may use up. A script can lower `memory_limit` and `max_execution_time`, but cannot lift these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of PHP heap. The default is 128 MiB.
    pub memory: Option<usize>,
    /// Time on the clock, sleeping included. The default is 30 seconds. Shutdown functions then get one second more.
    pub time: Option<Duration>,
    /// Bytes of output, and as many again of log. The default is 128 MiB.
    pub output: Option<usize>,
}

impl Limits {
    /// Leaves the script to its own settings.
    pub const NONE: Self = Self { memory: None, time: None, output: None };
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: Some(128 << 20), time: Some(Duration::from_secs(30)), output: Some(128 << 20) }
    }
}

/// Lets any thread end the requests that were started with it. They run no more PHP, not even shutdown functions.
#[derive(Clone, Default)]
pub struct Canceller(Arc<Mutex<Cancellation>>);

#[derive(Default)]
struct Cancellation {
    has_happened: bool,
    running: Vec<Interrupter>,
}

impl Canceller {
    /// Ends those that are running, and any that start later.
    pub fn cancel(&self) {
        let mut state = self.0.lock();
        state.has_happened = true;
        state.running.iter().for_each(|request| request.stop(Stop::Cancelled));
    }

    pub(crate) fn enlist(&self, request: Interrupter) -> Enlisted<'_> {
        let mut state = self.0.lock();
        if state.has_happened {
            request.stop(Stop::Cancelled);
        }
        state.running.push(request.clone());
        Enlisted(self, request)
    }
}

/// Once this is dropped, the VM's later requests are out of the canceller's reach.
pub(crate) struct Enlisted<'a>(&'a Canceller, Interrupter);

impl Drop for Enlisted<'_> {
    fn drop(&mut self) {
        self.0.0.lock().running.retain(|request| *request != self.1);
    }
}

/// The host's writer, held to a limit. It takes nothing more after its first failure.
pub(crate) struct Metered<'a> {
    pub writer: Option<Box<dyn Write + 'a>>,
    pub room: usize,
    pub failure: Option<io::Error>,
}

impl Metered<'_> {
    fn attempt(&mut self, work: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        if self.failure.is_none() {
            self.failure = work(self.writer.as_deref_mut().unwrap_or(&mut io::sink())).err();
        }
        self.failure.as_ref().map_or(Ok(()), |_| Err(io::ErrorKind::BrokenPipe.into()))
    }
}

impl Write for Metered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let allowed = bytes.len().min(self.room);
        self.room -= allowed;
        self.attempt(|writer| {
            writer.write_all(&bytes[..allowed])?;
            if allowed < bytes.len() { Err(io::Error::other("the output limit was reached")) } else { Ok(()) }
        })?;
        Ok(allowed)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|writer| writer.flush())
    }
}
