//! The date classes, and what they share: state that a constructor sets, and its form as properties.

mod changes;
mod creation;
mod date_time;
mod interval;
mod period;
mod time_zone;

use hathi_runtime::ops::unmangle;
use hathi_runtime::prelude::*;
use std::cell::RefCell;

php_class!("class DateError extends Error {}");
php_class!("class DateObjectError extends DateError {}");
php_class!("class DateRangeError extends DateError {}");
php_class!("class DateException extends Exception {}");
php_class!("class DateInvalidTimeZoneException extends DateException {}");
php_class!("class DateInvalidOperationException extends DateException {}");
php_class!("class DateMalformedStringException extends DateException {}");
php_class!("class DateMalformedIntervalStringException extends DateException {}");
php_class!("class DateMalformedPeriodStringException extends DateException {}");

/// Empty until the object is constructed.
struct Held<T>(RefCell<Option<T>>);

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self(None.into())
    }
}

impl<T: Clone + 'static> NativeState for Held<T> {
    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        Some(Box::new(Self(self.0.clone())))
    }
}

/// The built-in class that a class is, or extends.
fn root_of(class: &'static Class) -> &'static Class {
    class.ancestry().last().unwrap_or(class)
}

/// Throws with a message of any bytes.
fn throw(vm: &mut Vm, class: &str, parts: &[&[u8]]) -> Unwind {
    vm.exception(class, Str::concat(parts), 0).map_or_else(|unwind| unwind, |exception| vm.throw_object(exception))
}

/// A method throws what its procedural form only warns of.
fn reject(vm: &mut Vm, call: &Call, class: &str, problem: &[&[u8]]) -> Res<()> {
    let problem = Str::concat(problem);
    match call.this.class().map(root_of) {
        Some(owner) => Err(throw(vm, class, &[format!("{owner}::{}(): ", call.function.name).as_bytes(), &problem])),
        None => vm.complain(Level::Warning, problem),
    }
}

/// The object that a method is called on, or that its procedural form is given, and the arguments after that.
fn subject<'a>(call: &Call<'a>) -> (&'a Object, impl Fn(usize) -> &'a Value) {
    let (object, skipped) =
        call.this.as_object().map_or_else(|| (call.argument(0).as_object(), 1), |this| (Some(this), 0));
    (object.unwrap_or_else(|| call.this_object()), move |index| call.argument(index + skipped))
}

trait State: Clone + 'static {
    /// The names that it takes among an object's properties.
    const NAMES: &[&str];

    fn describe(&self, vm: &mut Vm) -> Res<Array>;

    /// From what [`Self::describe`] gives. `None` if that is invalid.
    fn restore(vm: &mut Vm, data: &Array) -> Res<Option<Self>>;

    fn peek(object: &Object) -> Option<Self> {
        object.native::<Held<Self>>()?.0.borrow().clone()
    }

    fn of(vm: &mut Vm, object: &Object) -> Res<Self> {
        Self::peek(object).ok_or_else(|| {
            let (class, root) = (object.class(), root_of(object.class()));
            let parent = if class == root { String::new() } else { format!(" (inheriting {root})") };
            let problem = "has not been correctly initialized by calling parent::__construct() in its constructor";
            vm.throw("DateObjectError", format_args!("Object of type {class}{parent} {problem}"))
        })
    }

    /// Of an argument that has been checked to be of its class.
    fn given(vm: &mut Vm, value: &Value) -> Res<Self> {
        let object = value.as_object().ok_or_else(|| vm.type_error("An object is required"))?;
        Self::of(vm, object)
    }

    fn store(self, object: &Object) {
        object.state::<Held<Self>>().0.replace(Some(self));
    }

    fn into_object(self, vm: &mut Vm, class: &'static Class) -> Res<Object> {
        vm.instantiate(class).inspect(|object| self.store(object))
    }

    fn into_builtin(self, vm: &mut Vm, class: &str) -> Res<Object> {
        let class = vm.builtin_class(class);
        self.into_object(vm, class)
    }

    /// The object's own properties, and then its state.
    fn properties(vm: &mut Vm, object: &Object) -> Res<Option<Array>> {
        let Some(state) = Self::peek(object) else { return Ok(None) };
        let mut table = vm.property_table(object)?;
        state.describe(vm)?.iter().for_each(|(name, value)| *table.slot(name) = value.owned());
        Ok(Some(table))
    }

    fn serialize(vm: &mut Vm, object: &Object) -> Res<Array> {
        let (mut table, own) = (Self::of(vm, object)?.describe(vm)?, vm.property_table(object)?);
        for (name, value) in own.iter_with_refs() {
            if !table.contains(name) {
                table.set(name, value.clone_element());
            }
        }
        Ok(table)
    }

    fn load(vm: &mut Vm, object: &Object, data: &Array) -> Res<()> {
        let class = root_of(object.class());
        let state = Self::restore(vm, data)?;
        state.ok_or_else(|| vm.error(format_args!("Invalid serialization data for {class} object")))?.store(object);
        Ok(())
    }

    fn unserialize(vm: &mut Vm, object: &Object, data: &Array) -> Res<()> {
        Self::load(vm, object, data)?;
        for (key, value) in data.iter_with_refs() {
            let Key::Str(mangled) = key else { continue };
            if value.as_reference().is_some() || Self::NAMES.iter().any(|name| name.as_bytes() == mangled.bytes()) {
                continue;
            }
            let (owner, name) = unmangle(mangled);
            let scope = owner.filter(|&owner| owner != b"*").map_or(Some(object.class()), |owner| vm.find_class(owner));
            if scope.is_some() {
                vm.write_property(object, &Str::new(name), value.owned(), Access::from_scope(scope))?;
            }
        }
        Ok(())
    }

    fn wake_up(vm: &mut Vm, object: &Object) -> Res<()> {
        vm.property_table(object).and_then(|data| Self::load(vm, object, &data))
    }

    fn set_state(vm: &mut Vm, class: &'static Class, data: &Array) -> Res<Object> {
        let object = vm.instantiate(root_of(class))?;
        Self::load(vm, &object, data).map(|()| object)
    }
}

/// Declares the methods that save and restore a class's [`State`], from their four signatures.
macro_rules! persistence {
    ($state:ty: $($serialize:literal, $unserialize:literal, $wake_up:literal, $set_state:literal;)+) => {
        $(#[php($serialize)])+
        fn serialize(vm: &mut Vm, this: &Object) -> Res<Array> {
            <$state>::serialize(vm, this)
        }

        $(#[php($unserialize)])+
        fn unserialize(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
            <$state>::unserialize(vm, this, data)
        }

        $(#[php($wake_up, tentative)])+
        fn wake_up(vm: &mut Vm, this: &Object) -> Res<()> {
            <$state>::wake_up(vm, this)
        }

        $(#[php($set_state, tentative)])+
        fn set_state(vm: &mut Vm, call: &Call, data: &Array) -> Res<Object> {
            <$state>::set_state(vm, call.called_class(), data)
        }
    };
}
use persistence;
