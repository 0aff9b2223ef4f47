//! `unserialize()`: the format, its options and back references.
//!
//! `R:n` makes value `n` a reference after the fact. To need no pointer into what is being built, the input is first
//! searched for such numbers, and those values are references from the start.

use foldhash::HashSet;
use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;
use std::rc::Rc;

php_ini!("unserialize_max_depth" = Some("4096"));
php_ini!("unserialize_callback_func" = None);

/// What the calls of one `unserialize()` and those nested in `Serializable::unserialize()` share.
#[derive(Default)]
pub(super) struct Shared {
    /// Each value so far, if it is an object or a reference.
    values: Vec<Value>,
    referenced: HashSet<usize>,
    /// Objects to wake up at the end, with the data for `__unserialize()` if they have that.
    pub delayed: Vec<(Object, Option<Array>)>,
    /// In lower case. `None` allows all.
    pub allowed_classes: Option<Rc<HashSet<Str>>>,
    max_depth: i64,
    depth: i64,
}

#[derive(Default)]
pub(super) struct Lent(pub Option<Shared>);

/// Reads one or more values that may refer to each other. Its methods give `None` for bad input.
pub struct Unserializer<'a> {
    pub input: &'a [u8],
    pub position: usize,
    pub(super) shared: Shared,
    /// The indices of the values that are still being read.
    open: Vec<usize>,
}

/// Leaves with `Ok(None)` if the input is bad.
macro_rules! parsed {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}
pub(super) use parsed;

impl<'a> Unserializer<'a> {
    /// Runs `read`, and then the `__wakeup()` and `__unserialize()` methods that are due.
    pub fn run<T>(vm: &mut Vm, input: &'a [u8], read: impl FnOnce(&mut Vm, &mut Self) -> Res<T>) -> Res<T> {
        let lent = vm.local::<Lent>().0.take();
        let is_nested = lent.is_some();
        let max_depth = string_to_int(&vm.hot_setting("unserialize_max_depth").unwrap_or_default());
        let mut shared = lent.unwrap_or_else(|| Shared { max_depth, ..Shared::default() });
        let tails = memchr::memchr_iter(b'R', input).filter_map(|at| input[at + 1..].strip_prefix(b":"));
        let numbers = tails.map(|tail| string_to_int(&tail[..tail.len().min(22)]));
        shared.referenced.extend(numbers.map(|number| number as usize));
        let mut this = Self { input, position: 0, shared, open: Vec::new() };
        let result = read(vm, &mut this);
        if is_nested {
            vm.local::<Lent>().0 = Some(this.shared);
            return result;
        }
        let mut woken = Ok(());
        drop(this.shared.values);
        for (object, data) in this.shared.delayed {
            if result.is_ok() && woken.is_ok() {
                woken = match data {
                    Some(data) => vm.call_method(&object, "__unserialize", [data.into()]).map(drop),
                    None => vm.call_method(&object, "__wakeup", []).map(drop),
                };
            }
            if result.is_err() || woken.is_err() {
                object.skip_destructor();
            }
        }
        woken.and(result)
    }

    /// Moves past some text if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, text: &[u8]) -> Option<()> {
        self.input.get(self.position..)?.starts_with(text).then(|| self.position += text.len())
    }

    /// The bytes after a tag such as `i:` that pass a test, if `end` follows them. It then moves past all that.
    fn token(&mut self, test: impl Fn(&[u8]) -> bool, end: &[u8]) -> Option<&'a [u8]> {
        let rest = self.input[self.position + 1..].strip_prefix(b":")?;
        let token = &rest[..rest.iter().position(|&byte| byte == end[0])?];
        (test(token) && rest[token.len()..].starts_with(end)).then(|| self.position += 2 + token.len() + end.len())?;
        Some(token)
    }

    /// The unsigned number after a tag.
    #[inline(always)]
    pub(super) fn length(&mut self, end: &[u8]) -> Option<usize> {
        let rest = self.input[self.position + 1..].strip_prefix(b":")?;
        let (mut number, mut digits) = (0usize, 0);
        while let Some(digit @ b'0'..=b'9') = rest.get(digits) {
            (number, digits) = (number.saturating_mul(10).saturating_add(usize::from(digit - b'0')), digits + 1);
        }
        let is_valid = digits > 0 && rest.get(digits..digits + end.len())?.iter().eq(end);
        is_valid.then(|| self.position += 2 + digits + end.len()).map(|()| number)
    }

    /// Reads the usual kind of integer in one pass.
    #[inline(always)]
    fn small_integer(&mut self) -> Option<usize> {
        let start = self.position;
        let number = self.length(b";").filter(|&number| i64::try_from(number).is_ok());
        if number.is_none() {
            self.position = start;
        }
        number
    }

    /// `tag:length:"text"`, and the byte after it.
    #[inline(always)]
    pub(super) fn quoted(&mut self, end: &[u8]) -> Option<&'a [u8]> {
        let start = self.position;
        let length = self.length(b":\"")?;
        let Some(text) = self.input[self.position..].get(..length) else {
            self.position = start + 2;
            return None;
        };
        self.position += length;
        self.eat(b"\"").and(Some(())).and_then(|()| self.eat(end)).map(|()| text)
    }

    /// `S:length:"text";`, in which `\xx` is a byte.
    fn escaped(&mut self) -> Option<Vec<u8>> {
        let (start, length) = (self.position, self.length(b":\"")?);
        let (mut text, mut at) = (Vec::new(), std::mem::replace(&mut self.position, start));
        while text.len() < length {
            let byte = *self.input.get(at)?;
            let digit = |offset: usize| char::from(*self.input.get(at + offset)?).to_digit(16);
            text.push(if byte == b'\\' { (digit(1)? * 16 + digit(2)?) as u8 } else { byte });
            at += if byte == b'\\' { 3 } else { 1 };
        }
        self.position = at;
        self.eat(b"\"").and_then(|()| self.eat(b";")).map(|()| text)
    }

    #[inline(always)]
    fn scalar(&mut self, vm: &mut Vm) -> Res<Option<Value>> {
        match self.input.get(self.position) {
            Some(b's') => Ok(self.quoted(b";").map(|text| self.text(text).into())),
            Some(b'i') if let Some(small) = self.small_integer() => Ok(Some(small.into())),
            _ => self.rarer_scalar(vm),
        }
    }

    /// The text of the string that was just read.
    #[inline(always)]
    fn text(&self, text: &[u8]) -> Str {
        let start = self.position - text.len() - b"\";".len();
        Str::part_of(self.input, start..start + text.len())
    }

    fn rarer_scalar(&mut self, vm: &mut Vm) -> Res<Option<Value>> {
        Ok(Some(match parsed!(self.input.get(self.position)) {
            b'N' => {
                parsed!(self.eat(b"N;"));
                Value::NULL
            }
            b'b' => (parsed!(self.token(|token| matches!(token, b"0" | b"1"), b";")) == b"1").into(),
            b'i' => {
                let digits = parsed!(self.token(|token| is_digits(unsigned(token)), b";"));
                if digits.len() > 18 && String::from_utf8_lossy(digits).parse::<i64>().is_err() {
                    vm.complain(Level::Warning, "Numerical result out of range")?;
                    return Ok(Some(if digits[0] == b'-' { i64::MIN } else { i64::MAX }.into()));
                }
                string_to_int(digits).into()
            }
            b'd' => {
                let float = std::cell::Cell::new(None);
                parsed!(self.token(|token| parse_float(token).inspect(|&it| float.set(Some(it))).is_some(), b";"));
                float.get().into()
            }
            b'S' => {
                let text = parsed!(self.escaped());
                vm.complain(Level::Deprecated, "Unserializing the 'S' format is deprecated")?;
                text.into()
            }
            b'}' => return vm.complain(Level::Warning, "Unexpected end of serialized data").map(|()| None),
            _ => return Ok(None),
        }))
    }

    /// The next value, which may be a reference.
    pub fn value(&mut self, vm: &mut Vm) -> Res<Option<Value>> {
        let tag = *parsed!(self.input.get(self.position));
        if tag == b'R' {
            return Ok(self.earlier().filter(|value| value.tag() == Tag::Ref));
        }
        let index = self.shared.values.len();
        let is_referenced = !self.shared.referenced.is_empty() && self.shared.referenced.contains(&(index + 1));
        self.shared.values.push(if is_referenced { Ref::new(Value::NULL).into() } else { Value::NULL });
        let value = match tag {
            b'r' => self.earlier().map(Value::into_plain).filter(|value| value.tag() == Tag::Object),
            b'a' => self.array(vm)?,
            b'O' | b'C' | b'E' => {
                self.open.push(index);
                let object = self.object(vm);
                self.open.pop();
                object?.map(Value::from)
            }
            _ => self.scalar(vm)?,
        };
        Ok(Some(self.record(index, parsed!(value))))
    }

    /// Makes a value known by its number, and gives what is to be stored.
    #[inline(always)]
    fn record(&mut self, index: usize, value: Value) -> Value {
        let known = &mut self.shared.values[index];
        if let Some(reference) = known.as_reference() {
            reference.replace(value);
            return known.clone();
        }
        if value.tag() == Tag::Object {
            *known = value.clone();
        }
        value
    }

    /// Makes the object that is being read known to its own properties.
    pub(super) fn announce(&mut self, object: &Object) {
        self.open.last().copied().map(|index| self.record(index, object.into()));
    }

    fn earlier(&mut self) -> Option<Value> {
        let number = self.length(b";")?;
        self.shared.values.get(number.checked_sub(1)?).cloned()
    }

    fn array(&mut self, vm: &mut Vm) -> Res<Option<Value>> {
        let count = parsed!(self.length(b":{").filter(|&count| count <= self.input.len() - self.position));
        let mut array = Array::new();
        let done = self.entries(vm, count, |_, key, value| {
            if let Some(key) = Key::of_value(&key) {
                // The count is only a claim, so it is trusted with little memory.
                if array.is_empty() && matches!(key, Key::Str(_)) {
                    array = Array::map_with_capacity(count.min(64));
                }
                array.set_inline(key, value);
            }
            Ok(true)
        })?;
        Ok(done.map(|()| array.into()))
    }

    /// Reads keys and values, and the brace after them.
    pub(super) fn entries(
        &mut self,
        vm: &mut Vm,
        count: usize,
        mut store: impl FnMut(&mut Vm, Value, Value) -> Res<bool>,
    ) -> Res<Option<()>> {
        let limit = self.shared.max_depth;
        if count > 0 && limit > 0 && self.shared.depth >= limit {
            let advice = "The depth limit can be changed using the max_depth unserialize() option or the unserialize_max_depth ini setting";
            return vm
                .complain(Level::Warning, format_args!("Maximum depth of {limit} exceeded. {advice}"))
                .map(|()| None);
        }
        vm.check_stack()?;
        vm.poll()?;
        self.shared.depth += 1;
        for _ in 0..count {
            let is_compound = matches!(self.input.get(self.position), Some(b'a' | b'R' | b'r' | b'O' | b'C' | b'E'));
            let key = if is_compound { self.skip_bad_key() } else { self.scalar(vm)? };
            let key = parsed!(key.filter(|key| matches!(key.tag(), Tag::Int | Tag::Str)));
            let value = parsed!(self.value(vm)?);
            parsed!(store(vm, key, value)?.then_some(()));
        }
        self.shared.depth -= 1;
        Ok(self.eat(b"}"))
    }

    /// Moves to where PHP reports a key that is neither an integer nor a string.
    fn skip_bad_key(&mut self) -> Option<Value> {
        match self.input[self.position] {
            b'a' => self.length(b":{"),
            b'R' | b'r' => self.length(b";"),
            _ => None,
        }
        .and(None)
    }
}

fn unsigned(token: &[u8]) -> &[u8] {
    token.strip_prefix(b"-").or_else(|| token.strip_prefix(b"+")).unwrap_or(token)
}

fn is_digits(token: &[u8]) -> bool {
    !token.is_empty() && token.iter().all(u8::is_ascii_digit)
}

fn parse_float(token: &[u8]) -> Option<f64> {
    let is_valid =
        matches!(token, b"NAN" | b"INF" | b"-INF") || matches!(unsigned(token).first(), Some(b'0'..=b'9' | b'.'));
    std::str::from_utf8(token).ok().filter(|_| is_valid)?.parse().ok()
}

fn apply_options(vm: &mut Vm, shared: &mut Shared, options: &Array) -> Res<()> {
    let must = |option: &str, rule: &str| format!("unserialize(): Option \"{option}\" must be {rule}");
    if let Some(classes) = options.get("allowed_classes").map(Peek::owned) {
        let mut allowed = HashSet::default();
        if classes.as_bool().is_none() && classes.as_array().is_none() {
            return Err(
                vm.type_error(must("allowed_classes", &format!("of type array|bool, {} given", classes.given_name())))
            );
        }
        for name in classes.as_array().iter().flat_map(|names| names.values()) {
            if !matches!(name.tag(), Tag::Str | Tag::Object) {
                return Err(vm.type_error(must(
                    "allowed_classes",
                    &format!("an array of class names, {} given", name.given_name()),
                )));
            }
            let name = vm.to_str(&name.owned())?;
            if !super::unserialize_object::is_class_name(&name) {
                return Err(vm.throw(
                    "ValueError",
                    must(
                        "allowed_classes",
                        &format!(
                            "an array of class names, \"{}\" given",
                            String::from_utf8_lossy(super::printer::visible_part(&name))
                        ),
                    ),
                ));
            }
            allowed.insert(name.to_lowercase());
        }
        shared.allowed_classes = (classes.as_bool() != Some(true)).then(|| allowed.into());
    }
    if let Some(depth) = options.get("max_depth") {
        (shared.max_depth, shared.depth) = match depth.as_int() {
            Some(depth @ 0..) => (depth, 0),
            Some(_) => return Err(vm.throw("ValueError", must("max_depth", "greater than 0"))),
            None => return Err(vm.type_error(must("max_depth", &format!("of type int, {} given", depth.given_name())))),
        };
    }
    Ok(())
}

#[php("unserialize(string $data, array $options = []): mixed")]
pub fn unserialize_value(vm: &mut Vm, data: &[u8], options: &Array) -> Res {
    let value = Unserializer::run(vm, data, |vm, reader| {
        let shared = &mut reader.shared;
        let (outer, first) = ((shared.allowed_classes.clone(), shared.max_depth, shared.depth), shared.values.len());
        let value = apply_options(vm, shared, options).and_then(|()| reader.value(vm));
        let shared = &mut reader.shared;
        (shared.allowed_classes, shared.max_depth, shared.depth) = outer;
        let place = format_args!("offset {} of {} bytes", reader.position, data.len());
        match value? {
            Some(value) if reader.position >= data.len() => Ok(value),
            Some(value) => vm.complain(Level::Warning, format_args!("Extra data starting at {place}")).map(|()| value),
            None if data.is_empty() => Ok(Value::FALSE),
            None => {
                shared.values[first..].fill(Value::NULL);
                vm.complain(Level::Warning, format_args!("Error at {place}")).map(|()| Value::FALSE)
            }
        }
    });
    value.map(Value::into_plain)
}
