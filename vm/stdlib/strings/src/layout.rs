//! Repeating, padding and wrapping.

use crate::{buffer, rewrite_runs};
use hathi_runtime::prelude::*;

php_constants! {
    STR_PAD_LEFT: i64 = 0;
    STR_PAD_RIGHT: i64 = 1;
    STR_PAD_BOTH: i64 = 2;
}

/// Appends `length` bytes of a pattern that repeats.
fn fill(out: &mut Str, pattern: &[u8], length: usize) {
    let start = out.len();
    out.pad(pattern[0], length);
    if pattern.len() > 1 {
        let (area, mut done) = (&mut out.bytes_mut()[start..], pattern.len());
        area.iter_mut().zip(pattern).for_each(|(to, from)| *to = *from);
        while done < area.len() {
            area.copy_within(..done.min(area.len() - done), done);
            done *= 2;
        }
    }
}

#[php("str_repeat(string $string, int $times): string", pure)]
fn str_repeat(vm: &mut Vm, text: &Str, times: i64) -> Res<Str> {
    let times = usize::try_from(times).map_err(|_| vm.value_error(2, "must be greater than or equal to 0"))?;
    match text.len().checked_mul(times) {
        Some(0) => Ok(Str::default()),
        _ if times == 1 => Ok(text.clone()),
        Some(length) => {
            let mut out = buffer(vm, length)?;
            fill(&mut out, text, length);
            Ok(out)
        }
        None => {
            Err(vm
                .fatal(format_args!("Possible integer overflow in memory allocation ({} * {times} + 32)", text.len())))
        }
    }
}

/// How much of the padding goes on the left. `position` is that of the argument that gives the side.
pub fn left_share(vm: &mut Vm, missing: usize, side: i64, position: usize) -> Res<usize> {
    match side {
        STR_PAD_LEFT => Ok(missing),
        STR_PAD_RIGHT => Ok(0),
        STR_PAD_BOTH => Ok(missing / 2),
        _ => Err(vm.value_error(position, "must be STR_PAD_LEFT, STR_PAD_RIGHT, or STR_PAD_BOTH")),
    }
}

#[php(r#"str_pad(string $string, int $length, string $pad_string = " ", int $pad_type = STR_PAD_RIGHT): string"#, pure)]
fn str_pad(vm: &mut Vm, text: &Str, length: i64, padding: &[u8], side: i64) -> Res<Str> {
    if length <= text.len() as i64 {
        return Ok(text.clone());
    }
    if padding.is_empty() {
        return Err(vm.value_error(3, "must not be empty"));
    }
    let missing = length as usize - text.len();
    let left = left_share(vm, missing, side, 4)?;
    let mut out = buffer(vm, length as usize)?;
    fill(&mut out, padding, left);
    out.push(text);
    fill(&mut out, padding, missing - left);
    Ok(out)
}

#[php(r#"chunk_split(string $string, int $length = 76, string $separator = "\r\n"): string"#, pure)]
fn chunk_split(vm: &mut Vm, text: &[u8], length: i64, separator: &[u8]) -> Res<Str> {
    if length < 1 {
        return Err(vm.value_error(2, "must be greater than 0"));
    }
    let mut out = buffer(vm, text.len() + (text.len() / length as usize + 1) * separator.len())?;
    for chunk in text.chunks(length as usize).chain(text.is_empty().then_some(text)) {
        out.push(chunk);
        out.push(separator);
    }
    Ok(out)
}

#[php(r#"wordwrap(string $string, int $width = 75, string $break = "\n", bool $cut_long_words = false): string"#, pure)]
fn wordwrap(vm: &mut Vm, text: &Str, width: i64, newline: &[u8], cuts: bool) -> Res<Str> {
    if text.is_empty() {
        return Ok(text.clone());
    }
    if newline.is_empty() {
        return Err(vm.value_error(3, "must not be empty"));
    }
    if width == 0 && cuts {
        return Err(vm.value_error(4, "cannot be true when argument #2 ($width) is 0"));
    }
    // With a break of one byte and no cutting, spaces are only ever replaced.
    let keeps_length = newline.len() == 1 && !cuts;
    let (mut out, mut line, mut space, mut at) = (Str::with_capacity(text.len() + 16), 0, 0, 0);
    let break_from =
        |at: usize| crate::search::find_byte(&text[at..], newline[0]).map_or(text.len(), |found| at + found);
    let mut next_break = break_from(0);
    while at < text.len() {
        if next_break < at {
            next_break = break_from(at);
        }
        // Until the line is full, only its last space and a break that is already there matter.
        let room = &text
            [at..(line as i64).saturating_add(width).clamp(at as i64, next_break.min(text.len() - 1) as i64) as usize];
        space = room.iter().rposition(|&byte| byte == b' ').map_or(space, |last| at + last);
        at += room.len();
        let is_full = at as i64 - line as i64 >= width;
        let (end, next) = if text[at] == newline[0]
            && text[at..].starts_with(newline)
            && (keeps_length || at + newline.len() < text.len())
        {
            at += newline.len() - 1;
            space = at + 1;
            (at + 1 - newline.len(), at + 1)
        } else if text[at] == b' ' && is_full {
            space = at;
            (at, at + 1)
        } else if text[at] != b' ' && is_full && line < space {
            (space, space + 1)
        } else if text[at] != b' ' && is_full && cuts {
            space = at;
            (at, at)
        } else {
            space = if text[at] == b' ' { at } else { space };
            at += 1;
            continue;
        };
        out.push_slice(text, line..end);
        if let &[byte] = newline {
            out.push_byte(byte)
        } else {
            out.push(newline)
        }
        (line, at) = (next, at + 1);
        vm.poll()?;
    }
    out.push(&text[line..]);
    Ok(out)
}

#[php("nl2br(string $string, bool $use_xhtml = true): string", pure)]
fn nl2br(text: &Str, is_xhtml: bool) -> Str {
    rewrite_runs(
        text,
        |byte| byte == b'\n' || byte == b'\r',
        |out, rest| {
            let length = if matches!(rest, [b'\r', b'\n', ..] | [b'\n', b'\r', ..]) { 2 } else { 1 };
            out.push(if is_xhtml { b"<br />" } else { b"<br>" });
            out.push(&rest[..length]);
            length
        },
    )
}

/// Turns the text around, but for its runs of Latin words.
fn to_visual_order(text: &[u8]) -> Vec<u8> {
    let is_hebrew = |byte: u8| (224..=250).contains(&byte);
    let is_neutral = |byte: u8| byte == b' ' || byte == b'\t' || byte.is_ascii_punctuation();
    let mirror =
        |byte: &u8| b"()[]<>\\/{}".iter().position(|known| known == byte).map_or(*byte, |at| b")(][></\\}{"[at]);
    let (mut out, mut start, mut last, mut in_hebrew) = (Vec::with_capacity(text.len()), 0, 0, is_hebrew(text[0]));
    loop {
        let continues = |&&byte: &&u8| in_hebrew == (is_hebrew(byte) || byte == b'\n') || in_hebrew && is_neutral(byte);
        last += text[last + 1..].iter().take_while(continues).count();
        let is_final = last + 1 == text.len();
        while !in_hebrew && last > start && is_neutral(text[last]) && !matches!(text[last], b'/' | b'-') {
            last -= 1;
        }
        let run = text.get(start..=last).unwrap_or_default();
        if in_hebrew {
            out.extend(run.iter().map(mirror))
        } else {
            out.extend(run.iter().rev())
        }
        (start, in_hebrew) = (last + 1, !in_hebrew);
        if is_final && start == text.len() {
            out.reverse();
            return out;
        }
    }
}

#[php("hebrev(string $string, int $max_chars_per_line = 0): string", pure)]
fn hebrev(text: &[u8], width: i64) -> Str {
    if text.is_empty() {
        return Str::default();
    }
    let is_newline = |byte: u8| byte == b'\n' || byte == b'\r';
    let (mut text, mut out) = (to_visual_order(text), Str::with_capacity(text.len()));
    let mut last = text.len() - 1;
    loop {
        let (mut start, mut count) = (last, 0);
        while (width <= 0 || count < width) && start > 0 {
            (start, count) = (start - 1, count + 1);
            if is_newline(text[start]) {
                while start > 0 && is_newline(text[start - 1]) {
                    (start, count) = (start - 1, count + 1);
                }
                break;
            }
        }
        if width >= 0 && count >= width {
            start += text[start..last]
                .iter()
                .position(|&byte| matches!(byte, b' ' | b'\t') || is_newline(byte))
                .unwrap_or(0);
        }
        if matches!(text[start], b' ' | b'\t') {
            text[start] = b'\n';
        }
        let line = &text[start..=last];
        let (breaks, words) = line.split_at(line.iter().take_while(|&&byte| is_newline(byte)).count());
        out.push(words);
        out.push(breaks);
        if start == 0 {
            return out;
        }
        last = start - 1;
    }
}
