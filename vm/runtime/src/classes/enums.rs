//! The methods of every enum. `Enum` is no class: each enum gets these under the signatures of its interfaces.

use crate::ops::{Coercion, TypeScope};
use crate::prelude::*;
use hathi_shared::{Type, TypeMask};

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

#[inline]
fn backing_value(vm: &mut Vm, class: &Class, given: &Value) -> Res {
    if class.decl.backing.is_none_or(|backing| backing.has(given.tag())) {
        return Ok(given.clone());
    }
    vm.before_effect()?;
    let (ty, mut value) = (Type::of(class.decl.backing.unwrap_or(TypeMask::MIXED)), given.clone());
    let scope = TypeScope { scope: None, called: None };
    if vm.coerce(&ty, &mut value, scope, Coercion::of(vm.caller_is_strict()))? {
        return Ok(value);
    }
    Err(vm.wrong_type(1, &ty.to_string(), given))
}

/// By enum, its cases under their backing values.
#[derive(Default)]
struct Cases(foldhash::HashMap<usize, Array>);

/// A backing value is a key as it is: `"1"` stays a string.
fn key_of(value: &Value) -> Option<Key<'_>> {
    value.as_int().map(Key::Int).or(value.as_str().map(Key::Str))
}

#[cold]
fn gather_cases(vm: &mut Vm, class: &'static Class) -> Res<Array> {
    vm.before_effect()?;
    vm.check_distinct_cases(class)?;
    let cases = vm.enum_cases(class)?;
    let table = Array::from_pairs(cases.iter().filter_map(|case| Some((key_of(Vm::enum_value(case)?)?, case))));
    vm.local::<Cases>().0.insert(crate::image::address(class), table.clone());
    Ok(table)
}

#[inline]
fn find_case(vm: &mut Vm, class: &'static Class, value: &Value) -> Res {
    let find = |cases: &Array| key_of(value).and_then(|key| cases.get(key)).into();
    let known = vm.local::<Cases>().0.get(&crate::image::address(class)).map(find);
    known.map_or_else(|| gather_cases(vm, class).map(|cases| find(&cases)), Ok)
}

#[php("public static Enum::tryFrom(int|string $value): ?static", pure)]
fn try_from(vm: &mut Vm, call: &Call, value: &Value) -> Res {
    backing_value(vm, call.called_class(), value).and_then(|value| find_case(vm, call.called_class(), &value))
}

#[php("public static Enum::from(int|string $value): static", pure)]
fn from(vm: &mut Vm, call: &Call, value: &Value) -> Res {
    let class = call.called_class();
    let value = backing_value(vm, class, value)?;
    let case = find_case(vm, class, &value)?;
    key_of(&value).filter(|_| case.is_null()).map_or(Ok(case), |shown| {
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
