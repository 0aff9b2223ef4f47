//! `ReflectionProperty`.

use crate::attribute::{Target, reflect_attributes};
use crate::class::reflect_class;
use crate::class_members::{has_dynamic, property, set_static, static_value};
use crate::describe::Text;
use crate::function::reflect_function;
use crate::instances::check_instance;
use crate::subject::*;
use crate::types::reflect_type;
use hathi_runtime::ops::mangle;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{Modifiers, Property, Storage, Type, TypeMask};

php_class!(
    "class ReflectionProperty implements Reflector {
        const int IS_STATIC = 16, IS_READONLY = 128, IS_PUBLIC = 1, IS_PROTECTED = 2, IS_PRIVATE = 4, IS_ABSTRACT = 64,
            IS_PROTECTED_SET = 2048, IS_PRIVATE_SET = 4096, IS_VIRTUAL = 512, IS_FINAL = 32;
        public string $name, $class;
    }",
    HOOKS
);
php_class!("enum PropertyHookType: string { case Get = 'get'; case Set = 'set'; }");

accessor!(prop_of -> Prop, Subject::Property(prop) => prop);

const VIRTUAL: i64 = 512;

pub fn modifier_bits(property: &Property) -> i64 {
    let is_final = property.modifiers.contains(Modifiers::PRIVATE_SET);
    i64::from(property.modifiers.bits())
        | i64::from(is_final) << 5
        | if property.storage == Storage::Virtual { VIRTUAL } else { 0 }
}

impl Prop {
    fn bits(&self) -> i64 {
        self.declared.map_or(1, modifier_bits)
    }

    fn is(&self, modifier: Modifiers) -> bool {
        self.bits() & i64::from(modifier.bits()) != 0
    }

    fn class(&self) -> &'static Class {
        self.declared.map_or(self.through, |declared| declared.class)
    }

    fn as_static(&self) -> Option<&'static Property> {
        self.declared.filter(|declared| declared.modifiers.is_static())
    }

    fn has_default(&self) -> bool {
        let is_implied = |it: &Property| it.ty().is_none() && !it.decl.promoted && it.storage != Storage::Virtual;
        self.declared.is_some_and(|declared| declared.decl.default.is_some() || is_implied(declared))
    }

    fn hooks(&self) -> impl Iterator<Item = (&'static str, Func)> {
        let hooks = self.declared.into_iter().flat_map(|declared| [("get", declared.get), ("set", declared.set)]);
        hooks.filter_map(|(kind, hook)| Some((kind, Func::method(hook?.scope?, hook?))))
    }

    fn hook(&self, kind: &Object) -> Option<Func> {
        let wanted = Vm::enum_value(kind)?.as_str()?;
        self.hooks().find(|(kind, _)| kind.as_bytes() == wanted.bytes()).map(|(_, hook)| hook)
    }

    fn settable_type(&self) -> Option<Type> {
        match self.declared? {
            Property { set: Some(set), .. } => set.code.params.first()?.ty.clone(),
            Property { storage: Storage::Virtual, .. } => Some(Type::of(TypeMask::NEVER)),
            declared => declared.ty().cloned(),
        }
    }

    fn access(&self) -> Access {
        Access::from_scope(Some(self.through))
    }

    /// The object to work on, which must have the property.
    fn holder<'a>(&self, vm: &mut Vm, object: Option<&'a Object>) -> Res<&'a Object> {
        let object =
            object.ok_or_else(|| vm.argument_error("TypeError", 1, "must be provided for instance properties"))?;
        let problem = "Given object is not an instance of the class this property was declared in";
        if object.class().is_a(self.class()) { Ok(object) } else { Err(refuse(vm, problem)) }
    }

    /// The object at the end of a chain of proxies, and the property's slot in it.
    fn lazy_slot(&self, vm: &mut Vm, call: &Call, object: &Object) -> Res<(Object, usize)> {
        check_instance(vm, self.through, object)?;
        let current = self
            .declared
            .map(|it| if it.modifiers.is_private() { it } else { property(object.class(), &it.name).unwrap_or(it) });
        let kind = match current.map(|property| property.storage) {
            _ if object.class().ancestry().any(|class| class.is_builtin && class.name.key != "stdclass") => {
                return Err(refuse(
                    vm,
                    format_args!("Can not use {} on internal class {}", call.function.name, object.class()),
                ));
            }
            Some(Storage::Slot(index)) => return Ok((object.behind_proxies(), index as usize)),
            Some(Storage::Static(_)) => "static",
            Some(Storage::Virtual) => "virtual",
            None => "dynamic",
        };
        Err(refuse(
            vm,
            format_args!("Can not use {} on {kind} property {}::${}", call.function.name, self.class(), self.name),
        ))
    }
}

#[php("public ReflectionProperty::__construct(object|string $class, string $property)")]
fn construct(vm: &mut Vm, this: &Object, owner: &Value, name: &Str) -> Res<()> {
    let class = named_class(vm, owner, 0)?;
    let declared = property(class, name);
    if declared.is_none() && !has_dynamic(owner.as_object().map(Object::behind_proxies).as_ref(), name) {
        return Err(refuse(vm, format_args!("Property {class}::${name} does not exist")));
    }
    point(this, Subject::Property(Prop { through: class, name: name.clone(), declared }));
    Ok(())
}

getters! { |vm, prop| prop_of;
    "public ReflectionProperty::__toString(): string" => Text::of(vm, |text| text.property(&prop.name, prop.declared, ""))?;
    tentative "public ReflectionProperty::getName(): string" => prop.name;
    "public ReflectionProperty::getMangledName(): string" => prop.declared.map_or(prop.name, mangle);
}

#[php("public ReflectionProperty::getValue(?object $object = null): mixed", tentative)]
fn get_value(vm: &mut Vm, this: &Object, object: Option<&Object>) -> Res {
    let prop = prop_of(vm, this)?;
    let Some(declared) = prop.as_static() else {
        return prop.holder(vm, object).and_then(|object| vm.read_property(object, &prop.name, prop.access(), false));
    };
    Some(static_value(vm, declared)?).filter(|value| !value.is_undef()).ok_or_else(|| vm.uninitialized(declared))
}

#[php("public ReflectionProperty::setValue(mixed $objectOrValue = UNKNOWN, mixed $value = UNKNOWN): void", tentative)]
fn set_value(vm: &mut Vm, call: &Call, this: &Object) -> Res<()> {
    let prop = prop_of(vm, this)?;
    let deprecate = |vm: &mut Vm, how| {
        vm.deprecate(format_args!("Calling ReflectionProperty::setValue() with {how} is deprecated"))
    };
    match (prop.as_static(), call.arguments) {
        (Some(declared), [value]) => deprecate(vm, "a single argument").and_then(|()| set_static(vm, declared, value)),
        (Some(declared), [object, value]) => {
            if !object.is_null() && object.tag() != Tag::Object {
                deprecate(vm, "a 1st argument which is not null or an object")?;
            }
            set_static(vm, declared, value)
        }
        (None, [object, value]) => {
            let object = object.as_object().ok_or_else(|| vm.wrong_type(1, "object", object))?;
            vm.write_property(object, &prop.name, value.clone(), prop.access()).map(drop)
        }
        (_, given) => Err(vm.throw(
            "ArgumentCountError",
            format_args!("{}() expects exactly 2 arguments, {} given", call.function, given.len()),
        )),
    }
}

fn raw_access(vm: &mut Vm, call: &Call, object: &Object) -> Res<(Str, Access)> {
    let prop = prop_of(vm, call.this_object())?;
    if prop.as_static().is_some() {
        return Err(refuse(vm, format_args!("May not use {} on static properties", call.function.name)));
    }
    prop.holder(vm, Some(object)).map(|_| (prop.name.clone(), prop.access().without_hooks()))
}

#[php("public ReflectionProperty::getRawValue(object $object): mixed")]
fn get_raw_value(vm: &mut Vm, call: &Call, object: &Object) -> Res {
    raw_access(vm, call, object).and_then(|(name, access)| vm.read_property(object, &name, access, false))
}

#[php("public ReflectionProperty::setRawValue(object $object, mixed $value): void")]
fn set_raw_value(vm: &mut Vm, call: &Call, object: &Object, value: &Value) -> Res<()> {
    raw_access(vm, call, object)
        .and_then(|(name, access)| vm.write_property(object, &name, value.clone(), access))
        .map(drop)
}

#[php("public ReflectionProperty::setRawValueWithoutLazyInitialization(object $object, mixed $value): void")]
fn set_without_initializing(vm: &mut Vm, call: &Call, this: &Object, object: &Object, value: &Value) -> Res<()> {
    let (object, slot) = prop_of(vm, this)?.lazy_slot(vm, call, object)?;
    vm.fill_lazy_slot(&object, slot, |vm| set_raw_value(vm, call, &object, value))
}

#[php("public ReflectionProperty::skipLazyInitialization(object $object): void")]
fn skip_initializing(vm: &mut Vm, call: &Call, this: &Object, object: &Object) -> Res<()> {
    let (object, slot) = prop_of(vm, this)?.lazy_slot(vm, call, object)?;
    vm.skip_lazy_slots(&object, slot..slot + 1)
}

#[php("public ReflectionProperty::isLazy(object $object): bool")]
fn is_lazy(vm: &mut Vm, this: &Object, object: &Object) -> Res<bool> {
    let prop = prop_of(vm, this)?;
    check_instance(vm, prop.through, object)?;
    Ok(
        matches!(prop.declared.map(|it| it.storage), Some(Storage::Slot(index)) if object.behind_proxies().is_lazy_slot(index as usize)),
    )
}

#[php("public ReflectionProperty::isInitialized(?object $object = null): bool", tentative)]
fn is_initialized(vm: &mut Vm, this: &Object, object: Option<&Object>) -> Res<bool> {
    let prop = prop_of(vm, this)?;
    match prop.as_static() {
        Some(declared) => Ok(!static_value(vm, declared)?.is_undef()),
        None => prop
            .holder(vm, object)
            .and_then(|object| vm.has_property(object, &prop.name, prop.access(), Presence::Exists)),
    }
}

getters! { |vm, prop| prop_of;
    tentative "public ReflectionProperty::isPublic(): bool" => prop.is(Modifiers::PUBLIC);
    tentative "public ReflectionProperty::isPrivate(): bool" => prop.is(Modifiers::PRIVATE);
    tentative "public ReflectionProperty::isProtected(): bool" => prop.is(Modifiers::PROTECTED);
    "public ReflectionProperty::isPrivateSet(): bool" => prop.is(Modifiers::PRIVATE_SET);
    "public ReflectionProperty::isProtectedSet(): bool" => prop.is(Modifiers::PROTECTED_SET);
    tentative "public ReflectionProperty::isStatic(): bool" => prop.is(Modifiers::STATIC);
    "public ReflectionProperty::isReadOnly(): bool" => prop.is(Modifiers::READONLY);
    tentative "public ReflectionProperty::isDefault(): bool" => prop.declared.is_some();
    "public ReflectionProperty::isDynamic(): bool" => prop.declared.is_none();
    "public ReflectionProperty::isAbstract(): bool" => prop.is(Modifiers::ABSTRACT);
    "public ReflectionProperty::isVirtual(): bool" => prop.bits() & VIRTUAL != 0;
    "public ReflectionProperty::isPromoted(): bool" => prop.declared.is_some_and(|declared| declared.decl.promoted);
    tentative "public ReflectionProperty::getModifiers(): int" => prop.bits();
    tentative "public ReflectionProperty::getDeclaringClass(): ReflectionClass" => reflect_class(vm, prop.class())?;
    tentative "public ReflectionProperty::getDocComment(): string|false" =>
        OrFalse(prop.declared.and_then(|declared| declared.decl.source.doc_comment));
    tentative "public ReflectionProperty::getType(): ?ReflectionType" => reflect_type(vm, prop.declared.and_then(Property::ty))?;
    "public ReflectionProperty::getSettableType(): ?ReflectionType" => reflect_type(vm, prop.settable_type().as_ref())?;
    tentative "public ReflectionProperty::hasType(): bool" => prop.declared.and_then(Property::ty).is_some();
    "public ReflectionProperty::hasDefaultValue(): bool" => prop.has_default();
    tentative "public ReflectionProperty::getDefaultValue(): mixed" => match prop.declared.filter(|_| prop.has_default()) {
        Some(declared) => declared.decl.default.as_ref().map(|default| vm.evaluate(default, Some(declared.class))).transpose()?,
        None => vm.deprecate(
            "ReflectionProperty::getDefaultValue() for a property without a default value is deprecated, \
             use ReflectionProperty::hasDefaultValue() to check if the default value exists",
        ).map(|()| None)?,
    };
    "public ReflectionProperty::hasHooks(): bool" => prop.hooks().next().is_some();
    "public ReflectionProperty::getHooks(): array" =>
        Array::from_pairs(prop.hooks().map(|(kind, hook)| Ok((kind, reflect_function(vm, hook)?))).collect::<Res<Vec<_>>>()?);
    "public ReflectionProperty::isFinal(): bool" => prop.is(Modifiers::FINAL);
}

#[php("public ReflectionProperty::getAttributes(?string $name = null, int $flags = 0): array")]
fn attributes(vm: &mut Vm, call: &Call, this: &Object) -> Res<Array> {
    let Some(Property { decl, class, .. }) = prop_of(vm, this)?.declared else { return Ok(Array::new()) };
    reflect_attributes(vm, call, &decl.attributes, Target::Property, Some(class), decl.source.file)
}

#[php("public ReflectionProperty::hasHook(PropertyHookType $type): bool")]
fn has_hook(vm: &mut Vm, this: &Object, kind: &Object) -> Res<bool> {
    Ok(prop_of(vm, this)?.hook(kind).is_some())
}

#[php("public ReflectionProperty::getHook(PropertyHookType $type): ?ReflectionMethod")]
fn get_hook(vm: &mut Vm, this: &Object, kind: &Object) -> Res<Option<Object>> {
    prop_of(vm, this)?.hook(kind).map(|hook| reflect_function(vm, hook)).transpose()
}
