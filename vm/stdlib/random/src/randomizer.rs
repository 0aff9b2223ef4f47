//! `Random\Randomizer`.

use crate::classes::{State, invalid_data};
use crate::draw::{Source, broken, zeroed};
use crate::engines::Mt19937;
use hathi_runtime::prelude::*;

php_class!(
    r"final class Random\Randomizer { public readonly \Random\Engine $engine; }",
    ClassHooks { flags: ClassFlags::FORBIDS_DYNAMIC_PROPERTIES.union(ClassFlags::NOT_CLONEABLE), ..ClassHooks::NONE }
);
php_class!(r"enum Random\IntervalBoundary { case ClosedOpen; case ClosedClosed; case OpenClosed; case OpenOpen; }");

fn engine_of(vm: &mut Vm, this: &Object) -> Res<Object> {
    this.slots()[0].as_object().cloned().ok_or_else(|| {
        vm.error(r"Typed property Random\Randomizer::$engine must not be accessed before initialization")
    })
}

#[php(r"public Random\Randomizer::__construct(?\Random\Engine $engine = null)")]
fn construct(vm: &mut Vm, this: &Object, engine: Option<&Object>) -> Res<()> {
    let secure = vm.builtin_class(r"Random\Engine\Secure");
    let engine = engine.cloned().map_or_else(|| vm.instantiate(secure), Ok)?;
    vm.write_property(this, &Str::new("engine"), engine.into(), Access::from_scope(Some(this.class()))).map(drop)
}

#[php(r"public Random\Randomizer::nextInt(): int")]
fn next_int(vm: &mut Vm, this: &Object) -> Res<i64> {
    Ok(((&engine_of(vm, this)?).generate(vm)?.0 >> 1) as i64)
}

#[php(r"public Random\Randomizer::nextFloat(): float")]
fn next_float(vm: &mut Vm, this: &Object) -> Res<f64> {
    (&engine_of(vm, this)?).unit_float(vm)
}

/// Picks among evenly spaced floats, by Goualard's γ-section method.
#[php(
    r"public Random\Randomizer::getFloat(float $min, float $max,
    \Random\IntervalBoundary $boundary = \Random\IntervalBoundary::ClosedOpen): float"
)]
fn get_float(vm: &mut Vm, this: &Object, min: f64, max: f64, boundary: Option<&Object>) -> Res<f64> {
    if let Some(index) = [min, max].iter().position(|bound| !bound.is_finite()) {
        return Err(vm.value_error(index + 1, "must be finite"));
    }
    let name = boundary.and_then(|case| case.slots()[0].as_str()).map_or(&b"ClosedOpen"[..], Str::bytes);
    let (lacks_min, lacks_max) = (name.starts_with(b"Open"), name.ends_with(b"Open"));
    if max < min || max == min && (lacks_min || lacks_max) {
        let or_equal = if lacks_min || lacks_max { "" } else { " or equal to" };
        return Err(vm.value_error(2, format_args!("must be greater than{or_equal} argument #1 ($min)")));
    }
    // Steps are counted from the bound of greater magnitude, where floats lie furthest apart.
    let descends = min.abs() <= max.abs();
    let gap = if descends { max - max.next_down() } else { min.next_up() - min };
    let (low, high) = (min / gap, max / gap);
    let span = high - low;
    let error = if descends { -low - (span - high) } else { high - (span + low) };
    let steps = span.ceil() as u64 + u64::from(span.fract() == 0.0 && error > 0.0);
    let Some(most) = steps.checked_sub(u64::from(lacks_min) + u64::from(lacks_max)) else {
        let problem =
            "The given interval is empty, there are no floats between argument #1 ($min) and argument #2 ($max)";
        return Err(vm.throw("ValueError", problem));
    };
    let (start, end, gap, lacks_start) =
        if descends { (max, min, -gap, lacks_max) } else { (min, max, gap, lacks_min) };
    let step = (&engine_of(vm, this)?).up_to(vm, most, 8)? + u64::from(lacks_start);
    Ok(if step == steps { end } else { 4.0 * (start / 4.0 + (step >> 2) as f64 * gap) + (step & 3) as f64 * gap })
}

#[php(r"public Random\Randomizer::getInt(int $min, int $max): int")]
fn get_int(vm: &mut Vm, this: &Object, min: i64, max: i64) -> Res<i64> {
    if max < min {
        return Err(vm.value_error(2, "must be greater than or equal to argument #1 ($min)"));
    }
    let mut engine = &engine_of(vm, this)?;
    match engine.native::<State<Mt19937>>().filter(|state| state.0.borrow().is_legacy) {
        Some(state) => Ok(state.0.borrow_mut().scaled(min, max)),
        None => engine.int(vm, min, max),
    }
}

/// Fills a string with the engine's bytes, leaving out those that `choose` refuses.
fn fill(vm: &mut Vm, mut engine: &Object, out: &mut [u8], choose: impl Fn(u8) -> Option<u8>) -> Res<()> {
    let (mut filled, mut refused) = (0, 0);
    while filled < out.len() {
        let (bits, size) = engine.generate(vm)?;
        for &byte in &bits.to_le_bytes()[..size] {
            match choose(byte) {
                _ if filled == out.len() => break,
                Some(chosen) => (out[filled], filled, refused) = (chosen, filled + 1, 0),
                None if refused == 50 => return Err(broken(vm)),
                None => refused += 1,
            }
        }
    }
    Ok(())
}

#[php(r"public Random\Randomizer::getBytes(int $length): string")]
fn get_bytes(vm: &mut Vm, this: &Object, length: i64) -> Res<Str> {
    let (engine, mut out) = (engine_of(vm, this)?, zeroed(vm, length, 1)?);
    fill(vm, &engine, out.bytes_mut(), Some)?;
    Ok(out)
}

#[php(r"public Random\Randomizer::getBytesFromString(string $string, int $length): string")]
fn get_bytes_from_string(vm: &mut Vm, this: &Object, alphabet: &[u8], length: i64) -> Res<Str> {
    if alphabet.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    let (mut engine, mut out) = (&engine_of(vm, this)?, zeroed(vm, length, 2)?);
    if alphabet.len() <= 256 {
        let mask = alphabet.len().next_power_of_two() - 1;
        fill(vm, engine, out.bytes_mut(), |byte| alphabet.get(usize::from(byte) & mask).copied())?;
    } else {
        for byte in out.bytes_mut() {
            *byte = alphabet[engine.index(vm, alphabet.len())?];
        }
    }
    Ok(out)
}

#[php(r"public Random\Randomizer::shuffleArray(array $array): array")]
fn shuffle_array(vm: &mut Vm, this: &Object, array: &Array) -> Res<Array> {
    (&engine_of(vm, this)?).shuffled_array(vm, array)
}

#[php(r"public Random\Randomizer::shuffleBytes(string $bytes): string")]
fn shuffle_bytes(vm: &mut Vm, this: &Object, bytes: &Str) -> Res<Str> {
    (&engine_of(vm, this)?).shuffled_bytes(vm, bytes)
}

#[php(r"public Random\Randomizer::pickArrayKeys(array $array, int $num): array")]
fn pick_array_keys(vm: &mut Vm, this: &Object, array: &Array, count: i64) -> Res<Array> {
    (&engine_of(vm, this)?).pick_keys(vm, array, count)
}

#[php(r"public Random\Randomizer::__serialize(): array")]
fn serialize(vm: &mut Vm, this: &Object) -> Res<Array> {
    Ok(Array::from_iter([vm.property_table(this)?]))
}

#[php(r"public Random\Randomizer::__unserialize(array $data): void")]
fn unserialize(vm: &mut Vm, this: &Object, data: &Array) -> Res<()> {
    let engine = data.get(0).and_then(|members| members.as_array()?.get("engine")?.as_object().cloned());
    match engine.filter(|engine| data.len() == 1 && engine.class().is_a_builtin(r"random\engine")) {
        Some(engine) => construct(vm, this, Some(&engine)),
        None => Err(invalid_data(vm, this)),
    }
}
