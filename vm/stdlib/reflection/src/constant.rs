//! `ReflectionClassConstant` and `ReflectionConstant`.

use crate::attribute::{Target, reflect_attributes};
use crate::class::reflect_class;
use crate::describe::Text;
use crate::extension::reflect_extension;
use crate::subject::*;
use crate::types::reflect_type;
use hathi_runtime::Name;
use hathi_runtime::builtin::registry;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassConstant, Modifiers};

php_class!(
    "class ReflectionClassConstant implements Reflector {
        const int IS_PUBLIC = 1, IS_PROTECTED = 2, IS_PRIVATE = 4, IS_FINAL = 32;
        public string $name, $class;
    }",
    HOOKS
);
php_class!("class ReflectionConstant implements Reflector { public string $name; }", SEALED);

accessor!(constant_of -> &'static ClassConstant, Subject::ClassConstant(constant) => constant);
accessor!(name_of -> Str, Subject::Constant(name) => name);

#[php("public ReflectionClassConstant::__construct(object|string $class, string $constant)")]
pub fn construct(vm: &mut Vm, this: &Object, class: &Value, name: &Str) -> Res<()> {
    let class = named_class(vm, class, 0)?;
    let constant = class
        .constants
        .get(name.bytes())
        .ok_or_else(|| refuse(vm, format_args!("Constant {class}::{name} does not exist")))?;
    point(this, Subject::ClassConstant(constant));
    Ok(())
}

/// These two go by the `name` property, and so notice if it was unset.
fn named_constant(vm: &mut Vm, this: &Object) -> Res<&'static ClassConstant> {
    if this.slots()[0].is_undef() { Err(vm.uninitialized(this.class().slots[0])) } else { constant_of(vm, this) }
}

getters! { |vm, constant| named_constant;
    "public ReflectionClassConstant::__toString(): string" => Text::of(vm, |text| text.class_constant(constant, ""))?;
    tentative "public ReflectionClassConstant::getName(): string" => constant.decl.name;
}

getters! { |vm, constant| constant_of;
    tentative "public ReflectionClassConstant::getValue(): mixed" => vm.constant_value(constant)?;
    tentative "public ReflectionClassConstant::isPublic(): bool" => constant.decl.modifiers.contains(Modifiers::PUBLIC);
    tentative "public ReflectionClassConstant::isPrivate(): bool" => constant.decl.modifiers.is_private();
    tentative "public ReflectionClassConstant::isProtected(): bool" => constant.decl.modifiers.contains(Modifiers::PROTECTED);
    "public ReflectionClassConstant::isFinal(): bool" => constant.decl.modifiers.contains(Modifiers::FINAL);
    tentative "public ReflectionClassConstant::getModifiers(): int" => i64::from(constant.decl.modifiers.bits());
    tentative "public ReflectionClassConstant::getDeclaringClass(): ReflectionClass" => reflect_class(vm, constant.class)?;
    tentative "public ReflectionClassConstant::getDocComment(): string|false" => OrFalse(constant.decl.source.doc_comment);
}

#[php("public ReflectionClassConstant::getAttributes(?string $name = null, int $flags = 0): array")]
fn attributes(vm: &mut Vm, call: &Call, this: &Object) -> Res<Array> {
    let ClassConstant { decl, class, .. } = constant_of(vm, this)?;
    reflect_attributes(vm, call, &decl.attributes, Target::ClassConstant, Some(class), decl.source.file)
}

getters! { |vm, constant| constant_of;
    "public ReflectionClassConstant::isEnumCase(): bool" => constant.decl.is_case;
    "public ReflectionClassConstant::isDeprecated(): bool" => constant.decl.attributes.iter().any(|it| it.name.key == "deprecated");
    "public ReflectionClassConstant::hasType(): bool" => constant.decl.ty.is_some();
    "public ReflectionClassConstant::getType(): ?ReflectionType" => reflect_type(vm, constant.decl.ty.as_ref())?;
}

#[php("public ReflectionConstant::__construct(string $name)")]
fn construct_global(vm: &mut Vm, this: &Object, name: &Str) -> Res<()> {
    vm.find_constant(name).ok_or_else(|| refuse(vm, format_args!("Constant \"{name}\" does not exist")))?;
    point(this, Subject::Constant(vm.declared_constant(name).map_or(name, |constant| &constant.name).clone()));
    this.set_slot(0, name);
    Ok(())
}

pub fn file_of(vm: &Vm, name: &[u8]) -> Option<Name> {
    vm.declared_constant(name)?.file
}

fn extension(vm: &Vm, name: &[u8]) -> Option<&'static str> {
    let group = registry::CONSTANTS
        .iter()
        .find(|group| group.constants.iter().any(|constant| constant.name.as_bytes() == name));
    file_of(vm, name).is_none().then(|| group.map_or("Core", |group| registry::extension_of(group.module)))
}

getters! { |vm, name| name_of;
    "public ReflectionConstant::getName(): string" => name;
    "public ReflectionConstant::getNamespaceName(): string" => split_name(&name).0;
    "public ReflectionConstant::getShortName(): string" => split_name(&name).1;
    "public ReflectionConstant::getValue(): mixed" => vm.find_constant(&name).map(|(value, _)| value);
    "public ReflectionConstant::isDeprecated(): bool" => vm.find_constant(&name).is_some_and(|(_, is_deprecated)| is_deprecated);
    "public ReflectionConstant::getFileName(): string|false" => OrFalse(file_of(vm, &name));
    "public ReflectionConstant::getExtension(): ?ReflectionExtension" => reflect_extension(vm, extension(vm, &name))?;
    "public ReflectionConstant::getExtensionName(): string|false" => OrFalse(extension(vm, &name));
    "public ReflectionConstant::__toString(): string" => Text::of(vm, |text| text.constant(&name, ""))?;
}

#[php("public ReflectionConstant::getAttributes(?string $name = null, int $flags = 0): array")]
fn global_attributes(vm: &mut Vm, call: &Call, this: &Object) -> Res<Array> {
    let name = name_of(vm, this)?;
    let attributes = vm.declared_constant(&name).map_or(&[][..], |constant| constant.attributes);
    reflect_attributes(vm, call, attributes, Target::Constant, None, file_of(vm, &name).unwrap_or(Name::empty()))
}
