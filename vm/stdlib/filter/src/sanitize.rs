//! The filters that remove or escape characters.

use crate::apply::Request;
use crate::constants::*;
use hathi_runtime::prelude::*;
use hathi_strings::html::{ENT_NOQUOTES, ENT_QUOTES, htmlentities};
use hathi_strings::rewrite;
use hathi_strings::url::push_percent;

fn strip(text: &Str, request: &Request) -> Str {
    let flag = |byte| match byte {
        ..32 => FILTER_FLAG_STRIP_LOW,
        127.. => FILTER_FLAG_STRIP_HIGH,
        b'`' => FILTER_FLAG_STRIP_BACKTICK,
        _ => 0,
    };
    rewrite(text, |byte| request.has(flag(byte)), |_, _| {})
}

/// Strips what the flags say, and then writes as numeric entities what they or `is_special` say.
fn clean(text: &Str, request: &Request, is_special: impl Fn(u8) -> bool) -> Str {
    let flag = |byte| match byte {
        ..32 => FILTER_FLAG_ENCODE_LOW,
        127.. => FILTER_FLAG_ENCODE_HIGH,
        b'&' => FILTER_FLAG_ENCODE_AMP,
        _ => 0,
    };
    let escape = |out: &mut Str, byte: u8| out.push(format!("&#{byte};").as_bytes());
    rewrite(&strip(text, request), |byte| is_special(byte) || request.has(flag(byte)), escape)
}

fn null_if_empty(text: Str, is_empty: bool, request: &Request) -> Res<Option<Value>> {
    Ok(Some(if is_empty && request.has(FILTER_FLAG_EMPTY_STRING_NULL) { ().into() } else { text.into() }))
}

pub fn raw(_: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    null_if_empty(clean(text, request, |_| false), text.is_empty(), request)
}

pub fn string(_: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    let cleaned = clean(text, request, |byte| b"'\"".contains(&byte) && !request.has(FILTER_FLAG_NO_ENCODE_QUOTES));
    let stripped = hathi_strings::tags::strip(&cleaned, b"", true);
    null_if_empty(stripped.clone(), stripped.is_empty(), request)
}

pub fn encoded(_: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    let is_special = |byte: u8| !byte.is_ascii_alphanumeric() && !b"-._".contains(&byte);
    Ok(Some(rewrite(&strip(text, request), is_special, push_percent).into()))
}

pub fn special_characters(_: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    Ok(Some(clean(text, request, |byte| byte < 32 || b"'\"<>&".contains(&byte)).into()))
}

pub fn all_special_characters(vm: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    let quotes = if request.has(FILTER_FLAG_NO_ENCODE_QUOTES) { ENT_NOQUOTES } else { ENT_QUOTES };
    htmlentities(vm, text, quotes, None, false).map(|escaped| Some(escaped.into()))
}

pub fn keep_only(text: &Str, class: fn(&u8) -> bool, others: &[u8]) -> Res<Option<Value>> {
    Ok(Some(rewrite(text, |byte| !class(&byte) && !others.contains(&byte), |_, _| {}).into()))
}

pub fn float(_: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    let optional =
        [(FILTER_FLAG_ALLOW_FRACTION, "."), (FILTER_FLAG_ALLOW_THOUSAND, ","), (FILTER_FLAG_ALLOW_SCIENTIFIC, "eE")];
    let allowed = optional.into_iter().filter(|(flag, _)| request.has(*flag)).map(|(_, allowed)| allowed);
    keep_only(text, u8::is_ascii_digit, allowed.chain(["+-"]).collect::<String>().as_bytes())
}
