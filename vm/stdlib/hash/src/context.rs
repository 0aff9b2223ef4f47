//! Hashing piece by piece.

use crate::algorithms::{Algorithm, Hasher};
use crate::keyed::Hmac;
use crate::present;
use hathi_runtime::prelude::*;
use std::cell::{RefCell, RefMut};

php_constants! {
    HASH_HMAC: i64 = 1;
}

php_class!("final class HashContext {}", ClassHooks { flags: ClassFlags::NOT_SERIALIZABLE, ..ClassHooks::NONE });

#[derive(Default)]
struct Context {
    name: &'static str,
    /// Gone once it is finalized.
    hasher: RefCell<Option<Box<dyn Hasher>>>,
}

impl NativeState for Context {
    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        Some(Box::new(Self {
            name: self.name,
            hasher: self.hasher.borrow().as_ref().map(|hasher| hasher.duplicate()).into(),
        }))
    }
}

pub fn hasher_of<'a>(vm: &mut Vm, context: &'a Object) -> Res<RefMut<'a, Box<dyn Hasher>>> {
    RefMut::filter_map(context.state::<Context>().hasher.borrow_mut(), Option::as_mut)
        .map_err(|_| vm.argument_error("TypeError", 1, "must be a valid, non-finalized HashContext"))
}

#[php("private HashContext::__construct()")]
fn construct(vm: &mut Vm) -> Res<()> {
    Err(vm.throw("Exception", "Illegal call to private/final constructor"))
}

#[php("public HashContext::__debugInfo(): array")]
fn debug_info(this: &Object) -> Array {
    Array::from_pairs([("algo", this.state::<Context>().name)])
}

#[php(
    r#"hash_init(string $algo, int $flags = 0, #[\SensitiveParameter] string $key = "",
    array $options = []): HashContext"#
)]
fn hash_init(vm: &mut Vm, name: &[u8], flags: i64, key: &[u8], options: &Array) -> Res<Object> {
    let algorithm = Algorithm::named(vm, name)?;
    let hasher = match key {
        _ if flags & HASH_HMAC == 0 => algorithm.start_with(vm, options)?,
        _ if !algorithm.is_cryptographic() => {
            return Err(vm.value_error(1, "must be a cryptographic hashing algorithm if HMAC is requested"));
        }
        [] => return Err(vm.value_error(3, "must not be empty when HMAC is requested")),
        _ => Box::new(Hmac::new(algorithm, key)),
    };
    vm.new_native("HashContext", Context { name: algorithm.name, hasher: Some(hasher).into() })
}

#[php("hash_update(HashContext $context, string $data): true")]
fn hash_update(vm: &mut Vm, context: &Object, data: &[u8]) -> Res<bool> {
    hasher_of(vm, context)?.update(data);
    Ok(true)
}

#[php("hash_final(HashContext $context, bool $binary = false): string")]
fn hash_final(vm: &mut Vm, context: &Object, is_binary: bool) -> Res<Str> {
    let digest = hasher_of(vm, context)?.finish();
    context.state::<Context>().hasher.take();
    Ok(present(&digest, is_binary))
}

#[php("hash_copy(HashContext $context): HashContext")]
fn hash_copy(vm: &mut Vm, context: &Object) -> Res<Object> {
    hasher_of(vm, context)?;
    vm.clone_object(context, |_, _| Ok(()))
}
