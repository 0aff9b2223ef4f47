//! The deprecated "encodings" that wrap bytes or characters for transport.

use super::BAD;
use hathi_runtime::Str;
use hathi_strings::encode::{base64_digit, quoted_printable_decode, upper_hex};
use hathi_strings::entity::HTML4;
use std::fmt::Write;

pub const BASE64_DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    Base64,
    Uuencode,
    Html,
    QuotedPrintable,
}

fn decode_base64(out: &mut Vec<u32>, text: &[u8]) {
    let (mut bits, mut count) = (0u32, 0);
    let mut flush = |out: &mut Vec<u32>, digit: Option<u8>| {
        if let Some(digit) = digit {
            (bits, count) = (bits << 6 | u32::from(digit), count + 6);
        }
        if count == 24 || digit.is_none() {
            out.extend((1..=count / 8).map(|byte| bits >> (count - 8 * byte) & 0xff));
            count = 0;
        }
    };
    for &byte in text.iter().filter(|byte| !b"\r\n \t=".contains(byte)) {
        match base64_digit(byte) {
            None => out.push(BAD),
            digit => flush(out, digit),
        }
    }
    flush(out, None);
}

fn decode_uuencoded(out: &mut Vec<u32>, text: &[u8]) {
    let lines = text.split(|&byte| byte == b'\n').skip_while(|line| !line.starts_with(b"begin ")).skip(1);
    let value = |byte: &u8| u32::from(byte.wrapping_sub(b' ') & 63);
    for (length, data) in lines.filter_map(<[u8]>::split_first).take_while(|(length, _)| value(length) > 0) {
        let groups = data.chunks_exact(4).map(|group| group.iter().fold(0, |bits, byte| bits << 6 | value(byte)));
        out.extend(groups.flat_map(|bits| [bits >> 16, bits >> 8 & 0xff, bits & 0xff]).take(value(length) as usize));
    }
}

/// The character and length of the entity that follows an ampersand.
fn entity(text: &[u8]) -> Option<(u32, usize)> {
    let end =
        text.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'#').filter(|&at| text[at] == b';')?;
    let number = |digits, radix| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let code = match &text[..end] {
        [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
        [b'#', digits @ ..] => number(digits, 10)?,
        name => HTML4.by_name.get(name)?.0.into(),
    };
    (code < 0x110000).then_some((code, end + 1))
}

fn encode_quoted_printable(bytes: &[u8]) -> Str {
    let (mut out, mut column) = (Str::with_capacity(bytes.len()), 0);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'\r' if bytes.get(at + 1) == Some(&b'\n') => continue,
            0 => out.push_byte(0),
            b'\r' | b'\n' => out.push(b"\r\n"),
            _ => {
                if column >= 72 {
                    out.push(b"=\r\n");
                    column = 0;
                }
                let [high, low] = upper_hex(byte);
                let written = if byte >= 0x80 || byte == b'=' { &[b'=', high, low][..] } else { &[byte] };
                out.push(written);
                column += written.len();
                continue;
            }
        }
        column = 0;
    }
    out
}

impl Transfer {
    pub fn deprecation(self) -> String {
        let (name, advice) = match self {
            Self::Base64 => ("Base64", "base64_encode/base64_decode"),
            Self::Uuencode => ("Uuencode", "convert_uuencode/convert_uudecode"),
            Self::Html => {
                ("HTML entities", "htmlspecialchars, htmlentities, or mb_encode_numericentity/mb_decode_numericentity")
            }
            Self::QuotedPrintable => ("QPrint", "quoted_printable_encode/quoted_printable_decode"),
        };
        format!("Handling {name} via mbstring is deprecated; use {advice} instead")
    }

    pub(super) fn decode(self, out: &mut Vec<u32>, mut text: &[u8]) {
        match self {
            Self::Base64 => decode_base64(out, text),
            Self::Uuencode => decode_uuencoded(out, text),
            Self::QuotedPrintable => out.extend(quoted_printable_decode(&Str::new(text)).iter().map(|&b| u32::from(b))),
            Self::Html => {
                while let Some((&first, rest)) = text.split_first() {
                    let (code, length) = (first == b'&').then(|| entity(rest)).flatten().unwrap_or((first.into(), 0));
                    out.push(code);
                    text = &rest[length..];
                }
            }
        }
    }

    /// Bytes are gathered here, and wrapped by [`Self::finish`].
    pub(super) fn put(self, out: &mut Str, code: u32) -> bool {
        if self != Self::Html || code < 0x80 {
            out.push_byte(code as u8);
            return true;
        }
        match char::from_u32(code).and_then(|character| HTML4.names.get(&(character, None))) {
            Some(name) => write!(out, "&{name};").is_ok(),
            None => write!(out, "&#{code};").is_ok(),
        }
    }

    pub(super) fn finish(self, bytes: Str) -> Str {
        match self {
            Self::Html => bytes,
            Self::QuotedPrintable => encode_quoted_printable(&bytes),
            Self::Base64 => {
                let lines: Vec<Str> = bytes.chunks(57).map(hathi_strings::encode::to_base64).collect();
                Str::new(lines.iter().map(Str::bytes).collect::<Vec<_>>().join(&b"\r\n"[..]))
            }
            Self::Uuencode if bytes.is_empty() => bytes,
            Self::Uuencode => {
                let body = hathi_strings::encode::convert_uuencode(&bytes);
                let body: Vec<u8> = body[..body.len() - 2].iter().map(|&b| if b == b'`' { b' ' } else { b }).collect();
                Str::concat(&[b"begin 0644 filename\n", &body])
            }
        }
    }
}
