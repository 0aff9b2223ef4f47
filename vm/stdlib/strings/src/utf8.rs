//! UTF-8, and its conversion from and to Latin-1.

use crate::{rewrite, rewrite_runs};
use hathi_runtime::prelude::*;

/// The character that the non-empty text starts with, and its length. Invalid bytes give `None` and how many of them
/// stand for one bad character: they reach up to the next byte that could start one.
#[inline]
pub fn decode(text: &[u8]) -> (Option<char>, usize) {
    let (length, least) = match text[0] {
        byte @ ..0x80 => return (Some(byte.into()), 1),
        0xc2..0xe0 => (2, 0x80),
        0xe0..0xf0 => (3, 0x800),
        0xf0..0xf5 => (4, 0x10000),
        _ => return (None, 1),
    };
    let tail = &text[1..length.min(text.len())];
    if tail.len() + 1 < length || tail.iter().any(|byte| byte & 0xc0 != 0x80) {
        return (None, 1 + tail.iter().take_while(|byte| !matches!(byte, ..0x80 | 0xc2..0xf5)).count());
    }
    let code = tail.iter().fold(u32::from(text[0]) & 0x7f >> length, |code, byte| code << 6 | u32::from(byte & 0x3f));
    (char::from_u32(code).filter(|_| code >= least), length)
}

#[inline]
pub fn push_char(out: &mut Str, character: char) {
    out.push(character.encode_utf8(&mut [0; 4]).as_bytes());
}

#[php(
    "#[\\Deprecated(since: '8.2', \
    message: 'visit the php.net documentation for various alternatives')] utf8_encode(string $string): string"
)]
fn utf8_encode(text: &Str) -> Str {
    rewrite(text, |byte| byte >= 0x80, |out, byte| push_char(out, byte.into()))
}

#[php(
    "#[\\Deprecated(since: '8.2', \
    message: 'visit the php.net documentation for various alternatives')] utf8_decode(string $string): string"
)]
fn utf8_decode(text: &Str) -> Str {
    rewrite_runs(
        text,
        |byte| byte >= 0x80,
        |out, rest| {
            let (character, length) = decode(rest);
            out.push_byte(character.and_then(|character| character.try_into().ok()).unwrap_or(b'?'));
            length
        },
    )
}
