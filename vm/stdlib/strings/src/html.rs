//! Escaping text for HTML and XML, and undoing that.

use crate::charset::Charset;
use crate::entity::{Characters, HTML4, HTML5, Table};
use crate::{ByteSet, rewrite, rewrite_runs};
use hathi_runtime::prelude::*;

php_constants! {
    HTML_SPECIALCHARS: i64 = 0;
    HTML_ENTITIES: i64 = 1;
    ENT_COMPAT: i64 = 2;
    ENT_QUOTES: i64 = 3;
    ENT_NOQUOTES: i64 = 0;
    ENT_IGNORE: i64 = 4;
    ENT_SUBSTITUTE: i64 = 8;
    ENT_DISALLOWED: i64 = 128;
    ENT_HTML401: i64 = 0;
    ENT_XML1: i64 = 16;
    ENT_XHTML: i64 = 32;
    ENT_HTML5: i64 = 48;
}

#[derive(Clone, Copy)]
struct Rules {
    flags: i64,
    charset: Charset,
    /// Whether all named characters count, or only the five that are special in markup.
    has_all_names: bool,
}

impl Rules {
    fn has(self, flag: i64) -> bool {
        self.flags & flag != 0
    }

    fn doctype(self) -> i64 {
        self.flags & ENT_HTML5
    }

    fn doctype_table(self) -> Option<&'static Table> {
        match self.doctype() {
            ENT_XML1 => None,
            ENT_HTML5 => Some(&HTML5),
            _ => Some(&HTML4),
        }
    }

    fn encoding_table(self) -> Option<&'static Table> {
        (self.has_all_names && !self.charset.is_east_asian()).then(|| self.doctype_table()).flatten()
    }

    fn leaves_quote(self, character: char) -> bool {
        character == '\'' && !self.has(1) || character == '"' && !self.has(ENT_COMPAT)
    }

    #[inline]
    fn special_name(self, character: char) -> Option<&'static str> {
        let has_apos = self.doctype() != ENT_HTML401 && (self.doctype() != ENT_XHTML || !self.has_all_names);
        Some(match character {
            '&' => "amp",
            '<' => "lt",
            '>' => "gt",
            _ if self.leaves_quote(character) => return None,
            '"' => "quot",
            '\'' if has_apos => "apos",
            '\'' => "#039",
            _ => return None,
        })
    }

    /// Whether a document of this type may contain the character.
    fn allows(self, code: u32) -> bool {
        let is_noncharacter = code & 0xffff >= 0xfffe || (0xfdd0..=0xfdef).contains(&code);
        match (self.doctype(), code) {
            (_, 0x09 | 0x0a | 0x0d | 0x20..=0x7e | 0xa0..=0xd7ff) | (ENT_HTML5, 0x0c) => true,
            (ENT_HTML401, 0xe000..=0x10ffff) => true,
            (ENT_HTML5, 0xe000..=0x10ffff) => !is_noncharacter,
            (ENT_XML1 | ENT_XHTML, 0x7f..=0x9f | 0xe000..=0xfffd | 0x10000..=0x10ffff) => true,
            _ => false,
        }
    }

    fn allows_reference(self, code: u32) -> bool {
        match self.doctype() {
            ENT_HTML401 => true,
            ENT_HTML5 => code != 0x0d && (self.allows(code) || (0xd800..0xe000).contains(&code)),
            _ => self.allows(code),
        }
    }

    fn resolve(self, name: &[u8]) -> Option<Characters> {
        let special = match name {
            b"amp" => '&',
            b"lt" => '<',
            b"gt" => '>',
            b"quot" => '"',
            b"apos" if self.doctype() != ENT_HTML401 => '\'',
            _ if self.has_all_names => return self.doctype_table()?.by_name.get(name).copied(),
            _ => return None,
        };
        Some((special, None))
    }

    /// The length of the reference that the text starts with, if it is valid.
    fn existing_reference(self, text: &[u8]) -> Option<usize> {
        let (reference, length) = read_reference(text)?;
        let is_valid = match reference {
            Reference::Numeric(code) => !self.has(ENT_DISALLOWED) || self.allows_reference(code),
            Reference::Named(name) => Self { has_all_names: true, ..self }.resolve(name).is_some(),
        };
        is_valid.then_some(length)
    }

    /// The usual case: valid text in which only the special characters change.
    fn encode_markup(self, text: &Str) -> Str {
        let is_special = |byte: u8| matches!(byte, b'&' | b'<' | b'>' | b'"' | b'\'');
        rewrite(text, is_special, |out, byte| match (byte, self.special_name(byte.into())) {
            (b'<', _) => out.push(b"&lt;"),
            (b'>', _) => out.push(b"&gt;"),
            (b'&', _) => out.push(b"&amp;"),
            (_, Some(name)) => [b"&", name.as_bytes(), b";"].into_iter().for_each(|part| out.push(part)),
            (_, None) => out.push_byte(byte),
        })
    }

    fn encode(self, text: &Str, encodes_twice: bool) -> Str {
        const MARKUP: ByteSet = ByteSet::of(b"&<>\"'");
        let is_plain =
            !self.has_all_names && encodes_twice && !self.has(ENT_DISALLOWED) && self.charset == Charset::Utf8;
        if is_plain && (text.is_ascii() || encoding_rs::Encoding::utf8_valid_up_to(text) == text.len()) {
            return self.encode_markup(text);
        }
        let table = self.encoding_table();
        let checks_all = self.has(ENT_DISALLOWED) || self.has_all_names && self.doctype() == ENT_HTML5;
        let replacement = if self.charset == Charset::Utf8 { "\u{fffd}" } else { "&#xFFFD;" }.as_bytes();
        let mut is_malformed = false;
        let encoded = rewrite_runs(
            text,
            |byte| checks_all || byte >= 0x80 || MARKUP.has(byte),
            |out, rest| {
                let (mut length, character) = match self.charset.next(rest) {
                    (Ok(length), character) => (length, character),
                    (Err(length), _) => {
                        is_malformed |= !self.has(ENT_IGNORE | ENT_SUBSTITUTE);
                        out.push(if self.has(ENT_IGNORE) { b"" } else { replacement });
                        return length;
                    }
                };
                if let Some(length) =
                    (rest[0] == b'&' && !encodes_twice).then(|| self.existing_reference(rest)).flatten()
                {
                    out.push(&rest[..length]);
                    return length;
                }
                let name = character.filter(|&character| !self.leaves_quote(character)).and_then(|character| {
                    let Some(table) = table else { return self.special_name(character) };
                    if let Some((Ok(extra), next @ Some(_))) =
                        (length < rest.len()).then(|| self.charset.next(&rest[length..]))
                        && let Some(name) = table.names.get(&(character, next))
                    {
                        length += extra;
                        return Some(name);
                    }
                    self.special_name(character).or_else(|| table.names.get(&(character, None)).copied())
                });
                match name {
                    Some(name) => [b"&", name.as_bytes(), b";"].into_iter().for_each(|part| out.push(part)),
                    None if self.has(ENT_DISALLOWED) && character.is_some_and(|c| !self.allows(c.into())) => {
                        out.push(replacement)
                    }
                    None => out.push(&rest[..length]),
                }
                length
            },
        );
        if is_malformed { Str::default() } else { encoded }
    }

    fn decode_reference(self, out: &mut Str, text: &[u8]) -> Option<usize> {
        let (reference, length) = read_reference(text)?;
        let (first, second) = match reference {
            Reference::Named(name) => self.resolve(name)?,
            Reference::Numeric(0x0d) if self.doctype() == ENT_HTML5 => return None,
            Reference::Numeric(code) => {
                let is_wanted = |&c: &char| self.allows(code) && (self.has_all_names || "&<>\"'".contains(c));
                (char::from_u32(code).filter(is_wanted)?, None)
            }
        };
        let is_skipped = self.leaves_quote(first) || second.is_some() && self.charset != Charset::Utf8;
        (!is_skipped && [first].into_iter().chain(second).all(|character| self.charset.push(out, character)))
            .then_some(length)
    }

    fn decode(self, text: &Str) -> Str {
        rewrite_runs(
            text,
            |byte| byte == b'&',
            |out, rest| {
                self.decode_reference(out, rest).unwrap_or_else(|| {
                    out.push_byte(b'&');
                    1
                })
            },
        )
    }
}

enum Reference<'a> {
    Named(&'a [u8]),
    Numeric(u32),
}

/// The reference at an `&`, and its length.
fn read_reference(text: &[u8]) -> Option<(Reference<'_>, usize)> {
    let (start, radix) = match text[1..] {
        [b'#', b'x' | b'X', ..] => (3, 16),
        [b'#', ..] => (2, 10),
        _ => (1, 36),
    };
    let end = start + text[start..].iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let body = Some(&text[start..end]).filter(|_| end > start && text.get(end) == Some(&b';'))?;
    let number = || u32::from_str_radix(str::from_utf8(body).ok()?, radix).ok().filter(|&code| code <= 0x10ffff);
    Some((if start == 1 { Reference::Named(body) } else { Reference::Numeric(number()?) }, end + 1))
}

#[php(
    "htmlspecialchars(string $string, int $flags = ENT_QUOTES | ENT_SUBSTITUTE | ENT_HTML401, \
    ?string $encoding = null, bool $double_encode = true): string",
    pure
)]
pub fn htmlspecialchars(vm: &mut Vm, text: &Str, flags: i64, charset: Option<&[u8]>, encodes_twice: bool) -> Res<Str> {
    Ok(Rules { flags, charset: Charset::choose(vm, charset)?, has_all_names: false }.encode(text, encodes_twice))
}

#[php(
    "htmlentities(string $string, int $flags = ENT_QUOTES | ENT_SUBSTITUTE | ENT_HTML401, \
    ?string $encoding = null, bool $double_encode = true): string",
    pure
)]
pub fn htmlentities(vm: &mut Vm, text: &Str, flags: i64, charset: Option<&[u8]>, encodes_twice: bool) -> Res<Str> {
    let charset = Charset::choose(vm, charset)?;
    if charset.is_east_asian() {
        let message = "Only basic entities substitution is supported for multi-byte encodings other than UTF-8; \
            functionality is equivalent to htmlspecialchars";
        vm.complain(Level::Notice, message)?;
    }
    Ok(Rules { flags, charset, has_all_names: !charset.is_east_asian() }.encode(text, encodes_twice))
}

#[php("htmlspecialchars_decode(string $string, int $flags = ENT_QUOTES | ENT_SUBSTITUTE | ENT_HTML401): string", pure)]
fn htmlspecialchars_decode(text: &Str, flags: i64) -> Str {
    Rules { flags, charset: Charset::Latin1, has_all_names: false }.decode(text)
}

#[php(
    "html_entity_decode(string $string, int $flags = ENT_QUOTES | ENT_SUBSTITUTE | ENT_HTML401, \
    ?string $encoding = null): string",
    pure
)]
pub fn html_entity_decode(vm: &mut Vm, text: &Str, flags: i64, charset: Option<&[u8]>) -> Res<Str> {
    if !text.contains(&b'&') {
        return Ok(text.clone());
    }
    Ok(Rules { flags, charset: Charset::choose(vm, charset)?, has_all_names: true }.decode(text))
}

#[php(
    "get_html_translation_table(int $table = HTML_SPECIALCHARS, \
    int $flags = ENT_QUOTES | ENT_SUBSTITUTE | ENT_HTML401, string $encoding = \"UTF-8\"): array",
    pure
)]
fn get_html_translation_table(vm: &mut Vm, call: &Call, kind: i64, flags: i64, charset: &[u8]) -> Res<Array> {
    let charset = Charset::choose(vm, Some(charset).filter(|_| call.arguments.len() > 2))?;
    let rules = Rules { flags, charset, has_all_names: kind != HTML_SPECIALCHARS && !charset.is_east_asian() };
    let special = "\"&'<>".chars().filter_map(|character| Some(((character, None), rules.special_name(character)?)));
    let named = rules.encoding_table().into_iter().flat_map(|table| &table.names).map(|(&key, &name)| (key, name));
    let mut entries: Vec<_> = special.chain(named.filter(|&((first, _), _)| !rules.leaves_quote(first))).collect();
    entries.sort_unstable();
    let entry = |((first, second), name): (Characters, &str)| {
        let mut key = Str::default();
        let is_known = [first].into_iter().chain(second).all(|character| charset.push(&mut key, character));
        is_known.then(|| (key, format!("&{name};")))
    };
    let mut entries: Vec<_> = entries.into_iter().filter_map(entry).collect();
    entries.sort_by(|a, b| a.0.bytes().cmp(&b.0));
    Ok(Array::from_pairs(entries.iter().map(|(key, reference)| (key, reference.as_str()))))
}
