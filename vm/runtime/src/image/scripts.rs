//! The script cache. A script is known by its text, so an edited file is never mistaken for the old one.

use super::Image;
use dashmap::DashMap;
use hathi_frontend::{Failure, Options};
use hathi_shared::{Name, Script};

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Origin {
    file: Name,
    switches: [bool; 4],
    length: usize,
    hash: u32,
}

pub(super) type Cache = DashMap<Origin, (Box<[u8]>, &'static Script), foldhash::fast::RandomState>;

impl Image {
    pub fn script(&self, source: &[u8], options: &Options) -> Result<&'static Script, Failure> {
        let origin = Origin {
            file: self.arena.name(options.file),
            switches: [options.is_eval, options.short_open_tag, options.skip_shebang, options.compile_assertions],
            length: source.len(),
            hash: hathi_shared::hash_bytes(source),
        };
        if let Some(known) = self.scripts.get(&origin).filter(|known| *known.0 == *source) {
            return Ok(known.1);
        }
        let script = self.arena.alloc(hathi_frontend::compile(&self.arena, source, options)?);
        // Of two threads that compiled it at once, the first wins, so that both run the same code.
        let known = self.scripts.entry(origin).or_insert_with(|| (source.into(), script));
        Ok(if *known.0 == *source { known.1 } else { script })
    }
}
