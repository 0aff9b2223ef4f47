//! Splits source into the tokens that PHP's own scanner gives, white space and comments too. It never fails.

use crate::kinds::*;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub id: i64,
    pub text: &'a [u8],
    pub line: u32,
    pub position: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode<'a> {
    Html,
    Code,
    /// After `->`, where no word is a keyword.
    Property,
    /// After `${`.
    VariableName,
    /// In `"$a[...]"`.
    Offset,
    /// In a string that this byte ends.
    Quoted(u8),
    Heredoc {
        label: &'a [u8],
        interpolates: bool,
    },
}

pub struct Lexer<'a> {
    source: &'a [u8],
    position: usize,
    line: u32,
    short_tags: bool,
    mode: Mode<'a>,
    outer: Vec<Mode<'a>>,
    /// After `__halt_compiler`, how many more tokens count as code.
    until_halt: Option<u8>,
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

#[inline]
fn run(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| test(byte)).count()
}

/// The length of the identifier that a text starts with.
#[inline]
fn word(text: &[u8]) -> usize {
    if text.first().is_none_or(u8::is_ascii_digit) {
        0
    } else {
        run(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte > 127)
    }
}

fn starts_with_word(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

fn newline(text: &[u8]) -> usize {
    if text.starts_with(b"\r\n") { 2 } else { usize::from(matches!(text.first(), Some(b'\n' | b'\r'))) }
}

fn comment(text: &[u8]) -> Option<(i64, usize)> {
    match text {
        [b'#', b'[', ..] => None,
        [b'#', ..] | [b'/', b'/', ..] => {
            let mut ends = memchr::memchr3_iter(b'\n', b'\r', b'?', text);
            Some((
                T_COMMENT,
                ends.find(|&at| text[at] != b'?' || text.get(at + 1) == Some(&b'>')).unwrap_or(text.len()),
            ))
        }
        [b'/', b'*', body @ ..] => {
            let id = if matches!(body, [b'*', next, ..] if is_space(*next)) { T_DOC_COMMENT } else { T_COMMENT };
            Some((id, memchr::memmem::find(body, b"*/").map_or(text.len(), |at| at + 4)))
        }
        _ => None,
    }
}

/// The length of the white space and comments that a text starts with.
fn trivia(text: &[u8]) -> usize {
    let mut at = run(text, is_space);
    while let Some((_, length)) = comment(&text[at..]) {
        at += length + run(&text[at + length..], is_space);
    }
    at
}

/// The length of digits with single underscores between them.
fn digits(text: &[u8], radix: u32) -> usize {
    let is_digit = |at: usize| text.get(at).is_some_and(|&byte| char::from(byte).is_digit(radix));
    (0..).find(|&at| !(is_digit(at) || at > 0 && text.get(at) == Some(&b'_') && is_digit(at + 1))).unwrap_or(0)
}

fn integer(text: &[u8]) -> (i64, usize) {
    let (radix, start) = match text {
        [b'0', b'x' | b'X', rest @ ..] if digits(rest, 16) > 0 => (16, 2),
        [b'0', b'b' | b'B', rest @ ..] if digits(rest, 2) > 0 => (2, 2),
        [b'0', b'o' | b'O', rest @ ..] if digits(rest, 8) > 0 => (8, 2),
        _ => (10, 0),
    };
    let end = start + digits(&text[start..], radix);
    let radix = if start == 0 && text[0] == b'0' { 8 } else { radix };
    let mut values =
        text[start..end].iter().filter(|&&byte| byte != b'_').map_while(|&byte| char::from(byte).to_digit(radix));
    let fits = values.try_fold(0i64, |sum, digit| sum.checked_mul(radix.into())?.checked_add(digit.into())).is_some();
    (if fits { T_LNUMBER } else { T_DNUMBER }, end)
}

fn number(text: &[u8]) -> (i64, usize) {
    let whole = digits(text, 10);
    let mut end = if text.get(whole) == Some(&b'.') { whole + 1 + digits(&text[whole + 1..], 10) } else { whole };
    if let [b'e' | b'E', rest @ ..] = &text[end..] {
        let sign = usize::from(matches!(rest.first(), Some(b'+' | b'-')));
        end += Some(digits(&rest[sign..], 10)).filter(|&count| count > 0).map_or(0, |count| 1 + sign + count);
    }
    if end > whole { (T_DNUMBER, end) } else { integer(text) }
}

fn cast(text: &[u8]) -> Option<(i64, usize)> {
    let start = 1 + run(&text[1..], is_blank);
    let name = &text[start..start + word(&text[start..])];
    let end = start + name.len() + run(&text[start + name.len()..], is_blank);
    text.get(end).filter(|&&byte| byte == b')')?;
    let id = match &*name.to_ascii_lowercase() {
        b"int" | b"integer" => T_INT_CAST,
        b"float" | b"double" | b"real" => T_DOUBLE_CAST,
        b"string" | b"binary" => T_STRING_CAST,
        b"array" => T_ARRAY_CAST,
        b"object" => T_OBJECT_CAST,
        b"bool" | b"boolean" => T_BOOL_CAST,
        b"unset" => T_UNSET_CAST,
        b"void" => T_VOID_CAST,
        _ => return None,
    };
    Some((id, end + 1))
}

fn name(text: &[u8]) -> (i64, usize) {
    let first = word(text);
    let mut end = first;
    while text.get(end) == Some(&b'\\') && word(&text[end + 1..]) > 0 {
        end += 1 + word(&text[end + 1..]);
    }
    let mut buffer = [0; 16];
    let lower = buffer.get_mut(..first).unwrap_or_default();
    lower.iter_mut().zip(text).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    let rest = &text[end..];
    let next = || &rest[trivia(rest)..];
    match &*lower {
        _ if first == 0 => (T_NAME_FULLY_QUALIFIED, end),
        b"namespace" if end > first => (T_NAME_RELATIVE, end),
        _ if end > first => (T_NAME_QUALIFIED, end),
        b"yield" if word(next()) == 4 && starts_with_word(next(), "from") => (T_YIELD_FROM, end + trivia(rest) + 4),
        b"enum"
            if word(next()) > 0 && !starts_with_word(next(), "extends") && !starts_with_word(next(), "implements") =>
        {
            (T_ENUM, end)
        }
        b"private" if starts_with_word(rest, "(set)") => (T_PRIVATE_SET, end + 5),
        b"protected" if starts_with_word(rest, "(set)") => (T_PROTECTED_SET, end + 5),
        b"public" if starts_with_word(rest, "(set)") => (T_PUBLIC_SET, end + 5),
        lower => (keyword(lower).unwrap_or(T_STRING), end),
    }
}

fn starts_interpolation(text: &[u8]) -> bool {
    matches!(text, [b'$', b'{', ..] | [b'{', b'$', ..])
        || text.first() == Some(&b'$') && word(&text[1..text.len().min(2)]) > 0
}

/// Where the plain text of a string ends.
fn plain_text(text: &[u8], quote: u8) -> usize {
    let mut at = 0;
    while at < text.len() && text[at] != quote && (quote == b'\'' || !starts_interpolation(&text[at..])) {
        at += 1 + usize::from(text[at] == b'\\');
    }
    at.min(text.len())
}

/// The length of a heredoc's closing line, if a text starts with it.
fn closing(text: &[u8], label: &[u8]) -> Option<usize> {
    let indent = run(text, is_blank);
    let rest = &text[indent..];
    (rest.starts_with(label) && word(rest) == label.len() && rest.len() > label.len()).then_some(indent + label.len())
}

fn heredoc_start(text: &[u8]) -> Option<(Mode<'_>, usize)> {
    let start = 3 + run(text.strip_prefix(b"<<<")?, is_blank);
    let quote: &[u8] = text.get(start..start + 1).filter(|quote| matches!(quote, [b'"' | b'\''])).unwrap_or_default();
    let rest = &text[start + quote.len()..];
    let (label, rest) = rest.split_at(word(rest));
    let rest = rest.strip_prefix(quote).filter(|rest| !label.is_empty() && newline(rest) > 0)?;
    Some((Mode::Heredoc { label, interpolates: quote != b"'" }, text.len() - rest.len() + newline(rest)))
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], short_tags: bool) -> Self {
        Self { source, position: 0, line: 1, short_tags, mode: Mode::Html, outer: Vec::new(), until_halt: None }
    }

    fn enter(&mut self, mode: Mode<'a>) {
        self.outer.push(std::mem::replace(&mut self.mode, mode));
    }

    fn leave(&mut self) {
        self.mode = self.outer.pop().unwrap_or(self.mode);
    }

    fn switch(&mut self, mode: Mode<'a>, id: impl Into<i64>, length: usize) -> (i64, usize) {
        self.mode = mode;
        (id.into(), length)
    }

    fn open_tag(&self, text: &[u8]) -> Option<(i64, usize)> {
        match text.strip_prefix(b"<?")? {
            [b'=', ..] => Some((T_OPEN_TAG_WITH_ECHO, 3)),
            rest if starts_with_word(rest, "php") && rest.get(3).is_none_or(|&byte| is_space(byte)) => {
                Some((T_OPEN_TAG, (5 + newline(&rest[3..]).max(1)).min(text.len())))
            }
            _ => self.short_tags.then_some((T_OPEN_TAG, 2)),
        }
    }

    fn html(&mut self, text: &'a [u8]) -> (i64, usize) {
        if let Some((id, length)) = self.open_tag(text) {
            return self.switch(Mode::Code, id, length);
        }
        (
            T_INLINE_HTML,
            memchr::memmem::find_iter(text, b"<?")
                .find(|&at| self.open_tag(&text[at..]).is_some())
                .unwrap_or(text.len()),
        )
    }

    /// A string or heredoc that starts after a prefix.
    fn string(&mut self, text: &'a [u8], prefix: usize) -> Option<(i64, usize)> {
        let quote @ (b'"' | b'\'') = *text.get(prefix)? else {
            return heredoc_start(&text[prefix..])
                .map(|(mode, length)| self.switch(mode, T_START_HEREDOC, prefix + length));
        };
        let end = prefix + 1 + plain_text(&text[prefix + 1..], quote);
        Some(match quote {
            _ if text.get(end) == Some(&quote) => (T_CONSTANT_ENCAPSED_STRING, end + 1),
            b'\'' => (T_ENCAPSED_AND_WHITESPACE, end),
            _ => self.switch(Mode::Quoted(quote), quote, prefix + 1),
        })
    }

    fn code(&mut self, text: &'a [u8]) -> (i64, usize) {
        let special = match text {
            [b' ' | b'\t' | b'\n' | b'\r', ..] => Some((T_WHITESPACE, run(text, is_space))),
            [b'$', rest @ ..] if word(rest) > 0 => Some((T_VARIABLE, 1 + word(rest))),
            [b'b' | b'B', ..] => self.string(text, 1).or_else(|| Some(name(text))),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 128.., ..] => Some(name(text)),
            [b'\\', rest @ ..] if word(rest) > 0 => Some(name(text)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Some(number(text)),
            [b'"' | b'\'' | b'<', ..] => self.string(text, 0),
            [b'#' | b'/', ..] => comment(text),
            [b'(', ..] => cast(text),
            [b'`', ..] => Some(self.switch(Mode::Quoted(b'`'), b'`', 1)),
            [b'?', b'>', rest @ ..] => Some(self.switch(Mode::Html, T_CLOSE_TAG, 2 + newline(rest))),
            _ => None,
        };
        let token = special.or_else(|| operator(text)).unwrap_or_else(|| match text[0] {
            b'&' => match &text[1 + trivia(&text[1..])..] {
                [b'$', ..] | [b'.', b'.', b'.', ..] => (T_AMPERSAND_FOLLOWED_BY_VAR_OR_VARARG, 1),
                _ => (T_AMPERSAND_NOT_FOLLOWED_BY_VAR_OR_VARARG, 1),
            },
            byte => (if byte.is_ascii_punctuation() { byte.into() } else { T_BAD_CHARACTER }, 1),
        });
        match token.0 {
            T_OBJECT_OPERATOR | T_NULLSAFE_OBJECT_OPERATOR => self.enter(Mode::Property),
            id if id == b'{'.into() => self.enter(Mode::Code),
            id if id == b'}'.into() => self.leave(),
            _ => {}
        }
        token
    }

    fn property(&mut self, text: &'a [u8]) -> (i64, usize) {
        let arrow = operator(text).filter(|(id, _)| matches!(*id, T_OBJECT_OPERATOR | T_NULLSAFE_OBJECT_OPERATOR));
        let space = is_space(text[0]).then(|| (T_WHITESPACE, run(text, is_space)));
        arrow.or(space).or_else(|| comment(text)).unwrap_or_else(|| {
            self.leave();
            if word(text) > 0 { (T_STRING, word(text)) } else { self.scan(text) }
        })
    }

    fn offset(&mut self, text: &'a [u8]) -> (i64, usize) {
        if matches!(text[0], b']' | b'\\' | b'\'' | b'#') || is_space(text[0]) {
            self.leave();
            return if text[0] == b']' { (b']'.into(), 1) } else { (T_ENCAPSED_AND_WHITESPACE, 0) };
        }
        match text {
            [b'0'..=b'9', ..] => (T_NUM_STRING, integer(text).1),
            [b'$', rest @ ..] if word(rest) > 0 => (T_VARIABLE, 1 + word(rest)),
            _ if word(text) > 0 => (T_STRING, word(text)),
            _ => (if text[0].is_ascii_punctuation() { text[0].into() } else { T_BAD_CHARACTER }, 1),
        }
    }

    fn interpolation(&mut self, text: &'a [u8]) -> (i64, usize) {
        let end = 1 + word(&text[1..]);
        let (mode, token) = match (text, &text[end..]) {
            ([b'{', ..], _) => (Some(Mode::Code), (T_CURLY_OPEN, 1)),
            ([_, b'{', ..], _) => (Some(Mode::VariableName), (T_DOLLAR_OPEN_CURLY_BRACES, 2)),
            (_, [b'[', ..]) => (Some(Mode::Offset), (T_VARIABLE, end)),
            (_, [b'-', b'>', rest @ ..] | [b'?', b'-', b'>', rest @ ..]) if word(rest) > 0 => {
                (Some(Mode::Property), (T_VARIABLE, end))
            }
            _ => (None, (T_VARIABLE, end)),
        };
        mode.into_iter().for_each(|mode| self.enter(mode));
        token
    }

    fn heredoc(&mut self, text: &'a [u8], label: &[u8], interpolates: bool) -> (i64, usize) {
        if let Some(length) = closing(text, label).filter(|_| newline(&self.source[self.position - 1..]) > 0) {
            return self.switch(Mode::Code, T_END_HEREDOC, length);
        }
        let mut at = 0;
        while at < text.len() && !(interpolates && starts_interpolation(&text[at..])) {
            let line_break = newline(&text[at..]);
            at += line_break.max(1) + usize::from(interpolates && text[at] == b'\\' && newline(&text[at + 1..]) == 0);
            if line_break > 0 && closing(&text[at..], label).is_some() {
                break;
            }
        }
        if at == 0 { self.interpolation(text) } else { (T_ENCAPSED_AND_WHITESPACE, at.min(text.len())) }
    }

    fn scan(&mut self, text: &'a [u8]) -> (i64, usize) {
        match self.mode {
            Mode::Code => self.code(text),
            Mode::Html => self.html(text),
            Mode::Property => self.property(text),
            Mode::Offset => self.offset(text),
            Mode::VariableName => {
                self.mode = Mode::Code;
                let is_name = word(text) > 0 && matches!(text.get(word(text)), Some(b'[' | b'}'));
                if is_name { (T_STRING_VARNAME, word(text)) } else { self.code(text) }
            }
            Mode::Quoted(quote) if text[0] == quote => self.switch(Mode::Code, quote, 1),
            Mode::Quoted(_) if starts_interpolation(text) => self.interpolation(text),
            Mode::Quoted(quote) => (T_ENCAPSED_AND_WHITESPACE, plain_text(text, quote)),
            Mode::Heredoc { label, interpolates } => self.heredoc(text, label, interpolates),
        }
    }
}

pub fn is_ignorable(id: i64) -> bool {
    matches!(id, T_WHITESPACE | T_COMMENT | T_DOC_COMMENT | T_OPEN_TAG)
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let rest = Some(&self.source[self.position..]).filter(|rest| !rest.is_empty())?;
        let (id, length) = if self.until_halt == Some(0) { (T_INLINE_HTML, rest.len()) } else { self.scan(rest) };
        self.until_halt = match self.until_halt {
            Some(left) => Some(left.saturating_sub(u8::from(!is_ignorable(id)))),
            None => (id == T_HALT_COMPILER).then_some(3),
        };
        let token = Token { id, text: &rest[..length], line: self.line, position: self.position };
        self.line += (0..length)
            .filter(|&at| rest[at] == b'\n' || rest[at] == b'\r' && rest.get(at + 1) != Some(&b'\n'))
            .count() as u32;
        self.position += length;
        Some(token)
    }
}
