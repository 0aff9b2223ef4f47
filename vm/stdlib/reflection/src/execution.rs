//! Reflectors of things at run time: generators, fibers and references.

use crate::function::reflect_function;
use crate::subject::*;
use hathi_runtime::classes::{fiber, generator};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::{FrameRef, TraceOptions};
use std::hash::{BuildHasher, RandomState};

php_class!("final class ReflectionGenerator {}", SEALED);
php_class!("final class ReflectionFiber {}", SEALED);
php_class!("final class ReflectionReference {}", SEALED);

accessor!(value_of -> Value, Subject::Value(value) => value);
accessor!(object_of -> Object, Subject::Value(value) => value.into_object()?);

#[php("public ReflectionGenerator::__construct(Generator $generator)")]
#[php("public ReflectionFiber::__construct(Fiber $fiber)")]
fn construct(this: &Object, object: &Value) {
    point(this, Subject::Value(object.clone()));
}

fn open_generator(vm: &mut Vm, this: &Object) -> Res<(Object, FrameRef)> {
    let object = object_of(vm, this)?;
    let frame = generator::of(&object).and_then(|generator| generator.frame());
    frame.map(|frame| (object, frame)).ok_or_else(|| refuse(vm, "Cannot fetch information from a closed Generator"))
}

getters! { |vm, (object, frame)| open_generator;
    "public ReflectionGenerator::getExecutingLine(): int" => frame.line();
    "public ReflectionGenerator::getExecutingFile(): string" => frame.function().code.source.file;
    "public ReflectionGenerator::getThis(): ?object" => frame.this().as_object();
    "public ReflectionGenerator::getExecutingGenerator(): Generator" => generator::chain(&object).pop();
}

#[php("public ReflectionGenerator::getTrace(int $options = DEBUG_BACKTRACE_PROVIDE_OBJECT): array")]
fn generator_trace(vm: &mut Vm, this: &Object, options: i64) -> Res<Array> {
    let chain = generator::chain(&open_generator(vm, this)?.0);
    let frames = chain.iter().rev().filter_map(|object| generator::of(object)?.frame());
    Ok(vm.backtrace_of(frames, TraceOptions::of_flags(options)))
}

getters! { |vm, object| object_of;
    "public ReflectionGenerator::getFunction(): ReflectionFunctionAbstract" => generator::of(&object).map(|generator| {
        let function = generator.function();
        let closure = generator.closure().filter(|_| function.is_closure());
        reflect_function(vm, Func { function, through: function.scope.filter(|_| !function.is_closure()), closure })
    }).transpose()?;
    "public ReflectionGenerator::isClosed(): bool" => generator::of(&object).is_none_or(|generator| generator.is_finished());
    "public ReflectionFiber::getFiber(): Fiber" => object;
    "public ReflectionFiber::getCallable(): callable" =>
        fiber::callback(&object).ok_or_else(|| vm.error("Cannot fetch the callable from a fiber that has terminated"))?;
}

fn fiber_frames(vm: &mut Vm, this: &Object) -> Res<Vec<FrameRef>> {
    let object = object_of(vm, this)?;
    fiber::frames(vm, &object)
        .ok_or_else(|| vm.error("Cannot fetch information from a fiber that has not been started or is terminated"))
}

getters! { |vm, frames| fiber_frames;
    "public ReflectionFiber::getExecutingFile(): ?string" =>
        frames.iter().find(|frame| !frame.is_builtin()).map(|frame| frame.function().code.source.file);
    "public ReflectionFiber::getExecutingLine(): ?int" => frames.iter().find_map(|frame| frame.line());
}

#[php("public ReflectionFiber::getTrace(int $options = DEBUG_BACKTRACE_PROVIDE_OBJECT): array")]
fn fiber_trace(vm: &mut Vm, this: &Object, options: i64) -> Res<Array> {
    fiber_frames(vm, this).map(|frames| vm.backtrace_of(frames.into_iter(), TraceOptions::of_flags(options)))
}

#[php("public static ReflectionReference::fromArrayElement(array $array, int|string $key): ?ReflectionReference")]
fn from_element(vm: &mut Vm, array: &Array, key: &Value) -> Res<Option<Object>> {
    let key = key.as_str().map(Key::Str).or(Key::of_value(key));
    let element = key.and_then(|key| array.get_with_ref(key)).ok_or_else(|| refuse(vm, "Array key not found"))?;
    let holds_itself = element.plain().as_array().is_some_and(|inner| inner.is(array));
    let is_reference = element.tag() == Tag::Ref && (element.refcount() > 1 || holds_itself);
    is_reference.then(|| reflector(vm, "ReflectionReference", Subject::Value(element.owned()))).transpose()
}

/// A keyed hash, so that the id does not give the address away.
#[php("public ReflectionReference::getId(): string")]
fn id(vm: &mut Vm, this: &Object) -> Res<Vec<u8>> {
    let (address, hasher) = (value_of(vm, this)?.raw().bits, vm.local::<RandomState>());
    Ok((0..3u8).flat_map(|part| hasher.hash_one((part, address)).to_le_bytes()).take(20).collect())
}

#[php("private ReflectionReference::__construct()")]
fn construct_reference(vm: &mut Vm) -> Res<()> {
    Err(refuse(vm, "Use ReflectionReference::fromArrayElement() instead"))
}
