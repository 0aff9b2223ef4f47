//! Where threads spend CPU time. The profiling timer signals a running thread, which notes its instruction's address.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The addresses yet to be drained. The handler fills a slot and `drain` zeroes it. Relaxed: slots stand alone.
static RING: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

thread_local! {
    /// Constant and without a destructor, so a signal handler may read it.
    static IS_IGNORED: Cell<bool> = const { Cell::new(false) };
}

/// Leaves out a thread that compiles or reports.
pub fn ignore_this_thread() {
    IS_IGNORED.set(true);
}

pub fn drain(take: impl FnMut(u64)) {
    RING.iter().filter(|slot| slot.load(Relaxed) != 0).map(|slot| slot.swap(0, Relaxed)).for_each(take);
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn start() -> std::io::Result<()> {
    extern "C" fn note(_: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
        static TAKEN: AtomicU64 = AtomicU64::new(0);
        // SAFETY: the kernel passes the interrupted context to a handler that has `SA_SIGINFO`.
        let registers = unsafe { &(*context).uc_mcontext };
        #[cfg(target_arch = "x86_64")]
        let address = registers.gregs[libc::REG_RIP as usize] as u64;
        #[cfg(target_arch = "aarch64")]
        let address = registers.pc;
        if !IS_IGNORED.get() {
            RING[TAKEN.fetch_add(1, Relaxed) as usize % RING.len()].store(address, Relaxed);
        }
    }

    let period = libc::timeval { tv_sec: 0, tv_usec: 10_000 };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: zeroes are a valid `sigaction`, the calls only read their arguments, and the handler touches only atomics
    // and a constant thread-local.
    let has_failed = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = note as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGPROF, &action, std::ptr::null_mut()) != 0
            || libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) != 0
    };
    if has_failed { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}

/// There are no samples here, so reports give no share of time.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn start() -> std::io::Result<()> {
    Ok(())
}
