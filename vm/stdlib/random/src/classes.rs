//! The generators as classes.

use crate::draw::Source;
use crate::engines::{Engine, Mt19937, Pcg, Secure, Xoshiro, fill_securely};
use crate::{MT_RAND_MT19937, MT_RAND_PHP};
use hathi_runtime::prelude::*;
use std::cell::{RefCell, RefMut};

const STRICT: ClassHooks = ClassHooks { flags: ClassFlags::FORBIDS_DYNAMIC_PROPERTIES, ..ClassHooks::NONE };

php_class!(r"/*strict*/interface Random\Engine { public function generate(): string; }");
php_class!(r"interface Random\CryptoSafeEngine extends \Random\Engine {}");
php_class!(r"final class Random\Engine\Mt19937 implements \Random\Engine {}", STRICT);
php_class!(r"final class Random\Engine\PcgOneseq128XslRr64 implements \Random\Engine {}", STRICT);
php_class!(r"final class Random\Engine\Xoshiro256StarStar implements \Random\Engine {}", STRICT);
php_class!(r"final class Random\Engine\Secure implements \Random\CryptoSafeEngine {}", ClassHooks::OPAQUE);
php_class!(r"class Random\RandomError extends \Error {}", STRICT);
php_class!(r"class Random\BrokenRandomEngineError extends \Random\RandomError {}", STRICT);
php_class!(r"class Random\RandomException extends \Exception {}", STRICT);

#[derive(Default)]
pub struct State<E>(pub RefCell<E>);

impl<E: Engine> NativeState for State<E> {
    fn duplicate(&self) -> Option<Box<dyn NativeState>> {
        Some(Box::new(Self(self.0.clone())))
    }
}

fn engine<E: Engine>(object: &Object) -> RefMut<'_, E> {
    object.state::<State<E>>().0.borrow_mut()
}

/// Draws from any `Random\Engine`.
impl Source for &Object {
    fn generate(&mut self, vm: &mut Vm) -> Res<(u64, usize)> {
        fn native<E: Engine>(object: &Object) -> Option<(u64, usize)> {
            Some((object.native::<State<E>>()?.0.borrow_mut().next(), E::SIZE))
        }
        if let Some(result) =
            native::<Mt19937>(self).or_else(|| native::<Xoshiro>(self)).or_else(|| native::<Pcg>(self))
        {
            return Ok(result);
        }
        let bytes = vm.call_method(self, "generate", [])?.into_str().unwrap_or_default();
        match &bytes[..bytes.len().min(8)] {
            [] => Err(vm.throw(r"Random\BrokenRandomEngineError", "A random engine must return a non-empty string")),
            bytes => Ok((bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), bytes.len())),
        }
    }
}

pub fn invalid_data(vm: &mut Vm, object: &Object) -> Unwind {
    vm.throw("Exception", format_args!("Invalid serialization data for {} object", object.class()))
}

macro_rules! engine_methods {
    ($engine:ty, $generate:tt, $serialize:tt, $unserialize:tt, $debug:tt) => {
        const _: () = {
            #[php($generate)]
            fn generate(this: &Object) -> Str {
                Str::new(&engine::<$engine>(this).next().to_le_bytes()[..<$engine>::SIZE])
            }

            #[php($serialize)]
            fn serialize(this: &Object) -> Array {
                Array::from_iter([Array::new(), engine::<$engine>(this).save()])
            }

            #[php($unserialize)]
            fn unserialize(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
                let part = |index: i64| data.get(index)?.as_array().filter(|_| data.len() == 2).cloned();
                let restored =
                    part(0).filter(Array::is_empty).and(part(1)).and_then(|saved| <$engine>::restore(&saved));
                *engine(this) = restored.ok_or_else(|| invalid_data(vm, this))?;
                Ok(())
            }

            #[php($debug)]
            fn debug_info(this: &Object) -> Array {
                Array::from_pairs([("__states", engine::<$engine>(this).save())])
            }
        };
    };
}

#[php(r"public Random\Engine\Mt19937::__construct(?int $seed = null, int $mode = MT_RAND_MT19937)")]
fn construct_mt(vm: &mut Vm, this: &Object, seed: Option<i64>, mode: i64) -> Res<()> {
    if mode != MT_RAND_MT19937 && mode != MT_RAND_PHP {
        return Err(vm.value_error(2, "must be either MT_RAND_MT19937 or MT_RAND_PHP"));
    }
    let seed = seed.map_or_else(|| Secure.word(vm, 4), |seed| Ok(seed as u64))?;
    *engine(this) = Mt19937::new(seed as u32, crate::is_legacy_mode(vm, mode)?);
    Ok(())
}

engine_methods!(
    Mt19937,
    r"public Random\Engine\Mt19937::generate(): string",
    r"public Random\Engine\Mt19937::__serialize(): array",
    r"public Random\Engine\Mt19937::__unserialize(array $data): void",
    r"public Random\Engine\Mt19937::__debugInfo(): array"
);

/// The words of a seed that is a string, or random ones for null.
fn seed_words<const N: usize>(vm: &mut Vm, seed: &Value) -> Res<[u64; N]> {
    let mut words = [[0; 8]; N];
    match seed.as_str() {
        None => fill_securely(vm, words.as_flattened_mut())?,
        Some(bytes) if bytes.len() == 8 * N => words.as_flattened_mut().copy_from_slice(bytes),
        Some(_) => return Err(vm.value_error(1, format_args!("must be a {} byte ({} bit) string", 8 * N, 64 * N))),
    }
    Ok(words.map(u64::from_le_bytes))
}

#[php(r"public Random\Engine\PcgOneseq128XslRr64::__construct(string|int|null $seed = null)")]
fn construct_pcg(vm: &mut Vm, this: &Object, seed: &Value) -> Res<()> {
    let [high, low] = seed.as_int().map_or_else(|| seed_words(vm, seed), |seed| Ok([0, seed as u64]))?;
    *engine(this) = Pcg::new(u128::from(high) << 64 | u128::from(low));
    Ok(())
}

#[php(r"public Random\Engine\PcgOneseq128XslRr64::jump(int $advance): void")]
fn jump_pcg(vm: &mut Vm, this: &Object, steps: i64) -> Res<()> {
    let steps = steps.try_into().map_err(|_| vm.value_error(1, "must be greater than or equal to 0"))?;
    engine::<Pcg>(this).jump(steps);
    Ok(())
}

engine_methods!(
    Pcg,
    r"public Random\Engine\PcgOneseq128XslRr64::generate(): string",
    r"public Random\Engine\PcgOneseq128XslRr64::__serialize(): array",
    r"public Random\Engine\PcgOneseq128XslRr64::__unserialize(array $data): void",
    r"public Random\Engine\PcgOneseq128XslRr64::__debugInfo(): array"
);

#[php(r"public Random\Engine\Xoshiro256StarStar::__construct(string|int|null $seed = null)")]
fn construct_xoshiro(vm: &mut Vm, this: &Object, seed: &Value) -> Res<()> {
    *engine(this) = match seed.as_int() {
        Some(seed) => Xoshiro::new(seed as u64),
        None => match seed_words(vm, seed)? {
            [0, 0, 0, 0] => return Err(vm.value_error(1, "must not consist entirely of NUL bytes")),
            words => Xoshiro(words),
        },
    };
    Ok(())
}

#[php(r"public Random\Engine\Xoshiro256StarStar::jump(): void")]
fn jump_xoshiro(this: &Object) {
    engine::<Xoshiro>(this).jump(Xoshiro::JUMP);
}

#[php(r"public Random\Engine\Xoshiro256StarStar::jumpLong(): void")]
fn jump_xoshiro_far(this: &Object) {
    engine::<Xoshiro>(this).jump(Xoshiro::LONG_JUMP);
}

engine_methods!(
    Xoshiro,
    r"public Random\Engine\Xoshiro256StarStar::generate(): string",
    r"public Random\Engine\Xoshiro256StarStar::__serialize(): array",
    r"public Random\Engine\Xoshiro256StarStar::__unserialize(array $data): void",
    r"public Random\Engine\Xoshiro256StarStar::__debugInfo(): array"
);

#[php(r"public Random\Engine\Secure::generate(): string")]
fn generate_securely(vm: &mut Vm) -> Res<Str> {
    Ok(Str::new(Secure.word(vm, 8)?.to_le_bytes()))
}
