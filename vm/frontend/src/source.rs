//! Turns PHP source, which is bytes, into text that the parser reads as PHP would. Lines keep their numbers.

use crate::Options;
use memchr::memmem;
use php_ast::Span;
use php_lexer::{Lexer, Token, TokenKind};
use std::borrow::Cow;

/// A byte that is not UTF-8 becomes the private-use character this far above it.
const ESCAPED_BYTES: u32 = 0x10_FE00;

pub struct SourceText<'a> {
    pub text: Cow<'a, str>,
    pub original_len: usize,
    has_escaped_bytes: bool,
    line_starts: Vec<u32>,
}

impl<'a> SourceText<'a> {
    pub fn new(source: &'a [u8], options: &Options) -> Self {
        let mut text = std::str::from_utf8(source).map_or_else(|_| Cow::Owned(escape_bytes(source)), Cow::Borrowed);
        let has_escaped_bytes = matches!(text, Cow::Owned(_));
        if options.is_eval {
            text.to_mut().insert_str(0, "<?php ");
        } else if !options.skip_shebang && text.starts_with("#!") {
            text.to_mut().insert_str(0, "<?php ?>");
        }
        let insertions = insertions(&text, options.short_open_tag);
        if !insertions.is_empty() {
            text = Cow::Owned(insert_all(&text, &insertions));
        }
        let bytes = text.as_bytes();
        let line_starts = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| !bytes[at..].starts_with(b"\r\n"))
            .map(|at| at as u32 + 1)
            .collect();
        Self { text, original_len: source.len(), has_escaped_bytes, line_starts }
    }

    /// Text that needs no preparation, all of it on line 1.
    pub fn plain(text: &'a str) -> Self {
        Self { text: Cow::Borrowed(text), original_len: text.len(), has_escaped_bytes: false, line_starts: Vec::new() }
    }

    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32 + 1
    }

    pub fn last_line(&self, span: Span) -> u32 {
        self.line(span.end.saturating_sub(1))
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    pub fn before(&self, offset: u32) -> &str {
        self.text.get(..offset as usize).unwrap_or_default()
    }

    pub fn after(&self, offset: u32) -> &str {
        self.text.get(offset as usize..).unwrap_or_default()
    }

    /// The tokens from `offset` on, without comments.
    pub fn tokens_from(&self, offset: u32) -> impl Iterator<Item = Token> {
        let mut lexer = Lexer::new_at(&self.text, self.text.floor_char_boundary(offset as usize));
        let tokens = std::iter::repeat_with(move || lexer.next_token());
        tokens.take_while(|token| token.kind != TokenKind::Eof).filter(|token| !token.kind.is_comment())
    }

    pub fn token_at(&self, offset: u32) -> Token {
        self.tokens_from(offset).next().unwrap_or(Token::eof(self.text.len() as u32))
    }

    /// The bytes that a piece of the text stands for.
    pub fn decode<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        if !self.has_escaped_bytes {
            return Cow::Borrowed(text);
        }
        let mut bytes = Vec::with_capacity(text.len());
        for chunk in text.utf8_chunks() {
            for character in chunk.valid().chars() {
                match escaped_byte(character) {
                    Some(byte) => bytes.push(byte),
                    None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                }
            }
            bytes.extend(chunk.invalid());
        }
        Cow::Owned(bytes)
    }
}

fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPED_BYTES)?).ok()
}

fn escape_bytes(source: &[u8]) -> String {
    let escape = |byte: u8| char::from_u32(ESCAPED_BYTES + u32::from(byte));
    let mut text = String::with_capacity(source.len());
    for chunk in source.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.encode_utf8(&mut [0; 4]).bytes().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

fn is_long_tag(tag: &[u8]) -> bool {
    tag.get(2..5).is_some_and(|word| word.eq_ignore_ascii_case(b"php"))
        && tag.get(5).is_none_or(|next| b" \t\r\n".contains(next))
}

fn is_short_tag(tag: &[u8]) -> bool {
    !is_long_tag(tag) && !tag.starts_with(b"<?=")
}

/// What to insert, and where, to spell out each `<?` and to keep the backslash of `\"` outside double quotes.
fn insertions(text: &str, short_open_tag: bool) -> Vec<(usize, &'static str)> {
    let bytes = text.as_bytes();
    let contains = |needle: &str| memmem::find(bytes, needle.as_bytes()).is_some();
    let has_short_tag = short_open_tag && memmem::find_iter(bytes, "<?").any(|at| is_short_tag(&bytes[at..]));
    let mut insertions = Vec::new();
    if !(has_short_tag || contains("\\\"") && (contains("<<<") || contains("`"))) {
        return insertions;
    }
    let mut at = 0;
    while let Some(distance) = memmem::find(&bytes[at..], b"<?") {
        let tag = &bytes[at + distance..];
        at += distance + if is_long_tag(tag) { 5 } else { 2 };
        match is_short_tag(tag) {
            true if short_open_tag => insertions.push((at, "php ")),
            true => continue,
            false => {}
        }
        let mut lexer = Lexer::new_at(text, at);
        at = loop {
            let token = lexer.next_token();
            let (start, end) = (token.span.start as usize, token.span.end as usize);
            match token.kind {
                TokenKind::Eof | TokenKind::HaltCompiler => return insertions,
                TokenKind::CloseTag => break end,
                TokenKind::Heredoc | TokenKind::BacktickString => protect_quotes(&bytes[..end], start, &mut insertions),
                _ => {}
            }
        };
    }
    insertions
}

fn protect_quotes(bytes: &[u8], mut at: usize, insertions: &mut Vec<(usize, &'static str)>) {
    while let Some(pair) = bytes.get(at..at + 2) {
        if pair == b"\\\"" {
            insertions.push((at, "\\"));
        }
        at = match pair {
            [b'\\', _] => at + 2,
            b"{$" => php_lexer::lexer::interpolation_end(bytes, at + 1, true).unwrap_or(at + 2),
            _ => at + 1,
        };
    }
}

fn insert_all(text: &str, insertions: &[(usize, &str)]) -> String {
    let mut result = String::with_capacity(text.len() + insertions.len() * 4);
    let mut copied = 0;
    for &(at, insertion) in insertions {
        result.extend([&text[copied..at], insertion]);
        copied = at;
    }
    result + &text[copied..]
}
