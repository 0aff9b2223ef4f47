//! `ReflectionParameter`.

use crate::attribute::{Target, reflect_attributes};
use crate::class::reflect_class;
use crate::describe::Text;
use crate::function::{find_function, reflect_function};
use crate::method::find_method;
use crate::subject::*;
use crate::types::reflect_type;
use hathi_runtime::prelude::*;
use hathi_runtime::shared::{BuiltinFlags, Initializer, Param, TypeMask};

php_class!("class ReflectionParameter implements Reflector { public string $name; }", HOOKS);

accessor!(parameter_of -> (&'static Param, usize, Func), Subject::Parameter(func, index) => (&func.function.code.params[index], index, func));

fn owner(vm: &mut Vm, value: &Value) -> Res<Func> {
    match value.view() {
        View::Object(object) if object.closure_function().is_none() => {
            find_method(vm, object.class(), None, &Str::new("__invoke"))
        }
        View::Str(_) | View::Object(_) => find_function(vm, value),
        View::Array(pair) => {
            let members = pair.get(0).map(Peek::owned).zip(pair.get(1).map(Peek::owned));
            let (owner, name) =
                members.ok_or_else(|| refuse(vm, "Expected array($object, $method) or array($classname, $method)"))?;
            let (class, name) = (named_class(vm, &owner, 0)?, vm.to_str(&name)?);
            find_method(vm, class, owner.as_object(), &name)
        }
        _ => {
            let problem = format!(
                "must be a string, an array(class, method), or a callable object, {} given",
                value.given_name()
            );
            Err(vm.argument_error("ReflectionException", 1, problem))
        }
    }
}

#[php("public ReflectionParameter::__construct($function, int|string $param)")]
fn construct(vm: &mut Vm, this: &Object, function: &Value, which: &Value) -> Res<()> {
    let func = owner(vm, function)?;
    let params = &func.function.code.params;
    let (index, by) = match (which.as_int(), which.as_str()) {
        (Some(..0), _) => return Err(vm.value_error(2, "must be greater than or equal to 0")),
        (Some(index), _) => (Some(index as usize).filter(|&index| index < params.len()), "offset"),
        (_, name) => (params.iter().position(|param| name.is_some_and(|name| **name == *param.name)), "name"),
    };
    let index =
        index.ok_or_else(|| refuse(vm, format_args!("The parameter specified by its {by} could not be found")))?;
    point(this, Subject::Parameter(func, index));
    Ok(())
}

fn default_of(vm: &mut Vm, param: &'static Param) -> Res<&'static Initializer> {
    param.default.as_ref().ok_or_else(|| refuse(vm, "Internal error: Failed to retrieve the default value"))
}

fn constant_name(vm: &mut Vm, param: &'static Param) -> Res<Option<hathi_runtime::Name>> {
    Ok(match default_of(vm, param)? {
        Initializer::Code { text, is_constant_name: true, .. } => Some(*text),
        _ => None,
    })
}

fn class_in_type(vm: &mut Vm, param: &Param, func: &Func) -> Res<Option<Object>> {
    let names = param.ty.iter().filter(|ty| !ty.spelled_iterable).flat_map(|ty| ty.classes.iter().flatten());
    let Some(name) = names.copied().next() else { return Ok(None) };
    let class = match (name.key.bytes(), func.function.scope) {
        (b"self" | b"parent", None) => {
            Err(format!("Parameter uses \"{}\" as type but function is not a class member", name.key))
        }
        (b"self", Some(scope)) => Ok(scope),
        (b"parent", Some(scope)) => {
            scope.parent.ok_or("Parameter uses \"parent\" as type although class does not have a parent".into())
        }
        _ => Ok(named_class(vm, &name.name.into(), 0)?),
    };
    let class = class.map_err(|problem| refuse(vm, problem))?;
    reflect_class(vm, class).map(Some)
}

fn is_only(param: &Param, mask: TypeMask) -> bool {
    param.ty.as_ref().is_some_and(|ty| ty.mask - TypeMask::NULL == mask && !ty.spelled_iterable)
}

getters! { |vm, (param, index, func)| parameter_of;
    "public ReflectionParameter::__toString(): string" => Text::of(vm, |text| text.parameter(&func, index))?;
    tentative "public ReflectionParameter::getName(): string" => param.name;
    tentative "public ReflectionParameter::isPassedByReference(): bool" => param.by_ref;
    tentative "public ReflectionParameter::canBePassedByValue(): bool" => !param.by_ref || func.function.builtin_has(BuiltinFlags::PREFER_REF);
    tentative "public ReflectionParameter::getDeclaringFunction(): ReflectionFunctionAbstract" =>
        reflect_function(vm, Func { through: func.scope().filter(|_| func.closure.is_none()).or(func.through), ..func })?;
    tentative "public ReflectionParameter::getDeclaringClass(): ?ReflectionClass" =>
        func.scope().map(|class| reflect_class(vm, class)).transpose()?;
    tentative "#[Deprecated(since: '8.0', message: 'use ReflectionParameter::getType() instead')] \
        public ReflectionParameter::getClass(): ?ReflectionClass" => class_in_type(vm, param, &func)?;
    tentative "public ReflectionParameter::hasType(): bool" => param.ty.is_some();
    tentative "public ReflectionParameter::getType(): ?ReflectionType" => reflect_type(vm, param.ty.as_ref())?;
    tentative "#[Deprecated(since: '8.0', message: 'use ReflectionParameter::getType() instead')] \
        public ReflectionParameter::isArray(): bool" => is_only(param, TypeMask::ARRAY);
    tentative "#[Deprecated(since: '8.0', message: 'use ReflectionParameter::getType() instead')] \
        public ReflectionParameter::isCallable(): bool" => is_only(param, TypeMask::CALLABLE);
    tentative "public ReflectionParameter::allowsNull(): bool" => param.ty.as_ref().is_none_or(|ty| ty.mask.has(Tag::Null));
    tentative "public ReflectionParameter::getPosition(): int" => index;
    tentative "public ReflectionParameter::isOptional(): bool" => index >= func.function.code.required_params as usize;
    tentative "public ReflectionParameter::isDefaultValueAvailable(): bool" => param.default.is_some() && !func.is_invoke();
    tentative "public ReflectionParameter::getDefaultValue(): mixed" =>
        default_of(vm, param).and_then(|default| vm.evaluate(default, func.function.scope))?;
    tentative "public ReflectionParameter::isDefaultValueConstant(): bool" => constant_name(vm, param)?.is_some();
    tentative "public ReflectionParameter::getDefaultValueConstantName(): ?string" => constant_name(vm, param)?;
    tentative "public ReflectionParameter::isVariadic(): bool" => param.variadic;
    "public ReflectionParameter::isPromoted(): bool" => param.promoted;
}

#[php("public ReflectionParameter::getAttributes(?string $name = null, int $flags = 0): array")]
fn attributes(vm: &mut Vm, call: &Call, this: &Object) -> Res<Array> {
    let (param, _, Func { function, .. }) = parameter_of(vm, this)?;
    reflect_attributes(vm, call, &param.attributes, Target::Parameter, function.scope, function.code.source.file)
}
