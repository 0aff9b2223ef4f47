//! Checking values against declared types, and coercing scalars.

use crate::number::{self, fits_int, format_float};
use crate::{Number, Ref, Res, Tag, Unwind, Value, View, Vm};
use hathi_shared::{Class, Function, Property, Type, TypeMask};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coercion {
    Weak,
    /// Only an integer becomes a float.
    Strict,
}

impl Coercion {
    #[inline]
    pub fn of(strict: bool) -> Self {
        if strict { Self::Strict } else { Self::Weak }
    }
}

/// What `self` and `static` mean in a type.
#[derive(Clone, Copy)]
pub struct TypeScope {
    pub scope: Option<&'static Class>,
    pub called: Option<&'static Class>,
}

impl TypeScope {
    #[inline]
    pub fn of(function: &Function, this: &Value) -> Self {
        Self { scope: function.scope, called: this.class() }
    }

    /// The type as messages show it, with `self`, `parent` and `static` resolved.
    pub fn show(self, ty: &Type) -> String {
        let mut ty = ty.clone();
        for name in ty.classes.iter_mut().flatten() {
            *name = Type::relative(*name, self.scope).map_or(*name, |class| class.name);
        }
        if let Some(called) = self.called.filter(|_| ty.mask.contains(TypeMask::STATIC)) {
            ty.mask -= TypeMask::STATIC;
            ty.classes.push(vec![called.name]);
        }
        ty.to_string()
    }
}

impl Vm {
    /// Whether instances of a class have the type. Never runs PHP.
    #[inline]
    pub fn class_has_type(&self, class: &Class, ty: &Type, scope: TypeScope) -> bool {
        ty.admits(class, scope.scope, scope.called, |key| self.is_instance(class, key))
    }

    /// Whether a value has the type as it is, callable strings and arrays aside. Never runs PHP.
    #[inline(always)]
    pub fn has_type(&self, value: &Value, ty: &Type, scope: TypeScope) -> bool {
        ty.mask.has(value.tag())
            || value.as_object().is_some_and(|object| self.class_has_type(object.class(), ty, scope))
    }

    /// Makes a value, which is not a reference, fit a type. False if it cannot.
    pub fn coerce(&mut self, ty: &Type, value: &mut Value, scope: TypeScope, coercion: Coercion) -> Res<bool> {
        if self.has_type(value, ty, scope)
            || ty.mask.contains(TypeMask::CALLABLE) && self.resolve_callable(value)?.is_ok()
        {
            return Ok(true);
        }
        let coerced = match value.as_int() {
            Some(int) if ty.mask.contains(TypeMask::FLOAT) => Some((int as f64).into()),
            _ if coercion == Coercion::Strict => None,
            _ => self.coerce_weakly(ty.mask, value)?,
        };
        Ok(coerced.map(|coerced| value.replace(coerced)).is_some())
    }

    fn coerce_weakly(&mut self, mask: TypeMask, value: &Value) -> Res<Option<Value>> {
        let number = match value.view() {
            View::Bool(value) => Some(Number::Int(value.into())),
            View::Int(_) | View::Float(_) => value.as_number(),
            View::Str(text) if mask.intersects(TypeMask::NUMBER) => number::parse(text),
            View::Str(_) => None,
            View::Object(object) if mask.contains(TypeMask::STRING) && object.class().magic.to_string.is_some() => {
                return self.to_str(value).map(|text| Some(text.into()));
            }
            _ => return Ok(None),
        };
        Ok(Some(match number {
            Some(Number::Int(int)) if mask.contains(TypeMask::INT) => int.into(),
            Some(number) if mask.contains(TypeMask::FLOAT) => number.to_float().into(),
            Some(Number::Float(float)) if mask.contains(TypeMask::INT) && fits_int(float) => {
                if float.fract() != 0.0 {
                    let shown = value.as_str().map_or_else(
                        || format!("float {}", format_float(float, -1)),
                        |text| format!("float-string \"{text}\""),
                    );
                    self.deprecate(format_args!("Implicit conversion from {shown} to int loses precision"))?;
                }
                (float as i64).into()
            }
            _ if mask.contains(TypeMask::STRING) => self.to_str(value)?.into(),
            _ if mask.contains(TypeMask::BOOL) => self.to_bool(value)?.into(),
            _ => return Ok(None),
        }))
    }

    /// The value as the property would hold it, or PHP's `TypeError`.
    #[inline]
    pub fn check_property_type(&mut self, property: &'static Property, mut value: Value, coercion: Coercion) -> Res {
        match property.ty() {
            Some(ty) if !ty.mask.has(value.tag()) && !self.coerce(ty, &mut value, scope_of(property), coercion)? => {
                Err(self.type_error(format_args!("Cannot assign {} to {}", value.given_name(), describe(property))))
            }
            _ => Ok(value),
        }
    }

    /// What `__get` gave for an unset property, as the property would hold it.
    pub(crate) fn check_magic_result(&mut self, property: &'static Property, mut value: Value, get: &Function) -> Res {
        let (mut plain, coercion) = (value.plain().clone(), Coercion::of(get.is_strict()));
        if let Some(ty) = property.ty()
            && !self.coerce(ty, &mut plain, scope_of(property), coercion)?
        {
            let (given, holder) = (value.given_name(), describe(property));
            return Err(self.type_error(format_args!(
                "Value of type {given} returned from {get}() must be compatible with unset {holder}"
            )));
        }
        match value.as_reference() {
            Some(reference) => self.check_reference_for(property, reference, coercion)?,
            None => value = plain,
        }
        Ok(value)
    }

    /// The value as a reference would hold it: every typed property that holds the reference must agree on it.
    pub(crate) fn check_reference_type(&mut self, reference: &Ref, value: Value, coercion: Coercion) -> Res {
        let mut agreed: Option<(Value, &Property)> = None;
        for property in reference.typed_by().to_vec() {
            let mut coerced = value.clone();
            if !property.ty().map_or(Ok(true), |ty| self.coerce(ty, &mut coerced, scope_of(property), coercion))? {
                let (given, holder) = (value.given_name(), describe(property));
                return Err(self.type_error(format_args!("Cannot assign {given} to reference held by {holder}")));
            }
            match &agreed {
                Some((earlier, first)) if earlier.tag() != coerced.tag() => {
                    let (given, first, second) = (value.given_name(), describe(first), describe(property));
                    return Err(self.type_error(format_args!(
                        "Cannot assign {given} to reference held by {first} and {second}, as this would result in an \
                         inconsistent type conversion"
                    )));
                }
                Some(_) => {}
                None => agreed = Some((coerced, property)),
            }
        }
        Ok(agreed.map_or(value, |(coerced, _)| coerced))
    }

    /// Assigns through a reference, as a built-in does to a parameter by reference.
    #[inline]
    pub fn assign_ref(&mut self, reference: &Ref, value: impl Into<Value>) -> Res<()> {
        let mut value = value.into();
        if reference.is_typed() {
            value = self.check_reference_type(reference, value, Coercion::of(self.caller_is_strict()))?;
        }
        drop(reference.replace(value));
        Ok(())
    }

    /// Checks that a typed property may come to hold a reference, coercing its value if nothing else types it.
    pub fn check_reference_for(&mut self, property: &'static Property, reference: &Ref, coercion: Coercion) -> Res<()> {
        let value = reference.get();
        let coerced = self.check_property_type(property, value.clone(), coercion)?;
        match reference.typed_by().first() {
            Some(holder) if coerced.tag() != value.tag() => Err(self.type_error(format_args!(
                "Reference with value of type {} held by {} is not compatible with {}",
                value.type_name(),
                describe(holder),
                describe(property)
            ))),
            _ => {
                reference.replace(coerced);
                Ok(())
            }
        }
    }

    /// The error for `++` or `--` past the integers, if one of the properties cannot hold a float.
    pub(crate) fn refuse_overflow(&mut self, holders: &[&'static Property], by_ref: bool, up: bool) -> Option<Unwind> {
        let holder = describe(holders.iter().find(|holder| holder.ty().is_some_and(|ty| !ty.mask.has(Tag::Float)))?);
        let (verb, bound) = if up { ("increment", "maximal") } else { ("decrement", "minimal") };
        let through = if by_ref { "a reference held by " } else { "" };
        Some(self.type_error(format_args!("Cannot {verb} {through}{holder} past its {bound} value")))
    }

    /// The error for turning null into an array, if one of the properties cannot hold one.
    pub(crate) fn refuse_array(&mut self, holders: &[&'static Property], by_ref: bool) -> Option<Unwind> {
        let holder = describe(holders.iter().find(|holder| holder.ty().is_some_and(|ty| !ty.mask.has(Tag::Array)))?);
        let through = if by_ref { "a reference held by " } else { "" };
        Some(self.type_error(format_args!("Cannot auto-initialize an array inside {through}{holder}")))
    }
}

#[inline]
fn scope_of(property: &Property) -> TypeScope {
    TypeScope { scope: Some(property.class), called: None }
}

fn describe(property: &Property) -> String {
    let ty = property.ty().map(Type::to_string).unwrap_or_default();
    format!("property {}::${} of type {ty}", property.class, property.name)
}
