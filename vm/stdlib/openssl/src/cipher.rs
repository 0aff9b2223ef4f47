//! Symmetric ciphers.

use crate::{algorithm_names, name_of, noted, required};
use hathi_files::report::fail;
use hathi_runtime::prelude::*;
use hathi_strings::encode::{base64_decode, to_base64};
use openssl::cipher::Cipher;
use openssl::cipher_ctx::{CipherCtx, CipherCtxFlags};
use openssl::error::ErrorStack;

php_constants! {
    OPENSSL_RAW_DATA: i64 = 1;
    OPENSSL_ZERO_PADDING: i64 = 2;
    OPENSSL_DONT_ZERO_PAD_KEY: i64 = 4;
}

const LONGEST_TAG: usize = 16;
/// OpenSSL counts in `int`.
const LONGEST_INPUT: usize = i32::MAX as usize - 64;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Plain,
    /// Authenticated, with the tag's length given at the end.
    Streamed,
    /// Authenticated, with the tag's length given before the key.
    Ocb,
    /// As [`Mode::Ocb`], and the text goes in one piece whose length comes first.
    Ccm,
}

fn find(name: &[u8]) -> Option<(Cipher, Mode)> {
    let cipher = Cipher::fetch(None, name_of(name)?, None).ok()?;
    let mode = match cipher.nid().long_name().ok()?.rsplit('-').next()? {
        "gcm" | "poly1305" => Mode::Streamed,
        "ocb" => Mode::Ocb,
        "ccm" => Mode::Ccm,
        _ => Mode::Plain,
    };
    Some((cipher, mode))
}

/// Warns if there is none.
fn argument(vm: &mut Vm, name: &[u8]) -> Res<Option<Cipher>> {
    required(vm, find(name).map(|found| found.0), "Unknown cipher algorithm")
}

#[php("openssl_get_cipher_methods(bool $aliases = false): array")]
fn get_cipher_methods(has_aliases: bool) -> Array {
    algorithm_names(has_aliases, |name| find(name.as_bytes()).is_some())
}

#[php("openssl_cipher_iv_length(string $cipher_algo): int|false")]
#[php("openssl_cipher_key_length(string $cipher_algo): int|false")]
fn length(vm: &mut Vm, call: &Call, name: &[u8]) -> Res<OrFalse<usize>> {
    if name.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    let is_of_key = call.function.name.key == "openssl_cipher_key_length";
    Ok(OrFalse(argument(vm, name)?.map(|cipher| if is_of_key { cipher.key_length() } else { cipher.iv_length() })))
}

enum Direction<'a> {
    Encrypt { tag_length: i64 },
    Decrypt { tag: &'a [u8] },
}

struct Job<'a> {
    name: &'a [u8],
    key: &'a [u8],
    options: i64,
    iv: &'a [u8],
    associated: &'a [u8],
    direction: Direction<'a>,
}

/// Cut, or padded with zeros.
fn fitted(bytes: &[u8], length: usize) -> Vec<u8> {
    bytes.iter().copied().chain(std::iter::repeat(0)).take(length).collect()
}

impl Job<'_> {
    fn is_encrypting(&self) -> bool {
        matches!(self.direction, Direction::Encrypt { .. })
    }

    /// Whether the IV will do. One of the wrong length is fitted, unless the mode takes any length.
    fn check_iv(&self, vm: &mut Vm, context: &mut CipherCtx, mode: Mode) -> Res<bool> {
        let (given, expected) = (self.iv.len(), context.iv_length());
        let problem = match given {
            _ if given == expected => return Ok(true),
            _ if mode != Mode::Plain => {
                let is_set = noted(vm, context.set_iv_length(given)).is_some();
                return if is_set { Ok(true) } else { fail(vm, "Setting of IV length for AEAD mode failed") };
            }
            0 if !self.is_encrypting() => return Ok(true),
            0 => "Using an empty Initialization Vector (iv) is potentially insecure and not recommended".into(),
            _ if given < expected => format!(
                "IV passed is only {given} bytes long, cipher expects an IV of precisely {expected} bytes, padding with \\0"
            ),
            _ => format!(
                "IV passed is {given} bytes long which is longer than the {expected} expected by selected cipher, truncating"
            ),
        };
        fail::<()>(vm, problem).map(|()| true)
    }

    fn check_tag(&self, vm: &mut Vm, context: &mut CipherCtx, mode: Mode) -> Res<bool> {
        let length = match self.direction {
            Direction::Encrypt { tag_length } => tag_length.clamp(0, LONGEST_TAG as i64 + 1) as usize,
            Direction::Decrypt { tag } => tag.len(),
        };
        let comes_first = mode == Mode::Ocb || mode == Mode::Ccm && self.is_encrypting();
        if comes_first && noted(vm, context.set_tag_length(length)).is_none() {
            return fail(vm, "Setting tag length for AEAD cipher failed");
        }
        match self.direction {
            // OpenSSL lets some ciphers finish without a tag, and so without any check.
            Direction::Decrypt { tag: [] } if mode != Mode::Plain => Ok(false),
            Direction::Decrypt { tag } if mode != Mode::Plain && noted(vm, context.set_tag(tag)).is_none() => {
                fail(vm, "Setting tag for AEAD cipher decryption failed")
            }
            _ => Ok(true),
        }
    }

    /// A cipher that is ready for the text.
    fn start(&self, vm: &mut Vm) -> Res<Option<(CipherCtx, Mode)>> {
        let Some((cipher, mode)) = required(vm, find(self.name), "Unknown cipher algorithm")? else { return Ok(None) };
        let Some(mut context) = noted(vm, CipherCtx::new()) else { return Ok(None) };
        let init = |context: &mut CipherCtx, cipher: Option<&Cipher>, key: Option<&[u8]>, iv: Option<&[u8]>| {
            let cipher = cipher.map(|cipher| &**cipher);
            if self.is_encrypting() {
                context.encrypt_init(cipher, key, iv)
            } else {
                context.decrypt_init(cipher, key, iv)
            }
        };
        context.set_flags(CipherCtxFlags::FLAG_WRAP_ALLOW);
        if noted(vm, init(&mut context, Some(&cipher), None, None)).is_none()
            || !self.check_iv(vm, &mut context, mode)?
            || !self.check_tag(vm, &mut context, mode)?
        {
            return Ok(None);
        }
        let is_short = self.key.len() < cipher.key_length();
        if self.key.len() > cipher.key_length() || is_short && self.options & OPENSSL_DONT_ZERO_PAD_KEY != 0 {
            let is_set = noted(vm, context.set_key_length(self.key.len())).is_some();
            if is_short && !is_set {
                return fail(vm, "Key length cannot be set for the cipher algorithm");
            }
        }
        // After a change of its length, the library may still report the old one.
        let iv = fitted(self.iv, self.iv.len().max(context.iv_length()));
        let key = fitted(self.key, context.key_length());
        let started = noted(vm, init(&mut context, None, Some(&key), Some(&iv)));
        context.set_padding(self.options & OPENSSL_ZERO_PADDING == 0);
        Ok(started.map(|()| (context, mode)))
    }

    /// The text that comes out, and the cipher, which has the tag.
    fn run(&self, vm: &mut Vm, text: &[u8]) -> Res<Option<(Vec<u8>, CipherCtx, Mode)>> {
        if [text, self.key, self.iv, self.associated].iter().any(|bytes| bytes.len() > LONGEST_INPUT) {
            return Err(vm.value_error(1, "is too long"));
        }
        vm.reserve(2 * text.len())?;
        let Some((mut context, mode)) = self.start(vm)? else { return Ok(None) };
        let mut out = Vec::new();
        let mut work = || -> Result<(), ErrorStack> {
            if mode == Mode::Ccm {
                context.set_data_len(text.len())?;
            }
            if mode != Mode::Plain && !self.associated.is_empty() {
                context.cipher_update(self.associated, None)?;
            }
            // Wrapping a key adds up to two blocks.
            out.resize(text.len() + 2 * context.block_size().max(LONGEST_TAG), 0);
            let written = context.cipher_update(text, Some(&mut out))?;
            out.truncate(written);
            if mode != Mode::Ccm || self.is_encrypting() {
                context.cipher_final_vec(&mut out)?;
            }
            Ok(())
        };
        Ok(noted(vm, work()).map(|()| (out, context, mode)))
    }
}

#[php(
    r#"openssl_encrypt(#[\SensitiveParameter] string $data, string $cipher_algo, #[\SensitiveParameter] string $passphrase,
    int $options = 0, string $iv = "", &$tag = null, string $aad = "", int $tag_length = 16): string|false"#
)]
#[allow(clippy::too_many_arguments, reason = "they are PHP's")]
fn encrypt(
    vm: &mut Vm,
    text: &[u8],
    name: &[u8],
    key: &[u8],
    options: i64,
    iv: &[u8],
    tag: Option<&Ref>,
    associated: &[u8],
    tag_length: i64,
) -> Res<OrFalse<Str>> {
    let job = Job { name, key, options, iv, associated, direction: Direction::Encrypt { tag_length } };
    let Some((out, context, mode)) = job.run(vm, text)? else { return Ok(OrFalse(None)) };
    match (mode, tag) {
        (Mode::Plain, None) => {}
        (Mode::Plain, Some(tag)) => vm.assign_ref(tag, Value::NULL)?,
        (_, None) => return fail(vm, "A tag should be provided when using AEAD mode").map(OrFalse),
        (_, Some(tag)) => {
            let mut bytes = vec![0; tag_length.clamp(0, LONGEST_TAG as i64 + 1) as usize];
            if noted(vm, context.tag(&mut bytes)).is_none() {
                return fail(vm, "Retrieving verification tag failed").map(OrFalse);
            }
            vm.assign_ref(tag, Str::new(bytes))?;
        }
    }
    Ok(OrFalse(Some(if options & OPENSSL_RAW_DATA == 0 { to_base64(&out) } else { Str::new(out) })))
}

#[php(
    r#"openssl_decrypt(string $data, string $cipher_algo, #[\SensitiveParameter] string $passphrase, int $options = 0,
    string $iv = "", ?string $tag = null, string $aad = ""): string|false"#
)]
#[allow(clippy::too_many_arguments, reason = "they are PHP's")]
fn decrypt(
    vm: &mut Vm,
    text: &Str,
    name: &[u8],
    key: &[u8],
    options: i64,
    iv: &[u8],
    tag: Option<&[u8]>,
    associated: &[u8],
) -> Res<OrFalse<Str>> {
    if name.is_empty() {
        return Err(vm.value_error(2, "must not be empty"));
    }
    let text = if options & OPENSSL_RAW_DATA == 0 { base64_decode(text, false).0 } else { Some(text.clone()) };
    let Some(text) = required(vm, text, "Failed to base64 decode the input")? else { return Ok(OrFalse(None)) };
    let job =
        Job { name, key, options, iv, associated, direction: Direction::Decrypt { tag: tag.unwrap_or_default() } };
    Ok(OrFalse(job.run(vm, &text)?.map(|done| Str::new(done.0))))
}
