//! Hashing piece by piece.

use crate::algorithms::{Algorithm, Hasher};
use crate::keyed::Hmac;
use crate::present;
use hathi_runtime::prelude::*;
use std::cell::{RefCell, RefMut};

php_constants! {
    HASH_HMAC: i64 = 1;
}

php_class!("final class HashContext {}");

/// The version of the serialized form.
const MAGIC: i64 = 2;
const KEYED: &str = "HashContext with HASH_HMAC option cannot be serialized";
const MALFORMED: &str = "Incomplete or ill-formed serialization data";

#[derive(Default)]
struct Context {
    name: &'static str,
    is_keyed: bool,
    /// Gone once it is finalized.
    hasher: RefCell<Option<Box<dyn Hasher>>>,
}

impl NativeState for Context {
    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        Some(Box::new(Self {
            name: self.name,
            is_keyed: self.is_keyed,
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

#[php("public HashContext::__serialize(): array")]
fn serialize(vm: &mut Vm, this: &Object) -> Res<Array> {
    let Context { name, is_keyed, hasher } = this.state();
    let saved = hasher.borrow().as_ref().and_then(|hasher| hasher.save());
    match saved {
        Some(saved) => Ok(Array::from_iter([
            Value::from(*name),
            0.into(),
            saved.into(),
            MAGIC.into(),
            vm.property_table(this)?.into(),
        ])),
        None if *is_keyed => Err(vm.throw("Exception", KEYED)),
        None => Err(vm.throw("Exception", format_args!("HashContext for algorithm \"{name}\" cannot be serialized"))),
    }
}

fn restore(data: &Array) -> Result<(Context, Array), String> {
    let parts = [0, 1, 2, 3, 4].map(|index| data.get(index).map(Peek::owned));
    let [Some(name), Some(flags), Some(saved), Some(magic), Some(members)] = &parts else {
        return Err(MALFORMED.into());
    };
    let (View::Str(name), View::Int(flags), View::Int(magic), View::Array(members)) =
        (name.view(), flags.view(), magic.view(), members.view())
    else {
        return Err(MALFORMED.into());
    };
    if flags & HASH_HMAC != 0 {
        return Err(KEYED.into());
    }
    let algorithm = Algorithm::find(name).ok_or("Unknown hash algorithm")?;
    let (name, mut hasher) = (algorithm.name, algorithm.start());
    hasher.save().ok_or_else(|| format!("Hash algorithm \"{name}\" cannot be unserialized"))?;
    let outcome = saved.as_array().filter(|_| magic == MAGIC).map_or(Err(-1), |saved| hasher.load(saved));
    outcome.map_err(|code| format!("{MALFORMED} (\"{name}\" code {code})"))?;
    Ok((Context { name, is_keyed: false, hasher: Some(hasher).into() }, members.clone()))
}

#[php("public HashContext::__unserialize(array $data): void")]
fn unserialize(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
    if this.native::<Context>().is_some() {
        return Err(vm.throw("Exception", "HashContext::__unserialize called on initialized object"));
    }
    let (context, members) = restore(data).map_err(|problem| vm.throw("Exception", problem))?;
    this.set_native(Box::new(context));
    members
        .iter()
        .try_for_each(|(name, value)| vm.write_property(this, &name.to_str(), value.owned(), Access::PUBLIC).map(drop))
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
    vm.new_native(
        "HashContext",
        Context { name: algorithm.name, is_keyed: flags & HASH_HMAC != 0, hasher: Some(hasher).into() },
    )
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
