//! What is known about values and memory at one point of the code.

use crate::ir::{Address, V};
use foldhash::HashMap;
use hathi_shared::TypeMask;

/// Every type that a register can hold.
pub const ANY: TypeMask =
    TypeMask::MIXED.union(TypeMask::UNDEF).union(TypeMask::REF).union(TypeMask::CLASS).union(TypeMask::FUNCTION);
/// The types that are all in their tag.
pub const TAG_ONLY: TypeMask = TypeMask::UNDEF.union(TypeMask::NULL).union(TypeMask::BOOL);
/// The types whose release may release other values.
pub const CONTAINERS: TypeMask = TypeMask::COUNTED.difference(TypeMask::STRING);

/// The integers that a value may be. A condition is zero or one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub least: i64,
    pub most: i64,
}

impl Range {
    pub const FULL: Self = Self::new(i64::MIN, i64::MAX);
    pub const U32: Self = Self::new(0, u32::MAX as i64);

    pub const fn new(least: i64, most: i64) -> Self {
        Self { least, most }
    }

    pub const fn only(value: i64) -> Self {
        Self::new(value, value)
    }

    pub fn single(self) -> Option<i64> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn is_natural(self) -> bool {
        self.least >= 0
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }

    /// Itself, if the two have nothing in common: the code is then dead.
    pub fn within(self, other: Self) -> Self {
        Some(Self::new(self.least.max(other.least), self.most.min(other.most)))
            .filter(|both| both.least <= both.most)
            .unwrap_or(self)
    }

    /// The results of an operation that is monotonic in each operand, and whether they all fit an integer.
    pub fn combine(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> (Self, bool) {
        let corners = [self.least, self.most].map(|a| [other.least, other.most].map(|b| operation(a.into(), b.into())));
        let (least, most) = corners
            .as_flattened()
            .iter()
            .fold((i128::MAX, i128::MIN), |(least, most), &corner| (least.min(corner), most.max(corner)));
        let clamp = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        (Self::new(clamp(least), clamp(most)), least >= i64::MIN.into() && most <= i64::MAX.into())
    }

    /// Rounds outward to one of a few bounds, so that a loop's ranges settle quickly.
    pub fn rounded(self) -> Self {
        const LIMIT: i64 = 1 << 32;
        let least = [0, -LIMIT].into_iter().find(|&bound| bound <= self.least).unwrap_or(i64::MIN);
        Self::new(least, if self.most <= LIMIT { LIMIT } else { i64::MAX })
    }
}

/// Kinds of memory. A store changes only its own kind, at its own offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// Never changes while the value that it belongs to lives.
    Fixed,
    ArrayHeader,
    /// An element of a typed list.
    Number,
    Element,
    /// Not memory: what an array was found to hold under a key. Any change to any array may change it.
    Found,
    Property,
    /// A reference, a static property or a global.
    Cell,
    /// A field of a container that is not made, which nothing else can reach.
    Unmade,
    /// Not memory: stands for an array being unshared.
    Unshared,
}

#[derive(Clone, Default)]
pub struct Facts {
    /// By tag.
    pub types: HashMap<V, TypeMask>,
    pub ranges: HashMap<V, Range>,
    pub contents: HashMap<(Memory, Address), V>,
}

impl Facts {
    /// Keeps what is also true of `other`.
    pub fn meet(&mut self, other: &Self) {
        self.types.retain(|tag, types| other.types.get(tag).inspect(|&&more| *types |= more).is_some());
        self.ranges
            .retain(|value, range| other.ranges.get(value).inspect(|&&more| *range = range.hull(more)).is_some());
        self.contents.retain(|key, value| other.contents.get(key) == Some(value));
    }

    pub fn forget(&mut self, is_stale: impl Fn(Memory, Address) -> bool) {
        self.contents.retain(|&(memory, address), _| {
            matches!(memory, Memory::Fixed | Memory::Unmade) || !is_stale(memory, address)
        });
    }
}
