//! `ReflectionFunctionAbstract` and `ReflectionFunction`.

use crate::attribute::{Target, reflect_attributes};
use crate::class::reflect_class;
use crate::describe::Text;
use crate::extension::reflect_extension;
use crate::subject::*;
use crate::types::reflect_type;
use hathi_runtime::classes::closure;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::layout::closure_slot;
use hathi_runtime::shared::{CodeFlags, Type};

php_class!("abstract class ReflectionFunctionAbstract implements Reflector { public string $name; }", HOOKS);
php_class!("class ReflectionFunction extends ReflectionFunctionAbstract { const int IS_DEPRECATED = 2048; }");

accessor!(func_of -> Func, Subject::Function(func) => func);

pub fn reflect_function(vm: &mut Vm, func: Func) -> Res<Object> {
    reflector(
        vm,
        if func.through.is_some() { "ReflectionMethod" } else { "ReflectionFunction" },
        Subject::Function(func),
    )
}

impl Func {
    pub fn has(&self, flag: CodeFlags) -> bool {
        self.function.code.flags.contains(flag)
    }

    /// The `$this` or the called class of its closure.
    fn bound(&self) -> Option<&Value> {
        self.closure.as_ref().map(|closure| &closure.slots()[closure_slot::THIS])
    }

    pub fn return_type(&self, is_tentative: bool) -> Option<&'static Type> {
        self.function.code.return_type.as_ref().filter(|_| hathi_runtime::is_tentative(self.function) == is_tentative)
    }

    /// Its namespace and short name. An anonymous function has no namespace.
    fn name_parts(&self) -> (Str, Str) {
        let name = self.name();
        let (namespace, short) = if self.function.is_closure() { (&[][..], name.bytes()) } else { split_name(&name) };
        (Str::new(namespace), Str::new(short))
    }

    pub fn static_variables(&self, vm: &mut Vm) -> Array {
        match &self.closure {
            Some(closure) if self.function.is_closure() => closure::variables(vm, closure),
            _ => vm.static_variables(self.function),
        }
    }

    fn used_variables(&self, vm: &mut Vm) -> Array {
        let mut variables = self.closure.as_ref().map(|closure| closure::variables(vm, closure)).unwrap_or_default();
        self.function.code.statics.iter().for_each(|variable| drop(variables.remove(variable.name)));
        variables
    }

    fn callable(&self) -> Callable {
        self.closure.as_ref().and_then(Callable::of_object).unwrap_or_else(|| Callable::of(self.function))
    }
}

getters! { |vm, func| func_of;
    tentative "public ReflectionFunctionAbstract::inNamespace(): bool" => !func.name_parts().0.is_empty();
    tentative "public ReflectionFunctionAbstract::isClosure(): bool" => func.closure.is_some() && !func.is_invoke();
    tentative "public ReflectionFunctionAbstract::isDeprecated(): bool" => func.has(CodeFlags::DEPRECATED);
    tentative "public ReflectionFunctionAbstract::isInternal(): bool" => func.source().is_none();
    tentative "public ReflectionFunctionAbstract::isUserDefined(): bool" => func.source().is_some();
    tentative "public ReflectionFunctionAbstract::isGenerator(): bool" => func.has(CodeFlags::GENERATOR);
    tentative "public ReflectionFunctionAbstract::isVariadic(): bool" => func.function.code.is_variadic();
    tentative "public ReflectionFunctionAbstract::isStatic(): bool" => func.modifiers().is_static();
    tentative "public ReflectionFunctionAbstract::getClosureThis(): ?object" => func.bound().and_then(Value::as_object);
    tentative "public ReflectionFunctionAbstract::getClosureScopeClass(): ?ReflectionClass" =>
        func.bound().and_then(|this| func.function.scope.or(this.class())).map(|class| reflect_class(vm, class)).transpose()?;
    tentative "public ReflectionFunctionAbstract::getClosureCalledClass(): ?ReflectionClass" =>
        func.bound().and_then(Value::class).map(|class| reflect_class(vm, class)).transpose()?;
    "public ReflectionFunctionAbstract::getClosureUsedVariables(): array" => func.used_variables(vm);
    tentative "public ReflectionFunctionAbstract::getDocComment(): string|false" =>
        OrFalse(func.source().and_then(|source| source.doc_comment));
    tentative "public ReflectionFunctionAbstract::getEndLine(): int|false" => OrFalse(func.source().map(|source| source.end_line));
    tentative "public ReflectionFunctionAbstract::getExtension(): ?ReflectionExtension" => reflect_extension(vm, func.extension())?;
    tentative "public ReflectionFunctionAbstract::getExtensionName(): string|false" => OrFalse(func.extension());
    tentative "public ReflectionFunctionAbstract::getFileName(): string|false" => OrFalse(func.source().map(|source| source.file));
    tentative "public ReflectionFunctionAbstract::getName(): string" => func.name();
    tentative "public ReflectionFunctionAbstract::getNamespaceName(): string" => func.name_parts().0;
    tentative "public ReflectionFunctionAbstract::getNumberOfParameters(): int" => func.function.code.params.len();
    tentative "public ReflectionFunctionAbstract::getNumberOfRequiredParameters(): int" => func.function.code.required_params;
    tentative "public ReflectionFunctionAbstract::getParameters(): array" => (0..func.function.code.params.len())
        .map(|index| reflector(vm, "ReflectionParameter", Subject::Parameter(func.clone(), index)))
        .collect::<Res<Array>>()?;
    tentative "public ReflectionFunctionAbstract::getShortName(): string" => func.name_parts().1;
    tentative "public ReflectionFunctionAbstract::getStartLine(): int|false" => OrFalse(func.source().map(|source| source.line));
    tentative "public ReflectionFunctionAbstract::getStaticVariables(): array" => func.static_variables(vm);
    tentative "public ReflectionFunctionAbstract::returnsReference(): bool" => func.has(CodeFlags::RETURNS_REF);
    tentative "public ReflectionFunctionAbstract::hasReturnType(): bool" => func.return_type(false).is_some();
    tentative "public ReflectionFunctionAbstract::getReturnType(): ?ReflectionType" => reflect_type(vm, func.return_type(false))?;
    "public ReflectionFunctionAbstract::hasTentativeReturnType(): bool" => func.return_type(true).is_some();
    "public ReflectionFunctionAbstract::getTentativeReturnType(): ?ReflectionType" => reflect_type(vm, func.return_type(true))?;
}

#[php("public ReflectionFunctionAbstract::getAttributes(?string $name = null, int $flags = 0): array")]
fn attributes(vm: &mut Vm, call: &Call, this: &Object) -> Res<Array> {
    let function = func_of(vm, this)?.function;
    let target = if function.scope.is_some() && !function.is_closure() { Target::Method } else { Target::Function };
    reflect_attributes(vm, call, &function.code.attributes, target, function.scope, function.code.source.file)
}

/// A closure, or a function by name.
pub fn find_function(vm: &mut Vm, value: &Value) -> Res<Func> {
    if let Some(function) = value.as_object().and_then(Object::closure_function) {
        return Ok(Func::new(function, value.as_object()));
    }
    let name = vm.to_str(value)?;
    vm.find_function(&name)
        .map(|function| Func::new(function, None))
        .ok_or_else(|| refuse(vm, format_args!("Function {name}() does not exist")))
}

#[php("public ReflectionFunction::__construct(Closure|string $function)")]
fn construct(vm: &mut Vm, this: &Object, function: &Value) -> Res<()> {
    find_function(vm, function).map(|func| point(this, Subject::Function(func)))
}

getters! { |vm, func| func_of;
    "public ReflectionFunction::__toString(): string" => Text::of(vm, |text| text.function(&func, ""))?;
    "public ReflectionFunction::isAnonymous(): bool" => func.function.is_closure();
    tentative "#[Deprecated(since: '8.0', message: 'as ReflectionFunction can no longer be constructed for disabled functions')] \
        public ReflectionFunction::isDisabled(): bool" => false;
}

#[php("public ReflectionFunction::invoke(mixed ...$args): mixed", tentative, named)]
fn invoke(vm: &mut Vm, call: &Call, this: &Object) -> Res {
    invoke_args(vm, this, &call.arguments_from(0))
}

#[php("public ReflectionFunction::invokeArgs(array $args = []): mixed", tentative)]
fn invoke_args(vm: &mut Vm, this: &Object, arguments: &Array) -> Res {
    let callable = func_of(vm, this)?.callable();
    vm.call_with_array(&callable, arguments)
}

getters! { |vm, func| func_of;
    tentative "public ReflectionFunction::getClosure(): Closure" => vm.closure_of(func.callable());
}
