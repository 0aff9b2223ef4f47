//! Turns a [`Body`] into an op array: resolves labels, drops what cannot run and numbers the temporaries.

use crate::body::{Body, FIRST_TEMP};
use crate::operands::{falls_through, for_each_register, for_each_target};
use hathi_shared::{CodeKind, Label, Modifiers, Op, OpArray, Reg, RegionKind, Source, Symbol};

impl Body {
    /// The op array has no signature yet.
    pub fn finish(mut self, kind: CodeKind, name: Symbol, source: Source) -> OpArray {
        let labels = std::mem::take(&mut self.labels);
        self.relabel(&labels);
        let mut kept = self.reachable_ops();
        self.close_loops(&mut kept);
        self.drop_idle_jumps(&mut kept);
        self.keep_only(&kept);
        let first_temp = Reg::local(self.locals.len());
        self.move_temps(first_temp);
        OpArray {
            kind,
            name,
            modifiers: Modifiers::empty(),
            flags: self.flags,
            params: Vec::new(),
            required_params: 0,
            return_type: None,
            attributes: Vec::new(),
            source,
            ops: self.ops,
            lines: self.lines,
            literals: self.literals,
            locals: self.locals.into_keys().collect(),
            registers: first_temp.0 + self.most_temps,
            regions: self.regions,
            captures: self.captures,
            statics: self.statics,
        }
    }

    fn relabel(&mut self, new_labels: &[Label]) {
        let relabel = |label: &mut Label| *label = new_labels[*label as usize];
        for op in &mut self.ops {
            match op {
                Op::Loop { end } => relabel(end),
                _ => for_each_target(op, relabel),
            }
        }
        for region in &mut self.regions {
            relabel(&mut region.start);
            relabel(&mut region.end);
            if let RegionKind::Catch { target, .. } | RegionKind::Finally { target, .. } = &mut region.kind {
                relabel(target);
            }
        }
    }

    fn reachable_ops(&mut self) -> Vec<bool> {
        let mut reached = vec![false; self.ops.len()];
        let mut pending = vec![0];
        while !pending.is_empty() {
            while let Some(start) = pending.pop() {
                for (op, reached) in self.ops.iter_mut().zip(&mut reached).skip(start as usize) {
                    if std::mem::replace(reached, true) {
                        break;
                    }
                    for_each_target(op, |target| pending.push(*target));
                    if !falls_through(op) {
                        break;
                    }
                }
            }
            for region in &self.regions {
                if let RegionKind::Catch { target, .. } | RegionKind::Finally { target, .. } = region.kind
                    && !reached[target as usize]
                    && reached[region.start as usize..region.end as usize].contains(&true)
                {
                    pending.push(target);
                }
            }
        }
        reached
    }

    /// Ends each loop after the last jump back to its head. One that has no such jump is no loop.
    fn close_loops(&mut self, kept: &mut [bool]) {
        for index in 0..self.ops.len() {
            match self.ops[index] {
                Op::Loop { .. } => kept[index] = false,
                Op::Jump { target } if kept[index] && target as usize <= index => {
                    self.ops[target as usize] = Op::Loop { end: index as Label + 1 };
                    kept[target as usize] = true;
                }
                _ => {}
            }
        }
    }

    fn drop_idle_jumps(&self, kept: &mut [bool]) {
        let mut next_kept = self.ops.len();
        for (index, op) in self.ops.iter().enumerate().rev() {
            kept[index] &= !matches!(*op, Op::Jump { target } if (index + 1..=next_kept).contains(&(target as usize)));
            if kept[index] {
                next_kept = index;
            }
        }
    }

    fn keep_only(&mut self, kept: &[bool]) {
        let mut positions = Vec::with_capacity(kept.len() + 1);
        positions.push(0);
        for (index, &is_kept) in kept.iter().enumerate() {
            positions.push(positions[index] + Label::from(is_kept));
        }
        self.relabel(&positions);
        retain(&mut self.ops, kept);
        retain(&mut self.lines, kept);
        self.regions.retain(|region| region.start < region.end);
    }

    fn move_temps(&mut self, first_temp: Reg) {
        let relocate = |reg: &mut Reg| {
            if *reg >= FIRST_TEMP {
                reg.0 = reg.0 - FIRST_TEMP.0 + first_temp.0;
            }
        };
        for op in &mut self.ops {
            for_each_register(op, |reg, _| relocate(reg));
        }
        for region in &mut self.regions {
            let (RegionKind::Catch { exception: reg, .. }
            | RegionKind::Finally { pending: reg, .. }
            | RegionKind::InFinally { pending: reg }
            | RegionKind::Silence { saved: reg }) = &mut region.kind;
            relocate(reg);
        }
    }
}

fn retain<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    items.retain(|_| kept.next() == Some(&true));
    items.shrink_to_fit();
}
