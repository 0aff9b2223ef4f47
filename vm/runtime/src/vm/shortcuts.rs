//! What names that a script computes have been found to mean.

use crate::{Name, Str, Vm};

const SLOTS: usize = 128;

/// A cache by exact spelling, in front of a slower look-up. It uses the hash that a string already carries, and a new
/// entry takes the place of any other in its slot.
pub struct Shortcuts<V>(Vec<Option<(Str, V)>>);

impl<V> Default for Shortcuts<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V: Clone> Shortcuts<V> {
    #[inline(always)]
    pub fn get(&self, name: &Str) -> Option<V> {
        let (known, value) = self.0.get(name.key_hash() as usize % SLOTS)?.as_ref()?;
        (known == name).then(|| value.clone())
    }

    #[inline]
    pub fn get_bytes(&self, name: &[u8]) -> Option<V> {
        let (known, value) = self.0.get(hathi_shared::hash_bytes(name) as usize % SLOTS)?.as_ref()?;
        (known.bytes() == name).then(|| value.clone())
    }

    pub fn set(&mut self, name: &Str, value: &V) {
        self.0.resize(SLOTS, None);
        self.0[name.key_hash() as usize % SLOTS] = Some((name.clone(), value.clone()));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

const WORDS: usize = 64;

/// By a hash of its address, a text of the program and its name.
struct Words([(&'static str, Name); WORDS]);

impl Default for Words {
    fn default() -> Self {
        Self([("", Name::empty()); WORDS])
    }
}

impl Vm {
    /// A fixed text as a string that needs no allocation, count or hashing.
    #[inline(always)]
    pub fn word(&mut self, text: &'static str) -> Str {
        let slot = (text.as_ptr() as u32).wrapping_mul(0x9e37_79b1) as usize >> (32 - WORDS.ilog2());
        let (known, name) = self.local::<Words>().0[slot];
        if std::ptr::eq(known, text) { name.into() } else { self.learn_word(slot, text) }
    }

    #[cold]
    fn learn_word(&mut self, slot: usize, text: &'static str) -> Str {
        let name = self.image.arena().name(text);
        self.local::<Words>().0[slot] = (text, name);
        name.into()
    }
}
