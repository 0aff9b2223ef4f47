//! Native code is held to a budget, and freed when no VM is in it.

use hathi::{Builder, Engine, JitMode, Script};
use hathi_tests::{output_of, wait_until};
use std::ops::Range;

/// Too little for two regions.
fn cramped() -> Builder {
    Engine::builder().jit(JitMode::Warm).code_memory_size(1)
}

/// Declares and heats a function for each number.
fn heat(numbers: Range<usize>) -> String {
    numbers.map(|n| format!("function f{n}($x) {{ return $x + {n}; }} f{n}(1); f{n}(2); f{n}(3);")).collect()
}

fn run(engine: &Engine, source: impl Into<Vec<u8>>) -> String {
    output_of(engine, &Script::statements("code_memory.php", source))
}

#[test]
fn an_idle_vm_does_not_keep_evicted_code() {
    let engine = cramped().build().unwrap();
    let mut idle = engine.vm();
    idle.request().run(&Script::statements("idle.php", heat(0..1))).unwrap();
    let one_region = engine.jit_stats().code_bytes_live;
    run(&engine, heat(1..9));
    assert_eq!(engine.jit_stats().regions_evicted, 8);
    wait_until(|| engine.jit_stats().code_bytes_live < 2 * one_region);
}

#[test]
fn code_that_is_in_use_is_relinked_and_never_evicted() {
    let engine = Engine::builder().jit(JitMode::Warm).ini("opcache.jit_buffer_size", "64K").build().unwrap();
    let rounds: String = (0..60).map(|n| heat(n..n + 1) + "$sum = favourite($sum);").collect();
    assert_eq!(
        run(&engine, format!("function favourite($n) {{ return $n + 1; }} $sum = 0; {rounds} echo $sum;")),
        "60"
    );
    let stats = engine.jit_stats();
    assert_eq!(stats.functions_compiled, 61);
    assert!(stats.regions_evicted > 40 && stats.regions_relinked > 2, "{stats:?}");
}

#[test]
fn a_size_of_zero_turns_the_jit_off() {
    let engine = cramped().ini("opcache.jit_buffer_size", "0").build().unwrap();
    run(&engine, heat(0..3));
    assert_eq!(engine.jit_stats().functions_compiled, 0);
}

/// All is evicted while a fiber sleeps in native code.
#[test]
fn a_long_request_keeps_only_the_code_that_it_is_in() {
    let engine = cramped().build().unwrap();
    let source = format!(
        "function relay($then) {{ return $then() + 1; }}
         function sleeper($then) {{ return $then() + 2; }}
         function make_room() {{ {} }}
         for ($i = 0; $i < 3; $i++) {{ sleeper(time(...)); }}
         $sleeping = new Fiber(fn() => sleeper(Fiber::suspend(...)));
         $sleeping->start();
         $waiting = new Fiber(function () {{ make_room(); Fiber::suspend(); }});",
        heat(0..30)
    );
    engine
        .vm()
        .request()
        .scope(|php| {
            php.run::<()>(&Script::statements("long.php", source))?;
            php.eval::<()>("relay(time(...)); relay(time(...)); relay($GLOBALS['waiting']->start(...));")?;
            // Sleeping polls, which is when the VM looks at its stacks.
            wait_until(|| {
                php.call::<()>("usleep", (1,)).unwrap();
                let stats = engine.jit_stats();
                stats.code_bytes_freed > 2 * stats.code_bytes_live
            });
            let result: i64 =
                php.eval("$GLOBALS['sleeping']->resume(40); return $GLOBALS['sleeping']->getReturn();")?;
            assert_eq!(result, 42);
            Ok(())
        })
        .unwrap();
}

#[test]
fn replaced_code_is_freed() {
    let engine = Engine::builder().jit(JitMode::Warm).build().unwrap();
    run(&engine, "function half($n) { return $n / 2; } array_map('half', [2, 4, 6, 1.5, 1.5, 1.5, 1.5, 1.5]);");
    assert_eq!(engine.jit_stats().recompilations, 1);
    wait_until(|| engine.jit_stats().code_bytes_freed > 0);
}
