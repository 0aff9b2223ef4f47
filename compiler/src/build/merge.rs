//! Joining paths. Each register gets a [`Shape`] that fits it on all of them, and each path is made to conform.

use super::facts::{Range, TAG_ONLY};
use super::registers::CARRIED;
use super::value::{Owner, Val};
use super::{Builder, Res, State, Stop};
use crate::ir::{BlockId, End, Kind, V};
use hathi_shared::TypeMask;
use hathi_shared::snapshot::ExitReason;

/// A path whose last block is still open.
#[derive(Clone)]
pub struct Edge {
    pub block: BlockId,
    pub state: State,
}

/// A loaded register at a join. A part that is `None` differs between paths, and becomes a parameter.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub tag: Option<V>,
    pub bits: Option<V>,
    pub types: TypeMask,
    pub range: Range,
    pub owner: Owner,
    pub is_stored: bool,
    pub is_unshared: bool,
}

/// One for each register; `None` leaves it in memory.
pub type Shapes = Vec<Option<Shape>>;

impl Shape {
    pub fn join(self, other: Self) -> Self {
        let owner = match (self.owner, other.owner) {
            (a, b) if a == b => a,
            (Owner::Lasting, owner) | (owner, Owner::Lasting) => owner,
            (Owner::Itself, _) | (_, Owner::Itself) => Owner::Itself,
            _ => Owner::Heap,
        };
        Self {
            tag: self.tag.filter(|_| self.tag == other.tag),
            bits: self.bits.filter(|_| self.bits == other.bits),
            types: self.types | other.types,
            range: self.range.hull(other.range),
            owner,
            is_stored: self.is_stored && other.is_stored,
            is_unshared: self.is_unshared && other.is_unshared,
        }
    }

    fn kind(self) -> Kind {
        if self.types - TAG_ONLY == TypeMask::FLOAT { Kind::Float } else { Kind::Int }
    }
}

/// Widens `shapes` to fit `others` too.
pub fn join_shapes(shapes: &mut Shapes, others: &Shapes) {
    let mut lenders = Vec::new();
    for (shape, other) in shapes.iter_mut().zip(others) {
        let joined = shape.zip(*other).map(|(shape, other)| shape.join(other));
        for side in [*shape, *other].into_iter().flatten().filter(|side| side.types.intersects(TypeMask::ARRAY)) {
            if let Owner::Register(lender) = side.owner
                && joined.is_none_or(|joined| joined.owner != side.owner)
            {
                lenders.push(lender);
            }
        }
        *shape = joined;
    }
    // An array is no longer known to be unshared once a borrower counts it, or is lost sight of.
    for lender in lenders {
        shapes[lender].iter_mut().for_each(|shape| shape.is_unshared = false);
    }
}

impl Builder {
    /// Sets the current path aside, if there is one.
    pub fn take_edge(&mut self) -> Option<Edge> {
        Some(Edge { block: self.block.take()?, state: std::mem::take(&mut self.state) })
    }

    pub fn resume(&mut self, edge: Edge) {
        (self.block, self.state) = (Some(edge.block), edge.state);
    }

    /// Goes on where a condition holds, and gives the path where it does not. Either may be dead.
    pub fn fork(&mut self, condition: V) -> Option<Edge> {
        match self.known_truth(condition) {
            Some(true) => return None,
            Some(false) => return self.take_edge(),
            None => {}
        }
        let is_cold = self.is_cold();
        let (yes, no) = (self.graph.add_block(is_cold), self.graph.add_block(is_cold));
        self.end(End::Branch(condition, yes, no));
        let state = self.state.clone();
        self.assume(condition, false);
        let other = Edge { block: no, state: std::mem::replace(&mut self.state, state) };
        self.block = Some(yes);
        self.assume(condition, true);
        Some(other)
    }

    /// Builds one branch of an op, if it is alive, and sets it aside. It is too late for a branch to decline.
    pub fn branch_of_op(&mut self, build: impl FnOnce(&mut Self) -> Res<()>) -> Option<Edge> {
        if self.block.is_some() && build(self) == Err(Stop::Declined) {
            self.exit(ExitReason::Effect);
        }
        self.take_edge()
    }

    /// The value of one of two branches.
    pub fn either(
        &mut self,
        condition: V,
        yes: impl FnOnce(&mut Self) -> Res<Val>,
        no: impl FnOnce(&mut Self) -> Res<Val>,
    ) -> Res<Val> {
        match self.known_truth(condition) {
            Some(true) => return yes(self),
            Some(false) => return no(self),
            None => {}
        }
        let other = self.fork(condition);
        let first = self.branch_of_op(|this| yes(this).map(|value| this.set(CARRIED, value.held_by(value.owner))));
        other.into_iter().for_each(|other| self.resume(other));
        let second = self.branch_of_op(|this| no(this).map(|value| this.set(CARRIED, value.held_by(value.owner))));
        self.merge(first.into_iter().chain(second).collect())?;
        let value = self.held(CARRIED);
        self.clear(CARRIED);
        Ok(value)
    }

    /// The shapes of the current path alone.
    pub fn shapes(&mut self) -> Shapes {
        let indexes = 0..self.state.regs.len();
        let shape = |index| {
            let value = self.simplest(self.state.regs[index]?);
            let Val { tag, bits, owner, is_stored, is_unshared } = value;
            let (types, range) = (self.types(value), self.range(bits));
            Some(Shape { tag: Some(tag), bits: Some(bits), types, range, owner, is_stored, is_unshared })
        };
        indexes.map(shape).collect()
    }

    /// Looks at a path that is set aside.
    pub fn on_edge<R>(&mut self, edge: &mut Edge, look: impl FnOnce(&mut Self) -> R) -> R {
        std::mem::swap(&mut self.state, &mut edge.state);
        let result = look(self);
        std::mem::swap(&mut self.state, &mut edge.state);
        result
    }

    /// Has the current path count and store what the shapes say, and gives its arguments for their parameters.
    pub fn conform(&mut self, shapes: &Shapes) -> Vec<V> {
        let mut arguments = Vec::new();
        for (index, shape) in shapes.iter().enumerate() {
            let Some(shape) = shape else {
                self.unload(index);
                continue;
            };
            if shape.owner == Owner::Itself {
                self.own(index);
            }
            let value = self.held(index);
            arguments.extend(shape.tag.is_none().then_some(value.tag));
            arguments.extend(shape.bits.is_none().then(|| self.as_kind(value.bits, shape.kind())));
        }
        arguments
    }

    /// Starts a block whose registers have these shapes. The facts are in place already.
    pub fn start_join(&mut self, block: BlockId, shapes: &Shapes) {
        self.block = Some(block);
        let instance = |shape: &Option<Shape>| {
            let shape @ Shape { owner, is_stored, is_unshared, .. } = (*shape)?;
            let tag = shape.tag.unwrap_or_else(|| self.graph.add_param(block, Kind::Int));
            let bits = shape.bits.unwrap_or_else(|| self.graph.add_param(block, shape.kind()));
            self.typed(tag, shape.types);
            if shape.bits.is_none() && shape.kind() == Kind::Int {
                self.bounded(bits, shape.range);
            }
            Some(Val { tag, bits, owner, is_stored, is_unshared })
        };
        self.state.regs = shapes.iter().map(instance).collect();
    }

    /// Goes on from all of these paths. It fails if there are none.
    pub fn merge(&mut self, mut edges: Vec<Edge>) -> Res<()> {
        if edges.len() <= 1 {
            self.resume(edges.pop().ok_or(Stop::Dead)?);
            return Ok(());
        }
        let mut all = edges.iter_mut().map(|edge| self.on_edge(edge, Self::shapes)).collect::<Vec<_>>();
        let mut shapes = all.swap_remove(0);
        all.iter().for_each(|others| join_shapes(&mut shapes, others));

        let (mut joined, mut jumps, mut is_cold) = (None::<State>, Vec::new(), true);
        for edge in edges {
            self.resume(edge);
            is_cold &= self.is_cold();
            jumps.push((self.conform(&shapes), self.block));
            let state = std::mem::take(&mut self.state);
            match &mut joined {
                Some(joined) => {
                    joined.facts.meet(&state.facts);
                    joined.must_poll |= state.must_poll;
                }
                None => joined = Some(state),
            }
        }
        let join = self.graph.add_block(is_cold);
        for (arguments, block) in jumps {
            self.block = block;
            self.end(End::Jump(join, arguments));
        }
        self.state = joined.unwrap_or_default();
        self.start_join(join, &shapes);
        Ok(())
    }
}
