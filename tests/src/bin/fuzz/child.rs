//! The process that runs the programs, so that a crash is one more outcome to compare and shrink. It lives until it
//! crashes, since starting one costs a third of a run. Each program gets an engine of its own.

use hathi::{Engine, JitMode, JitRegions, Limits, Script};
use hathi_tests::STACK_BYTES;
use std::error::Error;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

pub const LIMITS: Limits = Limits { memory: Some(32 << 20), time: None, output: Some(4 << 20) };
/// Of processor time, so that a busy machine makes no difference.
const SECONDS: &str = "20";
/// After this many seconds, the engine has failed to keep its own limit. They are waited one by one, so that a pause of
/// the whole process counts as one.
const PATIENCE: u32 = 120;

/// Starts the part of an outcome that only Hathi's modes can agree on.
pub const FIGURES: &str = "\nJobs failed: ";
pub const IN_USE: &str = " bytes in use";

/// Lets go of all that a program can hold, so that what stays has leaked. The first real call of `count()` looks up a
/// constant, which takes memory, and a mode may have got by without one.
const CLEAN_UP: &str = "foreach (array_keys($statics ?? []) as $name) { $statics[$name] = null; }
    foreach (['count', 'table'] as $name) { if (property_exists('P', $name)) { P::$$name = null; } }
    foreach (array_keys($GLOBALS) as $name) { unset($GLOBALS[$name]); } unset($name);
    array_map('count', [[]]); gc_collect_cycles(); gc_collect_cycles(); gc_mem_caches(); return memory_get_usage();";

fn send(pipe: &mut impl Write, message: &[u8]) -> io::Result<()> {
    pipe.write_all(&[&message.len().to_ne_bytes(), message].concat())?;
    pipe.flush()
}

fn receive(pipe: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; _];
    pipe.read_exact(&mut length)?;
    let mut message = vec![0; usize::from_ne_bytes(length)];
    pipe.read_exact(&mut message).map(|()| message)
}

/// Started when it is first needed, and again after a crash.
#[derive(Default)]
pub struct Child(Option<std::process::Child>);

impl Child {
    /// What the program prints, or how the process died.
    pub fn run(&mut self, mode: &str, source: &str) -> io::Result<Vec<u8>> {
        let mut process = match self.0.take() {
            Some(process) => process,
            None => (Command::new(std::env::current_exe()?).arg("--child"))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?,
        };
        let (input, output) = process.stdin.as_mut().zip(process.stdout.as_mut()).expect("they are piped");
        let sent = [mode, source].iter().try_for_each(|message| send(input, message.as_bytes()));
        if let Ok(outcome) = sent.and_then(|()| receive(output)) {
            self.0 = Some(process);
            return Ok(outcome);
        }
        let ended = process.wait_with_output()?;
        Ok([ended.stderr.trim_ascii(), b" ", ended.status.to_string().as_bytes()].concat())
    }
}

/// The child's side of [`Child::run`]. It ends with its input.
pub fn serve() -> Result<(), Box<dyn Error>> {
    std::panic::set_hook(Box::new(|panic| {
        eprint!("{}", panic.to_string().replace('\n', " "));
        std::process::abort()
    }));
    let (sources, programs) = mpsc::channel::<(Engine, Vec<u8>)>();
    let (sender, outcomes) = mpsc::channel();
    let work = move || programs.iter().try_for_each(|(engine, source)| sender.send(outcome(engine, source)));
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
    while let Ok(mode) = receive(&mut io::stdin()) {
        sources.send((engine(str::from_utf8(&mode)?)?, receive(&mut io::stdin())?))?;
        let outcome = (0..PATIENCE).find_map(|_| outcomes.recv_timeout(Duration::from_secs(1)).ok());
        send(&mut io::stdout(), &outcome.ok_or("the program hangs")?)?;
    }
    Ok(())
}

fn engine(mode: &str) -> Result<Engine, Box<dyn Error>> {
    let regions = if mode == "trace" { JitRegions::Traces } else { JitRegions::Auto };
    let mode = match mode.split_once(':') {
        Some(("exits", seed)) => JitMode::Exits { seed: seed.parse()? },
        None if mode == "off" => JitMode::Off,
        None if mode == "eager" => JitMode::Eager,
        None if mode == "warm" || mode == "trace" => JitMode::Warm,
        _ => return Err("expected off, eager, warm, trace or exits:SEED".into()),
    };
    let builder = Engine::builder().limits(LIMITS).ini("display_errors", "1").ini("max_execution_time", SECONDS);
    Ok(builder.jit(mode).jit_regions(regions).build()?)
}

fn outcome(engine: Engine, source: Vec<u8>) -> Vec<u8> {
    let (mut output, mut memory) = (Vec::new(), 0i64);
    _ = engine.vm().request().output(&mut output).main(|php| {
        php.run::<()>(&Script::new("Standard input code", source))?;
        php.eval(CLEAN_UP).map(|bytes| memory = bytes)
    });
    output.extend(format!("{FIGURES}{}\n{memory}{IN_USE}\n", engine.jit_stats().jobs_failed).bytes());
    output
}
