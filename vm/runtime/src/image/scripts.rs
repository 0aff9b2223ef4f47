//! The script cache. A script is known by its text, so an edited file is never mistaken for the old one.

use super::Image;
use dashmap::DashMap;
use hathi_frontend::{Failure, Options};
use hathi_shared::abi::CACHE_SLOTS;
use hathi_shared::{Name, Script};
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(PartialEq, Eq, Hash)]
struct Origin {
    file: Name,
    switches: [bool; 4],
    length: usize,
    hash: u32,
}

/// About what a byte of source comes to, in its copy and in the lists that the arena does not count.
const BYTES_PER_SOURCE_BYTE: usize = 12;

pub(super) struct Cache {
    by_origin: DashMap<Origin, (Box<[u8]>, &'static Script), foldhash::fast::RandomState>,
    source_bytes: AtomicUsize,
}

impl Default for Cache {
    fn default() -> Self {
        Self { by_origin: super::map(), source_bytes: AtomicUsize::new(0) }
    }
}

impl Image {
    /// An estimate of the memory that its scripts, classes and names hold.
    pub fn bytes(&self) -> usize {
        self.arena.bytes() + self.scripts.source_bytes.load(Ordering::Relaxed) * BYTES_PER_SOURCE_BYTE
    }

    /// Whether new requests should start on a new image. Those under way still have room to compile.
    pub fn has_outgrown(&self, bytes: usize) -> bool {
        self.bytes() > bytes || self.arena.cache_slots_reserved() > CACHE_SLOTS / 4
    }

    pub fn script(&self, source: &[u8], options: &Options) -> Result<&'static Script, Failure> {
        let origin = Origin {
            file: self.arena.name(options.file),
            switches: [options.is_eval, options.short_open_tag, options.skip_shebang, options.compile_assertions],
            length: source.len(),
            hash: hathi_shared::hash_bytes(source),
        };
        if let Some(known) = self.scripts.by_origin.get(&origin).filter(|known| *known.0 == *source) {
            return Ok(known.1);
        }
        let script = self.arena.alloc(hathi_frontend::compile(&self.arena, source, options)?);
        self.scripts.source_bytes.fetch_add(source.len(), Ordering::Relaxed);
        // Of two threads that compiled it at once, the first wins, so that both run the same code.
        let known = self.scripts.by_origin.entry(origin).or_insert_with(|| (source.into(), script));
        Ok(if *known.0 == *source { known.1 } else { script })
    }
}
