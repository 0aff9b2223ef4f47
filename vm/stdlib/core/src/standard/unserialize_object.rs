//! `unserialize()`: objects, and the class that stands in for an unknown one.

use super::unserialize::{Lent, Unserializer, parsed};
use hathi_runtime::number::string_to_int;
use hathi_runtime::ops::{Coercion, mangle, unmangle};
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassKind, Property, Storage};

const INCOMPLETE: &str = "__PHP_Incomplete_Class";
pub(super) const INCOMPLETE_NAME: &str = "__PHP_Incomplete_Class_Name";

php_class!(
    "#[AllowDynamicProperties] final class __PHP_Incomplete_Class {}",
    ClassHooks {
        read_property: Some(|vm, object, _| {
            vm.complain(Level::Warning, describe_misuse(object, "access a property")).map(|()| Some(Value::NULL))
        }),
        write_property: Some(|vm, object, _, value| {
            Err(vm
                .error(describe_misuse(object, if value.is_some() { "modify a property" } else { "delete property" })))
        }),
        missing_method: Some(|vm, object| vm.error(describe_misuse(object, "call a method"))),
        ..ClassHooks::NONE
    }
);

fn describe_misuse(object: &Object, what: &str) -> String {
    format!(
        "The script tried to {what} on an incomplete object. Please ensure that the class definition \"{}\" of the \
         object you are trying to operate on was loaded _before_ unserialize() gets called or provide an autoloader to \
         load the class definition",
        incomplete_name(object).unwrap_or_else(|| Str::new("unknown"))
    )
}

/// The class that an incomplete object stands in for.
pub(super) fn incomplete_name(object: &Object) -> Option<Str> {
    object
        .dynamic_properties()
        .filter(|_| object.class().name.name == INCOMPLETE)?
        .get(INCOMPLETE_NAME)?
        .as_str()
        .cloned()
}

pub(super) fn is_class_name(name: &[u8]) -> bool {
    name.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'\\' | 128..))
}

fn load_class(vm: &mut Vm, name: &Str) -> Res<Option<&'static Class>> {
    let class = vm.load_class(name)?;
    let Some(callback) = vm.ini("unserialize_callback_func").filter(|name| class.is_none() && !name.is_empty()) else {
        return Ok(class);
    };
    vm.call_value(&Value::from(&callback), [name.into()])?;
    let class = vm.load_class(name)?;
    if class.is_none() {
        vm.complain(Level::Warning, format_args!("Function {callback}() hasn't defined the class it was called for"))?;
    }
    Ok(class)
}

impl Unserializer<'_> {
    pub(super) fn object(&mut self, vm: &mut Vm) -> Res<Option<Object>> {
        let (start, tag) = (self.position, self.input[self.position]);
        let name = Str::new(parsed!(self.quoted(if tag == b'E' { b";" } else { b":" })));
        let end = std::mem::replace(
            &mut self.position,
            start + if matches!(name.first(), None | Some(0 | b'\\')) { 2 } else { 0 },
        );
        if tag == b'E' {
            return self.enum_case(vm, &name, end);
        }
        parsed!((self.position == start && is_class_name(&name)).then_some(()));
        let is_allowed =
            self.shared.allowed_classes.as_ref().is_none_or(|allowed| allowed.contains(&name.to_lowercase()));
        let known = if is_allowed { load_class(vm, &name)? } else { None };
        let class = known.unwrap_or_else(|| vm.builtin_class(INCOMPLETE));
        if class.flags.contains(ClassFlags::NOT_SERIALIZABLE) {
            return Err(vm.throw("Exception", format_args!("Unserialization of '{class}' is not allowed")));
        }
        if tag == b'O' && end >= self.input.len() {
            self.position = end - 2;
            return vm.warn("Bad unserialize data").map(|()| None);
        }
        let digits = self.input[end..].iter().take_while(|&&byte| matches!(byte, b'0'..=b'9' | b'+' | b'-')).count();
        let count = usize::try_from(string_to_int(&self.input[end..end + digits])).ok();
        self.position = end + digits;
        let count = count.filter(|&count| tag == b'C' || count <= self.input.len() - self.position);
        parsed!(
            (tag == b'C' || count.is_some()).then_some(()).and_then(|()| self.eat(b":")).and_then(|()| self.eat(b"{"))
        );
        let instantiate = |this: &mut Self, vm: &mut Vm| {
            let object = vm.instantiate(class)?;
            if known.is_none() {
                object.set_dynamic(&Str::new(INCOMPLETE_NAME), &name);
            }
            this.announce(&object);
            Ok(object)
        };
        if tag == b'C' {
            return self.custom(vm, class, count, instantiate);
        }
        let has_unserialize = class.method("__unserialize").is_some();
        if !has_unserialize && class.is_a_builtin("serializable") {
            return vm.warn(format_args!("Erroneous data format for unserializing '{class}'")).map(|()| None);
        }
        let object = instantiate(self, vm)?;
        let mut data = has_unserialize.then(Array::new);
        let done = self.entries(vm, count.unwrap_or(0), |vm, key, value| match (&mut data, Key::of_value(&key)) {
            (Some(data), Some(key)) => {
                data.set(key, value);
                Ok(true)
            }
            (_, key) => restore_property(vm, &object, &key.map(Key::to_str).unwrap_or_default(), value),
        });
        if has_unserialize || class.method("__wakeup").is_some() {
            match done {
                Ok(Some(())) => self.shared.delayed.push((object.clone(), data)),
                _ => object.skip_destructor(),
            }
        }
        Ok(done?.map(|()| object))
    }

    fn custom(
        &mut self,
        vm: &mut Vm,
        class: &Class,
        length: Option<usize>,
        instantiate: impl FnOnce(&mut Self, &mut Vm) -> Res<Object>,
    ) -> Res<Option<Object>> {
        let rest = &self.input[self.position..];
        let Some(length) = length.filter(|&length| length < rest.len()) else {
            let required = length.map_or(-1, |length| length as i64);
            return vm
                .warn(format_args!("Insufficient data for unserializing - {required} required, {} present", rest.len()))
                .map(|()| None);
        };
        self.position += length;
        parsed!(self.eat(b"}"));
        if !class.is_a_builtin("serializable") {
            vm.warn(format_args!("Class {class} has no unserializer"))?;
            return instantiate(self, vm).map(Some);
        }
        let object = instantiate(self, vm)?;
        vm.local::<Lent>().0 = Some(std::mem::take(&mut self.shared));
        let result = vm.call_method(&object, "unserialize", [rest[..length].into()]);
        self.shared = vm.local::<Lent>().0.take().unwrap_or_default();
        result.map(|_| Some(object))
    }

    fn enum_case(&mut self, vm: &mut Vm, name: &Str, end: usize) -> Res<Option<Object>> {
        let refuse = |vm: &mut Vm, problem: String| vm.complain(Level::Warning, problem).map(|()| None);
        let Some(colon) = memchr::memchr(b':', name) else {
            return refuse(vm, format!("Invalid enum name '{name}' (missing colon)"));
        };
        let (owner, case) = (name.slice(0..colon), name.slice(colon + 1..name.len()));
        parsed!(is_class_name(&owner).then_some(()));
        let Some(class) = vm.load_class(&owner)? else { return refuse(vm, format!("Class '{owner}' not found")) };
        if class.kind() != ClassKind::Enum {
            return refuse(vm, format!("Class '{owner}' is not an enum"));
        }
        self.position = end;
        match class.constants.get(case.bytes()) {
            Some(&constant) if constant.decl.is_case => vm.constant_value(constant).map(Value::into_object),
            Some(_) => refuse(vm, format!("{owner}::{case} is not an enum case")),
            None => refuse(vm, format!("Undefined constant {owner}::{case}")),
        }
    }
}

/// The property that a mangled name means, though its visibility may have changed since.
fn declared(class: &'static Class, key: &Str) -> Option<&'static Property> {
    let (owner, name) = unmangle(key);
    match owner {
        Some(owner) if owner != b"*" && !owner.eq_ignore_ascii_case(&class.name.name) => {
            class.slots.iter().copied().find(|property| mangle(property) == *key)
        }
        _ => class.properties.get(name).copied().filter(|property| !property.modifiers.is_static()),
    }
}

/// Gives false if the name is bad.
fn restore_property(vm: &mut Vm, object: &Object, key: &Str, mut value: Value) -> Res<bool> {
    let class = object.class();
    let Some(property) = declared(class, key) else {
        if key.first() == Some(&0) && !class.properties.is_empty() && unmangle(key).0.is_none_or(<[u8]>::is_empty) {
            let problem = if key.len() < 3 || key[1] == 0 { "Illegal" } else { "Corrupt" };
            return vm.raise(Level::Notice, format_args!("{problem} member variable name")).map(|()| false);
        }
        let is_known = object.dynamic_properties().is_some_and(|table| table.contains(Key::Str(key)));
        if !is_known && !class.flags.contains(ClassFlags::ALLOWS_DYNAMIC_PROPERTIES) {
            vm.check_dynamic_property(object, &Str::new(unmangle(key).1))?;
        }
        object.set_dynamic(key, value);
        return Ok(true);
    };
    let Storage::Slot(index) = property.storage else {
        let problem =
            format_args!("Cannot unserialize value for virtual property {}::${}", property.class, property.name);
        return vm.complain(Level::Warning, problem).map(|()| false);
    };
    match value.as_reference() {
        Some(reference) => {
            vm.check_reference_for(property, reference, Coercion::Strict).map(|()| reference.add_holder(property))?
        }
        None => value = vm.check_property_type(property, value, Coercion::Strict)?,
    }
    object.set_slot(index as usize, value);
    Ok(true)
}
