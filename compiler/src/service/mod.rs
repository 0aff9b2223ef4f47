//! The compile service: a scheduler and its workers, which own their state and talk over bounded mailboxes.
//!
//! No thread starts until something is hot. A VM thread only ever tries to send: a full mailbox drops the message.

mod backend;
mod events;
mod meter;
mod registry;
mod scheduler;
mod worker;

pub use meter::{Meter, Stats};

use crossbeam::channel::{Sender, bounded};
use events::Exit;
use hathi_shared::job::{Job, Service};
use hathi_shared::snapshot::Snapshot;
use registry::Registry;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Instant;

/// Whether a VM waits for the jobs that it submits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// It never does.
    #[default]
    Background,
    /// It does, which makes tests repeatable.
    Synchronous,
    /// It never does, and no job ever finishes.
    Stalled,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Zero means one for every four cores.
    pub workers: usize,
    /// How many jobs may wait.
    pub queue_length: usize,
    pub pace: Pace,
    /// Compiles in exits that are taken at random, to test the way back to the interpreter.
    pub forces_exits: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { workers: 0, queue_length: 1024, pace: Pace::Background, forces_exits: false }
    }
}

/// A job on its way through the service.
struct Ticket {
    job: Job,
    submitted: Instant,
    /// Dropped when the job is over, for a submitter that waits.
    waiter: Option<Sender<()>>,
}

struct Running {
    jobs: Sender<Ticket>,
    exits: Sender<Exit>,
    scheduler: JoinHandle<()>,
}

/// One engine's service. Dropping it waits for the jobs in flight, and frees all native code.
pub struct CompileService {
    options: Options,
    registry: Arc<Registry>,
    /// `None` if no thread could be started.
    running: OnceLock<Option<Running>>,
}

impl CompileService {
    pub fn new(options: Options, meter: Arc<Meter>) -> Self {
        Self { options, registry: Arc::new(Registry::new(meter)), running: OnceLock::new() }
    }

    fn start(&self) -> Option<Running> {
        let ((jobs, job_mailbox), (exits, exit_mailbox)) =
            (bounded(self.options.queue_length), bounded(events::RING_LENGTH));
        let scheduler = scheduler::start(self.options, self.registry.clone(), job_mailbox, exit_mailbox).ok()?;
        Some(Running { jobs, exits, scheduler })
    }
}

impl Service for CompileService {
    fn submit(&self, job: Job) -> bool {
        let Some(running) = self.running.get_or_init(|| self.start()) else { return false };
        let (waiter, finished) = (self.options.pace == Pace::Synchronous).then(|| bounded::<()>(0)).unzip();
        let is_queued = running.jobs.try_send(Ticket { job, submitted: Instant::now(), waiter }).is_ok();
        if !is_queued {
            self.registry.meter.count(|counts| &counts.jobs_dropped);
        }
        finished.inspect(|finished| _ = finished.recv());
        is_queued
    }

    fn note_exit(&self, exit: &Snapshot, count: u32) {
        self.registry.meter.count(|counts| &counts.side_exits);
        if count.is_power_of_two()
            && events::wants_exits()
            && let Some(Some(running)) = self.running.get()
            && running.exits.try_send(Exit::of(exit, count)).is_err()
        {
            self.registry.meter.count(|counts| &counts.events_lost);
        }
    }
}

impl Drop for CompileService {
    fn drop(&mut self) {
        if let Some(Running { jobs, exits, scheduler }) = self.running.take().flatten() {
            drop((jobs, exits));
            _ = scheduler.join();
        }
    }
}
