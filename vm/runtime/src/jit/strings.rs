//! What native code asks of strings. [`hathi_shared::helpers::Helpers`] has each helper's contract.
#![allow(unsafe_code)]

use super::helpers::borrowed;
use crate::interp::{Flow, switch};
use crate::ops::{printed_length, push_part};
use crate::{Peek, Str, Tag, Value, Vm};
use hathi_shared::abi::VmState;
use hathi_shared::layout::StrHeader;
use hathi_shared::{Instr, Op, RawValue};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

#[inline(always)]
unsafe fn lent(text: *mut StrHeader) -> ManuallyDrop<Str> {
    // SAFETY: a string is a pointer to its header, and native code holds a count.
    ManuallyDrop::new(unsafe { std::mem::transmute::<*mut StrHeader, Str>(text) })
}

pub(super) unsafe extern "C" fn concat(
    state: *mut VmState,
    parts: *const RawValue,
    count: usize,
    owns_first: bool,
) -> *mut StrHeader {
    // SAFETY: there are that many parts, and at least two.
    unsafe {
        let parts = std::slice::from_raw_parts(parts.cast::<Peek>(), count);
        let mut first = ManuallyDrop::new(if owns_first { Value::from_raw(parts[0].raw()) } else { Value::NULL });
        // For the usual numbers of parts, the loops unroll.
        let joined = match count {
            2 => Vm::of(state).join(&parts[..2], Some(&mut first)),
            3 => Vm::of(state).join(&parts[..3], Some(&mut first)),
            _ => Vm::of(state).join(parts, Some(&mut first)),
        };
        let Some(text) = joined else { return null_mut() };
        ManuallyDrop::drop(&mut first);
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
        push_part(&mut text, &part);
        text.address() as *mut StrHeader
    }
}

pub(super) unsafe extern "C" fn echo(state: *mut VmState, bits: u64, tag: Tag) -> u64 {
    // SAFETY: the state belongs to the current VM, and the value is borrowed.
    let (vm, value) = unsafe { (Vm::of(state), borrowed(bits, tag)) };
    match value.as_str() {
        Some(text) => vm.echo_quietly(text),
        None => vm.echo_quietly(&Str::from_int(bits as i64)),
    }
    .into()
}

pub(super) unsafe extern "C" fn set_byte(text: *mut StrHeader, offset: usize, byte: u8) -> *mut StrHeader {
    // SAFETY: the text is ours.
    let mut text = unsafe { lent(text) };
    text.bytes_mut().get_mut(offset).into_iter().for_each(|old| *old = byte);
    text.address() as *mut StrHeader
}

pub(super) unsafe extern "C" fn strings_equal(a: *mut StrHeader, b: *mut StrHeader) -> u64 {
    // SAFETY: both are borrowed.
    unsafe { (*lent(a) == *lent(b)).into() }
}

pub(super) unsafe extern "C" fn compare_strings(a: *mut StrHeader, b: *mut StrHeader) -> i64 {
    // SAFETY: both are borrowed.
    unsafe { crate::ops::compare_strings(&lent(a), &lent(b)).signum().into() }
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
