//! Ordering strings.

use crate::is_space;
use hathi_runtime::prelude::*;
use std::cmp::Ordering;

pub use engine::compare_folded;
use engine::{compare_prefixes, strcmp};

/// The functions that PHP counts as part of its core.
mod engine {
    use hathi_runtime::prelude::*;

    php_extension!("Core");

    /// The difference of the first bytes that differ, else the order of the lengths.
    #[inline(always)]
    fn difference(a: &[u8], b: &[u8], is_same: impl Fn(&[u8], &[u8]) -> bool, fold: impl Fn(u8) -> u8) -> i64 {
        let mut same = 0;
        for size in [512, 16] {
            same += a[same..]
                .chunks_exact(size)
                .zip(b[same..].chunks_exact(size))
                .take_while(|(a, b)| is_same(a, b))
                .count()
                * size;
        }
        let mut differences = a[same..].iter().zip(&b[same..]).map(|(&a, &b)| i64::from(fold(a)) - i64::from(fold(b)));
        differences.find(|&difference| difference != 0).unwrap_or(a.len().cmp(&b.len()) as i64)
    }

    #[php("strlen(string $string): int", pure)]
    fn strlen(text: &[u8]) -> usize {
        text.len()
    }

    #[php("strcmp(string $string1, string $string2): int", pure)]
    pub fn strcmp(a: &[u8], b: &[u8]) -> i64 {
        difference(a, b, |a, b| a == b, |byte| byte)
    }

    #[php("strcasecmp(string $string1, string $string2): int", pure)]
    pub fn compare_folded(a: &[u8], b: &[u8]) -> i64 {
        difference(a, b, <[u8]>::eq_ignore_ascii_case, |byte| byte.to_ascii_lowercase())
    }

    #[inline]
    pub fn compare_prefixes(vm: &mut Vm, a: &[u8], b: &[u8], length: i64, position: usize, folds: bool) -> Res<i64> {
        let length =
            usize::try_from(length).map_err(|_| vm.value_error(position, "must be greater than or equal to 0"))?;
        let (a, b) = (&a[..a.len().min(length)], &b[..b.len().min(length)]);
        Ok(if folds { compare_folded(a, b) } else { strcmp(a, b) })
    }

    #[php("strncmp(string $string1, string $string2, int $length): int", pure)]
    fn strncmp(vm: &mut Vm, a: &[u8], b: &[u8], length: i64) -> Res<i64> {
        compare_prefixes(vm, a, b, length, 3, false)
    }

    #[php("strncasecmp(string $string1, string $string2, int $length): int", pure)]
    fn strncasecmp(vm: &mut Vm, a: &[u8], b: &[u8], length: i64) -> Res<i64> {
        compare_prefixes(vm, a, b, length, 3, true)
    }
}

#[php("strcoll(string $string1, string $string2): int", pure)]
fn strcoll(a: &[u8], b: &[u8]) -> i64 {
    let [a, b] = [a, b].map(|text| [crate::url::split_at_byte(text, 0).0, b"\0"].concat());
    strcmp(&a, &b)
}

#[php(
    "substr_compare(string $haystack, string $needle, int $offset, ?int $length = null, \
    bool $case_insensitive = false): int",
    pure
)]
fn substr_compare(
    vm: &mut Vm,
    haystack: &[u8],
    needle: &[u8],
    offset: i64,
    length: Option<i64>,
    folds: bool,
) -> Res<i64> {
    if offset > haystack.len() as i64 && length.is_none_or(|length| length > 0) {
        return Err(vm.value_error(3, "must be contained in argument #1 ($haystack)"));
    }
    let haystack = &haystack[crate::clamp_span(haystack.len(), offset, None)];
    compare_prefixes(vm, haystack, needle, length.unwrap_or(i64::MAX), 4, folds)
}

/// Runs of digits compare as numbers, or as fractions if one starts with a zero.
pub fn compare_natural(a: &[u8], b: &[u8], folds: bool) -> Ordering {
    fn skip(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
        text.split_at(text.iter().take_while(|&&byte| test(byte)).count())
    }
    fn without_leading_zeros(mut text: &[u8]) -> &[u8] {
        while let [b'0', b'0'..=b'9', ..] = text {
            text = &text[1..];
        }
        text
    }
    let (mut a, mut b) = (without_leading_zeros(a), without_leading_zeros(b));
    while !a.is_empty() && !b.is_empty() {
        (a, b) = (skip(a, is_space).1, skip(b, is_space).1);
        let ((left, after_left), (right, after_right)) =
            (skip(a, |b| b.is_ascii_digit()), skip(b, |b| b.is_ascii_digit()));
        if !left.is_empty() && !right.is_empty() {
            let is_fraction = left[0] == b'0' || right[0] == b'0';
            let order = if is_fraction { left.cmp(right) } else { (left.len(), left).cmp(&(right.len(), right)) };
            if order.is_ne() {
                return order;
            }
            (a, b) = (after_left, after_right);
            if a.is_empty() || b.is_empty() {
                break;
            }
        }
        let head = |text: &[u8]| text.first().map_or(0, |&byte| if folds { byte.to_ascii_uppercase() } else { byte });
        if head(a) != head(b) {
            return head(a).cmp(&head(b));
        }
        (a, b) = (a.get(1..).unwrap_or_default(), b.get(1..).unwrap_or_default());
    }
    b.is_empty().cmp(&a.is_empty())
}

#[php("strnatcmp(string $string1, string $string2): int", pure)]
fn strnatcmp(a: &[u8], b: &[u8]) -> i64 {
    compare_natural(a, b, false) as i64
}

#[php("strnatcasecmp(string $string1, string $string2): int", pure)]
fn strnatcasecmp(a: &[u8], b: &[u8]) -> i64 {
    compare_natural(a, b, true) as i64
}
