//! Strings as sequences of what readers take for characters. Text that is not UTF-8 gives `false` or `null`.

use hathi_runtime::prelude::*;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

php_constants! {
    GRAPHEME_EXTR_COUNT: i64 = 0;
    GRAPHEME_EXTR_MAXBYTES: i64 = 1;
    GRAPHEME_EXTR_MAXCHARS: i64 = 2;
}

fn utf8(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok()
}

fn count(text: &str) -> usize {
    text.graphemes(true).count()
}

/// Where a grapheme starts, or else the end.
fn byte_offset(text: &str, index: usize) -> usize {
    text.grapheme_indices(true).nth(index).map_or(text.len(), |found| found.0)
}

#[php("grapheme_strlen(string $string): int|false|null", pure)]
fn strlen(bytes: &[u8]) -> Option<usize> {
    utf8(bytes).map(count)
}

#[php("grapheme_substr(string $string, int $offset, ?int $length = null, string $locale = \"\"): string|false", pure)]
fn substr(bytes: &[u8], offset: i64, length: Option<i64>) -> OrFalse<Str> {
    OrFalse(utf8(bytes).map(|text| {
        let from_end = |text: &str, index: i64| match usize::try_from(index) {
            Ok(index) => index,
            Err(_) => count(text).saturating_sub(index.unsigned_abs() as usize),
        };
        let rest = &text[byte_offset(text, from_end(text, offset))..];
        Str::new(&rest[..length.map_or(rest.len(), |length| byte_offset(rest, from_end(rest, length)))])
    }))
}

#[php("grapheme_str_split(string $string, int $length = 1): array|false", pure)]
fn split(vm: &mut Vm, bytes: &[u8], length: i64) -> Res<OrFalse<Array>> {
    const LONGEST: i64 = (1 << 30) - 1;
    if !(1..=LONGEST).contains(&length) {
        return Err(vm.value_error(2, format_args!("must be greater than 0 and less than or equal to {LONGEST}")));
    }
    let (Some(mut rest), mut parts) = (utf8(bytes), Array::new()) else { return Ok(OrFalse(None)) };
    while !rest.is_empty() {
        let (part, after) = rest.split_at(byte_offset(rest, length as usize));
        parts.push(part);
        rest = after;
        vm.poll()?;
    }
    Ok(OrFalse(Some(parts)))
}

/// Each grapheme in a form that equivalent ones share, with a byte that UTF-8 never has before and after it.
fn searchable(vm: &mut Vm, text: &str, ignores_case: bool) -> Res<Str> {
    let mut key = Str::new([BOUNDARY]);
    for grapheme in text.graphemes(true) {
        let normal: String = grapheme.nfd().collect();
        key.push(if ignores_case { normal.to_uppercase().to_lowercase() } else { normal }.as_bytes());
        key.push_byte(BOUNDARY);
        vm.poll()?;
    }
    Ok(key)
}

const BOUNDARY: u8 = 0xff;

/// The running function's name says whether to ignore case, and whether to find the last match.
fn find(vm: &mut Vm, call: &Call, haystack: &[u8], needle: &[u8], offset: i64) -> Res<Option<usize>> {
    let (Some(haystack), Some(needle)) = (utf8(haystack), utf8(needle)) else { return Ok(None) };
    let variant = &call.function.name.key[b"grapheme_str".len()..];
    let (ignores_case, wants_last, total) = (variant.contains(&b'i'), variant[0] == b'r', count(haystack));
    let Some(edge) =
        total.checked_sub(offset.unsigned_abs() as usize).map(|left| if offset < 0 { left } else { total - left })
    else {
        return Err(vm.value_error(3, "must be contained in argument #1 ($haystack)"));
    };
    let (first, end) = if wants_last && offset < 0 { (0, edge + count(needle)) } else { (edge, total) };
    let part = &haystack[byte_offset(haystack, first)..byte_offset(haystack, end)];
    let (part, needle) = (searchable(vm, part, ignores_case)?, searchable(vm, needle, ignores_case)?);
    let found = if wants_last { memchr::memmem::rfind(&part, &needle) } else { memchr::memmem::find(&part, &needle) };
    Ok(found.map(|at| first + memchr::memchr_iter(BOUNDARY, &part[..at]).count()))
}

#[php("grapheme_strpos(string $haystack, string $needle, int $offset = 0, string $locale = \"\"): int|false")]
#[php("grapheme_stripos(string $haystack, string $needle, int $offset = 0, string $locale = \"\"): int|false")]
#[php("grapheme_strrpos(string $haystack, string $needle, int $offset = 0, string $locale = \"\"): int|false")]
#[php("grapheme_strripos(string $haystack, string $needle, int $offset = 0, string $locale = \"\"): int|false")]
fn strpos(vm: &mut Vm, call: &Call, haystack: &[u8], needle: &[u8], offset: i64) -> Res<OrFalse<usize>> {
    find(vm, call, haystack, needle, offset).map(OrFalse)
}

#[php(
    "grapheme_strstr(string $haystack, string $needle, bool $beforeNeedle = false, string $locale = \"\"): string|false"
)]
#[php(
    "grapheme_stristr(string $haystack, string $needle, bool $beforeNeedle = false, string $locale = \"\"): string|false"
)]
fn strstr(vm: &mut Vm, call: &Call, haystack: &[u8], needle: &[u8], wants_before: bool) -> Res<OrFalse<Str>> {
    let Some(index) = find(vm, call, haystack, needle, 0)? else { return Ok(OrFalse(None)) };
    Ok(if wants_before { substr(haystack, 0, Some(index as i64)) } else { substr(haystack, index as i64, None) })
}

#[php(
    "grapheme_extract(string $haystack, int $size, int $type = GRAPHEME_EXTR_COUNT, int $offset = 0, &$next = null): \
    string|false"
)]
fn extract(vm: &mut Vm, bytes: &[u8], size: i64, unit: i64, offset: i64, next: Option<&Ref>) -> Res<OrFalse<Str>> {
    let offset = if offset < 0 { offset.saturating_add(bytes.len() as i64) } else { offset };
    next.map(|next| vm.assign_ref(next, offset)).transpose()?;
    let measure: fn(&str) -> usize = match unit {
        GRAPHEME_EXTR_COUNT => |_| 1,
        GRAPHEME_EXTR_MAXBYTES => str::len,
        GRAPHEME_EXTR_MAXCHARS => |grapheme| grapheme.chars().count(),
        _ => {
            return Err(vm.value_error(
                3,
                "must be one of GRAPHEME_EXTR_COUNT, GRAPHEME_EXTR_MAXBYTES, or GRAPHEME_EXTR_MAXCHARS",
            ));
        }
    };
    let start = usize::try_from(offset).ok().and_then(|from| (from..bytes.len()).find(|&at| bytes[at] & 0xc0 != 0x80));
    let Some(start) = start else { return Ok(OrFalse(None)) };
    let mut room = usize::try_from(size).map_err(|_| vm.value_error(2, "must be greater than or equal to 0"))?;
    let text = bytes[start..].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let fits = |grapheme: &&str| room.checked_sub(measure(grapheme)).map(|left| room = left).is_some();
    let end = start + text.graphemes(true).take_while(fits).map(str::len).sum::<usize>();
    next.filter(|_| size > 0).map(|next| vm.assign_ref(next, end)).transpose()?;
    Ok(OrFalse(Some(Str::new(&bytes[start..end]))))
}
