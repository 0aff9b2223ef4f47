//! Classes of characters, in the C locale.

use hathi_runtime::prelude::*;

php_extension!("ctype");

#[inline(always)]
fn is_all(vm: &mut Vm, value: &Value, test: impl Fn(&u8) -> bool) -> Res<bool> {
    if let Some(text) = value.as_str() {
        return Ok(!text.is_empty() && text.iter().all(test));
    }
    let kind = value.type_name();
    vm.complain(
        Level::Deprecated,
        format_args!("Argument of type {kind} will be interpreted as string in the future"),
    )?;
    Ok(match value.as_int() {
        Some(code @ -128..=255) => test(&(code as u8)),
        Some(number) => Str::from_int(number).iter().all(test),
        None => false,
    })
}

macro_rules! classes {
    ($($name:ident $signature:tt $test:expr;)*) => {$(
        #[php $signature]
        fn $name(vm: &mut Vm, text: &Value) -> Res<bool> {
            is_all(vm, text, $test)
        }
    )*};
}

classes! {
    alnum("ctype_alnum(mixed $text): bool", pure) u8::is_ascii_alphanumeric;
    alpha("ctype_alpha(mixed $text): bool", pure) u8::is_ascii_alphabetic;
    cntrl("ctype_cntrl(mixed $text): bool", pure) u8::is_ascii_control;
    digit("ctype_digit(mixed $text): bool", pure) u8::is_ascii_digit;
    lower("ctype_lower(mixed $text): bool", pure) u8::is_ascii_lowercase;
    graph("ctype_graph(mixed $text): bool", pure) u8::is_ascii_graphic;
    print("ctype_print(mixed $text): bool", pure) |byte| (32..127).contains(byte);
    punct("ctype_punct(mixed $text): bool", pure) u8::is_ascii_punctuation;
    space("ctype_space(mixed $text): bool", pure) |&byte| crate::is_space(byte);
    upper("ctype_upper(mixed $text): bool", pure) u8::is_ascii_uppercase;
    xdigit("ctype_xdigit(mixed $text): bool", pure) u8::is_ascii_hexdigit;
}
