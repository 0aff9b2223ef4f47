//! The sizes of ini settings: an integer in any base, with an optional `K`, `M` or `G`.

pub fn parse_quantity(text: &[u8]) -> i64 {
    check_quantity(text).0
}

/// The quantity, and what is wrong with the way it is written.
pub fn check_quantity(text: &[u8]) -> (i64, Option<String>) {
    const LEGACY: &str = "for backwards compatibility";
    let is_space = |byte: &&u8| matches!(byte, b' ' | 9..=13);
    let start = text.iter().take_while(is_space).count();
    let trimmed = &text[start..text.len() - text[start..].iter().rev().take_while(is_space).count()];
    let shown = crate::classes::exception::escape_off_heap;
    let invalid = |problem: &str| format!("Invalid quantity \"{}\"{problem}", shown(text));
    let as_zero = |problem: &str| (0, Some(format!("{problem}, interpreting as \"0\" {LEGACY}")));
    let (is_negative, unsigned) = match trimmed {
        [] => return (0, None),
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, trimmed),
    };
    let (base, digits) = match unsigned {
        [b'0', b'x' | b'X', rest @ ..] => (16, rest),
        [b'0', b'o' | b'O', rest @ ..] => (8, rest),
        [b'0', b'b' | b'B', rest @ ..] => (2, rest),
        [b'0', b'0'..=b'9', ..] => (8, unsigned),
        [b'0', prefix, ..] if !b"kKmMgG".contains(prefix) => {
            return as_zero(&format!("Invalid prefix \"0{}\"", char::from(*prefix)));
        }
        _ => (10, unsigned),
    };
    let values: Vec<_> = digits.iter().map_while(|&byte| char::from(byte).to_digit(base)).collect();
    if values.is_empty() {
        let lacks_digits = base != 10 && !digits.first().is_some_and(u8::is_ascii_alphanumeric);
        return as_zero(&invalid(if lacks_digits {
            ": no digits after base prefix"
        } else {
            ": no valid leading digits"
        }));
    }
    let size = values.iter().try_fold(0u64, |sum, &digit| sum.checked_mul(base.into())?.checked_add(digit.into()));
    let mut overflows = size.is_none_or(|size| size > i64::MAX as u64 + u64::from(is_negative));
    let size = size.unwrap_or(u64::MAX) as i64;
    let mut value = if is_negative && !overflows { size.wrapping_neg() } else { size };
    let suffix = digits[values.len()..].trim_ascii_start();
    if let Some(&last) = suffix.last() {
        let number = shown(&text[..start + trimmed.len() - suffix.len()]);
        let Some(power) = b"kmg".iter().position(|&unit| unit == last.to_ascii_lowercase()) else {
            let problem = format!(": unknown multiplier \"{}\", interpreting as \"{number}\" {LEGACY}", shown(&[last]));
            return (value, Some(invalid(&problem)));
        };
        let (product, is_too_big) = value.overflowing_mul(1 << (10 * (power + 1)));
        (value, overflows) = (product, overflows || is_too_big);
        if suffix.len() > 1 {
            return (value, Some(invalid(&format!(", interpreting as \"{number}{}\" {LEGACY}", char::from(last)))));
        }
    }
    (value, overflows.then(|| invalid(&format!(": value is out of range, using overflow result {LEGACY}"))))
}
