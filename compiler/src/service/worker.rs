//! The actor that compiles one job at a time and installs the result.
#![allow(unsafe_code)]

use super::backend::{Backend, Code, Failure};
use super::events::region_event;
use super::{Shared, Ticket};
use crate::listing::Listing;
use crossbeam::channel::{Receiver, Sender};
use hathi_shared::feedback::Tier;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::Instant;

/// Building recurses with the nesting of loops and inlined calls.
const STACK_BYTES: usize = 16 << 20;

/// It rings `bell` when it leaves retired code for the scheduler to free.
pub fn start(
    shared: Arc<Shared>,
    worker: usize,
    mailbox: Receiver<(u64, Ticket)>,
    bell: Sender<()>,
) -> std::io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("hathi-compiler".into()).stack_size(STACK_BYTES).spawn(move || {
        let mut backend = None;
        for (id, ticket) in mailbox {
            ticket.span.in_scope(|| work(&shared, &mut backend, worker, id, &ticket));
            if shared.registry.lock().has_retired_code() {
                _ = bell.try_send(());
            }
        }
    })
}

/// Keeps this thread, and those that it starts, from preempting a script when they wake.
pub(super) fn yield_to_scripts() {
    #[cfg(target_os = "linux")]
    // SAFETY: it changes only this thread's policy, and reads only the parameter.
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
    }
}

fn work(shared: &Shared, backend: &mut Option<Backend>, worker: usize, id: u64, ticket: &Ticket) {
    let (job, started) = (&ticket.job, Instant::now());
    let site = job.region.site();
    // Code that was evicted was not wrong, so its region has no reason to speculate less.
    let replaces = shared.registry.lock().is_linked(job.region);
    let generation = site.compilations.load(Ordering::Relaxed).saturating_add(replaces.into()).max(1);
    let waited_us = (started - ticket.submitted).as_micros() as u64;
    region_event!(DEBUG, job.region, "compiling", job = id, worker, generation, waited_us);
    let compiled = catch_unwind(AssertUnwindSafe(|| {
        if id > shared.options.job_limit {
            return Err("it is past the bisect limit".into());
        }
        tracing::trace!(name: "ops", target: "hathi::jit::code", ops = %Listing(job), "ops");
        let graph = crate::build::build(job, generation, shared.options.forces_exits)?;
        let mut own = backend.take().map_or_else(Backend::new, Ok)?;
        let code = own.compile(graph)?;
        *backend = Some(own);
        shared.options.before_install.as_ref().inspect(|hook| hook(&job.region.function.to_string()));
        Ok::<_, Failure>(code)
    }));
    match compiled.unwrap_or_else(|_| Err("the compiler panicked".into())) {
        Ok(code) => {
            let (&Code { address, bytes, inlined, .. }, trace) = (&code, job.trace.is_some());
            shared.registry.lock().install(*job, code, generation);
            let compile_us = started.elapsed().as_micros() as u64;
            region_event!(
                INFO,
                job.region,
                "installed",
                job = id,
                worker,
                generation,
                trace,
                inlined,
                address,
                bytes,
                compile_us
            );
        }
        Err(reason) => {
            site.set_tier(Tier::GivenUp);
            shared.meter.count(|counts| &counts.jobs_failed);
            let compile_us = started.elapsed().as_micros() as u64;
            region_event!(WARN, job.region, "failed", job = id, worker, generation, reason = &*reason, compile_us);
        }
    }
}
