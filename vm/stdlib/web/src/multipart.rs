//! Splitting a `multipart/form-data` body into its parts.

use hathi_strings::url::split_at_byte;
use memchr::memmem;

pub struct Part<'a> {
    headers: &'a [u8],
    pub contents: &'a [u8],
    /// False if the body ended inside it.
    pub is_whole: bool,
}

impl<'a> Part<'a> {
    pub fn header(&self, wanted: &str) -> Option<&'a [u8]> {
        let mut lines = self.headers.split(|&byte| byte == b'\n').map(|line| split_at_byte(line, b':'));
        lines.find(|line| line.0.eq_ignore_ascii_case(wanted.as_bytes()))?.1.map(<[u8]>::trim_ascii)
    }
}

/// A parameter of a header's value, as in `form-data; name="a;b"`.
pub fn parameter(header: &[u8], wanted: &str) -> Option<Vec<u8>> {
    let mut rest = split_at_byte(header, b';').1?;
    loop {
        let (name, after) = rest.split_at(memchr::memchr2(b'=', b';', rest)?);
        let is_wanted = name.trim_ascii().eq_ignore_ascii_case(wanted.as_bytes());
        rest = after.strip_prefix(b"=").unwrap_or(after).trim_ascii_start();
        let mut value = Vec::new();
        if let [quote @ (b'"' | b'\''), inside @ ..] = rest {
            rest = inside;
            // Some clients send Windows paths, so a backslash escapes only itself and the quote.
            while let [first, others @ ..] = rest
                && first != quote
            {
                let is_escape = *first == b'\\' && others.first().is_some_and(|next| next == quote || next == first);
                value.push(rest[usize::from(is_escape)]);
                rest = &others[usize::from(is_escape)..];
            }
        } else {
            value.extend(split_at_byte(rest, b';').0.trim_ascii());
        }
        if is_wanted {
            return Some(value);
        }
        rest = split_at_byte(rest, b';').1?;
    }
}

/// Lines may end in CRLF or in LF alone.
pub fn parts<'a>(body: &'a [u8], boundary: &[u8]) -> impl Iterator<Item = Part<'a>> + use<'a> {
    let delimiter = memmem::Finder::new(&[b"\n--", boundary].concat()).into_owned();
    let length = delimiter.needle().len();
    let mut rest =
        body.strip_prefix(&delimiter.needle()[1..]).or_else(|| Some(&body[delimiter.find(body)? + length..]));
    std::iter::from_fn(move || {
        let start = rest.take().filter(|start| !start.starts_with(b"--"))?;
        let end = delimiter.find(start);
        rest = end.map(|end| &start[end + length..]);
        let part = end.map_or(start, |end| start[..end].strip_suffix(b"\r").unwrap_or(&start[..end]));
        let after_blank_line = |at: usize| part[at + 1..].strip_prefix(b"\r\n").or(part[at + 1..].strip_prefix(b"\n"));
        let split = memchr::memchr_iter(b'\n', part).find_map(|at| Some((&part[..at], after_blank_line(at)?)));
        let (headers, contents) = split.unwrap_or((part, b""));
        Some(Part { headers, contents, is_whole: end.is_some() })
    })
}
