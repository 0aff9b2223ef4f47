//! Tiger, by Ross Anderson and Eli Biham, with any number of passes.

use crate::algorithms::Hasher;
use std::sync::LazyLock;

type Boxes = [[u64; 256]; 4];

const START: [u64; 3] = [0x0123_4567_89ab_cdef, 0xfedc_ba98_7654_3210, 0xf096_a5b4_c3b2_e187];

/// The S-boxes are shuffled by the function that uses them, as its authors describe.
static BOXES: LazyLock<Box<Boxes>> = LazyLock::new(|| {
    let seed = b"Tiger - A Fast New Hash Function, by Ross Anderson and Eli Biham";
    let mut boxes = Box::new([std::array::from_fn(|index| index as u64 * 0x0101_0101_0101_0101); 4]);
    let mut state = START;
    for step in 0..5 * 256 * 4 {
        if step % 3 == 0 {
            compress(&mut state, seed, 3, &boxes);
        }
        let (table, index) = (&mut boxes[step % 4], step / 4 % 256);
        for (column, other) in state[step % 3].to_le_bytes().into_iter().enumerate() {
            let difference = (table[index] ^ table[usize::from(other)]) & 0xff << (8 * column);
            table[index] ^= difference;
            table[usize::from(other)] ^= difference;
        }
    }
    boxes
});

fn schedule(x: &mut [u64; 8]) {
    x[0] = x[0].wrapping_sub(x[7] ^ 0xa5a5_a5a5_a5a5_a5a5);
    x[1] ^= x[0];
    x[2] = x[2].wrapping_add(x[1]);
    x[3] = x[3].wrapping_sub(x[2] ^ !x[1] << 19);
    x[4] ^= x[3];
    x[5] = x[5].wrapping_add(x[4]);
    x[6] = x[6].wrapping_sub(x[5] ^ !x[4] >> 23);
    x[7] ^= x[6];
    x[0] = x[0].wrapping_add(x[7]);
    x[1] = x[1].wrapping_sub(x[0] ^ !x[7] << 19);
    x[2] ^= x[1];
    x[3] = x[3].wrapping_add(x[2]);
    x[4] = x[4].wrapping_sub(x[3] ^ !x[2] >> 23);
    x[5] ^= x[4];
    x[6] = x[6].wrapping_add(x[5]);
    x[7] = x[7].wrapping_sub(x[6] ^ 0x0123_4567_89ab_cdef);
}

fn compress(state: &mut [u64; 3], block: &[u8; 64], passes: usize, boxes: &Boxes) {
    let mut words: [u64; 8] = std::array::from_fn(|index| u64::from_le_bytes(block.as_chunks().0[index]));
    let [mut a, mut b, mut c] = *state;
    for pass in 0..passes {
        if pass > 0 {
            schedule(&mut words);
        }
        for word in words {
            c ^= word;
            let byte = c.to_le_bytes().map(usize::from);
            a = a.wrapping_sub((0..4).fold(0, |sum, table| sum ^ boxes[table][byte[2 * table]]));
            b = b.wrapping_add((0..4).fold(0, |sum, table| sum ^ boxes[3 - table][byte[2 * table + 1]]));
            (a, b, c) = (b.wrapping_mul(5 + 2 * pass.min(2) as u64), c, a);
        }
    }
    *state = [a ^ state[0], b.wrapping_sub(state[1]), c.wrapping_add(state[2])];
}

#[derive(Clone)]
pub struct Tiger {
    state: [u64; 3],
    /// Less than a block.
    pending: Vec<u8>,
    length: u64,
    size: usize,
    passes: usize,
}

impl Tiger {
    pub fn new(size: usize, passes: usize) -> Self {
        Self { state: START, pending: Vec::new(), length: 0, size, passes }
    }
}

impl Hasher for Tiger {
    fn update(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        for piece in bytes.chunks(4096) {
            self.pending.extend_from_slice(piece);
            self.pending.as_chunks().0.iter().for_each(|block| compress(&mut self.state, block, self.passes, &BOXES));
            self.pending.drain(..self.pending.len() / 64 * 64);
        }
    }

    fn finish(&self) -> Vec<u8> {
        let mut last = self.clone();
        last.update(&[1]);
        last.update(&[0; 64][..(120 - last.pending.len()) % 64]);
        last.update(&(self.length << 3).to_le_bytes());
        last.state.iter().flat_map(|word| word.to_le_bytes()).take(self.size).collect()
    }
}
