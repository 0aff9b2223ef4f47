//! The part of SPL that deals with the engine.

mod autoload;
mod classes;

hathi_runtime::php_extension!("SPL");
