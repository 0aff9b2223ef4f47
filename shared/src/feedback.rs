//! What the interpreter has seen at each op. Every thread writes it, and only when it sees something new.
//!
//! All of it is a hint, so every access is relaxed: compiled code guards whatever it takes from here. Classes and
//! functions are published by the locks that guard their linking, and live as long as the arena.
#![allow(unsafe_code)]

use crate::layout::ArrayKind;
use crate::trace::Trace;
use crate::{Class, Function, Op, OpArray, TypeMask};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicUsize, Ordering::Relaxed};

/// A site that has seen more classes or callees than this is megamorphic.
pub const MAX_TARGETS: usize = 6;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Seen: u16 {
        /// The low bits are `1 << ArrayKind`.
        const INTS = 1;
        const FLOATS = 1 << 1;
        const VALUES = 1 << 2;
        const MAP = 1 << 3;
        /// An array without elements, whose kind says nothing.
        const EMPTY = 1 << 4;
        /// A reference. The types are those behind it.
        const REFERENCE = 1 << 5;
        /// A value that was no reference.
        const DIRECT = 1 << 6;
        /// An element or property that did not exist.
        const MISSING = 1 << 7;
        const MANY_TARGETS = 1 << 8;
        /// A second value, at a site that expects a constant.
        const VARIES = 1 << 9;
        /// The op has led to a destructor, or has returned in a request that has any.
        const DESTRUCTORS = 1 << 10;
    }
}

impl Seen {
    #[inline]
    pub fn kind(kind: ArrayKind) -> Self {
        Self::from_bits_retain(1 << kind as u16)
    }
}

/// The values that have passed one point.
#[derive(Default)]
pub struct Probe {
    types: AtomicU16,
    seen: AtomicU16,
    /// The position of a constant key in a map, when it was last seen.
    pub position: AtomicU32,
    /// Classes, with the low bit clear, and functions, with it set.
    targets: [AtomicUsize; MAX_TARGETS],
}

impl Probe {
    #[inline]
    pub fn types(&self) -> TypeMask {
        TypeMask::from_bits_retain(self.types.load(Relaxed).into())
    }

    #[inline]
    pub fn seen(&self) -> Seen {
        Seen::from_bits_retain(self.seen.load(Relaxed))
    }

    /// Returns whether anything was new.
    #[inline]
    pub fn note(&self, types: TypeMask, seen: Seen) -> bool {
        let is_new = !self.types().contains(types) || !self.seen().contains(seen);
        if is_new {
            self.types.fetch_or(types.bits() as u16, Relaxed);
            self.seen.fetch_or(seen.bits(), Relaxed);
        }
        is_new
    }

    fn note_target(&self, target: usize) -> bool {
        for slot in &self.targets {
            match slot.load(Relaxed) {
                known if known == target => return false,
                0 if slot.compare_exchange(0, target, Relaxed, Relaxed).is_ok() => return true,
                _ => {}
            }
        }
        self.note(TypeMask::empty(), Seen::MANY_TARGETS)
    }

    #[inline]
    pub fn note_class(&self, class: &'static Class) -> bool {
        self.note_target(std::ptr::from_ref(class) as usize)
    }

    #[inline]
    pub fn note_function(&self, function: &'static Function) -> bool {
        self.note_target(std::ptr::from_ref(function) as usize | 1)
    }

    fn targets(&self, kind: usize) -> impl Iterator<Item = usize> {
        self.targets.iter().map(|slot| slot.load(Relaxed)).filter(move |&target| target != 0 && target & 1 == kind)
    }

    pub fn classes(&self) -> impl Iterator<Item = &'static Class> {
        // SAFETY: `note_class` stored a reference.
        self.targets(0).map(|target| unsafe { &*(target as *const Class) })
    }

    pub fn functions(&self) -> impl Iterator<Item = &'static Function> {
        // SAFETY: `note_function` stored a reference.
        self.targets(1).map(|target| unsafe { &*((target - 1) as *const Function) })
    }
}

/// Where a region's entry stands. One thread wins the move to `Queued`; the worker that finishes makes the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Tier {
    Interpreting,
    Queued,
    Native,
    GivenUp,
}

/// One op's feedback.
#[derive(Default)]
pub struct Site {
    /// One for each of [`Op::for_each_operand`], or for each parameter and capture of `Receive`. Then, for a place, one
    /// for its base and one for the value after each step. Then one for the result.
    pub probes: Box<[Probe]>,
    operands: usize,
    /// How often something new was seen. Zero means that the op has not run since its function turned warm.
    pub changes: AtomicU16,
    /// How many more runs are to be profiled.
    pub budget: AtomicU8,
    /// How often guards kept failing here although nothing new was seen. The compiler then assumes less.
    pub distrust: AtomicU8,
    /// How often it was profiled, saturating.
    pub runs: AtomicU16,
    tier: AtomicU8,
    /// How often the region that starts here was interpreted, or left through a guard, since it was last submitted.
    pub heat: AtomicU32,
    /// How often the region that starts here was compiled.
    pub compilations: AtomicU8,
    /// The payload of a constant.
    pub constant: AtomicUsize,
    /// What has been recorded of the region that starts here.
    pub trace: OnceLock<Box<Trace>>,
}

impl Site {
    /// One for each op.
    pub fn all_of(code: &OpArray) -> Box<[Self]> {
        code.ops.iter().map(|op| Self::new(code, op)).collect()
    }

    fn new(code: &OpArray, op: &Op) -> Self {
        let mut operands = if matches!(op, Op::Receive) { code.params.len() + code.captures.len() } else { 0 };
        op.for_each_operand(&mut |_| operands += 1);
        let path = op.place().map_or(0, |place| 1 + place.steps.len());
        Self { probes: (0..=operands + path).map(|_| Probe::default()).collect(), operands, ..Self::default() }
    }

    #[inline]
    pub fn has_run(&self) -> bool {
        self.changes.load(Relaxed) != 0
    }

    /// The probes along a place: its base, then the value after each step.
    #[inline]
    pub fn path(&self) -> &[Probe] {
        &self.probes[self.operands..self.probes.len() - 1]
    }

    #[inline]
    pub fn result(&self) -> &Probe {
        &self.probes[self.probes.len() - 1]
    }

    #[inline]
    pub fn tier(&self) -> Tier {
        [Tier::Interpreting, Tier::Queued, Tier::Native, Tier::GivenUp][usize::from(self.tier.load(Relaxed))]
    }

    /// Threads may lose each other's counts, which only blurs a priority.
    #[inline]
    pub fn add_heat(&self, runs: u32) {
        self.heat.store(self.heat.load(Relaxed).saturating_add(runs), Relaxed);
    }

    pub fn set_tier(&self, tier: Tier) {
        self.tier.store(tier as u8, Relaxed);
    }

    /// Whether this thread won the right to enqueue.
    pub fn claim(&self, from: Tier) -> bool {
        self.tier.compare_exchange(from as u8, Tier::Queued as u8, Relaxed, Relaxed).is_ok()
    }
}
