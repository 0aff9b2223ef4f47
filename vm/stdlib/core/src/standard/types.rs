//! Asking for a value's type, and converting it.

use hathi_runtime::number;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::split_static;

#[php("gettype(mixed $value): string", pure)]
fn gettype(vm: &mut Vm, value: &Value) -> Str {
    vm.word(match value.view() {
        View::Null | View::Ref(_) => "NULL",
        View::Bool(_) => "boolean",
        View::Int(_) => "integer",
        View::Float(_) => "double",
        View::Str(_) => "string",
        View::Array(_) => "array",
        View::Object(_) => "object",
        View::Resource(resource) => resource.kind().map_or("resource (closed)", |_| "resource"),
    })
}

#[php("get_debug_type(mixed $value): string", pure)]
fn get_debug_type(value: &Value) -> Value {
    match value.view() {
        View::Resource(resource) => format!("resource ({})", resource.kind().unwrap_or("closed")).into(),
        View::Object(object) if !object.class().decl.is_anonymous => object.class().name.name.into(),
        _ => value.type_name().into(),
    }
}

#[php("settype(mixed &$var, string $type): bool")]
fn settype(vm: &mut Vm, variable: &Ref, name: &Str) -> Res<bool> {
    let value = variable.get();
    let converted: Value = match name.to_lowercase().bytes() {
        b"integer" | b"int" => vm.to_int(&value)?.into(),
        b"float" | b"double" => vm.to_float(&value)?.into(),
        b"string" => vm.to_str(&value)?.into(),
        b"array" => vm.to_array(&value)?.into(),
        b"object" => vm.to_object(&value)?.into(),
        b"bool" | b"boolean" => vm.to_bool(&value)?.into(),
        b"null" if value.as_float().is_some_and(f64::is_nan) => {
            vm.warn("unexpected NAN value was coerced to null")?.into()
        }
        b"null" => Value::NULL,
        b"resource" => return Err(vm.throw("ValueError", "Cannot convert to resource type")),
        _ => return Err(vm.value_error(2, "must be a valid type")),
    };
    vm.assign_ref(variable, converted).map(|()| true)
}

/// As C's `strtol`, which also takes `0b` and `0o` here.
fn parse_in_base(text: &[u8], base: i64) -> i64 {
    let text = &text[text.iter().take_while(|byte| matches!(byte, b' ' | 9..=13)).count()..];
    let digits = text.strip_prefix(b"-").or_else(|| text.strip_prefix(b"+")).unwrap_or(text);
    let (digits, base) = match (base, digits) {
        (0 | 16, [b'0', b'x' | b'X', rest @ ..]) => (rest, 16),
        (0 | 2, [b'0', b'b' | b'B', rest @ ..]) => (rest, 2),
        (0 | 8, [b'0', b'o' | b'O', rest @ ..]) | (0, [b'0', rest @ ..]) => (rest, 8),
        (0, _) => (digits, 10),
        (2..=36, _) => (digits, base),
        _ => return 0,
    };
    let sign = if text.starts_with(b"-") { -1 } else { 1 };
    let digits = digits.iter().map_while(|&byte| char::from(byte).to_digit(base as u32));
    digits.fold(0, |sum: i64, digit| sum.saturating_mul(base).saturating_add(sign * i64::from(digit)))
}

#[php("intval(mixed $value, int $base = 10): int", pure)]
fn intval(vm: &mut Vm, value: &Value, base: i64) -> Res<i64> {
    value.as_str().filter(|_| base != 10).map_or_else(|| vm.to_int(value), |text| Ok(parse_in_base(text, base)))
}

#[php("floatval(mixed $value): float", pure)]
#[php("doubleval(mixed $value): float", pure)]
fn floatval(vm: &mut Vm, value: &Value) -> Res<f64> {
    vm.to_float(value)
}

#[php("boolval(mixed $value): bool", pure)]
fn boolval(vm: &mut Vm, value: &Value) -> Res<bool> {
    vm.to_bool(value)
}

#[php("strval(mixed $value): string", pure)]
fn strval(vm: &mut Vm, value: &Value) -> Res<Str> {
    vm.to_str(value)
}

#[php("is_null(mixed $value): bool", pure)]
fn is_null(value: &Value) -> bool {
    value.is_null()
}

#[php("is_resource(mixed $value): bool", pure)]
fn is_resource(value: &Value) -> bool {
    value.as_resource().and_then(Resource::kind).is_some()
}

#[php("is_bool(mixed $value): bool", pure)]
fn is_bool(value: &Value) -> bool {
    value.as_bool().is_some()
}

#[php("is_int(mixed $value): bool", pure)]
#[php("is_integer(mixed $value): bool", pure)]
#[php("is_long(mixed $value): bool", pure)]
fn is_int(value: &Value) -> bool {
    value.tag() == Tag::Int
}

#[php("is_float(mixed $value): bool", pure)]
#[php("is_double(mixed $value): bool", pure)]
fn is_float(value: &Value) -> bool {
    value.tag() == Tag::Float
}

#[php("is_numeric(mixed $value): bool", pure)]
fn is_numeric(value: &Value) -> bool {
    value.as_str().map_or(value.as_number(), |text| number::parse(text)).is_some()
}

#[php("is_string(mixed $value): bool", pure)]
fn is_string(value: &Value) -> bool {
    value.tag() == Tag::Str
}

#[php("is_array(mixed $value): bool", pure)]
fn is_array(value: &Value) -> bool {
    value.tag() == Tag::Array
}

#[php("is_object(mixed $value): bool", pure)]
fn is_object(value: &Value) -> bool {
    value.tag() == Tag::Object
}

#[php("is_scalar(mixed $value): bool", pure)]
fn is_scalar(value: &Value) -> bool {
    hathi_runtime::shared::TypeMask::SCALAR.has(value.tag())
}

#[php("is_iterable(mixed $value): bool", pure)]
fn is_iterable(value: &Value) -> bool {
    value.is_iterable()
}

#[php("is_countable(mixed $value): bool", pure)]
fn is_countable(value: &Value) -> bool {
    is_array(value) || value.class().is_some_and(|class| class.is_a_builtin("countable"))
}

#[php("is_callable(mixed $value, bool $syntax_only = false, &$callable_name = null): bool", pure)]
fn is_callable(vm: &mut Vm, value: &Value, syntax_only: bool, name: Option<&Ref>) -> Res<bool> {
    let is_callable = match value.view() {
        View::Str(_) if syntax_only => true,
        View::Array(pair) if syntax_only => {
            let tag = |index: i64| pair.get(index).map(|member| member.tag());
            pair.len() == 2 && matches!((tag(0), tag(1)), (Some(Tag::Str | Tag::Object), Some(Tag::Str)))
        }
        View::Object(object) => object.closure_function().or(object.class().magic.invoke).is_some(),
        View::Str(name) if split_static(name).is_none() => vm.function_named(name).is_some(),
        View::Array(pair) if pair.len() != 2 => false,
        View::Str(_) | View::Array(_) => vm.resolve_callable(value)?.is_ok(),
        _ => false,
    };
    if let Some(name) = name {
        let text = if value.as_float().is_some() { vm.to_str(value)? } else { Callable::name_of(value) };
        vm.assign_ref(name, text)?;
    }
    Ok(is_callable)
}
