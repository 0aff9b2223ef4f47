//! PHP's settings and functions for its JIT steer this one.

use hathi::{Builder, Engine, JitMode, JitStats, Script};
use hathi_tests::{output_of, wait_until};

const THREE_FUNCTIONS: &str = "function a() {} function b() {} function c() {} a(); a(); b(); b(); c(); c();";

fn warm() -> Builder {
    Engine::builder().jit(JitMode::Warm)
}

fn run(builder: Builder, source: &str) -> (String, JitStats) {
    let engine = builder.build().unwrap();
    (output_of(&engine, &Script::statements("knobs.php", source)), engine.jit_stats())
}

#[test]
fn the_jit_can_be_disabled() {
    let source = format!("{THREE_FUNCTIONS} echo json_encode(opcache_get_status()['jit']['on']);");
    for (setting, is_on, compiled) in [("tracing", "true", 3), ("Disable", "false", 0)] {
        let (output, stats) = run(warm().ini("opcache.jit", setting), &source);
        assert_eq!((&*output, stats.functions_compiled), (is_on, compiled));
    }
}

#[test]
fn the_bisect_limit_stops_compiling() {
    let (_, stats) = run(warm().ini("opcache.jit_bisect_limit", "2"), THREE_FUNCTIONS);
    assert_eq!((stats.functions_compiled, stats.jobs_failed), (2, 1));
}

#[test]
fn a_lower_threshold_compiles_sooner() {
    let engine = Engine::builder().ini("opcache.jit_hot_func", "2").build().unwrap();
    output_of(&engine, &Script::statements("knobs.php", THREE_FUNCTIONS));
    wait_until(|| engine.jit_stats().functions_compiled > 0);
}

#[test]
fn a_blacklisted_function_stays_interpreted() {
    let (_, stats) = run(warm(), &format!("opcache_jit_blacklist(b(...)); {THREE_FUNCTIONS}"));
    assert_eq!(stats.functions_compiled, 2);
}

#[test]
fn the_status_shows_code_memory() {
    let source = format!(
        "{THREE_FUNCTIONS} $jit = opcache_get_status()['jit']; echo $jit['buffer_size'] - $jit['buffer_free'];"
    );
    let (output, stats) = run(warm(), &source);
    assert_eq!((output, stats.functions_compiled), (stats.code_bytes_live.to_string(), 3));
}
