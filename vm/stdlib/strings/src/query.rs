//! Query strings, and the nested variables that their names describe.

use crate::url::{rawurlencode, split_at_byte, urldecode, urlencode};
use hathi_runtime::number::{format_float, string_to_int};
use hathi_runtime::prelude::*;

php_constants! {
    PHP_QUERY_RFC1738: i64 = 1;
    PHP_QUERY_RFC3986: i64 = 2;
}

php_ini!("arg_separator.output" = Some("&"), |_, value| Ok(!value.is_empty()));
php_ini!("arg_separator.input" = Some("&"), |_, value| Ok(!value.is_empty()));
php_ini!("max_input_vars" = Some("1000"));
php_ini!("max_input_nesting_level" = Some("64"));

fn limit(vm: &Vm, setting: &str) -> usize {
    string_to_int(&vm.ini(setting).unwrap_or_default()) as usize
}

/// Adds a variable whose decoded name may have subscripts, as in `a[b][]`.
pub fn register_variable(vm: &mut Vm, variables: &mut Array, name: &[u8], value: Value) {
    let name = split_at_byte(name, 0).0;
    let name = &name[name.iter().take_while(|&&byte| byte == b' ').count()..];
    let (head, mut rest) = name.split_at(name.iter().position(|&byte| byte == b'[').unwrap_or(name.len()));
    let mut subscripts = Vec::new();
    while let Some((subscript, Some(after))) = rest.strip_prefix(b"[").map(|inside| split_at_byte(inside, b']')) {
        subscripts.push(Some(subscript).filter(|subscript| !matches!(subscript, [] | [b' ' | b'\t'..=b'\r'])));
        rest = after;
    }
    if head.is_empty() {
        return;
    }
    let head = Str::new(if subscripts.is_empty() { name } else { head });
    let head = crate::rewrite(&head, |byte| b" .[".contains(&byte), |out, _| out.push_byte(b'_'));
    if !subscripts.is_empty() && subscripts.len() > limit(vm, "max_input_nesting_level") {
        variables.remove(&head);
        return;
    }
    let mut slot = variables.slot(&head);
    for subscript in subscripts {
        if slot.as_array().is_none() {
            slot.replace(Array::new().into());
        }
        let Some(array) = slot.as_array_mut() else { return };
        slot = match (subscript, array.next_key()) {
            (Some(key), _) => array.slot(key),
            (None, Some(index)) => array.slot(index),
            (None, None) => return,
        };
    }
    slot.replace(value);
}

/// The variables of a query string or a form. Each byte of `separators` separates pairs.
pub fn parse(vm: &mut Vm, query: &[u8], separators: &[u8]) -> Res<Array> {
    let (mut variables, most) = (Array::new(), limit(vm, "max_input_vars"));
    for (index, pair) in query.split(|byte| separators.contains(byte)).filter(|pair| !pair.is_empty()).enumerate() {
        if index == most {
            vm.warn(format_args!(
                "Input variables exceeded {most}. To increase the limit change max_input_vars in php.ini."
            ))?;
            break;
        }
        let (name, value) = split_at_byte(pair, b'=');
        let value = urldecode(&Str::new(value.unwrap_or_default()));
        register_variable(vm, &mut variables, &urldecode(&Str::new(name)), value.into());
    }
    Ok(variables)
}

#[php("parse_str(string $string, &$result): void")]
fn parse_str(vm: &mut Vm, query: &[u8], result: &Ref) -> Res<()> {
    let separators = vm.ini("arg_separator.input").unwrap_or_default();
    let variables = parse(vm, split_at_byte(query, 0).0, &separators)?;
    vm.assign_ref(result, variables)
}

struct Builder<'a> {
    out: Str,
    separator: &'a [u8],
    numeric_prefix: &'a [u8],
    encode: fn(&Str) -> Str,
    /// The containers being written, which are skipped if they contain themselves.
    inside: smallvec::SmallVec<[u64; 8]>,
}

fn enum_case(value: &Value) -> Option<&Object> {
    value.as_object().filter(|object| object.class().is_a_builtin("unitenum"))
}

impl Builder<'_> {
    fn container(&mut self, vm: &mut Vm, container: &Value, name: Option<&[u8]>) -> Res<()> {
        if self.inside.contains(&container.raw().bits) {
            return Ok(());
        }
        vm.check_stack()?;
        let members = match container.as_object() {
            Some(object) => vm.visible_properties(object, Access::from_scope(vm.scope()))?,
            None => vm.to_array(container)?,
        };
        self.inside.push(container.raw().bits);
        for (key, value) in members.iter() {
            let encoded = (self.encode)(&key.to_str());
            let name = match (name, key) {
                (Some(outer), _) => Str::concat(&[outer, b"%5B", &encoded, b"%5D"]),
                (None, Key::Int(_)) => Str::concat(&[self.numeric_prefix, &encoded]),
                (None, Key::Str(_)) => encoded,
            };
            self.member(vm, &name, &value.owned())?;
        }
        self.inside.pop();
        vm.poll()
    }

    fn member(&mut self, vm: &mut Vm, name: &[u8], value: &Value) -> Res<()> {
        if let Some(case) = enum_case(value) {
            let unbacked = format_args!("Unbacked enum {} cannot be converted to a string", case.class());
            let value = Vm::enum_value(case).ok_or_else(|| vm.throw("ValueError", unbacked))?;
            return self.member(vm, name, value);
        }
        match value.view() {
            View::Array(_) | View::Object(_) => return self.container(vm, value, Some(name)),
            View::Null | View::Resource(_) => return Ok(()),
            _ if self.out.is_empty() => {}
            _ => self.out.push(self.separator),
        }
        self.out.push(name);
        self.out.push_byte(b'=');
        match value.view() {
            View::Bool(truth) => self.out.push_int(truth.into()),
            View::Int(int) => self.out.push_int(int),
            View::Float(float) => self.out.push(&(self.encode)(&format_float(float, vm.settings.precision))),
            _ => self.out.push_str(&(self.encode)(&vm.to_str(value)?)),
        }
        Ok(())
    }
}

#[php(
    "http_build_query(object|array $data, string $numeric_prefix = \"\", ?string $arg_separator = null, \
    int $encoding_type = PHP_QUERY_RFC1738): string"
)]
fn http_build_query(
    vm: &mut Vm,
    data: &Value,
    numeric_prefix: &[u8],
    separator: Option<&Str>,
    standard: i64,
) -> Res<Str> {
    if let Some(case) = enum_case(data) {
        return Err(vm.argument_error("TypeError", 1, format_args!("must not be an enum, {} given", case.class())));
    }
    let separator = &separator.cloned().or_else(|| vm.hot_setting("arg_separator.output")).unwrap_or_default();
    let encode = if standard == PHP_QUERY_RFC3986 { rawurlencode } else { urlencode };
    let mut builder =
        Builder { out: Str::with_capacity(96), separator, numeric_prefix, encode, inside: Default::default() };
    builder.container(vm, data, None)?;
    Ok(builder.out)
}
