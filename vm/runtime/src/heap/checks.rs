//! What the `checks` feature adds to the heap. Each fault that it finds is a panic.
//!
//! A freed block is filled with poison and kept from reuse for a while. Read as a count, the poison is live, so native
//! code that retains or releases the block changes it. Read as an address, it is not mapped.
#![allow(unsafe_code)]

use super::{REF_CLASS, collect, heap, size_of_class};
use crate::{Object, Value};
use hathi_shared::RawValue;
use hathi_shared::layout::RefCell;
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem::offset_of;

pub const ENABLED: bool = cfg!(feature = "checks");

const POISON: u8 = 0x5a;
const QUARANTINED_BLOCKS: usize = 8192;

thread_local! {
    static KEPT: Cell<Vec<*mut [Value]>> = const { Cell::new(Vec::new()) };
}

/// Freed blocks and their size classes, oldest first.
#[derive(Default)]
pub struct Quarantine(VecDeque<(*mut u8, usize)>);

/// A free cell keeps the tag that tells the cycle collector so.
fn poisoned_bytes(class: usize) -> usize {
    if class == REF_CLASS { offset_of!(RefCell, value) + offset_of!(RawValue, tag) } else { size_of_class(class) }
}

impl Quarantine {
    /// Takes a freed block, and gives an older one that may be reused now.
    ///
    /// # Safety
    /// The block is of this class, and nothing may use it.
    pub unsafe fn exchange(&mut self, block: *mut u8, class: usize) -> Option<(*mut u8, usize)> {
        // SAFETY: as the caller promises.
        unsafe { poison(block, poisoned_bytes(class)) };
        self.0.push_back((block, class));
        if self.0.len() > QUARANTINED_BLOCKS { self.release() } else { None }
    }

    fn release(&mut self) -> Option<(*mut u8, usize)> {
        let (block, class) = self.0.pop_front()?;
        // SAFETY: the heap keeps its chunks for as long as it keeps this list.
        let bytes = unsafe { std::slice::from_raw_parts(block, poisoned_bytes(class)) };
        let change = bytes.iter().position(|&byte| byte != POISON);
        assert!(change.is_none(), "a freed block of {} bytes was written at {change:?}", size_of_class(class));
        Some((block, class))
    }
}

/// # Safety
/// The block has that many bytes, and nothing may use it.
pub unsafe fn poison(block: *mut u8, bytes: usize) {
    // SAFETY: as the caller promises.
    unsafe { block.write_bytes(POISON, bytes) };
    // A write just before a deallocation would be optimised away.
    std::hint::black_box(block);
}

/// Call it with a value's count before changing that.
#[inline(always)]
pub fn verify_live(count: i32) {
    assert!(!ENABLED || count != i32::from_ne_bytes([POISON; 4]), "a freed value was used");
}

/// Notes a block that is meant to stay until the heap goes, with the values that it owns.
pub fn note_kept(block: *mut [Value]) {
    if ENABLED {
        let mut kept = KEPT.take();
        kept.push(block);
        KEPT.set(kept);
    }
}

/// Once the VM is gone, only cycles can keep a value alive. So what is left after breaking them all had a count too many.
pub(super) fn audit() {
    for block in KEPT.take() {
        // SAFETY: only the VM used the block, which is as large as its values and never empty.
        unsafe {
            block.drop_in_place();
            heap().free(block.cast(), (block.len() * size_of::<Value>()).max(1));
        }
    }
    collect::break_all_cycles();
    while heap().quarantine.release().is_some() {}
    let mut classes = std::collections::BTreeSet::new();
    Object::for_each_live(|object| _ = classes.insert(object.class().to_string()));
    let bytes = heap().state.used;
    assert!(bytes == 0, "the request leaked {bytes} bytes, with objects of {classes:?}");
}

#[cfg(all(test, feature = "checks"))]
mod tests {
    use crate::{Image, Machine, Ref, Str, Value};
    use std::sync::Arc;

    fn in_request(work: fn()) {
        let image = Arc::new(Image::new(None));
        Machine::new(&image).request(&mut std::io::sink(), &mut std::io::sink(), |_| work());
    }

    #[test]
    fn a_cycle_is_no_leak() {
        in_request(|| {
            let cell = Ref::new(Value::NULL);
            cell.replace(crate::Array::from_iter([Value::from(&cell)]).into());
            assert_eq!(cell.peek().refcount(), 2);
        });
    }

    #[test]
    #[should_panic = "leaked 32 bytes"]
    fn a_count_too_many_is_found() {
        in_request(|| std::mem::forget(Str::new("text")));
    }

    #[test]
    #[should_panic = "a freed value was used"]
    fn a_count_too_few_is_found() {
        in_request(|| {
            let text = Value::from("text");
            // SAFETY: it is not safe, but the block stays in the quarantine.
            drop(unsafe { Value::from_raw(text.raw()) });
        });
    }

    #[test]
    #[should_panic = "was written at Some(0)"]
    fn a_write_to_a_freed_value_is_found() {
        in_request(|| {
            let address = Str::new("text").address();
            // SAFETY: as above.
            unsafe { *(address as *mut i32) += 1 };
        });
    }
}
