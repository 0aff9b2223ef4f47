//! The hash table of a map: buckets in insertion order, chained from a table of heads.
#![allow(unsafe_code)]

use super::{Array, Key};
use crate::{Str, Value};
use hathi_shared::int_hash_seed;
use hathi_shared::layout::{self, NO_BUCKET, STRING_KEY_BIT, hash_int};
use std::sync::LazyLock;

static INT_SEED: LazyLock<u64> = LazyLock::new(int_hash_seed);

/// [`layout::Bucket`], owning its value.
#[repr(C)]
pub(super) struct Bucket {
    pub value: Value,
    key: u64,
    hash: u32,
    next: u32,
}

const _: () =
    assert!(size_of::<Bucket>() == size_of::<layout::Bucket>() && size_of::<Bucket>() == 2 * size_of::<Value>());

#[inline(always)]
fn hash_of(key: Key<'_>) -> u32 {
    match key {
        Key::Int(index) => hash_int(index, *INT_SEED),
        Key::Str(text) => text.key_hash(),
    }
}

impl Bucket {
    #[inline(always)]
    pub fn new(key: Key<'_>, value: Value) -> Self {
        Self { value, hash: hash_of(key), key: Value::from(key).into_raw().bits, next: NO_BUCKET }
    }

    pub fn hole() -> Self {
        Self { value: Value::UNDEF, key: 0, hash: 0, next: NO_BUCKET }
    }

    #[inline(always)]
    pub fn key(&self) -> Key<'_> {
        if self.hash & STRING_KEY_BIT == 0 {
            return Key::Int(self.key as i64);
        }
        // SAFETY: the hash says that the key is a string.
        Key::Str(unsafe { &*std::ptr::from_ref(&self.key).cast() })
    }

    /// Drops it in place, inline and with no way to unwind.
    ///
    /// # Safety
    /// It is not used again.
    #[inline(always)]
    pub unsafe fn release(&self) {
        // SAFETY: the bucket owns a count of both.
        unsafe {
            if let Key::Str(text) = self.key() {
                drop(Value::from_raw(text.peek().raw()));
            }
            drop(Value::from_raw(self.value.raw()));
        }
    }

    /// A copy of the key and chain, around another value.
    #[inline(always)]
    pub fn with_value(&self, value: Value) -> Self {
        if let Key::Str(text) = self.key() {
            std::mem::forget(text.clone());
        }
        Self { value, key: self.key, hash: self.hash, next: self.next }
    }
}

impl Drop for Bucket {
    #[inline(always)]
    fn drop(&mut self) {
        if let Key::Str(text) = self.key() {
            // SAFETY: the bucket owns a count of its key.
            drop(unsafe { std::ptr::read::<Str>(text) });
        }
    }
}

impl Array {
    #[inline(always)]
    pub(super) fn buckets(&self) -> &[Bucket] {
        self.elements()
    }

    #[inline(always)]
    pub(super) fn heads(&self) -> *mut u32 {
        self.header().data.cast::<Bucket>().wrapping_add(self.header().capacity as usize).cast()
    }

    #[inline(always)]
    fn head(&self, hash: u32) -> *mut u32 {
        self.heads().wrapping_add(hash as usize & (2 * self.header().capacity as usize - 1))
    }

    #[inline(always)]
    pub(super) fn find_bucket(&self, key: Key<'_>) -> Option<&Bucket> {
        let is_match = |bucket: &Bucket| match key {
            Key::Int(index) => bucket.key == index as u64,
            Key::Str(_) => bucket.key() == key,
        };
        self.first_with_hash(hash_of(key), is_match).map(|found| found.1)
    }

    #[inline(always)]
    fn first_with_hash(&self, hash: u32, is_match: impl Fn(&Bucket) -> bool) -> Option<(usize, &Bucket)> {
        // SAFETY: a map has heads, and its chains hold only used positions.
        unsafe {
            let mut position = *self.head(hash);
            while position != NO_BUCKET {
                let bucket = self.buckets().get_unchecked(position as usize);
                if bucket.hash == hash && is_match(bucket) {
                    return Some((position as usize, bucket));
                }
                position = bucket.next;
            }
        }
        None
    }

    /// As [`Self::find`], if this is a map and the answer takes no call.
    #[inline(always)]
    pub(super) fn find_quickly(&self, key: &Value) -> Option<Option<usize>> {
        (self.kind() == layout::ArrayKind::Map).then_some(())?;
        if let Some(index) = key.as_int() {
            let hash = hash_int(index, *LazyLock::get(&INT_SEED)?);
            return Some(self.first_with_hash(hash, |bucket| bucket.key == index as u64).map(|found| found.0));
        }
        // A string that starts as a number does may mean one.
        let text = key.as_str().filter(|text| !matches!(text.first(), Some(b'-' | b'0'..=b'9')))?;
        let Some((position, bucket)) = self.first_with_hash(text.known_hash()?, |_| true) else { return Some(None) };
        matches!(bucket.key(), Key::Str(own) if own.equals_quickly(text)?).then_some(Some(position))
    }

    #[inline(always)]
    pub(super) fn find(&self, key: Key<'_>) -> Option<usize> {
        let bucket = self.find_bucket(key)?;
        Some((std::ptr::from_ref(bucket) as usize - self.header().data as usize) / size_of::<Bucket>())
    }

    /// Adds a key that the unshared map lacks, and returns its position.
    #[inline(always)]
    pub(super) fn add_bucket(&mut self, key: Key<'_>, value: Value) -> usize {
        if self.header().used == self.header().capacity {
            self.make_room_in_map();
        }
        let position = self.end();
        let mut bucket = Bucket::new(key, value);
        // SAFETY: there is room for one more bucket.
        unsafe {
            bucket.next = self.head(bucket.hash).replace(position as u32);
            self.header().data.cast::<Bucket>().add(position).write(bucket);
        }
        let header = self.header_mut();
        header.used += 1;
        if let Key::Int(index) = key {
            header.next_key = header.next_key.max(index.saturating_add(1));
        }
        position
    }

    /// A map whose keys are the elements of a list, if those are strings that name no integers.
    #[inline(always)]
    pub fn keyed_by_strings(list: &Self, mut value_at: impl FnMut(usize) -> Value) -> Option<Self> {
        let keys = list.as_values().filter(|keys| keys.first().is_some_and(|first| first.as_str().is_some()))?;
        let mut map = Self::map_with_capacity(keys.len());
        for (position, key) in keys.iter().enumerate() {
            let Key::Str(text) = Key::of(key.as_str()?) else { return None };
            match map.find(Key::Str(text)) {
                Some(earlier) => map.set_at(earlier, value_at(position)),
                None => _ = map.add_bucket(Key::Str(text), value_at(position)),
            }
        }
        Some(map)
    }

    /// A list of something about each element, if this is a map without holes.
    #[inline(always)]
    pub fn list_from_map(&self, item: impl Fn(Key<'_>, &Value) -> Value) -> Option<Self> {
        let is_dense = self.kind() == layout::ArrayKind::Map && self.header().holes == 0;
        is_dense.then(|| self.buckets().iter().map(|bucket| item(bucket.key(), &bucket.value)).collect())
    }

    #[inline(never)]
    fn make_room_in_map(&mut self) {
        let capacity = self.header().capacity as usize;
        if self.header().holes as usize > capacity / 4 && !self.header().pinned {
            self.drop_holes();
        } else {
            self.resize(capacity * 2);
        }
        self.rechain();
    }

    fn drop_holes(&mut self) {
        let cursor = self.count_before(self.cursor());
        self.set_bookmarks(self.moved_bookmarks(|position| self.count_before(position)));
        let buckets = self.elements_mut::<Bucket>();
        let mut kept = 0;
        for position in 0..buckets.len() {
            if !buckets[position].value.is_undef() {
                buckets.swap(kept, position);
                kept += 1;
            }
        }
        let header = self.header_mut();
        (header.used, header.holes, header.cursor) = (kept as u32, 0, cursor as u32);
    }

    pub(super) fn rechain(&mut self) {
        // SAFETY: a map has twice its capacity in heads, which lie apart from the buckets.
        unsafe {
            self.heads().write_bytes(0xff, 2 * self.header().capacity as usize);
            for position in 0..self.end() {
                let bucket = &mut *self.header().data.cast::<Bucket>().add(position);
                if !bucket.value.is_undef() {
                    bucket.next = self.head(bucket.hash).replace(position as u32);
                }
            }
        }
    }

    /// Leaves a hole at a position of the unshared map that holds an element.
    pub(super) fn remove_bucket(&mut self, position: usize) -> Value {
        let mut removed = std::mem::replace(&mut self.elements_mut::<Bucket>()[position], Bucket::hole());
        // SAFETY: the bucket is on the chain of its hash.
        unsafe {
            let mut link = self.head(removed.hash);
            while *link != position as u32 {
                link = &raw mut (*self.header().data.cast::<Bucket>().add(*link as usize)).next;
            }
            *link = removed.next;
        }
        removed.value.take()
    }
}
