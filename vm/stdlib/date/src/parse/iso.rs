//! The durations and repeating intervals of ISO 8601.

use super::Cursor;
use crate::difference::Interval;
use crate::moment::{Civil, Moment, Shift};
use crate::zone::Zone;

#[derive(Default)]
pub struct Repetition {
    pub start: Option<Moment>,
    pub end: Option<Moment>,
    pub interval: Option<Interval>,
    pub recurrences: Option<i64>,
}

/// The date and time in a text of this shape, in which a zero stands for any digit.
fn in_shape(text: &[u8], shape: &[u8]) -> Option<[i64; 6]> {
    let fits = text.len() == shape.len()
        && text
            .iter()
            .zip(shape)
            .all(|(byte, wanted)| if *wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted });
    let mut text = Cursor(text);
    let parts = [4, 2, 2, 2, 2, 2].map(|length| text.number(length).unwrap_or(0));
    (fits && matches!(parts, [_, ..=12, ..=31, ..=24, ..60, ..60])).then_some(parts)
}

fn moment(text: &[u8]) -> Option<Moment> {
    let [year, month, day, hour, minute, second] =
        in_shape(text, b"00000000T000000Z").or_else(|| in_shape(text, b"0000-00-00T00:00:00Z"))?;
    Some(
        Moment::at(Some(0), Zone::Offset(0)).showing(Civil { date: [year, month, day], clock: [hour, minute, second] }),
    )
}

fn duration(text: &[u8]) -> Option<[i64; 7]> {
    let mut amounts = [0; 7];
    if let Some(parts) = in_shape(text, b"P0000-00-00T00:00:00") {
        amounts[..6].copy_from_slice(&parts);
        return Some(amounts);
    }
    let (mut text, mut is_clock) = (Cursor(text.strip_prefix(b"P")?), false);
    let mut units = [(b'Y', 0), (b'M', 1), (b'W', 2), (b'D', 2), (b'H', 3), (b'M', 4), (b'S', 5)].into_iter();
    loop {
        is_clock = is_clock || !text.take_while(1, |byte| byte == b'T').is_empty();
        let count = text.peek().is_ascii_digit().then(|| text.number(12))??;
        let letter = *text.advance(1).first()?;
        let (_, index) = units.find(|&(unit, index)| unit == letter && is_clock == (index >= 3))?;
        amounts[index] += if letter == b'W' { 7 * count } else { count };
        if text.0.is_empty() {
            return Some(amounts);
        }
    }
}

impl Repetition {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut parsed = Self::default();
        for part in text.split(|byte| b" .,\t/\n\0".contains(byte)).filter(|part| !part.is_empty()) {
            match (part, moment(part)) {
                ([b'R', digits @ ..], _) if digits.iter().all(u8::is_ascii_digit) => {
                    parsed.recurrences = Some(Cursor(digits).number(9)?)
                }
                (_, Some(moment)) if parsed.start.is_none() && parsed.interval.is_none() => parsed.start = Some(moment),
                (_, Some(moment)) => parsed.end = Some(moment),
                _ => {
                    parsed.interval =
                        Some(Interval { shift: Shift::of(duration(part)?), is_elapsed: true, ..Interval::default() })
                }
            }
        }
        Some(parsed).filter(|_| !text.is_empty())
    }
}
