//! The generators.

use crate::draw::Source;
use hathi_runtime::prelude::*;
use hathi_strings::encode::{bin2hex, read_hex};

/// A generator whose state can be seeded, copied and saved.
pub trait Engine: Clone + Default + 'static {
    /// The bytes in each result.
    const SIZE: usize;

    fn next(&mut self) -> u64;

    fn save(&self) -> Array;

    fn restore(saved: &Array) -> Option<Self>;
}

fn save_words(words: impl IntoIterator<Item = u64>, size: usize) -> Array {
    words.into_iter().map(|word| bin2hex(&word.to_le_bytes()[..size])).collect()
}

fn saved_word(saved: &Array, index: usize, size: usize) -> Option<u64> {
    let digits = saved.get(index)?.as_str().filter(|digits| digits.len() == 2 * size)?.clone();
    digits.chunks(2).try_rfold(0, |word, pair| Some(word << 8 | u64::from(read_hex(pair)?)))
}

const WORDS: usize = 624;

#[derive(Clone)]
pub struct Mt19937 {
    state: [u32; WORDS],
    used: usize,
    /// The flawed twist of PHP before 7.1.
    pub is_legacy: bool,
}

impl Default for Mt19937 {
    fn default() -> Self {
        Self::new(0, false)
    }
}

impl Mt19937 {
    pub fn new(seed: u32, is_legacy: bool) -> Self {
        let mut state = [seed; WORDS];
        for index in 1..WORDS {
            state[index] =
                (state[index - 1] ^ state[index - 1] >> 30).wrapping_mul(1_812_433_253).wrapping_add(index as u32);
        }
        let mut twister = Self { state, used: 0, is_legacy };
        twister.twist();
        twister
    }

    #[inline(never)]
    fn twist(&mut self) {
        for index in 0..WORDS {
            let (own, next) = (self.state[index], self.state[(index + 1) % WORDS]);
            let odd = if self.is_legacy { own } else { next } & 1;
            self.state[index] =
                self.state[(index + 397) % WORDS] ^ (own & 1 << 31 | next & !(1 << 31)) >> 1 ^ (odd * 0x9908_b0df);
        }
        self.used = 0;
    }

    /// The biased range of legacy mode.
    pub fn scaled(&mut self, min: i64, max: i64) -> i64 {
        let fraction = (self.next() >> 1) as f64 / 2f64.powi(31);
        min.wrapping_add_unsigned(((max as f64 - min as f64 + 1.0) * fraction) as u64)
    }
}

impl Engine for Mt19937 {
    const SIZE: usize = 4;

    #[inline]
    fn next(&mut self) -> u64 {
        if self.used >= WORDS {
            self.twist();
        }
        let mut word = self.state[self.used];
        self.used += 1;
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        (word ^ word >> 18).into()
    }

    fn save(&self) -> Array {
        let mut saved = save_words(self.state.map(u64::from), 4);
        saved.push(self.used);
        saved.push(i64::from(self.is_legacy));
        saved
    }

    fn restore(saved: &Array) -> Option<Self> {
        let number = |index: usize, most: usize| {
            usize::try_from(saved.get(index)?.as_int()?).ok().filter(|&number| number <= most)
        };
        let state =
            (0..WORDS).map(|index| saved_word(saved, index, 4).map(|word| word as u32)).collect::<Option<Vec<_>>>()?;
        let twister =
            Self { state: state.try_into().ok()?, used: number(WORDS, WORDS)?, is_legacy: number(WORDS + 1, 1)? == 1 };
        (saved.len() == WORDS + 2).then_some(twister)
    }
}

#[derive(Clone, Default)]
pub struct Pcg(u128);

impl Pcg {
    const MULTIPLIER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;
    const INCREMENT: u128 = 0x5851_f42d_4c95_7f2d_1405_7b7e_f767_814f;

    pub fn new(seed: u128) -> Self {
        let mut pcg = Self(Self::INCREMENT.wrapping_add(seed));
        pcg.next();
        pcg
    }

    pub fn jump(&mut self, steps: u64) {
        let (mut multiplier, mut increment) = (Self::MULTIPLIER, Self::INCREMENT);
        for bit in 0..u64::BITS {
            if steps >> bit & 1 == 1 {
                self.0 = self.0.wrapping_mul(multiplier).wrapping_add(increment);
            }
            (multiplier, increment) =
                (multiplier.wrapping_mul(multiplier), increment.wrapping_mul(multiplier.wrapping_add(1)));
        }
    }
}

impl Engine for Pcg {
    const SIZE: usize = 8;

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(Self::INCREMENT);
        ((self.0 >> 64) as u64 ^ self.0 as u64).rotate_right((self.0 >> 122) as u32)
    }

    fn save(&self) -> Array {
        save_words([(self.0 >> 64) as u64, self.0 as u64], 8)
    }

    fn restore(saved: &Array) -> Option<Self> {
        let (high, low) = (saved_word(saved, 0, 8)?, saved_word(saved, 1, 8)?);
        (saved.len() == 2).then_some(Self(u128::from(high) << 64 | u128::from(low)))
    }
}

#[derive(Clone, Default)]
pub struct Xoshiro(pub [u64; 4]);

impl Xoshiro {
    pub const JUMP: [u64; 4] =
        [0x180e_c6d3_3cfd_0aba, 0xd5a6_1266_f0c9_392c, 0xa958_2618_e03f_c9aa, 0x39ab_dc45_29b1_661c];
    pub const LONG_JUMP: [u64; 4] =
        [0x76e1_5d3e_fefd_cbbf, 0xc500_4e44_1c52_2fb3, 0x7771_0069_854e_e241, 0x3910_9bb0_2acb_e635];

    /// Spreads the seed with SplitMix64.
    pub fn new(seed: u64) -> Self {
        Self([1, 2, 3, 4].map(|step: u64| {
            let word = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            word ^ word >> 31
        }))
    }

    pub fn jump(&mut self, polynomial: [u64; 4]) {
        let mut sum = [0; 4];
        for bit in 0..256 {
            if polynomial[bit / 64] >> (bit % 64) & 1 == 1 {
                sum = std::array::from_fn(|index| sum[index] ^ self.0[index]);
            }
            self.next();
        }
        self.0 = sum;
    }
}

impl Engine for Xoshiro {
    const SIZE: usize = 8;

    fn next(&mut self) -> u64 {
        let [a, b, c, d] = self.0;
        self.0 = [a ^ d ^ b, b ^ c ^ a, c ^ a ^ b << 17, (d ^ b).rotate_left(45)];
        b.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    fn save(&self) -> Array {
        save_words(self.0, 8)
    }

    fn restore(saved: &Array) -> Option<Self> {
        let word = |index| saved_word(saved, index, 8);
        Some(Self([word(0)?, word(1)?, word(2)?, word(3)?])).filter(|engine| saved.len() == 4 && engine.0 != [0; 4])
    }
}

/// Fills the bytes from the operating system.
pub fn fill_securely(vm: &mut Vm, bytes: &mut [u8]) -> Res<()> {
    getrandom::fill(bytes).map_err(|_| vm.throw(r"Random\RandomException", "Could not gather sufficient random data"))
}

pub struct Secure;

impl Source for Secure {
    fn generate(&mut self, vm: &mut Vm) -> Res<(u64, usize)> {
        let mut bytes = [0; 8];
        fill_securely(vm, &mut bytes).map(|()| (u64::from_le_bytes(bytes), 8))
    }
}
