//! What a VM asks of the compile service.

use crate::abi::Handler;
use crate::feedback::Site;
use crate::helpers::Helpers;
use crate::snapshot::Snapshot;
use crate::swap::{Cells, Readers};
use crate::trace::{Abort, Feedback, Trace};
use crate::{Class, Function, Label, Op};

/// The code that starts at one op: a function's `Receive`, a `Loop` or a generator's `Resume`.
#[derive(Clone, Copy, PartialEq)]
pub struct RegionId {
    pub function: &'static Function,
    pub label: Label,
}

impl RegionId {
    /// Whether its code is the function's [`crate::abi::Entry`]. Any other region takes over an interpreter frame.
    pub fn is_function_entry(self) -> bool {
        self.label == 0 && !self.function.needs_real_frame()
    }

    /// What is known of its own frame.
    pub fn feedback(self, trace: Option<&'static Trace>) -> Feedback {
        let sites = self.function.sites().expect("a region is profiled before it is hot");
        Feedback { sites, callees: trace.map(|trace| &trace.callees) }
    }

    /// The feedback and state of the op that it starts at.
    pub fn site(self) -> &'static Site {
        &self.feedback(None).sites[self.label as usize]
    }

    pub fn cells(self) -> Cells<'static> {
        let function = self.function;
        if self.is_function_entry() {
            return Cells { code: &function.entry, vacant: function.first_entry, handler: None };
        }
        let instr = &function.body.get().expect("a region has run before it is hot").instrs[self.label as usize];
        Cells { code: &instr.native, vacant: 0, handler: Some(&instr.handler) }
    }

    pub fn line(self) -> u32 {
        let code = self.function.code;
        if self.label == 0 { code.source.line } else { code.lines[self.label as usize] }
    }

    pub fn kind(self) -> &'static str {
        match self.function.code.ops[self.label as usize] {
            Op::Loop { .. } => "loop",
            Op::Resume => "resume",
            _ => "function",
        }
    }
}

/// The parts of one engine's runtime that native code refers to.
#[derive(Clone, Copy)]
pub struct Runtime {
    pub helpers: &'static Helpers,
    /// The handler that enters a site's native code.
    pub enter_native: Handler,
    pub closure_class: &'static Class,
    pub generator_class: &'static Class,
    /// The address of the immortal empty array.
    pub empty_array: usize,
}

/// A region to compile. Its submitter has moved the region's site to [`crate::feedback::Tier::Queued`].
#[derive(Clone, Copy)]
pub struct Job {
    pub region: RegionId,
    /// Its recorded paths, if it is to be compiled as a trace.
    pub trace: Option<&'static Trace>,
    pub runtime: Runtime,
    /// The handler of its first op while it has no native code.
    pub counting_handler: Handler,
}

/// The compile service, as VM threads see it. No method blocks, unless a test mode asks for that.
pub trait Service: Send + Sync {
    /// Returns false if the job was dropped because the mailbox is full.
    fn submit(&self, job: Job) -> bool;

    /// Native code has left through a failed guard, for the `count`th time.
    fn note_exit(&self, exit: &Snapshot, count: u32);

    /// The recording of a trace was cut short. After the last abort, the trace is blacklisted.
    fn note_abort(&self, region: RegionId, abort: Abort, is_last: bool);

    /// The budget for native code, and how much of it is taken, in bytes.
    fn code_memory(&self) -> (usize, usize);

    /// Where each VM that may run native code signs up.
    fn readers(&self) -> &Readers;
}
