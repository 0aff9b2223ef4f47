//! The actor that compiles one job at a time and installs the result.
#![allow(unsafe_code)]

use super::backend::Backend;
use super::events::region_event;
use super::registry::Registry;
use super::{Options, Ticket};
use crossbeam::channel::Receiver;
use hathi_shared::feedback::{Site, Tier};
use hathi_shared::job::Job;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::Instant;

/// Building recurses with the nesting of loops and inlined calls.
const STACK_BYTES: usize = 16 << 20;

pub fn start(
    options: Options,
    registry: Arc<Registry>,
    mailbox: Receiver<(u64, Ticket)>,
) -> std::io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("hathi-compiler".into()).stack_size(STACK_BYTES).spawn(move || {
        let mut backend = None;
        for (id, ticket) in mailbox {
            work(&options, &registry, &mut backend, id, &ticket);
        }
    })
}

/// Keeps this thread, and those that it starts, from preempting a script when they wake.
pub fn yield_to_scripts() {
    #[cfg(target_os = "linux")]
    // SAFETY: it changes only this thread's policy, and reads only the parameter.
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
    }
}

fn work(options: &Options, registry: &Registry, backend: &mut Option<Backend>, id: u64, ticket: &Ticket) {
    let (job, started) = (&ticket.job, Instant::now());
    let site = job.region.site();
    let generation = site.compilations.load(Ordering::Relaxed).saturating_add(1);
    let waited_us = (started - ticket.submitted).as_micros() as u64;
    region_event!(DEBUG, job.region, "compiling", job = id, generation, waited_us);
    let compiled = catch_unwind(AssertUnwindSafe(|| {
        let graph = crate::build::build(job, generation, options.forces_exits)?;
        let mut own = backend.take().map_or_else(Backend::new, Ok)?;
        own.compile(graph).inspect(|_| *backend = Some(own))
    }));
    match compiled.unwrap_or_else(|_| Err("the compiler panicked".into())) {
        Ok(code) => {
            let (address, bytes) = (code.address, code.bytes);
            registry.add(job.region, code);
            install(job, site, generation, address);
            let compile_us = started.elapsed().as_micros() as u64;
            region_event!(INFO, job.region, "installed", job = id, generation, address, bytes, compile_us);
        }
        Err(reason) => {
            site.set_tier(Tier::GivenUp);
            registry.meter.count(|counts| &counts.jobs_failed);
            region_event!(WARN, job.region, "failed", job = id, generation, reason = &*reason);
        }
    }
}

/// The code is executable and flushed by now. Only the job that holds the site's `Queued` gets here, so older code
/// never replaces newer.
fn install(job: &Job, site: &Site, generation: u8, address: usize) {
    let function = job.region.function;
    site.compilations.store(generation, Ordering::Relaxed);
    if job.region.is_function_entry() {
        function.entry.store(address, Ordering::Release);
    } else if let Some(body) = function.body.get() {
        let instr = &body.instrs[job.region.label as usize];
        instr.native.store(address, Ordering::Release);
        instr.handler.store(job.runtime.enter_native, Ordering::Release);
    }
    site.set_tier(Tier::Native);
}
