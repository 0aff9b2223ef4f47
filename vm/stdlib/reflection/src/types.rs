//! `ReflectionType` and its kinds.

use crate::subject::*;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{Type, TypeMask};

php_class!("abstract class ReflectionType implements Stringable {}", HOOKS);
php_class!("class ReflectionNamedType extends ReflectionType {}");
php_class!("class ReflectionUnionType extends ReflectionType {}");
php_class!("class ReflectionIntersectionType extends ReflectionType {}");

accessor!(type_of -> Type, Subject::Type(ty) => ty);

pub fn reflect_type(vm: &mut Vm, ty: Option<&Type>) -> Res<Option<Object>> {
    let Some(ty) = ty else { return Ok(None) };
    let class = match (&ty.classes[..], ty.members().len()) {
        _ if ty.spelled_iterable || ty.mask.contains(TypeMask::MIXED) => "ReflectionNamedType",
        ([only], _) if only.len() > 1 && ty.mask.is_empty() => "ReflectionIntersectionType",
        ([only], _) if only.len() > 1 => "ReflectionUnionType",
        (_, 0 | 1) => "ReflectionNamedType",
        _ => "ReflectionUnionType",
    };
    reflector(vm, class, Subject::Type(ty.clone())).map(Some)
}

fn spelled(ty: &Type) -> String {
    match ty.spelled_iterable {
        true if ty.mask.has(Tag::Null) => "?iterable".into(),
        true => "iterable".into(),
        false => ty.to_string(),
    }
}

fn of_classes(names: &[hathi_runtime::shared::Symbol]) -> Type {
    Type { classes: vec![names.to_vec()], ..Type::default() }
}

fn union_members(ty: &Type) -> Vec<Type> {
    use TypeMask as T;
    let mut members: Vec<_> = ty.classes.iter().map(|names| of_classes(names)).collect();
    let mut left = ty.mask;
    for mask in
        [T::STATIC, T::CALLABLE, T::OBJECT, T::ARRAY, T::STRING, T::INT, T::FLOAT, T::BOOL, T::TRUE, T::FALSE, T::NULL]
    {
        if left.contains(mask) {
            left -= mask;
            members.push(Type::of(mask));
        }
    }
    members
}

fn reflect_all(vm: &mut Vm, types: Vec<Type>) -> Res<Array> {
    types.iter().map(|ty| reflect_type(vm, Some(ty))).collect()
}

getters! { |vm, ty| type_of;
    tentative "public ReflectionType::allowsNull(): bool" => ty.mask.has(Tag::Null);
    "public ReflectionType::__toString(): string" => spelled(&ty);
    tentative "public ReflectionNamedType::getName(): string" => spelled(&ty).trim_start_matches('?');
    tentative "public ReflectionNamedType::isBuiltin(): bool" =>
        ty.spelled_iterable || ty.classes.is_empty() && !ty.mask.contains(TypeMask::STATIC);
    "public ReflectionUnionType::getTypes(): array" => reflect_all(vm, union_members(&ty))?;
    "public ReflectionIntersectionType::getTypes(): array" =>
        reflect_all(vm, ty.classes.iter().flatten().map(|&name| of_classes(&[name])).collect())?;
}
