//! Calling PHP from Rust, and matching arguments to parameters.
#![allow(unsafe_code)]

use super::{Callable, Res, Unwind, Vm};
use crate::{Array, Key, Object, Ref, Str, Tag, Value};
use hathi_shared::abi::{CALL_HEAD, EXTRA_NAMED};
use hathi_shared::{BuiltinFlags, Class, Function, RawValue};
use smallvec::SmallVec;

#[inline(always)]
pub(crate) fn into_raw_result(result: Res) -> RawValue {
    result.map_or(RawValue::UNDEF, Value::into_raw)
}

/// A call area under construction, for arguments that may be named or spread.
pub(crate) struct Bound {
    /// `None` for a call through `__call`, and for a missing constructor.
    function: Option<&'static Function>,
    area: SmallVec<[Value; 8]>,
    extra_named: Array,
    has_named: bool,
}

impl Bound {
    pub fn new(callable: &Callable) -> Self {
        let area = SmallVec::from_iter([callable.callee.clone(), callable.this.clone()]);
        Self { function: callable.function(), area, extra_named: Array::new(), has_named: false }
    }

    pub fn has_named(&self) -> bool {
        self.has_named
    }

    /// The position that the next argument gets, by its name if it has one.
    pub fn position(&self, name: Option<&[u8]>) -> usize {
        let (Some(name), Some(function)) = (name, self.function) else { return self.area.len() - CALL_HEAD };
        let fixed = function.code.fixed_params();
        fixed.iter().position(|param| *param.name == *name).unwrap_or(fixed.len())
    }

    pub fn takes_by_ref(&self, name: Option<&[u8]>) -> bool {
        self.function.is_some_and(|function| function.takes_by_ref(self.position(name)))
    }

    /// Adds an argument that is a reference exactly if its parameter takes one.
    pub fn add(&mut self, vm: &mut Vm, name: Option<&Str>, value: Value) -> Res<()> {
        let Some(name) = name else {
            self.area.push(value);
            return Ok(());
        };
        self.has_named = true;
        let position = self.position(Some(name));
        let is_new = match self.function.map(|function| function.code) {
            Some(code) if position < code.fixed_params().len() => {
                if self.area.len() <= CALL_HEAD + position {
                    self.area.resize(CALL_HEAD + position + 1, Value::UNDEF);
                }
                self.area[CALL_HEAD + position].replace(value).is_undef()
            }
            Some(code) if !code.is_variadic() => return Err(vm.error(format_args!("Unknown named parameter ${name}"))),
            None if self.area[0].is_null() => return Err(vm.error(format_args!("Unknown named parameter ${name}"))),
            _ => {
                let is_new = !self.extra_named.contains(Key::Str(name));
                self.extra_named.set(Key::Str(name), value);
                is_new
            }
        };
        if is_new {
            Ok(())
        } else {
            Err(vm.error(format_args!("Named parameter ${name} overwrites previous argument")))
        }
    }

    /// Adds an argument that came from Rust or from an array, and so may not be passed as its parameter wants.
    pub fn add_any(&mut self, vm: &mut Vm, name: Option<&Str>, value: Value) -> Res<()> {
        let by_ref = self.takes_by_ref(name.map(Str::bytes));
        let value = match self.function {
            None => value,
            _ if !by_ref => value.into_plain(),
            Some(function) if value.tag() != Tag::Ref => {
                if !function.builtin_has(BuiltinFlags::PREFER_REF) {
                    let argument = describe_argument(function, self.position(name.map(Str::bytes)));
                    vm.warn(format_args!("{argument} must be passed by reference, value given"))?;
                }
                Ref::new(value).into()
            }
            _ => value,
        };
        self.add(vm, name, value)
    }

    /// The whole area, and the count that goes with it.
    pub fn finish(mut self) -> (Option<&'static Function>, SmallVec<[Value; 8]>, u32) {
        if let Some((magic, name)) = Callable::magic_method(&self.area[0], &self.area[1]) {
            let mut arguments: Array = self.area.drain(CALL_HEAD..).collect();
            self.extra_named.iter().for_each(|(key, value)| arguments.set(key, value));
            self.area[0] = magic.into();
            self.area.extend([name.into(), arguments.into()]);
            return (Some(magic), self.area, 2);
        }
        let flag = if self.extra_named.is_empty() { 0 } else { EXTRA_NAMED };
        if flag != 0 {
            self.area.push(self.extra_named.into());
        }
        let count = (self.area.len() - CALL_HEAD) as u32 | flag;
        (self.function, self.area, count)
    }

    pub fn call(self, vm: &mut Vm) -> Res {
        let (Some(function), mut area, count) = self.finish() else { return Ok(Value::NULL) };
        vm.before_call()?;
        // SAFETY: the callee takes over the arguments, so the area forgets them.
        unsafe {
            area.set_len(CALL_HEAD);
            vm.enter(function, area.as_mut_ptr(), count)
        }
    }
}

/// "f(): Argument #1 ($name)".
pub(crate) fn describe_argument(function: &Function, index: usize) -> String {
    let name = function.code.fixed_params().get(index).map(|param| format!(" (${})", param.name));
    format!("{function}(): Argument #{}{}", index + 1, name.unwrap_or_default())
}

impl Vm {
    #[inline(always)]
    fn before_call(&mut self) -> Res<()> {
        self.before_effect()?;
        self.check_stack()
    }

    /// Calls through the function's handler cell.
    ///
    /// # Safety
    /// As for [`hathi_shared::abi::Entry`].
    #[inline(always)]
    pub(crate) unsafe fn enter(&mut self, function: &'static Function, area: *mut Value, count: u32) -> Res {
        let caller = self.frame;
        // Native code reaches the VM through its state, so hand it this very borrow.
        crate::heap::heap().vm = self;
        // SAFETY: as the caller promises; the result is owned.
        let result = unsafe { Value::from_raw(function.entry()(self.state, caller, function, area.cast(), count)) };
        self.frame = caller;
        if result.is_undef() { Err(Unwind::AGAIN) } else { Ok(result) }
    }

    /// Like [`Self::call`], but gives a reference if the callee returns one.
    #[inline(always)]
    pub(crate) fn call_for_ref<const N: usize>(&mut self, callee: &Value, this: &Value, arguments: [Value; N]) -> Res {
        #[repr(C)]
        struct Area<const N: usize>([RawValue; CALL_HEAD], [RawValue; N]);

        let fit = |function: &Function| {
            let is_wanted = |index| function.takes_refs && function.takes_by_ref(index);
            arguments.iter().enumerate().all(|(index, value)| (value.tag() == Tag::Ref) == is_wanted(index))
        };
        match Callable::function_of(callee) {
            Some(function) if fit(function) => {
                self.before_call()?;
                let mut area = Area([callee.raw(), this.raw()], arguments.map(Value::into_raw));
                // SAFETY: the area has that layout, and the caller keeps its head alive.
                unsafe { self.enter(function, std::ptr::from_mut(&mut area).cast(), N as u32) }
            }
            _ => self.call_slowly(&Callable { callee: callee.clone(), this: this.clone() }, &mut arguments.into_iter()),
        }
    }

    #[inline(never)]
    fn call_slowly(&mut self, callable: &Callable, arguments: &mut dyn Iterator<Item = Value>) -> Res {
        let mut bound = Bound::new(callable);
        for argument in arguments {
            bound.add_any(self, None, argument)?;
        }
        bound.call(self)
    }

    /// To pass by reference, pass a reference.
    #[inline(always)]
    pub fn call<const N: usize>(&mut self, callable: &Callable, arguments: [Value; N]) -> Res {
        self.call_for_ref(&callable.callee, &callable.this, arguments).map(Value::into_plain)
    }

    /// For any number of arguments.
    pub fn call_with(&mut self, callable: &Callable, arguments: impl IntoIterator<Item = Value>) -> Res {
        self.call_slowly(callable, &mut arguments.into_iter()).map(Value::into_plain)
    }

    /// As `call_user_func_array()`: string keys name arguments.
    pub fn call_with_array(&mut self, callable: &Callable, arguments: &Array) -> Res {
        self.call_with_array_for_ref(callable, arguments).map(Value::into_plain)
    }

    /// As [`Self::call_with_array`], but only the callee holds the arguments while it runs.
    pub(crate) fn call_and_release(&mut self, callable: &Callable, arguments: Array) -> Res {
        let mut bound = self.bind_array(callable, &arguments)?;
        drop(arguments);
        let Some(function) = bound.function else { return bound.call(self).map(Value::into_plain) };
        // The caller holds the head, so the area only borrows it.
        let head = [callable.callee.raw(), callable.this.raw()];
        bound.area.drain(..CALL_HEAD);
        let named = std::mem::take(&mut bound.extra_named);
        let flag = if named.is_empty() { 0 } else { EXTRA_NAMED };
        self.before_call()?;
        let arguments = bound.area.into_iter().chain((flag != 0).then(|| named.into()));
        let mut area: Vec<_> = head.into_iter().chain(arguments.map(Value::into_raw)).collect();
        let count = (area.len() - CALL_HEAD) as u32 | flag;
        // SAFETY: the area is in order, and the callee takes over the arguments.
        unsafe { self.enter(function, area.as_mut_ptr().cast(), count) }.map(Value::into_plain)
    }

    pub fn call_with_array_for_ref(&mut self, callable: &Callable, arguments: &Array) -> Res {
        const FEW: usize = 6;
        if let Some(function) = callable.function().filter(|function| !function.takes_refs)
            && arguments.is_packed()
            && arguments.len() <= FEW
        {
            self.before_call()?;
            let mut area = [RawValue::UNDEF; CALL_HEAD + FEW];
            (area[0], area[1]) = (callable.callee.raw(), callable.this.raw());
            for (slot, value) in area[CALL_HEAD..].iter_mut().zip(arguments.values()) {
                *slot = value.owned().into_raw();
            }
            // SAFETY: the area is in order, the caller keeps its head alive, and the callee takes over the arguments.
            return unsafe { self.enter(function, area.as_mut_ptr().cast(), arguments.len() as u32) };
        }
        self.bind_array(callable, arguments)?.call(self)
    }

    fn bind_array(&mut self, callable: &Callable, arguments: &Array) -> Res<Bound> {
        let mut bound = Bound::new(callable);
        for (key, value) in arguments.iter_with_refs() {
            match key {
                Key::Str(name) => bound.add_any(self, Some(name), value.owned())?,
                Key::Int(_) if bound.has_named() => {
                    return Err(self.error("Cannot use positional argument after named argument"));
                }
                Key::Int(_) => bound.add_any(self, None, value.owned())?,
            }
        }
        Ok(bound)
    }

    /// Resolves a callback that the script stored earlier, and calls it.
    pub fn call_value<const N: usize>(&mut self, callback: &Value, arguments: [Value; N]) -> Res {
        match self.resolve_callable(callback)? {
            Ok(callable) => self.call(&callable, arguments),
            Err(reason) => Err(self.error(format_args!("Invalid callback {}, {reason}", Callable::name_of(callback)))),
        }
    }

    /// Calls a method that is already looked up.
    #[inline]
    pub fn call_on<const N: usize>(
        &mut self,
        method: &'static Function,
        object: &Object,
        arguments: [Value; N],
    ) -> Res {
        self.call_for_ref(&method.into(), &Value::from(object), arguments).map(Value::into_plain)
    }

    /// Calls a method by its lower-case name, whatever its visibility.
    pub fn call_method<const N: usize>(&mut self, object: &Object, key: &str, arguments: [Value; N]) -> Res {
        let callable = match object.class().method(key) {
            Some(method) => Callable::method(method, object),
            None => self.method_callable(object, &Str::new(key), key.as_bytes(), None)?,
        };
        self.call(&callable, arguments)
    }

    /// Calls a function by its lower-case name, as one extension does to use another.
    pub fn call_function(&mut self, key: &str, arguments: impl IntoIterator<Item = Value>) -> Res {
        let function = self.find_function(key.as_bytes());
        let function = function.ok_or_else(|| self.error(format_args!("Call to undefined function {key}()")))?;
        self.call_with(&Callable::of(function), arguments)
    }

    /// As `new`, without checking the constructor's visibility.
    pub fn construct(&mut self, class: &'static Class, arguments: impl IntoIterator<Item = Value>) -> Res<Object> {
        let object = self.instantiate(class)?;
        if let Some(constructor) = class.magic.construct {
            self.call_with(&Callable::method(constructor, &object), arguments)
                .inspect_err(|_| object.skip_destructor())?;
        }
        Ok(object)
    }
}
