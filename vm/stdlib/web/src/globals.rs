//! The superglobals and constants that tell a script how it was started.

use hathi_runtime::prelude::*;
use hathi_runtime::vm::bytes_of;
use hathi_strings::encode::base64_decode;
use hathi_strings::query;
use hathi_strings::url::split_at_byte;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

php_ini!(fixed "auto_append_file" = None);
php_ini!(fixed "auto_prepend_file" = None);
php_ini!(fixed "request_order" = None);
php_ini!(fixed "variables_order" = Some("EGPCS"));

static BINARY: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_exe().unwrap_or_default());

pub struct Globals<'a> {
    pub sapi: &'static str,
    /// Of a command line, with the script's name first.
    pub arguments: Option<Vec<Vec<u8>>>,
    pub request: Option<http::Request<Vec<u8>>>,
    /// They go into `$_SERVER` last.
    pub server_variables: &'a [(Vec<u8>, Vec<u8>)],
}

/// The head of the request that is being answered.
#[derive(Default)]
pub(crate) struct Incoming(pub Option<http::request::Parts>);

/// `$_GET`, `$_POST`, `$_COOKIE` and `$_FILES`.
type Input = [Array; 4];

const INPUT_NAMES: [&str; 5] = ["_GET", "_POST", "_COOKIE", "_FILES", "_SERVER"];

/// In the order of [`INPUT_NAMES`].
#[derive(Default)]
struct Original(Vec<Array>);

/// A superglobal as the request began with it.
pub fn original_input(vm: &mut Vm, name: &str) -> Option<Array> {
    if name == "_ENV" {
        return Some(env_global(vm));
    }
    vm.local::<Original>().0.get(INPUT_NAMES.iter().position(|&known| known == name)?).cloned()
}

fn environment(vm: &Vm) -> Array {
    let variables: Vec<_> = vm.inherited_environment().collect();
    Array::from_pairs(variables.iter().map(|(name, value)| (name, value)))
}

fn env_global(vm: &mut Vm) -> Array {
    let is_wanted = vm.ini("variables_order").unwrap_or_default().iter().any(|letter| b"Ee".contains(letter));
    if is_wanted { environment(vm) } else { Array::new() }
}

fn set_global(vm: &mut Vm, name: &str, value: impl Into<Value>) {
    *vm.global(&Str::new(name)) = value.into();
}

/// The values of all headers of one name, as one.
fn joined(headers: &http::HeaderMap, name: &http::HeaderName) -> Vec<u8> {
    let values: Vec<_> = headers.get_all(name).iter().map(http::HeaderValue::as_bytes).collect();
    values.join(if name == COOKIE { &b"; "[..] } else { b", " })
}

impl Globals<'_> {
    pub fn define(self, vm: &mut Vm) -> Res<()> {
        let order = vm.ini("variables_order").unwrap_or_default().to_ascii_uppercase();
        let binary = if self.sapi.starts_with("cli") { bytes_of(&BINARY) } else { &[] };
        vm.define_constant(b"PHP_SAPI", self.sapi.into(), &[])?;
        vm.define_constant(b"PHP_BINARY", binary.into(), &[])?;

        let mut server = if self.request.is_some() { Array::new() } else { environment(vm) };
        let mut input = Input::default();
        if let Some(request) = self.request {
            describe_request(&request, &mut server);
            input = read_input(vm, request, &order)?;
        }
        if let Some(name) = self.arguments.as_ref().and_then(|arguments| arguments.first()) {
            for key in ["PHP_SELF", "SCRIPT_NAME", "SCRIPT_FILENAME", "PATH_TRANSLATED"] {
                server.set(key, &name[..]);
            }
            server.set("DOCUMENT_ROOT", "");
        }
        self.server_variables.iter().for_each(|(name, value)| server.set(&name[..], &value[..]));
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        server.set("REQUEST_TIME_FLOAT", now.as_micros() as f64 / 1e6);
        server.set("REQUEST_TIME", now.as_secs() as i64);
        if let Some(arguments) = self.arguments {
            hathi_files::define_standard_streams(vm)?;
            let list: Array = arguments.iter().map(Vec::as_slice).collect();
            for (name, value) in [("argv", Value::from(list)), ("argc", arguments.len().into())] {
                set_global(vm, name, value.clone());
                server.set(name, value);
            }
        }

        let mut merged = Array::new();
        if input.iter().any(|variables| !variables.is_empty()) {
            let letters = vm.ini("request_order").map_or_else(|| order.clone(), |order| order.to_ascii_uppercase());
            letters.iter().filter_map(|letter| b"GPC".iter().position(|known| known == letter)).for_each(|source| {
                merge(&mut merged, &input[source]);
            });
        }
        let server = if order.contains(&b'S') { server } else { Array::new() };
        for (name, variables) in INPUT_NAMES.into_iter().zip(input.into_iter().chain([server])) {
            vm.local::<Original>().0.push(variables.clone());
            set_global(vm, name, variables);
        }
        vm.defer_global("_ENV", |vm| env_global(vm).into());
        set_global(vm, "_REQUEST", merged);
        Ok(())
    }
}

/// The depth is bounded by `max_input_nesting_level`.
fn merge(target: &mut Array, source: &Array) {
    for (key, value) in source.iter() {
        let slot = target.slot(key);
        match (slot.as_array_mut(), value.as_array()) {
            (Some(earlier), Some(later)) => merge(earlier, later),
            _ => *slot = value.owned(),
        }
    }
}

fn describe_request(request: &http::Request<Vec<u8>>, server: &mut Array) {
    let (uri, headers) = (request.uri(), request.headers());
    server.set("SERVER_PROTOCOL", format!("{:?}", request.version()));
    server.set("REQUEST_URI", uri.path_and_query().map_or("/", |target| target.as_str()));
    server.set("REQUEST_METHOD", request.method().as_str());
    uri.query().into_iter().for_each(|query| server.set("QUERY_STRING", query));
    // `X_User` would pass for the `X-User` that a proxy vouches for, and `HTTP_PROXY` for the environment's.
    let is_honest =
        |name: &str| name != "proxy" && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    for name in headers.keys().filter(|name| is_honest(name.as_str())) {
        let (key, value) = (name.as_str().to_ascii_uppercase().replace('-', "_"), Value::from(joined(headers, name)));
        if name == CONTENT_TYPE || name == CONTENT_LENGTH {
            server.set(key.as_str(), value.clone());
        }
        server.set(format!("HTTP_{key}").as_str(), value);
    }
    match headers.get(AUTHORIZATION).map(|value| split_at_byte(value.as_bytes(), b' ')) {
        Some((scheme, Some(secret))) if scheme.eq_ignore_ascii_case(b"basic") => {
            if let (user, Some(password)) = split_at_byte(&base64_decode(secret, false).0.unwrap_or_default(), b':') {
                server.set("PHP_AUTH_USER", user);
                server.set("PHP_AUTH_PW", password);
            }
        }
        Some((scheme, Some(digest))) if scheme.eq_ignore_ascii_case(b"digest") => server.set("PHP_AUTH_DIGEST", digest),
        _ => {}
    }
}

fn read_input(vm: &mut Vm, request: http::Request<Vec<u8>>, order: &[u8]) -> Res<Input> {
    let (head, body) = request.into_parts();
    let [mut get, mut post, mut cookies, mut files] = Input::default();
    if let Some(query) = head.uri.query().filter(|_| order.contains(&b'G')) {
        let separators = vm.ini("arg_separator.input").unwrap_or_default();
        get = query::parse(vm, query.as_bytes(), &separators)?;
    }
    if order.contains(&b'C') {
        cookies = crate::cookies::parse(vm, &joined(&head.headers, &COOKIE))?;
    }
    let is_form = head.method == http::Method::POST && order.contains(&b'P') && vm.ini_flag("enable_post_data_reading");
    vm.local::<Incoming>().0 = Some(head);
    if let Some(form) = crate::form::accept_body(vm, &body, is_form)? {
        (post, files) = (form.fields, form.files);
    }
    Ok([get, post, cookies, files])
}

/// Names come with each word capitalised, however the client wrote them.
#[php("getallheaders(): array")]
#[php("apache_request_headers(): array")]
fn getallheaders(vm: &mut Vm) -> Array {
    let mut all = Array::new();
    for headers in vm.local::<Incoming>().0.iter().map(|head| &head.headers) {
        for name in headers.keys() {
            let capitalise = |word: &str| word.get(..1).map(|first| first.to_ascii_uppercase() + &word[1..]);
            let words: Vec<_> = name.as_str().split('-').map(|word| capitalise(word).unwrap_or_default()).collect();
            all.set(words.join("-").as_str(), joined(headers, name));
        }
    }
    all
}
