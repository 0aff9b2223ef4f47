//! One subscriber for a whole process, as the `hathi` command wants it.

use crate::{Jitdump, Monitor, PerfMap, TraceFile};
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
    /// The folder for a jitdump.
    pub jitdump: Option<&'a Path>,
    pub trace_file: Option<&'a Path>,
    /// The address of a collector. It needs the `otlp` feature.
    pub otlp: Option<&'a str>,
    pub monitor: Option<&'a Monitor>,
}

/// The outputs that hold events back.
pub struct Batches {
    #[cfg(feature = "otlp")]
    otlp: Option<crate::Otlp>,
}

impl Outputs<'_> {
    /// Sets the process's subscriber, if there is any output.
    pub fn install(&self) -> Result<Batches, Box<dyn Error>> {
        let mut layers = Vec::new();
        if let Some(filter) = self.log {
            let log = fmt::layer::<Registry>().with_ansi(false).with_writer(std::io::stderr);
            let log = if self.logs_json { log.json().flatten_event(true).boxed() } else { log.boxed() };
            layers.push(log.with_filter(filter.parse::<Targets>()?).boxed());
        }
        if self.perf_map {
            layers.push(PerfMap::create()?.layer().boxed());
        }
        if let Some(folder) = self.jitdump {
            let dump = Jitdump::create(folder);
            layers
                .push(dump.map_err(|error| format!("cannot write in {}: {error}", folder.display()))?.layer().boxed());
        }
        if let Some(path) = self.trace_file {
            let file = TraceFile::create(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
            layers.push(file.layer().boxed());
        }
        if self.otlp.is_some() && !cfg!(feature = "otlp") {
            return Err("this build has no OTLP export: it needs the cargo feature `otlp`".into());
        }
        #[cfg(feature = "otlp")]
        let otlp = self.otlp.map(crate::Otlp::new).transpose().map_err(cannot_export)?;
        #[cfg(feature = "otlp")]
        layers.extend(otlp.as_ref().map(|otlp| otlp.layer().boxed()));
        layers.extend(self.monitor.map(|monitor| monitor.layer().boxed()));
        if !layers.is_empty() {
            // `try_init` would also take in Cranelift's `log` records, if any crate of the build turns that bridge on.
            tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layers))?;
        }
        Ok(Batches {
            #[cfg(feature = "otlp")]
            otlp,
        })
    }
}

impl Batches {
    /// Sends what has been held back. It is due when the process is about to end.
    pub fn flush(&self) -> Result<(), Box<dyn Error>> {
        #[cfg(feature = "otlp")]
        self.otlp.iter().try_for_each(crate::Otlp::flush).map_err(cannot_export)?;
        Ok(())
    }
}

#[cfg(feature = "otlp")]
fn cannot_export(error: Box<dyn Error>) -> String {
    format!("cannot export by OTLP: {error}")
}
