//! Places of up to two steps from a register.
//!
//! The first word is the base, with the offset of an inner key in its upper half. The second is the last key.

use super::*;
use crate::interp::fast::numbers::operator;
use crate::interp::fast::paths::{Spot, cached_slot, property_spot};
use crate::ops::{byte_at, number_op};
use crate::{Array, Callable, Peek};

/// The kinds of step. An element's is the kind of its key.
const NONE: usize = 4;
const PROPERTY: usize = 5;
const APPEND: usize = 6;

/// What is done with the value that is read.
const FETCH: u8 = 0;
const QUIET: u8 = 1;
const ISSET: u8 = 2;
const SEND: u8 = 3;

#[inline(always)]
fn base<const BASE: usize>(instr: &Instr, frame: FrameRef) -> &'static mut Value {
    frame.at(instr.words[0] as u32 as usize - BASE)
}

/// It needs no release.
#[inline(always)]
fn inner_key(instr: &Instr, frame: FrameRef) -> Option<&'static Value> {
    Some(&*frame.at(instr.words[0] >> u32::BITS)).filter(|key| key.tag() == Tag::Int)
}

/// It needs no release.
#[inline(always)]
fn last_key<const LAST: usize>(instr: &Instr, frame: FrameRef) -> Option<&'static Value> {
    Some(peek::<LAST>(instr, 1, frame)).filter(|key| LAST != TEMP || key.refcount() == 0)
}

/// The cache of a place's last step.
#[inline(always)]
fn last_cache<const INNER: usize>(instr: &Instr) -> CacheSlot {
    instr.cache.plus(if INNER == NONE { 1 } else { 2 })
}

/// `Undef` if it is missing.
#[inline(always)]
fn element(container: &Value, key: &Value) -> Option<RawValue> {
    if let Some(array) = container.as_array() {
        return Some(array.get_quickly(key)?.map_or(RawValue::UNDEF, |value| value.plain().raw()));
    }
    std::hint::cold_path();
    Some(Value::from(Name::of_byte_if_ready(byte_at(container.as_str()?, key.as_int()?)?)?).into_raw())
}

#[inline(always)]
fn property(vm: &Vm, cache: CacheSlot, container: &Value) -> Option<RawValue> {
    Some(cached_slot(vm, cache, container.as_object()?)?.0.plain().raw()).filter(|value| value.tag != Tag::Undef)
}

handler! {
    /// To send, the last word is the offset of the callee.
    fn read<const USE: u8, const BASE: usize, const INNER: usize, const LAST: usize>(vm, instr, frame) {
        if USE == SEND && Callable::function_of(frame.at(instr.words[2]))?.takes_refs {
            return None;
        }
        // SAFETY: the base keeps each value alive, since releasing it frees nothing.
        let lasting = |raw| unsafe { Peek::new(raw) };
        let start = base::<BASE>(instr, frame).plain();
        let container = lasting(match INNER {
            NONE => start.raw(),
            PROPERTY => property(vm, instr.cache.plus(1), start)?,
            _ => element(start, inner_key(instr, frame)?)?,
        });
        let value = lasting(match LAST {
            NONE => container.raw(),
            PROPERTY => property(vm, last_cache::<INNER>(instr), &container)?,
            _ => element(&container, last_key::<LAST>(instr, frame)?)?,
        });
        let is_missing = value.is_undef();
        if is_missing && matches!(USE, FETCH | SEND) || BASE == TEMP && !base::<BASE>(instr, frame).release_if_shared() {
            return None;
        }
        produce(instr, frame, match USE {
            ISSET => (!value.is_null()).into(),
            _ if is_missing => Value::NULL,
            _ => value.owned(),
        })
    }
}

/// What the last step goes into, through any reference.
#[inline(always)]
fn container<const INNER: usize>(vm: &Vm, instr: &Instr, frame: FrameRef) -> Option<&'static mut Value> {
    let start = base::<LOCAL>(instr, frame).plain_mut();
    let slot = match INNER {
        NONE => return Some(start),
        PROPERTY => {
            Some(cached_slot(vm, instr.cache.plus(1), start.as_object()?)?).filter(|slot| !slot.1.is_readonly())?.0
        }
        _ => start.as_array_mut()?.unshared_values()?.get_mut(inner_key(instr, frame)?.as_int()? as usize)?,
    };
    Some(slot.plain_mut())
}

/// What a place holds: a number of a typed list, or a value with the types that it may take.
enum Cell {
    Number(&'static mut u64, Tag),
    Value(&'static mut Value, TypeMask),
}

#[inline(always)]
fn cell<const INNER: usize, const LAST: usize>(vm: &Vm, instr: &Instr, frame: FrameRef) -> Option<Cell> {
    if LAST == NONE {
        return Some(Cell::Value(base::<LOCAL>(instr, frame), TypeMask::all()));
    }
    let container = container::<INNER>(vm, instr, frame).filter(|_| LAST != APPEND)?;
    if LAST == PROPERTY {
        let Spot::Variable(slot, Some(property)) = property_spot(vm, last_cache::<INNER>(instr), container)? else {
            return None;
        };
        return Some(Cell::Value(slot, property.ty().map_or(TypeMask::all(), |ty| ty.mask)));
    }
    let (array, key) = (container.as_array_mut()?, last_key::<LAST>(instr, frame)?);
    let tag = match array.kind() {
        layout::ArrayKind::Ints => Tag::Int,
        layout::ArrayKind::Floats => Tag::Float,
        _ => return Some(Cell::Value(array.slot_quickly(key)?, TypeMask::all())),
    };
    Some(Cell::Number(array.unshared_numbers()?.get_mut(key.as_int()? as usize)?, tag))
}

/// The list whose next element the place names, if it has room for the value.
#[inline(always)]
fn list_ending_at<const INNER: usize, const LAST: usize>(
    vm: &Vm,
    instr: &Instr,
    frame: FrameRef,
    value: &Value,
) -> Option<&'static mut Array> {
    let container = container::<INNER>(vm, instr, frame).filter(|_| !matches!(LAST, NONE | PROPERTY))?;
    let list = container.as_array_mut().filter(|array| array.has_room_for(value))?;
    (LAST == APPEND || last_key::<LAST>(instr, frame)?.as_int()? == list.end() as i64).then_some(list)
}

handler! {
    /// The last word is the value.
    fn assign<const INNER: usize, const LAST: usize, const VALUE: usize>(vm, instr, frame) {
        // An array that may go into itself has to be counted before the walk.
        let value = peek::<VALUE>(instr, 2, frame);
        if !is_plain::<VALUE>(value) || VALUE == LOCAL && !matches!(LAST, NONE | PROPERTY) && value.tag() == Tag::Array {
            return None;
        }
        match cell::<INNER, LAST>(vm, instr, frame) {
            None => list_ending_at::<INNER, LAST>(vm, instr, frame, value)?.append_in_place(take::<VALUE>(instr, 2, frame)),
            Some(Cell::Number(number, tag)) => *number = (value.tag() == tag).then_some(value.raw().bits)?,
            Some(Cell::Value(slot, types)) => {
                (types.has(value.tag()) && slot.tag() != Tag::Ref && slot.refcount() != 1).then_some(())?;
                let mut old = std::mem::ManuallyDrop::new(slot.replace(take::<VALUE>(instr, 2, frame)));
                old.release_if_shared();
            }
        }
        Some(Next::after(instr, frame))
    }
}

/// Replaces a number with one of the same type, and gives both.
#[inline(always)]
fn update(cell: Cell, op: BinaryOp, operand: &Value) -> Option<[Value; 2]> {
    let (bits, tag) = match cell {
        Cell::Number(bits, tag) => (bits, tag),
        Cell::Value(slot, _) => slot.plain_mut().number_bits()?,
    };
    // SAFETY: numbers are not counted.
    let number = |bits| unsafe { Value::from_raw(RawValue { bits, tag }) };
    let new = number_op(op, &number(*bits), operand)?.into_raw();
    (new.tag == tag).then(|| [number(std::mem::replace(bits, new.bits)), number(new.bits)])
}

handler! {
    /// The last word is the operand, whose kind is not worth another version.
    fn modify<const OP: u8, const INNER: usize, const LAST: usize>(vm, instr, frame) {
        let operand = crate::interp::fast::word(instr, 2).get(frame);
        std::mem::forget(update(cell::<INNER, LAST>(vm, instr, frame)?, const { operator(OP) }, operand)?);
        Some(Next::after(instr, frame))
    }
}

handler! {
    /// The last word says whether the old value is the result.
    fn count<const STEP: i64, const INNER: usize, const LAST: usize>(vm, instr, frame) {
        let both = std::mem::ManuallyDrop::new(update(cell::<INNER, LAST>(vm, instr, frame)?, BinaryOp::Add, &STEP.into())?);
        if instr.dst == 0 {
            return Some(Next::after(instr, frame));
        }
        produce(instr, frame, if instr.words[2] == 0 { both[1].clone() } else { both[0].clone() })
    }
}

handler! {
    /// The words are the offset of the local, the argument's position, and the offset of the callee.
    fn send_local(_vm, instr, frame) {
        let (local, function) = (frame.at(instr.words[0]), Callable::function_of(frame.at(instr.words[2]))?);
        if function.takes_refs && function.takes_by_ref(instr.words[1]) {
            return produce(instr, frame, local.as_reference()?.into());
        }
        (!local.is_undef()).then_some(())?;
        produce(instr, frame, local.plain().clone())
    }
}

fn kind_of(step: Option<&Step>) -> Option<usize> {
    Some(match step {
        None => NONE,
        Some(Step::Prop(Operand::Const(_))) => PROPERTY,
        Some(Step::Prop(_)) => return None,
        Some(Step::Append) => APPEND,
        Some(Step::Dim(Operand::Const(_))) => CONSTANT,
        Some(Step::Dim(Operand::Var(_))) => LOCAL,
        Some(Step::Dim(Operand::Temp(_))) => TEMP,
    })
}

pub fn decode(op: &Op, words: &mut [usize; 3]) -> Option<Handler> {
    let place = op.place().filter(|place| place.steps.len() <= 2)?;
    let Base::Operand(base @ (Operand::Var(_) | Operand::Temp(_))) = place.base else { return None };
    let inner_step = place.steps.iter().nth_back(1);
    let (inner, last) = (kind_of(inner_step)?, kind_of(place.steps.last())?);
    if let Some(Step::Dim(key)) = inner_step {
        words[0] |= key.reg()?.offset() << u32::BITS;
    }
    macro_rules! by_steps {
        ($handler:expr $(, $more:ident)?) => {
            if last == NONE {
                const INNER: usize = NONE;
                const LAST: usize = NONE;
                $handler as Handler
            } else {
                by_constant!(inner, INNER: usize => {
                    by_constant!(last, LAST: usize => $handler; PROPERTY => PROPERTY, CONSTANT => CONSTANT, LOCAL => LOCAL, TEMP => TEMP $(, $more => $more)?)
                }; NONE => NONE, PROPERTY => PROPERTY, LOCAL | TEMP => LOCAL)
            }
        };
    }
    let usage = match *op {
        Op::Send { argument: Argument { kind: ArgumentKind::Variable, name: None }, .. }
            if place.as_var().is_some_and(|reg| reg != Reg::THIS) =>
        {
            return Some(send_local);
        }
        Op::Send { .. } => SEND,
        Op::Fetch { mode: FetchMode::Read, .. } => FETCH,
        Op::Fetch { mode: FetchMode::Quiet, .. } => QUIET,
        Op::Isset { .. } => ISSET,
        _ if matches!(base, Operand::Temp(_)) => return None,
        Op::Assign { value, dst: None, .. } => {
            return Some(by_kind!(value, VALUE => by_steps!(assign::<INNER, LAST, VALUE>, APPEND)));
        }
        Op::Modify { op, dst: None, .. } => {
            return Some(by_constant!(op, OP: u8 => by_steps!(modify::<OP, INNER, LAST>);
                BinaryOp::Add => BinaryOp::Add as u8, BinaryOp::Sub => BinaryOp::Sub as u8));
        }
        Op::Count { up, .. } => {
            return Some(by_constant!(up, STEP: i64 => by_steps!(count::<STEP, INNER, LAST>); true => 1, false => -1));
        }
        _ => return None,
    };
    Some(by_constant!(usage, USE: u8 => {
        by_constant!(base, BASE: usize => by_steps!(read::<USE, BASE, INNER, LAST>); Operand::Var(_) => LOCAL, Operand::Temp(_) => TEMP)
    }; FETCH => FETCH, QUIET => QUIET, ISSET => ISSET, SEND => SEND))
}
