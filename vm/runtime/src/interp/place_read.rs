//! Reading and testing a place.
#![allow(unsafe_code)]

use super::bind::if_literal;
use crate::image::address;
use crate::vm::{FrameRef, GLOBAL_TABLE};
use crate::{Access, ClassFlags, Object, Presence, Res, Str, Value, Vm};
use hathi_shared::{
    Base, CacheSlot, FetchMode, Function, Instr, Literal, Lookup, Op, Operand, Place, Property, Reg, Step, Storage,
};

/// Whether a quiet fetch is for `empty()`: what follows it asks for its truth.
fn is_empty_test(instr: &Instr, frame: FrameRef) -> bool {
    let next = frame.function().code.ops.get(frame.label() + 1);
    matches!(instr.op, Op::Fetch { .. }) && matches!(next, Some(Op::Branch { .. } | Op::Unary { .. }))
}

impl Vm {
    /// Has a step's slot remember where instances of a class keep a plain property: its address, shifted left by 16
    /// bits, and the index of its slot. An op that writes remembers only what it may write.
    #[inline]
    pub(crate) fn remember_property(
        &mut self,
        slot: Option<CacheSlot>,
        object: &Object,
        name: &Str,
        access: Access,
        writes: bool,
    ) {
        let class = object.class();
        let is_wanted = |&slot: &CacheSlot| !class.slots.is_empty() && self.cached_for(slot, class).is_none();
        let Some(slot) = slot.filter(is_wanted) else { return };
        if let Lookup::Found(property @ &Property { storage: Storage::Slot(index), .. }) =
            self.find_property(class, name, access.scope)
            && !property.has_hooks()
            && !class.flags.contains(ClassFlags::INTERCEPTS_PROPERTIES)
            && (!writes || property.is_writable_from(access.scope))
        {
            self.remember_member(slot, class, address(property) << 16 | index as usize);
        }
    }

    /// As [`Self::remember_property`], for a step of an op's place. Gives what it has remembered.
    #[inline(never)]
    pub(crate) fn bind_property(
        &mut self,
        function: &Function,
        instr: &Instr,
        step: usize,
        object: &Object,
    ) -> Option<usize> {
        let Step::Prop(Operand::Const(name)) = instr.op.place()?.steps[step] else { return None };
        let Literal::Str(name) = function.code.literals[name as usize] else { return None };
        let (slot, writes) =
            (instr.cache.plus(1 + step), !matches!(instr.op, Op::Fetch { .. } | Op::Isset { .. } | Op::Send { .. }));
        self.remember_property(Some(slot), object, &name.into(), Access::from_scope(function.scope), writes);
        self.cached_for(slot, object.class())
    }

    pub(super) fn name_of(&mut self, frame: FrameRef, name: Operand) -> Res<Str> {
        self.read(frame, name).and_then(|name| self.to_str(&name))
    }

    fn fetch_base(&mut self, instr: &'static Instr, frame: FrameRef, base: Base, quiet: bool) -> Res {
        let (name, table, kind) = match base {
            Base::Operand(operand) if quiet => {
                return Ok(Some(frame.peek(operand)).filter(|value| !value.is_undef()).into());
            }
            Base::Operand(operand) => return self.read(frame, operand),
            Base::Named(name) => (self.name_of(frame, name)?, self.table_of(frame), ""),
            Base::Global(name) => (self.name_of(frame, name)?, GLOBAL_TABLE, "global "),
            Base::Static(class, name) => {
                let class = self.resolve_class(frame, class, None)?;
                let (slot, name) = (if_literal(name, instr.cache), self.name_of(frame, name)?);
                let found = self.bind_static_property(class, &name, frame.function().scope, slot, quiet)?;
                // SAFETY: a static property stays in place.
                return match found.map(|(variable, property)| (unsafe { (*variable).plain().clone() }, property)) {
                    Some((value, _)) if !value.is_undef() => Ok(value),
                    Some((_, property)) if !quiet => Err(self.uninitialized(property)),
                    _ => Ok(Value::NULL),
                };
            }
        };
        if kind.is_empty() && name.bytes() == b"this" && frame.this().as_object().is_some() {
            return Ok(frame.reg(Reg::THIS).clone());
        }
        match self.existing_variable(table, &name).filter(|value| !value.is_undef()) {
            Some(value) => Ok(value.plain().clone()),
            None if quiet => Ok(Value::NULL),
            None => self.warn(format_args!("Undefined {kind}variable ${name}")).map(|()| Value::NULL),
        }
    }

    fn fetch_steps(
        &mut self,
        instr: &'static Instr,
        frame: FrameRef,
        base: Base,
        steps: &[Step],
        mode: FetchMode,
    ) -> Res {
        let quiet = mode == FetchMode::Quiet;
        let mut value = self.fetch_base(instr, frame, base, quiet)?;
        for (index, step) in steps.iter().enumerate() {
            value = match *step {
                Step::Dim(key) if quiet && index + 1 == steps.len() && is_empty_test(instr, frame) => {
                    self.read(frame, key).and_then(|key| self.read_for_empty(&value, &key))?
                }
                Step::Dim(key) => self.read(frame, key).and_then(|key| self.read_element(&value, &key, mode))?,
                Step::Append => return Err(self.error("Cannot use [] for reading")),
                Step::Prop(operand) => match (value.as_object(), self.name_of(frame, operand)?) {
                    (Some(object), name) => {
                        self.remember_property(
                            if_literal(operand, instr.cache.plus(1 + index)),
                            object,
                            &name,
                            Access::of(frame),
                            false,
                        );
                        self.read_property(object, &name, Access::of(frame), quiet)?
                    }
                    _ if quiet => Value::NULL,
                    (None, name) => self
                        .warn(format_args!("Attempt to read property \"{name}\" on {}", value.given_name()))
                        .map(|()| Value::NULL)?,
                },
            };
        }
        Ok(value)
    }

    pub(super) fn fetch(&mut self, instr: &'static Instr, frame: FrameRef, place: &Place, mode: FetchMode) -> Res {
        self.fetch_steps(instr, frame, place.base, &place.steps, mode)
    }

    pub(super) fn isset(&mut self, instr: &'static Instr, frame: FrameRef, place: &Place) -> Res<bool> {
        let (last, steps) = place.steps.split_last().unzip();
        let container = self.fetch_steps(instr, frame, place.base, steps.unwrap_or_default(), FetchMode::Quiet)?;
        match (last, container.as_object()) {
            (None, _) => Ok(!container.is_null()),
            (Some(&Step::Dim(key)), _) => self.read(frame, key).and_then(|key| self.has_element(&container, &key)),
            (Some(&Step::Prop(operand)), Some(object)) => {
                let name = self.name_of(frame, operand)?;
                self.remember_property(
                    if_literal(operand, instr.cache.plus(place.steps.len())),
                    object,
                    &name,
                    Access::of(frame),
                    false,
                );
                self.has_property(object, &name, Access::of(frame), Presence::NotNull)
            }
            _ => Ok(false),
        }
    }
}
