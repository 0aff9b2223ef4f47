//! The stress run: many VM threads on one engine, while files change, requests are cancelled, workers panic and stall,
//! the mailbox overflows and code is evicted. It fails on a wrong answer, a hang or a leak, or if a fault never came.

mod memory;
mod world;

use fastrand::Rng;
use hathi::JitRegions;
use hathi_tests::STACK_BYTES;
use lexopt::prelude::*;
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use world::{CODE_BUDGET, World};

type Res<T = ()> = Result<T, Box<dyn Error>>;

const USAGE: &str = "Usage: stress [--threads N] [--seconds S] [--seed K] [--jit auto|function|trace]";
const TICK: Duration = Duration::from_millis(10);
const TICKS_PER_EDIT: u32 = 25;
/// Whatever takes longer than this hangs.
const PATIENCE: Duration = Duration::from_secs(60);
/// A shorter run is still warming up in its second half, so its resident memory is only reported.
const STEADY_RUN: Duration = Duration::from_secs(120);
/// What may stay allocated once the engine is gone: the tables that all engines of a process share.
const SHARED_BYTES: usize = 1 << 20;

struct Options {
    threads: u64,
    time: Duration,
    seed: u64,
    regions: JitRegions,
}

fn options() -> Res<Options> {
    let (mut options, mut parser) = (
        Options { threads: 8, time: Duration::from_secs(10), seed: 0, regions: JitRegions::Auto },
        lexopt::Parser::from_env(),
    );
    while let Some(argument) = parser.next()? {
        match argument {
            Long("threads") => options.threads = parser.value()?.parse()?,
            Long("seconds") => options.time = Duration::from_secs(parser.value()?.parse()?),
            Long("seed") => options.seed = parser.value()?.parse()?,
            Long("jit") => {
                options.regions = match parser.value()?.string()?.as_str() {
                    "auto" => JitRegions::Auto,
                    "function" => JitRegions::Functions,
                    "trace" => JitRegions::Traces,
                    _ => return Err(USAGE.into()),
                }
            }
            _ => return Err(USAGE.into()),
        }
    }
    Ok(options)
}

/// A number from the kernel's report on this process.
fn process_status(field: &str) -> Res<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(value.ok_or("the kernel does not report that")?.parse()?)
}

fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) -> Res {
    let started = Instant::now();
    while !is_done() {
        if started.elapsed() > PATIENCE {
            return Err(format!("gave up waiting until {what}").into());
        }
        std::thread::sleep(TICK);
    }
    Ok(())
}

/// How often each thing happened. None may be zero.
fn happenings(world: &World) -> [(&'static str, u64); 13] {
    let (counts, jit) = (&world.counts, world.engine.jit_stats());
    [
        ("right answers", counts.answers.load(Relaxed)),
        ("files edited", counts.edits.load(Relaxed)),
        ("images replaced", counts.images.load(Relaxed)),
        ("requests cancelled", counts.cancellations.load(Relaxed)),
        ("worker panics", counts.panics.load(Relaxed)),
        ("worker stalls", counts.stalls.load(Relaxed)),
        ("jobs dropped", jit.jobs_dropped),
        ("regions compiled", jit.functions_compiled + jit.traces_compiled),
        ("regions recompiled", jit.recompilations),
        ("regions evicted", jit.regions_evicted),
        ("regions relinked", jit.regions_relinked),
        ("side exits", jit.side_exits),
        ("code bytes freed", jit.code_bytes_freed),
    ]
}

/// Sends requests until told to stop. `beat` is the second of the run at which the last one ended.
fn serve(world: &World, seed: u64, stops: &AtomicBool, beat: &AtomicU64, started: Instant) -> Result<(), String> {
    let (mut vm, mut random) = (world.engine.vm(), Rng::with_seed(seed));
    while !stops.load(Relaxed) {
        world.request(&mut vm, &mut random)?;
        beat.store(started.elapsed().as_secs(), Relaxed);
        if random.u16(..500) == 0 {
            vm = world.engine.vm();
        }
    }
    Ok(())
}

/// Gives the peak of resident memory in each quarter of the run, in KiB.
fn stress(world: &Arc<World>, options: &Options) -> Res<[u64; 4]> {
    let (started, stops, mut random) = (Instant::now(), Arc::<AtomicBool>::default(), Rng::with_seed(options.seed));
    let mut threads = Vec::new();
    for _ in 0..options.threads {
        let (world, stops, seed, beat) = (world.clone(), stops.clone(), random.u64(..), Arc::<AtomicU64>::default());
        let (own, thread) = (beat.clone(), std::thread::Builder::new().stack_size(STACK_BYTES));
        threads.push((thread.spawn(move || serve(&world, seed, &stops, &own, started))?, beat));
    }
    // On a busy machine, a short run goes on until each fault has had its turn.
    let is_missing = || happenings(world).iter().any(|&(_, count)| count == 0);
    let is_due = || started.elapsed() < options.time || is_missing() && started.elapsed() < options.time + PATIENCE;
    let (mut peaks, mut cached) = ([0; 4], 0);
    while is_due() && !threads.iter().any(|(thread, _)| thread.is_finished()) {
        std::thread::sleep(TICK);
        world.cancel_the_endless();
        if random.u32(..TICKS_PER_EDIT) == 0 {
            world.edit_a_file(&mut random)?;
            if memory::code_mappings()?.iter().any(|permissions| permissions.contains('w')) {
                return Err("code is writable".into());
            }
        }
        let before = std::mem::replace(&mut cached, world.engine.script_cache_used());
        world.counts.images.fetch_add((cached < before).into(), Relaxed);
        if threads.iter().any(|(_, beat)| started.elapsed().as_secs() > beat.load(Relaxed) + PATIENCE.as_secs()) {
            return Err("a request hangs".into());
        }
        let peak = &mut peaks[((4.0 * started.elapsed().div_duration_f64(options.time)) as usize).min(3)];
        *peak = process_status("VmRSS:")?.max(*peak);
    }
    stops.store(true, Relaxed);
    wait_until("every request has ended", || {
        world.cancel_the_endless();
        threads.iter().all(|(thread, _)| thread.is_finished())
    })?;
    threads.into_iter().try_for_each(|(thread, _)| thread.join().unwrap_or(Err("a VM thread panicked".into())))?;
    Ok(peaks)
}

fn run() -> Res {
    let (options, threads_before) = (options()?, process_status("Threads:")?);
    // An emulator maps a page of code of its own.
    let mappings_before = memory::code_mappings()?.len();
    let world = Arc::new(World::new(options.seed, options.regions)?);
    let peaks = stress(&world, &options)?;
    let (happenings, failed) = (happenings(&world), world.engine.jit_stats().jobs_failed);
    happenings.iter().for_each(|(name, count)| println!("{name:<20}{count:>12}"));
    println!("peak resident KiB in each quarter: {peaks:?}");
    if let Some((name, _)) = happenings.iter().find(|&&(_, count)| count == 0) {
        return Err(format!("there were no {name}").into());
    }
    if failed > world.counts.panics.load(Relaxed) {
        return Err("a job failed by itself".into());
    }
    if options.time >= STEADY_RUN && peaks[3] > peaks[1].max(peaks[2]) * 11 / 10 {
        return Err("memory keeps growing".into());
    }
    wait_until("retired code is freed", || world.engine.jit_stats().code_bytes_live <= CODE_BUDGET as u64)?;
    let dropping = std::thread::spawn(move || drop(world));
    wait_until("the engine is dropped", || dropping.is_finished())?;
    wait_until("the engine's threads have ended", || {
        process_status("Threads:").is_ok_and(|count| count == threads_before)
    })?;
    let (bytes, mappings) = (memory::allocated_bytes(), memory::code_mappings()?.len() - mappings_before);
    println!("left after dropping the engine: {bytes} bytes, {mappings} code mappings");
    if bytes > SHARED_BYTES || mappings > 0 { Err("the engine has leaked".into()) } else { Ok(()) }
}

fn main() {
    if let Err(error) = run() {
        eprintln!("stress: {error}");
        std::process::exit(1);
    }
}
