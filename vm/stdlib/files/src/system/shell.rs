//! Running a command line through the shell, and quoting for it.

use crate::report::{check_path, checked_about, fail, text};
use crate::sources::plain::{Piped, Plain};
use crate::stream::{Opened, Stream};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::path_of;
use std::io;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::rc::Rc;

/// A command that starts in the VM's directory, with the VM's environment.
pub fn command(vm: &mut Vm, program: &[u8]) -> io::Result<Command> {
    vm.check_processes()?;
    vm.output.flush();
    crate::functions::status::forget_statuses(vm);
    let mut command = Command::new(path_of(program));
    command.env_clear().envs(vm.environment().iter().map(|(name, value)| (path_of(name), path_of(value))));
    vm.working_directory().map(|directory| command.current_dir(directory)).ok();
    Ok(command)
}

pub fn shell_command(vm: &mut Vm, line: &[u8]) -> io::Result<Command> {
    let mut command = command(vm, b"/bin/sh")?;
    std::os::unix::process::CommandExt::arg0(&mut command, "sh").arg("-c").arg(path_of(line));
    Ok(command)
}

pub fn open_pipe(vm: &mut Vm, line: &[u8], mode: &[u8]) -> io::Result<Opened> {
    let mut command = shell_command(vm, line)?;
    let mut child =
        if mode.starts_with(b"r") { command.stdout(Stdio::piped()) } else { command.stdin(Stdio::piped()) }.spawn()?;
    let pipe = child.stdout.take().map(OwnedFd::from).or(child.stdin.take().map(OwnedFd::from));
    let source = Piped { pipe: pipe.map(|pipe| Rc::new(Plain::new(pipe, false))).into(), child: child.into() };
    Ok(Stream::new(source, mode).unseekable().register())
}

#[php("popen(string $command, string $mode)")]
fn popen(vm: &mut Vm, line: &[u8], mode: &[u8]) -> Res<OrFalse<Opened>> {
    check_path(vm, 1, line)?;
    if !matches!(mode, b"r" | b"w" | b"rb" | b"wb" | b"re" | b"we") {
        return Err(vm.value_error(2, "must be one of \"r\", \"rb\", \"w\", or \"wb\""));
    }
    let stream = open_pipe(vm, line, mode);
    checked_about(vm, &[line, b",", mode].concat(), stream).map(OrFalse)
}

#[php("pclose($handle): int")]
fn pclose(vm: &mut Vm, stream: &Value) -> Res<i64> {
    Opened::argument(vm, 1, stream)?.close(vm)
}

/// Runs a command line while `read` takes its output.
fn run<T>(
    vm: &mut Vm,
    line: &[u8],
    code: Option<&Ref>,
    read: impl FnOnce(&mut Vm, &Stream) -> Res<T>,
) -> Res<OrFalse<T>> {
    if line.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    check_path(vm, 1, line)?;
    let (result, status) = match open_pipe(vm, line, b"rb") {
        Ok(stream) => (Some(read(vm, &stream)?), stream.close(vm)?),
        Err(_) => (fail(vm, format_args!("Unable to fork [{}]", text(line)))?, -1),
    };
    code.map(|code| vm.assign_ref(code, status)).transpose()?;
    Ok(OrFalse(result))
}

/// Visits each line, and gives the last without the space at its end.
fn each_line(vm: &mut Vm, stream: &Stream, mut visit: impl FnMut(&mut Vm, &Str) -> Res<()>) -> Res<Str> {
    let mut last = Str::default();
    while let Some(line) = stream.read_line(vm, usize::MAX)? {
        visit(vm, &line)?;
        last = line;
    }
    Ok(Str::new(last.trim_ascii_end()))
}

#[php("exec(string $command, &$output = null, &$result_code = null): string|false")]
fn exec(vm: &mut Vm, line: &[u8], output: Option<&Ref>, code: Option<&Ref>) -> Res<OrFalse<Str>> {
    output
        .filter(|output| output.value().as_array().is_none())
        .map(|output| vm.assign_ref(output, Array::new()))
        .transpose()?;
    run(vm, line, code, |vm, stream| {
        each_line(vm, stream, |_, line| {
            output.map(|output| output.with_array(|lines| lines.push(line.trim_ascii_end())));
            Ok(())
        })
    })
}

#[php("system(string $command, &$result_code = null): string|false")]
fn system(vm: &mut Vm, line: &[u8], code: Option<&Ref>) -> Res<OrFalse<Str>> {
    run(vm, line, code, |vm, stream| each_line(vm, stream, |vm, line| vm.echo(line)))
}

#[php("passthru(string $command, &$result_code = null): false|null")]
fn passthru(vm: &mut Vm, line: &[u8], code: Option<&Ref>) -> Res<OrFalse<()>> {
    run(vm, line, code, |vm, stream| stream.pour(vm, usize::MAX, |vm, piece| vm.echo(piece).map(|()| true)).map(drop))
}

#[php("shell_exec(string $command): string|false|null")]
fn shell_exec(vm: &mut Vm, line: &[u8]) -> Res<OrFalse<Option<Str>>> {
    run(vm, line, None, |vm, stream| Ok(Some(stream.read_all(vm, None)?).filter(|output| !output.is_empty())))
}

fn check_length(vm: &mut Vm, what: &str, text: &[u8]) -> Res<()> {
    // Every system allows this much, which spares short texts the question.
    let most = (text.len() > 4000).then(|| nix::unistd::sysconf(nix::unistd::SysconfVar::ARG_MAX).ok()?).flatten();
    match most.filter(|&most| text.len() as i64 > most - 3) {
        Some(most) => Err(vm.throw("ValueError", format_args!("{what} exceeds the allowed length of {most} bytes"))),
        None => Ok(()),
    }
}

#[php("escapeshellarg(string $arg): string", pure)]
fn escapeshellarg(vm: &mut Vm, argument: &[u8]) -> Res<Str> {
    check_path(vm, 1, argument)?;
    check_length(vm, "Argument", argument)?;
    Ok(Str::concat(&[b"'", &argument.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&b"'\\''"[..]), b"'"]))
}

#[php("escapeshellcmd(string $command): string", pure)]
pub fn escapeshellcmd(vm: &mut Vm, line: &[u8]) -> Res<Str> {
    check_path(vm, 1, line)?;
    check_length(vm, "Command", line)?;
    let (mut out, mut open_quote) = (Str::with_capacity(line.len()), None);
    for (at, &byte) in line.iter().enumerate() {
        match byte {
            b'"' | b'\'' if open_quote == Some(byte) => open_quote = None,
            b'"' | b'\'' if open_quote.is_none() && line[at + 1..].contains(&byte) => open_quote = Some(byte),
            _ if b"\"'#&;`|*?~<>^()[]{}$\\\n\xff".contains(&byte) => out.push_byte(b'\\'),
            _ => {}
        }
        out.push_byte(byte);
    }
    Ok(out)
}
