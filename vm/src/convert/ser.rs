//! From Rust to PHP.

use crate::{Context, Error, Result};
use hathi_runtime::{Array, Key, Value};
use serde::ser::{self, Error as _, Serialize};

pub struct Serializer<'a, 'r>(pub &'a mut Context<'r>);

/// An array under construction.
pub struct Elements<'a, 'r> {
    php: &'a mut Context<'r>,
    array: Array,
    next_key: Value,
    /// The enum variant whose contents it is.
    variant: Option<&'static str>,
}

fn tagged(variant: &str, contents: Value) -> Value {
    Array::from_pairs([(variant, contents)]).into()
}

impl<'a, 'r> Serializer<'a, 'r> {
    fn elements(self, variant: Option<&'static str>) -> Result<Elements<'a, 'r>> {
        Ok(Elements { php: self.0, array: Array::new(), next_key: Value::NULL, variant })
    }
}

macro_rules! integers {
    ($($method:ident $type:ty)*) => {$(
        fn $method(self, value: $type) -> Result<Value> {
            let fitting: Option<i64> = i128::try_from(value).ok().and_then(|wide| wide.try_into().ok());
            fitting.map(Value::from).ok_or_else(|| Error::custom(format_args!("{value} does not fit in a PHP int")))
        }
    )*};
}

impl<'a, 'r> ser::Serializer for Serializer<'a, 'r> {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = Elements<'a, 'r>;
    type SerializeTuple = Elements<'a, 'r>;
    type SerializeTupleStruct = Elements<'a, 'r>;
    type SerializeTupleVariant = Elements<'a, 'r>;
    type SerializeMap = Elements<'a, 'r>;
    type SerializeStruct = Elements<'a, 'r>;
    type SerializeStructVariant = Elements<'a, 'r>;

    integers! {
        serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64 serialize_i128 i128
        serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64 serialize_u128 u128
    }

    fn serialize_bool(self, value: bool) -> Result<Value> {
        Ok(value.into())
    }

    fn serialize_f32(self, value: f32) -> Result<Value> {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Result<Value> {
        Ok(value.into())
    }

    fn serialize_char(self, value: char) -> Result<Value> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, value: &str) -> Result<Value> {
        self.serialize_bytes(value.as_bytes())
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<Value> {
        super::string_of(self.0.vm, value).map_err(|unwind| Error::catch(self.0.vm, unwind))
    }

    fn serialize_none(self) -> Result<Value> {
        Ok(Value::NULL)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Value> {
        Ok(Value::NULL)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<Value> {
        Ok(Value::NULL)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<Value> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result<Value> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Value> {
        Ok(tagged(variant, value.serialize(self)?))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Elements<'a, 'r>> {
        self.elements(None)
    }

    fn serialize_tuple(self, _: usize) -> Result<Elements<'a, 'r>> {
        self.elements(None)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Elements<'a, 'r>> {
        self.elements(None)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &'static str, _: usize) -> Result<Elements<'a, 'r>> {
        self.elements(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Elements<'a, 'r>> {
        self.elements(None)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Elements<'a, 'r>> {
        self.elements(None)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &'static str, _: usize) -> Result<Elements<'a, 'r>> {
        self.elements(Some(variant))
    }
}

impl Elements<'_, '_> {
    fn convert(&mut self, value: &(impl Serialize + ?Sized)) -> Result<Value> {
        self.php.check_limits()?;
        value.serialize(Serializer(self.php))
    }

    fn finish(self) -> Result<Value> {
        Ok(self.variant.into_iter().fold(self.array.into(), |contents, variant| tagged(variant, contents)))
    }
}

macro_rules! compounds {
    ($($trait:ident $method:ident($($name:ident)?) => $add:ident;)*) => {$(
        impl ser::$trait for Elements<'_, '_> {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<()> {
                let value = self.convert(value)?;
                self.array.$add($($name,)? value);
                Ok(())
            }

            fn end(self) -> Result<Value> {
                self.finish()
            }
        }
    )*};
}

compounds! {
    SerializeSeq serialize_element() => push;
    SerializeTuple serialize_element() => push;
    SerializeTupleStruct serialize_field() => push;
    SerializeTupleVariant serialize_field() => push;
    SerializeStruct serialize_field(name) => set;
    SerializeStructVariant serialize_field(name) => set;
}

impl ser::SerializeMap for Elements<'_, '_> {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.convert(key).map(|key| self.next_key = key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let value = self.convert(value)?;
        let key = Key::of_value(&self.next_key).ok_or_else(|| Error::custom("a key must be an int or a string"))?;
        self.array.set(key, value);
        Ok(())
    }

    fn end(self) -> Result<Value> {
        self.finish()
    }
}
