//! The ops that start a call, and pass it a variable.

use crate::image::address;
use crate::vm::{FrameRef, describe_argument, describe_scope};
use crate::{Callable, ClassHooks, Object, Res, Str, Value, Vm};
use hathi_shared::*;

impl Vm {
    /// The plain instance method that a site calls on a class, if it is one. The site remembers it.
    #[inline]
    pub(crate) fn bind_method(
        &mut self,
        instr: &Instr,
        class: &'static Class,
        key: Name,
        scope: Option<&Class>,
    ) -> Option<&'static Function> {
        self.plain_method(class, &key.into(), scope)
            .inspect(|&method| self.remember_member(instr.cache, class, address(method)))
    }

    /// The instance method that a name means, unless that takes an error or `__call`.
    #[inline]
    pub(crate) fn plain_method(
        &mut self,
        class: &Class,
        name: &Str,
        scope: Option<&Class>,
    ) -> Option<&'static Function> {
        let Lookup::Found(method) = self.find_method(class, name, scope) else { return None };
        Some(method).filter(|method| !method.modifiers.is_static())
    }

    /// The name as written, and in lower case.
    fn method_name(&mut self, frame: FrameRef, name: MethodName) -> Res<(Str, Str)> {
        match name {
            MethodName::Fixed(name) => Ok((name.name.into(), name.key.into())),
            MethodName::Dynamic(name) => {
                let name =
                    self.read(frame, name)?.into_str().ok_or_else(|| self.error("Method name must be a string"))?;
                Ok((name.clone(), name.to_lowercase()))
            }
        }
    }

    pub(super) fn init_method(
        &mut self,
        instr: &Instr,
        frame: FrameRef,
        object: Operand,
        method: MethodName,
    ) -> Res<Callable> {
        if let (MethodName::Dynamic(name), value) = (method, frame.peek(object))
            && let Some((name, object)) = frame.peek(name).as_str().zip(value.as_object())
            && let Some(method) = self.plain_method(object.class(), name, frame.function().scope)
        {
            return Ok(Callable { callee: method.into(), this: value.clone() });
        }
        let (name, key) = self.method_name(frame, method)?;
        let (value, scope) = (self.read(frame, object)?, frame.function().scope);
        let Some(object) = value.as_object() else {
            return Err(self.error(format_args!("Call to a member function {name}() on {}", value.given_name())));
        };
        if let MethodName::Fixed(name) = method
            && let Some(method) = self.bind_method(instr, object.class(), name.key, scope)
        {
            return Ok(Callable { callee: method.into(), this: value });
        }
        self.method_callable(object, &name, &key, scope)
    }

    pub(super) fn init_static_method(
        &mut self,
        instr: &Instr,
        frame: FrameRef,
        reference: ClassRef,
        method: MethodName,
    ) -> Res<Callable> {
        let class = self.resolve_class(frame, reference, Some(instr.cache))?;
        let (name, key) = self.method_name(frame, method)?;
        let (scope, this) = (frame.function().scope, frame.this());
        if key.bytes() == b"__construct" && matches!(method, MethodName::Fixed(_)) {
            match class.magic.construct {
                None => return Err(self.error("Cannot call constructor")),
                Some(constructor)
                    if constructor.modifiers.is_private()
                        && this.as_object().is_some_and(|this| Some(this.class()) != constructor.scope) =>
                {
                    return Err(self.error(format_args!("Cannot call private {class}::__construct()")));
                }
                _ => {}
            }
        }
        let forwards = matches!(reference, ClassRef::SelfClass | ClassRef::Parent);
        let called = this.class().filter(|_| forwards).unwrap_or(class);
        let callable = self.static_callable(class, &name, &key, scope, this.as_object(), called)?;
        if let (MethodName::Fixed(_), Some(function)) =
            (method, callable.function().filter(|_| class.kind() != ClassKind::Trait))
        {
            self.remember(instr.cache.plus(1), address(class), address(function));
        }
        Ok(callable)
    }

    pub(super) fn init_parent_hook(&mut self, frame: FrameRef, name: Name, hook: HookKind) -> Res<Callable> {
        let scope = frame.function().scope;
        let parent = self.fixed_class(scope, ClassRef::Parent, None)?;
        let property = match parent.properties.get(&name) {
            None => return Err(self.error(format_args!("Undefined property {parent}::${name}"))),
            Some(property) if property.modifiers.is_private() => {
                return Err(self.error(format_args!("Cannot access private property {parent}::${name}")));
            }
            Some(&property) => property,
        };
        let (own, plain) = match hook {
            HookKind::Get => (property.get, &crate::classes::backing::GET),
            HookKind::Set => (property.set, &crate::classes::backing::SET),
        };
        Ok(Callable { callee: own.unwrap_or_else(|| self.image.function_of(plain)).into(), this: frame.this().clone() })
    }

    /// Checks that `scope` may create instances of a class, and remembers the constructor at the site.
    pub(crate) fn bind_constructor(&mut self, instr: &Instr, class: &'static Class, scope: Option<&Class>) -> Res<()> {
        if let Some(reason) = ClassHooks::of(class).refuses_new {
            return Err(self.error(reason));
        }
        if let Lookup::Hidden(constructor) = class.find_method(b"__construct", scope) {
            let visibility = constructor.modifiers.visibility();
            return Err(self.error(format_args!("Call to {visibility} {constructor}() from {}", describe_scope(scope))));
        }
        self.remember(instr.cache.plus(1), address(class), class.magic.construct.map_or(0, address));
        Ok(())
    }

    pub(super) fn init_new(&mut self, instr: &Instr, frame: FrameRef, class: ClassRef) -> Res<Callable> {
        let class = self.resolve_class(frame, class, Some(instr.cache))?;
        let object: Object = self.instantiate(class)?;
        if self.cached_for(instr.cache.plus(1), class).is_none() {
            self.bind_constructor(instr, class, frame.function().scope).inspect_err(|_| object.skip_destructor())?;
        }
        Ok(Callable { callee: class.magic.construct.into(), this: object.into() })
    }

    pub(super) fn send(
        &mut self,
        instr: &'static Instr,
        frame: FrameRef,
        call: Reg,
        index: usize,
        argument: Argument,
        place: &Place,
    ) -> Res {
        let Some(function) = Callable::function_of(frame.reg(call)).filter(|function| function.takes_refs) else {
            return self.fetch(instr, frame, place, FetchMode::Read);
        };
        let fixed = function.code.fixed_params();
        let position = argument
            .name
            .map_or(index, |name| fixed.iter().position(|param| param.name == name).unwrap_or(fixed.len()));
        let is_spread = argument.kind == ArgumentKind::Spread;
        match place.base {
            _ if !is_spread && !function.takes_by_ref(position) => self.fetch(instr, frame, place, FetchMode::Read),
            Base::Operand(Operand::Var(reg)) if is_spread && frame.reg(reg).is_undef() => {
                self.fetch(instr, frame, place, FetchMode::Read)
            }
            Base::Operand(Operand::Var(Reg::THIS)) if place.steps.is_empty() => {
                Ok(frame.this().clone().make_ref().into())
            }
            Base::Operand(Operand::Const(_)) if place.steps.is_empty() => {
                Err(self
                    .error(format_args!("{} could not be passed by reference", describe_argument(function, position))))
            }
            Base::Operand(Operand::Const(_)) => Err(self.error("Cannot use temporary expression in write context")),
            _ => self.make_ref(instr, frame, place).map(Value::from),
        }
    }
}
