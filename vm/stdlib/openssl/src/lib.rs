//! The `openssl` extension: ciphers, digests, keys, certificates and TLS.
//!
//! The bindings panic on a NUL byte in a name and on a key of the wrong size, so those are checked here first. OpenSSL
//! is never given a path that the host has not granted, nor the chance to ask a terminal for a passphrase.

mod certificate;
mod cipher;
mod digest;
mod key;
mod signature;
#[allow(non_upper_case_globals, reason = "PHP spells its constants so")]
mod tls;

use hathi_files::report::fail;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::PathUse;
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use std::collections::VecDeque;

php_extension!("openssl");
php_ini!(fixed "openssl.cafile" = None);
php_ini!(fixed "openssl.capath" = None);

hathi_runtime::register!(
    CONSTANTS,
    ConstantGroup {
        module: module_path!(),
        constants: &[
            BuiltinConstant {
                name: "OPENSSL_VERSION_TEXT",
                value: || openssl::version::version().into(),
                deprecation: ""
            },
            BuiltinConstant {
                name: "OPENSSL_VERSION_NUMBER",
                value: || openssl::version::number().into(),
                deprecation: "",
            },
        ],
    }
);

const KEPT_ERRORS: usize = 15;

/// What `openssl_error_string()` has yet to give, oldest first.
#[derive(Default)]
struct Errors(VecDeque<String>);

fn describe(error: &openssl::error::Error) -> String {
    let (library, reason) = (error.library().unwrap_or_default(), error.reason().unwrap_or_default());
    format!("error:{:08X}:{library}::{reason}", error.code())
}

/// Keeps the errors of a failure for `openssl_error_string()`.
fn noted<T>(vm: &mut Vm, result: Result<T, ErrorStack>) -> Option<T> {
    let kept = &mut vm.local::<Errors>().0;
    kept.extend(result.as_ref().err().into_iter().flat_map(ErrorStack::errors).map(describe));
    kept.drain(..kept.len().saturating_sub(KEPT_ERRORS));
    result.ok()
}

#[php("openssl_error_string(): string|false")]
fn error_string(vm: &mut Vm) -> OrFalse<String> {
    OrFalse(vm.local::<Errors>().0.pop_front())
}

/// The bindings list no algorithms, but OpenSSL numbers them all.
fn every_nid() -> impl Iterator<Item = Nid> {
    (1..2000).map(Nid::from_raw)
}

/// The names of the algorithms that pass a test, in order and in lower case.
fn algorithm_names(has_aliases: bool, is_wanted: impl Fn(&str) -> bool) -> Array {
    let names =
        every_nid().flat_map(|nid| [nid.long_name(), nid.short_name()].into_iter().take(1 + usize::from(has_aliases)));
    let names = names.flatten().filter(|name| is_wanted(name)).map(str::to_lowercase);
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// A name as the bindings can take it.
fn name_of(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|name| !name.contains('\0'))
}

/// PEM text, given as it is or as a `file://` path.
fn pem_of(vm: &mut Vm, value: &Value) -> Res<Option<Str>> {
    if !matches!(value.tag(), Tag::Str | Tag::Object) {
        return Ok(None);
    }
    let text = vm.to_str(value)?;
    match text.strip_prefix(b"file://") {
        Some(path) if vm.granted_path(path, PathUse::Read).is_ok_and(|path| path.is_file()) => {
            Ok(vm.call_function("file_get_contents", [Value::from(&text)])?.into_str())
        }
        Some(_) => Ok(None),
        None => Ok(Some(text)),
    }
}

/// Gives a result through an argument by reference, and says whether there was one.
fn deliver(vm: &mut Vm, output: &Ref, result: Result<Vec<u8>, ErrorStack>) -> Res<bool> {
    noted(vm, result).map_or(Ok(false), |bytes| vm.assign_ref(output, Str::new(bytes)).map(|()| true))
}

/// Warns if what a function needs is missing.
fn required<T>(vm: &mut Vm, found: Option<T>, problem: &str) -> Res<Option<T>> {
    if found.is_none() { fail(vm, problem) } else { Ok(found) }
}
