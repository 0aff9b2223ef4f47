//! Each VM's allocator: free lists by size class, dropped whole when a request ends.
//!
//! Allocation never fails. Crossing the memory limit interrupts the VM, which then ends the request. Values reach the
//! heap through a thread-local pointer, so they must be dropped while their own VM is the current one.
#![allow(unsafe_code)]

mod charge;
pub(crate) mod checks;
pub(crate) mod collect;
mod interrupt;
mod objects;

pub use charge::Charge;
pub use interrupt::{Interrupter, Stop};

use crate::{Object, Value, Vm};
use hathi_shared::abi::{CACHE_OFFSET, CACHE_SLOTS, CacheEntry, FINE_SIZE_LIMIT, SIZE_CLASSES, VmState};
use hathi_shared::layout::RefCell;
use std::alloc::{Layout, handle_alloc_error};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicUsize};

const SMALL_LIMIT: usize = 4096;
const CHUNK: Layout = layout(256 << 10);
const MAPPING: usize = CACHE_OFFSET + CACHE_SLOTS * size_of::<CacheEntry>();
/// Reference cells have a class to themselves, so that the cycle collector can list them.
pub(crate) const REF_CLASS: usize = 0;
pub(crate) const RUN_BYTES: usize = 4096;
const FIRST_COLLECTION_BYTES: usize = 32 << 20;

const fn layout(size: usize) -> Layout {
    match Layout::from_size_align(size, 16) {
        Ok(layout) => layout,
        Err(_) => panic!("sizes are bounded by 32-bit lengths"),
    }
}

thread_local! {
    static CURRENT: Cell<*mut Heap> = const { Cell::new(null_mut()) };
}

/// Heads a block that is too big for a size class.
#[repr(C)]
struct Large {
    index: usize,
    size: usize,
}

/// Lies at the start of a mapping that also holds the VM's run-time cache.
#[repr(C)]
pub(crate) struct Heap {
    pub state: VmState,
    pub vm: *mut Vm,
    pub limit: usize,
    /// The size of the allocation that crossed the limit.
    pub exhausted_by: Option<usize>,
    pub peak: usize,
    /// Objects whose destructors are due, in order.
    pub doomed: Vec<Object>,
    pub release_depth: u32,
    /// The script may have changed a file, or heard of a change, since the last look at the watch on included files.
    pub has_met_world: bool,
    /// Values whose release was put off, to bound recursion.
    pub put_off: Vec<Value>,
    pub collection: collect::Schedule,
    pub weak: crate::value::WeakTable,
    pub resources: crate::value::ResourceTable,
    pub bookmarks: crate::value::BookmarkTable,
    pub ref_runs: Vec<*mut RefCell>,
    ids: Vec<usize>,
    chunks: Vec<*mut u8>,
    chunk_used: usize,
    large: Vec<*mut Large>,
    quarantine: checks::Quarantine,
}

const _: () = assert!(size_of::<Heap>() <= CACHE_OFFSET);

/// The current VM's heap. The borrow must end before anything else allocates or frees.
#[inline(always)]
pub(crate) fn heap() -> &'static mut Heap {
    // SAFETY: values exist only while their VM is current, and no caller keeps the borrow.
    unsafe { &mut *CURRENT.get() }
}

/// Makes `heap` the current one and returns the one before.
pub(crate) fn make_current(heap: *mut Heap) -> *mut Heap {
    CURRENT.replace(heap)
}

#[inline(always)]
fn class_of(size: usize) -> usize {
    if size <= FINE_SIZE_LIMIT {
        return size.div_ceil(16);
    }
    // Four classes for each doubling.
    let shift = (size - 1).ilog2() as usize - 2;
    ((size - 1) >> shift) + 4 * shift + 1
}

#[inline(always)]
fn size_of_class(class: usize) -> usize {
    match class {
        REF_CLASS => size_of::<RefCell>(),
        1..=32 => class * 16,
        _ => ((class - 33) % 4 + 5) << ((class - 33) / 4 + 7),
    }
}

/// The bytes that a request for `size` really gets.
#[inline(always)]
pub(crate) fn usable_size(size: usize) -> usize {
    if size <= SMALL_LIMIT { size_of_class(class_of(size)) } else { size }
}

impl Heap {
    pub fn map() -> *mut Self {
        let (protection, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
        // SAFETY: a fresh anonymous mapping, large enough for a heap.
        unsafe {
            let mapping = libc::mmap(null_mut(), MAPPING, protection, flags, -1, 0);
            if mapping == libc::MAP_FAILED {
                handle_alloc_error(layout(MAPPING));
            }
            mapping.cast::<Self>().write(Self::empty());
            mapping.cast()
        }
    }

    /// # Safety
    /// `heap` came from [`Self::map`], was cleared, and is not used again.
    pub unsafe fn unmap(heap: *mut Self) {
        // SAFETY: as the caller promises.
        unsafe {
            (*heap).free_chunks(0);
            heap.drop_in_place();
            libc::munmap(heap.cast(), MAPPING);
        }
    }

    fn empty() -> Self {
        Self {
            state: VmState {
                stack_limit: AtomicUsize::new(0),
                interrupt: AtomicBool::new(false),
                has_class_aliases: false,
                has_destructors: false,
                has_disabled_functions: false,
                skips_assertions: false,
                free_id: 0,
                spare_count: 0,
                objects: null_mut(),
                used: 0,
                free: [null_mut(); SIZE_CLASSES],
            },
            vm: null_mut(),
            limit: usize::MAX,
            exhausted_by: None,
            peak: 0,
            doomed: Vec::new(),
            release_depth: 0,
            has_met_world: true,
            put_off: Vec::new(),
            collection: collect::Schedule::new(FIRST_COLLECTION_BYTES),
            weak: Default::default(),
            resources: Default::default(),
            bookmarks: Default::default(),
            ref_runs: Vec::new(),
            ids: Vec::new(),
            chunks: Vec::new(),
            chunk_used: 0,
            large: Vec::new(),
            quarantine: Default::default(),
        }
    }

    /// Frees every value at once, after finalising those that own something outside the heap.
    ///
    /// # Safety
    /// This heap is current, and none of its values is used again.
    pub unsafe fn clear() {
        collect::finalize_all();
        if checks::ENABLED {
            checks::audit();
        }
        let heap = heap();
        for block in heap.large.drain(..) {
            // SAFETY: `allocate_large` made the block with this layout.
            unsafe { std::alloc::dealloc(block.cast(), layout((*block).size + size_of::<Large>())) };
        }
        heap.free_chunks(1);
        let chunks = std::mem::take(&mut heap.chunks);
        *heap = Self { vm: heap.vm, chunks, ..Self::empty() };
    }

    fn free_chunks(&mut self, keep: usize) {
        for chunk in self.chunks.drain(keep.min(self.chunks.len())..) {
            // SAFETY: `refill` made the chunk with this layout.
            unsafe { std::alloc::dealloc(chunk, CHUNK) };
        }
    }

    /// The bytes taken from the system.
    pub fn footprint(&self) -> usize {
        // SAFETY: the list holds live blocks.
        self.chunks.len() * CHUNK.size() + self.large.iter().map(|&block| unsafe { (*block).size }).sum::<usize>()
    }

    #[inline(always)]
    pub fn allocate(&mut self, size: usize) -> *mut u8 {
        if size <= SMALL_LIMIT { self.allocate_class(class_of(size)) } else { self.allocate_large(size) }
    }

    #[inline(always)]
    pub fn allocate_class(&mut self, class: usize) -> *mut u8 {
        self.state.used += size_of_class(class);
        let mut block = self.state.free[class];
        if block.is_null() {
            block = self.refill(class);
        }
        // SAFETY: a free block starts with the address of the next.
        self.state.free[class] = unsafe { block.cast::<*mut u8>().read() };
        block
    }

    /// # Safety
    /// `block` came from this heap for a request of the same usable size, and is not used again.
    #[inline(always)]
    pub unsafe fn free(&mut self, block: *mut u8, size: usize) {
        // SAFETY: as the caller promises.
        unsafe { if size <= SMALL_LIMIT { self.free_class(block, class_of(size)) } else { self.free_large(block) } }
    }

    /// # Safety
    /// As for [`Self::free`].
    #[inline(always)]
    pub unsafe fn free_class(&mut self, block: *mut u8, class: usize) {
        self.state.used -= size_of_class(class);
        let reusable = if checks::ENABLED {
            // SAFETY: as the caller promises.
            unsafe { self.quarantine.exchange(block, class) }
        } else {
            Some((block, class))
        };
        let Some((block, class)) = reusable else { return };
        // SAFETY: the block is ours and at least 16 bytes long.
        unsafe { block.cast::<*mut u8>().write(self.state.free[class]) };
        self.state.free[class] = block;
    }

    /// Resizes a block, keeping its first `keep` bytes.
    ///
    /// # Safety
    /// As for [`Self::free`]; `keep` exceeds neither size.
    pub unsafe fn reallocate(&mut self, block: *mut u8, old: usize, new: usize, keep: usize) -> *mut u8 {
        // SAFETY: as the caller promises; a large block has its head just before it.
        unsafe {
            if old > SMALL_LIMIT && new > SMALL_LIMIT {
                let head = block.cast::<Large>().sub(1);
                let total = new + size_of::<Large>();
                let moved = std::alloc::realloc(head.cast(), layout(old + size_of::<Large>()), total).cast::<Large>();
                if moved.is_null() {
                    handle_alloc_error(layout(total));
                }
                (*moved).size = new;
                self.large[(*moved).index] = moved;
                self.state.used = self.state.used - old + new;
                self.note_growth(new);
                return moved.add(1).cast();
            }
            let moved = self.allocate(new);
            moved.copy_from_nonoverlapping(block, keep);
            self.free(block, old);
            moved
        }
    }

    #[cold]
    fn refill(&mut self, class: usize) -> *mut u8 {
        let size = size_of_class(class);
        let count = (RUN_BYTES / size).max(4);
        if self.chunks.is_empty() || self.chunk_used + count * size > CHUNK.size() {
            self.chunks.push(allocate_or_abort(CHUNK));
            self.chunk_used = 0;
        }
        let run = self.chunks[self.chunks.len() - 1].wrapping_add(self.chunk_used);
        self.chunk_used += count * size;
        // SAFETY: the run is an unused part of a chunk.
        unsafe {
            if class == REF_CLASS {
                run.write_bytes(0, count * size);
                self.ref_runs.push(run.cast());
            }
            for index in 0..count {
                let next = if index + 1 < count { run.add((index + 1) * size) } else { null_mut() };
                run.add(index * size).cast::<*mut u8>().write(next);
            }
        }
        self.note_growth(count * size);
        run
    }

    #[inline(never)]
    fn allocate_large(&mut self, size: usize) -> *mut u8 {
        let head = allocate_or_abort(layout(size + size_of::<Large>())).cast::<Large>();
        // SAFETY: the block is fresh and has room for its head.
        unsafe { head.write(Large { index: self.large.len(), size }) };
        self.large.push(head);
        self.state.used += size;
        self.note_growth(size);
        head.wrapping_add(1).cast()
    }

    #[inline(never)]
    unsafe fn free_large(&mut self, block: *mut u8) {
        // SAFETY: a large block has its head just before it, and the list holds live blocks.
        unsafe {
            let head = block.cast::<Large>().sub(1);
            let Large { index, size } = head.read();
            self.large.swap_remove(index);
            if let Some(&moved) = self.large.get(index) {
                (*moved).index = index;
            }
            self.state.used -= size;
            if checks::ENABLED {
                checks::poison(block, size);
            }
            std::alloc::dealloc(head.cast(), layout(size + size_of::<Large>()));
        }
    }

    fn note_growth(&mut self, size: usize) {
        self.peak = self.peak.max(self.state.used);
        if self.state.used > self.limit {
            self.exhaust(size);
        } else if self.state.used > self.collection.at_bytes {
            self.request_collection();
        }
    }

    /// Has the VM end the request for want of `size` bytes.
    pub fn exhaust(&mut self, size: usize) {
        self.exhausted_by.get_or_insert(size);
        self.interrupt();
    }
}

fn allocate_or_abort(layout: Layout) -> *mut u8 {
    // SAFETY: no layout here is empty.
    let block = unsafe { std::alloc::alloc(layout) };
    if block.is_null() { handle_alloc_error(layout) } else { block }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_size_gets_the_tightest_class() {
        for size in 1..=SMALL_LIMIT {
            let class = class_of(size);
            assert!(class < SIZE_CLASSES && size_of_class(class) >= size, "{size}");
            assert!(class == 1 || size_of_class(class - 1) < size, "{size}");
        }
    }
}
