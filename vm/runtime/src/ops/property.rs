//! Reading, writing, testing and unsetting a property: visibility, types, readonly, hooks and magic methods.
#![allow(unsafe_code)]

use super::Coercion;
use super::access::*;
use crate::vm::describe_scope;
use crate::{ClassFlags, ClassHooks, Key, Level, Object, Res, Str, Tag, Unwind, Value, Vm};
use hathi_shared::layout::ObjectFlags;
use hathi_shared::{Class, Function, Lookup, Modifiers, Property, Storage};

impl Vm {
    pub(crate) fn resolve_property(
        &mut self,
        object: &Object,
        name: &Str,
        access: Access,
        quiet: bool,
    ) -> Res<Resolved> {
        let class = object.class();
        Ok(match self.find_property(class, name, access.scope) {
            Lookup::Hidden(property) => Resolved::Hidden(property),
            Lookup::Missing if name.first() == Some(&0) && !quiet => {
                return Err(self.error("Cannot access property starting with \"\\0\""));
            }
            Lookup::Missing => Resolved::Dynamic,
            Lookup::Found(property) if property.has_hooks() && !access.is_hook_of(object, property) => {
                Resolved::Hooked(property)
            }
            Lookup::Found(property) => match property.storage {
                Storage::Slot(index) => Resolved::Slot(index as usize, property),
                Storage::Virtual => Resolved::Hooked(property),
                Storage::Static(_) => {
                    if !quiet {
                        self.raise(
                            Level::Notice,
                            format_args!("Accessing static property {class}::${name} as non static"),
                        )?;
                    }
                    Resolved::Dynamic
                }
            },
        })
    }

    /// Does an access that a lazy object cannot do itself on the object that holds its properties. `magic` is the
    /// method that would take the access, with its guard.
    #[cold]
    fn forward<T>(
        &mut self,
        (object, name, access): (&Object, &Str, Access),
        resolved: Resolved,
        magic: (Option<&'static Function>, u8),
        again: impl FnOnce(&mut Self, &Object, Access) -> Res<T>,
    ) -> Res<Option<T>> {
        let access = match resolved {
            Resolved::Slot(index, _) if object.is_lazy_slot(index) => access.without_hooks(),
            Resolved::Dynamic
                if object.stored(resolved, name).is_none() && object.unguarded(magic.0, name, magic.1).is_none() =>
            {
                access
            }
            _ => return Ok(None),
        };
        let instance = self.initialize_lazy(object)?;
        if !object.is_guarded(name, magic.1) {
            return again(self, &instance, access).map(Some);
        }
        instance.extra_mut().guards.push((name.clone(), magic.1));
        let result = again(self, &instance, access);
        instance.unguard(name, magic.1);
        result.map(Some)
    }

    fn call_guarded<const N: usize>(
        &mut self,
        method: &'static Function,
        object: &Object,
        name: &Str,
        guard: u8,
        arguments: [Value; N],
    ) -> Res {
        self.before_effect()?;
        object.extra_mut().guards.push((name.clone(), guard));
        let result = self.call_for_ref(&method.into(), &object.into(), arguments);
        object.unguard(name, guard);
        result
    }

    #[cold]
    fn hidden(&mut self, object: &Object, property: &Property) -> Unwind {
        let (visibility, class) = (property.modifiers.visibility(), object.class());
        self.error(format_args!("Cannot access {visibility} property {class}::${}", property.name))
    }

    #[cold]
    pub fn uninitialized(&mut self, property: &Property) -> Unwind {
        let kind = if property.modifiers.is_static() { "static property" } else { "property" };
        self.error(format_args!(
            "Typed {kind} {}::${} must not be accessed before initialization",
            property.class, property.name
        ))
    }

    /// The error for a write that the set visibility forbids. `verb` is "modify", "indirectly modify" or "unset".
    #[cold]
    pub(crate) fn not_writable(&mut self, property: &Property, verb: &str, scope: Option<&Class>) -> Unwind {
        let visibility = match property.modifiers {
            modifiers if modifiers.contains(Modifiers::PRIVATE_SET) => "private(set)",
            _ if property.is_readonly() => "protected(set) readonly",
            _ => "protected(set)",
        };
        let (class, name, scope) = (property.class, property.name, describe_scope(scope));
        self.error(format_args!("Cannot {verb} {visibility} property {class}::${name} from {scope}"))
    }

    /// Checks that `verb` may be done to a slot, and uses up a clone's one chance to do it to a readonly one.
    fn check_writable(
        &mut self,
        object: &Object,
        index: usize,
        property: &'static Property,
        verb: &str,
        scope: Option<&Class>,
    ) -> Res<()> {
        let is_locked = property.is_readonly() && !object.slots()[index].is_undef();
        if is_locked && (!object.flags().contains(ObjectFlags::CLONING) || object.is_guarded(&property.name, REWRITTEN))
        {
            return Err(
                self.error(format_args!("Cannot {verb} readonly property {}::${}", property.class, property.name))
            );
        }
        if property.is_writable_from(scope) { Ok(()) } else { Err(self.not_writable(property, verb, scope)) }
    }

    /// `$object->name`, or `$object->name ?? null` if `quiet`.
    pub fn read_property(&mut self, object: &Object, name: &Str, access: Access, quiet: bool) -> Res {
        self.read_property_or_ref(object, name, access, quiet).map(Value::into_plain)
    }

    #[inline]
    fn is_element(&mut self, object: &Object, name: &Str) -> bool {
        ClassHooks::of(object.class()).is_element.is_some_and(|is_element| is_element(self, object, name))
    }

    /// Gives a reference where the property is one, or its getter returns one.
    pub(crate) fn read_property_or_ref(&mut self, object: &Object, name: &Str, access: Access, quiet: bool) -> Res {
        let class = object.class();
        if quiet && self.is_element(object, name) && !self.has_offset(object, &name.into())? {
            return Ok(Value::NULL);
        }
        if let Some(value) =
            ClassHooks::of(class).read_property.map(|read| read(self, object, name)).transpose()?.flatten()
        {
            return Ok(value);
        }
        let mut resolved = self.resolve_property(object, name, access, quiet || class.magic.get.is_some())?;
        if let Resolved::Hooked(property) = resolved {
            resolved = match (property.get, property.storage) {
                _ if access.is_hook_of(object, property) => {
                    return Err(self.error(format_args!("Must not read from virtual property {class}::${name}")));
                }
                (Some(get), _) => return self.call_for_ref(&get.into(), &object.into(), []),
                (None, Storage::Slot(index)) => Resolved::Slot(index as usize, property),
                _ => {
                    return Err(self.error(format_args!("Property {class}::${name} is write-only")));
                }
            };
        }
        if object.is_lazy()
            && let Some(result) =
                self.forward((object, name, access), resolved, (class.magic.get, IN_GET), |vm, object, access| {
                    vm.read_property_or_ref(object, name, access, quiet)
                })?
        {
            return Ok(result);
        }
        let stored = match resolved {
            Resolved::Slot(index, _) => Some(object.slots()[index].peek()).filter(|value| !value.is_undef()),
            Resolved::Dynamic => object.dynamic_properties().and_then(|table| table.get_with_ref(Key::Str(name))),
            _ => None,
        };
        if let Some(value) = stored {
            return Ok(value.owned());
        }
        if object.allows_magic(resolved) {
            if let Some(isset) = object.unguarded(class.magic.isset, name, IN_ISSET).filter(|_| quiet)
                && !self.call_guarded(isset, object, name, IN_ISSET, [name.into()])?.is_truthy()
            {
                return Ok(Value::NULL);
            }
            if let Some(get) = object.unguarded(class.magic.get, name, IN_GET) {
                let value = self.call_guarded(get, object, name, IN_GET, [name.into()])?;
                let Resolved::Slot(_, property) = resolved else { return Ok(value) };
                return self.check_magic_result(property, value, get);
            }
        }
        match resolved {
            _ if quiet => Ok(Value::NULL),
            Resolved::Hidden(property) => Err(self.hidden(object, property)),
            Resolved::Slot(_, property) if property.ty().is_some() => Err(self.uninitialized(property)),
            _ if name.first() == Some(&0) => self.resolve_property(object, name, access, false).map(|_| Value::NULL),
            _ => self.warn(format_args!("Undefined property: {class}::${name}")).map(|()| Value::NULL),
        }
    }

    /// `$object->name = $value`. Gives the value as it was stored.
    pub fn write_property(&mut self, object: &Object, name: &Str, value: Value, access: Access) -> Res {
        self.before_effect()?;
        let class = object.class();
        if ClassHooks::of(class)
            .write_property
            .map(|write| write(self, object, name, Some(&value)))
            .transpose()?
            .flatten()
            .is_some()
        {
            return Ok(value);
        }
        let mut resolved = self.resolve_property(object, name, access, class.magic.set.is_some())?;
        if let Resolved::Hooked(property) = resolved {
            resolved = match (property.set, property.storage) {
                _ if access.is_hook_of(object, property) => {
                    return Err(self.error(format_args!("Must not write to virtual property {class}::${name}")));
                }
                (Some(_), _) if !property.is_writable_from(access.scope) => {
                    return Err(self.not_writable(property, "modify", access.scope));
                }
                (Some(set), _) => return self.call_on(set, object, [value.clone()]).map(|_| value),
                (None, Storage::Slot(index)) => Resolved::Slot(index as usize, property),
                _ => return Err(self.error(format_args!("Property {class}::${name} is read-only"))),
            };
        }
        if object.is_lazy()
            && let Some(result) =
                self.forward((object, name, access), resolved, (class.magic.set, IN_SET), |vm, object, access| {
                    vm.write_property(object, name, value.clone(), access)
                })?
        {
            return Ok(result);
        }
        let stored = object.stored(resolved, name);
        if let Some(set) = object
            .unguarded(class.magic.set, name, IN_SET)
            .filter(|_| stored.is_none() && object.allows_magic(resolved))
        {
            return self.call_guarded(set, object, name, IN_SET, [name.into(), value.clone()]).map(|_| value);
        }
        match (resolved, stored) {
            (Resolved::Slot(index, property), _) => {
                self.check_writable(object, index, property, "modify", access.scope)?;
                let value = self.check_property_type(property, value, access.coercion)?;
                if property.is_readonly() && object.flags().contains(ObjectFlags::CLONING) {
                    object.extra_mut().guards.push((name.clone(), REWRITTEN));
                }
                // SAFETY: the caller holds the object.
                unsafe { self.assign_slot(object.slot_ptr(index), value, access.coercion) }
            }
            // SAFETY: no PHP has run since the slot was found.
            (_, Some(slot)) => unsafe { self.assign_slot(slot, value, access.coercion) },
            (Resolved::Hidden(property) | Resolved::Hooked(property), _) => Err(self.hidden(object, property)),
            (Resolved::Dynamic, None) => {
                self.check_dynamic_property(object, name)?;
                object.set_dynamic(name, value.clone());
                Ok(value)
            }
        }
    }

    /// Assigns to a variable, through any reference, and gives the value as it was stored.
    ///
    /// # Safety
    /// `slot` is valid now. It is not touched after PHP has run.
    #[inline]
    pub(crate) unsafe fn assign_slot(&mut self, slot: *mut Value, value: Value, coercion: Coercion) -> Res {
        // SAFETY: as the caller promises.
        let slot = unsafe { &mut *slot };
        if let Some(reference) = slot.as_reference().filter(|reference| reference.is_typed()).cloned() {
            let value = self.check_reference_type(&reference, value, coercion)?;
            drop(reference.replace(value.clone()));
            return Ok(value);
        }
        drop(slot.plain_mut().replace(value.clone()));
        Ok(value)
    }

    /// Raises what PHP says about creating a property that the class does not declare.
    pub fn check_dynamic_property(&mut self, object: &Object, name: &Str) -> Res<()> {
        let class = object.class();
        match class.flags {
            _ if name.first() == Some(&0) => Err(self.error("Cannot access property starting with \"\\0\"")),
            flags if flags.contains(ClassFlags::FORBIDS_DYNAMIC_PROPERTIES) => {
                Err(self.error(format_args!("Cannot create dynamic property {class}::${name}")))
            }
            flags if flags.contains(ClassFlags::ALLOWS_DYNAMIC_PROPERTIES) => Ok(()),
            _ => self.deprecate(format_args!("Creation of dynamic property {class}::${name} is deprecated")),
        }
    }

    /// Finds or creates the slot for a nested write, a reference or a compound assignment.
    pub(crate) fn writable_property(
        &mut self,
        object: &Object,
        name: &Str,
        access: Access,
        missing: Missing,
    ) -> Res<Writable> {
        let class = object.class();
        let hook = ClassHooks::of(class).read_property;
        if self.is_element(object, name) || hook.map(|read| read(self, object, name)).transpose()?.flatten().is_some() {
            return Ok(Writable::Overloaded);
        }
        let resolved = self.resolve_property(object, name, access, class.magic.get.is_some())?;
        if object.is_lazy()
            && let Some(result) =
                self.forward((object, name, access), resolved, (class.magic.get, IN_GET), |vm, object, access| {
                    vm.writable_property(object, name, access, missing)
                })?
        {
            return Ok(result);
        }
        let is_magic = || object.unguarded(class.magic.get, name, IN_GET).is_some() && object.allows_magic(resolved);
        Ok(match (resolved, object.stored(resolved, name)) {
            (Resolved::Hooked(_), _) => Writable::Overloaded,
            (_, None) if is_magic() => Writable::Overloaded,
            (Resolved::Hidden(property), _) => return Err(self.hidden(object, property)),
            (_, None) if missing == Missing::Ignore => Writable::Undefined,
            (Resolved::Slot(_, property), None) if missing == Missing::Report && property.ty().is_some() => {
                return Err(self.uninitialized(property));
            }
            (Resolved::Slot(_, property), _) if property.is_readonly() || !property.is_writable_from(access.scope) => {
                Writable::Overloaded
            }
            (Resolved::Slot(_, property), Some(slot)) => Writable::Slot(slot, Some(property)),
            (Resolved::Dynamic, Some(slot)) => Writable::Slot(slot, None),
            (Resolved::Slot(..), None) if missing == Missing::Report => Writable::Undefined,
            (Resolved::Slot(index, property), None) => {
                if property.ty().is_none() {
                    object.set_slot(index, Value::NULL);
                }
                Writable::Slot(object.slot_ptr(index), Some(property))
            }
            (Resolved::Dynamic, None) => {
                self.check_dynamic_property(object, name)?;
                let slot = object.extra_mut().dynamic.get_or_insert_default().slot(Key::Str(name));
                if missing == Missing::Report { Writable::Undefined } else { Writable::Slot(slot, None) }
            }
        })
    }

    /// Reads an [`Writable::Overloaded`] property for a nested write. Only an object or a reference can take one.
    pub(crate) fn read_property_for_write(&mut self, object: &Object, name: &Str, access: Access) -> Res {
        let class = object.class();
        if let Some(element_ref) = ClassHooks::of(class).element_ref.filter(|_| self.is_element(object, name))
            && let Some(element) = element_ref(self, object, Some(&name.into()))?
        {
            return Ok(element);
        }
        let resolved = self.resolve_property(object, name, access, true)?;
        if matches!(resolved, Resolved::Slot(index, _) if object.is_lazy_slot(index)) {
            return self
                .initialize_lazy(object)
                .and_then(|object| self.read_property_for_write(&object, name, access.without_hooks()));
        }
        if let Resolved::Slot(index, property) = resolved
            && (!object.slots()[index].is_undef() || !object.allows_magic(resolved) || class.magic.get.is_none())
        {
            return match object.slots()[index].plain() {
                value if value.tag() == Tag::Object => Ok(value.clone()),
                _ if property.is_readonly() => {
                    Err(self
                        .error(format_args!("Cannot indirectly modify readonly property {}::${name}", property.class)))
                }
                _ => Err(self.not_writable(property, "indirectly modify", access.scope)),
            };
        }
        let value = self.read_property_or_ref(object, name, access, false)?;
        match resolved {
            Resolved::Hooked(property) if property.get.is_none() && value.plain().tag() != Tag::Object => {}
            _ if matches!(value.tag(), Tag::Object | Tag::Ref) => return Ok(value),
            Resolved::Hooked(_) => {}
            _ => {
                self.raise(
                    Level::Notice,
                    format_args!("Indirect modification of overloaded property {class}::${name} has no effect"),
                )?;
                return Ok(value);
            }
        }
        Err(self.error(format_args!("Indirect modification of {class}::${name} is not allowed")))
    }

    pub fn has_property(&mut self, object: &Object, name: &Str, access: Access, presence: Presence) -> Res<bool> {
        let class = object.class();
        let holds = |value: &Value| match presence {
            Presence::Truthy => value.is_truthy(),
            Presence::NotNull => !value.plain().is_null(),
            Presence::Exists => true,
        };
        if self.is_element(object, name) {
            let is_set = self.has_offset(object, &name.into())?;
            if !is_set || presence != Presence::Truthy {
                return Ok(is_set);
            }
        }
        if let Some(value) =
            ClassHooks::of(class).read_property.map(|read| read(self, object, name)).transpose()?.flatten()
        {
            return Ok(holds(&value));
        }
        let resolved = self.resolve_property(object, name, access, true)?;
        if let Resolved::Hooked(_) = resolved {
            return Ok(holds(&self.read_property(object, name, access, true)?));
        }
        if object.is_lazy()
            && let Some(result) = self.forward(
                (object, name, access),
                resolved,
                (class.magic.isset.filter(|_| presence != Presence::Exists), IN_ISSET),
                |vm, object, access| vm.has_property(object, name, access, presence),
            )?
        {
            return Ok(result);
        }
        if let Some(slot) = object.stored(resolved, name) {
            // SAFETY: no PHP has run since the slot was found.
            return Ok(holds(unsafe { &*slot }));
        }
        let Some(isset) = object
            .unguarded(class.magic.isset, name, IN_ISSET)
            .filter(|_| presence != Presence::Exists && object.allows_magic(resolved))
        else {
            return Ok(false);
        };
        let is_set = self.call_guarded(isset, object, name, IN_ISSET, [name.into()])?.is_truthy();
        match object.unguarded(class.magic.get, name, IN_GET) {
            _ if !is_set || presence == Presence::NotNull => Ok(is_set),
            Some(get) => Ok(self.call_guarded(get, object, name, IN_GET, [name.into()])?.is_truthy()),
            None => Ok(false),
        }
    }

    pub fn unset_property(&mut self, object: &Object, name: &Str, access: Access) -> Res<()> {
        let class = object.class();
        if ClassHooks::of(class)
            .write_property
            .map(|write| write(self, object, name, None))
            .transpose()?
            .flatten()
            .is_some()
        {
            return Ok(());
        }
        let resolved = self.resolve_property(object, name, access, class.magic.unset.is_some())?;
        if object.is_lazy()
            && let Some(result) =
                self.forward((object, name, access), resolved, (class.magic.unset, IN_UNSET), |vm, object, access| {
                    vm.unset_property(object, name, access)
                })?
        {
            return Ok(result);
        }
        let is_magic = object.stored(resolved, name).is_none() && object.allows_magic(resolved);
        match (resolved, object.unguarded(class.magic.unset, name, IN_UNSET).filter(|_| is_magic)) {
            (Resolved::Hooked(_), _) => {
                return Err(self.error(format_args!("Cannot unset hooked property {class}::${name}")));
            }
            (Resolved::Slot(_, property), _) if property.has_hooks() => {
                return Err(self.error(format_args!("Cannot unset hooked property {class}::${name}")));
            }
            (_, Some(unset)) => drop(self.call_guarded(unset, object, name, IN_UNSET, [name.into()])?),
            (Resolved::Hidden(property), None) => return Err(self.hidden(object, property)),
            (Resolved::Slot(index, property), None) => {
                self.check_writable(object, index, property, "unset", access.scope)?;
                object.set_slot(index, Value::UNSET_PROPERTY);
            }
            (Resolved::Dynamic, None) if name.first() == Some(&0) => {
                _ = self.resolve_property(object, name, access, false)?
            }
            (Resolved::Dynamic, None) if object.extra().is_none() => {}
            (Resolved::Dynamic, None) => {
                drop(object.extra_mut().dynamic.as_mut().and_then(|table| table.remove(Key::Str(name))))
            }
        }
        Ok(())
    }
}
