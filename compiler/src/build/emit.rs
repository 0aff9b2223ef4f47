//! Emitting instructions: loads and stores that remember what memory holds, calls, and short detours.

use super::Builder;
use super::facts::Memory;
use crate::ir::{Address, End, Inst, Kind, Node, Returns, Store, V, Width};
use cranelift_codegen::ir::Opcode;
use hathi_shared::RawValue;
use hathi_shared::abi::{Next, VmState};
use smallvec::SmallVec;
use std::mem::offset_of;

/// The result of a helper.
pub trait Answer {
    const RETURNS: Returns = Returns::Word;
}

impl Answer for u64 {}
impl Answer for i64 {}
impl Answer for usize {}
impl<T> Answer for *mut T {}
impl<T> Answer for *const T {}

macro_rules! answers {
    ($($type:ty => $returns:ident),*) => {$(
        impl Answer for $type {
            const RETURNS: Returns = Returns::$returns;
        }
    )*};
}

answers!(() => Nothing, f64 => Float, RawValue => Value, Next => TwoWords);

/// A function of [`hathi_shared::helpers::Helpers`] with `N` parameters.
pub trait Helper<const N: usize> {
    const RETURNS: Returns;

    fn address(self) -> usize;
}

macro_rules! helper_arities {
    ($($count:literal: $($param:ident)*;)*) => {$(
        impl<$($param,)* R: Answer> Helper<$count> for unsafe extern "C" fn($($param),*) -> R {
            const RETURNS: Returns = R::RETURNS;

            fn address(self) -> usize {
                self as usize
            }
        }
    )*};
}

helper_arities!(1: A; 2: A B; 3: A B C; 4: A B C D; 5: A B C D E; 6: A B C D E F;);

/// How often a detour is expected to be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Odds {
    Rare,
    Even,
}

impl Builder {
    pub fn emit(&mut self, inst: Inst) {
        let block = self.block.expect("only reachable code is built");
        self.graph.block(block).insts.push(inst);
    }

    pub fn end(&mut self, end: End) {
        let block = self.block.take().expect("only reachable code is built");
        self.graph.block(block).end = end;
    }

    pub fn pinned(&mut self, kind: Kind) -> V {
        self.graph.add(Node::Pinned, kind)
    }

    /// Loads what is not worth remembering.
    pub fn load_afresh(&mut self, width: Width, from: Address) -> V {
        let node = match width {
            Width::U8 => Node::Narrow(u8::BITS),
            Width::U32 => Node::Narrow(u32::BITS),
            _ => Node::Pinned,
        };
        let dst = self.graph.add(node, Kind::Int);
        self.emit(Inst::Load { dst, width, from });
        dst
    }

    /// Loads 64 bits that may turn out to be a float.
    pub fn load_payload(&mut self, from: Address) -> V {
        let twins = [self.graph.add(Node::Payload, Kind::Int), self.pinned(Kind::Float)];
        twins.into_iter().for_each(|dst| self.emit(Inst::Load { dst, width: Width::Word, from }));
        twins[0]
    }

    /// What memory is known to hold, or else what `load` finds there.
    pub fn remembered(&mut self, memory: Memory, at: Address, load: impl FnOnce(&mut Self) -> V) -> V {
        let value = self.recall(memory, at).unwrap_or_else(|| load(self));
        self.remember(memory, at, value);
        self.settled(value)
    }

    pub fn remember(&mut self, memory: Memory, at: Address, value: V) {
        self.state.facts.contents.insert(self.key(memory, at), value);
    }

    pub fn recall(&self, memory: Memory, at: Address) -> Option<V> {
        self.state.facts.contents.get(&self.key(memory, at)).copied()
    }

    fn key(&self, memory: Memory, at: Address) -> (Memory, Address) {
        self.in_unmade(at).map_or((memory, at), |at| (Memory::Unmade, at))
    }

    pub fn load(&mut self, memory: Memory, width: Width, from: Address) -> V {
        self.remembered(memory, from, |this| this.load_afresh(width, from))
    }

    pub fn load_fixed(&mut self, from: Address) -> V {
        self.load(Memory::Fixed, Width::Word, from)
    }

    /// Stores where nothing is remembered.
    pub fn write(&mut self, width: Width, to: Address, value: V) {
        self.emit(Inst::Store(Store { width, to, value }));
    }

    pub fn write_int(&mut self, width: Width, to: Address, value: i64) {
        let value = self.int(value);
        self.write(width, to, value);
    }

    pub fn store(&mut self, memory: Memory, width: Width, to: Address, value: V) {
        if self.in_unmade(to).is_some() {
            return self.remember(memory, to, value);
        }
        self.write(width, to, value);
        self.overwritten(memory, to, value);
    }

    /// Stores to a block that nothing else points at yet.
    pub fn initialise(&mut self, memory: Memory, width: Width, to: Address, value: V) {
        if self.in_unmade(to).is_none() {
            self.write(width, to, value);
        }
        self.remember(memory, to, value);
    }

    /// Records a new content of memory, which other addresses may name too.
    pub fn overwritten(&mut self, memory: Memory, at: Address, value: V) {
        self.state.facts.forget(|other, address| {
            other == memory && address.offset == at.offset
                || other == Memory::Found && matches!(memory, Memory::Element | Memory::Number)
        });
        self.remember(memory, at, value);
    }

    pub fn is_interrupted(&mut self) -> V {
        let dst = self.pinned(Kind::Bool);
        self.emit(Inst::LoadShared { dst, width: Width::U8, from: self.vm.at(offset_of!(VmState, interrupt)) });
        dst
    }

    /// Gives the call's results; those that it lacks are zero.
    pub fn call_address(&mut self, callee: V, arguments: &[V], returns: Returns) -> [V; 2] {
        let dst: SmallVec<[V; 2]> = match returns {
            Returns::Nothing => SmallVec::new(),
            Returns::Word => SmallVec::from_slice(&[self.pinned(Kind::Int)]),
            Returns::Float => SmallVec::from_slice(&[self.pinned(Kind::Float)]),
            Returns::Value | Returns::TwoWords => SmallVec::from([self.pinned(Kind::Int), self.pinned(Kind::Int)]),
        };
        let results = [0, 1].map(|index| dst.get(index).copied().unwrap_or_else(|| self.int(0)));
        self.emit(Inst::Call { dst, returns, callee, arguments: SmallVec::from_slice(arguments) });
        results
    }

    pub fn call_for_two<const N: usize, H: Helper<N>>(&mut self, helper: H, arguments: [V; N]) -> [V; 2] {
        let callee = self.int(helper.address() as i64);
        self.call_address(callee, &arguments, H::RETURNS)
    }

    pub fn call<const N: usize>(&mut self, helper: impl Helper<N>, arguments: [V; N]) -> V {
        self.call_for_two(helper, arguments)[0]
    }

    /// Chooses between two short runs of code that leave every register as it is, and gives the value of the one that
    /// ran. `odds` are those of `no`. What either learns is forgotten, so neither may store to remembered memory.
    pub fn choose(
        &mut self,
        condition: V,
        odds: Odds,
        yes: impl FnOnce(&mut Self) -> V,
        no: impl FnOnce(&mut Self) -> V,
    ) -> V {
        match self.known_truth(condition) {
            Some(true) => return yes(self),
            Some(false) => return no(self),
            None => {}
        }
        let is_cold = self.is_cold();
        let arms = [self.graph.add_block(is_cold), self.graph.add_block(is_cold || odds == Odds::Rare)];
        self.end(End::Branch(condition, arms[0], arms[1]));
        let facts = self.state.facts.clone();
        self.block = Some(arms[0]);
        let first = (yes(self), self.block);
        self.state.facts.clone_from(&facts);
        self.block = Some(arms[1]);
        let second = (no(self), self.block);
        self.state.facts = facts;
        let join = self.graph.add_block(is_cold);
        for (value, block) in [first, second] {
            self.block = block;
            self.end(End::Jump(join, vec![value]));
        }
        self.block = Some(join);
        self.graph.add_param(join, self.graph.kind(first.0))
    }

    /// As [`Self::choose`], for code that runs only if the condition fails.
    pub fn unless(&mut self, condition: V, odds: Odds, otherwise: impl FnOnce(&mut Self)) {
        let nothing = self.int(0);
        let run = |this: &mut Self| {
            otherwise(this);
            nothing
        };
        self.choose(condition, odds, |_| nothing, run);
    }

    pub fn is_cold(&self) -> bool {
        self.block.is_some_and(|block| self.graph.blocks[block.0 as usize].is_cold)
    }

    /// A block of the PHP heap, of at most [`hathi_shared::abi::FINE_SIZE_LIMIT`] bytes.
    pub fn allocate(&mut self, size: usize) -> V {
        let class = size.div_ceil(16);
        let list = self.vm.at(offset_of!(VmState, free) + class * size_of::<usize>());
        let first = self.load_afresh(Width::Word, list);
        let has_block = self.differs(first, 0);
        let take_first = |this: &mut Self| {
            let next = this.load_afresh(Width::Word, first.at(0));
            this.write(Width::Word, list, next);
            this.add_to(Width::Word, this.vm.at(offset_of!(VmState, used)), 16 * class as i64);
            first
        };
        let size = self.int(size as i64);
        self.choose(has_block, Odds::Rare, take_first, |this| this.call(this.helpers.allocate, [size]))
    }

    pub fn add_to(&mut self, width: Width, at: Address, amount: i64) {
        let (old, amount) = (self.pinned(Kind::Int), self.int(amount));
        self.emit(Inst::Load { dst: old, width, from: at });
        let new = self.graph.add(Node::Binary(Opcode::Iadd, old, amount), Kind::Int);
        self.write(width, at, new);
    }
}
