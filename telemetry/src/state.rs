//! What the events add up to. Every table has a limit; events that find theirs full still count in the totals.

use crate::record::Record;
use crate::region::{Place, Region};
use crate::workers::Workers;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

pub const MOST_ROWS: usize = 4096;
const MOST_CODE_RANGES: usize = 4 * MOST_ROWS;
const MOST_REASONS: usize = 32;
const MOST_OPS_OF_A_LINE: usize = 8;
const MOST_REGIONS_OF_A_LINE: usize = 8;
pub const MOST_SECONDS: u64 = 300;

/// The guards of one line that fail for one reason.
#[derive(Clone, Debug, Serialize)]
pub struct Exit {
    #[serde(flatten)]
    pub place: Place,
    pub reason: String,
    /// The first few functions that the line was compiled into.
    #[serde(skip)]
    pub regions: BTreeSet<String>,
    /// A lower bound, since a guard reports only at powers of two.
    pub count: u64,
    pub expected: String,
    pub seen: String,
    /// The types of each op when it first failed, and when it last did.
    #[serde(skip)]
    types: BTreeMap<u64, [String; 2]>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Second {
    pub second: u64,
    /// Of the code that was installed.
    pub bytes: u64,
    pub exits: u64,
    pub deepest_queue: usize,
    pub compile_us: u64,
    pub samples: u64,
    pub native_samples: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Totals {
    pub installed: u64,
    pub started: u64,
    pub deepest_queue: usize,
    pub stale: u64,
    pub evicted: u64,
    pub waited_us: u64,
    pub compile_us: u64,
    pub retired_bytes: u64,
    pub samples: u64,
    pub native_samples: u64,
    /// The events that found their table full.
    pub untracked: u64,
}

pub struct State {
    pub totals: Totals,
    pub regions: Vec<Region>,
    region_indices: BTreeMap<(Place, String), usize>,
    pub exits: BTreeMap<(Place, String), Exit>,
    pub exits_by_reason: BTreeMap<String, u64>,
    /// When each job was queued, by region and id. Ids alone are unique only within a service.
    pub waiting: BTreeMap<(usize, u64), Duration>,
    /// The job that had waited longest when its service stopped.
    pub abandoned: Option<(usize, Duration)>,
    /// The end and the region of the code that starts at each address.
    code: BTreeMap<u64, (u64, Option<usize>)>,
    pub workers: Workers,
    pub timeline: VecDeque<Second>,
    pub last_job: Option<Duration>,
    pub waits: Histogram,
    pub compile_times: Histogram,
}

impl Default for State {
    fn default() -> Self {
        let histogram = || Histogram::new(exponential_buckets(0.000_125, 2.0, 16));
        Self {
            totals: Totals::default(),
            regions: Vec::new(),
            region_indices: BTreeMap::new(),
            exits: BTreeMap::new(),
            exits_by_reason: BTreeMap::new(),
            waiting: BTreeMap::new(),
            abandoned: None,
            code: BTreeMap::new(),
            workers: Workers::default(),
            timeline: VecDeque::from([Second::default()]),
            last_job: None,
            waits: histogram(),
            compile_times: histogram(),
        }
    }
}

/// The types of the first value that has widened, and what it has gained. Both lists are like `int,int|float`.
fn widening(before: &str, after: &str) -> Option<(String, String)> {
    before.split(',').zip(after.split(',')).find_map(|(before, after)| {
        let gained: Vec<_> = after.split('|').filter(|name| !before.split('|').any(|known| known == *name)).collect();
        let gained = gained.join("|");
        (!matches!(before, "" | "undefined") && !gained.is_empty()).then(|| (before.into(), gained))
    })
}

impl State {
    /// Brings the timeline up to `now`, and gives its last second.
    pub fn second(&mut self, now: Duration) -> &mut Second {
        let (last, now) = (self.timeline.back().map_or(0, |last| last.second), now.as_secs());
        let new = (last + 1).max(now.saturating_sub(MOST_SECONDS))..=now;
        let deepest_queue = self.waiting.len();
        self.timeline.extend(new.map(|second| Second { second, deepest_queue, ..Second::default() }));
        self.timeline.drain(..self.timeline.len().saturating_sub(MOST_SECONDS as usize));
        self.timeline.back_mut().expect("the timeline is never empty")
    }

    pub fn add(&mut self, record: &Record, now: Duration) {
        self.second(now);
        if record.name == "exit" {
            return self.add_exit(record, now);
        }
        self.workers.add(record, now);
        let index = self.region_index(record);
        let queued = match record.name {
            "compiling" | "stale" | "cancelled" => index.and_then(|index| self.waiting.remove(&(index, record.job))),
            _ => None,
        };
        match record.name {
            "queued" => {
                self.last_job = Some(now);
                self.waiting.extend(index.filter(|_| self.waiting.len() < MOST_ROWS).map(|at| ((at, record.job), now)));
                let (depth, second) = (self.waiting.len(), self.second(now));
                second.deepest_queue = second.deepest_queue.max(depth);
                self.totals.deepest_queue = self.totals.deepest_queue.max(depth);
            }
            "compiling" => {
                self.totals.started += 1;
                self.totals.waited_us += record.waited_us;
                self.waits.observe(record.waited_us as f64 / 1e6);
            }
            "installed" => self.add_code(record, index, now),
            "cancelled" => {
                let wait = index.zip(queued.map(|queued| now.saturating_sub(queued)));
                self.abandoned = self.abandoned.into_iter().chain(wait).max_by_key(|(_, wait)| *wait);
            }
            "stale" => self.totals.stale += 1,
            "evicted" => self.totals.evicted += 1,
            "retired" => self.totals.retired_bytes += record.bytes,
            "freed" => {
                self.totals.retired_bytes = self.totals.retired_bytes.saturating_sub(record.bytes);
                self.code.remove(&record.address);
            }
            _ => {}
        }
        index.into_iter().for_each(|index| self.regions[index].add(record));
    }

    fn region_index(&mut self, record: &Record) -> Option<usize> {
        let key = (Place::of(record), record.kind.clone());
        if let Some(&index) = self.region_indices.get(&key) {
            return Some(index);
        }
        if self.regions.len() == MOST_ROWS {
            self.totals.untracked += 1;
            return None;
        }
        self.regions.push(Region::new(record));
        self.region_indices.insert(key, self.regions.len() - 1);
        Some(self.regions.len() - 1)
    }

    fn add_code(&mut self, record: &Record, region: Option<usize>, now: Duration) {
        self.last_job = Some(now);
        self.totals.installed += 1;
        self.totals.compile_us += record.compile_us;
        self.compile_times.observe(record.compile_us as f64 / 1e6);
        let second = self.second(now);
        second.bytes += record.bytes;
        second.compile_us += record.compile_us;
        // A service that stops frees its code without events, so the memory may be known under another name.
        let end = record.address + record.bytes;
        self.code.extract_if(record.address..end, |_, _| true).for_each(drop);
        if self.code.len() == MOST_CODE_RANGES {
            self.code.pop_last();
        }
        self.code.insert(record.address, (end, region));
    }

    fn add_exit(&mut self, record: &Record, now: Duration) {
        // The guard's previous report was at half this count.
        let count = record.count - record.count / 2;
        self.second(now).exits += count;
        if self.exits_by_reason.len() < MOST_REASONS || self.exits_by_reason.contains_key(&record.reason) {
            *self.exits_by_reason.entry(record.reason.clone()).or_default() += count;
        }
        let key = (Place::of(record), record.reason.clone());
        if self.exits.len() == MOST_ROWS && !self.exits.contains_key(&key) {
            self.totals.untracked += 1;
            return;
        }
        let exit = self.exits.entry(key).or_insert_with(|| Exit {
            place: Place::of(record),
            reason: record.reason.clone(),
            regions: BTreeSet::new(),
            count: 0,
            expected: String::new(),
            seen: String::new(),
            types: BTreeMap::new(),
        });
        exit.count += count;
        if exit.regions.len() < MOST_REGIONS_OF_A_LINE {
            exit.regions.insert(record.region.clone());
        }
        if record.reason == "type" {
            exit.add_types(record);
        }
    }

    /// Counts a moment at which a thread was running the instruction at this address.
    pub fn add_sample(&mut self, address: u64, now: Duration) {
        let code = self.code.range(..=address).next_back().map(|(_, code)| *code).filter(|(end, _)| address < *end);
        if let Some((_, Some(region))) = code {
            self.regions[region].samples += 1;
        }
        let native = u64::from(code.is_some());
        self.totals.samples += 1;
        self.totals.native_samples += native;
        let second = self.second(now);
        second.samples += 1;
        second.native_samples += native;
    }
}

impl Exit {
    fn add_types(&mut self, record: &Record) {
        if let Some([_, last]) = self.types.get_mut(&record.op) {
            last.clone_from(&record.types);
        } else if record.count == 1 && self.types.len() < MOST_OPS_OF_A_LINE {
            // The interpreter has yet to run the op, so these are the types that the guard was compiled for.
            self.types.insert(record.op, [record.types.clone(), String::new()]);
        }
        // The earliest op is the likely cause, since the later ones work on its result.
        (self.expected, self.seen) =
            self.types.values().find_map(|[first, last]| widening(first, last)).unwrap_or_default();
    }
}
