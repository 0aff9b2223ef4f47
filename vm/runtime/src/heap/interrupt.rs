//! Asking a VM to stop between two ops.
#![allow(unsafe_code)]

use super::Heap;
use hathi_shared::abi::VmState;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// `max_execution_time` has passed.
    TimedOut,
    /// The host's limit has.
    PastDeadline(std::time::Duration),
    /// The grace after that has too.
    Overdue(std::time::Duration),
    Cancelled,
}

impl Stop {
    /// Whether it stays in force once it is seen, so that no more PHP runs in the request.
    fn lasts(self) -> bool {
        matches!(self, Self::Overdue(_) | Self::Cancelled)
    }
}

#[derive(Default)]
struct Link {
    /// The address of the VM's state, or zero once the VM is gone.
    state: usize,
    stop: Option<Stop>,
    is_nudged: bool,
}

impl Link {
    fn raise(&self) {
        if self.state != 0 {
            // SAFETY: the VM clears the address under the link's lock before it unmaps the state.
            unsafe { raise(self.state as *const VmState) };
        }
    }
}

/// Lets another thread end a VM's request.
#[derive(Clone)]
pub struct Interrupter(Arc<Mutex<Link>>);

impl PartialEq for Interrupter {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Interrupter {
    pub(crate) fn new(heap: *mut Heap) -> Self {
        Self(Arc::new(Mutex::new(Link { state: heap as usize, ..Link::default() })))
    }

    pub fn stop(&self, reason: Stop) {
        let mut link = self.0.lock();
        if !link.stop.is_some_and(Stop::lasts) {
            link.stop = Some(reason);
        }
        link.raise();
    }

    /// Has the VM look for retired code on its stacks at its next poll.
    pub(crate) fn nudge(&self) {
        let mut link = self.0.lock();
        link.is_nudged = true;
        link.raise();
    }

    /// Whether the request will end at its next poll.
    pub fn is_stopping(&self) -> bool {
        self.0.lock().stop.is_some()
    }

    /// Why the request must stop, and whether it was nudged.
    pub(crate) fn take(&self) -> (Option<Stop>, bool) {
        let Link { stop, is_nudged, .. } = &mut *self.0.lock();
        (stop.take_if(|stop| !stop.lasts()).or(*stop), std::mem::take(is_nudged))
    }

    pub(crate) fn reset(&self) {
        self.0.lock().stop = None;
    }

    pub(crate) fn disconnect(&self) {
        self.0.lock().state = 0;
    }
}

/// # Safety
/// `state` is live. Only its atomics are touched, so any thread may call this.
unsafe fn raise(state: *const VmState) {
    // SAFETY: as the caller promises.
    unsafe {
        (*state).interrupt.store(true, Ordering::Relaxed);
        (*state).stack_limit.store(usize::MAX, Ordering::Relaxed);
    }
}

impl Heap {
    pub fn interrupt(&mut self) {
        // SAFETY: the state is our own.
        unsafe { raise(&raw const self.state) };
    }
}
