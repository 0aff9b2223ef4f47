//! Owns everything that threads share: names, op arrays, functions and classes.
//!
//! These point at each other in cycles, and native code embeds their addresses. So they are freed together, and no
//! address is reused while a guard could still compare against it.
#![allow(unsafe_code)]

use crate::layout::{IMMORTAL, StrHeader};
use crate::{Name, Symbol, hash_bytes};
use parking_lot::Mutex;
use std::any::Any;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

const CHUNK_WORDS: usize = 4096;

/// A slot of each VM's run-time cache: 16 bytes that start every request as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CacheSlot(pub u32);

impl CacheSlot {
    #[inline(always)]
    pub fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u32)
    }
}

#[derive(Default)]
struct Words {
    chunks: Vec<Vec<u64>>,
    open: usize,
}

impl Words {
    fn take(&mut self, bytes: usize) -> *mut u8 {
        let words = bytes.div_ceil(8);
        let fits = self.chunks.get(self.open).is_some_and(|chunk| chunk.capacity() - chunk.len() >= words);
        if !fits {
            self.open = self.chunks.len();
            self.chunks.push(Vec::with_capacity(words.max(CHUNK_WORDS)));
        }
        let chunk = &mut self.chunks[self.open];
        let start = chunk.len();
        chunk.resize(start + words, 0);
        chunk.as_mut_ptr().wrapping_add(start).cast()
    }
}

pub struct Arena {
    objects: Mutex<Vec<Box<dyn Any + Send + Sync>>>,
    names: Mutex<foldhash::HashSet<Name>>,
    words: Mutex<Words>,
    cache_slots: AtomicU32,
    bytes: AtomicUsize,
}

impl Arena {
    /// # Safety
    /// The `'static` references and names that the arena hands out must not be used after it is dropped.
    pub unsafe fn new() -> Self {
        Self {
            objects: Mutex::default(),
            names: Mutex::default(),
            words: Mutex::default(),
            cache_slots: AtomicU32::new(0),
            bytes: AtomicUsize::new(0),
        }
    }

    /// An arena that is never dropped.
    pub fn leaked() -> &'static Self {
        // SAFETY: it is leaked.
        Box::leak(Box::new(unsafe { Self::new() }))
    }

    pub fn alloc<T: Send + Sync + 'static>(&self, value: T) -> &'static T {
        self.bytes.fetch_add(size_of::<T>(), Ordering::Relaxed);
        let mut objects = self.objects.lock();
        objects.push(Box::new(value));
        let address = objects.last().map_or(std::ptr::null(), |boxed| std::ptr::from_ref(&**boxed).cast::<T>());
        // SAFETY: the box was just pushed and stays until the arena drops; see `new`.
        unsafe { &*address }
    }

    /// Zeroed memory, aligned to 8 bytes.
    pub fn alloc_bytes(&self, bytes: usize) -> *mut u8 {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        self.words.lock().take(bytes)
    }

    pub fn name(&self, bytes: impl AsRef<[u8]>) -> Name {
        let bytes = bytes.as_ref();
        match bytes {
            [] => return Name::empty(),
            [byte] => return Name::of_byte(*byte),
            _ => {}
        }
        let mut names = self.names.lock();
        if let Some(name) = names.get(bytes) {
            return *name;
        }
        let header =
            self.alloc_bytes(size_of::<StrHeader>() + bytes.len().max(crate::SHORT_STRING)).cast::<StrHeader>();
        let len = bytes.len() as u32;
        // SAFETY: the block has room for the header and the bytes, and nobody else has seen it.
        let name = unsafe {
            header.write(StrHeader { refcount: IMMORTAL, hash: hash_bytes(bytes), len, capacity: len });
            header.add(1).cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Name::from_header(header)
        };
        names.insert(name);
        name
    }

    /// A case-insensitive name.
    pub fn symbol(&self, bytes: impl AsRef<[u8]>) -> Symbol {
        let name = self.name(bytes);
        let is_lowercase = !name.iter().any(u8::is_ascii_uppercase);
        Symbol { name, key: if is_lowercase { name } else { self.name(name.to_ascii_lowercase()) } }
    }

    /// Reserves consecutive slots in every VM's run-time cache.
    pub fn cache_slots(&self, count: usize) -> CacheSlot {
        CacheSlot(self.cache_slots.fetch_add(count as u32, Ordering::Relaxed))
    }

    pub fn cache_slots_reserved(&self) -> usize {
        self.cache_slots.load(Ordering::Relaxed) as usize
    }

    /// A lower bound on the memory held.
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }
}
