//! `strip_tags()`.

use crate::search::find;
use crate::{ByteSet, is_space};
use hathi_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Text,
    Tag,
    /// Inside `<?`.
    Code,
    /// Inside `<!`.
    Declaration,
    Comment,
}

/// Whether the list, such as `<a><b>`, has the tag's name.
fn is_allowed(tag: &[u8], allowed: &[u8]) -> bool {
    let mut name = Vec::with_capacity(16);
    for (at, &byte) in tag.iter().enumerate().take_while(|(_, byte)| **byte != b'>') {
        match byte {
            _ if is_space(byte) && name.len() > 1 => break,
            b'/' if at > 0 && tag[at - 1] == b'<' || tag.get(at + 1) == Some(&b'>') => {}
            _ if !is_space(byte) => name.push(byte.to_ascii_lowercase()),
            _ => {}
        }
    }
    name.push(b'>');
    find(allowed, &name).is_some()
}

/// `allowed` is in lower case. With `spaced_tags`, a `<` before a space opens a tag too.
pub fn strip(text: &[u8], allowed: &[u8], spaced_tags: bool) -> Str {
    let (mut out, mut tag, mut state) =
        (Str::with_capacity(text.len()), smallvec::SmallVec::<[u8; 64]>::new(), State::Text);
    // `nesting` counts the `<` inside a tag; `code_quote` and `parentheses` tell whether a `?>` ends code.
    let (mut quote, mut nesting, mut code_quote, mut parentheses, mut is_xml) = (None, 0, None, 0, false);
    let mut next = 0;
    loop {
        if matches!(state, State::Text) && quote.is_none() {
            let (rest, is_plain) = (&text[next..], |byte: &&u8| !matches!(byte, b'<' | b'>' | 0));
            let plain = match rest.iter().take(16).take_while(is_plain).count() {
                16 => memchr::memchr3(b'<', b'>', 0, rest).unwrap_or(rest.len()),
                near => near,
            };
            out.push_slice(text, next..next + plain);
            next += plain;
        }
        if state == State::Tag && allowed.is_empty() {
            const SPECIAL: ByteSet = ByteSet::of(b"<>!?\"'");
            next += text[next..].iter().take_while(|&&byte| !SPECIAL.has(byte)).count();
        }
        let (at, Some(&byte)) = (next, text.get(next)) else { break };
        next += 1;
        let before = &text[..at];
        let follows = |word: &[u8]| before.len() >= word.len() && before[at - word.len()..].eq_ignore_ascii_case(word);
        let is_less_than = || !spaced_tags && text.get(at + 1).is_some_and(|&next| is_space(next));
        match (state, byte) {
            (_, 0) => {}
            (State::Comment, b'>') if quote.is_none() && follows(b"--") => state = State::Text,
            (State::Comment, _) => {}
            (_, b'>') if nesting > 0 => nesting -= 1,
            (_, b'<' | b'>') if quote.is_some() => {}
            (State::Text, b'<') if !is_less_than() => {
                (state, code_quote) = (State::Tag, None);
                tag.clear();
                tag.push(byte);
            }
            (State::Text, _) => out.push_byte(byte),
            (State::Tag, b'<') if !is_less_than() => nesting += 1,
            (State::Tag, b'>') if is_xml && follows(b"-") => {}
            (State::Tag, b'>') => {
                tag.push(byte);
                if !allowed.is_empty() && is_allowed(&tag, allowed) {
                    out.push(&tag);
                }
                (state, is_xml) = (State::Text, false);
            }
            (State::Tag, b'!') if follows(b"<") => state = State::Declaration,
            (State::Tag, b'?') if follows(b"<") => (state, parentheses) = (State::Code, 0),
            (_, b'"' | b'\'') if state == State::Tag || !follows(b"\\") => {
                if state == State::Tag {
                    tag.push(byte);
                } else if state == State::Code {
                    code_quote = Some(byte).filter(|_| code_quote != Some(byte));
                }
                if quote.is_none_or(|open| open == byte) {
                    quote = quote.xor(Some(byte));
                }
            }
            (State::Tag, _) if !allowed.is_empty() => tag.push(byte),
            (State::Code, b'(') if code_quote.is_none() => parentheses += 1,
            (State::Code, b')') if code_quote.is_none() => parentheses -= 1,
            (State::Code, b'>') if parentheses == 0 && code_quote != Some(b'"') && follows(b"?") => state = State::Text,
            (State::Code, b'l' | b'L') if at > 4 && follows(b"<?xm") => (state, is_xml) = (State::Tag, true),
            (State::Declaration, b'>') => state = State::Text,
            (State::Declaration, b'-') if follows(b"!-") => state = State::Comment,
            (State::Declaration, b'e' | b'E') if follows(b"doctyp") => state = State::Tag,
            _ => {}
        }
    }
    out
}

#[php("strip_tags(string $string, array|string|null $allowed_tags = null): string", pure)]
fn strip_tags(vm: &mut Vm, text: &Str, allowed: &Value) -> Res<Str> {
    let mut list = allowed.as_str().cloned().unwrap_or_default();
    for name in allowed.as_array().into_iter().flat_map(Array::values) {
        list.push_byte(b'<');
        vm.append(&mut list, &name)?;
        list.push_byte(b'>');
    }
    let lacks = |byte| crate::search::find_byte(text, byte).is_none();
    Ok(if lacks(b'<') && lacks(0) { text.clone() } else { strip(text, &list.to_lowercase(), false) })
}
