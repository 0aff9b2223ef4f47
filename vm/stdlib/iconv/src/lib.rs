//! PHP's iconv functions, on the C library's conversions.

mod converter;
mod mime;

pub use converter::Converter;

use converter::{Failure, Reusable, convert, convert_reusing};
use hathi_runtime::prelude::*;
use hathi_strings::charset::general_name;
use hathi_strings::clamp_span;
use hathi_strings::search::{find_all, find_last};

php_extension!("iconv");

php_constants! {
    ICONV_IMPL: &str = if cfg!(target_env = "gnu") { "glibc" } else { "unknown" };
    ICONV_VERSION: &str = "unknown";
}

/// Four bytes to every character.
const WIDE: &[u8] = b"UCS-4LE";
const LONGEST_NAME: usize = 64;
const KINDS: [&str; 3] = ["input_encoding", "output_encoding", "internal_encoding"];

fn apply_setting(vm: &mut Vm, kind: &str, value: &[u8]) -> Res<bool> {
    if value.len() < LONGEST_NAME && vm.user_frame().is_some() {
        vm.complain(Level::Deprecated, format_args!("Use of iconv.{kind} is deprecated"))?;
    }
    Ok(value.len() < LONGEST_NAME)
}

php_ini!("iconv.input_encoding" = Some(""), |vm, value| apply_setting(vm, KINDS[0], value));
php_ini!("iconv.output_encoding" = Some(""), |vm, value| apply_setting(vm, KINDS[1], value));
php_ini!("iconv.internal_encoding" = Some(""), |vm, value| apply_setting(vm, KINDS[2], value));

fn setting(vm: &Vm, kind: &str) -> Str {
    vm.ini(format!("iconv.{kind}")).filter(|name| !name.is_empty()).unwrap_or_else(|| general_name(vm, kind))
}

/// Runs a job with the named encoding, or else the internal one, and reports its failure.
fn attempt<T>(vm: &mut Vm, name: Option<&Str>, job: impl FnOnce(&[u8]) -> Result<T, Failure>) -> Res<Option<T>> {
    let name = name.cloned().unwrap_or_else(|| setting(vm, "internal_encoding"));
    if is_too_long(vm, &name)? {
        return Ok(None);
    }
    job(&name).map_or_else(|failure| failure.report(vm).map(|()| None), |result| Ok(Some(result)))
}

fn is_too_long(vm: &mut Vm, name: &[u8]) -> Res<bool> {
    if name.len() >= LONGEST_NAME {
        let message =
            format_args!("Encoding parameter exceeds the maximum allowed length of {LONGEST_NAME} characters");
        vm.complain(Level::Warning, message)?;
    }
    Ok(name.len() >= LONGEST_NAME)
}

#[php("iconv(string $from_encoding, string $to_encoding, string $string): string|false", pure)]
fn iconv(vm: &mut Vm, from: &Str, to: &[u8], text: &[u8]) -> Res<OrFalse<Str>> {
    if is_too_long(vm, to)? {
        return Ok(OrFalse(None));
    }
    let mut last = vm.persistent::<Option<Reusable>>().take();
    let converted = attempt(vm, Some(from), |from| convert_reusing(&mut last, text, from, to));
    *vm.persistent() = last;
    converted.map(OrFalse)
}

#[php("iconv_strlen(string $string, ?string $encoding = null): int|false", pure)]
fn iconv_strlen(vm: &mut Vm, text: &[u8], encoding: Option<&Str>) -> Res<OrFalse<usize>> {
    let count = |encoding: &[u8]| match encoding.eq_ignore_ascii_case(b"UTF-8").then(|| str::from_utf8(text)) {
        Some(Ok(text)) => Ok(text.chars().count()),
        _ => Ok(convert(text, encoding, WIDE)?.len() / 4),
    };
    attempt(vm, encoding, count).map(OrFalse)
}

#[php("iconv_substr(string $string, int $offset, ?int $length = null, ?string $encoding = null): string|false", pure)]
fn iconv_substr(
    vm: &mut Vm,
    text: &[u8],
    offset: i64,
    length: Option<i64>,
    encoding: Option<&Str>,
) -> Res<OrFalse<Str>> {
    let cut = |encoding: &[u8]| {
        let wide = convert(text, encoding, WIDE)?;
        let span = clamp_span(wide.len() / 4, offset, length);
        convert(&wide[span.start * 4..span.end * 4], WIDE, encoding)
    };
    attempt(vm, encoding, cut).map(OrFalse)
}

/// Both in UTF-8, where a match can start only at a character.
fn searchable(vm: &mut Vm, haystack: &[u8], needle: &[u8], encoding: Option<&Str>) -> Res<Option<[String; 2]>> {
    attempt(vm, encoding, |encoding| {
        let unicode = |text| Ok(convert(&convert(text, encoding, WIDE)?, WIDE, b"UTF-8")?.to_string());
        Ok([unicode(haystack)?, unicode(needle)?])
    })
}

#[php("iconv_strpos(string $haystack, string $needle, int $offset = 0, ?string $encoding = null): int|false", pure)]
fn iconv_strpos(
    vm: &mut Vm,
    haystack: &[u8],
    needle: &[u8],
    offset: i64,
    encoding: Option<&Str>,
) -> Res<OrFalse<usize>> {
    let Some([haystack, needle]) = searchable(vm, haystack, needle, encoding)? else { return Ok(OrFalse(None)) };
    let index = usize::try_from(if offset < 0 { offset + haystack.chars().count() as i64 } else { offset }).ok();
    let start = index.and_then(|index| haystack.char_indices().map(|(at, _)| at).chain([haystack.len()]).nth(index));
    match start {
        None if offset < 0 || !needle.is_empty() => {
            Err(vm.value_error(3, "must be contained in argument #1 ($haystack)"))
        }
        Some(start) if !needle.is_empty() => {
            let found = find_all(&haystack.as_bytes()[start..], needle.as_bytes()).next();
            Ok(OrFalse(found.map(|at| haystack[..start + at].chars().count())))
        }
        _ => Ok(OrFalse(None)),
    }
}

#[php("iconv_strrpos(string $haystack, string $needle, ?string $encoding = null): int|false", pure)]
fn iconv_strrpos(vm: &mut Vm, haystack: &[u8], needle: &[u8], encoding: Option<&Str>) -> Res<OrFalse<usize>> {
    let texts = if needle.is_empty() { None } else { searchable(vm, haystack, needle, encoding)? };
    let last = |[haystack, needle]: [String; 2]| {
        Some(haystack[..find_last(haystack.as_bytes(), needle.as_bytes())?].chars().count())
    };
    Ok(OrFalse(texts.and_then(last)))
}

fn kind_named(name: &[u8]) -> Option<&'static str> {
    KINDS.into_iter().find(|kind| name.eq_ignore_ascii_case(kind.as_bytes()))
}

#[php("iconv_set_encoding(string $type, string $encoding): bool")]
fn iconv_set_encoding(vm: &mut Vm, kind: &[u8], encoding: &Str) -> Res<bool> {
    match (is_too_long(vm, encoding)?, kind_named(kind)) {
        (false, Some(kind)) => vm.set_ini(format!("iconv.{kind}").as_bytes(), encoding.clone()),
        _ => Ok(false),
    }
}

#[php(r#"iconv_get_encoding(string $type = "all"): array|string|false"#, pure)]
fn iconv_get_encoding(vm: &mut Vm, kind: &[u8]) -> Value {
    if kind.eq_ignore_ascii_case(b"all") {
        return Array::from_pairs(KINDS.map(|kind| (kind, setting(vm, kind)))).into();
    }
    OrFalse(kind_named(kind).map(|kind| setting(vm, kind))).into()
}

#[php("ob_iconv_handler(string $contents, int $status): string")]
fn ob_iconv_handler(vm: &mut Vm, text: &[u8]) -> Res<Str> {
    let to = setting(vm, "output_encoding");
    attempt(vm, None, |from| convert(text, from, &to)).map(Option::unwrap_or_default)
}
