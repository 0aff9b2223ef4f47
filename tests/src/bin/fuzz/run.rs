//! Running a program in a process of its own, so that a crash is one more outcome to compare and shrink.

use hathi::{Engine, JitMode, JitRegions, Limits, Script};
use hathi_tests::STACK_BYTES;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

const LIMITS: Limits = Limits { memory: Some(32 << 20), time: Some(Duration::from_secs(20)), output: Some(4 << 20) };
/// After this, the engine has failed to keep its own limit.
const PATIENCE: Duration = Duration::from_secs(60);

/// Starts the part that only Hathi's modes can agree on.
const FIGURES: &str = "\nJobs failed: ";
const IN_USE: &str = " bytes in use";

/// Lets go of all that a program can hold, so that what stays has leaked. The first real call of `count()` looks up a
/// constant, which takes memory, and a mode may have got by without one.
const CLEAN_UP: &str = "foreach (array_keys($statics ?? []) as $name) { $statics[$name] = null; }
    if (property_exists('P', 'table')) { P::$table = null; }
    foreach (array_keys($GLOBALS) as $name) { unset($GLOBALS[$name]); } unset($name);
    array_map('count', [[]]); gc_collect_cycles(); gc_collect_cycles(); gc_mem_caches(); return memory_get_usage();";

#[derive(Clone, Debug)]
pub enum Runner {
    /// In the mode that `--run` names.
    Hathi(String),
    Php(PathBuf),
}

impl Runner {
    /// All that the program prints, and how its process ended.
    pub fn run(&self, source: &str) -> io::Result<String> {
        let (program, arguments) = match self {
            Self::Hathi(mode) => (std::env::current_exe()?, vec!["--run", mode]),
            Self::Php(path) => (path.clone(), vec!["-n", "-dmemory_limit=64M", "-dmax_execution_time=20"]),
        };
        let mut command = Command::new(program);
        let mut child =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        child.stdin.take().expect("it is piped").write_all(source.as_bytes())?;
        let ended = child.wait_with_output()?;
        let [output, errors] =
            [&ended.stdout, &ended.stderr].map(|bytes| bytes.escape_ascii().to_string().replace("\\n", "\n"));
        let crash = if ended.status.code().is_none() { ended.status.to_string() } else { String::new() };
        Ok(output + &errors + &crash)
    }

    /// The first line on which its outcome is not what the interpreter's calls for, as each has it.
    pub fn difference(&self, source: &str, interpreted: &str) -> io::Result<Option<(String, String)>> {
        let outcome = self.run(source)?;
        let expected = match self {
            Self::Hathi(_) => interpreted,
            Self::Php(_) => interpreted.rsplit_once(FIGURES).map_or(interpreted, |(output, _)| output),
        };
        // Native code may do without some memory, but must not leave more behind.
        let bytes = |line: &str| line.strip_suffix(IN_USE)?.parse::<u64>().ok();
        let agree = |expected: &str, got: &str| expected == got || bytes(got).is_some() && bytes(got) < bytes(expected);
        let [expected, got] = [expected, &outcome].map(|text| text.split('\n').chain(["(the end)"]));
        Ok(expected.zip(got).find(|(expected, got)| !agree(expected, got)).map(|(a, b)| (a.into(), b.into())))
    }
}

/// Whether a program ran into a limit, which each mode may reach at another point.
pub fn hit_a_limit(outcome: &str) -> bool {
    ["Allowed memory size", "Maximum execution time", "Maximum call stack"].iter().any(|text| outcome.contains(text))
        || LIMITS.output.is_some_and(|limit| outcome.len() >= limit)
}

/// Runs the program on standard input.
pub fn serve(mode: &str) -> Result<(), Box<dyn std::error::Error>> {
    let regions = if mode == "trace" { JitRegions::Traces } else { JitRegions::Auto };
    let mode = match mode.split_once(':') {
        Some(("exits", seed)) => JitMode::Exits { seed: seed.parse()? },
        None if mode == "off" => JitMode::Off,
        None if mode == "eager" => JitMode::Eager,
        None if mode == "warm" || mode == "trace" => JitMode::Warm,
        _ => return Err("expected off, eager, warm, trace or exits:SEED".into()),
    };
    let mut source = Vec::new();
    io::stdin().read_to_end(&mut source)?;
    let engine = Engine::builder().limits(LIMITS).ini("display_errors", "1").jit(mode).jit_regions(regions).build()?;
    let work = move || {
        let mut memory = 0i64;
        _ = engine.vm().request().output(io::stdout()).main(|php| {
            php.run::<()>(&Script::new("Standard input code", source))?;
            php.eval(CLEAN_UP).map(|bytes| memory = bytes)
        });
        println!("{FIGURES}{}\n{memory}{IN_USE}", engine.jit_stats().jobs_failed);
        std::process::exit(0)
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn::<_, ()>(work)?;
    std::thread::sleep(PATIENCE);
    Err("the program hangs".into())
}
