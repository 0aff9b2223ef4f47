//! The `Call` op: arranging the arguments, starting the callee and taking its result.
#![allow(unsafe_code)]

use super::control::polled;
use super::{Next, unwind};
use crate::ops::ObjectIterator;
use crate::vm::{Bound, FrameRef, describe_argument};
use crate::{Array, Callable, Key, Level, Res, Str, Tag, Value, View, Vm};
use hathi_shared::abi::{CALL_HEAD, EXTRA_NAMED, Frame, FrameFlags};
use hathi_shared::*;
use smallvec::SmallVec;

/// Flags in the last word of a `Call`, whose first two are the offset of its callee and the number of its arguments.
pub(super) const GIVES_OBJECT: usize = 1;
const GIVES_REFERENCE: usize = 2;
/// An argument may be a reference although its parameter takes none.
pub(super) const HAS_RESULTS: usize = 4;

pub(super) fn call_words(call: Reg, arguments: &[Argument], result: CallResult) -> [usize; 3] {
    let gives = match result {
        CallResult::Value => 0,
        CallResult::Reference => GIVES_REFERENCE,
        CallResult::Object => GIVES_OBJECT,
    };
    let has_results = arguments.iter().any(|argument| argument.kind == ArgumentKind::Result);
    [call.offset(), arguments.len(), gives | if has_results { HAS_RESULTS } else { 0 }]
}

/// Moves a call area into a frame whose other registers are dead.
///
/// # Safety
/// `area` is a call area with `count` arguments for the frame's function, which the frame takes over.
#[inline(always)]
pub(crate) unsafe fn load_arguments(frame: FrameRef, area: *mut Value, count: u32) {
    let shape = &frame.function().shape;
    let (passed, fixed) = ((count & !EXTRA_NAMED) as usize, shape.fixed_params as usize);
    // SAFETY: as the caller promises. The frame borrows the head.
    unsafe {
        frame.put(Reg::CALLEE, Value::from_raw((*area).raw()));
        frame.put(Reg::THIS, Value::from_raw((*area.add(1)).raw()));
        let arguments = std::slice::from_raw_parts_mut(area.add(CALL_HEAD), passed);
        let (moved, extra) =
            if count as usize <= fixed { (passed, count.into()) } else { collect_extra(arguments, fixed, count) };
        frame.put(Reg::ARGUMENTS, extra);
        for index in 0..moved {
            frame.put(Reg::local(index), arguments.get_unchecked_mut(index).take());
        }
        for reg in Reg::local(moved).0..shape.registers {
            // Volatile, or this becomes a call of `memset`, which is slower for so few.
            (&raw mut (*std::ptr::from_mut(frame.reg(Reg(reg))).cast::<RawValue>()).tag).write_volatile(Tag::Undef);
        }
    }
}

/// How many arguments belong to fixed parameters, and an array of the others.
#[inline(never)]
fn collect_extra(arguments: &mut [Value], fixed: usize, count: u32) -> (usize, Value) {
    let (positional, named) = arguments.split_at_mut(arguments.len() - usize::from(count & EXTRA_NAMED != 0));
    let moved = positional.len().min(fixed);
    let mut extra: Array = positional[moved..].iter_mut().map(Value::take).collect();
    if let Some(named) = named.first_mut().and_then(|named| named.take().into_array()) {
        named.iter_with_refs().for_each(|(key, value)| extra.set(key, value));
    }
    (moved, extra.into())
}

/// # Safety
/// As for [`load_arguments`]. The function is written in PHP.
#[inline(always)]
pub(crate) unsafe fn push_frame(
    vm: &mut Vm,
    function: &'static Function,
    area: *mut Value,
    count: u32,
    flags: FrameFlags,
) -> Next {
    let first = vm.body_of(function).instrs.as_ptr();
    let frame = vm.stack.push(Reg(function.shape.registers).offset());
    // SAFETY: the stack has made room for the frame, and a function that is called has ops.
    unsafe {
        frame.write(Frame { prev: vm.frame, pc: first.cast(), function, flags, detail: 0 });
        vm.frame = frame;
        load_arguments(FrameRef::new(frame), area, count);
        Next(Some(&*first), FrameRef::new(frame))
    }
}

/// Starts a callee whose arguments are in order.
///
/// # Safety
/// As for [`load_arguments`]. The caller stands at `instr`, and holds the head.
#[inline(always)]
pub(crate) unsafe fn start(
    vm: &mut Vm,
    instr: &'static Instr,
    frame: FrameRef,
    function: &'static Function,
    area: *mut Value,
    count: u32,
) -> Next {
    // SAFETY: as the caller promises.
    let result = unsafe {
        if function.builtin.is_some() {
            vm.call_builtin(function, area, count)
        } else if function.is_native() && vm.has_stack_for_native_code() {
            enter(vm, function, area, count)
        } else {
            return push_frame(vm, function, area, count, FrameFlags::empty());
        }
    };
    match result {
        Ok(value) => complete(vm, instr, frame, value),
        Err(_) => unwind(vm, frame),
    }
}

/// Runs a call whose function has turned native while its frame stood at `Receive`.
#[cold]
pub(crate) fn start_again(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let function = frame.function();
    let count = frame.reg(Reg::ARGUMENTS).as_int().filter(|_| function.is_native() && vm.has_stack_for_native_code());
    let Some(count) = count else { return Next(Some(instr), frame) };
    let mut area = SmallVec::<[RawValue; 8]>::from_iter([frame.callee().raw(), frame.this().raw()]);
    area.extend((0..count as usize).map(|index| frame.reg(Reg::local(index)).take().into_raw()));
    vm.frame = frame.head().prev;
    // SAFETY: the area is that of the call which made the frame.
    match unsafe { vm.enter(function, area.as_mut_ptr().cast(), count as u32) } {
        Ok(value) => super::control::return_value(vm, frame, value),
        Err(_) => unwind(vm, frame),
    }
}

/// Calls through the handler cell, and leaves the arguments dead.
#[inline(always)]
unsafe fn enter(vm: &mut Vm, function: &'static Function, area: *mut Value, count: u32) -> Res {
    // SAFETY: as for `start`. The callee has taken the arguments over.
    unsafe {
        let result = vm.enter(function, area, count);
        (0..(count & !EXTRA_NAMED) as usize).for_each(|index| std::mem::forget((*area.add(CALL_HEAD + index)).take()));
        result
    }
}

/// Releases the head of the call at `instr`, and stores its result.
#[inline(always)]
pub(crate) fn finish(instr: &'static Instr, frame: FrameRef, value: Value) {
    let (head, flags) = (instr.words[0], instr.words[2]);
    let (this, callee) = (frame.at(head + size_of::<RawValue>()).take(), frame.at(head).take());
    let value = match flags {
        _ if flags & GIVES_OBJECT != 0 => this,
        _ if flags & GIVES_REFERENCE != 0 => value,
        _ => value.into_plain(),
    };
    if instr.dst != 0 {
        std::mem::forget(frame.at(instr.dst as usize).replace(value));
    }
    drop(callee);
}

#[inline(always)]
pub(crate) fn complete(vm: &mut Vm, instr: &'static Instr, frame: FrameRef, value: Value) -> Next {
    finish(instr, frame, value);
    polled(vm, instr, Next::after(instr, frame))
}

/// Where a call's arguments are put in order, unless the caller's temporaries will do. Its head only borrows, so that
/// an object whose last owner is the call is destructed as the call ends.
#[derive(Default)]
struct OwnArea(SmallVec<[Value; 8]>);

impl OwnArea {
    /// Takes an area whose head is a copy of the frame's, or is not counted.
    #[inline(always)]
    fn hold(&mut self, area: SmallVec<[Value; 8]>) -> *mut Value {
        // SAFETY: the frame keeps its own counts, and dropping this forgets the head.
        area[..CALL_HEAD].iter().for_each(|value| drop(unsafe { Value::from_raw(value.raw()) }));
        self.0 = area;
        self.0.as_mut_ptr()
    }
}

impl Drop for OwnArea {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.iter_mut().take(CALL_HEAD).for_each(|value| std::mem::forget(value.take()));
    }
}

/// A callee, with its call area and the number of arguments there.
type Arranged = (&'static Function, *mut Value, u32);

pub(crate) fn call(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    frame.stand_at(instr);
    let mut own_area = OwnArea::default();
    match arrange(vm, instr, frame, &mut own_area) {
        // SAFETY: the arguments are in order, and the frame holds the head.
        Ok(Some((function, area, count))) => unsafe { start(vm, instr, frame, function, area, count) },
        Ok(None) => complete(vm, instr, frame, Value::NULL),
        Err(_) => unwind(vm, frame),
    }
}

/// Starts a callee that is written in PHP in the interpreter, even if it has native code.
pub(super) fn call_interpreted(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    frame.stand_at(instr);
    let mut own_area = OwnArea::default();
    match arrange(vm, instr, frame, &mut own_area) {
        // SAFETY: as in `call`.
        Ok(Some((function, area, count))) => unsafe { push_frame(vm, function, area, count, FrameFlags::empty()) },
        _ => unwind(vm, frame),
    }
}

/// Does a whole call, recursing in Rust.
pub(super) fn call_nested(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Res<()> {
    let mut own_area = OwnArea::default();
    let value = match arrange(vm, instr, frame, &mut own_area)? {
        // SAFETY: as in `call`.
        Some((function, area, count)) => unsafe { enter(vm, function, area, count)? },
        None => Value::NULL,
    };
    finish(instr, frame, value);
    Ok(())
}

/// `None` for a class without a constructor.
fn arrange(vm: &mut Vm, instr: &'static Instr, frame: FrameRef, own_area: &mut OwnArea) -> Res<Option<Arranged>> {
    let Op::Call { call, arguments, dst, result } = instr.op else { unreachable!("only a call has arguments") };
    let slot = |index: usize| frame.reg(call.plus(CALL_HEAD + index));
    let function = Callable::function_of(frame.reg(*call));
    if arguments.is_empty() && frame.reg(*call).is_null() {
        return Ok(None);
    }
    if dst.is_none() && *result == CallResult::Value {
        let called = function.map(|function| (function, None));
        let magic = || {
            Callable::magic_method(frame.reg(*call), frame.reg(call.plus(1))).map(|(magic, name)| (magic, Some(name)))
        };
        if let Some((function, name)) =
            called.or_else(magic).filter(|it| it.0.code.flags.contains(CodeFlags::NO_DISCARD))
        {
            warn_discarded(vm, function, name)?;
        }
    }
    if let Some(function) = function.filter(|_| arguments.iter().all(Argument::is_positional)) {
        for (index, argument) in arguments.iter().enumerate() {
            adapt(vm, function, index, argument.kind, slot(index))?;
        }
        return Ok(Some((function, frame.reg(*call), arguments.len() as u32)));
    }
    let is_positional = |(index, argument): (usize, &Argument)| match argument.kind {
        ArgumentKind::Spread => slot(index).as_array().is_some_and(Array::is_packed),
        _ => argument.name.is_none(),
    };
    if let Some(function) =
        function.filter(|function| !function.takes_refs && arguments.iter().enumerate().all(is_positional))
    {
        // SAFETY: the frame keeps its own counts, and dropping the area forgets the head.
        let [callee, this] = [*call, call.plus(1)].map(|reg| unsafe { Value::from_raw(frame.reg(reg).raw()) });
        let area = &mut own_area.0;
        area.push(callee);
        area.push(this);
        for (index, argument) in arguments.iter().enumerate() {
            let value = slot(index).take();
            match value.as_array().filter(|_| argument.kind == ArgumentKind::Spread) {
                Some(list) => list.values().for_each(|value| area.push(value.owned())),
                None => area.push(value.into_plain()),
            }
        }
        return Ok(Some((function, area.as_mut_ptr(), (area.len() - CALL_HEAD) as u32)));
    }
    let mut bound = Bound::new(&Callable { callee: frame.reg(*call).clone(), this: frame.reg(call.plus(1)).clone() });
    for (index, argument) in arguments.iter().enumerate() {
        let mut value = slot(index).take();
        match function {
            _ if argument.kind == ArgumentKind::Spread => {
                spread(vm, &mut bound, function, value)?;
                continue;
            }
            Some(function) => adapt(vm, function, bound.position(argument.name.as_deref()), argument.kind, &mut value)?,
            None => value = value.into_plain(),
        }
        bound.add(vm, argument.name.map(Str::from).as_ref(), value)?;
    }
    let (function, area, count) = bound.finish();
    Ok(function.map(|function| (function, own_area.hold(area), count)))
}

#[cold]
fn warn_discarded(vm: &mut Vm, function: &'static Function, name: Option<Str>) -> Res<()> {
    let note = vm.attribute_note(&function.code.attributes, "nodiscard", function.scope)?.unwrap_or_default();
    let kind = if function.scope.is_some() { "method" } else { "function" };
    let level = if function.builtin.is_some() { Level::Warning } else { Level::UserWarning };
    let called =
        function.scope.zip(name).map_or_else(|| function.to_string(), |(class, name)| format!("{class}::{name}"));
    let advice = "should either be used or intentionally ignored by casting it as (void)";
    vm.raise(level, format_args!("The return value of {kind} {called}() {advice}{note}"))
}

/// Makes an argument a reference exactly if its parameter takes one.
fn adapt(vm: &mut Vm, function: &'static Function, position: usize, kind: ArgumentKind, value: &mut Value) -> Res<()> {
    if !function.takes_by_ref(position) {
        *value = value.take().into_plain();
    } else if value.tag() != Tag::Ref {
        match kind {
            _ if function.builtin_has(BuiltinFlags::PREFER_REF) => {}
            ArgumentKind::Value => {
                return Err(vm.error(format_args!(
                    "{} could not be passed by reference",
                    describe_argument(function, position)
                )));
            }
            _ => vm.raise(Level::Notice, "Only variables should be passed by reference")?,
        }
        value.make_ref();
    }
    Ok(())
}

/// `source` is a reference if it is a variable whose elements may be taken by reference.
fn spread(vm: &mut Vm, bound: &mut Bound, function: Option<&'static Function>, mut source: Value) -> Res<()> {
    let check_order = |vm: &mut Vm, bound: &Bound, name: Option<&Str>| match name {
        None if bound.has_named() => {
            Err(vm.error("Cannot use positional argument after named argument during unpacking"))
        }
        _ => Ok(()),
    };
    if let Some(array) = source.plain_mut().as_array_mut() {
        for position in 0..array.end() {
            let Some(value) = array.value_at(position).map(|value| value.plain().owned()) else { continue };
            let name = if let Key::Str(name) = array.key_at(position) { Some(name.clone()) } else { None };
            check_order(vm, bound, name.as_ref())?;
            let by_ref = bound.takes_by_ref(name.as_deref());
            bound.add(vm, name.as_ref(), if by_ref { array.slot_at(position).make_ref().into() } else { value })?;
        }
        return Ok(());
    }
    let source = source.into_plain();
    let Some(object) = source.as_object().filter(|_| source.is_iterable()) else {
        return Err(
            vm.type_error(format_args!("Only arrays and Traversables can be unpacked, {} given", source.given_name()))
        );
    };
    let (iterator, mut has_started) = (ObjectIterator::of(vm, object)?, false);
    while let Some((key, mut value)) = iterator.step(vm, std::mem::replace(&mut has_started, true), true)? {
        let name = match key.view() {
            View::Str(name) => Some(name).filter(|name| matches!(Key::of(name), Key::Str(_))),
            View::Int(_) => None,
            _ => return Err(vm.error("Keys must be of type int|string during argument unpacking")),
        };
        check_order(vm, bound, name)?;
        if let Some(function) = function.filter(|_| bound.takes_by_ref(name.map(Str::bytes))) {
            let position = bound.position(name.map(Str::bytes)) + 1;
            vm.warn(format_args!("Cannot pass by-reference argument {position} of {function}() by unpacking a Traversable, passing by-value instead"))?;
            value.make_ref();
        }
        bound.add(vm, name, value)?;
        vm.poll()?;
    }
    Ok(())
}
