//! SHA-1 and SHA-2 on their bare compression functions, so that a digest under way can be saved in PHP's form.

use crate::algorithms::Hasher;
use digest::block_buffer::{BlockBuffer, Eager};
use digest::consts::{U64, U128};
use hathi_runtime::prelude::*;

/// PHP's code for a saved state that has the wrong shape, less the offset of the part at fault.
const MALFORMED: i64 = -1000;

macro_rules! family {
    ($name:ident, $word:ty, $words:literal, $block:ty, $pad:ident, $length:ty, $compress:path) => {
        #[derive(Clone)]
        pub struct $name {
            state: [$word; $words],
            buffer: BlockBuffer<$block, Eager>,
            bits: $length,
            size: usize,
        }

        impl $name {
            pub fn start(state: [$word; $words], size: usize) -> Box<dyn Hasher> {
                Box::new(Self { state, buffer: BlockBuffer::default(), bits: 0, size })
            }
        }

        impl Hasher for $name {
            fn update(&mut self, bytes: &[u8]) {
                self.bits = self.bits.wrapping_add(8 * bytes.len() as $length);
                self.buffer.digest_blocks(bytes, |blocks| $compress(&mut self.state, blocks));
            }

            fn finish(&self) -> Vec<u8> {
                let mut state = self.state;
                self.buffer.clone().$pad(self.bits, |block| $compress(&mut state, std::slice::from_ref(block)));
                state.map(<$word>::to_be_bytes).as_flattened()[..self.size].to_vec()
            }

            fn save(&self) -> Option<Array> {
                let numbers = [self.state.map(<$word>::to_le_bytes).as_flattened(), &self.bits.to_le_bytes()].concat();
                let mut saved: Array = numbers.as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes)).collect();
                saved.push(self.buffer.clone().pad_with_zeros().as_slice());
                Some(saved)
            }

            fn load(&mut self, saved: &Array) -> Result<(), i64> {
                let (count, mut numbers) = ((size_of_val(&self.state) + size_of::<$length>()) / 4, Vec::new());
                for index in 0..count {
                    let number =
                        saved.get(index).and_then(|number| number.as_int()).ok_or(MALFORMED - 4 * index as i64)?;
                    numbers.extend((number as i32).to_le_bytes());
                }
                let block = saved.get(count).and_then(|block| block.as_str().cloned());
                let block =
                    block.filter(|block| block.len() == self.buffer.size()).ok_or(MALFORMED - 4 * count as i64)?;
                let (state, bits) = numbers.split_at(size_of_val(&self.state));
                self.state = std::array::from_fn(|index| <$word>::from_le_bytes(state.as_chunks().0[index]));
                self.bits = <$length>::from_le_bytes(bits.as_chunks().0[0]);
                self.buffer = BlockBuffer::new(&block[..(self.bits >> 3) as usize % block.len()]);
                Ok(())
            }
        }
    };
}

family!(Sha1, u32, 5, U64, len64_padding_be, u64, sha1::compress);
family!(Sha256, u32, 8, U64, len64_padding_be, u64, sha2::compress256);
family!(Sha512, u64, 8, U128, len128_padding_be, u128, sha2::compress512);

// The initial values of FIPS 180-4.
#[rustfmt::skip]
pub const SHA1: [u32; 5] = [
    0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0,
];
#[rustfmt::skip]
pub const SHA224: [u32; 8] = [
    0xc1059ed8, 0x367cd507, 0x3070dd17, 0xf70e5939, 0xffc00b31, 0x68581511, 0x64f98fa7, 0xbefa4fa4,
];
#[rustfmt::skip]
pub const SHA256: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];
#[rustfmt::skip]
pub const SHA384: [u64; 8] = [
    0xcbbb9d5dc1059ed8, 0x629a292a367cd507, 0x9159015a3070dd17, 0x152fecd8f70e5939,
    0x67332667ffc00b31, 0x8eb44a8768581511, 0xdb0c2e0d64f98fa7, 0x47b5481dbefa4fa4,
];
#[rustfmt::skip]
pub const SHA512: [u64; 8] = [
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
];
#[rustfmt::skip]
pub const SHA512_224: [u64; 8] = [
    0x8c3d37c819544da2, 0x73e1996689dcd4d6, 0x1dfab7ae32ff9c82, 0x679dd514582f9fcf,
    0x0f6d2b697bd44da8, 0x77e36f7304c48942, 0x3f9d85a86a1d36c8, 0x1112e6ad91d692a1,
];
#[rustfmt::skip]
pub const SHA512_256: [u64; 8] = [
    0x22312194fc2bf72c, 0x9f555fa3c84c64c2, 0x2393b86b6f53b151, 0x963877195940eabd,
    0x96283ee2a88effe3, 0xbe5e1e2553863992, 0x2b0199fc2c85b8aa, 0x0eb72ddc81c52ca2,
];
