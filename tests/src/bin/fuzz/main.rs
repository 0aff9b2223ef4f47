//! The differential fuzzer: generated programs must do the same in each JIT mode as in the interpreter, and as on PHP.

mod child;
mod generate;
mod reference;
mod run;
mod tree;

use child::Child;
use lexopt::prelude::*;
use reference::Reference;
use run::{Processes, Runner};
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "\
Usage: fuzz [options]
  --seed <n>       The first program's seed (default: 0)
  --programs <n>   How many to try (default: 100)
  --seconds <n>    Start no program after this long
  --php <path>     Also compare with this PHP 8.5, which needs pcntl
  --no-jit         Compare with that only
  --out <folder>   Where failing programs go (default: target/fuzz)
  --no-shrink      Keep them as they were generated
  --print          Print the first program, and run nothing";

struct Options {
    seed: u64,
    programs: u64,
    time: Duration,
    php: Option<PathBuf>,
    tries_jit: bool,
    out: PathBuf,
    shrinks: bool,
}

enum Verdict {
    Same,
    /// The interpreter ran into a limit.
    Skipped,
    Differs,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let out = "target/fuzz".into();
    let mut options =
        Options { seed: 0, programs: 100, time: Duration::MAX, php: None, tries_jit: true, out, shrinks: true };
    let (mut parser, mut prints) = (lexopt::Parser::from_env(), false);
    while let Some(argument) = parser.next()? {
        match argument {
            Long("seed") => options.seed = parser.value()?.parse()?,
            Long("programs") => options.programs = parser.value()?.parse()?,
            Long("seconds") => options.time = Duration::from_secs(parser.value()?.parse()?),
            Long("php") => options.php = Some(parser.value()?.into()),
            Long("no-jit") => options.tries_jit = false,
            Long("out") => options.out = parser.value()?.into(),
            Long("no-shrink") => options.shrinks = false,
            Long("print") => prints = true,
            Long("child") => return child::serve().map(|()| ExitCode::SUCCESS),
            _ => {
                eprintln!("{}\n{USAGE}", argument.unexpected());
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    if prints {
        let runner = if options.php.is_some() { Runner::Php } else { Runner::Hathi("off".into()) };
        print!("{}", runner.source(&generate::program(options.seed).to_string()));
        return Ok(ExitCode::SUCCESS);
    }
    let php = options.php.as_deref().map(Reference::start).transpose()?;
    let (started, mut counts, mut processes) = (Instant::now(), [0; 3], Processes { hathi: Child::default(), php });
    for seed in (options.seed..).take(options.programs as usize).take_while(|_| started.elapsed() < options.time) {
        counts[check(&mut processes, seed, &options)? as usize] += 1;
    }
    let [same, skipped, differing] = counts;
    println!("{same} agreed, {skipped} hit a limit, {differing} differed");
    Ok(if differing == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(processes: &mut Processes, seed: u64, options: &Options) -> std::io::Result<Verdict> {
    let modes = ["warm".into(), format!("exits:{seed}"), "eager".into(), "trace".into()].map(Runner::Hathi);
    let verdict = if options.tries_jit { compare(processes, seed, &modes, options)? } else { Verdict::Same };
    match verdict {
        Verdict::Same if options.php.is_some() => compare(processes, seed, &[Runner::Php], options),
        _ => Ok(verdict),
    }
}

/// Compares runners of one kind with the interpreter.
fn compare(processes: &mut Processes, seed: u64, runners: &[Runner], options: &Options) -> std::io::Result<Verdict> {
    let (mut program, interpreter) = (generate::program(seed), Runner::Hathi("off".into()));
    let source = runners[0].source(&program.to_string());
    let interpreted = interpreter.run(processes, &source)?;
    if run::hit_a_limit(&interpreted) {
        return Ok(Verdict::Skipped);
    }
    for runner in runners {
        let Some(mut lines) = runner.difference(processes, &source, &interpreted)? else { continue };
        let was_fatal = interpreted.contains("Fatal error");
        // Shrinking removes assignments, and must not drift to a difference that this causes.
        let is_of_unset =
            |lines: &(String, String)| [&lines.0, &lines.1].iter().any(|line| line.contains("Undefined var"));
        let was_of_unset = is_of_unset(&lines);
        let mut still_fails = |text: &str| {
            let source = &runner.source(text);
            let is_sound =
                |outcome: &String| !run::hit_a_limit(outcome) && (was_fatal || !outcome.contains("Fatal error"));
            let interpreted = interpreter.run(processes, source).ok().filter(is_sound);
            let found = interpreted.and_then(|interpreted| runner.difference(processes, source, &interpreted).ok()?);
            found.filter(|found| was_of_unset || !is_of_unset(found)).map(|found| lines = found).is_some()
        };
        if options.shrinks {
            program.shrink(&mut still_fails);
        }
        let path = options.out.join(format!("{seed}.php"));
        std::fs::create_dir_all(&options.out)?;
        std::fs::write(&path, runner.source(&program.to_string()))?;
        let [expected, got] = [lines.0, lines.1].map(|line| line[line.len().saturating_sub(200)..].to_owned());
        println!(
            "seed {seed} differs in {runner:?}: {}\n  interpreted: {expected}\n  there:       {got}",
            path.display()
        );
        return Ok(Verdict::Differs);
    }
    Ok(Verdict::Same)
}
