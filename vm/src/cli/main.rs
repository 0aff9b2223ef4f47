//! The `hathi` command. It uses only the crate's public API.

mod console;
mod ini;
mod jit;
mod options;
mod run;
mod server;
mod shell;

use hathi::{Builder, Engine};
use options::{Action, Options};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Why the command could not start. It is shown on standard error, and the status is 1.
type Failure = Box<dyn std::error::Error>;

/// The engine that every action runs on.
fn engine(options: &Options) -> Result<Engine, Failure> {
    let builder = Engine::builder().trusted();
    let builder = if matches!(options.action, Action::Serve(_)) { server::with_defaults(builder) } else { builder };
    let set = |builder: Builder, (name, value)| builder.ini(name, value);
    Ok(options.jit.configure(ini::settings(options)?.into_iter().fold(builder, set)).build()?)
}

fn perform(options: &Options) -> Result<u8, Failure> {
    let engine = engine(options)?;
    if let Some(obstacle) = engine.jit_obstacle() {
        eprintln!("hathi: the JIT is off, because {obstacle}. Pass --jit=off to leave out this note.");
    }
    let observers = options.jit.observe(&engine)?;
    let status = match &options.action {
        Action::Serve(address) => server::serve(&engine, address, options).map(|()| 0),
        _ => run::run(&engine, options),
    };
    options.jit.finish(engine, observers)?;
    status
}

fn main() {
    let status = Options::parse().and_then(|options| perform(&options)).unwrap_or_else(|failure| {
        eprintln!("{failure}");
        1
    });
    std::process::exit(status.into());
}
