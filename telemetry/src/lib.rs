//! Subscribers for the `tracing` events of Hathi's JIT.
//!
//! A host adds [`Monitor::layer`], or the layer of any other type here, to its own subscriber. Only
//! [`Outputs::install`] sets a global one. The events come from the compile service's threads, so no layer here can
//! delay a script.

#[cfg(feature = "dashboard")]
mod dashboard;
mod findings;
mod jitdump;
mod metrics;
mod monitor;
#[cfg(feature = "otlp")]
mod otlp;
mod outputs;
mod perf_map;
mod record;
mod region;
mod sampler;
mod state;
mod summary;
#[cfg(test)]
mod tests;
mod trace_file;
mod workers;

#[cfg(feature = "dashboard")]
pub use dashboard::Dashboard;
pub use findings::{Finding, Severity};
pub use jitdump::Jitdump;
pub use monitor::Monitor;
#[cfg(feature = "otlp")]
pub use otlp::Otlp;
pub use outputs::{Batches, Outputs};
pub use perf_map::PerfMap;
pub use summary::Summary;
pub use trace_file::TraceFile;
