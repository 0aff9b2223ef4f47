//! Reading `$container[$key]`, and what keys and string offsets mean.

use crate::number::{self, fits_int, float_to_int, format_float};
use crate::{Key, Level, Name, Number, Object, Res, Str, Unwind, Value, View, Vm};
use hathi_shared::{FetchMode, Function, OffsetMethods};
use smallvec::SmallVec;

pub(crate) type Diagnostic = (Level, String);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyUse {
    Access,
    Isset,
    Unset,
}

/// The key that a value of any type stands for, as an integer or string value, and what PHP says about that.
pub(crate) fn array_key(value: &Value, purpose: KeyUse) -> Option<(Value, SmallVec<[Diagnostic; 1]>)> {
    let mut said = SmallVec::new();
    let key = match value.view() {
        View::Int(_) | View::Str(_) => Key::of_value(value)?.into(),
        View::Bool(value) => i64::from(value).into(),
        View::Null => {
            if purpose != KeyUse::Unset {
                said.push((
                    Level::Deprecated,
                    "Using null as an array offset is deprecated, use an empty string instead".into(),
                ));
            }
            Str::default().into()
        }
        View::Float(float) => {
            let shown = || format_float(float, -1);
            if !fits_int(float) {
                said.push((
                    Level::Warning,
                    format!("The float {} is not representable as an int, cast occurred", shown()),
                ));
            }
            if float.is_nan() || fits_int(float) && float.fract() != 0.0 {
                said.push((
                    Level::Deprecated,
                    format!("Implicit conversion from float {} to int loses precision", shown()),
                ));
            }
            float_to_int(float).into()
        }
        View::Resource(resource) => {
            let id = resource.id();
            said.push((Level::Warning, format!("Resource ID#{id} used as offset, casting to integer ({id})")));
            id.into()
        }
        View::Array(_) | View::Object(_) | View::Ref(_) => return None,
    };
    Some((key, said))
}

/// The byte that an offset names, counting from the end if it is negative.
#[inline(always)]
pub(crate) fn byte_at(text: &[u8], offset: i64) -> Option<u8> {
    text.get(if offset < 0 { offset.wrapping_add(text.len() as i64) } else { offset } as usize).copied()
}

impl Vm {
    /// Converts any value to an array key as `$array[$value]` does: to an integer or string value.
    pub fn to_key(&mut self, value: &Value) -> Res {
        self.key_for(value.plain(), KeyUse::Access)
    }

    pub(crate) fn key_for(&mut self, value: &Value, purpose: KeyUse) -> Res {
        let (key, said) = array_key(value, purpose).ok_or_else(|| self.illegal_key(value, purpose))?;
        said.into_iter().try_for_each(|(level, message)| self.raise(level, message))?;
        Ok(key)
    }

    #[cold]
    pub(crate) fn illegal_key(&mut self, key: &Value, purpose: KeyUse) -> Unwind {
        let kind = key.type_name();
        self.type_error(match purpose {
            KeyUse::Access => format!("Cannot access offset of type {kind} on array"),
            KeyUse::Isset => format!("Cannot access offset of type {kind} in isset or empty"),
            KeyUse::Unset => format!("Cannot unset offset of type {kind} on array"),
        })
    }

    /// The offset that a key means in a string that is read or written.
    pub(crate) fn string_offset(&mut self, key: &Value) -> Res<i64> {
        match key.view() {
            View::Int(offset) => Ok(offset),
            View::Str(text) => match number::parse_prefix(text) {
                Some((Number::Int(offset), true)) => Ok(offset),
                Some((Number::Int(offset), false)) => {
                    self.warn(format_args!("Illegal string offset \"{text}\"")).map(|()| offset)
                }
                _ => Err(self.type_error(format_args!("Cannot access offset of type {} on string", key.type_name()))),
            },
            View::Null | View::Bool(_) | View::Float(_) => {
                let offset = key.as_float().map_or(key.is_truthy().into(), float_to_int);
                self.warn("String offset cast occurred").map(|()| offset)
            }
            _ => Err(self.type_error(format_args!("Cannot access offset of type {} on string", key.type_name()))),
        }
    }

    /// The offset that a key means in `isset($string[$key])`.
    fn quiet_string_offset(&mut self, key: &Value) -> Res<Option<i64>> {
        Ok(match key.view() {
            View::Str(text) => number::parse(text).and_then(|number| Value::from(number).as_int()),
            View::Float(float) => {
                let offset = self.implicit_int(float)?;
                if !fits_int(float) && !float.is_nan() {
                    self.deprecate_lost_precision(float)?;
                }
                Some(offset)
            }
            View::Null | View::Bool(_) | View::Int(_) => Some(self.to_int(key)?),
            _ => None,
        })
    }

    /// Neither is a reference, and the caller keeps both alive.
    pub fn read_element(&mut self, container: &Value, key: &Value, mode: FetchMode) -> Res {
        match container.view() {
            View::Array(array) => {
                let converted =
                    if Key::of_value(key).is_some() { key.clone() } else { self.key_for(key, KeyUse::Access)? };
                match (array.get(&converted), Key::of_value(&converted)) {
                    (Some(value), _) => return Ok(value.owned()),
                    (None, Some(key)) if mode != FetchMode::Quiet => {
                        self.warn(format_args!("Undefined array key {key}"))?
                    }
                    _ => {}
                }
            }
            View::Object(object) if mode != FetchMode::Quiet || self.has_offset(object, key)? => {
                return self.call_offset(object, |methods| methods.get, [key.clone()]).map(Value::into_plain);
            }
            View::Str(text) if mode == FetchMode::Quiet => {
                let offset = match key.view() {
                    View::Str(key) if !matches!(number::parse_prefix(key), Some((Number::Int(_), _))) => {
                        return Ok(Value::NULL);
                    }
                    View::Float(offset) => float_to_int(offset),
                    View::Null | View::Bool(_) => key.is_truthy().into(),
                    _ => self.string_offset(key)?,
                };
                return Ok(byte_at(text, offset).map(Name::of_byte).into());
            }
            View::Str(text) if mode == FetchMode::Read => {
                let offset = self.string_offset(key)?;
                let byte = byte_at(text, offset);
                if byte.is_none() {
                    self.warn(format_args!("Uninitialized string offset {offset}"))?;
                }
                return Ok(byte.map_or(Name::empty(), Name::of_byte).into());
            }
            _ if mode == FetchMode::Read => {
                self.warn(format_args!("Trying to access array offset on {}", container.given_name()))?
            }
            _ if mode == FetchMode::List && !container.is_null() => {
                self.warn(format_args!("Cannot use {} as array", container.type_name()))?
            }
            _ => {}
        }
        Ok(Value::NULL)
    }

    /// The element that `empty()` tests. It treats a bad key as `isset()` does.
    pub(crate) fn read_for_empty(&mut self, container: &Value, key: &Value) -> Res {
        match container.view() {
            View::Array(array) => Ok(array.get(&self.key_for(key, KeyUse::Isset)?).into()),
            View::Str(text) => {
                Ok(self.quiet_string_offset(key)?.and_then(|offset| byte_at(text, offset)).map(Name::of_byte).into())
            }
            _ => self.read_element(container, key, FetchMode::Quiet),
        }
    }

    /// `isset($container[$key])`.
    pub fn has_element(&mut self, container: &Value, key: &Value) -> Res<bool> {
        Ok(match container.view() {
            View::Array(array) => array.get(&self.key_for(key, KeyUse::Isset)?).is_some_and(|value| !value.is_null()),
            View::Object(object) => self.has_offset(object, key)?,
            View::Str(text) => self.quiet_string_offset(key)?.and_then(|offset| byte_at(text, offset)).is_some(),
            _ => false,
        })
    }

    pub(crate) fn has_offset(&mut self, object: &Object, key: &Value) -> Res<bool> {
        let hooked = crate::ClassHooks::of(object.class()).has_element.map(|has| has(self, object, key)).transpose()?;
        hooked
            .flatten()
            .map_or_else(|| Ok(self.call_offset(object, |methods| methods.exists, [key.clone()])?.is_truthy()), Ok)
    }

    /// Calls a method of `ArrayAccess`. The result may be a reference.
    pub(crate) fn call_offset<const N: usize>(
        &mut self,
        object: &Object,
        pick: impl FnOnce(&OffsetMethods) -> &'static Function,
        arguments: [Value; N],
    ) -> Res {
        let class = object.class();
        match class.magic.offsets.as_ref().map(pick) {
            Some(method) => self.call_for_ref(&method.into(), &object.into(), arguments),
            None => Err(self.error(format_args!("Cannot use object of type {class} as array"))),
        }
    }
}
