//! Writing JSON.

use crate::*;
use hathi_runtime::number;
use hathi_strings::utf8;

/// The objects whose `jsonSerialize()` is under way, which may itself call `json_encode()`.
#[derive(Default)]
struct Serializing(Vec<u32>);

struct Encoder<'a> {
    vm: &'a mut Vm,
    out: Str,
    flags: i64,
    error: i64,
    max_depth: i64,
    /// The arrays and objects being written, by address.
    inside: Vec<u64>,
}

/// The text, and the last error met.
pub fn encode(vm: &mut Vm, value: &Value, flags: i64, max_depth: i64) -> Res<(Str, i64)> {
    let mut encoder = Encoder { vm, out: Str::with_capacity(112), flags, error: 0, max_depth, inside: Vec::new() };
    encoder.value(value)?;
    Ok((encoder.out, encoder.error))
}

impl Encoder<'_> {
    #[inline(always)]
    fn has(&self, flag: i64) -> bool {
        self.flags & flag != 0
    }

    fn fail(&mut self, error: i64, stand_in: &[u8]) {
        self.error = error;
        self.out.push(stand_in);
    }

    #[inline(always)]
    fn has_given_up(&self) -> bool {
        self.error != JSON_ERROR_NONE && !self.has(JSON_PARTIAL_OUTPUT_ON_ERROR)
    }

    fn value(&mut self, value: &Value) -> Res<()> {
        match value.view() {
            View::Null => self.out.push(b"null"),
            View::Bool(truth) => self.out.push(if truth { b"true" } else { b"false" }),
            View::Int(int) => self.out.push_int(int),
            View::Float(float) => self.float(float, self.has(JSON_PRESERVE_ZERO_FRACTION)),
            View::Str(text) => match self.has(JSON_NUMERIC_CHECK).then(|| number::parse(text)).flatten() {
                Some(Number::Int(int)) => self.out.push_int(int),
                Some(Number::Float(float)) if float.is_finite() => {
                    self.float(float, self.has(JSON_PRESERVE_ZERO_FRACTION))
                }
                _ => self.string(text, b"null"),
            },
            View::Array(array) => self.members(value, array, !self.has(JSON_FORCE_OBJECT) && array.is_list())?,
            View::Object(object) => self.object(object)?,
            View::Resource(_) => self.fail(JSON_ERROR_UNSUPPORTED_TYPE, b"null"),
            View::Ref(cell) => match cell.get() {
                target if target.as_array().is_some() && self.inside.contains(&target.raw().bits) => {
                    self.fail(JSON_ERROR_RECURSION, b"null");
                }
                target => self.value(&target)?,
            },
        }
        Ok(())
    }

    fn float(&mut self, float: f64, keeps_fraction: bool) {
        if !float.is_finite() {
            return self.fail(JSON_ERROR_INF_OR_NAN, b"0");
        }
        let start = self.out.len();
        number::write_float(&mut self.out, float, self.vm.settings.serialize_precision);
        self.out.bytes_mut()[start..].make_ascii_lowercase();
        if keeps_fraction && !self.out[start..].contains(&b'.') {
            self.out.push(b".0");
        }
    }

    fn object(&mut self, object: &Object) -> Res<()> {
        let class = object.class();
        if class.is_a_builtin("jsonserializable") {
            let active = &mut self.vm.local::<Serializing>().0;
            if active.contains(&object.id()) {
                self.fail(JSON_ERROR_RECURSION, b"null");
                return Ok(());
            }
            active.push(object.id());
            let result = self.serializable(object);
            self.vm.local::<Serializing>().0.retain(|&id| id != object.id());
            result
        } else if class.is_a_builtin("unitenum") {
            match Vm::enum_value(object) {
                Some(value) => self.value(value)?,
                None => self.fail(JSON_ERROR_NON_BACKED_ENUM, b"0"),
            }
            Ok(())
        } else {
            self.properties(object)
        }
    }

    fn serializable(&mut self, object: &Object) -> Res<()> {
        self.vm.check_stack()?;
        let data = self.vm.call_method(object, "jsonserialize", [])?;
        if data.as_object().is_some_and(|data| data.is(object)) { self.properties(object) } else { self.value(&data) }
    }

    fn properties(&mut self, object: &Object) -> Res<()> {
        if self.inside.contains(&object.peek().raw().bits) {
            self.fail(JSON_ERROR_RECURSION, b"null");
            return Ok(());
        }
        let properties = self.vm.properties_for(object, Purpose::Json)?;
        self.members(&object.peek(), &properties, false)
    }

    #[inline(always)]
    fn new_line(&mut self) {
        if self.has(JSON_PRETTY_PRINT) {
            self.out.push_byte(b'\n');
            self.out.pad(b' ', 4 * self.inside.len());
        }
    }

    fn members(&mut self, container: &Value, members: &Array, is_list: bool) -> Res<()> {
        if is_list && members.is_empty() {
            self.out.push(b"[]");
            return Ok(());
        }
        self.vm.check_stack()?;
        self.vm.poll()?;
        self.out.push_byte(if is_list { b'[' } else { b'{' });
        self.inside.push(container.raw().bits);
        let (mut is_first, is_object) = (true, container.as_object().is_some());
        for (key, value) in members.iter_with_refs() {
            if is_object && matches!(key, Key::Str(name) if name.first() == Some(&0)) {
                continue;
            }
            if !std::mem::take(&mut is_first) {
                self.out.push_byte(b',');
            }
            self.new_line();
            if !is_list {
                self.string(&key.to_str(), b"\"\"");
                self.out.push(if self.has(JSON_PRETTY_PRINT) { b": " } else { b":" });
            }
            if !self.has_given_up() {
                self.value(&value)?;
            }
            if self.has_given_up() {
                return Ok(());
            }
        }
        if self.inside.len() as i64 > self.max_depth {
            self.error = JSON_ERROR_DEPTH;
        }
        self.inside.pop();
        if !is_first {
            self.new_line();
        }
        self.out.push_byte(if is_list { b']' } else { b'}' });
        Ok(())
    }

    fn string(&mut self, mut text: &[u8], stand_in: &[u8]) {
        let (start, hides_markup) = (self.out.len(), self.has(JSON_HEX_TAG | JSON_HEX_AMP | JSON_HEX_APOS));
        self.out.push_byte(b'"');
        loop {
            let run = if hides_markup { 0 } else { plain_run(text, |word| marks_of(word, b'/')) };
            self.out.push(&text[..run]);
            if run == text.len() {
                return self.out.push_byte(b'"');
            }
            let (character, length) = utf8::decode(&text[run..]);
            text = &text[run + length..];
            match character {
                Some(character) => self.character(character),
                None if self.has(JSON_INVALID_UTF8_IGNORE) => {}
                None if self.has(JSON_INVALID_UTF8_SUBSTITUTE) => self.character(char::REPLACEMENT_CHARACTER),
                None => {
                    self.out.truncate(start);
                    return self.fail(JSON_ERROR_UTF8, stand_in);
                }
            }
        }
    }

    fn character(&mut self, character: char) {
        let escape: &[u8] = match character {
            '"' if self.has(JSON_HEX_QUOT) => br"\u0022",
            '<' if self.has(JSON_HEX_TAG) => br"\u003C",
            '>' if self.has(JSON_HEX_TAG) => br"\u003E",
            '&' if self.has(JSON_HEX_AMP) => br"\u0026",
            '\'' if self.has(JSON_HEX_APOS) => br"\u0027",
            '/' if !self.has(JSON_UNESCAPED_SLASHES) => br"\/",
            '"' => b"\\\"",
            '\\' => br"\\",
            '\x08' => br"\b",
            '\x0c' => br"\f",
            '\n' => br"\n",
            '\r' => br"\r",
            '\t' => br"\t",
            '\u{2028}' | '\u{2029}' if !self.has(JSON_UNESCAPED_LINE_TERMINATORS) => return self.code_units(character),
            ' '.. if character.is_ascii() || self.has(JSON_UNESCAPED_UNICODE) => {
                return utf8::push_char(&mut self.out, character);
            }
            _ => return self.code_units(character),
        };
        self.out.push(escape);
    }

    fn code_units(&mut self, character: char) {
        for &mut unit in character.encode_utf16(&mut [0; 2]) {
            let [a, b, c, d] = [12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(unit >> shift & 15)]);
            self.out.push(&[b'\\', b'u', a, b, c, d]);
        }
    }
}
