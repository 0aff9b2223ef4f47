//! Finding out which retired code a VM is still in.
//!
//! Native code can be under way without an activation record, but never without its return address on a machine stack.
//! Any word that looks like one counts, which at worst keeps code for longer.
#![allow(unsafe_code)]

use crate::{Object, Vm};

/// An address below the whole of its caller's frame.
#[inline(never)]
fn below_the_caller() -> usize {
    let marker = 0usize;
    std::ptr::from_ref(std::hint::black_box(&marker)) as usize
}

impl Vm {
    /// Notes how much of the machine stack is in use. Call it before switching to another.
    #[inline(always)]
    pub(crate) fn mark_machine_stack(&mut self) {
        self.machine_stack.start = below_the_caller();
    }

    pub(crate) fn review_retired_code(&mut self) {
        self.mark_machine_stack();
        let Some(reader) = &self.machine.reader else { return };
        reader.review(|visit| {
            let mut stacks = vec![self.machine_stack.clone()];
            Object::for_each_live(|object| stacks.extend(crate::classes::fiber::parked_machine_stack(&object)));
            for address in stacks.into_iter().flat_map(|stack| stack.step_by(size_of::<usize>())) {
                // SAFETY: each range is the aligned, mapped part of a stack that only this thread uses.
                visit(unsafe { (address as *const usize).read_volatile() });
            }
        });
    }
}
