//! Calls: finding the callee, passing arguments, and then inlining it or calling through its handler cell.

use super::arrays::INLINE_ITEMS;
use super::facts::Memory;
use super::objects::slot_address;
use super::operands::{PLAIN, sole};
use super::registers::RESULTS;
use super::value::{Owner, Val};
use super::{Builder, Odds, Res, Stop};
use crate::ir::{Inst, Kind, Returns, V, Width};
use cranelift_codegen::ir::condcodes::IntCC;
use hathi_shared::abi::{CALL_HEAD, CacheEntry};
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::layout::closure_slot;
use hathi_shared::snapshot::ExitReason;
use hathi_shared::trace::Feedback;
use hathi_shared::*;
use std::mem::offset_of;
use std::sync::atomic::Ordering;

/// A callee with at most this many ops that have run is inlined wherever there is room.
const TINY_CALLEE: usize = 10;
const SMALL_CALLEE: usize = 60;
/// The same, for one of several callees of a site, and for a function that is being compiled already.
const SMALL_ALTERNATIVE: usize = 30;
const DEEPEST_INLINING: usize = 7;
/// Only tiny callees are inlined once the graph has this many blocks, and none at three times as many.
const ROOM: usize = 50;
const ROOM_IN_LOOPS: usize = 150;
/// An op that has been profiled this often is not rare.
const COMMON_RUNS: u16 = 32;
/// In a trace, neither is one that ran in one of this many recordings.
const TRACE_SHARE: u16 = 16;

fn plain_method(class: &Class, key: Name, scope: Option<&Class>) -> Option<&'static Function> {
    let Lookup::Found(method) = class.find_method(&key, scope) else { return None };
    Some(method).filter(|method| !method.modifiers.contains(Modifiers::ABSTRACT))
}

/// Whether a frame's call at a label is likely to leave no real call behind.
fn is_cheap(caller: Feedback, label: Label, depth: usize) -> bool {
    let Some(function) = sole(caller.sites[label as usize].probes[0].functions()) else { return false };
    let Some(callee) = caller.of_callee(label, function) else { return function.builtin_has(BuiltinFlags::PURE) };
    let ops = (0..).zip(&function.code.ops).filter(|(label, _)| callee.sites[*label as usize].has_run());
    let is_light =
        |(label, op): (Label, &Op)| !matches!(op, Op::Call { .. }) || depth > 0 && is_cheap(callee, label, depth - 1);
    ops.clone().count() <= SMALL_ALTERNATIVE
        && !function.code.ops.iter().any(|op| matches!(op, Op::Loop { .. }))
        && ops.into_iter().all(is_light)
}

impl Builder {
    pub fn init_method(&mut self, operand: Operand, name: MethodName) -> Res<()> {
        let (value, scope) = (self.read(operand)?, self.function().scope);
        let name = match name {
            _ if !self.is(value, TypeMask::OBJECT) => return Err(Stop::Declined),
            MethodName::Fixed(name) => name,
            MethodName::Dynamic(name) => return self.init_named_method(value, name, self.probe_of(operand)),
        };
        let find = |class| plain_method(class, name.key, scope).filter(|method| !method.modifiers.is_static());
        let cannot_differ = |own: &'static Class| {
            let is_final = |modifiers: Modifiers| modifiers.contains(Modifiers::FINAL);
            find(own).filter(|method| {
                is_final(own.decl.modifiers) || is_final(method.modifiers) || method.modifiers.is_private()
            })
        };
        if let Some(method) = self.scope_if_this(value.bits).and_then(cannot_differ) {
            let callee = self.function_value(method);
            return self.finish_with_two(callee, value);
        }
        let class = self.class_of(value.bits);
        let (classes, has_more) = self.likely_classes(class, self.probe_of(operand));
        if let (&[only], false) = (&classes[..], has_more)
            && let Some(method) = plain_method(only, name.key, scope).filter(|method| method.modifiers.is_static())
        {
            let is_expected = self.is_among(class, [only]);
            self.guard(is_expected, ExitReason::Class)?;
            let (callee, called) = (self.function_value(method), self.val(Tag::Class, class, Owner::Lasting));
            return self.finish_with_two(callee, called);
        }
        let methods = classes.iter().map(|&class| find(class)).collect::<Option<Vec<_>>>().ok_or(Stop::Declined)?;
        let method = if !has_more && methods.iter().all(|&method| method == methods[0]) {
            let is_expected = self.is_among(class, classes);
            self.guard(is_expected, ExitReason::Class)?;
            self.function_pointer(methods[0])
        } else {
            let mut method = self.int(0);
            for (&other, function) in classes.iter().zip(methods) {
                let (is_other, function) = (self.is_among(class, [other]), self.function_pointer(function));
                method = self.select(is_other, function, method);
            }
            let is_found = self.differs(method, 0);
            let method = self.choose(
                is_found,
                if has_more { Odds::Even } else { Odds::Rare },
                |_| method,
                |this| this.cached_method(class),
            );
            self.expect_pointer(method, ExitReason::Effect)?
        };
        let callee = self.val(Tag::Function, method, Owner::Lasting);
        self.finish_with_two(callee, value)
    }

    fn init_named_method(&mut self, object: Val, name: Operand, probe: &Probe) -> Res<()> {
        let name = self.read(name)?;
        if !self.is(name, TypeMask::STRING) || probe.classes().any(|class| class.magic.call.is_some()) {
            return Err(Stop::Declined);
        }
        let (class, scope) = (self.class_of(object.bits), self.scope());
        let method = self.call(self.helpers.named_method, [self.vm, class, name.bits, scope]);
        let method = self.expect_pointer(method, ExitReason::Effect)?;
        let callee = self.val(Tag::Function, method, Owner::Lasting);
        self.finish_with_two(callee, object)
    }

    /// Asks the interpreter's caches.
    fn cached_method(&mut self, class: V) -> V {
        let entry = self.vm.at(self.instr().cache.offset());
        let (key, function, instr) =
            (self.load_afresh(Width::Word, entry), self.pointer(self.function()), self.pointer(self.instr()));
        let is_cached = self.compare(IntCC::Equal, key, class);
        let cached = |this: &mut Self| this.load_afresh(Width::Word, entry.plus(offset_of!(CacheEntry, value)));
        self.choose(is_cached, Odds::Even, cached, |this| {
            this.call(this.helpers.find_method, [this.vm, function, instr, class])
        })
    }

    pub fn init_static_method(&mut self, reference: ClassRef, name: MethodName) -> Res<()> {
        let MethodName::Fixed(name) = name else { return Err(Stop::Declined) };
        let (class, this) = (self.bound_class(reference)?, self.borrow(self.index(Reg::THIS)));
        let method = plain_method(class, name.key, self.function().scope).ok_or(Stop::Declined)?;
        if class.kind() == ClassKind::Trait || name.key == "__construct" && method.modifiers.is_private() {
            return Err(Stop::Declined);
        }
        let this = if method.modifiers.is_static() {
            let forwards = matches!(reference, ClassRef::SelfClass | ClassRef::Parent);
            let called = if forwards { self.called_class()? } else { self.class(class) };
            self.val(Tag::Class, called, Owner::Lasting)
        } else {
            self.scope_if_this(this.bits).filter(|own| own.is_a(class)).map(|_| this).ok_or(Stop::Declined)?
        };
        let callee = self.function_value(method);
        self.finish_with_two(callee, this)
    }

    pub fn init_dynamic(&mut self, operand: Operand) -> Res<()> {
        let callee = self.read(operand)?;
        if !self.is(callee, TypeMask::OBJECT) {
            return Err(Stop::Declined);
        }
        let (class, closure_class) = (self.class_of(callee.bits), self.runtime.closure_class);
        let (classes, has_more) = self.likely_classes(class, self.probe_of(operand));
        let is_closure = self.is_among(class, [closure_class]);
        if classes == [closure_class] && !has_more {
            self.guard(is_closure, ExitReason::Class)?;
        }
        if self.case(is_closure)? {
            let this = self.load_value(Memory::Fixed, slot_address(callee.bits, closure_slot::THIS), callee.owner);
            self.typed(this.tag, TypeMask::OBJECT | TypeMask::CLASS | TypeMask::NULL);
            return self.finish_with_two(callee, this);
        }
        for other in classes {
            let is_other = self.is_among(class, [other]);
            if let Some(invoke) = other.magic.invoke.filter(|_| other != closure_class)
                && self.case(is_other)?
            {
                let method = self.function_value(invoke);
                return self.finish_with_two(method, callee);
            }
        }
        Err(Stop::Declined)
    }

    /// The address of the function that a call under way will run.
    fn callee(&mut self, call: Operand) -> Res<V> {
        let callee = self.read(call)?;
        let is_closure = self.has_type(callee.tag, TypeMask::OBJECT);
        if !self.is(callee, TypeMask::FUNCTION | TypeMask::OBJECT) {
            return Err(Stop::Declined);
        }
        let of_closure = |this: &mut Self| this.load_fixed(slot_address(callee.bits, closure_slot::FUNCTION));
        let function = self.choose(is_closure, Odds::Even, of_closure, |_| callee.bits);
        let probe = self.probe_of(call);
        let only = sole(probe.functions()).filter(|only| !only.is_plain && self.known_function(function).is_none());
        if let Some(only) = only {
            let only = self.function_pointer(only);
            let is_only = self.compare(IntCC::Equal, function, only);
            self.guard(is_only, ExitReason::Callee)?;
        }
        Ok(self.settled(function))
    }

    /// Guards that a function which is not known takes and gives everything by value.
    fn expect_plain(&mut self, function: V, call: Operand) -> Res<()> {
        if self.probe_of(call).functions().any(|function| !function.is_plain) {
            return Err(Stop::Declined);
        }
        let flag = self.load(Memory::Fixed, Width::U8, function.at(offset_of!(Function, is_plain)));
        let is_plain = self.differs(flag, 0);
        self.guard(is_plain, ExitReason::Callee)
    }

    pub fn send(&mut self, call: Reg, index: usize, argument: Argument, place: &Place) -> Res<()> {
        let function = self.callee(Operand::Var(call))?;
        let by_ref = match self.known_function(function) {
            Some(function) if function.takes_refs && !argument.is_positional() => {
                return Err(Stop::Declined);
            }
            Some(function) => function.takes_by_ref(index),
            None => self.expect_plain(function, Operand::Var(call)).map(|()| false)?,
        };
        if !by_ref {
            return self.fetch_op(place, FetchMode::Read);
        }
        let reference = self.make_reference(place)?;
        self.finish(reference)
    }

    pub fn call_op(&mut self, call: Reg, arguments: &[Argument], result: CallResult, has_dst: bool) -> Res<()> {
        if let Some((_, others)) = arguments.split_last().filter(|(last, _)| last.kind == ArgumentKind::Spread) {
            self.expect_no_items(call.plus(CALL_HEAD + others.len()), others)?;
            return self.call_op(call, others, result, has_dst);
        }
        if !arguments.iter().all(Argument::is_positional) {
            return self.call_by_names(call, arguments, result);
        }
        let (head, operand) = (self.index(call), Operand::Temp(call));
        let callee = self.read(operand)?;
        if self.is(callee, TypeMask::NULL) && arguments.is_empty() {
            let nothing = self.null();
            return self.complete_call(head, nothing, result);
        }
        let function = self.callee(operand)?;
        let targets: Vec<_> = self.probe_of(operand).functions().collect();
        let limit = if targets.len() == 1 { SMALL_CALLEE } else { SMALL_ALTERNATIVE };
        let is_open = self.probe_of(operand).seen().contains(Seen::MANY_TARGETS);
        for &target in &targets {
            if self.known_function(function).is_some()
                || is_open
                || self.to_inline(target, arguments.len(), limit).is_none()
            {
                continue;
            }
            let target = self.function_pointer(target);
            let is_target = self.compare(IntCC::Equal, function, target);
            if targets.len() == 1 {
                self.guard(is_target, ExitReason::Callee)?;
            }
            self.case(is_target)?;
        }
        let known = self.known_function(function);
        match known {
            Some(known) if known.code.flags.contains(CodeFlags::NO_DISCARD) && !has_dst => return Err(Stop::Declined),
            Some(known) if known.code.flags.contains(CodeFlags::RETURNS_REF) => return Err(Stop::Declined),
            Some(_) => {}
            None => self.expect_plain(function, operand)?,
        }
        for index in 0..arguments.len() {
            self.adapt(call.plus(CALL_HEAD + index), known.is_some_and(|known| known.takes_by_ref(index)))?;
        }
        let returned = match known {
            Some(builtin) if builtin.builtin.is_some() => self.call_builtin(builtin, call, arguments.len())?,
            Some(known) if let Some(feedback) = self.to_inline(known, arguments.len(), SMALL_CALLEE) => {
                return self.inline(known, feedback, head, arguments.len(), result);
            }
            _ => self.call_entry(function, head, arguments.len())?,
        };
        self.complete_call(head, returned, result)
    }

    /// Goes on where a spread argument is empty, so that the call can do without it.
    fn expect_no_items(&mut self, spread: Reg, others: &[Argument]) -> Res<()> {
        let (list, probe) = (self.raw(Operand::Temp(spread)), self.probe_of(Operand::Temp(spread)));
        let is_likely = probe.types() == TypeMask::ARRAY
            && probe.seen().contains(Seen::EMPTY)
            && !probe.seen().contains(Seen::REFERENCE);
        if !is_likely || !others.iter().all(Argument::is_positional) {
            return Err(Stop::Declined);
        }
        let list = self.expect(list, TypeMask::ARRAY)?;
        let count = self.count_of(list.bits);
        let is_empty = self.equals(count, 0);
        if !self.case(is_empty)? {
            return Err(Stop::Declined);
        }
        // The interpreter may finish the call, and would not release it.
        let empty = self.empty_array();
        self.discard(self.index(spread));
        self.set(self.index(spread), empty);
        Ok(())
    }

    /// Guards that an argument is a reference exactly if its parameter takes one.
    fn adapt(&mut self, argument: Reg, by_ref: bool) -> Res<()> {
        let (value, probe) = (self.raw(Operand::Temp(argument)), self.probe_of(Operand::Temp(argument)));
        let (wanted, other) = if by_ref { (TypeMask::REF, Seen::DIRECT) } else { (PLAIN, Seen::REFERENCE) };
        if !self.may_be(value, wanted) || probe.seen().contains(other) && !self.is(value, wanted) {
            return Err(Stop::Declined);
        }
        self.expect(value, wanted).map(drop)
    }

    fn complete_call(&mut self, head: usize, returned: Val, result: CallResult) -> Res<()> {
        self.set(RESULTS[0], returned);
        self.complete_waiting_call(head, result)
    }

    fn complete_waiting_call(&mut self, head: usize, result: CallResult) -> Res<()> {
        if result == CallResult::Object {
            self.discard(RESULTS[0]);
            self.move_register(head + 1, RESULTS[0]);
        }
        self.finish_waiting(None)
    }

    /// Whether the call at a label is likely to leave no real call behind, so that facts survive it.
    pub fn calls_cheaply(&self, label: Label) -> bool {
        is_cheap(self.frame().feedback, label, 2)
    }

    /// The callee's feedback, if it is to be inlined.
    fn to_inline(&self, function: &'static Function, count: usize, limit: usize) -> Option<Feedback> {
        let callee =
            self.frame().feedback.of_callee(self.frame().label, function).filter(|it| it.sites[0].has_run())?;
        let size = callee.sites.iter().filter(|site| site.has_run()).count();
        let copies = self.frames.iter().filter(|frame| frame.function == function).count();
        let is_in_loop = self.frames.iter().any(|frame| frame.liveness.is_in_loop(frame.label));
        let room = if is_in_loop { ROOM_IN_LOOPS } else { ROOM };
        // Profiling stops early at an op that runs often, so only a rare one falls behind its function's entry.
        let is_rare = self.frames.iter().any(|frame| {
            let runs = |label: Label| frame.feedback.sites[label as usize].runs.load(Ordering::Relaxed);
            let share = if frame.feedback.callees.is_some() { TRACE_SHARE } else { 1 };
            runs(frame.label).saturating_mul(share) < runs(0).min(COMMON_RUNS)
        });
        let limit = match (copies, self.graph.blocks.len() / room) {
            (0, 0) if !is_rare => limit,
            (1, 0) if !is_rare => SMALL_ALTERNATIVE,
            (2, 0) if !is_rare => SMALL_ALTERNATIVE / 2,
            (0, 0..=2) => TINY_CALLEE,
            _ => 0,
        };
        let (code, most_extra) = (function.code, if function.takes_refs { 0 } else { INLINE_ITEMS });
        let fits = size <= limit
            && (code.required_params as usize..=code.fixed_params().len() + most_extra).contains(&count)
            && function.is_inlinable()
            && self.frames.len() < DEEPEST_INLINING
            && self.skips_cold_ops
            && !self.is_cold();
        fits.then_some(callee)
    }

    fn inline(
        &mut self,
        function: &'static Function,
        feedback: Feedback,
        head: usize,
        count: usize,
        result: CallResult,
    ) -> Res<()> {
        let (fixed, first) = (function.code.fixed_params().len(), Reg((head + CALL_HEAD - self.frame().base) as u32));
        let passed = if count > fixed {
            self.list_of((fixed..count).map(|index| first.plus(index)), Operand::Temp)
        } else {
            self.integer(count as i64)
        };
        self.push_frame(function, feedback, None, Some(head));
        self.graph.inlined_calls.insert(self.position());
        self.set(self.index(Reg::ARGUMENTS), passed);
        (0..count.min(fixed))
            .for_each(|index| self.move_register(head + CALL_HEAD + index, self.index(Reg::local(index))));
        self.walk(0..function.code.ops.len() as Label);
        let returns = self.frames.pop().map(|frame| frame.returns).unwrap_or_default();
        if self.is_over_budget() {
            self.block = None;
            return Err(Stop::Dead);
        }
        self.merge(returns)?;
        self.complete_waiting_call(head, result)
    }

    /// Writes a call area, and gives its address.
    fn write_area(&mut self, head: usize, count: usize) -> V {
        (head..head + CALL_HEAD + count).for_each(|index| self.spill(index));
        let area = self.address_of(head);
        self.plus(area.base, area.offset.into())
    }

    fn call_entry(&mut self, function: V, head: usize, count: usize) -> Res<Val> {
        let arguments = head + CALL_HEAD..head + CALL_HEAD + count;
        arguments.clone().for_each(|index| self.protect_borrowers(index));
        arguments.clone().for_each(|index| self.own(index));
        let area = self.write_area(head, count);
        arguments.for_each(|index| self.clear(index));
        self.prepare_for_php();
        let result = self.enter(function, area, count);
        self.returned(function, result)
    }

    /// Calls through the handler cell. The result is `Undef` if the callee has thrown.
    fn enter(&mut self, function: V, area: V, count: usize) -> Val {
        let (entry, count) = (self.pinned(Kind::Int), self.int(count as i64));
        self.emit(Inst::LoadShared { dst: entry, width: Width::Word, from: function.at(offset_of!(Function, entry)) });
        let [bits, tag] = self.call_address(entry, &[self.vm, self.record, function, area, count], Returns::Value);
        self.recover_from_php();
        Val::new(tag, bits, Owner::Itself)
    }

    fn returned(&mut self, function: V, result: Val) -> Res<Val> {
        let result = self.expect_or(result, TypeMask::all() - TypeMask::UNDEF, ExitReason::Unwind)?;
        let known = self.known_function(function).filter(|known| known.builtin.is_none());
        let declared = known.and_then(|known| known.code.return_type.as_ref()).map(Type::possible_types);
        self.typed(result.tag, declared.unwrap_or(TypeMask::MIXED));
        Ok(result)
    }

    /// Writes values behind the frames, and gives their address.
    pub fn write_values(&mut self, values: &[Val]) -> V {
        let room = self.spare_room(size_of::<RawValue>() * values.len());
        for (index, &value) in values.iter().enumerate() {
            self.write_value(room.plus(index * size_of::<RawValue>()), value);
        }
        self.plus(room.base, room.offset.into())
    }

    /// Calls a plain function with borrowed values, rather than with a call area of the frame.
    pub fn call_with(&mut self, function: &'static Function, head: [Val; 2], arguments: &[Val]) -> Res<Val> {
        let held = head.into_iter().filter(|value| value.owner == Owner::Heap);
        held.clone().chain(arguments.iter().copied()).for_each(|value| self.retain(value));
        let (area, address) = (self.write_values(&[&head, arguments].concat()), self.function_pointer(function));
        self.prepare_for_php();
        let result = self.enter(address, area, arguments.len());
        held.for_each(|value| self.release(value));
        self.returned(address, result)
    }

    /// A call of a known function that names arguments, which all have parameters of their own.
    fn call_by_names(&mut self, call: Reg, arguments: &[Argument], result: CallResult) -> Res<()> {
        let (head, function) = (self.index(call), self.callee(Operand::Temp(call))?);
        let function = self.known_function(function).filter(|function| function.is_plain).ok_or(Stop::Declined)?;
        let (params, mut ordered) = (function.code.fixed_params(), Vec::new());
        for (index, argument) in arguments.iter().enumerate() {
            let position = argument.name.map_or(Some(index), |name| params.iter().position(|param| param.name == name));
            let position = position.filter(|_| argument.kind != ArgumentKind::Spread).ok_or(Stop::Declined)?;
            ordered.resize(ordered.len().max(position + 1), None);
            let value = self.read(Operand::Temp(call.plus(CALL_HEAD + index)))?;
            ordered[position].replace(value).map_or(Ok(()), |_| Err(Stop::Declined))?;
        }
        let ordered: Vec<_> = ordered.into_iter().map(|value| value.unwrap_or_else(|| self.undef())).collect();
        let callee = [self.borrow(head), self.borrow(head + 1)];
        let returned = self.call_with(function, callee, &ordered)?;
        self.complete_call(head, returned, result)
    }

    fn call_builtin(&mut self, function: &'static Function, call: Reg, count: usize) -> Res<Val> {
        let (head, address) = (self.index(call), self.function_pointer(function));
        let code = function.code;
        if count < code.required_params as usize || code.flags.contains(CodeFlags::DEPRECATED) {
            return self.call_entry(address, head, count);
        }
        if let Some(arguments) = self.own_arguments(function, count)? {
            return Ok(arguments);
        }
        let passes_refs = (0..count).any(|index| function.takes_by_ref(index));
        if passes_refs || !function.builtin_has(BuiltinFlags::PURE) && function.scope.is_some() {
            return self
                .changing_intrinsic(function, head, count)
                .unwrap_or_else(|| self.call_entry(address, head, count));
        }
        let operands = (0..count).map(|index| Operand::Temp(call.plus(CALL_HEAD + index)));
        let arguments = operands.map(|operand| self.read(operand)).collect::<Res<Vec<_>>>()?;
        if let Some(result) = self.intrinsic(function, &arguments) {
            return result;
        }
        if !function.builtin_has(BuiltinFlags::PURE) {
            return self.call_entry(address, head, count);
        }
        let mut values = vec![self.borrow(head), self.borrow(head + 1)];
        for (index, argument) in arguments.into_iter().enumerate() {
            let wanted = function.mask_for(index);
            let widens = wanted.has(Tag::Float) && !wanted.has(Tag::Int) && self.is(argument, TypeMask::NUMBER);
            if !widens && !self.is(argument, wanted) {
                return self.call_entry(address, head, count);
            }
            let float = widens.then(|| self.float_of(argument));
            values.push(float.map_or(argument, |float| self.number(float)));
        }
        values.iter().for_each(|&argument| self.shared_with_contents(argument));
        let (area, count) = (self.write_values(&values), self.int(count as i64));
        let result = self.call_for_two(self.helpers.call_pure, [self.vm, address, area, count]);
        self.probed(result, TypeMask::MIXED)
    }
}
