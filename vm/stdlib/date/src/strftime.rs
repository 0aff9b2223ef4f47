//! `strftime()`, in the C locale.

use crate::calendar::{iso_week, weekday};
use crate::moment::Moment;
use crate::settings::{GMT, default_zone};
use hathi_runtime::prelude::*;

/// A number with its width and padding.
fn number(letter: u8, moment: &Moment) -> Option<(i64, usize, u8)> {
    let civil = moment.civil();
    let (day, as_in_date) =
        (civil.day_number(), |letter| crate::format::number(letter, moment, &civil).map(|number| number.0));
    Some(match letter {
        b'C' => (civil.date[0].div_euclid(100), 2, b'0'),
        b'd' | b'H' | b'm' | b'y' => (as_in_date(letter)?, 2, b'0'),
        b'e' => (civil.date[2], 2, b' '),
        b'g' => (iso_week(day).0.rem_euclid(100), 2, b'0'),
        b'G' => (iso_week(day).0, 1, b'0'),
        b'I' => (as_in_date(b'h')?, 2, b'0'),
        b'j' => (civil.day_of_year() + 1, 3, b'0'),
        b'k' => (civil.clock[0], 2, b' '),
        b'l' => (as_in_date(b'h')?, 2, b' '),
        b'M' => (civil.clock[1], 2, b'0'),
        b'S' => (civil.clock[2], 2, b'0'),
        b's' => (moment.time, 1, b'0'),
        b'u' => (as_in_date(b'N')?, 1, b'0'),
        b'U' => ((civil.day_of_year() + 7 - weekday(day)) / 7, 2, b'0'),
        b'V' => (iso_week(day).1, 2, b'0'),
        b'w' | b'Y' => (as_in_date(letter)?, 1, b'0'),
        b'W' => ((civil.day_of_year() + 7 - (weekday(day) + 6) % 7) / 7, 2, b'0'),
        _ => return None,
    })
}

fn text(letter: u8, moment: &Moment) -> Option<Str> {
    Some(moment.format(match letter {
        b'c' => return Some(expand(b"%a %b %e %T %Y", moment)),
        b'a' => b"D",
        b'A' => b"l",
        b'b' | b'h' => b"M",
        b'B' => b"F",
        b'D' | b'x' => b"m/d/y",
        b'F' => b"Y-m-d",
        b'n' => b"\n",
        b'p' => b"A",
        b'P' => b"a",
        b'r' => b"h:i:s A",
        b'R' => b"H:i",
        b't' => b"\t",
        b'T' | b'X' => b"H:i:s",
        b'z' => b"O",
        b'Z' => b"T",
        b'%' => b"%",
        _ => return None,
    }))
}

fn expand(mut format: &[u8], moment: &Moment) -> Str {
    let mut out = Str::default();
    while let Some((&first, rest)) = format.split_first().filter(|(first, _)| **first != 0) {
        let flags = &rest[..rest.iter().take_while(|byte| first == b'%' && b"_-0^EO".contains(byte)).count()];
        let letter = rest.get(flags.len()).copied().filter(|_| first == b'%').unwrap_or(0);
        if let Some((value, width, padding)) = number(letter, moment) {
            let digits = Str::from_int(value);
            match flags.iter().rfind(|flag| b"_-0".contains(flag)) {
                Some(b'-') => {}
                flag => out.pad(
                    flag.map_or(padding, |&flag| if flag == b'_' { b' ' } else { flag }),
                    width.saturating_sub(digits.len()),
                ),
            }
            out.push(&digits);
        } else if let Some(text) = text(letter, moment) {
            out.push(&if flags.contains(&b'^') { text.to_uppercase() } else { text });
        } else {
            out.push_byte(first);
            format = rest;
            continue;
        }
        format = &rest[flags.len() + 1..];
    }
    out
}

#[php(
    r#"#[\Deprecated(since: '8.1', message: 'use IntlDateFormatter::format() instead')] strftime(string $format,
    ?int $timestamp = null): string|false"#
)]
#[php(
    r#"#[\Deprecated(since: '8.1', message: 'use IntlDateFormatter::format() instead')] gmstrftime(string $format,
    ?int $timestamp = null): string|false"#
)]
fn strftime(vm: &mut Vm, call: &Call, format: &[u8], time: Option<i64>) -> OrFalse<Str> {
    let zone = if call.function.name.key == "gmstrftime" { GMT } else { default_zone(vm) };
    OrFalse(Some(expand(format, &Moment::at(time, zone))).filter(|text| !text.is_empty()))
}
