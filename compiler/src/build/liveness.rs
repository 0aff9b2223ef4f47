//! What the shape of an op array tells: which registers are read again, and how its loops nest.

use hathi_shared::{Base, Label, Op, OpArray, Operand, Reg, RegionKind};

pub struct Liveness {
    words: usize,
    /// For each op, a set of the registers that may be read from there on.
    live: Vec<u64>,
    /// For each `Loop`, an end that takes in every loop which starts inside it.
    ends: Vec<Label>,
}

impl Liveness {
    pub fn of(code: &OpArray) -> Self {
        let words = (code.registers as usize).div_ceil(64);
        let mut this = Self { words, live: vec![0; words * code.ops.len()], ends: loop_ends(code) };
        while (0..code.ops.len()).rev().fold(false, |changed, label| this.update(code, label) | changed) {}
        this
    }

    pub fn is_live(&self, label: Label, reg: Reg) -> bool {
        self.live[label as usize * self.words + reg.index() / 64] >> (reg.index() % 64) & 1 != 0
    }

    pub fn loop_end(&self, head: Label) -> Label {
        self.ends[head as usize]
    }

    pub fn is_in_loop(&self, label: Label) -> bool {
        self.ends[..=label as usize].iter().any(|&end| end > label)
    }

    fn update(&mut self, code: &OpArray, label: usize) -> bool {
        let (op, words) = (&code.ops[label], self.words);
        let mut live = vec![0u64; words];
        let add_from = |live: &mut [u64], target: Label| {
            let onward = self.live.iter().skip(target as usize * words);
            live.iter_mut().zip(onward).for_each(|(word, more)| *word |= more);
        };
        op.for_each_target(&mut |target| add_from(&mut live, target));
        if op.falls_through() {
            add_from(&mut live, label as Label + 1);
        }
        let overwritten = match op {
            Op::Assign { place, .. } => place.as_var(),
            _ => None,
        };
        let mut set = |reg: Reg, is_live: bool| {
            let (word, bit) = (&mut live[reg.index() / 64], 1 << (reg.index() % 64));
            *word = if is_live { *word | bit } else { *word & !bit };
        };
        op.results().into_iter().chain([overwritten]).flatten().for_each(|reg| set(reg, false));
        // The place of an assignment comes first, and is not read.
        let mut skips = overwritten.is_some() && matches!(op.place().map(|place| place.base), Some(Base::Operand(_)));
        op.for_each_operand(&mut |operand: Operand| {
            operand.reg().filter(|_| !std::mem::take(&mut skips)).into_iter().for_each(|reg| set(reg, true));
        });
        for region in code.regions.iter().filter(|region| (region.start..region.end).contains(&(label as Label))) {
            if let RegionKind::Catch { target, .. } | RegionKind::Finally { target, .. } = region.kind {
                add_from(&mut live, target);
            }
        }
        let known = &mut self.live[label * words..][..words];
        let changed = *known != *live;
        known.copy_from_slice(&live);
        changed
    }
}

fn loop_ends(code: &OpArray) -> Vec<Label> {
    let mut ends = vec![0; code.ops.len()];
    for (head, op) in code.ops.iter().enumerate().rev() {
        if let Op::Loop { mut end } = *op {
            let mut inner = head + 1;
            while inner < end as usize {
                end = end.max(ends[inner]);
                inner = (inner + 1).max(ends[inner] as usize);
            }
            ends[head] = end;
        }
    }
    ends
}
