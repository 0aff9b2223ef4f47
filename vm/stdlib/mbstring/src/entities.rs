//! Numeric character references, for the ranges of code points that a map chooses.

use crate::convert::encode;
use crate::encoding::Encoding;
use hathi_runtime::prelude::*;

/// Each entry is a first and a last code point, an offset and a mask.
fn read_map(vm: &mut Vm, map: &Array) -> Res<Vec<[u32; 4]>> {
    if !map.len().is_multiple_of(4) {
        return Err(vm.value_error(2, "must have a multiple of 4 elements"));
    }
    let mut numbers = Vec::with_capacity(map.len());
    for value in map.values() {
        numbers.push(match value.view() {
            View::Float(number) => vm.implicit_int(number)?,
            View::Int(_) | View::Bool(_) | View::Null => vm.to_int(&value)?,
            View::Str(text) if hathi_runtime::number::parse_prefix(text).is_some() => vm.to_int(&value)?,
            _ => return Err(vm.value_error(2, "must only be composed of values of type int")),
        } as u32);
    }
    Ok(numbers.as_chunks().0.to_vec())
}

#[php("mb_encode_numericentity(string $string, array $map, ?string $encoding = null, bool $hex = false): string", pure)]
fn mb_encode_numericentity(vm: &mut Vm, text: &[u8], map: &Array, encoding: Option<&Str>, is_hex: bool) -> Res<Str> {
    let (encoding, map) = (Encoding::choose(vm, 3, encoding)?, read_map(vm, map)?);
    let mut out = Vec::with_capacity(text.len());
    for code in encoding.codec.decode(text) {
        match map.iter().find(|[first, last, ..]| (first..=last).contains(&&code)) {
            Some([.., offset, mask]) => {
                let number = code.wrapping_add(*offset) & mask;
                out.extend(
                    if is_hex { format!("&#x{number:X};") } else { format!("&#{number};") }.bytes().map(u32::from),
                );
            }
            None => out.push(code),
        }
    }
    Ok(encode(vm, &out, encoding))
}

/// The number and the length of the reference that the text starts with. Its semicolon is optional.
fn reference(codes: &[u32]) -> Option<(u32, usize)> {
    let at = |index: usize| codes.get(index).copied().and_then(char::from_u32);
    let (start, radix, most) = match (at(0)?, at(1)?, at(2)?) {
        ('&', '#', 'x' | 'X') => (3, 16, 8),
        ('&', '#', _) => (2, 10, 10),
        _ => return None,
    };
    let digits = || (start..).map_while(|index| at(index)?.to_digit(radix));
    let end = start + Some(digits().count()).filter(|count| (1..=most).contains(count))?;
    let number = digits().try_fold(0u32, |number, digit| number.checked_mul(radix)?.checked_add(digit))?;
    Some((number, end + usize::from(at(end) == Some(';'))))
}

#[php("mb_decode_numericentity(string $string, array $map, ?string $encoding = null): string", pure)]
fn mb_decode_numericentity(vm: &mut Vm, text: &[u8], map: &Array, encoding: Option<&Str>) -> Res<Str> {
    let (encoding, map) = (Encoding::choose(vm, 3, encoding)?, read_map(vm, map)?);
    let unmap = |(number, length): (u32, usize)| {
        let undo = |&[first, last, offset, _]: &[u32; 4]| {
            Some(number.wrapping_sub(offset)).filter(|c| (first..=last).contains(c))
        };
        Some((map.iter().find_map(undo)?, length))
    };
    let (codes, mut out, mut at) = (encoding.codec.decode(text), Vec::with_capacity(text.len()), 0);
    while at < codes.len() {
        let (code, length) = reference(&codes[at..]).and_then(unmap).unwrap_or((codes[at], 1));
        out.push(code);
        at += length;
    }
    Ok(encode(vm, &out, encoding))
}
