//! `http://` and `https://` URLs. Each request has a connection of its own, and the body ends when that closes.

use super::{OPERATION_FAILED, Opening};
use crate::network::{connect, has_tls, timeout_of};
use crate::report::{check_path, describe, fail, fail_about, text};
use crate::stream::{Opened, Setting, Source, Stream};
use crate::wrappers::{Wrapper, locate};
use crate::{context, filters};
use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::CodeFlags;
use hathi_runtime::vm::{FrameRef, url_scheme};
use hathi_strings::encode::to_base64;
use hathi_strings::url::{Url, rawurldecode, split_at_byte};
use std::os::fd::OwnedFd;

const LONGEST_LINE: usize = 1 << 16;
const MOST_REQUESTS: i64 = 20;

pub struct Response {
    connection: Opened,
    /// The status lines and headers, of every redirection too.
    headers: Array,
}

impl Source for Response {
    fn label(&self) -> &'static str {
        self.connection.source.label()
    }

    fn read(&self, vm: &mut Vm, stream: &Stream, out: &mut Str, most: usize) -> Res<bool> {
        let succeeded = self.connection.read_into(vm, out, most)?;
        stream.at_end.set(self.connection.at_end.get() && self.connection.unread() == 0);
        Ok(succeeded)
    }

    fn has_unread(&self) -> bool {
        self.connection.unread() > 0 || self.connection.source.has_unread()
    }

    fn has_ended(&self, vm: &mut Vm) -> Res<bool> {
        self.connection.is_at_end(vm)
    }

    fn configure(&self, vm: &mut Vm, setting: Setting) -> Res<Option<bool>> {
        self.connection.source.configure(vm, setting)
    }

    fn descriptor(&self, vm: &mut Vm, for_select: bool) -> Res<Option<OwnedFd>> {
        self.connection.source.descriptor(vm, for_select)
    }

    fn metadata(&self, stream: &Stream) -> Option<Array> {
        self.connection.source.metadata(stream)
    }

    fn wrapper_data(&self) -> Option<Value> {
        Some(self.headers.clone().into())
    }
}

/// The value of a header line, if it has this name.
fn value_of<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (own, value) = split_at_byte(line, b':');
    value.filter(|_| own.eq_ignore_ascii_case(name.as_bytes())).map(<[u8]>::trim_ascii)
}

/// The length of a URL's scheme with its `://`, and the URL up to its path.
fn origin_of(url: &[u8]) -> (usize, &[u8]) {
    let start = url_scheme(url).map_or(0, |scheme| scheme.len() + "://".len()).min(url.len());
    (start, &url[..start + url[start..].iter().take_while(|byte| !b"/?#".contains(byte)).count()])
}

struct Request<'a> {
    url: Str,
    method: Str,
    content: Str,
    /// The script's own header lines.
    lines: Vec<Str>,
    options: Array,
    context: &'a Resource,
}

impl<'a> Request<'a> {
    fn new(url: &[u8], context: &'a Resource) -> Self {
        let options = context::options(Some(context), "http");
        let option = |name: &str| Value::from(options.get(name));
        let header = option("header");
        let texts = header.as_array().cloned().unwrap_or_else(|| [header].into());
        let mut lines = Vec::new();
        for text in texts.values().filter_map(|text| text.owned().into_str()) {
            lines.extend(
                text.split(|&byte| byte == b'\n')
                    .map(<[u8]>::trim_ascii_end)
                    .filter(|line| !line.is_empty())
                    .map(Str::new),
            );
        }
        let method = option("method").into_str().filter(|method| !method.is_empty()).unwrap_or_else(|| Str::new("GET"));
        Self {
            url: Str::new(url),
            method,
            content: option("content").into_str().unwrap_or_default(),
            lines,
            options,
            context,
        }
    }

    fn option(&self, name: &str) -> Option<Value> {
        self.options.get(name).map(Peek::owned)
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.option(name).map(|value| value.is_truthy())
    }

    fn message(&self, vm: &mut Vm, url: &Url, authority: &[u8]) -> Res<Str> {
        let path = url.path.filter(|path| !path.is_empty()).unwrap_or(b"/");
        let target = match (self.flag("request_fulluri"), url.query) {
            (Some(true), _) => self.url.clone(),
            (_, Some(query)) => Str::concat(&[path, b"?", query]),
            (_, None) => Str::new(path),
        };
        let version = self.option("protocol_version").map_or(Ok(1.1), |version| vm.to_float(&version))?;
        let mut out = Str::concat(&[&self.method, b" ", &target, format!(" HTTP/{version:.1}\r\n").as_bytes()]);
        let lacks = |name: &str| !self.lines.iter().any(|line| value_of(line, name).is_some());
        let add = |out: &mut Str, name: &str, value: Option<&[u8]>| {
            value
                .filter(|_| lacks(name))
                .inspect(|value| out.push(&Str::concat(&[name.as_bytes(), b": ", value, b"\r\n"])));
        };
        let secret = url.user.map(|user| rawurldecode(&Str::concat(&[user, b":", url.pass.unwrap_or_default()])));
        add(&mut out, "Authorization", secret.map(|secret| Str::concat(&[b"Basic ", &to_base64(&secret)])).as_deref());
        add(&mut out, "Host", Some(authority));
        add(&mut out, "Connection", Some(b"close"));
        add(&mut out, "User-Agent", Some(self.user_agent(vm)).filter(|agent| !agent.is_empty()).as_deref());
        let has_length = !self.content.is_empty() || matches!(self.method.bytes(), b"POST" | b"PUT" | b"PATCH");
        add(&mut out, "Content-Length", has_length.then(|| Str::from_int(self.content.len() as i64)).as_deref());
        self.lines.iter().for_each(|line| out.push(&Str::concat(&[line, b"\r\n"])));
        if !self.content.is_empty() && lacks("Content-Type") {
            vm.complain(Level::Notice, "Content-type not specified assuming application/x-www-form-urlencoded")?;
            add(&mut out, "Content-Type", Some(b"application/x-www-form-urlencoded"));
        }
        out.push(b"\r\n");
        out.push(&self.content);
        Ok(out)
    }

    fn user_agent(&self, vm: &Vm) -> Str {
        self.option("user_agent").and_then(Value::into_str).or_else(|| vm.ini("user_agent")).unwrap_or_default()
    }

    fn send(&self, vm: &mut Vm) -> Opening<Opened> {
        let stay_on_their_lines =
            [&self.url, &self.method, &self.user_agent(vm)].iter().all(|text| !text.iter().any(u8::is_ascii_control));
        let url = Url::parse(&self.url).filter(|_| stay_on_their_lines);
        let scheme = url.as_ref().and_then(|url| url.scheme).map(<[u8]>::to_ascii_lowercase);
        let (transport, usual_port) = match scheme.as_deref() {
            Some(b"http") => ("tcp", 80),
            Some(b"https") if has_tls() => ("ssl", 443),
            _ => return Ok(Err(OPERATION_FAILED.into())),
        };
        let Some((url, host)) = url.as_ref().and_then(|url| Some((url, text(url.host?)))) else {
            return Ok(Err(OPERATION_FAILED.into()));
        };
        let port = url.port.unwrap_or(usual_port);
        let address = match self.option("proxy").and_then(Value::into_str).filter(|proxy| !proxy.is_empty()) {
            Some(_) if transport == "ssl" => return Ok(Err("Cannot connect to HTTPS server through proxy".into())),
            proxy => proxy.unwrap_or_else(|| Str::new(format!("{transport}://{host}:{port}"))),
        };
        let seconds = self.option("timeout").map(|seconds| vm.to_float(&seconds)).transpose()?;
        let timeout = timeout_of(vm, seconds);
        let connection = match connect(vm, &address, timeout, true, self.context.clone())? {
            Ok(connection) => connection,
            Err(error) => return Ok(Err(describe(&error))),
        };
        if let Some(seconds) = seconds {
            connection.source.configure(vm, Setting::Timeout(seconds as i64, (seconds.fract() * 1e6) as i64))?;
        }
        let authority = if port == usual_port { host.to_string() } else { format!("{host}:{port}") };
        let message = self.message(vm, url, authority.as_bytes())?;
        connection.write(vm, &message).map(|_| Ok(connection))
    }

    /// Becomes the request that a redirection asks for. What was meant for one origin does not go to another.
    fn redirect(&mut self, status: i64, location: &[u8]) {
        let base = split_at_byte(split_at_byte(&self.url, b'#').0, b'?').0;
        let (after_scheme, origin) = origin_of(base);
        let folder = &base[..memchr::memrchr(b'/', base).unwrap_or(0).max(origin.len())];
        let url = match location {
            _ if url_scheme(location).is_some() => Str::new(location),
            [b'/', b'/', rest @ ..] => Str::concat(&[&base[..after_scheme], rest]),
            [b'/', ..] => Str::concat(&[origin, location]),
            [b'?', ..] => Str::concat(&[base, location]),
            _ => Str::concat(&[folder, b"/", location]),
        };
        if !origin_of(&url).1.eq_ignore_ascii_case(origin) {
            self.lines
                .retain(|line| ["Authorization", "Cookie", "Host"].iter().all(|name| value_of(line, name).is_none()));
        }
        self.url = url;
        if !matches!(status, 307 | 308) {
            self.method = Str::new(if self.method.bytes() == b"HEAD" { "HEAD" } else { "GET" });
            self.content = Str::default();
            self.lines.retain(|line| value_of(line, "Content-Length").or(value_of(line, "Content-Type")).is_none());
        }
    }

    /// Follows redirections, and gives the connection at the start of the body.
    fn exchange(&mut self, vm: &mut Vm, headers: &mut Array, takes_errors: bool) -> Opening<Opened> {
        let takes_errors = takes_errors || self.flag("ignore_errors") == Some(true);
        let mut left = self.option("max_redirects").map_or(Ok(MOST_REQUESTS), |most| vm.to_int(&most))?;
        while left > 0 {
            left -= 1;
            let connection = match self.send(vm)? {
                Ok(connection) => connection,
                refusal => return Ok(refusal),
            };
            let Some((status, mut lines)) = read_head(vm, &connection)? else {
                return Ok(Err("HTTP request failed!".into()));
            };
            let is_chunked =
                |line: &Str| value_of(line, "Transfer-Encoding").is_some_and(|it| it.eq_ignore_ascii_case(b"chunked"));
            let decodes = self.flag("auto_decode") != Some(false) && lines.iter().any(is_chunked);
            lines.retain(|line| !decodes || !is_chunked(line));
            lines.iter().for_each(|line| _ = headers.push(line));
            let follows = self.flag("follow_location").unwrap_or(matches!(status, 300..=303 | 307 | 308));
            match lines.iter().rev().find_map(|line| value_of(line, "Location")).filter(|it| follows && !it.is_empty())
            {
                Some(location) if left > 0 || !takes_errors => self.redirect(status, location),
                _ if !takes_errors && !matches!(status, 101 | 200..400) => {
                    return Ok(Err(format!("HTTP request failed! {}\r\n", lines[0])));
                }
                _ if decodes => return filters::decode_with(vm, &connection, b"dechunk").map(|()| Ok(connection)),
                _ => return Ok(Ok(connection)),
            }
        }
        Ok(Err("Redirection limit reached, aborting".into()))
    }
}

/// The status, and its line followed by the headers. Interim responses are skipped.
fn read_head(vm: &mut Vm, connection: &Opened) -> Res<Option<(i64, Vec<Str>)>> {
    loop {
        // An array, so that a head without an end meets the memory limit.
        let mut lines = Array::new();
        while let Some(line) = connection.read_line(vm, LONGEST_LINE)? {
            match (line.trim_ascii_end(), line[0]) {
                ([], _) => break,
                (rest, b' ' | b'\t') if lines.len() > 1 => {
                    let start = lines.pop().and_then(Value::into_str).unwrap_or_default();
                    lines.push(Str::concat(&[&start, b" ", rest.trim_ascii_start()]))
                }
                (line, _) => lines.push(line),
            };
        }
        let lines: Vec<_> = lines.values().filter_map(|line| line.owned().into_str()).collect();
        let Some(first) = lines.first() else { return Ok(None) };
        let status = string_to_int(first.get("HTTP/1.1 ".len()..).unwrap_or_default());
        if !matches!(status, 100 | 102..200) {
            return Ok(Some((status, lines)));
        }
    }
}

/// The headers of the last request, if it got any.
#[derive(Default)]
struct LastHeaders(Option<Array>);

fn fetch(vm: &mut Vm, url: &[u8], context: &Resource, takes_errors: bool) -> Opening<Response> {
    let mut headers = Array::new();
    let connection = Request::new(url, context).exchange(vm, &mut headers, takes_errors)?;
    vm.local::<LastHeaders>().0 = Some(headers.clone()).filter(|headers| !headers.is_empty());
    // Code that names the variable keeps its variables within reach.
    let can_see = |frame: FrameRef| frame.function().code.flags.contains(CodeFlags::DYNAMIC_SCOPE);
    if !headers.is_empty() && vm.user_frame().is_some_and(can_see) {
        vm.caller_variable(&Str::new("http_response_header")).replace(headers.clone().into());
    }
    Ok(connection.map(|connection| Response { connection, headers }))
}

pub fn open(vm: &mut Vm, url: &[u8], mode: &[u8], context: Option<&Resource>) -> Opening {
    if mode.iter().any(|letter| b"awx+".contains(letter)) {
        return Ok(Err("HTTP wrapper does not support writeable connections".into()));
    }
    let context = context.cloned().unwrap_or_else(|| context::default_context(vm));
    Ok(fetch(vm, url, &context, false)?.map(|response| Stream::new(response, mode).unseekable()))
}

#[php("http_get_last_response_headers(): ?array")]
fn get_last_response_headers(vm: &mut Vm) -> Option<Array> {
    vm.local::<LastHeaders>().0.clone()
}

#[php("http_clear_last_response_headers(): void")]
fn clear_last_response_headers(vm: &mut Vm) {
    vm.local::<LastHeaders>().0 = None;
}

/// A header that repeats has a list of values.
fn by_name(lines: &Array) -> Array {
    let mut table = Array::new();
    for line in lines.values().filter_map(|line| line.owned().into_str()) {
        let (name, Some(value)) = split_at_byte(&line, b':') else {
            table.push(line);
            continue;
        };
        let (slot, value) = (table.slot(name), Value::from(value.trim_ascii_start()));
        match slot.as_array_mut() {
            Some(values) => _ = values.push(value),
            None => *slot = if slot.is_null() { value } else { Array::from([slot.take(), value]).into() },
        }
    }
    table
}

#[php("get_headers(string $url, bool $associative = false, $context = null): array|false")]
fn get_headers(vm: &mut Vm, url: &[u8], is_by_name: bool, context: &Value) -> Res<OrFalse<Array>> {
    check_path(vm, 1, url)?;
    let context = context::argument(vm, 3, context)?;
    if !matches!(locate(vm, url, true)?, Some((Wrapper::Http, _))) {
        return fail(vm, "This function may only be used against URLs").map(OrFalse);
    }
    match fetch(vm, url, &context, true)? {
        Ok(Response { headers, .. }) => Ok(OrFalse(Some(if is_by_name { by_name(&headers) } else { headers }))),
        Err(problem) => fail_about(vm, url, format_args!("Failed to open stream: {problem}")).map(OrFalse),
    }
}
