//! Reading numbers from strings and writing floats, by PHP's rules.

use super::{Str, Value};
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    #[inline(always)]
    pub fn to_float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl From<Number> for Value {
    #[inline(always)]
    fn from(number: Number) -> Self {
        match number {
            Number::Int(value) => value.into(),
            Number::Float(value) => value.into(),
        }
    }
}

impl Value {
    #[inline(always)]
    pub fn as_number(&self) -> Option<Number> {
        self.as_int().map(Number::Int).or_else(|| self.as_float().map(Number::Float))
    }
}

#[inline(always)]
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The number that a string starts with, and whether only white space follows it.
#[inline]
pub fn parse_prefix(text: &[u8]) -> Option<(Number, bool)> {
    plain_digits(text).map(|value| (Number::Int(value), true)).or_else(|| parse_any_prefix(text))
}

const EACH_BYTE: u64 = u64::MAX / 255;
const ZEROS: u64 = EACH_BYTE * b'0' as u64;

/// Whether each byte is below ten.
#[inline(always)]
fn are_digits(block: u64) -> bool {
    (block | block.wrapping_add(EACH_BYTE * 6)) & (EACH_BYTE * 0xf0) == 0
}

/// The value of nothing but digits, if they are too few to overflow. It takes them eight at a time.
#[inline(always)]
pub(crate) fn plain_digits(text: &[u8]) -> Option<i64> {
    let (first, blocks) = Some(text).filter(|text| (1..=18).contains(&text.len()))?.as_rchunks::<8>();
    let start =
        first.iter().try_fold(0, |sum, byte| Some(sum * 10 + u64::from(byte.checked_sub(b'0').filter(|&it| it < 10)?)));
    let value = blocks.iter().try_fold(start?, |sum, &block| {
        let digits = u64::from_le_bytes(block) ^ ZEROS;
        let pairs = (digits.wrapping_mul(10).wrapping_add(digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let quads = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        are_digits(digits).then(|| sum * 100_000_000 + (quads & 0xffff) * 10_000 + (quads >> 32))
    });
    value.map(|value| value as i64)
}

const EIGHT_DIGITS: u64 = 100_000_000;
pub(crate) const SIXTEEN_DIGITS: u64 = EIGHT_DIGITS * EIGHT_DIGITS;
const BLOCK_OF_ZEROS: u128 = u128::MAX / 255 * b'0' as u128;

/// A number below [`SIXTEEN_DIGITS`] as a little-endian block of text, padded with zeros. Computing it in registers spares
/// a wide load of what narrow stores have just written, which would stall.
#[inline(always)]
pub(crate) fn padded_decimal(value: u64) -> u128 {
    let spread = |number: u64| {
        let quads = (number / 10_000) | ((number % 10_000) << 32);
        let high = ((quads * 10_486) >> 20) & 0x0000_007f_0000_007f;
        let pairs = high | ((quads - 100 * high) << 16);
        let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
        tens | ((pairs - 10 * tens) << 8)
    };
    let high = if value < EIGHT_DIGITS { 0 } else { spread(value / EIGHT_DIGITS) };
    u128::from(high) | u128::from(spread(value % EIGHT_DIGITS)) << 64 | BLOCK_OF_ZEROS
}

/// The digits of a natural number as such a block, unpadded, and how many they are, if they fit in one.
#[inline(always)]
pub(crate) fn short_decimal(value: i64) -> Option<(u128, usize)> {
    let block = padded_decimal(u64::try_from(value).ok().filter(|&value| value < SIXTEEN_DIGITS)?);
    let zeros = ((block ^ BLOCK_OF_ZEROS) | 1 << 120).trailing_zeros() / 8;
    Some((block >> (8 * zeros), 16 - zeros as usize))
}

fn parse_any_prefix(text: &[u8]) -> Option<(Number, bool)> {
    let run = |from: usize, test: fn(u8) -> bool| from + text[from..].iter().take_while(|&&byte| test(byte)).count();
    let digits = |from: usize| {
        let blocks =
            text[from..].as_chunks::<8>().0.iter().take_while(|block| are_digits(u64::from_le_bytes(**block) ^ ZEROS));
        run(from + 8 * blocks.count(), |byte| byte.is_ascii_digit())
    };
    let start = run(0, is_space);
    let first_digit = start + usize::from(matches!(text.get(start), Some(b'+' | b'-')));
    let integer_end = digits(first_digit);
    let mut end = if text.get(integer_end) == Some(&b'.') { digits(integer_end + 1) } else { integer_end };
    if integer_end == first_digit && end <= integer_end + 1 {
        return None;
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        let exponent = end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
        if digits(exponent) > exponent {
            end = digits(exponent);
        }
    }
    let is_whole = run(end, is_space) == text.len();
    if end == integer_end && end - first_digit <= 18 {
        let magnitude = text[first_digit..end].iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        return Some((Number::Int(if text[start] == b'-' { -magnitude } else { magnitude }), is_whole));
    }
    let literal = std::str::from_utf8(&text[start..end]).ok()?;
    let may_be_int = end == integer_end && (end - first_digit < 20 || text[first_digit] == b'0');
    // PHP takes the lowest integer for a float if anything follows it.
    let int = may_be_int.then(|| literal.parse().ok()).flatten().filter(|&int| int != i64::MIN || end == text.len());
    let number = int.map(Number::Int).or_else(|| literal.parse().map(Number::Float).ok())?;
    Some((number, is_whole))
}

/// The number, if the string is numeric.
#[inline]
pub fn parse(text: &[u8]) -> Option<Number> {
    parse_prefix(text).and_then(|(number, is_whole)| is_whole.then_some(number))
}

/// `(int) $text`, which saturates.
#[inline]
pub fn string_to_int(text: &[u8]) -> i64 {
    match parse_prefix(text) {
        Some((Number::Int(value), _)) => value,
        Some((Number::Float(value), _)) if value.is_finite() => value as i64,
        _ => 0,
    }
}

/// `(float) $text`.
pub fn string_to_float(text: &[u8]) -> f64 {
    match parse_prefix(text) {
        Some((Number::Int(0), _)) if text.trim_ascii_start().starts_with(b"-") => -0.0,
        parsed => parsed.map_or(0.0, |(number, _)| number.to_float()),
    }
}

#[inline(always)]
pub fn fits_int(value: f64) -> bool {
    value >= i64::MIN as f64 && value < -(i64::MIN as f64)
}

/// `(int) $value`, which wraps.
#[inline]
pub fn float_to_int(value: f64) -> i64 {
    if fits_int(value) { value as i64 } else { (value % 2f64.powi(64)) as i128 as i64 }
}

/// The significant digits of a finite, positive float, without trailing zeros, and the place of the decimal point:
/// the value is `0.digits * 10^point`. `precision` is the most digits, or `None` for the fewest that read back exactly.
pub fn float_digits(value: f64, precision: Option<usize>) -> (smallvec::SmallVec<[u8; 24]>, i32) {
    let (mut digits, mut point) = split_digits(zmij::Buffer::new().format_finite(value));
    let Some(most) = precision.map(|most| most.max(1)) else { return (digits, point) };
    // The shortest form rounds as the float does, unless it ends in a tie. And a normal float holds 15 digits.
    match digits.get(most..) {
        None | Some([]) if most <= 15 && value.is_normal() => {}
        None | Some([] | [b'5']) => return split_digits(&format!("{value:.*e}", most - 1)),
        Some([first, ..]) => {
            let rounds_up = *first >= b'5';
            let kept = digits[..most].iter().rposition(|&digit| digit != if rounds_up { b'9' } else { b'0' });
            digits.truncate(kept.unwrap_or(0) + 1);
            match kept {
                Some(last) => digits[last] += u8::from(rounds_up),
                None => (digits[0], point) = (b'1', point + 1),
            }
        }
    }
    (digits, point)
}

fn split_digits(text: &str) -> (smallvec::SmallVec<[u8; 24]>, i32) {
    let (mantissa, exponent) = text.split_at(text.bytes().rposition(|byte| byte == b'e').unwrap_or(text.len()));
    let (whole, fraction) =
        mantissa.as_bytes().split_at(mantissa.bytes().position(|byte| byte == b'.').unwrap_or(mantissa.len()));
    let (whole, fraction) = (if whole == b"0" { &[] } else { whole }, fraction.get(1..).unwrap_or_default());
    let zeros = fraction.iter().take_while(|&&digit| whole.is_empty() && digit == b'0').count();
    let mut digits = smallvec::SmallVec::from_slice(whole);
    digits.extend_from_slice(&fraction[zeros..]);
    digits.truncate(digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1));
    let exponent: i32 = exponent.get(1..).and_then(|exponent| exponent.parse().ok()).unwrap_or(0);
    (digits, whole.len() as i32 - zeros as i32 + exponent)
}

/// Writes a float as `echo` does. A `precision` of -1 means the fewest digits that read back exactly.
pub fn write_float(out: &mut Str, value: f64, precision: i64) {
    if value.is_sign_negative() && !value.is_nan() {
        out.push_byte(b'-');
    }
    if !value.is_finite() || value == 0.0 {
        return out.push(if value == 0.0 {
            b"0"
        } else if value.is_nan() {
            b"NAN"
        } else {
            b"INF"
        });
    }
    let precision = usize::try_from(precision).ok().map(|digits| digits.clamp(1, 500));
    let (digits, point) = float_digits(value.abs(), precision);
    if point < -3 || point > precision.map_or(17, |digits| digits as i32) {
        out.push(&[digits[0], b'.']);
        out.push(if digits.len() > 1 { &digits[1..] } else { b"0" });
        _ = write!(out, "E{:+}", point - 1);
    } else if point <= 0 {
        out.push(b"0.");
        out.pad(b'0', point.unsigned_abs() as usize);
        out.push(&digits);
    } else if let Some((whole, fraction @ [_, ..])) = digits.split_at_checked(point as usize) {
        out.push(whole);
        out.push_byte(b'.');
        out.push(fraction);
    } else {
        out.push(&digits);
        out.pad(b'0', point as usize - digits.len());
    }
}

pub fn format_float(value: f64, precision: i64) -> Str {
    let mut text = Str::with_capacity(16);
    write_float(&mut text, value, precision);
    text
}
