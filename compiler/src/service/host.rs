//! Whether this host can run native code at all.
#![allow(unsafe_code)]

use std::sync::LazyLock;

/// Why scripts can only be interpreted here, as a clause.
pub fn obstacle() -> Option<&'static str> {
    static OBSTACLE: LazyLock<Option<&str>> = LazyLock::new(|| {
        if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
            return Some("it compiles only for x86-64 and arm64");
        }
        forbids_executable_memory().then_some("this host forbids executable memory")
    });
    *OBSTACLE
}

/// Tries what installing code does: a writable page becomes executable.
fn forbids_executable_memory() -> bool {
    let (writable, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: only a fresh mapping is changed, and nothing runs in it.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), 1, writable, flags, -1, 0);
        if page == libc::MAP_FAILED {
            return false;
        }
        let is_refused = libc::mprotect(page, 1, libc::PROT_READ | libc::PROT_EXEC) != 0;
        libc::munmap(page, 1);
        is_refused
    }
}
