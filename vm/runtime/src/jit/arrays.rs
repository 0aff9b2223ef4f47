//! What native code asks of arrays. [`hathi_shared::helpers::Helpers`] has each helper's contract.
//!
//! An unshared array keeps its header's address whatever happens to it, so native code's pointer stays good.
#![allow(unsafe_code)]

use super::helpers::borrowed;
use crate::{Array, Key, Tag, Value};
use hathi_shared::abi::CALL_HEAD;
use hathi_shared::helpers::IfMissing;
use hathi_shared::layout::{ArrayHeader, ArrayKind, RefCell, StrHeader};
use hathi_shared::{RawValue, TypeMask};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

/// The room that an empty array gets when it is first written.
const FIRST_CAPACITY: usize = 8;

#[inline(always)]
unsafe fn lent(array: *mut ArrayHeader) -> ManuallyDrop<Array> {
    // SAFETY: an array is a pointer to its header, and native code holds a count.
    ManuallyDrop::new(unsafe { std::mem::transmute::<*mut ArrayHeader, Array>(array) })
}

#[inline(always)]
fn given(array: Array) -> *mut ArrayHeader {
    ManuallyDrop::new(array).address() as *mut ArrayHeader
}

/// Runs `work` with the key that an integer or a string stands for.
#[inline(always)]
unsafe fn with_key<R>(bits: u64, tag: Tag, work: impl FnOnce(Key<'_>) -> R) -> R {
    // SAFETY: the key is borrowed.
    let key = unsafe { borrowed(bits, tag) };
    work(key.as_str().map_or(Key::Int(bits as i64), Key::of))
}

pub(super) unsafe extern "C" fn separate(array: *mut ArrayHeader, kind: ArrayKind) -> *mut ArrayHeader {
    // SAFETY: native code gives its count up.
    let array = ManuallyDrop::into_inner(unsafe { lent(array) });
    given(match kind {
        _ if !array.is(&Array::new()) => array.copy(0),
        ArrayKind::Map => Array::map_with_capacity(FIRST_CAPACITY),
        _ => Array::list_of(kind, FIRST_CAPACITY),
    })
}

/// A reference as it is, or `Undef`. Most look-ups need no call, and so save no registers.
#[inline(always)]
unsafe fn get(array: *mut ArrayHeader, bits: u64, tag: Tag) -> RawValue {
    #[inline(never)]
    unsafe extern "C" fn slowly(array: *mut ArrayHeader, bits: u64, tag: Tag) -> RawValue {
        // SAFETY: as below.
        unsafe { with_key(bits, tag, |key| lent(array).get_with_ref(key).map_or(RawValue::UNDEF, |value| value.raw())) }
    }
    // SAFETY: both are borrowed.
    unsafe {
        match lent(array).get_quickly(&borrowed(bits, tag)) {
            Some(found) => found.map_or(RawValue::UNDEF, |value| value.raw()),
            None => slowly(array, bits, tag),
        }
    }
}

pub(super) unsafe extern "C" fn get_by_int(array: *mut ArrayHeader, key: i64) -> RawValue {
    // SAFETY: the array is borrowed.
    unsafe { get(array, key as u64, Tag::Int) }
}

pub(super) unsafe extern "C" fn get_by_string(array: *mut ArrayHeader, key: *mut StrHeader) -> RawValue {
    // SAFETY: both are borrowed.
    unsafe { get(array, key as u64, Tag::Str) }
}

pub(super) unsafe extern "C" fn element_slot(
    array: *mut ArrayHeader,
    key_bits: u64,
    key_tag: Tag,
    if_missing: IfMissing,
) -> *mut RawValue {
    // SAFETY: the array is unshared, and the key is borrowed.
    unsafe {
        match lent(array).slot_quickly(&borrowed(key_bits, key_tag)) {
            Some(slot) => std::ptr::from_mut(slot).cast(),
            None => element_slot_slowly(array, key_bits, key_tag, if_missing),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn element_slot_slowly(
    array: *mut ArrayHeader,
    key_bits: u64,
    key_tag: Tag,
    if_missing: IfMissing,
) -> *mut RawValue {
    // SAFETY: the array is unshared, and the key is borrowed.
    unsafe {
        let mut array = lent(array);
        with_key(key_bits, key_tag, |key| {
            let position = match (array.position_of(key), if_missing) {
                (Some(_), _) if matches!(array.kind(), ArrayKind::Ints | ArrayKind::Floats) => return null_mut(),
                (Some(position), _) => position,
                (None, IfMissing::GiveUp) => return null_mut(),
                (None, IfMissing::AddNull) => array.add(key, Value::NULL),
                (None, IfMissing::AddArray) => array.add(key, Array::new().into()),
            };
            std::ptr::from_mut(array.slot_at(position)).cast()
        })
    }
}

pub(super) unsafe extern "C" fn set_element(
    array: *mut ArrayHeader,
    key_bits: u64,
    key_tag: Tag,
    bits: u64,
    tag: Tag,
    old_types: u32,
) -> RawValue {
    // SAFETY: the array is unshared, the key is borrowed, and the value is ours once we store it.
    unsafe {
        let (mut array, value) = (lent(array), || Value::from_raw(RawValue { bits, tag }));
        with_key(key_bits, key_tag, |key| {
            let Some(position) = array.position_of(key) else {
                array.add(key, value());
                return RawValue::NULL;
            };
            match array.value_at(position).map_or(Tag::Null, |old| old.tag()) {
                old if !TypeMask::from_bits_retain(old_types).has(old) => RawValue::UNDEF,
                old if old.is_counted() => array.slot_at(position).replace(value()).into_raw(),
                _ => {
                    array.set_at(position, value());
                    RawValue::NULL
                }
            }
        })
    }
}

pub(super) unsafe extern "C" fn reference_element(
    array: *mut ArrayHeader,
    key_bits: u64,
    key_tag: Tag,
) -> *mut RefCell {
    // SAFETY: the array is unshared, and the key is borrowed.
    unsafe { with_key(key_bits, key_tag, |key| lent(array).slot(key).make_ref().address() as *mut RefCell) }
}

pub(super) unsafe extern "C" fn next_reference(iterator: *mut RawValue) -> *mut RefCell {
    // SAFETY: the loop's two registers are in memory, and own their values.
    let [subject, progress] = unsafe { &mut *iterator.cast::<[Value; 2]>() };
    let array = subject.plain_mut().as_array_mut();
    let element = array.and_then(|array| array.step_walk(progress).map(|position| array.slot_at(position).make_ref()));
    element.map_or(null_mut(), |element| element.address() as *mut RefCell)
}

pub(super) unsafe extern "C" fn push(array: *mut ArrayHeader, bits: u64, tag: Tag) {
    // SAFETY: the array is unshared, and the value is ours.
    unsafe { lent(array).push(Value::from_raw(RawValue { bits, tag })) };
}

pub(super) unsafe extern "C" fn remove(array: *mut ArrayHeader, key_bits: u64, key_tag: Tag) -> RawValue {
    // SAFETY: the array is unshared, and the key is borrowed.
    unsafe { with_key(key_bits, key_tag, |key| lent(array).remove(key).unwrap_or_default().into_raw()) }
}

pub(super) unsafe extern "C" fn next_position(array: *mut ArrayHeader, start: usize) -> usize {
    // SAFETY: the array is borrowed.
    let array = unsafe { lent(array) };
    array.position_from(start).unwrap_or(array.end())
}

pub(super) unsafe extern "C" fn value_at(array: *mut ArrayHeader, position: usize) -> RawValue {
    // SAFETY: the array is borrowed.
    unsafe { lent(array) }.value_at(position).map_or(RawValue::UNDEF, |value| value.raw())
}

pub(super) unsafe extern "C" fn key_at(array: *mut ArrayHeader, position: usize) -> RawValue {
    // SAFETY: the array is borrowed.
    match unsafe { lent(array) }.key_at(position) {
        Key::Int(index) => Value::from(index).raw(),
        Key::Str(text) => text.peek().raw(),
    }
}

pub(super) unsafe extern "C" fn new_shaped(shape: *mut ArrayHeader, values: *mut RawValue) -> *mut ArrayHeader {
    // SAFETY: the shape is immortal, and there is one owned value for each of its keys.
    unsafe {
        let shape = lent(shape);
        let value =
            |index| Value::from_raw(RawValue { bits: (*values.add(index)).bits, tag: (*values.add(index)).tag });
        given(shape.with_values((0..shape.len()).map(value)))
    }
}

pub(super) unsafe extern "C" fn extra_arguments(area: *mut RawValue, fixed: usize, count: usize) -> *mut ArrayHeader {
    // SAFETY: the area has that many arguments, which the callee owns.
    let extra = unsafe { std::slice::from_raw_parts_mut(area.add(CALL_HEAD + fixed).cast::<Value>(), count - fixed) };
    given(extra.iter_mut().map(Value::take).collect())
}
