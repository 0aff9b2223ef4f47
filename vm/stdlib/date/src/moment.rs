//! A moment in a time zone, and moving it.

use crate::calendar::*;
use crate::zone::Zone;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// Seconds since 1970.
    pub time: i64,
    pub microsecond: i64,
    pub zone: Zone,
}

/// What a calendar and a clock show. Before it is resolved, any part may be out of range.
#[derive(Clone, Copy)]
pub struct Civil {
    pub date: [i64; 3],
    pub clock: [i64; 3],
}

impl Civil {
    pub fn day_number(&self) -> i64 {
        day_number(self.date[0], self.date[1], self.date[2])
    }

    /// From zero.
    pub fn day_of_year(&self) -> i64 {
        self.day_number() - day_number(self.date[0], 1, 1)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum WeekdayRule {
    /// Never the day itself.
    Next,
    /// The day itself, if it is that weekday.
    Nearest,
    /// Within the week from Monday to Sunday.
    SameWeek,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    Weekdays(i64),
    /// A weekday counted from the start of the month, or of the month after.
    WeekdayOfMonth {
        from_end: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum MonthEdge {
    First,
    Last,
}

/// A way from one moment to another.
#[derive(Clone, Copy, Default)]
pub struct Shift {
    /// Years, months, days, hours, minutes, seconds and microseconds.
    pub amounts: [i64; 7],
    /// Sunday is zero. A negative one is sought backwards.
    pub weekday: Option<i64>,
    pub weekday_rule: Option<WeekdayRule>,
    pub special: Option<Special>,
    pub edge: Option<MonthEdge>,
}

impl Shift {
    pub fn of(amounts: [i64; 7]) -> Self {
        Self { amounts, ..Self::default() }
    }

    pub fn is_plain(&self) -> bool {
        self.weekday.is_none() && self.special.is_none()
    }

    /// The day number that the calendar's part of it leads to.
    fn move_date(&self, [year, mut month, mut day]: [i64; 3], extra_days: i64) -> i64 {
        let [years, mut months, mut days, ..] = self.amounts;
        if let Some(Special::WeekdayOfMonth { from_end }) = self.special {
            (month, day, months) = (month.wrapping_add(months).wrapping_add(from_end.into()), 1, 0);
        }
        let at_edge = |month: i64, day: i64| match self.edge {
            None => (month, day),
            Some(MonthEdge::First) => (month, 1),
            Some(MonthEdge::Last) => (month.wrapping_add(1), 0),
        };
        (month, day) = at_edge(month, day);
        let mut number = day_number(year, month, day).wrapping_add(extra_days);
        if let Some(wanted) = self.weekday {
            let current = weekday(number);
            number = number.wrapping_add(match self.weekday_rule {
                Some(WeekdayRule::SameWeek) => {
                    days = days.wrapping_sub(if current == 0 && wanted != 0 { 7 } else { 0 });
                    (if wanted == 0 && current != 0 { 7 } else { wanted }) - current
                }
                _ if wanted < 0 => -wanted - current - 7,
                rule => {
                    let counts_today = days < 0 || rule == Some(WeekdayRule::Nearest);
                    wanted - current + if wanted < current || wanted == current && !counts_today { 7 } else { 0 }
                }
            });
        }
        let [year, month, day] = date_of(number);
        let (month, day) = at_edge(month.wrapping_add(months), day.wrapping_add(days));
        let number = day_number(year.wrapping_add(years), month, day);
        if let Some(Special::Weekdays(count)) = self.special { add_weekdays(number, count) } else { number }
    }
}

impl Moment {
    pub fn now(zone: Zone) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { time: now.as_secs() as i64, microsecond: now.subsec_micros().into(), zone }
    }

    /// Now, unless a time is given.
    pub fn at(time: Option<i64>, zone: Zone) -> Self {
        Self { time: time.unwrap_or_else(|| Self::now(zone).time), microsecond: 0, zone }
    }

    pub fn instant(&self) -> (i64, i64) {
        (self.time, self.microsecond)
    }

    pub fn offset(&self) -> i64 {
        self.zone.offset_at(self.time)
    }

    pub fn is_dst(&self) -> bool {
        self.zone.is_dst_at(self.time)
    }

    pub fn civil(&self) -> Civil {
        let seconds = self.time.rem_euclid(DAY) + self.offset();
        let (day, seconds) = (self.time.div_euclid(DAY) + seconds.div_euclid(DAY), seconds.rem_euclid(DAY));
        Civil { date: date_of(day), clock: [seconds / 3600, seconds / 60 % 60, seconds % 60] }
    }

    /// The moment at which its zone shows this.
    pub fn showing(self, civil: Civil) -> Self {
        let local = civil.day_number().wrapping_mul(DAY).wrapping_add(seconds_of(civil.clock));
        Self { time: self.zone.resolve(local, None), ..self }
    }

    /// Like [`Self::showing`], with the calendar and the clock shifted first.
    pub fn shifted_from(self, civil: Civil, shift: &Shift, was_dst: Option<bool>) -> Self {
        let seconds = seconds_of(civil.clock);
        let day = shift.move_date(civil.date, seconds.div_euclid(DAY));
        let local = Self { time: day.wrapping_mul(DAY).wrapping_add(seconds.rem_euclid(DAY)), ..self }.after(shift);
        Self { time: self.zone.resolve(local.time, was_dst), ..local }
    }

    fn after(self, shift: &Shift) -> Self {
        let [.., hours, minutes, seconds, microseconds] = shift.amounts;
        let microseconds = self.microsecond.wrapping_add(microseconds);
        let seconds = seconds_of([hours, minutes, seconds]).wrapping_add(microseconds.div_euclid(MICROSECONDS));
        Self { time: self.time.wrapping_add(seconds), microsecond: microseconds.rem_euclid(MICROSECONDS), ..self }
    }

    pub fn shifted(self, shift: &Shift) -> Self {
        self.shifted_from(self.civil(), shift, Some(self.is_dst()))
    }

    /// Days move the calendar, and hours pass whatever the clocks do.
    pub fn advanced(self, amounts: [i64; 7]) -> Self {
        let [years, months, days, ..] = amounts;
        let moved =
            if amounts[..3] == [0; 3] { self } else { self.shifted(&Shift::of([years, months, days, 0, 0, 0, 0])) };
        moved.after(&Shift::of(amounts))
    }
}
