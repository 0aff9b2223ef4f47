//! Building one op: specialised if it can be, and else by calling the interpreter's code for it.

use super::merge::Edge;
use super::operands::UNCOUNTED;
use super::strings::TEXT;
use super::value::Val;
use super::{Builder, Res, Stop};
use crate::ir::{V, Width};
use hathi_shared::abi::VmState;
use hathi_shared::snapshot::ExitReason;
use hathi_shared::{Op, Operand, Reg, TypeMask};
use std::mem::offset_of;
use std::sync::atomic::Ordering;

/// How often guards may keep failing at an op that shows nothing new, before its feedback is ignored.
const STRIKES: u8 = 2;
/// The most versions of one op.
const CASE_LIMIT: usize = 8;

/// An op may split into cases. The first is built at once; for each other, the op is built again from its start.
#[derive(Default)]
pub struct Cases {
    /// The answers of [`Builder::case`] for the version being built.
    decisions: Vec<bool>,
    asked: usize,
    others: Vec<(Edge, Vec<bool>)>,
    versions: usize,
}

impl Builder {
    /// Whether a condition holds in this version of the op. If that is open, it does, and another version follows.
    pub fn case(&mut self, condition: V) -> Res<bool> {
        self.cases.asked += 1;
        if let Some(&decision) = self.cases.decisions.get(self.cases.asked - 1) {
            let holds = if decision { condition } else { self.not(condition) };
            return self.guard(holds, ExitReason::Type).map(|()| decision);
        }
        let decision = self.known_truth(condition).unwrap_or(true);
        if self.known_truth(condition).is_none() {
            if self.cases.versions == CASE_LIMIT {
                return Err(Stop::Declined);
            }
            let decisions = [&self.cases.decisions[..], &[false]].concat();
            let other = self.fork(condition);
            self.cases.others.extend(other.map(|edge| (edge, decisions)));
            self.cases.versions += 1;
        }
        self.cases.decisions.push(decision);
        Ok(decision)
    }

    /// Whether the running op's feedback may be used.
    pub fn trusts_feedback(&self) -> bool {
        self.speculates && self.site().has_run() && self.site().distrust.load(Ordering::Relaxed) < STRIKES
    }

    pub fn build_op(&mut self) {
        self.visits += 1;
        // Read before the probes, so that what they gain meanwhile counts as news.
        self.frame_mut().changes = self.site().changes.load(Ordering::Acquire);
        let (op, label) = (self.op(), self.frame().label);
        if self.skips_cold_ops && !self.has_run(label) && !matches!(op, Op::Resume | Op::Jump { .. } | Op::Free { .. })
        {
            self.exit(ExitReason::Cold);
            return;
        }
        self.force_exits();
        let (outer, mut done) = (std::mem::take(&mut self.cases), Vec::new());
        loop {
            if self.specialise(op) == Err(Stop::Declined) {
                _ = self.generic(op);
            }
            done.extend(self.take_edge());
            let Some((edge, decisions)) = self.cases.others.pop() else { break };
            (self.cases.decisions, self.cases.asked) = (decisions, 0);
            self.resume(edge);
        }
        self.cases = outer;
        if self.merge(done).is_ok() {
            self.poll(label + 1, false);
        }
    }

    fn specialise(&mut self, op: &'static Op) -> Res<()> {
        match *op {
            Op::Loop { .. } | Op::Resume => Ok(()),
            Op::Jump { target } => {
                self.jump(target);
                Ok(())
            }
            Op::Free { temp } => self.free(temp),
            Op::BranchNull { temp, when, target } => {
                let value = self.borrow(self.index(temp));
                let value =
                    if self.trusts_feedback() { self.read(Operand::Var(temp)) } else { self.look_through(value) }?;
                let is_null = self.has_type(value.tag, TypeMask::NULL | TypeMask::UNDEF);
                let jumps = if when { is_null } else { self.not(is_null) };
                self.jump_if(jumps, target)
            }
            Op::Return { value } => self.give_back(value),
            Op::Throw { .. } | Op::MatchError { .. } | Op::MissingReturn => Err(self.exit(ExitReason::Handover)),
            _ if !self.trusts_feedback() => Err(Stop::Declined),

            Op::Receive => self.receive(),
            Op::Copy { src, .. } => self.read(src).and_then(|value| self.finish(value)),
            Op::Unary { op, src, .. } => {
                let result = self.read(src).and_then(|value| self.unary(op, value))?;
                self.finish(result)
            }
            Op::Binary { op, lhs, rhs, .. } => {
                let (a, b) = (self.read(lhs)?, self.read(rhs)?);
                self.binary(op, a, b).and_then(|result| self.finish(result))
            }
            Op::Concat { ref parts, .. } => self.concat(parts),
            Op::Echo { value } => self.echo(value),
            Op::Branch { condition, when, target } => {
                let truth = self.read(condition).and_then(|value| self.is_truthy(value))?;
                let jumps = if when { truth } else { self.not(truth) };
                self.finish_waiting(None)?;
                self.jump_if(jumps, target)
            }
            Op::Switch { subject, ref cases, default } => self.switch(subject, cases, default),

            Op::Fetch { ref place, mode, .. } => self.fetch_op(place, mode),
            Op::Isset { ref place, .. } => self.isset(place),
            Op::Assign { ref place, value, .. } => self.assign(place, value),
            Op::Modify { op, ref place, value, .. } => self.modify(place, op, value),
            Op::Count { up, yields_old, ref place, .. } => self.count(place, up, yields_old),
            Op::MakeRef { ref place, .. } => self.make_reference(place).and_then(|reference| self.finish(reference)),
            Op::BindRef { ref place, source, .. } => self.bind_reference(place, source),
            Op::Unset { ref place } => self.unset(place),
            Op::CheckThis => {
                let this = self.borrow(self.index(Reg::THIS));
                self.expect(this, TypeMask::OBJECT).map(drop)
            }
            Op::BindStatic { local, index, done } => self.bind_static(local, index, done),

            Op::NewArray { ref items, shape, .. } => self.new_array(items, shape),
            Op::ArrayAdd { array, key, value } => self.add_to_array(array, key, value),
            Op::IterStart { subject, by_ref: false, .. } => self.start_iteration(subject),
            Op::IterNext { iterator, key, by_ref: false, done, .. } => self.iterate(iterator, key.is_some(), done),
            Op::IterNext { iterator, key, by_ref: true, done, .. } => {
                self.iterate_by_reference(iterator, key.is_some(), done)
            }

            Op::Constant { name, fallback, .. } => self.global_constant(name, fallback.is_some()),
            Op::ClassConstant { class, name, .. } => self.class_constant(class, name),
            Op::InstanceOf { value, class, .. } => self.instance_of(value, class),
            Op::Clone { src, .. } => self.clone_object(src),
            Op::MakeClosure { code, ref captured, .. } => self.make_closure(code, captured),
            Op::InitFunction { name, fallback, .. } => self.init_function(name, fallback.is_some()),
            Op::InitMethod { object, name, .. } => self.init_method(object, name),
            Op::InitStaticMethod { class, name, .. } => self.init_static_method(class, name),
            Op::InitDynamic { callee, .. } => self.init_dynamic(callee),
            Op::New { class, .. } => self.new_object(class),
            Op::Send { call, index, argument, ref place } => self.send(call, index as usize, argument, place),
            Op::Call { dst, call, ref arguments, result } => self.call_op(call, arguments, result, dst.is_some()),
            Op::CheckReturn { value, .. } => self.check_return(value),
            Op::EndFinally { pending } => {
                let value = self.borrow(self.index(pending));
                self.expect_or(value, TypeMask::NULL, ExitReason::Handover)?;
                self.finish_waiting(None)
            }
            Op::SkipAssertion { target } => {
                let flag = self.load_afresh(Width::U8, self.vm.at(offset_of!(VmState, skips_assertions)));
                let skips = self.differs(flag, 0);
                self.jump_if(skips, target)
            }
            Op::Yield { key, value, .. } => self.yield_value(key, value),

            Op::IterStart { .. } | Op::HasThis { .. } => Err(Stop::Declined),
            Op::Globals { .. } | Op::InitStatic { .. } | Op::ArraySpread { .. } => Err(Stop::Declined),
            Op::ClassName { .. } | Op::DeclareConstant { .. } => Err(Stop::Declined),
            Op::DeclareFunction { .. } | Op::DeclareClass { .. } | Op::InitParentHook { .. } => Err(Stop::Declined),
            Op::MakeCallable { .. } | Op::Include { .. } | Op::CreateGenerator => Err(Stop::Declined),
            Op::YieldFrom { .. } | Op::BeginSilence { .. } | Op::EndSilence { .. } => Err(Stop::Declined),
            Op::Tick { .. } => Err(Stop::Declined),
        }
    }

    fn echo(&mut self, operand: Operand) -> Res<()> {
        let value = self.read(operand).and_then(|value| self.null_as_text(value))?;
        if !self.is(value, TEXT) {
            return Err(Stop::Declined);
        }
        let (bits, tag) = self.parts(value);
        let printed = self.call(self.helpers.echo, [self.vm, bits, tag]);
        let has_printed = self.differs(printed, 0);
        let other = self.fork(has_printed);
        let quick = self.branch_of_op(|this| this.finish_waiting(None));
        other.into_iter().for_each(|other| self.resume(other));
        let slow = self.branch_of_op(|this| this.generic(this.op()));
        self.merge(quick.into_iter().chain(slow).collect())
    }

    fn free(&mut self, temp: Reg) -> Res<()> {
        // A `foreach` keeps its progress in the next temporary.
        let (progress, onward) = (temp.plus(1), self.frame().label + 1);
        if progress.0 < self.code().registers
            && !self.frame().liveness.is_live(onward, progress)
            && self.state.regs[self.index(progress)].is_some_and(|value| self.is(value, UNCOUNTED - TypeMask::UNDEF))
        {
            self.clear(self.index(progress));
        }
        self.finish_waiting(None)
    }

    /// Has the interpreter's code run the op, on registers in memory.
    fn generic(&mut self, op: &'static Op) -> Res<()> {
        if matches!(op, Op::CreateGenerator | Op::Yield { .. } | Op::YieldFrom { .. }) {
            return Err(self.hand_back(self.frame().label));
        }
        let (mut taken, mut read, mut consumed) = (Vec::new(), Vec::new(), Vec::new());
        op.for_each_operand(&mut |operand| match operand {
            Operand::Temp(reg) => consumed.push(reg),
            Operand::Var(reg) => read.push(reg),
            Operand::Const(_) => {}
        });
        op.for_each_changed(&mut |reg| taken.push(reg));
        if let Op::Receive = op {
            taken.extend((0..self.code().params.len()).map(Reg::local));
            taken.extend(self.code().captures.iter().map(|capture| capture.local));
        }
        let results = op.results().into_iter().flatten();
        taken.extend(consumed.iter().copied().chain(results.clone()));
        taken.iter().for_each(|&reg| self.protect_borrowers(self.index(reg)));
        taken.iter().for_each(|&reg| self.unload(self.index(reg)));
        for index in read.into_iter().map(|reg| self.index(reg)).collect::<Vec<_>>() {
            if self.state.regs[index].is_some() {
                let value = self.borrow(index);
                self.shared(value);
                self.spill(index);
            }
        }
        self.prepare_for_php();
        let address = self.frame().address;
        for &reg in if self.frame().is_real { &[][..] } else { &[Reg::CALLEE, Reg::THIS] } {
            let value = self.borrow(self.index(reg));
            self.write_value(address.plus(reg.offset()), value);
        }
        let frame = self.plus(address.base, address.offset.into());
        let (function, instr) = (self.pointer(self.function()), self.pointer(self.instr()));
        let onward = self.call(self.helpers.execute, [self.vm, self.record, frame, function, instr]);
        self.recover_from_php();
        self.unwind_if_failed(onward)?;

        let dead = Val { is_stored: true, ..self.undef() };
        consumed.retain(|&reg| results.clone().all(|result| result != reg));
        consumed.into_iter().for_each(|reg| self.set(self.index(reg), dead));
        let mut targets = Vec::new();
        op.for_each_target(&mut |target| targets.push(target));
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            let jumps = self.equals(onward, target.into());
            let other = self.fork(jumps);
            if self.block.is_some() {
                results.clone().for_each(|reg| self.set(self.index(reg), dead));
            }
            self.jump(target);
            self.merge(Vec::from_iter(other))?;
        }
        Ok(())
    }
}
