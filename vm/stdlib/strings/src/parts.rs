//! Taking strings apart and joining them.

use crate::search::find_all;
use crate::{ByteSet, buffer, clamp_span};
use hathi_runtime::prelude::*;

/// What a short string in a list takes up.
const PIECE_SIZE: usize = 2 * size_of::<Value>();

#[php("substr(string $string, int $offset, ?int $length = null): string", pure)]
fn substr(text: &Str, offset: i64, length: Option<i64>) -> Str {
    text.slice(clamp_span(text.len(), offset, length))
}

#[php("explode(string $separator, string $string, int $limit = PHP_INT_MAX): array", pure)]
fn explode(vm: &mut Vm, separator: &[u8], text: &Str, limit: i64) -> Res<Array> {
    if separator.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    let cuts = match limit {
        ..0 => (find_all(text, separator).count() + 1).saturating_sub(limit.unsigned_abs() as usize),
        _ => (limit as usize).saturating_sub(1),
    };
    let (mut pieces, mut start) = (Array::with_capacity(4.max(text.len().min(512) / 8)), 0);
    for at in find_all(text, separator).take(cuts) {
        pieces.push(text.slice(start..at));
        start = at + separator.len();
        vm.poll()?;
    }
    if limit >= 0 {
        pieces.push(text.slice(start..text.len()));
    }
    Ok(pieces)
}

#[php("implode(array|string $separator, ?array $array = null): string", pure)]
#[php("join(array|string $separator, ?array $array = null): string", pure)]
fn implode(vm: &mut Vm, first: &Value, second: Option<&Array>) -> Res<Str> {
    let (separator, pieces) = match (first.view(), second) {
        (View::Str(separator), Some(pieces)) => (separator.bytes(), pieces),
        (View::Array(pieces), None) => (&[][..], pieces),
        (_, Some(_)) => return Err(vm.wrong_type(1, "string", first)),
        (_, None) => {
            let function = vm.running_function().map_or_else(|| "implode".into(), ToString::to_string);
            return Err(vm.type_error(format_args!(
                "{function}(): If argument #1 ($separator) is of type string, argument #2 ($array) must be of type \
                 array, null given"
            )));
        }
    };
    let mut values = pieces.values();
    let Some(head) = values.next() else { return Ok(Str::default()) };
    if values.len() == 0 {
        return vm.to_str(&head);
    }
    if let Some(values) = pieces.as_values()
        && let Some(size) =
            values.iter().try_fold(0, |size, value| Some(size + separator.len() + value.as_str()?.len()))
    {
        let mut out = buffer(vm, size)?;
        for text in values.iter().filter_map(Value::as_str) {
            out.push_str(text);
            if let &[byte] = separator { out.push_byte(byte) } else { out.push(separator) }
        }
        out.truncate(size - separator.len());
        return Ok(out);
    }
    let size: usize = pieces.values().map(|value| separator.len() + value.as_str().map_or(4, |text| text.len())).sum();
    let mut out = buffer(vm, size)?;
    vm.append(&mut out, &head)?;
    for value in values {
        out.push(separator);
        match value.as_str() {
            Some(text) => out.push_str(text),
            None => vm.append(&mut out, &value)?,
        }
    }
    Ok(out)
}

#[php("str_split(string $string, int $length = 1): array", pure)]
fn str_split(vm: &mut Vm, text: &[u8], length: i64) -> Res<Array> {
    if length < 1 {
        return Err(vm.value_error(2, "must be greater than 0"));
    }
    vm.reserve(text.len() / length as usize * PIECE_SIZE / 2)?;
    Ok(text.chunks(length as usize).collect())
}

/// What `strtok()` has yet to split.
#[derive(Default)]
struct Tokenized {
    text: Str,
    at: usize,
}

#[php("strtok(string $string, ?string $token = null): string|false")]
fn strtok(vm: &mut Vm, first: &Str, second: Option<&Str>) -> Res<OrFalse<Str>> {
    let state = vm.local::<Option<Tokenized>>();
    if second.is_some() {
        *state = Some(Tokenized { text: first.clone(), at: 0 });
    }
    let Some(Tokenized { text, at }) = state else {
        vm.complain(Level::Warning, "Both arguments must be provided when starting tokenization")?;
        return Ok(OrFalse(None));
    };
    let (separators, rest) = (ByteSet::of(second.unwrap_or(first)), text.get(*at..).unwrap_or_default());
    let start = rest.iter().take_while(|&&byte| separators.has(byte)).count();
    let length = rest[start..].iter().take_while(|&&byte| !separators.has(byte)).count();
    *at += start + length + 1;
    let token = (length > 0).then(|| Str::new(&rest[start..start + length]));
    if token.is_none() && !rest.is_empty() {
        *state = None;
    }
    Ok(OrFalse(token))
}

#[php("str_word_count(string $string, int $format = 0, ?string $characters = null): array|int", pure)]
fn str_word_count(vm: &mut Vm, text: &[u8], format: i64, characters: Option<&[u8]>) -> Res {
    if !(0..=2).contains(&format) {
        return Err(vm.value_error(2, "must be a valid format value"));
    }
    let extra = ByteSet::with_ranges(vm, characters.unwrap_or_default())?;
    let mut at = usize::from(matches!(text, [first @ (b'\'' | b'-'), ..] if !extra.has(*first)));
    let end = text.len() - usize::from(text.ends_with(b"-") && !extra.has(b'-'));
    let is_boundary = |&byte: &u8| !(byte.is_ascii_alphabetic() || byte == b'\'' || byte == b'-' || extra.has(byte));
    let words = text.get(at..end).unwrap_or_default().split(is_boundary).filter_map(|word| {
        at += word.len() + 1;
        (!word.is_empty()).then_some((at - word.len() - 1, word))
    });
    Ok(match format {
        0 => words.count().into(),
        1 => words.map(|(_, word)| word).collect::<Array>().into(),
        _ => Array::from_pairs(words).into(),
    })
}
