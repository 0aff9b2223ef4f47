//! Handlers for the plain cases of the common ops. Each hands anything else, untouched, to the op's complete handler.
#![allow(unsafe_code)]

mod calls;
pub(super) mod numbers;
pub(super) mod paths;
mod places;
mod values;

use super::{Handler, Next, control};
use crate::Value;
use crate::vm::FrameRef;
use hathi_shared::*;
use paths::{Dim, Long, Prop, Variable};

/// An operand as a handler wants it: an address, or with [`IN_FRAME`] an offset.
#[derive(Clone, Copy)]
pub(super) struct Word(usize);

pub(super) const TEMPORARY: usize = 1;
pub(super) const IN_FRAME: usize = 2;

impl Word {
    /// The operand as it is, a reference too.
    #[inline(always)]
    pub fn get(self, frame: FrameRef) -> &'static mut Value {
        let base = if self.0 & IN_FRAME == 0 { 0 } else { frame.as_ptr() as usize };
        // SAFETY: `Decoder::word` made it from a register of this frame, or from a constant, which nobody writes.
        unsafe { &mut *((base + (self.0 & !(TEMPORARY | IN_FRAME))) as *mut Value) }
    }

    /// The operand for writing, unless it is a constant.
    #[inline(always)]
    fn variable(self, frame: FrameRef) -> Option<&'static mut Value> {
        (self.0 & IN_FRAME != 0).then(|| self.get(frame))
    }

    /// Undoes [`Self::take`].
    #[inline(always)]
    fn put_back(self, frame: FrameRef, value: Value) {
        if self.0 & TEMPORARY != 0 {
            std::mem::forget(self.get(frame).replace(value));
        }
    }

    /// Its value, through any reference, unless it is unset.
    #[inline(always)]
    fn peek(self, frame: FrameRef) -> Option<&'static Value> {
        Some(Value::plain(self.get(frame))).filter(|value| !value.is_undef())
    }

    /// Its value, which [`Self::peek`] has found. A temporary is consumed.
    #[inline(always)]
    fn take(self, frame: FrameRef) -> Value {
        if self.0 & TEMPORARY == 0 { self.get(frame).plain().clone() } else { self.get(frame).take().into_plain() }
    }

    #[inline(always)]
    fn release(self, frame: FrameRef) {
        if self.0 & TEMPORARY != 0 {
            drop(self.get(frame).take());
        }
    }
}

#[inline(always)]
pub(super) fn word(instr: &Instr, index: usize) -> Word {
    Word(instr.words[index])
}

/// Writes the op's result, if it has a place for one.
#[inline(always)]
pub(super) fn put(instr: &Instr, frame: FrameRef, value: Value) {
    std::mem::forget(frame.at(instr.dst as usize).replace(value));
}

/// Goes on as far as the last word says.
#[inline(always)]
pub(super) fn jump(instr: &'static Instr, frame: FrameRef) -> Next {
    Next::skip(instr, frame, instr.words[2] as isize)
}

struct Decoder<'a> {
    code: &'static OpArray,
    constants: &'a [RawValue],
    label: usize,
}

/// The handler of a place op for the shape of its place.
macro_rules! by_path {
    ($decoder:expr, $place:expr, $last:expr, $handler:ident $(, $flag:expr)*) => {{
        let (decoder, place): (&Decoder, &Place) = ($decoder, $place);
        let (handler, base, key): (Handler, _, _) = match (place.base, &*place.steps) {
            (Base::Operand(base), []) => (places::$handler::<Variable $(, $flag)*>, base, base),
            (Base::Operand(base), &[Step::Dim(key)]) => (places::$handler::<Dim $(, $flag)*>, base, key),
            (Base::Operand(base), [Step::Prop(Operand::Const(_))]) => (places::$handler::<Prop $(, $flag)*>, base, base),
            (base, steps) if Long::covers(place) => {
                let base = if let Base::Operand(base) = base { decoder.word(base) } else { 0 };
                let key = if let Some(&Step::Dim(key)) = steps.last() { decoder.word(key) } else { 0 };
                return Some((places::$handler::<Long $(, $flag)*>, [base, key, $last]));
            }
            _ => return None,
        };
        (handler, [decoder.word(base), decoder.word(key), $last])
    }};
}

impl Decoder<'_> {
    fn word(&self, operand: Operand) -> usize {
        match operand {
            Operand::Const(index) => std::ptr::from_ref(&self.constants[index as usize]) as usize,
            Operand::Var(reg) => reg.offset() | IN_FRAME,
            Operand::Temp(reg) => reg.offset() | IN_FRAME | TEMPORARY,
        }
    }

    fn distance(&self, target: Label) -> usize {
        (target as usize).wrapping_sub(self.label)
    }

    fn starts_at_local(&self, place: &Place) -> bool {
        matches!(place.base, Base::Operand(Operand::Var(reg)) if reg < self.code.first_temp() && (reg != Reg::THIS || !place.steps.is_empty()))
    }

    fn fast(&self) -> Option<(Handler, [usize; 3])> {
        let with = |handler: Handler, operand| (handler, [self.word(operand), 0, 0]);
        let alone = |handler: Handler| (handler, [0; 3]);
        let by_value = !self.code.flags.contains(CodeFlags::RETURNS_REF);
        Some(match self.code.ops[self.label] {
            Op::Copy { src, .. } => with(control::generic, src),
            Op::Free { temp } => with(values::free, Operand::Temp(temp)),
            Op::Unary { op: UnaryOp::Not, src, .. } => with(values::not, src),
            Op::Unary { src, .. } => with(values::unary, src),
            Op::Binary { op, dst, lhs, rhs } => {
                let (ending, last) = numbers::ending_of(self.code, self.label, dst);
                (numbers::handler(op, ending), [self.word(lhs), self.word(rhs), last])
            }
            Op::Concat { ref parts, .. } => alone(match parts.len() {
                2 => values::concat_few::<2>,
                3 => values::concat_few::<3>,
                _ => values::concat,
            }),
            Op::Jump { target } => (control::generic, [0, 0, self.distance(target)]),
            Op::Branch { condition, when, target } => {
                (values::branch, [self.word(condition), when.into(), self.distance(target)])
            }
            Op::BranchNull { temp, when, target } => {
                (control::generic, [self.word(Operand::Var(temp)), when.into(), self.distance(target)])
            }
            Op::Fetch { ref place, mode: FetchMode::Quiet, .. } => by_path!(self, place, 0, fetch, true),
            Op::Fetch { ref place, mode, .. } => by_path!(self, place, (mode == FetchMode::List).into(), fetch, false),
            Op::Isset { ref place, .. } => by_path!(self, place, 0, isset),
            Op::Assign { ref place, value, dst: None }
                if matches!(place.base, Base::Static(..)) && place.steps.is_empty() && Long::covers(place) =>
            {
                (places::assign_static, [0, 0, self.word(value)])
            }
            Op::Assign { ref place, value, .. } => by_path!(self, place, self.word(value), assign),
            Op::Modify { op: BinaryOp::Concat, ref place, value, dst: None } => {
                by_path!(self, place, self.word(value), append)
            }
            Op::Modify { ref place, value, .. } => by_path!(self, place, self.word(value), modify),
            Op::Count { up: true, yields_old, ref place, .. } => by_path!(self, place, yields_old.into(), count, 1),
            Op::Count { up: false, yields_old, ref place, .. } => by_path!(self, place, yields_old.into(), count, -1),
            Op::Send { call, index, argument: Argument { kind: ArgumentKind::Variable, name: None }, ref place }
                if let Some(local) = place.as_var().filter(|&reg| reg != Reg::THIS) =>
            {
                (places::send_local, [local.offset(), index as usize, call.offset()])
            }
            Op::Send { call, ref place, .. } => by_path!(self, place, call.offset(), send),
            // Destructuring borrows a temporary, and may have a notice to give.
            Op::MakeRef { ref place, .. } if self.starts_at_local(place) => by_path!(self, place, 0, make_ref),
            Op::MakeRef { place: Place { base: Base::Global(Operand::Const(_)), ref steps }, .. }
                if steps.is_empty() =>
            {
                alone(places::make_global_ref)
            }
            Op::BindRef { dst: None, ref place, source } if let Some(local) = place.as_var() => {
                (places::bind_local, [self.word(Operand::Var(local)), self.word(Operand::Temp(source)), 0])
            }
            Op::Unset { ref place } if self.starts_at_local(place) => by_path!(self, place, 0, unset),
            Op::NewArray { .. } => alone(values::new_array),
            Op::Switch { subject, .. } => with(values::switch, subject),
            Op::IterStart { subject, by_ref: false, .. } => with(values::start_iteration, subject),
            Op::IterNext { iterator, key, by_ref: false, done, .. } => {
                (values::iterate, [iterator.offset(), key.map_or(0, Reg::offset), self.distance(done)])
            }
            Op::InstanceOf { value, class: ClassRef::Named(name), .. } => {
                (values::instance_of, [self.word(value), name.key.header().as_ptr() as usize, 0])
            }
            Op::InitMethod { object, name: MethodName::Fixed(_), .. } => with(calls::init_method, object),
            Op::InitStaticMethod { name: MethodName::Fixed(_), .. } => alone(calls::init_static_method),
            Op::InitDynamic { callee, .. } => with(calls::init_closure, callee),
            Op::New { class: ClassRef::Named(_) | ClassRef::SelfClass, .. } => alone(calls::new),
            Op::Call { call, ref arguments, result, .. } => {
                let handler: Handler =
                    if arguments.iter().all(Argument::is_positional) { calls::call } else { super::calls::call };
                (handler, super::calls::call_words(call, arguments, result))
            }
            Op::CheckReturn { value, .. } if by_value => with(calls::check_return, value),
            Op::Return { value } if by_value => with(calls::give_back, value),
            _ => return None,
        })
    }
}

/// An op's handler, and the words that it wants. An op that only `quick` speeds up has its words made here too.
pub(super) fn decode(function: &Function, constants: &[RawValue], label: usize) -> (Handler, [usize; 3]) {
    let fast = Decoder { code: function.code, constants, label }.fast();
    fast.unwrap_or((control::complete_handler(&function.code.ops[label]), [0; 3]))
}
