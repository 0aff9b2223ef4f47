//! Naming native code for `perf`.

use crate::record;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

/// Lists each installed region in the file where `perf` looks for this process's generated code.
pub struct PerfMap(File);

/// An earlier process may have had this id. It never follows a link that somebody has left there.
pub(crate) fn create_afresh(path: &Path) -> std::io::Result<File> {
    _ = std::fs::remove_file(path);
    File::create_new(path)
}

impl PerfMap {
    pub fn create() -> std::io::Result<Self> {
        create_afresh(format!("/tmp/perf-{}.map", std::process::id()).as_ref()).map(Self)
    }

    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(self) -> impl Layer<S> + Send + Sync {
        record::layer(Level::INFO, move |code| {
            if code.name == "installed" {
                let entry = format!("{:x} {:x} {}\n", code.address, code.bytes, code.symbol());
                _ = (&self.0).write_all(entry.as_bytes());
            }
        })
    }
}
