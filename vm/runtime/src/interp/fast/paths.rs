//! Walking a place where every step is plain: an element of an array, or a property that the step's cache knows.
#![allow(unsafe_code)]

use super::word;
use crate::ops::byte_at;
use crate::vm::FrameRef;
use crate::{Array, Key, Name, Object, Peek, Tag, Value, Vm};
use hathi_shared::layout::ObjectFlags;
use hathi_shared::{Base, CacheSlot, ClassRef, Instr, Op, Operand, Place, Property, RawValue, Step};

/// What a place names, for writing. Its pointers last until something is released.
pub enum Spot {
    /// With the declared property that it is.
    Variable(&'static mut Value, Option<&'static Property>),
    /// No key means `[]`.
    Element(&'static mut Array, Option<Key<'static>>),
}

/// A shape of place. Each method gives `None` where the complete handler must take over, having changed nothing.
pub trait Path {
    /// The value, through any reference. It is `Undef` if an element or the variable does not exist.
    fn read(vm: &mut Vm, instr: &Instr, frame: FrameRef, reads_strings: bool) -> Option<Peek<'static>>;

    fn spot(vm: &mut Vm, instr: &Instr, frame: FrameRef) -> Option<Spot>;

    /// Consumes the place's temporaries.
    fn release(instr: &Instr, frame: FrameRef);
}

#[inline(always)]
fn lasting(raw: RawValue) -> Peek<'static> {
    // SAFETY: the place's base keeps the value alive, and a handler copies it before it releases anything.
    unsafe { Peek::new(raw) }
}

#[inline(always)]
fn element(container: &Value, key: &Value, reads_strings: bool) -> Option<Peek<'static>> {
    if let Some(array) = container.as_array() {
        return Some(lasting(array.get(Key::of_value(key)?).map_or(RawValue::UNDEF, |value| value.raw())));
    }
    if let Some(object) = container.as_object().filter(|object| object.class().has_plain_items()) {
        return object.items().get(key.as_int()? as usize).map(|item| lasting(item.raw()));
    }
    let byte = byte_at(container.as_str().filter(|_| reads_strings)?, key.as_int()?)?;
    Some(lasting(Value::from(Name::of_byte(byte)).into_raw()))
}

/// A property's slot, as `remember_property` has cached it.
#[inline(always)]
pub fn cached_slot(vm: &Vm, cache: CacheSlot, object: &Object) -> Option<(&'static mut Value, &'static Property)> {
    let entry = vm.cached_member(cache, object.class())?;
    // SAFETY: the entry has a property of this class and the index of its slot.
    Some(unsafe { (&mut *object.slot_ptr(usize::from(entry as u16)), &*((entry >> 16) as *const Property)) })
}

/// The cache of a step, which this fills for the container's class if it can.
#[inline(always)]
fn step_cache(vm: &mut Vm, instr: &Instr, frame: FrameRef, step: usize, container: &Value) -> Option<CacheSlot> {
    let (cache, object) = (instr.cache.plus(1 + step), container.as_object()?);
    vm.cached_member(cache, object.class())
        .or_else(|| vm.bind_property(frame.function(), instr, step, object))
        .map(|_| cache)
}

#[inline(always)]
fn property(vm: &mut Vm, instr: &Instr, frame: FrameRef, step: usize, container: &Value) -> Option<Peek<'static>> {
    let cache = step_cache(vm, instr, frame, step, container)?;
    let (slot, _) = cached_slot(vm, cache, container.as_object()?)?;
    Some(lasting(slot.plain().raw())).filter(|value| !value.is_undef())
}

#[inline(always)]
pub fn property_spot(vm: &Vm, cache: CacheSlot, container: &Value) -> Option<Spot> {
    let object = container.as_object()?;
    let (slot, property) = cached_slot(vm, cache, object)?;
    let is_fresh = || slot.raw().bits == 0 && !object.flags().intersects(ObjectFlags::LAZY | ObjectFlags::CLONING);
    if slot.is_undef() { is_fresh() } else { !property.is_readonly() }.then_some(Spot::Variable(slot, Some(property)))
}

#[inline(always)]
fn element_spot(container: &'static mut Value, key: Option<&'static Value>) -> Option<Spot> {
    let key = match key {
        Some(key) => Some(Key::of_value(key)?),
        None => None,
    };
    Some(Spot::Element(container.plain_mut().as_array_mut()?, key))
}

/// The global whose variable the op's cache knows.
#[inline(always)]
pub fn bound_global(vm: &Vm, instr: &Instr) -> Option<&'static mut Value> {
    // SAFETY: the slot holds zero or a variable, which points at a live slot.
    unsafe { (vm.cached(instr.cache).key as *const crate::vm::Variable).as_ref().map(|variable| &mut *variable.at) }
}

/// A register or a constant.
pub struct Variable;
/// One of those, and one key.
pub struct Dim;
/// One of those, and a property by its literal name.
pub struct Prop;
/// Any other that [`Long::covers`].
pub struct Long;

impl Path for Variable {
    #[inline(always)]
    fn read(_: &mut Vm, instr: &Instr, frame: FrameRef, _: bool) -> Option<Peek<'static>> {
        Some(lasting(word(instr, 0).get(frame).plain().raw()))
    }

    #[inline(always)]
    fn spot(_: &mut Vm, instr: &Instr, frame: FrameRef) -> Option<Spot> {
        Some(Spot::Variable(word(instr, 0).variable(frame)?, None))
    }

    #[inline(always)]
    fn release(instr: &Instr, frame: FrameRef) {
        word(instr, 0).release(frame);
    }
}

impl Path for Dim {
    #[inline(always)]
    fn read(_: &mut Vm, instr: &Instr, frame: FrameRef, reads_strings: bool) -> Option<Peek<'static>> {
        element(word(instr, 0).get(frame).plain(), word(instr, 1).get(frame).plain(), reads_strings)
    }

    #[inline(always)]
    fn spot(_: &mut Vm, instr: &Instr, frame: FrameRef) -> Option<Spot> {
        element_spot(word(instr, 0).variable(frame)?, Some(word(instr, 1).peek(frame)?))
    }

    #[inline(always)]
    fn release(instr: &Instr, frame: FrameRef) {
        word(instr, 0).release(frame);
        word(instr, 1).release(frame);
    }
}

impl Path for Prop {
    #[inline(always)]
    fn read(vm: &mut Vm, instr: &Instr, frame: FrameRef, _: bool) -> Option<Peek<'static>> {
        property(vm, instr, frame, 0, word(instr, 0).get(frame).plain())
    }

    #[inline(always)]
    fn spot(vm: &mut Vm, instr: &Instr, frame: FrameRef) -> Option<Spot> {
        let container = word(instr, 0).get(frame).plain();
        step_cache(vm, instr, frame, 0, container).and_then(|cache| property_spot(vm, cache, container))
    }

    #[inline(always)]
    fn release(instr: &Instr, frame: FrameRef) {
        word(instr, 0).release(frame);
    }
}

impl Long {
    pub fn covers(place: &Place) -> bool {
        let has_plain_base = match place.base {
            Base::Operand(base) => base.reg().is_some(),
            Base::Static(class, name) => {
                matches!(class, ClassRef::Named(_) | ClassRef::SelfClass) && matches!(name, Operand::Const(_))
            }
            Base::Named(_) | Base::Global(_) => false,
        };
        has_plain_base && place.steps.iter().all(|step| !matches!(step, Step::Prop(name) if name.reg().is_some()))
    }

    #[inline(always)]
    pub fn base(vm: &Vm, instr: &Instr, frame: FrameRef, place: &Place) -> Option<&'static mut Value> {
        match place.base {
            Base::Operand(base) => Some(frame.reg(base.reg()?)),
            // SAFETY: the slot holds zero or the address of a static property, which stays in place.
            _ => unsafe { (vm.cached(instr.cache).value as *mut Value).as_mut() }.filter(|slot| !slot.is_undef()),
        }
    }
}

impl Path for Long {
    #[inline(always)]
    fn read(vm: &mut Vm, instr: &Instr, frame: FrameRef, reads_strings: bool) -> Option<Peek<'static>> {
        let place = instr.op.place()?;
        let mut value = lasting(Self::base(vm, instr, frame, place)?.plain().raw());
        for (index, step) in place.steps.iter().enumerate() {
            value = match *step {
                Step::Dim(key) => element(&value, frame.peek(key), reads_strings)?,
                Step::Prop(_) => property(vm, instr, frame, index, &value)?,
                Step::Append => return None,
            };
        }
        Some(value)
    }

    #[inline(always)]
    fn spot(vm: &mut Vm, instr: &Instr, frame: FrameRef) -> Option<Spot> {
        // A static property's type is not at hand, so only ops that keep its value's type write it here.
        let keeps_type = matches!(instr.op, Op::Modify { .. } | Op::Count { .. });
        let place = instr.op.place().filter(|place| keeps_type || !place.steps.is_empty())?;
        let mut spot = Spot::Variable(Self::base(vm, instr, frame, place)?, None);
        for (index, step) in place.steps.iter().enumerate() {
            let container = match spot {
                Spot::Variable(slot, _) => slot,
                Spot::Element(array, key) => {
                    let position = array.position_of(key?)?;
                    array.value_at(position).filter(|value| value.tag() >= Tag::Array)?;
                    array.slot_at(position)
                }
            };
            spot = match *step {
                Step::Dim(key) => element_spot(container, Some(frame.peek(key)))?,
                Step::Append => element_spot(container, None)?,
                Step::Prop(_) => {
                    let cache = step_cache(vm, instr, frame, index, container.plain())?;
                    property_spot(vm, cache, container.plain())?
                }
            };
        }
        Some(spot)
    }

    #[inline(always)]
    fn release(instr: &Instr, frame: FrameRef) {
        instr.op.place().inspect(|place| {
            place.for_each_operand(&mut |operand| {
                if let Operand::Temp(reg) = operand {
                    drop(frame.reg(reg).take());
                }
            });
        });
    }
}
