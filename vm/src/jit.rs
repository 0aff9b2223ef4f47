//! How an engine compiles to native code.

use hathi_compiler::{CompileService, Meter, Options, Pace};
use hathi_runtime::jit::{Jit, Thresholds};
use std::sync::Arc;

/// What an engine compiles to native code, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum JitMode {
    /// Hot functions and loops, in the background.
    #[default]
    Auto,
    /// Nothing.
    Off,
    /// For tests: everything at its first use, without feedback. The script waits.
    Eager,
    /// For tests: everything at its second use, with the feedback of the first. The script waits.
    Warm,
    /// For tests: as `Warm`, and native code also exits at random.
    Exits {
        /// Decides where.
        seed: u64,
    },
    /// For tests: as `Auto`, but no job ever finishes.
    Stall,
}

impl JitMode {
    pub(crate) fn start(self, options: &Options, meter: &Arc<Meter>) -> Option<Jit> {
        let (thresholds, pace) = match self {
            Self::Off => return None,
            _ if options.code_budget == 0 => return None,
            Self::Auto => (Thresholds::default(), Pace::Background),
            Self::Stall => (Thresholds::default(), Pace::Stalled),
            Self::Eager => (Thresholds::EAGER, Pace::Synchronous),
            Self::Warm | Self::Exits { .. } => (Thresholds::WARM, Pace::Synchronous),
        };
        let exit_seed = if let Self::Exits { seed } = self { Some(seed) } else { None };
        let options = Options { pace, forces_exits: exit_seed.is_some(), ..options.clone() };
        let service = Box::new(CompileService::new(options, meter.clone()));
        Some(Jit { service, thresholds, exit_seed: exit_seed.unwrap_or(0) })
    }
}
