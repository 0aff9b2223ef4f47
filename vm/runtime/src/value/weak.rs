//! Telling weak references and weak maps that an object is gone.

use super::Object;
use crate::heap::heap;
use hathi_shared::layout::ObjectFlags;
use std::rc::{Rc, Weak};

pub trait WeakObserver {
    /// The object with this id is being freed. No PHP may run.
    fn forget(&self, id: u32);
}

#[derive(Default)]
pub(crate) struct WeakTable(foldhash::HashMap<u32, Vec<Weak<dyn WeakObserver>>>);

impl Object {
    pub fn observe(&self, observer: &Rc<impl WeakObserver + 'static>) {
        self.set_flags(self.flags() | ObjectFlags::WEAKLY_HELD);
        let observer: Weak<dyn WeakObserver> = Rc::<_>::downgrade(observer) as _;
        let observers = heap().weak.0.entry(self.id()).or_default();
        observers.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&observer));
        observers.push(observer);
    }

    #[cold]
    pub(super) fn notify_observers(&self) {
        self.set_flags(self.flags() - ObjectFlags::WEAKLY_HELD);
        let observers = heap().weak.0.remove(&self.id()).unwrap_or_default();
        observers.iter().filter_map(Weak::upgrade).for_each(|observer| observer.forget(self.id()));
    }
}
