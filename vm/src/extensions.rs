//! Naming a crate of built-ins links it in, which registers them.
