//! The `hathi` command.

use hathi::runtime::vm::SourceKind;
use hathi::runtime::{Array, Image, Machine, Str};
use lexopt::prelude::*;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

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
    let script = &command.arguments[0];
    let Ok((path, source)) =
        std::fs::canonicalize(script).and_then(|path| std::fs::read(&path).map(|source| (path, source)))
    else {
        println!("Could not open input file: {}", script.display());
        return 1;
    };
    let machine = Machine::new(Arc::new(Image::new(None)));
    let request = machine.request(Box::new(std::io::stdout()), |vm| {
        vm.outermost(|vm| {
            vm.set_grants(hathi::runtime::vm::Grants::all());
            hathi_files::define_standard_streams(vm)?;
            for (name, value) in &command.settings {
                vm.set_ini(name.as_bytes(), Str::new(value))?;
            }
            let arguments: Array = command.arguments.iter().map(|argument| argument.as_bytes()).collect();
            *vm.global(&Str::new("argv")) = arguments.into();
            *vm.global(&Str::new("argc")) = command.arguments.len().into();
            let path = Str::new(path.as_os_str().as_bytes());
            vm.names.included.insert(path.clone(), ());
            let script = vm.compile(&source, &path, SourceKind::Main)?;
            vm.run_script(script, None).map(drop)
        });
        vm.finish();
        vm.exit_status
    });
    request.1
}

fn main() {
    let status = parse_command().map(|command| run(&command)).unwrap_or_else(|error| {
        eprintln!("hathi: {error}");
        1
    });
    std::process::exit(status.into());
}
