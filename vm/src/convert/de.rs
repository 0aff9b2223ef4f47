//! From PHP to Rust.
//!
//! PHP's arrays share their parts and may contain themselves, so a small value can stand for a huge or endless tree. The
//! walk is therefore bounded in depth, and in the bytes that it hands out.

use crate::{Context, Error, Result};
use hathi_runtime::{Access, Array, Key, Value, View};
use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Error as _, IntoDeserializer, Visitor};

const MAX_DEPTH: usize = 128;

pub struct Walk<'a, 'r> {
    php: &'a mut Context<'r>,
    depth: usize,
    bytes_left: usize,
}

impl<'a, 'r> Walk<'a, 'r> {
    pub fn new(php: &'a mut Context<'r>) -> Self {
        // A list of ints takes half the room in PHP that it is charged here.
        Self { bytes_left: php.vm.memory_ceiling().saturating_mul(2), depth: 0, php }
    }
}

pub struct Deserializer<'w, 'a, 'r> {
    walk: &'w mut Walk<'a, 'r>,
    value: Value,
    /// PHP stores a key such as `"7"` as an int.
    is_key: bool,
}

impl<'w, 'a, 'r> Deserializer<'w, 'a, 'r> {
    pub fn new(walk: &'w mut Walk<'a, 'r>, value: Value) -> Result<Self> {
        let bytes = size_of::<Value>() + value.as_str().map_or(0, |text| text.len());
        let left = walk.bytes_left.checked_sub(bytes);
        walk.bytes_left = left.ok_or_else(|| Error::custom("the value is too large for the memory limit"))?;
        Ok(Self { walk, value, is_key: false })
    }

    /// An array, or the public properties of an object.
    fn entries(self) -> Result<Entries<'w, 'a, 'r>> {
        let array = match self.value.view() {
            View::Array(array) => self.walk.php.check_limits().map(|()| array.clone())?,
            View::Object(object) => self.walk.php.attempt(|vm| vm.visible_properties(object, Access::PUBLIC))?,
            _ => return Err(Error::custom(format_args!("cannot convert a value of type {}", self.value.type_name()))),
        };
        if self.walk.depth == MAX_DEPTH {
            return Err(Error::custom(format_args!("the value is nested more than {MAX_DEPTH} deep")));
        }
        self.walk.depth += 1;
        Ok(Entries { walk: self.walk, position: 0, array })
    }

    fn case_name(&self) -> Option<Value> {
        let case = self.value.as_object().filter(|object| object.class().is_a_builtin("unitenum"))?;
        case.slots().first().cloned()
    }
}

impl<'de> de::Deserializer<'de> for Deserializer<'_, '_, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.view() {
            View::Null => visitor.visit_unit(),
            View::Bool(value) => visitor.visit_bool(value),
            View::Int(value) => visitor.visit_i64(value),
            View::Float(value) => visitor.visit_f64(value),
            View::Str(bytes) => match str::from_utf8(bytes) {
                Ok(text) => visitor.visit_str(text),
                Err(_) => visitor.visit_bytes(bytes),
            },
            View::Array(array) if array.is_list() => self.deserialize_seq(visitor),
            _ => match self.case_name() {
                Some(value) => Self { value, ..self }.deserialize_any(visitor),
                None => visitor.visit_map(self.entries()?),
            },
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.as_int().filter(|_| self.is_key) {
            Some(key) => visitor.visit_string(key.to_string()),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// Any value may be ignored.
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    /// The keys are ignored, as lists with holes are common. A string gives its bytes.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.view() {
            View::Str(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            View::Array(array) => {
                let length = array.len();
                let mut entries = self.entries()?;
                let result = visitor.visit_seq(&mut entries)?;
                entries.next().map_or(Ok(result), |_| Err(Error::invalid_length(length, &"fewer elements")))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    /// An empty array is a map as well as a list.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.value.as_array().is_some() { visitor.visit_map(self.entries()?) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        let value = self.case_name().unwrap_or_else(|| self.value.clone());
        match value.view() {
            View::Str(name) => visitor.visit_enum(String::from_utf8_lossy(name).into_deserializer()),
            View::Array(array) if array.len() == 1 => visitor.visit_enum(MapAccessDeserializer::new(self.entries()?)),
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit_struct tuple tuple_struct
    }
}

struct Entries<'w, 'a, 'r> {
    walk: &'w mut Walk<'a, 'r>,
    array: Array,
    position: usize,
}

impl Entries<'_, '_, '_> {
    fn next(&mut self) -> Option<Value> {
        let position = self.array.position_from(self.position)?;
        self.position = position + 1;
        self.array.value_at(position).map(|value| value.plain().owned())
    }

    fn key(&self) -> Option<Key<'_>> {
        self.array.position_from(self.position).map(|position| self.array.key_at(position))
    }
}

impl Drop for Entries<'_, '_, '_> {
    fn drop(&mut self) {
        self.walk.depth -= 1;
    }
}

impl<'de> de::SeqAccess<'de> for Entries<'_, '_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next().map(|value| seed.deserialize(Deserializer::new(self.walk, value)?)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_, '_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(key) = self.key().map(Value::from) else { return Ok(None) };
        seed.deserialize(Deserializer { is_key: true, ..Deserializer::new(self.walk, key)? }).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let value = self.next().unwrap_or(Value::NULL);
        seed.deserialize(Deserializer::new(self.walk, value)?)
    }
}
