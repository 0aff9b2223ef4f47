//! The runtime's side of the JIT: deciding what is hot, and serving native code.

mod arrays;
mod exit;
mod helpers;
mod names;
mod stacks;
mod strings;
mod tiering;
mod traces;

pub(crate) use exit::{fill_frames, frames_with_owners};
pub(crate) use names::bind_quietly;
pub(crate) use tiering::{count_heat, count_quietly, resume_natively};

use hathi_shared::job::Service;

/// How often a function is called or a loop goes round before each step up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    /// Before its function is profiled.
    pub warm: usize,
    pub hot_call: usize,
    pub hot_loop: usize,
    /// How often one guard fails before its region is compiled again. It grows with each compilation.
    pub hot_exit: u32,
    /// How many recordings in a row must show nothing new before a trace is compiled.
    pub quiet_recordings: u8,
    /// How many aborted recordings blacklist a trace.
    pub aborts: u8,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { warm: 8, hot_call: 96, hot_loop: 384, hot_exit: 12, quiet_recordings: 12, aborts: 8 }
    }
}

impl Thresholds {
    /// Compiles at first use, without feedback.
    pub const EAGER: Self = Self { hot_call: 1, hot_loop: 1, hot_exit: 1, ..Self::WARM };
    /// Compiles at second use, with the feedback of the first.
    pub const WARM: Self = Self { warm: 1, hot_call: 2, hot_loop: 2, hot_exit: 2, quiet_recordings: 0, aborts: 8 };
}

/// The kind of region that hot code is compiled as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Regions {
    /// A trace for a loop whose callees have met too many kinds of value elsewhere, and otherwise a function.
    #[default]
    Auto,
    /// Functions and their loops, by what each op has seen for all its callers.
    Functions,
    /// The paths that were recorded from a hot function or loop, through its calls.
    Traces,
}

/// An engine's link to its compile service.
pub struct Jit {
    pub service: Box<dyn Service>,
    pub thresholds: Thresholds,
    pub regions: Regions,
    /// Seeds the choice of guards that fail on purpose, in code that was compiled for that.
    pub exit_seed: u64,
}

impl Jit {
    /// A counter is looked at when it has none of these bits.
    pub(crate) fn heat_mask(jit: Option<&Self>) -> usize {
        jit.map_or(usize::MAX, |jit| if jit.thresholds.warm < 8 { 0 } else { 7 })
    }
}
