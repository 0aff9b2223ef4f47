//! The options that steer and watch the JIT.

use crate::Failure;
use hathi::{Engine, JitMode};
use std::path::PathBuf;

#[derive(Default)]
pub struct JitOptions {
    pub mode: JitMode,
    pub stats: Option<PathBuf>,
    pub log: Option<String>,
    pub perf_map: bool,
}

pub fn parse_mode(word: &str) -> Result<JitMode, &'static str> {
    match word {
        "auto" | "function" => Ok(JitMode::Auto),
        "off" => Ok(JitMode::Off),
        _ => Err("expected auto, function or off"),
    }
}

pub fn parse_test(word: &str) -> Result<JitMode, &'static str> {
    match (word, word.strip_prefix("exits:").map(str::parse)) {
        ("eager", _) => Ok(JitMode::Eager),
        ("warm", _) => Ok(JitMode::Warm),
        ("stall", _) => Ok(JitMode::Stall),
        ("exits", _) => Ok(JitMode::Exits { seed: 0 }),
        (_, Some(Ok(seed))) => Ok(JitMode::Exits { seed }),
        _ => Err("expected eager, warm, exits, exits:SEED or stall"),
    }
}

impl JitOptions {
    /// Subscribes to the engine's events, if any option wants them.
    pub fn observe(&self) -> Result<(), Failure> {
        if self.log.is_some() || self.perf_map {
            hathi_telemetry::install(self.log.as_deref(), self.perf_map)?;
        }
        Ok(())
    }

    pub fn report(&self, engine: &Engine) -> Result<(), Failure> {
        let Some(path) = &self.stats else { return Ok(()) };
        let fields = engine.jit_stats().fields().map(|(name, value)| format!("  \"{name}\": {value}"));
        let json = format!("{{\n{}\n}}\n", fields.join(",\n"));
        std::fs::write(path, json).map_err(|error| format!("hathi: cannot write {}: {error}", path.display()).into())
    }
}
