//! Naming native code for `perf`.

use std::fs::File;
use std::io::Write;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

/// A layer that lists each installed region in the file where `perf` looks for this process's generated code.
pub struct PerfMap(File);

#[derive(Default)]
struct Installed {
    address: u64,
    bytes: u64,
    line: u64,
    function: String,
}

impl PerfMap {
    pub fn create() -> std::io::Result<Self> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        // An earlier process may have had this id. Never follow a link that somebody has left there.
        _ = std::fs::remove_file(&path);
        File::create_new(path).map(Self)
    }
}

impl Visit for Installed {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "address" => self.address = value,
            "bytes" => self.bytes = value,
            "line" => self.line = value,
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        if field.name() == "function" {
            self.function = format!("{value:?}").replace('\n', " ");
        }
    }
}

impl<S: Subscriber> Layer<S> for PerfMap {
    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if event.metadata().name() == "installed" {
            let mut code = Installed::default();
            event.record(&mut code);
            let entry = format!("{:x} {:x} php:{}:{}\n", code.address, code.bytes, code.function, code.line);
            _ = (&self.0).write_all(entry.as_bytes());
        }
    }
}
