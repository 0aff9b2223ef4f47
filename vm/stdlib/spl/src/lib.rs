//! The SPL extension, apart from autoloading and class inspection.

mod array_object;
mod exceptions;
mod files;
mod fixed_array;
mod functions;
mod heap;
mod iterators;
mod list;
mod object_storage;
mod serializable;
mod support;

hathi_runtime::php_extension!("SPL");
