//! `foreach`. Its two temporaries hold one of:
//!
//! | subject | first | second |
//! |---|---|---|
//! | an array | the array | the next position, an integer |
//! | an array by reference | the reference | the integer of a walk, as in [`Array::start_walk`] |
//! | a `Traversable` | its iterator | whether it has started |
//! | another object | a list of it and the names of its properties | the next index in that list, a float |

use crate::classes::{generator, internal_iterator};
use crate::ops::{ObjectIterator, unmangle};
use crate::vm::FrameRef;
use crate::{Access, Array, Key, Object, Peek, Res, Str, Tag, Value, View, Vm};
use hathi_shared::{CodeFlags, Lookup, Reg};

/// Adds the names of the dynamic properties that a loop has yet to meet, and that no declared one hides from it.
fn list_new_properties(list: &mut Array, object: &Object, frame: FrameRef) {
    let Some(dynamic) = object.dynamic_properties() else { return };
    let name_of = |value: Peek| value.as_str().cloned();
    // New properties come last.
    if dynamic.keys().next_back().map(Key::to_str) == list.values().next_back().and_then(name_of) {
        return;
    }
    let known: foldhash::HashSet<_> = list.values().filter_map(name_of).collect();
    let (class, scope) = (object.class(), frame.function().scope);
    let is_hidden = |name: &Str| {
        !class.properties.is_empty()
            && matches!(class.find_property(name, scope), Lookup::Found(property) if !property.modifiers.is_static())
    };
    dynamic
        .keys()
        .map(Key::to_str)
        .filter(|name| !known.contains(name) && !is_hidden(name))
        .for_each(|name| _ = list.push(name));
}

impl Vm {
    pub(super) fn start_iteration(
        &mut self,
        frame: FrameRef,
        iterator: Reg,
        mut subject: Value,
        by_ref: bool,
    ) -> Res<[Value; 2]> {
        if by_ref && let Some(array) = subject.plain_mut().as_array_mut() {
            let walk = frame.reg(iterator.plus(1));
            array.start_walk(walk, 0);
            return Ok([subject.make_ref().into(), walk.take()]);
        }
        let plain = subject.plain().clone();
        Ok(match plain.view() {
            View::Array(_) => [plain, 0.into()],
            View::Object(object) if plain.is_iterable() => {
                let ObjectIterator(iterator) = ObjectIterator::of(self, object)?;
                match generator::of(&iterator).map(|generator| generator.function().code.flags) {
                    Some(flags) if by_ref && !flags.contains(CodeFlags::RETURNS_REF) => {
                        return Err(self.throw(
                            "Exception",
                            "You can only iterate a generator by-reference if it declared that it yields by-reference",
                        ));
                    }
                    None if by_ref
                        && (crate::ClassHooks::of(iterator.class()).element_ref.is_none()
                            || iterator.class().method("current").is_some_and(|method| method.builtin.is_none()))
                        && internal_iterator::current_ref(&iterator).is_none() =>
                    {
                        return Err(self.error("An iterator cannot be used with foreach by reference"));
                    }
                    _ => [iterator.into(), Value::FALSE],
                }
            }
            View::Object(object) => {
                let object = &self.initialize_lazy(object)?;
                let mut list = Array::from_iter([object]);
                for property in object.listed_properties() {
                    if self.is_reached_by_name(object, property, Access::of(frame))
                        && (property.get.is_some() || !property.decl.is_virtual)
                    {
                        list.push(property.name);
                    }
                }

                [list.into(), 1.0.into()]
            }
            _ => {
                self.warn(format_args!(
                    "foreach() argument must be of type array|object, {} given",
                    plain.given_name()
                ))?;
                [Array::new().into(), 0.into()]
            }
        })
    }

    /// The next key and value, the value a reference if `by_ref`.
    pub(super) fn iterate(
        &mut self,
        frame: FrameRef,
        iterator: Reg,
        wants_key: bool,
        by_ref: bool,
    ) -> Res<Option<(Value, Value)>> {
        let (subject, progress) = (frame.reg(iterator), frame.reg(iterator.plus(1)));
        match progress.view() {
            View::Int(_) if subject.plain().tag() == Tag::Object => {
                [*subject, *progress] = self.start_iteration(frame, iterator, subject.clone(), by_ref)?;
                self.iterate(frame, iterator, wants_key, by_ref)
            }
            View::Int(next) => {
                let Some(array) = subject.plain_mut().as_array_mut() else {
                    let given = subject.given_name();
                    return self
                        .warn(format_args!("foreach() argument must be of type array|object, {given} given"))
                        .map(|()| None);
                };
                if by_ref {
                    let position = array.step_walk(progress);
                    return Ok(position.map(|at| (array.key_at(at).into(), array.slot_at(at).make_ref().into())));
                }
                Ok(array.position_from(next as usize).map(|position| {
                    *progress = (position + 1).into();
                    (array.key_at(position).into(), array.value_at(position).map(Peek::plain).into())
                }))
            }
            View::Float(next) => {
                let first = subject.as_array().and_then(|list| list.get(0));
                let Some(object) = first.and_then(|object| object.as_object().cloned()) else { return Ok(None) };
                for index in next as usize.. {
                    let Some(list) = subject.as_array_mut() else { break };
                    if index == list.len() {
                        list_new_properties(list, &object, frame);
                    }
                    let Some(name) = list.get(index).and_then(|name| name.owned().into_str()) else { break };
                    *progress = ((index + 1) as f64).into();
                    if let Some(value) = self.iterated_property(frame, &object, &name, by_ref)? {
                        let is_mangled = name.first() == Some(&0);
                        return Ok(Some((if is_mangled { unmangle(&name).1.into() } else { name.into() }, value)));
                    }
                }
                Ok(None)
            }
            _ => {
                let has_started = progress.replace(Value::TRUE).tag() == Tag::True;
                let Some(object) = subject.as_object().cloned() else { return Ok(None) };
                let entry = match generator::of(&object) {
                    Some(generator) => {
                        generator.step(self, has_started)?.map(|(key, value)| (key.clone(), value.clone()))
                    }
                    None => ObjectIterator(object.clone()).step(self, has_started, wants_key || by_ref)?,
                };
                let Some((key, mut value)) = entry else { return Ok(None) };
                if let Some(element_ref) = crate::ClassHooks::of(object.class()).element_ref.filter(|_| by_ref) {
                    value = element_ref(self, &object, Some(&key))?.unwrap_or(value);
                } else if by_ref {
                    value = internal_iterator::current_ref(&object).unwrap_or(value);
                }
                Ok(Some((key, if by_ref { value.make_ref().into() } else { value.into_plain() })))
            }
        }
    }

    /// `None` if the property is unset by now.
    fn iterated_property(&mut self, frame: FrameRef, object: &Object, name: &Str, by_ref: bool) -> Res<Option<Value>> {
        use crate::ops::Resolved;
        let (access, class) = (Access::of(frame), object.class());
        if class.properties.is_empty() && class.native.is_none() && !object.is_lazy() && name.first() != Some(&0) {
            let position = object.dynamic_properties().and_then(|table| table.position_of(Key::Str(name)));
            return Ok(position.zip(object.extra_mut().dynamic.as_mut()).map(|(position, table)| match by_ref {
                true => table.slot_at(position).make_ref().into(),
                false => table.value_at(position).map(Peek::plain).into(),
            }));
        }
        let value = match self.resolve_property(object, name, access, true)? {
            Resolved::Slot(index, _) if object.slots()[index].is_undef() => None,
            Resolved::Slot(_, property) if by_ref && property.is_readonly() => {
                return Err(self
                    .error(format_args!("Cannot acquire reference to readonly property {}::${name}", property.class)));
            }
            Resolved::Hooked(property)
                if by_ref && !property.get.is_some_and(|get| get.code.flags.contains(CodeFlags::RETURNS_REF)) =>
            {
                return Err(self.error(format_args!("Cannot create reference to property {}::${name}", object.class())));
            }
            Resolved::Hooked(_) if by_ref => return self.read_property_or_ref(object, name, access, false).map(Some),
            Resolved::Slot(_, property) | Resolved::Hooked(property) => self.listed_value(object, property, true)?,
            _ => object
                .dynamic_properties()
                .and_then(|dynamic| dynamic.get(crate::Key::Str(name)))
                .map(|value| value.owned()),
        };
        match value {
            Some(_) if by_ref => self.property_ref(object, name, access).map(|reference| Some(reference.into())),
            value => Ok(value.map(Value::into_plain)),
        }
    }
}
