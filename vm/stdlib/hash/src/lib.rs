//! PHP's digests and password hashes.

mod algorithms;
mod checksums;
mod context;
mod files;
mod haval;
mod keyed;
mod sha;
mod snefru;
mod standard;
mod tiger;

use algorithms::{ALGORITHMS, Algorithm};
use hathi_runtime::prelude::*;

php_extension!("hash");

fn present(digest: &[u8], is_binary: bool) -> Str {
    if is_binary { Str::new(digest) } else { hathi_strings::encode::bin2hex(digest) }
}

#[php("hash(string $algo, string $data, bool $binary = false, array $options = []): string", pure)]
fn hash(vm: &mut Vm, name: &[u8], data: &[u8], is_binary: bool, options: &Array) -> Res<Str> {
    let mut hasher = Algorithm::named(vm, name)?.start_with(vm, options)?;
    hasher.update(data);
    Ok(present(&hasher.finish(), is_binary))
}

#[php("hash_algos(): array", pure)]
fn hash_algos() -> Array {
    ALGORITHMS.iter().map(|algorithm| algorithm.name).collect()
}

#[php("hash_hmac_algos(): array", pure)]
fn hash_hmac_algos() -> Array {
    ALGORITHMS.iter().filter(|algorithm| algorithm.is_cryptographic()).map(|algorithm| algorithm.name).collect()
}

/// Takes the same time wherever the two differ.
fn equal_in_constant_time(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && a.iter().zip(b).fold(0, |difference, (a, b)| std::hint::black_box(difference | a ^ b)) == 0
}

#[php(r"hash_equals(#[\SensitiveParameter] $known_string, #[\SensitiveParameter] $user_string): bool", pure)]
fn hash_equals(vm: &mut Vm, known: &Value, given: &Value) -> Res<bool> {
    match (known.as_str(), given.as_str()) {
        (Some(known), Some(given)) => Ok(equal_in_constant_time(known, given)),
        (None, _) => Err(vm.wrong_type(1, "string", known)),
        (_, None) => Err(vm.wrong_type(2, "string", given)),
    }
}
