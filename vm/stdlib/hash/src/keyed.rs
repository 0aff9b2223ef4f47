//! HMAC, and the key derivations built on it.

use crate::algorithms::{Algorithm, Hasher};
use crate::present;
use hathi_runtime::prelude::*;

pub struct Hmac {
    inner: Box<dyn Hasher>,
    outer: Box<dyn Hasher>,
}

impl Clone for Hmac {
    fn clone(&self) -> Self {
        Self { inner: self.inner.duplicate(), outer: self.outer.duplicate() }
    }
}

impl Hmac {
    pub fn new(algorithm: &Algorithm, key: &[u8]) -> Self {
        let started = |bytes: &[u8]| {
            let mut hasher = algorithm.start();
            hasher.update(bytes);
            hasher
        };
        let mut key = if key.len() > algorithm.block_size { started(key).finish() } else { key.to_vec() };
        key.resize(algorithm.block_size, 0);
        let [inner, outer] = [0x36, 0x5c].map(|pad| started(&key.iter().map(|byte| byte ^ pad).collect::<Vec<_>>()));
        Self { inner, outer }
    }

    fn sign(&self, parts: &[&[u8]]) -> Vec<u8> {
        let mut inner = self.inner.duplicate();
        parts.iter().for_each(|part| inner.update(part));
        self.wrap(&inner.finish())
    }

    fn wrap(&self, inner_digest: &[u8]) -> Vec<u8> {
        let mut outer = self.outer.duplicate();
        outer.update(inner_digest);
        outer.finish()
    }
}

impl Hasher for Hmac {
    fn update(&mut self, bytes: &[u8]) {
        self.inner.update(bytes);
    }

    fn finish(&self) -> Vec<u8> {
        self.wrap(&self.inner.finish())
    }
}

#[php(r"hash_hmac(string $algo, string $data, #[\SensitiveParameter] string $key, bool $binary = false): string", pure)]
fn hash_hmac(vm: &mut Vm, name: &[u8], data: &[u8], key: &[u8], is_binary: bool) -> Res<Str> {
    Ok(present(&Hmac::new(Algorithm::cryptographic(vm, name)?, key).sign(&[data]), is_binary))
}

#[php(
    r"hash_pbkdf2(string $algo, #[\SensitiveParameter] string $password, string $salt, int $iterations,
    int $length = 0, bool $binary = false, array $options = []): string"
)]
fn hash_pbkdf2(
    vm: &mut Vm,
    name: &[u8],
    password: &[u8],
    salt: &[u8],
    rounds: i64,
    length: i64,
    is_binary: bool,
) -> Res<Str> {
    let hmac = Hmac::new(Algorithm::cryptographic(vm, name)?, password);
    if rounds <= 0 {
        return Err(vm.value_error(4, "must be greater than 0"));
    }
    let length = usize::try_from(length).map_err(|_| vm.value_error(5, "must be greater than or equal to 0"))?;
    let mut key = hathi_strings::buffer(vm, length)?;
    for number in 1u32.. {
        let mut last = hmac.sign(&[salt, &number.to_be_bytes()]);
        let mut block = last.clone();
        for _ in 1..rounds {
            last = hmac.sign(&[&last]);
            block.iter_mut().zip(&last).for_each(|(sum, byte)| *sum ^= byte);
            vm.poll()?;
        }
        key.push(&present(&block, is_binary));
        if key.len() >= length {
            break;
        }
    }
    key.truncate(if length == 0 { key.len() } else { length });
    Ok(key)
}

#[php(
    r#"hash_hkdf(string $algo, #[\SensitiveParameter] string $key, int $length = 0, string $info = "",
    string $salt = ""): string"#
)]
fn hash_hkdf(vm: &mut Vm, name: &[u8], key: &[u8], length: i64, info: &[u8], salt: &[u8]) -> Res<Str> {
    let algorithm = Algorithm::cryptographic(vm, name)?;
    if key.is_empty() {
        return Err(vm.value_error(2, "must not be empty"));
    }
    let secret = Hmac::new(algorithm, salt).sign(&[key]);
    let (hmac, most) = (Hmac::new(algorithm, &secret), 255 * secret.len());
    let length = match usize::try_from(length) {
        Err(_) => return Err(vm.value_error(3, "must be greater than or equal to 0")),
        Ok(length) if length > most => {
            return Err(vm.value_error(3, format_args!("must be less than or equal to {most}")));
        }
        Ok(0) => secret.len(),
        Ok(length) => length,
    };
    let (mut out, mut block) = (Str::with_capacity(length), Vec::new());
    for number in 1..=length.div_ceil(secret.len()) as u8 {
        block = hmac.sign(&[&block, info, &[number]]);
        out.push(&block);
    }
    out.truncate(length);
    Ok(out)
}
