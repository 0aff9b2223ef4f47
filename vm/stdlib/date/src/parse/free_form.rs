//! Reading a text in any mixture of the known formats.

use super::cursor::{Cursor, Unit};
use super::grammar::{Format, longest_match};
use super::{Parsed, Problem, full_year};
use crate::calendar::iso_day_of_year;
use crate::moment::{MonthEdge, Special, WeekdayRule};

/// Each error may have cost a scan of the text, and a text with more than these is no date.
const MOST_ERRORS: usize = 100;
const DOUBLE_ZONE: &str = "Double timezone specification";

type Outcome = Result<(), &'static str>;

impl Parsed {
    fn forget_time(&mut self) {
        self.times = 0;
        self.set_midnight();
    }

    fn start_time(&mut self) -> Outcome {
        if self.times > 0 {
            return Err("Double time specification");
        }
        self.times = 1;
        self.set_midnight();
        Ok(())
    }

    fn start_zone(&mut self) -> Outcome {
        self.zones = self.zones.saturating_add(1);
        if self.zones > 1 { Err(DOUBLE_ZONE) } else { Ok(()) }
    }

    fn read_part(&mut self, part: u8, text: &mut Cursor) -> Outcome {
        match part {
            b'D' if std::mem::replace(&mut self.has_date, true) => return Err("Double date specification"),
            b'T' => self.start_time()?,
            b'Y' => self.date[0] = text.signed_number(4),
            b'X' => self.date[0] = Some(text.signed_number(19).ok_or("Number out of range")?),
            b'o' if text.0.is_empty() => {}
            b'y' | b'o' => {
                let year = text.digits(4).map(|(year, length)| if length < 4 { full_year(year) } else { year });
                self.date[0] = year;
            }
            b'm' => self.date[1] = text.number(2),
            b'M' => {
                text.skip(b" \t-./");
                self.date[1] = text.month();
            }
            b'd' => {
                self.date[2] = text.number(2);
                text.skip_day_suffix();
            }
            b'1' => self.date[2] = Some(1),
            b'j' => [self.date[1], self.date[2]] = [Some(1), text.number(3)],
            b'W' => {
                let (week, day) = (text.number(2).unwrap_or(1), text.number(1).unwrap_or(1));
                self.shift().amounts[2] = iso_day_of_year(self.date[0].unwrap_or(0), week, day);
                [self.date[1], self.date[2]] = [Some(1); 2];
            }
            b'H' => self.clock[0] = text.number(2),
            b'i' => self.clock[1] = text.number(2),
            b's' => self.clock[2] = text.number(2),
            // As much of a clock's time as there is.
            b'c' => {
                self.clock[0] = text.number(2);
                for &part in b"isf" {
                    if let [b':' | b'.', b'0'..=b'9', ..] = text.0 {
                        self.read_part(part, text)?;
                    }
                }
            }
            b'f' if text.advance(1).is_empty() => {}
            b'f' => self.microsecond = Some(text.fraction(usize::MAX)),
            b'a' => self.clock[0] = self.clock[0].and_then(|hour| text.meridian(hour)),
            b'Z' => self.start_zone()?,
            b'z' if !text.0.is_empty() => {
                self.has_zone = true;
                text.skip_spaces();
                self.zone = Some(text.zone().ok_or("The timezone could not be found in the database")?);
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads a unit, and shifts by so many of it.
    fn add(&mut self, text: &mut Cursor, count: i64, rule: WeekdayRule, keeps_time: bool) -> Outcome {
        text.skip_spaces();
        let (unit, shift) = (text.unit(), self.shift());
        let mut add = |index: usize, amount: i64| {
            shift.amounts[index] = shift.amounts[index].checked_add(amount).ok_or("Number out of range")?;
            Ok(())
        };
        match unit {
            None => return Ok(()),
            Some(Unit::Amount(index, size)) => return add(index, count * size),
            Some(Unit::Weekdays) => shift.special = Some(Special::Weekdays(count)),
            Some(Unit::Weekday(day)) => {
                add(2, 7 * (count - i64::from(count > 0)))?;
                (shift.weekday, shift.weekday_rule) = (Some(day), Some(rule));
            }
        }
        if !keeps_time {
            self.forget_time();
        }
        Ok(())
    }

    fn read(&mut self, format: Format, text: &mut Cursor) -> Outcome {
        let rule_for = |count| if count == 0 { WeekdayRule::Nearest } else { WeekdayRule::Next };
        let first = text.peek().to_ascii_lowercase();
        match format {
            Format::Nothing => {}
            Format::Parts(parts) => parts.bytes().try_for_each(|part| self.read_part(part, text))?,
            Format::Day(distance) => {
                self.forget_time();
                if distance != 0 {
                    self.shift().amounts[2] = distance;
                }
            }
            Format::Noon => {
                self.forget_time();
                (self.times, self.clock[0]) = (1, Some(12));
            }
            Format::Timestamp => {
                (self.date, self.has_date) = ([None; 3], false);
                self.shift();
                self.forget_time();
                self.start_zone()?;
                let (sign, seconds) = (if text.0[1] == b'-' { -1 } else { 1 }, text.signed_number(24));
                text.advance(1);
                self.set_timestamp(seconds.unwrap_or(0), sign * text.fraction(6));
                seconds.ok_or("Number out of range")?;
            }
            Format::MonthEdge => {
                self.shift().edge = Some(if first == b'f' { MonthEdge::First } else { MonthEdge::Last })
            }
            Format::BackOrFront => {
                self.forget_time();
                let hour = text.number(2).unwrap_or(0) - i64::from(first == b'f');
                let minute = if first == b'f' { 45 } else { 15 };
                (self.times, self.clock) = (1, [text.meridian(hour).or(Some(hour)), Some(minute), Some(0)]);
            }
            Format::WeekdayOfMonth => {
                let count = text.count();
                self.shift().special = Some(Special::WeekdayOfMonth { from_end: count <= 0 });
                self.add(text, count, rule_for(count.min(0)), false)?;
            }
            Format::FourDigits if self.times == 1 => (self.times, self.date[0]) = (2, text.number(4)),
            Format::FourDigits => {
                let microsecond = self.microsecond;
                self.read(Format::Parts("THi"), text)?;
                self.microsecond = microsecond;
            }
            Format::Ago => {
                if let Some(shift) = &mut self.shift {
                    shift.amounts = shift.amounts.map(i64::wrapping_neg);
                    shift.weekday = shift.weekday.map(|day| if day == 0 { -7 } else { -day });
                    if let Some(Special::Weekdays(count)) = &mut shift.special {
                        *count = -*count;
                    }
                }
            }
            Format::Weekday => {
                self.forget_time();
                let shift = self.shift();
                shift.weekday = Some(if let Some(Unit::Weekday(day)) = text.unit() { day } else { 1 });
                shift.weekday_rule =
                    shift.weekday_rule.filter(|&rule| rule == WeekdayRule::SameWeek).or(Some(WeekdayRule::Nearest));
            }
            Format::Week => {
                self.read(Format::RelativeInWords, text)?;
                let shift = self.shift();
                (shift.weekday, shift.weekday_rule) = (shift.weekday.or(Some(1)), Some(WeekdayRule::SameWeek));
            }
            Format::RelativeInWords => {
                let count = text.count();
                self.add(text, count, rule_for(count), false)?;
            }
            Format::RelativeInDigits => {
                let count = text.signed_number(24).unwrap_or(0);
                self.add(text, count, WeekdayRule::Nearest, true)?;
            }
        }
        Ok(())
    }
}

pub fn free_form(text: &[u8]) -> Parsed {
    let mut parsed = Parsed::default();
    if text.is_empty() {
        parsed.errors.push(Problem { position: 0, byte: 0, message: "Empty string" });
        return parsed;
    }
    let text = [text.trim_ascii(), b"\0"].concat();
    let mut position = 0;
    while position + 1 < text.len() && parsed.errors.len() < MOST_ERRORS {
        let found = longest_match(&text[position..]);
        let token = &text[position..position + found.map_or(1, |(_, length)| length)];
        let mut cursor = Cursor(token.strip_suffix(b"\0").unwrap_or(token));
        if let Err(message) = found.map_or(Err("Unexpected character"), |(format, _)| parsed.read(format, &mut cursor))
        {
            let list =
                if message == DOUBLE_ZONE && parsed.zones == 2 { &mut parsed.warnings } else { &mut parsed.errors };
            list.push(Problem { position, byte: token[0], message });
        }
        position += token.len();
    }
    parsed.warn_of_impossible(text.len(), parsed.times > 0, parsed.has_date);
    parsed
}
