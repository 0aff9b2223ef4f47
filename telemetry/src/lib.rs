//! Subscribers for the `tracing` events of Hathi's JIT.
//!
//! A host adds [`Monitor::layer`], [`TraceFile::layer`] or [`PerfMap::layer`] to its own subscriber. Only
//! [`Outputs::install`] sets a global one. The events come from the compile service's threads, so no layer here can
//! delay a script.

#[cfg(feature = "dashboard")]
mod dashboard;
mod findings;
mod metrics;
mod monitor;
mod perf_map;
mod record;
mod sampler;
mod state;
mod summary;
#[cfg(test)]
mod tests;
mod trace_file;

#[cfg(feature = "dashboard")]
pub use dashboard::Dashboard;
pub use findings::{Finding, Severity};
pub use monitor::Monitor;
pub use perf_map::PerfMap;
pub use summary::Summary;
pub use trace_file::TraceFile;

use std::error::Error;
use std::path::Path;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, fmt};

/// Where the events of a process go.
#[derive(Default)]
pub struct Outputs<'a> {
    /// A filter such as `debug`, for the events to write to standard error.
    pub log: Option<&'a str>,
    pub logs_json: bool,
    pub perf_map: bool,
    pub trace_file: Option<&'a Path>,
    pub monitor: Option<&'a Monitor>,
}

impl Outputs<'_> {
    /// Sets the process's subscriber, if there is any output.
    pub fn install(&self) -> Result<(), Box<dyn Error>> {
        let mut layers = Vec::new();
        if let Some(filter) = self.log {
            let log = fmt::layer::<Registry>().with_ansi(false).with_writer(std::io::stderr);
            let log = if self.logs_json { log.json().flatten_event(true).boxed() } else { log.boxed() };
            layers.push(log.with_filter(filter.parse::<Targets>()?).boxed());
        }
        if self.perf_map {
            layers.push(PerfMap::create()?.layer().boxed());
        }
        if let Some(path) = self.trace_file {
            let file = TraceFile::create(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
            layers.push(file.layer().boxed());
        }
        layers.extend(self.monitor.map(|monitor| monitor.layer().boxed()));
        if !layers.is_empty() {
            // `try_init` would also take in Cranelift's `log` records, if any crate of the build turns that bridge on.
            tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layers))?;
        }
        Ok(())
    }
}
