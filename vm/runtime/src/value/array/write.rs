//! Changing an array. Every method copies it first if it is shared.
#![allow(unsafe_code)]

use super::map::Bucket;
use super::{Array, AsKey, Key};
use crate::Value;
use hathi_shared::Tag;
use hathi_shared::layout::ArrayKind;
use std::ops::Range;

const FIRST_CAPACITY: usize = 8;

#[inline(always)]
fn kind_for(value: &Value) -> ArrayKind {
    match value.tag() {
        Tag::Int => ArrayKind::Ints,
        Tag::Float => ArrayKind::Floats,
        _ => ArrayKind::Values,
    }
}

impl Array {
    /// Appends. Returns false, and drops the value, if the next key is taken.
    #[inline(always)]
    pub fn push(&mut self, value: impl Into<Value>) -> bool {
        let value = value.into();
        if self.has_room_for(&value) {
            self.append_in_place(value);
            return true;
        }
        self.push_slow(value)
    }

    /// Whether it is an unshared list that can take a value at its end as it is.
    #[inline(always)]
    pub(crate) fn has_room_for(&self, value: &Value) -> bool {
        let header = self.header();
        let fits = header.kind == kind_for(value) || (header.kind == ArrayKind::Values && header.used > 0);
        fits && header.refcount == 1 && header.used < header.capacity && header.next_key <= header.used.into()
    }

    /// Only for an unshared list that has room and can hold the value.
    #[inline(always)]
    pub(crate) fn append_in_place(&mut self, value: Value) {
        let header = self.header_mut();
        // SAFETY: as above.
        unsafe {
            if header.kind == ArrayKind::Values {
                header.data.cast::<Value>().add(header.used as usize).write(value);
            } else {
                header.data.cast::<u64>().add(header.used as usize).write(value.into_raw().bits);
            }
        }
        header.used += 1;
    }

    #[inline(never)]
    fn push_slow(&mut self, value: Value) -> bool {
        self.next_key().map(|index| self.add(Key::Int(index), value)).is_some()
    }

    /// Adds a key that the array lacks, and returns its position.
    #[inline(always)]
    pub fn add(&mut self, key: Key<'_>, value: Value) -> usize {
        let (end, room) = (self.end() as i64, i64::from(self.header().capacity));
        match (self.kind(), key) {
            _ if !self.is_unique() => self.add_slow(key, value),
            (ArrayKind::Map, _) => self.add_bucket(key, value),
            (ArrayKind::Values, Key::Int(index))
                if end > 0 && (end..room).contains(&index) && index as usize / 2 <= self.len() =>
            {
                (end..index).for_each(|_| self.append_in_place(Value::UNDEF));
                self.header_mut().holes += (index - end) as u32;
                self.end_list_with(value);
                index as usize
            }
            _ => self.add_slow(key, value),
        }
    }

    #[inline(never)]
    fn add_slow(&mut self, key: Key<'_>, value: Value) -> usize {
        // A list stays one while keys arrive in order and leave it at least half full.
        let gap = match key {
            Key::Int(index) if self.kind() != ArrayKind::Map => usize::try_from(index)
                .ok()
                .filter(|&index| index < FIRST_CAPACITY || index / 2 <= self.len())
                .and_then(|index| index.checked_sub(self.end())),
            _ => None,
        };
        let wanted = match gap {
            Some(0) if self.header().next_key <= self.end() as i64 => kind_for(&value),
            Some(_) => ArrayKind::Values,
            None => ArrayKind::Map,
        };
        if self.is(&Self::new()) {
            *self = match wanted {
                ArrayKind::Map => Self::map_with_capacity(FIRST_CAPACITY),
                _ => Self::allocate(wanted, FIRST_CAPACITY),
            };
        } else if !self.is_unique() {
            *self = self.copy(1);
        }
        match (self.kind(), wanted) {
            (kind, _) if kind == wanted => {}
            (_, ArrayKind::Map) => self.convert(ArrayKind::Map),
            _ if self.end() == 0 => self.retype(wanted),
            (ArrayKind::Values, _) => {}
            _ => self.convert(ArrayKind::Values),
        }
        let Some(gap) = gap else { return self.add_bucket(key, value) };
        self.grow_list(gap + 1);
        (0..gap).for_each(|_| self.append_in_place(Value::UNDEF));
        self.header_mut().holes += gap as u32;
        self.end_list_with(value);
        self.end() - 1
    }

    /// The next append follows this element, even if a higher key has been removed, as in PHP's packed arrays.
    #[inline(always)]
    fn end_list_with(&mut self, value: Value) {
        self.append_in_place(value);
        self.header_mut().next_key = i64::MIN;
    }

    #[inline]
    fn grow_list(&mut self, extra: usize) {
        if self.end() + extra > self.header().capacity as usize {
            self.resize((self.end() + extra).max(2 * self.end()).max(FIRST_CAPACITY));
        }
    }

    /// Sets an element, breaking any reference that was there.
    #[inline(always)]
    pub fn set(&mut self, key: impl AsKey, value: impl Into<Value>) {
        let value = value.into();
        key.with_key(|key| self.set_key(key, value));
    }

    #[inline]
    fn set_key(&mut self, key: Key<'_>, value: Value) {
        self.set_inline(key, value);
    }

    /// As [`Self::set`], for a loop that does little else.
    #[inline(always)]
    pub fn set_inline(&mut self, key: Key<'_>, value: Value) {
        match self.position_of(key) {
            Some(position) => self.set_at(position, value),
            None => _ = self.add(key, value),
        }
    }

    /// Sets the element at a position that holds one, breaking any reference that was there.
    #[inline(always)]
    pub fn set_at(&mut self, position: usize, value: Value) {
        self.separate();
        if self.kind() == kind_for(&value) && self.kind() != ArrayKind::Values {
            self.elements_mut::<u64>()[position] = value.into_raw().bits;
        } else {
            self.slot_at(position).replace(value);
        }
    }

    /// The slot at a position that holds an element. A typed list becomes a list of values.
    #[inline(always)]
    pub fn slot_at(&mut self, position: usize) -> &mut Value {
        self.separate();
        match self.kind() {
            ArrayKind::Map => return &mut self.elements_mut::<Bucket>()[position].value,
            ArrayKind::Values => {}
            ArrayKind::Ints | ArrayKind::Floats => self.convert(ArrayKind::Values),
        }
        &mut self.elements_mut::<Value>()[position]
    }

    /// The slot of an element, which is added as null if it is missing. A typed list becomes a list of values.
    #[inline]
    pub fn slot(&mut self, key: impl AsKey) -> &mut Value {
        let position = key.with_key(|key| self.position_of(key).unwrap_or_else(|| self.add(key, Value::NULL)));
        self.slot_at(position)
    }

    pub fn remove(&mut self, key: impl AsKey) -> Option<Value> {
        let position = key.with_key(|key| self.position_of(key))?;
        Some(self.remove_at(position))
    }

    /// Removes the element at a position that holds one.
    pub fn remove_at(&mut self, position: usize) -> Value {
        self.separate();
        let value = if self.kind() == ArrayKind::Map {
            self.remove_bucket(position)
        } else {
            let header = self.header_mut();
            header.next_key = header.next_key.max(header.used.into());
            self.slot_at(position).take()
        };
        self.header_mut().holes += 1;
        if position + 1 == self.end() && !self.is_pinned() {
            let end = self.position_before(position).map_or(0, |last| last + 1) as u32;
            let header = self.header_mut();
            (header.holes, header.used, header.cursor) =
                (header.holes - (header.used - end), end, header.cursor.min(end));
            if self.has_bookmarks() {
                self.clamp_bookmarks();
            }
        }
        value
    }

    /// As `array_pop()`: also gives the last key back for appending, and resets the cursor.
    #[inline]
    pub fn pop(&mut self) -> Option<Value> {
        let position = self.position_before(self.end())?;
        self.separate();
        self.header_mut().cursor = 0;
        if self.is_packed() && self.header().next_key <= position as i64 && !self.has_bookmarks() {
            // SAFETY: the element leaves the array, which forgets it.
            let value = self.value_at(position).map(|value| unsafe { Value::from_raw(value.raw()) });
            let header = self.header_mut();
            (header.used, header.next_key) = (header.used - 1, 0);
            return value;
        }
        let index = match self.key_at(position) {
            Key::Int(index) => Some(index),
            Key::Str(_) => None,
        };
        let value = self.remove_at(position);
        let header = self.header_mut();
        if index.is_some() && index == header.next_key.checked_sub(1) {
            header.next_key -= 1;
        }
        Some(value)
    }

    /// As `array_shift()`: also renumbers the integer keys.
    pub fn shift(&mut self) -> Option<Value> {
        let first = self.value_at(self.position_from(0)?)?.raw();
        if !self.is_packed() {
            let first = self.values_with_refs().next().map(|value| value.owned());
            // A walk is moved by other rules in a list.
            let stays_map = self.kind() == ArrayKind::Map && self.has_bookmarks();
            let mut rest = if stays_map { Self::map_with_capacity(self.len()) } else { Self::new() };
            self.iter_with_refs().skip(1).for_each(|(key, value)| rest.add_renumbered(key, value.clone_element()));
            rest.separate();
            rest.header_mut().next_key = rest.header().next_key.max(0);
            *self = rest;
            return first;
        }
        self.separate();
        let first = self.value_at(0).map_or(first, |value| value.raw());
        let header = self.header_mut();
        (header.used, header.cursor, header.next_key) = (header.used - 1, 0, 0);
        // SAFETY: the first element leaves the array, and the others move down over it.
        unsafe {
            let stride = header.kind.stride();
            header.data.copy_from(header.data.add(stride), header.used as usize * stride);
            Some(Value::from_raw(first))
        }
    }

    /// As `array_splice()`: replaces a span of elements, renumbers the integer keys, and gives what was there.
    pub fn splice(&mut self, span: Range<usize>, inserted: impl ExactSizeIterator<Item = Value>) -> Self {
        let mut removed = Self::new();
        if !self.is_packed() || !self.is_unique() || self.header().next_key > self.end() as i64 {
            let (old, mut entries);
            old = std::mem::take(self);
            entries = old.iter_with_refs().map(|(key, value)| (key, value.clone_element()));
            entries.by_ref().take(span.start).for_each(|(key, value)| self.add_renumbered(key, value));
            entries.by_ref().take(span.len()).for_each(|(key, value)| removed.add_renumbered(key, value));
            inserted.for_each(|value| _ = self.push(value));
            entries.for_each(|(key, value)| self.add_renumbered(key, value));
            return removed;
        }
        removed.extend_from(self, span.clone());
        let count = inserted.len();
        inserted.for_each(|value| _ = self.push(value));
        // The new elements move from the end to the span's place, and the span's own to the end, to be popped.
        fn arrange<T>(tail: &mut [T], old: usize, new: usize) {
            let kept = tail.len() - old;
            tail.rotate_left(old);
            tail[..kept].rotate_right(new);
        }
        match self.kind() {
            ArrayKind::Values => arrange(&mut self.elements_mut::<Value>()[span.start..], span.len(), count),
            _ => arrange(&mut self.elements_mut::<u64>()[span.start..], span.len(), count),
        }
        span.for_each(|_| drop(self.pop()));
        let header = self.header_mut();
        (header.cursor, header.next_key) = (0, i64::MIN);
        removed
    }

    /// Sets a string key, or appends for an integer key, as `array_merge()` does.
    #[inline]
    pub fn add_renumbered(&mut self, key: Key<'_>, value: Value) {
        match key {
            Key::Int(_) => _ = self.push(value),
            Key::Str(_) => self.set(key, value),
        }
    }

    /// Appends the elements at a range of another array's positions. Typed lists are copied as memory.
    pub fn extend_from(&mut self, source: &Self, positions: Range<usize>) {
        let positions = positions.start..positions.end.min(source.end());
        if positions.is_empty() {
            return;
        }
        if self.is(&Self::new()) && source.kind() != ArrayKind::Map {
            *self = Self::allocate(source.kind(), positions.len());
        }
        if self.kind() == source.kind() && source.kind().stride() == 8 {
            if !self.is_unique() {
                *self = self.copy(positions.len());
            }
            self.grow_list(positions.len());
            let (from, header) = (&source.elements::<u64>()[positions], self.header_mut());
            // SAFETY: there is room, and an unshared array is not the source.
            unsafe {
                header.data.cast::<u64>().add(header.used as usize).copy_from_nonoverlapping(from.as_ptr(), from.len())
            };
            header.used += from.len() as u32;
            return;
        }
        if self.kind() == ArrayKind::Values
            && self.end() > 0
            && source.is_packed()
            && self.header().next_key <= self.end() as i64
        {
            self.separate();
            self.grow_list(positions.len());
            let header = self.header_mut();
            let (target, count) = (header.data.cast::<Value>().wrapping_add(header.used as usize), positions.len());
            // SAFETY: there is room, and a packed array has a value at each position.
            let write = |(index, value): (usize, Value)| unsafe { target.add(index).write(value) };
            match source.as_values() {
                Some(values) => values[positions].iter().map(Value::clone_element).enumerate().for_each(write),
                None => positions.map(|position| source.value_at(position).into()).enumerate().for_each(write),
            }
            header.used += count as u32;
            return;
        }
        // The first element decides the kind of an empty list.
        if self.is_empty()
            && source.kind() == ArrayKind::Values
            && positions.len() > 1
            && self.kind() == ArrayKind::Values
            && let Some(first) =
                source.value_at(positions.start).filter(|first| kind_for(&first.plain()) == ArrayKind::Values)
        {
            self.push(first.clone_element());
            return self.extend_from(source, positions.start + 1..positions.end);
        }
        for value in positions.filter_map(|position| source.value_at(position)) {
            self.push(value.clone_element());
        }
    }

    /// A list of `count` copies of a value.
    pub fn filled(value: &Value, count: usize) -> Self {
        let mut list = Self::list_of(kind_for(value), count);
        (0..count).for_each(|_| list.append_in_place(value.clone()));
        list
    }
}

/// Collects a list.
impl<T: Into<Value>> FromIterator<T> for Array {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut values = values.into_iter().map(Into::into);
        let Some(first) = values.next() else { return Self::new() };
        let capacity = match values.size_hint() {
            (least, Some(most)) if least == most => least + 1,
            (least, _) => FIRST_CAPACITY.max(least + 1),
        };
        let mut list = Self::allocate(kind_for(&first), capacity);
        list.append_in_place(first);
        let (kind, data, mut used) = (list.kind(), list.header().data, 1);
        // A loop for each width, so that neither asks which it is.
        let misfit = if kind == ArrayKind::Values {
            loop {
                match values.next() {
                    // SAFETY: nobody else has the list, which has room.
                    Some(value) if used < capacity => unsafe { data.cast::<Value>().add(used).write(value) },
                    misfit => break misfit,
                }
                used += 1;
            }
        } else {
            let tag = if kind == ArrayKind::Ints { Tag::Int } else { Tag::Float };
            loop {
                match values.next() {
                    // SAFETY: as above, and the list holds such numbers.
                    Some(value) if used < capacity && value.tag() == tag => unsafe {
                        data.cast::<u64>().add(used).write(value.into_raw().bits);
                    },
                    misfit => break misfit,
                }
                used += 1;
            }
        };
        list.header_mut().used = used as u32;
        if let Some(value) = misfit {
            list.push(value);
            values.for_each(|value| _ = list.push(value));
        }
        list
    }
}

/// A list whose kind is chosen by all its elements at once.
impl<const N: usize> From<[Value; N]> for Array {
    #[inline(always)]
    fn from(values: [Value; N]) -> Self {
        let kind = values.first().map(kind_for).filter(|&kind| values.iter().all(|value| kind_for(value) == kind));
        let mut list = Self::list_of(kind.unwrap_or(ArrayKind::Values), N);
        for value in values {
            list.append_in_place(value);
        }
        list
    }
}

impl Array {
    pub fn from_pairs<K: AsKey, V: Into<Value>>(pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        let mut array = Self::new();
        pairs.into_iter().for_each(|(key, value)| array.set(key, value));
        array
    }
}
