//! Backslash escapes.

use crate::{ByteSet, rewrite, rewrite_runs};
use hathi_runtime::prelude::*;

/// The letters that stand for the bytes from 7 on.
const CONTROL_LETTERS: &[u8; 7] = b"abtnvfr";

#[php("addslashes(string $string): string", pure)]
pub fn addslashes(text: &Str) -> Str {
    rewrite(
        text,
        |byte| matches!(byte, 0 | b'\'' | b'"' | b'\\'),
        |out, byte| {
            out.push(&[b'\\', if byte == 0 { b'0' } else { byte }]);
        },
    )
}

#[php("stripslashes(string $string): string", pure)]
fn stripslashes(text: &Str) -> Str {
    rewrite_runs(
        text,
        |byte| byte == b'\\',
        |out, rest| {
            let Some(&byte) = rest.get(1) else { return 1 };
            out.push_byte(if byte == b'0' { 0 } else { byte });
            2
        },
    )
}

#[php("quotemeta(string $string): string", pure)]
fn quotemeta(text: &Str) -> Str {
    const SPECIAL: ByteSet = ByteSet::of(br".\+*?[^$()]");
    rewrite(text, |byte| SPECIAL.has(byte), |out, byte| out.push(&[b'\\', byte]))
}

#[php("addcslashes(string $string, string $characters): string", pure)]
fn addcslashes(vm: &mut Vm, text: &Str, list: &[u8]) -> Res<Str> {
    let special = ByteSet::with_ranges(vm, if text.is_empty() { b"" } else { list })?;
    Ok(rewrite(
        text,
        |byte| special.has(byte),
        |out, byte| match byte {
            32..=126 => out.push(&[b'\\', byte]),
            7..=13 => out.push(&[b'\\', CONTROL_LETTERS[usize::from(byte) - 7]]),
            _ => out.push(&[b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        },
    ))
}

/// The value of up to `most` digits, and how many there are.
fn read_digits(text: &[u8], radix: u32, most: usize) -> (u8, usize) {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, count) = digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1));
    (value as u8, count)
}

#[php("stripcslashes(string $string): string", pure)]
fn stripcslashes(text: &Str) -> Str {
    rewrite_runs(
        text,
        |byte| byte == b'\\',
        |out, rest| {
            let (byte, length) = match rest[1..] {
                [] => (b'\\', 0),
                [b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                    let (byte, digits) = read_digits(&rest[2..], 16, 2);
                    (byte, digits + 1)
                }
                [b'0'..=b'7', ..] => read_digits(&rest[1..], 8, 3),
                [letter, ..] => {
                    (CONTROL_LETTERS.iter().position(|&known| known == letter).map_or(letter, |at| at as u8 + 7), 1)
                }
            };
            out.push_byte(byte);
            length + 1
        },
    )
}
