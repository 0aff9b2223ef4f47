//! Allocating, copying, converting and freeing an array's storage.
#![allow(unsafe_code)]

use super::map::Bucket;
use super::{Array, BLANK, Key};
use crate::Value;
use crate::heap::heap;
use hathi_shared::Arena;
use hathi_shared::layout::{ArrayHeader, ArrayKind, IMMORTAL};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// Storage up to this size is allocated in one block with the header.
const INLINE_LIMIT: usize = 464;
const HEADER: usize = size_of::<ArrayHeader>();

#[inline(always)]
const fn storage_size(kind: ArrayKind, capacity: usize) -> usize {
    capacity * (kind.stride() + if matches!(kind, ArrayKind::Map) { 2 * size_of::<u32>() } else { 0 })
}

impl Array {
    /// An unshared array with uninitialised storage.
    #[inline(always)]
    pub(super) fn allocate(kind: ArrayKind, capacity: usize) -> Self {
        let size = storage_size(kind, capacity);
        let inline = if size <= INLINE_LIMIT { size.next_multiple_of(16) } else { 0 };
        let header = heap().allocate(HEADER + inline).cast::<ArrayHeader>();
        let data = if size <= INLINE_LIMIT { header.wrapping_add(1).cast() } else { heap().allocate(size) };
        let capacity = capacity as u32;
        // SAFETY: the block is fresh and holds a header.
        unsafe {
            header.write(ArrayHeader { kind, capacity, data, inline_bytes: inline as u16, ..BLANK });
            Self(NonNull::new_unchecked(header))
        }
    }

    /// Room for a list; it takes its kind from the first element. If the script chooses the size, ask
    /// [`crate::Vm::reserve`] first.
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self::list_of(ArrayKind::Values, capacity)
    }

    /// Room for a list whose kind is known.
    #[inline(always)]
    pub fn list_of(kind: ArrayKind, capacity: usize) -> Self {
        if capacity == 0 { Self::new() } else { Self::allocate(kind, capacity) }
    }

    /// Room for elements with string keys.
    #[inline]
    pub fn map_with_capacity(capacity: usize) -> Self {
        let mut map = Self::allocate(ArrayKind::Map, capacity.max(2).next_power_of_two());
        map.rechain();
        map
    }

    #[inline(always)]
    fn has_inline_storage(&self) -> bool {
        storage_size(self.kind(), self.header().capacity as usize) <= self.header().inline_bytes.into()
            && self.header().data == self.0.as_ptr().wrapping_add(1).cast()
    }

    #[inline(always)]
    fn free_storage(&mut self) {
        if !self.has_inline_storage() {
            let header = self.header();
            // SAFETY: the storage is a block of this size, and the caller replaces it.
            unsafe { heap().free(header.data, storage_size(header.kind, header.capacity as usize)) };
        }
    }

    #[inline(always)]
    pub(in crate::value) unsafe fn free(header: *mut ArrayHeader) {
        // SAFETY: nobody else has the array.
        unsafe {
            let mut this = ManuallyDrop::new(Self(NonNull::new_unchecked(header)));
            match this.kind() {
                ArrayKind::Ints | ArrayKind::Floats => {}
                ArrayKind::Values => {
                    this.elements::<Value>().iter().for_each(|value| drop(Value::from_raw(value.raw())))
                }
                ArrayKind::Map => this.buckets().iter().for_each(|bucket| bucket.release()),
            }
            this.forget_bookmarks();
            this.free_storage();
            heap().free(header.cast(), HEADER + usize::from((*header).inline_bytes));
        }
    }

    /// Makes the array unshared.
    #[inline(always)]
    pub fn separate(&mut self) {
        if !self.is_unique() {
            *self = self.copy(0);
        }
    }

    /// An unshared copy with room for `extra` more elements.
    #[inline(never)]
    pub fn copy(&self, extra: usize) -> Self {
        let source = self.header();
        let needed = self.end() + extra;
        let capacity = if source.kind == ArrayKind::Map {
            needed.next_power_of_two().max(source.capacity as usize)
        } else {
            needed
        };
        let mut copy = Self::allocate(source.kind, capacity);
        let header = copy.header_mut();
        let (data, inline_bytes) = (header.data, header.inline_bytes);
        *header = ArrayHeader {
            refcount: 1,
            mark: 0,
            capacity: capacity as u32,
            data,
            inline_bytes,
            bookmarks: 0,
            ..*source
        };
        // A reference to the array itself stays one, as in PHP.
        let element = |value: &Value| match value.plain().as_array() {
            Some(inner) if inner.is(self) => value.clone(),
            _ => value.clone_element(),
        };
        // SAFETY: the copy has the same kind and at least as much room.
        unsafe {
            match source.kind {
                ArrayKind::Ints | ArrayKind::Floats => data.copy_from_nonoverlapping(source.data, self.end() * 8),
                ArrayKind::Values => {
                    for (position, value) in self.elements::<Value>().iter().enumerate() {
                        data.cast::<Value>().add(position).write(element(value));
                    }
                }
                ArrayKind::Map => {
                    for (position, bucket) in self.buckets().iter().enumerate() {
                        data.cast::<Bucket>().add(position).write(bucket.with_value(element(&bucket.value)));
                    }
                    if capacity == source.capacity as usize {
                        copy.heads().copy_from_nonoverlapping(self.heads(), 2 * capacity);
                    } else {
                        copy.rechain();
                    }
                }
            }
        }
        if self.has_bookmarks() {
            copy.copy_bookmarks(self);
        }
        copy
    }

    /// An array with the keys of this literal and the given values, one for each.
    #[inline]
    pub fn with_values(&self, values: impl ExactSizeIterator<Item = Value>) -> Self {
        if self.kind() != ArrayKind::Map {
            let mut list = Self::with_capacity(self.end());
            self.keys().zip(values).for_each(|(key, value)| list.set(key, value));
            return list;
        }
        let source = self.header();
        let mut map = Self::allocate(ArrayKind::Map, source.capacity as usize);
        assert!(values.len() == self.end() && source.holes == 0);
        // SAFETY: the new map has the same capacity, so the chains hold for it too.
        unsafe {
            for (position, (bucket, value)) in self.buckets().iter().zip(values).enumerate() {
                map.header().data.cast::<Bucket>().add(position).write(bucket.with_value(value));
            }
            map.heads().copy_from_nonoverlapping(self.heads(), 2 * source.capacity as usize);
        }
        let header = map.header_mut();
        (header.used, header.next_key) = (source.used, source.next_key);
        map
    }

    /// Grows the storage of an unshared array. A map must then be rechained.
    pub(super) fn resize(&mut self, capacity: usize) {
        let header = *self.header();
        let (size, keep) = (storage_size(header.kind, capacity), self.end() * header.kind.stride());
        // SAFETY: the new storage is larger, and separate storage is a block of the size that its capacity tells.
        let data = unsafe {
            if self.has_inline_storage() {
                let data = heap().allocate(size);
                data.copy_from_nonoverlapping(header.data, keep);
                data
            } else {
                heap().reallocate(header.data, storage_size(header.kind, header.capacity as usize), size, keep)
            }
        };
        let header = self.header_mut();
        (header.data, header.capacity) = (data, u32::try_from(capacity).expect("the memory limit bounds an array"));
    }

    /// Changes the kind of an unshared list that has no positions in use, keeping its storage.
    #[inline]
    pub(super) fn retype(&mut self, kind: ArrayKind) {
        let header = self.header_mut();
        let size = storage_size(header.kind, header.capacity as usize);
        if size.is_multiple_of(kind.stride()) {
            (header.kind, header.capacity) = (kind, (size / kind.stride()) as u32);
        } else {
            self.convert(kind);
        }
    }

    /// Stores an unshared list in a more general way.
    #[inline(never)]
    pub(super) fn convert(&mut self, kind: ArrayKind) {
        let capacity = match kind {
            ArrayKind::Map => (self.end() + 1).next_power_of_two().max(8),
            _ => (self.header().capacity as usize).max(4),
        };
        let data = heap().allocate(storage_size(kind, capacity));
        for position in 0..self.end() {
            // SAFETY: each element moves to the new storage once, and the old storage is then freed unread.
            unsafe {
                let value = self.value_at(position).map(|value| Value::from_raw(value.raw()));
                if kind == ArrayKind::Map {
                    let bucket = value.map_or_else(Bucket::hole, |value| Bucket::new(Key::Int(position as i64), value));
                    data.cast::<Bucket>().add(position).write(bucket);
                } else {
                    data.cast::<Value>().add(position).write(value.unwrap_or(Value::UNDEF));
                }
            }
        }
        self.free_storage();
        let header = self.header_mut();
        (header.kind, header.capacity, header.data) = (kind, capacity as u32, data);
        if kind == ArrayKind::Map {
            if header.used > 0 {
                header.next_key = header.next_key.max(header.used.into());
            }
            self.rechain();
        }
    }

    /// An immortal copy of an array whose keys and elements are all immortal.
    pub(crate) fn freeze(&self, arena: &Arena) -> Self {
        let source = self.header();
        let size = storage_size(source.kind, source.capacity as usize);
        let header = arena.alloc_bytes(HEADER + size).cast::<ArrayHeader>();
        // SAFETY: the block holds the header and the storage, and nothing in it is counted.
        unsafe {
            let data = header.add(1).cast::<u8>();
            data.copy_from_nonoverlapping(source.data, size);
            header.write(ArrayHeader { refcount: IMMORTAL, data, bookmarks: 0, ..*source });
            Self(NonNull::new_unchecked(header))
        }
    }
}
