//! `pack()` and `unpack()`.

use hathi_runtime::prelude::*;

const MOST: usize = i32::MAX as usize;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
}

/// How a number is stored.
#[derive(Clone, Copy)]
struct Layout {
    kind: Kind,
    size: usize,
    is_big_endian: bool,
}

impl Layout {
    #[inline]
    fn of(code: u8) -> Option<Self> {
        let size = match code {
            b'c' | b'C' => 1,
            b's' | b'S' | b'n' | b'v' => 2,
            b'i' | b'I' | b'l' | b'L' | b'N' | b'V' | b'f' | b'g' | b'G' => 4,
            b'q' | b'Q' | b'J' | b'P' | b'd' | b'e' | b'E' => 8,
            _ => return None,
        };
        let kind = match code {
            b'c' | b's' | b'i' | b'l' => Kind::Signed,
            b'f' | b'g' | b'G' | b'd' | b'e' | b'E' => Kind::Float,
            _ => Kind::Unsigned,
        };
        let is_big_endian = match code {
            b'n' | b'N' | b'J' | b'G' | b'E' => true,
            b'v' | b'V' | b'P' | b'g' | b'e' => false,
            _ => cfg!(target_endian = "big"),
        };
        Some(Self { kind, size, is_big_endian })
    }

    fn write(self, vm: &mut Vm, out: &mut Str, value: &Value) -> Res<()> {
        let bits = match (self.kind, self.size) {
            (Kind::Float, 4) => (vm.to_float(value)? as f32).to_bits().into(),
            (Kind::Float, _) => vm.to_float(value)?.to_bits(),
            _ => vm.to_int(value)? as u64,
        };
        if self.is_big_endian {
            out.push(&bits.to_be_bytes()[8 - self.size..])
        } else {
            out.push(&bits.to_le_bytes()[..self.size])
        }
        Ok(())
    }

    #[inline(always)]
    fn read(self, bytes: &[u8]) -> Value {
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if self.is_big_endian { bytes.iter().fold(0, shift_in) } else { bytes.iter().rfold(0, shift_in) };
        let unused = 64 - 8 * self.size;
        match (self.kind, self.size) {
            (Kind::Float, 4) => f64::from(f32::from_bits(bits as u32)).into(),
            (Kind::Float, _) => f64::from_bits(bits).into(),
            (Kind::Signed, _) => ((bits << unused) as i64 >> unused).into(),
            (Kind::Unsigned, _) => (bits as i64).into(),
        }
    }
}

/// The next code of a format and its count, which is `None` for `*`.
#[inline]
fn next_code(format: &mut &[u8]) -> Option<(u8, Option<usize>)> {
    let code = *format.split_off_first()?;
    if let Some(rest) = format.strip_prefix(b"*") {
        *format = rest;
        return Some((code, None));
    }
    let digits = format.split_off(..format.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    let count = digits.iter().fold(0, |count, digit| (count * 10 + usize::from(digit - b'0')).min(MOST + 1));
    Some((code, Some(if digits.is_empty() { 1 } else { count })))
}

fn warn(vm: &mut Vm, code: u8, problem: impl std::fmt::Display) -> Res<()> {
    vm.complain(Level::Warning, format_args!("Type {}: {problem}", char::from(code)))
}

fn refuse(vm: &mut Vm, code: u8, problem: &str) -> Unwind {
    vm.throw("ValueError", format_args!("Type {}: {problem}", char::from(code)))
}

fn pack_hex(vm: &mut Vm, out: &mut Str, code: u8, text: &[u8], count: usize) -> Res<()> {
    if count > text.len() {
        warn(vm, code, "not enough characters in string")?;
    }
    for pair in text[..count.min(text.len())].chunks(2) {
        let mut byte = 0;
        for (&digit, shift) in pair.iter().zip(if code == b'H' { [4, 0] } else { [0, 4] }) {
            match char::from(digit).to_digit(16) {
                Some(value) => byte |= (value as u8) << shift,
                None => warn(vm, code, format_args!("illegal hex digit {}", char::from(digit)))?,
            }
        }
        out.push_byte(byte);
    }
    Ok(())
}

#[php("pack(string $format, mixed ...$values): string", pure)]
fn pack(vm: &mut Vm, mut format: &[u8], mut values: Arguments) -> Res<Str> {
    let mut out = Str::with_capacity(4 * values.len());
    while let Some((code, count)) = next_code(&mut format) {
        if let Some(layout) = Layout::of(code) {
            let taken = values
                .split_off(..count.unwrap_or(values.len()))
                .ok_or_else(|| refuse(vm, code, "too few arguments"))?;
            taken.iter().try_for_each(|value| layout.write(vm, &mut out, value))?;
        } else if b"aAZhH".contains(&code) {
            let value = values.split_off_first().ok_or_else(|| refuse(vm, code, "not enough arguments"))?;
            let (text, terminator) = (vm.to_str(value)?, usize::from(code == b'Z'));
            let count = count.unwrap_or(text.len() + terminator);
            if matches!(code, b'h' | b'H') {
                pack_hex(vm, &mut out, code, &text, count)?;
                continue;
            }
            vm.reserve(count)?;
            let kept = text.len().min(count.saturating_sub(terminator));
            out.push(&text[..kept]);
            out.pad(if code == b'A' { b' ' } else { 0 }, count - kept);
        } else if b"xX@".contains(&code) {
            let count = count.map_or_else(|| warn(vm, code, "'*' ignored").map(|()| 1), Ok)?;
            let end = match code {
                b'x' => out.len() + count,
                b'@' => count,
                _ => {
                    out.len().checked_sub(count).map_or_else(|| warn(vm, code, "outside of string").map(|()| 0), Ok)?
                }
            };
            vm.reserve(end)?;
            out.truncate(end);
            out.pad(0, end - out.len());
        } else {
            return Err(refuse(vm, code, "unknown format code"));
        }
    }
    if !values.is_empty() {
        vm.complain(Level::Warning, format_args!("{} arguments unused", values.len()))?;
    }
    Ok(out)
}

fn unpack_text(code: u8, bytes: &[u8], count: Option<usize>) -> Str {
    match code {
        b'a' => Str::new(bytes),
        b'A' => {
            Str::new(&bytes[..bytes.iter().rposition(|byte| !b"\0 \t\r\n".contains(byte)).map_or(0, |last| last + 1)])
        }
        b'Z' => Str::new(crate::url::split_at_byte(bytes, 0).0),
        _ => {
            let mut digits = crate::encode::bin2hex(bytes);
            if code == b'h' {
                digits.bytes_mut().chunks_exact_mut(2).for_each(<[u8]>::reverse);
            }
            digits.truncate(count.unwrap_or(usize::MAX));
            digits
        }
    }
}

#[php("unpack(string $format, string $string, int $offset = 0): array|false", pure)]
fn unpack(vm: &mut Vm, mut format: &[u8], data: &[u8], offset: i64) -> Res {
    let Some(data) = data.get(offset as usize..) else {
        return Err(vm.value_error(3, "must be contained in argument #2 ($data)"));
    };
    let (mut result, mut at) = (Array::new(), 0);
    while let Some((code, count)) = next_code(&mut format) {
        if count > Some(MOST) {
            return warn(vm, code, "integer overflow").map(|()| Value::FALSE);
        }
        let (name, rest) = crate::url::split_at_byte(format, b'/');
        let (name, layout, left) = (&name[..name.len().min(200)], Layout::of(code), data.len() - at);
        format = rest.unwrap_or_default();
        let (size, repeats) = match (code, layout) {
            (_, Some(layout)) => (layout.size, count),
            (b'x', _) => (1, count),
            (b'a' | b'A' | b'Z', _) => (count.unwrap_or(left), Some(1)),
            (b'h' | b'H', _) => (count.map_or(left, |count| count.div_ceil(2)), Some(1)),
            (b'X' | b'@', _) => {
                let count = count.map_or_else(|| warn(vm, code, "'*' ignored").map(|()| 1), Ok)?;
                match if code == b'X' { at.checked_sub(count) } else { Some(count).filter(|&to| to <= data.len()) } {
                    Some(to) => at = to,
                    None => warn(vm, code, "outside of string").map(|()| at = if code == b'X' { 0 } else { at })?,
                }
                continue;
            }
            _ => return Err(vm.throw("ValueError", format_args!("Invalid format type {}", char::from(code)))),
        };
        // The usual `C*`: numbers for keys that no earlier code has taken.
        if let Some(layout) = layout.filter(|_| name.is_empty() && repeats.is_none() && result.is_empty()) {
            vm.reserve(left / size * size_of::<Value>())?;
            result = Array::with_capacity(left / size + 1);
            for (index, bytes) in data[at..].chunks_exact(size).enumerate() {
                result.add(Key::Int(index as i64 + 1), layout.read(bytes));
            }
            at += left / size * size;
            continue;
        }
        for number in 1..=repeats.unwrap_or_else(|| left / size) {
            let Some(bytes) = data.get(at..at + size) else {
                let left = data.len() - at;
                let verb = if left == 1 { "was" } else { "were" };
                warn(
                    vm,
                    code,
                    format_args!("not enough input values, need {size} values but only {left} {verb} provided"),
                )?;
                return Ok(Value::FALSE);
            };
            at += size;
            let value = match layout {
                Some(layout) => layout.read(bytes),
                None if code == b'x' => continue,
                None => unpack_text(code, bytes, count).into(),
            };
            match (name, repeats) {
                ([], _) => result.set(number, value),
                (_, Some(1)) => result.set(name, value),
                _ => result.set(&Str::concat(&[name, &Str::from_int(number as i64)]), value),
            }
        }
    }
    Ok(result.into())
}
