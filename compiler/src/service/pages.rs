//! Where a region's code lies in its pages.
#![allow(unsafe_code)]

use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider, SystemMemoryProvider};
use cranelift_module::ModuleResult;

pub const PAGE_BYTES: usize = 4096;
const CACHE_LINE: usize = 64;

/// Moves code into the room that its last page has to spare. If every region began a page, all their entries would compete
/// for the same few sets of the instruction cache.
pub struct Staggered {
    pages: SystemMemoryProvider,
    /// How many lines to skip, modulo those that are spare.
    lines: usize,
}

impl Staggered {
    pub fn new(lines: usize) -> Self {
        Self { pages: SystemMemoryProvider::new(), lines }
    }
}

impl JITMemoryProvider for Staggered {
    fn allocate(&mut self, size: usize, align: u64, kind: JITMemoryKind) -> std::io::Result<*mut u8> {
        let (spare, step) = (size.next_multiple_of(PAGE_BYTES) - size, CACHE_LINE.max(align as usize));
        let skipped = self.lines % (spare / step + 1) * step;
        Ok(self.pages.allocate(skipped + size, align, kind)?.wrapping_add(skipped))
    }

    unsafe fn free_memory(&mut self) {
        // SAFETY: as the caller promises.
        unsafe { self.pages.free_memory() }
    }

    fn finalize(&mut self, branch_protection: BranchProtection) -> ModuleResult<()> {
        self.pages.finalize(branch_protection)
    }
}
