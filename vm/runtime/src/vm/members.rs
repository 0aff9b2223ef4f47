//! Remembering what names of members mean, for sites that meet many classes or compute the name.

use super::Vm;
use crate::Str;
use crate::image::address;
use hathi_shared::abi::CacheEntry;
use hathi_shared::{CacheSlot, Class, Function, Lookup, Name, Property};

const ENTRIES: usize = 1024;

#[derive(Clone, Copy)]
struct Entry<T> {
    class: usize,
    scope: usize,
    name: Name,
    found: Lookup<T>,
}

/// Its answers depend only on the image, so they outlast a request.
pub(super) struct MemberCache<T>(Vec<Option<Entry<T>>>);

impl<T: Copy> MemberCache<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// `name_of` gives a member's own name, by which a name that the script computed is remembered.
    #[inline(always)]
    fn find(
        &mut self,
        (class, scope, name): (&Class, Option<&Class>, &Str),
        look_up: impl FnOnce() -> Lookup<T>,
        name_of: fn(T) -> Name,
    ) -> Lookup<T> {
        let (class, scope) = (address(class), scope.map_or(0, address));
        let index = ((class >> 4).wrapping_mul(31) ^ scope >> 4 ^ name.key_hash() as usize) % ENTRIES;
        match self.0.get(index) {
            Some(Some(entry)) if (entry.class, entry.scope) == (class, scope) && Str::from(entry.name) == *name => {
                entry.found
            }
            _ => self.add(index, (class, scope, name), look_up(), name_of),
        }
    }

    #[cold]
    fn add(
        &mut self,
        index: usize,
        (class, scope, text): (usize, usize, &Str),
        found: Lookup<T>,
        name_of: fn(T) -> Name,
    ) -> Lookup<T> {
        let own_name =
            if let Lookup::Found(member) | Lookup::Hidden(member) = found { Some(name_of(member)) } else { None };
        if let Some(name) = text.as_name().or(own_name.filter(|name| name.bytes() == text.bytes())) {
            self.0.resize(ENTRIES, None);
            self.0[index] = Some(Entry { class, scope, name, found });
        }
        found
    }
}

/// What sites have found in classes other than their last, which a site's own slot has. It outlasts a request too.
pub(super) struct SiteCache(Box<[(CacheSlot, usize, usize); ENTRIES]>);

impl SiteCache {
    pub fn new() -> Self {
        Self(Box::new([Default::default(); ENTRIES]))
    }

    #[inline(always)]
    fn index(slot: CacheSlot, class: usize) -> usize {
        (slot.0 ^ (class >> 4) as u32).wrapping_mul(0x9e37_79b1) as usize >> (u32::BITS - ENTRIES.ilog2())
    }
}

impl Vm {
    /// Has a site remember a member of a class, as well as the one that it knew.
    #[inline]
    pub(crate) fn remember_member(&mut self, slot: CacheSlot, class: &Class, member: usize) {
        let CacheEntry { key, value } = self.cached(slot);
        self.machine.sites.0[SiteCache::index(slot, key)] = (slot, key, value);
        self.remember(slot, address(class), member);
    }

    /// What [`Self::remember_member`] was told.
    #[inline(always)]
    pub(crate) fn cached_member(&self, slot: CacheSlot, class: &Class) -> Option<usize> {
        if let Some(member) = self.cached_for(slot, class) {
            return Some(member);
        }
        std::hint::cold_path();
        let (known_slot, known_class, member) = self.machine.sites.0[SiteCache::index(slot, address(class))];
        (known_slot == slot && known_class == address(class)).then_some(member)
    }

    /// As [`Class::find_method`], by a name in any case.
    #[inline]
    pub fn find_method(&mut self, class: &Class, name: &Str, scope: Option<&Class>) -> Lookup<&'static Function> {
        let look_up = || class.find_method(&name.to_lowercase(), scope);
        self.machine.methods.find((class, scope, name), look_up, |method| method.name.name)
    }

    /// As [`Class::find_property`].
    #[inline]
    pub fn find_property(&mut self, class: &Class, name: &Str, scope: Option<&Class>) -> Lookup<&'static Property> {
        self.machine.properties.find(
            (class, scope, name),
            || class.find_property(name, scope),
            |property| property.name,
        )
    }
}
