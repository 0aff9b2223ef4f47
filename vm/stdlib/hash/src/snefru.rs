//! Snefru-256 with eight passes, by Ralph Merkle.

use crate::algorithms::Hasher;
use digest::block_buffer::{BlockBuffer, Eager};
use digest::consts::U32;

/// Merkle's sixteen S-boxes, as little-endian words, from the copy in RHash (0BSD, Aleksey Kravchenko).
static BOXES: &[u8; 16 * 256 * 4] = include_bytes!("../data/snefru_boxes.bin");

fn compress(state: &mut [u32; 8], block: &[u8; 32]) {
    let mut words: [u32; 16] = std::array::from_fn(|index| {
        state.get(index).copied().unwrap_or_else(|| u32::from_be_bytes(block.as_chunks().0[index - 8]))
    });
    for pass in 0..8 {
        for rotation in [16, 8, 16, 24] {
            for index in 0..16 {
                let entry = (2 * pass + index / 2 % 2) * 256 + words[index] as usize % 256;
                let mixed = u32::from_le_bytes(BOXES.as_chunks().0[entry]);
                words[(index + 1) % 16] ^= mixed;
                words[(index + 15) % 16] ^= mixed;
            }
            words = words.map(|word| word.rotate_right(rotation));
        }
    }
    state.iter_mut().zip(words.iter().rev()).for_each(|(kept, word)| *kept ^= word);
}

#[derive(Clone, Default)]
pub struct Snefru {
    state: [u32; 8],
    buffer: BlockBuffer<U32, Eager>,
    length: u64,
}

impl Hasher for Snefru {
    fn update(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        self.buffer
            .digest_blocks(bytes, |blocks| blocks.iter().for_each(|block| compress(&mut self.state, block.as_ref())));
    }

    fn finish(&self) -> Vec<u8> {
        let mut last = self.clone();
        last.update(&[0; 56][..(32 - self.buffer.get_pos()) % 32 + 24]);
        last.update(&(self.length << 3).to_be_bytes());
        last.state.iter().flat_map(|word| word.to_be_bytes()).collect()
    }
}
