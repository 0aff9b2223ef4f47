//! Matching, replacing and splitting in one call.

use super::{Match, Options, Pattern, Text, current_encoding, options_or_default, unless_empty};
use crate::encoding::Enc;
use hathi_runtime::prelude::*;

const LIMIT_REACHED: &str = "retry-limit-in-match over";

fn options_for(vm: &mut Vm, call: &Call, letters: Option<&[u8]>) -> Res<Options> {
    let ignores_case = call.function.name.key.bytes().starts_with(b"mb_eregi");
    options_or_default(vm, letters).map(|options| if ignores_case { options.with(b'i') } else { options })
}

#[php("mb_ereg(string $pattern, string $string, &$matches = null): bool")]
#[php("mb_eregi(string $pattern, string $string, &$matches = null): bool")]
fn mb_ereg(vm: &mut Vm, call: &Call, pattern: &Str, text: &Str, groups: Option<&Ref>) -> Res<bool> {
    if pattern.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    groups.map(|groups| vm.assign_ref(groups, Array::new())).transpose()?;
    let (options, Some(text)) = (options_for(vm, call, None)?, Text::new(vm, text)) else { return Ok(false) };
    let Some(Ok(Some(found))) = Pattern::new(vm, pattern, options)?.map(|pattern| pattern.find(&text, 0)) else {
        return Ok(false);
    };
    groups.map(|groups| vm.assign_ref(groups, found.groups(unless_empty))).transpose().map(|_| true)
}

#[php("mb_ereg_match(string $pattern, string $string, ?string $options = null): bool")]
fn mb_ereg_match(vm: &mut Vm, pattern: &Str, text: &Str, letters: Option<&[u8]>) -> Res<bool> {
    let (options, Some(text)) = (options_or_default(vm, letters)?, Text::new(vm, text)) else { return Ok(false) };
    let found = Pattern::new(vm, pattern, options)?.and_then(|pattern| pattern.find(&text, 0).ok()?);
    Ok(found.is_some_and(|found| found.whole().start == 0))
}

/// The group that the text after a backslash refers to, and the length of the reference.
fn reference(text: &[u8], found: &Match) -> Option<(usize, usize)> {
    let has_names = found.regex.names().next().is_some();
    let numbered = |number: usize| (number < found.spans.len() && (number == 0 || !has_names)).then_some(number);
    match text {
        [digit @ b'0'..=b'9', ..] => Some((numbered(usize::from(digit - b'0'))?, 1)),
        [b'k', opening @ (b'<' | b'\''), rest @ ..] => {
            let name = &rest[..rest.iter().position(|&byte| byte == if *opening == b'<' { b'>' } else { b'\'' })?];
            let number = str::from_utf8(name).ok().and_then(|name| name.parse().ok());
            Some((number.map_or_else(|| found.number_of(name), numbered)?, name.len() + 3))
        }
        _ => None,
    }
}

fn expand(out: &mut Str, mut template: &[u8], found: &Match, encoding: Enc) {
    while let Some((&first, rest)) = template.split_first() {
        let length = match first {
            b'\\' if let Some((number, length)) = reference(rest, found) => {
                out.push(&found.group(number).unwrap_or_default());
                template = &rest[length..];
                continue;
            }

            _ => encoding.codec.length_from(first).unwrap_or(1).min(template.len()),
        };
        out.push(&template[..length]);
        template = &template[length..];
    }
}

fn replace(
    vm: &mut Vm,
    (pattern, options): (&Str, Options),
    text: &Str,
    mut write: impl FnMut(&mut Vm, &mut Str, &Match) -> Res<()>,
) -> Res {
    let Some(subject) = Text::new(vm, text) else { return Ok(().into()) };
    let Some(pattern) = Pattern::new(vm, pattern, options)? else { return Ok(false.into()) };
    let (mut out, mut copied, mut start) = (Str::default(), 0, 0);
    loop {
        let found = match pattern.find(&subject, start) {
            Ok(Some(found)) => found,
            Ok(None) => break,
            Err(()) => {
                let message = format_args!("mbregex search failure in php_mbereg_replace_exec(): {LIMIT_REACHED}");
                return vm.complain(Level::Warning, message).map(|()| false.into());
            }
        };
        out.push(text.get(copied..found.whole().start).unwrap_or_default());
        write(vm, &mut out, &found)?;
        copied = found.whole().end;
        start = if copied > start { copied } else { subject.after(start) };
        vm.poll()?;
    }
    out.push(&text[copied..]);
    Ok(out.into())
}

#[php(
    "mb_ereg_replace(string $pattern, string $replacement, string $string, ?string $options = null): string|false|null"
)]
#[php(
    "mb_eregi_replace(string $pattern, string $replacement, string $string, ?string $options = null): string|false|null"
)]
fn mb_ereg_replace(
    vm: &mut Vm,
    call: &Call,
    pattern: &Str,
    template: &[u8],
    text: &Str,
    letters: Option<&[u8]>,
) -> Res {
    let (options, encoding) = (options_for(vm, call, letters)?, current_encoding(vm));
    replace(vm, (pattern, options), text, |_, out, found| {
        expand(out, template, found, encoding);
        Ok(())
    })
}

#[php(
    "mb_ereg_replace_callback(string $pattern, callable $callback, string $string, ?string $options = null): \
    string|false|null"
)]
fn mb_ereg_replace_callback(vm: &mut Vm, pattern: &Str, callback: &Value, text: &Str, letters: Option<&[u8]>) -> Res {
    let (callback, options) = (vm.callback(2, callback)?, options_or_default(vm, letters)?);
    replace(vm, (pattern, options), text, |vm, out, found| {
        let replacement = vm.call(&callback, [found.groups(|group| group.unwrap_or_default().into()).into()])?;
        vm.append(out, &replacement)
    })
}

#[php("mb_split(string $pattern, string $string, int $limit = -1): array|false")]
fn mb_split(vm: &mut Vm, pattern: &Str, text: &Str, limit: i64) -> Res<OrFalse<Array>> {
    let (options, Some(subject)) = (options_or_default(vm, None)?, Text::new(vm, text)) else {
        return Ok(OrFalse(None));
    };
    let Some(pattern) = Pattern::new(vm, pattern, options)? else { return Ok(OrFalse(None)) };
    let (mut parts, mut copied, mut start) = (Array::new(), 0, 0);
    while start < text.len() && (limit < 0 || (parts.len() as i64) < limit - 1) {
        match pattern.find(&subject, start).map(|found| found.map(|found| found.whole())) {
            Ok(None) => break,
            Ok(Some(span)) if span.end <= start => start = subject.after(start),
            Ok(Some(span)) if span.start == text.len() => break,
            Ok(Some(span)) => {
                parts.push(text.slice(copied..span.start.max(copied)));
                (copied, start) = (span.end, span.end);
            }
            Err(()) => {
                vm.complain(Level::Warning, format_args!("mbregex search failure in mbsplit(): {LIMIT_REACHED}"))?;
                return Ok(OrFalse(None));
            }
        }
    }
    parts.push(text.slice(copied..text.len()));
    Ok(OrFalse(Some(parts)))
}
