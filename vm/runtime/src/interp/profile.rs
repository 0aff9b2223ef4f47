//! Gathering feedback. An op that is being watched has [`profiled`] in its handler cell, until its budget runs out.
//!
//! The ops that count heat, `Receive`, `Loop` and `Resume`, keep their cells for the compiler to swap.
#![allow(unsafe_code)]

use super::{Handler, Next, control};
use crate::vm::{FrameRef, Variable};
use crate::{Callable, Key, Peek, Tag, Value, View, Vm};
use hathi_shared::feedback::{Probe, Seen, Site};
use hathi_shared::layout::closure_slot;
use hathi_shared::*;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// How many runs of an op are watched after the last one that showed something new.
const BUDGET: u8 = 40;

/// A function's feedback, which this starts if need be.
pub(crate) fn start(vm: &Vm, function: &'static Function, watches: bool) -> &'static [Site] {
    let (code, body) = (function.code, vm.body_of(function));
    let mut is_new = false;
    let sites = body.sites.get_or_init(|| {
        is_new = true;
        Site::all_of(code)
    });
    if is_new && watches {
        (0..).zip(sites).for_each(|(label, site)| watch(function, site, label));
    }
    sites
}

pub(crate) fn watch(function: &Function, site: &Site, label: Label) {
    let Some(instr) = function.body.get().map(|body| &body.instrs[label as usize]) else { return };
    site.budget.store(BUDGET, Relaxed);
    match instr.op {
        Op::Receive => function.watches_entry.store(true, Relaxed),
        Op::Loop { .. } | Op::Resume => {}
        _ => instr.handler.store(profiled as *const () as usize, Relaxed),
    }
}

/// Notes one run of an op. Returns whether that was its first, or showed something new.
fn spend(site: &Site, is_new: bool) -> bool {
    let is_new = is_new || !site.has_run();
    if is_new {
        site.changes.store(site.changes.load(Relaxed).wrapping_add(1).max(1), Release);
    }
    site.runs.store(site.runs.load(Relaxed).saturating_add(1), Relaxed);
    let left = if is_new { BUDGET } else { site.budget.load(Relaxed).saturating_sub(1) };
    site.budget.store(left, Relaxed);
    is_new
}

/// Notes the arguments and captured variables of a frame that stands at `Receive`.
#[inline(always)]
pub(super) fn note_entry(frame: FrameRef) {
    if frame.function().is_entry_watched()
        && let Some([site, ..]) = frame.function().sites()
    {
        spend(site, note_arguments(site, frame));
        frame.function().watches_entry.store(site.budget.load(Relaxed) > 0, Relaxed);
    }
}

/// Notes whether a call has more arguments than parameters. Returns whether that was new.
pub(crate) fn note_count(site: &Site, frame: FrameRef) -> bool {
    site.result().note(TypeMask::of(frame.reg(Reg::ARGUMENTS).tag()), Seen::empty())
}

#[cold]
fn note_arguments(site: &Site, frame: FrameRef) -> bool {
    let params = (0..frame.function().code.params.len()).map(|index| &*frame.reg(Reg::local(index)));
    let closure = frame.callee().as_object().filter(|_| frame.function().is_closure());
    let captures = closure.iter().flat_map(|closure| &closure.slots()[closure_slot::FIRST_CAPTURE..]);
    let values = params.chain(captures.take(frame.function().code.captures.len()));
    site.probes.iter().zip(values).fold(note_count(site, frame), |is_new, (probe, value)| note(probe, value) | is_new)
}

/// Returns whether anything was new.
fn note(probe: &Probe, slot: &Value) -> bool {
    let value = slot.plain();
    let mut seen = if slot.tag() == Tag::Ref { Seen::REFERENCE } else { Seen::DIRECT };
    if let Some(array) = value.as_array() {
        seen |= if array.end() == 0 { Seen::EMPTY } else { Seen::kind(array.kind()) };
    }
    let is_new_class = value.class().is_some_and(|class| probe.note_class(class));
    let is_new_function = Callable::function_of(value).is_some_and(|function| probe.note_function(function));
    probe.note(TypeMask::of(value.tag()), seen) | is_new_class | is_new_function
}

fn raw_operand(frame: FrameRef, operand: Operand) -> &'static Value {
    operand.reg().map_or_else(|| frame.peek(operand), |reg| frame.reg(reg))
}

fn profiled(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Next {
    let (function, complete) = (frame.function(), control::complete_handler(instr.op));
    let body = vm.body_of(function);
    let label = body.label_of(instr) as usize;
    // Another thread may see the handler before it sees the sites.
    let Some(site) = function.sites().map(|sites| &sites[label]) else { return complete(vm, instr, frame) };
    if site.budget.load(Relaxed) <= 1 {
        instr.handler.store(super::plain_handler(function, body, label) as usize, Relaxed);
    }
    let (next, is_new) = observe(vm, instr, frame, site, complete);
    if is_new {
        watch(function, site, label as Label);
    }
    next
}

/// Whether another frame may be running after an op that has not thrown.
pub(super) fn leaves_frame(op: &Op) -> bool {
    matches!(op, Op::Call { .. } | Op::Return { .. } | Op::CreateGenerator | Op::Yield { .. } | Op::YieldFrom { .. })
}

/// Runs an op and notes what it sees. Also says whether any of that was new.
pub(super) fn observe(vm: &mut Vm, instr: &'static Instr, frame: FrameRef, site: &Site, run: Handler) -> (Next, bool) {
    let (mut is_new, mut probes) = (false, site.probes.iter());
    instr.op.for_each_operand(&mut |operand| {
        is_new |= probes.next().is_some_and(|probe| note(probe, raw_operand(frame, operand)));
    });
    if let Some(place) = instr.op.place() {
        if let Base::Global(_) | Base::Static(..) = place.base {
            // Binding the base first lets even the first run show what it holds.
            crate::jit::bind_quietly(vm, frame.function(), instr);
        }
        is_new |= note_path(vm, instr, frame, place, site);
    }
    let is_new = spend(site, note_before(vm, instr, frame, site) | is_new);
    let next = run(vm, instr, frame);
    let has_gone_on = !leaves_frame(instr.op) && next.is(Next::after(instr, frame));
    (next, (has_gone_on && note_after(vm, instr, frame, site) && spend(site, true)) | is_new)
}

fn note_before(vm: &Vm, instr: &Instr, frame: FrameRef, site: &Site) -> bool {
    match *instr.op {
        Op::Receive => note_arguments(site, frame),
        Op::Return { .. } if vm.has_destructors() => site.result().note(TypeMask::empty(), Seen::DESTRUCTORS),
        Op::IterNext { iterator, .. } => {
            let (array, position) = (frame.reg(iterator).plain().as_array(), frame.reg(iterator.plus(1)).as_int());
            let Some((array, position)) = array.zip(position) else { return false };
            match array.value_at(position as usize) {
                Some(value) => note(site.result(), &value),
                None => (position as usize) < array.end() && site.result().note(TypeMask::empty(), Seen::MISSING),
            }
        }
        _ => false,
    }
}

fn note_after(vm: &Vm, instr: &Instr, frame: FrameRef, site: &Site) -> bool {
    let probe = site.result();
    let result = instr.op.results()[0].map(|dst| &*frame.reg(dst));
    match (instr.op, result) {
        (Op::New { call, .. }, _) => frame.reg(call.plus(1)).class().is_some_and(|class| probe.note_class(class)),
        (
            Op::InitStaticMethod { class, .. }
            | Op::ClassConstant { class, .. }
            | Op::InstanceOf { class: class @ ClassRef::Static, .. },
            _,
        ) => vm.known_class(instr, frame, *class).is_some_and(|class| probe.note_class(class)),
        (Op::Constant { .. }, Some(value)) if vm.kept(instr.cache).is_some() => {
            let bits = value.raw().bits as usize;
            let varies = site.constant.swap(bits, Relaxed) != bits && !probe.types().is_empty();
            probe.note(TypeMask::of(value.tag()), if varies { Seen::VARIES } else { Seen::empty() })
        }
        (Op::Binary { .. } | Op::Unary { .. } | Op::InitFunction { .. } | Op::MakeClosure { .. }, Some(value)) => {
            note(probe, value)
        }
        (Op::Modify { place, .. } | Op::Count { place, .. }, _) => {
            let value = walk(vm, instr, frame, place, |_, _, _| {});
            value.is_some_and(|value| probe.note(TypeMask::of(value.plain().tag()), Seen::empty()))
        }
        _ => false,
    }
}

fn note_path(vm: &Vm, instr: &Instr, frame: FrameRef, place: &Place, site: &Site) -> bool {
    let mut is_new = match place.base {
        Base::Static(class, _) => vm.known_class(instr, frame, class).is_some_and(|c| site.result().note_class(c)),
        _ => false,
    };
    walk(vm, instr, frame, place, |index, value, position| {
        let probe = &site.path()[index];
        position.inspect(|&position| probe.position.store(position as u32, Relaxed));
        is_new |= match value.filter(|value| index == 0 || !value.is_undef()) {
            Some(value) => note(probe, &value),
            None => probe.note(TypeMask::empty(), Seen::MISSING),
        };
    });
    is_new
}

/// Follows a place without any effect, and visits the slot after each step with its position in an array. It finds
/// nothing where only PHP code could tell.
fn walk(
    vm: &Vm,
    instr: &Instr,
    frame: FrameRef,
    place: &Place,
    mut visit: impl FnMut(usize, Option<Peek<'_>>, Option<usize>),
) -> Option<Peek<'static>> {
    let cached = || vm.cached(instr.cache);
    // SAFETY: a bound global or static property stays in place.
    let base: Option<&Value> = unsafe {
        match place.base {
            Base::Operand(operand) => Some(raw_operand(frame, operand)),
            Base::Global(Operand::Const(_)) => (cached().key as *const Variable).as_ref().map(|global| &*global.at),
            Base::Static(_, Operand::Const(_)) => (cached().value as *const Value).as_ref(),
            _ => None,
        }
    };
    let mut slot = base.map(Value::raw);
    // SAFETY: nothing changes during the walk, so each container keeps its contents alive.
    let peek = |raw: RawValue| unsafe { Peek::new(raw) };
    visit(0, slot.map(peek), None);
    for (index, step) in place.steps.iter().enumerate() {
        let (container, mut position) = (slot.map_or(RawValue::NULL, |slot| peek(slot).plain().raw()), None);
        slot = match (*step, peek(container).view()) {
            (Step::Dim(key), View::Array(array)) => {
                position = Key::of_value(frame.peek(key)).and_then(|key| array.position_of(key));
                position.and_then(|position| array.value_at(position)).map(|value| value.raw())
            }
            (Step::Dim(key), View::Str(text)) => {
                let byte = frame.peek(key).as_int().and_then(|offset| text.get(usize::try_from(offset).ok()?));
                byte.map(|&byte| Value::from(Name::of_byte(byte)).raw())
            }
            (Step::Dim(key), View::Object(object)) if object.class().has_plain_items() => {
                frame.peek(key).as_int().and_then(|index| object.items().get(index as usize)).map(Value::raw)
            }
            (Step::Prop(name), View::Object(object)) => {
                let found =
                    frame.peek(name).as_str().map(|name| object.class().find_property(name, frame.function().scope));
                match found {
                    Some(Lookup::Found(&Property { storage: Storage::Slot(index), .. })) => {
                        object.slots().get(index as usize).map(Value::raw)
                    }
                    Some(Lookup::Missing) => {
                        let table = object.dynamic_properties().zip(frame.peek(name).as_str());
                        table.and_then(|(table, name)| table.get_with_ref(Key::Str(name))).map(|value| value.raw())
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        visit(index + 1, slot.map(peek), position);
    }
    slot.map(peek)
}
