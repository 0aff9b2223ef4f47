//! The encodings of a request's input and output.

use crate::convert::convert;
use crate::detect::guess;
use crate::encoding::{Enc, Encoding};
use crate::settings::{State, deprecate_setting, internal, list_setting, names_of, parse_list};
use hathi_runtime::prelude::*;
use hathi_strings::charset::general_name;
use hathi_strings::query::register_variable;
use hathi_strings::url::{split_at_byte, urldecode};

/// `Some(None)` is "pass".
fn find_output(name: &[u8]) -> Option<Option<Enc>> {
    if name == b"pass" { Some(None) } else { Encoding::find(name).map(Some) }
}

php_ini!("mbstring.encoding_translation" = Some("0"));
php_ini!("mbstring.http_output_conv_mimetypes" = Some(r"^(text/|application/xhtml\+xml)"));
php_ini!("mbstring.http_input" = None, |vm, value| {
    deprecate_setting(vm, "http_input", value)?;
    vm.local::<State>().inputs = if value == b"pass" { Some(Vec::new()) } else { list_setting(vm, value)?.flatten() };
    Ok(true)
});
php_ini!("mbstring.http_output" = None, |vm, value| {
    deprecate_setting(vm, "http_output", value)?;
    vm.local::<State>().output = find_output(value);
    Ok(value.is_empty() || find_output(value).is_some())
});

fn output(vm: &mut Vm) -> Option<Enc> {
    vm.local::<State>().output.unwrap_or_else(|| Encoding::find(&general_name(vm, "output_encoding")))
}

pub fn output_name(vm: &mut Vm) -> &'static str {
    output(vm).map_or("pass", |encoding| encoding.name)
}

fn inputs(vm: &mut Vm) -> Vec<Enc> {
    let general = general_name(vm, "input_encoding");
    vm.local::<State>().inputs.clone().or_else(|| parse_list(vm, &general).ok()).unwrap_or_default()
}

#[php("mb_http_output(?string $encoding = null): string|bool")]
fn mb_http_output(vm: &mut Vm, name: Option<&Str>) -> Res {
    let Some(name) = name else { return Ok(output_name(vm).into()) };
    if name.contains(&0) {
        return Err(vm.value_error(1, "must not contain any null bytes"));
    }
    let chosen = find_output(name).map_or_else(|| Encoding::named(vm, 1, name).map(Some), Ok)?;
    vm.local::<State>().output = Some(chosen);
    Ok(true.into())
}

#[php("mb_http_input(?string $type = null): array|string|false")]
fn mb_http_input(vm: &mut Vm, kind: Option<&[u8]>) -> Res {
    let list = inputs(vm);
    Ok(match kind.map(<[u8]>::to_ascii_uppercase).as_deref() {
        None => OrFalse(vm.local::<State>().identified_input.map(|encoding| encoding.name)).into(),
        // A request's variables are never translated, so no encoding was found for them.
        Some(b"G" | b"P" | b"C" | b"S") => false.into(),
        Some(b"I") => names_of(&list).into(),
        Some(b"L") if list.is_empty() => false.into(),
        Some(b"L") => list.iter().map(|encoding| encoding.name).collect::<Vec<_>>().join(",").into(),
        _ => return Err(vm.value_error(1, r#"must be one of "G", "P", "C", "S", "I", or "L""#)),
    })
}

#[php("mb_parse_str(string $string, &$result): bool")]
fn mb_parse_str(vm: &mut Vm, query: &[u8], result: &Ref) -> Res<bool> {
    vm.assign_ref(result, Array::new())?;
    let separators = vm.ini("arg_separator.input").unwrap_or_default();
    let pairs = split_at_byte(query, 0).0.split(|byte| separators.contains(byte)).filter(|pair| !pair.is_empty());
    let parts = pairs.map(|pair| split_at_byte(pair, b'=')).flat_map(|(name, value)| [name, value.unwrap_or_default()]);
    let parts: Vec<Str> = parts.map(|part| urldecode(&Str::new(part))).collect();
    let most = vm.ini("max_input_vars").map_or(i64::MAX, |most| hathi_runtime::number::string_to_int(&most));
    if (parts.len() / 2) as i64 > most {
        let advice = "To increase the limit change max_input_vars in php.ini.";
        return vm.complain(Level::Warning, format_args!("Input variables exceeded {most}. {advice}")).map(|()| false);
    }
    let (list, to, is_strict) = (inputs(vm), internal(vm), vm.local::<State>().is_detection_strict);
    let from = if list.len() > 1 { guess(&parts, &list, is_strict, true) } else { list.first().copied() };
    if from.is_none() && !list.is_empty() {
        vm.complain(Level::Warning, "Unable to detect encoding")?;
    }
    vm.local::<State>().identified_input = from;
    let mut variables = Array::new();
    for pair in parts.chunks(2) {
        let [name, value] =
            [0, 1].map(|at| from.map_or_else(|| pair[at].clone(), |from| convert(vm, &pair[at], from, to)));
        register_variable(vm, &mut variables, &name, value.into());
    }
    vm.assign_ref(result, variables).map(|()| !parts.is_empty())
}

#[derive(Default)]
struct Handler {
    is_converting: bool,
}

/// The type that the script has given its response, without parameters.
fn declared_type(vm: &mut Vm) -> Option<Str> {
    hathi_web::response_headers(vm).iter().find_map(|header| {
        let (name, value) = split_at_byte(header, b':');
        name.eq_ignore_ascii_case(b"content-type").then_some(Str::new(split_at_byte(value?, b';').0.trim_ascii()))
    })
}

#[php("mb_output_handler(string $string, int $status): string")]
fn mb_output_handler(vm: &mut Vm, text: &Str, status: i64) -> Res<Str> {
    const START: i64 = 1;
    let Some(to) = output(vm) else { return Ok(text.clone()) };
    if status & START != 0 {
        let pattern = vm.ini("mbstring.http_output_conv_mimetypes").unwrap_or_default();
        let mime_type = match declared_type(vm) {
            Some(declared) => crate::regex::is_found_in(pattern.trim_ascii(), &declared).then_some(declared),
            None => vm.ini("default_mimetype"),
        };
        vm.local::<Handler>().is_converting = mime_type.is_some();
        if let Some(mime_type) = mime_type.filter(|_| !to.mime_name.is_empty())
            && !vm.call_function("headers_sent", [])?.is_truthy()
        {
            vm.call_function("header", [format!("Content-Type: {mime_type}; charset={}", to.mime_name).into()])?;
        }
    }
    let from = internal(vm);
    Ok(if vm.local::<Handler>().is_converting { convert(vm, text, from, to) } else { text.clone() })
}
