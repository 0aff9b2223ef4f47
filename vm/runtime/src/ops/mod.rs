//! What PHP's operators mean. The interpreter, native code's helpers and the built-ins all come here.

mod access;
mod arith;
mod compare;
mod convert;
mod element;
mod iterate;
mod join;
mod lazy;
mod property;
mod property_table;
mod types;

pub use crate::classes::internal_iterator::NativeIterator;
pub use access::{Access, Presence};
pub(crate) use access::{Missing, Resolved, Writable};
pub(crate) use arith::{float_op, int_op, unite};
pub use arith::{number_op, step_string};
pub use compare::{compare_scalars, compare_strings};
pub use convert::scalar_to_str;
pub(crate) use element::KeyUse;
pub(crate) use element::byte_at;
pub use iterate::ObjectIterator;
pub(crate) use join::{printed_length, push_part};
pub(crate) use lazy::Lazy;
pub use lazy::{Laziness, LazyPlan};
pub use property_table::{mangle, unmangle};
pub use types::{Coercion, TypeScope};
