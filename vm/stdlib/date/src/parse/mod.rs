//! Reading dates and times. What a text leaves out is filled in afterwards.

mod by_format;
mod cursor;
mod free_form;
mod grammar;
pub mod iso;

pub use by_format::by_format;
pub use cursor::Cursor;
pub use free_form::free_form;

use crate::calendar::{MICROSECONDS, is_date};
use crate::moment::{Civil, Moment, MonthEdge, Shift, Special};
use crate::zone::Zone;
use hathi_runtime::prelude::*;

#[derive(Clone)]
pub struct Problem {
    pub position: usize,
    pub byte: u8,
    pub message: &'static str,
}

impl Problem {
    /// As `at position 3 (x)`.
    pub fn place(&self) -> Str {
        let byte = if self.byte == 0 { b' ' } else { self.byte };
        Str::concat(&[format!("at position {} (", self.position).as_bytes(), &[byte], b")"])
    }
}

#[derive(Clone, Default)]
pub struct Parsed {
    pub date: [Option<i64>; 3],
    pub clock: [Option<i64>; 3],
    pub microsecond: Option<i64>,
    pub zone: Option<Zone>,
    pub shift: Option<Shift>,
    pub has_date: bool,
    /// Even one that is unknown.
    pub has_zone: bool,
    /// How many times and zones were found.
    pub times: u8,
    pub zones: u8,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

/// Years of two digits are those from 1970 to 2069.
pub fn full_year(year: i64) -> i64 {
    match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    }
}

impl Parsed {
    fn shift(&mut self) -> &mut Shift {
        self.shift.get_or_insert_default()
    }

    fn set_midnight(&mut self) {
        (self.clock, self.microsecond) = ([Some(0); 3], Some(0));
    }

    fn set_timestamp(&mut self, seconds: i64, microseconds: i64) {
        self.has_zone = true;
        (self.date, self.zone) = ([Some(1970), Some(1), Some(1)], Some(Zone::Offset(0)));
        let amounts = &mut self.shift().amounts;
        (amounts[5], amounts[6]) = (amounts[5].wrapping_add(seconds), amounts[6].wrapping_add(microseconds));
    }

    fn warn_of_impossible(&mut self, position: usize, checks_clock: bool, checks_date: bool) {
        let mut warn = |message| self.warnings.push(Problem { position, byte: 0, message });
        if checks_clock && !matches!(self.clock, [Some(0..24), Some(0..60), Some(0..60)]) {
            warn("The parsed time was invalid");
        }
        let [year, month, day] = self.date.map(|part| part.unwrap_or(-1));
        if checks_date && !is_date(year, month, day) {
            warn("The parsed date was invalid");
        }
    }

    /// Takes what is missing from `base`. A date alone means midnight, unless `keeps_clock`.
    pub fn complete(&self, base: Moment, keeps_clock: bool) -> Moment {
        let (now, is_midnight) = (base.civil(), self.has_date && self.times == 0 && !keeps_clock);
        let is_blank = self.date.iter().chain(&self.clock).all(Option::is_none);
        let civil = Civil {
            date: std::array::from_fn(|index| self.date[index].unwrap_or(now.date[index])),
            clock: std::array::from_fn(
                |index| if is_midnight { 0 } else { self.clock[index].unwrap_or(now.clock[index]) },
            ),
        };
        let microsecond =
            self.microsecond.filter(|_| !is_midnight).unwrap_or(if is_blank { base.microsecond } else { 0 });
        let moment = Moment { microsecond, zone: self.zone.unwrap_or(base.zone), ..base };
        self.shift.map_or_else(|| moment.showing(civil), |shift| moment.shifted_from(civil, &shift, None))
    }

    /// Changes the parts of a moment that were given. Only a timestamp changes its zone.
    pub fn modify(&self, mut moment: Moment) -> Moment {
        let mut civil = moment.civil();
        civil.date = std::array::from_fn(|index| self.date[index].unwrap_or(civil.date[index]));
        if self.clock[0].is_some() {
            civil.clock = self.clock.map(|part| part.unwrap_or(0));
        }
        moment.microsecond = self.microsecond.unwrap_or(moment.microsecond);
        if matches!(
            (self.date, self.clock, self.zone),
            ([Some(1970), Some(1), Some(1)], [Some(0), Some(0), Some(0)], Some(Zone::Offset(0)))
        ) {
            moment.zone = Zone::Offset(0);
        }
        moment.shifted_from(civil, &self.shift.unwrap_or_default(), Some(moment.is_dst()))
    }

    pub fn add_problems(&self, to: &mut Array) {
        for (count, name, problems) in
            [("warning_count", "warnings", &self.warnings), ("error_count", "errors", &self.errors)]
        {
            to.set(count, problems.len());
            to.set(name, Array::from_pairs(problems.iter().map(|problem| (problem.position as i64, problem.message))));
        }
    }

    /// As `date_parse()` gives it.
    pub fn to_array(&self) -> Array {
        const NAMES: [&str; 6] = ["year", "month", "day", "hour", "minute", "second"];
        let mut parts = Array::from_pairs(NAMES.into_iter().zip(self.date.into_iter().chain(self.clock).map(OrFalse)));
        parts.set("fraction", OrFalse(self.microsecond.map(|microsecond| microsecond as f64 / MICROSECONDS as f64)));
        self.add_problems(&mut parts);
        parts.set("is_localtime", self.has_zone);
        if self.has_zone {
            parts.set("zone_type", self.zone.map_or(0, Zone::kind));
        }
        match self.zone {
            Some(Zone::Region(region)) => {
                if region.name == "UTC" {
                    parts.set("tz_abbr", region.name);
                }
                parts.set("tz_id", region.name);
            }
            Some(zone) => {
                parts.set("zone", zone.offset_at(0) - 3600 * i64::from(zone.is_dst_at(0)));
                parts.set("is_dst", zone.is_dst_at(0));
                if let Zone::Abbreviation(abbreviation) = zone {
                    parts.set("tz_abbr", abbreviation.name);
                }
            }
            None => {}
        }
        if let Some(shift) = self.shift {
            let mut relative = Array::from_pairs(NAMES.into_iter().zip(shift.amounts));
            shift.weekday.into_iter().for_each(|weekday| relative.set("weekday", weekday));
            if let Some(Special::Weekdays(count)) = shift.special {
                relative.set("weekdays", count);
            }
            if let Some(edge) = shift.edge {
                relative.set(if edge == MonthEdge::First { "first_day_of_month" } else { "last_day_of_month" }, true);
            }
            parts.set("relative", relative);
        }
        parts
    }
}
