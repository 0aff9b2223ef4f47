//! A PHP 8.5 engine whose JIT never makes a script wait.
//!
//! ```
//! let engine = hathi::Engine::default();
//! let script = engine.compile("greet.php", "<?php function greet($name) { return \"Hello, $name\"; }")?;
//! std::thread::scope(|scope| {
//!     for name in ["Ada", "Grace"] {
//!         let (engine, script) = (&engine, &script);
//!         scope.spawn(move || {
//!             let mut vm = engine.vm();
//!             let greeting: hathi::Result<String> = vm.request().scope(|php| {
//!                 php.run::<()>(script)?;
//!                 php.call("greet", (name,))
//!             });
//!             assert_eq!(greeting.unwrap(), format!("Hello, {name}"));
//!         });
//!     }
//! });
//! # Ok::<(), hathi::Error>(())
//! ```
//!
//! | type | holds | threads |
//! |---|---|---|
//! | [`Engine`] | compiled scripts, native code, host functions and defaults | shared |
//! | [`Script`] | source that is known to compile | shared |
//! | [`Vm`] | a heap and warm caches | one |
//! | [`Request`] | the output, grants and limits of one run on fresh PHP state | one |
//! | [`Context`], [`Value`] | the inside of a running request | one |
//!
//! A script has no files, processes or environment until it gets [`Grants`], and it runs under [`Limits`].
//!
//! # A value stays in its request
//!
//! It cannot be returned from it,
//!
//! ```compile_fail
//! let mut vm = hathi::Engine::default().vm();
//! let value = vm.request().scope(|php| php.eval::<hathi::Value>("return [1];"));
//! ```
//!
//! kept in a variable outside it,
//!
//! ```compile_fail,E0521
//! let (mut vm, mut kept) = (hathi::Engine::default().vm(), None);
//! _ = vm.request().scope(|php| Ok(kept = Some(php.eval::<hathi::Value>("return [1];")?)));
//! ```
//!
//! or sent to another thread.
//!
//! ```compile_fail,E0277
//! _ = hathi::Engine::default().vm().request().scope(|php| {
//!     let value = php.eval::<hathi::Value>("return [1];")?;
//!     Ok(std::thread::scope(|scope| drop(scope.spawn(move || drop(value)))))
//! });
//! ```
//!
//! A VM stays on its thread too.
//!
//! ```compile_fail,E0277
//! let vm = hathi::Engine::default().vm();
//! std::thread::spawn(move || drop(vm));
//! ```
#![warn(missing_docs)]

mod context;
mod convert;
mod engine;
mod error;
mod extensions;
mod host;
mod jit;
mod limits;
mod request;
mod script;
mod setup;
mod value;

pub use context::Context;
pub use convert::{FromArguments, FromPhp, IntoArguments, IntoPhp};
pub use engine::{Builder, Engine};
pub use error::{Error, ErrorKind, Frame, Result};
pub use hathi_compiler::Stats as JitStats;
pub use hathi_runtime::jit::Regions as JitRegions;
pub use hathi_runtime::vm::Grants;
pub use host::{Class, Instance};
pub use http;
pub use jit::JitMode;
pub use limits::{Canceller, Limits};
pub use request::{Request, Vm};
pub use script::Script;
pub use value::Value;

#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../../docs/telemetry.md")]
struct TelemetryManual;
