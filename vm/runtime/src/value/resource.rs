//! Resources: handles to Rust state, which is dropped when they are closed or their request ends.
#![allow(unsafe_code)]

use crate::heap::heap;
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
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

#[derive(Default)]
pub(crate) struct ResourceTable {
    live: BTreeMap<u32, NonNull<Header>>,
    last_id: u32,
}

impl ResourceTable {
    pub fn close_all() {
        Resource::all().iter().rev().for_each(Resource::close);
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

    /// The live ones, oldest first.
    pub fn all() -> Vec<Self> {
        heap().resources.live.values().map(|&header| Self::clone(&std::mem::ManuallyDrop::new(Self(header)))).collect()
    }

    pub(super) unsafe fn free(header: *mut Header) {
        // SAFETY: nobody else has the block.
        unsafe {
            let contents = header.read();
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
