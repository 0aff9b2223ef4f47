//! Intervals, and the one between two moments.

use crate::calendar::*;
use crate::moment::{Moment, Shift};
use crate::zone::{Region, Zone};

#[derive(Clone, Copy, Default)]
pub struct Interval {
    pub shift: Shift,
    pub invert: i64,
    /// The whole days, if it is the difference of two moments.
    pub days: Option<i64>,
    /// Whether its hours are those that pass, and not those that the clocks show.
    pub is_elapsed: bool,
}

/// Brings each amount into its range. A lack of days is made up from the months next to `base`.
fn normalize(amounts: &mut [i64; 7], [mut year, mut month, _]: [i64; 3], is_inverted: bool) {
    let carry = |amounts: &mut [i64; 7], index: usize, size: i64| {
        amounts[index - 1] += amounts[index].div_euclid(size);
        amounts[index] = amounts[index].rem_euclid(size);
    };
    [(6, MICROSECONDS), (5, 60), (4, 60), (3, 24)].into_iter().for_each(|(index, size)| carry(amounts, index, size));
    while amounts[2] < 0 {
        let borrowed = date_of(day_number(year, month - i64::from(!is_inverted), 1));
        amounts[2] += days_in_month(borrowed[0], borrowed[1]);
        amounts[1] -= 1;
        [year, month] = [borrowed[0], borrowed[1] + i64::from(is_inverted)];
    }
    carry(amounts, 1, 12);
}

/// Where the clocks change within the last day of a span, its hours are those that passed and not those shown.
fn allow_for_change(amounts: &mut [i64; 7], one: Moment, two: Moment, region: &Region) {
    let (jump, passed) = (two.offset() - one.offset(), two.time.saturating_sub(one.time));
    let is_within_last_day = match (one.is_dst(), two.is_dst()) {
        (true, false) => passed.saturating_add(jump) < DAY,
        (false, true) => {
            let (change, next_day) = (region.last_change(two.time), one.time.saturating_add(DAY));
            let is_skipped = next_day > change && next_day <= change.saturating_add(jump);
            !is_skipped && passed.saturating_add(jump) % DAY > two.time.saturating_sub(change)
        }
        _ => {
            let later = two.time.saturating_sub(two.offset());
            let (change, fall) = (region.last_change(later), one.offset() - two.zone.offset_at(later));
            if passed >= DAY && (change.saturating_sub(fall)..change).contains(&two.time) {
                (amounts[2], amounts[3]) = (amounts[2] - 1, 24);
            }
            false
        }
    };
    if is_within_last_day {
        amounts[3] -= jump / 3600;
        amounts[4] -= jump % 3600 / 60;
    }
}

fn parts(moment: Moment) -> [i64; 7] {
    let civil = moment.civil();
    let ([year, month, day], [hour, minute, second]) = (civil.date, civil.clock);
    [year, month, day, hour, minute, second, moment.microsecond]
}

impl Interval {
    pub fn between(from: Moment, to: Moment) -> Self {
        let is_same_zone = from.zone.is_same(to.zone);
        let region = if let (Zone::Region(region), true) = (from.zone, is_same_zone) { Some(region) } else { None };
        let mut is_inverted = if region.is_some() { parts(from) > parts(to) } else { from.instant() > to.instant() };
        let (one, two) = if is_inverted { (to, from) } else { (from, to) };
        let (first, second, jump) = (parts(one), parts(two), two.offset() - one.offset());
        let mut amounts: [i64; 7] = std::array::from_fn(|index| second[index] - first[index]);
        let days = match two.civil().day_number() - one.civil().day_number() {
            days if is_same_zone => days - i64::from(days > 0 && second[3..] < first[3..]),
            _ => (two.time.abs_diff(one.time) / DAY as u64) as i64,
        };
        if region.is_none() {
            amounts[5] -= jump;
        } else if two.time < one.time {
            // The clocks went back, so the later moment shows the earlier time.
            let passed = (amounts[4] * 60 + amounts[5] - jump).abs();
            [amounts[3], amounts[4], amounts[5]] = [passed / 3600, passed / 60 % 60, passed % 60];
            is_inverted = !is_inverted;
        }
        normalize(&mut amounts, if is_inverted { one } else { two }.civil().date, is_inverted);
        region.into_iter().for_each(|region| allow_for_change(&mut amounts, one, two, region));
        Self { shift: Shift::of(amounts), invert: is_inverted.into(), days: Some(days), is_elapsed: false }
    }

    fn apply(&self, moment: Moment, sign: i64) -> Moment {
        let amounts = self.shift.amounts.map(|amount| amount.wrapping_mul(if self.invert == 0 { sign } else { -sign }));
        if self.is_elapsed { moment.advanced(amounts) } else { moment.shifted(&Shift::of(amounts)) }
    }

    pub fn add_to(&self, moment: Moment) -> Moment {
        if self.shift.is_plain() { self.apply(moment, 1) } else { moment.shifted(&self.shift) }
    }

    pub fn subtract_from(&self, moment: Moment) -> Moment {
        self.apply(moment, -1)
    }
}
