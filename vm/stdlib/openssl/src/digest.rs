//! Digests, derived keys and random bytes.

use crate::{algorithm_names, name_of, noted, required};
use hathi_runtime::prelude::*;
use openssl::hash::{MessageDigest, hash};

php_constants! {
    OPENSSL_ALGO_SHA1: i64 = 1;
    OPENSSL_ALGO_MD5: i64 = 2;
    OPENSSL_ALGO_MD4: i64 = 3;
    OPENSSL_ALGO_SHA224: i64 = 6;
    OPENSSL_ALGO_SHA256: i64 = 7;
    OPENSSL_ALGO_SHA384: i64 = 8;
    OPENSSL_ALGO_SHA512: i64 = 9;
    OPENSSL_ALGO_RMD160: i64 = 10;
}

pub fn find(name: &[u8]) -> Option<MessageDigest> {
    name_of(name).and_then(MessageDigest::from_name)
}

/// By its name or its constant. Warns if there is none.
pub fn argument(vm: &mut Vm, algorithm: &Value) -> Res<Option<MessageDigest>> {
    const NUMBERED: [&str; 11] =
        ["", "sha1", "md5", "md4", "", "", "sha224", "sha256", "sha384", "sha512", "ripemd160"];
    let numbered = algorithm.as_int().and_then(|number| NUMBERED.get(number as usize)).map(|name| name.as_bytes());
    required(vm, numbered.or(algorithm.as_str().map(Str::bytes)).and_then(find), "Unknown digest algorithm")
}

pub fn present(digest: &[u8], is_binary: bool) -> Str {
    if is_binary { Str::new(digest) } else { hathi_strings::encode::bin2hex(digest) }
}

#[php("openssl_get_md_methods(bool $aliases = false): array")]
fn get_md_methods(has_aliases: bool) -> Array {
    let is_own_name = |name: &str, digest: MessageDigest| digest.type_().long_name().is_ok_and(|own| own == name);
    algorithm_names(has_aliases, |name| find(name.as_bytes()).is_some_and(|it| has_aliases || is_own_name(name, it)))
}

#[php("openssl_digest(string $data, string $digest_algo, bool $binary = false): string|false")]
fn digest(vm: &mut Vm, data: &[u8], algorithm: &Value, is_binary: bool) -> Res<OrFalse<Str>> {
    let digest = argument(vm, algorithm)?.and_then(|algorithm| noted(vm, hash(algorithm, data)));
    Ok(OrFalse(digest.map(|digest| present(&digest, is_binary))))
}

/// The hash extension does the work, since its loop obeys the time limit.
#[php(
    r#"openssl_pbkdf2(#[\SensitiveParameter] string $password, string $salt, int $key_length, int $iterations,
    string $digest_algo = "sha1"): string|false"#
)]
fn pbkdf2(vm: &mut Vm, password: &Value, salt: &Value, length: i64, iterations: i64, algorithm: &Value) -> Res {
    if length <= 0 {
        return Err(vm.value_error(3, "must be greater than 0"));
    }
    let name = argument(vm, algorithm)?.and_then(|algorithm| algorithm.type_().long_name().ok());
    let Some(name) = name.filter(|_| iterations > 0) else { return Ok(Value::FALSE) };
    let name = name.replace("sha512-", "sha512/").into();
    vm.call_function(
        "hash_pbkdf2",
        [name, password.clone(), salt.clone(), iterations.into(), length.into(), Value::TRUE],
    )
}

#[php("openssl_random_pseudo_bytes(int $length, &$strong_result = null): string")]
fn random_pseudo_bytes(vm: &mut Vm, length: i64, is_strong: Option<&Ref>) -> Res {
    if length <= 0 {
        return Err(vm.value_error(1, "must be greater than 0"));
    }
    is_strong.map(|is_strong| vm.assign_ref(is_strong, true)).transpose()?;
    vm.call_function("random_bytes", [length.into()])
}
