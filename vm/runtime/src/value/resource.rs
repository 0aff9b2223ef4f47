//! Resources: handles to Rust state, which is dropped when they are closed or their request ends.
#![allow(unsafe_code)]

use crate::heap::heap;
use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ptr::NonNull;
use std::rc::Rc;

#[repr(C)]
pub(super) struct Header {
    refcount: i32,
    id: u32,
    kind: &'static str,
    state: RefCell<Option<Rc<dyn Any>>>,
}

#[repr(transparent)]
pub struct Resource(pub(super) NonNull<Header>);

type Farewell = Box<dyn FnOnce(&mut crate::Vm) -> crate::Res<()>>;

#[derive(Default)]
pub(crate) struct ResourceTable {
    live: BTreeMap<u32, NonNull<Header>>,
    last_id: u32,
    /// What is left to do for those that were dropped.
    pub farewells: VecDeque<Farewell>,
}

impl ResourceTable {
    pub fn close_all() {
        Resource::all().iter().rev().for_each(Resource::close);
        while let Some(farewell) = heap().resources.farewells.pop_front() {
            drop(farewell);
        }
    }
}

impl Resource {
    /// `kind` is what `get_resource_type()` says.
    pub fn new(kind: &'static str, state: Rc<dyn Any>) -> Self {
        let header = heap().allocate(size_of::<Header>()).cast::<Header>();
        let table = &mut heap().resources;
        table.last_id += 1;
        // SAFETY: the block is fresh and holds a header.
        let header = unsafe {
            header.write(Header { refcount: 1, id: table.last_id, kind, state: RefCell::new(Some(state)) });
            NonNull::new_unchecked(header)
        };
        table.live.insert(table.last_id, header);
        Self(header)
    }

    pub fn with_id(id: i64) -> Option<Self> {
        let header = *heap().resources.live.get(&id.try_into().ok()?)?;
        Some(Self::clone(&std::mem::ManuallyDrop::new(Self(header))))
    }

    /// For a state's `drop`, which cannot run PHP: `work` runs when destructors next do.
    pub fn defer(work: Farewell) {
        heap().resources.farewells.push_back(work);
        heap().interrupt();
    }

    /// The live ones, oldest first.
    pub fn all() -> Vec<Self> {
        heap().resources.live.values().map(|&header| Self::clone(&std::mem::ManuallyDrop::new(Self(header)))).collect()
    }

    pub(super) unsafe fn free(header: *mut Header) {
        // SAFETY: nobody else has the block.
        unsafe {
            let contents = header.read();
            heap().has_met_world = true;
            heap().resources.live.remove(&contents.id);
            heap().free(header.cast(), size_of::<Header>());
        }
    }

    fn header(&self) -> &Header {
        // SAFETY: we own a count.
        unsafe { self.0.as_ref() }
    }

    pub fn id(&self) -> i64 {
        self.header().id.into()
    }

    /// `None` once closed.
    pub fn kind(&self) -> Option<&'static str> {
        self.header().state.borrow().as_ref().map(|_| self.header().kind)
    }

    /// `None` if it is closed or of another type.
    pub fn state<T: Any>(&self) -> Option<Rc<T>> {
        self.header().state.borrow().clone()?.downcast().ok()
    }

    pub fn close(&self) {
        drop(self.header().state.take());
    }
}
