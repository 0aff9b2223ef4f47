//! Hathi's background compiler.
