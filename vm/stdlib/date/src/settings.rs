//! The default time zone, and the named formats.

use crate::zone::{Abbreviation, Region, UTC, Zone};
use hathi_runtime::prelude::*;

/// The zone of `gmdate()`, which goes by two names.
pub static UNIVERSAL: Abbreviation = Abbreviation { name: "GMT", offset: 0, is_dst: false, region: None };
pub static GMT: Zone = Zone::Abbreviation(&UNIVERSAL);

php_constants! {
    DATE_ATOM: &str = r"Y-m-d\TH:i:sP";
    DATE_COOKIE: &str = "l, d-M-Y H:i:s T";
    DATE_ISO8601: &str = r"Y-m-d\TH:i:sO";
    DATE_ISO8601_EXPANDED: &str = r"X-m-d\TH:i:sP";
    DATE_RFC822: &str = "D, d M y H:i:s O";
    DATE_RFC850: &str = "l, d-M-y H:i:s T";
    DATE_RFC1036: &str = DATE_RFC822;
    DATE_RFC1123: &str = "D, d M Y H:i:s O";
    DATE_RFC7231: &str = r"D, d M Y H:i:s \G\M\T",
        deprecated "since 8.5, as this format ignores the associated timezone and always uses GMT";
    DATE_RFC2822: &str = DATE_RFC1123;
    DATE_RFC3339: &str = DATE_ATOM;
    DATE_RFC3339_EXTENDED: &str = r"Y-m-d\TH:i:s.vP";
    DATE_RSS: &str = DATE_RFC1123;
    DATE_W3C: &str = DATE_ATOM;
}

#[derive(Default)]
struct DefaultZone(Zone);

php_ini!("date.timezone" = Some("UTC"), |vm, name| {
    let found = if name.is_empty() { Some(&UTC) } else { Region::find(name) };
    if found.is_none() {
        let (name, kept) = (Str::new(name), vm.ini("date.timezone").filter(|kept| !kept.is_empty()));
        let kept = kept.unwrap_or_else(|| Str::new("UTC"));
        vm.complain_at_startup(
            Level::Warning,
            format_args!("Invalid date.timezone value '{name}', using '{kept}' instead"),
        )?;
    }
    Ok(found.map(|region| vm.local::<DefaultZone>().0 = Zone::Region(region)).is_some())
});

pub fn default_zone(vm: &mut Vm) -> Zone {
    vm.local::<DefaultZone>().0
}

#[php("date_default_timezone_set(string $timezoneId): bool")]
fn date_default_timezone_set(vm: &mut Vm, name: &Str) -> Res<bool> {
    match Region::find(name) {
        Some(region) => vm.local::<DefaultZone>().0 = Zone::Region(region),
        None => return vm.complain(Level::Notice, format_args!("Timezone ID '{name}' is invalid")).map(|()| false),
    }
    Ok(true)
}

#[php("date_default_timezone_get(): string", pure)]
fn date_default_timezone_get(vm: &mut Vm) -> Str {
    default_zone(vm).name()
}
