//! What a thread keeps from one request to the next, and the start and end of each request.
#![allow(unsafe_code)]

use super::members::{MemberCache, SiteCache};
use super::{Names, Output, Stack, TypeMap, Vm};
use crate::heap::{Heap, make_current};
use crate::{Image, Interrupter, Value};
use hathi_shared::abi::CacheEntry;
use hathi_shared::swap::Reader;
use hathi_shared::{CacheSlot, Function, Property};
use std::io::Write;
use std::sync::{Arc, Weak};

/// Machine stack that stays free below native code, for the runtime.
pub(crate) const STACK_RESERVE: usize = 192 << 10;

/// A heap and a run-time cache, tied to one [`Image`].
pub struct Machine {
    /// Only a running request keeps the image alive.
    image: Weak<Image>,
    heap: *mut Heap,
    /// The cache slots to clear when the request ends. Hot counters are not among them.
    pub(super) touched: Vec<CacheSlot>,
    pub(super) persistent: TypeMap,
    pub(super) methods: MemberCache<&'static Function>,
    pub(super) properties: MemberCache<&'static Property>,
    pub(super) sites: SiteCache,
    /// Of the last request.
    name_counts: [usize; 3],
    pub(super) interrupter: Interrupter,
    pub(crate) reader: Option<Arc<Reader>>,
    /// No allocation above this can succeed, whatever the memory limit.
    pub(super) largest_block: usize,
}

impl Machine {
    pub fn new(image: &Arc<Image>) -> Self {
        let heap = Heap::map();
        // SAFETY: `sysconf` only reads.
        let memory = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES).saturating_mul(libc::sysconf(libc::_SC_PAGESIZE)) };
        let interrupter = Interrupter::new(heap);
        let reader = image.jit.as_ref().map(|jit| {
            let interrupter = interrupter.clone();
            jit.service.readers().add(Box::new(move || interrupter.nudge()))
        });
        Self {
            image: Arc::downgrade(image),
            heap,
            touched: Vec::new(),
            persistent: TypeMap::default(),
            methods: MemberCache::new(),
            properties: MemberCache::new(),
            sites: SiteCache::new(),
            name_counts: [0; 3],
            interrupter,
            reader,
            largest_block: usize::try_from(memory).unwrap_or(usize::MAX).min(1 << 34),
        }
    }

    pub fn is_for(&self, image: &Arc<Image>) -> bool {
        self.image.as_ptr() == Arc::as_ptr(image)
    }

    pub fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    /// Runs one request, and gives the machine back with the result. The request ends with [`Vm::finish`], and no
    /// value may outlive it. The caller must hold the image.
    pub fn request<R>(self, sink: &mut dyn Write, log: &mut dyn Write, work: impl FnOnce(&mut Vm) -> R) -> (Self, R) {
        let (heap, held_image) = (self.heap, self.image.upgrade().expect("the caller holds the image"));
        let outer = make_current(heap);
        self.interrupter.reset();
        self.reader.as_deref().inspect(|reader| reader.start_request());
        // SAFETY: the VM is gone before this function returns, and so before the image or the writers are.
        let (image, [sink, log]) = unsafe {
            (&*Arc::as_ptr(&held_image), std::mem::transmute::<[&mut dyn Write; 2], [&mut dyn Write; 2]>([sink, log]))
        };
        let mut vm = Vm {
            state: heap.cast(),
            frame: std::ptr::null_mut(),
            stack: Stack::default(),
            stack_floor: 0,
            machine_stack: 0..0,
            probing: false,
            heat_mask: crate::jit::Jit::heat_mask(image.jit.as_ref()),
            result: Value::UNDEF,
            pending: Default::default(),
            image,
            names: Names::with_room(self.name_counts),
            errors: Default::default(),
            settings: Default::default(),
            output: Output::new(sink, log),
            exit_status: 0,
            variables: Default::default(),
            lifecycle: Default::default(),
            surroundings: Default::default(),
            locals: TypeMap::default(),
            machine: self,
        };
        // SAFETY: the heap is ours, and the VM stays in place until the request ends.
        unsafe { (*heap).vm = &raw mut vm };
        let here = std::ptr::from_ref(&vm) as usize;
        vm.machine_stack = here..here;
        vm.set_stack_floor(here.saturating_sub(stacker::remaining_stack().unwrap_or(1 << 20)) + STACK_RESERVE);
        vm.set_memory_limit(128 << 20);
        let result = work(&mut vm);

        // What the VM still holds goes with the heap, and nothing may ask for a destructor any more.
        vm.disable_destructors();
        crate::Object::for_each_live(|object| crate::classes::fiber::abandon(&mut vm, &object));
        vm.machine.name_counts = vm.names.counts();
        let mut machine = { vm }.machine;
        // SAFETY: the VM and its values are gone, and the slots lie inside the cache.
        unsafe {
            Heap::clear();
            for slot in machine.touched.drain(..) {
                heap.byte_add(slot.offset()).cast::<CacheEntry>().write(CacheEntry::default());
            }
        }
        machine.reader.as_deref().inspect(|reader| reader.end_request());
        make_current(outer);
        (machine, result)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.interrupter.disconnect();
        // SAFETY: each request clears the heap, and nothing else refers to it now.
        unsafe { Heap::unmap(self.heap) };
    }
}
