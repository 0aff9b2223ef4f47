//! The figures in the OpenMetrics text format. No label holds a name from a script, so the series are few.

use crate::region::Region;
use crate::state::State;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

pub fn render(state: &State, counters: &[(&'static str, u64)]) -> String {
    let mut registry = Registry::with_prefix("hathi_jit");
    for &(name, value) in counters {
        let help = format!("The engine's figure of {}", name.replace('_', " "));
        match name.ends_with("_live") {
            true => registry.register(name, help, ConstGauge::new(value as i64)),
            false => registry.register(name, help, ConstCounter::new(value)),
        }
    }
    let totals = &state.totals;
    for (name, help, value) in [
        ("jobs_stale", "Jobs whose regions went cold while they waited", totals.stale),
        ("events_untracked", "Events that found their table full", totals.untracked),
        ("cpu_samples", "Samples of CPU time", totals.samples),
        ("cpu_samples_native", "Samples of CPU time that fell in native code", totals.native_samples),
    ] {
        registry.register(name, help, ConstCounter::new(value));
    }
    registry.register("queue_depth", "Jobs that wait for a worker", ConstGauge::new(state.waiting.len() as i64));
    registry.register("code_bytes_retired", "Code yet to be freed", ConstGauge::new(totals.retired_bytes as i64));
    registry.register("wait_seconds", "From hot to compiling", state.waits.clone());
    registry.register("compile_seconds", "From compiling to installed", state.compile_times.clone());
    let exits = Family::<[(&str, String); 1], Counter>::default();
    for (reason, &count) in &state.exits_by_reason {
        exits.get_or_create(&[("reason", reason.clone())]).inc_by(count);
    }
    registry.register("reported_exits", "A lower bound of the failed guards", exits);
    let interpreted = state.regions.iter().filter_map(Region::why_interpreted).count() as i64;
    registry.register("regions_interpreted", "Hot regions without native code", ConstGauge::new(interpreted));
    let busy = Family::<[(&str, u64); 1], Counter<f64>>::default();
    for (number, worker) in (1..).zip(&state.workers.0) {
        busy.get_or_create(&[("worker", number)]).inc_by(worker.busy_us as f64 / 1e6);
    }
    registry.register("worker_busy_seconds", "The time of each worker's finished jobs", busy);
    let mut text = String::new();
    encode(&mut text, &registry).expect("a string takes any text");
    text
}
