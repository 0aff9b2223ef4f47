//! The ops on places, for each shape of [`Path`].

use super::paths::{Long, Path, Spot, bound_global};
use super::{put, word};
use crate::interp::Next;
use crate::interp::control::{generic, polled};
use crate::ops::{TypeScope, number_op};
use crate::vm::FrameRef;
use crate::{Callable, Tag, Value, Vm};
use hathi_shared::{BinaryOp, Instr, Op, Property};

/// Ends an op whose result, if it has one, is written last since it may share a temporary with an operand.
#[inline(always)]
fn finish<P: Path>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef, result: Option<Value>) -> Next {
    P::release(instr, frame);
    result.into_iter().for_each(|result| put(instr, frame, result));
    polled(vm, instr, Next::after(instr, frame))
}

/// The last word says whether this is destructuring, which does not read strings.
pub fn fetch<P: Path, const QUIET: bool>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match P::read(vm, instr, frame, instr.words[2] == 0) {
        Some(value) if !value.is_undef() => finish::<P>(vm, instr, frame, Some(value.owned())),
        Some(_) if QUIET => finish::<P>(vm, instr, frame, Some(Value::NULL)),
        _ => generic(vm, instr, frame),
    }
}

pub fn isset<P: Path>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match P::read(vm, instr, frame, true) {
        Some(value) => finish::<P>(vm, instr, frame, Some((!value.is_null()).into())),
        None => generic(vm, instr, frame),
    }
}

/// The last word is the offset of the callee.
pub fn send<P: Path>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let by_value = Callable::function_of(frame.at(instr.words[2])).is_some_and(|function| !function.takes_refs);
    match P::read(vm, instr, frame, true) {
        Some(value) if by_value && !value.is_undef() => finish::<P>(vm, instr, frame, Some(value.owned())),
        _ => generic(vm, instr, frame),
    }
}

/// The words are the offset of the local, the argument's position, and the offset of the callee.
pub fn send_local(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let local = frame.at(instr.words[0]);
    let value = match Callable::function_of(frame.at(instr.words[2])) {
        Some(function) if function.takes_by_ref(instr.words[1]) => local.make_ref().into(),
        Some(_) if !local.is_undef() => local.plain().clone(),
        _ => return generic(vm, instr, frame),
    };
    put(instr, frame, value);
    Next::after(instr, frame)
}

/// The variable behind any reference, if it may take the value as it is.
#[inline(always)]
fn admitting<'a>(vm: &Vm, slot: &'a mut Value, property: Option<&Property>, value: &Value) -> Option<&'a mut Value> {
    if let Some(reference) = slot.as_reference() {
        return (!reference.is_typed()).then(|| slot.plain_mut());
    }
    let fits = |property: &Property| {
        let scope = TypeScope { scope: Some(property.class), called: None };
        property.ty().is_none_or(|ty| vm.has_type(value, ty, scope))
    };
    property.is_none_or(fits).then_some(slot)
}

/// Gives the value back if the complete handler must store it.
#[inline(always)]
fn store(vm: &Vm, spot: Option<Spot>, value: Value) -> Result<(), Value> {
    match spot {
        Some(Spot::Variable(slot, property)) => match admitting(vm, slot, property, &value) {
            Some(slot) => drop(slot.replace(value)),
            None => return Err(value),
        },
        Some(Spot::Element(array, None)) if array.next_key().is_some() => _ = array.push(value),
        Some(Spot::Element(array, Some(key))) => match array.position_of(key) {
            Some(position) if array.value_at(position).is_some_and(|old| old.tag() == Tag::Ref) => return Err(value),
            Some(position) => array.set_at(position, value),
            None => _ = array.add(key, value),
        },
        _ => return Err(value),
    }
    Ok(())
}

pub fn assign<P: Path>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let operand = word(instr, 2);
    if operand.peek(frame).is_none() {
        return generic(vm, instr, frame);
    }
    // Taken before the walk, so that an array which goes into itself is shared by then.
    let value = operand.take(frame);
    let result = (instr.dst != 0).then(|| value.clone());
    let spot = P::spot(vm, instr, frame);
    match store(vm, spot, value) {
        Ok(()) => finish::<P>(vm, instr, frame, result),
        Err(value) => {
            drop(result);
            operand.put_back(frame, value);
            generic(vm, instr, frame)
        }
    }
}

/// A static property's type admits a value with the tag of the one that it holds, unless those are objects.
pub fn assign_static(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let (operand, slot) = (word(instr, 2), instr.op.place().and_then(|place| Long::base(vm, instr, frame, place)));
    match slot.zip(operand.peek(frame)) {
        Some((slot, value)) if slot.tag() == value.tag() && !matches!(slot.tag(), Tag::Object | Tag::Ref) => {
            drop(slot.replace(operand.take(frame)));
            polled(vm, instr, Next::after(instr, frame))
        }
        _ => generic(vm, instr, frame),
    }
}

/// Replaces a number with one of the same type, and gives both.
#[inline(always)]
fn update(spot: Spot, compute: impl FnOnce(&Value) -> Option<Value>) -> Option<[Value; 2]> {
    let compute = |old: &Value| compute(old).filter(|new| new.tag() == old.tag()).map(|new| [old.clone(), new]);
    match spot {
        Spot::Variable(slot, _) => {
            let slot = slot.plain_mut();
            compute(slot).inspect(|[_, new]| std::mem::forget(slot.replace(new.clone())))
        }
        Spot::Element(array, key) => {
            let position = array.position_of(key?)?;
            compute(&*array.value_at(position)?).inspect(|[_, new]| array.set_at(position, new.clone()))
        }
    }
}

pub fn modify<P: Path>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let (&Op::Modify { op, .. }, operand) = (instr.op, word(instr, 2).get(frame).plain().peek()) else {
        return generic(vm, instr, frame);
    };
    match P::spot(vm, instr, frame).and_then(|spot| update(spot, |old| number_op(op, old, &operand))) {
        Some([_, new]) => finish::<P>(vm, instr, frame, (instr.dst != 0).then_some(new)),
        None => generic(vm, instr, frame),
    }
}

/// The last word says whether the old value is the result.
pub fn count<P: Path, const STEP: i64>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match P::spot(vm, instr, frame).and_then(|spot| update(spot, |old| number_op(BinaryOp::Add, old, &STEP.into()))) {
        Some([old, new]) => {
            finish::<P>(vm, instr, frame, (instr.dst != 0).then_some(if instr.words[2] == 0 { new } else { old }))
        }
        None => generic(vm, instr, frame),
    }
}

pub fn append<P: Path>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let part = word(instr, 2).get(frame).plain().as_str().cloned();
    if let (Some(Spot::Variable(slot, _)), Some(part)) = (P::spot(vm, instr, frame), part)
        && let Some(text) = slot.plain_mut().as_str_mut()
        && vm.has_room_for(part.len() + if text.is_unique() { 0 } else { text.len() })
    {
        text.push(&part);
        word(instr, 2).release(frame);
        return finish::<P>(vm, instr, frame, None);
    }
    generic(vm, instr, frame)
}

pub fn make_ref<P: Path>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let reference = match P::spot(vm, instr, frame) {
        Some(Spot::Variable(slot, property)) if property.is_none_or(|property| property.ty().is_none()) => {
            slot.make_ref()
        }
        Some(Spot::Element(array, Some(key))) => array.slot(key).make_ref(),
        _ => return generic(vm, instr, frame),
    };
    finish::<P>(vm, instr, frame, Some(reference.into()))
}

pub fn make_global_ref(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let Some(slot) = bound_global(vm, instr) else { return generic(vm, instr, frame) };
    put(instr, frame, slot.make_ref().into());
    Next::after(instr, frame)
}

/// The words are the local and the source.
pub fn bind_local(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    if word(instr, 1).get(frame).tag() != Tag::Ref {
        return generic(vm, instr, frame);
    }
    drop(word(instr, 0).get(frame).replace(word(instr, 1).get(frame).take()));
    polled(vm, instr, Next::after(instr, frame))
}

pub fn unset<P: Path>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match P::spot(vm, instr, frame) {
        Some(Spot::Variable(slot, None)) => drop(slot.take()),
        Some(Spot::Element(array, Some(key))) => drop(array.remove(key)),
        _ => return generic(vm, instr, frame),
    }
    finish::<P>(vm, instr, frame, None)
}
