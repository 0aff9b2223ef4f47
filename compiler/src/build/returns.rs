//! A frame's ends: receiving arguments, returning and yielding.

use super::facts::{CONTAINERS, Memory};
use super::objects::slot_address;
use super::registers::RESULTS;
use super::value::{Owner, Val};
use super::{Builder, Res, Stop};
use crate::ir::{Address, End, Width};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use hathi_shared::abi::{GeneratorHead, VmState};
use hathi_shared::feedback::{Probe, Seen};
use hathi_shared::layout::closure_slot;
use hathi_shared::snapshot::{Activation, ExitReason};
use hathi_shared::*;
use std::mem::offset_of;

impl Builder {
    pub fn receive(&mut self) -> Res<()> {
        let (code, probes) = (self.code(), &self.site().probes);
        let fixed = code.fixed_params();
        if !self.function().mask_for(fixed.len()).contains(TypeMask::MIXED) && code.is_variadic() {
            return Err(Stop::Declined);
        }
        for (position, (param, probe)) in fixed.iter().zip(probes).enumerate() {
            self.receive_argument(position, param, probe)?;
        }
        if code.is_variadic() {
            let (passed, empty) = (self.borrow(self.index(Reg::ARGUMENTS)), self.empty_array());
            let has_extra = self.has_type(passed.tag, TypeMask::ARRAY);
            let extra = self.either(has_extra, |_| Ok(passed), |_| Ok(empty))?;
            self.set(self.index(Reg::local(fixed.len())), extra);
        }
        let closure = self.borrow(self.index(Reg::CALLEE));
        for (slot, capture) in (closure_slot::FIRST_CAPTURE..).zip(&code.captures) {
            let value = self.load_value(Memory::Fixed, slot_address(closure.bits, slot), closure.owner);
            self.typed(value.tag, if capture.by_ref { TypeMask::REF } else { TypeMask::MIXED | TypeMask::UNDEF });
            self.set(self.index(capture.local), value);
        }
        Ok(())
    }

    /// Replaces a register's value, which is not counted, where it has one of these types.
    fn replace_if(&mut self, index: usize, types: TypeMask, new: impl FnOnce(&mut Self, Val) -> Val) -> Res<()> {
        let value = self.held(index);
        let matches = self.has_type(value.tag, types);
        let other = self.fork(matches);
        let replaced = self.branch_of_op(|this| {
            let value = new(this, value);
            this.set(index, value);
            Ok(())
        });
        self.merge(replaced.into_iter().chain(other).collect())
    }

    fn receive_argument(&mut self, position: usize, param: &'static Param, probe: &Probe) -> Res<()> {
        let (index, default) = (self.index(Reg::local(position)), self.frame().body.defaults[position]);
        let value = self.held(index);
        if self.is(value, TypeMask::UNDEF) || self.may_be(value, probe.types() & TypeMask::UNDEF) {
            let is_missing = self.has_type(value.tag, TypeMask::UNDEF);
            match param.default {
                // A default is no reference, and has been checked unless it is computed.
                Some(Initializer::Literal(_)) if param.by_ref => {
                    let other = self.fork(is_missing);
                    let default = self.branch_of_op(|this| {
                        let default = this.constant(default);
                        this.set(index, default);
                        Ok(())
                    });
                    other.into_iter().for_each(|other| self.resume(other));
                    let passed = self.branch_of_op(|this| this.check_reference(index, param, probe));
                    return self.merge(default.into_iter().chain(passed).collect());
                }
                Some(Initializer::Literal(_)) => {
                    self.replace_if(index, TypeMask::UNDEF, |this, _| this.constant(default))?
                }
                Some(Initializer::Code { creates_objects: false, .. }) if !param.by_ref => {
                    if self.case(is_missing)? {
                        let kept = self.bound(self.instr().cache.plus(1 + position))?;
                        let default = self.load_value(Memory::Fixed, kept.at(0), Owner::Lasting);
                        self.typed(default.tag, TypeMask::MIXED);
                        self.set(index, default);
                        return Ok(());
                    }
                }
                _ => return Err(Stop::Declined),
            }
        }
        if param.by_ref {
            return self.check_reference(index, param, probe);
        }
        let value = self.borrow(index);
        // A default adds to the types that were seen.
        let also =
            if probe.types().has(Tag::Undef) { TypeMask::of(default.tag) - TypeMask::UNDEF } else { TypeMask::empty() };
        self.narrow(value, probe, also)?;
        let Some(ty) = &param.ty else { return Ok(()) };
        if ty.mask.has(Tag::Float) && !ty.mask.has(Tag::Int) {
            self.replace_if(index, TypeMask::INT, |this, value| {
                let float = this.float_of(value);
                this.number(float)
            })?;
        }
        let value = self.borrow(index);
        self.check_type(value, ty, self.function().scope, probe).map(drop)
    }

    fn check_reference(&mut self, index: usize, param: &'static Param, probe: &Probe) -> Res<()> {
        let value = self.borrow(index);
        let reference = self.expect(value, TypeMask::REF)?;
        let Some(ty) = &param.ty else { return Ok(()) };
        let value = self.referenced(reference);
        let value =
            self.expect(value, if ty.mask.has(Tag::Int) { TypeMask::MIXED } else { TypeMask::MIXED - TypeMask::INT })?;
        self.check_type(value, ty, self.function().scope, probe).map(drop)
    }

    pub fn check_return(&mut self, operand: Operand) -> Res<()> {
        let code = self.code();
        let ty =
            code.return_type.as_ref().filter(|_| !code.flags.contains(CodeFlags::RETURNS_REF)).ok_or(Stop::Declined)?;
        let value = self.read(operand)?;
        let value = self.check_type(value, ty, self.function().scope, self.probe_of(operand))?;
        self.finish(value)
    }

    pub fn give_back(&mut self, operand: Operand) -> Res<()> {
        if self.frame().is_real {
            return Err(self.hand_back(self.frame().label));
        }
        let value = match if self.trusts_feedback() { self.read(operand) } else { Err(Stop::Declined) } {
            Err(Stop::Declined) => self.read_any(operand),
            value => value,
        }?;
        let (base, keeps_order) = (self.frame().base, self.must_release_in_order()?);
        self.set(RESULTS[0], value);
        if let Operand::Temp(temp) = operand {
            self.discard(self.index(temp));
        }
        let locals = self.index(Reg::ARGUMENTS)..self.index(self.code().first_temp());
        if !keeps_order {
            let borrowers: Vec<_> = locals.clone().filter(|&index| !self.owns(index)).collect();
            borrowers.into_iter().for_each(|index| self.discard(index));
        }
        locals.for_each(|index| self.discard(index));
        if self.frame().call.is_some() {
            self.state.regs.truncate(base);
            let edge = self.take_edge();
            self.frame_mut().returns.extend(edge);
            return Ok(());
        }
        self.own(RESULTS[0]);
        let result = self.held(RESULTS[0]);
        let (bits, tag) = self.parts(result);
        if self.state.must_poll {
            let (is_interrupted, quiet, polling) =
                (self.is_interrupted(), self.graph.add_block(false), self.graph.add_block(true));
            self.end(End::Branch(is_interrupted, polling, quiet));
            self.block = Some(polling);
            let caller = self.load_afresh(Width::Word, self.record.at(offset_of!(Activation, prev)));
            let [bits, tag] = self.call_for_two(self.helpers.poll_return, [self.vm, caller, bits, tag]);
            self.end(End::Return(bits, tag));
            self.block = Some(quiet);
        }
        self.end(End::Return(bits, tag));
        Ok(())
    }

    /// Whether the locals that borrow must count their values until their turn comes. Only destructors can tell.
    fn must_release_in_order(&mut self) -> Res<bool> {
        let (base, end) = (self.index(Reg::ARGUMENTS), self.index(self.code().first_temp()));
        let owners = self.state.regs[base..end].iter().filter_map(|value| match *value {
            Some(value) => self.may_be(value, CONTAINERS).then_some(value.owner),
            None => Some(Owner::Itself),
        });
        let is_local = |owner| owner == Owner::Heap || matches!(owner, Owner::Register(holder) if holder >= base);
        if !owners.clone().any(|owner| owner == Owner::Itself) || !owners.clone().any(is_local) {
            return Ok(false);
        }
        if !self.trusts_feedback() || self.site().result().seen().contains(Seen::DESTRUCTORS) {
            return Ok(true);
        }
        let flag = self.load_afresh(Width::U8, self.vm.at(offset_of!(VmState, has_destructors)));
        let has_none = self.equals(flag, 0);
        self.guard(has_none, ExitReason::Effect).map(|()| false)
    }

    pub fn yield_value(&mut self, key: Option<Operand>, value: Option<Operand>) -> Res<()> {
        let (code, label) = (self.code(), self.frame().label);
        let in_finally = |region: &Region| {
            matches!(region.kind, RegionKind::InFinally { .. }) && (region.start..region.end).contains(&label)
        };
        if code.flags.contains(CodeFlags::RETURNS_REF) || code.regions.iter().any(in_finally) {
            return Err(Stop::Declined);
        }
        let (value_read, key_read) =
            (value.map(|value| self.read(value)).transpose()?, key.map(|key| self.read(key)).transpose()?);
        let head = Address { offset: -(size_of::<GeneratorHead>() as i32), ..self.frame().address };
        let next_at = head.plus(offset_of!(GeneratorHead, next_key));
        let next = self.load_afresh(Width::Word, next_at);
        let new = [value_read.unwrap_or_else(|| self.null()), key_read.unwrap_or_else(|| self.number(next))];
        let (is_int, index) = (self.has_type(new[1].tag, TypeMask::INT), self.word(new[1]));
        let after = self.compute_with(Opcode::Iadd, index, 1);
        let is_higher = self.compare(IntCC::SignedGreaterThan, after, next);
        let advances = self.both(is_int, is_higher);
        let next = self.select(advances, after, next);
        self.write(Width::Word, next_at, next);
        let slots = [offset_of!(GeneratorHead, value), offset_of!(GeneratorHead, key)].map(|offset| head.plus(offset));
        let old = slots.map(|at| self.load_value_afresh(at, Owner::Itself));
        for ((at, new), from) in slots.into_iter().zip(new).zip([value, key]) {
            self.hand_to_heap(new, from.unwrap_or(Operand::Const(0)));
            self.write_value(at, new);
        }
        let sent = self.null();
        self.finish(sent)?;
        old.into_iter().for_each(|old| self.release(old));
        Err(self.suspend())
    }
}
