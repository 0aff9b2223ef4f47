//! The classes that the language itself needs.

pub(crate) mod backing;
pub mod closure;
mod enums;
pub mod exception;
pub mod fiber;
pub mod generator;
pub(crate) mod internal_iterator;

use crate::prelude::*;

crate::php_extension!("Core");

php_class!("#[AllowDynamicProperties] class stdClass {}");
php_class!("interface Traversable {}");
php_class!("interface IteratorAggregate extends Traversable { public function getIterator(): Traversable; }");
php_class!(
    "interface Iterator extends Traversable {
        public function current(): mixed;
        public function next(): void;
        public function key(): mixed;
        public function valid(): bool;
        public function rewind(): void;
    }"
);
php_class!(
    "interface ArrayAccess {
        public function offsetExists(mixed $offset): bool;
        public function offsetGet(mixed $offset): mixed;
        public function offsetSet(mixed $offset, mixed $value): void;
        public function offsetUnset(mixed $offset): void;
    }"
);
php_class!("interface Serializable { public function serialize(); public function unserialize(string $data); }");
php_class!("interface Countable { public function count(): int; }");
php_class!("/*strict*/ interface Stringable { public function __toString(): string; }");

php_class!(
    "final class SensitiveParameterValue { private readonly mixed $value; }",
    ClassHooks {
        flags: ClassFlags::FORBIDS_DYNAMIC_PROPERTIES.union(ClassFlags::NOT_SERIALIZABLE),
        properties: Some(|_, _, _| Ok(Some(Array::new()))),
        ..ClassHooks::NONE
    }
);

#[php("public SensitiveParameterValue::__construct(mixed $value)")]
fn hide(vm: &mut Vm, this: &Object, value: &Value) -> Res<()> {
    vm.write_property(this, &Str::new("value"), value.clone(), Access::from_scope(Some(this.class()))).map(drop)
}

#[php("public SensitiveParameterValue::getValue(): mixed")]
fn reveal(vm: &mut Vm, this: &Object) -> Res {
    vm.read_property(this, &Str::new("value"), Access::from_scope(Some(this.class())), false)
}

#[php("public SensitiveParameterValue::__debugInfo(): array")]
fn debug_info() -> Array {
    Array::new()
}

/// What stands in for the destructor of a built-in object that has `DESTRUCTS` and no `__destruct`.
pub(crate) fn close(vm: &mut Vm, object: &Object) -> Res<()> {
    object.any_native().map_or(Ok(()), |state| state.close(vm))
}
