//! Finding one string in another.

use crate::{ByteSet, clamp_span};
use hathi_runtime::prelude::*;
use memchr::{memchr, memmem, memrchr};

const OUTSIDE: &str = "must be contained in argument #1 ($haystack)";

const WORD: usize = size_of::<u64>();
/// This many bytes are searched a word at a time, since most searches end before a vector routine has paid for its call.
const NEAR: usize = 3 * WORD;

/// A word in which the top bit of each byte tells whether the byte at that distance from `at` is the one wanted.
#[inline(always)]
fn matching(text: &[u8], at: usize, byte: u8) -> u64 {
    const EACH: u64 = u64::MAX / 255;
    let word = text[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word) ^ (EACH * u64::from(byte)));
    !(((word & (EACH * 0x7f)) + EACH * 0x7f) | word) & (EACH * 0x80)
}

/// The first of `count` places, at least a word of them, that passes the test and that `marks` gives for a word. It
/// looks at no more than the near ones.
#[inline(always)]
fn find_near(count: usize, marks: impl Fn(usize) -> u64, test: impl Fn(usize) -> bool) -> Option<usize> {
    for word in (0..count.min(NEAR)).step_by(WORD) {
        let word = word.min(count - WORD);
        let mut marks = marks(word);
        while marks != 0 {
            let at = word + marks.trailing_zeros() as usize / 8;
            if test(at) {
                return Some(at);
            }
            marks &= marks - 1;
        }
    }
    None
}

#[inline(always)]
pub fn find_byte(haystack: &[u8], byte: u8) -> Option<usize> {
    if haystack.len() < WORD {
        return haystack.iter().position(|&other| other == byte);
    }
    let near = find_near(haystack.len(), |at| matching(haystack, at, byte), |_| true);
    if near.is_some() || haystack.len() <= NEAR { near } else { memchr(byte, &haystack[NEAR..]).map(|at| NEAR + at) }
}

#[inline(always)]
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let (&first, &last) = match needle {
        [] => return Some(0),
        [byte] => return find_byte(haystack, *byte),
        [first, .., last] => (first, last),
    };
    let (count, span) = ((haystack.len() + 1).checked_sub(needle.len())?, needle.len() - 1);
    let is_whole = |at: usize| span == 1 || haystack[at..].starts_with(needle);
    if count < WORD {
        return (0..count).find(|&at| haystack[at] == first && haystack[at + span] == last && is_whole(at));
    }
    let near = find_near(count, |at| matching(haystack, at, first) & matching(haystack, at + span, last), is_whole);
    if near.is_some() || count <= NEAR { near } else { find_far(&haystack[NEAR..], needle).map(|at| NEAR + at) }
}

/// Tries a few candidates first, since a full searcher takes time to build.
#[inline(never)]
fn find_far(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let (&first, &last) = needle.first().zip(needle.last())?;
    let (starts, mut at) = (&haystack[..(haystack.len() + 1).checked_sub(needle.len())?], 0);
    for _ in 0..6 {
        at += memchr(first, &starts[at..])?;
        if haystack[at + needle.len() - 1] == last && (needle.len() == 2 || haystack[at..].starts_with(needle)) {
            return Some(at);
        }
        at += 1;
    }
    memmem::find(&haystack[at..], needle).map(|found| at + found)
}

/// Where a non-empty needle occurs, without overlaps.
#[inline]
pub fn find_all<'a>(haystack: &'a [u8], needle: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = from + find(&haystack[from..], needle)?;
        from = at + needle.len();
        Some(at)
    })
}

#[inline]
pub fn find_last(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(&first) = needle.first() else { return Some(haystack.len()) };
    let mut starts = (haystack.len() + 1).checked_sub(needle.len())?;
    // The backward searcher is not vectorised, so it waits until candidates have cost as much as the text.
    for _ in 0..=haystack.len() / needle.len().max(16) {
        starts = memrchr(first, &haystack[..starts])?;
        if needle.len() == 1 || haystack[starts..].starts_with(needle) {
            return Some(starts);
        }
    }
    memmem::rfind(&haystack[..starts + needle.len() - 1], needle)
}

fn find_folded(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(first) = needle.first() else { return Some(0) };
    let (starts, mut at) = (&haystack[..(haystack.len() + 1).checked_sub(needle.len())?], 0);
    // Folding the rest costs its length, so that waits until candidates have cost as much.
    for _ in 0..=haystack.len() / needle.len() {
        at += memchr::memchr2(first.to_ascii_lowercase(), first.to_ascii_uppercase(), &starts[at..])?;
        if haystack[at..at + needle.len()].eq_ignore_ascii_case(needle) {
            return Some(at);
        }
        at += 1;
    }
    find(&haystack[at..].to_ascii_lowercase(), &needle.to_ascii_lowercase()).map(|found| at + found)
}

#[inline(always)]
fn resolve_offset(vm: &mut Vm, haystack: &[u8], offset: i64, position: usize) -> Res<usize> {
    let start = if offset < 0 { offset + haystack.len() as i64 } else { offset };
    if (0..=haystack.len() as i64).contains(&start) {
        Ok(start as usize)
    } else {
        Err(vm.value_error(position, OUTSIDE))
    }
}

#[php("strpos(string $haystack, string $needle, int $offset = 0): int|false", pure)]
fn strpos(vm: &mut Vm, haystack: &[u8], needle: &[u8], offset: i64) -> Res<OrFalse<usize>> {
    let start = resolve_offset(vm, haystack, offset, 3)?;
    Ok(OrFalse(find(&haystack[start..], needle).map(|at| start + at)))
}

#[php("stripos(string $haystack, string $needle, int $offset = 0): int|false", pure)]
fn stripos(vm: &mut Vm, haystack: &[u8], needle: &[u8], offset: i64) -> Res<OrFalse<usize>> {
    let start = resolve_offset(vm, haystack, offset, 3)?;
    Ok(OrFalse(find_folded(&haystack[start..], needle).map(|at| start + at)))
}

#[php("strrpos(string $haystack, string $needle, int $offset = 0): int|false", pure)]
fn strrpos(vm: &mut Vm, haystack: &[u8], needle: &[u8], offset: i64) -> Res<OrFalse<usize>> {
    let at = resolve_offset(vm, haystack, offset, 3)?;
    let span = if offset < 0 { 0..haystack.len().min(at + needle.len()) } else { at..haystack.len() };
    Ok(OrFalse(find_last(&haystack[span.clone()], needle).map(|at| span.start + at)))
}

#[php("strripos(string $haystack, string $needle, int $offset = 0): int|false", pure)]
fn strripos(vm: &mut Vm, haystack: &Str, needle: &Str, offset: i64) -> Res<OrFalse<usize>> {
    strrpos(vm, &haystack.to_lowercase(), &needle.to_lowercase(), offset)
}

fn part_at(haystack: &Str, at: Option<usize>, before: bool) -> OrFalse<Str> {
    OrFalse(at.map(|at| haystack.slice(if before { 0..at } else { at..haystack.len() })))
}

#[php("strstr(string $haystack, string $needle, bool $before_needle = false): string|false", pure)]
#[php("strchr(string $haystack, string $needle, bool $before_needle = false): string|false", pure)]
fn strstr(haystack: &Str, needle: &[u8], before: bool) -> OrFalse<Str> {
    part_at(haystack, find(haystack, needle), before)
}

#[php("stristr(string $haystack, string $needle, bool $before_needle = false): string|false", pure)]
fn stristr(haystack: &Str, needle: &[u8], before: bool) -> OrFalse<Str> {
    part_at(haystack, find_folded(haystack, needle), before)
}

#[php("strrchr(string $haystack, string $needle, bool $before_needle = false): string|false", pure)]
fn strrchr(haystack: &Str, needle: &[u8], before: bool) -> OrFalse<Str> {
    part_at(haystack, memrchr(needle.first().copied().unwrap_or(0), haystack), before)
}

#[php("strpbrk(string $string, string $characters): string|false", pure)]
fn strpbrk(vm: &mut Vm, text: &Str, characters: &[u8]) -> Res<OrFalse<Str>> {
    if characters.is_empty() {
        return Err(vm.value_error(2, "must be a non-empty string"));
    }
    Ok(part_at(text, find_any(text, characters), false))
}

#[php("str_contains(string $haystack, string $needle): bool", pure)]
fn str_contains(haystack: &[u8], needle: &[u8]) -> bool {
    find(haystack, needle).is_some()
}

#[php("str_starts_with(string $haystack, string $needle): bool", pure)]
fn str_starts_with(haystack: &[u8], needle: &[u8]) -> bool {
    haystack.starts_with(needle)
}

#[php("str_ends_with(string $haystack, string $needle): bool", pure)]
fn str_ends_with(haystack: &[u8], needle: &[u8]) -> bool {
    haystack.ends_with(needle)
}

#[php("substr_count(string $haystack, string $needle, int $offset = 0, ?int $length = null): int", pure)]
fn substr_count(vm: &mut Vm, haystack: &[u8], needle: &[u8], offset: i64, length: Option<i64>) -> Res<usize> {
    if needle.is_empty() {
        return Err(vm.value_error(2, "must not be empty"));
    }
    let mut haystack = &haystack[resolve_offset(vm, haystack, offset, 3)?..];
    if let Some(length) = length {
        haystack = &haystack[..resolve_offset(vm, haystack, length, 4)?];
    }
    Ok(if let [byte] = needle {
        memchr::memchr_iter(*byte, haystack).count()
    } else {
        find_all(haystack, needle).count()
    })
}

#[php("strspn(string $string, string $characters, int $offset = 0, ?int $length = null): int", pure)]
fn strspn(text: &[u8], characters: &[u8], offset: i64, length: Option<i64>) -> usize {
    let mut is_member = [false; 256];
    characters.iter().for_each(|&byte| is_member[usize::from(byte)] = true);
    let text = &text[clamp_span(text.len(), offset, length)];
    let is_whole = |chunk: &&[u8; 8]| chunk.iter().fold(true, |all, &byte| all & is_member[usize::from(byte)]);
    let whole = 8 * text.as_chunks().0.iter().take_while(is_whole).count();
    whole + text[whole..].iter().take_while(|&&byte| is_member[usize::from(byte)]).count()
}

#[php("strcspn(string $string, string $characters, int $offset = 0, ?int $length = null): int", pure)]
fn strcspn(text: &[u8], characters: &[u8], offset: i64, length: Option<i64>) -> usize {
    let text = &text[clamp_span(text.len(), offset, length)];
    find_any(text, characters).unwrap_or(text.len())
}

#[inline]
fn find_any(text: &[u8], characters: &[u8]) -> Option<usize> {
    match *characters {
        [a] => find_byte(text, a),
        [a, b] => memchr::memchr2(a, b, text),
        [a, b, c] => memchr::memchr3(a, b, c, text),
        _ => {
            let set = ByteSet::of(characters);
            text.iter().position(|&byte| set.has(byte))
        }
    }
}

#[php("count_chars(string $string, int $mode = 0): array|string", pure)]
fn count_chars(vm: &mut Vm, text: &[u8], mode: i64) -> Res {
    let mut counts = [0usize; 256];
    text.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let chosen = (0..256).filter(|&byte: &usize| mode == 0 || (counts[byte] > 0) == (mode % 2 == 1));
    match mode {
        0..=2 => Ok(Array::from_pairs(chosen.map(|byte| (byte, counts[byte]))).into()),
        3 | 4 => Ok(chosen.map(|byte| byte as u8).collect::<Vec<_>>().into()),
        _ => Err(vm.value_error(2, "must be between 0 and 4 (inclusive)")),
    }
}
