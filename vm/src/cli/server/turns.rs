//! Who speaks HTTP. A worker does whenever it waits, so a request is read, run and answered with no thread to wake,
//! and on a busy server several are read or answered in one go. If no worker waits for long, the main thread stands in.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::Thread;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{Mutex, Notify};

/// Short jobs run faster one after another, while the caches hold their code, but their answers wait meanwhile.
const LONGEST_BATCH: Duration = Duration::from_micros(800);
/// Connections go unattended for at most twice this long.
const STAND_IN_DELAY: Duration = Duration::from_millis(4);

pub struct Turns {
    /// Of the threads that block on it, one runs its tasks, and another takes over when that one leaves.
    pub runtime: Runtime,
    waiting_workers: AtomicUsize,
    /// A worker has begun to wait, so the stand-in is not needed.
    relief: Notify,
    stand_in: Thread,
    is_over: AtomicBool,
}

impl Turns {
    /// The calling thread must go on to [`Self::stand_in`].
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            runtime: Builder::new_current_thread().enable_all().build()?,
            waiting_workers: AtomicUsize::new(0),
            relief: Notify::new(),
            stand_in: std::thread::current(),
            is_over: AtomicBool::new(false),
        })
    }

    /// A worker's share of a queue. Between two jobs it attends to the connections, if it has to wait or they are due.
    pub fn jobs<T>(&self, queue: &Mutex<UnboundedReceiver<T>>) -> impl Iterator<Item = T> {
        let mut attended_at = Instant::now();
        std::iter::from_fn(move || {
            let queued = || queue.try_lock().ok()?.try_recv().ok();
            (attended_at.elapsed() < LONGEST_BATCH).then(queued).flatten().or_else(|| {
                let job = self.wait_for(async {
                    tokio::task::yield_now().await;
                    queue.lock().await.recv().await
                });
                attended_at = Instant::now();
                job
            })
        })
    }

    /// Attends to the connections until `future` is ready.
    pub fn wait_for<T>(&self, future: impl Future<Output = T>) -> T {
        self.waiting_workers.fetch_add(1, SeqCst);
        self.relief.notify_one();
        let output = self.runtime.block_on(future);
        if self.waiting_workers.fetch_sub(1, SeqCst) == 1 {
            self.stand_in.unpark();
        }
        output
    }

    /// Returns after [`Self::end`].
    pub fn stand_in(&self) {
        while !self.is_over.load(SeqCst) {
            if self.waiting_workers.load(SeqCst) > 0 {
                std::thread::park();
                continue;
            }
            std::thread::sleep(STAND_IN_DELAY);
            self.runtime.block_on(self.relief.notified());
        }
    }

    pub fn end(&self) {
        self.is_over.store(true, SeqCst);
        self.relief.notify_one();
        self.stand_in.unpark();
    }
}
