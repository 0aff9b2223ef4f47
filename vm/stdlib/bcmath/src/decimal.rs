//! Decimals of any size. Whatever is cut from a result is cut towards zero.

use hathi_arrays::round::Mode;
use hathi_runtime::prelude::*;
use num_bigint::{BigInt, BigUint, Sign};
use num_integer::Integer;
use std::cmp::Ordering;

/// `units` divided by ten to the power of `scale`. It has no zeros at the end of its fraction when it is read.
#[derive(Clone, Default)]
pub struct Decimal {
    pub units: BigInt,
    pub scale: usize,
}

/// The most digits that a result, or a step towards it, may have. Arithmetic cannot be interrupted.
pub const MOST_DIGITS: usize = 10_000_000;

pub fn check_digits(vm: &mut Vm, digits: usize) -> Res<()> {
    if digits > MOST_DIGITS {
        return Err(vm.throw("ValueError", format_args!("The result would need more than {MOST_DIGITS} digits")));
    }
    vm.reserve(digits)
}

fn power_of_ten(exponent: usize) -> BigInt {
    10u64.checked_pow(exponent as u32).map_or_else(|| BigInt::from(10).pow(exponent as u32), BigInt::from)
}

/// By halves, since digit by digit is quadratic.
fn read_digits(digits: &[u8]) -> BigInt {
    match digits.len() {
        ..=19 => digits.iter().fold(0u64, |value, digit| value * 10 + u64::from(digit - b'0')).into(),
        20..=2000 => BigInt::parse_bytes(digits, 10).unwrap_or_default(),
        length => {
            read_digits(&digits[..length / 2]) * power_of_ten(length - length / 2) + read_digits(&digits[length / 2..])
        }
    }
}

impl Decimal {
    /// Also gives the number of decimals as written.
    pub fn parse(text: &[u8]) -> Option<(Self, usize)> {
        let unsigned = text.strip_prefix(b"-").or_else(|| text.strip_prefix(b"+")).unwrap_or(text);
        let point = unsigned.iter().position(|&byte| byte == b'.').unwrap_or(unsigned.len());
        let (whole, fraction) = (&unsigned[..point], unsigned.get(point + 1..).unwrap_or_default());
        if !whole.iter().chain(fraction).all(u8::is_ascii_digit) {
            return None;
        }
        let scale = fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
        let units = if scale == 0 { read_digits(whole) } else { read_digits(&[whole, &fraction[..scale]].concat()) };
        Some((Self { units: if text.starts_with(b"-") { -units } else { units }, scale }, fraction.len()))
    }

    pub fn whole(units: impl Into<BigInt>) -> Self {
        Self { units: units.into(), scale: 0 }
    }

    pub fn is_zero(&self) -> bool {
        self.units.sign() == Sign::NoSign
    }

    pub fn is_negative(&self) -> bool {
        self.units.sign() == Sign::Minus
    }

    /// The units at another scale.
    fn at(&self, scale: usize) -> BigInt {
        match scale.cmp(&self.scale) {
            Ordering::Equal => self.units.clone(),
            Ordering::Greater => &self.units * power_of_ten(scale - self.scale),
            Ordering::Less => &self.units / power_of_ten(self.scale - scale),
        }
    }

    pub fn cut(&self, scale: usize) -> Self {
        let scale = scale.min(self.scale);
        Self { units: self.at(scale), scale }
    }

    pub fn format(&self, vm: &mut Vm, scale: usize) -> Res<Str> {
        let cut = self.cut(scale);
        let digits = u64::try_from(cut.units.magnitude())
            .map_or_else(|_| cut.units.magnitude().to_string(), |small| small.to_string());
        let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(cut.scale));
        vm.reserve(whole.len() + scale)?;
        let mut out = Str::with_capacity(whole.len() + scale + 3);
        out.pad(b'-', usize::from(cut.is_negative()));
        out.push(if whole.is_empty() { b"0" } else { whole });
        out.pad(b'.', usize::from(scale > 0));
        out.pad(b'0', cut.scale - fraction.len());
        out.push(fraction);
        out.pad(b'0', scale - cut.scale);
        Ok(out)
    }

    pub fn add(&self, other: &Self) -> Self {
        let scale = self.scale.max(other.scale);
        Self { units: self.at(scale) + other.at(scale), scale }
    }

    pub fn subtract(&self, other: &Self) -> Self {
        let scale = self.scale.max(other.scale);
        Self { units: self.at(scale) - other.at(scale), scale }
    }

    pub fn multiply(&self, other: &Self) -> Self {
        Self { units: &self.units * &other.units, scale: self.scale + other.scale }
    }

    pub fn compare(&self, other: &Self, scale: usize) -> i32 {
        let scale = scale.min(self.scale.max(other.scale));
        self.at(scale).cmp(&other.at(scale)) as i32
    }

    pub fn divide(&self, vm: &mut Vm, other: &Self, scale: usize) -> Res<Self> {
        if other.is_zero() {
            return Err(vm.throw("DivisionByZeroError", "Division by zero"));
        }
        check_digits(vm, scale)?;
        Ok(Self { units: self.at(scale + other.scale) / &other.units, scale })
    }

    /// The whole quotient, and the remainder.
    pub fn divide_whole(&self, vm: &mut Vm, other: &Self) -> Res<(Self, Self)> {
        let quotient = self.divide(vm, other, 0)?;
        let remainder = self.subtract(&quotient.multiply(other));
        Ok((quotient, remainder))
    }

    pub fn remainder(&self, vm: &mut Vm, other: &Self) -> Res<Self> {
        if other.is_zero() {
            return Err(vm.throw("DivisionByZeroError", "Modulo by zero"));
        }
        Ok(self.divide_whole(vm, other)?.1)
    }

    /// `None` if the result would be too long.
    pub fn power(&self, vm: &mut Vm, exponent: i64, scale: usize) -> Res<Option<Self>> {
        if self.is_zero() && exponent < 0 {
            return Err(vm.throw("DivisionByZeroError", "Negative power of zero"));
        }
        let mut times = exponent.unsigned_abs();
        if self.scale == 0 && self.units.bits() <= 1 && times > 2 {
            times = 2 - times % 2;
        }
        let digits = times.saturating_mul(self.units.bits().max(4 * self.scale as u64)) / 4;
        if digits > MOST_DIGITS as u64 {
            return Ok(None);
        }
        let raised = Self { units: self.units.pow(times as u32), scale: self.scale * times as usize };
        if exponent < 0 { Self::whole(1).divide(vm, &raised, scale).map(Some) } else { Ok(Some(raised)) }
    }

    /// Of three whole numbers. `position` is that of the exponent's argument.
    pub fn power_modulo(&self, vm: &mut Vm, exponent: &Self, modulus: &Self, position: usize) -> Res<Self> {
        const FRACTIONAL: &str = "cannot have a fractional part";
        Err(match (self.scale, exponent.scale, modulus.scale) {
            (1.., ..) if position == 1 => vm.throw("ValueError", format_args!("Base number {FRACTIONAL}")),
            (1.., ..) => vm.value_error(1, FRACTIONAL),
            (_, 1.., _) => vm.value_error(position, FRACTIONAL),
            _ if exponent.is_negative() => vm.value_error(position, "must be greater than or equal to 0"),
            (.., 1..) => vm.value_error(position + 1, FRACTIONAL),
            _ if modulus.is_zero() => vm.throw("DivisionByZeroError", "Modulo by zero"),
            _ => {
                let magnitude = self.units.magnitude().modpow(exponent.units.magnitude(), modulus.units.magnitude());
                let sign = if exponent.units.is_odd() { self.units.sign() } else { Sign::Plus };
                return Ok(Self::whole(BigInt::from_biguint(sign, magnitude)));
            }
        })
    }

    /// It must not be negative.
    pub fn square_root(&self, vm: &mut Vm, scale: usize) -> Res<Self> {
        check_digits(vm, 2 * scale).map(|()| Self { units: self.at(2 * scale).sqrt(), scale })
    }

    pub fn round(&self, vm: &mut Vm, precision: i64, mode: Mode) -> Res<Self> {
        let Ok(dropped @ 1..) = usize::try_from((self.scale as i64).saturating_sub(precision)) else {
            return Ok(self.clone());
        };
        // Dropping more digits than there are changes nothing further.
        let unit = power_of_ten(dropped.min(self.units.bits() as usize / 3 + 2));
        let (mut kept, rest) = self.units.magnitude().div_rem(unit.magnitude());
        if mode.rounds_up((&rest * 2u8).cmp(unit.magnitude()), rest == BigUint::ZERO, kept.is_odd(), self.is_negative())
        {
            kept += 1u8;
        }
        let units = BigInt::from_biguint(self.units.sign(), kept);
        if precision >= 0 || units.sign() == Sign::NoSign {
            return Ok(Self { units, scale: precision.max(0) as usize });
        }
        check_digits(vm, precision.unsigned_abs() as usize)?;
        Ok(Self::whole(units * power_of_ten(precision.unsigned_abs() as usize)))
    }

    /// Without zeros at the end of its fraction.
    pub fn trimmed(mut self) -> Self {
        if self.is_zero() {
            return Self::default();
        }
        let mut step = self.scale.min(self.units.trailing_zeros().unwrap_or(0) as usize);
        while step > 0 {
            match self.units.div_rem(&power_of_ten(step)) {
                (units, rest) if rest.sign() == Sign::NoSign => self = Self { units, scale: self.scale - step },
                _ => step /= 2,
            }
            step = step.min(self.scale);
        }
        self
    }
}
