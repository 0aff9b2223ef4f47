//! Ordered, copy-on-write arrays. [`ArrayKind`] describes the four ways to store one; callers see only elements.
//!
//! A *position* is an index into the storage. Positions survive copying and a change of kind, and move only when a map
//! that is not pinned drops its holes.
#![allow(unsafe_code)]

mod bookmarks;
mod iter;
mod key;
mod map;
mod quick;
mod storage;
mod write;

pub(crate) use bookmarks::BookmarkTable;
pub use iter::Entries;
pub use key::{AsKey, Key};

use super::{Peek, Value};
use hathi_shared::layout::{ArrayHeader, ArrayKind, IMMORTAL};
use hathi_shared::{RawValue, Tag};
use std::ptr::NonNull;

#[repr(transparent)]
pub struct Array(pub(super) NonNull<ArrayHeader>);

const BLANK: ArrayHeader = ArrayHeader {
    refcount: 1,
    mark: 0,
    kind: ArrayKind::Ints,
    pinned: false,
    inline_bytes: 0,
    used: 0,
    holes: 0,
    capacity: 0,
    data: NonNull::<u128>::dangling().as_ptr().cast(),
    next_key: i64::MIN,
    cursor: 0,
    bookmarks: 0,
};

struct Immortal(ArrayHeader);

// SAFETY: an immortal array is never written.
unsafe impl Sync for Immortal {}

static EMPTY: Immortal = Immortal(ArrayHeader { refcount: IMMORTAL, ..BLANK });

impl Default for Array {
    #[inline(always)]
    fn default() -> Self {
        Self::new()
    }
}

impl Array {
    #[inline(always)]
    pub fn new() -> Self {
        Self(NonNull::from(&EMPTY.0))
    }

    #[inline(always)]
    fn header(&self) -> &ArrayHeader {
        // SAFETY: we own a count.
        unsafe { self.0.as_ref() }
    }

    /// Only for an array that nothing shares.
    #[inline(always)]
    fn header_mut(&mut self) -> &mut ArrayHeader {
        debug_assert!(self.is_unique());
        // SAFETY: we are the only owner.
        unsafe { self.0.as_mut() }
    }

    #[inline(always)]
    pub fn kind(&self) -> ArrayKind {
        self.header().kind
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        (self.header().used - self.header().holes) as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One past the last position.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.header().used as usize
    }

    #[inline(always)]
    pub fn is_unique(&self) -> bool {
        self.header().refcount == 1
    }

    #[inline(always)]
    pub fn is_immortal(&self) -> bool {
        self.header().refcount < 0
    }

    /// Whether it is stored as a list without holes, so that each key is its position.
    #[inline(always)]
    pub fn is_packed(&self) -> bool {
        self.kind() != ArrayKind::Map && self.header().holes == 0
    }

    /// As `array_is_list()`.
    pub fn is_list(&self) -> bool {
        self.is_packed() || self.keys().enumerate().all(|(index, key)| key == Key::Int(index as i64))
    }

    #[inline(always)]
    fn elements<T>(&self) -> &[T] {
        debug_assert_eq!(size_of::<T>(), self.kind().stride());
        // SAFETY: callers pick `T` by the kind, and `used` elements are initialised.
        unsafe { std::slice::from_raw_parts(self.header().data.cast(), self.end()) }
    }

    #[inline(always)]
    fn elements_mut<T>(&mut self) -> &mut [T] {
        debug_assert_eq!(size_of::<T>(), self.kind().stride());
        // SAFETY: as for `elements`.
        unsafe { std::slice::from_raw_parts_mut(self.header_mut().data.cast(), self.end()) }
    }

    /// The elements, if it is stored as a list of integers.
    #[inline(always)]
    pub fn as_ints(&self) -> Option<&[i64]> {
        (self.kind() == ArrayKind::Ints).then(|| self.elements())
    }

    #[inline(always)]
    pub fn as_floats(&self) -> Option<&[f64]> {
        (self.kind() == ArrayKind::Floats).then(|| self.elements())
    }

    /// The elements, references as they are, if it is stored as a list of values without holes.
    #[inline(always)]
    pub fn as_values(&self) -> Option<&[Value]> {
        (self.kind() == ArrayKind::Values && self.is_packed()).then(|| self.elements())
    }

    /// Copies first if the array is shared.
    pub fn as_ints_mut(&mut self) -> Option<&mut [i64]> {
        self.as_ints()?;
        self.separate();
        Some(self.elements_mut())
    }

    /// What is stored at a position, a reference as it is. `None` for a hole and past the end.
    #[inline(always)]
    pub fn value_at(&self, position: usize) -> Option<Peek<'_>> {
        let header = Some(self.header()).filter(|header| position < header.used as usize)?;
        // SAFETY: the position is in use, and a bucket starts with its value. Two ways are quicker to tell apart than four.
        let raw = unsafe {
            if matches!(header.kind, ArrayKind::Ints | ArrayKind::Floats) {
                let tag = if header.kind == ArrayKind::Ints { Tag::Int } else { Tag::Float };
                RawValue { bits: *header.data.cast::<u64>().add(position), tag }
            } else {
                (*header.data.cast::<Value>().add(position << u8::from(header.kind == ArrayKind::Map))).raw()
            }
        };
        // SAFETY: the array holds the value while it is borrowed.
        (raw.tag != Tag::Undef).then(|| unsafe { Peek::new(raw) })
    }

    /// The key at a position that holds an element.
    #[inline(always)]
    pub fn key_at(&self, position: usize) -> Key<'_> {
        if self.kind() == ArrayKind::Map { self.buckets()[position].key() } else { Key::Int(position as i64) }
    }

    /// The first position from `start` on that holds an element.
    #[inline(always)]
    pub fn position_from(&self, start: usize) -> Option<usize> {
        (start..self.end()).find(|&position| self.header().holes == 0 || self.value_at(position).is_some())
    }

    /// The last position before `end` that holds an element.
    pub fn position_before(&self, end: usize) -> Option<usize> {
        (0..end.min(self.end())).rfind(|&position| self.value_at(position).is_some())
    }

    /// How many elements come before a position.
    pub fn count_before(&self, position: usize) -> usize {
        let end = position.min(self.end());
        if self.header().holes == 0 {
            end
        } else {
            (0..end).filter(|&earlier| self.value_at(earlier).is_some()).count()
        }
    }

    #[inline(always)]
    pub fn position_of(&self, key: Key<'_>) -> Option<usize> {
        match key {
            Key::Int(index) if self.kind() != ArrayKind::Map => self.value_at(index as usize).map(|_| index as usize),
            Key::Str(_) if self.kind() != ArrayKind::Map => None,
            _ => self.find(key),
        }
    }

    /// The element, seen through any reference.
    #[inline(always)]
    pub fn get(&self, key: impl AsKey) -> Option<Peek<'_>> {
        self.get_with_ref(key).map(Peek::plain)
    }

    #[inline(always)]
    pub fn get_with_ref(&self, key: impl AsKey) -> Option<Peek<'_>> {
        key.with_key(
            #[inline(always)]
            |key| match key {
                _ if self.kind() == ArrayKind::Map => self.find_bucket(key).map(|bucket| bucket.value.peek()),
                Key::Int(index) => self.value_at(index as usize),
                Key::Str(_) => None,
            },
        )
    }

    #[inline(always)]
    pub fn contains(&self, key: impl AsKey) -> bool {
        self.get_with_ref(key).is_some()
    }

    /// The key that an append would use, unless that is taken.
    #[inline(always)]
    pub fn next_key(&self) -> Option<i64> {
        let header = self.header();
        match header.next_key {
            _ if header.kind != ArrayKind::Map => Some(header.next_key.max(header.used.into())),
            i64::MIN => Some(0),
            i64::MAX if self.contains(i64::MAX) => None,
            key => Some(key),
        }
    }

    /// The position of `current()`, or of a hole before it.
    pub fn cursor(&self) -> usize {
        self.header().cursor as usize
    }

    pub fn set_cursor(&mut self, position: usize) {
        // That a copy is made shows in where a walk goes on.
        if position != self.cursor() || self.has_bookmarks() {
            self.separate();
            self.header_mut().cursor = position as u32;
        }
    }

    /// Keeps positions from moving, for an iteration that may change the array.
    pub fn set_pinned(&mut self, pinned: bool) {
        if pinned != self.header().pinned {
            self.separate();
            self.header_mut().pinned = pinned;
        }
    }

    fn is_pinned(&self) -> bool {
        self.header().pinned
    }
}
