//! The encoded words of mail headers (RFC 2047).

use crate::converter::{Converter, Failure, convert};
use crate::{WIDE, attempt, is_too_long, setting};
use hathi_runtime::prelude::*;
use hathi_strings::encode::{base64_decode, read_hex, to_base64, upper_hex};
use hathi_strings::rewrite;
use hathi_strings::url::split_at_byte;

php_constants! {
    ICONV_MIME_DECODE_STRICT: i64 = 1;
    ICONV_MIME_DECODE_CONTINUE_ON_ERROR: i64 = 2;
}

struct Layout {
    charset: Str,
    is_base64: bool,
    line_length: usize,
    line_break: Str,
}

impl Layout {
    fn payload(&self, bytes: &Str) -> Str {
        let is_special = |byte: u8| !byte.is_ascii_graphic() || b"=?_".contains(&byte);
        let escape = |out: &mut Str, byte| out.push(&[b'=', upper_hex(byte)[0], upper_hex(byte)[1]]);
        if self.is_base64 { to_base64(bytes) } else { rewrite(bytes, is_special, escape) }
    }

    /// The most characters that fit in `room` columns, and their payload.
    fn fit(&self, converter: &mut Converter, wide: &[u8], room: usize) -> Result<(usize, Str), Failure> {
        // In base 64, four bytes are kept for the sequence that ends a stateful encoding.
        let most = if self.is_base64 { (room / 4 * 3).saturating_sub(4) } else { room };
        let (mut low, mut high, mut best) = (0, (wide.len() / 4).min(most), Str::default());
        while low < high {
            let middle = (low + high).div_ceil(2);
            let bytes = converter.convert(&wide[..middle * 4])?;
            let (payload, ending) = (self.payload(&bytes), if bytes.ends_with(b"\x1b(B") { 3 } else { 0 });
            if payload.len() <= room && bytes.len() - ending <= most && bytes.len() <= most + 3 {
                (low, best) = (middle, payload)
            } else {
                high = middle - 1
            }
        }
        if low == 0 && !wide.is_empty() { Err(Failure::TooBig) } else { Ok((low, best)) }
    }

    fn header(&self, name: &[u8], value: &[u8], from: &[u8]) -> Result<Str, Failure> {
        let opening = format!("=?{}?{}?", self.charset, if self.is_base64 { 'B' } else { 'Q' });
        let shortest = opening.len() + if self.is_base64 { 6 } else { 5 };
        if (name.len() + 2).max(self.charset.len() + 12) >= self.line_length {
            return Err(Failure::TooBig);
        }
        let (name, mut converter) =
            (convert(name, from, b"ASCII").unwrap_or_default(), Converter::new(WIDE, &self.charset)?);
        let (wide, mut out) = (convert(value, from, WIDE)?, Str::concat(&[&name, b": "]));
        let (mut rest, mut room) = (wide.bytes(), self.line_length.saturating_sub(out.len()));
        loop {
            if room < shortest + self.line_break.len() + 3 {
                out.push(&self.line_break);
                out.push_byte(b' ');
                room = self.line_length - 1;
            }
            let (count, payload) = self.fit(&mut converter, rest, room - opening.len() - 2)?;
            [opening.as_bytes(), &payload, b"?="].iter().for_each(|part| out.push(part));
            (rest, room) = (&rest[count * 4..], 0);
            if rest.is_empty() {
                return Ok(out);
            }
        }
    }
}

#[php("iconv_mime_encode(string $field_name, string $field_value, array $options = []): string|false", pure)]
fn iconv_mime_encode(vm: &mut Vm, name: &[u8], value: &[u8], options: &Array) -> Res<OrFalse<Str>> {
    let text = |key: &str| options.get(key).and_then(|value| value.as_str().cloned()).filter(|text| !text.is_empty());
    let layout = Layout {
        charset: text("output-charset").unwrap_or_else(|| setting(vm, "internal_encoding")),
        is_base64: !text("scheme").is_some_and(|scheme| scheme[0].eq_ignore_ascii_case(&b'q')),
        line_length: options.get("line-length").map_or(Ok(76), |length| vm.to_int(&length))? as u32 as usize,
        line_break: options.get("line-break-chars").map_or(Ok(Str::new("\r\n")), |text| vm.to_str(&text))?,
    };
    if is_too_long(vm, &layout.charset)? {
        return Ok(OrFalse(None));
    }
    attempt(vm, text("input-charset").as_ref(), |from| layout.header(name, value, from)).map(OrFalse)
}

fn decode_quoted(mut text: &[u8]) -> Option<Str> {
    let mut out = Str::default();
    while let Some((&first, rest)) = text.split_first() {
        text = rest;
        match first {
            b'_' => out.push_byte(b' '),
            b'=' if rest.is_empty() => {}
            b'=' => {
                out.push_byte(read_hex(rest)?);
                text = &rest[2..];
            }
            _ => out.push_byte(first),
        }
    }
    Some(out)
}

/// The encoded word that the text starts with: its conversion, and the length that was read.
fn encoded_word(text: &[u8], to: &[u8]) -> (Result<Str, Failure>, usize) {
    let mut parts = text[2..].splitn(4, |&byte| byte == b'?');
    let [charset, scheme, payload, rest] = [(); 4].map(|()| parts.next());
    let (Some(charset), Some(&[scheme]), Some(payload), Some(rest)) = (charset, scheme, payload, rest) else {
        return (Err(Failure::Malformed), 2);
    };
    let bytes = match (scheme.to_ascii_uppercase(), rest.first()) {
        (b'B', Some(b'=')) => base64_decode(payload, false).0,
        (b'Q', Some(b'=')) => decode_quoted(payload),
        _ => return (Err(Failure::Malformed), 2),
    };
    let converted =
        bytes.ok_or(Failure::Malformed).and_then(|bytes| convert(&bytes, split_at_byte(charset, b'*').0, to));
    let converted = converted.map_err(|failure| match failure {
        Failure::Unsupported { to, .. } => Failure::Unsupported { from: Str::new("???"), to },
        failure => failure,
    });
    (converted, text.len() - rest.len() + 1)
}

/// Decodes one header, which may be folded over several lines, and moves past it.
fn decode_header(text: &mut &[u8], mode: i64, to: &[u8]) -> Result<Str, Failure> {
    let (is_strict, continues) =
        (mode & ICONV_MIME_DECODE_STRICT != 0, mode & ICONV_MIME_DECODE_CONTINUE_ON_ERROR != 0);
    let is_blank = |byte: &u8| b" \t".contains(byte);
    let unknown = |_| Failure::Unsupported { from: Str::new("???"), to: Str::new(to) };
    let mut ascii = Converter::new(b"ASCII", to).map_err(unknown)?;
    let (mut out, mut spaces, mut follows_word, mut starts_word) = (Str::default(), &b""[..], false, true);
    while let Some(first) = text.first() {
        if let Some(rest) = text.strip_prefix(b"\r\n").or_else(|| text.strip_prefix(b"\n")) {
            *text = &rest[rest.iter().take_while(|byte| is_blank(byte)).count()..];
            if text.len() == rest.len() {
                break;
            }
            (spaces, starts_word) = (if follows_word { &b""[..] } else { b" " }, true);
            continue;
        }
        if is_blank(first) {
            (spaces, *text) = text.split_at(text.iter().take_while(|byte| is_blank(byte)).count());
            starts_word = true;
            continue;
        }
        let (word, length) = match (text.starts_with(b"=?")
            && text[2..].iter().take_while(|byte| !b"\r\n".contains(byte)).any(|&byte| byte == b'?')
            && (starts_word || !is_strict))
            .then(|| encoded_word(text, to))
        {
            Some((Ok(_), length)) if is_strict && text.get(length).is_some_and(|byte| !b" \t\r\n".contains(byte)) => {
                (None, length)
            }
            Some((Err(failure), _)) if !continues => return Err(failure),
            Some((Err(Failure::Illegal | Failure::Incomplete), length)) if length < text.len() => {
                out.push(&ascii.convert(spaces)?);
                (*text, spaces, follows_word) = (&text[length..], b"", true);
                *text = &text[text.iter().take_while(|byte| is_blank(byte)).count()..];
                continue;
            }
            Some((word, length)) => (word.ok(), length),
            None => (None, 1 + text[1..].iter().take_while(|byte| !b"= \t\r\n".contains(byte)).count()),
        };
        if !(follows_word && text.starts_with(b"=?")) {
            out.push(&ascii.convert(spaces)?);
        }
        (spaces, follows_word, starts_word) = (b"", word.is_some(), false);
        let plain: Vec<u8> = text[..length].iter().copied().filter(|byte| byte.is_ascii() || !continues).collect();
        out.push(&word.map_or_else(|| ascii.convert(&plain), Ok)?);
        *text = &text[length..];
    }
    Ok(out)
}

#[php("iconv_mime_decode(string $string, int $mode = 0, ?string $encoding = null): string|false", pure)]
fn iconv_mime_decode(vm: &mut Vm, mut text: &[u8], mode: i64, encoding: Option<&Str>) -> Res<OrFalse<Str>> {
    attempt(vm, encoding, |to| decode_header(&mut text, mode, to)).map(OrFalse)
}

#[php("iconv_mime_decode_headers(string $headers, int $mode = 0, ?string $encoding = null): array|false", pure)]
fn iconv_mime_decode_headers(vm: &mut Vm, mut text: &[u8], mode: i64, encoding: Option<&Str>) -> Res<OrFalse<Array>> {
    let decode_all = |to: &[u8]| {
        let mut headers = Array::new();
        loop {
            let header = decode_header(&mut text, mode, to)?;
            if header.is_empty() {
                return Ok(headers);
            }
            let (name, Some(value)) = split_at_byte(&header, b':') else { continue };
            let (slot, value) = (headers.slot(&Str::new(name)), Value::from(value.trim_ascii_start()));
            match slot.as_array_mut() {
                Some(values) => _ = values.push(value),
                None => *slot = if slot.is_null() { value } else { Array::from_iter([slot.take(), value]).into() },
            }
        }
    };
    attempt(vm, encoding, decode_all).map(OrFalse)
}
