//! Iterating over an array.

use super::{Array, Key};
use crate::Peek;
use std::ops::Range;

/// Keys and stored values, references as they are.
#[derive(Clone)]
pub struct Entries<'a> {
    array: &'a Array,
    positions: Range<usize>,
    left: usize,
}

impl<'a> Entries<'a> {
    #[inline(always)]
    fn at(&mut self, position: usize) -> Option<(Key<'a>, Peek<'a>)> {
        let value = self.array.value_at(position)?;
        self.left -= 1;
        Some((self.array.key_at(position), value))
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
        Entries { array: self, positions: 0..self.end(), left: self.len() }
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
