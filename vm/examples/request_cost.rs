//! Times a fresh request that calls one cached function, on one thread and then on two, and a new thread's first one.
//!
//! The PHP files that are named as arguments run first, to fill the engine's cache.

use hathi::{Engine, Result, Script};
use std::time::{Duration, Instant};

const REQUESTS: u32 = 500_000;
const SOURCE: &str = "<?php
    function after(int $number): int { return $number + 1; }
    function work(): int { for ($sum = $i = 0; $i < 1000000; $i++) $sum += $i % 7; return $sum; }";

fn serve(engine: &Engine, script: &Script) -> Result<()> {
    let mut vm = engine.vm();
    (0..REQUESTS).try_for_each(|number| {
        let next: u32 = vm.request().scope(|php| php.run::<()>(script).and_then(|()| php.call("after", (number,))))?;
        assert_eq!(next, number + 1);
        Ok(())
    })
}

/// The times of the first and the hundredth request of a new thread.
fn work_on_new_thread(engine: &Engine, script: &Script) -> Result<[Duration; 2]> {
    let work = || {
        let (mut vm, mut times) = (engine.vm(), Vec::new());
        for _ in 0..100 {
            let start = Instant::now();
            vm.request().scope(|php| php.run::<()>(script).and_then(|()| php.call::<i64>("work", ())))?;
            times.push(start.elapsed());
        }
        Ok([times[0], times[99]])
    };
    std::thread::scope(|scope| scope.spawn(work).join().expect("a worker panicked"))
}

fn main() -> Result<()> {
    let engine = Engine::builder().trusted().ini("include_path", ".:/usr/share/php").build()?;
    for file in std::env::args().skip(1) {
        assert_eq!(engine.vm().request().run(&engine.compile_file(&file)?)?, 0, "{file} failed");
    }
    println!("the cache holds {} KiB", engine.script_cache_used() >> 10);
    let script = engine.compile("after.php", SOURCE)?;
    for threads in [1, 2] {
        let start = Instant::now();
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(|| serve(&engine, &script))).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        })?;
        let rate = f64::from(REQUESTS * threads) / start.elapsed().as_secs_f64();
        println!("{threads} thread(s): {:.2?} a request, {rate:.0} a second", start.elapsed() / REQUESTS);
    }
    for code in ["cold", "hot"] {
        let [first, last] = work_on_new_thread(&engine, &script)?;
        println!("a new thread on {code} code: {first:.2?} for its first request, {last:.2?} for its hundredth");
    }
    Ok(())
}
