//! Guessing an encoding: the one in which the text has the fewest unlikely characters.

use crate::codec::tables::{BIG5, EUC_CN, EUC_JP, EUC_KR, Table};
use crate::codec::{BAD, Codec, Order};
use crate::encoding::{self, Enc};
use crate::settings::{State, detect_order, list_argument};
use hathi_runtime::prelude::*;
use std::ops::RangeInclusive;

/// Whether it is an encoding of text, and not of bytes.
pub fn is_text(encoding: Enc) -> bool {
    !matches!(encoding.codec, Codec::Transfer(_)) && !matches!(encoding.name, "7bit" | "8bit")
}

fn is_in(table: &Table, codes: RangeInclusive<u32>, character: u32) -> bool {
    table.code(character).is_some_and(|code| codes.contains(&code))
}

fn is_common(code: u32) -> bool {
    match code {
        0x20..=0x7e | 0xa1..=0xac | 0xae..=0xff => true,
        0x101..=0x17e => {
            char::from_u32(code).is_some_and(|c| "āĄąĆćČčĎďēĘęĚěĞğīİıŁłŃńŇňōŐőŘřŚśŞşŠšŤťūŮůŰűŹźŻżŽž".contains(c))
        }
        0x300..=0x30a | 0x370..=0x3ff | 0x400..=0x45f | 0x490..=0x491 | 0x5d0..=0x5ea | 0x600..=0x6ff => true,
        0x900..=0x970 | 0xe01..=0xe5b | 0x2010..=0x2037 | 0x20ac | 0x2122 | 0x3000..=0x303f => true,
        0x3041..=0x3096 | 0x3099..=0x30ff | 0xff01..=0xff5e | 0xff61..=0xff9f => true,
        0xac00..=0xd7a3 => is_in(&EUC_KR, 0xb0a1..=0xc8fe, code),
        _ => false,
    }
}

fn demerits(code: u32) -> u64 {
    match code {
        BAD => 1000,
        0x10000.. => 40,
        // Punctuation is what the escapes of the seven-bit encodings look like.
        0x21..=0x2f => 6,
        // An ideograph is as common as the number of national standards that put it in their first level.
        0x4e00..=0x9fff => {
            let levels = [(&EUC_JP, 0xb0a1..=0xcfd3), (&EUC_CN, 0xb0a1..=0xd7f9), (&BIG5, 0xa440..=0xc67e)];
            [30, 5, 1, 1][levels.into_iter().filter(|(table, codes)| is_in(table, codes.clone(), code)).count()]
        }
        _ if is_common(code) => 1,
        _ => 30,
    }
}

fn without_byte_order_mark(text: &[u8], codec: Codec) -> &[u8] {
    let mark: &[u8] = match codec {
        Codec::Utf8 => b"\xef\xbb\xbf",
        Codec::Units { width: 2, order: Order::Big, is_strict: true } => b"\xfe\xff",
        Codec::Units { width: 2, order: Order::Little, is_strict: true } => b"\xff\xfe",
        _ => b"",
    };
    text.strip_prefix(mark).unwrap_or(text)
}

pub fn guess(texts: &[Str], candidates: &[Enc], is_strict: bool, is_order_significant: bool) -> Option<Enc> {
    let is_valid = |encoding: Enc| texts.iter().all(|text| encoding.codec.is_valid(text));
    let valid: Vec<bool> = candidates.iter().map(|&encoding| is_valid(encoding)).collect();
    // A byte that is not ASCII costs more there than in any encoding where the text is valid.
    let may_be_invalid =
        |encoding: Enc| !(is_strict || std::ptr::eq(encoding, &encoding::ASCII) && valid.contains(&true));
    let running =
        || candidates.iter().copied().enumerate().filter(|&(rank, encoding)| valid[rank] || may_be_invalid(encoding));
    // ASCII scores alike wherever it is itself, so the earliest wins.
    let is_tie = texts.iter().all(|text| text.is_ascii()) && running().all(|(_, e)| e.codec.extends_ascii());
    if is_tie || running().count() <= 1 {
        return running().next().map(|(_, encoding)| encoding);
    }
    let score = |&(rank, encoding): &(usize, Enc)| {
        let codes = texts.iter().flat_map(|text| encoding.codec.decode(without_byte_order_mark(text, encoding.codec)));
        let total =
            codes.map(demerits).sum::<u64>() + if encoding.codec.is_stateful() && !valid[rank] { 500 } else { 0 };
        let handicap = if is_order_significant { 0.3 * rank as f64 / candidates.len() as f64 } else { 0.0 };
        (total as f64 * (1.0 + handicap)) as u64
    };
    running().min_by_key(score).map(|(_, encoding)| encoding)
}

#[php(
    "mb_detect_encoding(string $string, array|string|null $encodings = null, bool $strict = false): string|false",
    pure
)]
fn mb_detect_encoding(
    vm: &mut Vm,
    call: &Call,
    text: &Str,
    names: &Value,
    is_strict: bool,
) -> Res<OrFalse<&'static str>> {
    let mut candidates = if names.is_null() { detect_order(vm) } else { list_argument(vm, 2, names)? };
    let is_order_significant = candidates.len() != encoding::count();
    candidates.retain(|encoding| is_text(encoding));
    let is_strict = if call.arguments.len() > 2 { is_strict } else { vm.local::<State>().is_detection_strict };
    let found = guess(std::slice::from_ref(text), &candidates, is_strict, is_order_significant);
    Ok(OrFalse(found.map(|encoding| encoding.name)))
}
