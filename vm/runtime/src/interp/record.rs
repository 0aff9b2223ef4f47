//! Recording a trace: interpreting one path with every op watched, and following its calls.

use super::{Handler, Next, calls, control, profile};
use crate::vm::FrameRef;
use crate::{Callable, Vm};
use hathi_shared::job::RegionId;
use hathi_shared::trace::{Abort, Feedback, Trace};
use hathi_shared::{Instr, Label, Op};
use smallvec::SmallVec;
use std::sync::atomic::Ordering;

/// The most ops in one recording.
const LENGTH_LIMIT: usize = 20_000;
const DEPTH_LIMIT: usize = 7;
/// How many frames of one function a recording may be in.
const RECURSION_LIMIT: usize = 3;
/// After this many recorded iterations, an inner loop may run its own native code.
const INNER_ITERATIONS: u16 = 32;

/// The frames that a recording is in, from the root's on.
pub(crate) type Frames = SmallVec<[(FrameRef, Feedback); DEPTH_LIMIT]>;

pub(crate) struct Recorder {
    region: RegionId,
    trace: &'static Trace,
    frames: Frames,
    /// Whether any op has shown something new.
    pub is_new: bool,
}

impl Recorder {
    pub fn new(region: RegionId, trace: &'static Trace, frames: Frames) -> Self {
        Self { region, trace, frames, is_new: false }
    }

    /// Runs from `next` until the root's loop is at its head again or over, or its frame returns or yields.
    pub fn record(&mut self, vm: &mut Vm, next: &mut Next) -> Result<(), Abort> {
        let mut callee = None;
        for length in 0..LENGTH_LIMIT {
            let Next(Some(instr), frame) = *next else { return Err(Abort::LeftFrames) };
            match callee.take() {
                Some(feedback) if matches!(instr.op, Op::Receive) => self.frames.push((frame, feedback)),
                _ => {
                    let depth = self.frames.iter().position(|known| known.0 == frame);
                    self.frames.truncate(depth.ok_or(Abort::LeftFrames)? + 1);
                }
            }
            let (label, is_root) = (vm.body_of(frame.function()).label_of(instr), self.frames.len() == 1);
            if is_root && length > 0 && self.is_over(label) {
                return Ok(());
            }
            let feedback = self.frames[self.frames.len() - 1].1;
            let site = &feedback.sites[label as usize];
            let handler: Handler = match instr.op {
                Op::Receive => control::receive_arguments,
                Op::Loop { .. } if length > 0 && site.runs.load(Ordering::Relaxed) >= INNER_ITERATIONS => {
                    super::handler_of(instr)
                }
                Op::Loop { .. } | Op::Resume => control::pass,
                Op::Call { .. } => {
                    callee = self.follow(feedback, label, instr, frame);
                    if callee.is_some() { calls::call_interpreted } else { control::generic }
                }
                op => control::complete_handler(op),
            };
            let is_new;
            (*next, is_new) = profile::observe(vm, instr, frame, site, handler);
            self.is_new |= is_new;
            if is_root && profile::leaves_frame(instr.op) && !matches!(instr.op, Op::Call { .. }) {
                return Ok(());
            }
        }
        Err(Abort::TooLong)
    }

    fn is_over(&self, label: Label) -> bool {
        let head = self.region.label;
        matches!(self.region.function.code.ops[head as usize], Op::Loop { end } if !(head + 1..end).contains(&label))
    }

    /// The callee's place in the trace, if the compiler could inline it.
    fn follow(&self, caller: Feedback, label: Label, instr: &Instr, frame: FrameRef) -> Option<Feedback> {
        let Op::Call { call, .. } = *instr.op else { return None };
        let function = Callable::function_of(frame.reg(call)).filter(|function| function.is_inlinable())?;
        let copies = self.frames.iter().filter(|known| known.0.function() == function).count();
        (self.frames.len() < DEPTH_LIMIT && copies < RECURSION_LIMIT)
            .then(|| self.trace.follow(caller, label, function))?
    }
}
