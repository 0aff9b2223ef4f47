//! PHP's random numbers. Seeded sequences are the same as PHP's.

mod classes;
mod draw;
mod engines;
mod randomizer;

use draw::Source;
use engines::{Engine, Mt19937, Secure};
use hathi_runtime::prelude::*;

pub use engines::fill_securely;

php_extension!("random");

php_constants! {
    MT_RAND_MT19937: i64 = 0;
    MT_RAND_PHP: i64 = 1, deprecated "since 8.3, as it uses a biased non-standard variant of Mt19937";
}

/// The generator of `mt_rand()`, seeded on first use.
struct Global(Mt19937);

impl Default for Global {
    fn default() -> Self {
        Self(Mt19937::new(getrandom::u32().expect("the system has a source of randomness"), false))
    }
}

/// Draws from the generator of `mt_rand()`.
struct Shared;

impl Source for Shared {
    #[inline]
    fn generate(&mut self, vm: &mut Vm) -> Res<(u64, usize)> {
        Ok((vm.local::<Global>().0.next(), 4))
    }
}

fn is_legacy_mode(vm: &mut Vm, mode: i64) -> Res<bool> {
    if mode == MT_RAND_PHP {
        vm.deprecate("The MT_RAND_PHP variant of Mt19937 is deprecated")?;
    }
    Ok(mode == MT_RAND_PHP)
}

#[php("mt_srand(?int $seed = null, int $mode = MT_RAND_MT19937): void")]
#[php("srand(?int $seed = null, int $mode = MT_RAND_MT19937): void")]
fn mt_srand(vm: &mut Vm, seed: Option<i64>, mode: i64) -> Res<()> {
    let seed = seed.map_or_else(|| Secure.generate(vm).map(|(bits, _)| bits as u32), |seed| Ok(seed as u32))?;
    vm.local::<Global>().0 = Mt19937::new(seed, is_legacy_mode(vm, mode)?);
    Ok(())
}

#[inline]
fn between(vm: &mut Vm, min: Option<i64>, max: Option<i64>) -> Res<i64> {
    let twister = &mut vm.local::<Global>().0;
    match (min, max) {
        (None, None) => Ok(twister.next() as i64 >> 1),
        (Some(min), Some(max)) if twister.is_legacy => Ok(twister.scaled(min, max)),
        (Some(min), Some(max)) => Shared.int(vm, min, max),
        _ => {
            let function = vm.running_function().map(ToString::to_string).unwrap_or_default();
            Err(vm.throw("ArgumentCountError", format_args!("{function}() expects exactly 2 arguments, 1 given")))
        }
    }
}

#[php("mt_rand(int $min = UNKNOWN, int $max = UNKNOWN): int")]
fn mt_rand(vm: &mut Vm, min: Option<i64>, max: Option<i64>) -> Res<i64> {
    if max.is_some() && max < min {
        return Err(vm.value_error(2, "must be greater than or equal to argument #1 ($min)"));
    }
    between(vm, min, max)
}

#[php("rand(int $min = UNKNOWN, int $max = UNKNOWN): int")]
fn rand(vm: &mut Vm, min: Option<i64>, max: Option<i64>) -> Res<i64> {
    between(vm, min.min(max), min.max(max))
}

#[php("mt_getrandmax(): int", pure)]
#[php("getrandmax(): int", pure)]
fn mt_getrandmax() -> i32 {
    i32::MAX
}

#[php(r"#[\Deprecated(since: '8.4', message: 'use \\Random\\Randomizer::getFloat() instead')] lcg_value(): float")]
fn lcg_value(vm: &mut Vm) -> Res<f64> {
    Secure.unit_float(vm)
}

#[php("random_bytes(int $length): string")]
fn random_bytes(vm: &mut Vm, length: i64) -> Res<Str> {
    let mut bytes = draw::zeroed(vm, length, 1)?;
    fill_securely(vm, bytes.bytes_mut())?;
    Ok(bytes)
}

#[php("random_int(int $min, int $max): int")]
fn random_int(vm: &mut Vm, min: i64, max: i64) -> Res<i64> {
    if min > max {
        return Err(vm.value_error(1, "must be less than or equal to argument #2 ($max)"));
    }
    Secure.int(vm, min, max)
}

mod standard {
    use crate::{Shared, Source};
    use hathi_runtime::prelude::*;

    php_extension!("standard");

    #[php("shuffle(array &$array): true")]
    fn shuffle(vm: &mut Vm, array: &Ref) -> Res<bool> {
        let ordered = array.get().into_array().unwrap_or_default();
        let mut shuffled = Shared.shuffled_array(vm, &ordered)?;
        shuffled.set_bookmarks(ordered.moved_bookmarks(|position| position));
        array.replace(shuffled.into());
        Ok(true)
    }

    #[php("str_shuffle(string $string): string")]
    fn str_shuffle(vm: &mut Vm, text: &Str) -> Res<Str> {
        Shared.shuffled_bytes(vm, text)
    }

    #[php("array_rand(array $array, int $num = 1): array|string|int")]
    fn array_rand(vm: &mut Vm, array: &Array, count: i64) -> Res {
        let keys = Shared.pick_keys(vm, array, count)?;
        Ok(if count == 1 { keys.get(0).into() } else { keys.into() })
    }
}
