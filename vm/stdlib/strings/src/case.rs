//! Changing single bytes: their case, their order and their codes.

use crate::ByteSet;
use hathi_runtime::prelude::*;

#[php("strtolower(string $string): string", pure)]
fn strtolower(text: &Str) -> Str {
    text.to_lowercase()
}

#[php("strtoupper(string $string): string", pure)]
fn strtoupper(text: &Str) -> Str {
    text.to_uppercase()
}

#[inline(always)]
fn toggle_first(text: &Str, test: fn(&u8) -> bool) -> Str {
    match text.bytes() {
        [only] if test(only) => Str::new([only ^ 0x20]),
        [first, rest @ ..] if test(first) => Str::concat(&[&[first ^ 0x20], rest]),
        _ => text.clone(),
    }
}

#[php("ucfirst(string $string): string", pure)]
fn ucfirst(text: &Str) -> Str {
    toggle_first(text, u8::is_ascii_lowercase)
}

#[php("lcfirst(string $string): string", pure)]
fn lcfirst(text: &Str) -> Str {
    toggle_first(text, u8::is_ascii_uppercase)
}

#[php(r#"ucwords(string $string, string $separators = " \t\r\n\f\v"): string"#, pure)]
fn ucwords(vm: &mut Vm, text: &Str, separators: &[u8]) -> Res<Str> {
    let mut changed = toggle_first(text, u8::is_ascii_lowercase);
    if separators == b" \t\r\n\x0c\x0b" {
        // No letter separates, so no byte waits for the change of the one before, and the loop vectorises.
        for (byte, &before) in changed.bytes_mut().get_mut(1..).unwrap_or_default().iter_mut().zip(text.iter()) {
            *byte ^= u8::from(crate::is_space(before) & byte.is_ascii_lowercase()) << 5;
        }
        return Ok(changed);
    }
    let (separators, mut starts_word) = (ByteSet::with_ranges(vm, separators)?, false);
    for byte in changed.bytes_mut() {
        if starts_word {
            byte.make_ascii_uppercase();
        }
        starts_word = separators.has(*byte);
    }
    Ok(changed)
}

#[php("strrev(string $string): string", pure)]
fn strrev(text: &Str) -> Str {
    let mut text = text.clone();
    text.bytes_mut().reverse();
    text
}

#[php("str_rot13(string $string): string", pure)]
fn str_rot13(text: &Str) -> Str {
    let mut text = text.clone();
    for byte in text.bytes_mut() {
        *byte = match byte.to_ascii_lowercase() {
            b'a'..=b'm' => *byte + 13,
            b'n'..=b'z' => *byte - 13,
            _ => *byte,
        };
    }
    text
}

#[php("ord(string $character): int", pure)]
fn ord(vm: &mut Vm, text: &[u8]) -> Res<i64> {
    match text.len() {
        0 => vm.complain(Level::Deprecated, "Providing an empty string is deprecated")?,
        1 => {}
        _ => {
            let message = "Providing a string that is not one byte long is deprecated. Use ord($str[0]) instead";
            vm.complain(Level::Deprecated, message)?;
        }
    }
    Ok(text.first().map_or(0, |&byte| byte.into()))
}

#[php("chr(int $codepoint): string", pure)]
fn chr(vm: &mut Vm, code: i64) -> Res<Str> {
    if !(0..=255).contains(&code) {
        let message = "Providing a value not in-between 0 and 255 is deprecated, this is because a byte value must be \
                       in the [0, 255] interval. The value used will be constrained using % 256";
        vm.complain(Level::Deprecated, message)?;
    }
    Ok(Str::new([code as u8]))
}

fn check_alphanumeric(vm: &mut Vm, text: &[u8]) -> Res<()> {
    match text {
        [] => Err(vm.value_error(1, "must not be empty")),
        _ if text.iter().all(u8::is_ascii_alphanumeric) => Ok(()),
        _ => Err(vm.value_error(1, "must be composed only of alphanumeric ASCII characters")),
    }
}

#[php("str_increment(string $string): string", pure)]
fn str_increment(vm: &mut Vm, text: &Str) -> Res<Str> {
    check_alphanumeric(vm, text).map(|()| hathi_runtime::ops::step_string(text))
}

#[php("str_decrement(string $string): string", pure)]
fn str_decrement(vm: &mut Vm, text: &Str) -> Res<Str> {
    check_alphanumeric(vm, text)?;
    if matches!(text.bytes(), [b'0', ..] | b"a" | b"A") {
        return Err(vm.value_error(1, format_args!("\"{text}\" is out of decrement range")));
    }
    let mut result = text.clone();
    let borrows = result.bytes_mut().iter_mut().rev().all(|byte| {
        let old = *byte;
        *byte = match old {
            b'0' => b'9',
            b'a' | b'A' => old + 25,
            _ => old - 1,
        };
        *byte > old
    });
    Ok(result.slice(usize::from(borrows || result[0] == b'0' && result.len() > 1)..result.len()))
}
