//! Unwinding interpreter frames, to a `catch` or `finally` block or out of the entry frame.

use super::{Next, control};
use crate::heap::heap;
use crate::vm::{FATAL_LEVELS, FrameRef, Pending, chain};
use crate::{Value, Vm};
use hathi_shared::{Label, Op, Operand, Reg, RegionKind};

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

/// In PHP's order: the operands of the op that failed, the calls in preparation from the innermost, and then the rest.
fn free_temporaries(frame: FrameRef, first: Reg) {
    let (op, mut end) = (frame.instr().op, frame.function().code.registers);
    let free = |reg: u32| drop(frame.reg(Reg(reg)).take());
    let temporaries = first.0..end;
    if heap().state.has_destructors && temporaries.clone().any(|reg| frame.reg(Reg(reg)).tag().is_counted()) {
        op.for_each_operand(&mut |operand| match operand {
            Operand::Temp(reg) if reg >= first && !matches!(op, Op::Call { .. } | Op::New { .. }) => free(reg.0),
            _ => {}
        });
        for call in unfinished_calls(frame).take_while(|&call| call >= first) {
            (call.0 + 2..end).for_each(free);
            let (callee, this) = (frame.reg(call).take(), frame.reg(call.plus(1)).take());
            // An object whose constructor has not returned is never destructed.
            let is_unfinished = callee.as_function().is_some_and(|function| function.name.key == "__construct")
                && (this.refcount() == 1 || op.constructs());
            this.as_object().filter(|_| is_unfinished).inspect(|object| object.skip_destructor());
            end = call.0;
        }
    }
    temporaries.for_each(free);
}

/// Where the calls begin that the frame has started and that have not returned, the innermost first.
fn unfinished_calls(frame: FrameRef) -> impl Iterator<Item = Reg> {
    let code = frame.function().code;
    // A call encloses only what lies above it.
    let mut lowest = Reg(code.registers);
    // An interruption may follow a `New` that has done its work.
    let end = frame.label() + usize::from(matches!(frame.instr().op, Op::New { .. }));
    let steps = code.ops[..end].iter().rev().map_while(move |op| {
        let (call, starts) = match *op {
            _ if lowest == code.first_temp() => return None,
            Op::Loop { .. } | Op::Return { .. } => return None,
            Op::Call { call, .. } | Op::MakeCallable { call, .. } => (call, false),
            Op::InitFunction { call, .. }
            | Op::InitMethod { call, .. }
            | Op::InitStaticMethod { call, .. }
            | Op::InitDynamic { call, .. }
            | Op::InitParentHook { call, .. }
            | Op::New { call, .. } => (call, true),
            _ => return Some(None),
        };
        let is_unfinished = starts && call < lowest;
        lowest = lowest.min(call);
        Some(is_unfinished.then_some(call))
    });
    steps.flatten()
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
