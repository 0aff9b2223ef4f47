//! Calls between interpreted functions, from finding the callee to taking its result.

use super::*;
use crate::Callable;
use crate::image::address;
use crate::interp::calls::{GIVES_OBJECT, HAS_RESULTS, complete};
use crate::interp::control::return_value;
use crate::interp::fast::put;
use crate::interp::receive::copy_captures;
use crate::interp::unwind;
use crate::jit::count_quietly;
use hathi_shared::abi::{CALL_HEAD, Frame, FrameFlags};
use std::mem::ManuallyDrop;

/// The most arguments of a call here.
const MOST_ARGUMENTS: usize = 5;

#[inline(always)]
fn begin(instr: &'static Instr, frame: FrameRef, function: usize, this: impl FnOnce() -> Value) -> Option<Next> {
    // SAFETY: callers pass zero or a function's address from the cache.
    let function = unsafe { (function as *const Function).as_ref() }?;
    std::mem::forget(frame.at(instr.dst as usize + size_of::<RawValue>()).replace(this()));
    produce(instr, frame, function.into())
}

handler! {
    fn init_function(vm, instr, frame) {
        begin(instr, frame, vm.cached(instr.cache).key, || Value::NULL)
    }
}

handler! {
    fn init_method<const KIND: usize>(vm, instr, frame) {
        let method = vm.cached_member(instr.cache, peek::<KIND>(instr, 0, frame).as_object()?.class())?;
        begin(instr, frame, method, || take::<KIND>(instr, 0, frame))
    }
}

/// The words are the offset of the callee and the number of arguments.
fn call<const COUNT: usize>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match Callable::function_of(frame.at(instr.words[0])) {
        Some(function) if function.builtin.is_some() => call_builtin::<COUNT>(vm, instr, frame, function),
        Some(function) if let Some(next) = start::<COUNT>(vm, instr, frame, function) => next,
        _ => fall_back(vm, instr, frame),
    }
}

#[inline(always)]
fn area(instr: &Instr, frame: FrameRef, index: usize) -> &'static mut Value {
    frame.at(instr.words[0] + index * size_of::<RawValue>())
}

/// Whether the call needs no warning, and each argument is a reference exactly if its parameter takes one.
#[inline(always)]
fn is_arranged<const COUNT: usize>(instr: &Instr, frame: FrameRef, function: &Function) -> bool {
    if function.is_plain && instr.words[2] & HAS_RESULTS == 0 {
        return true;
    }
    let mut misfits = 0;
    for index in 0..COUNT {
        let is_reference = area(instr, frame, CALL_HEAD + index).tag() == Tag::Ref;
        misfits |= (u16::from(is_reference) << Tag::Ref as u32) ^ function.shape.first_masks[index];
    }
    misfits >> Tag::Ref as u32 == 0 && (function.is_plain || !function.code.flags.contains(CodeFlags::NO_DISCARD))
}

/// The one handler here that calls. It is made for each number of arguments.
#[inline(never)]
fn call_builtin<const COUNT: usize>(
    vm: &mut Vm,
    instr: &'static Instr,
    frame: FrameRef,
    function: &'static Function,
) -> Next {
    if !is_arranged::<COUNT>(instr, frame, function) {
        return fall_back(vm, instr, frame);
    }
    frame.stand_at(instr);
    // SAFETY: the arguments are in order, and the frame holds the head.
    match unsafe { vm.call_builtin(function, area(instr, frame, 0), COUNT as u32) } {
        Ok(value) => complete(vm, instr, frame, value),
        Err(_) => unwind(vm, frame),
    }
}

#[inline(always)]
fn start<const COUNT: usize>(
    vm: &mut Vm,
    instr: &'static Instr,
    frame: FrameRef,
    function: &'static Function,
) -> Option<Next> {
    let head = instr.words[0];
    let area = |index| frame.at(head + index * size_of::<RawValue>());
    let (first, shape) = (function.body.get()?.instrs.as_ptr(), &function.shape);
    if function.is_native() || COUNT > shape.fixed_params as usize || !is_arranged::<COUNT>(instr, frame, function) {
        return None;
    }
    let callee = vm.stack.push_if_room(Reg(shape.registers).offset())?;
    frame.stand_at(instr);
    // SAFETY: the stack has made room for the frame and for some registers more. The frame borrows the head.
    unsafe {
        callee.write(Frame { prev: frame.as_ptr(), pc: first.cast(), function, flags: FrameFlags::empty(), detail: 0 });
        vm.frame = callee;
        let callee = FrameRef::new(callee);
        callee.put(Reg::CALLEE, Value::from_raw(area(0).raw()));
        callee.put(Reg::THIS, Value::from_raw(area(1).raw()));
        callee.put(Reg::ARGUMENTS, COUNT.into());
        for index in 0..COUNT {
            callee.put(Reg::local(index), area(CALL_HEAD + index).take());
        }
        callee.clear_from(Reg::local(COUNT), shape.registers);
        // Unless something watches the callee's first op, it needs no turn of its own.
        let is_usual = std::ptr::fn_addr_eq(handler_of(&*first), receive::<COUNT> as Handler);
        let received = is_usual.then(|| accept::<COUNT>(vm, &*first, callee)).flatten();
        Some(received.unwrap_or(Next(Some(&*first), callee)))
    }
}

/// What a built-in of one argument gives that is not worth a call.
const HAS_TYPE: u8 = 0;
const LENGTH: u8 = 1;
const COUNT_OF: u8 = 2;

/// The upper half of the last word has the types to test for. A function of a namespace may have the built-in's name.
fn measure<const WHAT: u8>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let argument = area(instr, frame, CALL_HEAD);
    let result = match WHAT {
        _ if area(instr, frame, 0).as_function().is_none_or(|function| function.builtin.is_none()) => None,
        HAS_TYPE => Some((instr.words[2] >> (u32::BITS + argument.plain().tag() as u32) & 1 != 0).into()),
        LENGTH => argument.as_str().map(|text| text.len().into()),
        _ => argument.as_array().map(|array| array.len().into()),
    };
    match result.map(ManuallyDrop::<Value>::new).filter(|_| argument.release_if_shared()) {
        Some(result) => {
            put(instr, frame, ManuallyDrop::into_inner(result));
            go(vm, Next::after(instr, frame))
        }
        None => call::<1>(vm, instr, frame),
    }
}

/// The handler of a call whose start names one of those.
fn decode_measure(earlier: &[Op], call: Reg, words: &mut [usize; 3]) -> Option<Handler> {
    let start = earlier.iter().rev().take(8).find(|op| op.results()[0] == Some(call))?;
    let Op::InitFunction { name, fallback, .. } = *start else { return None };
    Some(match fallback.unwrap_or(name).key.bytes() {
        b"strlen" => measure::<LENGTH>,
        b"count" => measure::<COUNT_OF>,
        name => {
            words[2] |= (TypeMask::tested_by(name)?.bits() as usize) << u32::BITS;
            measure::<HAS_TYPE>
        }
    })
}

/// Whether a value has a type, by its tag or because it has the class that a cache slot has seen pass.
#[inline(always)]
fn fits(vm: &Vm, value: &Value, mask: usize, cache: CacheSlot) -> bool {
    mask >> value.tag() as u32 & 1 != 0
        || value.as_object().is_some_and(|object| vm.cached(cache).value == address(object.class()))
}

/// Does a `Receive`, whose words have 16 bits for the tags of each parameter.
#[inline(always)]
fn accept<const COUNT: usize>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Option<Next> {
    for index in 0..COUNT {
        let (value, mask) = (frame.reg(Reg::local(index)).plain(), instr.words[index / 4] >> (index % 4 * 16));
        fits(vm, value, mask, instr.cache.plus(1 + index)).then_some(())?;
    }
    let is_quiet = !frame.function().is_entry_watched() && !vm.is_interrupted();
    (is_quiet && count_quietly(vm, instr)).then(|| Next::after(instr, frame))
}

handler! {
    fn receive<const COUNT: usize>(vm, instr, frame) {
        accept::<COUNT>(vm, instr, frame)
    }
}

handler! {
    /// The same for any number of parameters, with literal defaults and captured variables.
    fn receive_any(vm, instr, frame) {
        let function = frame.function();
        (!function.is_entry_watched() && !vm.is_interrupted()).then_some(())?;
        for (index, (mask, default)) in function.masks.iter().zip(&function.body.get()?.defaults).enumerate() {
            let slot = frame.reg(Reg::local(index));
            if slot.is_undef() && default.tag != Tag::Undef {
                // SAFETY: the defaults are immortal.
                frame.put(Reg::local(index), unsafe { Value::from_raw(*default) });
            } else if !fits(vm, slot.plain(), mask.bits() as usize, instr.cache.plus(1 + index)) {
                return None;
            }
        }
        count_quietly(vm, instr).then_some(())?;
        copy_captures(frame);
        Some(Next::after(instr, frame))
    }
}

handler! {
    /// The second word has the tags of the return type.
    fn check_return<const KIND: usize>(vm, instr, frame) {
        fits(vm, peek::<KIND>(instr, 0, frame), instr.words[1], instr.cache).then_some(())?;
        produce(instr, frame, take::<KIND>(instr, 0, frame))
    }
}

/// Where something has to be freed, the general code takes over midway.
fn give_back<const KIND: usize>(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    if !is_plain::<KIND>(peek::<KIND>(instr, 0, frame)) {
        return fall_back(vm, instr, frame);
    }
    let value = take::<KIND>(instr, 0, frame);
    let locals = Reg::ARGUMENTS.0..frame.function().shape.first_temp.0;
    if !frame.head().flags.is_empty()
        || !locals.into_iter().all(|reg| frame.reg(Reg(reg)).release_if_shared())
        || !vm.stack.pop_if_inside(frame.as_ptr())
    {
        return leave_slowly(vm, frame, value);
    }
    vm.frame = frame.head().prev;
    let (caller, call) = (vm.innermost_frame(), vm.innermost_frame().instr());
    let (callee, this) = (caller.at(call.words[0]), caller.at(call.words[0] + size_of::<RawValue>()));
    let gives_object = call.words[2] & GIVES_OBJECT != 0;
    if value.tag().is_counted() && (call.dst == 0 || gives_object) {
        return complete_slowly(vm, call, caller, value);
    }
    if gives_object && call.dst != 0 {
        std::mem::forget(value);
        put(call, caller, this.take());
    } else if !this.release_if_shared() || !callee.release_if_shared() {
        return complete_slowly(vm, call, caller, value);
    } else if call.dst != 0 {
        put(call, caller, value);
    } else {
        std::mem::forget(value);
    }
    Next::after(call, caller)
}

#[inline(never)]
fn leave_slowly(vm: &mut Vm, frame: FrameRef, value: Value) -> Next {
    return_value(vm, frame, value)
}

#[inline(never)]
fn complete_slowly(vm: &mut Vm, instr: &'static Instr, frame: FrameRef, value: Value) -> Next {
    complete(vm, instr, frame, value)
}

pub fn decode(function: &Function, label: usize, words: &mut [usize; 3]) -> Option<Handler> {
    let (code, tags) = (function.code, |mask: TypeMask| (mask & TypeMask::MIXED).bits() as usize);
    let by_value = !code.flags.contains(CodeFlags::RETURNS_REF);
    macro_rules! by_count {
        ($count:expr, $handler:ident) => {
            by_constant!($count, COUNT: usize => $handler::<COUNT>; 0 => 0, 1 => 1, 2 => 2, 3 => 3, 4 => 4, MOST_ARGUMENTS => MOST_ARGUMENTS)
        };
    }
    Some(match code.ops[label] {
        Op::InitFunction { .. } => init_function,
        Op::InitMethod { object, name: MethodName::Fixed(_), .. } => by_kind!(object, KIND => init_method::<KIND>),
        Op::Call { dst: Some(_), call, ref arguments, .. }
            if matches!(&**arguments, [only] if only.is_positional())
                && let Some(handler) = decode_measure(&code.ops[..label], call, words) =>
        {
            handler
        }
        Op::Call { ref arguments, .. } if arguments.iter().all(Argument::is_positional) => {
            by_count!(arguments.len(), call)
        }
        Op::Receive if function.shape.receives_simply => {
            let count = code.params.len();
            if !code.captures.is_empty() || count > MOST_ARGUMENTS || count > code.required_params as usize {
                return Some(receive_any);
            }
            let handler = by_count!(code.params.len(), receive);
            for (index, &mask) in function.masks.iter().enumerate() {
                words[index / 4] |= tags(mask) << (index % 4 * 16);
            }
            handler
        }
        Op::CheckReturn { value, .. } if by_value => {
            words[1] = tags(code.return_type.as_ref()?.mask);
            by_kind!(value, KIND => check_return::<KIND>)
        }
        Op::Return { value } if by_value => by_kind!(value, KIND => give_back::<KIND>),
        _ => return None,
    })
}
