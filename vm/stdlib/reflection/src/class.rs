//! `ReflectionClass`: what a class is, and its relatives.

use crate::attribute::{Target, reflect_attributes};
use crate::describe::Text;
use crate::extension::reflect_extension;
use crate::subject::*;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassKind, Modifiers, Source, TraitRule};

php_class!(
    "class ReflectionClass implements Reflector {
        const int IS_IMPLICIT_ABSTRACT = 16, IS_EXPLICIT_ABSTRACT = 64, IS_FINAL = 32, IS_READONLY = 65536,
            SKIP_INITIALIZATION_ON_SERIALIZE = 8, SKIP_DESTRUCTOR = 16;
        public string $name;
    }",
    HOOKS
);
php_class!("class ReflectionObject extends ReflectionClass {}");

accessor!(class_of -> &'static Class, Subject::Class(class, _) => class);
accessor!(instance_of -> (&'static Class, Option<Object>), Subject::Class(class, object) => (class, object));

pub fn reflect_class(vm: &mut Vm, class: &'static Class) -> Res<Object> {
    reflector(
        vm,
        if class.kind() == ClassKind::Enum { "ReflectionEnum" } else { "ReflectionClass" },
        Subject::Class(class, None),
    )
}

#[php("public ReflectionClass::__construct(object|string $objectOrClass)")]
fn construct(vm: &mut Vm, this: &Object, class: &Value) -> Res<()> {
    named_class(vm, class, -1).map(|class| point(this, Subject::Class(class, None)))
}

#[php("public ReflectionObject::__construct(object $object)")]
fn construct_object(this: &Object, object: &Object) {
    point(this, Subject::Class(object.class(), Some(object.clone())));
}

fn source(class: &Class) -> Option<Source> {
    (!class.is_builtin).then_some(class.decl.source)
}

pub fn is_abstract(class: &Class) -> bool {
    let modifiers = class.methods.values().map(|method| method.function.modifiers);
    modifiers.chain([class.decl.modifiers]).any(|modifiers| modifiers.contains(Modifiers::ABSTRACT))
}

pub fn is_final(class: &Class) -> bool {
    class.decl.modifiers.contains(Modifiers::FINAL) || class.kind() == ClassKind::Enum
}

fn is_public(method: Option<&Function>) -> bool {
    method.is_none_or(|method| method.modifiers.contains(Modifiers::PUBLIC))
}

fn is_iterable(class: &Class) -> bool {
    class.is_instantiable() && class.is_a_builtin("traversable")
}

pub fn by_name(vm: &mut Vm, classes: &[&'static Class]) -> Res<Array> {
    let pairs = classes.iter().map(|class| Ok((class.name.name, reflect_class(vm, class)?)));
    pairs.collect::<Res<Vec<_>>>().map(Array::from_pairs)
}

fn trait_aliases(class: &Class) -> Array {
    Array::from_pairs(class.decl.trait_rules.iter().filter_map(|rule| {
        let TraitRule::Alias { from, method, alias: Some(alias), .. } = rule else { return None };
        let from = from.or_else(|| Some(class.traits.iter().find(|used| used.method(method.key).is_some())?.name))?;
        Some((alias.name, Str::concat(&[&from.name, b"::", &method.name])))
    }))
}

getters! { |vm, (class, object)| instance_of;
    "public ReflectionClass::__toString(): string" => Text::of(vm, |text| text.class(class, object.as_ref(), ""))?;
}

getters! { |vm, class| class_of;
    tentative "public ReflectionClass::getName(): string" => class.name.name;
    tentative "public ReflectionClass::isInternal(): bool" => class.is_builtin;
    tentative "public ReflectionClass::isUserDefined(): bool" => !class.is_builtin;
    tentative "public ReflectionClass::isAnonymous(): bool" => class.decl.is_anonymous;
    tentative "public ReflectionClass::isInstantiable(): bool" => class.is_instantiable() && is_public(class.magic.construct);
    tentative "public ReflectionClass::isCloneable(): bool" =>
        class.is_instantiable() && is_public(class.magic.clone) && !class.flags.contains(ClassFlags::NOT_CLONEABLE);
    tentative "public ReflectionClass::getFileName(): string|false" => OrFalse(source(class).map(|source| source.file));
    tentative "public ReflectionClass::getStartLine(): int|false" => OrFalse(source(class).map(|source| source.line));
    tentative "public ReflectionClass::getEndLine(): int|false" => OrFalse(source(class).map(|source| source.end_line));
    tentative "public ReflectionClass::getDocComment(): string|false" => OrFalse(source(class).and_then(|source| source.doc_comment));
    tentative "public ReflectionClass::getInterfaces(): array" => by_name(vm, &class.interfaces)?;
    tentative "public ReflectionClass::getInterfaceNames(): array" => class.interfaces.iter().map(|it| it.name.name).collect::<Array>();
    tentative "public ReflectionClass::isInterface(): bool" => class.kind() == ClassKind::Interface;
    tentative "public ReflectionClass::getTraits(): array" => by_name(vm, &class.traits)?;
    tentative "public ReflectionClass::getTraitNames(): array" => class.decl.traits.iter().map(|name| name.name).collect::<Array>();
    tentative "public ReflectionClass::getTraitAliases(): array" => trait_aliases(class);
    tentative "public ReflectionClass::isTrait(): bool" => class.kind() == ClassKind::Trait;
    "public ReflectionClass::isEnum(): bool" => class.kind() == ClassKind::Enum;
    tentative "public ReflectionClass::isAbstract(): bool" => is_abstract(class);
    tentative "public ReflectionClass::isFinal(): bool" => is_final(class);
    "public ReflectionClass::isReadOnly(): bool" => class.decl.modifiers.contains(Modifiers::READONLY);
    tentative "public ReflectionClass::getModifiers(): int" => {
        let bits = i64::from(class.decl.modifiers.bits());
        bits & 64 | (bits & 128) << 9 | i64::from(is_final(class)) << 5
    };
    tentative "public ReflectionClass::getParentClass(): ReflectionClass|false" =>
        OrFalse(class.parent.map(|parent| reflect_class(vm, parent)).transpose()?);
    tentative "public ReflectionClass::isIterable(): bool" => is_iterable(class);
    tentative "public ReflectionClass::isIterateable(): bool" => is_iterable(class);
    tentative "public ReflectionClass::getExtension(): ?ReflectionExtension" => reflect_extension(vm, extension_of_class(class))?;
    tentative "public ReflectionClass::getExtensionName(): string|false" => OrFalse(extension_of_class(class));
    tentative "public ReflectionClass::inNamespace(): bool" => !split_name(&class.name.name).0.is_empty();
    tentative "public ReflectionClass::getNamespaceName(): string" => split_name(&class.name.name).0;
    tentative "public ReflectionClass::getShortName(): string" => split_name(&class.name.name).1;
}

#[php("public ReflectionClass::isInstance(object $object): bool", tentative)]
fn is_instance(vm: &mut Vm, this: &Object, object: &Object) -> Res<bool> {
    Ok(object.class().is_a(class_of(vm, this)?))
}

#[php("public ReflectionClass::isSubclassOf(ReflectionClass|string $class): bool", tentative)]
fn is_subclass_of(vm: &mut Vm, this: &Object, other: &Value) -> Res<bool> {
    let other = if let Some(other) = other.as_object() { class_of(vm, other) } else { named_class(vm, other, -1) }?;
    class_of(vm, this).map(|class| class != other && class.is_a(other))
}

#[php("public ReflectionClass::implementsInterface(ReflectionClass|string $interface): bool", tentative)]
fn implements(vm: &mut Vm, this: &Object, other: &Value) -> Res<bool> {
    let other = match other.as_object() {
        Some(other) => class_of(vm, other)?,
        None => {
            let name = vm.to_str(other)?;
            vm.load_class(&name)?.ok_or_else(|| refuse(vm, format_args!("Interface \"{name}\" does not exist")))?
        }
    };
    if other.kind() != ClassKind::Interface {
        return Err(refuse(vm, format_args!("{other} is not an interface")));
    }
    Ok(class_of(vm, this)?.is_a(other))
}

#[php("public ReflectionClass::getAttributes(?string $name = null, int $flags = 0): array")]
fn attributes(vm: &mut Vm, call: &Call, this: &Object) -> Res<Array> {
    let class = class_of(vm, this)?;
    reflect_attributes(vm, call, &class.decl.attributes, Target::Class, Some(class), class.decl.source.file)
}
