//! What a built-in is given, and how that becomes its Rust parameters. The arguments are already checked and coerced.

use crate::{Array, Number, Object, Ref, Res, Resource, Str, Value};
use hathi_shared::{Class, Function, TypeMask};

pub struct Call<'a> {
    pub function: &'static Function,
    /// `$this`, else the called class, else null.
    pub this: &'a Value,
    /// As many as were passed.
    pub arguments: &'a [Value],
    /// The named arguments that a variadic parameter collects. Only a built-in marked `named` gets any.
    pub named: Option<&'a Array>,
    pub(crate) defaults: &'a [Value],
}

impl<'a> Call<'a> {
    /// `Undef` for a missing one whose default is `UNKNOWN` or an enum case.
    #[inline(always)]
    pub fn argument(&self, index: usize) -> &'a Value {
        match self.arguments.get(index) {
            Some(argument) if !argument.is_undef() => argument,
            _ => &self.defaults[index],
        }
    }

    #[inline(always)]
    pub fn this_object(&self) -> &'a Object {
        self.this.as_object().unwrap_or_else(|| mismatch())
    }

    /// The arguments from a position on, with the named ones under their names.
    pub fn arguments_from(&self, first: usize) -> Array {
        let mut arguments: Array = self.arguments.iter().skip(first).collect();
        self.named.iter().flat_map(|named| named.iter()).for_each(|(key, value)| arguments.set(key, value));
        arguments
    }

    /// What `static` means.
    pub fn called_class(&self) -> &'static Class {
        self.this.class().unwrap_or_else(|| mismatch())
    }
}

#[cold]
fn mismatch() -> ! {
    panic!("a built-in's Rust parameters disagree with its PHP signature")
}

/// The rest of the arguments, for a variadic parameter.
pub type Arguments<'a> = &'a [Value];

/// A Rust type for a PHP parameter. Unions, `mixed` and `callable` are `&Value`, a parameter by reference is `&Ref`,
/// and `Option` takes null or a missing value.
pub trait FromArgument<'a>: Sized {
    const ACCEPTS: TypeMask;

    fn from_argument(call: &Call<'a>, index: usize) -> Self;
}

macro_rules! from_argument {
    ($($type:ty: $mask:ident => $convert:expr;)*) => {$(
        impl<'a> FromArgument<'a> for $type {
            const ACCEPTS: TypeMask = TypeMask::$mask;

            #[inline(always)]
            fn from_argument(call: &Call<'a>, index: usize) -> Self {
                let convert: fn(&'a Value) -> Option<Self> = $convert;
                convert(call.argument(index)).unwrap_or_else(|| mismatch())
            }
        }
    )*};
}

from_argument! {
    bool: BOOL => Value::as_bool;
    i64: INT => Value::as_int;
    f64: FLOAT => Value::as_float;
    Number: NUMBER => Value::as_number;
    &'a Str: STRING => Value::as_str;
    &'a [u8]: STRING => |value| value.as_str().map(Str::bytes);
    &'a Array: ARRAY => Value::as_array;
    &'a Object: OBJECT => Value::as_object;
    &'a Resource: RESOURCE => Value::as_resource;
    &'a Ref: REF => Value::as_reference;
}

impl<'a> FromArgument<'a> for &'a Value {
    const ACCEPTS: TypeMask = TypeMask::all();

    #[inline(always)]
    fn from_argument(call: &Call<'a>, index: usize) -> Self {
        call.argument(index)
    }
}

impl<'a> FromArgument<'a> for Arguments<'a> {
    const ACCEPTS: TypeMask = TypeMask::all();

    #[inline(always)]
    fn from_argument(call: &Call<'a>, index: usize) -> Self {
        call.arguments.get(index..).unwrap_or_default()
    }
}

impl<'a, T: FromArgument<'a>> FromArgument<'a> for Option<T> {
    const ACCEPTS: TypeMask = T::ACCEPTS.union(TypeMask::NULL).union(TypeMask::UNDEF);

    #[inline(always)]
    fn from_argument(call: &Call<'a>, index: usize) -> Self {
        (!call.argument(index).is_null()).then(|| T::from_argument(call, index))
    }
}

pub trait IntoResult {
    fn into_result(self) -> Res;
}

impl<T: Into<Value>> IntoResult for T {
    #[inline(always)]
    fn into_result(self) -> Res {
        Ok(self.into())
    }
}

impl<T: Into<Value>> IntoResult for Res<T> {
    #[inline(always)]
    fn into_result(self) -> Res {
        self.map(Into::into)
    }
}
