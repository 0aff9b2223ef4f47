//! The contract between Hathi's front end, runtime and compiler.
//!
//! Everything here is shared between threads. It is immutable once published, except for type feedback and handler
//! cells, and it lives in an [`Arena`].

pub mod abi;
mod arena;
mod class;
mod class_decl;
mod dataflow;
pub mod feedback;
mod function;
pub mod helpers;
pub mod job;
pub mod layout;
mod literal;
mod name;
mod op;
mod op_array;
mod place;
mod script;
pub mod snapshot;
pub mod swap;
pub mod trace;
mod types;

pub use arena::{Arena, CacheSlot};
pub use class::*;
pub use class_decl::*;
pub use function::*;
pub use layout::{RawValue, Tag};
pub use literal::*;
pub use name::*;
pub use op::*;
pub use op_array::*;
pub use place::*;
pub use script::*;
pub use types::*;

/// What [`swap`] is built on.
mod sync {
    pub use std::sync::atomic::AtomicUsize;
    pub use std::sync::{Arc, Mutex, MutexGuard};
}
