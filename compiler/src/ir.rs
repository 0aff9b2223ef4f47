//! The compiler's SSA form.
//!
//! Pure computations *float*: they belong to no block, and equal ones are one value. Whatever touches memory or may trap
//! is an [`Inst`] in a block. A value's operands, and a block's dominators, always have lower numbers than it has.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use hathi_shared::TypeMask;
use hathi_shared::snapshot::Snapshot;
use smallvec::SmallVec;

const SMALL_INTS: i64 = 33;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct V(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockId(pub u32);

/// Tags, pointers and small fields are all 64-bit integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float,
    Bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Int(i64),
    Float(u64),
    Bool(bool),
    /// The address of the activation record.
    Record,
    /// A block's parameter, or an instruction's result.
    Pinned,
    /// The same, where it has no more than this many bits.
    Narrow(u32),
    /// A loaded payload. The next value is the same memory, loaded as a float.
    Payload,
    /// The address of an object or a list that is never made. It is the index of its description, and has no code.
    Unmade(u32),
    Unary(Opcode, V),
    Binary(Opcode, V, V),
    Compare(IntCC, V, V),
    CompareFloats(FloatCC, V, V),
    Select(V, V, V),
    Not(V),
    /// Whether a tag is among the first types, given that it is among the second.
    HasType(V, TypeMask, TypeMask),
    /// The tag of `true` or `false`.
    BoolTag(V),
    /// The immortal string of one byte.
    ByteString(V),
    /// An array with the tag and the payload of a key. It only names a fact, and has no code.
    Key(V, V, V),
}

impl Node {
    pub fn operands(self) -> SmallVec<[V; 3]> {
        match self {
            Self::Int(_)
            | Self::Float(_)
            | Self::Bool(_)
            | Self::Record
            | Self::Pinned
            | Self::Narrow(_)
            | Self::Payload
            | Self::Unmade(_) => SmallVec::new(),
            Self::Unary(_, a) | Self::Not(a) | Self::HasType(a, ..) | Self::BoolTag(a) | Self::ByteString(a) => {
                SmallVec::from_slice(&[a])
            }
            Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::CompareFloats(_, a, b) => {
                SmallVec::from_slice(&[a, b])
            }
            Self::Select(a, b, c) | Self::Key(a, b, c) => SmallVec::from_slice(&[a, b, c]),
        }
    }

    pub fn is_pinned(self) -> bool {
        matches!(self, Self::Pinned | Self::Narrow(_) | Self::Payload | Self::Unmade(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    U8,
    U16,
    U32,
    I32,
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: V,
    pub offset: i32,
}

impl Address {
    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }
}

impl V {
    pub fn at(self, offset: usize) -> Address {
        Address { base: self, offset: offset as i32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    pub width: Width,
    pub to: Address,
    pub value: V,
}

/// What a called function gives back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Returns {
    Nothing,
    Word,
    Float,
    /// A payload and a tag.
    Value,
    TwoWords,
}

pub enum Inst {
    Load {
        dst: V,
        width: Width,
        from: Address,
    },
    /// A load of what another thread may write, which must happen every time.
    LoadShared {
        dst: V,
        width: Width,
        from: Address,
    },
    Store(Store),
    Divide {
        dst: V,
        opcode: Opcode,
        a: V,
        b: V,
    },
    /// Its second result says whether it overflowed.
    Checked {
        dst: [V; 2],
        opcode: Opcode,
        a: V,
        b: V,
    },
    Call {
        dst: SmallVec<[V; 2]>,
        returns: Returns,
        callee: V,
        arguments: SmallVec<[V; 6]>,
    },
    /// Leaves through an exit unless the condition holds.
    Guard {
        condition: V,
        exit: usize,
    },
}

#[derive(Default)]
pub enum End {
    #[default]
    Open,
    Jump(BlockId, Vec<V>),
    Branch(V, BlockId, BlockId),
    Switch(V, Vec<(i64, BlockId)>, BlockId),
    Return(V, V),
    Exit(usize),
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<V>,
    pub insts: Vec<Inst>,
    pub end: End,
    pub is_cold: bool,
}

/// A way into the interpreter: what to store, and the snapshot that has the rest.
pub struct Exit {
    pub stores: Vec<Store>,
    pub snapshot: Snapshot,
}

#[derive(Default)]
pub struct Graph {
    pub values: Vec<(Node, Kind)>,
    pub blocks: Vec<Block>,
    pub exits: Vec<Exit>,
    /// The snapshots that calls name.
    #[allow(clippy::vec_box, reason = "the code holds their addresses")]
    pub calls: Vec<Box<Snapshot>>,
    /// The size of the activation record, with the frames behind it.
    pub record_size: usize,
    /// The helper that every exit calls.
    pub exit_helper: usize,
    /// Each call that was inlined, by the function and the op of each of its frames.
    pub inlined_calls: foldhash::HashSet<Vec<(usize, u32)>>,
    floating: foldhash::HashMap<Node, V>,
}

/// A moment to which a graph can be cut back.
#[derive(Clone, Copy)]
pub struct Mark {
    values: usize,
    pub blocks: usize,
    exits: usize,
    calls: usize,
    open: BlockId,
    insts: usize,
}

/// The snapshots whose addresses a region's code holds.
pub struct Snapshots {
    _exits: Vec<Exit>,
    #[allow(clippy::vec_box, reason = "the code holds their addresses")]
    _calls: Vec<Box<Snapshot>>,
}

impl Graph {
    /// What must outlive the code that this was lowered to. Nothing moves.
    pub fn into_snapshots(mut self) -> Snapshots {
        self.exits.iter_mut().for_each(|exit| exit.stores = Vec::new());
        Snapshots { _exits: self.exits, _calls: self.calls }
    }

    pub fn node(&self, value: V) -> Node {
        self.values[value.0 as usize].0
    }

    pub fn kind(&self, value: V) -> Kind {
        self.values[value.0 as usize].1
    }

    /// A graph that starts with the small integers, which then need no look-up.
    pub fn new() -> Self {
        Self { values: (0..SMALL_INTS).map(|int| (Node::Int(int), Kind::Int)).collect(), ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, node: Node, kind: Kind) -> V {
        if let Node::Int(small @ 0..SMALL_INTS) = node { V(small as u32) } else { self.intern(node, kind) }
    }

    fn intern(&mut self, node: Node, kind: Kind) -> V {
        let fresh = V(self.values.len() as u32);
        let value = if node.is_pinned() { fresh } else { *self.floating.entry(node).or_insert(fresh) };
        if value == fresh {
            self.values.push((node, kind));
        }
        value
    }

    pub fn add_block(&mut self, is_cold: bool) -> BlockId {
        self.blocks.push(Block { is_cold, ..Block::default() });
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn block(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.0 as usize]
    }

    pub fn add_param(&mut self, block: BlockId, kind: Kind) -> V {
        let param = self.add(Node::Pinned, kind);
        self.block(block).params.push(param);
        param
    }

    /// Of the blocks so far, only `open` may change before the graph is cut back.
    pub fn mark(&mut self, open: BlockId) -> Mark {
        let (values, blocks, exits, calls) = (self.values.len(), self.blocks.len(), self.exits.len(), self.calls.len());
        Mark { values, blocks, exits, calls, open, insts: self.block(open).insts.len() }
    }

    pub fn cut_back(&mut self, mark: Mark) {
        for (node, _) in self.values.drain(mark.values..) {
            self.floating.remove(&node);
        }
        self.blocks.truncate(mark.blocks);
        self.exits.truncate(mark.exits);
        self.calls.truncate(mark.calls);
        let open = self.block(mark.open);
        open.insts.truncate(mark.insts);
        open.end = End::Open;
    }
}
