//! Casts.

use crate::number::{self, fits_int, float_to_int, format_float};
use crate::{Array, Number, Object, Purpose, Res, Str, Value, View, Vm};

/// The text of a value whose conversion has no diagnostic and runs no PHP.
#[inline]
pub fn scalar_to_str(value: &Value, precision: i64) -> Option<Str> {
    Some(match value.view() {
        View::Str(text) => text.clone(),
        View::Int(value) => Str::from_int(value),
        View::Null | View::Bool(false) => Str::default(),
        View::Bool(true) => Str::new("1"),
        View::Float(value) if !value.is_nan() => format_float(value, precision),
        View::Resource(resource) => Str::new(format!("Resource id #{}", resource.id())),
        _ => return None,
    })
}

impl Vm {
    #[cold]
    pub(crate) fn warn_nan(&mut self, target: &str) -> Res<()> {
        self.warn(format_args!("unexpected NAN value was coerced to {target}"))
    }

    #[inline]
    fn check_not_nan(&mut self, value: &Value, target: &str) -> Res<()> {
        if value.as_float().is_some_and(f64::is_nan) { self.warn_nan(target) } else { Ok(()) }
    }

    #[inline]
    pub fn to_bool(&mut self, value: &Value) -> Res<bool> {
        let truth = value.is_truthy();
        self.check_not_nan(value.plain(), "bool").map(|()| truth)
    }

    #[inline]
    pub fn to_str(&mut self, value: &Value) -> Res<Str> {
        value.as_str().map_or_else(|| self.convert_to_str(value.plain()), |text| Ok(text.clone()))
    }

    fn convert_to_str(&mut self, value: &Value) -> Res<Str> {
        if let Some(text) = scalar_to_str(value, self.settings.precision) {
            return Ok(text);
        }
        match value.view() {
            View::Object(object) => match object.class().magic.to_string {
                Some(method) => Ok(self.call_on(method, object, [])?.into_str().unwrap_or_default()),
                None => {
                    Err(self.error(format_args!("Object of class {} could not be converted to string", object.class())))
                }
            },
            View::Array(_) => self.warn("Array to string conversion").map(|()| Str::new("Array")),
            _ => self.warn_nan("string").map(|()| Str::new("NAN")),
        }
    }

    /// Appends a value's text.
    #[inline]
    pub fn append(&mut self, out: &mut Str, value: &Value) -> Res<()> {
        match value.view() {
            View::Str(text) => self.reserve_growth(out, text.len()).map(|()| out.push(text)),
            View::Int(value) => {
                out.push_int(value);
                Ok(())
            }
            _ => self.convert_to_str(value.plain()).map(|text| out.push(&text)),
        }
    }

    #[inline(always)]
    pub(crate) fn reserve_growth(&mut self, text: &Str, extra: usize) -> Res<()> {
        self.reserve(if text.is_unique() { extra } else { text.len() + extra })
    }

    /// `(int)`.
    #[inline]
    pub fn to_int(&mut self, value: &Value) -> Res<i64> {
        Ok(match value.plain().view() {
            View::Int(value) => value,
            View::Float(value) => self.cast_float(value)?,
            View::Str(text) => number::string_to_int(text),
            View::Resource(resource) => resource.id(),
            View::Object(object) => self.object_as_number(object, "int").map(|()| 1)?,
            _ => value.is_truthy().into(),
        })
    }

    #[inline]
    pub(crate) fn cast_float(&mut self, value: f64) -> Res<i64> {
        if !fits_int(value) {
            self.warn(format_args!(
                "The float {} is not representable as an int, cast occurred",
                format_float(value, -1)
            ))?;
        }
        Ok(float_to_int(value))
    }

    /// A float where an integer is needed, as in `%` and array keys.
    pub fn implicit_int(&mut self, value: f64) -> Res<i64> {
        let int = self.cast_float(value)?;
        if value.is_nan() || fits_int(value) && int as f64 != value {
            self.deprecate_lost_precision(value)?;
        }
        Ok(int)
    }

    pub(crate) fn deprecate_lost_precision(&mut self, value: f64) -> Res<()> {
        self.deprecate(format_args!(
            "Implicit conversion from float {} to int loses precision",
            format_float(value, -1)
        ))
    }

    /// `(float)`.
    #[inline]
    pub fn to_float(&mut self, value: &Value) -> Res<f64> {
        Ok(match value.plain().view() {
            View::Float(value) => value,
            View::Str(text) => number::string_to_float(text),
            View::Object(object) => self.object_as_number(object, "float").map(|()| 1.0)?,
            _ => self.to_int(value)? as f64,
        })
    }

    /// An integer or a float, silently for strings.
    pub fn to_number(&mut self, value: &Value) -> Res<Number> {
        Ok(match value.plain().view() {
            View::Float(value) => Number::Float(value),
            View::Str(text) => number::parse_prefix(text).map_or(Number::Int(0), |(number, _)| number),
            View::Object(object) => self.object_as_number(object, "number").map(|()| Number::Int(1))?,
            _ => Number::Int(self.to_int(value)?),
        })
    }

    fn object_as_number(&mut self, object: &Object, target: &str) -> Res<()> {
        self.warn(format_args!("Object of class {} could not be converted to {target}", object.class()))
    }

    /// `(array)`.
    pub fn to_array(&mut self, value: &Value) -> Res<Array> {
        let value = value.plain().clone();
        Ok(match value.view() {
            View::Array(array) => array.clone(),
            View::Null => Array::new(),
            View::Object(object) if object.closure_function().is_none() => {
                let table = self.properties_for(object, Purpose::ArrayCast)?;
                // No declared name is numeric.
                if object.dynamic_properties().is_none() && object.class().native.is_none() && !object.is_lazy() {
                    return Ok(table);
                }
                Array::from_pairs(table.iter_with_refs().map(|(key, value)| (key.normalized(), value.clone_element())))
            }
            _ => self.check_not_nan(&value, "array").map(|()| Array::from_iter([value.clone()]))?,
        })
    }

    /// `(object)`.
    pub fn to_object(&mut self, value: &Value) -> Res<Object> {
        let value = value.plain().clone();
        if let Some(object) = value.as_object() {
            return Ok(object.clone());
        }
        self.check_not_nan(&value, "object")?;
        let object = self.new_std_object();
        match value.view() {
            View::Array(array) => {
                array.iter_with_refs().for_each(|(key, value)| object.set_dynamic(&key.to_str(), value.clone_element()))
            }
            View::Null => {}
            _ => object.set_dynamic(&Str::new("scalar"), value.clone()),
        }
        Ok(object)
    }
}
