//! Binary data as text: hexadecimal, Base64, quoted-printable and uuencode.

pub use crate::base64::to_base64;
use crate::rewrite_runs;
use hathi_runtime::prelude::*;

#[inline(always)]
pub fn upper_hex(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[usize::from(digit)])
}

/// The byte that the first two digits spell.
#[inline(always)]
pub fn read_hex(text: &[u8]) -> Option<u8> {
    let digit = |index: usize| char::from(*text.get(index)?).to_digit(16);
    Some((digit(0)? << 4 | digit(1)?) as u8)
}

#[php("bin2hex(string $string): string", pure)]
pub fn bin2hex(bytes: &[u8]) -> Str {
    let mut out = Str::with_capacity(2 * bytes.len());
    out.pad(0, 2 * bytes.len());
    for (pair, byte) in out.bytes_mut().chunks_exact_mut(2).zip(bytes) {
        pair.copy_from_slice(&[byte >> 4, byte & 15].map(|digit| digit + if digit < 10 { b'0' } else { b'a' - 10 }));
    }
    out
}

#[php("hex2bin(string $string): string|false", pure)]
fn hex2bin(vm: &mut Vm, text: &[u8]) -> Res {
    let problem = match text.chunks(2).map(read_hex).collect::<Option<Vec<u8>>>() {
        Some(bytes) => return Ok(bytes.into()),
        None if text.len() % 2 == 1 => "Hexadecimal input string must have an even length",
        None => "Input string must be hexadecimal string",
    };
    vm.complain(Level::Warning, problem).map(|()| Value::FALSE)
}

#[php("base64_encode(string $string): string", pure)]
pub fn base64_encode(vm: &mut Vm, bytes: &[u8]) -> Res<Str> {
    vm.reserve(bytes.len() / 3 * 4).map(|()| to_base64(bytes))
}

pub fn base64_digit(byte: u8) -> Option<u8> {
    Some(match byte {
        b'A'..=b'Z' => byte - b'A',
        b'a'..=b'z' => byte - b'a' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'+' => 62,
        b'/' => 63,
        _ => return None,
    })
}

/// Appends the whole bytes in a run of six-bit digits.
fn push_sextets(out: &mut Str, digits: impl Iterator<Item = u8>) {
    let (mut bits, mut held) = (0u32, 0);
    for digit in digits {
        (bits, held) = (bits << 6 | u32::from(digit), held + 6);
        if held >= 8 {
            held -= 8;
            out.push_byte((bits >> held) as u8);
        }
    }
}

#[php("base64_decode(string $string, bool $strict = false): string|false", pure)]
pub fn base64_decode(text: &[u8], strict: bool) -> OrFalse<Str> {
    let mut out = Str::with_capacity(text.len() / 4 * 3 + 3);
    out.pad(0, text.len() / 4 * 3);
    let decoded =
        base64_simd::STANDARD.decode(text, base64_simd::Out::from_slice(out.bytes_mut())).map(|bytes| bytes.len());
    if let Ok(length) = decoded {
        out.truncate(length);
        return OrFalse(Some(out));
    }
    if strict {
        let mut rest = text.iter().filter(|byte| !b" \t\r\n".contains(byte)).peekable();
        let digits = std::iter::from_fn(|| rest.next_if(|&&byte| base64_digit(byte).is_some())).count() % 4;
        let padding = rest.try_fold(0, |count, &byte| (byte == b'=').then_some(count + 1));
        if !matches!((digits, padding), (0 | 2 | 3, Some(0)) | (2, Some(2)) | (3, Some(1))) {
            return OrFalse(None);
        }
    }
    out.truncate(0);
    push_sextets(&mut out, text.iter().copied().filter_map(base64_digit));
    OrFalse(Some(out))
}

#[php("quoted_printable_encode(string $string): string", pure)]
fn quoted_printable_encode(text: &[u8]) -> Str {
    const LINE: usize = 75;
    let (mut out, mut column, mut at) = (Str::with_capacity(text.len() * 5 / 4), 0, 0);
    while let Some(&byte) = text.get(at) {
        if text[at..].starts_with(b"\r\n") {
            out.push(b"\r\n");
            (column, at) = (0, at + 2);
            continue;
        }
        at += 1;
        let is_literal = matches!(byte, 32..127) && byte != b'=' && (byte != b' ' || text.get(at) != Some(&b'\r'));
        // The first byte of a UTF-8 character leaves room on its line for the others.
        let (width, room) = match byte {
            _ if is_literal => (1, 1),
            ..0x80 => (3, 3),
            0x80..0xe0 => (3, 6),
            0xe0..0xf0 => (3, 9),
            0xf0..0xf5 => (3, 12),
            _ => (3, 0),
        };
        if room > 0 && column + room > LINE {
            out.push(b"=\r\n");
            column = 0;
        }
        column += width;
        let [high, low] = upper_hex(byte);
        if is_literal { out.push_byte(byte) } else { out.push(&[b'=', high, low]) }
    }
    out
}

#[php("quoted_printable_decode(string $string): string", pure)]
pub fn quoted_printable_decode(text: &Str) -> Str {
    let text = text.slice(0..memchr::memchr(0, text).unwrap_or(text.len()));
    rewrite_runs(
        &text,
        |byte| byte == b'=',
        |out, rest| {
            if let Some(byte) = read_hex(&rest[1..]) {
                out.push_byte(byte);
                return 3;
            }
            let end = 1 + rest[1..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            match rest[end..] {
                [] => end,
                [b'\r', b'\n', ..] => end + 2,
                [b'\r' | b'\n', ..] => end + 1,
                _ => {
                    out.push_byte(b'=');
                    1
                }
            }
        },
    )
}

#[php("convert_uuencode(string $string): string", pure)]
pub fn convert_uuencode(bytes: &[u8]) -> Str {
    let digit = |value: u32| if value & 63 == 0 { b'`' } else { (value & 63) as u8 + b' ' };
    let mut out = Str::with_capacity(bytes.len() * 3 / 2 + 4);
    for line in bytes.chunks(45) {
        out.push_byte(digit(line.len() as u32));
        for group in line.chunks(3) {
            let bits = (0..3).fold(0, |bits, index| bits << 8 | u32::from(group.get(index).copied().unwrap_or(0)));
            out.push(&[18, 12, 6, 0].map(|shift| digit(bits >> shift)));
        }
        out.push_byte(b'\n');
    }
    out.push(b"`\n");
    out
}

#[php("convert_uudecode(string $string): string|false", pure)]
fn convert_uudecode(vm: &mut Vm, text: &[u8]) -> Res {
    let digit = |byte: &u8| byte.wrapping_sub(b' ') & 63;
    let refuse = |vm: &mut Vm| {
        vm.complain(Level::Warning, "Argument #1 ($data) is not a valid uuencoded string").map(|()| Value::FALSE)
    };
    let (mut out, mut rest) = (Str::default(), text);
    while let Some(length @ 1..) = rest.first().map(|first| usize::from(digit(first))) {
        let Some(line) = rest.get(1..=length.div_ceil(3) * 4) else { return refuse(vm) };
        let end = out.len() + length;
        push_sextets(&mut out, line.iter().map(digit));
        out.truncate(end);
        rest = rest.get(line.len() + 2..).filter(|_| length >= 45).unwrap_or_default();
    }
    if text.is_empty() { refuse(vm) } else { Ok(out.into()) }
}
