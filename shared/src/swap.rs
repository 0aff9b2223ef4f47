//! How native code is handed to VM threads and taken back from them.
//!
//! Code is linked into a cell, then unlinked, then *retired*: each VM that is in a request at that moment gets a hold
//! on it, since it may have read the cell. A VM lets go when its request ends, or when it finds that the code is on
//! none of its machine stacks. Code without holds can be freed. A VM that starts a request later takes the lock that
//! the retiring thread took after unlinking, so it sees the empty cell.
//!
//! The models in the tests compile this file against `loom`, so it takes all that it shares from `crate::sync`.

use crate::sync::{Arc, AtomicUsize, Mutex, MutexGuard};
use std::ops::RangeInclusive;
use std::sync::PoisonError;
use std::sync::atomic::Ordering;

/// The cells through which a region is entered.
pub struct Cells<'a> {
    pub code: &'a AtomicUsize,
    /// What `code` holds while there is none.
    pub vacant: usize,
    /// The handler cell, if the region takes over a frame. Either handler copes with either state of `code`.
    pub handler: Option<&'a AtomicUsize>,
}

impl Cells<'_> {
    /// The code must be executable and flushed by now.
    pub fn link(&self, address: usize, entering_handler: usize) {
        self.code.store(address, Ordering::Release);
        self.handler.inspect(|cell| cell.store(entering_handler, Ordering::Release));
    }

    pub fn unlink(&self, counting_handler: usize) {
        self.handler.inspect(|cell| cell.store(counting_handler, Ordering::Release));
        self.code.store(self.vacant, Ordering::Release);
    }
}

/// Reads a code cell. The VM must be in a request, and must enter the code before it next reviews its holds.
#[inline(always)]
pub fn code_in(cell: &AtomicUsize) -> usize {
    cell.load(Ordering::Acquire)
}

/// The addresses that a call out of some retired code can return to.
type Hold = Arc<RangeInclusive<usize>>;

/// Code that no cell leads to any more.
pub struct Retired(Hold);

impl Retired {
    /// Whether every VM has left it for good.
    pub fn is_unused(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some()
    }
}

/// No lock here is held across anything that can fail or take long.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Holds {
    is_in_request: bool,
    is_asked: bool,
    held: Vec<Hold>,
}

/// One VM, as a user of native code.
pub struct Reader {
    holds: Mutex<Holds>,
    /// Makes the VM call [`Self::review`] soon.
    interrupt: Box<dyn Fn() + Send + Sync>,
}

impl Reader {
    pub fn start_request(&self) {
        lock(&self.holds).is_in_request = true;
    }

    pub fn end_request(&self) {
        *lock(&self.holds) = Holds::default();
    }

    /// If the VM was asked to, lets go of the code that it is not in. `scan` must show each word of its machine stacks.
    pub fn review(&self, scan: impl FnOnce(&mut dyn FnMut(usize))) {
        let mut held = match &mut *lock(&self.holds) {
            Holds { is_asked: false, .. } => return,
            Holds { is_asked, held, .. } => {
                *is_asked = false;
                std::mem::take(held)
            }
        };
        held.sort_by_key(|hold| *hold.end());
        let mut is_found = vec![false; held.len()];
        scan(&mut |word| {
            let index = held.partition_point(|hold| *hold.end() < word);
            if held.get(index).is_some_and(|hold| hold.contains(&word)) {
                is_found[index] = true;
            }
        });
        let kept = held.into_iter().zip(is_found).filter_map(|(hold, is_found)| is_found.then_some(hold));
        lock(&self.holds).held.extend(kept);
    }
}

/// The VMs that share some native code.
#[derive(Default)]
pub struct Readers(Mutex<Vec<Arc<Reader>>>);

impl Readers {
    /// Forgets the VMs that are gone.
    fn living(&self) -> MutexGuard<'_, Vec<Arc<Reader>>> {
        let mut readers = lock(&self.0);
        readers.retain_mut(|reader| Arc::get_mut(reader).is_none());
        readers
    }

    pub fn add(&self, interrupt: Box<dyn Fn() + Send + Sync>) -> Arc<Reader> {
        let reader = Arc::new(Reader { holds: Mutex::default(), interrupt });
        self.living().push(reader.clone());
        reader
    }

    /// Call it after unlinking the code.
    pub fn retire(&self, address: usize, bytes: usize) -> Retired {
        let hold = Arc::new(address + 1..=address + bytes);
        for reader in self.living().iter() {
            let mut holds = lock(&reader.holds);
            if holds.is_in_request {
                holds.held.push(hold.clone());
            }
        }
        Retired(hold)
    }

    /// Interrupts each VM that has holds.
    pub fn ask_for_reviews(&self) {
        let readers = self.living().clone();
        for reader in readers {
            let mut holds = lock(&reader.holds);
            holds.is_asked = !holds.held.is_empty();
            if holds.is_asked {
                drop(holds);
                (reader.interrupt)();
            }
        }
    }
}
