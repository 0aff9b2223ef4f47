//! PHP's string functions.

mod base64;
mod case;
pub mod charset;
pub mod compare;
pub mod csv;
mod ctype;
pub mod encode;
pub mod entity;
pub mod escape;
pub mod html;
pub mod layout;
mod locale;
mod pack;
mod parts;
pub mod path;
mod phonetic;
pub mod printf;
pub mod query;
mod replace;
pub mod scanf;
pub mod search;
mod similarity;
pub mod tags;
pub mod trim;
pub mod url;
pub mod utf8;
mod version;

use hathi_runtime::prelude::*;
use std::ops::Range;

php_extension!("standard");

/// C's `isspace()`, which unlike Rust's includes the vertical tab.
#[inline(always)]
pub const fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The bytes or characters that an offset and a length select. Negative ones count from the end.
#[inline(always)]
pub fn clamp_span(count: usize, offset: i64, length: Option<i64>) -> Range<usize> {
    let count = count as i64;
    let start = if offset < 0 { (count + offset).max(0) } else { offset.min(count) };
    let end = match length {
        None => count,
        Some(length @ ..0) => (count + length).max(start),
        Some(length) => start.saturating_add(length).min(count),
    };
    start as usize..end as usize
}

/// An empty string with room for a size that the script chose.
#[inline]
pub fn buffer(vm: &mut Vm, size: usize) -> Res<Str> {
    vm.reserve(size)?;
    Ok(Str::with_capacity(size))
}

/// Replaces the bytes that `is_special` picks. Shares the string if there is none.
#[inline(always)]
pub fn rewrite(text: &Str, is_special: impl Fn(u8) -> bool, mut write: impl FnMut(&mut Str, u8)) -> Str {
    rewrite_runs(text, is_special, |out, rest| {
        write(out, rest[0]);
        1
    })
}

/// Like [`rewrite`], but `write` sees the text from the special byte on, and says how much of it to skip.
#[inline(always)]
pub fn rewrite_runs(
    text: &Str,
    is_special: impl Fn(u8) -> bool,
    mut write: impl FnMut(&mut Str, &[u8]) -> usize,
) -> Str {
    let next = |bytes: &[u8]| bytes.iter().position(|&byte| is_special(byte));
    let mut found = next(text);
    if found.is_none() {
        return text.clone();
    }
    let (mut out, mut rest) = (Str::with_capacity(text.len() + text.len() / 8 + 16), text.bytes());
    while let Some(at) = found {
        out.push(&rest[..at]);
        rest = &rest[at + write(&mut out, &rest[at..])..];
        found = next(rest);
    }
    out.push(rest);
    out
}

#[derive(Clone, Copy, Default)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    #[inline]
    pub const fn of(bytes: &[u8]) -> Self {
        let (mut set, mut index) = (Self([0; 4]), 0);
        while index < bytes.len() {
            set.insert(bytes[index]);
            index += 1;
        }
        set
    }

    /// A list in which `a..z` is a range.
    #[inline]
    pub fn with_ranges(vm: &mut Vm, list: &[u8]) -> Res<Self> {
        let (mut set, mut at) = (Self::default(), 0);
        while at < list.len() {
            match list[at..] {
                [low, b'.', b'.', high, ..] if low <= high => {
                    (low..=high).for_each(|byte| set.insert(byte));
                    at += 3;
                }
                [b'.', b'.', ref rest @ ..] => {
                    let reason = match rest.first() {
                        _ if at == 0 => ", no character to the left of '..'",
                        None => ", no character to the right of '..'",
                        Some(&high) if list[at - 1] > high => ", '..'-range needs to be incrementing",
                        Some(_) => "",
                    };
                    vm.complain(Level::Warning, format_args!("Invalid '..'-range{reason}"))?;
                }
                _ => set.insert(list[at]),
            }
            at += 1;
        }
        Ok(set)
    }

    #[inline(always)]
    pub const fn insert(&mut self, byte: u8) {
        self.0[byte as usize >> 6] |= 1 << (byte & 63);
    }

    #[inline(always)]
    pub const fn has(&self, byte: u8) -> bool {
        self.0[byte as usize >> 6] >> (byte & 63) & 1 != 0
    }
}
