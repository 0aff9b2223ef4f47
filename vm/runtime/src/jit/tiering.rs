//! Moving a region from the interpreter to native code, and on to better native code.
#![allow(unsafe_code)]

use crate::heap::heap;
use crate::interp::{Next, control, profile, unwind};
use crate::vm::FrameRef;
use crate::{Array, Value, Vm};
use hathi_shared::abi::FrameEntry;
use hathi_shared::feedback::{Seen, Site, Tier};
use hathi_shared::job::{Job, RegionId, Runtime};
use hathi_shared::snapshot::{ExitReason, Snapshot};
use hathi_shared::{Function, Instr, Label, Op};
use std::sync::atomic::Ordering;

/// After this many compilations a region stays as it is. The compiler has stopped speculating by then.
const LAST_GENERATION: u8 = 24;

/// Counts a run of an op that starts a region. True if the region has turned native meanwhile.
#[inline(always)]
pub(crate) fn count_heat(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> bool {
    // SAFETY: the op's slot lies inside the cache.
    let counter = unsafe { &mut (*vm.cache_entry(instr.cache)).key };
    *counter += 1;
    *counter & vm.heat_mask == 0 && consider(vm, instr, frame.function(), *counter)
}

#[cold]
fn consider(vm: &mut Vm, instr: &'static Instr, function: &'static Function, heat: usize) -> bool {
    let Some(thresholds) = vm.image.jit.as_ref().map(|jit| jit.thresholds) else { return false };
    if heat < thresholds.warm {
        return false;
    }
    let label = vm.body_of(function).label_of(instr);
    let site = &profile::start(vm, function, thresholds.hot_call > 1)[label as usize];
    let hot = if matches!(instr.op, Op::Loop { .. }) { thresholds.hot_loop } else { thresholds.hot_call };
    // A generator's own entry only makes the generator.
    let has_work = label > 0 || !matches!(function.code.ops.get(1), Some(Op::CreateGenerator));
    if heat >= hot && has_work && site.tier() == Tier::Interpreting {
        submit(vm, RegionId { function, label }, site, Tier::Interpreting, heat);
        return site.tier() == Tier::Native;
    }
    false
}

fn submit(vm: &Vm, region: RegionId, site: &Site, from: Tier, heat: usize) {
    let Some(jit) = vm.image.jit.as_ref().filter(|_| site.claim(from)) else { return };
    let runtime = Runtime {
        helpers: &super::helpers::HELPERS,
        enter_native: enter_native as *const () as usize,
        closure_class: vm.image.closure_class(),
        generator_class: vm.image.generator_class(),
        empty_array: Array::new().address(),
    };
    if !jit.service.submit(Job { region, runtime, heat: heat as u64 }) {
        site.set_tier(from);
    }
}

/// The handler of an op whose region takes over the frame.
pub(crate) fn enter_native(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let onward = Next::after(instr, frame);
    let next = if let Op::Receive = instr.op { control::generic(vm, instr, frame) } else { onward };
    let next = if next.is(onward) { control::polled(vm, instr, next) } else { next };
    let function = frame.function();
    let Some(sites) = function.sites().filter(|_| next.is(onward) && vm.has_stack_for_native_code()) else {
        return next;
    };
    let code = sites[vm.body_of(function).label_of(instr) as usize].native.load(Ordering::Acquire);
    if code == 0 {
        return next;
    }
    heap().vm = vm;
    // SAFETY: a worker stored this region's code, and the frame stands where the region starts.
    let next = unsafe { std::mem::transmute::<usize, FrameEntry>(code)(vm.state, frame.as_ptr()) };
    if next.frame.is_null() {
        vm.frame = frame.as_ptr();
        if vm.poll().is_err() {
            return unwind(vm, frame);
        }
        std::mem::forget(vm.result.replace(Value::NULL));
        return Next(None, frame);
    }
    if next.instr.is_some() {
        vm.frame = next.frame;
    }
    // SAFETY: native code gives back a frame of the interpreter.
    Next(next.instr, unsafe { FrameRef::new(next.frame) })
}

/// Learns from an exit. The interpreter is about to run the op, and so to see what the guard saw.
pub(super) fn note_exit(vm: &mut Vm, exit: &Snapshot) {
    let (function, label): (_, Label) = (exit.frame.function, exit.frame.label);
    let (Some(jit), Some(sites), Some(region_sites)) = (&vm.image.jit, function.sites(), exit.region.function.sites())
    else {
        return;
    };
    let site = &sites[label as usize];
    let runs_destructors = exit.reason == ExitReason::Interrupt && !heap().doomed.is_empty();
    if !exit.reason.is_misprediction() && !runs_destructors && exit.reason != ExitReason::Forced {
        return;
    }
    let count = exit.exits.fetch_add(1, Ordering::Relaxed).saturating_add(1);
    jit.service.note_exit(exit, count);
    let start = &region_sites[exit.region.label as usize];
    let is_current = start.tier() == Tier::Native && start.compilations.load(Ordering::Relaxed) == exit.generation;
    if exit.reason == ExitReason::Forced || !is_current || exit.generation >= LAST_GENERATION {
        return;
    }
    if runs_destructors {
        site.result().note(Default::default(), Seen::DESTRUCTORS);
    } else {
        profile::watch(vm.body_of(function), site, label);
    }
    if count > jit.thresholds.hot_exit * u32::from(exit.generation) {
        if !runs_destructors && site.changes.load(Ordering::Relaxed) == exit.changes {
            site.distrust.store(1, Ordering::Relaxed);
        }
        submit(vm, exit.region, start, Tier::Native, count as usize);
    }
}
