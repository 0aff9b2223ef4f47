//! The functions of the runtime that native code calls. The compiler takes their signatures from these types.
//!
//! A value travels as its payload and then its tag, and is borrowed unless said otherwise. A helper that *probes* has no
//! effect that a script can see: where it would have one, it gives up with `Undef` or null, and native code exits.

use crate::abi::{Frame, Next, VmState};
use crate::layout::{ArrayHeader, ArrayKind, ObjectHeader, RefCell, StrHeader};
use crate::snapshot::{Activation, Snapshot};
use crate::{BinaryOp, Class, Function, Instr, Name, Property, RawValue, Tag, Type, UnaryOp};

type State = *mut VmState;
type Array = *mut ArrayHeader;
type Str = *mut StrHeader;

/// What [`Helpers::execute`] gives when the op has thrown. Otherwise it gives the label that it jumps to, or zero.
pub const UNWINDING: i64 = -1;

/// What [`Helpers::element_slot`] does about a missing element.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum IfMissing {
    GiveUp,
    AddNull,
    AddArray,
}

/// Why [`Helpers::named_property`] is asked.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum PropertyUse {
    Read,
    /// What is missing reads as null.
    ReadQuietly,
    Change,
    /// What is missing is added as null.
    Write,
}

macro_rules! helpers {
    ($($(#[$doc:meta])* fn $name:ident($($param:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Helpers {
            $($(#[$doc])* pub $name: unsafe extern "C" fn($($param: $type),*) $(-> $result)?,)*
        }
    };
}

helpers! {
    /// Hands a function's frames to the interpreter, and gives what the function then returns.
    fn exit_function(state: State, record: *mut Activation, snapshot: &'static Snapshot) -> RawValue;
    /// Hands back a frame that was taken over, and those inlined into it.
    fn exit_frame(state: State, record: *mut Activation, snapshot: &'static Snapshot) -> Next;
    /// Runs an op of the innermost frame, and polls. That frame has its callee, its `$this` and the op's operands.
    fn execute(state: State, record: *mut Activation, frame: *mut Frame, function: &'static Function, instr: &'static Instr) -> i64;
    /// Gives [`UNWINDING`] or zero.
    fn poll(state: State, record: *mut Activation) -> i64;
    /// Polls after a function's frame has gone, and passes its owned result on.
    fn poll_return(state: State, caller: *mut Frame, bits: u64, tag: Tag) -> RawValue;
    /// Gives the [`crate::abi::GeneratorHead`] of the next value, or zero at the end, or [`UNWINDING`].
    fn step_generator(state: State, record: *mut Activation, generator: *mut ObjectHeader, started: Tag) -> i64;
    /// Whether a guard is to fail although it holds.
    fn forces_exit(state: State) -> u64;

    /// Moves the arguments of a call area that lie past the parameters into a list.
    fn extra_arguments(area: *mut RawValue, fixed: usize, count: usize) -> Array;

    /// Probes for what an op's names mean, and fills its cache slots.
    fn bind(state: State, function: &'static Function, instr: &'static Instr);
    /// Probes for the plain method that an `InitMethod` calls on a class.
    fn find_method(state: State, function: &'static Function, instr: &'static Instr, class: &'static Class) -> usize;
    /// The same for a name that the script has computed.
    fn named_method(state: State, class: &'static Class, name: Str, scope: Option<&'static Class>) -> usize;
    /// Probes for the offset of a plain property in an object, for one step of an op's place.
    fn find_property(state: State, function: &'static Function, instr: &'static Instr, step: usize, object: *mut ObjectHeader) -> usize;
    /// Probes for the slot of a property by its name. Only a dynamic one is found for changing.
    fn named_property(state: State, object: *mut ObjectHeader, name: Str, scope: Option<&'static Class>, purpose: PropertyUse) -> *const RawValue;
    /// Probes: makes a declared property that is set a reference, by its name, and gives that borrowed.
    fn reference_property(state: State, object: *mut ObjectHeader, name: Str, scope: Option<&'static Class>) -> *mut RefCell;
    fn has_type(state: State, class: &'static Class, ty: &'static Type, scope: Option<&'static Class>) -> u64;
    fn is_instance(state: State, class: &'static Class, key: Name) -> u64;

    /// Probes; the result is owned.
    fn binary(state: State, op: BinaryOp, a_bits: u64, a_tag: Tag, b_bits: u64, b_tag: Tag) -> RawValue;
    /// Probes; the result is owned.
    fn unary(state: State, op: UnaryOp, bits: u64, tag: Tag) -> RawValue;
    /// Probes a pure built-in with arguments that fit it; the result is owned.
    fn call_pure(state: State, function: &'static Function, area: *const RawValue, count: usize) -> RawValue;
    fn power(base: f64, exponent: f64) -> f64;

    fn allocate(size: usize) -> *mut u8;
    fn register_object(object: *mut ObjectHeader) -> u64;
    /// Probes: clones an object that has no `__clone` and no native state.
    fn clone_object(state: State, object: *mut ObjectHeader) -> usize;
    /// Takes the value over.
    fn new_reference(bits: u64, tag: Tag) -> *mut RefCell;
    /// Makes a slot a reference, and gives that borrowed. `holder` is the property that the slot is, which is set.
    fn make_reference(slot: *mut RawValue, holder: Option<&'static Property>) -> *mut RefCell;
    /// Frees a value whose count is one.
    fn free(bits: u64, tag: Tag);
    fn free_string(text: Str);

    /// Trades a shared array for an unshared one. An empty one gets room for `kind`.
    fn separate(array: Array, kind: ArrayKind) -> Array;
    /// A reference as it is, or `Undef`.
    fn get_by_int(array: Array, key: i64) -> RawValue;
    /// A reference as it is, or `Undef`. A numeric string means its integer.
    fn get_by_string(array: Array, key: Str) -> RawValue;
    /// The slot of an element of an unshared array. Null if it is missing, or is kept without a tag.
    fn element_slot(array: Array, key_bits: u64, key_tag: Tag, if_missing: IfMissing) -> *mut RawValue;
    /// Moves a value into an unshared array, and gives the old one or null. If that has a type outside `old_types`,
    /// it changes nothing and gives `Undef`.
    fn set_element(array: Array, key_bits: u64, key_tag: Tag, bits: u64, tag: Tag, old_types: u32) -> RawValue;
    /// Makes an element of an unshared array a reference, adding it if need be, and gives that borrowed.
    fn reference_element(array: Array, key_bits: u64, key_tag: Tag) -> *mut RefCell;
    /// Steps a `foreach` by reference over an array, and gives the next element borrowed, or null at the end.
    fn next_reference(iterator: *mut RawValue) -> *mut RefCell;
    /// Moves a value to the end of an unshared array that is not full.
    fn push(array: Array, bits: u64, tag: Tag);
    /// Takes an element out of an unshared array, and gives it or null.
    fn remove(array: Array, key_bits: u64, key_tag: Tag) -> RawValue;
    /// The first position from `start` on that holds an element, or else the end.
    fn next_position(array: Array, start: usize) -> usize;
    fn value_at(array: Array, position: usize) -> RawValue;
    fn key_at(array: Array, position: usize) -> RawValue;
    /// An array with the keys of a literal, which takes the values over.
    fn new_shaped(shape: Array, values: *mut RawValue) -> Array;

    /// Probes: joins strings and integers. With `owns_first`, it takes the first over unless it gives up.
    fn concat(state: State, parts: *const RawValue, count: usize, owns_first: bool) -> Str;
    /// Probes: appends a string or an integer to a string, which it takes over unless it gives up.
    fn append(state: State, text: Str, bits: u64, tag: Tag) -> Str;
    /// Probes: prints a string or an integer, and gives whether it did.
    fn echo(state: State, bits: u64, tag: Tag) -> u64;
    /// Trades a string for one with another byte at an offset inside it.
    fn set_byte(text: Str, offset: usize, byte: u8) -> Str;
    fn strings_equal(a: Str, b: Str) -> u64;
    /// As `<=>`.
    fn compare_strings(a: Str, b: Str) -> i64;
    /// The label that a `Switch` on strings jumps to.
    fn switch_on_string(instr: &'static Instr, subject: Str) -> u64;
}
