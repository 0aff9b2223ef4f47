//! Links small scripts and compares the outcome with PHP's.

mod errors;
mod layout;
mod world;
