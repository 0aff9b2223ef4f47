//! Shell patterns. They are matched here, not by the C library, so that each directory is read through the grants.

use crate::report::{check_path, fail};
use crate::sources::listing::list;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::PathUse;

const MAX_PATH: usize = 4096;

php_constants! {
    FNM_NOESCAPE: i64 = 2;
    FNM_PATHNAME: i64 = 1;
    FNM_PERIOD: i64 = 4;
    FNM_CASEFOLD: i64 = 16;
    GLOB_BRACE: i64 = 128;
    GLOB_ERR: i64 = 4;
    GLOB_MARK: i64 = 8;
    GLOB_NOCHECK: i64 = 16;
    GLOB_NOESCAPE: i64 = 4096;
    GLOB_NOSORT: i64 = 32;
    GLOB_ONLYDIR: i64 = 1 << 30;
    GLOB_AVAILABLE_FLAGS: i64 = GLOB_BRACE | GLOB_ERR | GLOB_MARK | GLOB_NOCHECK | GLOB_NOESCAPE | GLOB_NOSORT | GLOB_ONLYDIR;
}

fn is_in_class(name: &[u8], byte: u8) -> bool {
    match name {
        b"alpha" => byte.is_ascii_alphabetic(),
        b"digit" => byte.is_ascii_digit(),
        b"alnum" => byte.is_ascii_alphanumeric(),
        b"upper" => byte.is_ascii_uppercase(),
        b"lower" => byte.is_ascii_lowercase(),
        b"space" => byte.is_ascii_whitespace() || byte == 0x0b,
        b"blank" => b" \t".contains(&byte),
        b"punct" => byte.is_ascii_punctuation(),
        b"print" => byte.is_ascii_graphic() || byte == b' ',
        b"graph" => byte.is_ascii_graphic(),
        b"cntrl" => byte.is_ascii_control(),
        b"xdigit" => byte.is_ascii_hexdigit(),
        _ => false,
    }
}

fn fold(byte: u8, flags: i64) -> u8 {
    if flags & FNM_CASEFOLD != 0 { byte.to_ascii_lowercase() } else { byte }
}

/// The byte that a pattern starts with, and the rest.
fn literal(pattern: &[u8], flags: i64) -> Option<(u8, &[u8])> {
    let pattern = if flags & FNM_NOESCAPE == 0 { pattern.strip_prefix(b"\\").unwrap_or(pattern) } else { pattern };
    pattern.split_first().map(|(&byte, rest)| (fold(byte, flags), rest))
}

/// Matches what follows a `[`, and gives the rest of the pattern. `None` if the bracket is never closed.
fn match_set(pattern: &[u8], byte: u8, flags: i64) -> Option<(bool, &[u8])> {
    let is_negated = b"!^".contains(pattern.first()?);
    let (mut rest, mut found) = (&pattern[usize::from(is_negated)..], false);
    loop {
        if let Some(end) = rest.strip_prefix(b"[:").and_then(|name| memchr::memmem::find(name, b":]")) {
            found |= is_in_class(&rest[2..2 + end], byte);
            rest = &rest[end + 4..];
        } else {
            let (low, after) = literal(rest, flags)?;
            let (high, after) = if let [b'-', next, ..] = after
                && *next != b']'
            {
                literal(&after[1..], flags)?
            } else {
                (low, after)
            };
            found |= (low..=high).contains(&fold(byte, flags));
            rest = after;
        }
        if let Some(after) = rest.strip_prefix(b"]") {
            return Some((found != is_negated, after));
        }
    }
}

fn matches(mut pattern: &[u8], name: &[u8], flags: i64) -> bool {
    let is_path = flags & FNM_PATHNAME != 0;
    let needs_literal = |at: usize| match name[at] {
        b'/' => is_path,
        b'.' => flags & FNM_PERIOD != 0 && (at == 0 || is_path && name[at - 1] == b'/'),
        _ => false,
    };
    // What follows the last star, and where the star's match ends.
    let (mut at, mut star) = (0, None);
    while at < name.len() {
        let next = match pattern {
            [b'*', rest @ ..] if name[at] != b'.' || !needs_literal(at) => {
                (pattern, star) = (rest, Some((rest, at)));
                continue;
            }
            [b'*', ..] => None,
            [b'?', rest @ ..] => (!needs_literal(at)).then_some(rest),
            [b'[', rest @ ..] if let Some((found, rest)) = match_set(rest, name[at], flags) => {
                (found && !needs_literal(at)).then_some(rest)
            }
            _ => literal(pattern, flags).filter(|first| first.0 == fold(name[at], flags)).map(|first| first.1),
        };
        (pattern, at) = match (next, star) {
            (Some(rest), _) => (rest, at + 1),
            (None, Some((rest, end))) if !needs_literal(end) => {
                star = Some((rest, end + 1));
                (rest, end + 1)
            }
            _ => return false,
        };
    }
    pattern.iter().all(|&byte| byte == b'*')
}

#[php("fnmatch(string $pattern, string $filename, int $flags = 0): bool", pure)]
fn fnmatch(vm: &mut Vm, pattern: &[u8], name: &[u8], flags: i64) -> Res<bool> {
    check_path(vm, 1, pattern)?;
    check_path(vm, 2, name)?;
    if name.len() >= MAX_PATH || pattern.len() >= MAX_PATH {
        return too_long(vm, if name.len() >= MAX_PATH { "Filename" } else { "Pattern" });
    }
    Ok(matches(pattern, name, flags))
}

fn too_long<T: Default>(vm: &mut Vm, what: &str) -> Res<T> {
    fail(vm, format_args!("{what} exceeds the maximum allowed length of {MAX_PATH} characters"))
}

/// The patterns that the first `{a,b}` stands for.
fn expand_braces(pattern: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut depth, mut cuts, mut bytes) = (0, Vec::new(), pattern.iter().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => drop(bytes.next()),
            (b'{', 0) | (b',', 1) => {
                cuts.push(at);
                depth = 1;
            }
            (b'}', 1) => {
                cuts.push(at);
                let choice =
                    |cut: &[usize]| [&pattern[..cuts[0]], &pattern[cut[0] + 1..cut[1]], &pattern[at + 1..]].concat();
                return Some(cuts.windows(2).map(choice).collect());
            }
            (b'{', _) => depth += 1,
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

fn find_without_braces(vm: &mut Vm, pattern: &[u8], flags: i64) -> Res<Vec<Str>> {
    let match_flags = FNM_PERIOD | if flags & GLOB_NOESCAPE != 0 { FNM_NOESCAPE } else { 0 };
    let mut paths = vec![Str::default()];
    for piece in pattern.split_inclusive(|&byte| byte == b'/') {
        let (part, slash) = piece.split_at(piece.len() - usize::from(piece.ends_with(b"/")));
        let mut longer = Vec::new();
        for path in paths {
            vm.poll()?;
            let names = if part.iter().any(|byte| b"*?[".contains(byte)) {
                let mut names = list(vm, if path.is_empty() { b"." } else { &path }).unwrap_or_default();
                names.retain(|name| matches(part, name, match_flags));
                names
            } else {
                let bytes = std::iter::successors(literal(part, match_flags), |step| literal(step.1, match_flags));
                vec![Str::new(bytes.map(|step| step.0).collect::<Vec<_>>())]
            };
            longer.extend(names.iter().map(|name| Str::concat(&[&path, name, slash])));
        }
        paths = longer;
    }
    paths.retain_mut(|path| {
        let is_directory = || vm.granted_path(path, PathUse::Read).is_ok_and(|path| path.is_dir());
        let is_directory = (flags & (GLOB_MARK | GLOB_ONLYDIR) != 0 || path.ends_with(b"/")) && is_directory();
        if !is_directory {
            let exists = || vm.granted_path(path, PathUse::ReadEntry).and_then(std::fs::symlink_metadata).is_ok();
            return flags & GLOB_ONLYDIR == 0 && !path.ends_with(b"/") && exists();
        }
        if flags & GLOB_MARK != 0 && !path.ends_with(b"/") {
            path.push_byte(b'/');
        }
        true
    });
    if flags & GLOB_NOSORT == 0 {
        paths.sort_unstable_by(|a, b| a.bytes().cmp(b));
    }
    if paths.is_empty() && flags & (GLOB_NOCHECK | GLOB_ONLYDIR) == GLOB_NOCHECK {
        paths.push(Str::new(pattern));
    }
    Ok(paths)
}

pub fn find(vm: &mut Vm, pattern: &[u8], flags: i64) -> Res<Vec<Str>> {
    let (mut patterns, mut paths) = (vec![pattern.to_vec()], Vec::new());
    while let Some(pattern) = patterns.pop() {
        vm.poll()?;
        match expand_braces(&pattern).filter(|_| flags & GLOB_BRACE != 0) {
            Some(choices) => patterns.extend(choices.into_iter().rev()),
            None => paths.extend(find_without_braces(vm, &pattern, flags)?),
        }
    }
    Ok(paths)
}

#[php("glob(string $pattern, int $flags = 0): array|false")]
fn glob(vm: &mut Vm, pattern: &[u8], flags: i64) -> Res<OrFalse<Array>> {
    check_path(vm, 1, pattern)?;
    if pattern.len() >= MAX_PATH {
        return too_long(vm, "Pattern").map(OrFalse);
    }
    if flags & !GLOB_AVAILABLE_FLAGS != 0 {
        return fail(vm, "At least one of the passed flags is invalid or not supported on this platform").map(OrFalse);
    }
    Ok(OrFalse(Some(find(vm, pattern, flags)?.into_iter().collect())))
}
