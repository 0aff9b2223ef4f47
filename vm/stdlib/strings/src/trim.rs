//! Removing bytes from the ends of a string.

use crate::ByteSet;
use hathi_runtime::prelude::*;

const DEFAULT_LIST: &[u8] = b" \n\r\t\x0b\0";
const DEFAULT_SET: ByteSet = ByteSet::of(DEFAULT_LIST);

#[inline(always)]
fn strip(vm: &mut Vm, text: &Str, list: &[u8], left: bool, right: bool) -> Res<Str> {
    match list {
        DEFAULT_LIST => Ok(strip_where(text, |byte| DEFAULT_SET.has(byte), left, right)),
        &[only] => Ok(strip_where(text, |byte| byte == only, left, right)),
        &[one, other] if list != b".." => Ok(strip_where(text, |byte| byte == one || byte == other, left, right)),
        _ => ByteSet::with_ranges(vm, list).map(|set| strip_where(text, |byte| set.has(byte), left, right)),
    }
}

#[inline(always)]
fn strip_where(text: &Str, is_cut: impl Fn(u8) -> bool, left: bool, right: bool) -> Str {
    let start = text.iter().take_while(|&&byte| left && is_cut(byte)).count();
    let cut = text[start..].iter().rev().take_while(|&&byte| right && is_cut(byte)).count();
    text.slice(start..text.len() - cut)
}

#[php(r#"trim(string $string, string $characters = " \n\r\t\v\x00"): string"#, pure)]
fn trim(vm: &mut Vm, text: &Str, list: &[u8]) -> Res<Str> {
    strip(vm, text, list, true, true)
}

#[php(r#"ltrim(string $string, string $characters = " \n\r\t\v\x00"): string"#, pure)]
fn ltrim(vm: &mut Vm, text: &Str, list: &[u8]) -> Res<Str> {
    strip(vm, text, list, true, false)
}

#[php(r#"rtrim(string $string, string $characters = " \n\r\t\v\x00"): string"#, pure)]
#[php(r#"chop(string $string, string $characters = " \n\r\t\v\x00"): string"#, pure)]
fn rtrim(vm: &mut Vm, text: &Str, list: &[u8]) -> Res<Str> {
    strip(vm, text, list, false, true)
}
