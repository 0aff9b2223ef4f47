//! Declares Hathi's built-in functions.
