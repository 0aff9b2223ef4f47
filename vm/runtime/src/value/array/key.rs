//! Array keys.

use crate::{Peek, Str, Value};
use hathi_shared::{Name, integer_key};
use std::fmt;

/// A key as it is stored. [`Key::of`] applies PHP's rule that `"1"` means `1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    Int(i64),
    Str(&'a Str),
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn of(text: &'a Str) -> Self {
        integer_key(text).map_or(Self::Str(text), Self::Int)
    }

    /// The key that an integer or a string stands for. [`crate::Vm::to_key`] converts the other types.
    #[inline(always)]
    pub fn of_value(value: &'a Value) -> Option<Self> {
        match value.as_int() {
            Some(index) => Some(Self::Int(index)),
            None => value.as_str().map(Self::of),
        }
    }

    /// A property's name as an array's key.
    #[inline]
    pub fn normalized(self) -> Self {
        if let Self::Str(name) = self { Self::of(name) } else { self }
    }

    #[inline(always)]
    pub fn to_str(self) -> Str {
        match self {
            Self::Int(index) => Str::from_int(index),
            Self::Str(text) => text.clone(),
        }
    }
}

impl From<Key<'_>> for Value {
    #[inline(always)]
    fn from(key: Key<'_>) -> Self {
        match key {
            Key::Int(index) => index.into(),
            Key::Str(text) => text.into(),
        }
    }
}

/// As in "Undefined array key".
impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(index) => write!(f, "{index}"),
            Self::Str(text) => write!(f, "\"{text}\""),
        }
    }
}

/// What can name an element. Strings are normalised as in PHP; a [`Key`] is taken as it is.
pub trait AsKey {
    fn with_key<R>(self, then: impl FnOnce(Key<'_>) -> R) -> R;
}

macro_rules! as_key {
    ($($type:ty => |$this:ident| $key:expr;)*) => {$(
        impl AsKey for $type {
            #[inline(always)]
            fn with_key<R>(self, then: impl FnOnce(Key<'_>) -> R) -> R {
                let $this = self;
                then($key)
            }
        }
    )*};
}

as_key! {
    Key<'_> => |key| key;
    i64 => |index| Key::Int(index);
    i32 => |index| Key::Int(index.into());
    usize => |index| Key::Int(index as i64);
    &Str => |text| Key::of(text);
    Name => |name| Key::of(&name.into());
    &[u8] => |bytes| Key::of(&Str::new(bytes));
    &str => |text| Key::of(&Str::new(text));
    // For a value that came from a key or from `Vm::to_key`. Any other type names the empty string.
    &Value => |value| Key::of_value(value).unwrap_or(Key::Str(&Str::default()));
    Peek<'_> => |value| Key::of_value(&value).unwrap_or(Key::Str(&Str::default()));
}
