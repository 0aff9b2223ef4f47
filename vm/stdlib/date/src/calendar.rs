//! The proleptic Gregorian calendar, for any year. Sums that leave 64 bits wrap around.

pub const DAY: i64 = 86_400;
pub const MICROSECONDS: i64 = 1_000_000;
/// The days after which the calendar repeats, weekdays and all.
pub const CYCLE: i64 = 146_097;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// From the first of March of the year zero to 1970.
const EPOCH: i64 = 719_468;

pub fn is_leap(year: i64) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

pub fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(is_leap(year)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

pub fn is_date(year: i64, month: i64, day: i64) -> bool {
    (1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day)
}

/// Days since 1970. The month and the day may be out of range.
pub fn day_number(year: i64, month: i64, day: i64) -> i64 {
    let since_march = month.wrapping_sub(3);
    let (year, month) = (year.wrapping_add(since_march.div_euclid(12)), since_march.rem_euclid(12));
    let in_cycle = year.rem_euclid(400);
    let days = in_cycle * 365 + in_cycle / 4 - in_cycle / 100 + (153 * month + 2) / 5 - 1 - EPOCH;
    year.div_euclid(400).wrapping_mul(CYCLE).wrapping_add(days).wrapping_add(day)
}

/// The year, month and day.
pub fn date_of(day_number: i64) -> [i64; 3] {
    let days = day_number.wrapping_add(EPOCH);
    let in_cycle = days.rem_euclid(CYCLE);
    let year = (in_cycle - in_cycle / 1460 + in_cycle / 36_524 - in_cycle / (CYCLE - 1)) / 365;
    let in_year = in_cycle - (365 * year + year / 4 - year / 100);
    let month = (5 * in_year + 2) / 153;
    [days.div_euclid(CYCLE) * 400 + year + month / 10, (month + 2) % 12 + 1, in_year - (153 * month + 2) / 5 + 1]
}

/// Sunday is zero.
pub fn weekday(day_number: i64) -> i64 {
    (day_number.rem_euclid(7) + 4) % 7
}

/// The ISO 8601 year and week.
pub fn iso_week(day: i64) -> (i64, i64) {
    let thursday = day + 3 - (weekday(day) + 6) % 7;
    let year = date_of(thursday)[0];
    (year, (thursday - day_number(year, 1, 1)) / 7 + 1)
}

/// The days from the first of January to a day of an ISO 8601 week.
pub fn iso_day_of_year(year: i64, week: i64, day: i64) -> i64 {
    let first_monday = 3 - (weekday(day_number(year, 1, 4)) + 6) % 7;
    week.wrapping_sub(1).wrapping_mul(7).wrapping_add(day).wrapping_add(first_monday - 1)
}

pub fn seconds_of([hours, minutes, seconds]: [i64; 3]) -> i64 {
    hours.wrapping_mul(3600).wrapping_add(minutes.wrapping_mul(60)).wrapping_add(seconds)
}

/// The day that is so many Mondays to Fridays away. No distance from a weekend is the next Monday.
pub fn add_weekdays(day: i64, count: i64) -> i64 {
    let since_monday = (weekday(day) + 6) % 7;
    let place = since_monday.min(if count > 0 { 4 } else { 5 }).wrapping_add(count);
    day.wrapping_sub(since_monday).wrapping_add(place.div_euclid(5).wrapping_mul(7)).wrapping_add(place.rem_euclid(5))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_follow_one_another() {
        let mut expected = [-401, 1, 1];
        for day in day_number(-401, 1, 1)..day_number(2401, 1, 1) {
            assert_eq!(date_of(day), expected);
            let [year, month, date] = expected;
            assert_eq!(day_number(year, month, date), day);
            expected = match (month, date == days_in_month(year, month)) {
                (12, true) => [year + 1, 1, 1],
                (_, true) => [year, month + 1, 1],
                _ => [year, month, date + 1],
            };
        }
        assert_eq!(date_of(0), [1970, 1, 1]);
    }
}
