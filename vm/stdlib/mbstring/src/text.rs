//! Counting, cutting, padding and trimming by characters.

use crate::codec::tables::gb18030_length;
use crate::codec::{Codec, Order, QUESTION_MARK, is_utf8};
use crate::convert::encode;
use crate::encoding::{Enc, Encoding};
use hathi_runtime::prelude::*;
use hathi_strings::{buffer, clamp_span};

#[inline]
fn starts_character(byte: u8) -> bool {
    byte as i8 >= -0x40
}

/// The number of characters in UTF-8.
#[inline]
pub fn count_utf8(text: &[u8]) -> usize {
    if text.len() < 64 {
        const EACH: u64 = u64::MAX / 255;
        let (words, rest) = text.as_chunks::<8>();
        let sums: u64 =
            words.iter().map(|&word| u64::from_le_bytes(word)).map(|word| (!word >> 7 | word >> 6) & EACH).sum();
        return (sums.wrapping_mul(EACH) >> 56) as usize + rest.iter().filter(|&&byte| starts_character(byte)).count();
    }
    // Sums of a byte each are what vectorises.
    let count = |chunk: &[u8]| chunk.iter().fold(0u8, |sum, &byte| sum + u8::from(starts_character(byte)));
    text.chunks(224).map(|chunk| usize::from(count(chunk))).sum()
}

/// Where a character of UTF-8 starts. The one after the last starts at the end.
#[inline]
pub fn utf8_offset(text: &[u8], mut index: usize) -> Option<usize> {
    let mut at = 0;
    while index >= 32 && at < text.len() {
        let step = index.min(text.len() - at);
        index -= count_utf8(&text[at..at + step]);
        at += step;
    }
    (at..=text.len()).filter(|&at| text.get(at).is_none_or(|&byte| starts_character(byte))).nth(index)
}

#[inline]
pub fn length_of(text: &[u8], encoding: Enc) -> usize {
    match encoding.codec.fixed_width() {
        Some(width) => text.len() / width,
        None if encoding.is_utf8() && text.is_ascii() => text.len(),
        None if encoding.is_utf8() && is_utf8(text) => count_utf8(text),
        None => encoding.codec.decode(text).len(),
    }
}

#[php("mb_strlen(string $string, ?string $encoding = null): int", pure)]
fn mb_strlen(vm: &mut Vm, text: &[u8], encoding: Option<&Str>) -> Res<usize> {
    Encoding::choose(vm, 2, encoding).map(|encoding| length_of(text, encoding))
}

/// Malformed characters are substituted, except in the encodings of fixed width.
pub fn substring(vm: &mut Vm, text: &Str, start: i64, length: Option<i64>, encoding: Enc) -> Str {
    if let Some(width) = encoding.codec.fixed_width() {
        let span = clamp_span(text.len().div_ceil(width), start, length);
        return text.slice(text.len().min(span.start * width)..text.len().min(span.end * width));
    }
    if encoding.is_utf8() {
        let counts_back = start < 0 || length.is_some_and(|length| length < 0);
        let in_bytes = clamp_span(text.len(), start, length);
        if text[..if counts_back { text.len() } else { in_bytes.end }].is_ascii() {
            return text.slice(in_bytes);
        }
        let span = clamp_span(if counts_back { count_utf8(text) } else { text.len() }, start, length);
        let from = utf8_offset(text, span.start).unwrap_or(text.len());
        let to = utf8_offset(&text[from..], span.len()).map_or(text.len(), |length| from + length);
        if is_utf8(if counts_back { text } else { &text[..to] }) {
            return text.slice(from..to);
        }
    }
    let codes = encoding.codec.decode(text);
    encode(vm, &codes[clamp_span(codes.len(), start, length)], encoding)
}

#[php("mb_substr(string $string, int $start, ?int $length = null, ?string $encoding = null): string", pure)]
fn mb_substr(vm: &mut Vm, text: &Str, start: i64, length: Option<i64>, encoding: Option<&Str>) -> Res<Str> {
    if let Some(position) = [Some(start), length].iter().position(|&number| number == Some(i64::MIN)) {
        return Err(vm.value_error(position + 2, format_args!("must be between {} and {}", -i64::MAX, i64::MAX)));
    }
    Encoding::choose(vm, 4, encoding).map(|encoding| substring(vm, text, start, length, encoding))
}

/// The last start of a character that is not past `limit`, walking from one at `at`.
fn boundary(text: &[u8], mut at: usize, limit: usize, codec: Codec) -> usize {
    if let Codec::Utf8 = codec {
        return (at..=limit).rfind(|&at| text.get(at).is_none_or(|&byte| starts_character(byte))).unwrap_or(at);
    }
    while at < limit {
        let length = match codec {
            Codec::Units { width: 2, order, is_strict: true } => {
                let is_little = order == Order::Little || order == Order::Marked && text.starts_with(b"\xff\xfe");
                if text.get(at + usize::from(is_little)).is_some_and(|high| high & 0xfc == 0xd8) { 4 } else { 2 }
            }
            _ => codec.length_from(text[at]).unwrap_or_else(|| gb18030_length(&text[at..])),
        };
        if at + length > limit {
            break;
        }
        at += length;
    }
    at
}

/// The most characters from the start whose size is within the limit, given that more are never smaller.
pub fn longest_fit(count: usize, limit: usize, size_of: impl Fn(usize) -> usize) -> usize {
    let (mut low, mut high) = (0, count.min(limit));
    while low < high {
        let middle = (low + high).div_ceil(2);
        if size_of(middle) <= limit { low = middle } else { high = middle - 1 }
    }
    low
}

#[php("mb_strcut(string $string, int $start, ?int $length = null, ?string $encoding = null): string", pure)]
fn mb_strcut(vm: &mut Vm, text: &Str, start: i64, length: Option<i64>, encoding: Option<&Str>) -> Res<Str> {
    let codec = Encoding::choose(vm, 4, encoding)?.codec;
    let span = clamp_span(text.len(), start, length);
    let most = length.and_then(|length| usize::try_from(length).ok()).unwrap_or(if length.is_some() {
        span.len()
    } else {
        text.len()
    });
    if start > text.len() as i64 {
        return Ok(Str::default());
    }
    if codec.is_stateful() {
        let before = codec.decode(&text[..span.start]);
        let codes = codec.decode(text);
        let codes = &codes[before.iter().zip(&codes).take_while(|(a, b)| a == b).count()..];
        let count = longest_fit(codes.len(), most, |count| codec.encode(&codes[..count], QUESTION_MARK).len());
        return Ok(codec.encode(&codes[..count], QUESTION_MARK));
    }
    let from = boundary(text, 0, span.start, codec);
    let reaches_end = most >= text.len() - from && !matches!(codec, Codec::Units { .. });
    Ok(text
        .slice(from..if reaches_end { text.len() } else { boundary(text, from, text.len().min(from + most), codec) }))
}

#[php("mb_str_split(string $string, int $length = 1, ?string $encoding = null): array", pure)]
fn mb_str_split(vm: &mut Vm, text: &Str, length: i64, encoding: Option<&Str>) -> Res<Array> {
    let length = match length {
        ..=0 => return Err(vm.value_error(2, "must be greater than 0")),
        0x4000_0000.. => return Err(vm.value_error(2, "is too large")),
        _ => length as usize,
    };
    let encoding = Encoding::choose(vm, 3, encoding)?;
    if encoding.codec.length_from(0).is_none() {
        return Ok(encoding.codec.decode(text).chunks(length).map(|codes| encode(vm, codes, encoding)).collect());
    }
    vm.reserve(text.len() / length * 4)?;
    let (mut parts, mut at) = (Array::new(), 0);
    while at < text.len() {
        let (start, mut left) = (at, length);
        while left > 0 && at < text.len() {
            (at, left) = (at + encoding.codec.length_from(text[at]).unwrap_or(1), left - 1);
        }
        parts.push(text.slice(start..at.min(text.len())));
    }
    Ok(parts)
}

#[php(
    r#"mb_str_pad(string $string, int $length, string $pad_string = " ", int $pad_type = STR_PAD_RIGHT,
    ?string $encoding = null): string"#,
    pure
)]
fn mb_str_pad(vm: &mut Vm, text: &Str, length: i64, padding: &Str, side: i64, encoding: Option<&Str>) -> Res<Str> {
    let encoding = Encoding::choose(vm, 5, encoding)?;
    let Ok(missing @ 1..) = usize::try_from(length.saturating_sub(length_of(text, encoding) as i64)) else {
        return Ok(text.clone());
    };
    let period = length_of(padding, encoding);
    if period == 0 {
        return Err(vm.value_error(3, "must not be empty"));
    }
    let left = hathi_strings::layout::left_share(vm, missing, side, 4)?;
    let size = (missing / period).checked_mul(padding.len()).filter(|&size| size < isize::MAX as usize - text.len());
    let size = size.ok_or_else(|| vm.error("String size overflow"))?;
    let mut out = buffer(vm, size + text.len())?;
    let mut pad = |out: &mut Str, count: usize| {
        (0..count / period).for_each(|_| out.push(padding));
        out.push(&substring(vm, padding, 0, Some((count % period) as i64), encoding));
    };
    pad(&mut out, left);
    out.push(text);
    pad(&mut out, missing - left);
    Ok(out)
}

fn is_blank(code: u32) -> bool {
    matches!(code, 0 | 0x180e) || char::from_u32(code).is_some_and(char::is_whitespace)
}

#[php("mb_trim(string $string, ?string $characters = null, ?string $encoding = null): string", pure)]
#[php("mb_ltrim(string $string, ?string $characters = null, ?string $encoding = null): string", pure)]
#[php("mb_rtrim(string $string, ?string $characters = null, ?string $encoding = null): string", pure)]
fn mb_trim(vm: &mut Vm, call: &Call, text: &Str, characters: Option<&[u8]>, encoding: Option<&Str>) -> Res<Str> {
    let encoding = Encoding::choose(vm, 3, encoding)?;
    let set: Option<foldhash::HashSet<u32>> = characters.map(|list| encoding.codec.decode(list).into_iter().collect());
    let is_kept = |&code: &u32| !set.as_ref().map_or_else(|| is_blank(code), |set| set.contains(&code));
    let (codes, name) = (encoding.codec.decode(text), call.function.name.key);
    let start = if name == "mb_rtrim" { 0 } else { codes.iter().position(is_kept).unwrap_or(codes.len()) };
    let end = if name == "mb_ltrim" { codes.len() } else { codes.iter().rposition(is_kept).map_or(start, |at| at + 1) };
    if end - start == codes.len() {
        return Ok(text.clone());
    }
    Ok(substring(vm, text, start as i64, Some((end - start) as i64), encoding))
}
