//! Objects: a header, a slot for each declared property, and rarely more.
#![allow(unsafe_code)]

use super::{Array, Str, Value};
use crate::Tracer;
use crate::heap::heap;
use hathi_shared::layout::{ObjectFlags, ObjectHeader};
use hathi_shared::{Class, RawValue, Tag};
use std::any::{Any, TypeId};
use std::cell::OnceCell;
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

/// The Rust state of an instance of a built-in class. It changes through cells, and no borrow of one may last while PHP
/// runs.
pub trait NativeState: Any {
    /// Shows the cycle collector the values that it owns. Leaving one out is safe, but leaks cycles through it.
    fn trace(&self, _tracer: &mut Tracer) {}

    /// Stands in for a destructor, if the object has `DESTRUCTS` and its class has no `__destruct`.
    fn close(&self, _vm: &mut crate::Vm) -> crate::Res<()> {
        Ok(())
    }

    /// The state of a clone, or `None` to let the clone start without any.
    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        None
    }
}

/// It starts as a [`hathi_shared::layout::ObjectExtra`].
#[derive(Default)]
#[repr(C)]
pub(crate) struct Extra {
    pub items: Array,
    /// Keyed by strings only, numeric ones too.
    pub dynamic: Option<Array>,
    /// With its type, so that finding it takes no call.
    native: OnceCell<(TypeId, Box<dyn NativeState>)>,
    /// The magic methods and walks that are under way, by property.
    pub guards: Vec<(Str, u8)>,
    pub lazy: Option<Box<crate::ops::Lazy>>,
}

impl Extra {
    pub fn tables(&self) -> impl Iterator<Item = &Array> {
        self.dynamic.iter().chain([&self.items])
    }

    pub fn trace(&self, tracer: &mut Tracer) {
        self.tables().for_each(|array| tracer.array(array));
        self.native.get().iter().for_each(|native| native.1.trace(tracer));
        self.lazy.iter().for_each(|lazy| lazy.trace(tracer));
    }
}

#[repr(transparent)]
pub struct Object(pub(super) NonNull<ObjectHeader>);

const fn block_size(slots: usize) -> usize {
    size_of::<ObjectHeader>() + slots * size_of::<Value>()
}

impl Object {
    /// An instance with the given slots. [`crate::Vm::instantiate`] is the way to get a class's defaults.
    #[inline]
    pub(crate) fn allocate(
        class: &'static Class,
        flags: ObjectFlags,
        values: impl ExactSizeIterator<Item = Value>,
    ) -> Self {
        let slots = values.len();
        heap().state.has_destructors |= flags.contains(ObjectFlags::DESTRUCTS);
        let header = heap().allocate(block_size(slots)).cast::<ObjectHeader>();
        // SAFETY: the block is fresh and holds the header and every slot.
        unsafe {
            for (index, value) in values.enumerate() {
                header.add(1).cast::<RawValue>().add(index).write(value.into_raw());
            }
            let id = heap().register(header);
            header.write(ObjectHeader {
                refcount: 1,
                mark: 0,
                id,
                flags,
                slots: slots as u16,
                class,
                extra: null_mut(),
            });
            Self(NonNull::new_unchecked(header))
        }
    }

    /// The live object with this id.
    pub fn with_id(id: u32) -> Option<Self> {
        let header = NonNull::new(heap().object(id as usize)?)?;
        let object = ManuallyDrop::new(Self(header));
        // One that is being freed has no owner left.
        (object.header().refcount > 0).then(|| Self::clone(&object))
    }

    /// Visits the live objects by id, those made meanwhile too.
    pub(crate) fn for_each_live(mut visit: impl FnMut(Self)) {
        let ids = (1..).take_while(|&id| (id as usize) < heap().id_limit());
        ids.filter_map(Self::with_id).for_each(&mut visit);
    }

    #[inline(always)]
    pub(super) unsafe fn free(header: *mut ObjectHeader) {
        // SAFETY: nobody else has the object.
        unsafe {
            let this = ManuallyDrop::new(Self(NonNull::new_unchecked(header)));
            if this.flags().contains(ObjectFlags::DESTRUCTS) {
                return ManuallyDrop::into_inner(this).doom();
            }
            (*header).refcount = 0;
            this.empty();
            heap().unregister((*header).id);
            heap().free(header.cast(), block_size((*header).slots.into()));
        }
    }

    #[cold]
    fn doom(self) {
        heap().doomed.push(self);
        heap().interrupt();
    }

    /// Releases everything that the object holds.
    #[inline(always)]
    pub(crate) fn empty(&self) {
        if self.flags().contains(ObjectFlags::WEAKLY_HELD) {
            self.notify_observers();
        }
        if self.extra().is_some() {
            self.drop_extra();
        }
        for index in 0..self.slots().len() {
            // SAFETY: the index is in range.
            let slot = unsafe { &mut *self.slot_ptr(index) };
            if slot.tag().is_counted() {
                if slot.tag() == Tag::Ref {
                    self.release_holder(index);
                }
                drop(slot.take());
            }
        }
    }

    #[cold]
    fn release_holder(&self, index: usize) {
        if let (Some(reference), Some(property)) = (self.slots()[index].as_reference(), self.class().slots.get(index)) {
            reference.remove_holder(property);
        }
    }

    #[inline(never)]
    pub(crate) fn drop_extra(&self) {
        // SAFETY: the field is null or a box, and this runs only once nobody can borrow from it.
        unsafe {
            let extra = std::mem::replace(&mut (*self.0.as_ptr()).extra, null_mut());
            if !extra.is_null() {
                drop(Box::from_raw(extra.cast::<Extra>()));
            }
        }
    }

    #[inline(always)]
    fn header(&self) -> &ObjectHeader {
        // SAFETY: we own a count.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub fn class(&self) -> &'static Class {
        self.header().class
    }

    #[inline(always)]
    pub fn id(&self) -> u32 {
        self.header().id
    }

    #[inline(always)]
    pub fn flags(&self) -> ObjectFlags {
        self.header().flags
    }

    #[inline(always)]
    pub fn set_flags(&self, flags: ObjectFlags) {
        // SAFETY: we own a count.
        unsafe { (*self.0.as_ptr()).flags = flags };
    }

    /// The declared properties, in the order of the class's `slots`. The borrow must end before PHP can run.
    #[inline(always)]
    pub fn slots(&self) -> &[Value] {
        // SAFETY: that many values follow the header.
        unsafe { std::slice::from_raw_parts(self.slot_ptr(0), self.header().slots.into()) }
    }

    #[inline(always)]
    pub(crate) fn slot_ptr(&self, index: usize) -> *mut Value {
        self.0.as_ptr().wrapping_add(1).cast::<Value>().wrapping_add(index)
    }

    /// Overwrites a slot with no check of visibility or type, and breaks any reference in it.
    #[inline]
    pub fn set_slot(&self, index: usize, value: impl Into<Value>) {
        if self.slots()[index].tag() == Tag::Ref {
            self.release_holder(index);
        }
        // SAFETY: the index was just checked.
        drop(unsafe { (*self.slot_ptr(index)).replace(value.into()) });
    }

    #[inline(always)]
    pub(crate) fn extra(&self) -> Option<&Extra> {
        // SAFETY: the field is null or a box.
        unsafe { self.header().extra.cast::<Extra>().as_ref() }
    }

    /// The borrow must end before PHP can run.
    #[allow(clippy::mut_from_ref, reason = "an object is shared and mutable, as in PHP")]
    pub(crate) fn extra_mut(&self) -> &mut Extra {
        // SAFETY: the field is null or a box, and the caller keeps the borrow short.
        unsafe {
            let extra = &mut (*self.0.as_ptr()).extra;
            if extra.is_null() {
                *extra = Box::into_raw(Box::<Extra>::default()).cast();
            }
            &mut *extra.cast()
        }
    }

    /// The elements of an instance of a class with `HAS_ITEMS`. The borrow must end before PHP can run.
    #[inline]
    pub fn items(&self) -> &[Value] {
        self.extra().and_then(|extra| extra.items.as_values()).unwrap_or_default()
    }

    /// Keeps as many items as fit, and adds nulls.
    pub fn resize_items(&self, count: usize) {
        let items = &mut self.extra_mut().items;
        if items.is_empty() {
            *items = Array::filled(&Value::NULL, count);
        }
        (items.len()..count).for_each(|_| _ = items.push(Value::NULL));
        let removed: Vec<_> = (count..items.len()).map(|_| items.pop()).collect();
        removed.into_iter().rev().for_each(drop);
    }

    /// False if there is no such item.
    #[inline]
    pub fn set_item(&self, index: usize, value: Value) -> bool {
        let slot = self.extra_mut().items.unshared_values().and_then(|items| items.get_mut(index));
        slot.map(|slot| slot.replace(value.into_plain())).is_some()
    }

    /// The properties that its class does not declare. Their keys are all strings: use [`super::Key::Str`].
    #[inline]
    pub fn dynamic_properties(&self) -> Option<&Array> {
        self.extra()?.dynamic.as_ref()
    }

    /// Sets a property that its class does not declare, with no check.
    pub fn set_dynamic(&self, name: &Str, value: impl Into<Value>) {
        self.extra_mut().dynamic.get_or_insert_default().set(super::Key::Str(name), value);
    }

    #[inline]
    pub fn native<T: NativeState>(&self) -> Option<&T> {
        let (id, native) = self.extra()?.native.get()?;
        // SAFETY: the state is of the type that is stored with it.
        (*id == TypeId::of::<T>()).then(|| unsafe { &*std::ptr::from_ref(&**native).cast() })
    }

    #[inline(always)]
    pub(crate) fn any_native(&self) -> Option<&dyn NativeState> {
        self.extra()?.native.get().map(|native| &*native.1)
    }

    /// Gives it its native state. An object keeps the first that it gets.
    pub fn set_native(&self, state: Box<dyn NativeState>) {
        self.extra_mut().native.get_or_init(|| ((&*state as &dyn Any).type_id(), state));
    }

    /// Its native state, made on first use. All methods of a class and its subclasses must ask for one type.
    #[inline(always)]
    pub fn state<T: NativeState + Default>(&self) -> &T {
        self.native().unwrap_or_else(|| self.first_state())
    }

    #[cold]
    fn first_state<T: NativeState + Default>(&self) -> &T {
        self.set_native(Box::<T>::default());
        self.native().expect("a class has one type of native state")
    }
}
