//! Resolving the names at a site, and remembering the answer in its slots of the run-time cache.
//!
//! | op | slot 0 | slot 1 |
//! |---|---|---|
//! | `InitFunction` | the function | |
//! | `Constant` | the address of its value | |
//! | `New` | the class, if named | the class, and its constructor if any |
//! | `InitStaticMethod` | the class, if named | the class, and the method |
//! | `ClassConstant` | the class, if named | the class, and the address of the value |
//! | `InitMethod` | the last class, and its method | |
//! | a static property | the class, and the address of the variable | |
//! | a global | its [`Variable`] | |
//!
//! Native code reads the same slots. Those that depend only on a class outlast the request.
#![allow(unsafe_code)]

use crate::image::address;
use crate::vm::{FrameRef, GLOBAL_TABLE, Variable};
use crate::{Res, Str, Value, Vm};
use hathi_shared::abi::CacheEntry;
use hathi_shared::{CacheSlot, Class, ClassKind, ClassRef, Function, Instr, Name, Op, Operand, Property, Symbol};

/// The constant that a frame is reading, as it is written there.
pub(crate) fn constant_being_fetched(frame: FrameRef) -> Option<String> {
    let Op::ClassConstant { class, name, .. } = frame.instr().op else { return None };
    let name = frame.peek(*name).as_str()?;
    match class {
        ClassRef::Named(class) => Some(format!("{class}::{name}")),
        ClassRef::SelfClass => Some(format!("self::{name}")),
        ClassRef::Parent => Some(format!("parent::{name}")),
        _ => None,
    }
}

impl Vm {
    /// Fills a slot with what stays true in later requests.
    #[inline]
    pub(crate) fn remember(&mut self, slot: CacheSlot, key: usize, value: usize) {
        // SAFETY: slots lie inside the cache.
        unsafe { self.cache_entry(slot).write(CacheEntry { key, value }) }
    }

    /// The value of a slot whose key is this class.
    #[inline(always)]
    pub(crate) fn cached_for(&self, slot: CacheSlot, class: &Class) -> Option<usize> {
        Some(self.cached(slot)).filter(|entry| entry.key == address(class)).map(|entry| entry.value)
    }

    pub(crate) fn bind_function(
        &mut self,
        slot: CacheSlot,
        name: Symbol,
        fallback: Option<Symbol>,
    ) -> Res<&'static Function> {
        // SAFETY: the slot holds zero or a function.
        if let Some(function) = unsafe { (self.cached(slot).key as *const Function).as_ref() } {
            return Ok(function);
        }
        let function = self.function_with_key(name.key).or_else(|| self.function_with_key(fallback?.key));
        let function = function.ok_or_else(|| self.error(format_args!("Call to undefined function {name}()")))?;
        self.set_cached(slot, address(function), 0);
        Ok(function)
    }

    pub(crate) fn bind_constant(&mut self, function: &Function, instr: &Instr) -> Res {
        if let Some(value) = self.kept_value(instr.cache) {
            return Ok(value);
        }
        let Op::Constant { name, fallback, written, .. } = *instr.op else {
            unreachable!("only this op has a constant")
        };
        let found = [name].into_iter().chain(fallback).find_map(|name| Some((name, self.find_constant(&name)?)));
        let Some((name, (value, is_deprecated))) = found else {
            let is_offset = fallback.unwrap_or(name) == "__COMPILER_HALT_OFFSET__";
            let offset = self
                .names
                .halt_offsets
                .get(&function.code.source.file)
                .filter(|_| is_offset)
                .map(|&offset| offset.into());
            return offset.ok_or_else(|| self.error(format_args!("Undefined constant \"{written}\"")));
        };
        if is_deprecated {
            self.deprecate_constant(&name)?;
        } else {
            self.keep(instr.cache, vec![value.clone()], 0);
        }
        Ok(value)
    }

    /// The class of a reference that needs no frame. `slot` remembers a named one.
    pub(crate) fn fixed_class(
        &mut self,
        scope: Option<&'static Class>,
        class: ClassRef,
        slot: Option<CacheSlot>,
    ) -> Res<&'static Class> {
        let (keyword, found) = match class {
            ClassRef::Named(name) => return self.named_class(name.name, slot),
            ClassRef::Anonymous(decl) => {
                let class = self.anonymous_class(decl)?;
                slot.inspect(|&slot| self.set_cached(slot, address(class), 0));
                return Ok(class);
            }
            ClassRef::SelfClass => ("self", scope),
            ClassRef::Parent => ("parent", scope.and_then(|scope| scope.parent)),
            ClassRef::Static | ClassRef::Dynamic(_) => ("static", None),
        };
        found.ok_or_else(|| match scope {
            Some(_) if keyword == "parent" => {
                self.error("Cannot access \"parent\" when current class scope has no parent")
            }
            _ => self.error(format_args!("Cannot access \"{keyword}\" when no class scope is active")),
        })
    }

    #[inline]
    fn named_class(&mut self, name: Name, slot: Option<CacheSlot>) -> Res<&'static Class> {
        // SAFETY: the slot holds zero or a class.
        if let Some(class) = slot.and_then(|slot| unsafe { (self.cached(slot).key as *const Class).as_ref() }) {
            return Ok(class);
        }
        let class = self.class(&name)?;
        slot.inspect(|&slot| self.set_cached(slot, address(class), 0));
        Ok(class)
    }

    /// The class of an op's reference, if finding it takes no look-up.
    #[inline(always)]
    pub(super) fn known_class(&self, instr: &Instr, frame: FrameRef, class: ClassRef) -> Option<&'static Class> {
        match class {
            // SAFETY: the op's first slot holds zero or the class.
            ClassRef::Named(_) => unsafe { (self.cached(instr.cache).key as *const Class).as_ref() },
            ClassRef::SelfClass => frame.function().scope,
            ClassRef::Parent => frame.function().scope?.parent,
            ClassRef::Static => frame.this().class(),
            ClassRef::Dynamic(_) | ClassRef::Anonymous(_) => None,
        }
    }

    /// Leaves a dynamic class's operand in place.
    #[inline]
    pub(super) fn resolve_class(
        &mut self,
        frame: FrameRef,
        class: ClassRef,
        slot: Option<CacheSlot>,
    ) -> Res<&'static Class> {
        match (class, frame.this().class()) {
            (ClassRef::Static, Some(called)) => Ok(called),
            (ClassRef::Dynamic(operand), _) => self.read(frame, operand).and_then(|value| self.class_of_value(&value)),
            _ => self.fixed_class(frame.function().scope, class, slot),
        }
    }

    /// `slot` remembers the value, for a name that is a literal.
    pub(crate) fn bind_class_constant(
        &mut self,
        class: &'static Class,
        name: &Str,
        scope: Option<&Class>,
        slot: Option<CacheSlot>,
    ) -> Res {
        if let Some(value) = slot.and_then(|slot| self.cached_for(slot, class)) {
            // SAFETY: kept values last for the request.
            return Ok(unsafe { (*(value as *const Value)).clone() });
        }
        let value = self.class_constant(class, name, scope)?;
        let constant = class.constants.get(name.bytes()).filter(|constant| constant.decl.attributes.is_empty());
        if let Some((slot, kept)) = slot.zip(constant.and_then(|constant| self.kept(constant.value))) {
            self.set_cached(slot, address(class), kept as usize);
        }
        Ok(value)
    }

    /// The variable of a static property. With `quiet`, one that is missing or hidden gives `None`.
    pub(crate) fn bind_static_property(
        &mut self,
        class: &'static Class,
        name: &Str,
        scope: Option<&Class>,
        slot: Option<CacheSlot>,
        quiet: bool,
    ) -> Res<Option<(*mut Value, &'static Property)>> {
        let property = match class.properties.get(name.bytes()) {
            Some(property) if !property.is_readable_from(scope) && !quiet => {
                return Err(self.error(format_args!(
                    "Cannot access {} property {class}::${name}",
                    property.modifiers.visibility()
                )));
            }
            Some(&property) if property.modifiers.is_static() && property.is_readable_from(scope) => property,
            _ if quiet => return Ok(None),
            _ => return Err(self.error(format_args!("Access to undeclared static property {class}::${name}"))),
        };
        let variable = self.static_slot(property)?;
        if class.kind() == ClassKind::Trait {
            self.deprecate(format_args!(
                "Accessing static trait property {class}::${name} is deprecated, it should only be accessed on a class using the trait"
            ))?;
        } else if let Some(slot) = slot.filter(|_| property.is_writable_from(scope)) {
            self.set_cached(slot, address(class), variable as usize);
        }
        Ok(Some((variable, property)))
    }

    /// `slot` remembers it, for a name that is a literal.
    pub(crate) fn bind_global(&mut self, name: &Str, slot: Option<CacheSlot>) -> *mut Variable {
        if let Some(known) = slot.map(|slot| self.cached(slot).key).filter(|&known| known != 0) {
            return known as *mut Variable;
        }
        let variable = self.variable(GLOBAL_TABLE, name);
        slot.inspect(|&slot| self.set_cached(slot, variable as usize, 0));
        variable
    }
}

/// The slot, if the name that it would remember is a literal.
pub(super) fn if_literal(name: Operand, slot: CacheSlot) -> Option<CacheSlot> {
    matches!(name, Operand::Const(_)).then_some(slot)
}
