//! The two parts of PHP's `intl` that command-line tools rely on: `Normalizer` and the `grapheme_*` functions.
//!
//! The extension has a name of its own, since code that finds `intl` loaded expects all of it.

mod graphemes;
mod normalizer;

hathi_runtime::php_extension!("unicode");
