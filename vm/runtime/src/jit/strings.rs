//! What native code asks of strings. [`hathi_shared::helpers::Helpers`] has each helper's contract.
#![allow(unsafe_code)]

use super::helpers::borrowed;
use crate::interp::{Flow, switch};
use crate::{Str, Tag, Value, Vm};
use hathi_shared::abi::VmState;
use hathi_shared::layout::StrHeader;
use hathi_shared::{Instr, Op, RawValue};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

/// The longest that an integer prints.
const INT_DIGITS: usize = 20;

#[inline(always)]
unsafe fn lent(text: *mut StrHeader) -> ManuallyDrop<Str> {
    // SAFETY: a string is a pointer to its header, and native code holds a count.
    ManuallyDrop::new(unsafe { std::mem::transmute::<*mut StrHeader, Str>(text) })
}

#[inline(always)]
fn printed_length(part: &Value) -> usize {
    match (part.as_str(), part.as_int()) {
        (Some(text), _) => text.len(),
        (_, Some(0..10_000)) => 4,
        _ => INT_DIGITS,
    }
}

#[inline(always)]
fn push(text: &mut Str, part: &Value) {
    match part.as_str() {
        Some(part) => text.push(part),
        None => text.push_int(part.raw().bits as i64),
    }
}

pub(super) unsafe extern "C" fn concat(
    state: *mut VmState,
    parts: *const RawValue,
    count: usize,
    owns_first: bool,
) -> *mut StrHeader {
    // SAFETY: there are that many parts, and at least two.
    unsafe {
        let parts = std::slice::from_raw_parts(parts.cast::<Value>(), count);
        let length = parts.iter().map(printed_length).sum();
        if !Vm::of(state).has_room_for(length) {
            return null_mut();
        }
        let first = owns_first.then(|| Value::from_raw(parts[0].raw()).into_str()).flatten();
        let (mut text, _first, rest) = match first {
            Some(first) if first.is_unique() && parts[1..].iter().all(|part| part.raw() != parts[0].raw()) => {
                (first, None, &parts[1..])
            }
            first => (Str::with_capacity(length), first, parts),
        };
        rest.iter().for_each(|part| push(&mut text, part));
        ManuallyDrop::new(text).address() as *mut StrHeader
    }
}

pub(super) unsafe extern "C" fn append(
    state: *mut VmState,
    text: *mut StrHeader,
    bits: u64,
    tag: Tag,
) -> *mut StrHeader {
    // SAFETY: the text is ours unless we give up, and the part is borrowed.
    unsafe {
        let (mut text, part) = (lent(text), borrowed(bits, tag));
        if !Vm::of(state).has_room_for(printed_length(&part) + if text.is_unique() { 0 } else { text.len() }) {
            return null_mut();
        }
        // A string that is appended to itself must outlive its own growth.
        let _itself = (bits == text.address() as u64).then(|| part.owned());
        push(&mut text, &part);
        text.address() as *mut StrHeader
    }
}

pub(super) unsafe extern "C" fn strings_equal(a: *mut StrHeader, b: *mut StrHeader) -> u64 {
    // SAFETY: both are borrowed.
    unsafe { (lent(a).bytes() == lent(b).bytes()).into() }
}

pub(super) unsafe extern "C" fn switch_on_string(instr: &'static Instr, subject: *mut StrHeader) -> u64 {
    let Op::Switch { cases, default, .. } = instr.op else { return 0 };
    // SAFETY: the subject is borrowed.
    match switch(&*unsafe { borrowed(subject as u64, Tag::Str) }, cases, *default) {
        Flow::Jump(label) => label.into(),
        Flow::Next => (*default).into(),
    }
}

pub(super) unsafe extern "C" fn free_string(text: *mut StrHeader) {
    // SAFETY: the last owner lets go.
    unsafe { crate::value::free(text as u64, Tag::Str) }
}
