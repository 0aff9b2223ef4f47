//! The layer that adds events up.

use crate::state::State;
use crate::summary::Summary;
use crate::{metrics, record, sampler};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

const SAMPLE_COLLECTION: Duration = Duration::from_millis(200);

/// Adds up the JIT's events, in bounded memory. Clones share what they know.
///
/// Its methods take the engine's own `counters`, which are `engine.jit_stats().fields()`.
#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

struct Shared {
    started: Instant,
    state: Mutex<State>,
    /// Set once, by `sample_cpu`. Relaxed: it publishes nothing.
    is_sampling: AtomicBool,
}

impl Shared {
    /// Samples are taken in first, while the code that they fell in is still known.
    fn with<T>(&self, use_state: impl FnOnce(&mut State, Duration) -> T) -> T {
        let (mut state, now) = (self.state.lock(), self.started.elapsed());
        if self.is_sampling.load(Relaxed) {
            sampler::drain(|address| state.add_sample(address, now));
        }
        use_state(&mut state, now)
    }
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new()
    }
}

impl Monitor {
    pub fn new() -> Self {
        Self(Arc::new(Shared { started: Instant::now(), state: Mutex::default(), is_sampling: false.into() }))
    }

    /// The layer to add to the process's subscriber. It has its own filter.
    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + Send + Sync + use<S> {
        let shared = self.0.clone();
        record::layer(Level::DEBUG, move |record| {
            sampler::ignore_this_thread();
            shared.with(|state, now| state.add(&record, now));
        })
    }

    /// Measures the share of CPU time in native code, on Linux. This takes the process's `SIGPROF` and profiling timer
    /// for good, so it is for one monitor, in a process with no other profiler.
    pub fn sample_cpu(&self) -> std::io::Result<()> {
        sampler::start()?;
        self.0.is_sampling.store(true, Relaxed);
        let shared = Arc::downgrade(&self.0);
        let collect = move || {
            sampler::ignore_this_thread();
            while shared.upgrade().map(|shared| shared.with(|_, _| ())).is_some() {
                std::thread::sleep(SAMPLE_COLLECTION);
            }
        };
        std::thread::Builder::new().name("hathi-sampler".into()).spawn(collect).map(drop)
    }

    pub fn summary(&self, counters: &[(&'static str, u64)]) -> Summary {
        self.0.with(|state, now| Summary::of(state, counters, now))
    }

    /// The figures for Prometheus, in the OpenMetrics text format.
    pub fn metrics(&self, counters: &[(&'static str, u64)]) -> String {
        self.0.with(|state, _| metrics::render(state, counters))
    }

    /// Whether an event has named this file.
    #[cfg(feature = "dashboard")]
    pub(crate) fn knows_file(&self, file: &str) -> bool {
        let state = self.0.state.lock();
        let places = state.regions.iter().map(|region| &region.place);
        places.chain(state.exits.values().map(|exit| &exit.place)).any(|place| place.file == file)
    }
}
