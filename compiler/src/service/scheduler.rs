//! The actor that orders jobs by heat and hands each to an idle worker.

use super::events::{Exit, region_event};
use super::registry::Registry;
use super::{Options, Pace, Ticket, worker};
use crossbeam::channel::{Receiver, Select, bounded};
use hathi_shared::feedback::Tier;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::Duration;

/// The most workers that are started unasked.
const MOST_WORKERS: usize = 4;

const PATIENCE: Duration = Duration::from_millis(20);
const COLD_URGENCY: u128 = 100;

pub fn start(
    options: Options,
    registry: Arc<Registry>,
    jobs: Receiver<Ticket>,
    exits: Receiver<Exit>,
) -> std::io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("hathi-scheduler".into()).spawn(move || run(options, &registry, &jobs, &exits))
}

/// How often a region has been interpreted for each second that it has waited. A larger one saves more time on each
/// run, and takes as much longer to compile.
fn urgency(ticket: &Ticket) -> u128 {
    let heat = u128::from(ticket.job.region.site().heat.load(Ordering::Relaxed));
    heat * 1_000_000 / (ticket.submitted.elapsed().as_micros() + 1_000)
}

/// Lets a job go if its region has gone cold while it waited, as one does that its callers have inlined.
fn drops_if_stale(id: u64, ticket: &Ticket) -> bool {
    let (region, site) = (ticket.job.region, ticket.job.region.site());
    let is_stale = ticket.waiter.is_none() && ticket.submitted.elapsed() > PATIENCE && urgency(ticket) < COLD_URGENCY;
    if is_stale {
        site.set_tier(if site.compilations.load(Ordering::Relaxed) == 0 { Tier::Interpreting } else { Tier::Native });
        region_event!(DEBUG, region, "stale", job = id);
    }
    is_stale
}

/// Runs until its mailboxes close.
fn run(options: Options, registry: &Arc<Registry>, jobs: &Receiver<Ticket>, exits: &Receiver<Exit>) {
    worker::yield_to_scripts();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = if options.workers == 0 { (cores / 4).clamp(1, MOST_WORKERS) } else { options.workers };
    // It has no room, so a job stays here, where a hotter one can pass it, until a worker is idle.
    let (work, mailbox) = bounded::<(u64, Ticket)>(0);
    let count = if options.pace == Pace::Stalled { 0 } else { count };
    let workers: Vec<_> =
        (0..count).filter_map(|_| worker::start(options, registry.clone(), mailbox.clone()).ok()).collect();
    let mut waiting: Vec<(u64, Ticket)> = Vec::new();
    let mut last_id = 0u64;
    loop {
        let mut select = Select::new();
        let exit = select.recv(exits);
        let job = (waiting.len() < options.queue_length).then(|| select.recv(jobs));
        if !waiting.is_empty() {
            select.send(&work);
        }
        let ready = select.select();
        if ready.index() == exit {
            let Ok(exit) = ready.recv(exits) else { break };
            exit.emit();
        } else if Some(ready.index()) == job {
            let Ok(ticket) = ready.recv(jobs) else { break };
            last_id += 1;
            region_event!(DEBUG, ticket.job.region, "hot", job = last_id);
            region_event!(DEBUG, ticket.job.region, "queued", job = last_id, waiting = waiting.len());
            waiting.push((last_id, ticket));
        } else {
            let hottest = (0..waiting.len()).rev().max_by_key(|&index| urgency(&waiting[index].1)).unwrap_or(0);
            _ = ready.send(&work, waiting.remove(hottest));
            waiting.retain(|(id, ticket)| !drops_if_stale(*id, ticket));
        }
    }
    exits.try_iter().for_each(|exit| exit.emit());
    drop(work);
    workers.into_iter().for_each(|worker| _ = worker.join());
}
