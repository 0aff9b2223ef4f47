//! PHP's JSON functions.

mod decode;
mod encode;

use hathi_runtime::prelude::*;

php_extension!("json");
php_class!("interface JsonSerializable { public function jsonSerialize(): mixed; }");
php_class!("class JsonException extends Exception {}");

php_constants! {
    JSON_HEX_TAG: i64 = 1;
    JSON_HEX_AMP: i64 = 2;
    JSON_HEX_APOS: i64 = 4;
    JSON_HEX_QUOT: i64 = 8;
    JSON_FORCE_OBJECT: i64 = 16;
    JSON_NUMERIC_CHECK: i64 = 32;
    JSON_UNESCAPED_SLASHES: i64 = 64;
    JSON_PRETTY_PRINT: i64 = 128;
    JSON_UNESCAPED_UNICODE: i64 = 256;
    JSON_PARTIAL_OUTPUT_ON_ERROR: i64 = 512;
    JSON_PRESERVE_ZERO_FRACTION: i64 = 1024;
    JSON_UNESCAPED_LINE_TERMINATORS: i64 = 2048;
    JSON_OBJECT_AS_ARRAY: i64 = 1;
    JSON_BIGINT_AS_STRING: i64 = 2;
    JSON_INVALID_UTF8_IGNORE: i64 = 1 << 20;
    JSON_INVALID_UTF8_SUBSTITUTE: i64 = 1 << 21;
    JSON_THROW_ON_ERROR: i64 = 1 << 22;
    JSON_ERROR_NONE: i64 = 0;
    JSON_ERROR_DEPTH: i64 = 1;
    JSON_ERROR_STATE_MISMATCH: i64 = 2;
    JSON_ERROR_CTRL_CHAR: i64 = 3;
    JSON_ERROR_SYNTAX: i64 = 4;
    JSON_ERROR_UTF8: i64 = 5;
    JSON_ERROR_RECURSION: i64 = 6;
    JSON_ERROR_INF_OR_NAN: i64 = 7;
    JSON_ERROR_UNSUPPORTED_TYPE: i64 = 8;
    JSON_ERROR_INVALID_PROPERTY_NAME: i64 = 9;
    JSON_ERROR_UTF16: i64 = 10;
    JSON_ERROR_NON_BACKED_ENUM: i64 = 11;
}

/// By error code.
const MESSAGES: [&str; 12] = [
    "No error",
    "Maximum stack depth exceeded",
    "State mismatch (invalid or malformed JSON)",
    "Control character error, possibly incorrectly encoded",
    "Syntax error",
    "Malformed UTF-8 characters, possibly incorrectly encoded",
    "Recursion detected",
    "Inf and NaN cannot be JSON encoded",
    "Type is not supported",
    "The decoded property name is invalid",
    "Single unpaired UTF-16 surrogate in unicode escape",
    "Non-backed enums have no default serialization",
];

#[derive(Default)]
struct LastError(i64);

/// Throws an error if the flags ask for that, and otherwise remembers it, or that there was none.
fn conclude(vm: &mut Vm, error: i64, flags: i64) -> Res<()> {
    if flags & JSON_THROW_ON_ERROR == 0 {
        vm.local::<LastError>().0 = error;
    } else if error != JSON_ERROR_NONE {
        return Err(vm.throw_with_code("JsonException", MESSAGES[error as usize], error));
    }
    Ok(())
}

#[php("json_encode(mixed $value, int $flags = 0, int $depth = 512): string|false")]
fn json_encode(vm: &mut Vm, value: &Value, flags: i64, depth: i64) -> Res {
    let (text, error) = encode::encode(vm, value, flags, depth)?;
    let is_partial = flags & JSON_PARTIAL_OUTPUT_ON_ERROR != 0;
    conclude(vm, error, if is_partial { 0 } else { flags })?;
    Ok(OrFalse((is_partial || error == JSON_ERROR_NONE).then_some(text)).into())
}

fn parse(vm: &mut Vm, text: &[u8], flags: i64, depth: i64, depth_position: usize) -> Res<Option<Value>> {
    let result = match depth {
        _ if text.is_empty() => Err(JSON_ERROR_SYNTAX),
        ..=0 => return Err(vm.value_error(depth_position, "must be greater than 0")),
        1..=0x7fff_ffff => decode::decode(vm, text, flags, depth)?,
        _ => return Err(vm.value_error(depth_position, format_args!("must be less than {}", i32::MAX))),
    };
    conclude(vm, *result.as_ref().err().unwrap_or(&JSON_ERROR_NONE), flags)?;
    Ok(result.ok())
}

#[php("json_decode(string $json, ?bool $associative = null, int $depth = 512, int $flags = 0): mixed")]
fn json_decode(vm: &mut Vm, text: &[u8], associative: Option<bool>, depth: i64, flags: i64) -> Res<Option<Value>> {
    let flags = associative.map_or(flags, |associative| flags & !JSON_OBJECT_AS_ARRAY | i64::from(associative));
    parse(vm, text, flags, depth, 3)
}

#[php("json_validate(string $json, int $depth = 512, int $flags = 0): bool")]
fn json_validate(vm: &mut Vm, text: &[u8], depth: i64, flags: i64) -> Res<bool> {
    if flags & !JSON_INVALID_UTF8_IGNORE != 0 {
        return Err(vm.value_error(3, "must be a valid flag (allowed flags: JSON_INVALID_UTF8_IGNORE)"));
    }
    Ok(parse(vm, text, flags | JSON_OBJECT_AS_ARRAY, depth, 2)?.is_some())
}

#[php("json_last_error(): int", pure)]
fn json_last_error(vm: &mut Vm) -> i64 {
    vm.local::<LastError>().0
}

#[php("json_last_error_msg(): string", pure)]
fn json_last_error_msg(vm: &mut Vm) -> &'static str {
    MESSAGES[json_last_error(vm) as usize]
}

/// How many bytes from the start are printable ASCII other than `"` and `\`. It looks at eight at a time.
#[inline(always)]
fn plain_run(text: &[u8], also_stops: impl Fn(u64) -> u64) -> usize {
    let stops = |word: u64| {
        let marks =
            word | word.wrapping_sub(ONES * 0x20) | marks_of(word, b'"') | marks_of(word, b'\\') | also_stops(word);
        (marks & (ONES * 0x80)).trailing_zeros() as usize / 8
    };
    let (words, tail) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        if let stop @ ..8 = stops(u64::from_le_bytes(*word)) {
            return 8 * index + stop;
        }
    }
    8 * words.len() + stops(tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
}

const ONES: u64 = u64::MAX / 0xff;

/// Sets the top bit of the first ASCII byte that equals `byte`, and of no ASCII byte before it.
#[inline(always)]
fn marks_of(word: u64, byte: u8) -> u64 {
    (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES)
}
