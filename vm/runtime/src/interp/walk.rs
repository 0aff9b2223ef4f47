//! Walking to a place that is about to change.
//!
//! A walk holds raw pointers into arrays, which any PHP code could free. So after each diagnostic it starts again from
//! its *anchor*: the last object on the path, which it owns, or else the base variable.
#![allow(unsafe_code)]

use super::bind::if_literal;
use crate::number::{Number, parse_prefix};
use crate::ops::{KeyUse, Missing, Writable};
use crate::vm::FrameRef;
use crate::{Access, Array, ClassHooks, Key, Level, Name, Object, Ref, Res, Str, Tag, Unwind, Value, Vm};
use hathi_shared::{Base, Instr, Op, Operand, Place, Property, Step};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Write,
    /// What is missing warns.
    Modify,
    /// What is missing stays so.
    Unset,
}

/// A variable, valid until PHP runs, and the declared property that it is, if any.
#[derive(Clone, Copy)]
pub(super) struct Slot(pub *mut Value, pub Option<&'static Property>);

/// What one step names. Pointers are valid until PHP runs, and no key means `[]`.
pub(super) enum Target {
    Variable(Slot),
    Element(*mut Array, Option<Value>),
    Offset(*mut Value, Option<Value>),
    Overloaded(Object, Option<Value>),
    Property(Object, Str),
    /// There is nothing to unset, or an error handler has taken the array away.
    Nothing,
}

pub(super) struct Walk<'a> {
    instr: &'static Instr,
    frame: FrameRef,
    place: &'a Place,
    intent: Intent,
    base: Slot,
    /// The operand of each step. An unset variable stays `Undef` until its step has warned.
    keys: SmallVec<[Value; 4]>,
    /// Stands for the value before step `anchored_at`, unless it is `Undef`.
    pub anchor: Value,
    anchored_at: usize,
    /// The steps before this one have warned that they are undefined.
    warned: usize,
    /// What a compound assignment read from a property that has no slot to write.
    overloaded: Option<Value>,
}

impl Slot {
    pub(super) fn get(self) -> &'static mut Value {
        // SAFETY: a walk uses a slot only before PHP runs again.
        unsafe { &mut *self.0 }
    }

    /// The typed properties that constrain it, and whether they do so through a reference.
    pub(super) fn holders(self) -> (Vec<&'static Property>, bool) {
        self.get()
            .as_reference()
            .map_or_else(|| (Vec::from_iter(self.1), false), |reference| (reference.typed_by().to_vec(), true))
    }
}

/// Raises a diagnostic about the value in a variable. PHP drops the write, and this gives `None`, if that is an array
/// which an error handler frees or shares.
fn survives<T>(container: &mut Value, diagnose: impl FnOnce() -> Res<T>) -> Res<Option<T>> {
    match container.as_array_mut() {
        Some(array) => array_survives(array, diagnose),
        None => diagnose().map(Some),
    }
}

pub(super) fn array_survives<T>(array: &mut Array, diagnose: impl FnOnce() -> Res<T>) -> Res<Option<T>> {
    array.separate();
    let held = Value::from(&*array);
    diagnose().map(|result| (held.refcount() == 2).then_some(result))
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        vm: &mut Vm,
        instr: &'static Instr,
        frame: FrameRef,
        place: &'a Place,
        intent: Intent,
    ) -> Res<Self> {
        let (mut anchor, mut undefined) = (Value::UNDEF, None);
        let base = match place.base {
            Base::Operand(Operand::Const(_)) => {
                return Err(vm.error("Cannot use temporary expression in write context"));
            }
            Base::Operand(Operand::Var(reg) | Operand::Temp(reg)) => {
                undefined = (frame.reg(reg).is_undef() && intent != Intent::Write)
                    .then(|| format!("variable ${}", frame.local_name(reg)));
                if frame.reg(reg).as_object().is_some() && !place.steps.is_empty() {
                    anchor = frame.reg(reg).clone();
                }
                Slot(frame.reg(reg), None)
            }
            Base::Named(operand) | Base::Global(operand) => {
                let (name, is_global) = (vm.name_of(frame, operand)?, matches!(place.base, Base::Global(_)));
                if !is_global && name.bytes() == b"this" {
                    if place.steps.is_empty() {
                        return Err(vm.error(if intent == Intent::Unset {
                            "Cannot unset $this"
                        } else {
                            "Cannot re-assign $this"
                        }));
                    }
                    anchor = frame.this().as_object().map_or(Value::UNDEF, Value::from);
                }
                let table = (!is_global).then(|| vm.table_of(frame));
                let variable = match table {
                    Some(table) => vm.variable(table, &name),
                    None => vm.bind_global(&name, if_literal(operand, instr.cache)),
                };
                // SAFETY: a variable points at a live slot, and is back there whenever this frame runs.
                let slot = Slot(unsafe { (*variable).at }, None);
                undefined = (slot.get().is_undef() && anchor.is_undef())
                    .then(|| format!("{}variable ${name}", if is_global { "global " } else { "" }));
                slot
            }
            Base::Static(class, operand) => Self::static_base(vm, instr, frame, place, intent, class, operand)?,
        };
        if let Some(variable) =
            undefined.filter(|_| intent == Intent::Modify || intent == Intent::Unset && !place.steps.is_empty())
        {
            vm.warn(format_args!("Undefined {variable}"))?;
        }
        let mut keys = SmallVec::new();
        for step in &place.steps {
            keys.push(match *step {
                Step::Dim(key) | Step::Prop(key) => frame.peek(key).clone(),
                Step::Append => Value::UNDEF,
            });
        }
        Ok(Self { instr, frame, place, intent, base, keys, anchor, anchored_at: 0, warned: 0, overloaded: None })
    }

    fn static_base(
        vm: &mut Vm,
        instr: &Instr,
        frame: FrameRef,
        place: &Place,
        intent: Intent,
        class: hathi_shared::ClassRef,
        operand: Operand,
    ) -> Res<Slot> {
        let (class, scope) = (vm.resolve_class(frame, class, None)?, frame.function().scope);
        let name = vm.name_of(frame, operand)?;
        if intent == Intent::Unset && place.steps.is_empty() {
            return Err(vm.error(format_args!("Attempt to unset static property {class}::${name}")));
        }
        let (variable, property) = vm
            .bind_static_property(class, &name, scope, if_literal(operand, instr.cache), false)?
            .ok_or(Unwind::AGAIN)?;
        let slot = Slot(variable, Some(property));
        let is_direct =
            place.steps.is_empty() && matches!(instr.op, Op::Assign { .. } | Op::Modify { .. } | Op::Count { .. });
        if !property.is_writable_from(scope) && (is_direct || slot.get().plain().tag() != Tag::Object) {
            return Err(vm.not_writable(
                property,
                if is_direct && matches!(instr.op, Op::Assign { .. }) { "modify" } else { "indirectly modify" },
                scope,
            ));
        }
        if intent == Intent::Modify && slot.get().is_undef() { Err(vm.uninitialized(property)) } else { Ok(slot) }
    }

    pub(super) fn access(&self) -> Access {
        Access::of(self.frame)
    }

    /// Walks to the value that the last step applies to. `None` as for [`Target::Nothing`].
    pub(super) fn approach(&mut self, vm: &mut Vm) -> Res<Option<Slot>> {
        'again: loop {
            let mut slot = if self.anchor.is_undef() { self.base } else { Slot(&raw mut self.anchor, None) };
            for index in self.anchored_at..self.keys.len().saturating_sub(1) {
                let inner = match self.aim(vm, slot, index)? {
                    Some(Target::Nothing) => return Ok(None),
                    Some(target) => self.descend(vm, target, index)?,
                    None => None,
                };
                let Some(inner) = inner else { continue 'again };
                slot = inner;
            }
            return Ok(Some(slot));
        }
    }

    /// Walks to the last step.
    pub(super) fn locate(&mut self, vm: &mut Vm) -> Res<Target> {
        loop {
            let Some(slot) = self.approach(vm)? else { return Ok(Target::Nothing) };
            if self.anchored_at >= self.keys.len() {
                return Ok(Target::Variable(slot));
            }
            if let Some(target) = self.aim(vm, slot, self.keys.len() - 1)? {
                return Ok(target);
            }
        }
    }

    /// Whether step `index` warns about an undefined key before it looks at a container of this type.
    fn reads_key_first(&self, container: Tag, index: usize) -> bool {
        let is_last = index + 1 == self.keys.len();
        match container {
            _ if matches!(self.place.steps[index], Step::Prop(_)) => true,
            Tag::Undef | Tag::Null | Tag::False => self.intent == Intent::Unset,
            Tag::Array | Tag::Object | Tag::Str => true,
            _ => is_last && matches!(self.instr.op, Op::Modify { .. } | Op::Unset { .. }),
        }
    }

    /// What step `index` names in the value at `slot`. `None` if the walk must start again.
    fn aim(&mut self, vm: &mut Vm, slot: Slot, index: usize) -> Res<Option<Target>> {
        let (is_reference, container) = (slot.get().tag() == Tag::Ref, slot.get().plain_mut());
        if let Step::Dim(operand) | Step::Prop(operand) = self.place.steps[index]
            && self.keys[index].is_undef()
            && self.reads_key_first(container.tag(), index)
        {
            self.keys[index] = Value::NULL;
            return Ok(survives(container, || vm.read(self.frame, operand))?.is_none().then_some(Target::Nothing));
        }
        let key = Some(self.keys[index].clone()).filter(|key| !key.is_undef());
        if let Step::Prop(operand) = self.place.steps[index] {
            let (container, key) = (container.clone(), key.unwrap_or_default());
            let name = vm.to_str(&key)?;
            self.keys[index] = Value::from(&name);
            let Some(object) = container.as_object() else { return self.not_an_object(vm, &container, &name, index) };
            (self.anchor, self.anchored_at) = (container.clone(), index);
            vm.remember_property(
                if_literal(operand, self.instr.cache.plus(1 + index)),
                object,
                &name,
                self.access(),
                true,
            );
            return Ok(Some(Target::Property(object.clone(), name)));
        }
        Ok(Some(match container.tag() {
            Tag::Array if key.as_ref().is_some_and(|key| Key::of_value(key).is_none()) => {
                let is_unset = self.intent == Intent::Unset && index + 1 == self.keys.len();
                let (key, purpose) = (key.unwrap_or_default(), if is_unset { KeyUse::Unset } else { KeyUse::Access });
                let Some(key) = survives(container, || vm.key_for(&key, purpose))? else {
                    return Ok(Some(Target::Nothing));
                };
                self.keys[index] = key;
                return Ok(None);
            }
            Tag::Array => Target::Element(container.as_array_mut().ok_or(Unwind::AGAIN)?, key),
            Tag::Object => Target::Overloaded(container.clone().into_object().ok_or(Unwind::AGAIN)?, key),
            Tag::Str => Target::Offset(container, key),
            tag @ (Tag::Undef | Tag::Null | Tag::False) => {
                if self.intent != Intent::Unset {
                    let (holders, by_ref) = slot.holders();
                    vm.refuse_array(&holders, by_ref).map_or(Ok(()), Err)?;
                    *container = Array::new().into();
                }
                // PHP is silent when it goes through a reference to reach a variable inside.
                let is_stored = index + 1 == self.keys.len()
                    && matches!(self.instr.op, Op::Assign { .. } | Op::Modify { .. } | Op::Unset { .. });
                if tag == Tag::False && (is_stored || !is_reference) {
                    container.as_array_mut().into_iter().for_each(Array::separate);
                    let held = container.clone();
                    vm.deprecate("Automatic conversion of false to array is deprecated")?;
                    if held.refcount() == 1 {
                        return Ok(Some(Target::Nothing));
                    }
                }
                return Ok((self.intent == Intent::Unset).then_some(Target::Nothing));
            }
            _ if self.intent == Intent::Unset => return Err(vm.error("Cannot unset offset in a non-array variable")),
            _ => return Err(vm.error("Cannot use a scalar value as an array")),
        }))
    }

    #[cold]
    fn not_an_object(&self, vm: &mut Vm, container: &Value, name: &Str, index: usize) -> Res<Option<Target>> {
        let verb = match self.instr.op {
            _ if self.intent == Intent::Unset => return Ok(Some(Target::Nothing)),
            _ if index + 1 < self.keys.len() => "modify",
            Op::Assign { .. } | Op::Modify { .. } => "assign",
            Op::Count { .. } => "increment/decrement",
            _ => "modify",
        };
        Err(vm.error(format_args!("Attempt to {verb} property \"{name}\" on {}", container.given_name())))
    }

    /// Goes on from a value that is not stored anywhere.
    fn detour(&mut self, value: Value, index: usize) -> Option<Slot> {
        (self.anchor, self.anchored_at) = (value, index + 1);
        Some(Slot(&raw mut self.anchor, None))
    }

    /// Lets the rest of the walk go to a variable that nobody sees.
    fn abandon(&mut self) -> Option<Slot> {
        self.detour(Value::NULL, self.keys.len() - 1);
        None
    }

    /// Whether step `index` has yet to warn that it is undefined.
    fn must_warn(&mut self, index: usize) -> bool {
        self.intent == Intent::Modify && std::mem::replace(&mut self.warned, index + 1) <= index
    }

    /// The variable that a target names, made if need be. `None` if the walk must start again.
    fn descend(&mut self, vm: &mut Vm, target: Target, index: usize) -> Res<Option<Slot>> {
        Ok(match target {
            Target::Variable(slot) => Some(slot),
            Target::Nothing => self.detour(Value::NULL, index),
            Target::Element(array, key) => {
                // SAFETY: no PHP has run since the target was found.
                let array = unsafe { &mut *array };
                let key =
                    key.map_or_else(|| array.next_key().map(Value::from).ok_or_else(|| vm.array_is_full()), Ok)?;
                let is_append = self.keys[index].is_undef();
                self.keys[index] = key.clone();
                match Key::of_value(&key).filter(|&key| !is_append && !array.contains(key)) {
                    Some(_) if self.intent == Intent::Unset => self.detour(Value::NULL, index),
                    Some(key) if self.warned <= index && self.must_warn(index) => {
                        match array_survives(array, || vm.warn(format_args!("Undefined array key {key}")))? {
                            Some(()) => None,
                            None => self.abandon(),
                        }
                    }
                    _ => Some(Slot(array.slot(&key), None)),
                }
            }
            Target::Offset(_, key) => return Err(self.misused_offset(vm, key, index)),
            Target::Overloaded(object, key) => {
                let class = object.class();
                let hooked = ClassHooks::of(class)
                    .element_ref
                    .map(|element_ref| element_ref(vm, &object, key.as_ref()))
                    .transpose()?;
                let value = hooked
                    .flatten()
                    .map_or_else(|| vm.call_offset(&object, |methods| methods.get, [key.unwrap_or_default()]), Ok)?;
                if !matches!(value.tag(), Tag::Ref | Tag::Object) {
                    vm.raise(
                        Level::Notice,
                        format_args!("Indirect modification of overloaded element of {class} has no effect"),
                    )?;
                }
                self.detour(value, index)
            }
            Target::Property(object, name) => {
                let missing = match self.intent {
                    Intent::Unset => Missing::Ignore,
                    Intent::Modify if self.warned <= index => Missing::Report,
                    _ => Missing::Create,
                };
                match vm.writable_property(&object, &name, self.access(), missing)? {
                    Writable::Overloaded
                        if index + 1 == self.keys.len()
                            && matches!(self.instr.op, Op::BindRef { .. })
                            && object.class().flags.contains(crate::ClassFlags::HAS_HOOKS) =>
                    {
                        self.detour(vm.read_property_or_ref(&object, &name, self.access(), false)?, index)
                    }
                    Writable::Overloaded if index + 1 == self.keys.len() && self.intent == Intent::Modify => {
                        self.overloaded = Some(vm.read_property(&object, &name, self.access(), false)?);
                        None
                    }
                    Writable::Slot(slot, property) => Some(Slot(slot, property)),
                    Writable::Overloaded => {
                        self.detour(vm.read_property_for_write(&object, &name, self.access())?, index)
                    }
                    Writable::Undefined if self.must_warn(index) => {
                        vm.warn(format_args!("Undefined property: {}::${name}", object.class())).map(|()| None)?
                    }
                    Writable::Undefined => self.detour(Value::NULL, index),
                }
            }
        })
    }

    #[cold]
    pub(super) fn misused_offset(&self, vm: &mut Vm, key: Option<Value>, index: usize) -> Unwind {
        let Some(key) = key else { return vm.error("[] operator not supported for strings") };
        let problem = match (self.place.steps.get(index + 1), self.instr.op) {
            (Some(Step::Prop(_)), _) => "Cannot use string offset as an object",
            (Some(_), _) => "Cannot use string offset as an array",
            (None, Op::Unset { .. }) => return vm.error("Cannot unset string offsets"),
            (None, Op::Modify { .. }) => "Cannot use assign-op operators with string offsets",
            (None, Op::Count { .. }) => "Cannot increment/decrement string offsets",
            (None, _) => "Cannot create references to/from string offsets",
        };
        if self.intent == Intent::Unset && key.tag() >= Tag::Str {
            let is_integer = key.as_str().is_some_and(|key| matches!(parse_prefix(key), Some((Number::Int(_), _))));
            return vm.error(if is_integer { problem } else { "Cannot unset string offsets" });
        }
        vm.string_offset(&key).map_or_else(|unwind| unwind, |_| vm.error(problem))
    }

    /// Walks into the last step too.
    pub(super) fn variable(&mut self, vm: &mut Vm) -> Res<Slot> {
        loop {
            let target = self.locate(vm)?;
            if let Some(slot) = self.descend(vm, target, self.keys.len().wrapping_sub(1))? {
                return Ok(slot);
            }
        }
    }

    /// Gives the value as it was stored.
    pub(super) fn assign(&mut self, vm: &mut Vm, value: Value) -> Res {
        let coercion = self.access().coercion;
        match self.locate(vm)? {
            Target::Variable(Slot(slot, property)) => {
                let value = match property {
                    Some(property) => vm.check_property_type(property, value, coercion)?,
                    None => value,
                };
                // SAFETY: only a static property can have run PHP since, and it stays in place.
                unsafe { vm.assign_slot(slot, value, coercion) }
            }
            Target::Element(array, key) => {
                // SAFETY: no PHP has run since the target was found.
                let array = unsafe { &mut *array };
                match key {
                    // SAFETY: as above.
                    Some(key) if array.get_with_ref(&key).is_some_and(|old| old.tag() == Tag::Ref) => unsafe {
                        return vm.assign_slot(array.slot(&key), value, coercion);
                    },
                    Some(key) => array.set(&key, value.clone()),
                    None if array.push(value.clone()) => {}
                    None => return Err(vm.array_is_full()),
                }
                Ok(value)
            }
            Target::Offset(_, key) => self.assign_offset(vm, key, &value),
            Target::Overloaded(object, None)
                if let Some(problem) = ClassHooks::of(object.class()).refuses_append
                    && object.class().magic.offsets.is_some_and(|methods| methods.set.builtin.is_some()) =>
            {
                Err(vm.error(problem))
            }
            Target::Overloaded(object, key) => {
                vm.call_offset(&object, |methods| methods.set, [key.unwrap_or_default(), value.clone()]).map(|_| value)
            }
            Target::Property(object, name) => vm.write_property(&object, &name, value, self.access()),
            Target::Nothing => Ok(Value::NULL),
        }
    }

    fn assign_offset(&mut self, vm: &mut Vm, key: Option<Value>, value: &Value) -> Res {
        let key = key.ok_or_else(|| vm.error("[] operator not supported for strings"))?;
        let offset = vm.string_offset(&key)?;
        if let Target::Offset(slot, _) = self.locate(vm)?
            && Slot(slot, None).get().as_str().is_some_and(|text| offset < -(text.len() as i64))
        {
            return vm.warn(format_args!("Illegal string offset {offset}")).map(|()| Value::NULL);
        }
        let text = vm.to_str(value)?;
        let &byte = text.first().ok_or_else(|| vm.error("Cannot assign an empty string to a string offset"))?;
        if text.len() > 1 {
            vm.warn("Only the first byte will be assigned to the string offset")?;
        }
        let Target::Offset(slot, _) = self.locate(vm)? else { return Ok(Value::NULL) };
        let Some(string) = Slot(slot, None).get().as_str_mut() else { return Ok(Value::NULL) };
        let Ok(index) = usize::try_from(if offset < 0 { offset + string.len() as i64 } else { offset }) else {
            return vm.warn(format_args!("Illegal string offset {offset}")).map(|()| Value::NULL);
        };
        let padding = (index + 1).saturating_sub(string.len());
        vm.reserve(padding)?;
        string.pad(b' ', padding);
        string.bytes_mut().get_mut(index).into_iter().for_each(|old| *old = byte);
        Ok(Name::of_byte(byte).into())
    }

    /// The value before a compound assignment, and its variable if it has one of its own.
    pub(super) fn current(&mut self, vm: &mut Vm) -> Res<(Value, Option<Slot>)> {
        let last = self.keys.len().wrapping_sub(1);
        loop {
            let target = self.locate(vm)?;
            match &target {
                Target::Element(array, Some(key)) => {
                    // SAFETY: no PHP has run since the target was found.
                    let array = unsafe { &**array };
                    // A typed list stays one.
                    if let Some(value) = array.get_with_ref(key).filter(|value| value.as_number().is_some()) {
                        return Ok((value.owned(), None));
                    }
                }
                Target::Overloaded(object, key) if matches!(self.instr.op, Op::Modify { .. }) => {
                    (self.anchor, self.anchored_at) = (object.into(), last);
                    return Ok((
                        vm.call_offset(object, |methods| methods.get, [key.clone().unwrap_or_default()])?.into_plain(),
                        None,
                    ));
                }
                _ => {}
            }
            if let Some(slot) = self.descend(vm, target, last)? {
                return Ok((Some(slot.get().plain()).filter(|value| !value.is_undef()).into(), Some(slot)));
            }
            if let Some(value) = self.overloaded.take() {
                return Ok((value, None));
            }
        }
    }
}

impl Slot {
    pub(super) fn make_ref(self, vm: &mut Vm) -> Res<Ref> {
        match self.1 {
            Some(property) if self.get().is_undef() && property.ty().is_some_and(|ty| !ty.mask.has(Tag::Null)) => {
                Err(vm.error(format_args!(
                    "Cannot access uninitialized non-nullable property {}::${} by reference",
                    property.class, property.name
                )))
            }
            Some(property) if self.get().tag() != Tag::Ref => {
                let reference = self.get().make_ref();
                reference.add_holder(property);
                Ok(reference)
            }
            _ => Ok(self.get().make_ref()),
        }
    }
}
