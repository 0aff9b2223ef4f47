//! All the native code of one service.

use super::backend::Code;
use super::meter::Meter;
use dashmap::DashMap;
use hathi_shared::Label;
use hathi_shared::job::RegionId;
use std::sync::Arc;

pub struct Registry {
    /// Each compilation of each region, by the address of its function. Frames may still be running the older ones.
    code: DashMap<(usize, Label), Vec<Code>>,
    pub meter: Arc<Meter>,
}

impl Registry {
    pub fn new(meter: Arc<Meter>) -> Self {
        Self { code: DashMap::with_shard_amount(4), meter }
    }

    pub fn add(&self, region: RegionId, code: Code) {
        let mut versions = self.code.entry((std::ptr::from_ref(region.function) as usize, region.label)).or_default();
        self.meter.installed(code.bytes, !versions.is_empty());
        versions.push(code);
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.meter.freed(self.code.iter().map(|versions| versions.iter().map(|code| code.bytes).sum::<usize>()).sum());
    }
}
