//! Who touches a property, what its name means, and which magic methods are already running for it.

use super::Coercion;
use crate::vm::FrameRef;
use crate::{Key, Object, Str, Value};
use hathi_shared::layout::UNSET_PROPERTY;
use hathi_shared::{Class, Function, Property};

/// Who touches a property.
#[derive(Clone, Copy)]
pub struct Access {
    pub scope: Option<&'static Class>,
    pub coercion: Coercion,
    /// The running code, which may be a hook of the very property.
    frame: Option<FrameRef>,
    skips_hooks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// `isset()`.
    NotNull,
    /// `!empty()`.
    Truthy,
    /// `property_exists()`: no magic method and no hook runs.
    Exists,
}

impl Access {
    /// From outside any class.
    pub const PUBLIC: Self = Self { scope: None, coercion: Coercion::Weak, frame: None, skips_hooks: false };

    pub fn from_scope(scope: Option<&'static Class>) -> Self {
        Self { scope, ..Self::PUBLIC }
    }

    #[inline]
    pub fn of(frame: FrameRef) -> Self {
        Self {
            scope: frame.function().scope,
            coercion: Coercion::of(frame.is_strict()),
            frame: Some(frame),
            skips_hooks: false,
        }
    }

    /// Reaches backing values, as a property's own hooks do.
    pub fn without_hooks(self) -> Self {
        Self { skips_hooks: true, ..self }
    }

    /// A hook reaches the backing value of its own property on its own object.
    pub(super) fn is_hook_of(self, object: &Object, property: &Property) -> bool {
        self.skips_hooks
            || self.frame.is_some_and(|frame| {
                let hooked = frame
                    .function()
                    .name
                    .name
                    .bytes()
                    .strip_prefix(b"$")
                    .and_then(|name| name.strip_prefix(property.name.bytes()));
                matches!(hooked, Some(b"::get" | b"::set"))
                    && frame.this().as_object().is_some_and(|this| this.is(object))
            })
    }
}

/// What a property's name means on some object.
#[derive(Clone, Copy)]
pub(crate) enum Resolved {
    Slot(usize, &'static Property),
    Hooked(&'static Property),
    Hidden(&'static Property),
    Dynamic,
}

/// Where a nested write or a reference goes.
pub(crate) enum Writable {
    /// Valid until PHP runs. It holds `Undef` only for an uninitialised typed property.
    Slot(*mut Value, Option<&'static Property>),
    /// It has no slot that may be written: go through reading and writing it.
    Overloaded,
    /// A read-modify-write must first warn that it is undefined.
    Undefined,
}

/// What a nested write does about a property that has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Create,
    /// It is read first, so it is [`Writable::Undefined`] or an error.
    Report,
    /// For `unset()`: it is [`Writable::Undefined`], and stays missing.
    Ignore,
}

pub(super) const IN_GET: u8 = 1;
pub(super) const IN_SET: u8 = 2;
pub(super) const IN_ISSET: u8 = 4;
pub(super) const IN_UNSET: u8 = 8;
/// A readonly property was already written in `__clone`.
pub(super) const REWRITTEN: u8 = 16;

impl Object {
    pub(super) fn is_guarded(&self, name: &[u8], guard: u8) -> bool {
        self.extra()
            .is_some_and(|extra| extra.guards.iter().any(|(known, bits)| *bits == guard && known.bytes() == name))
    }

    pub(super) fn unguard(&self, name: &Str, guard: u8) {
        let guards = &mut self.extra_mut().guards;
        guards.iter().rposition(|(known, bits)| *bits == guard && known == name).map(|index| guards.remove(index));
    }

    /// The magic method, unless it is already running for this property.
    pub(super) fn unguarded(
        &self,
        method: Option<&'static Function>,
        name: &[u8],
        guard: u8,
    ) -> Option<&'static Function> {
        method.filter(|_| {
            !(self.is_guarded(name, guard) || self.is_lazy() && self.behind_proxies().is_guarded(name, guard))
        })
    }

    /// An uninitialised property keeps magic methods away until it is `unset()`.
    pub(super) fn allows_magic(&self, resolved: Resolved) -> bool {
        match resolved {
            Resolved::Slot(index, _) => self.slots()[index].raw().bits == UNSET_PROPERTY,
            _ => true,
        }
    }

    /// What is stored, perhaps a reference.
    pub(super) fn stored(&self, resolved: Resolved, name: &Str) -> Option<*mut Value> {
        match resolved {
            Resolved::Slot(index, _) => (!self.slots()[index].is_undef()).then(|| self.slot_ptr(index)),
            Resolved::Dynamic => {
                let position = self.dynamic_properties()?.position_of(Key::Str(name))?;
                Some(self.extra_mut().dynamic.as_mut()?.slot_at(position))
            }
            _ => None,
        }
    }
}
