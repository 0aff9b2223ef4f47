//! Turning the frames of native code into those that the runtime knows: to look at them, or to go on interpreting.
#![allow(unsafe_code)]

use crate::interp::{self, Next, control, unwind};
use crate::vm::{Bail, FrameRef, into_raw_result};
use crate::{Array, Object, Value, Vm};
use hathi_shared::abi::{self, Frame, FrameFlags, VmState};
use hathi_shared::layout::ObjectFlags;
use hathi_shared::snapshot::{Activation, ExitReason, SavedContainer, SavedFrame, SavedRegister, Snapshot};
use hathi_shared::{Instr, Op, RawValue, Reg, Tag};
use std::ptr::null_mut;

/// Marks the snapshot of a record whose frames are filled in.
const FILLED: usize = 2;

fn instr_of(saved: &SavedFrame) -> &'static Instr {
    &saved.function.body.get().expect("only what has run is compiled").instrs[saved.label as usize]
}

/// # Safety
/// `frame` has room for the register.
unsafe fn register(frame: *mut Frame, reg: Reg) -> *mut RawValue {
    // SAFETY: as the caller promises.
    unsafe { frame.byte_add(reg.offset()).cast() }
}

/// Copies the parts of a register that are in memory, and adds those that the snapshot has.
///
/// # Safety
/// Both frames have room for the register, and `from` holds what the snapshot leaves to it.
unsafe fn restore(saved: &SavedRegister, from: *mut Frame, to: *mut Frame) {
    // SAFETY: as the caller promises.
    unsafe {
        let (from, to) = (register(from, saved.reg), register(to, saved.reg));
        (*to).tag = saved.tag.unwrap_or_else(|| (*from).tag);
        if (*to).tag > Tag::True {
            (*to).bits = if saved.has_bits { saved.bits } else { (*from).bits };
        }
    }
}

/// Gives a frame of native code its head, and the callee and `$this` that it borrows.
///
/// # Safety
/// `caller` is the frame that it is inlined into, if it is. `frame` has room for the function.
unsafe fn write_head(record: *mut Activation, saved: &SavedFrame, caller: Option<FrameRef>, frame: *mut Frame) {
    // SAFETY: as the caller promises; the caller's call area or the record's lasts as long as the frame.
    unsafe {
        let (prev, area) = match caller.map(|caller| (caller, caller.instr().op)) {
            Some((caller, Op::Call { call, .. })) => (caller.as_ptr(), register(caller.as_ptr(), *call)),
            _ => ((*record).prev, (*record).area),
        };
        let pc = std::ptr::from_ref(instr_of(saved)).cast();
        frame.write(Frame { prev, pc, function: saved.function, flags: FrameFlags::empty(), detail: 0 });
        for (index, reg) in [Reg::CALLEE, Reg::THIS].into_iter().enumerate() {
            (*register(frame, reg)).tag = (*area.add(index)).tag;
            (*register(frame, reg)).bits = (*area.add(index)).bits;
        }
    }
}

/// Fills in the frames behind an activation record where they lie, and gives the innermost.
///
/// # Safety
/// `activation` is the record of native code that is calling out.
pub(crate) unsafe fn fill_frames(activation: *mut Frame) -> FrameRef {
    let record = activation.cast::<Activation>();
    // SAFETY: native code names a snapshot before each call, which also clears the mark.
    unsafe {
        if (*record).snapshot & FILLED == 0 {
            (*record).innermost = fill(record, &snapshot_of(record).frame).as_ptr();
            (*record).snapshot |= FILLED;
        }
        FrameRef::new((*record).innermost)
    }
}

/// # Safety
/// As for [`fill_frames`].
unsafe fn snapshot_of(record: *mut Activation) -> &'static Snapshot {
    // SAFETY: as the caller promises.
    unsafe { &*(((*record).snapshot & !(FILLED | 1)) as *const Snapshot) }
}

/// The frames of a chain, innermost first, each with a test for the registers that are known to own what their memory
/// holds. Native code keeps the others elsewhere.
///
/// # Safety
/// `link` is null or starts a live chain.
pub(crate) unsafe fn frames_with_owners(
    mut link: *mut Frame,
) -> impl Iterator<Item = (FrameRef, impl Fn(Reg) -> bool)> {
    let mut native: Option<&SavedFrame> = None;
    std::iter::from_fn(move || {
        // SAFETY: each link is a frame or the record of native code that is calling out.
        let frame = unsafe {
            if link.as_ref()?.pc as usize & 1 == 1 {
                native = Some(&snapshot_of(link.cast()).frame);
                link = fill_frames(link).as_ptr();
            }
            FrameRef::new(link)
        };
        let owned = native.map(|saved| saved.owned);
        (link, native) = (frame.head().prev, native.and_then(|saved| saved.caller.as_deref()));
        // A generator's frame owns its callee and `$this`, which native code never touches.
        let owns = move |reg: Reg| owned.is_none_or(|owned| reg <= Reg::THIS || owned.unbounded_shr(reg.0) & 1 == 1);
        Some((frame, owns))
    })
}

unsafe fn fill(record: *mut Activation, saved: &SavedFrame) -> FrameRef {
    // SAFETY: the snapshot describes the memory behind this record.
    unsafe {
        let caller = saved.caller.as_ref().map(|caller| fill(record, caller));
        let frame = if saved.offset == 0 { (*record).prev } else { record.byte_add(saved.offset as usize).cast() };
        if saved.offset == 0 {
            FrameRef::new(frame).stand_at(instr_of(saved));
        } else {
            write_head(record, saved, caller, frame);
        }
        saved.registers.iter().for_each(|register| restore(register, frame, frame));
        FrameRef::new(frame)
    }
}

/// As [`restore`], and the register then owns its value. `made` has the snapshot's containers.
unsafe fn restore_owned(saved: &SavedRegister, from: *mut Frame, to: *mut Frame, made: &[Value]) {
    // SAFETY: as for `restore`.
    unsafe {
        if saved.is_unmade {
            return register(to, saved.reg).write(made[saved.bits as usize].clone().into_raw());
        }
        restore(saved, from, to);
        if saved.is_borrowed {
            std::mem::forget(Value::clone(FrameRef::new(to).reg(saved.reg)));
        }
    }
}

/// Makes the objects and lists that native code did without.
unsafe fn make_containers(record: *mut Activation, containers: &[SavedContainer]) -> Vec<Value> {
    let mut made = Vec::with_capacity(containers.len());
    for container in containers {
        // SAFETY: the snapshot describes the memory behind this record.
        let fields = container.fields.iter().map(|saved| unsafe {
            let frame = record.byte_add(container.offset as usize).cast();
            restore_owned(saved, frame, frame, &made);
            Some(FrameRef::new(frame).reg(saved.reg).take()).filter(|value| !value.is_undef()).unwrap_or(Value::UNDEF)
        });
        made.push(match container.class {
            Some(class) => Object::allocate(class, ObjectFlags::empty(), fields).into(),
            None => fields.collect::<Array>().into(),
        });
    }
    made
}

/// Moves the frames to the interpreter's stack, and gives the innermost.
unsafe fn rebuild(vm: &mut Vm, record: *mut Activation, saved: &SavedFrame, made: &[Value]) -> FrameRef {
    // SAFETY: the snapshot describes the memory behind this record, and the stack makes room for each frame.
    unsafe {
        let caller = saved.caller.as_ref().map(|caller| rebuild(vm, record, caller, made));
        let (from, to) = if saved.offset == 0 {
            FrameRef::new((*record).prev).stand_at(instr_of(saved));
            ((*record).prev, (*record).prev)
        } else {
            let registers = saved.function.code.registers;
            let frame = vm.stack.push(Reg(registers).offset());
            register(frame, Reg(0)).write_bytes(0, registers as usize);
            write_head(record, saved, caller, frame);
            (*frame).flags.set(FrameFlags::ENTRY, caller.is_none());
            (record.byte_add(saved.offset as usize).cast(), frame)
        };
        saved.registers.iter().for_each(|saved| restore_owned(saved, from, to, made));
        FrameRef::new(to)
    }
}

unsafe fn go_on(vm: &mut Vm, record: *mut Activation, exit: &Snapshot) -> Next {
    // SAFETY: native code has stored what this snapshot leaves to memory.
    let frame = unsafe { rebuild(vm, record, &exit.frame, &make_containers(record, &exit.containers)) };
    vm.frame = frame.as_ptr();
    let (trace, again) = (super::tiering::note_exit(vm, exit), Next(Some(frame.instr()), frame));
    match exit.reason {
        ExitReason::Unwind => unwind(vm, frame),
        ExitReason::Interrupt => control::polled(vm, frame.instr(), Next::at(frame, exit.resume)),
        _ => trace.map_or(again, |trace| super::traces::record_side(vm, exit, trace, again)),
    }
}

pub(super) unsafe extern "C" fn exit_function(
    state: *mut VmState,
    record: *mut Activation,
    exit: &'static Snapshot,
) -> RawValue {
    // SAFETY: native code calls this with its own record.
    unsafe {
        Vm::at_boundary(state, (*record).prev, |vm| {
            let next = go_on(vm, record, exit);
            into_raw_result(interp::run_call(vm, next))
        })
    }
}

impl Bail for Option<Next> {
    const UNWINDING: Self = None;
}

pub(super) unsafe extern "C" fn exit_frame(
    state: *mut VmState,
    record: *mut Activation,
    exit: &'static Snapshot,
) -> abi::Next {
    // SAFETY: native code calls this with its own record. After a panic the request is over, and the frame is let go.
    unsafe {
        match Vm::at_boundary(state, null_mut(), |vm| Some(go_on(vm, record, exit))) {
            Some(Next(instr, frame)) => abi::Next { instr, frame: frame.as_ptr() },
            None => abi::Next { instr: None, frame: (*record).prev },
        }
    }
}
