//! The format letters of `date()` and of `DateInterval`.

use crate::calendar::*;
use crate::difference::Interval;
use crate::moment::{Civil, Moment};
use crate::settings::UNIVERSAL;
use crate::zone::{Zone, offset_text};
use hathi_runtime::Str;

/// With zeros before it, up to a width that includes the sign.
pub fn push_padded(out: &mut Str, value: i64, width: usize) {
    if let (2, 0..100) = (width, value) {
        return out.push(&[b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]);
    }
    let digits = value.unsigned_abs().checked_ilog10().unwrap_or(0) as usize + 1;
    match value {
        0.. => {
            out.pad(b'0', width.saturating_sub(digits));
            out.push_int(value);
        }
        _ => out.push(format!("{value:0width$}").as_bytes()),
    }
}

/// The value of a letter that stands for a number, and the least number of digits that it is written with.
pub fn number(letter: u8, moment: &Moment, civil: &Civil) -> Option<(i64, usize)> {
    let ([year, month, day], [hour, minute, second]) = (civil.date, civil.clock);
    Some(match letter {
        b'd' => (day, 2),
        b'j' => (day, 1),
        b'w' => (weekday(civil.day_number()), 1),
        b'N' => ((weekday(civil.day_number()) + 6) % 7 + 1, 1),
        b'z' => (civil.day_of_year(), 1),
        b'W' => (iso_week(civil.day_number()).1, 2),
        b'o' => (iso_week(civil.day_number()).0, 1),
        b'm' => (month, 2),
        b'n' => (month, 1),
        b't' => (days_in_month(year, month), 1),
        b'L' => (is_leap(year).into(), 1),
        b'y' => (year % 100, 2),
        b'Y' => (year, 4 + usize::from(year < 0)),
        b'B' => ((moment.time.rem_euclid(DAY) + 3600) * 10 / 864 % 1000, 3),
        b'g' => ((hour + 11) % 12 + 1, 1),
        b'h' => ((hour + 11) % 12 + 1, 2),
        b'G' => (hour, 1),
        b'H' => (hour, 2),
        b'i' => (minute, 2),
        b's' => (second, 2),
        b'I' => (moment.is_dst().into(), 1),
        b'Z' => (moment.offset(), 1),
        b'U' => (moment.time, 1),
        _ => return None,
    })
}

fn write(out: &mut Str, format: &[u8], moment: &Moment, civil: &Civil) {
    let [year, month, day] = civil.date;
    let (day_name, month_name) =
        (|| WEEKDAYS[weekday(civil.day_number()) as usize].as_bytes(), MONTHS[month as usize - 1].as_bytes());
    let mut letters = format.iter().copied();
    while let Some(letter) = letters.next() {
        match letter {
            _ if !letter.is_ascii_alphabetic() && letter != b'\\' => out.push_byte(letter),
            _ if let Some((value, width)) = number(letter, moment, civil) => push_padded(out, value, width),
            b'D' => out.push(&day_name()[..3]),
            b'l' => out.push(day_name()),
            b'M' => out.push(&month_name[..3]),
            b'F' => out.push(month_name),
            b'S' => out.push(match day {
                1 | 21 | 31 => b"st",
                2 | 22 => b"nd",
                3 | 23 => b"rd",
                _ => b"th",
            }),
            b'x' | b'X' => {
                out.pad(b'+', usize::from(year >= if letter == b'X' { 0 } else { 10_000 }));
                write(out, b"Y", moment, civil);
            }
            b'a' => out.push(if civil.clock[0] < 12 { b"am" } else { b"pm" }),
            b'A' => out.push(if civil.clock[0] < 12 { b"AM" } else { b"PM" }),
            b'u' => push_padded(out, moment.microsecond, 6),
            b'v' => push_padded(out, moment.microsecond / 1000, 3),
            b'e' | b'p' if matches!(moment.zone, Zone::Abbreviation(known) if std::ptr::eq(known, &UNIVERSAL)) => {
                out.push(if letter == b'e' { b"UTC" } else { b"Z" })
            }
            b'p' if matches!(moment.zone.abbreviation_at(moment.time).bytes(), b"UTC" | b"Z" | b"GMT+0000") => {
                out.push_byte(b'Z')
            }
            b'p' | b'P' => out.push(offset_text(moment.offset(), ":", false).as_bytes()),
            b'O' => out.push(offset_text(moment.offset(), "", false).as_bytes()),
            b'T' => out.push(&moment.zone.abbreviation_at(moment.time)),
            b'e' => out.push(&moment.zone.name()),
            b'c' => {
                push_padded(out, year, 4);
                write(out, br"-m-d\TH:i:sP", moment, civil);
            }
            b'r' => {
                write(out, b"D, d M ", moment, civil);
                push_padded(out, year, 4);
                write(out, b" H:i:s O", moment, civil);
            }
            b'\\' => out.push_byte(letters.next().unwrap_or(0)),
            _ => out.push_byte(letter),
        }
    }
}

impl Moment {
    pub fn format(&self, format: &[u8]) -> Str {
        let mut out = Str::with_capacity(format.len() * 2 + 8);
        write(&mut out, format, self, &self.civil());
        out
    }
}

impl Interval {
    pub fn format(&self, format: &[u8]) -> Str {
        let (mut out, mut letters) = (Str::default(), format.iter().copied());
        while let Some(letter) = letters.next() {
            if letter != b'%' {
                out.push_byte(letter);
                continue;
            }
            let Some(letter) = letters.next() else { break };
            match (letter, b"ymdhisf".iter().position(|&known| known == letter.to_ascii_lowercase())) {
                (b'F', Some(index)) => push_padded(&mut out, self.shift.amounts[index], 6),
                (_, Some(index)) => {
                    push_padded(&mut out, self.shift.amounts[index], 1 + usize::from(letter.is_ascii_uppercase()))
                }
                (b'a', _) => out.push(&self.days.map_or_else(|| Str::new("(unknown)"), Str::from_int)),
                (b'r' | b'R', _) if self.invert != 0 => out.push_byte(b'-'),
                (b'r', _) => {}
                (b'R', _) => out.push_byte(b'+'),
                (b'%', _) => out.push_byte(b'%'),
                _ => out.push(&[b'%', letter]),
            }
        }
        out
    }
}
