//! `ReflectionEnum` and the reflectors of its cases.

use crate::class::{class_of, reflect_class};
use crate::constant::constant_of;
use crate::subject::*;
use crate::types::reflect_type;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{ClassConstant, ClassKind, Type};

php_class!("class ReflectionEnum extends ReflectionClass {}");
php_class!("class ReflectionEnumUnitCase extends ReflectionClassConstant {}");
php_class!("class ReflectionEnumBackedCase extends ReflectionEnumUnitCase {}");

fn reflect_case(vm: &mut Vm, case: &'static ClassConstant) -> Res<Object> {
    let class = if case.class.decl.backing.is_some() { "ReflectionEnumBackedCase" } else { "ReflectionEnumUnitCase" };
    reflector(vm, class, Subject::ClassConstant(case))
}

#[php("public ReflectionEnum::__construct(object|string $objectOrClass)")]
fn construct(vm: &mut Vm, this: &Object, class: &Value) -> Res<()> {
    let class = named_class(vm, class, -1)?;
    point(this, Subject::Class(class, None));
    if class.kind() == ClassKind::Enum {
        return Ok(());
    }
    Err(vm.throw_with_code("ReflectionException", format_args!("Class \"{class}\" is not an enum"), -1))
}

#[php("public ReflectionEnum::hasCase(string $name): bool")]
fn has_case(vm: &mut Vm, this: &Object, name: &[u8]) -> Res<bool> {
    Ok(class_of(vm, this)?.constants.get(name).is_some_and(|constant| constant.decl.is_case))
}

#[php("public ReflectionEnum::getCase(string $name): ReflectionEnumUnitCase")]
fn get_case(vm: &mut Vm, this: &Object, name: &Str) -> Res<Object> {
    let class = class_of(vm, this)?;
    match class.constants.get(name.bytes()) {
        Some(constant) if constant.decl.is_case => reflect_case(vm, constant),
        Some(_) => Err(refuse(vm, format_args!("{class}::{name} is not a case"))),
        None => Err(refuse(vm, format_args!("Case {class}::{name} does not exist"))),
    }
}

getters! { |vm, class| class_of;
    "public ReflectionEnum::getCases(): array" =>
        class.constants.values().filter(|it| it.decl.is_case).map(|case| reflect_case(vm, case)).collect::<Res<Array>>()?;
    "public ReflectionEnum::isBacked(): bool" => class.decl.backing.is_some();
    "public ReflectionEnum::getBackingType(): ?ReflectionNamedType" => reflect_type(vm, class.decl.backing.map(Type::of).as_ref())?;
}

#[php("public ReflectionEnumUnitCase::__construct(object|string $class, string $constant)")]
fn construct_case(vm: &mut Vm, this: &Object, class: &Value, name: &Str) -> Res<()> {
    crate::constant::construct(vm, this, class, name)?;
    let ClassConstant { decl, class, .. } = constant_of(vm, this)?;
    if decl.is_case { Ok(()) } else { Err(refuse(vm, format_args!("Constant {class}::{name} is not a case"))) }
}

#[php("public ReflectionEnumBackedCase::__construct(object|string $class, string $constant)")]
fn construct_backed_case(vm: &mut Vm, this: &Object, class: &Value, name: &Str) -> Res<()> {
    construct_case(vm, this, class, name)?;
    let class = constant_of(vm, this)?.class;
    class
        .decl
        .backing
        .map(drop)
        .ok_or_else(|| refuse(vm, format_args!("Enum case {class}::{name} is not a backed case")))
}

getters! { |vm, case| constant_of;
    "public ReflectionEnumUnitCase::getEnum(): ReflectionEnum" => reflect_class(vm, case.class)?;
    "public ReflectionEnumUnitCase::getValue(): UnitEnum" => vm.constant_value(case)?;
    "public ReflectionEnumBackedCase::getBackingValue(): int|string" => vm.constant_value(case)?.as_object().and_then(Vm::enum_value).cloned();
}
