//! The `mb_ereg_search` functions, which walk through one text a match at a time.

use super::{Match, Pattern, Text, options_or_default, unless_empty};
use hathi_runtime::prelude::*;

#[derive(Default)]
struct Walk {
    /// The inner `None` is a malformed text.
    text: Option<Option<Text>>,
    length: usize,
    position: usize,
    pattern: Option<Pattern>,
    latest: Option<Match>,
}

/// False if the pattern is invalid.
fn choose_pattern(vm: &mut Vm, source: Option<&Str>, letters: Option<&[u8]>) -> Res<bool> {
    let options = options_or_default(vm, letters)?;
    vm.local::<Walk>().latest = None;
    let Some(source) = source else { return Ok(true) };
    vm.local::<Walk>().pattern = Pattern::new(vm, source, options)?;
    Ok(vm.local::<Walk>().pattern.is_some())
}

#[php("mb_ereg_search_init(string $string, ?string $pattern = null, ?string $options = null): bool")]
fn mb_ereg_search_init(vm: &mut Vm, text: &Str, pattern: Option<&Str>, letters: Option<&[u8]>) -> Res<bool> {
    if pattern.is_some_and(|pattern| pattern.is_empty()) {
        return Err(vm.value_error(2, "must not be empty"));
    }
    if !choose_pattern(vm, pattern, letters)? {
        return Ok(false);
    }
    let checked = Text::new(vm, text);
    let (walk, is_valid) = (vm.local::<Walk>(), checked.is_some());
    (walk.text, walk.length, walk.position) = (Some(checked), text.len(), if is_valid { 0 } else { text.len() });
    Ok(is_valid)
}

fn advance(vm: &mut Vm, pattern: Option<&Str>, letters: Option<&[u8]>) -> Res<Option<Match>> {
    if !choose_pattern(vm, pattern, letters)? {
        return Ok(None);
    }
    let walk = vm.local::<Walk>();
    walk.latest = match (&walk.pattern, &walk.text) {
        (None, _) => return Err(vm.error("No pattern was provided")),
        (_, None) => return Err(vm.error("No string was provided")),
        (Some(pattern), Some(text)) => text.as_ref().and_then(|text| pattern.find(text, walk.position).ok()?),
    };
    walk.position = walk.latest.as_ref().map_or(walk.length, |found| found.whole().end);
    Ok(walk.latest.clone())
}

#[php("mb_ereg_search(?string $pattern = null, ?string $options = null): bool")]
fn mb_ereg_search(vm: &mut Vm, pattern: Option<&Str>, letters: Option<&[u8]>) -> Res<bool> {
    advance(vm, pattern, letters).map(|found| found.is_some())
}

#[php("mb_ereg_search_pos(?string $pattern = null, ?string $options = null): array|false")]
fn mb_ereg_search_pos(vm: &mut Vm, pattern: Option<&Str>, letters: Option<&[u8]>) -> Res<OrFalse<Array>> {
    Ok(OrFalse(
        advance(vm, pattern, letters)?.map(|found| Array::from_iter([found.whole().start, found.whole().len()])),
    ))
}

#[php("mb_ereg_search_regs(?string $pattern = null, ?string $options = null): array|false")]
fn mb_ereg_search_regs(vm: &mut Vm, pattern: Option<&Str>, letters: Option<&[u8]>) -> Res<OrFalse<Array>> {
    advance(vm, pattern, letters).map(|_| mb_ereg_search_getregs(vm))
}

#[php("mb_ereg_search_getregs(): array|false")]
fn mb_ereg_search_getregs(vm: &mut Vm) -> OrFalse<Array> {
    let show = |group: Option<Str>| group.map_or_else(|| unless_empty(None), Value::from);
    OrFalse(vm.local::<Walk>().latest.as_ref().map(|found| found.groups(show)))
}

#[php("mb_ereg_search_getpos(): int")]
fn mb_ereg_search_getpos(vm: &mut Vm) -> usize {
    vm.local::<Walk>().position
}

#[php("mb_ereg_search_setpos(int $offset): bool")]
fn mb_ereg_search_setpos(vm: &mut Vm, offset: i64) -> Res<bool> {
    let walk = vm.local::<Walk>();
    match usize::try_from(if offset < 0 { offset + walk.length as i64 } else { offset }) {
        Ok(position) if walk.text.is_none() || position <= walk.length => walk.position = position,
        _ => return Err(vm.value_error(1, "is out of range")),
    }
    Ok(true)
}
