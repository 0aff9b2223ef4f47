//! Every interleaving of the engine's own code for swapping and retiring native code, on `loom`'s atomics and locks.

#[path = "../../shared/src/swap.rs"]
mod swap;

mod sync {
    pub use loom::sync::atomic::AtomicUsize;
    pub use loom::sync::{Arc, Mutex, MutexGuard};
}

use loom::sync::atomic::Ordering::Relaxed;
use swap::{Cells, Reader, Readers, code_in};
use sync::{Arc, AtomicUsize};

const COUNTING: usize = 1;
const ENTERING: usize = 2;
const CODE: usize = 0x1000;
const CODE_BYTES: usize = 0x100;

/// A loop's cells, and memory for its code.
struct World {
    native: AtomicUsize,
    handler: AtomicUsize,
    /// Whether code is there. It is relaxed, so only the protocol orders it. Unsynchronised reads make `loom` object to
    /// any write that may race with them.
    memory: AtomicUsize,
    readers: Readers,
}

impl World {
    fn new() -> Arc<Self> {
        let [native, handler, memory] = [0, COUNTING, 0].map(AtomicUsize::new);
        Arc::new(Self { native, handler, memory, readers: Readers::default() })
    }

    fn cells(&self) -> Cells<'_> {
        Cells { code: &self.native, vacant: 0, handler: Some(&self.handler) }
    }

    fn install(&self) {
        self.memory.store(1, Relaxed);
        self.cells().link(CODE, ENTERING);
    }

    /// Whether the VM went into native code.
    fn enter(&self) -> bool {
        let enters = self.handler.load(Relaxed) == ENTERING && code_in(&self.native) == CODE;
        enters.then(|| self.run_code()).is_some()
    }

    #[allow(unsafe_code)]
    fn run_code(&self) {
        // SAFETY: the model fails if a write can race with it.
        assert_eq!(unsafe { self.memory.unsync_load() }, 1, "the code is unwritten or freed");
    }

    /// Evicts the code while a VM does `work`. It must be free to go once that is over.
    fn evict_during(work: fn(&World, &Reader)) {
        loom::model(move || {
            let world = Self::new();
            world.install();
            let (shared, reader) = (world.clone(), world.readers.add(Box::new(|| ())));
            let vm = loom::thread::spawn(move || {
                work(&shared, &reader);
                reader
            });
            world.cells().unlink(COUNTING);
            let mut retired = world.readers.retire(CODE, CODE_BYTES);
            world.readers.ask_for_reviews();
            if retired.is_unused() {
                world.memory.store(0, Relaxed);
            }
            let reader = vm.join().unwrap();
            world.readers.ask_for_reviews();
            reader.review(|_| ());
            assert!(retired.is_unused());
        });
    }
}

#[test]
fn linked_code_is_seen_whole() {
    loom::model(|| {
        let world = World::new();
        let shared = world.clone();
        let vm = loom::thread::spawn(move || shared.enter());
        world.install();
        vm.join().unwrap();
        assert!(world.enter());
    });
}

#[test]
fn code_outlives_the_requests_that_may_be_in_it() {
    World::evict_during(|world, reader| {
        for _ in 0..2 {
            reader.start_request();
            world.enter();
            reader.end_request();
        }
    });
}

#[test]
fn a_review_keeps_the_code_that_is_on_the_stack() {
    World::evict_during(|world, reader| {
        reader.start_request();
        if world.enter() {
            reader.review(|visit| [7, CODE + CODE_BYTES].into_iter().for_each(visit));
            world.run_code();
        }
    });
}

#[test]
fn code_that_a_review_let_go_is_not_entered_again() {
    World::evict_during(|world, reader| {
        reader.start_request();
        world.enter();
        reader.review(|visit| visit(CODE + CODE_BYTES + 1));
        world.enter();
    });
}
