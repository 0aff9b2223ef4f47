//! A function's two ends: checking what it is given, and what it returns.
#![allow(unsafe_code)]

use crate::image::address;
use crate::ops::{Coercion, TypeScope};
use crate::vm::FrameRef;
use crate::{Array, Res, Unwind, Value, Vm};
use hathi_shared::layout::closure_slot;
use hathi_shared::{CacheSlot, CodeFlags, Initializer, Instr, Modifiers, Operand, Param, Reg, Type, TypeMask};

/// Copies a closure's captured variables into its locals.
#[inline(always)]
pub(crate) fn copy_captures(frame: FrameRef) {
    if let Some(closure) = frame.callee().as_object() {
        for (capture, value) in
            frame.function().code.captures.iter().zip(&closure.slots()[closure_slot::FIRST_CAPTURE..])
        {
            frame.put(capture.local, value.clone());
        }
    }
}

/// Whether each argument has its type as it is, or is missing and has a literal default. It fills those in.
#[inline(always)]
pub(super) fn needs_no_checks(vm: &mut Vm, instr: &Instr, frame: FrameRef) -> bool {
    let function = frame.function();
    let fits = |(index, mask): (usize, &TypeMask)| {
        let slot = frame.reg(Reg::local(index));
        if slot.is_undef() {
            // SAFETY: the defaults are immortal.
            slot.replace(unsafe { Value::from_raw(vm.body_of(function).defaults[index]) });
            return !slot.is_undef();
        }
        let ty = || function.code.params[index].ty.as_ref();
        mask.has(slot.plain().tag())
            || ty().is_some_and(|ty| vm.has_type_at(instr.cache.plus(1 + index), slot.plain(), ty, frame))
    };
    function.shape.receives_simply && function.masks.iter().enumerate().all(fits)
}

/// The file and line of the call, if code written in PHP made it.
fn call_site(frame: FrameRef) -> Option<(crate::Name, u32)> {
    frame.visible_caller()?.position()
}

impl Vm {
    /// As [`Self::has_type`], for the running function. The slot's value remembers a class that will always have the type.
    #[inline(always)]
    pub(super) fn has_type_at(&mut self, slot: CacheSlot, value: &Value, ty: &Type, frame: FrameRef) -> bool {
        let Some(class) = value.as_object().map(|object| object.class()) else { return ty.mask.has(value.tag()) };
        if self.cached(slot).value == address(class) {
            return true;
        }
        let fits = self.class_has_type(class, ty, TypeScope::of(frame.function(), frame.this()));
        if fits && !self.has_class_aliases() && !ty.mask.contains(TypeMask::STATIC) {
            self.remember(slot, self.cached(slot).key, address(class));
        }
        fits
    }

    pub(super) fn receive(&mut self, frame: FrameRef) -> Res<()> {
        let function = frame.function();
        if function.code.flags.contains(CodeFlags::DEPRECATED) {
            let inner = std::mem::replace(&mut self.frame, frame.head().prev);
            let is_magic = function.name.key == "__call" || function.name.key == "__callstatic";
            let name = is_magic.then(|| frame.reg(Reg::FIRST_LOCAL).as_str().cloned()).flatten();
            let raised = self.deprecate_function(function, name.as_ref());
            self.frame = inner;
            raised?;
        }
        let fixed = function.code.fixed_params();
        for (index, param) in fixed.iter().enumerate() {
            let slot = frame.reg(Reg::local(index));
            if slot.is_undef() {
                let Some(default) = &param.default else { return Err(self.missing_argument(frame, index)) };
                *slot = self.default_argument(frame, default, index)?;
            }
            self.check_argument(frame, param, index, slot)?;
        }
        if let Some(param) = function.code.params.get(fixed.len()) {
            let mut extra: Array = frame.reg(Reg::ARGUMENTS).as_array().cloned().unwrap_or_default();
            for position in 0..extra.end() {
                let value = extra.value_at(position).filter(|value| !function.masks[fixed.len()].has(value.tag()));
                if let Some(mut value) = value.map(|value| value.owned()) {
                    self.check_argument(frame, param, fixed.len() + position, &mut value)?;
                    extra.set_at(position, value);
                }
            }
            frame.put(Reg::local(fixed.len()), extra.into());
        }
        copy_captures(frame);
        Ok(())
    }

    /// A computed default is kept for the request, unless computing it makes an object or raises something.
    #[inline]
    fn default_argument(&mut self, frame: FrameRef, default: &'static Initializer, index: usize) -> Res {
        let (slot, raised) = (frame.instr().cache.plus(1 + index), self.errors.raised);
        let Initializer::Code { creates_objects: false, .. } = default else {
            return self.evaluate(default, frame.function().scope);
        };
        if let Some(kept) = self.kept_value(slot) {
            return Ok(kept);
        }
        let value = self.evaluate(default, frame.function().scope)?;
        if self.errors.raised == raised {
            self.keep(slot, vec![value.clone()], 0);
        }
        Ok(value)
    }

    #[cold]
    fn missing_argument(&mut self, frame: FrameRef, index: usize) -> Unwind {
        let function = frame.function();
        let (code, passed) = (function.code, frame.arguments().len());
        if index < passed {
            return self.argument_error("ArgumentCountError", index + 1, "not passed");
        }
        let bound = if code.required_params as usize == code.fixed_params().len() { "exactly" } else { "at least" };
        let site = call_site(frame).map(|(file, line)| format!(" in {file} on line {line}")).unwrap_or_default();
        let required = code.required_params;
        self.throw(
            "ArgumentCountError",
            format_args!(
                "Too few arguments to function {function}(), {passed} passed{site} and {bound} {required} expected"
            ),
        )
    }

    #[inline]
    fn check_argument(&mut self, frame: FrameRef, param: &'static Param, index: usize, slot: &mut Value) -> Res<()> {
        let scope = TypeScope::of(frame.function(), frame.this());
        let Some(ty) = param.ty.as_ref().filter(|ty| !self.has_type(slot.plain(), ty, scope)) else { return Ok(()) };
        let (mut value, coercion) = (slot.plain().clone(), Coercion::of(self.caller_is_strict()));
        let may_coerce = !slot.as_reference().is_some_and(|reference| reference.is_typed());
        if (may_coerce || ty.mask.contains(TypeMask::CALLABLE)) && self.coerce(ty, &mut value, scope, coercion)? {
            *slot.plain_mut() = value;
            return Ok(());
        }
        let site =
            call_site(frame).map(|(file, line)| format!(", called in {file} on line {line}")).unwrap_or_default();
        Err(self.argument_error(
            "TypeError",
            index + 1,
            format_args!("must be of type {}, {} given{site}", scope.show(ty), slot.given_name()),
        ))
    }

    pub(super) fn check_return(&mut self, frame: FrameRef, operand: Operand) -> Res {
        let (function, mut result) = (frame.function(), self.take_with_ref(frame, operand)?);
        let scope = TypeScope::of(function, frame.this());
        let Some(ty) = function.code.return_type.as_ref().filter(|ty| !self.has_type(result.plain(), ty, scope)) else {
            // PHP reads an unset variable once to check it, and again to return it.
            return if matches!(operand, Operand::Var(_)) { self.read(frame, operand) } else { Ok(result) };
        };
        let mut value = result.plain().clone();
        let may_coerce = !result.as_reference().is_some_and(|reference| reference.is_typed());
        if !may_coerce || !self.coerce(ty, &mut value, scope, Coercion::of(frame.is_strict()))? {
            return Err(self.wrong_return(frame, &value.given_name()));
        }
        *result.plain_mut() = value;
        Ok(result)
    }

    #[cold]
    pub(super) fn wrong_return(&mut self, frame: FrameRef, given: &str) -> Unwind {
        let function = frame.function();
        match &function.code.return_type {
            _ if function.modifiers.contains(Modifiers::ABSTRACT) => {
                let name = frame
                    .arguments()
                    .get(0)
                    .and_then(|name| name.as_str().cloned())
                    .filter(|_| function.name.key == "__callstatic");
                let (class, name) = (
                    function.scope.map(ToString::to_string).unwrap_or_default(),
                    name.unwrap_or(function.name.name.into()),
                );
                let inner = std::mem::replace(&mut self.frame, frame.head().prev);
                let unwind = self.error(format_args!("Cannot call abstract method {class}::{name}()"));
                self.frame = inner;
                unwind
            }
            Some(ty) if ty.mask != TypeMask::NEVER => {
                let expected = TypeScope::of(function, frame.this()).show(ty);
                self.type_error(format_args!("{function}(): Return value must be of type {expected}, {given} returned"))
            }
            _ => {
                let kind = if function.scope.is_some() { "method" } else { "function" };
                self.type_error(format_args!("{function}(): never-returning {kind} must not implicitly return"))
            }
        }
    }
}
