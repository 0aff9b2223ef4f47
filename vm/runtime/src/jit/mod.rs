//! The runtime's side of the JIT.
#![allow(unsafe_code)]

use crate::vm::FrameRef;
use hathi_shared::abi::Frame;

pub enum Jit {}

pub(crate) unsafe fn fill_frames(activation: *mut Frame) -> FrameRef {
    // SAFETY: without a compiler, every link is a frame.
    unsafe { FrameRef::new(activation) }
}
