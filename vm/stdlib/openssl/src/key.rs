//! Public and private keys: making, reading, describing and exporting them.

use crate::{certificate, deliver, noted, pem_of, required};
use hathi_files::report::fail;
use hathi_runtime::prelude::*;
use openssl::bn::{BigNum, BigNumContext, BigNumRef};
use openssl::derive::Deriver;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::pkey::{Id, PKey, Private, Public};
use openssl::rsa::Rsa;

php_constants! {
    OPENSSL_KEYTYPE_RSA: i64 = 0;
    OPENSSL_KEYTYPE_DSA: i64 = 1;
    OPENSSL_KEYTYPE_DH: i64 = 2;
    OPENSSL_KEYTYPE_EC: i64 = 3;
    OPENSSL_KEYTYPE_X25519: i64 = 4;
    OPENSSL_KEYTYPE_ED25519: i64 = 5;
    OPENSSL_KEYTYPE_X448: i64 = 6;
    OPENSSL_KEYTYPE_ED448: i64 = 7;
}

/// By `OPENSSL_KEYTYPE_*`, with its entry in a key's details.
const TYPES: [(Id, &str); 8] = [
    (Id::RSA, "rsa"),
    (Id::DSA, "dsa"),
    (Id::DH, "dh"),
    (Id::EC, "ec"),
    (Id::X25519, "x25519"),
    (Id::ED25519, "ed25519"),
    (Id::X448, "x448"),
    (Id::ED448, "ed448"),
];

/// Making a key cannot be interrupted, and this size takes seconds.
const MOST_BITS: i64 = 8192;

php_class!(
    "final class OpenSSLAsymmetricKey {}",
    ClassHooks {
        refuses_new: Some("Cannot directly construct OpenSSLAsymmetricKey, use openssl_pkey_new() instead"),
        ..ClassHooks::OPAQUE
    }
);

struct Pair {
    public: PKey<Public>,
    private: Option<PKey<Private>>,
}

impl NativeState for Pair {}

fn object_of(vm: &mut Vm, pair: Option<Pair>) -> Res<OrFalse<Object>> {
    pair.map(|pair| vm.new_native("OpenSSLAsymmetricKey", pair)).transpose().map(OrFalse)
}

fn pair_of(vm: &mut Vm, private: PKey<Private>) -> Option<Pair> {
    let public = noted(vm, private.public_key_to_der().and_then(|der| PKey::public_key_from_der(&der)))?;
    Some(Pair { public, private: Some(private) })
}

/// Takes `[$key, $passphrase]` apart.
fn with_passphrase(vm: &mut Vm, value: &Value, passphrase: Option<&Str>) -> Res<(Value, Str)> {
    let Some(both) = value.as_array() else { return Ok((value.clone(), passphrase.cloned().unwrap_or_default())) };
    match (both.get(0).map(Peek::owned), both.get(1).map(Peek::owned)) {
        (Some(key), Some(passphrase)) => Ok((key, vm.to_str(&passphrase)?)),
        _ => Err(vm.throw("ValueError", "Key array must be of the form array(0 => key, 1 => phrase)")),
    }
}

pub fn private_from_pem(pem: &[u8], passphrase: &[u8]) -> Result<PKey<Private>, ErrorStack> {
    PKey::private_key_from_pem_callback(pem, |buffer| {
        let length = passphrase.len().min(buffer.len());
        buffer[..length].copy_from_slice(&passphrase[..length]);
        Ok(length)
    })
}

/// From an object, PEM text or a file.
pub fn private(vm: &mut Vm, value: &Value, passphrase: Option<&Str>) -> Res<Option<PKey<Private>>> {
    let (value, passphrase) = with_passphrase(vm, value, passphrase)?;
    if let Some(pair) = value.as_object().and_then(Object::native::<Pair>) {
        return required(vm, pair.private.clone(), "Supplied key param is a public key");
    }
    if certificate::of_object(&value).is_some() {
        return Ok(None);
    }
    Ok(pem_of(vm, &value)?.and_then(|pem| noted(vm, private_from_pem(&pem, &passphrase))))
}

/// From a key or a certificate, as an object, PEM text or a file.
pub fn public(vm: &mut Vm, value: &Value) -> Res<Option<PKey<Public>>> {
    let (value, _) = with_passphrase(vm, value, None)?;
    if let Some(pair) = value.as_object().and_then(Object::native::<Pair>) {
        let public = pair.private.is_none().then(|| pair.public.clone());
        return required(vm, public, "Don't know how to get public key from this private key");
    }
    if let Some(certificate) = certificate::of_value(vm, &value)? {
        return Ok(noted(vm, certificate.public_key()));
    }
    Ok(pem_of(vm, &value)?.and_then(|pem| noted(vm, PKey::public_key_from_pem_callback(&pem, |_| Ok(0)))))
}

#[php(r"openssl_pkey_get_private(#[\SensitiveParameter] $private_key, #[\SensitiveParameter] ?string $passphrase = null): OpenSSLAsymmetricKey|false")]
#[php(r"openssl_get_privatekey(#[\SensitiveParameter] $private_key, #[\SensitiveParameter] ?string $passphrase = null): OpenSSLAsymmetricKey|false")]
fn get_private(vm: &mut Vm, key: &Value, passphrase: Option<&Str>) -> Res<OrFalse<Object>> {
    let pair = private(vm, key, passphrase)?.and_then(|key| pair_of(vm, key));
    object_of(vm, pair)
}

#[php("openssl_pkey_get_public($public_key): OpenSSLAsymmetricKey|false")]
#[php("openssl_get_publickey($public_key): OpenSSLAsymmetricKey|false")]
fn get_public(vm: &mut Vm, key: &Value) -> Res<OrFalse<Object>> {
    let pair = public(vm, key)?.map(|public| Pair { public, private: None });
    object_of(vm, pair)
}

/// These have done nothing since keys and certificates became objects.
#[php(
    "#[Deprecated(since: '8.0', message: 'as OpenSSLAsymmetricKey objects are freed automatically')] openssl_pkey_free(OpenSSLAsymmetricKey $key): void"
)]
#[php(
    "#[Deprecated(since: '8.0', message: 'as OpenSSLAsymmetricKey objects are freed automatically')] openssl_free_key(OpenSSLAsymmetricKey $key): void"
)]
#[php(
    "#[Deprecated(since: '8.0', message: 'as OpenSSLCertificate objects are freed automatically')] openssl_x509_free(OpenSSLCertificate $certificate): void"
)]
fn free() {}

/// The named curves.
fn curves() -> impl Iterator<Item = (&'static str, EcGroup)> {
    crate::every_nid().filter_map(|nid| Some((nid.short_name().ok()?, EcGroup::from_curve_name(nid).ok()?)))
}

#[php("openssl_get_curve_names(): array|false")]
fn get_curve_names() -> Array {
    curves().map(|curve| curve.0).collect()
}

fn generate(vm: &mut Vm, options: &Array) -> Res<Option<PKey<Private>>> {
    let number = |name: &str| options.get(name).and_then(|value| value.as_int());
    if TYPES.iter().any(|(_, name)| options.contains(*name)) {
        return fail(vm, "Keys cannot be made from their parts");
    }
    let key =
        match (number("private_key_type").unwrap_or(OPENSSL_KEYTYPE_RSA), number("private_key_bits").unwrap_or(2048)) {
            (OPENSSL_KEYTYPE_RSA, bits @ ..384) => {
                return fail(vm, format_args!("Private key length must be at least 384 bits, configured to {bits}"));
            }
            (OPENSSL_KEYTYPE_RSA, bits @ ..=MOST_BITS) => Rsa::generate(bits as u32).and_then(PKey::from_rsa),
            (OPENSSL_KEYTYPE_RSA, bits) => {
                return fail(
                    vm,
                    format_args!("Private key length must be at most {MOST_BITS} bits, configured to {bits}"),
                );
            }
            (OPENSSL_KEYTYPE_EC, _) => {
                let Some(name) = options.get("curve_name").and_then(|name| name.owned().into_str()) else {
                    return fail(vm, "Missing configuration value: \"curve_name\" not set");
                };
                let Some((_, group)) = curves().find(|curve| curve.0.as_bytes() == name.bytes()) else {
                    return fail(vm, format_args!("Unknown elliptic curve (short) name {name}"));
                };
                EcKey::generate(&group).and_then(PKey::from_ec_key)
            }
            (OPENSSL_KEYTYPE_X25519, _) => PKey::generate_x25519(),
            (OPENSSL_KEYTYPE_ED25519, _) => PKey::generate_ed25519(),
            (OPENSSL_KEYTYPE_X448, _) => PKey::generate_x448(),
            (OPENSSL_KEYTYPE_ED448, _) => PKey::generate_ed448(),
            _ => return fail(vm, "Unsupported private key type"),
        };
    Ok(noted(vm, key))
}

#[php("openssl_pkey_new(?array $options = null): OpenSSLAsymmetricKey|false")]
fn new(vm: &mut Vm, options: Option<&Array>) -> Res<OrFalse<Object>> {
    let pair = generate(vm, options.unwrap_or(&Array::new()))?.and_then(|key| pair_of(vm, key));
    object_of(vm, pair)
}

#[php(
    r"openssl_pkey_export(#[\SensitiveParameter] $key, &$output, #[\SensitiveParameter] ?string $passphrase = null,
    ?array $options = null): bool"
)]
fn export(vm: &mut Vm, key: &Value, output: &Ref, passphrase: Option<&Str>, options: Option<&Array>) -> Res<bool> {
    let key = private(vm, key, passphrase)?;
    let Some(key) = required(vm, key, "Cannot get key from parameter 1")? else { return Ok(false) };
    let encrypts = options.and_then(|options| options.get("encrypt_key")).is_none_or(|it| it.as_bool() == Some(true));
    let pem = match passphrase.filter(|passphrase| encrypts && !passphrase.is_empty()) {
        Some(passphrase) => {
            hathi_files::report::check_path(vm, 3, passphrase)?;
            key.private_key_to_pem_pkcs8_passphrase(openssl::symm::Cipher::aes_256_cbc(), passphrase)
        }
        None => key.private_key_to_pem_pkcs8(),
    };
    deliver(vm, output, pem)
}

fn numbers<const N: usize>(parts: &mut Array, numbers: [(&str, Option<&BigNumRef>); N]) {
    for (name, number) in numbers {
        number.inspect(|number| parts.set(name, Str::new(number.to_vec())));
    }
}

/// The numbers that make up the key.
fn parts(Pair { public, private }: &Pair) -> Result<Array, ErrorStack> {
    let mut parts = Array::new();
    match public.id() {
        Id::RSA => {
            let (open, secret) = (public.rsa()?, private.as_ref().map(|key| key.rsa()).transpose()?);
            numbers(&mut parts, [("n", Some(open.n())), ("e", Some(open.e()))]);
            if let Some(key) = secret {
                numbers(&mut parts, [("d", Some(key.d())), ("p", key.p()), ("q", key.q())]);
                numbers(&mut parts, [("dmp1", key.dmp1()), ("dmq1", key.dmq1()), ("iqmp", key.iqmp())]);
            }
        }
        Id::EC => {
            let (open, secret) = (public.ec_key()?, private.as_ref().map(|key| key.ec_key()).transpose()?);
            if let Some(name) = open.group().curve_name().as_ref().map(Nid::short_name).transpose()? {
                parts.set("curve_name", name);
                parts.set("curve_oid", dotted(&openssl::asn1::Asn1Object::from_str(name)?));
            }
            let (mut x, mut y) = (BigNum::new()?, BigNum::new()?);
            open.public_key().affine_coordinates(open.group(), &mut x, &mut y, &mut *BigNumContext::new()?)?;
            numbers(
                &mut parts,
                [("x", Some(&x)), ("y", Some(&y)), ("d", secret.as_ref().map(|key| key.private_key()))],
            );
        }
        Id::X25519 | Id::ED25519 | Id::X448 | Id::ED448 => {
            if let Some(key) = private {
                parts.set("priv_key", Str::new(key.raw_private_key()?));
            }
            parts.set("pub_key", Str::new(public.raw_public_key()?));
        }
        _ => {}
    }
    Ok(parts)
}

/// An object identifier as numbers and dots. Each is in base 128, and the first two share one.
fn dotted(object: &openssl::asn1::Asn1Object) -> String {
    let arcs = object.as_slice().split_inclusive(|byte| byte & 0x80 == 0);
    let mut arcs = arcs.map(|digits| digits.iter().fold(0u64, |arc, digit| arc << 7 | u64::from(digit & 0x7f)));
    let first = arcs.next().unwrap_or(0);
    let root = (first / 40).min(2);
    arcs.fold(format!("{root}.{}", first - root * 40), |text, arc| format!("{text}.{arc}"))
}

#[php("openssl_pkey_get_details(OpenSSLAsymmetricKey $key): array|false")]
fn get_details(vm: &mut Vm, key: &Object) -> OrFalse<Array> {
    let details = |pair: &Pair| -> Result<Array, ErrorStack> {
        let pem = Str::new(pair.public.public_key_to_pem()?);
        let mut details = Array::from_pairs([("bits", Value::from(pair.public.bits())), ("key", pem.into())]);
        let kind = TYPES.iter().position(|kind| kind.0 == pair.public.id());
        if let Some(kind) = kind {
            details.set(TYPES[kind].1, parts(pair)?);
        }
        details.set("type", kind.map_or(-1, |kind| kind as i64));
        Ok(details)
    };
    OrFalse(key.native().and_then(|pair| noted(vm, details(pair))))
}

#[php(r"openssl_pkey_derive($public_key, #[\SensitiveParameter] $private_key): string|false")]
fn derive(vm: &mut Vm, theirs: &Value, ours: &Value) -> Res<OrFalse<Str>> {
    let Some((ours, theirs)) = private(vm, ours, None)?.zip(public(vm, theirs)?) else { return Ok(OrFalse(None)) };
    let secret =
        Deriver::new(&ours).and_then(|mut deriver| deriver.set_peer(&theirs).and_then(|()| deriver.derive_to_vec()));
    Ok(OrFalse(noted(vm, secret).map(Str::new)))
}
