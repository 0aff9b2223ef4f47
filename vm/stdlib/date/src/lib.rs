//! PHP's dates, times and time zones.

mod calendar;
mod classes;
mod difference;
mod format;
mod functions;
mod moment;
mod parse;
mod settings;
mod strftime;
mod sun;
mod zone;
mod zone_lists;

hathi_runtime::php_extension!("date");
