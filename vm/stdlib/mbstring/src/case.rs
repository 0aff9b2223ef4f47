//! Unicode's case mappings. Title case, folding and the one-to-one forms are derived from upper and lower case.

use crate::convert::encode;
use crate::encoding::{Enc, Encoding};
use crate::text::substring;
use hathi_runtime::prelude::*;
use std::sync::OnceLock;

php_constants! {
    MB_CASE_UPPER: i64 = 0;
    MB_CASE_LOWER: i64 = 1;
    MB_CASE_TITLE: i64 = 2;
    MB_CASE_FOLD: i64 = 3;
    MB_CASE_UPPER_SIMPLE: i64 = 4;
    MB_CASE_LOWER_SIMPLE: i64 = 5;
    MB_CASE_TITLE_SIMPLE: i64 = 6;
    MB_CASE_FOLD_SIMPLE: i64 = 7;
}

/// How far back PHP looks for the letter that makes a sigma final.
const SIGMA_CONTEXT: usize = 64;

fn shifted(character: char, distance: u32) -> char {
    char::from_u32(u32::from(character) + distance).unwrap_or(character)
}

fn only(mut characters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if characters.len() == 1 { characters.next() } else { None }
}

fn simple_upper(character: char) -> char {
    match character {
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(character, 8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(character, 9),
        _ => only(character.to_uppercase()).unwrap_or(character),
    }
}

fn simple_lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn simple_title(character: char) -> char {
    match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        'ა'..='ჿ' => character,
        _ => simple_upper(character),
    }
}

fn simple_fold(character: char) -> char {
    match character {
        'İ' | 'ı' => character,
        'Ꭰ'..='ᏽ' | 'ꭰ'..='ꮿ' => simple_upper(character),
        '\u{1fd3}' => '\u{390}',
        '\u{1fe3}' => '\u{3b0}',
        'ﬅ' => 'ﬆ',
        _ => simple_lower(simple_upper(character)),
    }
}

fn push_title(out: &mut Vec<u32>, character: char) {
    let upper = character.to_uppercase();
    if upper.len() == 1 || simple_upper(simple_lower(character)) != simple_lower(character) {
        return out.push(simple_title(character).into());
    }
    // Only the first letter stays a capital, and a Greek iota goes back under its vowel.
    out.extend(upper.enumerate().map(|(index, part)| match part {
        _ if index == 0 || character == 'ŉ' => u32::from(part),
        'Ι' => 0x345,
        _ => simple_lower(part).into(),
    }));
}

fn is_cased(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase() || simple_lower(character) != character
}

/// Unicode's `Case_Ignorable`, which the standard library shows only through its rule for a final sigma.
fn is_ignorable(character: char) -> bool {
    if character.is_ascii() {
        return matches!(character, '\'' | '.' | ':' | '^' | '`');
    }
    let ends_word = |before: &str| format!("{before}{character}Σ").to_lowercase().ends_with('ς');
    simple_upper(character) == simple_lower(character) && ends_word("A") && !ends_word("") || character == '\u{345}'
}

fn title_of_ascii(text: &[u8]) -> Str {
    let (mut out, mut is_in_word) = (Str::new(text), false);
    for byte in out.bytes_mut() {
        let (lower, upper) = (byte.to_ascii_lowercase(), byte.to_ascii_uppercase());
        *byte = std::hint::select_unpredictable(is_in_word, lower, upper);
        is_in_word = (lower != upper) | is_in_word & is_ignorable(char::from(lower & 0x7f));
    }
    out
}

/// Whether the first character that counts is a cased one.
fn starts_cased<'a>(codes: impl Iterator<Item = &'a u32>) -> bool {
    codes.map_while(|&code| char::from_u32(code)).find(|&character| !is_ignorable(character)).is_some_and(is_cased)
}

fn is_turkish(encoding: Enc) -> bool {
    encoding.name == "ISO-8859-9"
}

pub fn fold_simply(code: u32, encoding: Enc) -> u32 {
    match char::from_u32(code) {
        Some('I') if is_turkish(encoding) => 'ı'.into(),
        Some('İ') if is_turkish(encoding) => 'i'.into(),
        character => character.map_or(code, |character| simple_fold(character).into()),
    }
}

/// The usual case, in which each character becomes one of the same length, whatever surrounds it.
fn change_in_place(text: &str, is_upper: bool) -> Option<Str> {
    const TWO_BYTES: usize = 0x800;
    fn change(character: char, is_upper: bool) -> Option<char> {
        let changed = if is_upper { only(character.to_uppercase()) } else { only(character.to_lowercase()) };
        changed.filter(|changed| changed.len_utf8() == character.len_utf8() && (is_upper || character != 'Σ'))
    }
    static TABLES: [OnceLock<Vec<Option<char>>>; 2] = [const { OnceLock::new() }; 2];
    let table = TABLES[usize::from(is_upper)]
        .get_or_init(|| ('\0'..).take(TWO_BYTES).map(|character| change(character, is_upper)).collect());
    let mut out = if is_upper { Str::new(text).to_uppercase() } else { Str::new(text).to_lowercase() };
    let bytes = out.bytes_mut();
    for (at, character) in text.char_indices().filter(|(_, character)| !character.is_ascii()) {
        let changed = match table.get(character as usize) {
            Some(changed) => (*changed)?,
            None if ('\u{2e00}'..'\u{a640}').contains(&character) => continue,
            None => change(character, is_upper)?,
        };
        changed.encode_utf8(&mut bytes[at..]);
    }
    Some(out)
}

fn change_case(vm: &mut Vm, text: &Str, mode: i64, encoding: Enc) -> Str {
    let (kind, is_simple, is_turkish) = (mode & 3, mode >= MB_CASE_UPPER_SIMPLE, is_turkish(encoding));
    if encoding.codec.extends_ascii() && !is_turkish && text.is_ascii() {
        return match kind {
            MB_CASE_UPPER => text.to_uppercase(),
            MB_CASE_TITLE => title_of_ascii(text),
            _ => text.to_lowercase(),
        };
    }
    if let (MB_CASE_UPPER | MB_CASE_LOWER, Some(Ok(text))) = (mode, encoding.is_utf8().then(|| str::from_utf8(text)))
        && let Some(changed) = change_in_place(text, mode == MB_CASE_UPPER)
    {
        return changed;
    }
    let (codes, mut is_in_word) = (encoding.codec.decode(text), false);
    let mut out = Vec::with_capacity(codes.len());
    for (at, &code) in codes.iter().enumerate() {
        let Some(character) = char::from_u32(code) else {
            out.push(code);
            continue;
        };
        let ends_word =
            || starts_cased(codes[..at].iter().rev().take(SIGMA_CONTEXT)) && !starts_cased(codes[at + 1..].iter());
        match (if kind == MB_CASE_TITLE && is_in_word { MB_CASE_LOWER } else { kind }, is_simple, character) {
            (MB_CASE_UPPER | MB_CASE_TITLE, _, 'i') if is_turkish => out.push('İ'.into()),
            (MB_CASE_LOWER | MB_CASE_FOLD, _, 'I' | 'İ') if is_turkish => out.push(fold_simply(code, encoding)),
            (MB_CASE_UPPER, true, _) => out.push(simple_upper(character).into()),
            (MB_CASE_UPPER, ..) => out.extend(character.to_uppercase().map(u32::from)),
            (MB_CASE_LOWER, true, _) => out.push(simple_lower(character).into()),
            (MB_CASE_LOWER, _, 'Σ') if ends_word() => out.push('ς'.into()),
            (MB_CASE_LOWER, ..) | (MB_CASE_FOLD, false, 'İ') => out.extend(character.to_lowercase().map(u32::from)),
            (MB_CASE_TITLE, true, _) => out.push(simple_title(character).into()),
            (MB_CASE_TITLE, ..) => push_title(&mut out, character),
            (_, true, _) | (_, _, 'ı') => out.push(simple_fold(character).into()),
            _ => out.extend(simple_lower(character).to_uppercase().map(|part| u32::from(simple_fold(part)))),
        }
        if kind == MB_CASE_TITLE && is_in_word != is_cased(character) && !is_ignorable(character) {
            is_in_word = !is_in_word;
        }
    }
    encode(vm, &out, encoding)
}

#[php("mb_convert_case(string $string, int $mode, ?string $encoding = null): string", pure)]
fn mb_convert_case(vm: &mut Vm, text: &Str, mode: i64, encoding: Option<&Str>) -> Res<Str> {
    let encoding = Encoding::choose(vm, 3, encoding)?;
    if !(MB_CASE_UPPER..=MB_CASE_FOLD_SIMPLE).contains(&mode) {
        return Err(vm.value_error(2, "must be one of the MB_CASE_* constants"));
    }
    Ok(change_case(vm, text, mode, encoding))
}

#[php("mb_strtoupper(string $string, ?string $encoding = null): string", pure)]
fn mb_strtoupper(vm: &mut Vm, text: &Str, encoding: Option<&Str>) -> Res<Str> {
    Encoding::choose(vm, 2, encoding).map(|encoding| change_case(vm, text, MB_CASE_UPPER, encoding))
}

#[php("mb_strtolower(string $string, ?string $encoding = null): string", pure)]
fn mb_strtolower(vm: &mut Vm, text: &Str, encoding: Option<&Str>) -> Res<Str> {
    Encoding::choose(vm, 2, encoding).map(|encoding| change_case(vm, text, MB_CASE_LOWER, encoding))
}

fn change_first(vm: &mut Vm, text: &Str, mode: i64, encoding: Option<&Str>) -> Res<Str> {
    let encoding = Encoding::choose(vm, 2, encoding)?;
    let first = substring(vm, text, 0, Some(1), encoding);
    let changed = change_case(vm, &first, mode, encoding);
    Ok(if changed == first { text.clone() } else { Str::concat(&[&changed, &substring(vm, text, 1, None, encoding)]) })
}

#[php("mb_ucfirst(string $string, ?string $encoding = null): string", pure)]
fn mb_ucfirst(vm: &mut Vm, text: &Str, encoding: Option<&Str>) -> Res<Str> {
    change_first(vm, text, MB_CASE_TITLE, encoding)
}

#[php("mb_lcfirst(string $string, ?string $encoding = null): string", pure)]
fn mb_lcfirst(vm: &mut Vm, text: &Str, encoding: Option<&Str>) -> Res<Str> {
    change_first(vm, text, MB_CASE_LOWER, encoding)
}
