//! What all threads share, and how it is configured.

use crate::host::Host;
use crate::jit::JitSettings;
use crate::{
    Class, Context, FromArguments, Grants, IntoPhp, JitMode, JitRegions, JitStats, Limits, Result, Script, Value, Vm,
};
use arc_swap::{ArcSwap, Guard};
use hathi_compiler::Meter;
use hathi_runtime::Image;
use std::path::Path;
use std::sync::Arc;

/// Names and values, in the order in which they are applied.
pub(crate) type Settings = Vec<(Vec<u8>, Vec<u8>)>;

/// Configures an [`Engine`].
#[must_use]
pub struct Builder {
    pub(crate) settings: Settings,
    pub(crate) grants: Grants,
    pub(crate) limits: Limits,
    pub(crate) host: Host,
    script_cache_size: usize,
    jit: JitSettings,
    meter: Arc<Meter>,
}

impl Builder {
    /// Runs scripts as the command line does: everything is granted, only their own settings limit them, and errors are
    /// shown in their output.
    pub fn trusted(self) -> Self {
        self.grants(Grants::all()).limits(Limits::NONE).ini("display_errors", "1")
    }

    /// Sets what requests may touch, unless they say otherwise. The default is nothing.
    pub fn grants(self, grants: Grants) -> Self {
        Self { grants, ..self }
    }

    /// Sets the limits of requests, unless they say otherwise.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Gives an ini setting the value that each request starts with.
    pub fn ini(mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
        self.jit.set(name.as_ref(), value.as_ref());
        self.settings.retain(|setting| setting.0 != name.as_ref());
        self.settings.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Bounds the bytes of cached scripts, classes and names; the default is 256 MiB. Past it, new requests start on an
    /// empty cache, and the old one is freed when its last request ends.
    pub fn script_cache_size(self, bytes: usize) -> Self {
        Self { script_cache_size: bytes, ..self }
    }

    /// Sets when code is compiled to native code.
    pub fn jit(mut self, mode: JitMode) -> Self {
        self.jit.mode = mode;
        self
    }

    /// Sets whether hot code is compiled as functions or as traces. By default each site gets what suits it.
    pub fn jit_regions(mut self, regions: JitRegions) -> Self {
        self.jit.regions = regions;
        self
    }

    /// Bounds the bytes of native code, as `opcache.jit_buffer_size` does; the default is 128 MiB, and zero turns the JIT
    /// off. Cold code is evicted to make room, and freed once no request is in it.
    pub fn code_memory_size(mut self, bytes: usize) -> Self {
        self.jit.options.code_budget = bytes;
        self
    }

    /// Sets how many threads compile. The default, zero, means one for every four cores, and at most four.
    pub fn jit_workers(mut self, count: usize) -> Self {
        self.jit.options.workers = count;
        self
    }

    /// Sets how many jobs the compilers' mailbox takes; the default is 1,024. What does not fit stays interpreted for now.
    pub fn jit_queue_length(mut self, jobs: usize) -> Self {
        self.jit.options.queue_length = jobs.max(1);
        self
    }

    /// For tests: runs `hook` on the compiling thread just before it installs code, with the name of the function.
    /// It may block, to hold the job, or panic, to fail it.
    pub fn before_jit_install(mut self, hook: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.jit.options.before_install = Some(Arc::new(hook));
        self
    }

    /// Declares a function by its PHP signature, which drives argument checks, defaults, named arguments and reflection.
    ///
    /// ```
    /// let engine = hathi::Engine::builder()
    ///     .function("add(int $a, int $b = 1): int", |_, (a, b): (i64, i64)| Ok(a + b))
    ///     .build()?;
    /// assert_eq!(engine.vm().request().scope(|php| php.eval::<i64>("return add(a: '41');"))?, 42);
    /// # Ok::<(), hathi::Error>(())
    /// ```
    pub fn function<A, R>(
        self,
        signature: &str,
        body: impl Fn(&mut Context<'_>, A) -> Result<R> + Send + Sync + 'static,
    ) -> Self
    where
        A: for<'r> FromArguments<'r>,
        R: for<'r> IntoPhp<'r>,
    {
        self.raw_function(signature, move |php, arguments| {
            let arguments = A::from_arguments(php, arguments)?;
            body(php, arguments)?.into_php(php)
        })
    }

    /// Like [`Self::function`], on PHP's values as they are: for callbacks, objects and variadic parameters.
    pub fn raw_function(
        mut self,
        signature: &str,
        body: impl for<'r> Fn(&mut Context<'r>, &[Value<'r>]) -> Result<Value<'r>> + Send + Sync + 'static,
    ) -> Self {
        self.host.add_function(signature, Box::new(move |php, _, arguments| body(php, arguments)));
        self
    }

    /// Declares a class whose instances hold a `T`.
    pub fn class<T: 'static>(mut self, class: Class<T>) -> Self {
        self.host.add_class(class);
        self
    }

    /// Fails if a host function or class is declared wrongly.
    pub fn build(self) -> Result<Engine> {
        let image = ArcSwap::new(self.new_image()?);
        Ok(Engine(Arc::new(Shared { image, config: self })))
    }

    /// Every image of an engine is made here.
    fn new_image(&self) -> Result<Arc<Image>> {
        let mut image = Image::new(self.jit.start(&self.meter));
        self.host.declare_in(&mut image)?;
        Ok(Arc::new(image))
    }
}

pub(crate) struct Shared {
    pub config: Builder,
    image: ArcSwap<Image>,
}

/// The compiled scripts, native code and host functions that all threads share. A clone is another handle to it.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

impl Default for Engine {
    fn default() -> Self {
        Self::builder().build().expect("only the host's declarations can be wrong")
    }
}

impl Engine {
    /// Starts from safe defaults: no grants, [`Limits::default`], and errors kept out of the output.
    pub fn builder() -> Builder {
        Builder {
            settings: vec![("display_errors".into(), "0".into())],
            grants: Grants::default(),
            limits: Limits::default(),
            host: Host::default(),
            script_cache_size: 256 << 20,
            jit: JitSettings::default(),
            meter: Arc::default(),
        }
    }

    /// A VM for the calling thread. Keep it for many requests.
    pub fn vm(&self) -> Vm {
        Vm::new(self.clone())
    }

    /// Compiles source as it stands in a file, with its `<?php`. `name` is its `__FILE__`.
    pub fn compile(&self, name: impl AsRef<[u8]>, source: impl Into<Vec<u8>>) -> Result<Script> {
        Script::new(name, source).checked(self)
    }

    /// Reads and compiles a file. The host does this, so it needs no grant.
    pub fn compile_file(&self, path: impl AsRef<Path>) -> Result<Script> {
        Script::read(path)?.checked(self)
    }

    /// An estimate of the bytes of cached scripts, classes and names.
    pub fn script_cache_used(&self) -> usize {
        self.0.image.load().bytes()
    }

    /// What its JIT has done so far.
    pub fn jit_stats(&self) -> JitStats {
        self.0.config.meter.stats()
    }

    /// Why it only interprets although the JIT was asked for, such as "this host forbids executable memory".
    pub fn jit_obstacle(&self) -> Option<&'static str> {
        self.0.config.jit.obstacle()
    }

    /// The image for a new request. One that has outgrown its budget is left to the requests that still run on it.
    pub(crate) fn image(&self) -> Result<Guard<Arc<Image>>> {
        let image = self.0.image.load();
        if !image.has_outgrown(self.0.config.script_cache_size) {
            return Ok(image);
        }
        self.0.image.compare_and_swap(&image, self.0.config.new_image()?);
        Ok(self.0.image.load())
    }
}
