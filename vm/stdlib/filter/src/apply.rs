//! Choosing a filter, and running it over a value or an array of them.

use crate::constants::*;
use crate::{network, sanitize, validate};
use hathi_runtime::prelude::*;

/// Gives `None` if the text does not pass.
type Filter = fn(&mut Vm, &Str, &Request) -> Res<Option<Value>>;

pub static FILTERS: [(&str, i64, Filter); 21] = [
    ("int", FILTER_VALIDATE_INT, validate::integer),
    ("boolean", FILTER_VALIDATE_BOOL, validate::boolean),
    ("float", FILTER_VALIDATE_FLOAT, validate::float),
    ("validate_regexp", FILTER_VALIDATE_REGEXP, validate::regexp),
    ("validate_domain", FILTER_VALIDATE_DOMAIN, |_, text, request| {
        keep_if(text, network::is_domain(text, request.has(FILTER_FLAG_HOSTNAME)))
    }),
    ("validate_url", FILTER_VALIDATE_URL, |_, text, request| keep_if(text, network::is_url(text, request))),
    ("validate_email", FILTER_VALIDATE_EMAIL, |_, text, request| {
        keep_if(text, network::is_email(text, request.has(FILTER_FLAG_EMAIL_UNICODE)))
    }),
    ("validate_ip", FILTER_VALIDATE_IP, |_, text, request| keep_if(text, network::is_ip(text, request))),
    ("validate_mac", FILTER_VALIDATE_MAC, network::mac),
    ("string", FILTER_SANITIZE_STRING, sanitize::string),
    ("stripped", FILTER_SANITIZE_STRING, sanitize::string),
    ("encoded", FILTER_SANITIZE_ENCODED, sanitize::encoded),
    ("special_chars", FILTER_SANITIZE_SPECIAL_CHARS, sanitize::special_characters),
    ("full_special_chars", FILTER_SANITIZE_FULL_SPECIAL_CHARS, sanitize::all_special_characters),
    ("unsafe_raw", FILTER_UNSAFE_RAW, sanitize::raw),
    ("email", FILTER_SANITIZE_EMAIL, |_, text, _| {
        sanitize::keep_only(text, u8::is_ascii_alphanumeric, b"!#$%&'*+-=?^_`{|}~@.[]")
    }),
    ("url", FILTER_SANITIZE_URL, |_, text, _| sanitize::keep_only(text, u8::is_ascii_graphic, b"")),
    ("number_int", FILTER_SANITIZE_NUMBER_INT, |_, text, _| sanitize::keep_only(text, u8::is_ascii_digit, b"+-")),
    ("number_float", FILTER_SANITIZE_NUMBER_FLOAT, sanitize::float),
    ("add_slashes", FILTER_SANITIZE_ADD_SLASHES, |_, text, _| Ok(Some(hathi_strings::escape::addslashes(text).into()))),
    ("callback", FILTER_CALLBACK, callback),
];

pub fn keep_if(text: &Str, passes: bool) -> Res<Option<Value>> {
    Ok(passes.then(|| text.into()))
}

fn callback(vm: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    match vm.resolve_callable(&request.options)? {
        Ok(callback) => vm.call(&callback, [text.into()]).map(Some),
        Err(_) => Err(refuse(vm, "TypeError", "Option must be a valid callback")),
    }
}

/// Throws, naming the running function.
pub fn refuse(vm: &mut Vm, class: &str, problem: &str) -> Unwind {
    let function = vm.running_function().map(|function| function.name.to_string()).unwrap_or_default();
    vm.throw(class, format_args!("{function}(): {problem}"))
}

pub fn filter_named(name: &[u8]) -> Option<i64> {
    FILTERS.iter().find(|filter| filter.0.as_bytes() == name).map(|filter| filter.1)
}

pub fn is_known(filter: i64) -> bool {
    matches!(filter, 0x100..=0x115 | 0x200..=0x20b | FILTER_CALLBACK)
}

/// A filter with its flags and options.
pub struct Request {
    filter: i64,
    flags: i64,
    options: Value,
}

impl Request {
    /// `settings` is the flags, or an array that may have a filter, flags and options.
    #[inline(always)]
    pub fn new(vm: &mut Vm, filter: i64, settings: &Value, flags: i64, position: usize) -> Res<Self> {
        let with_shape = |flags: i64| {
            flags | if flags & (FILTER_REQUIRE_ARRAY | FILTER_FORCE_ARRAY) == 0 { FILTER_REQUIRE_SCALAR } else { 0 }
        };
        let mut request = Self { filter, flags: settings.as_int().map_or(flags, with_shape), options: ().into() };
        if let Some(settings) = settings.as_array() {
            request.filter = settings.get("filter").map_or(Ok(filter), |filter| vm.to_int(&filter))?;
            match settings.get("options") {
                Some(options) if request.filter == FILTER_CALLBACK => {
                    (request.options, request.flags) = (options.owned(), 0)
                }
                Some(options) if options.as_array().is_some() => request.options = options.owned(),
                _ => {}
            }
            request.flags =
                settings.get("flags").map_or(Ok(request.flags), |flags| vm.to_int(&flags).map(with_shape))?;
        }
        if request.has(FILTER_NULL_ON_FAILURE) && request.has(FILTER_THROW_ON_FAILURE) {
            return Err(vm.value_error(position, "cannot use both FILTER_NULL_ON_FAILURE and FILTER_THROW_ON_FAILURE"));
        }
        Ok(request)
    }

    pub fn has(&self, flag: i64) -> bool {
        self.flags & flag != 0
    }

    #[inline]
    pub fn option(&self, name: &str) -> Option<Value> {
        self.options.as_array()?.get(name).map(Peek::owned)
    }

    pub fn text_option(&self, name: &str) -> Option<Str> {
        self.option(name)?.as_str().cloned()
    }

    fn fail(&self, vm: &mut Vm, reason: std::fmt::Arguments) -> Res {
        if self.has(FILTER_THROW_ON_FAILURE) {
            return Err(vm.throw(r"Filter\FilterFailedException", format_args!("filter validation failed: {reason}")));
        }
        Ok(if self.has(FILTER_NULL_ON_FAILURE) { ().into() } else { false.into() })
    }

    /// The result for a variable that the request lacks: the opposite of that for a failure.
    pub fn missing(&self, vm: &mut Vm, name: &Str) -> Res {
        match self.option("default") {
            Some(default) => Ok(default),
            None if self.has(FILTER_THROW_ON_FAILURE) => {
                Err(vm.throw(r"Filter\FilterFailedException", format_args!("input value '{name}' not found")))
            }
            None => Ok(if self.has(FILTER_NULL_ON_FAILURE) { false.into() } else { ().into() }),
        }
    }

    fn apply_to_scalar(&self, vm: &mut Vm, value: &Value) -> Res {
        let found = FILTERS.iter().find(|filter| filter.1 == self.filter);
        let (name, filter) = found.map_or(("unsafe_raw", sanitize::raw as Filter), |filter| (filter.0, filter.2));
        let result = match value.as_object().map(Object::class) {
            Some(class) if class.magic.to_string.is_none() => {
                self.fail(vm, format_args!("object of type {class} has no __toString() method"))?
            }
            _ => {
                let text = vm.to_str(value)?;
                let passed = filter(vm, &text, self)?;
                passed.map_or_else(|| self.fail(vm, format_args!("filter {name} not satisfied by '{text}'")), Ok)?
            }
        };
        let has_failed =
            if self.has(FILTER_NULL_ON_FAILURE) { result.is_null() } else { result.as_bool() == Some(false) };
        Ok(has_failed.then(|| self.option("default")).flatten().unwrap_or(result))
    }

    /// An array that contains itself is left alone the second time.
    fn apply_deeply(&self, vm: &mut Vm, value: &Value, inside: &mut Vec<u64>) -> Res {
        let Some(array) = value.as_array() else { return self.apply_to_scalar(vm, value) };
        if inside.contains(&value.raw().bits) {
            return Ok(value.clone());
        }
        vm.check_stack()?;
        inside.push(value.raw().bits);
        let mut filtered = array.clone();
        for (key, element) in array.iter() {
            filtered.set(key, self.apply_deeply(vm, &element.owned(), inside)?);
        }
        inside.pop();
        Ok(filtered.into())
    }

    pub fn apply(&self, vm: &mut Vm, value: &Value) -> Res {
        match value.as_array() {
            Some(_) if self.has(FILTER_REQUIRE_SCALAR) => {
                self.fail(vm, format_args!("not a scalar value (got an array)"))
            }
            Some(_) => self.apply_deeply(vm, value, &mut Vec::new()),
            None if self.has(FILTER_REQUIRE_ARRAY) => {
                self.fail(vm, format_args!("not an array (got {})", value.type_name()))
            }
            None if self.has(FILTER_FORCE_ARRAY) => Ok(Array::from_iter([self.apply_to_scalar(vm, value)?]).into()),
            None => self.apply_to_scalar(vm, value),
        }
    }
}

/// The definition is one filter for everything, or the settings for each wanted key.
pub fn apply_all(vm: &mut Vm, variables: &Array, definition: &Value, adds_missing: bool) -> Res {
    let request = |vm: &mut Vm, settings: &Value, shape| match settings.as_array() {
        Some(_) => Request::new(vm, FILTER_DEFAULT, settings, shape, 2),
        None => Ok(Request { filter: vm.to_int(settings)?, flags: shape, options: ().into() }),
    };
    let Some(definitions) = definition.as_array() else {
        return request(vm, definition, FILTER_REQUIRE_ARRAY)?.apply(vm, &variables.into());
    };
    let mut filtered = Array::new();
    for (key, settings) in definitions.iter() {
        match (key, variables.get(key)) {
            (Key::Int(_), _) => return Err(vm.argument_error("TypeError", 2, "must contain only string keys")),
            (Key::Str(name), _) if name.is_empty() => return Err(vm.value_error(2, "cannot contain empty keys")),
            (_, Some(value)) => {
                filtered.set(key, request(vm, &settings, FILTER_REQUIRE_SCALAR)?.apply(vm, &value.owned())?)
            }
            (_, None) if adds_missing => filtered.set(key, ()),
            (_, None) => {}
        }
    }
    Ok(filtered.into())
}
