//! The options that steer and watch the JIT.

use crate::Failure;
use hathi::{Builder, Engine, JitMode, JitRegions};
use hathi_telemetry::{Batches, Dashboard, Monitor, Outputs};
use std::io::Write;
use std::path::PathBuf;

#[derive(Default)]
pub struct JitOptions {
    /// `Some(None)` turns it off.
    pub regions: Option<Option<JitRegions>>,
    pub test_mode: Option<JitMode>,
    pub stats: Option<PathBuf>,
    pub log: Option<String>,
    pub logs_json: bool,
    pub perf_map: bool,
    pub jitdump: Option<PathBuf>,
    pub otlp: Option<String>,
    pub reports: bool,
    pub dashboard: Option<String>,
    pub trace_file: Option<PathBuf>,
}

/// What watches an engine while it runs.
pub struct Observers {
    monitor: Option<Monitor>,
    dashboard: Option<Dashboard>,
    batches: Batches,
}

pub fn parse_regions(word: &str) -> Result<Option<JitRegions>, &'static str> {
    match word {
        "auto" => Ok(Some(JitRegions::Auto)),
        "function" => Ok(Some(JitRegions::Functions)),
        "trace" => Ok(Some(JitRegions::Traces)),
        "off" => Ok(None),
        _ => Err("expected auto, function, trace or off"),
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
    /// What the options say overrides the `opcache.jit` setting.
    pub fn configure(&self, builder: Builder) -> Builder {
        match (self.regions, self.test_mode) {
            (Some(None), _) => builder.jit(JitMode::Off),
            (Some(Some(regions)), mode) => builder.jit(mode.unwrap_or_default()).jit_regions(regions),
            (None, Some(mode)) => builder.jit(mode),
            (None, None) => builder,
        }
    }

    /// Subscribes to the engine's events, if any option wants them.
    pub fn observe(&self, engine: &Engine) -> Result<Observers, Failure> {
        let monitor = (self.reports || self.dashboard.is_some()).then(Monitor::new);
        let outputs = Outputs {
            log: self.log.as_deref().or(self.logs_json.then_some("info")),
            logs_json: self.logs_json,
            perf_map: self.perf_map,
            jitdump: self.jitdump.as_deref(),
            otlp: self.otlp.as_deref(),
            trace_file: self.trace_file.as_deref(),
            monitor: monitor.as_ref(),
        };
        let batches = outputs.install().map_err(|error| format!("hathi: {error}"))?;
        monitor.iter().try_for_each(Monitor::sample_cpu)?;
        let dashboard = self.dashboard.as_deref().zip(monitor.clone());
        let dashboard = dashboard.map(|(address, monitor)| serve(address, monitor, engine.clone())).transpose()?;
        Ok(Observers { monitor, dashboard, batches })
    }

    /// Writes what is due when the process is about to end.
    pub fn finish(&self, engine: Engine, observers: Observers) -> Result<(), Failure> {
        self.write_stats(&engine)?;
        if !self.reports && self.trace_file.is_none() && self.otlp.is_none() {
            // Neither the caches nor a job that is still compiling are waited for.
            std::mem::forget((engine, observers));
            return Ok(());
        }
        let counters = engine.jit_stats().fields();
        // The service emits its last events as it stops.
        drop((observers.dashboard, engine));
        if let Some(monitor) = observers.monitor.filter(|_| self.reports) {
            _ = write!(std::io::stderr(), "\n{}", monitor.summary(&counters));
        }
        // A collector that is down must not change the script's status.
        if let Err(error) = observers.batches.flush() {
            _ = writeln!(std::io::stderr(), "hathi: {error}");
        }
        Ok(())
    }

    fn write_stats(&self, engine: &Engine) -> Result<(), Failure> {
        let Some(path) = &self.stats else { return Ok(()) };
        let fields = engine.jit_stats().fields().map(|(name, value)| format!("  \"{name}\": {value}"));
        let json = format!("{{\n{}\n}}\n", fields.join(",\n"));
        std::fs::write(path, json).map_err(|error| format!("hathi: cannot write {}: {error}", path.display()).into())
    }
}

fn serve(address: &str, monitor: Monitor, engine: Engine) -> Result<Dashboard, Failure> {
    let token = std::env::var("HATHI_DASHBOARD_TOKEN").ok();
    let dashboard = Dashboard::start(address, token, monitor, move || engine.jit_stats().fields().into())
        .map_err(|error| format!("hathi: cannot serve the dashboard on {address}: {error}"))?;
    _ = writeln!(std::io::stderr(), "Hathi dashboard: {}", dashboard.url());
    Ok(dashboard)
}
