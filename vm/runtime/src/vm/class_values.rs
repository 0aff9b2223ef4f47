//! The values that belong to a class in one request: constants, enum cases, static properties and defaults.
#![allow(unsafe_code)]

use super::{Res, Vm};
use crate::heap::heap;
use crate::interp::constant_being_fetched;
use crate::ops::{Coercion, TypeScope};
use crate::{Array, ClassHooks, Function, Level, Object, Value};
use hathi_shared::layout::{ENUM_VALUE_SLOT, ObjectFlags};
use hathi_shared::{CacheSlot, Class, ClassConstant, ClassKind, Initializer, Modifiers, Property, Storage, is_visible};

/// The key of a constant's cache slot while its value is being computed.
const EVALUATING: usize = 1;

impl Vm {
    /// Keeps values in place for the rest of the request, and notes their address in a cache slot.
    pub(crate) fn keep(&mut self, slot: CacheSlot, values: Vec<Value>, note: usize) -> *mut Value {
        let block = heap().allocate(size_of_val(&*values).max(1)).cast::<Value>();
        crate::heap::checks::note_kept(std::ptr::slice_from_raw_parts_mut(block, values.len()));
        // SAFETY: the block is fresh and has room for them all.
        values.into_iter().enumerate().for_each(|(index, value)| unsafe { block.add(index).write(value) });
        self.set_cached(slot, block as usize, note);
        block
    }

    #[inline(always)]
    pub(crate) fn kept(&self, slot: CacheSlot) -> Option<*mut Value> {
        Some(self.cached(slot).key).filter(|&key| key > EVALUATING).map(|key| key as *mut Value)
    }

    #[inline(always)]
    pub(crate) fn kept_value(&self, slot: CacheSlot) -> Option<Value> {
        // SAFETY: kept values last for the request.
        self.kept(slot).map(|value| unsafe { (*value).clone() })
    }

    /// Evaluates a constant expression in a class's scope.
    pub fn evaluate(&mut self, initializer: &'static Initializer, scope: Option<&'static Class>) -> Res {
        match initializer {
            Initializer::Literal(literal) => Ok(self.image.literal(literal)),
            Initializer::Code { code, .. } => {
                let function = self.noted_function(code, scope);
                self.call_for_ref(&function.into(), &scope.into(), [])
            }
        }
    }

    /// `Class::NAME` as code in `scope` sees it, deprecation included.
    pub fn class_constant(&mut self, class: &'static Class, name: &[u8], scope: Option<&Class>) -> Res {
        let constant = self.find_class_constant(class, name, scope)?;
        if let Some(note) = self.attribute_note(&constant.decl.attributes, "deprecated", Some(constant.class))? {
            let kind = if constant.decl.is_case { "Enum case" } else { "Constant" };
            let level = if constant.class.is_builtin { Level::Deprecated } else { Level::UserDeprecated };
            self.raise(level, format_args!("{kind} {}::{} is deprecated{note}", constant.class, constant.decl.name))?;
        }
        self.constant_value(constant)
    }

    pub(crate) fn find_class_constant(
        &mut self,
        class: &'static Class,
        name: &[u8],
        scope: Option<&Class>,
    ) -> Res<&'static ClassConstant> {
        let shown = String::from_utf8_lossy(name);
        let Some(&constant) = class.constants.get(name) else {
            let written = self.running_initializer().and_then(constant_being_fetched);
            return Err(self
                .error(format_args!("Undefined constant {}", written.unwrap_or_else(|| format!("{class}::{shown}")))));
        };
        let modifiers = constant.decl.modifiers;
        if !is_visible(modifiers, constant.class, constant.class, scope) {
            return Err(self.error(format_args!("Cannot access {} constant {class}::{shown}", modifiers.visibility())));
        }
        if class.kind() == ClassKind::Trait {
            return Err(self.error(format_args!("Cannot access trait constant {class}::{shown} directly")));
        }
        Ok(constant)
    }

    pub fn constant_value(&mut self, constant: &'static ClassConstant) -> Res {
        if let Some(value) = self.kept_value(constant.value) {
            return Ok(value);
        }
        self.before_effect()?;
        let (decl, class) = (constant.decl, constant.class);
        // As in PHP, only a use inside another constant expression counts toward a circle.
        let user = self.running_initializer();
        if let Some(user) = user {
            if self.cached(constant.value).key == EVALUATING {
                let written = constant_being_fetched(user).unwrap_or_else(|| format!("{class}::{}", decl.name));
                return Err(self.error(format_args!("Cannot declare self-referencing constant {written}")));
            }
            self.set_cached(constant.value, EVALUATING, 0);
        }
        let value = self.compute_constant(constant);
        // Computing it may have needed it, and so kept it already.
        if self.kept(constant.value).is_some() {
            return value.and_then(|_| self.constant_value(constant));
        }
        if user.is_some() {
            self.set_cached(constant.value, 0, 0);
        }
        value.inspect(|value| _ = self.keep(constant.value, vec![value.clone()], 0))
    }

    fn running_initializer(&self) -> Option<super::FrameRef> {
        self.frames().next().filter(|frame| frame.function().code.kind == hathi_shared::CodeKind::Initializer)
    }

    fn compute_constant(&mut self, constant: &'static ClassConstant) -> Res {
        let (decl, class) = (constant.decl, constant.class);
        let mut value = decl.value.as_ref().map(|value| self.evaluate(value, Some(class))).transpose()?;
        if decl.is_case {
            self.check_distinct_cases(class)?;
            if let Some((value, backing)) =
                value.as_ref().zip(class.decl.backing).filter(|(value, mask)| !mask.has(value.tag()))
            {
                let (given, backing) = (value.type_name(), hathi_shared::Type::of(backing));
                return Err(
                    self.type_error(format_args!("Enum case type {given} does not match enum backing type {backing}"))
                );
            }
            let slots: Vec<_> = [decl.name.into()].into_iter().chain(value).collect();
            return Ok(Object::allocate(class, ObjectFlags::empty(), slots.into_iter()).into());
        }
        let value = value.get_or_insert_default();
        if let Some(ty) = &decl.ty
            && !self.coerce(ty, value, TypeScope { scope: Some(class), called: Some(class) }, Coercion::Strict)?
        {
            let given = value.type_name();
            return Err(self.type_error(format_args!(
                "Cannot assign {given} to class constant {class}::{} of type {ty}",
                decl.name
            )));
        }
        Ok(value.take())
    }

    /// The cases of an enum, in order.
    pub fn enum_cases(&mut self, class: &'static Class) -> Res<Vec<Object>> {
        let cases = class.constants.values().filter(|constant| constant.decl.is_case);
        cases.filter_map(|&case| self.constant_value(case).map(Value::into_object).transpose()).collect()
    }

    /// The backing value of an enum case.
    pub fn enum_value(case: &Object) -> Option<&Value> {
        case.slots().get(ENUM_VALUE_SLOT).filter(|_| case.class().kind() == ClassKind::Enum)
    }

    /// What a property starts as: `Undef` for a typed one without a default.
    pub fn default_value(&mut self, property: &'static Property) -> Res {
        match &property.decl.default {
            None => Ok(if property.ty().is_some() { Value::UNDEF } else { Value::NULL }),
            Some(Initializer::Literal(literal)) => Ok(self.image.literal(literal)),
            Some(initializer) => {
                let value = self.evaluate(initializer, Some(property.class))?;
                self.check_property_type(property, value, Coercion::Strict)
            }
        }
    }

    /// The variable of a static property. It stays in place for the request.
    pub(crate) fn static_slot(&mut self, property: &'static Property) -> Res<*mut Value> {
        let Storage::Static(slot) = property.storage else { return Err(self.error("The property is not static")) };
        if self.kept(slot).is_none() {
            let value = self.default_value(property)?;
            if self.kept(slot).is_none() {
                self.keep(slot, vec![value], 0);
            }
        }
        Ok(self.cached(slot).key as *mut Value)
    }

    /// The variable of a static property, `Undef` while uninitialised. The borrow must end before PHP can run.
    pub fn static_variable(&mut self, property: &'static Property) -> Res<&mut Value> {
        // SAFETY: kept values last for the request.
        Ok(unsafe { &mut *self.static_slot(property)? })
    }

    /// The static variables of a function that is no closure, by name, references as they are.
    pub fn static_variables(&mut self, function: &'static Function) -> Array {
        let variables = function.code.statics.iter().enumerate().map(|(index, variable)| {
            let kept = function.body.get().and_then(|body| self.kept(body.statics.plus(index)));
            // SAFETY: kept values last for the request.
            let current = kept.map(|value| unsafe { (*value).clone_element() }).filter(|value| !value.is_undef());
            (variable.name, current.or_else(|| variable.literal.as_ref().map(|literal| self.image.literal(literal))))
        });
        Array::from_pairs(variables)
    }

    /// An instance with its properties' defaults, before any constructor.
    #[inline]
    pub fn instantiate(&mut self, class: &'static Class) -> Res<Object> {
        let defaults = match self.kept(class.defaults) {
            Some(defaults) => defaults,
            None => self.prepare_instances(class)?,
        };
        let flags = ObjectFlags::from_bits_retain(self.cached(class.defaults).value as u16);
        // SAFETY: `prepare_instances` kept one default for each slot.
        let defaults = unsafe { std::slice::from_raw_parts(defaults, class.slots.len()) };
        let object = Object::allocate(class, flags, defaults.iter().cloned());
        if class.native.is_some()
            && let Some(created) = ClassHooks::of(class).created
        {
            created(self, &object)?;
        }
        Ok(object)
    }

    #[cold]
    pub(crate) fn prepare_instances(&mut self, class: &'static Class) -> Res<*mut Value> {
        if !class.is_instantiable() {
            let is_abstract = class.kind() == ClassKind::Class && class.decl.modifiers.contains(Modifiers::ABSTRACT);
            let kind = if is_abstract { "abstract class" } else { class.kind().keyword() };
            return Err(self.error(format_args!("Cannot instantiate {kind} {class}")));
        }
        self.evaluate_class(class)?;
        let defaults = class.slots.iter().map(|&property| self.default_value(property)).collect::<Res<_>>()?;
        Ok(self.keep(class.defaults, defaults, instance_flags(class).bits().into()))
    }

    /// Evaluates a class's constants and static properties. PHP does so on its first use, so their errors show then.
    pub fn evaluate_class(&mut self, class: &'static Class) -> Res<()> {
        for &constant in
            class.constants.values().filter(|constant| matches!(constant.decl.value, Some(Initializer::Code { .. })))
        {
            if self.cached(constant.value).key != EVALUATING {
                self.constant_value(constant)?;
            }
        }
        let mut statics = class.properties.values().filter(|property| property.modifiers.is_static());
        statics.try_for_each(|&property| self.static_slot(property).map(drop))
    }

    pub fn check_clone_visibility(&mut self, class: &Class, scope: Option<&Class>) -> Res<()> {
        let method = class.magic.clone.filter(|_| !class.flags.contains(crate::ClassFlags::NOT_CLONEABLE));
        let Some(hathi_shared::Lookup::Hidden(method)) = method.map(|_| class.find_method(b"__clone", scope)) else {
            return Ok(());
        };
        let (visibility, scope) = (method.modifiers.visibility(), super::describe_scope(scope));
        Err(self.error(format_args!("Call to {visibility} method {method}() from {scope}")))
    }

    /// A new `stdClass`.
    pub fn new_std_object(&mut self) -> Object {
        Object::allocate(self.builtin_class("stdClass"), ObjectFlags::empty(), std::iter::empty())
    }

    /// A new instance of a built-in class, with its native state.
    pub fn new_native(&mut self, class: &str, state: impl crate::NativeState) -> Res<Object> {
        let class = self.builtin_class(class);
        let object = self.instantiate(class)?;
        object.set_native(Box::new(state));
        Ok(object)
    }

    /// As `clone`, without checking the visibility of `__clone`. `then` runs while readonly properties may be written.
    pub fn clone_object(&mut self, object: &Object, then: impl FnOnce(&mut Self, &Object) -> Res<()>) -> Res<Object> {
        if !object.is_lazy() {
            return self.copy_object(object, then);
        }
        let instance = self.initialize_lazy(object)?;
        let copy = self.copy_object(&instance, then)?;
        Ok(if instance.is(object) { copy } else { self.proxy_like(object, copy) })
    }

    /// Like `clone`, but without calling `__clone`.
    pub fn copy_plainly(&mut self, object: &Object) -> Res<Object> {
        let class = object.class();
        if class.flags.contains(crate::ClassFlags::NOT_CLONEABLE) || class.kind() == ClassKind::Enum {
            return Err(self.error(format_args!("Trying to clone an uncloneable object of class {class}")));
        }
        let copy = Object::allocate(
            class,
            instance_flags(class) | object.flags() & ObjectFlags::FALSY,
            object.slots().iter().map(Value::clone_element),
        );
        for (slot, &property) in copy.slots().iter().zip(&class.slots) {
            slot.as_reference().inspect(|reference| reference.add_holder(property));
        }
        if let Some(extra) = object.extra() {
            if !extra.items.is_empty() {
                copy.extra_mut().items = extra.items.copy(0);
            }
            copy.extra_mut().dynamic = extra.dynamic.as_ref().map(|properties| properties.copy(0));
            if let Some(state) = object.any_native().and_then(|native| native.duplicate()) {
                copy.set_native(state);
            }
        }
        Ok(copy)
    }

    fn copy_object(&mut self, object: &Object, then: impl FnOnce(&mut Self, &Object) -> Res<()>) -> Res<Object> {
        let (class, copy) = (object.class(), self.copy_plainly(object)?);
        let mut unlocked = |work: &mut dyn FnMut(&mut Self) -> Res<()>| {
            copy.set_flags(copy.flags() | ObjectFlags::CLONING);
            let result = work(self);
            copy.set_flags(copy.flags() - ObjectFlags::CLONING);
            if copy.extra().is_some() {
                copy.extra_mut().guards.clear();
            }
            result
        };
        if let Some(method) = class.magic.clone {
            unlocked(&mut |vm| vm.call_on(method, &copy, []).map(drop))?;
        }
        let mut then = Some(then);
        unlocked(&mut |vm| then.take().map_or(Ok(()), |then| then(vm, &copy)))?;
        Ok(copy)
    }

    /// The name that a value gives a class in `new $x` and `$x::f()`.
    pub(crate) fn class_of_value(&mut self, value: &Value) -> Res<&'static Class> {
        match (value.as_object(), value.as_str().cloned()) {
            (Some(object), _) => Ok(object.class()),
            (_, Some(name)) => self.class(&name),
            _ => Err(self.error("Class name must be a valid object or a string")),
        }
    }
}

pub(crate) fn instance_flags(class: &Class) -> ObjectFlags {
    let mut flags = ObjectFlags::empty();
    flags.set(ObjectFlags::DESTRUCTS, class.magic.destruct.is_some());
    flags.set(
        ObjectFlags::HOOKED,
        class.flags.intersects(crate::ClassFlags::HAS_HOOKS | crate::ClassFlags::INTERCEPTS_PROPERTIES),
    );
    flags
}
