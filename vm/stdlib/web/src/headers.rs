//! The status and headers of the response, which can change until the first byte of output.

use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;
use hathi_strings::url::split_at_byte;
use http::{HeaderName, HeaderValue, Method, StatusCode, Version};

php_constants! {
    CONNECTION_NORMAL: i64 = 0;
    CONNECTION_ABORTED: i64 = 1;
    CONNECTION_TIMEOUT: i64 = 2;
}

/// Takes the head of the response, once.
pub type OnHead = Box<dyn FnOnce(http::Response<()>)>;

#[derive(Default)]
struct Response {
    /// Zero where there is no HTTP and the script has set none.
    status: i64,
    lines: Vec<Str>,
    /// The script has set or removed `Content-Type`.
    has_chosen_type: bool,
    /// A `Location` without a status gives 303 instead of 302.
    redirects_to_get: bool,
    callback: Option<Callable>,
    on_head: Option<OnHead>,
}

pub fn start_response(vm: &mut Vm, request: &http::Request<Vec<u8>>, on_head: OnHead) {
    let redirects_to_get =
        request.version() > Version::HTTP_10 && ![Method::GET, Method::HEAD, Method::POST].contains(request.method());
    *vm.local() = Response { status: 200, redirects_to_get, on_head: Some(on_head), ..Response::default() };
    vm.output.before_start = Some(send_head);
}

fn name_of(line: &[u8]) -> &[u8] {
    split_at_byte(line, b':').0
}

/// Adds the default character set to a type of text that has none.
fn with_charset(vm: &Vm, kind: &[u8]) -> Str {
    let charset = vm.ini("default_charset").unwrap_or_default();
    let needs_one =
        kind.starts_with(b"text/") && !charset.is_empty() && memchr::memmem::find(kind, b"charset=").is_none();
    if needs_one { Str::concat(&[kind, b"; charset=", &charset]) } else { Str::new(kind) }
}

fn send_head(vm: &mut Vm) -> Res<()> {
    let called = vm.local::<Response>().callback.take().map_or(Ok(()), |callback| vm.call(&callback, []).map(drop));
    let default_type = with_charset(vm, &vm.ini("default_mimetype").unwrap_or_default());
    // A page that breaks off unseen must not pass for a good one.
    let has_failed = vm.errors.last.as_ref().is_some_and(|error| {
        matches!(error.level, Level::Error | Level::Parse | Level::CompileError | Level::CoreError | Level::UserError)
    });
    let hides_failure = has_failed && !vm.settings.display_errors;
    let response = vm.local::<Response>();
    let Some(on_head) = response.on_head.take() else { return called };
    if hides_failure && response.status == 200 {
        response.status = 500;
    }
    if !response.has_chosen_type && !default_type.is_empty() && response.status != 304 {
        response.lines.push(Str::concat(&[b"Content-type: ", &default_type]));
    }
    let mut head = http::Response::new(());
    let status = u16::try_from(response.status).ok().and_then(|status| StatusCode::from_u16(status).ok());
    *head.status_mut() = status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    for (name, value) in response.lines.iter().map(|line| split_at_byte(line, b':')) {
        let value = value.and_then(|value| HeaderValue::from_bytes(value.trim_ascii()).ok());
        if let (Ok(name), Some(value)) = (HeaderName::from_bytes(name.trim_ascii_end()), value) {
            _ = head.headers_mut().try_append(name, value);
        }
    }
    on_head(head);
    called
}

/// Whether it is too late, in which case it warns: "`problem` - headers already sent`by` (output started at ...)".
fn is_too_late(vm: &mut Vm, problem: &str, by: &str) -> Res<bool> {
    let Some((file, line)) = vm.output.started_at else { return Ok(false) };
    let place = if line == 0 { String::new() } else { format!("{by} (output started at {file}:{line})") };
    vm.warn(format_args!("{problem} - headers already sent{place}")).map(|()| true)
}

fn cannot_change(vm: &mut Vm) -> Res<bool> {
    is_too_late(vm, "Cannot modify header information", " by")
}

/// Gives false, after a warning, if the header is refused.
pub(crate) fn add(vm: &mut Vm, line: &[u8], replaces: bool, status: i64) -> Res<bool> {
    if cannot_change(vm)? || line.is_empty() {
        return Ok(false);
    }
    let mut line = Str::new(line.trim_ascii_end());
    match line.iter().find(|byte| b"\r\n\0".contains(byte)) {
        Some(0) => return vm.warn("Header may not contain NUL bytes").map(|()| false),
        Some(_) => {
            return vm.warn("Header may not contain more than a single header, new line detected").map(|()| false);
        }
        None => {}
    }
    let name = name_of(&line).to_ascii_lowercase();
    if let (b"content-type", Some(kind)) = (&name[..], split_at_byte(&line, b':').1.map(<[u8]>::trim_ascii)) {
        let full = with_charset(vm, kind);
        if full.len() > kind.len() {
            line = Str::concat(&[b"Content-type: ", kind, b";", &full[kind.len() + "; ".len()..]]);
        }
    }
    let response = vm.local::<Response>();
    let is_status_line = name.starts_with(b"http/");
    response.status = match &name[..] {
        _ if status != 0 => status,
        _ if is_status_line => split_at_byte(&line, b' ').1.map_or(200, string_to_int),
        b"location" if !matches!(response.status, 201 | 300..=399) => 302 + i64::from(response.redirects_to_get),
        b"www-authenticate" => 401,
        _ => response.status,
    };
    response.has_chosen_type |= name == b"content-type";
    if !is_status_line {
        let replaces = replaces && name.len() < line.len();
        response.lines.retain(|other| !replaces || !name_of(other).eq_ignore_ascii_case(&name));
        response.lines.push(line);
    }
    Ok(true)
}

#[php("header(string $header, bool $replace = true, int $response_code = 0): void")]
fn header(vm: &mut Vm, line: &[u8], replaces: bool, status: i64) -> Res<()> {
    add(vm, line, replaces, status).map(drop)
}

#[php("header_remove(?string $name = null): void")]
fn header_remove(vm: &mut Vm, name: Option<&[u8]>) -> Res<()> {
    if cannot_change(vm)? {
        return Ok(());
    }
    if name.is_some_and(|name| name.contains(&b':')) {
        return vm.warn("Header to delete may not contain colon.");
    }
    let (response, name) = (vm.local::<Response>(), name.map(<[u8]>::trim_ascii_end));
    response.has_chosen_type |= name.is_some_and(|name| name.eq_ignore_ascii_case(b"content-type"));
    response.lines.retain(|line| name.is_some_and(|name| !name_of(line).eq_ignore_ascii_case(name)));
    Ok(())
}

/// The command line keeps no list.
/// The headers that the script has set, also on the command line.
pub fn response_headers(vm: &mut Vm) -> Vec<Str> {
    vm.local::<Response>().lines.to_vec()
}

#[php("headers_list(): array")]
fn headers_list(vm: &mut Vm) -> Array {
    let is_web = vm.local::<crate::globals::Incoming>().0.is_some();
    vm.local::<Response>().lines.iter().filter(|_| is_web).collect()
}

#[php("headers_sent(&$filename = null, &$line = null): bool")]
fn headers_sent(vm: &mut Vm, file: Option<&Ref>, line: Option<&Ref>) -> Res<bool> {
    let place = vm.output.started_at;
    let (name, number) =
        place.filter(|place| place.1 > 0).map(|place| (Str::from(place.0), place.1)).unwrap_or_default();
    line.map(|line| vm.assign_ref(line, number)).transpose()?;
    file.map(|file| vm.assign_ref(file, name)).transpose()?;
    Ok(place.is_some())
}

#[php("http_response_code(int $response_code = 0): int|bool")]
fn http_response_code(vm: &mut Vm, status: i64) -> Res {
    let old = Some(vm.local::<Response>().status).filter(|&old| old != 0);
    if status == 0 {
        return Ok(OrFalse(old).into());
    }
    if is_too_late(vm, "http_response_code(): Cannot set response code", "")? {
        return Ok(Value::FALSE);
    }
    vm.local::<Response>().status = status;
    Ok(old.map_or(Value::TRUE, Value::from))
}

#[php("header_register_callback(callable $callback): bool")]
fn header_register_callback(vm: &mut Vm, callback: &Value) -> Res<bool> {
    let callback = vm.callback(1, callback)?;
    if vm.output.started_at.is_none() {
        vm.local::<Response>().callback = Some(callback);
        vm.output.before_start = Some(send_head);
    }
    Ok(true)
}

#[php("connection_aborted(): int")]
fn connection_aborted(vm: &mut Vm) -> i64 {
    vm.output.is_refused.into()
}

#[php("connection_status(): int")]
fn connection_status(vm: &mut Vm) -> i64 {
    let last = vm.errors.last.as_ref().filter(|error| error.level == Level::Error);
    let has_timed_out = last.is_some_and(|error| error.message.starts_with(b"Maximum execution time"));
    connection_aborted(vm) | if has_timed_out { CONNECTION_TIMEOUT } else { CONNECTION_NORMAL }
}

#[php("ignore_user_abort(?bool $enable = null): int")]
fn ignore_user_abort(vm: &mut Vm, enable: Option<bool>) -> Res<i64> {
    let old = vm.ini_flag("ignore_user_abort");
    enable.map(|enable| vm.set_ini(b"ignore_user_abort", Str::from_int(enable.into()))).transpose()?;
    Ok(old.into())
}
