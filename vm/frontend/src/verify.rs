//! Checks the rules that the interpreter and the JIT rely on.

use crate::dump::nested_code;
use crate::operands::{Access, falls_through, for_each_register, for_each_target};
use hathi_shared::{ArgumentKind, CodeFlags, Label, Op, OpArray, Operand, Reg, RegionKind};
use std::collections::BTreeSet;

type Live = BTreeSet<Reg>;

/// Checks an op array and those that its ops declare: every temporary is written while dead and consumed once, all
/// paths to an op agree on which are live, and only a loop's own span jumps back to its head.
pub fn verify(code: &OpArray) -> Result<(), String> {
    if !code.ops.is_empty() {
        let mut verifier = Verifier { code, live_at: vec![None; code.ops.len()], pending: Vec::new() };
        verifier.run().map_err(|problem| format!("{} at line {}: {problem}", code.name, code.source.line))?;
    }
    nested_code(code).into_iter().try_for_each(verify)
}

struct Verifier<'a> {
    code: &'a OpArray,
    live_at: Vec<Option<Live>>,
    pending: Vec<(Label, Live)>,
}

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.into()) }
}

impl Verifier<'_> {
    fn run(&mut self) -> Result<(), String> {
        require(self.code.lines.len() == self.code.ops.len(), "not every op has a line")?;
        self.pending.push((0, Live::new()));
        while let Some((index, live)) = self.pending.pop() {
            match self.live_at.get_mut(index as usize).ok_or("control runs off the end")? {
                Some(known) if *known == live => continue,
                Some(known) => return Err(format!("op {index} is reached with both {known:?} and {live:?} live")),
                unknown => *unknown = Some(live.clone()),
            }
            self.check_position(index)
                .and_then(|()| self.step(index, live))
                .map_err(|problem| format!("op {index}: {problem}"))?;
        }
        Ok(())
    }

    fn check_position(&self, index: Label) -> Result<(), String> {
        let ops = &self.code.ops;
        let op = &ops[index as usize];
        require(matches!(op, Op::Receive) == (index == 0), "Receive comes first, and only there")?;
        let suspends = matches!(op, Op::CreateGenerator | Op::Yield { .. } | Op::YieldFrom { .. });
        require(suspends == matches!(ops.get(index as usize + 1), Some(Op::Resume)), "Resume follows a suspension")?;
        require(!matches!(op, Op::Switch { subject: Operand::Temp(_), .. }), "Switch consumes its subject")?;
        if let Op::Loop { end } = *op
            && !self.code.flags.contains(CodeFlags::IRREGULAR_LOOPS)
        {
            let span = ops.get(index as usize..end as usize).ok_or("the loop's span is out of range")?;
            require(
                !span.iter().any(|inner| matches!(*inner, Op::Loop { end: inner } if inner > end)),
                "loops overlap",
            )?;
        }
        Ok(())
    }

    fn step(&mut self, index: Label, before: Live) -> Result<(), String> {
        let op = &self.code.ops[index as usize];
        self.unwind(index, &before)?;
        let mut after = before.clone();
        let (mut accesses, mut targets) = (Vec::new(), Vec::new());
        for_each_register(&mut op.clone(), |reg, access| accesses.push((*reg, access)));
        for_each_target(&mut op.clone(), |target| targets.push(*target));
        for (reg, access) in accesses {
            self.access(op, reg, access, &mut after)?;
        }
        require(after.is_empty() || !matches!(op, Op::Return { .. }), "a temporary outlives the function")?;
        for target in targets {
            let is_loop = matches!(self.code.ops.get(target as usize), Some(&Op::Loop { end }) if index < end);
            require(target > index || is_loop, "a backward jump is outside its loop")?;
            self.pending.push((target, if matches!(op, Op::IterNext { .. }) { &before } else { &after }.clone()));
        }
        if falls_through(op) {
            self.pending.push((index + 1, after));
        }
        Ok(())
    }

    /// Follows an exception from the op to its handler.
    fn unwind(&mut self, index: Label, live: &Live) -> Result<(), String> {
        for region in self.code.regions.iter().filter(|region| (region.start..region.end).contains(&index)) {
            match region.kind {
                RegionKind::Catch { target, exception: reg } | RegionKind::Finally { target, pending: reg } => {
                    self.pending.push((target, live.range(..reg).copied().chain([reg]).collect()));
                    break;
                }
                RegionKind::InFinally { pending: reg } | RegionKind::Silence { saved: reg } => {
                    require(live.contains(&reg), "a region's temporary is dead")?;
                }
            }
        }
        Ok(())
    }

    fn access(&self, op: &Op, reg: Reg, access: Access, live: &mut Live) -> Result<(), String> {
        let is_temp = reg >= self.code.first_temp();
        require(reg.0 < self.code.registers, "a register is outside the frame")?;
        match access {
            Access::Read => require(!is_temp || live.contains(&reg), "it reads a dead temporary"),
            Access::Consume => require(live.remove(&reg), "it consumes a dead temporary"),
            Access::Define => require(is_temp && live.insert(reg), "it overwrites a live register"),
            Access::Call => {
                let (offsets, access) = match op {
                    Op::Send { index, argument, .. } => {
                        require(live.contains(&reg) && argument.kind != ArgumentKind::Value, "Send has no call")?;
                        (*index as usize + 2..*index as usize + 3, Access::Define)
                    }
                    Op::Call { arguments, .. } => (0..arguments.len() + 2, Access::Consume),
                    Op::MakeCallable { .. } => (0..2, Access::Consume),
                    _ => (0..2, Access::Define),
                };
                offsets.into_iter().try_for_each(|offset| self.access(op, reg.plus(offset), access, live))
            }
        }
    }
}
