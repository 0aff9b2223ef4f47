//! Turning random bits into integers, floats and arrangements without bias.

use hathi_runtime::prelude::*;

/// How often a draw may be rejected before the engine counts as broken.
const ATTEMPTS: usize = 50;

pub fn broken(vm: &mut Vm) -> Unwind {
    let message = format_args!("Failed to generate an acceptable random number in {ATTEMPTS} attempts");
    vm.throw(r"Random\BrokenRandomEngineError", message)
}

/// A string to fill, of the length that argument `position` gives.
pub fn zeroed(vm: &mut Vm, length: i64, position: usize) -> Res<Str> {
    if length < 1 {
        return Err(vm.value_error(position, "must be greater than 0"));
    }
    let mut bytes = hathi_strings::buffer(vm, length as usize)?;
    bytes.pad(0, length as usize);
    Ok(bytes)
}

pub trait Source {
    /// Random bits, and how many bytes they fill.
    fn generate(&mut self, vm: &mut Vm) -> Res<(u64, usize)>;

    /// `size` bytes, which is four or eight.
    #[inline]
    fn word(&mut self, vm: &mut Vm, size: usize) -> Res<u64> {
        let (mut word, mut filled) = (0, 0);
        while filled < size {
            let (bits, length) = self.generate(vm)?;
            (word, filled) = (word | bits << (8 * filled), filled + length);
        }
        Ok(word & u64::MAX >> (64 - 8 * size))
    }

    /// From zero to `most`, out of words of `size` bytes.
    #[inline]
    fn up_to(&mut self, vm: &mut Vm, most: u64, size: usize) -> Res<u64> {
        if most & most.wrapping_add(1) == 0 {
            return Ok(self.word(vm, size)? & most);
        }
        let top = u64::MAX >> (64 - 8 * size);
        for _ in 0..=ATTEMPTS {
            let word = self.word(vm, size)?;
            if word < top - most || word < top - top % (most + 1) {
                return Ok(word % (most + 1));
            }
        }
        Err(broken(vm))
    }

    #[inline]
    fn int(&mut self, vm: &mut Vm, min: i64, max: i64) -> Res<i64> {
        let span = max.abs_diff(min);
        Ok(min.wrapping_add_unsigned(self.up_to(vm, span, if span > u32::MAX.into() { 8 } else { 4 })?))
    }

    #[inline]
    fn index(&mut self, vm: &mut Vm, count: usize) -> Res<usize> {
        Ok(self.up_to(vm, count as u64 - 1, 4)? as usize)
    }

    fn unit_float(&mut self, vm: &mut Vm) -> Res<f64> {
        Ok((self.word(vm, 8)? >> 11) as f64 / (1u64 << 53) as f64)
    }

    fn shuffle<T>(&mut self, vm: &mut Vm, items: &mut [T]) -> Res<()> {
        (1..items.len()).rev().try_for_each(|last| self.index(vm, last + 1).map(|other| items.swap(last, other)))
    }

    fn shuffled_array(&mut self, vm: &mut Vm, array: &Array) -> Res<Array> {
        let mut values: Vec<Value> = array.values_with_refs().map(|value| value.clone_element()).collect();
        self.shuffle(vm, &mut values)?;
        Ok(values.into_iter().collect())
    }

    fn shuffled_bytes(&mut self, vm: &mut Vm, text: &Str) -> Res<Str> {
        let mut text = text.clone();
        self.shuffle(vm, text.bytes_mut())?;
        Ok(text)
    }

    /// An index below `count` that `accepts` takes.
    fn index_where(&mut self, vm: &mut Vm, count: usize, accepts: impl Fn(usize) -> bool) -> Res<usize> {
        for _ in 0..=ATTEMPTS {
            let index = self.index(vm, count)?;
            if accepts(index) {
                return Ok(index);
            }
        }
        Err(broken(vm))
    }

    /// Keys in the array's order.
    fn pick_keys(&mut self, vm: &mut Vm, array: &Array, count: i64) -> Res<Array> {
        let total = array.len();
        if total == 0 {
            return Err(vm.value_error(1, "must not be empty"));
        }
        if !(1..=total as i64).contains(&count) {
            return Err(vm.value_error(2, "must be between 1 and the number of elements in argument #1 ($array)"));
        }
        if count == 1 && 2 * total >= array.end() {
            let position = self.index_where(vm, array.end(), |position| array.value_at(position).is_some())?;
            return Ok(Array::from_iter([array.key_at(position)]));
        }
        // Drawing the fewer of those to take and those to leave keeps rejections rare.
        let (mut is_drawn, draws_rest) = (vec![false; total], count as usize > (total / 2).max(1));
        for _ in 0..if draws_rest { total - count as usize } else { count as usize } {
            let index = self.index_where(vm, total, |index| !is_drawn[index])?;
            is_drawn[index] = true;
        }
        Ok(array.keys().zip(is_drawn).filter(|&(_, is_drawn)| is_drawn != draws_rest).map(|(key, _)| key).collect())
    }
}
