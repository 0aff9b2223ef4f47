//! Reading the words and numbers that dates are made of.

use crate::calendar::{MONTHS, WEEKDAYS};
use crate::zone::{Abbreviation, Region, Zone};

pub const ORDINALS: [&str; 12] = [
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh",
    "twelfth",
];
pub const ROMAN_MONTHS: [&str; 12] = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];

#[derive(Clone, Copy)]
pub enum Unit {
    /// An index into a shift's amounts, and how many of those it is.
    Amount(usize, i64),
    Weekday(i64),
    Weekdays,
}

/// The text that is still to be read.
pub struct Cursor<'a>(pub &'a [u8]);

fn is(word: &[u8], known: &str) -> bool {
    word.eq_ignore_ascii_case(known.as_bytes())
}

impl<'a> Cursor<'a> {
    pub fn peek(&self) -> u8 {
        self.0.first().copied().unwrap_or(0)
    }

    pub fn advance(&mut self, count: usize) -> &'a [u8] {
        self.0.split_off(..count.min(self.0.len())).unwrap_or_default()
    }

    pub fn take_while(&mut self, most: usize, keeps: impl Fn(u8) -> bool) -> &'a [u8] {
        self.advance(self.0.iter().take(most).take_while(|&&byte| keeps(byte)).count())
    }

    pub fn skip(&mut self, bytes: &[u8]) -> &'a [u8] {
        self.take_while(usize::MAX, |byte| bytes.contains(&byte))
    }

    pub fn skip_spaces(&mut self) {
        let spaces: [&[u8]; 4] = [b" ", b"\t", "\u{a0}".as_bytes(), "\u{202f}".as_bytes()];
        while let Some(rest) = spaces.iter().find_map(|space| self.0.strip_prefix(*space)) {
            self.0 = rest;
        }
    }

    pub fn skip_day_suffix(&mut self) {
        if self.0.get(..2).is_some_and(|word| ["st", "nd", "rd", "th"].iter().any(|suffix| is(word, suffix))) {
            self.advance(2);
        }
    }

    /// The next digits, whatever comes before them, and how many they are.
    pub fn digits(&mut self, most: usize) -> Option<(i64, usize)> {
        self.take_while(usize::MAX, |byte| !byte.is_ascii_digit());
        let digits = self.take_while(most, |byte| byte.is_ascii_digit());
        let value =
            digits.iter().fold(0i64, |value, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()));
        (!digits.is_empty()).then_some((value, digits.len()))
    }

    pub fn number(&mut self, most: usize) -> Option<i64> {
        self.digits(most).map(|(value, _)| value)
    }

    /// `None` if there is none, or it is too large.
    pub fn signed_number(&mut self, most: usize) -> Option<i64> {
        self.take_while(usize::MAX, |byte| !byte.is_ascii_digit() && !b"+-".contains(&byte));
        let sign = if self.skip(b"+-").iter().filter(|&&sign| sign == b'-').count() % 2 == 0 { 1 } else { -1 };
        self.take_while(usize::MAX, |byte| !byte.is_ascii_digit());
        let size: i128 = str::from_utf8(self.take_while(most, |byte| byte.is_ascii_digit())).ok()?.parse().ok()?;
        (sign * size).try_into().ok()
    }

    /// Decimals of a second, as microseconds.
    pub fn fraction(&mut self, most: usize) -> i64 {
        let digits = self.take_while(most, |byte| byte.is_ascii_digit());
        (0..6).fold(0, |value, index| value * 10 + digits.get(index).map_or(0, |digit| i64::from(digit - b'0')))
    }

    pub fn word(&mut self) -> &'a [u8] {
        self.take_while(usize::MAX, |byte| byte.is_ascii_alphabetic())
    }

    pub fn month(&mut self) -> Option<i64> {
        let word = self.word();
        let index = (0..12)
            .find(|&index| [MONTHS[index], &MONTHS[index][..3], ROMAN_MONTHS[index]].iter().any(|name| is(word, name)));
        index.or(is(word, "sept").then_some(8)).map(|index| index as i64 + 1)
    }

    /// The count that a word such as "next" or "third" stands for.
    pub fn count(&mut self) -> i64 {
        match &self.word().to_ascii_lowercase()[..] {
            b"next" => 1,
            b"last" | b"previous" => -1,
            b"eight" => 8,
            word => ORDINALS.iter().position(|known| is(word, known)).map_or(0, |index| index as i64 + 1),
        }
    }

    pub fn unit(&mut self) -> Option<Unit> {
        let word = self.take_while(usize::MAX, |byte| !b"\0 ,\t;:/.-()".contains(&byte)).to_ascii_lowercase();
        let word = str::from_utf8(&word).ok()?;
        Some(match word.strip_suffix('s').unwrap_or(word) {
            "year" => Unit::Amount(0, 1),
            "month" => Unit::Amount(1, 1),
            "fortnight" | "forthnight" => Unit::Amount(2, 14),
            "week" => Unit::Amount(2, 7),
            "day" => Unit::Amount(2, 1),
            "hour" => Unit::Amount(3, 1),
            "min" | "minute" => Unit::Amount(4, 1),
            "sec" | "second" => Unit::Amount(5, 1),
            "m" | "msec" | "millisecond" => Unit::Amount(6, 1000),
            "µ" | "usec" | "µsec" | "microsecond" => Unit::Amount(6, 1),
            "weekday" => Unit::Weekdays,

            name => Unit::Weekday(
                WEEKDAYS.iter().position(|day| is(name.as_bytes(), day) || is(name.as_bytes(), &day[..3]))? as i64,
            ),
        })
    }

    /// The hour of the day for an hour that "am" or "pm" follows, whatever comes between.
    pub fn meridian(&mut self, hour: i64) -> Option<i64> {
        self.take_while(usize::MAX, |byte| !b"AaPp".contains(&byte));
        let is_afternoon = self.advance(1).first()?.eq_ignore_ascii_case(&b'p');
        let length = match self.0 {
            [b'.', b'M' | b'm', b'.', ..] => 3,
            [b'.', b'M' | b'm', ..] | [b'M' | b'm', b'.', ..] => 2,
            [b'M' | b'm', ..] => 1,
            _ => return None,
        };
        self.advance(length);
        Some(if hour == 12 { 0 } else { hour } + if is_afternoon { 12 } else { 0 })
    }

    fn offset(&mut self) -> Option<i64> {
        let text = self.take_while(usize::MAX, |byte| byte.is_ascii_digit() || byte == b':');
        let parts: [&[u8]; 3] = match text {
            [_] | [_, _] => [text, b"", b""],
            [_, b':', _] | [_, b':', _, _] => [&text[..1], &text[2..], b""],
            [_, _, b':', _] | [_, _, b':', _, _] => [&text[..2], &text[3..], b""],
            [.., _, _] if text.len() <= 4 => [&text[..text.len() - 2], &text[text.len() - 2..], b""],
            [_, _, _, _, _, _] => [&text[..2], &text[2..4], &text[4..]],
            [_, _, b':', _, _, b':', _, _] => [&text[..2], &text[3..5], &text[6..]],
            _ => return None,
        };
        Some(crate::calendar::seconds_of(parts.map(|part| Cursor(part).number(2).unwrap_or(0))))
    }

    pub fn zone(&mut self) -> Option<Zone> {
        self.skip(b" \t(");
        if let [b'G', b'M', b'T', b'+' | b'-', ..] = self.0 {
            self.advance(3);
        }
        let zone = match self.take_while(1, |byte| b"+-".contains(&byte)) {
            [sign] => self.offset().map(|size| Zone::Offset(if *sign == b'-' { -size } else { size })),
            _ => {
                let word = self.take_while(usize::MAX, |byte| byte.is_ascii_alphanumeric() || b"/_-+".contains(&byte));
                let abbreviation = Abbreviation::find(word).filter(|_| word != b"UTC");
                abbreviation.map(Zone::Abbreviation).or_else(|| Region::find(word).map(Zone::Region))
            }
        };
        self.skip(b")");
        zone
    }
}
