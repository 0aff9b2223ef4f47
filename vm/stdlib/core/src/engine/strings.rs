//! The string functions of the engine itself.

use hathi_runtime::prelude::*;

#[php("strlen(string $string): int", pure)]
fn strlen(string: &[u8]) -> usize {
    string.len()
}

fn order_of_lengths(a: &[u8], b: &[u8]) -> i64 {
    a.len().cmp(&b.len()) as i64
}

#[php("strcmp(string $string1, string $string2): int", pure)]
fn strcmp(a: &[u8], b: &[u8]) -> i64 {
    let skipped = a.chunks_exact(16).zip(b.chunks_exact(16)).take_while(|(a, b)| a == b).count() * 16;
    let difference = a[skipped..].iter().zip(&b[skipped..]).find(|(a, b)| a != b);
    difference.map_or_else(|| order_of_lengths(a, b), |(&a, &b)| i64::from(a) - i64::from(b))
}

#[php("strcasecmp(string $string1, string $string2): int", pure)]
fn strcasecmp(a: &[u8], b: &[u8]) -> i64 {
    let lower = |byte: &u8| i64::from(byte.to_ascii_lowercase());
    let mut differences = a.iter().zip(b).map(|(a, b)| lower(a) - lower(b));
    differences.find(|&difference| difference != 0).unwrap_or_else(|| order_of_lengths(a, b))
}

fn compare_prefixes(vm: &mut Vm, a: &[u8], b: &[u8], length: i64, compare: fn(&[u8], &[u8]) -> i64) -> Res<i64> {
    let length = usize::try_from(length).map_err(|_| vm.value_error(3, "must be greater than or equal to 0"))?;
    Ok(compare(&a[..length.min(a.len())], &b[..length.min(b.len())]))
}

#[php("strncmp(string $string1, string $string2, int $length): int", pure)]
fn strncmp(vm: &mut Vm, a: &[u8], b: &[u8], length: i64) -> Res<i64> {
    compare_prefixes(vm, a, b, length, strcmp)
}

#[php("strncasecmp(string $string1, string $string2, int $length): int", pure)]
fn strncasecmp(vm: &mut Vm, a: &[u8], b: &[u8], length: i64) -> Res<i64> {
    compare_prefixes(vm, a, b, length, strcasecmp)
}
