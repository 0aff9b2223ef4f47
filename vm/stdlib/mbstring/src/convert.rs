//! Converting between encodings, and checking them.

use crate::codec::{BAD, Codec, Order, Substitute, Transfer, is_utf8};
use crate::detect::guess;
use crate::encoding::{BINARY, Enc, Encoding};
use crate::settings::{State, internal, list_argument, substitute};
use encoding_rs::mem;
use hathi_runtime::prelude::*;

/// Encodes with the script's substitute.
pub fn encode(vm: &mut Vm, codes: &[u32], to: Enc) -> Str {
    to.codec.encode(codes, substitute(vm))
}

/// The common conversions in which nothing needs a substitute, without going through code points.
fn convert_directly(text: &Str, from: Codec, to: Codec) -> Option<Str> {
    let filled = |most: usize, fill: &dyn Fn(&mut [u8]) -> usize| {
        let mut out = Str::with_capacity(most);
        out.pad(0, most);
        let length = fill(out.bytes_mut());
        out.truncate(length);
        out
    };
    match (from, to) {
        (Codec::Utf8, Codec::Utf8) => is_utf8(text).then(|| text.clone()),
        _ if from.extends_ascii() && to.extends_ascii() && text.is_ascii() => Some(text.clone()),
        (Codec::Bytes { most: 0xff }, Codec::Utf8) => {
            Some(filled(2 * text.len(), &|out| mem::convert_latin1_to_utf8(text, out)))
        }
        (Codec::Utf8, Codec::Bytes { most: 0xff }) if mem::is_utf8_latin1(text) => {
            Some(filled(text.len(), &|out| mem::convert_utf8_to_latin1_lossy(text, out)))
        }
        (Codec::Utf8, Codec::Units { width: 2, order, is_strict: true }) => {
            let (mut few, mut many) = ([0; 64], Vec::new());
            let units = few.get_mut(..text.len()).unwrap_or_else(|| {
                many.resize(text.len(), 0);
                &mut many
            });
            let count = mem::convert_utf8_to_utf16_without_replacement(text, units)?;
            Some(filled(2 * count, &|out| {
                for (pair, unit) in out.as_chunks_mut().0.iter_mut().zip(&*units) {
                    *pair = if order == Order::Little { unit.to_le_bytes() } else { unit.to_be_bytes() };
                }
                out.len()
            }))
        }
        _ => None,
    }
}

pub fn convert(vm: &mut Vm, text: &Str, from: Enc, to: Enc) -> Str {
    if let Some(converted) = convert_directly(text, from.codec, to.codec) {
        return converted;
    }
    // These wrap bytes, not characters.
    let (from, to) = match (from.codec, to.codec) {
        (_, Codec::Transfer(Transfer::Base64 | Transfer::QuotedPrintable)) => (&BINARY, to),
        (Codec::Transfer(transfer), _) if transfer != Transfer::Html => (from, &BINARY),
        _ => (from, to),
    };
    let (converted, failures) = to.codec.encode_counting(&from.codec.decode(text), substitute(vm));
    vm.local::<State>().illegal_characters += failures;
    converted
}

/// The only candidate, or the likeliest. Warns if there is none.
fn source_of(vm: &mut Vm, texts: &[Str], candidates: &[Enc], what: &str) -> Res<Option<Enc>> {
    let found = match candidates {
        &[only] => Some(only),
        _ => guess(texts, candidates, vm.local::<State>().is_detection_strict, true),
    };
    if found.is_none() {
        vm.complain(Level::Warning, format_args!("Unable to detect {what}"))?;
    }
    Ok(found)
}

/// Runs `work` unless the value is a container that is already being walked.
fn enter<T>(
    vm: &mut Vm,
    inside: &mut Vec<u64>,
    value: &Value,
    work: impl FnOnce(&mut Vm, &mut Vec<u64>) -> Res<T>,
) -> Res<Option<T>> {
    let identity = value.raw().bits;
    if inside.contains(&identity) {
        return Ok(None);
    }
    vm.check_stack()?;
    inside.push(identity);
    let result = work(vm, inside);
    inside.pop();
    result.map(Some)
}

fn convert_value(vm: &mut Vm, value: &Value, from: &[Enc], to: Enc, inside: &mut Vec<u64>) -> Res<Option<Value>> {
    let convert_text = |vm: &mut Vm, text: &Str| {
        let from = source_of(vm, std::slice::from_ref(text), from, "character encoding")?;
        Ok(from.map(|from| convert(vm, text, from, to)))
    };
    match value.view() {
        View::Str(text) => Ok(convert_text(vm, text)?.map(Value::from)),
        View::Array(array) => {
            let converted = enter(vm, inside, value, |vm, inside| {
                let mut converted = Array::new();
                for (key, element) in array.iter() {
                    let key = match key {
                        Key::Str(name) => convert_text(vm, name)?.map(Value::from),
                        key => Some(key.into()),
                    };
                    if let Some(key) = key
                        && let Some(element) = convert_value(vm, &element, from, to, inside)?
                    {
                        converted.set(&key, element);
                    }
                }
                Ok(converted)
            })?;
            if converted.is_none() {
                vm.complain(Level::Warning, "Cannot convert recursively referenced values")?;
            }
            Ok(Some(converted.unwrap_or_default().into()))
        }
        View::Object(_) | View::Resource(_) => vm.complain(Level::Warning, "Object is not supported").map(|()| None),
        _ => Ok(Some(value.clone())),
    }
}

#[php(
    "mb_convert_encoding(array|string $string, string $to_encoding, array|string|null $from_encoding = null): \
    array|string|false"
)]
fn mb_convert_encoding(vm: &mut Vm, value: &Value, to: &Str, from: &Value) -> Res<OrFalse<Value>> {
    let to = Encoding::choose(vm, 2, Some(to))?;
    let only =
        if from.is_null() { Some(internal(vm)) } else { from.as_str().and_then(|name| Encoding::find_again(vm, name)) };
    if let Some(only) = only {
        return convert_value(vm, value, &[only], to, &mut Vec::new()).map(OrFalse);
    }
    let mut from = list_argument(vm, 3, from)?;
    if from.len() > 1 {
        from.retain(|encoding| crate::detect::is_text(encoding));
    }
    if from.is_empty() {
        return Err(vm.value_error(3, "must specify at least one encoding"));
    }
    convert_value(vm, value, &from, to, &mut Vec::new()).map(OrFalse)
}

/// Gives each string in a variable to `change`, and stores what that returns. False if the variable contains itself.
fn change_strings(
    vm: &mut Vm,
    value: &mut Value,
    inside: &mut Vec<u64>,
    change: &mut dyn FnMut(&mut Vm, &Str) -> Str,
) -> Res<bool> {
    let original = value.clone();
    let outcome = match original.view() {
        View::Str(text) => {
            *value = change(vm, text).into();
            Some(true)
        }
        View::Ref(reference) => enter(vm, inside, &original, |vm, inside| {
            let mut target = reference.get();
            let is_finite = change_strings(vm, &mut target, inside, change)?;
            reference.replace(target);
            Ok(is_finite)
        })?,
        View::Array(array) => enter(vm, inside, &original, |vm, inside| {
            let mut changed = array.clone();
            for (key, element) in array.iter_with_refs() {
                let mut element = detach_string(element);
                if !change_strings(vm, &mut element, inside, change)? {
                    return Ok(false);
                }
                *changed.slot(key) = element;
            }
            *value = changed.into();
            Ok(true)
        })?,
        View::Object(object) => enter(vm, inside, &original, |vm, inside| {
            for index in 0..object.slots().len() {
                let mut slot = detach_string(object.slots()[index].peek());
                if !change_strings(vm, &mut slot, inside, change)? {
                    return Ok(false);
                }
                if let Some(reference) = object.slots()[index].as_reference().filter(|_| slot.as_str().is_some()) {
                    reference.remove_holder(object.class().slots[index]);
                }
                object.set_slot(index, slot);
            }
            let mut dynamic: Value = object.dynamic_properties().cloned().unwrap_or_default().into();
            let is_finite = change_strings(vm, &mut dynamic, inside, change)?;
            let dynamic = dynamic.as_array().into_iter().flat_map(Array::iter_with_refs);
            dynamic.for_each(|(name, value)| object.set_dynamic(&name.to_str(), value));
            Ok(is_finite)
        })?,
        _ => Some(true),
    };
    Ok(outcome == Some(true))
}

/// A string behind a reference is replaced in its container, and stays as it is for the other holders.
fn detach_string(element: Peek) -> Value {
    if element.plain().as_str().is_some() { element.plain() } else { element }.owned()
}

#[php(
    "mb_convert_variables(string $to_encoding, array|string $from_encoding, mixed &$var, mixed &...$vars): string|false"
)]
fn mb_convert_variables(vm: &mut Vm, to: &Str, from: &Value, variables: Arguments) -> Res<OrFalse<&'static str>> {
    let (to, candidates) = (Encoding::choose(vm, 1, Some(to))?, list_argument(vm, 2, from)?);
    let change_all = |vm: &mut Vm, change: &mut dyn FnMut(&mut Vm, &Str) -> Str| {
        for variable in variables {
            if !change_strings(vm, &mut variable.clone(), &mut Vec::new(), change)? {
                return vm.complain(Level::Warning, "Cannot handle recursive references").map(|()| false);
            }
        }
        Ok(true)
    };
    let mut texts = Vec::new();
    let is_finite = change_all(vm, &mut |_, text| {
        texts.push(text.clone());
        text.clone()
    })?;
    let from = if is_finite { source_of(vm, &texts, &candidates, "encoding")? } else { None };
    if let Some(from) = from {
        change_all(vm, &mut |vm, text| convert(vm, text, from, to))?;
    }
    Ok(OrFalse(from.map(|from| from.name)))
}

fn is_valid(vm: &mut Vm, value: &Value, codec: Codec, inside: &mut Vec<u64>) -> Res<bool> {
    match value.view() {
        View::Str(text) => Ok(codec.is_valid(text)),
        View::Array(array) => enter(vm, inside, value, |vm, inside| {
            array.iter().try_fold(true, |so_far, (key, element)| {
                Ok(is_valid(vm, &key.into(), codec, inside)? && is_valid(vm, &element, codec, inside)? && so_far)
            })
        })?
        .map_or_else(|| vm.complain(Level::Warning, "Cannot not handle circular references").map(|()| false), Ok),
        View::Object(_) | View::Resource(_) => Ok(false),
        _ => Ok(true),
    }
}

#[php("mb_check_encoding(array|string|null $value = null, ?string $encoding = null): bool", pure)]
fn mb_check_encoding(vm: &mut Vm, value: &Value, encoding: Option<&Str>) -> Res<bool> {
    let encoding = Encoding::choose(vm, 2, encoding)?;
    if value.is_null() {
        vm.complain(Level::Deprecated, "Calling mb_check_encoding() without argument is deprecated")?;
        return Ok(vm.local::<State>().illegal_characters == 0);
    }
    is_valid(vm, value, encoding.codec, &mut Vec::new())
}

#[php("mb_scrub(string $string, ?string $encoding = null): string")]
fn mb_scrub(vm: &mut Vm, text: &Str, encoding: Option<&Str>) -> Res<Str> {
    Encoding::choose(vm, 2, encoding).map(|encoding| convert(vm, text, encoding, encoding))
}

fn stateless(vm: &mut Vm, function: &str, name: Option<&Str>) -> Res<Enc> {
    let encoding = Encoding::choose(vm, 2, name)?;
    if encoding.codec.is_stateful() {
        return Err(
            vm.throw("ValueError", format_args!("{function}() does not support the \"{}\" encoding", encoding.name))
        );
    }
    Ok(encoding)
}

#[php("mb_ord(string $string, ?string $encoding = null): int|false", pure)]
fn mb_ord(vm: &mut Vm, text: &[u8], encoding: Option<&Str>) -> Res<OrFalse<u32>> {
    if text.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    Ok(OrFalse(match stateless(vm, "mb_ord", encoding)?.codec {
        Codec::Utf8 => hathi_strings::utf8::decode(text).0.map(u32::from),
        codec => codec.decode(&text[..text.len().min(8)]).first().copied().filter(|&code| code != BAD),
    }))
}

#[php("mb_chr(int $codepoint, ?string $encoding = null): string|false", pure)]
fn mb_chr(vm: &mut Vm, code: i64, encoding: Option<&Str>) -> Res<OrFalse<Str>> {
    let codec = stateless(vm, "mb_chr", encoding)?.codec;
    Ok(OrFalse(match (codec, u32::try_from(code)) {
        (Codec::Utf8, Ok(code)) => char::from_u32(code).map(|character| Str::new(character.encode_utf8(&mut [0; 4]))),
        (_, Ok(code @ ..0x110000)) => Some(codec.encode(&[code], Substitute::Nothing)).filter(|text| !text.is_empty()),
        _ => None,
    }))
}
