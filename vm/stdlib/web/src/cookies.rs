//! Reading and setting cookies.

use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;
use hathi_strings::query::register_variable;
use hathi_strings::url::{rawurldecode, rawurlencode, split_at_byte};
use std::time::{Duration, UNIX_EPOCH};

/// The end of the year 9999.
const LATEST_EXPIRY: i64 = 253_402_300_799;
const FORBIDDEN: &[u8] = b",; \t\r\n\x0b\x0c";
const FORBIDDEN_IN_WORDS: &str = r#"",", ";", " ", "\t", "\r", "\n", "\013", or "\014""#;

/// Of cookies with one name the first wins, since it is the most specific.
pub fn parse(vm: &mut Vm, header: &[u8]) -> Res<Array> {
    let (mut cookies, most) = (Array::new(), string_to_int(&vm.ini("max_input_vars").unwrap_or_default()));
    let pairs = header.split(|&byte| byte == b';').map(|pair| split_at_byte(pair.trim_ascii_start(), b'='));
    for (count, (name, value)) in (0..).zip(pairs.filter(|pair| !pair.0.is_empty())) {
        if count == most {
            let advice = "To increase the limit change max_input_vars in php.ini.";
            vm.warn(format_args!("Input variables exceeded {most}. {advice}"))?;
            break;
        }
        let key: Vec<_> = name.iter().map(|&byte| if b" .[".contains(&byte) { b'_' } else { byte }).collect();
        // Browsers guard these prefixes, so no other name may be turned into one.
        let is_forged =
            [&b"__Host-"[..], b"__Secure-"].iter().any(|prefix| key.starts_with(prefix) && !name.starts_with(prefix));
        let has_subscript = split_at_byte(name, b'[').1.is_some_and(|rest| rest.contains(&b']'));
        if !is_forged && (has_subscript || !cookies.contains(&key[..])) {
            register_variable(vm, &mut cookies, name, rawurldecode(&Str::new(value.unwrap_or_default())).into());
        }
    }
    Ok(cookies)
}

#[derive(Default)]
struct Attributes {
    expires: i64,
    path: Str,
    domain: Str,
    is_secure: bool,
    is_http_only: bool,
    same_site: Str,
    is_partitioned: bool,
}

fn refuse(vm: &mut Vm, call: &Call, problem: impl std::fmt::Display) -> Unwind {
    vm.throw("ValueError", format_args!("{}(): {problem}", call.function))
}

fn attributes_of(vm: &mut Vm, call: &Call) -> Res<Attributes> {
    let Some(options) = call.argument(2).as_array() else {
        let text = |index| call.argument(index).as_str().cloned().unwrap_or_default();
        let [is_secure, is_http_only] = [5, 6].map(|index| call.argument(index).is_truthy());
        let expires = call.argument(2).as_int().unwrap_or(0);
        return Ok(Attributes {
            expires,
            path: text(3),
            domain: text(4),
            is_secure,
            is_http_only,
            ..Default::default()
        });
    };
    if call.arguments.len() != 3 {
        let problem = "Expects exactly 3 arguments when argument #3 ($expires_or_options) is an array";
        return Err(vm.throw("ArgumentCountError", format_args!("{}(): {problem}", call.function)));
    }
    let mut attributes = Attributes::default();
    for (key, value) in options.iter() {
        let Key::Str(name) = key else { return Err(refuse(vm, call, "option array cannot have numeric keys")) };
        let value = value.owned();
        match name.to_lowercase().bytes() {
            b"expires" => attributes.expires = vm.to_int(&value)?,
            b"path" => attributes.path = vm.to_str(&value)?,
            b"domain" => attributes.domain = vm.to_str(&value)?,
            b"secure" => attributes.is_secure = value.is_truthy(),
            b"httponly" => attributes.is_http_only = value.is_truthy(),
            b"samesite" => attributes.same_site = vm.to_str(&value)?,
            b"partitioned" => attributes.is_partitioned = value.is_truthy(),
            _ => return Err(refuse(vm, call, format_args!("option \"{name}\" is invalid"))),
        }
    }
    Ok(attributes)
}

#[php(
    "setcookie(string $name, string $value = \"\", array|int $expires_or_options = 0, string $path = \"\", \
    string $domain = \"\", bool $secure = false, bool $httponly = false): bool"
)]
#[php(
    "setrawcookie(string $name, string $value = \"\", array|int $expires_or_options = 0, string $path = \"\", \
    string $domain = \"\", bool $secure = false, bool $httponly = false): bool"
)]
fn setcookie(vm: &mut Vm, call: &Call, name: &Str, value: &Str) -> Res<bool> {
    let Attributes { expires, path, domain, is_secure, is_http_only, same_site, is_partitioned } =
        attributes_of(vm, call)?;
    let value = if call.function.name.key == "setcookie" { rawurlencode(value) } else { value.clone() };
    let is_bad = |text: &[u8]| text.iter().any(|byte| FORBIDDEN.contains(byte));
    if name.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    if is_bad(name) || name.contains(&b'=') {
        return Err(vm.value_error(1, format_args!("cannot contain \"=\", {FORBIDDEN_IN_WORDS}")));
    }
    if is_bad(&value) {
        return Err(vm.value_error(2, format_args!("cannot contain {FORBIDDEN_IN_WORDS}")));
    }
    let texts = [("path", &path), ("domain", &domain), ("samesite", &same_site)];
    if let Some((option, _)) = texts.iter().find(|option| is_bad(option.1)) {
        return Err(refuse(vm, call, format_args!("\"{option}\" option cannot contain {FORBIDDEN_IN_WORDS}")));
    }
    if expires > LATEST_EXPIRY {
        return Err(refuse(vm, call, "\"expires\" option cannot have a year greater than 9999"));
    }
    if is_partitioned && !is_secure {
        return Err(refuse(vm, call, "\"partitioned\" option cannot be used without \"secure\" option"));
    }

    let (value, expires) = if value.is_empty() { (Str::new("deleted"), 1) } else { (value, expires) };
    let mut line = Str::concat(&[b"Set-Cookie: ", name, b"=", &value]);
    if let Ok(expires @ 1..) = u64::try_from(expires) {
        let date = httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(expires));
        let age = expires.saturating_sub(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        line.push(format!("; expires={date}; Max-Age={age}").as_bytes());
    }
    let parts = [
        ("; path=", Some(&path[..]).filter(|path| !path.is_empty())),
        ("; domain=", Some(&domain[..]).filter(|domain| !domain.is_empty())),
        ("; secure", is_secure.then_some(&[][..])),
        ("; HttpOnly", is_http_only.then_some(&[])),
        ("; SameSite=", Some(&same_site[..]).filter(|policy| !policy.is_empty())),
        ("; Partitioned", is_partitioned.then_some(&[])),
    ];
    for (label, text) in parts {
        text.into_iter().flat_map(|text| [label.as_bytes(), text]).for_each(|part| line.push(part));
    }
    crate::headers::add(vm, &line, false, 0)
}
