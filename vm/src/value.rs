//! A PHP value in the host's hands.

use hathi_runtime::{Str, View};
use std::fmt;
use std::marker::PhantomData;

/// A PHP value, which lives no longer than its request. [`crate::Context`] makes, converts and calls them.
#[derive(Clone)]
pub struct Value<'r> {
    /// Never a reference, and never undefined.
    pub(crate) raw: hathi_runtime::Value,
    request: Within<'r>,
}

/// Makes the compiler insist that a value is dropped while its heap is there.
#[derive(Clone)]
struct Within<'r>(PhantomData<&'r ()>);

impl Drop for Within<'_> {
    fn drop(&mut self) {}
}

impl Value<'_> {
    pub(crate) fn new(raw: hathi_runtime::Value) -> Self {
        let raw = if raw.is_undef() { hathi_runtime::Value::NULL } else { raw.into_plain() };
        Self { raw, request: Within(PhantomData) }
    }

    /// Whether it is null.
    pub fn is_null(&self) -> bool {
        self.raw.is_null()
    }

    /// Its value, if it is a bool.
    pub fn as_bool(&self) -> Option<bool> {
        self.raw.as_bool()
    }

    /// Its value, if it is an int.
    pub fn as_int(&self) -> Option<i64> {
        self.raw.as_int()
    }

    /// Its value, if it is a float.
    pub fn as_float(&self) -> Option<f64> {
        self.raw.as_float()
    }

    /// Its bytes, if it is a string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        self.raw.as_str().map(Str::bytes)
    }

    /// Its text, if it is a string in UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// Its keys and values in order, if it is an array.
    pub fn entries(&self) -> Option<impl ExactSizeIterator<Item = (Self, Self)>> {
        let entry = |(key, value): (hathi_runtime::Key, hathi_runtime::Peek)| {
            let request = || self.request.clone();
            (Self { raw: key.into(), request: request() }, Self { raw: value.owned(), request: request() })
        };
        Some(self.raw.as_array()?.iter().map(entry).collect::<Vec<_>>().into_iter())
    }

    /// As `get_debug_type()` names it.
    pub fn type_name(&self) -> String {
        self.raw.type_name()
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.raw.view() {
            View::Bool(value) => value.fmt(out),
            View::Int(value) => value.fmt(out),
            View::Float(value) => value.fmt(out),
            View::Str(value) => value.fmt(out),
            _ => out.write_str(&self.type_name()),
        }
    }
}
