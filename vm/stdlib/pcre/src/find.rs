//! Matching, splitting and filtering.

use crate::pattern::State;
use crate::search::Search;
use crate::*;
use std::ops::Range;

/// Runs `collect` on a search from `offset`, and stores the matches that it gives.
#[inline(always)]
fn run(
    vm: &mut Vm,
    (pattern, subject, offset): (&Str, &Str, i64),
    matches: Option<&Ref>,
    collect: impl FnOnce(&mut Vm, &mut Search) -> Res<(usize, Array)>,
) -> Res {
    let state = State::of(vm);
    let Some(pattern) = state.pattern(vm, pattern)? else { return Ok(Value::FALSE) };
    if offset == i64::MIN {
        return Err(vm.value_error(5, format_args!("must be greater than {}", i64::MIN)));
    }
    let start = if offset < 0 { (subject.len() as i64 + offset).max(0) } else { offset };
    state.last_error.set(PREG_NO_ERROR);
    let mut search = Search::new(&state, &pattern, subject, start as usize);
    let (count, found) = collect(vm, &mut search)?;
    matches.map(|matches| vm.assign_ref(matches, found)).transpose()?;
    Ok(OrFalse((!search.has_failed).then_some(count)).into())
}

fn check_order(vm: &mut Vm, flags: i64, most: i64) -> Res<()> {
    if flags & 0xff > most { Err(vm.value_error(4, "must be a PREG_* constant")) } else { Ok(()) }
}

#[php(
    "preg_match(string $pattern, string $subject, &$matches = null, int $flags = 0, int $offset = 0): int|false",
    pure
)]
fn preg_match(vm: &mut Vm, pattern: &Str, subject: &Str, matches: Option<&Ref>, flags: i64, offset: i64) -> Res {
    run(vm, (pattern, subject, offset), matches, |vm, search| {
        check_order(vm, flags, 0)?;
        let is_found = search.advance();
        Ok((is_found.into(), if is_found && matches.is_some() { search.captures(flags) } else { Array::new() }))
    })
}

#[php(
    "preg_match_all(string $pattern, string $subject, &$matches = null, int $flags = 0, int $offset = 0): int|false",
    pure
)]
fn preg_match_all(vm: &mut Vm, pattern: &Str, subject: &Str, matches: Option<&Ref>, flags: i64, offset: i64) -> Res {
    run(vm, (pattern, subject, offset), matches, |vm, search| {
        check_order(vm, flags, PREG_SET_ORDER)?;
        let (by_set, regex) = (flags & PREG_SET_ORDER != 0, &search.pattern.regex);
        let mut columns = vec![Array::new(); if by_set || matches.is_none() { 0 } else { regex.groups }];
        let (mut count, mut sets, mut marks) = (0, Array::new(), Array::new());
        while search.advance() {
            if by_set {
                sets.push(search.captures(flags));
            } else if let Some(mark) = regex.mark() {
                marks.set(count, mark);
            }
            columns.iter_mut().enumerate().for_each(|(group, column)| _ = column.push(search.capture(group, flags)));
            count += 1;
            vm.poll()?;
        }
        if !by_set && offset <= subject.len() as i64 {
            sets = search.by_group(columns.into_iter().map(Value::from));
        }
        if !marks.is_empty() {
            sets.set("MARK", marks);
        }
        Ok((count, sets))
    })
}

#[php("preg_split(string $pattern, string $subject, int $limit = -1, int $flags = 0): array|false", pure)]
fn preg_split(vm: &mut Vm, pattern: &Str, subject: &Str, limit: i64, flags: i64) -> Res {
    let state = State::of(vm);
    let Some(pattern) = state.pattern(vm, pattern)? else { return Ok(Value::FALSE) };
    state.last_error.set(PREG_NO_ERROR);
    let mut pieces = Array::new();
    let mut add = |span: Option<Range<usize>>| {
        let text = subject.slice(span.clone().unwrap_or_default());
        match span.map_or(-1, |span| span.start as i64) {
            _ if text.is_empty() && flags & PREG_SPLIT_NO_EMPTY != 0 => false,
            _ if flags & PREG_SPLIT_OFFSET_CAPTURE == 0 => pieces.push(text),
            offset => pieces.push(Array::from_iter([text.into(), Value::from(offset)])),
        }
    };
    let (mut search, mut start) = (Search::new(&state, &pattern, subject, 0), 0);
    let mut left = if matches!(limit, -1 | 0) { i64::MAX } else { limit };
    while left > 1 && search.advance() {
        left -= i64::from(add(Some(start..search.whole().start.max(start))));
        if flags & PREG_SPLIT_DELIM_CAPTURE != 0 {
            (1..search.count()).for_each(|group| _ = add(search.span(group)));
        }
        start = search.whole().end;
        vm.poll()?;
    }
    add(Some(start..subject.len()));
    Ok(OrFalse((!search.has_failed).then_some(pieces)).into())
}

#[php("preg_grep(string $pattern, array $array, int $flags = 0): array|false", pure)]
fn preg_grep(vm: &mut Vm, pattern: &Str, array: &Array, flags: i64) -> Res {
    let state = State::of(vm);
    let Some(pattern) = state.pattern(vm, pattern)? else { return Ok(Value::FALSE) };
    state.last_error.set(PREG_NO_ERROR);
    let mut kept = Array::new();
    for (key, value) in array.iter_with_refs() {
        let mut search = Search::new(&state, &pattern, &vm.to_str(&value)?, 0);
        let is_found = search.advance();
        if search.has_failed {
            break;
        }
        if is_found == (flags & PREG_GREP_INVERT == 0) {
            kept.set(key, value.clone_element());
        }
    }
    Ok(kept.into())
}
