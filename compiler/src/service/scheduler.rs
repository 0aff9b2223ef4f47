//! The actor that orders jobs by heat and hands each to an idle worker. It also frees retired code.

use super::events::{Note, region_event};
use super::{Pace, Shared, Ticket, worker};
use crossbeam::channel::{Receiver, Select, bounded};
use hathi_shared::feedback::Tier;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The most workers that are started unasked.
const MOST_WORKERS: usize = 4;

const PATIENCE: Duration = Duration::from_millis(20);
const COLD_URGENCY: u64 = 100;

/// How long VMs have to leave retired code before they are interrupted, and how long once it has piled up.
const GRACE: Duration = Duration::from_secs(1);
const SHORT_GRACE: Duration = Duration::from_millis(20);

pub fn start(shared: Arc<Shared>, jobs: Receiver<Ticket>, notes: Receiver<Note>) -> std::io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("hathi-scheduler".into()).spawn(move || run(&shared, &jobs, &notes))
}

/// How often a region has been interpreted for each second that it has waited. A larger one saves more time on each
/// run, and takes as much longer to compile.
fn urgency(ticket: &Ticket, now: Instant) -> u64 {
    let heat = u64::from(ticket.job.region.site().heat.load(Ordering::Relaxed));
    heat * 1_000_000 / ((now - ticket.submitted).as_micros() as u64 + 1_000)
}

/// Lets a job go if its region has gone cold while it waited, as one does that its callers have inlined.
fn drops_if_stale(shared: &Shared, id: u64, ticket: &Ticket, now: Instant) -> bool {
    let (region, site) = (ticket.job.region, ticket.job.region.site());
    let is_stale = ticket.waiter.is_none() && now - ticket.submitted > PATIENCE && urgency(ticket, now) < COLD_URGENCY;
    if is_stale {
        site.set_tier(if shared.registry.lock().is_linked(region) { Tier::Native } else { Tier::Interpreting });
        ticket.span.in_scope(|| region_event!(DEBUG, region, "stale", job = id));
    }
    is_stale
}

/// Frees what it can, and gives the time to try again. `since` is when VMs were last asked to help, or had no need to.
fn reclaim(shared: &Shared, since: &mut Option<Instant>) -> Option<Instant> {
    let mut registry = shared.registry.lock();
    registry.free_unused();
    *since = registry.has_retired_code().then(|| since.unwrap_or_else(Instant::now));
    let (since, grace) = (since.as_mut()?, if registry.is_cluttered() { SHORT_GRACE } else { GRACE });
    if since.elapsed() >= grace {
        shared.readers.ask_for_reviews();
        *since = Instant::now();
    }
    Some(*since + grace)
}

/// Runs until its mailboxes close.
fn run(shared: &Arc<Shared>, jobs: &Receiver<Ticket>, notes: &Receiver<Note>) {
    let options = &shared.options;
    worker::yield_to_scripts();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = if options.workers == 0 { (cores / 4).clamp(1, MOST_WORKERS) } else { options.workers };
    // It has no room, so a job stays here, where a hotter one can pass it, until a worker is idle.
    let (work, mailbox) = bounded::<(u64, Ticket)>(0);
    let count = if options.pace == Pace::Stalled { 0 } else { count };
    let (bell, rings) = bounded(1);
    let workers: Vec<_> = (0..count)
        .filter_map(|index| worker::start(shared.clone(), index + 1, mailbox.clone(), bell.clone()).ok())
        .collect();
    let mut waiting: Vec<(u64, Ticket)> = Vec::new();
    let (mut last_id, mut retired_since, mut next_reclaim) = (0u64, None, None);
    loop {
        if next_reclaim.is_some_and(|time| time <= Instant::now()) {
            next_reclaim = reclaim(shared, &mut retired_since);
        }
        let mut select = Select::new();
        let (note, ring) = (select.recv(notes), select.recv(&rings));
        let job = (waiting.len() < options.queue_length).then(|| select.recv(jobs));
        // A VM that waits for its job cannot leave the code that is in the way.
        if !waiting.is_empty() && (options.pace == Pace::Synchronous || !shared.registry.lock().is_full()) {
            select.send(&work);
        }
        let ready = match next_reclaim {
            Some(time) => select.select_deadline(time).ok(),
            None => Some(select.select()),
        };
        let Some(ready) = ready else { continue };
        if ready.index() == note {
            let Ok(note) = ready.recv(notes) else { break };
            note.emit();
        } else if ready.index() == ring {
            _ = ready.recv(&rings);
            next_reclaim = Some(Instant::now());
        } else if Some(ready.index()) == job {
            let Ok(mut ticket) = ready.recv(jobs) else { break };
            if shared.registry.lock().relink(ticket.job.region) {
                region_event!(DEBUG, ticket.job.region, "relinked");
                continue;
            }
            last_id += 1;
            ticket.span = tracing::debug_span!(target: "hathi::jit", "job", id = last_id);
            let _entered = ticket.span.clone().entered();
            region_event!(DEBUG, ticket.job.region, "hot", job = last_id);
            let (waiting_count, workers) = (waiting.len(), workers.len());
            region_event!(DEBUG, ticket.job.region, "queued", job = last_id, waiting = waiting_count, workers);
            waiting.push((last_id, ticket));
        } else {
            let now = Instant::now();
            let hottest = (0..waiting.len()).rev().max_by_key(|&index| urgency(&waiting[index].1, now)).unwrap_or(0);
            _ = ready.send(&work, waiting.remove(hottest));
            waiting.retain(|(id, ticket)| !drops_if_stale(shared, *id, ticket, now));
        }
    }
    notes.try_iter().for_each(|note| note.emit());
    drop(work);
    workers.into_iter().for_each(|worker| _ = worker.join());
    for (id, ticket) in waiting {
        ticket.span.in_scope(|| region_event!(DEBUG, ticket.job.region, "cancelled", job = id));
    }
}
