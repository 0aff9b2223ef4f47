//! Which regions become traces, and when those are recorded, compiled or given up.

use super::tiering::submit;
use super::{Jit, Regions};
use crate::Vm;
use crate::interp::Next;
use crate::interp::record::{Frames, Recorder};
use crate::vm::FrameRef;
use hathi_shared::feedback::{Seen, Site, Tier};
use hathi_shared::job::RegionId;
use hathi_shared::snapshot::{SavedFrame, Snapshot};
use hathi_shared::trace::{Abort, Trace};
use hathi_shared::{Function, Instr, Op};

/// The trace that a hot region should be compiled as, if any.
pub(super) fn choose(jit: &Jit, region: RegionId) -> Option<&'static Trace> {
    let wants_trace = match jit.regions {
        Regions::Auto => calls_shared_helper(region),
        Regions::Functions => false,
        Regions::Traces => true,
    };
    let trace = wants_trace.then(|| &**region.site().trace.get_or_init(Box::default));
    trace.filter(|trace| trace.aborts() < jit.thresholds.aborts)
}

/// Whether a loop calls a small function that has seen too many classes or callees, which may be those of other callers.
fn calls_shared_helper(region: RegionId) -> bool {
    let (ops, sites) = (&region.function.code.ops, region.function.sites().unwrap_or_default());
    let Op::Loop { end } = ops[region.label as usize] else { return false };
    let is_megamorphic = |site: &Site| site.probes.iter().any(|probe| probe.seen().contains(Seen::MANY_TARGETS));
    let is_shared =
        |callee: &Function| callee.is_inlinable() && callee.sites().unwrap_or_default().iter().any(is_megamorphic);
    let mut calls = (region.label as usize..end as usize).filter(|&label| matches!(ops[label], Op::Call { .. }));
    calls.any(|label| {
        let callees = &sites[label].probes[0];
        callees.functions().count() == 1 && callees.functions().all(is_shared)
    })
}

/// Records from a region's start, for as long as it comes back there, and submits it once it shows nothing new.
pub(super) fn record_root(
    vm: &mut Vm,
    jit: &Jit,
    (region, trace): (RegionId, &'static Trace),
    instr: &'static Instr,
    frame: FrameRef,
) -> Next {
    let start = Next(Some(instr), frame);
    let mut next = start;
    while next.is(start) && region.site().tier() == Tier::Interpreting {
        let mut recorder = Recorder::new(region, trace, Frames::from_iter([(frame, region.feedback(Some(trace)))]));
        if let Err(abort) = recorder.record(vm, &mut next) {
            give_up_once(jit, region, trace, abort);
            break;
        }
        if trace.note_recording(recorder.is_new) >= jit.thresholds.quiet_recordings {
            submit(vm, region, Some(trace), Tier::Interpreting);
            break;
        }
    }
    next
}

/// Each abort doubles the heat that the next attempt needs, and the last one blacklists the trace.
fn give_up_once(jit: &Jit, region: RegionId, trace: &Trace, abort: Abort) {
    let is_last = trace.note_abort() >= jit.thresholds.aborts;
    jit.service.note_abort(region, abort, is_last);
    if is_last && jit.regions == Regions::Traces && region.site().claim(Tier::Interpreting) {
        region.site().set_tier(Tier::GivenUp);
    }
}

/// Records from an exit of a trace to its root's end. The next compilation takes that path in.
pub(super) fn record_side(vm: &mut Vm, exit: &Snapshot, trace: &'static Trace, mut next: Next) -> Next {
    let saved = std::iter::successors(Some(&*exit.frame), |saved| saved.caller.as_deref());
    let frames = std::iter::successors(Some(next.1), |frame| frame.caller());
    let mut frames: Frames =
        saved.zip(frames).map(|(saved, frame): (&SavedFrame, _)| (frame, saved.feedback)).collect();
    frames.reverse();
    // What was recorded before an abort is as good as the rest.
    _ = Recorder::new(exit.region, trace, frames).record(vm, &mut next);
    next
}
