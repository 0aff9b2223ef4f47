//! The actor that orders jobs by heat and hands each to an idle worker.

use super::events::{Exit, region_event};
use super::registry::Registry;
use super::{Options, Pace, Ticket, worker};
use crossbeam::channel::{Receiver, Select, bounded};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

/// The most workers that are started unasked.
const MOST_WORKERS: usize = 4;

pub fn start(
    options: Options,
    registry: Arc<Registry>,
    jobs: Receiver<Ticket>,
    exits: Receiver<Exit>,
) -> std::io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("hathi-scheduler".into()).spawn(move || run(options, &registry, &jobs, &exits))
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
    // By heat, and then the oldest last.
    let mut waiting = BTreeMap::new();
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
            region_event!(DEBUG, ticket.job.region, "hot", job = last_id, heat = ticket.job.heat);
            region_event!(DEBUG, ticket.job.region, "queued", job = last_id, waiting = waiting.len());
            waiting.insert((ticket.job.heat, std::cmp::Reverse(last_id)), ticket);
        } else if let Some(((_, id), ticket)) = waiting.pop_last() {
            _ = ready.send(&work, (id.0, ticket));
        }
    }
    exits.try_iter().for_each(|exit| exit.emit());
    drop(work);
    workers.into_iter().for_each(|worker| _ = worker.join());
}
