//! Subscribers for the `tracing` events of Hathi's JIT.

mod perf_map;

pub use perf_map::PerfMap;

use std::error::Error;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Sets the process's subscriber. `log` is a filter such as `debug`, for the events to write to standard error.
pub fn install(log: Option<&str>, perf_map: bool) -> Result<(), Box<dyn Error>> {
    let filter = log.map(str::parse::<Targets>).transpose()?;
    let log = filter.map(|filter| tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_filter(filter));
    let perf_map = perf_map.then(PerfMap::create).transpose()?;
    Ok(tracing_subscriber::registry().with(log).with(perf_map).try_init()?)
}
