//! Building SSA from op arrays, by interpreting them over abstract values.
//!
//! All optimising happens on the way: what is known of types, ranges and memory folds each op as it is built. An op is
//! specialised on its feedback, behind guards. One that cannot be calls the interpreter's own code for it.

mod arith;
mod arrays;
mod calls;
mod compare;
mod elements;
mod emit;
mod entry;
mod escape;
mod exits;
mod facts;
mod foreach;
mod intrinsics;
mod liveness;
mod merge;
mod names;
mod objects;
mod operands;
mod ops;
mod overloads;
mod places;
mod pure;
mod references;
mod registers;
mod returns;
mod strings;
mod value;
mod walk;

use crate::ir::{Address, BlockId, Graph, V};
use emit::Odds;
use foldhash::{HashMap, HashSet};
use hathi_shared::feedback::Site;
use hathi_shared::helpers::Helpers;
use hathi_shared::job::{RegionId, Runtime};
use hathi_shared::snapshot::{SavedFrame, SavedRegister};
use hathi_shared::trace::Feedback;
use hathi_shared::{Body, Class, Function, Instr, Label, Name, Op, OpArray};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

pub use entry::build;

/// The most ops to visit for one region, counting each attempt at a loop.
const VISIT_LIMIT: usize = 60_000;

/// Why building an op stopped short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// There is no specialised code for this case. Nothing that a script can see has been changed.
    Declined,
    /// The path has ended.
    Dead,
}

pub type Res<T> = Result<T, Stop>;

/// The function and the running op of each frame.
pub type Position = Vec<(usize, Label)>;

/// One path's view of the machine.
#[derive(Clone, Default)]
pub struct State {
    /// The scratch registers, then those of each frame.
    pub regs: Vec<Option<value::Val>>,
    pub facts: facts::Facts,
    /// The running op may have queued a destructor.
    pub must_poll: bool,
}

/// The region's own frame, or one that is inlined into it.
pub struct Frame {
    pub function: &'static Function,
    pub body: &'static Body,
    pub feedback: Feedback,
    pub liveness: Rc<liveness::Liveness>,
    /// The running op.
    pub label: Label,
    /// The count of changes that the running op's feedback had when it was read.
    pub changes: u16,
    /// Where its registers start.
    pub base: usize,
    pub address: Address,
    /// It was taken over from the interpreter, rather than lying behind the activation record.
    pub is_real: bool,
    /// For an inlined frame, where its caller has the callee.
    pub call: Option<usize>,
    /// The paths that have jumped to each label.
    pub waiting: BTreeMap<Label, Vec<merge::Edge>>,
    /// The paths that have returned from an inlined frame.
    pub returns: Vec<merge::Edge>,
}

/// What a constant address is.
#[derive(Clone, Copy)]
pub enum Known {
    Function(&'static Function),
    Class(&'static Class),
    Name(Name),
}

pub struct Builder {
    pub graph: Graph,
    /// The block being filled; none while the code is unreachable.
    pub block: Option<BlockId>,
    pub state: State,
    pub frames: Vec<Frame>,
    pub region: RegionId,
    /// What is known of the region's own frame.
    pub feedback: Feedback,
    pub generation: u8,
    pub runtime: Runtime,
    pub helpers: &'static Helpers,
    /// The address of the VM's state.
    pub vm: V,
    pub record: V,
    /// Whether feedback is used at all.
    pub speculates: bool,
    /// Whether an op that has never run is left to the interpreter.
    pub skips_cold_ops: bool,
    pub forces_exits: bool,
    pub visits: usize,
    /// How many peeled loops the running op is in.
    pub tight_loops: usize,
    /// By register and payload.
    pub guards_outlived: HashMap<(usize, V), u32>,
    pub cases: ops::Cases,
    pub escapes: escape::Escapes,
    pub addresses: HashMap<i64, Known>,
    pub livenesses: HashMap<usize, Rc<liveness::Liveness>>,
    /// The shapes that each loop settled on.
    pub loop_shapes: HashMap<Position, merge::Shapes>,
    pub saved_registers: HashSet<Arc<[SavedRegister]>>,
    /// By function, label, registers, owners and caller.
    pub saved_frames: HashMap<(usize, Label, usize, u64, usize), Arc<SavedFrame>>,
}

impl Builder {
    pub fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("there is a frame")
    }

    pub fn function(&self) -> &'static Function {
        self.frame().function
    }

    pub fn code(&self) -> &'static OpArray {
        self.function().code
    }

    pub fn instr_at(&self, label: Label) -> &'static Instr {
        &self.frame().body.instrs[label as usize]
    }

    pub fn instr(&self) -> &'static Instr {
        self.instr_at(self.frame().label)
    }

    pub fn op(&self) -> &'static Op {
        self.instr().op
    }

    pub fn site(&self) -> &'static Site {
        &self.frame().feedback.sites[self.frame().label as usize]
    }

    pub fn has_run(&self, label: Label) -> bool {
        self.frame().feedback.sites[label as usize].has_run()
    }

    pub fn is_over_budget(&self) -> bool {
        self.visits > VISIT_LIMIT
    }

    pub fn position(&self) -> Position {
        self.frames.iter().map(|frame| (std::ptr::from_ref(frame.function) as usize, frame.label)).collect()
    }
}
