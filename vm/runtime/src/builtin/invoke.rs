//! Calling a built-in: its frame, its argument checks and its defaults.
#![allow(unsafe_code)]

use super::registry::Run;
use crate::heap::heap;
use crate::ops::{Coercion, TypeScope};
use crate::vm::into_raw_result;
use crate::{Call, Level, Res, Tag, Value, Vm};
use hathi_shared::abi::{CALL_HEAD, EXTRA_NAMED, Frame, FrameFlags, VmState};
use hathi_shared::{BuiltinBody, BuiltinFlags, CodeFlags, Function, Initializer, Param, RawValue, TypeMask};

/// The [`hathi_shared::abi::Entry`] of every built-in.
pub(crate) unsafe extern "C" fn entry(
    state: *mut VmState,
    caller: *mut Frame,
    function: &'static Function,
    area: *mut RawValue,
    count: u32,
) -> RawValue {
    // SAFETY: the calling convention holds.
    unsafe {
        Vm::at_boundary(state, caller, |vm| {
            let result = vm.call_builtin(function, area.cast(), count);
            into_raw_result(vm.poll().and(result))
        })
    }
}

impl Vm {
    /// # Safety
    /// `area` is a call area with `count` arguments, which this takes over. `function` is built in.
    #[inline(always)]
    pub(crate) unsafe fn call_builtin(&mut self, function: &'static Function, area: *mut Value, count: u32) -> Res {
        let passed = (count & !EXTRA_NAMED) as usize;
        let mut frame =
            Frame { prev: self.frame, pc: area.cast(), function, flags: FrameFlags::BUILTIN, detail: count };
        self.frame = &raw mut frame;
        let meets_world = !function.builtin_has(BuiltinFlags::PURE);
        heap().has_met_world |= meets_world;
        // SAFETY: as the caller promises.
        let (this, arguments) = unsafe { (&*area.add(1), std::slice::from_raw_parts_mut(area.add(CALL_HEAD), passed)) };
        let result =
            if count & EXTRA_NAMED == 0 && function.accepts_as_is(arguments.iter().map(|value| value.plain().tag())) {
                self.run_builtin(function, this, arguments, None)
            } else {
                self.check_and_run_builtin(function, this, arguments, count & EXTRA_NAMED != 0)
            };
        self.frame = frame.prev;
        // Its callbacks may have included files since.
        heap().has_met_world |= meets_world;
        for argument in arguments {
            drop(argument.take());
        }
        result
    }

    #[inline(never)]
    fn check_and_run_builtin(
        &mut self,
        function: &'static Function,
        this: &Value,
        arguments: &mut [Value],
        has_named: bool,
    ) -> Res {
        self.check_builtin_arguments(function, arguments, has_named)?;
        match arguments.split_last() {
            Some((named, rest)) if has_named => self.run_builtin(function, this, rest, Some(named)),
            _ => self.run_builtin(function, this, arguments, None),
        }
    }

    /// Runs a built-in on arguments that fit its signature.
    #[inline(always)]
    pub(crate) fn run_builtin(
        &mut self,
        function: &'static Function,
        this: &Value,
        arguments: &[Value],
        named: Option<&Value>,
    ) -> Res {
        let Some(body) = &function.builtin else { return Ok(Value::NULL) };
        let defaults = match body.defaults.get() {
            Some(defaults) => defaults,
            None => self.builtin_defaults(function, body)?,
        };
        // SAFETY: defaults are immortal, and `run` was made from this type.
        let (defaults, run) = unsafe {
            (
                std::slice::from_raw_parts(defaults.as_ptr().cast(), defaults.len()),
                std::mem::transmute::<usize, Run>(body.run),
            )
        };
        run(self, &Call { function, this, arguments, named: named.and_then(Value::as_array), defaults })
    }

    #[cold]
    fn builtin_defaults(
        &mut self,
        function: &'static Function,
        body: &'static BuiltinBody,
    ) -> Res<&'static [RawValue]> {
        let mut defaults = Vec::new();
        for param in &function.code.params {
            defaults.push(match &param.default {
                None => RawValue::UNDEF,
                Some(Initializer::Literal(literal)) => self.image.literal(literal).raw(),
                Some(initializer) => match self.evaluate(initializer, function.scope)? {
                    value if value.tag() == Tag::Object => RawValue::UNDEF,
                    value => value.as_str().map_or(value.clone(), |text| self.image.arena().name(text).into()).raw(),
                },
            });
        }
        Ok(body.defaults.get_or_init(|| defaults.into()))
    }

    fn check_builtin_arguments(
        &mut self,
        function: &'static Function,
        arguments: &mut [Value],
        has_named: bool,
    ) -> Res<()> {
        let code = function.code;
        if code.flags.contains(CodeFlags::DEPRECATED) {
            self.deprecate_function(function, None)?;
        }
        let passed = arguments.len() - usize::from(has_named);
        let (least, most) =
            (code.required_params as usize, if code.is_variadic() { usize::MAX } else { code.params.len() });
        if passed < least || passed > most {
            let (bound, limit) = if passed < least { ("at least", least) } else { ("at most", most) };
            let (bound, plural) = (if least == most { "exactly" } else { bound }, if limit == 1 { "" } else { "s" });
            let message = format_args!("{function}() expects {bound} {limit} argument{plural}, {passed} given");
            return Err(self.throw("ArgumentCountError", message));
        }
        for (index, argument) in arguments[..passed].iter_mut().enumerate() {
            if let Some(param) = code.param_for(index) {
                self.check_builtin_argument(function, param, index, argument)?;
            }
        }
        if has_named && !function.builtin.as_ref().is_some_and(|body| body.flags.contains(BuiltinFlags::NAMED)) {
            let message = format_args!("{function}() does not accept unknown named parameters");
            return Err(self.throw("ArgumentCountError", message));
        }
        Ok(())
    }

    fn check_builtin_argument(
        &mut self,
        function: &'static Function,
        param: &'static Param,
        index: usize,
        argument: &mut Value,
    ) -> Res<()> {
        if argument.is_undef() {
            return match &param.default {
                Some(_) => Ok(()),
                None if index < function.code.required_params as usize => {
                    Err(self.argument_error("ArgumentCountError", index + 1, "not passed"))
                }
                None => {
                    let problem = "must be passed explicitly, because the default value is not known";
                    Err(self.argument_error("ArgumentCountError", index + 1, problem))
                }
            };
        }
        let Some(ty) = &param.ty else { return Ok(()) };
        // The built-in resolves a callback itself, and says then what is wrong with it.
        let is_unchecked = function.builtin_has(BuiltinFlags::UNCHECKED) && ty.members().len() > 1;
        if ty.mask.has(argument.plain().tag()) || ty.mask.contains(TypeMask::CALLABLE) || is_unchecked {
            return Ok(());
        }
        let strict = self.caller_is_strict();
        let mut value = argument.plain().clone();
        if value.is_null() && !strict && ty.mask.intersects(TypeMask::SCALAR - TypeMask::FALSE) {
            let name = std::fmt::from_fn(|f| if param.variadic { Ok(()) } else { write!(f, " (${})", param.name) });
            let message =
                format_args!("{function}(): Passing null to parameter #{}{name} of type {ty} is deprecated", index + 1);
            self.raise(Level::Deprecated, message)?;
            value = Value::FALSE;
        }
        // Unlike a function written in PHP, a built-in that takes `string|int` cuts a float to an integer.
        if let Some(float) = value.as_float().filter(|&float| !strict && crate::number::fits_int(float))
            && ty.mask.contains(TypeMask::INT | TypeMask::STRING)
        {
            value = self.implicit_int(float)?.into();
        }
        if !self.coerce(ty, &mut value, TypeScope::of(function, &Value::NULL), Coercion::of(strict))? {
            let problem = format!("must be of type {}, {} given", spelled(ty), argument.given_name());
            return Err(self.argument_error("TypeError", index + 1, problem));
        }
        if !param.by_ref {
            argument.replace(value);
        }
        Ok(())
    }
}

/// Built-ins say `array` for a parameter that also takes objects as a legacy.
fn spelled(ty: &hathi_shared::Type) -> String {
    if ty.mask == TypeMask::ARRAY | TypeMask::OBJECT { "array".into() } else { ty.to_string() }
}
