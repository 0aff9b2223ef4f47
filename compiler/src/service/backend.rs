//! Machine code from a graph, by Cranelift. Each region gets a module of its own, since only whole modules are freed.
#![allow(unsafe_code)]

use super::pages::{PAGE_BYTES, Staggered};
use crate::ir::{Graph, Snapshots};
use crate::lower::lower;
use cranelift_codegen::Context;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use hathi_shared::snapshot::{SavedFrame, Snapshot};

/// A prime past the lines of a page, so that regions take turns at every spare line.
const STAGGER_STEP: usize = 83;
const SNAPSHOT_BYTES: usize = size_of::<Snapshot>() + size_of::<SavedFrame>();

/// Why a job failed.
pub type Failure = std::borrow::Cow<'static, str>;

fn describe(error: impl std::fmt::Debug) -> Failure {
    format!("{error:?}").into()
}

/// One region's native code, which is executable and never again writable. Dropping it frees that memory.
pub struct Code {
    pub address: usize,
    pub bytes: usize,
    /// What it counts for in the budget: whole pages, and an estimate for its snapshots.
    pub footprint: usize,
    /// How many calls it has inlined.
    pub inlined: usize,
    module: Option<JITModule>,
    _snapshots: Snapshots,
}

impl Drop for Code {
    fn drop(&mut self) {
        if cfg!(feature = "checks") && self.address != 0 {
            // The addresses stay taken, so a jump into freed code faults, and never lands in newer code.
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            let skipped = self.address % PAGE_BYTES;
            // SAFETY: the code has these pages to itself, and a module that is only dropped leaves them mapped.
            unsafe {
                libc::mmap((self.address - skipped) as *mut _, skipped + self.bytes, libc::PROT_NONE, flags, -1, 0)
            };
            return;
        }
        // SAFETY: the registry drops code only when no VM can be running it.
        self.module.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

pub struct Backend {
    isa: OwnedTargetIsa,
    context: Context,
    builder_context: FunctionBuilderContext,
    stagger: usize,
}

impl Backend {
    pub fn new() -> Result<Self, Failure> {
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        let settings = [
            ("opt_level", "speed"),
            ("enable_verifier", verifies),
            ("use_colocated_libcalls", "false"),
            ("is_pic", "false"),
            ("unwind_info", "false"),
            // The builder has forwarded the loads that may be, and knows more about aliasing.
            ("enable_alias_analysis", "false"),
        ];
        settings.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(describe)?;
        let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(describe)?;
        Ok(Self { isa, context: Context::new(), builder_context: FunctionBuilderContext::new(), stagger: 0 })
    }

    pub fn compile(&mut self, graph: Graph) -> Result<Code, Failure> {
        self.context.clear();
        lower(&graph, &*self.isa, &mut self.context.func, &mut self.builder_context);
        let dumps = tracing::enabled!(target: "hathi::jit::code", tracing::Level::TRACE);
        self.context.set_disasm(dumps);
        let footprint = (graph.exits.len() + graph.calls.len()) * SNAPSHOT_BYTES;
        let (inlined, snapshots) = (graph.inlined_calls.len(), graph.into_snapshots());
        let mut code = Code { address: 0, bytes: 0, footprint, inlined, module: None, _snapshots: snapshots };
        let mut builder = JITBuilder::with_isa(self.isa.clone(), default_libcall_names());
        self.stagger = self.stagger.wrapping_add(STAGGER_STEP);
        builder.memory_provider(Box::new(Staggered::new(self.stagger)));
        let module = code.module.insert(JITModule::new(builder));
        let id = module.declare_anonymous_function(&self.context.func.signature).map_err(describe)?;
        module.define_function(id, &mut self.context).map_err(describe)?;
        // On arm64, a core may fetch stale instructions until the writer has cleaned the data cache and invalidated the
        // instruction caches for those addresses, and the core itself has passed a context synchronisation event. An
        // acquiring load of the address is none. This call does both before the address is published: the cache
        // maintenance, then a `membarrier` that makes every thread of the process synchronise its core. That also
        // covers addresses that earlier code had. On x86-64, fetching is coherent with the change of protection.
        module.finalize_definitions().map_err(describe)?;
        code.address = module.get_finalized_function(id) as usize;
        code.bytes = self.context.compiled_code().map_or(0, |compiled| compiled.code_buffer().len());
        code.footprint += code.bytes.next_multiple_of(PAGE_BYTES);
        if let Some(assembly) = self.context.compiled_code().and_then(|compiled| compiled.vcode.as_deref()) {
            tracing::trace!(name: "code", target: "hathi::jit::code", ssa = %self.context.func, %assembly, "code");
        }
        Ok(code)
    }
}
