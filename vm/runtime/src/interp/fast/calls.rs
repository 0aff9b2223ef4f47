//! Starting, making and ending calls whose callee the site has cached.
#![allow(unsafe_code)]

use super::{put, word};
use crate::interp::control::{self, generic, return_value};
use crate::interp::{Next, calls};
use crate::vm::FrameRef;
use crate::{Callable, Tag, Value, Vm};
use hathi_shared::abi::CALL_HEAD;
use hathi_shared::layout::closure_slot;
use hathi_shared::*;

#[inline(always)]
fn begin(instr: &'static Instr, frame: FrameRef, callee: Value, this: Value) -> Next {
    put(instr, frame, callee);
    std::mem::forget(frame.at(instr.dst as usize + size_of::<RawValue>()).replace(this));
    Next::after(instr, frame)
}

#[inline(always)]
fn function_at(address: usize) -> Option<&'static Function> {
    // SAFETY: callers pass zero or a function's address from the cache.
    unsafe { (address as *const Function).as_ref() }
}

pub fn init_method(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let method = word(instr, 0).get(frame).plain().as_object().and_then(|object| {
        vm.cached_member(instr.cache, object.class()).and_then(function_at).or_else(|| match *instr.op {
            Op::InitMethod { name: MethodName::Fixed(name), .. } => {
                vm.bind_method(instr, object.class(), name.key, frame.function().scope)
            }
            _ => None,
        })
    });
    match method {
        Some(method) => begin(instr, frame, method.into(), word(instr, 0).take(frame)),
        None => generic(vm, instr, frame),
    }
}

/// The class that a site names, once that takes no look-up.
#[inline(always)]
fn site_class(vm: &Vm, instr: &Instr, frame: FrameRef) -> Option<(ClassRef, &'static Class)> {
    let (Op::InitStaticMethod { class, .. } | Op::New { class, .. }) = *instr.op else { return None };
    Some((class, vm.known_class(instr, frame, class)?))
}

pub fn init_static_method(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let callable = site_class(vm, instr, frame).and_then(|(reference, class)| {
        let method = function_at(vm.cached_for(instr.cache.plus(1), class)?)?;
        let this = match reference {
            _ if !method.modifiers.is_static() => frame
                .this()
                .as_object()
                .filter(|this| this.class().is_a(class) && !method.modifiers.is_private())?
                .into(),
            ClassRef::SelfClass | ClassRef::Parent => frame.this().class()?.into(),
            _ => class.into(),
        };
        Some((method, this))
    });
    match callable {
        Some((method, this)) => begin(instr, frame, method.into(), this),
        None => generic(vm, instr, frame),
    }
}

pub fn init_closure(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match word(instr, 0).get(frame).plain().as_object().filter(|callee| callee.closure_function().is_some()) {
        Some(closure) => {
            let this = closure.slots()[closure_slot::THIS].clone();
            begin(instr, frame, word(instr, 0).take(frame), this)
        }
        None => generic(vm, instr, frame),
    }
}

pub fn new(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let is_ready = |class: &&Class| {
        class.native.is_none()
            && vm.kept(class.defaults).is_some()
            && vm.cached_for(instr.cache.plus(1), class).is_some()
    };
    let class = site_class(vm, instr, frame).map(|pair| pair.1).filter(is_ready);
    match class.and_then(|class| vm.instantiate(class).ok()) {
        Some(object) => begin(instr, frame, object.class().magic.construct.into(), object.into()),
        None => generic(vm, instr, frame),
    }
}

pub fn call(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let [callee, count, flags] = instr.words;
    let is_reference = |index| frame.at(callee + (CALL_HEAD + index) * size_of::<RawValue>()).tag() == Tag::Ref;
    let is_arranged = |function: &Function| {
        !function.code.flags.contains(CodeFlags::NO_DISCARD)
            && (0..count).all(|index| is_reference(index) == function.takes_by_ref(index))
    };
    match Callable::function_of(frame.at(callee)) {
        Some(function) if function.is_plain && flags & calls::HAS_RESULTS == 0 || is_arranged(function) => {
            frame.stand_at(instr);
            // SAFETY: the arguments are in order, and the frame holds the head.
            unsafe { calls::start(vm, instr, frame, function, frame.at(callee), count as u32) }
        }
        _ => calls::call(vm, instr, frame),
    }
}

pub fn check_return(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let function = frame.function();
    match word(instr, 0).peek(frame).zip(function.code.return_type.as_ref()) {
        Some((value, ty)) if vm.has_type_at(instr.cache, value, ty, frame) => {
            put(instr, frame, word(instr, 0).take(frame));
            Next::after(instr, frame)
        }
        _ => generic(vm, instr, frame),
    }
}

pub fn give_back(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match word(instr, 0).peek(frame) {
        Some(_) => return_value(vm, frame, word(instr, 0).take(frame)),
        None => control::give_back(vm, instr, frame),
    }
}
