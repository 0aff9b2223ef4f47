//! Every program prints the same in every mode of the JIT.

use hathi::{Engine, JitMode, JitRegions, JitStats, Script};
use hathi_tests::{on_script_thread, output_of, programs};

/// Runs every program, and gives the JIT's figures for those that are about it.
fn run_all_as(regions: JitRegions, mode: JitMode) -> Vec<(String, JitStats)> {
    let run = move || {
        let mut figures = Vec::new();
        for path in programs() {
            let engine = Engine::builder().trusted().jit(mode).jit_regions(regions).build().unwrap();
            let expected = std::fs::read(path.with_extension("out")).unwrap();
            let output = output_of(&engine, &Script::read(&path).unwrap());
            assert_eq!(output, String::from_utf8_lossy(&expected), "{} in {mode:?}", path.display());
            assert_eq!(engine.jit_stats().jobs_failed, 0, "{} in {mode:?}", path.display());
            if path.parent().is_some_and(|area| area.ends_with("jit") || area.ends_with("hazards")) {
                figures.push((path.display().to_string(), engine.jit_stats()));
            }
        }
        assert!(figures.len() > 20);
        figures
    };
    on_script_thread(run)
}

fn run_all(mode: JitMode) -> Vec<(String, JitStats)> {
    run_all_as(JitRegions::Auto, mode)
}

#[test]
fn interpreted() {
    for (program, stats) in run_all(JitMode::Off) {
        assert_eq!(stats.functions_compiled, 0, "{program}");
    }
}

#[test]
fn compiled_in_the_background() {
    run_all(JitMode::Auto);
}

#[test]
fn with_stalled_workers() {
    for (program, stats) in run_all(JitMode::Stall) {
        assert_eq!(stats.functions_compiled, 0, "{program}");
    }
}

#[test]
fn compiled_at_first_use() {
    for (program, stats) in run_all(JitMode::Eager) {
        assert!(stats.functions_compiled > 0, "{program}");
    }
}

/// Only native code can exit, so an exit shows that it ran.
#[test]
fn compiled_with_feedback() {
    for (program, stats) in run_all(JitMode::Warm) {
        assert!(stats.functions_compiled > 0 && stats.side_exits > 0, "{program}: {stats:?}");
    }
}

#[test]
fn with_forced_exits() {
    for (program, stats) in run_all(JitMode::Exits { seed: 7 }) {
        assert!(stats.side_exits > 0, "{program}");
    }
}

#[test]
fn as_traces() {
    for (program, stats) in run_all_as(JitRegions::Traces, JitMode::Warm) {
        assert!(stats.traces_compiled > 0 && stats.functions_compiled == 0, "{program}: {stats:?}");
    }
}
