//! Numbers in other bases.

use hathi_runtime::prelude::*;

const DIGITS: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";

fn parse(vm: &mut Vm, text: &[u8], base: u32) -> Res<Number> {
    let digits = match (text.trim_ascii(), base) {
        ([b'0', b'x' | b'X', rest @ ..], 16)
        | ([b'0', b'o' | b'O', rest @ ..], 8)
        | ([b'0', b'b' | b'B', rest @ ..], 2) => rest,
        (digits, _) => digits,
    };
    let (mut number, mut has_invalid) = (Number::Int(0), false);
    for &byte in digits {
        let Some(digit) = char::from(byte).to_digit(base) else {
            has_invalid = true;
            continue;
        };
        let exact = match number {
            Number::Int(int) => int.checked_mul(base.into()).and_then(|int| int.checked_add(digit.into())),
            Number::Float(_) => None,
        };
        number =
            exact.map_or_else(|| Number::Float(number.to_float() * f64::from(base) + f64::from(digit)), Number::Int);
    }
    if has_invalid {
        vm.deprecate("Invalid characters passed for attempted conversion, these have been ignored")?;
    }
    Ok(number)
}

#[inline(always)]
fn spell(mut number: u64, base: u64) -> Str {
    let (mut buffer, mut start) = ([0; 64], 64);
    while number > 0 || start == 64 {
        start -= 1;
        buffer[start] = DIGITS[(number % base) as usize];
        number /= base;
    }
    Str::new(&buffer[start..])
}

#[php("bindec(string $binary_string): int|float", pure)]
fn bindec(vm: &mut Vm, text: &[u8]) -> Res<Number> {
    parse(vm, text, 2)
}

#[php("octdec(string $octal_string): int|float", pure)]
fn octdec(vm: &mut Vm, text: &[u8]) -> Res<Number> {
    parse(vm, text, 8)
}

#[php("hexdec(string $hex_string): int|float", pure)]
fn hexdec(vm: &mut Vm, text: &[u8]) -> Res<Number> {
    parse(vm, text, 16)
}

#[php("decbin(int $num): string", pure)]
fn decbin(number: i64) -> Str {
    spell(number as u64, 2)
}

#[php("decoct(int $num): string", pure)]
fn decoct(number: i64) -> Str {
    spell(number as u64, 8)
}

#[php("dechex(int $num): string", pure)]
fn dechex(number: i64) -> Str {
    spell(number as u64, 16)
}

#[php("base_convert(string $num, int $from_base, int $to_base): string", pure)]
fn base_convert(vm: &mut Vm, text: &[u8], from: i64, to: i64) -> Res<Str> {
    if let Some(index) = [from, to].iter().position(|base| !(2..=36).contains(base)) {
        return Err(vm.value_error(index + 2, "must be between 2 and 36 (inclusive)"));
    }
    match parse(vm, text, from as u32)? {
        Number::Int(int) => Ok(spell(int as u64, to as u64)),
        Number::Float(float) if float.is_infinite() => {
            Err(vm.throw("ValueError", format_args!("An infinite value cannot be converted to base {to}")))
        }
        Number::Float(float) => {
            let base = to as f64;
            let rests =
                std::iter::successors(Some(float), |rest| Some((rest / base).floor()).filter(|&rest| rest >= 1.0));
            let mut digits: Vec<u8> = rests.take(64).map(|rest| DIGITS[(rest % base) as usize]).collect();
            digits.reverse();
            Ok(Str::new(digits))
        }
    }
}
