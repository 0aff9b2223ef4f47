//! One value of each type, found in a few instructions: built-ins ask for their state on every call.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::hash::BuildHasher;

const SHORTCUTS: usize = 32;

#[derive(Default)]
pub(super) struct TypeMap {
    values: Vec<(TypeId, Box<dyn Any>)>,
    /// By a hash of the type, which is known when compiling: where its value was last found.
    shortcuts: [u8; SHORTCUTS],
}

impl TypeMap {
    #[inline(always)]
    pub fn get<T: Any + Default>(&mut self) -> &mut T {
        let id = TypeId::of::<T>();
        let shortcut = foldhash::fast::FixedState::default().hash_one(id) as usize % SHORTCUTS;
        let mut index = usize::from(self.shortcuts[shortcut]);
        if self.values.get(index).is_none_or(|entry| entry.0 != id) {
            index = self.find(id, || Box::<T>::default());
            self.shortcuts[shortcut] = index as u8;
        }
        // SAFETY: the entry is that of this type.
        unsafe { &mut *std::ptr::from_mut::<dyn Any>(&mut *self.values[index].1).cast() }
    }

    #[cold]
    fn find(&mut self, id: TypeId, make: fn() -> Box<dyn Any>) -> usize {
        self.values.iter().position(|entry| entry.0 == id).unwrap_or_else(|| {
            self.values.push((id, make()));
            self.values.len() - 1
        })
    }
}
