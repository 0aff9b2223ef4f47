//! Moving a region from the interpreter to native code, and on to better native code.
#![allow(unsafe_code)]

use super::{Regions, traces};
use crate::heap::heap;
use crate::interp::{Next, calls, control, plain_handler, profile, unwind};
use crate::vm::FrameRef;
use crate::{Array, Value, Vm};
use hathi_shared::abi::FrameEntry;
use hathi_shared::feedback::{Seen, Tier};
use hathi_shared::job::{Job, RegionId, Runtime};
use hathi_shared::snapshot::{ExitReason, SavedFrame, Snapshot};
use hathi_shared::trace::Trace;
use hathi_shared::{Function, Instr, Op};
use std::sync::atomic::Ordering;

/// After this many compilations a region stays as it is. The compiler has stopped speculating by then.
const LAST_GENERATION: u8 = 24;

/// Past this many runs, a counter is looked at less often, since that touches memory which other threads use.
const SPARSE_FROM: usize = 512;
const SPARSE_STRIDE: usize = 64;

const MANY_CALLS: usize = 16;
/// The iterations for each call.
const BRIEF_LOOP: usize = 64;

/// An exit costs as much as this many interpreted runs.
const EXIT_HEAT: u32 = 2;
/// How many exits through one guard have its op profiled again.
const WATCHED_EXITS: u32 = 512;

/// Counts a run of an op that starts a region. Says where to go on, unless the op is to run as usual.
#[inline(always)]
pub(crate) fn count_heat(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Option<Next> {
    // SAFETY: the op's slot lies inside the cache.
    let counter = unsafe { &mut (*vm.cache_entry(instr.cache)).key };
    *counter += 1;
    if *counter & vm.heat_mask == 0 { consider(vm, instr, frame, *counter) } else { None }
}

/// As [`count_heat`], unless the counter is due to be looked at: then it gives false, and counts nothing.
#[inline(always)]
pub(crate) fn count_quietly(vm: &mut Vm, instr: &Instr) -> bool {
    // SAFETY: the op's slot lies inside the cache.
    let counter = unsafe { &mut (*vm.cache_entry(instr.cache)).key };
    let is_quiet = (*counter + 1) & vm.heat_mask != 0;
    if is_quiet {
        *counter += 1;
    }
    is_quiet
}

#[cold]
fn consider(vm: &mut Vm, instr: &'static Instr, frame: FrameRef, heat: usize) -> Option<Next> {
    let runs = if heat > SPARSE_FROM { SPARSE_STRIDE } else { vm.heat_mask + 1 };
    if !heat.is_multiple_of(runs) {
        return None;
    }
    let (image, function) = (vm.image, frame.function());
    let jit = image.jit.as_ref().filter(|jit| heat >= jit.thresholds.warm)?;
    let region = RegionId { function, label: vm.body_of(function).label_of(instr) };
    let has_feedback = jit.thresholds.hot_call > 1;
    let site = &profile::start(vm, function, has_feedback && jit.regions != Regions::Traces)[region.label as usize];
    if site.tier() == Tier::Queued {
        site.add_heat(runs as u32);
    }
    // Native code leaves a call to the interpreter if it has not expected so many arguments.
    if site.tier() == Tier::Native && region.is_function_entry() && profile::note_count(site, frame) {
        submit(vm, region, site.trace.get().map(|trace| &**trace), Tier::Native);
    }
    let hot = if matches!(instr.op, Op::Loop { .. }) { jit.thresholds.hot_loop } else { jit.thresholds.hot_call };
    // A generator's own entry only makes the generator.
    let has_work = region.label > 0 || !matches!(function.code.ops.get(1), Some(Op::CreateGenerator));
    // A recording is a run too, so it starts one early.
    if heat + 1 < hot || !has_work || site.tier() != Tier::Interpreting {
        return None;
    }
    if let Some(whole) = whole_function(vm, region, heat).filter(|_| jit.regions != Regions::Traces) {
        submit(vm, whole, None, Tier::Interpreting);
        whole.site().add_heat(runs as u32);
        return None;
    }
    if let Some(trace) = traces::choose(jit, region).filter(|_| has_feedback) {
        let is_due = heat + 1 >= hot << trace.aborts() && vm.has_stack_for_native_code();
        return is_due.then(|| traces::record_root(vm, jit, (region, trace), instr, frame));
    }
    if heat >= hot {
        submit(vm, region, None, Tier::Interpreting);
    }
    (site.tier() == Tier::Native).then(|| match instr.op {
        Op::Receive => calls::start_again(vm, instr, frame),
        _ => Next(Some(instr), frame),
    })
}

/// The function of a hot loop that only runs briefly in each of many calls. Compiling that serves both.
fn whole_function(vm: &Vm, region: RegionId, heat: usize) -> Option<RegionId> {
    let whole = Some(RegionId { label: 0, ..region }).filter(|whole| *whole != region && whole.is_function_entry())?;
    let calls = vm.cached(vm.body_of(region.function).instrs[0].cache).key;
    (calls >= MANY_CALLS && heat / calls < BRIEF_LOOP && whole.site().tier() != Tier::GivenUp).then_some(whole)
}

pub(super) fn submit(vm: &Vm, region: RegionId, trace: Option<&'static Trace>, from: Tier) {
    let site = region.site();
    let Some(jit) = vm.image.jit.as_ref().filter(|_| site.claim(from)) else { return };
    site.heat.store(0, Ordering::Relaxed);
    let runtime = Runtime {
        helpers: &super::helpers::HELPERS,
        enter_native: enter_native as *const () as usize,
        closure_class: vm.image.closure_class(),
        generator_class: vm.image.generator_class(),
        empty_array: Array::new().address(),
    };
    let counting_handler = plain_handler(region.function, vm.body_of(region.function), region.label as usize) as usize;
    if !jit.service.submit(Job { region, trace, runtime, counting_handler }) {
        site.set_tier(from);
    }
}

/// The handler of an op whose region takes over the frame.
pub(crate) fn enter_native(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let onward = Next::after(instr, frame);
    let next = if let Op::Receive = instr.op { control::generic(vm, instr, frame) } else { onward };
    let next = if next.is(onward) { control::polled(vm, instr, next) } else { next };
    if !next.is(onward) {
        return next;
    }
    take_over(vm, instr, onward).unwrap_or_else(|| {
        std::mem::forget(vm.result.replace(Value::NULL));
        Next(None, frame)
    })
}

/// Goes on with a generator, in native code if it has any. `None` if that has yielded again.
#[inline(always)]
pub(crate) fn resume_natively(vm: &mut Vm, start: Next) -> Option<Next> {
    start.0.map_or(Some(start), |resume| take_over(vm, resume, start))
}

/// Runs a region's native code if it can, and else gives `instead`. `None` if the frame has yielded.
#[inline(always)]
fn take_over(vm: &mut Vm, instr: &'static Instr, instead: Next) -> Option<Next> {
    let (code, frame) = (hathi_shared::swap::code_in(&instr.native), instead.1);
    if code == 0 || !vm.has_stack_for_native_code() {
        return Some(instead);
    }
    heap().vm = vm;
    // SAFETY: a worker stored this region's code, and the frame stands where the region starts.
    let next = unsafe { std::mem::transmute::<usize, FrameEntry>(code)(vm.state, frame.as_ptr()) };
    if next.frame.is_null() {
        vm.frame = frame.as_ptr();
        return vm.poll().is_err().then(|| unwind(vm, frame));
    }
    if next.instr.is_some() {
        vm.frame = next.frame;
    }
    // SAFETY: native code gives back a frame of the interpreter.
    Some(Next(next.instr, unsafe { FrameRef::new(next.frame) }))
}

/// Learns from an exit, and gives the trace that the interpreter should record the way on for, if any. It is about to run
/// the op, and so to see what the guard saw.
pub(super) fn note_exit(vm: &mut Vm, exit: &Snapshot) -> Option<&'static Trace> {
    let (jit, start, SavedFrame { function, feedback, label, .. }) =
        (vm.image.jit.as_ref()?, exit.region.site(), &*exit.frame);
    let site = &feedback.sites[*label as usize];
    let runs_destructors = exit.reason == ExitReason::Interrupt && !heap().doomed.is_empty();
    if !exit.reason.is_misprediction() && !runs_destructors && exit.reason != ExitReason::Forced {
        return None;
    }
    let count = exit.exits.fetch_add(1, Ordering::Relaxed).saturating_add(1);
    jit.service.note_exit(exit, count);
    if exit.reason == ExitReason::Forced {
        return None;
    }
    start.add_heat(EXIT_HEAT);
    let trace = feedback.callees.and(start.trace.get()).map(|trace| &**trace);
    let is_watched = !runs_destructors && count <= WATCHED_EXITS;
    if runs_destructors {
        site.result().note(Default::default(), Seen::DESTRUCTORS);
    } else if is_watched && trace.is_none() {
        profile::watch(function, site, *label);
    }
    let is_current = start.tier() == Tier::Native && start.compilations.load(Ordering::Relaxed) == exit.generation;
    if is_current && exit.generation < LAST_GENERATION && count > jit.thresholds.hot_exit * u32::from(exit.generation) {
        if !runs_destructors && site.changes.load(Ordering::Relaxed) == exit.changes {
            site.distrust.store(site.distrust.load(Ordering::Relaxed).saturating_add(1), Ordering::Relaxed);
        }
        submit(vm, exit.region, trace, Tier::Native);
    }
    trace.filter(|_| is_watched && vm.has_stack_for_native_code())
}

impl Vm {
    /// Has no more of a function's code compiled, in this request or any other.
    pub fn blacklist(&self, function: &'static Function) {
        if function.builtin.is_none() {
            let idle = profile::start(self, function, false).iter().filter(|site| site.claim(Tier::Interpreting));
            idle.for_each(|site| site.set_tier(Tier::GivenUp));
        }
    }

    /// The budget for native code and how much of it is taken, in bytes, unless the JIT is off.
    pub fn code_memory(&self) -> Option<(usize, usize)> {
        self.image.jit.as_ref().map(|jit| jit.service.code_memory())
    }
}
