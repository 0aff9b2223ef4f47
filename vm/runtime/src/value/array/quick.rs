//! Reaching elements without a call. Each method gives `None` where that would take hashing, copying or a long comparison.

use super::Array;
use super::map::Bucket;
use crate::{Peek, Value};
use hathi_shared::layout::ArrayKind;

impl Array {
    /// The element, a reference as it is, if there is one.
    #[inline(always)]
    pub(crate) fn get_quickly(&self, key: &Value) -> Option<Option<Peek<'_>>> {
        if self.kind() != ArrayKind::Map {
            return Some(self.value_at(key.as_int()? as usize));
        }
        Some(self.find_quickly(key)?.and_then(|position| Some(self.buckets().get(position)?.value.peek())))
    }

    /// The slot of an element that exists.
    #[inline(always)]
    pub(crate) fn slot_quickly(&mut self, key: &Value) -> Option<&mut Value> {
        if self.kind() == ArrayKind::Map && self.is_unique() {
            let position = self.find_quickly(key)??;
            return self.elements_mut::<Bucket>().get_mut(position).map(|bucket| &mut bucket.value);
        }
        self.unshared_values()?.get_mut(key.as_int()? as usize).filter(|value| !value.is_undef())
    }

    /// Holes are `Undef`.
    #[inline(always)]
    pub(crate) fn unshared_values(&mut self) -> Option<&mut [Value]> {
        (self.kind() == ArrayKind::Values && self.is_unique()).then(|| self.elements_mut())
    }

    #[inline(always)]
    pub(crate) fn unshared_numbers(&mut self) -> Option<&mut [u64]> {
        (matches!(self.kind(), ArrayKind::Ints | ArrayKind::Floats) && self.is_unique()).then(|| self.elements_mut())
    }
}
