//! The built-ins that belong to the language itself: types, classes, errors, settings, output and serialisation.

mod engine;
mod spl;
mod standard;

pub use standard::export::export;
pub use standard::serialize::{Serializer, serialize_value};
pub use standard::unserialize::{Unserializer, unserialize_value};
