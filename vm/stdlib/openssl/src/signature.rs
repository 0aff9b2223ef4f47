//! Signing, verifying and RSA encryption.

use crate::{deliver, digest, key, noted, required};
use hathi_files::report::fail;
use hathi_runtime::prelude::*;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::pkey_ctx::PkeyCtx;
use openssl::rsa::Padding;
use openssl::sign::{Signer, Verifier};

php_constants! {
    OPENSSL_PKCS1_PADDING: i64 = 1;
    OPENSSL_NO_PADDING: i64 = 3;
    OPENSSL_PKCS1_OAEP_PADDING: i64 = 4;
    OPENSSL_PKCS1_PSS_PADDING: i64 = 6;
}

fn padding_of(number: i64) -> Padding {
    Padding::from_raw(number.try_into().unwrap_or(-1))
}

/// Zero stands for no digest, as Edwards curves need.
fn digest_or_none(vm: &mut Vm, algorithm: &Value) -> Res<Option<Option<MessageDigest>>> {
    if algorithm.as_int() == Some(0) { Ok(Some(None)) } else { Ok(digest::argument(vm, algorithm)?.map(Some)) }
}

#[php(
    r"openssl_sign(string $data, &$signature, #[\SensitiveParameter] $private_key, string|int $algorithm = OPENSSL_ALGO_SHA1,
    int $padding = 0): bool"
)]
fn sign(vm: &mut Vm, data: &[u8], signature: &Ref, key: &Value, algorithm: &Value, padding: i64) -> Res<bool> {
    let key = key::private(vm, key, None)?;
    let Some(key) = required(vm, key, "Supplied key param cannot be coerced into a private key")? else {
        return Ok(false);
    };
    let Some(digest) = digest_or_none(vm, algorithm)? else { return Ok(false) };
    let signer = digest.map_or_else(|| Signer::new_without_digest(&key), |digest| Signer::new(digest, &key));
    let signed = signer.and_then(|mut signer| {
        (padding != 0).then(|| signer.set_rsa_padding(padding_of(padding))).transpose()?;
        signer.sign_oneshot_to_vec(data)
    });
    deliver(vm, signature, signed)
}

#[php(
    "openssl_verify(string $data, string $signature, $public_key, string|int $algorithm = OPENSSL_ALGO_SHA1, \
    int $padding = 0): int|false"
)]
fn verify(
    vm: &mut Vm,
    data: &[u8],
    signature: &[u8],
    key: &Value,
    algorithm: &Value,
    padding: i64,
) -> Res<OrFalse<i64>> {
    let Some(digest) = digest_or_none(vm, algorithm)? else { return Ok(OrFalse(None)) };
    let Some(key) = key::public(vm, key)? else {
        return fail(vm, "Supplied key param cannot be coerced into a public key").map(OrFalse);
    };
    let verifier = digest.map_or_else(|| Verifier::new_without_digest(&key), |digest| Verifier::new(digest, &key));
    let verdict = verifier.and_then(|mut verifier| {
        (padding != 0).then(|| verifier.set_rsa_padding(padding_of(padding))).transpose()?;
        verifier.verify_oneshot(signature, data)
    });
    Ok(OrFalse(Some(noted(vm, verdict).map_or(-1, i64::from))))
}

type Outcome<T> = Result<T, openssl::error::ErrorStack>;

/// One of the four raw RSA operations, whose arguments are all alike: the data, the output, the key, the padding and
/// perhaps the digest for OAEP.
fn transform<T>(
    vm: &mut Vm,
    call: &Call,
    (key, problem): (Option<PKey<T>>, &str),
    start: fn(&mut PkeyCtx<T>) -> Outcome<()>,
    run: impl Fn(&mut PkeyCtx<T>, &[u8], &mut [u8]) -> Outcome<usize>,
) -> Res<bool> {
    let Some(key) = required(vm, key, problem)? else { return Ok(false) };
    let (Some(data), Some(output), Some(padding)) =
        (call.argument(0).as_str(), call.argument(1).as_reference(), call.argument(3).as_int())
    else {
        return Ok(false);
    };
    let digest = match call.arguments.get(4).filter(|name| !name.is_null() && padding == OPENSSL_PKCS1_OAEP_PADDING) {
        Some(name) => match digest::argument(vm, name)? {
            None => return Ok(false),
            digest => digest.and_then(|digest| openssl::md::Md::from_nid(digest.type_())),
        },
        None => None,
    };
    let result = PkeyCtx::new(&key).and_then(|mut context| {
        start(&mut context)?;
        context.set_rsa_padding(padding_of(padding))?;
        digest.map(|digest| context.set_rsa_oaep_md(digest)).transpose()?;
        let mut out = vec![0; key.size()];
        run(&mut context, data, &mut out).map(|length| out[..length].to_vec())
    });
    deliver(vm, output, result)
}

const NOT_PUBLIC: &str = "key parameter is not a valid public key";

#[php(
    r"openssl_public_encrypt(#[\SensitiveParameter] string $data, &$encrypted_data, $public_key,
    int $padding = OPENSSL_PKCS1_PADDING, ?string $digest_algo = null): bool"
)]
fn public_encrypt(vm: &mut Vm, call: &Call) -> Res<bool> {
    let key = (key::public(vm, call.argument(2))?, NOT_PUBLIC);
    transform(vm, call, key, |it| it.encrypt_init(), |it, data, out| it.encrypt(data, Some(out)))
}

#[php(
    r"openssl_private_decrypt(string $data, #[\SensitiveParameter] &$decrypted_data, #[\SensitiveParameter] $private_key,
    int $padding = OPENSSL_PKCS1_PADDING, ?string $digest_algo = null): bool"
)]
fn private_decrypt(vm: &mut Vm, call: &Call) -> Res<bool> {
    let key = (key::private(vm, call.argument(2), None)?, "key parameter is not a valid private key");
    transform(vm, call, key, |it| it.decrypt_init(), |it, data, out| it.decrypt(data, Some(out)))
}

#[php(
    r"openssl_private_encrypt(#[\SensitiveParameter] string $data, &$encrypted_data, #[\SensitiveParameter] $private_key,
    int $padding = OPENSSL_PKCS1_PADDING): bool"
)]
fn private_encrypt(vm: &mut Vm, call: &Call) -> Res<bool> {
    let key = (key::private(vm, call.argument(2), None)?, "key param is not a valid private key");
    transform(vm, call, key, |it| it.sign_init(), |it, data, out| it.sign(data, Some(out)))
}

#[php(
    r"openssl_public_decrypt(string $data, #[\SensitiveParameter] &$decrypted_data, $public_key,
    int $padding = OPENSSL_PKCS1_PADDING): bool"
)]
fn public_decrypt(vm: &mut Vm, call: &Call) -> Res<bool> {
    let key = (key::public(vm, call.argument(2))?, NOT_PUBLIC);
    transform(vm, call, key, |it| it.verify_recover_init(), |it, data, out| it.verify_recover(data, Some(out)))
}
