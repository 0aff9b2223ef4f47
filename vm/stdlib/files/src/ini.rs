//! The ini file format.

use crate::report::{check_path, text};
use hathi_runtime::number::{self, string_to_int};
use hathi_runtime::prelude::*;

php_constants! {
    INI_SCANNER_NORMAL: i64 = 0;
    INI_SCANNER_RAW: i64 = 1;
    INI_SCANNER_TYPED: i64 = 2;
}

const MAX_NESTING: usize = 200;
const NOT_IN_NAMES: &[u8] = b"=\n\r\t;&|^$~(){}!\"[";
const ENDS_VALUE: &[u8] = b"=\n\r;&|^~()!\0";

/// What was not expected.
type Parsed<T> = Result<T, String>;

struct Parser<'a> {
    vm: &'a mut Vm,
    rest: &'a [u8],
    mode: i64,
}

/// The value of a reserved word, and how errors name it.
fn keyword(word: &[u8]) -> Option<(Value, &'static str)> {
    match &word.to_ascii_lowercase()[..] {
        b"true" | b"on" | b"yes" => Some((Value::TRUE, "BOOL_TRUE")),
        b"false" | b"off" | b"no" | b"none" => Some((Value::FALSE, "BOOL_FALSE")),
        b"null" => Some((Value::NULL, "NULL_NULL")),
        _ => None,
    }
}

fn typed_number(word: &[u8]) -> Option<Value> {
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    let is_plain = digits.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.' && digits.len() == word.len());
    let is_octal = word.len() > 1 && word[0] == b'0' && !word.contains(&b'.');
    number::parse(word)
        .filter(|number| is_plain && !is_octal && (matches!(number, Number::Int(_)) || word.contains(&b'.')))
        .map(Value::from)
}

impl<'a> Parser<'a> {
    fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a [u8] {
        self.take(self.rest.iter().take_while(|byte| test(byte)).count())
    }

    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(count);
        self.rest = rest;
        taken
    }

    fn skip_blanks(&mut self) -> &'a [u8] {
        self.take_while(|byte| b" \t".contains(byte))
    }

    fn eat(&mut self, expected: &[u8]) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    fn is_at_line_end(&self) -> bool {
        self.rest.first().is_none_or(|byte| b"\r\n;\0".contains(byte))
    }

    fn unexpected<T>(&self, expected: &str) -> Parsed<T> {
        let found = match self.rest.first() {
            None => "end of file".into(),
            Some(_) if self.is_at_line_end() => "END_OF_LINE".into(),
            Some(byte) if byte.is_ascii_alphabetic() => "TC_CONSTANT".into(),
            Some(&byte) => format!("'{}'", char::from(byte)),
        };
        Err(if expected.is_empty() { found } else { format!("{found}, expecting {expected}") })
    }

    /// What follows `${`: a setting or an environment variable, perhaps with a fallback.
    fn variable(&mut self, depth: usize) -> Parsed<Str> {
        let length = (0..self.rest.len())
            .take_while(|&at| !NOT_IN_NAMES.contains(&self.rest[at]) && !self.rest[at..].starts_with(b":-"))
            .count();
        let name = self.take(length).trim_ascii();
        if name.is_empty() || depth > MAX_NESTING {
            return self.unexpected("TC_VARNAME");
        }
        let fallback =
            if self.eat(b":-") { self.pieces(b"}\r\n;", true, depth + 1)?.unwrap_or_default() } else { Str::default() };
        if !self.eat(b"}") {
            return self.unexpected("TC_FALLBACK or '}'");
        }
        Ok(self.vm.configured_ini(name).or_else(|| self.vm.env_variable(name)).unwrap_or(fallback))
    }

    /// What follows a double quote.
    fn quoted(&mut self, out: &mut Str, depth: usize) -> Parsed<()> {
        loop {
            match self.rest {
                [] => return self.unexpected("TC_DOLLAR_CURLY or TC_QUOTED_STRING or '\"'"),
                [b'"', ..] => break,
                [b'$', b'{', ..] => {
                    self.take(2);
                    out.push(&self.variable(depth)?);
                }
                // A Windows path may end in a backslash.
                [b'\\', b'"'] | [b'\\', b'"', b'\r' | b'\n', ..] => out.push(self.take(1)),
                [b'\\', b'"' | b'\\' | b'$', ..] => out.push(&self.take(2)[1..]),
                _ => out.push(self.take(1)),
            }
        }
        self.take(1);
        self.skip_blanks();
        Ok(())
    }

    fn word(&mut self, ends: &[u8]) -> &'a [u8] {
        let is_part = |at: usize| {
            !ends.contains(&self.rest[at]) && !b" \t\"'".contains(&self.rest[at]) && !self.rest[at..].starts_with(b"${")
        };
        self.take((0..self.rest.len()).take_while(|&at| is_part(at)).count())
    }

    /// Words, strings and variables, joined. `None` if there are none.
    fn pieces(&mut self, ends: &[u8], has_constants: bool, depth: usize) -> Parsed<Option<Str>> {
        let (mut out, before) = (Str::default(), self.rest.len());
        while self.rest.first().is_some_and(|byte| !ends.contains(byte)) {
            let blanks = self.skip_blanks();
            if self.eat(b"\"") {
                self.quoted(&mut out, depth)?;
            } else if !blanks.is_empty() {
                out.push(if self.is_at_line_end() { b"" } else { blanks });
            } else if self.eat(b"${") {
                out.push(&self.variable(depth)?);
            } else if self.eat(b"'") {
                out.push(self.take_while(|&byte| byte != b'\''));
                if !self.eat(b"'") {
                    return self.unexpected("");
                }
            } else {
                let word = self.word(ends);
                if let Some((_, name)) = keyword(word).filter(|_| ends == ENDS_VALUE) {
                    return Err(name.into());
                }
                let is_name = has_constants && word.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
                let constant = is_name.then(|| self.vm.find_constant(word)).flatten();
                out.push(
                    constant
                        .and_then(|constant| hathi_runtime::ops::scalar_to_str(&constant.0, 14))
                        .as_deref()
                        .unwrap_or(word),
                );
            }
        }
        Ok((self.rest.len() < before).then_some(out))
    }

    fn operand(&mut self, depth: usize) -> Parsed<Str> {
        self.skip_blanks();
        if depth > MAX_NESTING {
            self.unexpected("")
        } else if self.eat(b"~") {
            Ok(Str::from_int((!(string_to_int(&self.operand(depth + 1)?) as i32)).into()))
        } else if self.eat(b"!") {
            Ok(Str::from_int((string_to_int(&self.operand(depth + 1)?) == 0).into()))
        } else if self.eat(b"(") {
            let inner = self.expression(depth + 1)?;
            if self.eat(b")") {
                Ok(inner).inspect(|_| _ = self.skip_blanks())
            } else {
                self.unexpected("'^' or '|' or '&' or ')'")
            }
        } else {
            self.pieces(ENDS_VALUE, true, depth)?.map_or_else(|| self.unexpected(""), Ok)
        }
    }

    fn expression(&mut self, depth: usize) -> Parsed<Str> {
        let mut value = self.operand(depth)?;
        while let [operator @ (b'|' | b'&' | b'^'), ..] = self.rest {
            self.take(1);
            let (left, right) = (string_to_int(&value) as i32, string_to_int(&self.operand(depth)?) as i32);
            value = Str::from_int(
                match operator {
                    b'|' => left | right,
                    b'&' => left & right,
                    _ => left ^ right,
                }
                .into(),
            );
        }
        Ok(value)
    }

    fn raw_value(&mut self) -> Value {
        let line = self.take_while(|byte| !b"\r\n".contains(byte));
        let quoted = if line.starts_with(b"\"") { memchr::memrchr(b'"', line).unwrap_or(0) } else { 0 };
        let value = line[..memchr::memchr(b';', &line[quoted..]).map_or(line.len(), |at| quoted + at)].trim_ascii_end();
        if let [b'"', inner @ .., b'"'] = value { inner } else { value }.into()
    }

    fn value(&mut self) -> Parsed<Value> {
        self.skip_blanks();
        if self.mode == INI_SCANNER_RAW || self.is_at_line_end() {
            return Ok(self.raw_value());
        }
        let (start, word, _) = (self.rest, self.word(ENDS_VALUE), self.skip_blanks());
        let is_typed = self.mode == INI_SCANNER_TYPED;
        let value = match (keyword(word), typed_number(word).filter(|_| is_typed && self.is_at_line_end())) {
            (Some((value, _)), _) if is_typed => value,
            (Some((value, _)), _) => if value.is_truthy() { "1" } else { "" }.into(),
            (_, Some(number)) => number,
            _ => {
                self.rest = start;
                self.expression(0)?.into()
            }
        };
        if self.is_at_line_end() { Ok(value) } else { self.unexpected("") }
    }

    /// What follows a `[`.
    fn bracketed(&mut self, is_section: bool) -> Parsed<Str> {
        let name = if is_section && self.mode == INI_SCANNER_RAW {
            let name = self.take_while(|byte| !b"]\r\n".contains(byte));
            Str::new(if let [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] = name { inner } else { name })
        } else {
            self.pieces(b"]\r\n;", !is_section, 0)?.unwrap_or_default()
        };
        if self.eat(b"]") { Ok(name) } else { Err("end of file, expecting ']'".into()) }
    }

    fn entry(&mut self, table: &mut Array) -> Parsed<()> {
        let name = self.take_while(|byte| !NOT_IN_NAMES.contains(byte)).trim_ascii();
        if name.is_empty() {
            return self.unexpected("");
        }
        let offset = self.eat(b"[").then(|| (self.skip_blanks(), self.bracketed(false)).1).transpose()?;
        if let Some((_, token)) = keyword(name).filter(|_| offset.is_none()) {
            return Err(token.into());
        }
        self.skip_blanks();
        match (self.eat(b"="), offset) {
            (false, None) => {}
            (false, Some(_)) => return self.unexpected("'='"),
            (true, None) => table.set(name, self.value()?),
            (true, Some(offset)) => {
                let (value, slot) = (self.value()?, table.slot(name));
                let mut list = slot.take().into_array().unwrap_or_default();
                if offset.is_empty() {
                    _ = list.push(value)
                } else {
                    list.set(&offset, value)
                }
                *slot = list.into();
            }
        }
        Ok(())
    }

    fn file(&mut self, has_sections: bool) -> Parsed<Array> {
        let (mut table, mut section) = (Array::new(), None);
        self.eat(b"\xef\xbb\xbf");
        loop {
            self.take_while(|byte| b" \t\r\n".contains(byte));
            if self.rest.first().is_none_or(|&byte| byte == 0) {
                return Ok(table);
            } else if self.eat(b";") {
                self.take_while(|byte| !b"\r\n".contains(byte));
            } else if self.eat(b"[") {
                section =
                    Some(self.bracketed(true)?).filter(|_| has_sections).inspect(|name| table.set(name, Array::new()));
            } else {
                match section.as_ref().and_then(|name| table.slot(name).as_array_mut()) {
                    Some(entries) => self.entry(entries)?,
                    None => self.entry(&mut table)?,
                }
            }
        }
    }
}

/// The entries, or PHP's words for the syntax error.
pub fn parse(vm: &mut Vm, source: &[u8], file: &[u8], has_sections: bool, mode: i64) -> Result<Array, String> {
    let mut parser = Parser { vm, rest: source, mode };
    parser.file(has_sections).map_err(|problem| {
        let line = 1 + memchr::memchr_iter(b'\n', &source[..source.len() - parser.rest.len()]).count();
        format!("syntax error, unexpected {problem} in {} on line {line}\n", text(file))
    })
}

fn parse_or_warn(vm: &mut Vm, source: &[u8], file: &[u8], has_sections: bool, mode: i64) -> Res {
    if !(INI_SCANNER_NORMAL..=INI_SCANNER_TYPED).contains(&mode) {
        return Err(vm.value_error(3, "must be one of INI_SCANNER_NORMAL, INI_SCANNER_RAW, or INI_SCANNER_TYPED"));
    }
    parse(vm, source, file, has_sections, mode)
        .map_or_else(|problem| vm.warn(problem).map(|()| Value::FALSE), |table| Ok(table.into()))
}

#[php(
    "parse_ini_string(string $ini_string, bool $process_sections = false, int $scanner_mode = INI_SCANNER_NORMAL): array|false"
)]
fn parse_ini_string(vm: &mut Vm, source: &[u8], has_sections: bool, mode: i64) -> Res {
    parse_or_warn(vm, source, b"Unknown", has_sections, mode)
}

#[php(
    "parse_ini_file(string $filename, bool $process_sections = false, int $scanner_mode = INI_SCANNER_NORMAL): array|false"
)]
fn parse_ini_file(vm: &mut Vm, path: &[u8], has_sections: bool, mode: i64) -> Res {
    check_path(vm, 1, path)?;
    if path.is_empty() {
        return Err(vm.value_error(1, "must not be empty"));
    }
    let source = crate::functions::whole::file_get_contents(vm, path, true, &Value::NULL, 0, None)?.0;
    source.map_or(Ok(Value::FALSE), |source| parse_or_warn(vm, &source, path, has_sections, mode))
}
