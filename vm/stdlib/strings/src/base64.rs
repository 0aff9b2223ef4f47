//! Writing Base64. `base64_simd` stops at AVX2, and AVX-512 is several times faster on a long text.
#![allow(unsafe_code)]

use base64_simd::{Out, STANDARD};
use hathi_runtime::Str;
use std::mem::MaybeUninit;

pub fn to_base64(bytes: &[u8]) -> Str {
    let length = STANDARD.encoded_length(bytes.len());
    let mut out = Str::with_capacity(length);
    let write = |out: &mut [MaybeUninit<u8>]| {
        let blocks = encode_blocks(bytes, out);
        _ = STANDARD.encode(&bytes[48 * blocks..], Out::from_uninit_slice(&mut out[64 * blocks..]));
    };
    // SAFETY: the blocks and the rest together have the encoded length.
    unsafe { out.push_written(length, write) };
    out
}

/// Turns blocks of 48 bytes into 64 digits, and tells how many.
#[cfg(target_arch = "x86_64")]
fn encode_blocks(bytes: &[u8], out: &mut [MaybeUninit<u8>]) -> usize {
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx512f,avx512vbmi")]
    fn encode(bytes: &[u8], out: &mut [MaybeUninit<u8>]) -> usize {
        // SAFETY: any 64 bytes are a vector.
        let vector = |bytes: [u8; 64]| unsafe { std::mem::transmute::<[u8; 64], __m512i>(bytes) };
        let digits = vector(*b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
        // Each 64-bit lane gets six bytes as a big-endian number, and each digit takes its six bits from that.
        let spread = vector(const { table(true) });
        let shifts = vector(const { table(false) });
        let blocks = bytes.len().saturating_sub(16) / 48;
        for (window, target) in bytes.array_windows::<64>().step_by(48).zip(out.as_chunks_mut::<64>().0) {
            let indexes = _mm512_multishift_epi64_epi8(shifts, _mm512_permutexvar_epi8(spread, vector(*window)));
            // SAFETY: the target has room for a vector.
            unsafe { _mm512_storeu_si512(target.as_mut_ptr().cast(), _mm512_permutexvar_epi8(indexes, digits)) };
        }
        blocks
    }

    const fn table(is_of_bytes: bool) -> [u8; 64] {
        let (mut table, mut at) = ([0; 64], 0);
        while at < 64 {
            let (lane, place) = (at as u8 / 8, at as u8 % 8);
            table[at] = if is_of_bytes { 6 * lane + 5u8.saturating_sub(place) } else { 42 - 6 * place };
            at += 1;
        }
        table
    }

    if bytes.len() < 64 || !is_x86_feature_detected!("avx512vbmi") {
        return 0;
    }
    // SAFETY: the processor has the feature, which implies the other.
    unsafe { encode(bytes, out) }
}

#[cfg(not(target_arch = "x86_64"))]
fn encode_blocks(_: &[u8], _: &mut [MaybeUninit<u8>]) -> usize {
    0
}
