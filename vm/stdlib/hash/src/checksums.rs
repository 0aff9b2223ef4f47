//! Hashes that are not cryptographic.

use crate::algorithms::Hasher;
use hathi_runtime::prelude::*;
use xxhash_rust::{xxh3, xxh32, xxh64};

macro_rules! hashers {
    ($($type:ty: $update:ident, $finish:ident;)*) => {$(
        impl Hasher for $type {
            fn update(&mut self, bytes: &[u8]) {
                <$type>::$update(self, bytes);
            }

            fn finish(&self) -> Vec<u8> {
                self.clone().$finish().to_be_bytes().into()
            }
        }
    )*};
}

hashers! {
    adler2::Adler32: write_slice, checksum;
    crc32fast::Hasher: update, finalize;
    xxh32::Xxh32: update, digest;
    xxh64::Xxh64: update, digest;
}

type CrcTable = crc::Crc<u32, crc::Table<16>>;

#[derive(Clone)]
pub struct Crc {
    digest: crc::Digest<'static, u32, crc::Table<16>>,
    spell: fn(u32) -> [u8; 4],
}

impl Crc {
    pub fn bzip2() -> Self {
        static TABLE: CrcTable = CrcTable::new(&crc::CRC_32_BZIP2);
        Self { digest: TABLE.digest(), spell: u32::to_le_bytes }
    }

    pub fn castagnoli() -> Self {
        static TABLE: CrcTable = CrcTable::new(&crc::CRC_32_ISCSI);
        Self { digest: TABLE.digest(), spell: u32::to_be_bytes }
    }
}

impl Hasher for Crc {
    fn update(&mut self, bytes: &[u8]) {
        self.digest.update(bytes);
    }

    fn finish(&self) -> Vec<u8> {
        (self.spell)(self.digest.clone().finalize()).into()
    }
}

#[derive(Clone)]
pub struct Fnv {
    /// The 32-bit hash is the low half.
    state: u64,
    size: usize,
    mixes_first: bool,
}

impl Fnv {
    pub fn new(size: usize, mixes_first: bool) -> Self {
        Self { state: if size == 4 { 0x811c_9dc5 } else { 0xcbf2_9ce4_8422_2325 }, size, mixes_first }
    }
}

impl Hasher for Fnv {
    fn update(&mut self, bytes: &[u8]) {
        let prime = if self.size == 4 { 0x0100_0193 } else { 0x0100_0000_01b3 };
        self.state = bytes.iter().map(|&byte| u64::from(byte)).fold(self.state, |state, byte| {
            if self.mixes_first { (state ^ byte).wrapping_mul(prime) } else { state.wrapping_mul(prime) ^ byte }
        });
    }

    fn finish(&self) -> Vec<u8> {
        self.state.to_be_bytes()[8 - self.size..].into()
    }
}

/// Bob Jenkins's one-at-a-time hash.
#[derive(Clone)]
pub struct OneAtATime(pub u32);

impl Hasher for OneAtATime {
    fn update(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let sum = self.0.wrapping_add(byte.into()).wrapping_mul(1025);
            self.0 = sum ^ sum >> 6;
        }
    }

    fn finish(&self) -> Vec<u8> {
        let sum = self.0.wrapping_mul(9);
        (sum ^ sum >> 11).wrapping_mul(32769).to_be_bytes().into()
    }
}

/// MurmurHash3, which keeps its input until the end.
#[derive(Clone)]
pub struct Murmur {
    input: Str,
    seed: u32,
    variant: fn(&[u8], u32) -> Vec<u8>,
}

impl Murmur {
    pub fn new(seed: u64, variant: fn(&[u8], u32) -> Vec<u8>) -> Self {
        Self { input: Str::default(), seed: seed as u32, variant }
    }
}

impl Hasher for Murmur {
    fn update(&mut self, bytes: &[u8]) {
        self.input.push(bytes);
    }

    fn finish(&self) -> Vec<u8> {
        (self.variant)(&self.input, self.seed)
    }
}

const READS_MEMORY: &str = "reading a slice cannot fail";

pub fn murmur3a(mut input: &[u8], seed: u32) -> Vec<u8> {
    murmur3::murmur3_32(&mut input, seed).expect(READS_MEMORY).to_be_bytes().into()
}

pub fn murmur3c(mut input: &[u8], seed: u32) -> Vec<u8> {
    let hash = murmur3::murmur3_x86_128(&mut input, seed).expect(READS_MEMORY);
    [0, 32, 64, 96].map(|shift| ((hash >> shift) as u32).to_be_bytes()).concat()
}

pub fn murmur3f(mut input: &[u8], seed: u32) -> Vec<u8> {
    murmur3::murmur3_x64_128(&mut input, seed).expect(READS_MEMORY).rotate_left(64).to_be_bytes().into()
}

#[derive(Clone)]
pub struct Xxh3 {
    state: xxh3::Xxh3,
    /// With a secret, and the input so far: the streaming form takes only one size of secret.
    secret: Option<(Str, Str)>,
    is_wide: bool,
}

impl Xxh3 {
    pub fn seeded(seed: u64, is_wide: bool) -> Self {
        Self { state: xxh3::Xxh3::with_seed(seed), secret: None, is_wide }
    }

    pub fn with_secret(vm: &mut Vm, name: &str, secret: &Value) -> Res<Self> {
        if secret.as_str().is_none() {
            let message = "Passing a secret of a type other than string is deprecated because it implicitly converts \
                           to a string, potentially hiding bugs";
            vm.complain(Level::Deprecated, message)?;
        }
        let mut secret = vm.to_str(secret)?;
        match secret.len() {
            length @ ..136 => {
                return Err(vm.error(format_args!("{name}: Secret length must be >= 136 bytes, {length} bytes passed")));
            }
            257.. => {
                vm.complain(Level::Warning, format_args!("{name}: Secret content exceeding 256 bytes discarded"))?
            }
            _ => {}
        }
        secret.truncate(256);
        Ok(Self { secret: Some((secret, Str::default())), ..Self::seeded(0, name == "xxh128") })
    }
}

impl Hasher for Xxh3 {
    fn update(&mut self, bytes: &[u8]) {
        match &mut self.secret {
            Some((_, input)) => input.push(bytes),
            None => self.state.update(bytes),
        }
    }

    fn finish(&self) -> Vec<u8> {
        match (&self.secret, self.is_wide) {
            (None, false) => self.state.digest().to_be_bytes().into(),
            (None, true) => self.state.digest128().to_be_bytes().into(),
            (Some((secret, input)), false) => xxh3::xxh3_64_with_secret(input, secret).to_be_bytes().into(),
            (Some((secret, input)), true) => xxh3::xxh3_128_with_secret(input, secret).to_be_bytes().into(),
        }
    }
}
