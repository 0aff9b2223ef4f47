//! The registers of the frames being compiled, and handing ownership between them.
//!
//! A register that is `None` has its value in memory, and owns it there.

use super::value::{Owner, Val};
use super::{Builder, Res};
use crate::ir::Address;
use hathi_shared::{Op, Operand, Reg, TypeMask};
use smallvec::SmallVec;

/// Registers outside any frame, where an op's results wait while it releases its operands. No exit sees them, so they
/// own nothing while a guard can fail.
pub const RESULTS: [usize; 2] = [0, 1];
/// Carries a value through the merge of an op's own branches.
pub const CARRIED: usize = 2;
pub const SCRATCH_REGISTERS: usize = 3;

impl Builder {
    /// Where a register of the innermost frame is kept. An inlined frame borrows its caller's callee and `$this`.
    pub fn index(&self, reg: Reg) -> usize {
        match self.frame().call {
            Some(call) if reg <= Reg::THIS => call + reg.index(),
            _ => self.frame().base + reg.index(),
        }
    }

    pub fn address_of(&self, index: usize) -> Address {
        let frame = self.frames.iter().rfind(|frame| frame.base <= index).expect("a scratch register has no memory");
        frame.address.plus(Reg((index - frame.base) as u32).offset())
    }

    /// What a register holds, loaded if need be.
    pub fn held(&mut self, index: usize) -> Val {
        let value = self.state.regs[index].unwrap_or_else(|| Val {
            is_stored: true,
            ..self.load_value_afresh(self.address_of(index), Owner::Itself)
        });
        self.state.regs[index] = Some(value);
        self.simplest(value)
    }

    /// Borrows what a register holds.
    pub fn borrow(&mut self, index: usize) -> Val {
        let value = self.held(index);
        value.held_by(if value.owner == Owner::Itself { Owner::Register(index) } else { value.owner })
    }

    pub fn set(&mut self, index: usize, value: Val) {
        self.state.regs[index] = Some(value);
    }

    pub fn clear(&mut self, index: usize) {
        let undef = self.undef();
        self.set(index, undef);
    }

    /// The registers that borrow a counted value from `owner`.
    fn borrowers(&self, owner: Owner, types: TypeMask) -> SmallVec<[usize; 4]> {
        let borrows =
            |value: &Option<Val>| value.is_some_and(|value| value.owner == owner && self.may_be(value, types));
        (0..self.state.regs.len()).filter(|&index| borrows(&self.state.regs[index])).collect()
    }

    pub fn owns(&self, index: usize) -> bool {
        self.state.regs[index].is_none_or(|value| value.owner == Owner::Itself && self.may_be(value, TypeMask::COUNTED))
    }

    fn set_owner(&mut self, index: usize, owner: Owner) {
        self.state.regs[index].iter_mut().for_each(|value| value.owner = owner);
    }

    /// Has a register count its value, unless it does.
    pub fn own(&mut self, index: usize) {
        if let Some(value) = self.state.regs[index].filter(|value| value.owner != Owner::Itself) {
            self.retain(value);
            self.set_owner(index, Owner::Itself);
        }
    }

    /// Has registers count their values. Those that hold the same one borrow it from the first.
    fn own_all(&mut self, mut indexes: SmallVec<[usize; 4]>) {
        indexes.sort_by_key(|&index| index < SCRATCH_REGISTERS);
        for (position, &index) in indexes.iter().enumerate() {
            match indexes[..position].iter().find(|&&earlier| self.hold_the_same(earlier, index)) {
                Some(&earlier) => self.set_owner(index, Owner::Register(earlier)),
                None => self.own(index),
            }
        }
    }

    fn hold_the_same(&self, a: usize, b: usize) -> bool {
        let pair = self.state.regs[a].zip(self.state.regs[b]);
        pair.is_some_and(|(a, b)| self.are_the_same(a, b))
    }

    fn are_the_same(&self, a: Val, b: Val) -> bool {
        a.bits == b.bits && (a.tag == b.tag || self.sole_tag(a).is_some_and(|tag| self.sole_tag(b) == Some(tag)))
    }

    /// Call it before something on the heap may let go of a value of these types, or change it in place.
    pub fn own_heap_values(&mut self, types: TypeMask) {
        self.own_all(self.borrowers(Owner::Heap, types));
    }

    /// Call it before a register's value changes in place, or goes where it cannot be followed.
    pub fn protect_borrowers(&mut self, index: usize) {
        self.own_all(self.borrowers(Owner::Register(index), TypeMask::COUNTED));
    }

    fn redirect_borrowers(&mut self, from: usize, to: Owner) {
        self.state.regs.iter_mut().flatten().filter(|value| value.owner == Owner::Register(from)).for_each(|value| {
            value.owner = to;
        });
    }

    /// `to` holds nothing.
    pub fn move_register(&mut self, from: usize, to: usize) {
        let value = self.held(from);
        self.clear(from);
        self.set(to, Val { is_stored: false, ..value });
        self.redirect_borrowers(from, Owner::Register(to));
    }

    /// Empties a register. Its count passes to a register that borrows the same value, or else is given back for the
    /// caller to release.
    pub fn vacate(&mut self, index: usize) -> Option<Val> {
        let (value, owns) = (self.held(index), self.owns(index));
        let borrowers = self.borrowers(Owner::Register(index), TypeMask::COUNTED);
        let heirs = borrowers.iter().copied().filter(|&other| self.hold_the_same(other, index));
        let heir = heirs.min_by_key(|&heir| heir < SCRATCH_REGISTERS).filter(|_| owns);
        if let Some(heir) = heir {
            self.redirect_borrowers(index, Owner::Register(heir));
            self.state.regs[heir].iter_mut().for_each(|heir| {
                (heir.owner, heir.is_unshared) = (Owner::Itself, value.is_unshared);
            });
        } else if owns {
            self.protect_borrowers(index);
        }
        self.clear(index);
        self.redirect_borrowers(index, Owner::Lasting);
        Some(value).filter(|_| owns && heir.is_none())
    }

    pub fn discard(&mut self, index: usize) {
        if let Some(value) = self.vacate(index) {
            self.release(value);
        }
    }

    /// Writes a register to its memory.
    pub fn spill(&mut self, index: usize) {
        if let Some(value) = self.state.regs[index].filter(|value| !value.is_stored) {
            self.write_value(self.address_of(index), value);
            self.set(index, Val { is_stored: true, ..value });
        }
    }

    /// Leaves a register's value to its memory.
    pub fn unload(&mut self, index: usize) {
        self.own(index);
        self.spill(index);
        self.state.regs[index] = None;
    }

    /// The temporaries that the running op consumes.
    fn consumed(&self) -> SmallVec<[usize; 4]> {
        let mut temps = SmallVec::new();
        self.op().for_each_operand(&mut |operand| {
            if let Operand::Temp(reg) = operand {
                temps.push(self.index(reg));
            }
        });
        temps
    }

    /// Gets a count of a value for the heap to hold: that of the temporary which it came from, if that has one.
    pub fn hand_to_heap(&mut self, value: Val, from: Operand) -> Val {
        match from {
            _ if value.owner == Owner::Itself => {}
            Operand::Temp(reg) if self.owns(self.index(reg)) && self.holds(self.index(reg), value) => {
                self.redirect_borrowers(self.index(reg), Owner::Heap);
                self.clear(self.index(reg));
            }
            _ => self.retain(value),
        }
        value.held_by(Owner::Heap)
    }

    pub fn holds(&mut self, index: usize, value: Val) -> bool {
        let (held, value) = (self.held(index), self.simplest(value));
        self.are_the_same(held, value)
    }

    /// Ends the running op, whose results are waiting in [`RESULTS`]: releases `replaced` and its temporaries.
    pub fn finish_waiting(&mut self, replaced: Option<Val>) -> Res<()> {
        let (consumed, destinations) = (self.consumed(), self.op().results());
        let mut unwanted = RESULTS.into_iter().zip(destinations).filter(|pair| pair.1.is_none()).map(|pair| pair.0);
        let (owners, borrowers): (Vec<_>, Vec<_>) =
            unwanted.by_ref().chain(consumed).partition(|&index| self.owns(index));
        borrowers.into_iter().for_each(|index| self.discard(index));
        replaced.into_iter().for_each(|value| self.release(value));
        // A call lets go of `$this` before its callee.
        let is_call = matches!(self.op(), Op::Call { .. });
        let order: Vec<_> = if is_call { owners.into_iter().rev().collect() } else { owners };
        order.into_iter().for_each(|index| self.discard(index));
        for (result, dst) in RESULTS.into_iter().zip(destinations) {
            dst.inspect(|&dst| self.move_register(result, self.index(dst)));
        }
        Ok(())
    }

    /// Ends the running op with its result.
    pub fn finish(&mut self, result: Val) -> Res<()> {
        self.set(RESULTS[0], Val { is_stored: false, ..result });
        self.finish_waiting(None)
    }

    pub fn finish_with_two(&mut self, first: Val, second: Val) -> Res<()> {
        self.set(RESULTS[1], second);
        self.finish(first)
    }
}
