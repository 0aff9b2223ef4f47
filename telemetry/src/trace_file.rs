//! The events in Chrome's trace format, which Perfetto opens.

use crate::record::{self, Record};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

const ENDING: &str = "\n]\n";

static THREADS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static THREAD: u64 = THREADS.fetch_add(1, Ordering::Relaxed) + 1;
}

/// A trace that is whole after each event, so it survives a process that is killed.
pub struct TraceFile {
    file: Mutex<File>,
    started: Instant,
}

impl TraceFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file = File::create(path)?;
        write!(
            file,
            "[\n{}{ENDING}",
            json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "Hathi JIT"}})
        )?;
        // This refuses a pipe.
        file.stream_position()?;
        Ok(Self { file: Mutex::new(file), started: Instant::now() })
    }

    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(self) -> impl Layer<S> + Send + Sync {
        record::layer(Level::DEBUG, move |record| _ = self.append(&record))
    }

    /// A job is a slice from `queued` to its end. Its compilation is also one on its worker's track.
    fn append(&self, record: &Record) -> io::Result<()> {
        let region = format!("{}:{}", record.function, record.line);
        let (now, thread) = (self.started.elapsed().as_micros() as u64, THREAD.with(|id| *id));
        let Value::Object(mut args) = json!(record) else { return Ok(()) };
        args.retain(|_, value| *value != 0 && *value != false && *value != "");
        let entry = |phase: &str, name: &str| {
            let mut entry =
                json!({"ph": phase, "cat": "job", "name": name, "ts": now, "pid": 1, "tid": thread, "args": args});
            if matches!(phase, "b" | "e") {
                entry["id"] = record.job.into();
            }
            format!(",\n{entry}")
        };
        let entries = match record.name {
            "hot" => return Ok(()),
            "queued" => entry("b", &region),
            "compiling" => entry("B", &region),
            "installed" | "failed" => entry("E", &region) + &entry("e", &region),
            "stale" | "cancelled" => entry("e", &region),
            name => entry("i", &format!("{name} {region}")),
        };
        let mut file = self.file.lock();
        file.seek(SeekFrom::End(-(ENDING.len() as i64)))?;
        file.write_all((entries + ENDING).as_bytes())
    }
}
