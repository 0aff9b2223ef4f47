//! What the end-to-end tests and the stress run share.

use hathi::{Engine, JitMode, Script};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The stack of a thread that runs PHP, which is what a process's main thread usually has.
pub const STACK_BYTES: usize = 8 << 20;

/// Runs `work` on a thread with such a stack.
pub fn on_script_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
    let outcome = std::thread::scope(|scope| builder.spawn_scoped(scope, work).expect("a thread can start").join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// An engine that runs scripts as the command line does.
pub fn engine(mode: JitMode) -> Engine {
    Engine::builder().trusted().jit(mode).build().expect("nothing is declared")
}

/// What a script prints in a fresh request on the calling thread.
pub fn output_of(engine: &Engine, script: &Script) -> String {
    let mut output = Vec::new();
    // A script that fails has printed why.
    _ = engine.vm().request().output(&mut output).log(std::io::sink()).run(script);
    String::from_utf8_lossy(&output).into_owned()
}

/// Waits for something that another thread is bound to do.
#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::yield_now();
    }
}

/// The PHP programs in the folders of `php`. Each has what it must print beside it, in a `.out` file.
pub fn programs() -> Vec<PathBuf> {
    let entries = |folder: &Path| {
        let entries = std::fs::read_dir(folder).expect("the folder is checked in");
        entries.map(|entry| entry.expect("the folder is readable").path()).collect::<Vec<_>>()
    };
    let areas = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("php"));
    let mut programs: Vec<_> = areas.iter().flat_map(|area| entries(area)).collect();
    programs.retain(|path| path.extension().is_some_and(|extension| extension == "php"));
    programs.sort();
    programs
}
