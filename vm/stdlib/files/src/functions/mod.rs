//! The functions on files, directories and open streams.

pub mod directory;
pub mod formats;
pub mod glob;
pub mod handle;
pub mod manage;
pub mod path;
pub mod status;
mod streams;
pub mod whole;
