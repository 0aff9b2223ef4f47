//! The memory layout of PHP values, as the runtime and native code both see it.
//!
//! Every counted value starts with an `i32` count. A negative count marks an immortal string or array, which threads
//! share and nobody writes.

use crate::Class;

pub const IMMORTAL: i32 = i32::MIN;

/// Set in the hash of every string key, and clear in that of every integer key.
pub const STRING_KEY_BIT: u32 = 1 << 31;

/// It is stored as 32 bits, since compilers widen loads, and a load that is wider than the last store stalls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u32)]
pub enum Tag {
    /// An unset variable, an uninitialised property or a hole in an array. Scripts never see it.
    Undef,
    Null,
    False,
    True,
    Int,
    Float,
    /// A [`Class`]: the called class of a static call. Scripts never see it.
    Class,
    /// A [`crate::Function`] about to be called. Scripts never see it.
    Function,
    Str,
    Array,
    Object,
    Resource,
    Ref,
}

impl Tag {
    pub const ALL: [Self; 13] = [
        Self::Undef,
        Self::Null,
        Self::False,
        Self::True,
        Self::Int,
        Self::Float,
        Self::Class,
        Self::Function,
        Self::Str,
        Self::Array,
        Self::Object,
        Self::Resource,
        Self::Ref,
    ];

    #[inline]
    pub fn is_counted(self) -> bool {
        self >= Self::Str
    }
}

/// A value without ownership.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct RawValue {
    pub bits: u64,
    pub tag: Tag,
}

impl RawValue {
    pub const UNDEF: Self = Self { bits: 0, tag: Tag::Undef };
    pub const NULL: Self = Self { bits: 0, tag: Tag::Null };
}

/// Followed by `capacity` bytes, of which `len` are in use. At least [`crate::SHORT_STRING`] bytes may be read.
#[repr(C)]
pub struct StrHeader {
    pub refcount: i32,
    /// Zero until first needed.
    pub hash: u32,
    pub len: u32,
    pub capacity: u32,
}

/// How an array stores its elements. A non-empty array only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum ArrayKind {
    /// Keys `0..used`, as `i64`.
    Ints,
    /// Keys `0..used`, as `f64`.
    Floats,
    /// Keys below `used`, as values; `Undef` is a hole.
    Values,
    /// Any keys, as [`Bucket`]s in insertion order.
    Map,
}

impl ArrayKind {
    pub const ALL: [Self; 4] = [Self::Ints, Self::Floats, Self::Values, Self::Map];

    #[inline]
    pub const fn stride(self) -> usize {
        match self {
            Self::Ints | Self::Floats => 8,
            Self::Values => size_of::<RawValue>(),
            Self::Map => size_of::<Bucket>(),
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ArrayHeader {
    pub refcount: i32,
    /// Scratch space of the cycle collector.
    pub mark: u32,
    pub kind: ArrayKind,
    /// An iterator object holds a position in it, so elements must not move.
    pub pinned: bool,
    /// The room for storage that follows the header in its block.
    pub inline_bytes: u16,
    /// Positions in use, holes included.
    pub used: u32,
    /// Holes among the used positions.
    pub holes: u32,
    pub capacity: u32,
    /// The elements. A map's `2 * capacity` chain heads, of type `u32`, follow them.
    pub data: *mut u8,
    /// The key of the next append, or `i64::MIN` before any integer key. A list appends at `used` if that is higher,
    /// as it always is in a typed list.
    pub next_key: i64,
    /// The position of `current()`.
    pub cursor: u32,
    /// Not zero if a `foreach` by reference may hold a position in it.
    pub bookmarks: u32,
}

/// Ends a chain of buckets.
pub const NO_BUCKET: u32 = u32::MAX;

#[repr(C)]
pub struct Bucket {
    /// `Undef` once removed; the key and hash are then zero.
    pub value: RawValue,
    /// An integer, or the address of a string, as [`STRING_KEY_BIT`] of the hash says.
    pub key: u64,
    pub hash: u32,
    pub next: u32,
}

/// Followed by `slots` values: the declared properties.
#[repr(C)]
pub struct ObjectHeader {
    pub refcount: i32,
    /// Scratch space of the cycle collector.
    pub mark: u32,
    pub id: u32,
    pub flags: ObjectFlags,
    pub slots: u16,
    pub class: &'static Class,
    /// Dynamic properties and native state, or null.
    pub extra: *mut (),
}

/// How an object's `extra` starts.
#[repr(C)]
pub struct ObjectExtra {
    /// A list of values without holes or references. Unless it is empty, nothing shares it.
    pub items: *mut ArrayHeader,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct ObjectFlags: u16 {
        /// Its destructor has yet to run.
        const DESTRUCTS = 1;
        /// A weak reference or weak map names it.
        const WEAKLY_HELD = 1 << 1;
        /// Its properties wait for an initialiser, or belong to a proxied instance.
        const LAZY = 1 << 2;
        /// It is being cloned, so its readonly properties may be written once more.
        const CLONING = 1 << 3;
        /// Its class intercepts properties, by hooks or natively, so an inherited slot may not be the whole story.
        const HOOKED = 1 << 4;
        /// It converts to `false`, as a number that is zero does.
        const FALSY = 1 << 5;
    }
}

/// The payload of an `Undef` property slot that was `unset()`. Unlike one never initialised, it allows `__get`.
pub const UNSET_PROPERTY: u64 = 1;
/// The payload of an `Undef` property slot that waits for the initialiser of a `LAZY` object.
pub const LAZY_PROPERTY: u64 = 2;

/// The slots of a `Closure` object. Captured variables follow, then static variables.
pub mod closure_slot {
    pub const FUNCTION: usize = 0;
    /// The bound object, else the called class, else null.
    pub const THIS: usize = 1;
    pub const FIRST_CAPTURE: usize = 2;
}

/// The cell behind a PHP reference.
#[repr(C)]
pub struct RefCell {
    pub refcount: i32,
    /// Scratch space of the cycle collector.
    pub mark: u32,
    /// The typed properties that hold this reference, or null.
    pub typed_by: *mut (),
    pub value: RawValue,
}

/// The slot of an enum case's `value`, after its `name`.
pub const ENUM_VALUE_SLOT: usize = 1;

/// Neighbouring integers get neighbouring hashes, which never collide. Each run of them starts at a place that
/// [`crate::int_hash_seed`] decides, so no input can be prepared to make long chains.
#[inline]
pub fn hash_int(key: i64, seed: u64) -> u32 {
    const RUN_BITS: u32 = 10;
    let product = u128::from(key as u64 >> RUN_BITS) * u128::from(seed);
    ((product >> 64) as u32 ^ (product >> 32) as u32).wrapping_add(key as u32 % (1 << RUN_BITS)) & !STRING_KEY_BIT
}
