//! Times fresh requests that call one cached function: on one thread, on two, and on a thread that has just started.
//!
//! The PHP files that are named as arguments run first, to fill the engine's cache.

use hathi::{Engine, Grants, Result, Script, Vm};
use std::time::{Duration, Instant};

const SOURCE: &str = "<?php
    function little(): int { return 1; }
    function loop(): int { for ($sum = $i = 0; $i < 1000000; $i++) $sum += $i % 7; return $sum; }";

/// The mean time of some requests.
fn time(vm: &mut Vm, script: &Script, function: &str, requests: u32) -> Result<Duration> {
    let start = Instant::now();
    for _ in 0..requests {
        let answer: i64 = vm.request().scope(|php| php.run::<()>(script).and_then(|()| php.call(function, ())))?;
        assert!(answer > 0);
    }
    Ok(start.elapsed() / requests)
}

/// The longest of the times that so many new threads give.
fn on_threads(count: u32, engine: &Engine, work: impl Fn(&mut Vm) -> Result<Duration> + Sync) -> Result<Duration> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(|| work(&mut engine.vm()))).collect();
        let mut times = threads.into_iter().map(|thread| thread.join().expect("a thread panicked"));
        times.try_fold(Duration::ZERO, |longest, time| Ok(longest.max(time?)))
    })
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::builder().ini("include_path", ".:/usr/share/php").build()?;
    for file in std::env::args().skip(1) {
        let status = engine.vm().request().grants(Grants::default().read("/")?).run(&engine.compile_file(&file)?)?;
        assert_eq!(status, 0, "{file} failed");
    }
    println!("the cache holds {} KiB", engine.script_cache_used() >> 10);
    let script = engine.compile("timed.php", SOURCE)?;
    let first_request = || on_threads(1, &engine, |vm| time(vm, &script, "loop", 1));
    println!("loop(), cold, on a new thread: {:.2?}", first_request()?);
    for (function, requests) in [("little", 500_000), ("loop", 2_000)] {
        let [one, two] = [1, 2].map(|count| on_threads(count, &engine, |vm| time(vm, &script, function, requests)));
        let (one, two) = (one?, two?);
        println!("{function}(), warm: {one:.2?}; two threads serve {:.2}x as many", 2.0 * one.div_duration_f64(two));
    }
    println!("loop(), warm, on a new thread: {:.2?}", first_request()?);
    Ok(())
}
