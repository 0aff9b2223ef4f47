//! `proc_open()`, and the functions that take what it gives.

use super::shell::{command, shell_command};
use super::wait_for_exit;
use crate::report::{checked, fail, resource_state};
use crate::sources::plain::Plain;
use crate::stream::{Opened, Source, Stream};
use crate::wrappers::{self, Options};
use command_fds::{CommandFdExt, FdMapping};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::path_of;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::cell::RefCell;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::rc::Rc;

struct Process {
    child: RefCell<Child>,
    command: Str,
    pipes: Vec<Opened>,
}

impl Drop for Process {
    fn drop(&mut self) {
        self.pipes.iter().for_each(|pipe| pipe.resource.close());
        _ = self.child.get_mut().try_wait();
    }
}

/// One of the child's descriptors, and our end of it with its mode.
struct Channel {
    number: i32,
    theirs: OwnedFd,
    ours: Option<(OwnedFd, &'static str)>,
}

type Ends = (OwnedFd, Option<(OwnedFd, &'static str)>);

fn descriptor_of(vm: &mut Vm, stream: &Stream) -> Res<Option<Ends>> {
    match stream.source.descriptor(vm, false)? {
        Some(descriptor) => Ok(Some((descriptor, None))),
        None => {
            fail(vm, format_args!("Cannot represent a stream of type {} as a File Descriptor", stream.source.label()))
        }
    }
}

fn redirect(vm: &mut Vm, target: Option<Value>, earlier: &[Channel]) -> Res<Option<Ends>> {
    let target = target.ok_or_else(|| vm.throw("ValueError", "Missing redirection target"))?;
    let wrong_type = |vm: &mut Vm| {
        vm.type_error(format_args!("Redirection target must be of type int, {} given", target.given_name()))
    };
    let number = target.as_int().ok_or_else(|| wrong_type(vm))?;
    let descriptor = match earlier.iter().find(|channel| i64::from(channel.number) == number) {
        Some(channel) => channel.theirs.try_clone().ok(),
        None if number == 1 || number == 2 => Plain::standard(number as u8).descriptor(vm, false)?,
        None => return fail(vm, format_args!("Redirection target {number} not found")),
    };
    Ok(descriptor.map(|descriptor| (descriptor, None)))
}

/// Warns if it fails. All of a child's `pty` descriptors share one terminal.
fn open_ends(
    vm: &mut Vm,
    spec: &Array,
    earlier: &[Channel],
    terminal: &mut Option<nix::pty::OpenptyResult>,
) -> Res<Option<Ends>> {
    let word = |vm: &mut Vm, index: i64, what: &str| match spec.get(index) {
        Some(value) => vm.to_str(&value.owned()),
        None => Err(vm.throw("ValueError", format_args!("Missing {what}"))),
    };
    let kind = word(vm, 0, "handle qualifier")?;
    let ends: io::Result<Ends> = match kind.bytes() {
        b"pipe" => {
            let child_writes = word(vm, 1, "mode parameter for 'pipe'")?.starts_with(b"w");
            io::pipe().map(|(reader, writer)| match child_writes {
                true => (writer.into(), Some((reader.into(), "r"))),
                false => (reader.into(), Some((writer.into(), "w"))),
            })
        }
        b"socket" => UnixStream::pair().map(|(theirs, ours)| (theirs.into(), Some((ours.into(), "r+")))),
        b"null" => std::fs::File::options().read(true).write(true).open("/dev/null").map(|file| (file.into(), None)),
        b"pty" => terminal.take().map_or_else(|| nix::pty::openpty(None, None), Ok).map_err(io::Error::from).and_then(
            |pair| {
                let pair = terminal.insert(pair);
                Ok((pair.slave.try_clone()?, Some((pair.master.try_clone()?, "r+"))))
            },
        ),
        b"file" => {
            let (path, mode) =
                (word(vm, 1, "file name parameter for 'file'")?, word(vm, 2, "mode parameter for 'file'")?);
            return wrappers::open(vm, &path, &mode, Options::default())?
                .map_or(Ok(None), |stream| descriptor_of(vm, &stream));
        }
        b"redirect" => return redirect(vm, spec.get(1).map(Peek::owned), earlier),
        _ => return fail(vm, format_args!("{kind} is not a valid descriptor spec/mode")),
    };
    checked(vm, format_args!("Unable to create {kind} "), ends)
}

fn open_channels(vm: &mut Vm, specs: &Array) -> Res<Option<Vec<Channel>>> {
    let (mut channels, mut terminal) = (Vec::new(), None);
    for (key, spec) in specs.iter() {
        let Key::Int(number) = key else { return Err(vm.value_error(2, "must be an integer indexed array only")) };
        let spec = spec.owned();
        let ends = match spec.view() {
            View::Array(spec) => open_ends(vm, spec, &channels, &mut terminal)?,
            View::Resource(_) => {
                let stream = resource_state::<crate::stream::Handle>(vm, 2, &spec, "stream")?;
                descriptor_of(vm, &stream)?
            }
            _ => return Err(vm.value_error(2, "must only contain arrays and streams")),
        };
        let Some((theirs, ours)) = ends else { return Ok(None) };
        channels.push(Channel { number: number as i32, theirs, ours });
    }
    Ok(Some(channels))
}

/// The command, and its name for `proc_get_status()`.
fn prepare(vm: &mut Vm, line: &Value) -> Res<(io::Result<Command>, Str)> {
    let Some(parts) = line.as_array() else { return vm.to_str(line).map(|line| (shell_command(vm, &line), line)) };
    let parts = parts.values().map(|part| vm.to_str(&part.owned())).collect::<Res<Vec<_>>>()?;
    let Some((program, arguments)) = parts.split_first() else { return Err(vm.value_error(1, "must not be empty")) };
    if program.is_empty() {
        return Err(vm.throw("ValueError", "First element must contain a non-empty program name"));
    }
    if let Some(index) = parts.iter().position(|part| part.contains(&0)) {
        return Err(vm.throw("ValueError", format_args!("Command array element {} contains a null byte", index + 1)));
    }
    let mut command = command(vm, program);
    command.iter_mut().for_each(|command| _ = command.args(arguments.iter().map(|argument| path_of(argument))));
    Ok((command, program.clone()))
}

#[php(
    "proc_open(array|string $command, array $descriptor_spec, &$pipes, ?string $cwd = null, ?array $env_vars = null, ?array $options = null)"
)]
fn proc_open(
    vm: &mut Vm,
    line: &Value,
    specs: &Array,
    pipes: &Ref,
    directory: Option<&[u8]>,
    variables: Option<&Array>,
) -> Res<OrFalse<Resource>> {
    let (command, name) = prepare(vm, line)?;
    let Some(mut command) = checked(vm, "", command)? else { return Ok(OrFalse(None)) };
    if let Some(directory) = directory.filter(|directory| !directory.is_empty()) {
        command.current_dir(vm.working_directory().unwrap_or_default().join(path_of(directory)));
    }
    if let Some(variables) = variables {
        command.env_clear();
        for (key, value) in variables.iter() {
            let value = vm.to_str(&value.owned())?;
            match (key, memchr::memchr(b'=', &value)) {
                (Key::Str(name), _) if !value.is_empty() => _ = command.env(path_of(name), path_of(&value)),
                (Key::Int(_), Some(at)) => _ = command.env(path_of(&value[..at]), path_of(&value[at + 1..])),
                _ => {}
            }
        }
    }
    let Some(channels) = open_channels(vm, specs)? else { return Ok(OrFalse(None)) };
    let (mut our_ends, mut extra) = (Vec::new(), Vec::new());
    for Channel { number, theirs, ours } in channels {
        our_ends.extend(ours.map(|ours| (number, ours)));
        match number {
            0 => _ = command.stdin(theirs),
            1 => _ = command.stdout(theirs),
            2 => _ = command.stderr(theirs),
            _ => extra.push(FdMapping { parent_fd: theirs, child_fd: number }),
        }
    }
    let mapped = if extra.is_empty() { Ok(&mut command) } else { command.fd_mappings(extra).map_err(io::Error::other) };
    let Some(child) = checked(vm, "posix_spawn() failed: ", mapped.and_then(Command::spawn))? else {
        return Ok(OrFalse(None));
    };
    let open = |(number, (end, mode)): (i32, (OwnedFd, &str))| {
        (number, Stream::new(Plain::new(end, false), mode).unseekable().register())
    };
    let streams: Vec<_> = our_ends.into_iter().map(open).collect();
    vm.assign_ref(pipes, Array::from_pairs(streams.iter().cloned()))?;
    let process =
        Process { child: child.into(), command: name, pipes: streams.into_iter().map(|stream| stream.1).collect() };
    Ok(OrFalse(Some(Resource::new("process", Rc::new(process)))))
}

#[php("proc_close($process): int")]
fn proc_close(vm: &mut Vm, resource: &Value) -> Res<i64> {
    let process = resource_state::<Process>(vm, 1, resource, "process")?;
    resource.as_resource().map(Resource::close);
    process.pipes.iter().try_for_each(|pipe| pipe.close(vm).map(drop))?;
    wait_for_exit(vm, &process.child)
}

#[php("proc_terminate($process, int $signal = 15): bool")]
fn proc_terminate(vm: &mut Vm, resource: &Value, signal: i64) -> Res<bool> {
    let process = resource_state::<Process>(vm, 1, resource, "process")?;
    let child = &mut *process.child.borrow_mut();
    let Ok(signal) = (signal != 0).then(|| Signal::try_from(signal as i32)).transpose() else { return Ok(false) };
    // Once it has been waited for, its id may belong to another process.
    Ok(matches!(child.try_wait(), Ok(None)) && kill(Pid::from_raw(child.id() as i32), signal).is_ok())
}

#[php("proc_get_status($process): array")]
fn proc_get_status(vm: &mut Vm, resource: &Value) -> Res<Array> {
    let process = resource_state::<Process>(vm, 1, resource, "process")?;
    let child = &mut *process.child.borrow_mut();
    let status = child.try_wait().ok().flatten();
    let (code, signal) = (status.and_then(|status| status.code()), status.and_then(|status| status.signal()));
    Ok(Array::from_pairs([
        ("command", Value::from(&process.command)),
        ("pid", child.id().into()),
        ("cached", code.is_some().into()),
        ("running", status.is_none().into()),
        ("signaled", signal.is_some().into()),
        ("stopped", false.into()),
        ("exitcode", code.unwrap_or(-1).into()),
        ("termsig", signal.unwrap_or(0).into()),
        ("stopsig", 0.into()),
    ]))
}
