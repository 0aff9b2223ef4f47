//! Finding the wrapper of a path, and opening streams through it.

use crate::report::{describe, fail, fail_about, text};
use crate::sources::listing::Listing;
use crate::sources::php::strip_prefix_ignoring_case;
use crate::sources::user::{self, User};
use crate::sources::{OPERATION_FAILED, Opening, data, http, php, plain};
use crate::stream::{Opened, SEEK_CUR, Seek, Setting, Source, Stream};
use hathi_runtime::prelude::*;
use hathi_runtime::vm::{parse_flag, url_scheme};

php_ini!(fixed "allow_url_fopen" = Some("1"));
php_ini!(fixed "allow_url_include" = Some("0"), |vm, value| {
    let warning = parse_flag(value).then(|| vm.deprecate("Directive 'allow_url_include' is deprecated"));
    warning.transpose().map(|_| true)
});
php_ini!("auto_detect_line_endings" = Some("0"));
php_ini!("user_agent" = None);
php_ini!("default_socket_timeout" = Some("60"));

#[derive(Clone, Copy, PartialEq)]
pub enum Wrapper {
    Php,
    Plain,
    Glob,
    Data,
    Http,
    User { class: &'static Class, is_url: bool },
}

fn built_in() -> impl Iterator<Item = (&'static str, Wrapper)> {
    let secure = crate::network::has_tls().then_some(("https", Wrapper::Http));
    let local = [("php", Wrapper::Php), ("file", Wrapper::Plain), ("glob", Wrapper::Glob), ("data", Wrapper::Data)];
    secure.into_iter().chain(local).chain([("http", Wrapper::Http)])
}

struct Registry(Vec<(Str, Wrapper)>);

impl Default for Registry {
    fn default() -> Self {
        Self(built_in().map(|(name, wrapper)| (Str::new(name), wrapper)).collect())
    }
}

fn registered(vm: &mut Vm, scheme: &[u8]) -> Option<Wrapper> {
    vm.local::<Registry>().0.iter().find(|entry| entry.0.bytes() == scheme).map(|entry| entry.1)
}

impl Wrapper {
    pub fn label(self) -> &'static str {
        match self {
            Self::Php => "PHP",
            Self::Plain => "plainfile",
            Self::Glob => "glob",
            Self::Data => "RFC2397",
            Self::Http => "http",
            Self::User { .. } => "user-space",
        }
    }

    pub fn is_url(self) -> bool {
        matches!(self, Self::Data | Self::Http | Self::User { is_url: true, .. })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub context: Option<&'a Resource>,
    pub uses_include_path: bool,
    pub for_include: bool,
}

impl Options<'_> {
    /// As `stream_open()` gets them.
    pub(crate) fn bits(self) -> i64 {
        i64::from(self.uses_include_path) | if self.for_include { 0x10081 } else { 0 }
    }
}

pub(crate) fn is_on(vm: &Vm, setting: &str) -> bool {
    vm.ini(setting).is_some_and(|value| parse_flag(&value))
}

/// The wrapper of a path, and the path as that wrapper wants it.
pub fn locate<'a>(vm: &mut Vm, path: &'a [u8], reports: bool) -> Res<Option<(Wrapper, &'a [u8])>> {
    let refuse = |vm: &mut Vm, message: String| if reports { fail(vm, message) } else { Ok(None) };
    let mut local = path;
    match url_scheme(path) {
        Some(scheme) if scheme.eq_ignore_ascii_case(b"file") => {
            let rest = &path[b"file://".len()..];
            local = strip_prefix_ignoring_case(rest, "localhost").filter(|rest| rest.starts_with(b"/")).unwrap_or(rest);
            if local.first().is_some_and(|&first| first != b'/') {
                return refuse(vm, format!("Remote host file access not supported, {}", text(path)));
            }
        }
        Some(scheme) => match registered(vm, scheme).or_else(|| registered(vm, &scheme.to_ascii_lowercase())) {
            Some(wrapper) if wrapper.is_url() && !is_on(vm, "allow_url_fopen") => {
                return refuse(vm, disabled(scheme, "allow_url_fopen"));
            }
            Some(wrapper) => return Ok(Some((wrapper, path))),
            None => fail(vm, not_found(scheme))?,
        },
        None => {}
    }
    match registered(vm, b"file") {
        Some(wrapper) => Ok(Some((wrapper, local))),
        None => {
            if url_scheme(path).is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"file")) {
                fail::<()>(vm, not_found(b"file"))?;
            }
            refuse(vm, "file:// wrapper is disabled in the server configuration".into())
        }
    }
}

fn not_found(scheme: &[u8]) -> String {
    let scheme = text(&scheme[..scheme.len().min(31)]);
    format!("Unable to find the wrapper \"{scheme}\" - did you forget to enable it when you configured PHP?")
}

fn disabled(scheme: &[u8], setting: &str) -> String {
    format!("{}:// wrapper is disabled in the server configuration by {setting}=0", text(scheme))
}

const NO_WRAPPER: &str = "no suitable wrapper could be found";

/// Warns if it fails.
pub fn open(vm: &mut Vm, path: &[u8], mode: &[u8], options: Options) -> Res<Option<Opened>> {
    match try_open(vm, path, None, mode, options)? {
        Ok(stream) => Ok(Some(stream)),
        Err(problem) => fail_about(vm, path, format_args!("Failed to open stream: {problem}")),
    }
}

/// `shown` is the URL of a `php://filter` that the stream is to stand for.
pub(crate) fn try_open(
    vm: &mut Vm,
    path: &[u8],
    shown: Option<&[u8]>,
    mode: &[u8],
    options: Options,
) -> Opening<Opened> {
    if path.is_empty() {
        return Err(vm.throw("ValueError", "Path must not be empty"));
    }
    let found = if options.uses_include_path { vm.resolve_include(path)? } else { None };
    let path = found.as_deref().unwrap_or(path);
    let Some((wrapper, local)) = locate(vm, path, true)? else { return Ok(Err(NO_WRAPPER.into())) };
    if options.for_include && wrapper.is_url() && !is_on(vm, "allow_url_include") {
        fail::<()>(vm, disabled(url_scheme(path).unwrap_or_default(), "allow_url_include"))?;
        return Ok(Err(NO_WRAPPER.into()));
    }
    let opening = match wrapper {
        Wrapper::Plain => match plain::parse_mode(mode) {
            Some(access) => plain::open(vm, local, mode, &access).map_err(|error| describe(&error)),
            None => Err(format!("`{}' is not a valid mode for fopen", text(mode))),
        },
        Wrapper::Php if strip_prefix_ignoring_case(path, "php://filter/").is_some() => {
            return php::open_filtered(vm, shown.unwrap_or(path), &path[b"php://filter".len()..], mode, options);
        }
        Wrapper::Php => php::open(vm, path, mode, options)?,
        Wrapper::Data => data::open(vm, path, mode)?,
        Wrapper::Http => http::open(vm, path, mode, options.context)?,
        Wrapper::Glob => Err("wrapper does not support stream open".into()),
        Wrapper::User { class, .. } => {
            user::open(vm, class, local, Some(mode), options)?.map(|user| Stream::new(user, mode))
        }
    };
    let mut stream = match opening {
        Ok(stream) => stream,
        Err(problem) => return Ok(Err(problem)),
    };
    stream.uri = Some(Str::new(shown.unwrap_or(path)));
    stream.wrapper = Some(if shown.is_some() { Wrapper::Php } else { wrapper }.label());
    stream.is_url = wrapper.is_url();
    if matches!(wrapper, Wrapper::User { .. }) {
        stream.context.replace(options.context.cloned());
        if let Some(Seek::To(position)) =
            mode.contains(&b'a').then(|| stream.source.seek(vm, 0, SEEK_CUR)).transpose()?
        {
            stream.position.set(position);
        }
    }
    Ok(Ok(stream.register()))
}

/// Warns if it fails, and then gives the system's error number.
pub fn open_directory(vm: &mut Vm, path: &[u8], context: Option<&Resource>) -> Res<Result<Opened, i32>> {
    if path.is_empty() {
        return Ok(Err(0));
    }
    let located = locate(vm, path, true)?;
    let mut number = 0;
    let opening = match located {
        None => Err(NO_WRAPPER.into()),
        Some((Wrapper::Plain, local)) => {
            Listing::open(vm, local).map(|listing| Stream::new(listing, "r")).map_err(|error| {
                number = error.raw_os_error().unwrap_or(0);
                describe(&error)
            })
        }
        Some((Wrapper::Glob, _)) => {
            let matches = crate::functions::glob::find(vm, &path[b"glob://".len()..], 0)?;
            Ok(Stream::new(Listing::of_matches(matches), "r"))
        }
        Some((Wrapper::User { class, .. }, local)) => {
            user::open(vm, class, local, None, Options { context, ..Options::default() })?
                .map(|user| Stream::new(user, "rb"))
        }
        Some(_) => Err("not implemented".into()),
    };
    match opening {
        Ok(mut stream) => {
            (stream.is_directory, stream.wrapper) = (true, located.map(|found| found.0.label()));
            stream.is_held.set(true);
            Ok(Ok(stream.unbuffered().register()))
        }
        Err(problem) => fail_about(vm, path, format_args!("Failed to open directory: {problem}")).map(|()| Err(number)),
    }
}

/// The paths that a `glob://` stream lists.
pub fn glob_matches(stream: &Stream) -> Option<std::cell::Ref<'_, Vec<Str>>> {
    let listing = stream.source_as::<Listing>().filter(|_| stream.source.label() == "glob")?;
    std::cell::Ref::filter_map(listing.paths.borrow(), Option::as_ref).ok()
}

/// Asks a new instance of a wrapper's class to do something.
pub(crate) fn ask<const N: usize>(
    vm: &mut Vm,
    class: &'static Class,
    context: Option<&Resource>,
    method: &str,
    arguments: [Value; N],
) -> Res<bool> {
    let Some(user) = User::new(vm, class, context)? else { return Ok(false) };
    crate::functions::status::forget_statuses(vm);
    Ok(user.call(vm, method, arguments)?.and_then(|answer| answer.as_bool()) == Some(true))
}

hathi_runtime::register!(SCRIPT_SOURCES, ScriptSource { is_plain, exists, read: read_script });

pub(crate) fn is_plain(vm: &mut Vm, path: &[u8]) -> bool {
    url_scheme(path).is_none() && registered(vm, b"file") == Some(Wrapper::Plain)
}

fn exists(vm: &mut Vm, url: &[u8]) -> Res<bool> {
    Ok(crate::functions::status::status_of(vm, url, false, true)?.is_some())
}

/// The path that the script is to have, and its source.
fn read_script(vm: &mut Vm, path: &[u8]) -> Opening<(Str, Str)> {
    let context = crate::context::default_context(vm);
    let stream = match try_open(
        vm,
        path,
        None,
        b"rb",
        Options { context: Some(&context), for_include: true, ..Options::default() },
    )? {
        Ok(stream) => stream,
        Err(problem) => return Ok(Err(problem)),
    };
    let mut name = Str::new(path);
    if let Some(user) = stream.source_as::<User>() {
        user.configure(vm, Setting::ReadBuffer(0))?;
        name = user.opened_path.clone().unwrap_or(name);
    } else if let (Some((Wrapper::Plain, local)), Some(status)) = (locate(vm, path, false)?, stream.source.status(vm)?)
    {
        if status.kind() != "file" {
            return Ok(Err(OPERATION_FAILED.into()));
        }
        name = vm.real_path(local).unwrap_or(name);
    }
    let source = stream.read_all(vm, None)?;
    stream.close(vm).map(|_| Ok((name, source)))
}

#[php("stream_wrapper_register(string $protocol, string $class, int $flags = 0): bool")]
#[php("stream_register_wrapper(string $protocol, string $class, int $flags = 0): bool")]
fn register(vm: &mut Vm, protocol: &Str, name: &Str, flags: i64) -> Res<bool> {
    let class = vm.load_class(name)?;
    let class = class
        .ok_or_else(|| vm.argument_error("TypeError", 2, format_args!("must be a valid class name, {name} given")))?;
    if registered(vm, protocol).is_some() {
        return fail(vm, format_args!("Protocol {protocol}:// is already defined."));
    }
    if !protocol.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)) {
        return fail(
            vm,
            format_args!(
                "Invalid protocol scheme specified. Unable to register wrapper class {class} to {protocol}://"
            ),
        );
    }
    vm.local::<Registry>().0.push((protocol.clone(), Wrapper::User { class, is_url: flags & 1 != 0 }));
    Ok(true)
}

#[php("stream_wrapper_unregister(string $protocol): bool")]
fn unregister(vm: &mut Vm, protocol: &Str) -> Res<bool> {
    if registered(vm, protocol).is_none() {
        return fail(vm, format_args!("Unable to unregister {protocol}://"));
    }
    vm.local::<Registry>().0.retain(|entry| entry.0 != *protocol);
    Ok(true)
}

#[php("stream_wrapper_restore(string $protocol): bool")]
fn restore(vm: &mut Vm, protocol: &Str) -> Res<bool> {
    let Some((_, wrapper)) = built_in().find(|entry| entry.0.as_bytes() == protocol.bytes()) else {
        return fail(vm, format_args!("{protocol}:// never existed, nothing to restore"));
    };
    if registered(vm, protocol) == Some(wrapper) {
        return vm
            .complain(Level::Notice, format_args!("{protocol}:// was never changed, nothing to restore"))
            .map(|()| true);
    }
    let registry = &mut vm.local::<Registry>().0;
    registry.retain(|entry| entry.0 != *protocol);
    registry.push((protocol.clone(), wrapper));
    Ok(true)
}

#[php("stream_get_wrappers(): array")]
fn get_wrappers(vm: &mut Vm) -> Array {
    vm.local::<Registry>().0.iter().map(|entry| &entry.0).collect()
}

#[php("stream_resolve_include_path(string $filename): string|false")]
fn resolve_include_path(vm: &mut Vm, path: &[u8]) -> Res<OrFalse<Str>> {
    crate::report::check_path(vm, 1, path)?;
    vm.resolve_include(path).map(OrFalse)
}
