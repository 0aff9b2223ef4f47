//! The `hathi` command.

use hathi::{Engine, Script};
use lexopt::prelude::*;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Default)]
struct Command {
    settings: Vec<(String, String)>,
    /// The script, then its arguments.
    arguments: Vec<OsString>,
}

fn parse_command() -> Result<Command, lexopt::Error> {
    let (mut command, mut parser) = (Command::default(), lexopt::Parser::from_env());
    while let Some(argument) = parser.next()? {
        match argument {
            Short('n') => {}
            Short('d') => {
                let setting = parser.value()?.string()?;
                let (name, value) = setting.split_once('=').unwrap_or((&setting, "1"));
                command.settings.push((name.into(), value.into()));
            }
            Long("jit" | "jit-test" | "jit-stats") => drop(parser.value()?),
            Value(script) => command.arguments.extend([script].into_iter().chain(parser.raw_args()?)),
            _ => return Err(argument.unexpected()),
        }
    }
    if command.arguments.is_empty() { Err("no script given".into()) } else { Ok(command) }
}

fn run(command: &Command) -> u8 {
    let Ok(script) = Script::read(&command.arguments[0]) else {
        println!("Could not open input file: {}", command.arguments[0].display());
        return 1;
    };
    let builder = command.settings.iter().fold(Engine::builder().trusted(), |builder, (k, v)| builder.ini(k, v));
    let arguments = command.arguments.iter().map(|argument| argument.as_bytes());
    let run = |engine: Engine| engine.vm().request().output(std::io::stdout()).arguments(arguments).run(&script);
    builder.build().and_then(run).unwrap_or(255)
}

fn main() {
    let status = parse_command().map(|command| run(&command)).unwrap_or_else(|error| {
        eprintln!("hathi: {error}");
        1
    });
    std::process::exit(status.into());
}
