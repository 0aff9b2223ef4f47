//! The table of what native code calls, and the helpers for ops, calls and memory. [`Helpers`] has each one's contract,
//! which is what makes its `unsafe` sound.
#![allow(unsafe_code)]

use super::{arrays, exit, names, strings};
use crate::classes::generator;
use crate::heap::heap;
use crate::interp::{self, Flow};
use crate::vm::{Bail, FrameRef, into_raw_result};
use crate::{Peek, Ref, Res, Tag, Value, Vm};
use hathi_shared::abi::{CALL_HEAD, Frame, FrameFlags, VmState};
use hathi_shared::helpers::{Helpers, UNWINDING};
use hathi_shared::layout::{ObjectHeader, RefCell};
use hathi_shared::snapshot::Activation;
use hathi_shared::{BinaryOp, Function, Instr, Op, Property, RawValue, UnaryOp};

pub(super) static HELPERS: Helpers = Helpers {
    exit_function: exit::exit_function,
    exit_frame: exit::exit_frame,
    execute,
    poll,
    poll_return,
    step_generator,
    forces_exit,
    extra_arguments: arrays::extra_arguments,
    compare_strings: strings::compare_strings,
    bind: names::bind,
    find_method: names::find_method,
    named_method: names::named_method,
    reference_property: names::reference_property,
    clone_object,
    find_property: names::find_property,
    named_property: names::named_property,
    make_reference,
    reference_element: arrays::reference_element,
    next_reference: arrays::next_reference,
    set_byte: strings::set_byte,
    has_type: names::has_type,
    is_instance: names::is_instance,
    binary,
    unary,
    call_pure,
    power,
    allocate,
    register_object,
    new_reference,
    free,
    free_string: strings::free_string,
    separate: arrays::separate,
    get_by_int: arrays::get_by_int,
    get_by_string: arrays::get_by_string,
    element_slot: arrays::element_slot,
    set_element: arrays::set_element,
    push: arrays::push,
    remove: arrays::remove,
    next_position: arrays::next_position,
    value_at: arrays::value_at,
    key_at: arrays::key_at,
    new_shaped: arrays::new_shaped,
    concat: strings::concat,
    append: strings::append,
    echo: strings::echo,
    strings_equal: strings::strings_equal,
    switch_on_string: strings::switch_on_string,
};

impl Bail for i64 {
    const UNWINDING: Self = UNWINDING;
}

impl Bail for usize {
    const UNWINDING: Self = 0;
}

/// Runs `work` so that it gives up where it would have an effect.
///
/// # Safety
/// `state` belongs to the current VM.
#[inline(always)]
pub(super) unsafe fn probe<R: Bail>(state: *mut VmState, work: impl FnOnce(&mut Vm) -> R) -> R {
    // SAFETY: as the caller promises. Nothing looks at frames while probing.
    unsafe {
        Vm::at_boundary(state, std::ptr::null_mut(), |vm| {
            vm.probing = true;
            let result = work(vm);
            vm.probing = false;
            result
        })
    }
}

/// # Safety
/// Native code keeps the value alive during the call.
#[inline(always)]
pub(super) unsafe fn borrowed(bits: u64, tag: Tag) -> Peek<'static> {
    // SAFETY: as the caller promises.
    unsafe { Peek::new(RawValue { bits, tag }) }
}

unsafe extern "C" fn execute(
    state: *mut VmState,
    record: *mut Activation,
    frame: *mut Frame,
    function: &'static Function,
    instr: &'static Instr,
) -> i64 {
    // SAFETY: native code has stored the op's operands and named a snapshot.
    unsafe {
        let frame = match instr.op {
            // Its parameters may be constants that only the snapshot has.
            Op::Receive => exit::fill_frames(record.cast()),
            _ if frame == (*record).prev => FrameRef::new(frame),
            _ => {
                frame.write(Frame {
                    prev: record.cast(),
                    pc: std::ptr::null(),
                    function,
                    flags: FrameFlags::UNLINKED,
                    detail: 0,
                });
                FrameRef::new(frame)
            }
        };
        frame.stand_at(instr);
        Vm::at_boundary(state, record.cast(), |vm| {
            match interp::execute(vm, instr, frame).and_then(|flow| vm.poll().map(|()| flow)) {
                Ok(Flow::Next) => 0,
                Ok(Flow::Jump(label)) => label.into(),
                Err(_) => UNWINDING,
            }
        })
    }
}

unsafe extern "C" fn poll(state: *mut VmState, record: *mut Activation) -> i64 {
    // SAFETY: native code has named a snapshot.
    unsafe { Vm::at_boundary(state, record.cast(), |vm| vm.poll().map_or(UNWINDING, |()| 0)) }
}

unsafe extern "C" fn poll_return(state: *mut VmState, caller: *mut Frame, bits: u64, tag: Tag) -> RawValue {
    // SAFETY: the result is owned, and the caller is the innermost frame.
    unsafe {
        let result = Value::from_raw(RawValue { bits, tag });
        Vm::at_boundary(state, caller, |vm| into_raw_result(vm.poll().map(|()| result)))
    }
}

unsafe extern "C" fn step_generator(
    state: *mut VmState,
    record: *mut Activation,
    object: *mut ObjectHeader,
    started: Tag,
) -> i64 {
    // SAFETY: native code has named a snapshot, and its loop holds the generator.
    unsafe {
        let object = borrowed(object as u64, Tag::Object);
        Vm::at_boundary(state, record.cast(), |vm| {
            let step = |vm: &mut Vm| -> Res<i64> {
                let Some(generator) = object.as_object().map(generator::state) else { return Ok(0) };
                generator.step(vm, started == Tag::True)?;
                vm.poll()?;
                Ok(generator.yielded().map_or(0, |head| head as i64))
            };
            step(vm).unwrap_or(UNWINDING)
        })
    }
}

/// One guard in this many fails on purpose.
const FORCED_EXIT_ODDS: u64 = 12;

unsafe extern "C" fn forces_exit(state: *mut VmState) -> u64 {
    #[derive(Default)]
    struct Draws(u64);

    // SAFETY: the state belongs to the current VM.
    let vm = unsafe { Vm::of(state) };
    let seed = vm.image.jit.as_ref().map_or(0, |jit| jit.exit_seed);
    let draws = vm.local::<Draws>();
    draws.0 += 1;
    let draw = std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::with_seed(seed), draws.0);
    draw.is_multiple_of(FORCED_EXIT_ODDS).into()
}

unsafe extern "C" fn binary(
    state: *mut VmState,
    op: BinaryOp,
    a_bits: u64,
    a_tag: Tag,
    b_bits: u64,
    b_tag: Tag,
) -> RawValue {
    // SAFETY: the operands are borrowed.
    unsafe { probe(state, |vm| into_raw_result(vm.binary(op, &borrowed(a_bits, a_tag), &borrowed(b_bits, b_tag)))) }
}

unsafe extern "C" fn unary(state: *mut VmState, op: UnaryOp, bits: u64, tag: Tag) -> RawValue {
    // SAFETY: the operand is borrowed.
    unsafe { probe(state, |vm| into_raw_result(vm.unary(op, &borrowed(bits, tag)))) }
}

unsafe extern "C" fn call_pure(
    state: *mut VmState,
    function: &'static Function,
    area: *const RawValue,
    count: usize,
) -> RawValue {
    // SAFETY: the area has `$this` and that many arguments, all borrowed.
    unsafe {
        let area = area.cast::<Value>();
        let arguments = std::slice::from_raw_parts(area.add(CALL_HEAD), count);
        probe(state, |vm| into_raw_result(vm.run_builtin(function, &*area.add(1), arguments, None)))
    }
}

unsafe extern "C" fn power(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
}

unsafe extern "C" fn allocate(size: usize) -> *mut u8 {
    heap().allocate(size)
}

unsafe extern "C" fn register_object(object: *mut ObjectHeader) -> u64 {
    heap().register(object).into()
}

unsafe extern "C" fn clone_object(state: *mut VmState, object: *mut ObjectHeader) -> usize {
    // SAFETY: the object is borrowed.
    let object = unsafe { borrowed(object as u64, Tag::Object) };
    let plain = object
        .as_object()
        .filter(|it| it.class().magic.clone.is_none() && it.class().native.is_none() && !it.is_lazy());
    let copy = |vm: &mut Vm| plain.and_then(|object| vm.copy_plainly(object).ok());
    // SAFETY: the state belongs to the current VM.
    unsafe { probe(state, |vm| copy(vm).map_or(0, |copy| Value::from(copy).into_raw().bits as usize)) }
}

unsafe extern "C" fn new_reference(bits: u64, tag: Tag) -> *mut RefCell {
    // SAFETY: the value is owned.
    Value::from(Ref::new(unsafe { Value::from_raw(RawValue { bits, tag }) })).into_raw().bits as *mut RefCell
}

pub(super) unsafe extern "C" fn make_reference(slot: *mut RawValue, holder: Option<&'static Property>) -> *mut RefCell {
    // SAFETY: the slot holds a value.
    let reference = unsafe { &mut *slot.cast::<Value>() }.make_ref();
    holder.inspect(|property| reference.add_holder(property));
    reference.address() as *mut RefCell
}

unsafe extern "C" fn free(bits: u64, tag: Tag) {
    // SAFETY: the last owner lets go.
    unsafe { crate::value::free(bits, tag) }
}
