//! Races scheduled by hand: a job is held just before it installs, the world changes, and the job is released.

use hathi::{Builder, Canceller, Engine, ErrorKind, Script};
use hathi_tests::{output_of, wait_until};
use std::sync::{Arc, Barrier, Once};

/// Holds the first job of a function.
#[derive(Clone)]
struct Gate {
    is_holding: Arc<Once>,
    release: Arc<Barrier>,
}

impl Gate {
    fn on(function: &'static str) -> (Self, Builder) {
        let gate = Self { is_holding: Arc::new(Once::new()), release: Arc::new(Barrier::new(2)) };
        let held = gate.clone();
        let builder = Engine::builder().jit_workers(1).before_jit_install(move |name| {
            if name == function && !held.is_holding.is_completed() {
                held.is_holding.call_once(|| ());
                held.release.wait();
            }
        });
        (gate, builder)
    }

    /// Runs the script until the job is held.
    fn heat(&self, engine: &Engine, script: &Script, expected: &str) {
        while !self.is_holding.is_completed() {
            assert_eq!(output_of(engine, script), expected);
        }
    }

    fn install(&self, engine: &Engine) {
        let before = engine.jit_stats().functions_compiled;
        self.release.wait();
        wait_until(|| engine.jit_stats().functions_compiled > before);
    }
}

fn script(source: &str) -> Script {
    Script::statements("race.php", source)
}

#[test]
fn code_compiled_for_one_meaning_of_a_name_meets_another() {
    let (gate, builder) = Gate::on("scaled");
    let engine = builder.build().unwrap();
    let with = |unit: &str| {
        script(&format!(
            "{unit} eval('function scaled($n) {{ return unit() * $n + BASE; }}');
             echo array_sum(array_map('scaled', range(1, 200)));"
        ))
    };
    let (first, second) = (
        with("const BASE = 0; function unit() { return 1; }"),
        with("const BASE = 0.5; function unit() { return 2; }"),
    );
    gate.heat(&engine, &first, "20100");
    assert_eq!(output_of(&engine, &second), "40300");
    gate.install(&engine);
    wait_until(|| {
        assert_eq!(output_of(&engine, &second), "40300");
        engine.jit_stats().side_exits > 0
    });
    assert_eq!(output_of(&engine, &first), "20100");
}

#[test]
fn a_running_loop_changes_its_types_before_its_code_arrives() {
    let (gate, builder) = Gate::on("spin");
    let (held, released) = (gate.clone(), gate.clone());
    let engine = builder
        .function("is_held(): bool", move |_, ()| Ok(held.is_holding.is_completed()))
        .function("release(): void", move |_, ()| Ok(_ = released.release.wait()))
        .build()
        .unwrap();
    let source = "function spin() {
        for ($step = 1, $sum = 0, $rounds = 0; $rounds++ < 1000 || !is_held() || is_int($step) && $step = '2';) {
            if (is_string($step)) { $sum = $step = 0.5; release(); for ($i = 0; $i < 100000; $i++) { $sum += $step; } }
            else if (is_int($step)) { $sum += $step; }
        }
        return $sum;
    } echo spin();";
    assert_eq!(output_of(&engine, &script(source)), "50000.5");
    wait_until(|| engine.jit_stats().functions_compiled > 0);
}

const HOT: &str = "function twice($n) { return 2 * $n; } echo array_sum(array_map('twice', range(1, 200)));";

#[test]
fn a_job_outlives_the_cancelled_request_that_made_it() {
    let ((gate, builder), canceller) = (Gate::on("twice"), Canceller::default());
    let engine = builder.build().unwrap();
    let endless = script("function twice($n) { return 2 * $n; } again: array_map('twice', range(1, 200)); goto again;");
    std::thread::scope(|scope| {
        let request = scope.spawn(|| engine.vm().request().cancelled_by(&canceller).run(&endless).unwrap_err().kind());
        gate.is_holding.wait();
        canceller.cancel();
        assert_eq!(request.join().unwrap(), ErrorKind::Cancelled);
    });
    gate.install(&engine);
    assert_eq!(output_of(&engine, &script(HOT)), "40200");
}

#[test]
fn dropping_an_engine_waits_for_its_job_and_ends_its_workers() {
    let (gate, builder) = Gate::on("twice");
    let engine = builder.build().unwrap();
    gate.heat(&engine, &script(HOT), "40200");
    let dropping = std::thread::spawn(move || drop(engine));
    assert!(!dropping.is_finished());
    gate.release.wait();
    dropping.join().unwrap();
    assert_eq!(Arc::strong_count(&gate.release), 1, "the service still has its hook");
}
