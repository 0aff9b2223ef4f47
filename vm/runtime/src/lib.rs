//! Hathi's values, heap and interpreter.

extern crate self as hathi_runtime;

pub mod builtin;
pub mod classes;
mod heap;
mod image;
mod interp;
pub mod jit;
pub mod ops;
mod value;
pub mod vm;

pub use builtin::{Arguments, Call, ClassHooks, Purpose};
pub use hathi_macros::php;
pub use hathi_shared::{self as shared, Class, ClassFlags, Function, Level, Name, Tag};
pub use heap::collect::Tracer;
pub use heap::{Charge, Interrupter, Stop};
pub use image::{Image, is_tentative};
pub use ops::{Access, Presence};
pub use value::number::{self, Number};
pub use value::*;
pub use vm::{Callable, Machine, Res, Unwind, Vm};

/// What a file of built-ins needs.
pub mod prelude {
    pub use crate::ops::Laziness;
    pub use crate::value::*;
    pub use crate::{
        Access, Arguments, Call, Callable, Class, ClassFlags, ClassHooks, Function, Level, Number, Presence,
    };
    pub use crate::{Purpose, Res, Tag, Tracer, Unwind, Vm, php, php_class, php_constants, php_extension, php_ini};
}
