//! Hathi's background compiler: actors that turn hot regions into native code with Cranelift.
//!
//! It reads op arrays and feedback, and never touches a PHP heap.

mod build;
mod ir;
mod listing;
mod lower;
mod seen_types;
mod service;
mod used;

pub use service::{CompileService, Hook, Meter, Options, Pace, Stats, obstacle};
