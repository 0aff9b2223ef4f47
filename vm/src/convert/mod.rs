//! Converting between Rust and PHP. Plain data goes through `serde`, and a [`Value`] stays as it is.

mod de;
mod ser;

use crate::{Context, Error, ErrorKind, Result, Value};
use hathi_runtime::{MAX_STRING_LEN, Res, Vm};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What can be handed to PHP: a [`Value`], an [`crate::Instance`], or anything that implements `Serialize`.
///
/// Sequences become lists, and structs and maps become arrays with keys. An enum's variant becomes its name, or an
/// array from its name to its contents.
pub trait IntoPhp<'r> {
    /// Makes the PHP value.
    fn into_php(self, php: &mut Context<'r>) -> Result<Value<'r>>;
}

/// What a PHP value can be turned into: a [`Value`], or anything that implements `Deserialize`.
///
/// An object gives its public properties, and an enum case its name. There is no juggling between strings and numbers.
pub trait FromPhp<'r>: Sized {
    /// Converts the PHP value.
    fn from_php(php: &mut Context<'r>, value: &Value<'r>) -> Result<Self>;
}

impl<'r, T: Serialize> IntoPhp<'r> for T {
    fn into_php(self, php: &mut Context<'r>) -> Result<Value<'r>> {
        self.serialize(ser::Serializer(php)).map(Value::new)
    }
}

impl<'r, T: DeserializeOwned> FromPhp<'r> for T {
    fn from_php(php: &mut Context<'r>, value: &Value<'r>) -> Result<Self> {
        T::deserialize(de::Deserializer::new(&mut de::Walk::new(php), value.raw.clone())?)
    }
}

impl<'r> IntoPhp<'r> for Value<'r> {
    fn into_php(self, _: &mut Context<'r>) -> Result<Self> {
        Ok(self)
    }
}

impl<'r> IntoPhp<'r> for &Value<'r> {
    fn into_php(self, _: &mut Context<'r>) -> Result<Value<'r>> {
        Ok(self.clone())
    }
}

impl<'r> FromPhp<'r> for Value<'r> {
    fn from_php(_: &mut Context<'r>, value: &Self) -> Result<Self> {
        Ok(value.clone())
    }
}

pub(crate) fn string_of(vm: &mut Vm, bytes: &[u8]) -> Res {
    if bytes.len() > MAX_STRING_LEN {
        return Err(vm.error("String size overflow"));
    }
    vm.reserve(bytes.len()).map(|()| bytes.into())
}

/// The arguments of a call into PHP: a tuple of [`IntoPhp`], or a vector of values.
pub trait IntoArguments<'r> {
    /// Makes the PHP values.
    fn into_arguments(self, php: &mut Context<'r>) -> Result<Vec<Value<'r>>>;
}

/// The parameters of a host function: a tuple of [`FromPhp`].
pub trait FromArguments<'r>: Sized {
    /// Converts the arguments, which include the defaults of those that were left out.
    fn from_arguments(php: &mut Context<'r>, arguments: &[Value<'r>]) -> Result<Self>;
}

impl<'r> IntoArguments<'r> for Vec<Value<'r>> {
    fn into_arguments(self, _: &mut Context<'r>) -> Result<Self> {
        Ok(self)
    }
}

fn argument<'r, T: FromPhp<'r>>(php: &mut Context<'r>, arguments: &[Value<'r>], index: usize) -> Result<T> {
    let missing = Value::new(hathi_runtime::Value::NULL);
    T::from_php(php, arguments.get(index).unwrap_or(&missing)).map_err(|error| match error.kind() {
        ErrorKind::Conversion => {
            let function = php.vm.running_function().map(ToString::to_string).unwrap_or_default();
            Error::new(error.kind(), format_args!("{function}(): Argument #{}: {}", index + 1, error.message()))
        }
        _ => error,
    })
}

macro_rules! tuples {
    ($(($($type:ident $index:tt)*))*) => {$(
        #[allow(unused_variables, reason = "the empty tuple converts nothing")]
        impl<'r, $($type: IntoPhp<'r>),*> IntoArguments<'r> for ($($type,)*) {
            fn into_arguments(self, php: &mut Context<'r>) -> Result<Vec<Value<'r>>> {
                Ok(vec![$(self.$index.into_php(php)?),*])
            }
        }

        #[allow(unused_variables, reason = "the empty tuple converts nothing")]
        impl<'r, $($type: FromPhp<'r>),*> FromArguments<'r> for ($($type,)*) {
            fn from_arguments(php: &mut Context<'r>, arguments: &[Value<'r>]) -> Result<Self> {
                Ok(($(argument::<$type>(php, arguments, $index)?,)*))
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}
