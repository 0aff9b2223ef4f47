//! The kinds of stream.

pub mod data;
pub mod http;
pub mod listing;
pub mod memory;
pub mod php;
pub mod plain;
pub mod user;

/// A stream, or why it could not be opened.
pub type Opening<T = crate::stream::Stream> = hathi_runtime::Res<Result<T, String>>;

pub const OPERATION_FAILED: &str = "operation failed";
