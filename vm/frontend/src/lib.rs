//! Compiles PHP source to Hathi's op arrays.
