//! What each op does, in full.
#![allow(unsafe_code)]

use super::bind::if_literal;
use super::calls;
use crate::classes::exception::summarize;
use crate::image::address;
use crate::vm::{FATAL_LEVELS, FrameRef, GLOBAL_TABLE, Pending};
use crate::{Array, Callable, Key, Res, Str, Tag, Unwind, Value, View, Vm};
use hathi_shared::layout::closure_slot;
use hathi_shared::*;

pub(crate) enum Flow {
    Next,
    Jump(Label),
}

fn jump_if(condition: bool, target: Label) -> Res<Flow> {
    Ok(if condition { Flow::Jump(target) } else { Flow::Next })
}

/// Runs an op that does not leave its frame. The frame stands at it, and the caller polls afterwards.
pub(crate) fn execute(vm: &mut Vm, instr: &'static Instr, frame: FrameRef) -> Res<Flow> {
    let scope = frame.function().scope;
    let start_call = |callable: Callable| [callable.callee, callable.this];
    let single = |value: Value| [value, Value::UNDEF];
    let nothing = |()| [Value::UNDEF, Value::UNDEF];
    let results = match *instr.op {
        Op::Receive => nothing(vm.receive(frame)?),
        Op::Loop { .. } | Op::Resume | Op::Free { .. } => nothing(()),
        Op::Copy { src, .. } => single(vm.take(frame, src)?),
        Op::Unary { op, src, .. } => single(vm.read(frame, src).and_then(|value| vm.unary(op, &value))?),
        Op::Binary { op, lhs, rhs, .. } => {
            let (a, b) = (vm.read(frame, lhs)?, vm.read(frame, rhs)?);
            single(vm.binary(op, &a, &b)?)
        }
        Op::Concat { ref parts, .. } => {
            let mut text = vm.take(frame, parts[0]).and_then(|first| vm.to_str(&first))?;
            parts[1..]
                .iter()
                .try_for_each(|&part| vm.read(frame, part).and_then(|part| vm.append(&mut text, &part)))?;
            single(text.into())
        }
        Op::Echo { value } => nothing(vm.name_of(frame, value).and_then(|text| vm.echo(&text))?),

        Op::Jump { target } => return Ok(Flow::Jump(target)),
        Op::Branch { condition, when, target } => {
            return jump_if(vm.take(frame, condition).and_then(|value| vm.to_bool(&value))? == when, target);
        }
        Op::BranchNull { temp, when, target } => return jump_if(frame.reg(temp).plain().is_null() == when, target),
        Op::Switch { subject, ref cases, default } => return Ok(switch(frame.peek(subject), cases, default)),
        Op::MatchError { subject } => return Err(vm.unhandled_match(frame, subject)),

        Op::Fetch { ref place, mode, .. } => single(vm.fetch(instr, frame, place, mode)?),
        Op::Isset { ref place, .. } => single(vm.isset(instr, frame, place)?.into()),
        Op::Assign { ref place, value, .. } => single(vm.assign(instr, frame, place, value)?),
        Op::Modify { op, ref place, value, .. } => single(vm.modify(instr, frame, place, op, value)?),
        Op::Count { up, yields_old, ref place, .. } => {
            let [old, new] = vm.count(instr, frame, place, up)?;
            single(if yields_old { old } else { new })
        }
        Op::MakeRef { ref place, .. } => single(vm.make_ref(instr, frame, place)?.into()),
        Op::BindRef { ref place, source, .. } => single(vm.bind_ref(instr, frame, place, frame.reg(source).take())?),
        Op::Unset { ref place } => nothing(vm.unset(instr, frame, place)?),
        Op::CheckThis if frame.this().as_object().is_none() => {
            return Err(vm.error("Using $this when not in object context"));
        }
        Op::CheckThis => nothing(()),
        Op::HasThis { .. } => single(frame.this().as_object().is_some().into()),
        Op::Globals { .. } => single(vm.variables_of(GLOBAL_TABLE).into()),
        Op::BindStatic { local, index, done } => {
            let variable = vm.static_local(frame, index);
            if variable.is_undef() {
                return Ok(Flow::Next);
            }
            *frame.reg(local) = variable.make_ref().into();
            return Ok(Flow::Jump(done));
        }
        Op::InitStatic { local, index, value } => {
            let (value, variable) = (vm.read(frame, value)?, vm.static_local(frame, index));
            if variable.is_undef() {
                *variable = value;
            }
            *frame.reg(local) = variable.make_ref().into();
            nothing(())
        }

        Op::NewArray { ref items, shape, .. } => {
            let values =
                items.iter().map(|&item| vm.take_with_ref(frame, item)).collect::<Res<smallvec::SmallVec<[_; 8]>>>()?;
            single(array_of(frame, shape, values.into_iter()).into())
        }
        Op::ArrayAdd { array, key, value } => {
            let value = vm.take_with_ref(frame, value)?;
            // An undefined key has its warning, and no deprecation for being null.
            let to_key = |key| match frame.peek(key).is_undef() {
                true => vm.read(frame, key).map(|_| Str::default().into()),
                false => vm.read(frame, key).and_then(|key| vm.to_key(&key)),
            };
            let key = key.map(to_key).transpose()?;
            nothing(vm.add_item(frame.reg(array), key.as_ref().and_then(Key::of_value), value)?)
        }
        Op::ArraySpread { array, source } => {
            nothing(vm.read(frame, source).and_then(|source| vm.spread_into(frame.reg(array), &source))?)
        }

        Op::IterStart { iterator, subject, by_ref } => {
            vm.take_with_ref(frame, subject).and_then(|subject| vm.start_iteration(frame, iterator, subject, by_ref))?
        }
        Op::IterNext { iterator, key, by_ref, done, .. } => match vm.iterate(frame, iterator, key.is_some(), by_ref)? {
            Some((key, value)) => [value, key],
            None => return Ok(Flow::Jump(done)),
        },

        Op::Constant { .. } => single(vm.bind_constant(frame.function(), instr)?),
        Op::ClassConstant { class, name, .. } => {
            let (class, value) = (vm.resolve_class(frame, class, Some(instr.cache))?, vm.read(frame, name)?);
            let text = value.as_str().ok_or_else(|| {
                vm.type_error(format_args!("Cannot use value of type {} as class constant name", value.type_name()))
            })?;
            let is_name = text.eq_ignore_ascii_case(b"class");
            single(if is_name {
                class.name.name.into()
            } else {
                vm.bind_class_constant(class, text, scope, if_literal(name, instr.cache.plus(1)))?
            })
        }
        Op::ClassName { class, .. } => single(vm.class_name(frame, class)?.into()),
        Op::InstanceOf { value, class, .. } => {
            let value = vm.read(frame, value)?;
            single(vm.instance_of(frame, value.class(), class)?.into())
        }
        Op::Clone { src, .. } => single(vm.read(frame, src).and_then(|value| vm.clone_value(&value, scope))?),
        Op::DeclareConstant { name, value, attributes } => {
            let value = vm.read(frame, value)?;
            nothing(vm.define_constant(&name, value, attributes).map(drop)?)
        }
        Op::DeclareFunction { code } => nothing(vm.declare_function(code)?),
        Op::DeclareClass { decl } => nothing(vm.declare_class(decl)?),
        Op::MakeClosure { code, ref captured, .. } => single(vm.make_closure(instr, frame, code, captured)?),

        Op::InitFunction { name, fallback, .. } => [vm.bind_function(instr.cache, name, fallback)?.into(), Value::NULL],
        Op::InitMethod { object, name, .. } => start_call(vm.init_method(instr, frame, object, name)?),
        Op::InitStaticMethod { class, name, .. } => start_call(vm.init_static_method(instr, frame, class, name)?),
        Op::InitDynamic { callee, .. } => {
            start_call(vm.read(frame, callee).and_then(|callee| vm.dynamic_callable(&callee, scope))?)
        }
        Op::InitParentHook { property, hook, .. } => start_call(vm.init_parent_hook(frame, property, hook)?),
        Op::New { class, .. } => start_call(vm.init_new(instr, frame, class)?),
        Op::Send { call, index, argument, ref place } => {
            single(vm.send(instr, frame, call, index as usize, argument, place)?)
        }
        Op::Call { .. } => return calls::call_nested(vm, instr, frame).map(|()| Flow::Next),
        Op::MakeCallable { call, .. }
            if frame.function().code.kind == CodeKind::Initializer && frame.reg(call).as_str().is_some() =>
        {
            return Err(vm.error(
                "Creating a callable for the magic __callStatic() method is not supported in constant expressions",
            ));
        }
        Op::MakeCallable { call, .. } => single(
            vm.closure_of(Callable { callee: frame.reg(call).take(), this: frame.reg(call.plus(1)).take() }).into(),
        ),
        Op::Include { kind, source, .. } => {
            let source = vm.name_of(frame, source)?;
            single(if kind == IncludeKind::Eval { vm.eval(&source, frame) } else { vm.include(kind, &source, frame) }?)
        }

        Op::CheckReturn { value, .. } => single(vm.check_return(frame, value)?),
        Op::MissingReturn => return Err(vm.wrong_return(frame, "none")),
        Op::Throw { value } => {
            return Err(match vm.take(frame, value)?.into_object() {
                Some(object) if object.class().is_a_builtin("throwable") => vm.throw_object(object),
                Some(_) => vm.error("Cannot throw objects that do not implement Throwable"),
                None => vm.error("Can only throw objects"),
            });
        }
        Op::EndFinally { pending } => match frame.reg(pending).take() {
            pending if pending.is_null() => nothing(()),
            pending => return Err(vm.unwind(pending.into_object().map_or(Pending::Close, Pending::Exception))),
        },
        Op::Return { .. } | Op::CreateGenerator | Op::Yield { .. } | Op::YieldFrom { .. } => {
            unreachable!("these leave their frame")
        }

        Op::BeginSilence { .. } => {
            let level = vm.errors.reporting;
            vm.errors.reporting &= FATAL_LEVELS;
            single(level.into())
        }
        Op::EndSilence { saved } => {
            vm.end_silence(frame.reg(saved));
            nothing(())
        }
        Op::SkipAssertion { target } => return jump_if(vm.settings.assertions != 1, target),
        Op::Tick { every } => nothing(vm.tick(every)?),
    };
    instr.op.for_each_operand(&mut |operand| {
        if let Operand::Temp(reg) = operand {
            drop(frame.reg(reg).take());
        }
    });
    let [first, second] = results;
    if instr.dst != 0 {
        std::mem::forget(frame.at(instr.dst as usize).replace(first));
    }
    if !second.is_undef()
        && let Some(dst) = instr.op.results()[1]
    {
        frame.put(dst, second);
    }
    Ok(Flow::Next)
}

/// What `NewArray` makes of its items.
#[inline(always)]
pub(super) fn array_of(frame: FrameRef, shape: Option<u32>, items: impl ExactSizeIterator<Item = Value>) -> Array {
    match shape.and_then(|shape| frame.peek(Operand::Const(shape)).as_array()) {
        Some(shape) => shape.with_values(items),
        None => items.collect(),
    }
}

pub(crate) fn switch(subject: &Value, cases: &[(LiteralKey, Label)], default: Label) -> Flow {
    let found = match (subject.view(), cases.first()) {
        (View::Int(int), Some((LiteralKey::Int(_), _))) => cases.iter().find(|case| case.0 == LiteralKey::Int(int)),
        (View::Str(text), Some((LiteralKey::Str(_), _))) => {
            let hash = text.key_hash();
            cases.iter().find(
                |case| matches!(case.0, LiteralKey::Str(name) if name.key_hash() == hash && Str::from(name) == *text),
            )
        }
        _ => return Flow::Next,
    };
    Flow::Jump(found.map_or(default, |case| case.1))
}

impl Vm {
    /// A copy of an operand's value, through any reference. An unset variable warns.
    #[inline]
    pub(super) fn read(&mut self, frame: FrameRef, operand: Operand) -> Res {
        match (frame.peek(operand), operand) {
            (value, Operand::Var(reg)) if value.is_undef() => {
                self.warn(format_args!("Undefined variable ${}", frame.local_name(reg))).map(|()| Value::NULL)
            }
            (value, _) => Ok(value.clone()),
        }
    }

    /// As [`Self::read`], but moves a temporary out.
    #[inline]
    pub(super) fn take(&mut self, frame: FrameRef, operand: Operand) -> Res {
        self.take_with_ref(frame, operand).map(Value::into_plain)
    }

    /// As [`Self::take`], but a temporary may be a reference.
    #[inline]
    pub(super) fn take_with_ref(&mut self, frame: FrameRef, operand: Operand) -> Res {
        if let Operand::Temp(reg) = operand { Ok(frame.reg(reg).take()) } else { self.read(frame, operand) }
    }

    #[cold]
    fn unhandled_match(&mut self, frame: FrameRef, subject: Operand) -> Unwind {
        let is_reference = subject.reg().is_some_and(|reg| frame.reg(reg).tag() == Tag::Ref);
        let (subject, mut shown) = (frame.peek(subject), Str::default());
        match subject.view() {
            _ if self.settings.exception_ignore_args || is_reference => {
                shown.push(format!("of type {}", subject.type_name()).as_bytes())
            }
            View::Object(object) if object.class().kind() != ClassKind::Enum => {
                shown.push(format!("of type {}", object.class()).as_bytes())
            }
            View::Str(_)
                if self.ini("zend.exception_string_param_max_len").is_some_and(|limit| limit.bytes() == b"0") =>
            {
                shown.push(b"of type string")
            }
            View::Array(_) | View::Resource(_) => shown.push(format!("of type {}", subject.type_name()).as_bytes()),
            _ => summarize(self, &mut shown, subject),
        }
        self.throw("UnhandledMatchError", format_args!("Unhandled match case {shown}"))
    }

    /// A static variable of the running function, `Undef` until it is initialised. It stays in place while that runs.
    fn static_local(&mut self, frame: FrameRef, index: u32) -> &'static mut Value {
        let function = frame.function();
        let variable = match frame.callee().as_object().filter(|_| function.is_closure()) {
            Some(closure) => {
                closure.slot_ptr(closure_slot::FIRST_CAPTURE + function.code.captures.len() + index as usize)
            }
            None => {
                let slot = self.body_of(function).statics.plus(index as usize);
                self.kept(slot).unwrap_or_else(|| self.keep(slot, vec![Value::UNDEF], 0))
            }
        };
        // SAFETY: a closure has a slot for each static variable, and kept values last for the request.
        unsafe { &mut *variable }
    }

    fn add_item(&mut self, array: &mut Value, key: Option<Key>, value: Value) -> Res<()> {
        let array = array.as_array_mut().expect("an array is being built");
        match key {
            Some(key) => array.set(key, value),
            None if array.push(value) => {}
            None => return Err(self.array_is_full()),
        }
        Ok(())
    }

    fn spread_into(&mut self, array: &mut Value, source: &Value) -> Res<()> {
        if let Some(source) = source.as_array() {
            if let Some(list) = array.as_array_mut().filter(|list| list.is_packed() && source.is_packed()) {
                list.extend_from(source, 0..source.end());
                return Ok(());
            }
            let named = |key| Some(key).filter(|key| matches!(key, Key::Str(_)));
            return source
                .iter_with_refs()
                .try_for_each(|(key, value)| self.add_item(array, named(key), value.clone_element()));
        }
        if !source.is_iterable() {
            let class = if source.tag() == Tag::Object { "TypeError" } else { "Error" };
            return Err(self.throw(
                class,
                format_args!("Only arrays and Traversables can be unpacked, {} given", source.given_name()),
            ));
        }
        self.for_each(source, |vm, key, value| {
            let key = Key::of_value(&key)
                .ok_or_else(|| vm.error("Keys must be of type int|string during array unpacking"))?;
            vm.add_item(array, Some(key).filter(|key| matches!(key, Key::Str(_))), value).map(|()| true)
        })
    }

    fn class_name(&mut self, frame: FrameRef, class: ClassRef) -> Res<Name> {
        let keyword = match class {
            ClassRef::Dynamic(operand) => {
                let value = self.read(frame, operand)?;
                let class = value
                    .class()
                    .ok_or_else(|| self.type_error(format_args!("Cannot use \"::class\" on {}", value.given_name())))?;
                return Ok(class.name.name);
            }
            ClassRef::Parent => "parent",
            ClassRef::Static => "static",
            _ => "self",
        };
        match frame.function().scope {
            None if frame.function().code.kind == CodeKind::Initializer => {
                Err(self.error(format_args!("Cannot use \"{keyword}\" when no class scope is active")))
            }
            None => Err(self.error(format_args!("Cannot use \"{keyword}\" in the global scope"))),
            Some(scope) if keyword == "parent" && scope.parent.is_none() => {
                Err(self.error("Cannot use \"parent\" when current class scope has no parent"))
            }
            Some(_) => Ok(self.resolve_class(frame, class, None)?.name.name),
        }
    }

    /// Never autoloads.
    fn instance_of(&mut self, frame: FrameRef, class: Option<&Class>, other: ClassRef) -> Res<bool> {
        let other = match other {
            ClassRef::Named(name) => return Ok(class.is_some_and(|class| self.is_instance(class, name.key))),
            ClassRef::Dynamic(operand) => match self.read(frame, operand)? {
                name if name.tag() == Tag::Str => name.as_str().and_then(|name| self.find_class(name)),
                object => Some(self.class_of_value(&object)?),
            },
            _ => Some(self.resolve_class(frame, other, None)?),
        };
        Ok(class.zip(other).is_some_and(|(class, other)| class.is_a(other)))
    }

    fn clone_value(&mut self, value: &Value, scope: Option<&Class>) -> Res {
        let Some(object) = value.as_object() else {
            return Err(self.type_error(format_args!(
                "clone(): Argument #1 ($object) must be of type object, {} given",
                value.given_name()
            )));
        };
        self.check_clone_visibility(object.class(), scope)?;
        self.clone_object(object, |_, _| Ok(())).map(Value::from)
    }

    pub(crate) fn make_closure(
        &mut self,
        instr: &Instr,
        frame: FrameRef,
        code: &'static OpArray,
        captured: &[Reg],
    ) -> Res {
        // SAFETY: the slot holds zero or a function.
        let function = unsafe { (self.cached(instr.cache).key as *const Function).as_ref() };
        let function = function.unwrap_or_else(|| self.noted_function(code, frame.function().scope));
        self.remember(instr.cache, address(function), 0);
        let mut values = smallvec::SmallVec::<[Value; 6]>::new();
        for (capture, &reg) in code.captures.iter().zip(captured) {
            values.push(match capture {
                Capture { by_ref: true, .. } => frame.reg(reg).make_ref().into(),
                Capture { implicit: true, .. } => frame.reg(reg).plain().clone(),
                _ => self.read(frame, Operand::Var(reg))?,
            });
        }
        let this = if code.modifiers.is_static() { frame.this().class().into() } else { frame.this().clone() };
        Ok(self.new_closure(function, this, values.into_iter().chain(code.statics.iter().map(|_| Value::UNDEF))).into())
    }

    fn tick(&mut self, every: u32) -> Res<()> {
        self.lifecycle.ticks += 1;
        if self.lifecycle.ticks < every {
            return Ok(());
        }
        self.lifecycle.ticks = 0;
        for (callback, arguments) in self.lifecycle.tick_functions.clone() {
            if !self.is_ticking(&callback) {
                self.lifecycle.ticking.push(callback.clone());
                let result = self.call_with_array(&callback, &arguments);
                self.lifecycle.ticking.pop();
                result?;
            }
        }
        Ok(())
    }
}
