//! Joining strings and integers, which takes no conversion that could raise anything.

use crate::number::short_decimal;
use crate::{Peek, Str, Value, Vm};
use hathi_shared::SHORT_STRING;

/// The longest that an integer prints.
const INT_DIGITS: usize = 20;

/// At least the length of a string or an integer as text.
#[inline(always)]
pub(crate) fn printed_length(part: &Value) -> usize {
    match (part.as_str(), part.as_int()) {
        (Some(text), _) => text.len(),
        (_, Some(0..10_000)) => 4,
        (_, Some(10_000..100_000_000)) => 8,
        _ => INT_DIGITS,
    }
}

#[inline(always)]
pub(crate) fn push_part(text: &mut Str, part: &Value) {
    match part.as_str() {
        Some(part) => text.push_str(part),
        None => text.push_int(part.raw().bits as i64),
    }
}

/// Joins parts that are short even together, in registers.
#[inline(always)]
fn join_short(parts: &[Peek]) -> Option<Str> {
    let (mut block, mut length) = (0u128, 0);
    for part in parts {
        let (bytes, len) = match part.as_str() {
            Some(text) => (text.short()?, text.len()),
            None => short_decimal(part.as_int()?)?,
        };
        block |= bytes.wrapping_shl(8 * length as u32);
        length += len;
    }
    Some(Str::from_short(block, length))
}

impl Vm {
    /// `None` if the result may not fit in memory. `first` owns the first part; the result takes that string's place if
    /// nothing shares it.
    #[inline(always)]
    pub(crate) fn join(&self, parts: &[Peek], first: Option<&mut Value>) -> Option<Str> {
        let length = parts.iter().map(|part| printed_length(part)).sum();
        if (2..=SHORT_STRING).contains(&length)
            && let Some(text) = join_short(parts)
        {
            return Some(text);
        }
        if !self.has_room_for(length) {
            return None;
        }
        // With room for a whole block after the last part's start, each short part is copied as one.
        let last_length = printed_length(&parts[parts.len() - 1]);
        let is_reusable = |first: &&mut Value| {
            first.as_str().is_some_and(Str::is_unique) && parts[1..].iter().all(|part| part.raw() != first.raw())
        };
        let (mut text, rest) = match first.filter(is_reusable).and_then(|first| first.take().into_str()) {
            Some(first) => (first, &parts[1..]),
            None => (Str::with_capacity(length + SHORT_STRING.saturating_sub(last_length)), parts),
        };
        for part in rest {
            push_part(&mut text, part);
        }
        Some(text)
    }
}
