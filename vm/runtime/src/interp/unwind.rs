//! Unwinding interpreter frames, to a `catch` or `finally` block or out of the entry frame.

use super::{Next, control};
use crate::vm::{FATAL_LEVELS, FrameRef, Pending, chain};
use crate::{Value, Vm};
use hathi_shared::{Label, Op, Reg, RegionKind};

#[cold]
pub(crate) fn unwind(vm: &mut Vm, mut frame: FrameRef) -> Next {
    loop {
        vm.frame = frame.as_ptr();
        if let Some(target) = find_handler(vm, frame) {
            return Next::at(frame, target);
        }
        free_temporaries(frame, frame.function().code.first_temp());
        match control::leave(vm, frame, Value::UNDEF) {
            Some((caller, _)) => frame = caller,
            None => return Next(None, frame),
        }
        run_destructors(vm);
    }
}

/// What they throw takes over from what is pending.
fn run_destructors(vm: &mut Vm) {
    _ = vm.poll();
}

fn free_temporaries(frame: FrameRef, first: Reg) {
    let mut constructs = false;
    for reg in first.0..frame.function().code.registers {
        let value = frame.reg(Reg(reg)).take();
        // An object whose constructor has not returned is never destructed.
        let is_unfinished = constructs && (value.refcount() == 1 || frame.instr().op.constructs());
        value.as_object().filter(|_| is_unfinished).inspect(|object| object.skip_destructor());
        constructs = value.as_function().is_some_and(|function| function.name.key == "__construct");
    }
}

fn find_handler(vm: &mut Vm, frame: FrameRef) -> Option<Label> {
    let label = frame.label() as Label;
    for region in frame.function().code.regions.iter().filter(|region| (region.start..region.end).contains(&label)) {
        match (region.kind, &vm.pending) {
            (RegionKind::Catch { target, exception: reg }, Pending::Exception(_))
            | (RegionKind::Finally { target, pending: reg }, Pending::Exception(_) | Pending::Close) => {
                free_temporaries(frame, reg);
                run_destructors(vm);
                match std::mem::take(&mut vm.pending) {
                    Pending::Exception(exception) => frame.put(reg, exception.into()),
                    Pending::Close => frame.put(reg, Value::TRUE),
                    other => {
                        vm.pending = other;
                        continue;
                    }
                }
                return Some(target);
            }
            (RegionKind::InFinally { pending }, Pending::Exception(exception)) => {
                frame.reg(pending).take().into_object().into_iter().for_each(|earlier| chain(exception, earlier));
            }
            // A `finally` block that ran for a destroyed generator hands on to the exception that an outer one holds.
            (RegionKind::InFinally { pending }, Pending::Close)
                if matches!(frame.instr().op, Op::EndFinally { .. }) =>
            {
                vm.pending = frame.reg(pending).take().into_object().map_or(Pending::Close, Pending::Exception);
            }
            (RegionKind::Silence { saved }, _) => vm.end_silence(frame.reg(saved)),
            _ => {}
        }
    }
    None
}

impl Vm {
    /// Restores the level from before `@`, unless the silenced code has set its own.
    pub(super) fn end_silence(&mut self, saved: &Value) {
        if let Some(saved) =
            saved.as_int().filter(|saved| self.errors.reporting & !FATAL_LEVELS == 0 && saved & !FATAL_LEVELS != 0)
        {
            self.errors.reporting = saved;
        }
    }
}
