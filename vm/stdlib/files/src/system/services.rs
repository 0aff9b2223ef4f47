//! Handing messages to the system's mailer and its log, and naming the process.

use super::shell::open_pipe;
use crate::report::{check_path, fail};
use hathi_runtime::prelude::*;
use std::os::unix::net::UnixDatagram;

php_ini!(fixed "sendmail_path" = Some("/usr/sbin/sendmail -t -i"));

php_constants! {
    LOG_EMERG: i64 = 0; LOG_ALERT: i64 = 1; LOG_CRIT: i64 = 2; LOG_ERR: i64 = 3;
    LOG_WARNING: i64 = 4; LOG_NOTICE: i64 = 5; LOG_INFO: i64 = 6; LOG_DEBUG: i64 = 7;
    LOG_KERN: i64 = 0; LOG_USER: i64 = 8; LOG_MAIL: i64 = 16; LOG_DAEMON: i64 = 24; LOG_AUTH: i64 = 32;
    LOG_SYSLOG: i64 = 40; LOG_LPR: i64 = 48; LOG_NEWS: i64 = 56; LOG_UUCP: i64 = 64; LOG_CRON: i64 = 72;
    LOG_AUTHPRIV: i64 = 80;
    LOG_LOCAL0: i64 = 128; LOG_LOCAL1: i64 = 136; LOG_LOCAL2: i64 = 144; LOG_LOCAL3: i64 = 152;
    LOG_LOCAL4: i64 = 160; LOG_LOCAL5: i64 = 168; LOG_LOCAL6: i64 = 176; LOG_LOCAL7: i64 = 184;
    LOG_PID: i64 = 1; LOG_CONS: i64 = 2; LOG_ODELAY: i64 = 4; LOG_NDELAY: i64 = 8; LOG_NOWAIT: i64 = 16;
    LOG_PERROR: i64 = 32;
}

/// What `openlog()` chose. C's own would be shared by every VM of the process.
#[derive(Clone)]
struct SystemLog {
    prefix: Str,
    flags: i64,
    facility: i64,
}

impl Default for SystemLog {
    fn default() -> Self {
        Self { prefix: Str::new("php"), flags: 0, facility: LOG_USER }
    }
}

#[php("openlog(string $prefix, int $flags, int $facility): true")]
fn openlog(vm: &mut Vm, prefix: &Str, flags: i64, facility: i64) -> bool {
    *vm.local() = SystemLog { prefix: on_one_line(prefix), flags, facility };
    true
}

#[php("closelog(): true")]
fn closelog(vm: &mut Vm) -> bool {
    *vm.local() = SystemLog::default();
    true
}

/// As in C, a message that cannot be delivered is lost in silence. Each line is an entry of its own.
#[php("syslog(int $priority, string $message): true")]
fn syslog(vm: &mut Vm, priority: i64, message: &[u8]) -> Res<bool> {
    const FACILITY: i64 = 0x3f8;
    let SystemLog { prefix, flags, facility } = vm.local::<SystemLog>().clone();
    let priority = priority & 7 | if priority & FACILITY == 0 { facility } else { priority } & FACILITY;
    let process = if flags & LOG_PID != 0 { format!("[{}]", std::process::id()) } else { String::new() };
    let socket =
        UnixDatagram::unbound().ok().filter(|socket| vm.grants().network && socket.set_nonblocking(true).is_ok());
    for line in message.split(|&byte| byte == b'\n') {
        let entry = Str::concat(&[&prefix, process.as_bytes(), b": ", &on_one_line(line)]);
        _ = socket
            .as_ref()
            .map(|socket| socket.send_to(&[format!("<{priority}>").as_bytes(), &entry].concat(), "/dev/log"));
        if flags & LOG_PERROR != 0 {
            vm.log_to_host(&entry)?;
        }
        vm.poll()?;
    }
    Ok(true)
}

/// Whether the line break at the start of a header's text only folds it.
fn is_fold(rest: &[u8]) -> bool {
    matches!(rest, [b'\r', b'\n', b' ' | b'\t', ..])
}

/// With spaces for the control characters, apart from those of folds.
fn on_one_line(text: &[u8]) -> Str {
    let (text, mut line, mut at) = (text.trim_ascii_end(), Str::default(), 0);
    while at < text.len() {
        let length = if is_fold(&text[at..]) { 3 } else { 1 };
        line.push(if length == 1 && text[at].is_ascii_control() { b" " } else { &text[at..at + length] });
        at += length;
    }
    line
}

fn join_headers(vm: &mut Vm, headers: &Array) -> Res<Str> {
    let mut lines = Vec::new();
    for (key, value) in headers.iter() {
        let Key::Str(name) = key else {
            return Err(vm.type_error(format_args!("Header name cannot be numeric, {key} given")));
        };
        if name.iter().any(|&byte| !byte.is_ascii_graphic() || byte == b':') {
            return Err(vm.throw("ValueError", format_args!("Header name \"{name}\" contains invalid characters")));
        }
        for value in value.as_array().cloned().unwrap_or_else(|| [value.owned()].into_iter().collect()).values() {
            let problem = format_args!("Header \"{name}\" must be of type array|string, {} given", value.given_name());
            let text = value.as_str().ok_or_else(|| vm.type_error(problem))?;
            let is_folded = |at: usize| is_fold(&text[at..]) || at > 0 && is_fold(&text[at - 1..]);
            if !memchr::memchr3_iter(b'\r', b'\n', 0, text).all(is_folded) {
                let problem = "has invalid format, or contains invalid characters";
                return Err(vm.throw("ValueError", format_args!("Header \"{name}\" {problem}")));
            }
            lines.push([name, &b": "[..], text].concat());
        }
    }
    Ok(Str::new(lines.join(&b"\r\n"[..])))
}

#[php(
    "mail(string $to, string $subject, string $message, array|string $additional_headers = [], \
    string $additional_params = \"\"): bool"
)]
fn mail(vm: &mut Vm, to: &[u8], subject: &[u8], message: &[u8], headers: &Value, parameters: &[u8]) -> Res<bool> {
    const TEMPORARY_FAILURE: i64 = 75;
    let headers = match headers.as_array() {
        Some(headers) => join_headers(vm, headers)?,
        None => Str::new(vm.to_str(headers)?.trim_ascii_end()),
    };
    (1..)
        .zip([to, subject, message, &headers, parameters])
        .try_for_each(|(position, text)| check_path(vm, position, text))?;
    // An empty line would end the head, and let the rest pass for the body.
    let mut lines = headers.split(|&byte| byte == b'\n');
    if !headers.is_empty() && lines.any(|line| line.is_empty() || line.starts_with(b"\r") || line.ends_with(b"\r\r")) {
        return fail(vm, "Multiple or malformed newlines found in additional_header");
    }
    let program = vm.ini("sendmail_path").unwrap_or_default();
    let command = Str::concat(&[&program, b" ", &super::shell::escapeshellcmd(vm, parameters)?]);
    let Ok(pipe) = open_pipe(vm, &command, b"w") else {
        return fail(vm, format_args!("Could not execute mail delivery program '{program}'"));
    };
    let end_of_headers: &[u8] = if headers.is_empty() { b"" } else { b"\r\n" };
    let head =
        [b"To: ", &on_one_line(to)[..], b"\r\nSubject: ", &on_one_line(subject), b"\r\n", &headers, end_of_headers];
    pipe.write(vm, &Str::concat(&[&head.concat(), b"\r\n", message, b"\r\n"]))?;
    Ok(matches!(pipe.close(vm)?, 0 | TEMPORARY_FAILURE))
}

#[derive(Default)]
struct Title(Str);

/// It sets the name that `top` shows, which the system cuts to 15 bytes. The command line stays as it is.
#[php("cli_set_process_title(string $title): bool")]
fn set_process_title(vm: &mut Vm, title: &Str) -> bool {
    let is_set = vm.grants().processes && std::fs::write("/proc/thread-self/comm", title).is_ok();
    if is_set {
        vm.local::<Title>().0 = title.clone();
    }
    is_set
}

#[php("cli_get_process_title(): ?string")]
fn get_process_title(vm: &mut Vm) -> Str {
    vm.local::<Title>().0.clone()
}
