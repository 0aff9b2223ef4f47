//! A PHP 8.5 engine whose JIT never makes a script wait.

mod extensions;

pub use hathi_runtime as runtime;
