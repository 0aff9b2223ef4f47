//! All the native code of one service, held to a budget. Only the service's own threads come here.
//!
//! Native code counts nothing, so what is cold is found by trial. Near the budget, the code that has been linked
//! longest is unlinked, on *probation*. If its region is submitted again, it is linked again as it is. If room is needed
//! first, it is retired, as replaced code is, and then freed once no VM can be in it.

use super::backend::Code;
use super::events::region_event;
use super::meter::Meter;
use foldhash::HashMap;
use hathi_shared::Label;
use hathi_shared::feedback::Tier;
use hathi_shared::job::{Job, RegionId};
use hathi_shared::swap::{Readers, Retired};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

type Key = (usize, Label);

fn key(region: RegionId) -> Key {
    (std::ptr::from_ref(region.function) as usize, region.label)
}

/// A region's newest code.
struct Entry {
    job: Job,
    code: Code,
}

/// Entries in the order in which they came.
#[derive(Default)]
struct Line {
    entries: BTreeMap<u64, Entry>,
    places: HashMap<Key, u64>,
    footprint: usize,
}

impl Line {
    fn push(&mut self, entry: Entry) {
        let place = self.entries.last_key_value().map_or(0, |(last, _)| last + 1);
        self.footprint += entry.code.footprint;
        self.places.insert(key(entry.job.region), place);
        self.entries.insert(place, entry);
    }

    fn remove(&mut self, region: RegionId) -> Option<Entry> {
        let entry = self.entries.remove(&self.places.remove(&key(region))?)?;
        self.footprint -= entry.code.footprint;
        Some(entry)
    }

    fn regions(&self) -> impl Iterator<Item = RegionId> {
        self.entries.values().map(|entry| entry.job.region)
    }
}

pub struct Registry {
    budget: usize,
    linked: Line,
    on_probation: Line,
    retired: Vec<(Retired, Entry)>,
    retired_footprint: usize,
    readers: Arc<Readers>,
    meter: Arc<Meter>,
}

impl Registry {
    pub fn new(budget: usize, readers: Arc<Readers>, meter: Arc<Meter>) -> Self {
        let (linked, on_probation, retired) = Default::default();
        Self { budget, linked, on_probation, retired, retired_footprint: 0, readers, meter }
    }

    pub fn is_linked(&self, region: RegionId) -> bool {
        self.linked.places.contains_key(&key(region))
    }

    pub fn has_retired_code(&self) -> bool {
        !self.retired.is_empty()
    }

    /// Whether retired code has piled up.
    pub fn is_cluttered(&self) -> bool {
        self.retired_footprint > self.budget / 8
    }

    /// Whether VMs hold so much retired code that no more should be made.
    pub fn is_full(&self) -> bool {
        self.retired_footprint > self.budget
    }

    /// Only the job that holds the site's `Queued` gets here, so older code never replaces newer.
    pub fn install(&mut self, job: Job, code: Code, generation: u8) {
        let replaced = self.linked.remove(job.region);
        self.meter.installed(&code, job.trace.is_some(), replaced.is_some());
        job.region.site().compilations.store(generation, Ordering::Relaxed);
        self.link(Entry { job, code });
        replaced.into_iter().for_each(|entry| self.retire(entry, "replaced"));
        self.make_room();
        job.region.site().set_tier(Tier::Native);
    }

    /// Does a job without compiling, if its region is on probation.
    pub fn relink(&mut self, region: RegionId) -> bool {
        let Some(entry) = self.on_probation.remove(region) else { return false };
        self.link(entry);
        self.meter.count(|counts| &counts.regions_relinked);
        region.site().set_tier(Tier::Native);
        true
    }

    fn link(&mut self, entry: Entry) {
        entry.job.region.cells().link(entry.code.address, entry.job.runtime.enter_native);
        self.linked.push(entry);
    }

    fn make_room(&mut self) {
        while self.linked.footprint > self.budget - self.budget / 4 && self.unlink_oldest() {}
        while self.linked.footprint + self.on_probation.footprint > self.budget {
            let oldest = self.on_probation.regions().next();
            let Some(entry) = oldest.and_then(|region| self.on_probation.remove(region)) else { break };
            self.meter.count(|counts| &counts.regions_evicted);
            region_event!(INFO, entry.job.region, "evicted", bytes = entry.code.bytes);
            self.retire(entry, "evicted");
        }
    }

    /// Passes over the regions that a job has claimed, such as the one being installed.
    fn unlink_oldest(&mut self) -> bool {
        let claim = |region: &RegionId| [Tier::Native, Tier::GivenUp].into_iter().any(|tier| region.site().claim(tier));
        let oldest = self.linked.regions().find(claim);
        let Some(entry) = oldest.and_then(|region| self.linked.remove(region)) else { return false };
        let Job { region, counting_handler, .. } = entry.job;
        region.cells().unlink(counting_handler);
        region.site().set_tier(Tier::Interpreting);
        region_event!(DEBUG, region, "unlinked", bytes = entry.code.bytes);
        self.on_probation.push(entry);
        true
    }

    fn retire(&mut self, entry: Entry, reason: &str) {
        let Code { address, bytes, footprint, .. } = entry.code;
        region_event!(DEBUG, entry.job.region, "retired", address, bytes, reason);
        self.retired_footprint += footprint;
        self.retired.push((self.readers.retire(address, bytes), entry));
    }

    /// Frees the retired code that every VM has left.
    pub fn free_unused(&mut self) {
        for (_, Entry { job, code }) in self.retired.extract_if(.., |(retired, _)| retired.is_unused()) {
            self.retired_footprint -= code.footprint;
            self.meter.freed(code.bytes);
            region_event!(DEBUG, job.region, "freed", address = code.address, bytes = code.bytes);
        }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let current = self.linked.entries.values().chain(self.on_probation.entries.values());
        self.meter
            .freed(current.chain(self.retired.iter().map(|(_, entry)| entry)).map(|entry| entry.code.bytes).sum());
    }
}
