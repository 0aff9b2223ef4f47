//! Searching, which is done on the UTF-8 form of both texts.

use crate::case::fold_simply;
use crate::codec::{is_utf8, push_utf8};
use crate::encoding::{Enc, Encoding};
use crate::text::{count_utf8, substring, utf8_offset};
use hathi_runtime::prelude::*;
use hathi_strings::search::{find, find_all, find_last};

/// A malformed character becomes a byte that matches only another such.
fn to_utf8(text: &Str, encoding: Enc, folds: bool) -> Str {
    if encoding.codec.extends_ascii() && text.is_ascii() {
        return if folds { text.to_lowercase() } else { text.clone() };
    }
    let mut out = Str::with_capacity(text.len());
    for code in encoding.codec.decode(text) {
        if !push_utf8(&mut out, if folds { fold_simply(code, encoding) } else { code }) {
            out.push_byte(0xff);
        }
    }
    out
}

struct Search {
    folds: bool,
    is_backward: bool,
}

impl Search {
    /// The function's name tells: an `r` after `mb_str` searches backwards, and an `i` ignores case.
    #[inline]
    fn of(call: &Call) -> Self {
        let kind = &call.function.name.key.bytes()[b"mb_str".len()..];
        Self { is_backward: kind[0] == b'r', folds: kind[..2].contains(&b'i') }
    }

    fn run(&self, vm: &mut Vm, haystack: &Str, needle: &Str, offset: i64, encoding: Enc) -> Res<Option<usize>> {
        let [haystack, needle] = [haystack, needle].map(|text| {
            if encoding.is_utf8() && !self.folds { text.clone() } else { to_utf8(text, encoding, self.folds) }
        });
        let index = if offset < 0 { offset + count_utf8(&haystack) as i64 } else { offset };
        let at = usize::try_from(index)
            .ok()
            .and_then(|index| if index == 0 { Some(0) } else { utf8_offset(&haystack, index) });
        let at = at.ok_or_else(|| vm.value_error(3, "must be contained in argument #1 ($haystack)"))?;
        let found = match (self.is_backward, offset) {
            (false, _) => find(&haystack[at..], &needle).map(|found| at + found),
            (true, 0..) => find_last(&haystack[at..], &needle).map(|found| at + found),
            (true, _) => find_last(&haystack[..haystack.len().min(at + needle.len())], &needle),
        };
        Ok(found.map(|found| count_utf8(&haystack[..found])))
    }
}

#[php("mb_strpos(string $haystack, string $needle, int $offset = 0, ?string $encoding = null): int|false", pure)]
#[php("mb_strrpos(string $haystack, string $needle, int $offset = 0, ?string $encoding = null): int|false", pure)]
#[php("mb_stripos(string $haystack, string $needle, int $offset = 0, ?string $encoding = null): int|false", pure)]
#[php("mb_strripos(string $haystack, string $needle, int $offset = 0, ?string $encoding = null): int|false", pure)]
fn position(
    vm: &mut Vm,
    call: &Call,
    haystack: &Str,
    needle: &Str,
    offset: i64,
    encoding: Option<&Str>,
) -> Res<OrFalse<usize>> {
    let encoding = Encoding::choose(vm, 4, encoding)?;
    Search::of(call).run(vm, haystack, needle, offset, encoding).map(OrFalse)
}

#[php(
    "mb_strstr(string $haystack, string $needle, bool $before_needle = false, ?string $encoding = null): string|false",
    pure
)]
#[php(
    "mb_strrchr(string $haystack, string $needle, bool $before_needle = false, ?string $encoding = null): string|false",
    pure
)]
#[php(
    "mb_stristr(string $haystack, string $needle, bool $before_needle = false, ?string $encoding = null): string|false",
    pure
)]
#[php(
    "mb_strrichr(string $haystack, string $needle, bool $before_needle = false, \
    ?string $encoding = null): string|false",
    pure
)]
fn part(
    vm: &mut Vm,
    call: &Call,
    haystack: &Str,
    needle: &Str,
    is_before: bool,
    encoding: Option<&Str>,
) -> Res<OrFalse<Str>> {
    let encoding = Encoding::choose(vm, 4, encoding)?;
    let found = Search::of(call).run(vm, haystack, needle, 0, encoding)?.map(|found| found as i64);
    let span = found.map(|found| if is_before { (0, Some(found)) } else { (found, None) });
    Ok(OrFalse(span.map(|(start, length)| substring(vm, haystack, start, length, encoding))))
}

#[php("mb_substr_count(string $haystack, string $needle, ?string $encoding = null): int", pure)]
fn mb_substr_count(vm: &mut Vm, haystack: &Str, needle: &Str, encoding: Option<&Str>) -> Res<usize> {
    let encoding = if needle.is_empty() { &crate::encoding::UTF8 } else { Encoding::choose(vm, 3, encoding)? };
    let [haystack, needle] = [haystack, needle]
        .map(|text| if encoding.is_utf8() && is_utf8(text) { text.clone() } else { to_utf8(text, encoding, false) });
    if needle.is_empty() {
        return Err(vm.value_error(2, "must not be empty"));
    }
    Ok(find_all(&haystack, &needle).count())
}
