//! The hashes that belong to the standard extension: common digests, `crypt()` and passwords.

use crate::{equal_in_constant_time, present};
use digest::Digest;
use hathi_runtime::prelude::*;

php_extension!("standard");

php_constants! {
    CRYPT_SALT_LENGTH: i64 = 123;
    CRYPT_STD_DES: i64 = 1;
    CRYPT_EXT_DES: i64 = 1;
    CRYPT_MD5: i64 = 1;
    CRYPT_BLOWFISH: i64 = 1;
    CRYPT_SHA256: i64 = 1;
    CRYPT_SHA512: i64 = 1;
    PASSWORD_DEFAULT: &str = "2y";
    PASSWORD_BCRYPT: &str = "2y";
    PASSWORD_BCRYPT_DEFAULT_COST: i64 = 12;
}

#[php("md5(string $string, bool $binary = false): string", pure)]
fn md5(data: &[u8], is_binary: bool) -> Str {
    present(&md5::Md5::digest(data), is_binary)
}

#[php("sha1(string $string, bool $binary = false): string", pure)]
fn sha1(data: &[u8], is_binary: bool) -> Str {
    present(&sha1::Sha1::digest(data), is_binary)
}

#[php("md5_file(string $filename, bool $binary = false): string|false")]
#[php("sha1_file(string $filename, bool $binary = false): string|false")]
fn digest_file(vm: &mut Vm, call: &Call, path: &[u8], is_binary: bool) -> Res<OrFalse<Str>> {
    let name: &[u8] = if call.function.name.key == "md5_file" { b"md5" } else { b"sha1" };
    let mut hasher = crate::algorithms::Algorithm::named(vm, name)?.start();
    crate::files::digest_of(vm, 1, path, &mut *hasher, is_binary)
}

#[php("crc32(string $string): int", pure)]
fn crc32(data: &[u8]) -> u32 {
    static TABLE: crc::Crc<u32, crc::Table<16>> = crc::Crc::<u32, crc::Table<16>>::new(&crc::CRC_32_ISO_HDLC);
    // The vectorised form pays off only on longer input.
    if data.len() < 128 { TABLE.checksum(data) } else { crc32fast::hash(data) }
}

fn try_crypt(password: &[u8], setting: &[u8]) -> Option<String> {
    let [password, setting] = [password, setting].map(|text| hathi_strings::url::split_at_byte(text, 0).0);
    let setting = str::from_utf8(setting).ok().filter(|setting| setting.is_ascii())?;
    if let Some(rounds) = setting.get(2..).and_then(|rest| rest.strip_prefix("$rounds=")?.split_once('$')) {
        rounds.0.parse().ok().filter(|rounds: &u32| (1000..=999_999_999).contains(rounds))?;
    }

    pwhash::unix::crypt(password, setting).ok()
}

#[php(r"crypt(#[\SensitiveParameter] string $string, string $salt): string")]
fn crypt(password: &[u8], setting: &[u8]) -> String {
    try_crypt(password, setting).unwrap_or_else(|| if setting.starts_with(b"*0") { "*1" } else { "*0" }.into())
}

/// Whether the argument names bcrypt, by its identifier or by an older number.
fn is_bcrypt(algorithm: &Value) -> bool {
    algorithm.is_null()
        || matches!(algorithm.as_int(), Some(0 | 1))
        || algorithm.as_str().is_some_and(|name| name.bytes() == b"2y")
}

fn wanted_cost(vm: &mut Vm, options: &Array) -> Res<i64> {
    options.get("cost").map_or(Ok(PASSWORD_BCRYPT_DEFAULT_COST), |cost| vm.to_int(&cost))
}

fn cost_of(hash: &[u8]) -> Option<i64> {
    hash.strip_prefix(b"$2y$").filter(|_| hash.len() == 60).map(|rest| hathi_runtime::number::string_to_int(&rest[..2]))
}

#[php(r"password_hash(#[\SensitiveParameter] string $password, string|int|null $algo, array $options = []): string")]
fn password_hash(vm: &mut Vm, password: &[u8], algorithm: &Value, options: &Array) -> Res<String> {
    if !is_bcrypt(algorithm) {
        return Err(vm.value_error(2, "must be a valid password hashing algorithm"));
    }
    if password.contains(&0) {
        return Err(vm.throw("ValueError", "Bcrypt password must not contain null character"));
    }
    let cost = wanted_cost(vm, options)?;
    if !(4..=31).contains(&cost) {
        return Err(vm.throw("ValueError", format_args!("Invalid bcrypt cost parameter specified: {cost}")));
    }
    if options.contains("salt") {
        let message = "The \"salt\" option has been ignored, since providing a custom salt is no longer supported";
        vm.complain(Level::Warning, message)?;
    }
    let mut salt = [0; 17];
    hathi_random::fill_securely(vm, &mut salt)?;
    let salt = hathi_strings::encode::base64_encode(vm, &salt)?.to_string().replace('+', ".");
    try_crypt(password, format!("$2y${cost:02}${}", &salt[..22]).as_bytes())
        .ok_or_else(|| vm.error("Password hashing failed for unknown reason"))
}

#[php(r"password_verify(#[\SensitiveParameter] string $password, string $hash): bool")]
fn password_verify(password: &[u8], hash: &[u8]) -> bool {
    try_crypt(password, hash).is_some_and(|again| equal_in_constant_time(again.as_bytes(), hash))
}

#[php("password_get_info(string $hash): array", pure)]
fn password_get_info(hash: &[u8]) -> Array {
    let cost = cost_of(hash);
    Array::from_pairs([
        ("algo", Value::from(cost.map(|_| PASSWORD_BCRYPT))),
        ("algoName", cost.map_or("unknown", |_| "bcrypt").into()),
        ("options", Array::from_pairs(cost.map(|cost| ("cost", cost))).into()),
    ])
}

#[php("password_needs_rehash(string $hash, string|int|null $algo, array $options = []): bool", pure)]
fn password_needs_rehash(vm: &mut Vm, hash: &[u8], algorithm: &Value, options: &Array) -> Res<bool> {
    if !is_bcrypt(algorithm) {
        return Ok(false);
    }
    Ok(cost_of(hash) != Some(wanted_cost(vm, options)?))
}

#[php("password_algos(): array", pure)]
fn password_algos() -> Array {
    Array::from_iter([PASSWORD_BCRYPT])
}
