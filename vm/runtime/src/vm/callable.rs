//! Finding what a call means: a method on an object or class, or any value that PHP can call.

use super::{Res, Unwind, Vm};
use crate::{Array, Object, Str, Value, View};
use hathi_shared::layout::closure_slot;
use hathi_shared::{BuiltinFlags, Class, ClassKind, CodeFlags, Function, Lookup, Modifiers};

/// Delegates can form a circle.
const MAX_DELEGATES: usize = 1000;

/// The head of a call area.
#[derive(Clone)]
pub struct Callable {
    /// A function, a closure, or the name to hand to `__call` or `__callStatic`. Where the called class
    /// overrides the `__callStatic` that is meant, it is a list of that method and the name.
    pub callee: Value,
    /// `$this`, else the called class, else null.
    pub this: Value,
}

pub(crate) fn describe_scope(scope: Option<&Class>) -> String {
    scope.map_or_else(|| "global scope".into(), |scope| format!("scope {scope}"))
}

/// Why a method cannot be called. Direct calls and callbacks word it differently.
enum Refusal {
    Missing,
    Hidden(&'static Function),
    Abstract(&'static Function),
    NotStatic(&'static Function),
}

impl Callable {
    pub fn of(function: &'static Function) -> Self {
        Self { callee: function.into(), this: function.scope.into() }
    }

    pub fn method(method: &'static Function, object: &Object) -> Self {
        let this = if method.modifiers.is_static() { object.class().into() } else { object.into() };
        Self { callee: method.into(), this }
    }

    /// A closure, or an object with `__invoke`.
    #[inline]
    pub fn of_object(object: &Object) -> Option<Self> {
        match object.closure_function() {
            Some(_) => Some(Self { callee: object.into(), this: object.slots()[closure_slot::THIS].clone() }),
            None => object.class().magic.invoke.map(|invoke| Self::method(invoke, object)),
        }
    }

    /// `None` if the call goes through `__call` or `__callStatic`.
    #[inline]
    pub fn function(&self) -> Option<&'static Function> {
        Self::function_of(&self.callee)
    }

    #[inline(always)]
    pub(crate) fn function_of(callee: &Value) -> Option<&'static Function> {
        callee.as_function().or_else(|| callee.as_object()?.closure_function())
    }

    /// The `__call` or `__callStatic` that a call goes through, and the name to give it.
    pub(crate) fn magic_method(callee: &Value, this: &Value) -> Option<(&'static Function, Str)> {
        if let Some(pair) = callee.as_array() {
            return Some((pair.get(0)?.as_function()?, pair.get(1)?.as_str()?.clone()));
        }
        let (name, magic) = (callee.as_str()?, &this.class()?.magic);
        Some((if this.as_object().is_some() { magic.call } else { magic.call_static }?, name.clone()))
    }

    /// The name that `is_callable()` gives a value.
    pub fn name_of(value: &Value) -> Str {
        match value.plain().view() {
            View::Object(object) => match object.closure_function() {
                Some(function) if function.is_closure() => function.name.name.into(),
                Some(function) => Str::new(function.to_string()),
                None => Str::concat(&[&object.class().name.name, b"::__invoke"]),
            },
            View::Array(pair) => match split_pair(pair) {
                Ok((target, method)) => {
                    let class = target.class().map(|class| class.name.name.into()).or_else(|| target.into_str());
                    Str::concat(&[&class.unwrap_or_default(), b"::", &method])
                }
                Err(_) => Str::new("Array"),
            },
            _ => crate::ops::scalar_to_str(value.plain(), 14).unwrap_or_default(),
        }
    }

    /// Whether both call the same thing on the same object or class.
    pub fn is_same(&self, other: &Self) -> bool {
        [(&self.callee, &other.callee), (&self.this, &other.this)].iter().all(|(a, b)| a.is_identical(b) == Some(true))
    }

    pub fn trace(&self, tracer: &mut crate::Tracer) {
        tracer.value(&self.callee);
        tracer.value(&self.this);
    }
}

impl Object {
    /// Its function, if it is a `Closure`.
    #[inline(always)]
    pub fn closure_function(&self) -> Option<&'static Function> {
        self.slots().get(closure_slot::FUNCTION)?.as_function()
    }

    /// For an object whose constructor failed.
    pub fn skip_destructor(&self) {
        self.set_flags(self.flags() - hathi_shared::layout::ObjectFlags::DESTRUCTS);
    }
}

/// The two members of `[$target, 'method']`, or what is wrong: as a direct call says it, and as a callback does.
fn split_pair(pair: &Array) -> Result<(Value, Str), [&'static str; 2]> {
    if pair.len() != 2 {
        return Err(["Array callback must have exactly two elements", "array callback must have exactly two members"]);
    }
    let (Some(target), Some(method)) = (pair.get(0), pair.get(1)) else {
        return Err(["Array callback has to contain indices 0 and 1", "array callback has to contain indices 0 and 1"]);
    };
    if target.as_object().is_none() && target.as_str().is_none() {
        return Err([
            "First array member is not a valid class name or object",
            "first array member is not a valid class name or object",
        ]);
    }
    let method = method
        .as_str()
        .ok_or(["Second array member is not a valid method", "second array member is not a valid method"])?;
    Ok((target.owned(), method.clone()))
}

/// The two sides of the last `::`.
pub fn split_static(name: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memrchr_iter(b':', name).find(|&at| name[..at].ends_with(b":"))?;
    Some((&name[..end - 1], &name[end + 1..]))
}

fn find_on_object(object: &Object, name: &Str, key: &[u8], scope: Option<&Class>) -> Result<Callable, Refusal> {
    let class = object.class();
    match class.find_method(key, scope) {
        _ if key == b"__invoke" && object.closure_function().is_some() => {
            Callable::of_object(object).ok_or(Refusal::Missing)
        }
        Lookup::Found(method) => Ok(Callable::method(method, object)),
        _ if class.magic.call.is_some() => Ok(Callable { callee: name.into(), this: object.into() }),
        Lookup::Hidden(method) => Err(Refusal::Hidden(method)),
        Lookup::Missing => Err(Refusal::Missing),
    }
}

/// A method that is the same from every scope: a public one, behind which no parent has a private one.
fn public_method(object: &Object, name: &Str) -> Option<Callable> {
    let (class, key) = (object.class(), name.to_lowercase());
    let method = class.method(&key).filter(|method| method.modifiers.contains(Modifiers::PUBLIC))?;
    let mut parents = std::iter::successors(method.scope?.parent, |class| class.parent);
    let is_shadowed = parents.any(|parent| parent.method(&key).is_some_and(|own| own.modifiers.is_private()));
    (!is_shadowed && object.closure_function().is_none()).then(|| Callable::method(method, object))
}

/// `Class::method()`. `this` is the caller's `$this`, and `called` is what `static` is to mean.
fn find_on_class(
    class: &'static Class,
    name: &Str,
    key: &[u8],
    scope: Option<&Class>,
    this: Option<&Object>,
    called: &'static Class,
) -> Result<Callable, Refusal> {
    let this = this.filter(|this| this.class().is_a(class));
    match (class.methods.get(key), this) {
        (Some(method), _) if method.is_callable_from(scope) => match (method.function, this) {
            (function, _) if function.modifiers.contains(Modifiers::ABSTRACT) => Err(Refusal::Abstract(function)),
            (function, _) if function.modifiers.is_static() => {
                Ok(Callable { callee: function.into(), this: called.into() })
            }
            (function, Some(this)) => Ok(Callable::method(function, this)),
            (function, None) => Err(Refusal::NotStatic(function)),
        },
        (_, Some(this)) if class.magic.call.is_some() => Ok(Callable { callee: name.into(), this: this.into() }),
        _ if let Some(magic) = class.magic.call_static => {
            let is_inherited = called.magic.call_static == Some(magic);
            let callee =
                if is_inherited { name.into() } else { Array::from_iter([Value::from(magic), name.into()]).into() };
            Ok(Callable { callee, this: called.into() })
        }
        (Some(method), _) => Err(Refusal::Hidden(method.function)),
        (None, _) => Err(Refusal::Missing),
    }
}

impl Vm {
    #[cold]
    fn refuse_call(&mut self, refusal: Refusal, class: &Class, name: &Str, scope: Option<&Class>) -> Unwind {
        self.error(match refusal {
            Refusal::Missing => format!("Call to undefined method {class}::{name}()"),
            Refusal::Hidden(method) => {
                let (visibility, class) = (method.modifiers.visibility(), method.scope.unwrap_or(class));
                format!("Call to {visibility} method {class}::{name}() from {}", describe_scope(scope))
            }
            Refusal::Abstract(method) => format!("Cannot call abstract method {method}()"),
            Refusal::NotStatic(method) => format!("Non-static method {method}() cannot be called statically"),
        })
    }

    /// `$object->name(...)`, where `key` is the name in lower case.
    pub fn method_callable(&mut self, object: &Object, name: &Str, key: &[u8], scope: Option<&Class>) -> Res<Callable> {
        let delegate = |outer: &Object| crate::ClassHooks::of(outer.class()).delegate?(outer);
        let found = find_on_object(object, name, key, scope).or_else(|refusal| {
            let mut inner = std::iter::successors(delegate(object), delegate).take(MAX_DELEGATES);
            let is_missing = matches!(refusal, Refusal::Missing);
            is_missing
                .then(|| inner.find_map(|inner| find_on_object(&inner, name, key, scope).ok()))
                .flatten()
                .ok_or(refusal)
        });
        found.map_err(|refusal| match crate::ClassHooks::of(object.class()).missing_method {
            Some(refuse) => refuse(self, object),
            None => self.refuse_call(refusal, object.class(), name, scope),
        })
    }

    pub(crate) fn static_callable(
        &mut self,
        class: &'static Class,
        name: &Str,
        key: &[u8],
        scope: Option<&Class>,
        this: Option<&Object>,
        called: &'static Class,
    ) -> Res<Callable> {
        let callable = find_on_class(class, name, key, scope, this, called)
            .map_err(|refusal| self.refuse_call(refusal, class, name, scope))?;
        if class.kind() == ClassKind::Trait {
            self.deprecate(format_args!(
                "Calling static trait method {class}::{name} is deprecated, it should only be called on a class using the trait"
            ))?;
        }
        Ok(callable)
    }

    /// `$callee(...)`.
    pub(crate) fn dynamic_callable(&mut self, callee: &Value, scope: Option<&Class>) -> Res<Callable> {
        let (target, method) = match callee.view() {
            View::Object(object) => {
                let class = object.class();
                return Callable::of_object(object)
                    .ok_or_else(|| self.error(format_args!("Object of type {class} is not callable")));
            }
            View::Str(name) => match split_static(name) {
                Some((class, method)) => (class.into(), Str::new(method)),
                None => {
                    let function = self
                        .function_named(name)
                        .ok_or_else(|| self.error(format_args!("Call to undefined function {name}()")))?;
                    return self.dynamic_function(function);
                }
            },
            View::Array(pair) => split_pair(pair).map_err(|[problem, _]| self.error(problem))?,
            _ => return Err(self.error(format_args!("Value of type {} is not callable", callee.type_name()))),
        };
        if let Some(object) = target.as_object() {
            return self.method_callable(object, &method, &method.to_lowercase(), scope);
        }
        let class = self.class(&target.into_str().unwrap_or_default())?;
        self.static_callable(class, &method, &method.to_lowercase(), scope, None, class)
    }

    fn dynamic_function(&mut self, function: &'static Function) -> Res<Callable> {
        if function.builtin_has(BuiltinFlags::SCOPED) {
            return Err(self.refuse_dynamic_call(function));
        }
        Ok(Callable::of(function))
    }

    #[cold]
    fn refuse_dynamic_call(&mut self, function: &Function) -> Unwind {
        self.error(format_args!("Cannot call {function}() dynamically"))
    }

    /// The caller of the running built-in, if its code has the flag that naming that built-in gives it.
    #[inline]
    pub fn caller_by_name(&self, flag: CodeFlags) -> Option<super::FrameRef> {
        let own = self.frames().next().filter(|own| own.callee().as_object().is_none())?;
        own.visible_caller().filter(|caller| caller.function().code.flags.contains(flag))
    }

    /// A built-in marked `scoped` calls this first.
    pub fn check_called_by_name(&mut self) -> Res<()> {
        match self.running_function() {
            Some(own) if self.caller_by_name(CodeFlags::DYNAMIC_SCOPE).is_none() => Err(self.refuse_dynamic_call(own)),
            _ => self.before_effect(),
        }
    }

    /// Resolves argument `position` (from one) of the running built-in, or throws PHP's `TypeError`.
    #[inline(always)]
    pub fn callback(&mut self, position: usize, value: &Value) -> Res<Callable> {
        // Built in place: reading back a callable that was just returned through memory stalls.
        let Callable { callee, this } = match value.as_object().filter(|object| object.closure_function().is_some()) {
            Some(closure) => {
                return Ok(Callable { callee: closure.into(), this: closure.slots()[closure_slot::THIS].clone() });
            }
            None => self.other_callback(position, value)?,
        };
        Ok(Callable { callee, this })
    }

    fn other_callback(&mut self, position: usize, value: &Value) -> Res<Callable> {
        self.resolve_callable(value)?.map_err(|reason| {
            let param = self.running_function().and_then(|function| function.code.param_for(position - 1));
            let is_nullable = param.and_then(|param| param.ty.as_ref()).is_some_and(|ty| ty.mask.has(crate::Tag::Null));
            let or_null = if is_nullable { " or null" } else { "" };
            self.argument_error("TypeError", position, format_args!("must be a valid callback{or_null}, {reason}"))
        })
    }

    /// Resolves a callback as the calling PHP code sees it, or says why it is none.
    pub fn resolve_callable(&mut self, value: &Value) -> Res<Result<Callable, String>> {
        let (target, method) = match value.plain().view() {
            View::Object(object) => {
                return Ok(Callable::of_object(object).ok_or_else(|| "no array or string given".into()));
            }
            View::Str(name) => match self.function_named(name).ok_or_else(|| split_static(name)) {
                Ok(function) => return Ok(Ok(Callable::of(function))),
                Err(Some((class, method))) => (class.into(), Str::new(method)),
                _ => return Ok(Err(format!("function \"{name}\" not found or invalid function name"))),
            },
            View::Array(pair) => match split_pair(pair) {
                Ok(pair) => pair,
                Err([_, problem]) => return Ok(Err(problem.into())),
            },
            _ => return Ok(Err("no array or string given".into())),
        };
        if let Some(callable) = target.as_object().and_then(|object| public_method(object, &method)) {
            return Ok(Ok(callable));
        }
        self.before_effect()?;
        let frame = self.user_frame();
        let scope = frame.and_then(|frame| frame.function().scope);
        let context = frame.map_or(Value::NULL, |frame| frame.this().clone());
        let mut this = target.as_object().or(context.as_object()).cloned();
        let (mut class, mut called) = match target.view() {
            View::Object(object) => (object.class(), object.class()),
            _ => match self.callback_class(
                &target.clone().into_str().unwrap_or_default(),
                scope,
                context.class(),
                true,
            )? {
                Ok(classes) => classes,
                Err(problem) => return Ok(Err(problem)),
            },
        };
        let is_static = target.as_str().is_some_and(|name| name.eq_ignore_ascii_case(b"static"));
        if target.as_object().is_none() && !is_static && !scope.is_some_and(|scope| scope.is_a(class)) {
            this = None;
        }
        let mut method = method;
        let qualifier = split_static(&method).map(|(qualifier, name)| (Str::new(qualifier), Str::new(name)));
        if let Some((qualifier, name)) = &qualifier {
            let named = match self.callback_class(qualifier, Some(class), context.class(), false)? {
                Ok(classes @ (named, _)) if class.is_a(named) => classes,
                Ok((named, _)) => return Ok(Err(format!("class {class} is not a subclass of {named}"))),
                Err(problem) => return Ok(Err(problem)),
            };
            self.deprecate(format_args!("Callables of the form [\"{class}\", \"{method}\"] are deprecated"))?;
            ((class, called), method) = (named, name.clone());
        }
        let key = method.to_lowercase();
        let found = match target.as_object().filter(|_| qualifier.is_none()) {
            Some(object) => find_on_object(object, &method, &key, scope),
            None => {
                find_on_class(class, &method, &key, scope, this.as_ref(), this.as_ref().map_or(called, Object::class))
            }
        };
        Ok(found.map_err(|refusal| match refusal {
            Refusal::Missing => format!("class {class} does not have a method \"{method}\""),
            Refusal::Hidden(hidden) => {
                format!("cannot access {} method {class}::{method}()", hidden.modifiers.visibility())
            }
            Refusal::Abstract(function) => format!("cannot call abstract method {class}::{}()", function.name),
            Refusal::NotStatic(function) => {
                format!("non-static method {class}::{}() cannot be called statically", function.name)
            }
        }))
    }

    /// The class that a callback names, and what `static` is to mean in the call.
    fn callback_class(
        &mut self,
        name: &Str,
        scope: Option<&'static Class>,
        called: Option<&'static Class>,
        warns: bool,
    ) -> Res<Result<(&'static Class, &'static Class), String>> {
        let keyword = name.to_lowercase();
        let class = match keyword.bytes() {
            b"self" | b"parent" | b"static" if scope.is_none() => {
                return Ok(Err(format!("cannot access \"{keyword}\" when no class scope is active")));
            }
            b"self" => scope,
            b"static" => called,
            b"parent" => scope.and_then(|scope| scope.parent),
            _ => {
                return Ok(self
                    .load_class(name)?
                    .map(|class| (class, class))
                    .ok_or_else(|| format!("class \"{name}\" not found")));
            }
        };
        let Some(class) = class else {
            return Ok(Err("cannot access \"parent\" when current class scope has no parent".into()));
        };
        if warns {
            self.deprecate(format_args!("Use of \"{keyword}\" in callables is deprecated"))?;
        }
        Ok(Ok((class, called.filter(|called| called.is_a(class)).unwrap_or(class))))
    }
}
