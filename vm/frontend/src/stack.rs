//! The machine stacks that parsing and compiling recurse on, so that the caller's may be small.

use corosensei::stack::{DefaultStack, Stack};
use std::cell::Cell;

/// The parser recurses: this much stack covers its nesting limit.
const PARSER_STACK: usize = 16 << 20;
/// Its checks also recurse over chains of operators, whose length only the size of the source bounds.
const PARSER_STACK_PER_BYTE: usize = 256;
const LARGEST_STACK: usize = 1 << 30;
/// Each thread keeps a stack of this size, since mapping one costs as much as compiling a small file.
const KEPT_STACK: usize = 32 << 20;
const EXTENSION: usize = 4 << 20;
const RED_ZONE: usize = 32 << 10;

thread_local! {
    static KEPT: Cell<Option<DefaultStack>> = const { Cell::new(None) };
    /// The end of the running stack, or zero on one that is not ours.
    static LIMIT: Cell<usize> = const { Cell::new(0) };
}

fn map(size: usize) -> DefaultStack {
    DefaultStack::new(size).expect("there is address space for a stack")
}

fn run_on<T>(stack: &mut DefaultStack, work: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }
    let _outer = Restore(LIMIT.replace(stack.limit().get()));
    corosensei::on_stack(stack, work)
}

pub fn on_parser_stack<T>(source: &[u8], work: impl FnOnce() -> T) -> T {
    let size = source.len().saturating_mul(PARSER_STACK_PER_BYTE).min(LARGEST_STACK) + PARSER_STACK;
    if size > KEPT_STACK {
        return run_on(&mut map(size), work);
    }
    let mut stack = KEPT.take().unwrap_or_else(|| map(KEPT_STACK));
    let result = run_on(&mut stack, work);
    KEPT.set(Some(stack));
    result
}

/// Runs one level of a recursion whose depth the source decides.
#[inline]
pub fn descend<T>(level: impl FnOnce() -> T) -> T {
    let marker = 0u8;
    let has_room = std::ptr::from_ref(&marker) as usize > LIMIT.get() + RED_ZONE;
    if has_room { level() } else { run_on(&mut map(EXTENSION), level) }
}
