//! Remembering what names of members mean, for sites that meet many classes or compute the name.

use super::Vm;
use crate::Str;
use crate::image::address;
use hathi_shared::{Class, Function, Lookup, Name, Property};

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

impl Vm {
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
