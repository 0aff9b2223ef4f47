//! The figures about a JIT.

use super::backend::Code;
use arc_swap::ArcSwap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What an engine's JIT has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The regions installed that are no traces: functions, loops and generators' resumptions, each compilation counted.
    pub functions_compiled: u64,
    /// The traces installed, each compilation counted.
    pub traces_compiled: u64,
    /// How many of both replaced earlier code.
    pub recompilations: u64,
    /// How many of those were traces, compiled again with the side traces that were recorded from their exits.
    pub side_traces_merged: u64,
    /// The recordings that were cut short.
    pub traces_aborted: u64,
    pub calls_inlined: u64,
    /// How often a guard failed.
    pub side_exits: u64,
    pub jobs_failed: u64,
    /// The jobs that found the mailbox full. Their regions are submitted again if they stay hot.
    pub jobs_dropped: u64,
    pub events_lost: u64,
    /// The regions whose code had to make room.
    pub regions_evicted: u64,
    /// Those that were about to, but turned out to be in use.
    pub regions_relinked: u64,
    pub code_bytes_live: u64,
    pub code_bytes_freed: u64,
}

impl Stats {
    /// Each figure, by its name.
    pub fn fields(&self) -> [(&'static str, u64); 14] {
        [
            ("functions_compiled", self.functions_compiled),
            ("recompilations", self.recompilations),
            ("traces_compiled", self.traces_compiled),
            ("side_traces_merged", self.side_traces_merged),
            ("traces_aborted", self.traces_aborted),
            ("calls_inlined", self.calls_inlined),
            ("side_exits", self.side_exits),
            ("jobs_failed", self.jobs_failed),
            ("jobs_dropped", self.jobs_dropped),
            ("events_lost", self.events_lost),
            ("regions_evicted", self.regions_evicted),
            ("regions_relinked", self.regions_relinked),
            ("code_bytes_live", self.code_bytes_live),
            ("code_bytes_freed", self.code_bytes_freed),
        ]
    }
}

/// Gathers the figures of any number of services. Counters are relaxed: they are only reported.
#[derive(Default)]
pub struct Meter {
    /// The figures about code, replaced whole so that they always agree with each other.
    totals: ArcSwap<Stats>,
    pub(super) traces_aborted: AtomicU64,
    pub(super) side_exits: AtomicU64,
    pub(super) jobs_failed: AtomicU64,
    pub(super) jobs_dropped: AtomicU64,
    pub(super) events_lost: AtomicU64,
    pub(super) regions_evicted: AtomicU64,
    pub(super) regions_relinked: AtomicU64,
}

impl Meter {
    pub(super) fn count(&self, counter: impl FnOnce(&Self) -> &AtomicU64) {
        counter(self).fetch_add(1, Relaxed);
    }

    pub(super) fn installed(&self, code: &Code, is_trace: bool, replaces: bool) {
        self.totals.rcu(|totals| Stats {
            functions_compiled: totals.functions_compiled + u64::from(!is_trace),
            traces_compiled: totals.traces_compiled + u64::from(is_trace),
            side_traces_merged: totals.side_traces_merged + u64::from(is_trace && replaces),
            calls_inlined: totals.calls_inlined + code.inlined as u64,
            recompilations: totals.recompilations + u64::from(replaces),
            code_bytes_live: totals.code_bytes_live + code.bytes as u64,
            ..**totals
        });
    }

    pub(super) fn freed(&self, bytes: usize) {
        self.totals.rcu(|totals| Stats {
            code_bytes_live: totals.code_bytes_live - bytes as u64,
            code_bytes_freed: totals.code_bytes_freed + bytes as u64,
            ..**totals
        });
    }

    pub fn stats(&self) -> Stats {
        Stats {
            traces_aborted: self.traces_aborted.load(Relaxed),
            side_exits: self.side_exits.load(Relaxed),
            jobs_failed: self.jobs_failed.load(Relaxed),
            jobs_dropped: self.jobs_dropped.load(Relaxed),
            events_lost: self.events_lost.load(Relaxed),
            regions_evicted: self.regions_evicted.load(Relaxed),
            regions_relinked: self.regions_relinked.load(Relaxed),
            ..**self.totals.load()
        }
    }
}
