//! `==`, `===` and `<=>`. An order is -1, 0 or 1, and values that have none give 1.

use crate::number::{self, format_float};
use crate::{Array, ClassHooks, Level, Number, Object, Res, Str, Tag, Value, View, Vm};
use hathi_shared::ClassKind;

const UNCOMPARABLE: i32 = 1;

#[inline(always)]
fn compare_numbers(a: Number, b: Number) -> i32 {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => a.cmp(&b) as i32,
        _ => a.to_float().partial_cmp(&b.to_float()).map_or(UNCOMPARABLE, |order| order as i32),
    }
}

/// As numbers if both are numeric, else as bytes.
#[inline]
pub fn compare_strings(a: &[u8], b: &[u8]) -> i32 {
    let may_be_numeric = |text: &[u8]| text.first().is_some_and(|&first| first <= b'9');
    if may_be_numeric(a)
        && may_be_numeric(b)
        && let Some((x, y)) = number::parse(a).zip(number::parse(b))
    {
        // Two integers too big to tell apart as floats are compared as text.
        let overflowed = |text: &[u8], number| match number {
            Number::Float(value) => value.is_infinite() || !text.iter().any(|byte| b".eE".contains(byte)),
            Number::Int(_) => false,
        };
        match (compare_numbers(x, y), overflowed(a, x), overflowed(b, y)) {
            (0, true, true) => {}
            (0, true, false) if matches!(y, Number::Int(_)) => return x.to_float().signum() as i32,
            (0, false, true) if matches!(x, Number::Int(_)) => return -y.to_float().signum() as i32,
            (order, ..) => return order,
        }
    }
    a.cmp(b) as i32
}

fn compare_number_with_string(number: Number, text: &[u8]) -> Option<i32> {
    Some(match (number, number::parse(text)) {
        (Number::Float(value), _) if value.is_nan() => return None,
        (_, Some(other)) => compare_numbers(number, other),
        (Number::Int(value), None) => Str::from_int(value).bytes().cmp(text) as i32,
        (Number::Float(value), None) => format_float(value, 14).bytes().cmp(text) as i32,
    })
}

/// The order of two values, unless one is an object or both are arrays. They are not references.
#[inline]
pub fn compare_scalars(a: &Value, b: &Value) -> Option<i32> {
    if let (Some(a), Some(b)) = (a.as_number(), b.as_number()) {
        return Some(compare_numbers(a, b));
    }
    let number =
        |value: &Value| value.as_number().or_else(|| value.as_resource().map(|resource| Number::Int(resource.id())));
    let loose = |text: &Str| number::parse_prefix(text).map_or(Number::Int(0), |(number, _)| number);
    Some(match (a.view(), b.view()) {
        (View::Str(a), View::Str(b)) => compare_strings(a, b),
        (View::Object(_), _) | (_, View::Object(_)) | (View::Array(_), View::Array(_)) => return None,
        (View::Null, View::Str(text)) => -i32::from(!text.is_empty()),
        (View::Str(text), View::Null) => i32::from(!text.is_empty()),
        (View::Null | View::Bool(_), _) | (_, View::Null | View::Bool(_)) => a.is_truthy().cmp(&b.is_truthy()) as i32,
        (View::Array(_), _) => 1,
        (_, View::Array(_)) => -1,
        (View::Resource(_), View::Str(text)) => compare_numbers(number(a)?, loose(text)),
        (View::Str(text), View::Resource(_)) => compare_numbers(loose(text), number(b)?),
        (_, View::Str(text)) => compare_number_with_string(number(a)?, text).unwrap_or(UNCOMPARABLE),
        (View::Str(text), _) => compare_number_with_string(number(b)?, text).map_or(UNCOMPARABLE, |order| -order),
        _ => compare_numbers(number(a)?, number(b)?),
    })
}

impl Value {
    /// `===`, unless both are arrays that need a closer look. They are not references.
    #[inline(always)]
    pub fn is_identical(&self, other: &Self) -> Option<bool> {
        let (a, b) = (self.raw(), other.raw());
        Some(match a.tag {
            tag if tag != b.tag => self.is_null() && other.is_null(),
            Tag::Undef | Tag::Null | Tag::False | Tag::True => true,
            Tag::Float => self.as_float() == other.as_float(),
            Tag::Str => self.as_str() == other.as_str(),
            Tag::Array if a.bits != b.bits => match self.as_array().zip(other.as_array()) {
                Some((a, b)) if a.len() == b.len() && !a.is_empty() => a.as_ints()? == b.as_ints()?,
                arrays => arrays.is_some_and(|(a, b)| a.len() == b.len()),
            },
            _ => a.bits == b.bits,
        })
    }
}

impl Vm {
    #[inline]
    pub fn identical(&mut self, a: &Value, b: &Value) -> Res<bool> {
        let (a, b) = (a.plain(), b.plain());
        match (a.is_identical(b), a.as_array().zip(b.as_array())) {
            (None, Some((a, b))) => self.identical_arrays(a, b),
            (verdict, _) => Ok(verdict == Some(true)),
        }
    }

    fn identical_arrays(&mut self, a: &Array, b: &Array) -> Res<bool> {
        self.check_nesting()?;
        for ((key, value), (other_key, other)) in a.iter().zip(b.iter()) {
            if key != other_key || !self.identical(&value, &other)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    pub fn loose_equals(&mut self, a: &Value, b: &Value) -> Res<bool> {
        Ok(self.compare(a, b)? == 0)
    }

    #[inline]
    pub fn compare(&mut self, a: &Value, b: &Value) -> Res<i32> {
        let (a, b) = (a.plain(), b.plain());
        compare_scalars(a, b).map_or_else(|| self.compare_containers(a.clone(), b.clone()), Ok)
    }

    /// A recursive structure shows as running out of stack. Arrays that share their parts can take without end, so a time
    /// limit applies here. Nothing else that interrupts does, since destructors could change the arrays.
    fn check_nesting(&mut self) -> Res<()> {
        if self.is_interrupted() && self.interrupter().is_stopping() {
            self.poll()?;
        }
        if self.has_stack_for_native_code() {
            Ok(())
        } else {
            Err(self.error("Nesting level too deep - recursive dependency?"))
        }
    }

    fn compare_containers(&mut self, a: Value, b: Value) -> Res<i32> {
        let hook = [&a, &b].into_iter().find_map(|value| ClassHooks::of(value.class()?).compare);
        match (a.view(), b.view()) {
            (View::Array(a), View::Array(b)) => return self.compare_arrays(a, b),
            (View::Object(a), View::Object(b)) if a.is(b) => return Ok(0),
            (View::Object(_), View::Null) => return Ok(1),
            (View::Null, View::Object(_)) => return Ok(-1),
            _ => {}
        }
        if let Some(order) = hook.map(|compare| compare(self, &a, &b)).transpose()?.flatten() {
            return Ok(order);
        }
        match (a.as_object(), b.as_object()) {
            (Some(a), Some(b)) => self.compare_objects(a, b),
            (Some(object), None) => Ok(self.compare_object_with(object, &b)?.unwrap_or(UNCOMPARABLE)),
            (None, Some(object)) => Ok(self.compare_object_with(object, &a)?.map_or(UNCOMPARABLE, |order| -order)),
            (None, None) => Ok(UNCOMPARABLE),
        }
    }

    pub fn compare_arrays(&mut self, a: &Array, b: &Array) -> Res<i32> {
        if a.is(b) || a.len() != b.len() {
            return Ok(a.len().cmp(&b.len()) as i32);
        }
        self.check_nesting()?;
        for (key, value) in a.iter() {
            match b.get(key).map_or(Ok(UNCOMPARABLE), |other| self.compare(&value, &other))? {
                0 => {}
                order => return Ok(order),
            }
        }
        Ok(0)
    }

    fn compare_objects(&mut self, a: &Object, b: &Object) -> Res<i32> {
        if a.class() != b.class() || a.class().kind() == ClassKind::Enum {
            return Ok(UNCOMPARABLE);
        }
        let (a, b) = (self.initialize_lazy(a)?, self.initialize_lazy(b)?);
        let (a, b) = (self.property_table(&a)?, self.property_table(&b)?);
        self.compare_arrays(&a, &b)
    }

    /// Casts the object to the other value's type.
    fn compare_object_with(&mut self, object: &Object, other: &Value) -> Res<Option<i32>> {
        let class = object.class();
        let cast: Value = match other.view() {
            View::Bool(_) => true.into(),
            _ if class.kind() == ClassKind::Enum => return Ok(None),
            View::Str(_) if class.magic.to_string.is_some() => self.to_str(&object.into())?.into(),
            View::Int(_) | View::Float(_) => {
                self.raise(
                    Level::Notice,
                    format_args!("Object of class {class} could not be converted to {}", other.type_name()),
                )?;
                1.into()
            }
            _ => return Ok(Some(1)),
        };
        Ok(compare_scalars(&cast, other))
    }
}
