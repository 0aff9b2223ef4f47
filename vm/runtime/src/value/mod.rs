//! PHP values. Dropping one never runs PHP: an object with a destructor is queued for the VM instead.
#![allow(unsafe_code)]

mod array;
pub mod number;
mod object;
mod reference;
mod resource;
mod string;
mod weak;

pub(crate) use array::BookmarkTable;
pub use array::{Array, AsKey, Entries, Key};
pub use object::{NativeState, Object};
pub use reference::Ref;
pub use resource::Resource;
pub(crate) use resource::ResourceTable;
pub use string::{MAX_STRING_LEN, Str};
pub use weak::WeakObserver;
pub(crate) use weak::WeakTable;

use crate::heap::{checks, heap};
use hathi_shared::layout::RefCell;
use hathi_shared::{Class, Function, Name, RawValue, Tag};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;

/// How deep releasing may recurse before the rest is put off.
const MAX_RELEASE_DEPTH: u32 = 200;

#[repr(C)]
pub struct Value {
    bits: u64,
    tag: Tag,
    belongs_to_one_thread: PhantomData<*mut ()>,
}

/// A value, for matching.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// Also what is undefined.
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'a Str),
    Array(&'a Array),
    Object(&'a Object),
    Resource(&'a Resource),
    Ref(&'a Ref),
}

/// A value borrowed from a container that may not store it as a [`Value`].
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Peek<'a>(RawValue, PhantomData<&'a Value>);

impl<'a> Peek<'a> {
    /// # Safety
    /// Something keeps `raw` alive for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn new(raw: RawValue) -> Self {
        Self(raw, PhantomData)
    }

    /// Looks through a reference.
    #[inline(always)]
    pub fn plain(self) -> Self {
        Self(Value::plain(&self).raw(), PhantomData)
    }

    #[inline(always)]
    pub fn owned(self) -> Value {
        Value::clone(&self)
    }
}

impl Deref for Peek<'_> {
    type Target = Value;

    #[inline(always)]
    fn deref(&self) -> &Value {
        // SAFETY: the two have one layout.
        unsafe { &*std::ptr::from_ref(&self.0).cast() }
    }
}

/// Counts one more owner, unless the value is immortal.
///
/// # Safety
/// `count` starts a live counted value.
#[inline(always)]
unsafe fn retain(count: *mut i32) {
    // SAFETY: as the caller promises.
    unsafe {
        checks::verify_live(*count);
        if *count >= 0 {
            // Overflow would make it immortal, which only leaks.
            *count = (*count).wrapping_add(1);
        }
    }
}

/// Counts one owner fewer, unless it is the last: then the caller must free the value.
///
/// # Safety
/// As for [`retain`].
#[inline(always)]
unsafe fn is_last_release(count: *mut i32) -> bool {
    // SAFETY: as the caller promises.
    unsafe {
        checks::verify_live(*count);
        if *count > 1 {
            *count -= 1;
            return false;
        }
        *count == 1
    }
}

/// Gives a pointer to a counted value its ownership and its conversions.
macro_rules! counted {
    ($type:ident, $tag:ident, $as:ident, $into:ident) => {
        impl Clone for $type {
            #[inline(always)]
            fn clone(&self) -> Self {
                // SAFETY: we own a count.
                unsafe { retain(self.0.as_ptr().cast()) };
                Self(self.0)
            }
        }

        impl Drop for $type {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: we own a count, and give it up.
                unsafe {
                    if is_last_release(self.0.as_ptr().cast()) {
                        free_value(self.0.as_ptr() as u64, Tag::$tag);
                    }
                }
            }
        }

        impl From<$type> for Value {
            #[inline(always)]
            fn from(value: $type) -> Self {
                Self::new(Tag::$tag, ManuallyDrop::new(value).0.as_ptr() as u64)
            }
        }

        impl From<&$type> for Value {
            #[inline(always)]
            fn from(value: &$type) -> Self {
                value.clone().into()
            }
        }

        impl $type {
            /// Borrows it as a value.
            #[inline(always)]
            pub fn peek(&self) -> Peek<'_> {
                Peek(RawValue { bits: self.0.as_ptr() as u64, tag: Tag::$tag }, PhantomData)
            }

            /// Compares addresses only.
            #[inline(always)]
            pub fn is(&self, other: &Self) -> bool {
                self.0 == other.0
            }

            #[inline(always)]
            pub fn address(&self) -> usize {
                self.0.as_ptr() as usize
            }
        }

        impl Value {
            #[inline(always)]
            pub fn $as(&self) -> Option<&$type> {
                // SAFETY: under this tag the payload is such a pointer.
                (self.tag == Tag::$tag).then(|| unsafe { &*std::ptr::from_ref(&self.bits).cast() })
            }

            #[inline(always)]
            pub fn $into(self) -> Option<$type> {
                let pointer = self.$as()?.0;
                std::mem::forget(self);
                Some($type(pointer))
            }
        }
    };
}

counted!(Str, Str, as_str, into_str);
counted!(Array, Array, as_array, into_array);
counted!(Object, Object, as_object, into_object);
counted!(Resource, Resource, as_resource, into_resource);
counted!(Ref, Ref, as_reference, into_reference);

/// Frees a value whose last owner lets go.
///
/// # Safety
/// The value is counted, and its count is one.
#[inline(always)]
pub(crate) unsafe fn free(bits: u64, tag: Tag) {
    // SAFETY: as the caller promises.
    unsafe { if tag == Tag::Str { Str::free(bits as *mut _) } else { free_container(bits, tag) } }
}

#[inline(never)]
unsafe fn free_container(bits: u64, tag: Tag) {
    let depth = heap().release_depth;
    if depth >= MAX_RELEASE_DEPTH {
        return heap().put_off.push(Value::new(tag, bits));
    }
    heap().release_depth = depth + 1;
    // SAFETY: the tag tells what the payload points at.
    unsafe {
        match tag {
            Tag::Object => Object::free(bits as *mut _),
            Tag::Array => Array::free(bits as *mut _),
            Tag::Ref => Ref::free(bits as *mut _),
            _ => Resource::free(bits as *mut _),
        }
    }
    if depth == 0 && !heap().put_off.is_empty() {
        free_put_off();
    }
    heap().release_depth = depth;
}

#[cold]
fn free_put_off() {
    while let Some(value) = heap().put_off.pop() {
        drop(value);
    }
}

impl Value {
    pub const UNDEF: Self = Self::new(Tag::Undef, 0);
    pub const NULL: Self = Self::new(Tag::Null, 0);
    pub const FALSE: Self = Self::new(Tag::False, 0);
    pub const TRUE: Self = Self::new(Tag::True, 0);
    pub(crate) const UNSET_PROPERTY: Self = Self::new(Tag::Undef, hathi_shared::layout::UNSET_PROPERTY);
    pub(crate) const LAZY_PROPERTY: Self = Self::new(Tag::Undef, hathi_shared::layout::LAZY_PROPERTY);

    #[inline(always)]
    const fn new(tag: Tag, bits: u64) -> Self {
        Self { bits, tag, belongs_to_one_thread: PhantomData }
    }

    /// # Safety
    /// The caller owns a count of `raw` and hands it over, or `raw` is immortal.
    #[inline(always)]
    pub unsafe fn from_raw(raw: RawValue) -> Self {
        Self::new(raw.tag, raw.bits)
    }

    #[inline(always)]
    pub fn raw(&self) -> RawValue {
        RawValue { bits: self.bits, tag: self.tag }
    }

    #[inline(always)]
    pub fn into_raw(self) -> RawValue {
        ManuallyDrop::new(self).raw()
    }

    #[inline(always)]
    pub fn peek(&self) -> Peek<'_> {
        Peek(self.raw(), PhantomData)
    }

    #[inline(always)]
    pub fn tag(&self) -> Tag {
        self.tag
    }

    /// Copies field by field: one wide load after two narrow stores would stall.
    #[inline(always)]
    pub fn replace(&mut self, value: Self) -> Self {
        let (old, new) = (Self::new(self.tag, self.bits), value.into_raw());
        self.bits = new.bits;
        self.tag = new.tag;
        old
    }

    /// Leaves `Undef` behind.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        let old = Self::new(self.tag, self.bits);
        self.tag = Tag::Undef;
        old
    }

    /// Lets go of a counted value and leaves `Undef`, unless this is its last owner. Says whether nothing is left to release.
    #[inline(always)]
    pub(crate) fn release_if_shared(&mut self) -> bool {
        if self.tag.is_counted() {
            // SAFETY: we own a count, and keep it if it is the last.
            if unsafe { is_last_release(self.bits as *mut i32) } {
                return false;
            }
            self.tag = Tag::Undef;
        }
        true
    }

    /// The payload and the tag of a number.
    #[inline(always)]
    pub(crate) fn number_bits(&mut self) -> Option<(&mut u64, Tag)> {
        matches!(self.tag, Tag::Int | Tag::Float).then_some((&mut self.bits, self.tag))
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        let payload = std::ptr::from_ref(&self.bits);
        // SAFETY: the tag tells what the payload points at.
        unsafe {
            match self.tag {
                Tag::Undef | Tag::Null | Tag::Class | Tag::Function => View::Null,
                Tag::False => View::Bool(false),
                Tag::True => View::Bool(true),
                Tag::Int => View::Int(self.bits as i64),
                Tag::Float => View::Float(f64::from_bits(self.bits)),
                Tag::Str => View::Str(&*payload.cast()),
                Tag::Array => View::Array(&*payload.cast()),
                Tag::Object => View::Object(&*payload.cast()),
                Tag::Resource => View::Resource(&*payload.cast()),
                Tag::Ref => View::Ref(&*payload.cast()),
            }
        }
    }

    /// Looks through a reference. The borrow must end before PHP can run.
    #[inline(always)]
    pub fn plain(&self) -> &Self {
        if self.tag != Tag::Ref {
            return self;
        }
        std::hint::cold_path();
        // SAFETY: we hold the cell, whose value has this layout.
        unsafe { &*std::ptr::from_ref(&self.pointee::<RefCell>().value).cast() }
    }

    #[inline(always)]
    pub(crate) fn plain_mut(&mut self) -> &mut Self {
        if self.tag != Tag::Ref {
            return self;
        }
        std::hint::cold_path();
        // SAFETY: as for `plain`.
        unsafe { &mut *(&raw mut (*(self.bits as *mut RefCell)).value).cast() }
    }

    /// Telling the compiler that this is not null spares each `Option` of it a test.
    ///
    /// # Safety
    /// The payload points at a `T` that outlives `'a`.
    #[inline(always)]
    unsafe fn pointee<'a, T>(&self) -> &'a T {
        // SAFETY: as the caller promises.
        unsafe {
            std::hint::assert_unchecked(self.bits != 0);
            &*(self.bits as *const T)
        }
    }

    #[inline(always)]
    pub fn into_plain(self) -> Self {
        if self.tag == Tag::Ref { self.plain().clone() } else { self }
    }

    /// A copy for another array: a reference that nothing else shares becomes its value.
    #[inline(always)]
    pub fn clone_element(&self) -> Self {
        if self.tag == Tag::Ref && self.refcount() == 1 { self.plain().clone() } else { self.clone() }
    }

    /// Turns it into a reference, unless it is one, and returns that.
    #[inline]
    pub fn make_ref(&mut self) -> Ref {
        if let Some(reference) = self.as_reference() {
            return reference.clone();
        }
        let reference = Ref::new(self.take());
        self.replace(Value::from(&reference));
        reference
    }

    #[inline(always)]
    pub fn is_undef(&self) -> bool {
        self.tag == Tag::Undef
    }

    /// Null or undefined.
    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.tag <= Tag::Null
    }

    #[inline(always)]
    pub fn as_int(&self) -> Option<i64> {
        (self.tag == Tag::Int).then_some(self.bits as i64)
    }

    #[inline(always)]
    pub fn as_float(&self) -> Option<f64> {
        (self.tag == Tag::Float).then(|| f64::from_bits(self.bits))
    }

    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        matches!(self.tag, Tag::False | Tag::True).then_some(self.tag == Tag::True)
    }

    #[inline(always)]
    pub fn as_array_mut(&mut self) -> Option<&mut Array> {
        // SAFETY: under this tag the payload is an array.
        (self.tag == Tag::Array).then(|| unsafe { &mut *std::ptr::from_mut(&mut self.bits).cast() })
    }

    #[inline(always)]
    pub fn as_str_mut(&mut self) -> Option<&mut Str> {
        // SAFETY: under this tag the payload is a string.
        (self.tag == Tag::Str).then(|| unsafe { &mut *std::ptr::from_mut(&mut self.bits).cast() })
    }

    #[inline(always)]
    pub fn as_class(&self) -> Option<&'static Class> {
        // SAFETY: under this tag the payload is a class.
        (self.tag == Tag::Class).then(|| unsafe { self.pointee() })
    }

    #[inline(always)]
    pub fn as_function(&self) -> Option<&'static Function> {
        // SAFETY: under this tag the payload is a function.
        (self.tag == Tag::Function).then(|| unsafe { self.pointee() })
    }

    /// The class of an object, or the called class that stands in for `$this`.
    #[inline(always)]
    pub fn class(&self) -> Option<&'static Class> {
        self.as_object().map(Object::class).or_else(|| self.as_class())
    }

    /// The number of owners; zero for what is not counted.
    #[inline(always)]
    pub fn refcount(&self) -> u32 {
        // SAFETY: a counted value starts with its count.
        if self.tag.is_counted() { unsafe { *(self.bits as *const i32) }.max(0) as u32 } else { 0 }
    }

    /// PHP's conversion to bool.
    #[inline(always)]
    pub fn is_truthy(&self) -> bool {
        match self.plain().view() {
            View::Null => false,
            View::Bool(value) => value,
            View::Int(value) => value != 0,
            View::Float(value) => value != 0.0,
            View::Str(text) => !matches!(text.bytes(), b"" | b"0"),
            View::Array(array) => !array.is_empty(),
            View::Object(object) => !object.flags().contains(hathi_shared::layout::ObjectFlags::FALSY),
            View::Resource(_) | View::Ref(_) => true,
        }
    }

    /// As in "Unsupported operand types": `int`, `bool`, `null`, or an object's class.
    pub fn type_name(&self) -> String {
        match self.plain().view() {
            View::Null | View::Ref(_) => "null".into(),
            View::Bool(_) => "bool".into(),
            View::Int(_) => "int".into(),
            View::Float(_) => "float".into(),
            View::Str(_) => "string".into(),
            View::Array(_) => "array".into(),
            View::Object(object) => object.class().to_string(),
            View::Resource(_) => "resource".into(),
        }
    }

    /// As in "..., true given": like [`Self::type_name`], but a bool is `true` or `false`.
    pub fn given_name(&self) -> String {
        self.plain().as_bool().map_or_else(|| self.type_name(), |value| value.to_string())
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        if self.tag.is_counted() {
            // SAFETY: we own a count.
            unsafe { retain(self.bits as *mut i32) };
        }
        Self::new(self.tag, self.bits)
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: we own a count, and give it up.
        unsafe {
            if self.tag.is_counted() && is_last_release(self.bits as *mut i32) {
                free_value(self.bits, self.tag);
            }
        }
    }
}

/// Keeps each inlined `drop` small.
#[inline(never)]
unsafe fn free_value(bits: u64, tag: Tag) {
    // SAFETY: as for `free`.
    unsafe { free(bits, tag) }
}

impl Default for Value {
    #[inline(always)]
    fn default() -> Self {
        Self::NULL
    }
}

macro_rules! value_from {
    ($($type:ty => |$value:pat_param| $result:expr;)*) => {$(
        impl From<$type> for Value {
            #[inline(always)]
            fn from($value: $type) -> Self {
                $result
            }
        }
    )*};
}

value_from! {
    () => |()| Self::NULL;
    bool => |value| Self::new(if value { Tag::True } else { Tag::False }, 0);
    i64 => |value| Self::new(Tag::Int, value as u64);
    i32 => |value| i64::from(value).into();
    u32 => |value| i64::from(value).into();
    usize => |value| (value as i64).into();
    f64 => |value| Self::new(Tag::Float, value.to_bits());
    Name => |name| Str::from(name).into();
    &[u8] => |bytes| Str::new(bytes).into();
    &str => |text| Str::new(text).into();
    Vec<u8> => |bytes| Str::new(bytes).into();
    String => |text| Str::new(text).into();
    &Value => |value| value.clone();
    Peek<'_> => |value| value.owned();
    &'static Class => |class| Self::new(Tag::Class, std::ptr::from_ref(class) as u64);
    &'static Function => |function| Self::new(Tag::Function, std::ptr::from_ref(function) as u64);
}

/// `None` is null.
impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}

/// A result of type `T|false`.
pub struct OrFalse<T>(pub Option<T>);

impl<T: Into<Value>> From<OrFalse<T>> for Value {
    #[inline(always)]
    fn from(value: OrFalse<T>) -> Self {
        value.0.map_or(Self::FALSE, Into::into)
    }
}
