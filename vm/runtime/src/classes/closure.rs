//! `Closure`. Its slots are laid out as [`closure_slot`] says.

use crate::builtin::registry::{Builtin, BuiltinFlags};
use crate::prelude::*;
use hathi_shared::layout::{ObjectFlags, closure_slot};
use hathi_shared::{CodeFlags, CodeKind};

php_class!(
    "final class Closure {}",
    ClassHooks {
        flags: ClassFlags::FORBIDS_DYNAMIC_PROPERTIES.union(ClassFlags::NOT_SERIALIZABLE),
        refuses_new: Some("Instantiation of class Closure is not allowed"),
        compare: Some(|_, a, b| Ok(a.as_object().zip(b.as_object()).map(|(a, b)| i32::from(!are_equal(a, b))))),
        properties: Some(|vm, closure, purpose| (purpose == Purpose::Debug).then(|| describe(vm, closure)).transpose()),
        ..ClassHooks::NONE
    }
);

/// The function of a closure that stands for a call through `__call`. Its one capture is the method's name.
static THROUGH_MAGIC: Builtin = Builtin {
    class: "",
    name: "__invoke",
    signature: "__invoke(mixed ...$arguments)",
    flags: BuiltinFlags::NAMED,
    accepts: &[],
    origin: (module_path!(), line!()),
    run: |vm, call| {
        let closure = vm.frames().next().and_then(|frame| frame.callee().as_object().cloned());
        let callable = closure.map(|closure| target(&closure)).ok_or_else(|| vm.error("The closure is gone"))?;
        vm.call_with_array(&callable, &call.arguments_from(0))
    },
};

fn function_of(closure: &Object) -> &'static Function {
    closure.closure_function().expect("only the engine makes closures")
}

/// What a closure that was made from a callable calls.
pub fn target(closure: &Object) -> Callable {
    let slots = closure.slots();
    let name = slots.get(closure_slot::FIRST_CAPTURE).filter(|_| function_of(closure).builtin.is_some());
    Callable { callee: name.unwrap_or(&slots[closure_slot::FUNCTION]).clone(), this: slots[closure_slot::THIS].clone() }
}

fn are_equal(a: &Object, b: &Object) -> bool {
    let is_same = |(a, b): (&Value, &Value)| a.is_identical(b) == Some(true);
    a.class() == b.class() && !function_of(a).is_closure() && a.slots().iter().zip(b.slots()).all(is_same)
}

/// Its captured and static variables, by name, references as they are.
pub fn variables(vm: &mut Vm, closure: &Object) -> Array {
    let function = function_of(closure);
    let (code, mut variables) = (function.code, Array::new());
    if function.is_closure() {
        let (captures, statics) = closure.slots()[closure_slot::FIRST_CAPTURE..].split_at(code.captures.len());
        for (capture, value) in code.captures.iter().zip(captures).filter(|(_, value)| !value.is_undef()) {
            variables.set(
                code.locals[capture.local.index() - hathi_shared::Reg::FIRST_LOCAL.index()],
                value.clone_element(),
            );
        }
        for (variable, value) in code.statics.iter().zip(statics) {
            let initial = || variable.literal.as_ref().map(|literal| vm.image.literal(literal)).into();
            variables.set(
                variable.name,
                Some(value.clone_element()).filter(|value| !value.is_undef()).unwrap_or_else(initial),
            );
        }
    }
    variables
}

fn describe(vm: &mut Vm, closure: &Object) -> Res<Array> {
    let function = function_of(closure);
    let (code, mut table) = (function.code, Array::new());
    if function.is_closure() {
        table.set("name", function.name.name);
        table.set("file", code.source.file);
        table.set("line", code.source.line);
    } else {
        let Callable { callee, this } = target(closure);
        table.set(
            "function",
            callee
                .as_str()
                .zip(this.class())
                .map_or_else(|| function.to_string(), |(name, class)| format!("{class}::{name}")),
        );
    }
    let variables = if function.is_closure() { variables(vm, closure) } else { vm.static_variables(function) };
    if !variables.is_empty() {
        table.set("static", variables);
    }
    closure.slots()[closure_slot::THIS].as_object().inspect(|&this| table.set("this", this));
    let parameters = Array::from_pairs(code.params.iter().enumerate().map(|(index, param)| {
        let name = Str::concat(&[if param.by_ref { b"&$" } else { b"$" }, &param.name]);
        (vm.image.arena().name(name), if index < code.required_params as usize { "<required>" } else { "<optional>" })
    }));
    if !parameters.is_empty() && target(closure).function().is_some() {
        table.set("parameter", parameters);
    }
    Ok(table)
}

impl Vm {
    /// `rest` holds the captured variables, then the static ones.
    #[inline]
    pub(crate) fn new_closure(
        &self,
        function: &'static Function,
        this: Value,
        rest: impl Iterator<Item = Value>,
    ) -> Object {
        let slots: smallvec::SmallVec<[Value; 8]> = [function.into(), this].into_iter().chain(rest).collect();
        Object::allocate(self.image.closure_class(), ObjectFlags::empty(), slots.into_iter())
    }

    /// As `$callable(...)`.
    pub fn closure_of(&mut self, callable: Callable) -> Object {
        let Callable { callee, this } = callable;
        match (callee.as_function(), callee.as_object()) {
            (Some(function), _) => self.new_closure(function, this, std::iter::empty()),
            (_, Some(closure)) => closure.clone(),
            _ => self.new_closure(self.image.function_of(&THROUGH_MAGIC), this, [callee].into_iter()),
        }
    }
}

/// A copy with another `$this` and scope, or `None` after a warning.
fn rebind(vm: &mut Vm, closure: &Object, this: Option<&Object>, scope: Option<&'static Class>) -> Res<Option<Object>> {
    let function = function_of(closure);
    let is_fake = function.code.kind != CodeKind::Closure;
    let has_this = closure.slots()[closure_slot::THIS].as_object().is_some();
    let problem = match (this, function.scope) {
        (Some(_), _) if function.modifiers.is_static() => "Cannot bind an instance to a static closure".into(),
        (Some(this), Some(class)) if is_fake && !this.class().is_a(class) => {
            format!("Cannot bind method {function}() to object of class {}", this.class())
        }
        (None, Some(_)) if is_fake && !function.modifiers.is_static() => "Cannot unbind $this of method".into(),
        (None, _) if has_this && function.code.flags.contains(CodeFlags::USES_THIS) => {
            "Cannot unbind $this of closure using $this".into()
        }
        _ if scope == function.scope => String::new(),
        _ => match scope.filter(|scope| scope.is_builtin) {
            Some(class) => format!("Cannot bind closure to scope of internal class {class}"),
            None if is_fake => format!(
                "Cannot rebind scope of closure created from {}",
                function.scope.map_or("function", |_| "method")
            ),
            None => String::new(),
        },
    };
    if !problem.is_empty() {
        return vm.warn(format_args!("{problem}, this will be an error in PHP 9")).map(|()| None);
    }
    let scope = scope.or(this.map(|_| vm.image.closure_class()));
    let function = if is_fake { function } else { vm.noted_function(function.code, scope) };
    let rest = closure.slots()[closure_slot::FIRST_CAPTURE..].iter().map(Value::clone_element);
    Ok(Some(vm.new_closure(function, this.map_or_else(|| scope.into(), Value::from), rest)))
}

#[php("private Closure::__construct()")]
fn construct(vm: &mut Vm) -> Res<()> {
    Err(vm.error("Instantiation of class Closure is not allowed"))
}

#[php(
    "public static Closure::bind(Closure $closure, ?object $newThis, object|string|null $newScope = 'static'): ?Closure"
)]
fn bind(vm: &mut Vm, closure: &Object, object: Option<&Object>, scope: &Value) -> Res<Option<Object>> {
    let scope = match scope.as_str() {
        Some(name) if name.bytes() == b"static" => function_of(closure).scope,
        Some(name) => match vm.load_class(name)? {
            None => return vm.warn(format_args!("Class \"{name}\" not found")).map(|()| None),
            class => class,
        },
        None => scope.class(),
    };
    rebind(vm, closure, object, scope)
}

#[php("public Closure::bindTo(?object $newThis, object|string|null $newScope = 'static'): ?Closure")]
fn bind_to(vm: &mut Vm, this: &Object, object: Option<&Object>, scope: &Value) -> Res<Option<Object>> {
    bind(vm, this, object, scope)
}

#[php("public Closure::call(object $newThis, mixed ...$args): mixed", named)]
fn call_on(vm: &mut Vm, call: &Call, this: &Object, object: &Object, _arguments: Arguments) -> Res {
    // Held twice, its references are shared with the copy, so both have the same static variables.
    let shared = this.slots().to_vec();
    let bound = rebind(vm, this, Some(object), Some(object.class()))?;
    drop(shared);
    bound
        .as_ref()
        .and_then(Callable::of_object)
        .map_or(Ok(Value::NULL), |bound| vm.call_with_array(&bound, &call.arguments_from(1)))
}

#[php("public static Closure::fromCallable(callable $callback): Closure")]
fn from_callable(vm: &mut Vm, callback: &Value) -> Res<Object> {
    match vm.resolve_callable(callback)? {
        Ok(callable) => Ok(vm.closure_of(callable)),
        Err(reason) => Err(vm.type_error(format_args!("Failed to create closure from callable: {reason}"))),
    }
}

#[php("public static Closure::getCurrent(): Closure")]
fn current(vm: &mut Vm) -> Res {
    let caller = vm.frames().nth(1).filter(|frame| frame.function().is_closure());
    caller.map(|frame| frame.callee().clone()).ok_or_else(|| vm.error("Current function is not a closure"))
}
