//! Sunrise, sunset and twilight, by Paul Schlyter's method.

use crate::calendar::DAY;
use crate::moment::Moment;
use crate::settings::default_zone;
use hathi_runtime::number::string_to_float;
use hathi_runtime::prelude::*;

php_constants! {
    SUNFUNCS_RET_TIMESTAMP: i64 = 0, deprecated "since 8.4, as date_sunrise() and date_sunset() were deprecated in 8.1";
    SUNFUNCS_RET_STRING: i64 = 1, deprecated "since 8.4, as date_sunrise() and date_sunset() were deprecated in 8.1";
    SUNFUNCS_RET_DOUBLE: i64 = 2, deprecated "since 8.4, as date_sunrise() and date_sunset() were deprecated in 8.1";
}

php_ini!("date.default_latitude" = Some("31.7667"));
php_ini!("date.default_longitude" = Some("35.2333"));
php_ini!("date.sunset_zenith" = Some("90.833333"));
php_ini!("date.sunrise_zenith" = Some("90.833333"));

/// Noon on the first day of 2000.
const J2000: f64 = 946_728_000.0;

fn sin(degrees: f64) -> f64 {
    degrees.to_radians().sin()
}

fn cos(degrees: f64) -> f64 {
    degrees.to_radians().cos()
}

/// The sun on one day, seen from one place. Angles are in degrees.
struct Sun {
    /// The start of that date in UTC.
    midnight: f64,
    /// The hours from then until it is due south.
    transit: f64,
    declination: f64,
    radius: f64,
    latitude: f64,
}

impl Sun {
    fn on(moment: Moment, latitude: f64, longitude: f64) -> Self {
        let midnight = moment.civil().day_number() as f64 * DAY as f64;
        let days = (midnight - J2000) / DAY as f64 + 2.0 - longitude / 360.0;
        let (anomaly, perihelion) =
            ((356.0470 + 0.985_600_258_5 * days).rem_euclid(360.0), 282.9404 + 4.70935e-5 * days);
        let eccentricity = 0.016_709 - 1.151e-9 * days;
        let eccentric = anomaly + eccentricity.to_degrees() * sin(anomaly) * (1.0 + eccentricity * cos(anomaly));
        let (x, y) = (cos(eccentric) - eccentricity, (1.0 - eccentricity * eccentricity).sqrt() * sin(eccentric));
        let (distance, ecliptic) = (x.hypot(y), y.atan2(x).to_degrees() + perihelion);
        let (x, y, obliquity) = (cos(ecliptic), sin(ecliptic), 23.4393 - 3.563e-7 * days);
        let (y, z) = (y * cos(obliquity), y * sin(obliquity));
        let hour_angle = anomaly + perihelion + longitude - y.atan2(x).to_degrees();
        let transit = 12.0 - ((hour_angle + 180.0).rem_euclid(360.0) - 180.0) / 15.0;
        Self { midnight, transit, declination: z.atan2(x.hypot(y)).to_degrees(), radius: 0.2666 / distance, latitude }
    }

    /// The hours at which its centre rises and sets through an altitude. An error says whether it stays above.
    fn crossings(&self, altitude: f64) -> Result<[f64; 2], bool> {
        let cosine =
            (sin(altitude) - sin(self.latitude) * sin(self.declination)) / (cos(self.latitude) * cos(self.declination));
        let half_day = cosine.acos().to_degrees() / 15.0;
        if cosine.abs() < 1.0 { Ok([self.transit - half_day, self.transit + half_day]) } else { Err(cosine < 0.0) }
    }

    fn timestamp(&self, hours: f64) -> i64 {
        (self.midnight + hours * 3600.0) as i64
    }
}

#[php("date_sun_info(int $timestamp, float $latitude, float $longitude): array", pure)]
fn date_sun_info(vm: &mut Vm, time: i64, latitude: f64, longitude: f64) -> Res<Array> {
    if let Some(index) = [latitude, longitude].iter().position(|angle| !angle.is_finite()) {
        return Err(vm.value_error(index + 2, "must be finite"));
    }
    let (sun, mut info) = (Sun::on(Moment::at(Some(time), default_zone(vm)), latitude, longitude), Array::new());
    for (names, altitude) in [
        (["sunrise", "sunset"], -35.0 / 60.0 - sun.radius),
        (["civil_twilight_begin", "civil_twilight_end"], -6.0),
        (["nautical_twilight_begin", "nautical_twilight_end"], -12.0),
        (["astronomical_twilight_begin", "astronomical_twilight_end"], -18.0),
    ] {
        for (index, name) in names.into_iter().enumerate() {
            info.set(
                name,
                sun.crossings(altitude).map_or_else(Value::from, |hours| sun.timestamp(hours[index]).into()),
            );
        }
        info.set("transit", sun.timestamp(sun.transit));
    }
    Ok(info)
}

#[php(
    r"#[\Deprecated(since: '8.1', message: 'use date_sun_info() instead')] date_sunrise(int $timestamp,
    int $returnFormat = 1, ?float $latitude = null, ?float $longitude = null, ?float $zenith = null,
    ?float $utcOffset = null): string|int|float|false"
)]
#[php(
    r"#[\Deprecated(since: '8.1', message: 'use date_sun_info() instead')] date_sunset(int $timestamp,
    int $returnFormat = 1, ?float $latitude = null, ?float $longitude = null, ?float $zenith = null,
    ?float $utcOffset = null): string|int|float|false"
)]
fn sunrise_or_sunset(vm: &mut Vm, call: &Call, time: i64, form: i64) -> Res {
    if !(SUNFUNCS_RET_TIMESTAMP..=SUNFUNCS_RET_DOUBLE).contains(&form) {
        return Err(
            vm.value_error(2, "must be one of SUNFUNCS_RET_TIMESTAMP, SUNFUNCS_RET_STRING, or SUNFUNCS_RET_DOUBLE")
        );
    }
    let (is_sunset, zone) = (call.function.name.key == "date_sunset", default_zone(vm));
    let angle = |index, setting| {
        call.argument(index).as_float().unwrap_or_else(|| string_to_float(&vm.ini(setting).unwrap_or_default()))
    };
    let sun =
        Sun::on(Moment::at(Some(time), zone), angle(2, "date.default_latitude"), angle(3, "date.default_longitude"));
    let zenith = angle(4, if is_sunset { "date.sunset_zenith" } else { "date.sunrise_zenith" });
    let Ok(hours) = sun.crossings(90.0 - zenith - sun.radius).map(|hours| hours[usize::from(is_sunset)]) else {
        return Ok(false.into());
    };
    let offset = call.argument(5).as_float().unwrap_or(zone.offset_at(0) as f64 / 3600.0);
    let local = (hours + offset) - ((hours + offset) / 24.0).floor() * 24.0;
    Ok(match form {
        SUNFUNCS_RET_TIMESTAMP => sun.timestamp(hours).into(),
        _ if !(0.0..=24.0).contains(&local) || offset.abs() > 1e15 => false.into(),
        SUNFUNCS_RET_STRING => format!("{:02}:{:02}", local as i64, (60.0 * local.fract()) as i64).into(),
        _ => local.into(),
    })
}
