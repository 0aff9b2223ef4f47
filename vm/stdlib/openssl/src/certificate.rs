//! Reading and checking X.509 certificates.

use crate::{deliver, digest, key, noted, pem_of, required};
use hathi_runtime::prelude::*;
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::error::ErrorStack;
use openssl::x509::{X509, X509NameRef};

php_class!(
    "final class OpenSSLCertificate {}",
    ClassHooks {
        refuses_new: Some("Cannot directly construct OpenSSLCertificate, use openssl_x509_read() instead"),
        ..ClassHooks::OPAQUE
    }
);

struct Certificate(X509);

impl NativeState for Certificate {}

pub fn to_object(vm: &mut Vm, certificate: X509) -> Res<Object> {
    vm.new_native("OpenSSLCertificate", Certificate(certificate))
}

pub fn of_object(value: &Value) -> Option<X509> {
    Some(value.as_object()?.native::<Certificate>()?.0.clone())
}

/// From an object, PEM text or a file. Of several, it is the first.
pub fn of_value(vm: &mut Vm, value: &Value) -> Res<Option<X509>> {
    if let Some(certificate) = of_object(value) {
        return Ok(Some(certificate));
    }
    // OpenSSL would ask the terminal for the passphrase of a block that says it is encrypted.
    let is_safe = |pem: &Str| {
        !String::from_utf8_lossy(pem)
            .split("CERTIFICATE-----")
            .skip(1)
            .any(|rest| rest.trim_start().starts_with("Proc-Type"))
    };
    let pem = pem_of(vm, value)?.filter(|pem| pem.len() <= i32::MAX as usize && is_safe(pem));
    Ok(pem.and_then(|pem| noted(vm, X509::from_pem(&pem))))
}

fn argument(vm: &mut Vm, value: &Value) -> Res<Option<X509>> {
    let certificate = of_value(vm, value)?;
    required(vm, certificate, "X.509 Certificate cannot be retrieved")
}

#[php("openssl_x509_read(OpenSSLCertificate|string $certificate): OpenSSLCertificate|false")]
fn read(vm: &mut Vm, certificate: &Value) -> Res<OrFalse<Object>> {
    argument(vm, certificate)?.map(|certificate| to_object(vm, certificate)).transpose().map(OrFalse)
}

#[php("openssl_x509_export(OpenSSLCertificate|string $certificate, &$output, bool $no_text = true): bool")]
fn export(vm: &mut Vm, certificate: &Value, output: &Ref, has_no_text: bool) -> Res<bool> {
    let Some(certificate) = argument(vm, certificate)? else { return Ok(false) };
    let text = if has_no_text { Ok(Vec::new()) } else { certificate.to_text() };
    deliver(vm, output, text.and_then(|text| Ok([text, certificate.to_pem()?].concat())))
}

#[php(r#"openssl_x509_fingerprint(OpenSSLCertificate|string $certificate, string $digest_algo = "sha1", bool $binary = false): string|false"#)]
fn fingerprint(vm: &mut Vm, certificate: &Value, algorithm: &Value, is_binary: bool) -> Res<OrFalse<Str>> {
    let Some(certificate) = argument(vm, certificate)? else { return Ok(OrFalse(None)) };
    let digest = digest::argument(vm, algorithm)?.and_then(|algorithm| noted(vm, certificate.digest(algorithm)));
    Ok(OrFalse(digest.map(|digest| digest::present(&digest, is_binary))))
}

#[php(r"openssl_x509_check_private_key(OpenSSLCertificate|string $certificate, #[\SensitiveParameter] $private_key): bool")]
fn check_private_key(vm: &mut Vm, certificate: &Value, key: &Value) -> Res<bool> {
    let public = of_value(vm, certificate)?.and_then(|certificate| noted(vm, certificate.public_key()));
    Ok(public.zip(key::private(vm, key, None)?).is_some_and(|(public, private)| public.public_eq(&private)))
}

#[php("openssl_x509_verify(OpenSSLCertificate|string $certificate, $public_key): int")]
fn verify(vm: &mut Vm, certificate: &Value, key: &Value) -> Res<i64> {
    let both = of_value(vm, certificate)?.zip(key::public(vm, key)?);
    Ok(both.and_then(|(certificate, key)| noted(vm, certificate.verify(&key))).map_or(-1, i64::from))
}

/// Each part of a name, by its short or its long label.
fn name_parts(name: &X509NameRef, is_short: bool) -> Result<Vec<(&'static str, Str)>, ErrorStack> {
    let label = |nid: openssl::nid::Nid| if is_short { nid.short_name() } else { nid.long_name() };
    name.entries().map(|entry| Ok((label(entry.object().nid())?, Str::new(entry.data().to_string()?)))).collect()
}

/// A label that repeats has a list of values.
fn name_table(name: &X509NameRef, is_short: bool) -> Result<Array, ErrorStack> {
    let (parts, mut table) = (name_parts(name, is_short)?, Array::new());
    for (label, value) in &parts {
        let all: Array = parts.iter().filter(|part| part.0 == *label).map(|part| &part.1).collect();
        table.set(*label, if all.len() == 1 { Value::from(value) } else { all.into() });
    }
    Ok(table)
}

fn timestamp(time: &Asn1TimeRef) -> Result<i64, ErrorStack> {
    Asn1Time::from_unix(0)?.diff(time).map(|since| i64::from(since.days) * 86_400 + i64::from(since.secs))
}

/// The bindings give extensions only in the text of the whole certificate: a heading at one depth, and its lines below.
fn extensions(certificate: &X509) -> Result<Array, ErrorStack> {
    const HEADING: &str = "            ";
    let text = String::from_utf8_lossy(&certificate.to_text()?).into_owned();
    let section = text.lines().skip_while(|line| line.trim() != "X509v3 extensions:").skip(1);
    let mut found: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in section.filter(|line| !line.is_empty()).map_while(|line| line.strip_prefix(HEADING)) {
        match (line.strip_prefix("    "), found.last_mut()) {
            (Some(line), Some((_, lines))) => lines.push(line),
            _ => found.push((line.rsplit_once(':').map_or(line, |heading| heading.0), Vec::new())),
        }
    }
    let short = |long| openssl::asn1::Asn1Object::from_str(long).and_then(|object| object.nid().short_name()).ok();
    let label = |long| short(long).filter(|short| *short != "UNDEF").unwrap_or(long);
    Ok(Array::from_pairs(found.iter().map(|(long, lines)| (label(*long), lines.join("\n")))))
}

#[php("openssl_x509_parse(OpenSSLCertificate|string $certificate, bool $short_names = true): array|false")]
fn parse(vm: &mut Vm, certificate: &Value, is_short: bool) -> Res<OrFalse<Array>> {
    let Some(certificate) = of_value(vm, certificate)? else { return Ok(OrFalse(None)) };
    let times = [certificate.not_before(), certificate.not_after()].map(|time| noted(vm, timestamp(time)));
    let [Some(from), Some(to)] = times else { return Ok(OrFalse(None)) };
    // X.509 writes the century only from 2050 on.
    const YEAR_2050: i64 = 2_524_608_000;
    let mut written = |time: i64| {
        vm.call_function("gmdate", [if time < YEAR_2050 { r"ymdHis\Z" } else { r"YmdHis\Z" }.into(), time.into()])
    };
    let (written_from, written_to) = (written(from)?, written(to)?);
    let describe = || -> Result<Array, ErrorStack> {
        let (subject, serial) = (certificate.subject_name(), certificate.serial_number().to_bn()?);
        let path: String =
            name_parts(subject, true)?.iter().map(|(label, value)| format!("/{label}={value}")).collect();
        let (hex, signature) = (serial.to_hex_str()?.to_string(), certificate.signature_algorithm().object().nid());
        Ok(Array::from_pairs([
            ("name", Value::from(path)),
            ("subject", name_table(subject, is_short)?.into()),
            ("hash", format!("{:08x}", certificate.subject_name_hash()).into()),
            ("issuer", name_table(certificate.issuer_name(), is_short)?.into()),
            ("version", certificate.version().into()),
            (
                "serialNumber",
                if serial.num_bits() < 128 { serial.to_dec_str()?.to_string() } else { format!("0x{hex}") }.into(),
            ),
            ("serialNumberHex", hex.into()),
            ("validFrom", written_from),
            ("validTo", written_to),
            ("validFrom_time_t", from.into()),
            ("validTo_time_t", to.into()),
            ("signatureTypeSN", signature.short_name()?.into()),
            ("signatureTypeLN", signature.long_name()?.into()),
            ("signatureTypeNID", signature.as_raw().into()),
            ("extensions", extensions(&certificate)?.into()),
        ]))
    };
    Ok(OrFalse(noted(vm, describe())))
}
