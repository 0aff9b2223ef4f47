//! The handlers that every op can use, and those of the ops that change frames.

use super::{Flow, Handler, Next, calls, execute, profile, receive, unwind};
use crate::classes::generator;
use crate::jit::count_heat;
use crate::vm::FrameRef;
use crate::{Level, Res, Tag, Value, Vm};
use hathi_shared::abi::FrameFlags;
use hathi_shared::{CodeFlags, Instr, Op, Operand, Reg};

/// The handler that does all of an op, and nothing but that op.
pub(crate) fn complete_handler(op: &Op) -> Handler {
    match op {
        Op::Receive => receive,
        Op::Loop { .. } | Op::Resume => region_head,
        Op::Call { .. } => calls::call,
        Op::Return { .. } => give_back,
        Op::CreateGenerator | Op::Yield { .. } | Op::YieldFrom { .. } => suspend,
        _ => generic,
    }
}

#[inline(never)]
pub(crate) fn generic(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    frame.stand_at(instr);
    match execute(vm, instr, frame).and_then(|flow| vm.poll().map(|()| flow)) {
        Ok(Flow::Next) => Next::after(instr, frame),
        Ok(Flow::Jump(label)) => Next::at(frame, label),
        Err(_) => unwind(vm, frame),
    }
}

/// The handler of a `Loop` or a `Resume`.
fn region_head(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    count_heat(vm, instr, frame).unwrap_or_else(|| pass(vm, instr, frame))
}

#[inline(always)]
pub(super) fn pass(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    polled(vm, instr, Next::after(instr, frame))
}

fn receive(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    if let Some(next) = count_heat(vm, instr, frame) {
        return next;
    }
    profile::note_entry(frame);
    receive_arguments(vm, instr, frame)
}

#[inline(always)]
pub(super) fn receive_arguments(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    if receive::needs_no_checks(vm, instr, frame) {
        receive::copy_captures(frame);
    } else if vm.receive(frame).is_err() {
        return unwind(vm, frame);
    }
    pass(vm, instr, frame)
}

/// Goes on to `next` after an op that may have queued a destructor.
#[inline(always)]
pub(crate) fn polled(vm: &mut Vm, instr: &'static Instr, next: Next) -> Next {
    if vm.is_interrupted() { interrupted(vm, instr, next) } else { next }
}

#[cold]
fn interrupted(vm: &mut Vm, instr: &'static Instr, next: Next) -> Next {
    next.1.stand_at(instr);
    if vm.handle_interrupt().is_ok() { next } else { unwind(vm, next.1) }
}

/// Releases a frame's locals and takes it off the call stack. Its temporaries are dead. Returns the caller, unless it
/// was an entry frame.
#[inline(always)]
pub(super) fn leave(vm: &mut Vm, frame: FrameRef, result: Value) -> Option<(FrameRef, Value)> {
    let flags = frame.head().flags;
    if flags.contains(FrameFlags::ATTACHED) {
        vm.detach(frame);
    }
    vm.frame = frame.head().prev;
    if flags.contains(FrameFlags::GENERATOR) {
        vm.result = if result.is_undef() { Value::UNDEF } else { Value::NULL };
        generator::running(frame).finish(result);
        return None;
    }
    for reg in Reg::ARGUMENTS.0..frame.function().shape.first_temp.0 {
        if frame.reg(Reg(reg)).tag().is_counted() {
            drop(frame.reg(Reg(reg)).take());
        }
    }
    vm.stack.pop(frame.as_ptr());
    if flags.contains(FrameFlags::ENTRY) {
        std::mem::forget(vm.result.replace(result));
        return None;
    }
    Some((vm.innermost_frame(), result))
}

#[inline(always)]
pub(crate) fn return_value(vm: &mut Vm, frame: FrameRef, value: Value) -> Next {
    match leave(vm, frame, value) {
        Some((caller, value)) => calls::complete(vm, caller.instr(), caller, value),
        None => Next(None, frame),
    }
}

/// The operand of `return` or `yield`, as a reference if the function gives those.
fn outgoing(vm: &mut Vm, frame: FrameRef, operand: Operand, how: &str) -> Res {
    let code = frame.function().code;
    let mut value = vm.take_with_ref(frame, operand)?;
    if !code.flags.contains(CodeFlags::RETURNS_REF) || how == "returned" && code.flags.contains(CodeFlags::GENERATOR) {
        return Ok(value.into_plain());
    }
    if value.tag() != Tag::Ref {
        vm.raise(Level::Notice, format_args!("Only variable references should be {how} by reference"))?;
    }
    Ok(value.make_ref().into())
}

pub(super) fn give_back(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    frame.stand_at(instr);
    let Op::Return { value } = *instr.op else { unreachable!("the handler belongs to this op") };
    match outgoing(vm, frame, value, "returned") {
        Ok(value) => return_value(vm, frame, value),
        Err(_) => unwind(vm, frame),
    }
}

fn suspend(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    frame.stand_at(instr);
    if let Op::CreateGenerator = instr.op {
        let generator = generator::create(vm, frame);
        return return_value(vm, frame, generator.into());
    }
    if hand_over(vm, instr, frame).is_err() {
        return unwind(vm, frame);
    }
    instr.op.results()[0].inspect(|&dst| frame.put(dst, Value::NULL));
    vm.result = Value::NULL;
    Next(None, frame)
}

fn hand_over(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Res<()> {
    let is_closing = generator::running(frame).is_closing();
    match *instr.op {
        Op::YieldFrom { .. } if is_closing => Err(vm.error("Cannot use \"yield from\" in a force-closed generator")),
        Op::YieldFrom { source, .. } => {
            let source = vm.take(frame, source)?;
            generator::running(frame).delegate_to(vm, source)
        }
        _ if is_closing => Err(vm.error("Cannot yield from finally in a force-closed generator")),
        Op::Yield { key, value, .. } => {
            let value = value.map(|value| outgoing(vm, frame, value, "yielded")).transpose()?.unwrap_or_default();
            let key = key.map(|key| vm.take(frame, key)).transpose()?;
            let head = generator::head_of(frame);
            let key = key.unwrap_or_else(|| head.next_key.into());
            if let Some(index) = key.as_int() {
                head.next_key = head.next_key.max(index.wrapping_add(1));
            }
            drop((head.value.replace(value), head.key.replace(key)));
            vm.poll()
        }
        _ => unreachable!("the handler belongs to these ops"),
    }
}
