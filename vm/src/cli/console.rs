//! Standard output, without the standard library's line buffer. The request has a buffer of its own.

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::io::{self, Write, stdout};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Console;

static LINE_IS_OPEN: AtomicBool = AtomicBool::new(false);

/// Whether the last byte written was not a line feed.
pub fn line_is_open() -> bool {
    LINE_IS_OPEN.load(Ordering::Relaxed)
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LINE_IS_OPEN.store(!bytes.ends_with(b"\n"), Ordering::Relaxed);
        loop {
            match nix::unistd::write(stdout(), bytes) {
                // A script or another process may have made the descriptor non-blocking.
                Err(Errno::EAGAIN) => {
                    _ = poll(&mut [PollFd::new(stdout().as_fd(), PollFlags::POLLOUT)], PollTimeout::NONE)
                }
                result => return Ok(result?),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
