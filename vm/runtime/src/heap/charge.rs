//! Counting Rust's own allocations towards a request's memory.

use super::heap;
use std::cell::Cell;

/// Bytes that a native state holds outside the heap. They count as used for as long as this lives.
#[derive(Default)]
pub struct Charge(Cell<usize>);

impl Charge {
    /// Like any allocation, passing the limit ends the request at its next poll.
    pub fn set(&self, bytes: usize) {
        let (heap, before) = (heap(), self.0.replace(bytes));
        heap.peak = heap.peak.max(heap.state.used);
        heap.state.used = heap.state.used - before + bytes;
        if bytes > before && heap.state.used > heap.limit {
            heap.exhaust(bytes - before);
        }
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        let copy = Self::default();
        copy.set(self.0.get());
        copy
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
