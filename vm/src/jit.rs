//! How an engine compiles to native code.

use hathi_compiler::{CompileService, Meter, Options, Pace};
use hathi_runtime::jit::{Jit, Regions, Thresholds};
use hathi_runtime::vm::parse_quantity;
use std::sync::Arc;

/// When an engine compiles to native code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum JitMode {
    /// What is hot, in the background.
    #[default]
    Auto,
    /// Never.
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

/// All that an engine's builder has been told about the JIT.
#[derive(Default)]
pub(crate) struct JitSettings {
    pub mode: JitMode,
    pub regions: Regions,
    pub options: Options,
    thresholds: Thresholds,
}

impl JitSettings {
    /// Applies one of PHP's `opcache.jit*` settings. Any other, or an empty one, changes nothing.
    pub fn set(&mut self, name: &[u8], value: &[u8]) {
        let Some(name) = name.strip_prefix(b"opcache.jit").filter(|_| !value.is_empty()) else { return };
        let number = parse_quantity(value).max(0) as usize;
        // As in PHP, zero means never.
        let runs = if number == 0 { u32::MAX } else { number.clamp(2, u32::MAX as usize) as u32 };
        match name {
            b"" => match &*value.to_ascii_lowercase() {
                b"0" | b"off" | b"disable" => self.mode = JitMode::Off,
                b"function" => self.regions = Regions::Functions,
                _ => self.regions = Regions::Auto,
            },
            b"_buffer_size" => self.options.code_budget = number,
            b"_bisect_limit" => self.options.job_limit = if number == 0 { u64::MAX } else { number as u64 },
            b"_hot_func" => self.thresholds.hot_call = runs as usize,
            b"_hot_loop" => self.thresholds.hot_loop = runs as usize,
            b"_hot_side_exit" => self.thresholds.hot_exit = runs.min(u16::MAX.into()),
            b"_blacklist_root_trace" => self.thresholds.aborts = number.clamp(1, 16) as u8,
            _ => {}
        }
    }

    fn is_wanted(&self) -> bool {
        self.mode != JitMode::Off && self.options.code_budget > 0
    }

    pub fn obstacle(&self) -> Option<&'static str> {
        self.is_wanted().then(hathi_compiler::obstacle)?
    }

    pub fn start(&self, meter: &Arc<Meter>) -> Option<Jit> {
        let Thresholds { warm, hot_call, hot_loop, .. } = self.thresholds;
        let usual = Thresholds { warm: warm.min(hot_call / 2).min(hot_loop / 2), ..self.thresholds };
        let (thresholds, pace) = match self.mode {
            JitMode::Off => return None,
            _ if !self.is_wanted() || self.obstacle().is_some() => return None,
            JitMode::Auto => (usual, Pace::Background),
            JitMode::Stall => (usual, Pace::Stalled),
            JitMode::Eager => (Thresholds::EAGER, Pace::Synchronous),
            JitMode::Warm | JitMode::Exits { .. } => (Thresholds::WARM, Pace::Synchronous),
        };
        let exit_seed = if let JitMode::Exits { seed } = self.mode { Some(seed) } else { None };
        let options = Options { pace, forces_exits: exit_seed.is_some(), ..self.options.clone() };
        let service = Box::new(CompileService::new(options, meter.clone()));
        Some(Jit { service, thresholds, regions: self.regions, exit_seed: exit_seed.unwrap_or(0) })
    }
}
