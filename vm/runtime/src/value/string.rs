//! Byte strings. One with a single owner grows in place, so it also serves as a builder.
#![allow(unsafe_code)]

use super::number::{SIXTEEN_DIGITS, padded_decimal, short_decimal};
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

/// A block that starts with a short range, so that copying it takes no branch on its length.
#[inline(always)]
fn block_at(text: &[u8], range: &Range<usize>) -> Option<u128> {
    let block = text.get(range.start..)?.first_chunk().filter(|_| range.end.wrapping_sub(range.start) <= SHORT_STRING);
    block.copied().map(u128::from_le_bytes)
}

impl Str {
    #[inline]
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self::from_bytes(bytes.as_ref())
    }

    #[inline(always)]
    fn from_bytes(bytes: &[u8]) -> Self {
        match bytes {
            [] => Self::default(),
            [byte] => Name::of_byte(*byte).into(),
            _ => {
                let mut text = Self::with_capacity(bytes.len());
                if bytes.len() > MAX_STRING_LEN {
                    text.push(bytes);
                    return text;
                }
                // SAFETY: the string is ours, and has the room.
                unsafe {
                    copy_bytes(bytes, text.data());
                    text.0.as_mut().len = bytes.len() as u32;
                }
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
        match short_decimal(value) {
            Some((digit, 1)) => Name::of_byte(digit as u8).into(),
            Some((block, len)) => Self::from_short(block, len),
            None => Self::from_long_int(value),
        }
    }

    /// For one that is negative or fills more than a block.
    #[inline(never)]
    fn from_long_int(value: i64) -> Self {
        let mut text = Self::with_capacity(2 * SHORT_STRING);
        let (high, low) = (value.unsigned_abs() / SIXTEEN_DIGITS, value.unsigned_abs() % SIXTEEN_DIGITS);
        text.push_block(b'-'.into(), usize::from(value < 0));
        text.push_int(if high == 0 { low } else { high } as i64);
        text.push_block(padded_decimal(low), if high == 0 { 0 } else { SHORT_STRING });
        text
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

    #[inline(always)]
    pub(crate) fn known_hash(&self) -> Option<u32> {
        Some(self.header().hash).filter(|&hash| hash != 0)
    }

    /// Whether the two are equal, unless only a long comparison can tell.
    #[inline(always)]
    pub(crate) fn equals_quickly(&self, other: &Self) -> Option<bool> {
        if self.is(other) || self.len() != other.len() {
            Some(self.is(other))
        } else {
            Some(self.short()? == other.short()?)
        }
    }

    /// Shares the string if the range is all of it.
    #[inline(always)]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let (start, part) = (range.start, &self[range]);
        match part.len() {
            len if len == self.len() => self.clone(),
            len @ 2..=SHORT_STRING if start + SHORT_STRING <= self.header().capacity as usize => {
                // SAFETY: the block lies inside the string's room.
                Self::from_short(u128::from_le(unsafe { self.data().add(start).cast::<u128>().read_unaligned() }), len)
            }
            _ => Self::new(part),
        }
    }

    /// Flips the case of the 26 letters from `FIRST` on. Shares the string if it has none.
    #[inline(always)]
    fn flip_case<const FIRST: u8>(&self) -> Self {
        // Whole blocks become vector instructions.
        let flip = |block: &[u8; SHORT_STRING]| {
            let mut flipped = *block;
            flipped.iter_mut().for_each(|byte| *byte ^= u8::from(byte.wrapping_sub(FIRST) < 26) << 5);
            flipped
        };
        let Some(last) = self.last_chunk() else {
            let block = self.short().unwrap_or_default();
            let flipped = u128::from_le_bytes(flip(&block.to_le_bytes()));
            return match self.len() {
                _ if flipped == block => self.clone(),
                1 => Name::of_byte(flipped as u8).into(),
                len => Self::from_short(flipped, len),
            };
        };
        let blocks = self.as_chunks().0;
        if flip(last) == *last && blocks.iter().all(|block| flip(block) == *block) {
            return self.clone();
        }
        let mut text = Self::with_capacity(self.len());
        // SAFETY: the new string has room for as many bytes, and the last block covers what the others leave.
        unsafe {
            let target = text.data().cast::<[u8; SHORT_STRING]>();
            for (index, block) in blocks.iter().enumerate() {
                target.add(index).write(flip(block));
            }
            target.byte_add(self.len() - SHORT_STRING).write(flip(last));
            text.0.as_mut().len = self.header().len;
        }
        text
    }

    pub fn to_lowercase(&self) -> Self {
        self.flip_case::<b'A'>()
    }

    pub fn to_uppercase(&self) -> Self {
        self.flip_case::<b'a'>()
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
        // SAFETY: that much of any string may be read.
        let block = unsafe { other.data().cast::<u128>().read_unaligned() };
        if other.len() > SHORT_STRING || !self.push_block(u128::from_le(block), other.len()) {
            self.push_apart(other);
        }
    }

    /// Keeps the loops that join strings small.
    #[inline(never)]
    fn push_apart(&mut self, bytes: &[u8]) {
        self.push(bytes);
    }

    /// Appends the first `len` bytes of a block, if the string is unshared and has room for all of it.
    #[inline(always)]
    fn push_block(&mut self, block: u128, len: usize) -> bool {
        let (header, end) = (self.header(), self.len());
        let fits = header.refcount == 1 && header.capacity as usize - end >= SHORT_STRING;
        if fits {
            // SAFETY: we are the only owner and have the room.
            unsafe {
                self.data().add(end).cast::<u128>().write_unaligned(block.to_le());
                (self.0.as_mut().len, self.0.as_mut().hash) = ((end + len) as u32, 0);
            }
        }
        fits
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
        if !short_decimal(value).is_some_and(|(block, len)| self.push_block(block, len)) {
            self.push_apart(itoa::Buffer::new().format(value).as_bytes());
        }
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

    /// As [`Self::new`], and faster for a short part of a longer text.
    #[inline(always)]
    pub fn part_of(text: &[u8], range: Range<usize>) -> Self {
        match block_at(text, &range) {
            Some(block) if range.len() > 1 => Self::from_short(block, range.len()),
            _ => Self::from_bytes(&text[range]),
        }
    }

    /// As [`Self::push_str`], for a part of a text.
    #[inline(always)]
    pub fn push_slice(&mut self, text: &[u8], range: Range<usize>) {
        if !block_at(text, &range).is_some_and(|block| self.push_block(block, range.len())) {
            self.push(&text[range]);
        }
    }

    /// Appends `count` bytes without clearing them first.
    ///
    /// # Safety
    /// `write` initialises them all.
    #[inline]
    pub unsafe fn push_written(&mut self, count: usize, write: impl FnOnce(&mut [std::mem::MaybeUninit<u8>])) {
        if self.make_room(count) {
            // SAFETY: there is room, and the caller promises the rest.
            unsafe {
                write(std::slice::from_raw_parts_mut(self.data().add(self.len()).cast(), count));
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
        self.equals_quickly(other).unwrap_or_else(|| self.bytes() == other.bytes())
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
