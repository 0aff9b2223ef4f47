//! Hearing from the kernel that included files have changed, which is far cheaper than asking about each.
#![allow(unsafe_code)]

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use parking_lot::Mutex;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Equal only if no watched file has changed in between.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Epoch(u64);

#[derive(Default)]
pub(crate) struct FileWatch {
    queue: OnceLock<Option<Inotify>>,
    /// Odd while the queue is being emptied, when an event may be neither in the queue nor counted.
    epoch: AtomicU64,
    emptying: Mutex<()>,
}

impl FileWatch {
    /// Watches the file at a real path, and each folder above it. `None` if the kernel refuses.
    pub fn add(&self, real: &Path) -> Option<Epoch> {
        let open = || Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).ok();
        let queue = self.queue.get_or_init(open).as_ref()?;
        let moves = AddWatchFlags::IN_MOVE_SELF | AddWatchFlags::IN_DELETE_SELF;
        real.ancestors().skip(1).try_for_each(|folder| queue.add_watch(folder, moves).ok().map(drop))?;
        // Losing a name, as to a rename over it, changes a file's attributes.
        queue.add_watch(real, moves | AddWatchFlags::IN_MODIFY | AddWatchFlags::IN_ATTRIB).ok()?;
        self.epoch()
    }

    /// The kernel queues an event before the call that caused it returns, so every finished change is counted.
    pub fn epoch(&self) -> Option<Epoch> {
        let (queue, mut waiting) = (self.queue.get()?.as_ref()?, 0 as libc::c_int);
        // SAFETY: this request writes one `int`.
        if unsafe { libc::ioctl(queue.as_fd().as_raw_fd(), libc::FIONREAD, &raw mut waiting) } != 0 || waiting > 0 {
            let _alone = self.emptying.lock();
            self.epoch.fetch_add(1, SeqCst);
            _ = queue.read_events();
            self.epoch.fetch_add(1, SeqCst);
        }
        Some(self.epoch.load(SeqCst)).filter(|epoch| epoch % 2 == 0).map(Epoch)
    }
}
