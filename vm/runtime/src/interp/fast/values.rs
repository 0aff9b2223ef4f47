//! Ops that copy, test, build or step through values.
#![allow(unsafe_code)]

use super::{jump, put, word};
use crate::classes::generator;
use crate::interp::control::{generic, polled};
use crate::interp::execute::array_of;
use crate::interp::{Flow, Next, unwind};
use crate::vm::FrameRef;
use crate::{Name, Peek, Tag, Value, Vm};
use hathi_shared::{Instr, Op, Operand, RawValue};
use smallvec::SmallVec;

#[inline(always)]
fn produce(instr: &'static Instr, frame: FrameRef, value: Value) -> Next {
    put(instr, frame, value);
    Next::after(instr, frame)
}

pub fn free(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    word(instr, 0).release(frame);
    polled(vm, instr, Next::after(instr, frame))
}

pub fn unary(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let (&Op::Unary { op, .. }, Some(value)) = (instr.op, word(instr, 0).peek(frame)) else {
        return generic(vm, instr, frame);
    };
    let Some(result) = vm.quietly(|vm| vm.unary(op, value)) else { return generic(vm, instr, frame) };
    word(instr, 0).release(frame);
    polled(vm, instr, produce(instr, frame, result))
}

/// Consumes the first operand for its truth, unless asking may raise something.
#[inline(always)]
fn take_truth(instr: &Instr, frame: FrameRef) -> Option<bool> {
    let value = word(instr, 0).peek(frame).filter(|value| value.tag() != Tag::Float)?;
    let truth = value.is_truthy();
    word(instr, 0).release(frame);
    Some(truth)
}

pub fn not(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match take_truth(instr, frame) {
        Some(truth) => polled(vm, instr, produce(instr, frame, (!truth).into())),
        None => generic(vm, instr, frame),
    }
}

/// The second word is the truth that jumps.
#[inline(always)]
fn jump_if(instr: &'static Instr, frame: FrameRef, truth: bool) -> Next {
    if usize::from(truth) == instr.words[1] { jump(instr, frame) } else { Next::after(instr, frame) }
}

pub fn branch(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match take_truth(instr, frame) {
        Some(truth) => polled(vm, instr, jump_if(instr, frame, truth)),
        None => generic(vm, instr, frame),
    }
}

pub fn switch(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let Op::Switch { cases, default, .. } = instr.op else { return generic(vm, instr, frame) };
    match crate::interp::switch(word(instr, 0).get(frame).plain(), cases, *default) {
        Flow::Jump(label) => Next::at(frame, label),
        Flow::Next => Next::after(instr, frame),
    }
}

pub fn concat(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let Op::Concat { parts: operands, .. } = instr.op else { return generic(vm, instr, frame) };
    let mut parts = SmallVec::<[Peek; 8]>::new();
    operands.iter().for_each(|&operand| parts.push(frame.peek(operand).peek()));
    join(vm, instr, frame, operands, &parts)
}

/// The same for a known number of parts, whose loops unroll.
pub fn concat_few<const COUNT: usize>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let Op::Concat { parts, .. } = instr.op else { return generic(vm, instr, frame) };
    let Some(operands) = parts.first_chunk::<COUNT>() else { return generic(vm, instr, frame) };
    join(vm, instr, frame, operands, &std::array::from_fn::<_, COUNT, _>(|index| frame.peek(operands[index]).peek()))
}

#[inline(always)]
fn join(vm: &mut Vm, instr: &'static Instr, frame: FrameRef, operands: &[Operand], parts: &[Peek]) -> Next {
    let owned_first = match operands[0] {
        Operand::Temp(reg) => Some(frame.reg(reg)),
        _ => None,
    };
    let are_text = parts.iter().all(|part| matches!(part.tag(), Tag::Str | Tag::Int));
    let Some(text) = are_text.then(|| vm.join(parts, owned_first)).flatten() else { return generic(vm, instr, frame) };
    for operand in operands {
        if let &Operand::Temp(reg) = operand {
            drop(frame.reg(reg).take());
        }
    }
    polled(vm, instr, produce(instr, frame, text.into()))
}

pub fn new_array(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match instr.op {
        Op::NewArray { items, shape, .. } if items.iter().all(|&item| !frame.peek(item).is_undef()) => {
            let take = |item: &Operand| {
                if let Operand::Temp(reg) = *item { frame.reg(reg).take() } else { frame.peek(*item).clone() }
            };
            produce(instr, frame, array_of(frame, *shape, items.iter().map(take)).into())
        }
        _ => generic(vm, instr, frame),
    }
}

pub fn start_iteration(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    if word(instr, 0).get(frame).plain().tag() != Tag::Array {
        return generic(vm, instr, frame);
    }
    let array = word(instr, 0).take(frame);
    std::mem::forget(frame.at(instr.dst as usize + size_of::<RawValue>()).replace(0.into()));
    produce(instr, frame, array)
}

/// A generator's next value. The words are the offsets of the iterator and of the key, if that is wanted.
pub fn iterate(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let (subject, progress) = (frame.at(instr.words[0]), frame.at(instr.words[0] + size_of::<RawValue>()));
    let Some((generator, has_started)) = subject.as_object().and_then(generator::of).zip(progress.as_bool()) else {
        return generic(vm, instr, frame);
    };
    frame.stand_at(instr);
    progress.replace(Value::TRUE);
    let next = match generator.step(vm, has_started) {
        Ok(Some((key, value))) => {
            if instr.words[1] != 0 {
                std::mem::forget(frame.at(instr.words[1]).replace(key.clone()));
            }
            produce(instr, frame, value.plain().clone())
        }
        Ok(None) => jump(instr, frame),
        Err(_) => return unwind(vm, frame),
    };
    polled(vm, instr, next)
}

/// The second word is the class's key.
pub fn instance_of(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let Some(value) = word(instr, 0).peek(frame) else { return generic(vm, instr, frame) };
    // SAFETY: the decoder took the word from a name.
    let key = unsafe { Name::from_header(instr.words[1] as *const _) };
    let truth = value.as_object().is_some_and(|object| vm.is_instance(object.class(), key));
    word(instr, 0).release(frame);
    polled(vm, instr, produce(instr, frame, truth.into()))
}
