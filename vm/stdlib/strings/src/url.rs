//! URLs: their parts and their percent-encoding.

use crate::encode::{read_hex, upper_hex};
use crate::{rewrite, rewrite_runs};
use hathi_runtime::prelude::*;
use memchr::memrchr;

php_constants! {
    PHP_URL_SCHEME: i64 = 0;
    PHP_URL_HOST: i64 = 1;
    PHP_URL_PORT: i64 = 2;
    PHP_URL_USER: i64 = 3;
    PHP_URL_PASS: i64 = 4;
    PHP_URL_PATH: i64 = 5;
    PHP_URL_QUERY: i64 = 6;
    PHP_URL_FRAGMENT: i64 = 7;
}

/// What each byte is written as, and in the fourth place how long that is.
type Escapes = [[u8; 4]; 256];

const fn escapes(is_form: bool) -> Escapes {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    let (mut table, mut index) = ([[0; 4]; 256], 0);
    while index < 256 {
        table[index] = match index as u8 {
            byte @ (b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'-' | b'.' | b'_') => [byte, 0, 0, 1],
            b'~' if !is_form => [b'~', 0, 0, 1],
            b' ' if is_form => [b'+', 0, 0, 1],
            _ => [b'%', DIGITS[index >> 4], DIGITS[index & 15], 3],
        };
        index += 1;
    }
    table
}

/// Shares the string if nothing in it changes.
fn escape(text: &Str, escapes: &Escapes) -> Str {
    let escape_of = |&byte: &u8| escapes[usize::from(byte)];
    let Some(first) = text.iter().position(|byte| escape_of(byte) != [*byte, 0, 0, 1]) else { return text.clone() };
    let mut out = Str::with_capacity(text.len() + text.len() / 2 + 16);
    out.push(&text[..first]);
    for chunk in text[first..].chunks(64) {
        let (mut buffer, mut length) = ([0; 3 * 64 + 1], 0);
        for escaped in chunk.iter().map(escape_of) {
            buffer[length..length + 4].copy_from_slice(&escaped);
            length += usize::from(escaped[3]);
        }
        out.push(&buffer[..length]);
    }
    out
}

#[inline(always)]
pub fn push_percent(out: &mut Str, byte: u8) {
    let [high, low] = upper_hex(byte);
    out.push(&[b'%', high, low]);
}

#[php("urlencode(string $string): string", pure)]
pub fn urlencode(text: &Str) -> Str {
    escape(text, &const { escapes(true) })
}

#[php("rawurlencode(string $string): string", pure)]
pub fn rawurlencode(text: &Str) -> Str {
    escape(text, &const { escapes(false) })
}

fn unescape(out: &mut Str, rest: &[u8]) -> usize {
    let (byte, length) =
        if rest[0] == b'+' { (b' ', 1) } else { read_hex(&rest[1..]).map_or((b'%', 1), |byte| (byte, 3)) };
    out.push_byte(byte);
    length
}

#[php("urldecode(string $string): string", pure)]
pub fn urldecode(text: &Str) -> Str {
    rewrite_runs(text, |byte| byte == b'%' || byte == b'+', unescape)
}

#[php("rawurldecode(string $string): string", pure)]
pub fn rawurldecode(text: &Str) -> Str {
    rewrite_runs(text, |byte| byte == b'%', unescape)
}

#[derive(Default)]
pub struct Url<'a> {
    pub scheme: Option<&'a [u8]>,
    pub host: Option<&'a [u8]>,
    pub port: Option<u16>,
    pub user: Option<&'a [u8]>,
    pub pass: Option<&'a [u8]>,
    pub path: Option<&'a [u8]>,
    pub query: Option<&'a [u8]>,
    pub fragment: Option<&'a [u8]>,
}

/// What comes before and after the first separator.
#[inline]
pub fn split_at_byte(text: &[u8], separator: u8) -> (&[u8], Option<&[u8]>) {
    crate::search::find_byte(text, separator).map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}

fn count_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn read_port(text: &[u8]) -> Option<u16> {
    let text = text.trim_ascii_start();
    let sign = usize::from(matches!(text, [b'+' | b'-', ..]));
    str::from_utf8(&text[..sign + count_digits(&text[sign..])]).ok()?.parse::<i32>().ok()?.try_into().ok()
}

impl<'a> Url<'a> {
    /// As `parse_url()`, which takes almost anything.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let url = Self::default();
        let (scheme, Some(rest)) = split_at_byte(text, b':') else { return url.with_relative(text) };
        let digits = count_digits(rest);
        let is_port = (1..=5).contains(&digits) && rest.get(digits).is_none_or(|&next| next == b'/');
        if scheme.is_empty() || !scheme.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)) {
            return match is_port && !scheme.iter().any(|byte| b"?#".contains(byte)) {
                true => Self { port: Some(read_port(rest)?), ..url }
                    .with_authority(text.strip_prefix(b"//").unwrap_or(text)),
                false if text == b":" => None,
                false => url.with_relative(text),
            };
        }
        if is_port {
            return url.with_authority(text);
        }
        let url = Self { scheme: Some(scheme), ..url };
        match rest {
            [] => Some(url),
            [b'/', b'/', b'/', tail @ ..] if scheme.eq_ignore_ascii_case(b"file") => {
                Some(url.with_path(if tail.get(1) == Some(&b':') { tail } else { &rest[2..] }))
            }
            _ => url.with_relative(rest),
        }
    }

    fn with_relative(self, text: &'a [u8]) -> Option<Self> {
        match text.strip_prefix(b"//") {
            Some(rest) => self.with_authority(rest),
            None => Some(self.with_path(text)),
        }
    }

    fn with_authority(mut self, text: &'a [u8]) -> Option<Self> {
        let (mut host, rest) = text.split_at(memchr::memchr3(b'/', b'?', b'#', text).unwrap_or(text.len()));
        if let Some(at) = memrchr(b'@', host) {
            let (user, pass) = split_at_byte(&host[..at], b':');
            (self.user, self.pass, host) = (Some(user), pass, &host[at + 1..]);
        }
        if let Some(colon) = memrchr(b':', host).filter(|_| !matches!(host, [b'[', .., b']'])) {
            match &host[colon + 1..] {
                _ if self.port.is_some_and(|port| port != 0) => {}
                [] => {}
                port => self.port = Some(read_port(port).filter(|_| port.len() <= 5)?),
            }
            host = &host[..colon];
        }
        self.host = Some(host);
        (!host.is_empty()).then(|| if rest.is_empty() { self } else { self.with_path(rest) })
    }

    fn with_path(self, text: &'a [u8]) -> Self {
        let (rest, fragment) = split_at_byte(text, b'#');
        let (path, query) = split_at_byte(rest, b'?');
        Self { path: (!path.is_empty() || text.is_empty()).then_some(path), query, fragment, ..self }
    }
}

#[php("parse_url(string $url, int $component = -1): array|string|int|false|null", pure)]
fn parse_url(vm: &mut Vm, text: &[u8], component: i64) -> Res {
    let Some(url) = Url::parse(text) else { return Ok(Value::FALSE) };
    let texts = [url.scheme, url.host, None, url.user, url.pass, url.path, url.query, url.fragment];
    let is_printable = !text.iter().fold(false, |any, byte| any | byte.is_ascii_control());
    let printable = |part: &[u8]| match is_printable {
        true => Str::new(part),
        false => rewrite(&Str::new(part), |byte| byte.is_ascii_control(), |out, _| out.push_byte(b'_')),
    };
    let part = |index: usize| match index as i64 {
        PHP_URL_PORT => url.port.map(|port| Value::from(i64::from(port))),
        _ => texts[index].map(|part| printable(part).into()),
    };
    match component {
        ..0 => {
            let mut parts = Array::map_with_capacity(texts.len());
            for (index, name) in
                ["scheme", "host", "port", "user", "pass", "path", "query", "fragment"].into_iter().enumerate()
            {
                part(index).map(|part| parts.add(Key::Str(&vm.word(name)), part));
            }
            Ok(parts.into())
        }
        0..8 => Ok(part(component as usize).into()),
        _ => Err(vm.value_error(2, format_args!("must be a valid URL component identifier, {component} given"))),
    }
}
