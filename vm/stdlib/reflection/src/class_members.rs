//! `ReflectionClass`: methods, properties and constants.

use crate::class::{class_of, instance_of};
use crate::function::reflect_function;
use crate::method::{find_method, lookup_method};
use crate::subject::*;
use hathi_runtime::ops::Coercion;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassConstant, Modifiers, Property};

fn passes(filter: Option<i64>, modifiers: Modifiers) -> bool {
    filter.is_none_or(|filter| filter & i64::from(modifiers.bits()) != 0)
}

/// A parent's private properties are not the class's.
pub fn properties(class: &'static Class) -> impl Iterator<Item = &'static Property> + Clone {
    class
        .properties
        .values()
        .copied()
        .filter(move |property| !property.modifiers.is_private() || property.class == class)
}

pub fn property(class: &'static Class, name: &[u8]) -> Option<&'static Property> {
    class.properties.get(name).copied().filter(|property| !property.modifiers.is_private() || property.class == class)
}

pub fn dynamic_names(vm: &mut Vm, object: Option<&Object>) -> Res<Vec<Str>> {
    let Some(object) = object else { return Ok(Vec::new()) };
    let table = if object.laziness() == Laziness::None {
        vm.properties_for(object, Purpose::Variables)?
    } else {
        vm.property_table(object)?
    };
    let names = table.keys().map(Key::to_str);
    Ok(names.filter(|name| name.first() != Some(&0) && property(object.class(), name).is_none()).collect())
}

pub fn reflect_property(
    vm: &mut Vm,
    through: &'static Class,
    name: Str,
    declared: Option<&'static Property>,
) -> Res<Object> {
    reflector(vm, "ReflectionProperty", Subject::Property(Prop { through, name, declared }))
}

pub fn has_dynamic(object: Option<&Object>, name: &Str) -> bool {
    object.and_then(Object::dynamic_properties).is_some_and(|table| table.contains(Key::Str(name)))
}

getters! { |vm, class| class_of;
    tentative "public ReflectionClass::getConstructor(): ?ReflectionMethod" =>
        class.magic.construct.map(|method| reflect_function(vm, Func::method(class, method))).transpose()?;
}

#[php("public ReflectionClass::hasMethod(string $name): bool", tentative)]
fn has_method(vm: &mut Vm, this: &Object, name: &[u8]) -> Res<bool> {
    instance_of(vm, this).map(|(class, object)| lookup_method(vm, class, object.as_ref(), name).is_some())
}

#[php("public ReflectionClass::getMethod(string $name): ReflectionMethod", tentative)]
fn get_method(vm: &mut Vm, this: &Object, name: &Str) -> Res<Object> {
    let (class, object) = instance_of(vm, this)?;
    find_method(vm, class, object.as_ref(), name).and_then(|func| reflect_function(vm, func))
}

pub fn methods(vm: &mut Vm, class: &'static Class, object: Option<&Object>) -> Vec<Func> {
    let own = class
        .methods
        .values()
        .map(|method| method.function)
        .filter(|method| !method.modifiers.is_private() || method.scope == Some(class));
    let invoke = lookup_method(vm, class, object, b"__invoke").filter(Func::is_invoke);
    own.map(|method| Func::method(class, method)).chain(invoke).collect()
}

#[php("public ReflectionClass::getMethods(?int $filter = null): array", tentative)]
fn get_methods(vm: &mut Vm, this: &Object, filter: Option<i64>) -> Res<Array> {
    let (class, object) = instance_of(vm, this)?;
    let methods = methods(vm, class, object.as_ref()).into_iter().filter(|func| passes(filter, func.modifiers()));
    methods.map(|func| reflect_function(vm, func)).collect()
}

#[php("public ReflectionClass::hasProperty(string $name): bool", tentative)]
fn has_property(vm: &mut Vm, this: &Object, name: &Str) -> Res<bool> {
    match instance_of(vm, this)? {
        (class, Some(object)) if property(class, name).is_none() => {
            vm.has_property(&object, name, Access::PUBLIC, Presence::Exists)
        }
        (class, _) => Ok(property(class, name).is_some()),
    }
}

#[php("public ReflectionClass::getProperty(string $name): ReflectionProperty", tentative)]
fn get_property(vm: &mut Vm, this: &Object, name: &Str) -> Res<Object> {
    let ((mut class, object), mut name) = (instance_of(vm, this)?, name.clone());
    if property(class, &name).is_some() || has_dynamic(object.as_ref(), &name) {
        return reflect_property(vm, class, name.clone(), property(class, &name));
    }
    if let Some(at) = memchr::memmem::find(&name, b"::") {
        let (owner, base) = (class, named_class(vm, &name.slice(0..at).to_lowercase().into(), -1)?);
        (class, name) = (base, name.slice(at + 2..name.len()));
        if !owner.is_a(base) {
            let problem =
                format_args!("Fully qualified property name {base}::${name} does not specify a base class of {owner}");
            return Err(vm.throw_with_code("ReflectionException", problem, -1));
        }
    }
    let declared =
        property(class, &name).ok_or_else(|| refuse(vm, format_args!("Property {class}::${name} does not exist")))?;
    reflect_property(vm, class, name, Some(declared))
}

#[php("public ReflectionClass::getProperties(?int $filter = null): array", tentative)]
fn get_properties(vm: &mut Vm, this: &Object, filter: Option<i64>) -> Res<Array> {
    let (class, object) = instance_of(vm, this)?;
    let declared = properties(class)
        .filter(|property| filter.is_none_or(|filter| filter & crate::property::modifier_bits(property) != 0));
    let dynamic = dynamic_names(vm, object.as_ref().filter(|_| passes(filter, Modifiers::PUBLIC)))?;
    let all = declared
        .map(|property| (property.name.into(), Some(property)))
        .chain(dynamic.into_iter().map(|name| (name, None)));
    all.map(|(name, declared)| reflect_property(vm, class, name, declared)).collect()
}

fn constants(class: &'static Class, filter: Option<i64>) -> impl Iterator<Item = &'static ClassConstant> {
    class.constants.values().copied().filter(move |constant| passes(filter, constant.decl.modifiers))
}

#[php("public ReflectionClass::hasConstant(string $name): bool", tentative)]
fn has_constant(vm: &mut Vm, this: &Object, name: &[u8]) -> Res<bool> {
    Ok(class_of(vm, this)?.constants.contains_key(name))
}

#[php("public ReflectionClass::getConstants(?int $filter = null): array", tentative)]
fn get_constants(vm: &mut Vm, this: &Object, filter: Option<i64>) -> Res<Array> {
    let pairs =
        constants(class_of(vm, this)?, filter).map(|constant| Ok((constant.decl.name, vm.constant_value(constant)?)));
    pairs.collect::<Res<Vec<_>>>().map(Array::from_pairs)
}

fn reflect_constant(vm: &mut Vm, constant: &'static ClassConstant) -> Res<Object> {
    reflector(vm, "ReflectionClassConstant", Subject::ClassConstant(constant))
}

#[php("public ReflectionClass::getReflectionConstants(?int $filter = null): array", tentative)]
fn reflect_constants(vm: &mut Vm, this: &Object, filter: Option<i64>) -> Res<Array> {
    constants(class_of(vm, this)?, filter).map(|constant| reflect_constant(vm, constant)).collect()
}

#[php("public ReflectionClass::getConstant(string $name): mixed", tentative)]
fn get_constant(vm: &mut Vm, this: &Object, name: &Str) -> Res {
    match get_constants(vm, this, None)?.get(name) {
        Some(value) => Ok(value.owned()),
        None => {
            let advice = "use ReflectionClass::hasConstant() to check if the constant exists";
            vm.deprecate(format_args!(
                "ReflectionClass::getConstant() for a non-existent constant is deprecated, {advice}"
            ))
            .map(|()| Value::FALSE)
        }
    }
}

#[php("public ReflectionClass::getReflectionConstant(string $name): ReflectionClassConstant|false", tentative)]
fn get_reflection_constant(vm: &mut Vm, this: &Object, name: &[u8]) -> Res<OrFalse<Object>> {
    class_of(vm, this)?.constants.get(name).map(|constant| reflect_constant(vm, constant)).transpose().map(OrFalse)
}

fn values(
    vm: &mut Vm,
    class: &'static Class,
    kinds: &[bool],
    value_of: fn(&mut Vm, &'static Property) -> Res,
) -> Res<Array> {
    vm.evaluate_class(class)?;
    let mut values = Array::new();
    for &is_static in kinds {
        for property in properties(class)
            .filter(|property| property.modifiers.is_static() == is_static && !property.decl.is_virtual)
        {
            Some(value_of(vm, property)?)
                .filter(|value| !value.is_undef())
                .into_iter()
                .for_each(|value| values.set(property.name, value));
        }
    }
    Ok(values)
}

pub fn static_value(vm: &mut Vm, property: &'static Property) -> Res {
    Ok(vm.static_variable(property)?.plain().clone())
}

pub fn set_static(vm: &mut Vm, property: &'static Property, value: &Value) -> Res<()> {
    let reference = vm.static_variable(property)?.as_reference().cloned();
    reference.as_ref().map_or(Ok(()), |reference| vm.assign_ref(reference, value))?;
    let value = vm.check_property_type(property, value.clone(), Coercion::Weak)?;
    if reference.is_none() {
        vm.static_variable(property)?.replace(value);
    }
    Ok(())
}

getters! { |vm, class| class_of;
    tentative "public ReflectionClass::getStaticProperties(): array" => values(vm, class, &[true], static_value)?;
    tentative "public ReflectionClass::getDefaultProperties(): array" => values(vm, class, &[true, false], Vm::default_value)?;
}

fn static_property(vm: &mut Vm, class: &'static Class, name: &Str) -> Res<Option<&'static Property>> {
    vm.evaluate_class(class).map(|()| property(class, name).filter(|property| property.modifiers.is_static()))
}

#[php("public ReflectionClass::getStaticPropertyValue(string $name, mixed $default = UNKNOWN): mixed", tentative)]
fn get_static(vm: &mut Vm, this: &Object, name: &Str, default: &Value) -> Res {
    let class = class_of(vm, this)?;
    match static_property(vm, class, name)?
        .map(|property| Ok((static_value(vm, property)?, property.class)))
        .transpose()?
    {
        Some((value, _)) if !value.is_undef() => Ok(value),
        _ if !default.is_undef() => Ok(default.clone()),
        Some((_, class)) => {
            Err(vm.error(format_args!("Typed property {class}::${name} must not be accessed before initialization")))
        }
        None => Err(refuse(vm, format_args!("Property {class}::${name} does not exist"))),
    }
}

#[php("public ReflectionClass::setStaticPropertyValue(string $name, mixed $value): void", tentative)]
fn set_static_value(vm: &mut Vm, this: &Object, name: &Str, value: &Value) -> Res<()> {
    let class = class_of(vm, this)?;
    let property = static_property(vm, class, name)?;
    let property =
        property.ok_or_else(|| refuse(vm, format_args!("Class {class} does not have a property named {name}")))?;
    set_static(vm, property, value)
}
