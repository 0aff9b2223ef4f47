//! The methods of every enum. `Enum` is no class: each enum gets these under the signatures of its interfaces.

use crate::ops::{Coercion, TypeScope};
use crate::prelude::*;
use hathi_shared::{Initializer, Literal, Type, TypeMask};

php_class!("/*strict*/ interface UnitEnum { public static function cases(): array; }");
php_class!(
    "/*strict*/ interface BackedEnum extends UnitEnum {
        public static function from(int|string $value): static;
        public static function tryFrom(int|string $value): ?static;
    }"
);

#[php("public static Enum::cases(): array")]
fn cases(vm: &mut Vm, call: &Call) -> Res<Array> {
    Ok(vm.enum_cases(call.called_class())?.into_iter().collect())
}

fn backing_value(vm: &mut Vm, class: &Class, given: &Value) -> Res {
    let (ty, mut value) = (Type::of(class.decl.backing.unwrap_or(TypeMask::MIXED)), given.clone());
    let scope = TypeScope { scope: None, called: None };
    if ty.mask.has(value.tag()) || vm.coerce(&ty, &mut value, scope, Coercion::of(vm.caller_is_strict()))? {
        return Ok(value);
    }
    Err(vm.wrong_type(1, &ty.to_string(), given))
}

#[php("public static Enum::tryFrom(int|string $value): ?static")]
fn try_from(vm: &mut Vm, call: &Call, value: &Value) -> Res {
    let class = call.called_class();
    let value = backing_value(vm, class, value)?;
    for &constant in class.constants.values().filter(|constant| constant.decl.is_case) {
        let may_match = match &constant.decl.value {
            Some(Initializer::Literal(Literal::Int(int))) => value.as_int() == Some(*int),
            Some(Initializer::Literal(Literal::Str(name))) => value.as_str().is_some_and(|text| **text == **name),
            _ => true,
        };
        if may_match {
            let case = vm.constant_value(constant)?;
            if case
                .as_object()
                .and_then(Vm::enum_value)
                .is_some_and(|backing| backing.is_identical(&value) == Some(true))
            {
                return Ok(case);
            }
        }
    }
    vm.check_distinct_cases(class).map(|()| Value::NULL)
}

#[php("public static Enum::from(int|string $value): static")]
fn from(vm: &mut Vm, call: &Call, value: &Value) -> Res {
    let class = call.called_class();
    let value = backing_value(vm, class, value)?;
    let case = try_from(vm, call, &value)?;
    let shown = Key::of_value(&value).map(|key| value.as_str().map_or(key, Key::Str)).filter(|_| case.is_null());
    shown.map_or(Ok(case), |shown| {
        Err(vm.throw("ValueError", format_args!("{shown} is not a valid backing value for enum {class}")))
    })
}

/// The enums whose cases are known to differ, or are being checked.
#[derive(Default)]
struct Checked(foldhash::HashSet<usize>);

impl Vm {
    pub(crate) fn check_distinct_cases(&mut self, class: &'static Class) -> Res<()> {
        let address = crate::image::address(class);
        if class.decl.backing.is_none() || !self.local::<Checked>().0.insert(address) {
            return Ok(());
        }
        let mut names = Array::new();
        let mut cases = class.decl.constants.iter().filter(|constant| constant.is_case);
        let result =
            cases.try_for_each(|case| {
                let Some(value) = &case.value else { return Ok(()) };
                let value = self.evaluate(value, Some(class))?;
                match Key::of_value(&value).and_then(|key| names.slot(key).replace(case.name.into()).into_str()) {
                    Some(earlier) => Err(self
                        .error(format_args!("Duplicate value in enum {class} for cases {earlier} and {}", case.name))),
                    None => Ok(()),
                }
            });
        result.inspect_err(|_| _ = self.local::<Checked>().0.remove(&address))
    }
}
