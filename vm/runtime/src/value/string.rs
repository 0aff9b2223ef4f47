//! Byte strings. One with a single owner grows in place, so it also serves as a builder.
#![allow(unsafe_code)]

use crate::heap::{heap, usable_size};
use hathi_shared::layout::StrHeader;
use hathi_shared::{Name, SHORT_STRING, hash_bytes, hash_short};
use std::fmt;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

pub const MAX_STRING_LEN: usize = u32::MAX as usize - 64;
const HEADER: usize = size_of::<StrHeader>();

/// By length, the bits of a short string's block that are its own.
static SHORT_MASKS: [u128; SHORT_STRING + 1] = {
    let (mut masks, mut len) = ([0; SHORT_STRING + 1], 1);
    while len <= SHORT_STRING {
        masks[len] = u128::MAX >> (8 * (SHORT_STRING - len));
        len += 1;
    }
    masks
};

#[inline(never)]
fn hash_long(bytes: &[u8]) -> u32 {
    hash_bytes(bytes)
}

#[repr(transparent)]
pub struct Str(pub(super) NonNull<StrHeader>);

/// Copies without a call when the length is small, as it mostly is.
///
/// # Safety
/// `to` has room for `from` and does not overlap it.
#[inline(always)]
unsafe fn copy_bytes(from: &[u8], to: *mut u8) {
    /// Copies the first and the last `T` of the bytes, which together cover them.
    #[inline(always)]
    unsafe fn ends<T>(from: &[u8], to: *mut u8) {
        let last = from.len() - size_of::<T>();
        // SAFETY: the bytes hold at least one `T`.
        unsafe {
            to.cast::<T>().write_unaligned(from.as_ptr().cast::<T>().read_unaligned());
            to.add(last).cast::<T>().write_unaligned(from.as_ptr().add(last).cast::<T>().read_unaligned());
        }
    }
    // SAFETY: as the caller promises.
    unsafe {
        match from.len() {
            33.. => to.copy_from_nonoverlapping(from.as_ptr(), from.len()),
            16.. => ends::<u128>(from, to),
            8.. => ends::<u64>(from, to),
            4.. => ends::<u32>(from, to),
            2.. => ends::<u16>(from, to),
            1 => to.write(from[0]),
            0 => {}
        }
    }
}

impl Str {
    #[inline]
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self::from_bytes(bytes.as_ref())
    }

    #[inline]
    fn from_bytes(bytes: &[u8]) -> Self {
        match bytes {
            [] => Self::default(),
            [byte] => Name::of_byte(*byte).into(),
            _ => {
                let mut text = Self::with_capacity(bytes.len());
                text.push(bytes);
                text
            }
        }
    }

    /// If the script chooses the size, ask [`crate::Vm::reserve`] first.
    #[inline(always)]
    pub fn with_capacity(capacity: usize) -> Self {
        let size = usable_size(HEADER + capacity.clamp(SHORT_STRING, MAX_STRING_LEN));
        let header = heap().allocate(size).cast::<StrHeader>();
        // SAFETY: the block is fresh and holds a header.
        unsafe {
            header.write(StrHeader { refcount: 1, hash: 0, len: 0, capacity: (size - HEADER) as u32 });
            Self(NonNull::new_unchecked(header))
        }
    }

    #[inline]
    pub fn concat(parts: &[&[u8]]) -> Self {
        let mut text = Self::with_capacity(parts.iter().map(|part| part.len()).sum());
        parts.iter().for_each(|part| text.push(part));
        text
    }

    #[inline]
    pub fn from_int(value: i64) -> Self {
        Self::new(itoa::Buffer::new().format(value))
    }

    #[inline(always)]
    pub(super) unsafe fn free(header: *mut StrHeader) {
        // SAFETY: the capacity tells the block's size.
        unsafe { heap().free(header.cast(), HEADER + (*header).capacity as usize) }
    }

    #[inline(always)]
    fn header(&self) -> &StrHeader {
        // SAFETY: we own a count.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    fn data(&self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `len` bytes follow the header, and only a sole owner changes them.
        unsafe { std::slice::from_raw_parts(self.data(), self.header().len as usize) }
    }

    /// Its bytes as a little-endian number, if it is short.
    #[inline(always)]
    pub(crate) fn short(&self) -> Option<u128> {
        // SAFETY: every string has room for this many bytes. Those past its end are whatever was there, and are masked.
        SHORT_MASKS
            .get(self.len())
            .map(|mask| u128::from_le(unsafe { self.data().cast::<u128>().read_unaligned() }) & mask)
    }

    /// The inverse of [`Self::short`].
    #[inline(always)]
    pub(crate) fn from_short(block: u128, len: usize) -> Self {
        let text = Self::with_capacity(SHORT_STRING);
        // SAFETY: the string is ours, and has that much room.
        unsafe {
            text.data().cast::<u128>().write_unaligned(block.to_le());
            (*text.0.as_ptr()).len = len.min(SHORT_STRING) as u32;
        }
        text
    }

    #[inline(always)]
    pub fn is_unique(&self) -> bool {
        self.header().refcount == 1
    }

    /// The same string as a name, if it is immortal.
    #[inline(always)]
    pub fn as_name(&self) -> Option<Name> {
        // SAFETY: immortal strings are made as names.
        (self.header().refcount < 0).then(|| unsafe { Name::from_header(self.0.as_ptr()) })
    }

    #[inline(always)]
    pub fn key_hash(&self) -> u32 {
        if self.header().hash == 0 {
            // SAFETY: an immortal string has its hash already, so this one belongs to our thread.
            unsafe {
                (*self.0.as_ptr()).hash =
                    self.short().map_or_else(|| hash_long(self), |block| hash_short(block, self.len()))
            };
        }
        self.header().hash
    }

    /// Shares the string if the range is all of it.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Self {
        if range.len() == self.len() { self.clone() } else { Self::new(&self[range]) }
    }

    /// Flips the case of the 26 letters from `first` on. Shares the string if it has none.
    #[inline(always)]
    fn flip_case(&self, first: u8) -> Self {
        let is_flipped = |byte: u8| byte.wrapping_sub(first) < 26;
        // Without an early exit inside a chunk, the test vectorises.
        if !self.chunks(64).any(|chunk| chunk.iter().fold(false, |any, &byte| any | is_flipped(byte))) {
            return self.clone();
        }
        let mut text = Self::with_capacity(self.len());
        // SAFETY: the new string has room for as many bytes, and each is written before the length says so.
        unsafe {
            let target = std::slice::from_raw_parts_mut(text.data().cast::<std::mem::MaybeUninit<u8>>(), self.len());
            for (target, &byte) in target.iter_mut().zip(self.bytes()) {
                target.write(byte ^ u8::from(is_flipped(byte)) << 5);
            }
            text.0.as_mut().len = self.header().len;
        }
        text
    }

    pub fn to_lowercase(&self) -> Self {
        self.flip_case(b'A')
    }

    pub fn to_uppercase(&self) -> Self {
        self.flip_case(b'a')
    }

    /// Makes it unshared with room for `extra` more bytes. Past the longest string, it ends the request instead.
    #[inline(always)]
    fn make_room(&mut self, extra: usize) -> bool {
        let header = self.header();
        if header.refcount != 1 || extra > (header.capacity - header.len) as usize {
            return self.grow(extra);
        }
        // SAFETY: we are the only owner.
        unsafe { self.0.as_mut().hash = 0 };
        true
    }

    #[inline(never)]
    fn grow(&mut self, extra: usize) -> bool {
        let (len, needed) = (self.len(), self.len().saturating_add(extra));
        if needed > MAX_STRING_LEN {
            heap().exhaust(needed);
            return false;
        }
        if !self.is_unique() {
            let mut copy = Self::with_capacity(needed);
            copy.push(self);
            *self = copy;
            return true;
        }
        let spare = if len < 1 << 20 { len } else { len / 8 };
        let size = usable_size(HEADER + needed.max(len + spare).min(MAX_STRING_LEN));
        let old_size = HEADER + self.header().capacity as usize;
        // SAFETY: we are the only owner, and the capacity tells the block's size.
        unsafe {
            let moved = heap().reallocate(self.0.as_ptr().cast(), old_size, size, HEADER + len).cast::<StrHeader>();
            (*moved).capacity = (size - HEADER) as u32;
            (*moved).hash = 0;
            self.0 = NonNull::new_unchecked(moved);
        }
        true
    }

    /// As [`Self::push`]. A short string is copied as one block, if there is room for that.
    #[inline(always)]
    pub fn push_str(&mut self, other: &Self) {
        let (header, len) = (self.header(), self.len());
        if other.len() > SHORT_STRING || header.refcount != 1 || header.capacity as usize - len < SHORT_STRING {
            return self.push(other);
        }
        // SAFETY: we are the only owner and have the room, and that much of any string may be read.
        unsafe {
            self.data().add(len).cast::<u128>().write_unaligned(other.data().cast::<u128>().read_unaligned());
            (self.0.as_mut().len, self.0.as_mut().hash) = ((len + other.len()) as u32, 0);
        }
    }

    /// Appends, copying first if the string is shared.
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        if self.make_room(bytes.len()) {
            // SAFETY: there is room, and as the only owner we cannot have lent out `bytes`.
            unsafe {
                copy_bytes(bytes, self.data().add(self.len()));
                self.0.as_mut().len += bytes.len() as u32;
            }
        }
    }

    #[inline(always)]
    pub fn push_byte(&mut self, byte: u8) {
        self.push(&[byte]);
    }

    #[inline]
    pub fn push_int(&mut self, value: i64) {
        self.push(itoa::Buffer::new().format(value).as_bytes());
    }

    /// Appends `count` copies of a byte.
    pub fn pad(&mut self, byte: u8, count: usize) {
        if self.make_room(count) {
            // SAFETY: there is room.
            unsafe {
                self.data().add(self.len()).write_bytes(byte, count);
                self.0.as_mut().len += count as u32;
            }
        }
    }

    pub fn truncate(&mut self, len: usize) {
        if len < self.len() && self.make_room(0) {
            // SAFETY: we are the only owner.
            unsafe { self.0.as_mut().len = len as u32 };
        }
    }

    /// Copies first if the string is shared.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.make_room(0);
        // SAFETY: we are the only owner.
        unsafe { std::slice::from_raw_parts_mut(self.data(), self.len()) }
    }
}

impl Default for Str {
    #[inline]
    fn default() -> Self {
        Name::empty().into()
    }
}

impl From<Name> for Str {
    #[inline(always)]
    fn from(name: Name) -> Self {
        Self(name.header())
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl AsRef<[u8]> for Str {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl std::borrow::Borrow<[u8]> for Str {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Str {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.is(other)
            || self.len() == other.len()
                && self.short().map_or_else(|| self.bytes() == other.bytes(), |own| Some(own) == other.short())
    }
}

impl Eq for Str {}

impl std::hash::Hash for Str {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.bytes().hash(state);
    }
}

impl fmt::Write for Str {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

/// For messages: bytes that are not UTF-8 are replaced.
impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(self))
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}
