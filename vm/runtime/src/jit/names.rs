//! What native code asks about names and classes. [`hathi_shared::helpers::Helpers`] has each helper's contract.
#![allow(unsafe_code)]

use super::helpers::{borrowed, make_reference, probe};
use crate::image::address;
use crate::ops::TypeScope;
use crate::{Key, Object, Res, Str, Tag, Value, Vm};
use hathi_shared::abi::VmState;
use hathi_shared::helpers::PropertyUse;
use hathi_shared::layout::{ObjectHeader, RefCell, StrHeader};
use hathi_shared::*;

fn literal_name(function: &Function, operand: Operand) -> Option<Str> {
    let Operand::Const(index) = operand else { return None };
    if let Literal::Str(name) = function.code.literals[index as usize] { Some(name.into()) } else { None }
}

/// Does the part of an op that fills its cache slots.
fn bind_names(vm: &mut Vm, function: &'static Function, instr: &'static Instr) -> Res<()> {
    let scope = function.scope;
    match *instr.op {
        Op::InitFunction { name, fallback, .. } => drop(vm.bind_function(instr.cache, name, fallback)?),
        Op::Constant { .. } => drop(vm.bind_constant(function, instr)?),
        Op::InitStaticMethod { class, .. } => drop(vm.fixed_class(scope, class, Some(instr.cache))?),
        Op::New { class, .. } => {
            let class = vm.fixed_class(scope, class, Some(instr.cache))?;
            if vm.kept(class.defaults).is_none() {
                vm.prepare_instances(class)?;
            }
        }
        Op::ClassConstant { class, name, .. } => {
            let class = vm.fixed_class(scope, class, Some(instr.cache))?;
            literal_name(function, name).map(|name| vm.class_constant(class, &name, scope)).transpose()?;
        }
        _ => match instr.op.place().map(|place| place.base) {
            Some(Base::Global(name)) => {
                literal_name(function, name).map(|name| vm.bind_global(&name, Some(instr.cache)));
            }
            Some(Base::Static(class, name)) => {
                let (class, name) = (vm.fixed_class(scope, class, None)?, literal_name(function, name));
                name.map(|name| vm.bind_static_property(class, &name, scope, Some(instr.cache), true)).transpose()?;
            }
            _ => {}
        },
    }
    Ok(())
}

/// Binds an op's names, unless that would have an effect.
pub(crate) fn bind_quietly(vm: &mut Vm, function: &'static Function, instr: &'static Instr) {
    vm.quietly(|vm| bind_names(vm, function, instr));
}

pub(super) unsafe extern "C" fn bind(state: *mut VmState, function: &'static Function, instr: &'static Instr) {
    // SAFETY: the state belongs to the current VM.
    unsafe { probe(state, |vm| usize::from(bind_names(vm, function, instr).is_ok())) };
}

pub(super) unsafe extern "C" fn find_method(
    state: *mut VmState,
    function: &'static Function,
    instr: &'static Instr,
    class: &'static Class,
) -> usize {
    let Op::InitMethod { name: MethodName::Fixed(name), .. } = instr.op else { return 0 };
    // SAFETY: the state belongs to the current VM.
    unsafe { Vm::of(state) }.bind_method(instr, class, name.key, function.scope).map_or(0, address)
}

pub(super) unsafe extern "C" fn named_method(
    state: *mut VmState,
    class: &'static Class,
    name: *mut StrHeader,
    scope: Option<&'static Class>,
) -> usize {
    // SAFETY: the state belongs to the current VM, and the name is borrowed.
    let (vm, name) = unsafe { (Vm::of(state), borrowed(name as u64, Tag::Str)) };
    name.as_str().and_then(|name| vm.plain_method(class, name, scope)).map_or(0, address)
}

pub(super) unsafe extern "C" fn reference_property(
    state: *mut VmState,
    object: *mut ObjectHeader,
    name: *mut StrHeader,
    scope: Option<&'static Class>,
) -> *mut RefCell {
    // SAFETY: the state belongs to the current VM, and the others are borrowed.
    let (vm, object, name) =
        unsafe { (Vm::of(state), borrowed(object as u64, Tag::Object), borrowed(name as u64, Tag::Str)) };
    let mut find = || {
        let object = object.as_object().filter(|object| object.class().native.is_none())?;
        let Lookup::Found(property @ &Property { storage: Storage::Slot(index), .. }) =
            vm.find_property(object.class(), name.as_str()?, scope)
        else {
            return None;
        };
        let is_plain = !property.has_hooks() && !property.is_readonly() && property.is_writable_from(scope);
        let tag = object.slots().get(index as usize).map(Value::tag).filter(|&tag| is_plain && tag != Tag::Undef)?;
        let slot = object.slot_ptr(index as usize).cast();
        // SAFETY: the slot holds a value.
        Some(unsafe { make_reference(slot, Some(property).filter(|_| tag != Tag::Ref)) })
    };
    find().unwrap_or(std::ptr::null_mut())
}

pub(super) unsafe extern "C" fn find_property(
    state: *mut VmState,
    function: &'static Function,
    instr: &'static Instr,
    step: usize,
    object: *mut ObjectHeader,
) -> usize {
    let find = |vm: &mut Vm| {
        // SAFETY: the object is borrowed.
        let object = unsafe { borrowed(object as u64, Tag::Object) };
        let index = vm.bind_property(function, instr, step, object.as_object()?)? as u16;
        Some(size_of::<ObjectHeader>() + usize::from(index) * size_of::<RawValue>())
    };
    // SAFETY: the state belongs to the current VM.
    unsafe { probe(state, |vm| find(vm).unwrap_or(0)) }
}

pub(super) unsafe extern "C" fn named_property(
    state: *mut VmState,
    object: *mut ObjectHeader,
    name: *mut StrHeader,
    scope: Option<&'static Class>,
    purpose: PropertyUse,
) -> *const RawValue {
    // SAFETY: the state belongs to the current VM, and the others are borrowed.
    let (vm, object, name) =
        unsafe { (Vm::of(state), borrowed(object as u64, Tag::Object), borrowed(name as u64, Tag::Str)) };
    let found =
        object.as_object().zip(name.as_str()).and_then(|(object, name)| find_named(vm, object, name, scope, purpose));
    found.unwrap_or(std::ptr::null())
}

#[inline(always)]
fn find_named(
    vm: &mut Vm,
    object: &Object,
    name: &Str,
    scope: Option<&Class>,
    purpose: PropertyUse,
) -> Option<*const RawValue> {
    let (class, reads) = (object.class(), matches!(purpose, PropertyUse::Read | PropertyUse::ReadQuietly));
    if class.flags.contains(ClassFlags::INTERCEPTS_PROPERTIES) || object.is_lazy() || name.first() == Some(&0) {
        return None;
    }
    let slot = match if class.properties.is_empty() { Lookup::Missing } else { vm.find_property(class, name, scope) } {
        Lookup::Found(property @ Property { storage: Storage::Slot(index), .. }) if reads && !property.has_hooks() => {
            return Some(object.slot_ptr(*index as usize).cast_const().cast());
        }
        Lookup::Hidden(_) if reads => None,
        Lookup::Found(_) | Lookup::Hidden(_) => return None,
        Lookup::Missing => object.dynamic_properties().and_then(|table| table.position_of(Key::Str(name))),
    };
    let (magic, may_add) = (&class.magic, class.flags.contains(ClassFlags::ALLOWS_DYNAMIC_PROPERTIES));
    let slot = match (slot, purpose) {
        (Some(position), _) => object.extra_mut().dynamic.as_mut()?.slot_at(position),
        (None, PropertyUse::ReadQuietly) if magic.isset.is_none() && magic.get.is_none() => {
            return Some(&RawValue::NULL);
        }
        (None, PropertyUse::Write) if may_add && magic.set.is_none() && magic.get.is_none() => {
            let table = object.extra_mut().dynamic.get_or_insert_default();
            let position = table.add(Key::Str(name), Value::NULL);
            table.slot_at(position)
        }
        (None, _) => return None,
    };
    Some(std::ptr::from_ref(slot).cast())
}

pub(super) unsafe extern "C" fn has_type(
    state: *mut VmState,
    class: &'static Class,
    ty: &'static Type,
    scope: Option<&'static Class>,
) -> u64 {
    // SAFETY: the state belongs to the current VM.
    unsafe { Vm::of(state) }.class_has_type(class, ty, TypeScope { scope, called: None }).into()
}

pub(super) unsafe extern "C" fn is_instance(state: *mut VmState, class: &'static Class, key: Name) -> u64 {
    // SAFETY: the state belongs to the current VM.
    unsafe { Vm::of(state) }.is_instance(class, key).into()
}
