//! Reports on what Hathi's JIT is doing.
