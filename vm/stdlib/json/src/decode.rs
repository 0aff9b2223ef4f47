//! Reading JSON.

use crate::*;
use hathi_runtime::number;
use hathi_strings::encode::read_hex;
use hathi_strings::utf8;

enum Failure {
    Json(i64),
    Unwinding(Unwind),
}

impl From<Unwind> for Failure {
    fn from(unwind: Unwind) -> Self {
        Self::Unwinding(unwind)
    }
}

type Parsed<T = Value> = Result<T, Failure>;

const SYNTAX: Failure = Failure::Json(JSON_ERROR_SYNTAX);
const KNOWN_NAMES: usize = 64;

struct Decoder<'a> {
    vm: &'a mut Vm,
    rest: &'a [u8],
    flags: i64,
    /// Names seen lately. Records repeat theirs, and then share one string and its hash.
    names: Vec<Str>,
}

pub fn decode(vm: &mut Vm, text: &[u8], flags: i64, depth: i64) -> Res<Result<Value, i64>> {
    let names = vec![Str::default(); if text.len() > 512 { KNOWN_NAMES } else { 0 }];
    let mut decoder = Decoder { vm, rest: text, flags, names };
    match decoder
        .value(depth)
        .and_then(|value| if decoder.peek().is_none() { Ok(value) } else { Err(decoder.unexpected()) })
    {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Json(error)) => Ok(Err(error)),
        Err(Failure::Unwinding(unwind)) => Err(unwind),
    }
}

impl Decoder<'_> {
    /// The next byte after white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\t' | b'\n' | b'\r', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    /// What is wrong with the next token, given that it does not belong here.
    #[cold]
    fn unexpected(&mut self) -> Failure {
        match self.peek() {
            Some(..0x20) => Failure::Json(JSON_ERROR_CTRL_CHAR),
            Some(b'"') => self.string().err().unwrap_or(SYNTAX),
            Some(_) if utf8::decode(self.rest).0.is_none() => Failure::Json(JSON_ERROR_UTF8),
            _ => SYNTAX,
        }
    }

    fn value(&mut self, depth: i64) -> Parsed {
        match self.peek() {
            Some(b'"') => self.string().map(Value::from),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b'[' | b'{') if depth <= 1 => Err(Failure::Json(JSON_ERROR_DEPTH)),
            Some(b'[') => {
                let mut list = Array::new();
                self.members(b']', |this| this.value(depth - 1).map(|value| _ = list.push(value)))?;
                Ok(list.into())
            }
            Some(b'{') => self.object(depth - 1),
            Some(b't') => self.word(b"true", Value::TRUE),
            Some(b'f') => self.word(b"false", Value::FALSE),
            Some(b'n') => self.word(b"null", Value::NULL),
            _ => Err(self.unexpected()),
        }
    }

    #[inline(always)]
    fn word(&mut self, word: &[u8], value: Value) -> Parsed {
        self.rest.split_off(..word.len()).filter(|&text| text == word).map(|_| value).ok_or(SYNTAX)
    }

    /// Whether the container ends here.
    #[inline(always)]
    fn closes(&mut self, closer: u8) -> Parsed<bool> {
        match self.peek() {
            Some(other @ (b']' | b'}')) if other != closer => Err(Failure::Json(JSON_ERROR_STATE_MISMATCH)),
            _ => Ok(self.eat(closer)),
        }
    }

    #[inline(always)]
    fn members(&mut self, closer: u8, mut member: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.vm.check_stack()?;
        self.vm.poll()?;
        self.rest = &self.rest[1..];
        if self.closes(closer)? {
            return Ok(());
        }
        loop {
            member(self)?;
            if !self.eat(b',') {
                return if self.closes(closer)? { Ok(()) } else { Err(self.unexpected()) };
            }
        }
    }

    fn object(&mut self, depth: i64) -> Parsed {
        let (mut array, mut object) = (Array::new(), None);
        let as_array = self.flags & JSON_OBJECT_AS_ARRAY != 0;
        self.members(b'}', |this| {
            let name = this.name()?;
            let value = if this.eat(b':') { this.value(depth)? } else { return Err(this.unexpected()) };
            if as_array {
                array.set(&name, value);
            } else if name.first() == Some(&0) {
                return Err(Failure::Json(JSON_ERROR_INVALID_PROPERTY_NAME));
            } else {
                // An object is made after its first value, which shows in its id.
                object.get_or_insert_with(|| this.vm.new_std_object()).set_dynamic(&name, value);
            }
            Ok(())
        })?;
        Ok(if as_array { array.into() } else { object.unwrap_or_else(|| self.vm.new_std_object()).into() })
    }

    #[inline]
    fn name(&mut self) -> Parsed<Str> {
        if self.peek() != Some(b'"') {
            return Err(self.unexpected());
        }
        let text = &self.rest[1..];
        if let (name @ [first, .., last], [b'"', rest @ ..]) = text.split_at(plain_run(text, |_| 0))
            && let Some(known) =
                self.names.get_mut((usize::from(*first) * 7 + usize::from(*last) * 3 + name.len()) % KNOWN_NAMES)
        {
            if known.bytes() != name {
                *known = Str::new(name);
            }
            self.rest = rest;
            return Ok(known.clone());
        }
        self.string()
    }

    fn number(&mut self) -> Parsed {
        let text = self.rest;
        let digits = |from: usize| from + text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let sign = usize::from(text[0] == b'-');
        let whole = match text.get(sign) {
            Some(b'0') => sign + 1,
            Some(b'1'..=b'9') => digits(sign),
            _ => return Err(SYNTAX),
        };
        let mut end = if let [b'.', b'0'..=b'9', ..] = text[whole..] { digits(whole + 1) } else { whole };
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = text[end..] {
            end = digits(end + 2);
        }
        self.rest = &text[end..];
        match (&text[..end], number::parse(&text[..end])) {
            (big, Some(Number::Float(_))) if end == whole && self.flags & JSON_BIGINT_AS_STRING != 0 => Ok(big.into()),
            (_, number) => number.map(Value::from).ok_or(SYNTAX),
        }
    }

    #[inline]
    fn string(&mut self) -> Parsed<Str> {
        let (mut text, mut out) = (&self.rest[1..], None::<Str>);
        // `text[..clean]` can be copied as it is.
        let mut clean = 0;
        loop {
            clean += plain_run(&text[clean..], |_| 0);
            let (character, length) = match text[clean..] {
                [b'"', ..] => break,
                [] | [..0x20, ..] => return Err(Failure::Json(JSON_ERROR_CTRL_CHAR)),
                [b'\\', ..] => escape(&text[clean..]).map(|(character, length)| (Some(character), length))?,
                _ => match utf8::decode(&text[clean..]) {
                    (Some(_), length) => {
                        clean += length;
                        continue;
                    }
                    _ if self.flags & JSON_INVALID_UTF8_SUBSTITUTE != 0 => (Some(char::REPLACEMENT_CHARACTER), 1),
                    _ if self.flags & JSON_INVALID_UTF8_IGNORE != 0 => (None, 1),
                    _ => return Err(Failure::Json(JSON_ERROR_UTF8)),
                },
            };
            let out = out.get_or_insert_with(|| Str::with_capacity(clean + 32));
            out.push(&text[..clean]);
            character.into_iter().for_each(|character| utf8::push_char(out, character));
            (text, clean) = (&text[clean + length..], 0);
        }
        self.rest = &text[clean + 1..];
        let Some(mut out) = out else { return Ok(Str::new(&text[..clean])) };
        out.push(&text[..clean]);
        Ok(out)
    }
}

/// The character that the text's first escape stands for, and the escape's length.
fn escape(text: &[u8]) -> Parsed<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(br"\u")?;
        Some(u16::from_be_bytes([read_hex(digits)?, read_hex(&digits[2..])?]))
    };
    if let Some(index) = br#""\/bfnrt"#.iter().position(|letter| text.get(1) == Some(letter)) {
        return Ok((b"\"\\/\x08\x0c\n\r\t"[index].into(), 2));
    }
    match char::decode_utf16([unit(0).ok_or(SYNTAX)?].into_iter().chain(std::iter::once_with(|| unit(6).unwrap_or(0))))
        .next()
    {
        Some(Ok(character)) => Ok((character, 6 * character.len_utf16())),
        _ => Err(Failure::Json(JSON_ERROR_UTF16)),
    }
}
