//! Reading a text by the letters of a format.

use super::cursor::{Cursor, Unit};
use super::{Parsed, Problem, full_year};
use crate::calendar::{date_of, day_number};
use crate::moment::{Moment, WeekdayRule};
use crate::zone::Zone;

const TOO_LATE: &str = "Hour cannot be higher than 12";

fn exactly(text: &mut Cursor, length: usize) -> Option<i64> {
    text.digits(length).filter(|digits| digits.1 == length).map(|digits| digits.0)
}

fn expect(text: &mut Cursor, allowed: &[u8], problem: &'static str) -> Result<(), &'static str> {
    if text.take_while(1, |byte| allowed.contains(&byte)).is_empty() { Err(problem) } else { Ok(()) }
}

impl Parsed {
    fn fill_from_epoch(&mut self) {
        self.date = std::array::from_fn(|index| self.date[index].or(Some([1970, 1, 1][index])));
        self.fill_clock();
    }

    fn fill_clock(&mut self) {
        (self.clock, self.microsecond) = (self.clock.map(|part| part.or(Some(0))), self.microsecond.or(Some(0)));
    }

    fn reset(&mut self) {
        (self.date, self.clock, self.microsecond) = ([None; 3], [None; 3], None);
        self.zone = self.zone.filter(|zone| zone.kind() != 3);
        self.fill_from_epoch();
    }

    fn read_letter(&mut self, letter: u8, text: &mut Cursor) -> Result<(), &'static str> {
        match letter {
            b'D' | b'l' => {
                let Some(Unit::Weekday(day)) = text.unit() else { return Err("A textual day could not be found") };
                (self.shift().weekday, self.shift().weekday_rule) = (Some(day), Some(WeekdayRule::Nearest));
            }
            b'd' | b'j' => self.date[2] = Some(text.number(2).ok_or("A two digit day could not be found")?),
            b'S' => text.skip_day_suffix(),
            b'z' => {
                let day = text.number(3).ok_or("A three digit day-of-year could not be found")?;
                let year = self.date[0].ok_or("A 'day of year' can only come after a year has been found")?;
                self.date = date_of(day_number(year, 1, day + 1)).map(Some);
            }
            b'm' | b'n' => self.date[1] = Some(text.number(2).ok_or("A two digit month could not be found")?),
            b'M' | b'F' => self.date[1] = Some(text.month().ok_or("A textual month could not be found")?),
            b'y' => self.date[0] = Some(full_year(text.number(2).ok_or("A two digit year could not be found")?)),
            b'Y' => self.date[0] = Some(text.number(4).ok_or("A four digit year could not be found")?),
            b'x' | b'X' => {
                self.date[0] = Some(text.signed_number(19).ok_or("An expanded digit year could not be found")?)
            }
            b'g' | b'h' | b'G' | b'H' => {
                self.clock[0] = Some(text.number(2).ok_or("A two digit hour could not be found")?);
                if letter.is_ascii_lowercase() && self.clock[0] > Some(12) {
                    return Err(TOO_LATE);
                }
            }
            b'a' | b'A' => {
                let hour = text.meridian(self.clock[0].unwrap_or(0)).ok_or("A meridian could not be found")?;
                if self.clock[0].ok_or("Meridian can only come after an hour has been found")? <= 12 {
                    self.clock[0] = Some(hour);
                } else if !self.errors.iter().any(|error| error.message == TOO_LATE) {
                    return Err(TOO_LATE);
                }
            }
            b'i' => self.clock[1] = Some(exactly(text, 2).ok_or("A two digit minute could not be found")?),
            b's' => self.clock[2] = Some(exactly(text, 2).ok_or("A two digit second could not be found")?),
            b'u' if !text.peek().is_ascii_digit() => return Err("A six digit microsecond could not be found"),
            b'v' if !text.peek().is_ascii_digit() => return Err("A three digit millisecond could not be found"),
            b'u' | b'v' => self.microsecond = Some(text.fraction(if letter == b'u' { 6 } else { 3 })),
            b' ' => text.skip_spaces(),
            b'U' => {
                let (time, zone) = (text.signed_number(24).ok_or("Number out of range")?, Zone::Offset(0));
                let civil = Moment::at(Some(time), zone).civil();
                (self.date, self.clock, self.zone, self.has_zone) =
                    (civil.date.map(Some), civil.clock.map(Some), Some(zone), true);
            }
            b'e' | b'P' | b'p' | b'T' | b'O' => {
                self.has_zone = true;
                self.zone = Some(text.zone().ok_or("The timezone could not be found in the database")?);
            }
            b'#' => expect(text, b";:/.,-()", "The separation symbol ([;:/.,-]) could not be found")?,
            b';' | b':' | b'/' | b'.' | b',' | b'-' | b'(' | b')' => {
                expect(text, &[letter], "The separation symbol could not be found")?
            }
            b'!' => self.reset(),
            b'|' | b'+' => {}
            b'?' => _ = text.advance(1),
            b'*' => {
                text.advance(1);
                text.take_while(usize::MAX, |byte| !byte.is_ascii_digit() && !b" \t.,:;/-".contains(&byte));
            }
            _ if text.advance(1) == [letter] => {}
            _ => return Err("The format separator does not match"),
        }
        Ok(())
    }
}

pub fn by_format(format: &[u8], whole: &[u8]) -> Parsed {
    let (mut parsed, mut text) = (Parsed::default(), Cursor(whole));
    let (mut letters, mut allows_more, mut resets) =
        (format.iter().copied().take_while(|&letter| letter != 0), false, false);
    let here = |text: &Cursor, message| Problem { position: whole.len() - text.0.len(), byte: text.peek(), message };
    while let Some(letter) = letters.next() {
        if text.0.is_empty() && !b"!|+".contains(&letter) {
            parsed.errors.push(here(&text, "Not enough data available to satisfy format"));
            break;
        }
        (allows_more, resets) = (allows_more || letter == b'+', resets || letter == b'|');
        let (start, is_digit) = (Cursor(text.0), text.peek().is_ascii_digit());
        if b"djzmnyYghGHisuv".contains(&letter) && !is_digit
            || b"xXU".contains(&letter) && !is_digit && !b"+-".contains(&text.peek())
        {
            parsed.errors.push(here(&text, "Unexpected data found."));
        }
        let outcome = match (letter == b'\\').then(|| letters.next()) {
            Some(None) => Err("Escaped character expected"),
            Some(Some(escaped)) => expect(&mut text, &[escaped], "The escaped character could not be found"),
            None => parsed.read_letter(letter, &mut text),
        };
        parsed.errors.extend(outcome.err().map(|message| here(&start, message)));
    }
    if !text.0.is_empty() {
        if allows_more { &mut parsed.warnings } else { &mut parsed.errors }.push(here(&text, "Trailing data"));
    }
    if resets {
        parsed.fill_from_epoch();
    }
    let has_clock = parsed.clock.iter().chain([&parsed.microsecond]).any(Option::is_some);
    if has_clock {
        parsed.fill_clock();
    }
    parsed.warn_of_impossible(whole.len() - text.0.len(), has_clock, parsed.date.iter().all(Option::is_some));
    parsed
}
