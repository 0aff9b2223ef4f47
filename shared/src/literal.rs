//! Values that are known when a script is compiled.

use crate::{Name, OpArray};

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Name),
    /// Entries in source order. Keys are normalised as array keys are; a repeated key overwrites.
    Array(Vec<(LiteralKey, Literal)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LiteralKey {
    /// The next free integer key.
    Next,
    Int(i64),
    Str(Name),
}

/// The integer that a string stands for when used as an array key: only its canonical decimal form counts.
#[inline]
pub fn integer_key(bytes: &[u8]) -> Option<i64> {
    match bytes {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if bytes.len() <= 20 => parse_key(bytes),
        _ => None,
    }
}

fn parse_key(bytes: &[u8]) -> Option<i64> {
    std::str::from_utf8(bytes).ok()?.parse().ok()
}

/// A constant expression: a default value, the value of a constant or an attribute's argument.
#[derive(Clone, Debug)]
pub enum Initializer {
    Literal(Literal),
    Code {
        /// Takes no arguments and returns the value. It runs in the scope of the declaring class.
        code: &'static OpArray,
        /// The expression as PHP prints it in signatures and reflection, with names resolved.
        text: Name,
        /// The whole expression is one constant or class constant, which `text` names.
        is_constant_name: bool,
        /// It contains `new` or a closure, so each evaluation gives a fresh value.
        creates_objects: bool,
    },
}
