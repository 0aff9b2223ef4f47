//! The part of the standard extension that touches the outside: streams, files, sockets, processes and clocks.

pub mod context;
mod filters;
pub mod functions;
pub mod ini;
pub mod network;
pub mod report;
mod sources;
pub mod stream;
mod system;
pub mod wrappers;

pub use sources::php::{define_standard_streams, request_body, set_request_body};

hathi_runtime::php_extension!("standard");
