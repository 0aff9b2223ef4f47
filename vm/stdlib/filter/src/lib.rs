//! PHP's validating and sanitizing filters.

mod apply;
mod constants;
mod network;
mod sanitize;
mod validate;

use apply::{Request, apply_all, filter_named, is_known};
use constants::*;
use hathi_runtime::prelude::*;

php_extension!("filter");

php_class!(r"class Filter\FilterException extends \Exception {}");
php_class!(r"class Filter\FilterFailedException extends \Filter\FilterException {}");

fn warn_unless_known(vm: &mut Vm, filter: i64) -> Res<bool> {
    if !is_known(filter) {
        vm.complain(Level::Warning, format_args!("Unknown filter with ID {filter}"))?;
    }
    Ok(is_known(filter))
}

/// The request's variables of one kind, if it has any.
fn input(vm: &mut Vm, source: i64) -> Res<Option<Array>> {
    let name = match source {
        INPUT_POST => "_POST",
        INPUT_GET => "_GET",
        INPUT_COOKIE => "_COOKIE",
        INPUT_ENV => "_ENV",
        INPUT_SERVER => "_SERVER",
        _ => return Err(vm.value_error(1, "must be an INPUT_* constant")),
    };
    Ok(hathi_web::original_input(vm, name).filter(|variables| !variables.is_empty()))
}

#[php("filter_has_var(int $input_type, string $var_name): bool")]
fn filter_has_var(vm: &mut Vm, source: i64, name: &Str) -> Res<bool> {
    Ok(input(vm, source)?.is_some_and(|variables| variables.contains(name)))
}

#[php("filter_input(int $type, string $var_name, int $filter = FILTER_DEFAULT, array|int $options = 0): mixed")]
fn filter_input(vm: &mut Vm, source: i64, name: &Str, filter: i64, options: &Value) -> Res {
    if !warn_unless_known(vm, filter)? {
        return Ok(false.into());
    }
    let (variables, request) = (input(vm, source)?, Request::new(vm, filter, options, FILTER_REQUIRE_SCALAR, 4)?);
    match variables.and_then(|variables| variables.get(name).map(Peek::owned)) {
        Some(value) => request.apply(vm, &value),
        None => request.missing(vm, name),
    }
}

#[php("filter_var(mixed $value, int $filter = FILTER_DEFAULT, array|int $options = 0): mixed", pure)]
fn filter_var(vm: &mut Vm, value: &Value, filter: i64, options: &Value) -> Res {
    if !warn_unless_known(vm, filter)? {
        return Ok(false.into());
    }
    Request::new(vm, filter, options, FILTER_REQUIRE_SCALAR, 3)?.apply(vm, value)
}

#[php("filter_input_array(int $type, array|int $options = FILTER_DEFAULT, bool $add_empty = true): array|false|null")]
fn filter_input_array(vm: &mut Vm, source: i64, definition: &Value, adds_missing: bool) -> Res {
    if !definition.as_int().map_or(Ok(true), |filter| warn_unless_known(vm, filter))? {
        return Ok(false.into());
    }
    input(vm, source)?.map_or(Ok(().into()), |variables| apply_all(vm, &variables, definition, adds_missing))
}

#[php("filter_var_array(array $array, array|int $options = FILTER_DEFAULT, bool $add_empty = true): array|false|null")]
fn filter_var_array(vm: &mut Vm, variables: &Array, definition: &Value, adds_missing: bool) -> Res {
    if !definition.as_int().map_or(Ok(true), |filter| warn_unless_known(vm, filter))? {
        return Ok(false.into());
    }
    apply_all(vm, variables, definition, adds_missing)
}

#[php("filter_list(): array", pure)]
fn filter_list() -> Array {
    apply::FILTERS.iter().map(|filter| filter.0).collect()
}

#[php("filter_id(string $name): int|false", pure)]
fn filter_id(name: &[u8]) -> OrFalse<i64> {
    OrFalse(filter_named(name))
}
