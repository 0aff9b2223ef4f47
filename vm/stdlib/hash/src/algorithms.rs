//! The table of algorithms.

use crate::checksums::*;
use crate::haval::Haval;
use crate::sha::*;
use crate::snefru::Snefru;
use digest::Digest;
use hathi_runtime::prelude::*;

/// A digest under way.
pub trait Hasher: Duplicate {
    fn update(&mut self, bytes: &[u8]);

    fn finish(&self) -> Vec<u8>;

    /// Its state as PHP serializes it, if that is supported.
    fn save(&self) -> Option<Array> {
        None
    }

    /// An error is PHP's code for what is wrong with the state.
    fn load(&mut self, _saved: &Array) -> Result<(), i64> {
        Err(-1)
    }
}

pub trait Duplicate {
    fn duplicate(&self) -> Box<dyn Hasher>;
}

impl<T: Hasher + Clone + 'static> Duplicate for T {
    fn duplicate(&self) -> Box<dyn Hasher> {
        Box::new(self.clone())
    }
}

/// A digest of which the first `LENGTH` bytes are kept.
#[derive(Clone)]
struct Cut<D, const LENGTH: usize>(D);

impl<D: Digest + Clone + 'static, const LENGTH: usize> Hasher for Cut<D, LENGTH> {
    fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> Vec<u8> {
        self.0.clone().finalize()[..LENGTH].to_vec()
    }
}

pub struct Algorithm {
    pub name: &'static str,
    /// Zero if it is not cryptographic.
    pub block_size: usize,
    /// Takes a seed, which most algorithms ignore.
    start: fn(u64) -> Box<dyn Hasher>,
}

const fn digest<D: Digest + Clone + 'static, const LENGTH: usize>(name: &'static str, block_size: usize) -> Algorithm {
    Algorithm { name, block_size, start: |_| Box::new(Cut::<D, LENGTH>(D::new())) }
}

const fn checksum(name: &'static str, start: fn(u64) -> Box<dyn Hasher>) -> Algorithm {
    Algorithm { name, block_size: 0, start }
}

const fn haval<const BITS: u32, const PASSES: usize>(name: &'static str) -> Algorithm {
    Algorithm { name, block_size: 128, start: |_| Box::new(Haval::new(BITS, PASSES)) }
}

const fn tiger<const SIZE: usize, const PASSES: usize>(name: &'static str) -> Algorithm {
    Algorithm { name, block_size: 64, start: |_| Box::new(crate::tiger::Tiger::new(SIZE, PASSES)) }
}

pub static ALGORITHMS: &[Algorithm] = &[
    digest::<md2::Md2, 16>("md2", 16),
    digest::<md4::Md4, 16>("md4", 64),
    digest::<md5::Md5, 16>("md5", 64),
    Algorithm { name: "sha1", block_size: 64, start: |_| Sha1::start(SHA1, 20) },
    Algorithm { name: "sha224", block_size: 64, start: |_| Sha256::start(SHA224, 28) },
    Algorithm { name: "sha256", block_size: 64, start: |_| Sha256::start(SHA256, 32) },
    Algorithm { name: "sha384", block_size: 128, start: |_| Sha512::start(SHA384, 48) },
    Algorithm { name: "sha512/224", block_size: 128, start: |_| Sha512::start(SHA512_224, 28) },
    Algorithm { name: "sha512/256", block_size: 128, start: |_| Sha512::start(SHA512_256, 32) },
    Algorithm { name: "sha512", block_size: 128, start: |_| Sha512::start(SHA512, 64) },
    digest::<sha3::Sha3_224, 28>("sha3-224", 144),
    digest::<sha3::Sha3_256, 32>("sha3-256", 136),
    digest::<sha3::Sha3_384, 48>("sha3-384", 104),
    digest::<sha3::Sha3_512, 64>("sha3-512", 72),
    digest::<ripemd::Ripemd128, 16>("ripemd128", 64),
    digest::<ripemd::Ripemd160, 20>("ripemd160", 64),
    digest::<ripemd::Ripemd256, 32>("ripemd256", 64),
    digest::<ripemd::Ripemd320, 40>("ripemd320", 64),
    digest::<whirlpool::Whirlpool, 64>("whirlpool", 64),
    tiger::<16, 3>("tiger128,3"),
    tiger::<20, 3>("tiger160,3"),
    tiger::<24, 3>("tiger192,3"),
    tiger::<16, 4>("tiger128,4"),
    tiger::<20, 4>("tiger160,4"),
    tiger::<24, 4>("tiger192,4"),
    Algorithm { name: "snefru", block_size: 32, start: |_| Box::new(Snefru::default()) },
    Algorithm { name: "snefru256", block_size: 32, start: |_| Box::new(Snefru::default()) },
    digest::<gost94::Gost94Test, 32>("gost", 32),
    digest::<gost94::Gost94CryptoPro, 32>("gost-crypto", 32),
    checksum("adler32", |_| Box::new(adler2::Adler32::new())),
    checksum("crc32", |_| Box::new(Crc::bzip2())),
    checksum("crc32b", |_| Box::new(crc32fast::Hasher::new())),
    checksum("crc32c", |_| Box::new(Crc::castagnoli())),
    checksum("fnv132", |_| Box::new(Fnv::new(4, false))),
    checksum("fnv1a32", |_| Box::new(Fnv::new(4, true))),
    checksum("fnv164", |_| Box::new(Fnv::new(8, false))),
    checksum("fnv1a64", |_| Box::new(Fnv::new(8, true))),
    checksum("joaat", |_| Box::new(OneAtATime(0))),
    checksum("murmur3a", |seed| Box::new(Murmur::new(seed, murmur3a))),
    checksum("murmur3c", |seed| Box::new(Murmur::new(seed, murmur3c))),
    checksum("murmur3f", |seed| Box::new(Murmur::new(seed, murmur3f))),
    checksum("xxh32", |seed| Box::new(xxhash_rust::xxh32::Xxh32::new(seed as u32))),
    checksum("xxh64", |seed| Box::new(xxhash_rust::xxh64::Xxh64::new(seed))),
    checksum("xxh3", |seed| Box::new(Xxh3::seeded(seed, false))),
    checksum("xxh128", |seed| Box::new(Xxh3::seeded(seed, true))),
    haval::<128, 3>("haval128,3"),
    haval::<160, 3>("haval160,3"),
    haval::<192, 3>("haval192,3"),
    haval::<224, 3>("haval224,3"),
    haval::<256, 3>("haval256,3"),
    haval::<128, 4>("haval128,4"),
    haval::<160, 4>("haval160,4"),
    haval::<192, 4>("haval192,4"),
    haval::<224, 4>("haval224,4"),
    haval::<256, 4>("haval256,4"),
    haval::<128, 5>("haval128,5"),
    haval::<160, 5>("haval160,5"),
    haval::<192, 5>("haval192,5"),
    haval::<224, 5>("haval224,5"),
    haval::<256, 5>("haval256,5"),
];

impl Algorithm {
    pub fn find(name: &[u8]) -> Option<&'static Self> {
        ALGORITHMS.iter().find(|algorithm| name.eq_ignore_ascii_case(algorithm.name.as_bytes()))
    }

    /// The algorithm that the first argument names.
    pub fn named(vm: &mut Vm, name: &[u8]) -> Res<&'static Self> {
        Self::find(name).ok_or_else(|| vm.value_error(1, "must be a valid hashing algorithm"))
    }

    pub fn cryptographic(vm: &mut Vm, name: &[u8]) -> Res<&'static Self> {
        let found = Self::find(name).filter(|algorithm| algorithm.is_cryptographic());
        found.ok_or_else(|| vm.value_error(1, "must be a valid cryptographic hashing algorithm"))
    }

    pub fn is_cryptographic(&self) -> bool {
        self.block_size > 0
    }

    pub fn start(&self) -> Box<dyn Hasher> {
        (self.start)(0)
    }

    pub fn start_with(&self, vm: &mut Vm, options: &Array) -> Res<Box<dyn Hasher>> {
        let name = self.name;
        if options.is_empty() || !name.starts_with("xxh") && !name.starts_with("murmur") {
            return Ok(self.start());
        }
        let (seed, takes_secret) = (options.get("seed").map(Peek::owned), matches!(name, "xxh3" | "xxh128"));
        match (seed, options.get("secret").filter(|_| takes_secret).map(Peek::owned)) {
            (Some(_), Some(_)) => {
                Err(vm.error(format_args!("{name}: Only one of seed or secret is to be passed for initialization")))
            }
            (None, Some(secret)) => Ok(Box::new(Xxh3::with_secret(vm, name, &secret)?)),
            (Some(seed), None) if seed.as_int().is_none() => {
                let effect = if takes_secret { "ignored" } else { "the same as setting the seed to 0" };
                let message =
                    format_args!("Passing a seed of a type other than int is deprecated because it is {effect}");
                vm.complain(Level::Deprecated, message).map(|()| self.start())
            }
            (seed, None) => Ok((self.start)(seed.and_then(|seed| seed.as_int()).unwrap_or(0) as u64)),
        }
    }
}
