//! The `php://` wrapper.

use super::memory::Memory;
use super::plain::{self, Plain};
use super::{OPERATION_FAILED, Opening};
use crate::filters;
use crate::report::{describe, fail, text};
use crate::stream::{Opened, Source, Stream};
use crate::wrappers::{self, Options};
use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;

use std::os::fd::BorrowedFd;

const TEMP_LIMIT: usize = 2 << 20;
const STANDARD_URLS: [&str; 3] = ["php://stdin", "php://stdout", "php://stderr"];

#[derive(Default)]
struct RequestBody(Str);

/// Sets what `php://input` reads.
pub fn set_request_body(vm: &mut Vm, body: Str) {
    vm.local::<RequestBody>().0 = body;
}

pub fn request_body(vm: &mut Vm) -> Str {
    vm.local::<RequestBody>().0.clone()
}

/// Defines `STDIN`, `STDOUT` and `STDERR`, as the command line has them. It makes no system call.
pub fn define_standard_streams(vm: &mut Vm) -> Res<()> {
    for (number, name, mode) in [(0, "STDIN", "rb"), (1, "STDOUT", "wb"), (2, "STDERR", "wb")] {
        let mut stream = Stream::new(Plain::standard(number), mode);
        (stream.uri, stream.wrapper) = (Some(Str::new(STANDARD_URLS[usize::from(number)])), Some("PHP"));
        vm.define_constant(name.as_bytes(), stream.register().into(), &[])?;
    }
    Ok(())
}

struct Output;

impl Source for Output {
    fn label(&self) -> &'static str {
        "Output"
    }

    fn read(&self, _: &mut Vm, stream: &Stream, _: &mut Str, _: usize) -> Res<bool> {
        stream.at_end.set(true);
        Ok(false)
    }

    fn write(&self, vm: &mut Vm, bytes: &[u8]) -> Res<Option<usize>> {
        vm.echo(bytes).map(|()| Some(bytes.len()))
    }
}

pub fn strip_prefix_ignoring_case<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    text.split_at_checked(prefix.len())
        .filter(|parts| parts.0.eq_ignore_ascii_case(prefix.as_bytes()))
        .map(|parts| parts.1)
}

/// Opens any but `php://filter`.
pub fn open(vm: &mut Vm, url: &[u8], mode: &[u8], options: Options) -> Opening {
    let target = url.get(b"php://".len()..).unwrap_or_default().to_ascii_lowercase();
    let standard = STANDARD_URLS.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(url));
    let is_outside = standard.is_some() || target.starts_with(b"fd/");
    if is_outside && !vm.grants().standard_streams {
        return Ok(Err("Operation not permitted".into()));
    }
    if options.for_include && (is_outside || target == b"input") && !wrappers::is_on(vm, "allow_url_include") {
        return Ok(Err(OPERATION_FAILED.into()));
    }
    Ok(Ok(match &target[..] {
        _ if let Some(number) = standard => plain::stream_of(Plain::standard(number as u8), mode),
        _ if let Some(number) = target.strip_prefix(b"fd/") => return Ok(open_descriptor(number, mode)),
        _ if let Some(rest) = target.strip_prefix(b"temp") => {
            let limit =
                rest.strip_prefix(b"/maxmemory:").map_or(Ok(TEMP_LIMIT), |limit| string_to_int(limit).try_into());
            let mut source = Memory::new("TEMP", Str::default(), mode);
            source.limit = Some(limit.map_err(|_| vm.value_error(2, "must be greater than or equal to 0"))?);
            source.metadata = Some(Array::new());
            source.into_stream()
        }
        b"memory" => Memory::new("MEMORY", Str::default(), mode).into_stream(),
        b"input" => Memory::new("Input", request_body(vm), b"r").into_stream(),
        b"output" => Stream::new(Output, "wb").unseekable(),
        _ => return fail::<()>(vm, "Invalid php:// URL specified").map(|()| Err(OPERATION_FAILED.into())),
    }))
}

fn open_descriptor(number: &[u8], mode: &[u8]) -> Result<Stream, String> {
    let number: i64 = text(number)
        .to_string()
        .parse()
        .map_err(|_| "php://fd/ stream must be specified in the form php://fd/<orig fd>")?;
    let limit = nix::unistd::sysconf(nix::unistd::SysconfVar::OPEN_MAX).ok().flatten().unwrap_or(1024);
    if !(0..limit).contains(&number) {
        return Err(format!("The file descriptors must be non-negative numbers smaller than {limit}"));
    }
    #[allow(unsafe_code)]
    // SAFETY: the number is not negative, and the borrow serves one `dup`, which fails cleanly if it is not open.
    let copy = unsafe { BorrowedFd::borrow_raw(number as i32) }.try_clone_to_owned().map_err(|error| {
        let (code, words) = (error.raw_os_error().unwrap_or(0), describe(&error));
        format!("Error duping file descriptor {number}; possibly it doesn't exist: [{code}]: {words}")
    })?;
    Ok(plain::stream_of(Plain::new(copy, false), mode))
}

/// `spec` follows `php://filter`.
pub fn open_filtered(vm: &mut Vm, url: &[u8], spec: &[u8], mode: &[u8], options: Options) -> Opening<Opened> {
    const RESOURCE: &[u8] = b"/resource=";
    let at = memchr::memmem::find(spec, RESOURCE).ok_or_else(|| vm.error("No URL resource specified"))?;
    vm.check_stack()?;
    let Ok(stream) = wrappers::try_open(vm, &spec[at + RESOURCE.len()..], Some(url), mode, options)? else {
        return Ok(Err(OPERATION_FAILED.into()));
    };
    for part in spec[..at].split(|&byte| byte == b'/') {
        let part = vm.call_function("urldecode", [part.into()])?.into_str().unwrap_or_default();
        let (names, reads, writes) =
            match (strip_prefix_ignoring_case(&part, "read="), strip_prefix_ignoring_case(&part, "write=")) {
                (Some(names), _) => (names, true, false),
                (_, Some(names)) => (names, false, true),
                _ => (
                    &part[..],
                    mode.iter().any(|letter| b"r+".contains(letter)),
                    mode.iter().any(|letter| b"wa+".contains(letter)),
                ),
            };
        for name in names.split(|&byte| byte == b'|').filter(|name| !name.is_empty()) {
            for (_, chain) in
                [(reads, &stream.read_filters), (writes, &stream.write_filters)].into_iter().filter(|use_| use_.0)
            {
                match filters::create(vm, name, None)? {
                    Some(filter) => chain.add(filter, true),
                    None => fail(vm, format_args!("Unable to create filter ({})", text(name)))?,
                }
            }
        }
    }
    Ok(Ok(stream))
}
