//! Traces are recorded through calls, grow by their side exits, and are given up if they keep aborting.

use hathi::{Builder, Engine, JitMode, JitRegions, JitStats, Script};
use hathi_tests::{output_of, wait_until};

fn tracing() -> Builder {
    Engine::builder().jit(JitMode::Warm).jit_regions(JitRegions::Traces)
}

fn run(builder: Builder, source: &str) -> (String, JitStats) {
    let engine = builder.build().unwrap();
    (output_of(&engine, &Script::statements("traces.php", source)), engine.jit_stats())
}

#[test]
fn a_trace_follows_calls_and_closures() {
    let source = "function apply($f, $x) { return $f($x); }
        $f = fn ($x) => $x * 2; for ($i = $sum = 0; $i < 100; $i++) $sum += apply($f, $i);
        echo $sum;";
    let (output, stats) = run(tracing(), source);
    assert_eq!((&*output, stats.functions_compiled), ("9900", 0));
    // The loop's trace takes in both calls, and that of `apply` one.
    assert!(stats.calls_inlined >= 3, "{stats:?}");
}

#[test]
fn recursion_is_followed_to_a_bound() {
    let (output, stats) =
        run(tracing(), "function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); } echo fib(15);");
    assert_eq!(output, "610");
    assert!(stats.traces_compiled > 0 && stats.calls_inlined > 0, "{stats:?}");
}

#[test]
fn a_side_trace_is_merged_into_its_root() {
    let source = "function step($i) { return $i < 50 ? 1 : 0.5; }
        function main() { for ($i = $sum = 0; $i < 1000; $i++) $sum += step($i); return $sum; }
        echo main();";
    let (output, stats) = run(tracing(), source);
    assert_eq!(output, "525");
    assert!(stats.side_traces_merged > 0 && (1..20).contains(&stats.side_exits), "{stats:?}");
}

#[test]
fn a_trace_that_keeps_aborting_is_blacklisted() {
    let [sooner, later] = [5000, 10_000].map(|runs| {
        let source = format!(
            "function fails() {{ throw new Exception; }}
            for ($i = $caught = 0; $i < {runs}; $i++) try {{ array_map('fails', [1]); }} catch (Exception) {{ $caught++; }}
            echo $caught;"
        );
        let (output, stats) = run(tracing(), &source);
        assert_eq!(output, runs.to_string());
        stats.traces_aborted
    });
    assert!(sooner >= 8 && later == sooner, "{sooner}, then {later}");
}

/// It needs the usual thresholds, under which the callee is profiled for long enough to meet every class.
#[test]
fn a_loop_is_traced_by_default_if_its_callee_is_shared() {
    let class = |n| format!("class C{n} {{ function get() {{ return {n}; }} }} $all[] = new C{n};");
    let source = (0..8).map(class).collect::<String>()
        + "function read($object) { return $object->get(); }
        for ($i = 0; $i < 64; $i++) read($all[$i % 8]);
        function main($c) { for ($i = $sum = 0; $i < 1000; $i++) $sum += read($c); return $sum; }
        echo main(new C7);";
    let script = Script::statements("traces.php", source);
    for (regions, is_traced) in [(JitRegions::Auto, true), (JitRegions::Functions, false)] {
        let engine = Engine::builder().jit_regions(regions).build().unwrap();
        wait_until(|| {
            assert_eq!(output_of(&engine, &script), "7000");
            let stats = engine.jit_stats();
            if is_traced { stats.traces_compiled > 0 } else { stats.functions_compiled >= 3 }
        });
        assert_eq!(engine.jit_stats().traces_compiled > 0, is_traced);
    }
}
