//! The table of live objects. Ids are reused newest first, as PHP's are.
#![allow(unsafe_code)]

use super::Heap;
use hathi_shared::layout::ObjectHeader;

const ID_BATCH: usize = 256;

impl Heap {
    #[inline(always)]
    pub fn register(&mut self, object: *mut ObjectHeader) -> u32 {
        if self.state.free_id == 0 {
            self.add_ids();
        }
        let id = self.state.free_id;
        // SAFETY: a free id lies inside the table.
        self.state.free_id = unsafe { self.state.objects.add(id as usize).replace(object as usize) >> 1 } as u32;
        id
    }

    /// # Safety
    /// `id` is in use.
    #[inline(always)]
    pub unsafe fn unregister(&mut self, id: u32) {
        // SAFETY: an id in use lies inside the table.
        unsafe { self.state.objects.add(id as usize).write((self.state.free_id as usize) << 1 | 1) };
        self.state.free_id = id;
    }

    /// Runs only when every id is in use, which makes it the free place to notice that objects pile up.
    #[cold]
    fn add_ids(&mut self) {
        if self.ids.is_empty() {
            self.ids.push(1);
        }
        let first = self.ids.len();
        self.ids.extend((first + 1..first + ID_BATCH).chain([0]).map(|next| next << 1 | 1));
        self.state.objects = self.ids.as_mut_ptr();
        self.state.free_id = first as u32;
        if first > self.collection.at_objects {
            self.request_collection();
        }
    }

    /// One more than the highest id so far.
    pub fn id_limit(&self) -> usize {
        self.ids.len()
    }

    pub fn object(&self, id: usize) -> Option<*mut ObjectHeader> {
        self.ids.get(id).filter(|&&entry| entry & 1 == 0).map(|&entry| entry as *mut ObjectHeader)
    }
}
