//! Replacing parts of a string.

use crate::search::find;
use crate::{ByteSet, buffer, clamp_span};
use hathi_runtime::prelude::*;
use smallvec::SmallVec;

/// Replaces where `needle` occurs in `searched`, which is `text` or its lower case.
#[inline]
fn replace_all(vm: &mut Vm, text: &Str, searched: &[u8], needle: &[u8], with: &Str, count: &mut usize) -> Res<Str> {
    let mut found = if needle.is_empty() { None } else { find(searched, needle) };
    if found.is_none() {
        return Ok(text.clone());
    }
    let growth = with.len().saturating_sub(needle.len());
    let (mut out, mut start) = (buffer(vm, text.len() + growth + 16)?, 0);
    while let Some(at) = found {
        out.push_slice(text, start..at);
        out.push_str(with);
        (start, *count) = (at + needle.len(), *count + 1);
        found = find(&searched[start..], needle).map(|at| start + at);
        vm.poll()?;
    }
    out.push(&text[start..]);
    Ok(out)
}

#[inline(always)]
fn replace<const FOLDS: bool>(vm: &mut Vm, search: &Value, with: &Value, subject: &Value, total: Option<&Ref>) -> Res {
    if search.as_str().is_some() && with.as_array().is_some() {
        return Err(vm.argument_error("TypeError", 2, "must be of type string when argument #1 ($search) is a string"));
    }
    let mut count = 0;
    let mut once = |vm: &mut Vm, text: &Str, needle: &Str, with: &Str| match FOLDS {
        true => replace_all(vm, text, &text.to_lowercase(), &needle.to_lowercase(), with, &mut count),
        false => replace_all(vm, text, text, needle, with, &mut count),
    };
    let mut each = |vm: &mut Vm, mut text: Str| {
        if let Some((needle, with)) = search.as_str().zip(with.as_str()) {
            return once(vm, &text, needle, with);
        }
        let (Some(needles), mut replacements) = (search.as_array(), with.as_array().map(Array::iter_with_refs)) else {
            return Ok(text);
        };
        for (_, needle) in needles.iter_with_refs() {
            if text.is_empty() {
                break;
            }
            let needle = vm.to_str(&needle)?;
            let with = match replacements.as_mut().and_then(
                #[inline(always)]
                |rest| rest.next(),
            ) {
                Some((_, next)) => vm.to_str(&next)?,
                _ => with.as_str().cloned().unwrap_or_default(),
            };
            text = once(vm, &text, &needle, &with)?;
        }
        Ok(text)
    };
    let result = map_subject(vm, subject, &mut each)?;
    total.map(|total| vm.assign_ref(total, count)).transpose()?;
    Ok(result)
}

/// Changes a string, or each element of an array as a string.
#[inline(always)]
fn map_subject(vm: &mut Vm, subject: &Value, mut change: impl FnMut(&mut Vm, Str) -> Res<Str>) -> Res {
    let Some(subjects) = subject.as_array() else {
        return change(vm, subject.as_str().cloned().unwrap_or_default()).map(Value::from);
    };
    let mut result = Array::new();
    for (key, subject) in subjects.iter() {
        let subject = vm.to_str(&subject)?;
        result.set(key, change(vm, subject)?);
    }
    Ok(result.into())
}

#[php(
    "str_replace(array|string $search, array|string $replace, array|string $subject, &$count = null): array|string",
    pure
)]
fn str_replace(vm: &mut Vm, search: &Value, with: &Value, subject: &Value, count: Option<&Ref>) -> Res {
    replace::<false>(vm, search, with, subject, count)
}

#[php(
    "str_ireplace(array|string $search, array|string $replace, array|string $subject, &$count = null): array|string",
    pure
)]
fn str_ireplace(vm: &mut Vm, search: &Value, with: &Value, subject: &Value, count: Option<&Ref>) -> Res {
    replace::<true>(vm, search, with, subject, count)
}

/// The value for each subject in turn: an array's elements until they run out, or else always the same.
fn one_for_each(value: &Value) -> impl FnMut() -> Option<Value> {
    let mut elements = value.as_array().map(Array::values);
    move || elements.as_mut().map_or(Some(value.clone()), |elements| elements.next().map(Peek::owned))
}

#[inline(always)]
fn splice(vm: &mut Vm, text: &[u8], offset: i64, length: Option<i64>, with: &[u8]) -> Res<Str> {
    let span = clamp_span(text.len(), offset, length);
    let mut out = buffer(vm, text.len() - span.len() + with.len())?;
    for part in [&text[..span.start], with, &text[span.end..]] {
        out.push(part);
    }
    Ok(out)
}

#[php(
    "substr_replace(array|string $string, array|string $replace, array|int $offset, \
    array|int|null $length = null): array|string",
    pure
)]
fn substr_replace(vm: &mut Vm, subject: &Value, with: &Value, offset: &Value, length: &Value) -> Res {
    if let Some(index) =
        [offset, length].iter().position(|value| value.as_array().is_some() && subject.as_str().is_some())
    {
        return Err(vm.argument_error("TypeError", index + 3, "cannot be an array when working on a single string"));
    }
    if let (Some(text), Some(with), Some(offset), None) =
        (subject.as_str(), with.as_str(), offset.as_int(), length.as_array())
    {
        return splice(vm, text, offset, length.as_int(), with).map(Value::from);
    }
    let (mut replacements, mut offsets, mut lengths) = (one_for_each(with), one_for_each(offset), one_for_each(length));
    map_subject(vm, subject, |vm, text| {
        let offset = vm.to_int(&offsets().into())?;
        let length = lengths().filter(|_| !length.is_null()).map(|length| vm.to_int(&length)).transpose()?;
        vm.to_str(&replacements().into()).and_then(|with| splice(vm, &text, offset, length, &with))
    })
}

fn translate_bytes(text: &Str, from: &[u8], to: &[u8]) -> Str {
    let mut result = text.clone();
    let changed = ByteSet::of(&from[..from.len().min(to.len())]);
    let Some(first) = text.iter().position(|&byte| changed.has(byte)) else { return result };
    let rest = result.bytes_mut()[first..].iter_mut();
    if let ([from], [to, ..]) = (from, to) {
        rest.for_each(|byte| *byte = if byte == from { *to } else { *byte });
    } else {
        let mut table: [u8; 256] = std::array::from_fn(|byte| byte as u8);
        from.iter().zip(to).for_each(|(&from, &to)| table[usize::from(from)] = to);
        rest.for_each(|byte| *byte = table[usize::from(*byte)]);
    }
    result
}

/// Up to this many pairs, trying each is faster than hashing.
const FEW_PAIRS: usize = 12;

fn translate_pairs(vm: &mut Vm, text: &Str, pairs: &Array) -> Res<Str> {
    let (mut starts, mut needles) = ([false; 256], SmallVec::<[(Str, Peek); FEW_PAIRS]>::new());
    for (key, with) in pairs.iter_with_refs() {
        let needle = key.to_str();
        match needle.first() {
            None => vm.complain(Level::Warning, "Ignoring replacement of empty string")?,
            Some(&first) if needle.len() <= text.len() => {
                starts[usize::from(first)] = true;
                needles.push((needle, with));
            }
            Some(_) => {}
        }
    }
    // The first of a few that fits is then the longest.
    if needles.len() <= FEW_PAIRS {
        needles.sort_unstable_by_key(|(needle, _)| std::cmp::Reverse(needle.len()));
    }
    let (mut table, mut lengths) = (foldhash::HashMap::<&[u8], Peek>::default(), Vec::new());
    if needles.len() > FEW_PAIRS && text.iter().any(|&byte| starts[usize::from(byte)]) {
        table.extend(needles.iter().map(|(needle, with)| (needle.bytes(), *with)));
        lengths.extend(needles.iter().map(|(needle, _)| needle.len()));
        lengths.sort_unstable();
        lengths.dedup();
    }
    let fits = |needle: &[u8], rest: &[u8]| {
        needle[0] == rest[0]
            && rest.get(needle.len() - 1) == needle.last()
            && (needle.len() <= 2 || rest.starts_with(needle))
    };
    let few = &needles[..];
    let longest_at = |rest: &[u8]| match lengths.is_empty() {
        true => few.iter().find(|(needle, _)| fits(needle, rest)).map(|(needle, with)| (needle.len(), *with)),
        false => lengths.iter().rev().find_map(|&length| Some((length, *table.get(rest.get(..length)?)?))),
    };
    let (mut out, mut copied, mut at) = (None, 0, 0);
    while let Some(skipped) = text[at..].iter().position(|&byte| starts[usize::from(byte)]) {
        at += skipped;
        let Some((length, with)) = longest_at(&text[at..]) else {
            at += 1;
            continue;
        };
        let out = out.get_or_insert_with(|| Str::with_capacity(text.len() + 16));
        out.push_slice(text, copied..at);
        match with.as_str() {
            Some(with) => out.push_str(with),
            None => vm.append(out, &with)?,
        }
        vm.poll()?;
        at += length;
        copied = at;
    }
    let Some(mut out) = out else { return Ok(text.clone()) };
    out.push(&text[copied..]);
    Ok(out)
}

#[php("strtr(string $string, array|string $from, ?string $to = null): string", pure)]
fn strtr(vm: &mut Vm, text: &Str, from: &Value, to: Option<&[u8]>) -> Res<Str> {
    match (from.view(), to) {
        (View::Str(from), Some(to)) => Ok(translate_bytes(text, from, to)),
        (View::Array(_), None) if text.is_empty() => Ok(text.clone()),
        (View::Array(pairs), None) => translate_pairs(vm, text, pairs),
        (_, to) => Err(vm.wrong_type(2, if to.is_some() { "string" } else { "array" }, from)),
    }
}
