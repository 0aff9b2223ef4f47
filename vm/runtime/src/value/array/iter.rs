//! Iterating over an array.
#![allow(unsafe_code)]

use super::map::Bucket;
use super::{Array, Key};
use crate::Peek;
use hathi_shared::layout::ArrayKind;
use hathi_shared::{RawValue, Tag};
use std::marker::PhantomData;
use std::ops::Range;

/// Keys and stored values, references as they are. It copies the header's fields, which a loop would otherwise load
/// again after each count that it changes.
#[derive(Clone)]
pub struct Entries<'a> {
    data: *const u8,
    kind: ArrayKind,
    positions: Range<usize>,
    left: usize,
    array: PhantomData<&'a Array>,
}

impl<'a> Entries<'a> {
    #[inline(always)]
    fn at(&mut self, position: usize) -> Option<(Key<'a>, Peek<'a>)> {
        let index = Key::Int(position as i64);
        // SAFETY: the position is in use, the kind tells what is stored there, and the array is borrowed.
        unsafe {
            let typed = |tag| RawValue { bits: *self.data.cast::<u64>().add(position), tag };
            let (key, raw) = match self.kind {
                ArrayKind::Ints => (index, typed(Tag::Int)),
                ArrayKind::Floats => (index, typed(Tag::Float)),
                ArrayKind::Values => (index, *self.data.cast::<RawValue>().add(position)),
                ArrayKind::Map => {
                    let bucket = &*self.data.cast::<Bucket>().add(position);
                    (bucket.key(), bucket.value.raw())
                }
            };
            if raw.tag == Tag::Undef {
                return None;
            }
            self.left -= 1;
            Some((key, Peek::new(raw)))
        }
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = (Key<'a>, Peek<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let position = self.positions.next()?;
            if let Some(entry) = self.at(position) {
                return Some(entry);
            }
        }
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl DoubleEndedIterator for Entries<'_> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        loop {
            let position = self.positions.next_back()?;
            if let Some(entry) = self.at(position) {
                return Some(entry);
            }
        }
    }
}

impl ExactSizeIterator for Entries<'_> {}

/// A value seen through a reference must be cloned before PHP runs, since that may assign to the reference.
impl Array {
    #[inline(always)]
    pub fn iter_with_refs(&self) -> Entries<'_> {
        Entries {
            data: self.header().data,
            kind: self.kind(),
            positions: 0..self.end(),
            left: self.len(),
            array: PhantomData,
        }
    }

    /// Keys and values, seen through references.
    #[inline(always)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Key<'_>, Peek<'_>)> + ExactSizeIterator + Clone {
        self.iter_with_refs().map(|(key, value)| (key, value.plain()))
    }

    #[inline(always)]
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = Key<'_>> + ExactSizeIterator + Clone {
        self.iter_with_refs().map(|(key, _)| key)
    }

    #[inline(always)]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Peek<'_>> + ExactSizeIterator + Clone {
        self.iter_with_refs().map(|(_, value)| value.plain())
    }

    #[inline(always)]
    pub fn values_with_refs(&self) -> impl DoubleEndedIterator<Item = Peek<'_>> + ExactSizeIterator + Clone {
        self.iter_with_refs().map(|(_, value)| value)
    }
}
