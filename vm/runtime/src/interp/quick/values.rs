//! Ops that copy, test or step through values.

use super::*;
use crate::Peek;
use crate::interp::fast::jump;
use crate::jit::count_quietly;

handler! {
    fn copy<const KIND: usize>(_vm, instr, frame) {
        is_plain::<KIND>(peek::<KIND>(instr, 0, frame)).then_some(())?;
        produce(instr, frame, take::<KIND>(instr, 0, frame))
    }
}

handler! {
    fn free(_vm, instr, frame) {
        release::<TEMP>(instr, 0, frame).map(|()| Next::after(instr, frame))
    }
}

handler! {
    fn to_text<const KIND: usize>(_vm, instr, frame) {
        matches!(peek::<KIND>(instr, 0, frame).tag(), Tag::Str | Tag::Int).then_some(())?;
        produce(instr, frame, take::<KIND>(instr, 0, frame))
    }
}

/// Consumes the first operand for its truth.
#[inline(always)]
fn take_truth<const KIND: usize>(instr: &Instr, frame: FrameRef) -> Option<bool> {
    operand::<KIND>(instr, 0, frame).as_bool().or_else(|| {
        let value = peek::<KIND>(instr, 0, frame);
        let truth = (!matches!(value.tag(), Tag::Undef | Tag::Float)).then(|| value.is_truthy())?;
        release::<KIND>(instr, 0, frame).map(|()| truth)
    })
}

handler! {
    fn truth<const KIND: usize, const NEGATES: bool>(_vm, instr, frame) {
        produce(instr, frame, (take_truth::<KIND>(instr, frame)? != NEGATES).into())
    }
}

handler! {
    fn branch<const KIND: usize, const WHEN: bool>(_vm, instr, frame) {
        Some(if take_truth::<KIND>(instr, frame)? == WHEN { jump(instr, frame) } else { Next::after(instr, frame) })
    }
}

handler! {
    fn branch_null<const WHEN: bool>(_vm, instr, frame) {
        Some(if peek::<LOCAL>(instr, 0, frame).is_null() == WHEN { jump(instr, frame) } else { Next::after(instr, frame) })
    }
}

handler! {
    fn jump_always(_vm, instr, frame) {
        Some(jump(instr, frame))
    }
}

/// Unless something watches the loop's head, that needs no turn of its own.
fn jump_back(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    match jump(instr, frame) {
        Next(Some(head), _) if std::ptr::fn_addr_eq(handler_of(head), loop_head as Handler) => {
            loop_head(vm, head, frame)
        }
        next => next,
    }
}

#[inline(always)]
fn loop_head(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    if !vm.is_interrupted() && count_quietly(vm, instr) {
        Next::after(instr, frame)
    } else {
        fall_back(vm, instr, frame)
    }
}

handler! {
    /// The words are the offsets of the iterator and of the key, if that is wanted.
    fn iterate(_vm, instr, frame) {
        let (subject, progress) = (frame.at(instr.words[0]), frame.at(instr.words[0] + size_of::<RawValue>()));
        let (array, next) = subject.as_array().zip(progress.as_int())?;
        let Some(position) = array.position_from(next as usize) else { return Some(jump(instr, frame)) };
        let value = array.value_at(position).map(Peek::plain)?;
        std::mem::forget(progress.replace((position + 1).into()));
        if instr.words[1] != 0 {
            std::mem::forget(frame.at(instr.words[1]).replace(array.key_at(position).into()));
        }
        produce(instr, frame, value.owned())
    }
}

handler! {
    fn constant(vm, instr, frame) {
        produce(instr, frame, vm.kept_value(instr.cache)?)
    }
}

handler! {
    /// The site names only one class.
    fn class_constant(vm, instr, frame) {
        // SAFETY: the slot holds zero or the address of a kept value.
        produce(instr, frame, unsafe { (vm.cached(instr.cache.plus(1)).value as *const Value).as_ref() }?.clone())
    }
}

handler! {
    /// The second word is the class's key.
    fn instance_of<const KIND: usize>(vm, instr, frame) {
        let value = Some(peek::<KIND>(instr, 0, frame)).filter(|value| is_plain::<KIND>(value) && !vm.has_class_aliases())?;
        // SAFETY: the decoder took the word from a name.
        let key = unsafe { Name::from_header(instr.words[1] as *const _) };
        let truth = value.as_object().is_some_and(|object| object.class().has_supertype(key));
        release::<KIND>(instr, 0, frame)?;
        produce(instr, frame, truth.into())
    }
}

pub fn decode(op: &Op, label: usize) -> Option<Handler> {
    Some(match *op {
        Op::Copy { src, .. } => by_kind!(src, KIND => copy::<KIND>),
        Op::Free { .. } => free,
        Op::Unary { op: UnaryOp::ToText, src, .. } => by_kind!(src, KIND => to_text::<KIND>),
        Op::Unary { op: UnaryOp::Not, src, .. } => by_kind!(src, KIND => truth::<KIND, true>),
        Op::Unary { op: UnaryOp::ToBool, src, .. } => by_kind!(src, KIND => truth::<KIND, false>),
        Op::Jump { target } if (target as usize) < label => jump_back,
        Op::Jump { .. } => jump_always,
        Op::Loop { .. } => loop_head,
        Op::Branch { condition, when: true, .. } => by_kind!(condition, KIND => branch::<KIND, true>),
        Op::Branch { condition, when: false, .. } => by_kind!(condition, KIND => branch::<KIND, false>),
        Op::BranchNull { when: true, .. } => branch_null::<true>,
        Op::BranchNull { when: false, .. } => branch_null::<false>,
        Op::IterNext { by_ref: false, .. } => iterate,
        Op::Constant { .. } => constant,
        Op::ClassConstant { class: ClassRef::Named(_) | ClassRef::SelfClass, name: Operand::Const(_), .. } => {
            class_constant
        }
        Op::InstanceOf { value, class: ClassRef::Named(_), .. } => by_kind!(value, KIND => instance_of::<KIND>),
        _ => return None,
    })
}
