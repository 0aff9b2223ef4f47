//! PHP's `preg_*` functions, on PCRE2 and its JIT.

pub mod engine;
mod find;
pub mod pattern;
mod replace;
pub mod search;

use hathi_runtime::prelude::*;
use hathi_strings::{ByteSet, rewrite};

php_extension!("pcre");

php_constants! {
    PREG_PATTERN_ORDER: i64 = 1;
    PREG_SET_ORDER: i64 = 2;
    PREG_OFFSET_CAPTURE: i64 = 256;
    PREG_UNMATCHED_AS_NULL: i64 = 512;
    PREG_SPLIT_NO_EMPTY: i64 = 1;
    PREG_SPLIT_DELIM_CAPTURE: i64 = 2;
    PREG_SPLIT_OFFSET_CAPTURE: i64 = 4;
    PREG_GREP_INVERT: i64 = 1;
    PREG_NO_ERROR: i64 = 0;
    PREG_INTERNAL_ERROR: i64 = 1;
    PREG_BACKTRACK_LIMIT_ERROR: i64 = 2;
    PREG_RECURSION_LIMIT_ERROR: i64 = 3;
    PREG_BAD_UTF8_ERROR: i64 = 4;
    PREG_BAD_UTF8_OFFSET_ERROR: i64 = 5;
    PREG_JIT_STACKLIMIT_ERROR: i64 = 6;
    PCRE_VERSION: &str = "10.46 2025-08-27";
    PCRE_VERSION_MAJOR: i64 = 10;
    PCRE_VERSION_MINOR: i64 = 46;
    PCRE_JIT_SUPPORT: bool = true;
}

#[php("preg_quote(string $str, ?string $delimiter = null): string", pure)]
fn preg_quote(text: &Str, delimiter: Option<&[u8]>) -> Str {
    let mut special = const { ByteSet::of(b".\\+*?[^$(){}=!><|:-#]\0") };
    special.insert(delimiter.and_then(<[u8]>::first).copied().unwrap_or(0));
    rewrite(
        text,
        |byte| special.has(byte),
        |out, byte| if byte == 0 { out.push(br"\000") } else { out.push(&[b'\\', byte]) },
    )
}

#[php("preg_last_error(): int", pure)]
fn preg_last_error(vm: &mut Vm) -> i64 {
    pattern::State::of(vm).last_error.get()
}

#[php("preg_last_error_msg(): string", pure)]
fn preg_last_error_msg(vm: &mut Vm) -> &'static str {
    match preg_last_error(vm) {
        PREG_NO_ERROR => "No error",
        PREG_BACKTRACK_LIMIT_ERROR => "Backtrack limit exhausted",
        PREG_RECURSION_LIMIT_ERROR => "Recursion limit exhausted",
        PREG_BAD_UTF8_ERROR => "Malformed UTF-8 characters, possibly incorrectly encoded",
        PREG_BAD_UTF8_OFFSET_ERROR => "The offset did not correspond to the beginning of a valid UTF-8 code point",
        PREG_JIT_STACKLIMIT_ERROR => "JIT stack limit exhausted",
        _ => "Internal error",
    }
}
