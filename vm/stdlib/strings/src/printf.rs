//! The `printf()` family.

use hathi_runtime::number;
use hathi_runtime::prelude::*;
use std::fmt::Write;

const MAX_PRECISION: usize = 53;
const LIMIT: i64 = i32::MAX as i64;

/// Writes a finite float that is not negative with `decimals` digits after the point, rounding ties to even.
pub fn write_fixed(out: &mut Str, value: f64, decimals: usize) {
    let (shift, mantissa) = (1075 - (value.to_bits() >> 52) as i64, value.to_bits() & ((1 << 52) - 1) | 1 << 52);
    if decimals <= 18 && (1..128).contains(&shift) {
        let scaled = u128::from(mantissa) * u128::from(10u64.pow(decimals as u32));
        let (whole, rest, half) = (scaled >> shift, scaled & ((1 << shift) - 1), 1 << (shift - 1));
        if let Ok(rounded) = u64::try_from(whole + u128::from(rest > half || rest == half && whole & 1 == 1)) {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(rounded).as_bytes();
            let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
            out.push(if whole.is_empty() { b"0" } else { whole });
            if decimals > 0 {
                out.push_byte(b'.');
                out.pad(b'0', decimals - fraction.len());
                out.push(fraction);
            }
            return;
        }
    }
    _ = write!(out, "{value:.decimals$}");
}

#[derive(Default)]
struct Directive {
    padding: u8,
    is_left_aligned: bool,
    shows_plus: bool,
    width: usize,
    precision: Option<i64>,
}

impl Directive {
    #[inline]
    fn write(&self, out: &mut Str, mut text: &[u8], is_signed: bool) {
        let missing = self.width.saturating_sub(text.len());
        if missing > 0 && !self.is_left_aligned {
            if let (true, b'0', [sign @ (b'+' | b'-'), rest @ ..]) = (is_signed, self.padding, text) {
                out.push_byte(*sign);
                text = rest;
            }
            out.pad(self.padding, missing);
        }
        out.push(text);
        if missing > 0 && self.is_left_aligned {
            out.pad(self.padding, missing);
        }
    }

    fn write_decimal(&mut self, out: &mut Str, digits: &str, may_show_plus: bool) {
        if self.is_left_aligned && self.padding == b'0' {
            self.padding = b' ';
        }
        if may_show_plus && self.shows_plus {
            self.write(out, &Str::concat(&[b"+", digits.as_bytes()]), true);
        } else {
            self.write(out, digits.as_bytes(), true);
        }
    }

    fn write_bits(&self, out: &mut Str, mut value: u64, bits: u32, digits: &[u8; 16]) {
        let (mut buffer, mut start) = ([0; 64], 64);
        while value > 0 || start == 64 {
            start -= 1;
            buffer[start] = digits[(value & ((1 << bits) - 1)) as usize];
            value >>= bits;
        }
        self.write(out, if self.precision.is_some() { b"" } else { &buffer[start..] }, false);
    }

    fn write_float(&self, vm: &mut Vm, out: &mut Str, value: f64, specifier: u8) -> Res<()> {
        let mut precision = self.precision.unwrap_or(6);
        if precision > MAX_PRECISION as i64 {
            let message = format_args!(
                "Requested precision of {precision} digits was truncated to PHP maximum of {MAX_PRECISION} digits"
            );
            vm.complain(Level::Notice, message)?;
            precision = MAX_PRECISION as i64;
        }
        if value.is_nan() {
            out.push(b"NaN");
            return Ok(());
        }
        let is_general = matches!(specifier, b'g' | b'G' | b'h' | b'H');
        let mut text = Str::with_capacity(32);
        if value < 0.0 || is_general && value.is_sign_negative() {
            text.push_byte(b'-');
        } else if self.shows_plus {
            text.push_byte(b'+');
        }
        match specifier {
            _ if value.is_infinite() => text.push(b"INF"),
            b'f' | b'F' => write_fixed(&mut text, value.abs(), precision as usize),
            b'e' | b'E' => {
                let spelled = format!("{:.*e}", precision as usize, value.abs());
                let (mantissa, exponent) = spelled.split_once('e').unwrap_or_default();
                _ = write!(
                    text,
                    "{mantissa}{}{}{exponent}",
                    char::from(specifier),
                    if exponent.starts_with('-') { "" } else { "+" }
                );
            }
            _ => {
                number::write_float(&mut text, value.abs(), precision);
                if specifier.is_ascii_lowercase() {
                    text = text.to_lowercase();
                }
            }
        }
        self.write(out, &text, true);
        Ok(())
    }
}

struct Formatter<'a> {
    rest: &'a [u8],
    arguments: &'a [Value],
    next_argument: usize,
    /// How many arguments the format has asked for, if there are too few.
    needed: Option<usize>,
}

fn invalid(vm: &mut Vm, message: impl std::fmt::Display) -> Unwind {
    vm.throw("ValueError", message)
}

impl<'a> Formatter<'a> {
    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn number(&mut self) -> Option<i64> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        (!digits.is_empty()).then(|| digits.iter().fold(0, |sum, digit| LIMIT.min(sum * 10 + i64::from(digit - b'0'))))
    }

    /// The index that a `1$` chooses.
    #[inline]
    fn explicit_index(&mut self, vm: &mut Vm) -> Res<Option<usize>> {
        let start = self.rest;
        match self.number().or(Some(0)).filter(|_| self.eat(b'$')) {
            Some(0 | LIMIT) => Err(invalid(
                vm,
                format_args!("Argument number specifier must be greater than zero and less than {LIMIT}"),
            )),
            Some(position) => Ok(Some(position as usize - 1)),
            None => {
                self.rest = start;
                Ok(None)
            }
        }
    }

    #[inline]
    fn argument(&mut self, index: Option<usize>) -> Option<&'a Value> {
        let index = index.unwrap_or_else(|| {
            self.next_argument += 1;
            self.next_argument - 1
        });
        if index >= self.arguments.len() {
            self.needed = self.needed.max(Some(index + 1));
        }
        self.arguments.get(index)
    }

    /// The width or precision that a `*` takes from the arguments.
    fn starred(&mut self, vm: &mut Vm, name: &str) -> Res<Option<i64>> {
        let index = self.explicit_index(vm)?;
        let as_int = |value: &Value| {
            value.plain().as_int().ok_or_else(|| invalid(vm, format_args!("{name} must be an integer")))
        };
        self.argument(index).map(as_int).transpose()
    }

    /// `None` if an argument is missing.
    fn directive(&mut self, vm: &mut Vm) -> Res<Option<Directive>> {
        let mut directive = Directive { padding: b' ', ..Directive::default() };
        loop {
            match *self.rest {
                [padding @ (b' ' | b'0'), ..] => directive.padding = padding,
                [b'-', ..] => directive.is_left_aligned = true,
                [b'+', ..] => directive.shows_plus = true,
                [b'\''] => return Err(invalid(vm, "Missing padding character")),
                [b'\'', padding, ..] => (directive.padding, self.rest) = (padding, &self.rest[1..]),
                _ => break,
            }
            self.rest = &self.rest[1..];
        }
        let width = if self.eat(b'*') { self.starred(vm, "Width")? } else { Some(self.number().unwrap_or(0)) };
        match width {
            None => return Ok(None),
            Some(width @ 0..LIMIT) => directive.width = width as usize,
            Some(_) => return Err(invalid(vm, format_args!("Width must be between 0 and {LIMIT}"))),
        }
        if self.eat(b'.') {
            let is_starred = self.eat(b'*');
            directive.precision = if is_starred { self.starred(vm, "Precision")? } else { self.number().or(Some(0)) };
            let least = -i64::from(is_starred);
            match directive.precision {
                None => return Ok(None),
                Some(-1..LIMIT) => {}
                Some(_) => return Err(invalid(vm, format_args!("Precision must be between {least} and {LIMIT}"))),
            }
        }
        vm.reserve(directive.width)?;
        Ok(Some(directive))
    }

    /// Writes the directive whose `%` was just read.
    #[inline(never)]
    fn convert(&mut self, vm: &mut Vm, out: &mut Str) -> Res<()> {
        let index = self.explicit_index(vm)?;
        let Some(mut directive) = self.directive(vm)? else { return Ok(()) };
        self.eat(b'l');
        let Some(value) = self.argument(index) else { return Ok(()) };
        let Some(&specifier) = self.rest.split_off_first() else {
            return Err(invalid(vm, "Missing format specifier at end of string"));
        };
        if directive.precision == Some(-1) && !b"gGhH".contains(&specifier) {
            return Err(invalid(vm, r#"Precision -1 is only supported for "g", "G", "h" and "H" specifiers"#));
        }
        match specifier {
            b's' => {
                let text = vm.to_str(value)?;
                directive.write(out, &text[..text.len().min(directive.precision.unwrap_or(i64::MAX) as usize)], false);
            }
            b'd' => {
                let int = vm.to_int(value)?;
                directive.write_decimal(out, itoa::Buffer::new().format(int), int >= 0);
            }
            b'u' => directive.write_decimal(out, itoa::Buffer::new().format(vm.to_int(value)? as u64), false),
            b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'h' | b'H' => {
                let float = vm.to_float(value)?;
                directive.write_float(vm, out, float, specifier)?;
            }
            b'c' => out.push_byte(vm.to_int(value)? as u8),
            b'b' => directive.write_bits(out, vm.to_int(value)? as u64, 1, b"0123456789abcdef"),
            b'o' => directive.write_bits(out, vm.to_int(value)? as u64, 3, b"0123456789abcdef"),
            b'x' => directive.write_bits(out, vm.to_int(value)? as u64, 4, b"0123456789abcdef"),
            b'X' => directive.write_bits(out, vm.to_int(value)? as u64, 4, b"0123456789ABCDEF"),
            b'%' => out.push_byte(b'%'),
            _ => return Err(invalid(vm, format_args!("Unknown format specifier \"{}\"", Str::new([specifier])))),
        }
        Ok(())
    }
}

/// Gives the text, or the number of arguments that it would take.
fn try_format(vm: &mut Vm, format: &[u8], arguments: &[Value]) -> Res<Result<Str, usize>> {
    let mut formatter = Formatter { rest: format, arguments, next_argument: 0, needed: None };
    let mut out = Str::with_capacity(
        format.len()
            + arguments.iter().map(|value| value.as_str().map_or(12, |text| text.len().min(1 << 16))).sum::<usize>(),
    );
    while let Some(at) = crate::search::find_byte(formatter.rest, b'%') {
        out.push(&formatter.rest[..at]);
        formatter.rest = &formatter.rest[at + 1..];
        match (formatter.rest.first(), arguments.get(formatter.next_argument).map(Value::view)) {
            (Some(b'%'), _) => out.push_byte(b'%'),
            (Some(b's'), Some(View::Str(text))) => {
                out.push_str(text);
                formatter.next_argument += 1;
            }
            (Some(b's' | b'd'), Some(View::Int(int))) => {
                out.push_int(int);
                formatter.next_argument += 1;
            }
            _ => {
                formatter.convert(vm, &mut out)?;
                vm.poll()?;
                continue;
            }
        }
        formatter.rest = &formatter.rest[1..];
        vm.poll()?;
    }
    out.push(formatter.rest);
    Ok(formatter.needed.map_or(Ok(out), Err))
}

/// As `sprintf()`, for a function that has `leading` parameters before the values.
pub fn format(vm: &mut Vm, format: &[u8], arguments: &[Value], leading: usize) -> Res<Str> {
    try_format(vm, format, arguments)?.map_err(|needed| {
        let (needed, given) = (needed + leading, arguments.len() + leading);
        vm.throw("ArgumentCountError", format_args!("{needed} arguments are required, {given} given"))
    })
}

#[php("vsprintf(string $format, array $values): string", pure)]
pub fn vsprintf(vm: &mut Vm, format: &[u8], values: &Array) -> Res<Str> {
    let arguments: smallvec::SmallVec<[Value; 8]> = values.values().map(Peek::owned).collect();
    try_format(vm, format, &arguments)?.map_err(|needed| {
        invalid(vm, format_args!("The arguments array must contain {needed} items, {} given", arguments.len()))
    })
}

#[php("sprintf(string $format, mixed ...$values): string", pure)]
fn sprintf(vm: &mut Vm, template: &[u8], values: Arguments) -> Res<Str> {
    format(vm, template, values, 1)
}

#[php("printf(string $format, mixed ...$values): int")]
fn printf(vm: &mut Vm, template: &[u8], values: Arguments) -> Res<usize> {
    let text = format(vm, template, values, 1)?;
    vm.echo(&text).map(|()| text.len())
}

#[php("vprintf(string $format, array $values): int")]
fn vprintf(vm: &mut Vm, template: &[u8], values: &Array) -> Res<usize> {
    let text = vsprintf(vm, template, values)?;
    vm.echo(&text).map(|()| text.len())
}
