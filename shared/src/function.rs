//! A function: an op array with the scope that gives it meaning.

use crate::{Class, Modifiers, OpArray, Symbol};
use std::fmt;

pub struct Function {
    /// A built-in has a signature here, and no ops.
    pub code: &'static OpArray,
    /// Differs from the op array's under a trait alias.
    pub name: Symbol,
    pub modifiers: Modifiers,
    /// What `self` means in it.
    pub scope: Option<&'static Class>,
}

impl PartialEq for Function {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// As PHP's messages name it: `strlen` or `Class::method`.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope {
            Some(class) => write!(f, "{class}::{}", self.name),
            None => write!(f, "{}", self.name),
        }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
