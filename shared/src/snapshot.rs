//! How to rebuild interpreter frames from native code.
//!
//! Native code keeps room for its frames behind an [`Activation`], and fills in little of it. Before it exits or calls
//! out, it stores there what only the running code knows. A snapshot has the rest, which was known when compiling.

use crate::abi::Frame;
use crate::job::RegionId;
use crate::trace::Feedback;
use crate::{Class, Function, Label, RawValue, Reg, Tag};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

/// Stands in the chain of frames for all those of one run of native code. It starts as a [`Frame`] does.
#[repr(C)]
pub struct Activation {
    /// The caller of a function's native code, or else the frame that was taken over.
    pub prev: *mut Frame,
    /// The address of the [`Snapshot`] of the call under way, plus one, or plus three once its frames are filled in.
    pub snapshot: usize,
    /// The call area of a function's native code.
    pub area: *mut RawValue,
    /// The innermost frame, once they are filled in.
    pub innermost: *mut Frame,
}

macro_rules! exit_reasons {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// Why native code hands its frames to the interpreter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum ExitReason {
            $($(#[$doc])* $variant,)*
        }

        impl ExitReason {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

exit_reasons! {
    /// The op had never run when the code was compiled.
    Cold "cold",
    Type "type",
    Class "class",
    Callee "callee",
    /// An array is stored in another way.
    Layout "layout",
    /// An element or property does not exist.
    Missing "missing",
    /// An integer overflowed, or an operand is out of the range that was compiled.
    Range "range",
    /// A name means something else in this request.
    Binding "binding",
    /// The op has a diagnostic to raise, or PHP to run.
    Effect "effect",
    /// A name has yet to be loaded in this request.
    Unbound "unbound",
    /// The op is done, and the VM has destructors to run, cycles to collect or a limit to obey.
    Interrupt "interrupt",
    /// The op has thrown.
    Unwind "unwind",
    /// Only the interpreter can leave the frame in this way.
    Handover "handover",
    /// A test mode made the guard fail.
    Forced "forced",
}

impl ExitReason {
    /// Whether it shows that the compiler assumed too much.
    pub fn is_misprediction(self) -> bool {
        !matches!(self, Self::Unbound | Self::Interrupt | Self::Unwind | Self::Handover | Self::Forced)
    }
}

pub struct Snapshot {
    pub frame: Arc<SavedFrame>,
    /// What native code has put off making, inner ones first.
    pub containers: Box<[SavedContainer]>,
    pub reason: ExitReason,
    /// Where the innermost frame goes on after an interrupt.
    pub resume: Label,
    pub region: RegionId,
    /// Which compilation of the region this belongs to.
    pub generation: u8,
    /// The site's count of changes when the guard was compiled.
    pub changes: u16,
    /// How often it was taken. Relaxed: it only paces recompiling.
    pub exits: AtomicU32,
}

pub struct SavedFrame {
    pub function: &'static Function,
    pub feedback: Feedback,
    pub label: Label,
    /// Its distance from the activation record, or zero for a frame that was taken over.
    pub offset: u32,
    /// What differs from the frame's memory. Unless it was taken over, a register that is not listed is `Undef`.
    pub registers: Arc<[SavedRegister]>,
    /// Which of the first 64 registers own what their memory holds.
    pub owned: u64,
    /// The frame that it is inlined into, which stands at a `Call`.
    pub caller: Option<Arc<SavedFrame>>,
}

/// An object, or without a class a list.
#[derive(PartialEq)]
pub struct SavedContainer {
    pub class: Option<&'static Class>,
    /// The distance from the activation record to a spare frame, whose registers the fields are.
    pub offset: u32,
    pub fields: Box<[SavedRegister]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SavedRegister {
    pub reg: Reg,
    /// `None` if the frame's memory has it.
    pub tag: Option<Tag>,
    /// Whether `bits` holds the payload. If not, the frame's memory has it.
    pub has_bits: bool,
    /// The register has yet to count itself as an owner.
    pub is_borrowed: bool,
    /// `bits` is the index of one of the snapshot's containers.
    pub is_unmade: bool,
    pub bits: u64,
}

impl SavedRegister {
    pub fn in_memory(reg: Reg) -> Self {
        Self { reg, tag: None, has_bits: false, is_borrowed: false, is_unmade: false, bits: 0 }
    }
}
