//! Immortal byte strings. They have the layout of a PHP string, so they serve as values without a copy.
#![allow(unsafe_code)]

use crate::layout::{IMMORTAL, STRING_KEY_BIT, StrHeader};
use std::borrow::Borrow;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::LazyLock;

/// An insertion-ordered table that is searched by `&[u8]` or by `&Name`.
pub type NameMap<V> = indexmap::IndexMap<Name, V, foldhash::fast::RandomState>;

/// Seeded once per process, so that no input can be prepared to collide.
static KEY_HASHER: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);

static SHORT_KEY_SEEDS: LazyLock<[u64; 2]> = LazyLock::new(|| [1u8, 2].map(|salt| KEY_HASHER.hash_one(salt)));

/// Every string has at least this much room, so a short one is read in one load, with no branch on its length.
pub const SHORT_STRING: usize = size_of::<u128>();

/// The hash of a string key. Never zero, which in a header means "not computed yet".
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    let mut block = [0; SHORT_STRING];
    if let Some(start) = block.get_mut(..bytes.len()) {
        start.copy_from_slice(bytes);
        return hash_short(u128::from_le_bytes(block), bytes.len());
    }
    let mut hasher = KEY_HASHER.build_hasher();
    hasher.write(bytes);
    hasher.finish() as u32 | STRING_KEY_BIT
}

/// As [`hash_bytes`], for a short string as a little-endian number.
#[inline(always)]
pub fn hash_short(block: u128, len: usize) -> u32 {
    let fold = |a: u64, b: u64| (u128::from(a) * u128::from(b)) as u64 ^ ((u128::from(a) * u128::from(b)) >> 64) as u64;
    let [low, high] = *SHORT_KEY_SEEDS;
    let mixed = fold(block as u64 ^ low, (block >> 64) as u64 ^ high.wrapping_mul(2 * len as u64 + 1));
    (mixed ^ mixed >> 32) as u32 | STRING_KEY_BIT
}

/// The odd multiplier that hashes integer keys.
pub fn int_hash_seed() -> u64 {
    KEY_HASHER.hash_one(0u8) | 1
}

#[repr(C, align(32))]
struct ShortString {
    header: StrHeader,
    bytes: [u8; SHORT_STRING],
}

/// The distance between the strings of [`Name::of_byte`].
pub const BYTE_STRING_STRIDE: usize = size_of::<ShortString>();

/// Every one-byte string, then the empty one.
static SHORT_STRINGS: LazyLock<[ShortString; 257]> = LazyLock::new(|| {
    std::array::from_fn(|index| {
        let len = u32::from(index < 256);
        let hash = hash_bytes(&[index as u8][..len as usize]);
        ShortString {
            header: StrHeader { refcount: IMMORTAL, hash, len, capacity: len },
            bytes: [index as u8; SHORT_STRING],
        }
    })
});

/// An immortal string, made by [`crate::Arena::name`]. Names of one arena are equal only if they are the same address.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Name(NonNull<StrHeader>);

// SAFETY: an immortal string is never written, not even its count or hash.
unsafe impl Send for Name {}
// SAFETY: as above.
unsafe impl Sync for Name {}

impl Name {
    /// # Safety
    /// `header` starts an immortal string whose hash is set.
    pub unsafe fn from_header(header: *const StrHeader) -> Self {
        // SAFETY: the caller passes a live string.
        Self(unsafe { NonNull::new_unchecked(header.cast_mut()) })
    }

    #[inline]
    pub fn empty() -> Self {
        Self(NonNull::from(&SHORT_STRINGS[256]).cast())
    }

    #[inline]
    pub fn of_byte(byte: u8) -> Self {
        Self(NonNull::from(&SHORT_STRINGS[usize::from(byte)]).cast())
    }

    /// As [`Self::of_byte`], unless those strings have yet to be made.
    #[inline(always)]
    pub fn of_byte_if_ready(byte: u8) -> Option<Self> {
        LazyLock::get(&SHORT_STRINGS).map(|strings| Self(NonNull::from(&strings[usize::from(byte)]).cast()))
    }

    #[inline]
    pub fn header(self) -> NonNull<StrHeader> {
        self.0
    }

    /// Compares addresses only.
    #[inline]
    pub fn is(self, other: Self) -> bool {
        self.0 == other.0
    }

    #[inline]
    pub fn key_hash(self) -> u32 {
        // SAFETY: the header is immortal.
        unsafe { self.0.as_ref().hash }
    }

    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        // SAFETY: `len` immutable bytes follow the header.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().add(1).cast(), self.0.as_ref().len as usize) }
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.is(*other) || (self.key_hash() == other.key_hash() && self.bytes() == other.bytes())
    }
}

impl Eq for Name {}

impl PartialEq<&str> for Name {
    fn eq(&self, other: &&str) -> bool {
        self.bytes() == other.as_bytes()
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes().hash(state);
    }
}

/// Stops at a NUL byte, as PHP's messages do: it ends the visible part of an anonymous class's name.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.iter().all(|byte| (1..128).contains(byte)) {
            // SAFETY: the bytes are ASCII.
            return f.write_str(unsafe { std::str::from_utf8_unchecked(self) });
        }
        f.write_str(&String::from_utf8_lossy(self.split(|&byte| byte == 0).next().unwrap_or_default()))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}

/// The name of a function, method or class: fully qualified, with no leading backslash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Symbol {
    /// As written.
    pub name: Name,
    /// In lower case, for look-ups.
    pub key: Name,
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.name, f)
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.name, f)
    }
}
