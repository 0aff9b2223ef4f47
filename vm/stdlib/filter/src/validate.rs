//! The filters that read a number or a truth value, or match a pattern.

use crate::apply::{Request, keep_if, refuse};
use crate::constants::*;
use hathi_pcre::pattern::State;
use hathi_pcre::search::Search;
use hathi_runtime::prelude::*;

fn trimmed(text: &[u8]) -> &str {
    str::from_utf8(text).unwrap_or("\0").trim_matches([' ', '\t', '\r', '\x0b', '\n'])
}

fn read_integer(text: &str, request: &Request) -> Option<i64> {
    let unsigned = |digits: &str, radix| u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    match text.as_bytes() {
        b"0" | b"+0" | b"-0" => Some(0),
        [b'0', b'x' | b'X', ..] if request.has(FILTER_FLAG_ALLOW_HEX) => unsigned(&text[2..], 16).map(u64::cast_signed),
        [b'0', ..] if request.has(FILTER_FLAG_ALLOW_OCTAL) => {
            unsigned(text[1..].strip_prefix(['o', 'O']).unwrap_or(&text[1..]), 8).map(u64::cast_signed)
        }
        [b'1'..=b'9', ..] | [b'+' | b'-', b'1'..=b'9', ..] => text.parse().ok(),
        _ => None,
    }
}

fn within_range<T: PartialOrd + Into<Value>>(
    vm: &mut Vm,
    number: Option<T>,
    request: &Request,
    read: fn(&mut Vm, &Value) -> Res<T>,
) -> Res<Option<Value>> {
    let mut bound = |name| request.option(name).map(|bound| read(vm, &bound)).transpose();
    let (least, most) = (bound("min_range")?, bound("max_range")?);
    let is_within = |number: &T| least.is_none_or(|least| least <= *number) && most.is_none_or(|most| *number <= most);
    Ok(number.filter(is_within).map(Into::into))
}

pub fn integer(vm: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    within_range(vm, read_integer(trimmed(text), request), request, Vm::to_int)
}

pub fn boolean(_: &mut Vm, text: &Str, _: &Request) -> Res<Option<Value>> {
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(trimmed(text)));
    let is_true = is_among(&["1", "on", "yes", "true"]);
    Ok((is_true || is_among(&["", "0", "off", "no", "false"])).then(|| is_true.into()))
}

fn read_float(text: &[u8], point: u8, separators: &[u8]) -> Option<f64> {
    let unsigned = text.strip_prefix(b"-").or_else(|| text.strip_prefix(b"+")).unwrap_or(text);
    let (whole, rest) =
        unsigned.split_at(unsigned.iter().take_while(|&&byte| ![point, b'e', b'E'].contains(&byte)).count());
    let groups: Vec<&[u8]> = whole.split(|byte| separators.contains(byte)).collect();
    let is_grouped =
        groups.len() == 1 || (1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3);
    let (whole, fraction) = (groups.concat(), rest.strip_prefix(&[point]));
    let plain = [
        &text[..text.len() - unsigned.len()],
        &whole,
        if fraction.is_some() { b"." } else { b"" },
        fraction.unwrap_or(rest),
    ]
    .concat();
    let is_clean =
        whole.iter().all(u8::is_ascii_digit) && plain.last().is_some_and(|last| !hathi_strings::is_space(*last));
    let number = hathi_runtime::number::parse(&plain).filter(|_| is_grouped && is_clean)?.to_float();
    let has_underflowed = number == 0.0 && plain.iter().any(|digit| matches!(digit, b'1'..=b'9'));
    (number.is_finite() && !has_underflowed).then_some(number)
}

pub fn float(vm: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    let text = trimmed(text).as_bytes();
    if text.is_empty() {
        return Ok(None);
    }
    let &[point] = request.text_option("decimal").unwrap_or_else(|| Str::new(".")).bytes() else {
        return Err(refuse(vm, "ValueError", "\"decimal\" option must be one character long"));
    };
    let separators = request.text_option("thousand").unwrap_or_else(|| Str::new("',."));
    if separators.is_empty() {
        return Err(refuse(vm, "ValueError", "\"thousand\" option must not be empty"));
    }
    let separators = if request.has(FILTER_FLAG_ALLOW_THOUSAND) { separators.bytes() } else { b"" };
    within_range(vm, read_float(text, point, separators), request, Vm::to_float)
}

pub fn regexp(vm: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    let source =
        request.text_option("regexp").ok_or_else(|| refuse(vm, "ValueError", "\"regexp\" option is missing"))?;
    let state = State::of(vm);
    let pattern = state.pattern(vm, &source)?;
    keep_if(text, pattern.is_some_and(|pattern| Search::new(&state, &pattern, text, 0).advance()))
}
