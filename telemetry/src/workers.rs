//! How busy the compile threads are. Those of different services count together, by their numbers.

use crate::record::Record;
use crate::region::Place;
use serde::Serialize;
use std::time::Duration;

const MOST_WORKERS: u64 = 64;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Worker {
    pub jobs: u64,
    /// The time of the jobs that it has finished.
    pub busy_us: u64,
    /// What it is compiling.
    pub current: Option<Place>,
    #[serde(skip)]
    since: Duration,
}

#[derive(Default)]
pub struct Workers(pub Vec<Worker>);

impl Workers {
    pub fn add(&mut self, record: &Record, now: Duration) {
        let count = record.workers.max(record.worker).min(MOST_WORKERS) as usize;
        self.0.resize_with(count.max(self.0.len()), Worker::default);
        let Some(worker) = record.worker.checked_sub(1).and_then(|index| self.0.get_mut(index as usize)) else {
            return;
        };
        if record.name == "compiling" {
            (worker.current, worker.since) = (Some(Place::of(record)), now);
        } else {
            (worker.current, worker.jobs) = (None, worker.jobs + 1);
            worker.busy_us += record.compile_us;
        }
    }

    /// Each worker, with the time so far of the job that it is on.
    pub fn at(&self, now: Duration) -> Vec<Worker> {
        let unfinished = |worker: &Worker| worker.current.as_ref().map_or(Duration::ZERO, |_| now - worker.since);
        let busy_us = |worker: &Worker| worker.busy_us + unfinished(worker).as_micros() as u64;
        self.0.iter().map(|worker| Worker { busy_us: busy_us(worker), ..worker.clone() }).collect()
    }
}
