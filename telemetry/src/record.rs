//! The fields of an event, and the layer that hands them on.

use serde::Serialize;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// Longer names and reasons are cut.
const MOST_TEXT_BYTES: usize = 1024;

/// One event. A field that it lacks is zero, false or empty.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Record {
    pub name: &'static str,
    pub function: String,
    pub region: String,
    pub kind: String,
    pub file: String,
    pub reason: String,
    pub types: String,
    pub line: u64,
    pub op: u64,
    pub job: u64,
    pub worker: u64,
    pub workers: u64,
    pub generation: u64,
    pub trace: bool,
    pub inlined: u64,
    pub address: u64,
    pub bytes: u64,
    pub count: u64,
    pub waited_us: u64,
    pub compile_us: u64,
}

impl Record {
    /// The name of installed code, for `perf`.
    pub fn symbol(&self) -> String {
        format!("php:{}:{}{}", self.function, self.line, if self.trace { ":trace" } else { "" })
    }
}

impl Visit for Record {
    fn record_bool(&mut self, field: &Field, value: bool) {
        self.trace |= value && field.name() == "trace";
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        *match field.name() {
            "line" => &mut self.line,
            "op" => &mut self.op,
            "job" => &mut self.job,
            "worker" => &mut self.worker,
            "workers" => &mut self.workers,
            "inlined" => &mut self.inlined,
            "generation" => &mut self.generation,
            "address" => &mut self.address,
            "bytes" => &mut self.bytes,
            "count" => &mut self.count,
            "waited_us" => &mut self.waited_us,
            "compile_us" => &mut self.compile_us,
            _ => return,
        } = value;
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        let value = if value.is_empty() && matches!(field.name(), "function" | "region") { "{main}" } else { value };
        let text = match field.name() {
            "function" => &mut self.function,
            "region" => &mut self.region,
            "kind" => &mut self.kind,
            "file" => &mut self.file,
            "reason" => &mut self.reason,
            "types" => &mut self.types,
            _ => return,
        };
        // A name must not steer a terminal or start a line.
        *text = value[..value.floor_char_boundary(MOST_TEXT_BYTES)].replace(char::is_control, " ");
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

struct Reader<F>(F);

impl<S: Subscriber, F: Fn(Record) + 'static> Layer<S> for Reader<F> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut record = Record { name: event.metadata().name(), ..Record::default() };
        event.record(&mut record);
        self.0(record);
    }
}

/// A layer that reads the JIT's events down to a level, and leaves other layers' filters alone.
pub fn layer<S>(level: Level, read: impl Fn(Record) + Send + Sync + 'static) -> impl Layer<S> + Send + Sync
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    Reader(read).with_filter(filter(level))
}

pub fn filter(level: Level) -> Targets {
    Targets::new().with_target("hathi::jit", level)
}
