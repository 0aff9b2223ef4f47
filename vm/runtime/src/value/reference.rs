//! PHP references.
#![allow(unsafe_code)]

use super::{Array, Value};
use crate::heap::{REF_CLASS, heap};
use hathi_shared::Property;
use hathi_shared::layout::RefCell;
use std::ptr::{NonNull, null_mut};

type Holders = Vec<&'static Property>;

/// A shared variable. It never holds another reference, nor `Undef`.
#[repr(transparent)]
pub struct Ref(pub(super) NonNull<RefCell>);

impl Ref {
    #[inline(always)]
    pub fn new(value: Value) -> Self {
        let value = if value.is_undef() { Value::NULL } else { value.into_plain() };
        let cell = heap().allocate_class(REF_CLASS).cast::<RefCell>();
        // SAFETY: the block is fresh and holds a cell.
        unsafe {
            cell.write(RefCell { refcount: 1, mark: 0, typed_by: null_mut(), value: value.into_raw() });
            Self(NonNull::new_unchecked(cell))
        }
    }

    pub(super) unsafe fn free(cell: *mut RefCell) {
        // SAFETY: nobody else has the cell. The `Undef` left in it tells the cycle collector that it is free.
        unsafe {
            let this = std::mem::ManuallyDrop::new(Self(NonNull::new_unchecked(cell)));
            this.forget_types();
            let value = (*this.slot()).take();
            heap().free_class(cell.cast(), REF_CLASS);
            drop(value);
        }
    }

    #[inline(always)]
    pub(crate) fn slot(&self) -> *mut Value {
        // SAFETY: we own a count.
        unsafe { (&raw mut (*self.0.as_ptr()).value).cast() }
    }

    /// The borrow must end before PHP can run or the reference is written.
    #[inline(always)]
    pub fn value(&self) -> &Value {
        // SAFETY: we own a count.
        unsafe { &*self.slot() }
    }

    #[inline(always)]
    pub fn get(&self) -> Value {
        self.value().clone()
    }

    /// Ignores the types of properties that hold the reference; [`crate::Vm::assign_ref`] checks them.
    #[inline(always)]
    pub fn replace(&self, value: Value) -> Value {
        // SAFETY: we own a count.
        unsafe { (*self.slot()).replace(value.into_plain()) }
    }

    /// Changes the array in it, if it holds one. `change` must not run PHP.
    #[inline(always)]
    pub fn with_array<R>(&self, change: impl FnOnce(&mut Array) -> R) -> Option<R> {
        // SAFETY: we own a count, and no PHP runs during the borrow.
        unsafe { (*self.slot()).as_array_mut().map(change) }
    }

    /// The typed properties that hold it, once for each holder.
    #[inline(always)]
    pub fn typed_by(&self) -> &[&'static Property] {
        // SAFETY: the field is null or a boxed list.
        unsafe { self.0.as_ref().typed_by.cast::<Holders>().as_ref().map_or(&[], Vec::as_slice) }
    }

    #[inline(always)]
    pub fn is_typed(&self) -> bool {
        // SAFETY: we own a count.
        unsafe { !self.0.as_ref().typed_by.is_null() }
    }

    fn take_holders(&self) -> Option<Box<Holders>> {
        // SAFETY: the field is null or a boxed list.
        unsafe {
            let holders = std::mem::replace(&mut (*self.0.as_ptr()).typed_by, null_mut());
            (!holders.is_null()).then(|| Box::from_raw(holders.cast()))
        }
    }

    fn change_holders(&self, change: impl FnOnce(&mut Holders)) {
        let mut holders = self.take_holders().unwrap_or_default();
        change(&mut holders);
        if !holders.is_empty() {
            // SAFETY: we own a count.
            unsafe { (*self.0.as_ptr()).typed_by = Box::into_raw(holders).cast() };
        }
    }

    /// Notes that a property now holds it. Does nothing for one without a type.
    pub fn add_holder(&self, property: &'static Property) {
        if property.ty().is_some() {
            self.change_holders(|holders| holders.push(property));
        }
    }

    pub fn remove_holder(&self, property: &'static Property) {
        if self.is_typed() {
            self.change_holders(|holders| {
                holders.iter().rposition(|&holder| std::ptr::eq(holder, property)).map(|index| holders.remove(index));
            });
        }
    }

    #[inline]
    pub(crate) fn forget_types(&self) {
        drop(self.take_holders());
    }
}
