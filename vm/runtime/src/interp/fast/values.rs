//! Ops that copy, test, build or step through values.
#![allow(unsafe_code)]

use super::{jump, put, word};
use crate::interp::Next;
use crate::interp::control::{generic, polled};
use crate::vm::FrameRef;
use crate::{Array, Name, Peek, Tag, Value, Vm};
use hathi_shared::{Instr, Op, Operand, RawValue};
use smallvec::SmallVec;

#[inline(always)]
fn produce(instr: &'static Instr, frame: FrameRef, value: Value) -> Next {
    put(instr, frame, value);
    Next::after(instr, frame)
}

pub fn copy(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match word(instr, 0).peek(frame) {
        Some(_) => produce(instr, frame, word(instr, 0).take(frame)),
        None => generic(vm, instr, frame),
    }
}

pub fn free(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    word(instr, 0).release(frame);
    polled(vm, instr, Next::after(instr, frame))
}

pub fn to_text(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match word(instr, 0).get(frame).plain().tag() {
        Tag::Str | Tag::Int => produce(instr, frame, word(instr, 0).take(frame)),
        _ => generic(vm, instr, frame),
    }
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
    if let Some(truth) = word(instr, 0).get(frame).as_bool() {
        return jump_if(instr, frame, truth);
    }
    match take_truth(instr, frame) {
        Some(truth) => polled(vm, instr, jump_if(instr, frame, truth)),
        None => generic(vm, instr, frame),
    }
}

pub fn branch_null(_: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    jump_if(instr, frame, word(instr, 0).get(frame).plain().is_null())
}

pub fn concat(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let Op::Concat { parts: operands, .. } = instr.op else { return generic(vm, instr, frame) };
    let parts: SmallVec<[Peek; 8]> = operands.iter().map(|&operand| frame.peek(operand).peek()).collect();
    let owned_first = match operands[0] {
        Operand::Temp(reg) => Some(frame.reg(reg)),
        _ => None,
    };
    let are_text = parts.iter().all(|part| matches!(part.tag(), Tag::Str | Tag::Int));
    let Some(text) = are_text.then(|| vm.join(&parts, owned_first)).flatten() else { return generic(vm, instr, frame) };
    for operand in operands {
        if let &Operand::Temp(reg) = operand {
            drop(frame.reg(reg).take());
        }
    }
    polled(vm, instr, produce(instr, frame, text.into()))
}

pub fn new_list(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match instr.op {
        Op::NewArray { items, .. } if items.iter().all(|&item| !frame.peek(item).is_undef()) => {
            let take = |item: &Operand| {
                if let Operand::Temp(reg) = *item { frame.reg(reg).take() } else { frame.peek(*item).clone() }
            };
            produce(instr, frame, items.iter().map(take).collect::<Array>().into())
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

/// The words are the offsets of the iterator and of the key, if that is wanted.
pub fn iterate(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let (subject, progress) = (frame.at(instr.words[0]), frame.at(instr.words[0] + size_of::<RawValue>()));
    let Some((array, next)) = subject.as_array().zip(progress.as_int()) else { return generic(vm, instr, frame) };
    let Some(position) = array.position_from(next as usize) else { return jump(instr, frame) };
    std::mem::forget(progress.replace((position + 1).into()));
    if instr.words[1] != 0 {
        std::mem::forget(frame.at(instr.words[1]).replace(array.key_at(position).into()));
    }
    produce(instr, frame, array.value_at(position).map(Peek::plain).into())
}

pub fn constant(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match vm.kept_value(instr.cache) {
        Some(value) => produce(instr, frame, value),
        None => generic(vm, instr, frame),
    }
}

/// The site names only one class.
pub fn class_constant(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    // SAFETY: the slot holds zero or the address of a kept value.
    match unsafe { (vm.cached(instr.cache.plus(1)).value as *const Value).as_ref() } {
        Some(value) => produce(instr, frame, value.clone()),
        None => generic(vm, instr, frame),
    }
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
