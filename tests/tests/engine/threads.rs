//! Threads share one engine's native code.

use hathi::{JitMode, Script};
use hathi_tests::engine;

#[test]
fn a_function_is_compiled_once_and_run_by_eight_threads() {
    let (engine, script) =
        (engine(JitMode::Warm), Script::statements("shared.php", "function twice($n) { return $n + $n; }"));
    let call_with_ints = |php: &mut hathi::Context| {
        php.run::<()>(&script)?;
        (0..100).try_for_each(|n| php.call("twice", (n,)).map(|result: i64| assert_eq!(result, 2 * n)))
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| engine.vm().request().scope(call_with_ints).unwrap());
        }
    });
    let compiled = engine.jit_stats();
    assert_eq!((compiled.functions_compiled, compiled.side_exits), (1, 0));
}

/// A new thread's very first call fails a guard, which only native code has.
#[test]
fn each_new_thread_starts_in_native_code() {
    let engine = engine(JitMode::Warm);
    let branches: String = (1..=8).map(|thread| format!("if ($n === {thread}) {{ return -{thread}; }}")).collect();
    let script = Script::statements("shared.php", format!("function pick($n) {{ {branches} return 0; }}"));
    let pick = |n: i64, times| {
        engine.vm().request().scope(|php| {
            php.run::<()>(&script)?;
            (0..times).try_for_each(|_| php.call("pick", (n,)).map(|result: i64| assert_eq!(result, -n)))
        })
    };
    pick(0, 3).unwrap();
    std::thread::scope(|scope| (1..=8).for_each(|thread| drop(scope.spawn(move || pick(thread, 1).unwrap()))));
    let stats = engine.jit_stats();
    assert_eq!((stats.functions_compiled, stats.side_exits), (1, 8));
}
