//! The part of PHP's `standard` extension that deals with the engine.

mod assert;
mod callbacks;
mod dump;
pub mod export;
mod info;
mod ini;
mod output;
mod print;
mod printer;
pub mod serialize;
mod types;
pub mod unserialize;
mod unserialize_object;

hathi_runtime::php_extension!("standard");
