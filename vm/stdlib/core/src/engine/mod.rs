//! PHP's `Core` extension.

mod attributes;
mod calls;
pub mod classes;
pub mod constants;
mod declared;
mod errors;
mod memory;
mod opcache;
mod settings;
mod time_limit;
mod weak;

hathi_runtime::php_extension!("Core");
