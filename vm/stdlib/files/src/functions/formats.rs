//! Reading and writing streams in the formats of `printf()`, `scanf()` and comma-separated values.

use crate::report::resource_state;
use crate::stream::{Handle, Opened, Stream};
use hathi_runtime::prelude::*;
use hathi_strings::csv::Dialect;
use hathi_strings::{printf, scanf};

#[php("fprintf($stream, string $format, mixed ...$values): int")]
fn fprintf(vm: &mut Vm, stream: &Value, format: &[u8], values: Arguments) -> Res<usize> {
    let (stream, text) = (Opened::argument(vm, 1, stream)?, printf::format(vm, format, values, 2)?);
    stream.write(vm, &text).map(|_| text.len())
}

#[php("vfprintf($stream, string $format, array $values): int")]
fn vfprintf(vm: &mut Vm, stream: &Value, format: &[u8], values: &Array) -> Res<usize> {
    let (stream, text) = (Opened::argument(vm, 1, stream)?, printf::vsprintf(vm, format, values)?);
    stream.write(vm, &text).map(|_| text.len())
}

#[php("fscanf($stream, string $format, mixed &...$vars): array|int|false|null")]
fn fscanf(vm: &mut Vm, stream: &Value, format: &[u8], variables: Arguments) -> Res {
    let line = resource_state::<Handle>(vm, 1, stream, "File-Handle")?.read_line(vm, usize::MAX)?;
    line.map_or(Ok(Value::FALSE), |line| scanf::sscanf(vm, &line, format, variables))
}

/// The `$escape` argument at an index, if it was passed.
pub fn given_escape<'a>(call: &Call<'a>, index: usize) -> Option<&'a [u8]> {
    call.arguments.get(index).and_then(Value::as_str).map(Str::bytes)
}

#[php(
    "fgetcsv($stream, ?int $length = null, string $separator = \",\", string $enclosure = \"\\\"\", \
    string $escape = \"\\\\\"): array|false"
)]
fn fgetcsv(
    vm: &mut Vm,
    call: &Call,
    stream: &Value,
    length: Option<i64>,
    separator: &[u8],
    enclosure: &[u8],
) -> Res<OrFalse<Array>> {
    let stream = Opened::argument(vm, 1, stream)?;
    let dialect = Dialect::new(vm, 3, separator, enclosure, given_escape(call, 4))?;
    let most = match length.unwrap_or(0) {
        0 => usize::MAX,
        most @ 1.. if most < i64::MAX => most as usize,
        _ => return Err(vm.value_error(2, format_args!("must be between 0 and {}", i64::MAX - 1))),
    };
    let line = stream.read_line(vm, most)?;
    line.map(|line| dialect.parse(line, || stream.read_line(vm, usize::MAX))).transpose().map(OrFalse)
}

#[php(
    "fputcsv($stream, array $fields, string $separator = \",\", string $enclosure = \"\\\"\", \
    string $escape = \"\\\\\", string $eol = \"\\n\"): int|false"
)]
fn fputcsv(
    vm: &mut Vm,
    call: &Call,
    stream: &Value,
    fields: &Array,
    separator: &[u8],
    enclosure: &[u8],
) -> Res<OrFalse<usize>> {
    let stream = Opened::argument(vm, 1, stream)?;
    let (dialect, ending) =
        (Dialect::new(vm, 3, separator, enclosure, given_escape(call, 4))?, vm.to_str(call.argument(5))?);
    write_record(vm, &stream, dialect, fields, &ending)
}

pub fn write_record(
    vm: &mut Vm,
    stream: &Stream,
    dialect: Dialect,
    fields: &Array,
    ending: &[u8],
) -> Res<OrFalse<usize>> {
    let Dialect { separator, enclosure, escape } = dialect;
    let is_special =
        |&byte: &u8| byte == separator || byte == enclosure || Some(byte) == escape || b"\n\r\t ".contains(&byte);
    let mut line = Str::with_capacity(128);
    for (index, field) in fields.values().enumerate() {
        let field = vm.to_str(&field.owned())?;
        vm.poll()?;
        if index > 0 {
            line.push_byte(separator);
        }
        if !field.iter().any(is_special) {
            line.push(&field);
            continue;
        }
        line.push_byte(enclosure);
        let mut is_escaped = false;
        for &byte in field.iter() {
            if byte == enclosure && !is_escaped && Some(byte) != escape {
                line.push_byte(enclosure);
            }
            is_escaped = Some(byte) == escape;
            line.push_byte(byte);
        }
        line.push_byte(enclosure);
    }
    line.push(ending);
    stream.write(vm, &line).map(OrFalse)
}
