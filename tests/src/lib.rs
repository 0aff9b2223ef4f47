//! End-to-end tests of Hathi.
