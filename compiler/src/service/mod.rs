//! The compile service: a scheduler and its workers, which own their state and talk over bounded mailboxes.
//!
//! No thread starts until something is hot. A VM thread only ever tries to send: a full mailbox drops the message.

mod backend;
mod events;
mod host;
mod meter;
mod pages;
mod registry;
mod scheduler;
mod worker;

pub use host::obstacle;
pub use meter::{Meter, Stats};

use crossbeam::channel::{Sender, bounded};
use events::{Exit, Note};
use hathi_shared::job::{Job, RegionId, Service};
use hathi_shared::snapshot::Snapshot;
use hathi_shared::swap::Readers;
use hathi_shared::trace::Abort;
use parking_lot::Mutex;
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

/// Runs on a worker, with the name of a function whose code is ready but not installed.
pub type Hook = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub struct Options {
    /// Zero means one for every four cores.
    pub workers: usize,
    /// How many jobs may wait.
    pub queue_length: usize,
    /// How much memory native code may take. Retired code that VMs have yet to leave may take as much again.
    pub code_budget: usize,
    /// Jobs after this many fail, which finds a miscompiled region by bisection.
    pub job_limit: u64,
    pub pace: Pace,
    /// Compiles in exits that are taken at random, to test the way back to the interpreter.
    pub forces_exits: bool,
    /// Lets a test hold a job, or make it panic.
    pub before_install: Option<Hook>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            workers: 0,
            queue_length: 1024,
            code_budget: 128 << 20,
            job_limit: u64::MAX,
            pace: Pace::Background,
            forces_exits: false,
            before_install: None,
        }
    }
}

/// A job on its way through the service.
struct Ticket {
    job: Job,
    submitted: Instant,
    /// The scheduler opens it, and it closes when the job is over.
    span: tracing::Span,
    /// Dropped when the job is over, for a submitter that waits.
    waiter: Option<Sender<()>>,
}

/// What the scheduler and its workers have in common.
struct Shared {
    options: Options,
    registry: Mutex<Registry>,
    readers: Arc<Readers>,
    meter: Arc<Meter>,
}

struct Running {
    jobs: Sender<Ticket>,
    notes: Sender<Note>,
    scheduler: JoinHandle<()>,
}

/// One engine's service. Dropping it waits for the jobs in flight, and frees all native code.
pub struct CompileService {
    shared: Arc<Shared>,
    /// `None` if no thread could be started.
    running: OnceLock<Option<Running>>,
}

impl CompileService {
    pub fn new(options: Options, meter: Arc<Meter>) -> Self {
        let readers = Arc::<Readers>::default();
        let registry = Mutex::new(Registry::new(options.code_budget, readers.clone(), meter.clone()));
        Self { shared: Arc::new(Shared { options, registry, readers, meter }), running: OnceLock::new() }
    }

    fn start(&self) -> Option<Running> {
        let ((jobs, job_mailbox), (notes, note_mailbox)) =
            (bounded(self.shared.options.queue_length), bounded(events::RING_LENGTH));
        let scheduler = scheduler::start(self.shared.clone(), job_mailbox, note_mailbox).ok()?;
        Some(Running { jobs, notes, scheduler })
    }

    fn note(&self, note: Note) {
        if events::wants_notes()
            && let Some(Some(running)) = self.running.get()
            && running.notes.try_send(note).is_err()
        {
            self.shared.meter.count(|counts| &counts.events_lost);
        }
    }
}

impl Service for CompileService {
    fn submit(&self, job: Job) -> bool {
        let Some(running) = self.running.get_or_init(|| self.start()) else { return false };
        let (waiter, finished) = (self.shared.options.pace == Pace::Synchronous).then(|| bounded::<()>(0)).unzip();
        let is_queued = running
            .jobs
            .try_send(Ticket { job, submitted: Instant::now(), span: tracing::Span::none(), waiter })
            .is_ok();
        if !is_queued {
            self.shared.meter.count(|counts| &counts.jobs_dropped);
            self.note(Note::Dropped(job.region));
        }
        finished.inspect(|finished| _ = finished.recv());
        is_queued
    }

    fn note_exit(&self, exit: &Snapshot, count: u32) {
        self.shared.meter.count(|counts| &counts.side_exits);
        if count.is_power_of_two() {
            self.note(Note::Exit(Exit::of(exit, count)));
        }
    }

    fn note_abort(&self, region: RegionId, abort: Abort, is_last: bool) {
        self.shared.meter.count(|counts| &counts.traces_aborted);
        // Nothing may have been submitted yet.
        self.running.get_or_init(|| self.start());
        self.note(if is_last { Note::Blacklisted(region, abort) } else { Note::Aborted(region, abort) });
    }

    fn code_memory(&self) -> (usize, usize) {
        (self.shared.options.code_budget, self.shared.meter.stats().code_bytes_live as usize)
    }

    fn readers(&self) -> &Readers {
        &self.shared.readers
    }
}

impl Drop for CompileService {
    fn drop(&mut self) {
        if let Some(Running { jobs, notes, scheduler }) = self.running.take().flatten() {
            drop((jobs, notes));
            _ = scheduler.join();
        }
    }
}
