//! Guards, and what it takes to leave native code or call out of it.
//!
//! An op changes nothing that a script can see until its last guard has passed, so the interpreter can run it afresh.

use super::escape::Rescue;
use super::facts::{Memory, TAG_ONLY};
use super::registers::SCRATCH_REGISTERS;
use super::value::{Owner, TAG_OFFSET, Val};
use super::{Builder, Res, Stop};
use crate::ir::{Address, End, Exit, Inst, Kind, Node, Store, V, Width};
use hathi_shared::abi::Frame;
use hathi_shared::feedback::Seen;
use hathi_shared::helpers::UNWINDING;
use hathi_shared::snapshot::{Activation, ExitReason, SavedFrame, SavedRegister, Snapshot};
use hathi_shared::{CodeFlags, Label, Reg, TypeMask};
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

/// How many guards a value may outlive before it is stored.
const SHORT_LIFE: u32 = 2;

impl Builder {
    /// How a snapshot describes a value whose memory is at `to`. `stores` gets the parts that only running code knows.
    pub fn save_value(
        &mut self,
        reg: Reg,
        value: Val,
        to: Address,
        rescue: &mut Rescue,
        stores: &mut Vec<Store>,
    ) -> SavedRegister {
        let value = self.simplest(value);
        let is_borrowed = value.owner != Owner::Itself && self.may_be(value, TypeMask::COUNTED);
        let (tag, is_unmade) = (self.sole_tag(value).filter(|_| !value.is_stored), self.is_unmade(value.bits));
        let bits = match self.graph.node(value.bits) {
            _ if value.is_stored => None,
            Node::Int(bits) => Some(bits as u64),
            Node::Float(bits) => Some(bits),
            Node::Unmade(_) => Some(self.rescue(value.bits, rescue, stores) as u64),
            _ => None,
        };
        if !value.is_stored {
            stores.extend(tag.is_none().then_some(Store {
                width: Width::U32,
                to: to.plus(TAG_OFFSET),
                value: value.tag,
            }));
            stores.extend(bits.is_none().then_some(Store { width: Width::Word, to, value: value.bits }));
        }
        SavedRegister { reg, tag, has_bits: bits.is_some(), is_borrowed, is_unmade, bits: bits.unwrap_or(0) }
    }

    fn save_register(
        &mut self,
        depth: usize,
        reg: Reg,
        rescue: &mut Rescue,
        stores: &mut Vec<Store>,
    ) -> Option<SavedRegister> {
        let (index, is_real) = (self.frames[depth].base + reg.index(), self.frames[depth].is_real);
        let Some(value) = self.state.regs[index] else { return (!is_real).then_some(SavedRegister::in_memory(reg)) };
        if !is_real && self.is(value, TypeMask::UNDEF) {
            return None;
        }
        let saved = self.save_value(reg, value, self.address_of(index), rescue, stores);
        Some(saved).filter(|saved| !is_real || !value.is_stored || saved.is_borrowed)
    }

    /// Equal frames are shared between snapshots.
    fn save_frames(&mut self, mut registers_of: impl FnMut(&mut Self, usize) -> Vec<SavedRegister>) -> Arc<SavedFrame> {
        let mut caller: Option<Arc<SavedFrame>> = None;
        for depth in 0..self.frames.len() {
            let registers: Arc<[SavedRegister]> = registers_of(self, depth).into();
            let registers = self.saved_registers.get(&registers).cloned().unwrap_or(registers);
            self.saved_registers.insert(registers.clone());
            let frame = &self.frames[depth];
            let (function, feedback, label) = (frame.function, frame.feedback, frame.label);
            let offset = if frame.is_real { 0 } else { frame.address.offset as u32 };
            let is_owned = |reg: &u32| {
                let value = self.state.regs[frame.base + *reg as usize];
                value.is_none_or(|value| value.is_stored && value.owner == Owner::Itself)
            };
            let owned = (0..function.code.registers.min(u64::BITS)).filter(is_owned).map(|reg| 1 << reg).sum();
            let outer = caller.as_ref().map_or(0, |caller| Arc::as_ptr(caller) as usize);
            let key = (std::ptr::from_ref(function) as usize, label, registers.as_ptr() as usize, owned, outer);
            let saved = self.saved_frames.entry(key);
            caller = Some(
                saved
                    .or_insert_with(|| {
                        Arc::new(SavedFrame { function, feedback, label, offset, registers, owned, caller })
                    })
                    .clone(),
            );
        }
        caller.expect("there is a frame")
    }

    fn snapshot(&self, frame: Arc<SavedFrame>, reason: ExitReason, resume: Label) -> Snapshot {
        let changes = self.frame().changes;
        let (region, generation) = (self.region, self.generation);
        Snapshot {
            frame,
            containers: Box::default(),
            reason,
            resume,
            region,
            generation,
            changes,
            exits: AtomicU32::new(0),
        }
    }

    fn add_exit(&mut self, reason: ExitReason, resume: Label) -> usize {
        let (mut rescue, mut stores) = (Rescue::default(), Vec::new());
        let frame = self.save_frames(|this, depth| {
            let registers = Reg::ARGUMENTS.0..this.frames[depth].function.code.registers;
            registers.filter_map(|reg| this.save_register(depth, Reg(reg), &mut rescue, &mut stores)).collect()
        });
        let is_repeat = self.graph.exits.last().is_some_and(|last| {
            let Snapshot { reason: why, resume: at, .. } = last.snapshot;
            Arc::ptr_eq(&last.snapshot.frame, &frame)
                && (why, at) == (reason, resume)
                && last.stores == stores
                && *last.snapshot.containers == *rescue.containers
        });
        if !is_repeat {
            let mut snapshot = self.snapshot(frame, reason, resume);
            snapshot.containers = rescue.containers.into();
            self.graph.exits.push(Exit { stores, snapshot });
        }
        self.graph.exits.len() - 1
    }

    /// Ends the current path by handing the running op to the interpreter.
    pub fn exit(&mut self, reason: ExitReason) -> Stop {
        let exit = self.add_exit(reason, self.frame().label);
        self.end(End::Exit(exit));
        Stop::Dead
    }

    fn exit_unless(&mut self, condition: V, reason: ExitReason, resume: Label) {
        let exit = self.add_exit(reason, resume);
        self.emit(Inst::Guard { condition, exit });
    }

    pub fn guard(&mut self, condition: V, reason: ExitReason) -> Res<()> {
        match self.known_truth(condition) {
            Some(true) => {}
            Some(false) => return Err(self.exit(reason)),
            None => {
                self.spill_long_lived();
                self.exit_unless(condition, reason, self.frame().label);
                self.assume(condition, true);
            }
        }
        Ok(())
    }

    /// Outside tight loops, a value that outlives a few guards is stored once rather than by each of their exits. That
    /// makes the code much smaller, and quicker to compile.
    fn spill_long_lived(&mut self) {
        if self.tight_loops > 0 {
            return;
        }
        for index in SCRATCH_REGISTERS..self.state.regs.len() {
            if let Some(value) = self.state.regs[index].filter(|&value| !value.is_stored && self.is_computed(value)) {
                let outlived = self.guards_outlived.entry((index, value.bits)).or_default();
                *outlived += 1;
                if *outlived > SHORT_LIFE {
                    self.spill(index);
                }
            }
        }
    }

    /// Whether only running code knows its payload.
    fn is_computed(&self, value: Val) -> bool {
        !self.is(value, TAG_ONLY)
            && self.known(value.bits).is_none()
            && !matches!(self.graph.node(value.bits), Node::Float(_) | Node::Unmade(_))
    }

    /// A guard inside [`Self::choose`], from which nothing is learnt.
    pub fn guard_aside(&mut self, condition: V, reason: ExitReason) {
        self.exit_unless(condition, reason, self.frame().label);
    }

    /// In the test mode for it, exits now and then before an op that has guards.
    pub fn force_exits(&mut self) {
        if self.forces_exits {
            let draw = self.call(self.helpers.forces_exit, [self.vm]);
            let stays = self.equals(draw, 0);
            self.exit_unless(stays, ExitReason::Forced, self.frame().label);
        }
    }

    /// Guards that a value has one of these types.
    pub fn expect(&mut self, value: Val, types: TypeMask) -> Res<Val> {
        self.expect_or(value, types, ExitReason::Type)
    }

    pub fn expect_or(&mut self, value: Val, types: TypeMask, reason: ExitReason) -> Res<Val> {
        let fits = self.has_type(value.tag, types);
        self.guard(fits, reason)?;
        Ok(self.simplest(value))
    }

    /// Guards that a helper has not given null.
    pub fn expect_pointer(&mut self, pointer: V, reason: ExitReason) -> Res<V> {
        let exists = self.differs(pointer, 0);
        self.guard(exists, reason).map(|()| pointer)
    }

    /// Gives the VM its turn after an op that may have queued a destructor, and at back edges.
    pub fn poll(&mut self, resume: Label, is_back_edge: bool) {
        if !std::mem::take(&mut self.state.must_poll) && !is_back_edge {
            return;
        }
        let is_interrupted = self.is_interrupted();
        let is_quiet = self.not(is_interrupted);
        if !self.site().result().seen().contains(Seen::DESTRUCTORS) && self.speculates {
            return self.exit_unless(is_quiet, ExitReason::Interrupt, resume);
        }
        let quiet = self.fork(is_interrupted);
        let polled = self.branch_of_op(|this| {
            this.prepare_for_php();
            let status = this.call(this.helpers.poll, [this.vm, this.record]);
            this.recover_from_php();
            this.unwind_if_failed(status)
        });
        _ = self.merge(quiet.into_iter().chain(polled).collect());
    }

    pub fn unwind_if_failed(&mut self, status: V) -> Res<()> {
        let succeeded = self.differs(status, UNWINDING);
        self.guard(succeeded, ExitReason::Unwind)
    }

    /// The registers that other code can reach by name.
    fn named_locals(&self) -> std::ops::Range<usize> {
        let (base, code) = (self.frames[0].base, self.frames[0].function.code);
        let count = if code.flags.contains(CodeFlags::DYNAMIC_SCOPE) { code.locals.len() } else { 0 };
        base + Reg::FIRST_LOCAL.index()..base + Reg::local(count).index()
    }

    /// Call it before any call that can run PHP or raise. Nothing stays borrowed from the heap, and each frame can show
    /// its arguments.
    pub fn prepare_for_php(&mut self) {
        self.own_heap_values(TypeMask::COUNTED);
        for index in self.named_locals() {
            self.protect_borrowers(index);
        }
        self.named_locals().for_each(|index| self.unload(index));
        // What lives across a call goes to the stack anyway. In its own register, later exits need not store it.
        for index in SCRATCH_REGISTERS..self.state.regs.len() {
            if self.state.regs[index].is_some_and(|value| self.is_computed(value)) {
                self.spill(index);
            }
        }
        let frame = self.save_frames(|this, depth| {
            let frame = &this.frames[depth];
            let (base, params) = (frame.base, frame.function.code.fixed_params().len());
            let call = this.frames.get(depth + 1).and_then(|inner| inner.call).map(|call| (call - base) as u32);
            let shown =
                (Reg::ARGUMENTS.0..Reg::local(params).0).chain(call.into_iter().flat_map(|call| [call, call + 1]));
            shown.filter_map(|reg| this.show_register(base, Reg(reg))).collect()
        });
        let snapshot = Box::new(self.snapshot(frame, ExitReason::Handover, 0));
        let link = std::ptr::from_ref(&*snapshot) as i64 + 1;
        self.write_int(Width::Word, self.record.at(offset_of!(Activation, snapshot)), link);
        self.graph.calls.push(snapshot);
    }

    /// Stores a register, unless it is a constant that the snapshot can hold.
    fn show_register(&mut self, base: usize, reg: Reg) -> Option<SavedRegister> {
        self.state.regs[base + reg.index()]?;
        // A backtrace may keep a copy.
        let shown = self.borrow(base + reg.index());
        self.shared(shown);
        let value = self.state.regs[base + reg.index()].filter(|value| !value.is_stored)?;
        let value = self.simplest(value);
        let bits = if self.graph.kind(value.bits) == Kind::Int { self.known(value.bits) } else { None };
        let saved = self.sole_tag(value).zip(bits.or(self.is(value, TAG_ONLY).then_some(0)));
        if saved.is_none() {
            self.spill(base + reg.index());
        }
        saved.map(|(tag, bits)| SavedRegister {
            tag: Some(tag),
            has_bits: true,
            bits: bits as u64,
            ..SavedRegister::in_memory(reg)
        })
    }

    /// Call it after such a call.
    pub fn recover_from_php(&mut self) {
        self.state.facts.forget(|memory, _| memory != Memory::Fixed);
    }

    /// Writes the frame that was taken over back to memory.
    pub fn write_back(&mut self) {
        let base = self.frames[0].base;
        (base + Reg::ARGUMENTS.index()..self.state.regs.len()).for_each(|index| self.unload(index));
    }

    /// Ends the region as planned: the interpreter goes on at a label of the frame that was taken over.
    pub fn hand_back(&mut self, label: Label) -> Stop {
        self.write_back();
        let instr = self.instr_at(label);
        let instr = self.pointer(instr);
        self.end(End::Return(instr, self.frames[0].address.base));
        Stop::Dead
    }

    /// Ends the region at a `yield`.
    pub fn suspend(&mut self) -> Stop {
        self.write_back();
        let (instr, nothing) = (self.pointer(self.instr()), self.int(0));
        self.write(Width::Word, self.frames[0].address.plus(offset_of!(Frame, pc)), instr);
        self.end(End::Return(nothing, nothing));
        Stop::Dead
    }
}
