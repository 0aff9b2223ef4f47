//! Opening sockets, and the functions that work only on them.

use super::addresses::resolve;
use super::socket::{Socket, show, timeout_of, wait};
use super::{SECURE_TRANSPORTS, SecureTransport};
use crate::context;
use crate::functions::handle::positive;
use crate::report::{describe, fail};
use crate::stream::Opened;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::{PathUse, url_scheme};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::poll::PollFlags;
use nix::sys::socket::{self, AddressFamily, Backlog, MsgFlags, Shutdown, SockFlag, SockType, sockopt};
use nix::sys::socket::{SockaddrLike, SockaddrStorage, UnixAddr};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::time::Duration;

php_constants! {
    STREAM_CLIENT_PERSISTENT: i64 = 1;
    STREAM_CLIENT_ASYNC_CONNECT: i64 = 2;
    STREAM_CLIENT_CONNECT: i64 = 4;
    STREAM_SERVER_BIND: i64 = 4;
    STREAM_SERVER_LISTEN: i64 = 8;
    STREAM_OOB: i64 = 1;
    STREAM_PEEK: i64 = 2;
    STREAM_SHUT_RD: i64 = 0;
    STREAM_SHUT_WR: i64 = 1;
    STREAM_SHUT_RDWR: i64 = 2;
    STREAM_PF_INET: i64 = libc::AF_INET as i64;
    STREAM_PF_INET6: i64 = libc::AF_INET6 as i64;
    STREAM_PF_UNIX: i64 = libc::AF_UNIX as i64;
    STREAM_IPPROTO_IP: i64 = libc::IPPROTO_IP as i64;
    STREAM_IPPROTO_TCP: i64 = libc::IPPROTO_TCP as i64;
    STREAM_IPPROTO_UDP: i64 = libc::IPPROTO_UDP as i64;
    STREAM_IPPROTO_ICMP: i64 = libc::IPPROTO_ICMP as i64;
    STREAM_IPPROTO_RAW: i64 = libc::IPPROTO_RAW as i64;
    STREAM_SOCK_STREAM: i64 = libc::SOCK_STREAM as i64;
    STREAM_SOCK_DGRAM: i64 = libc::SOCK_DGRAM as i64;
    STREAM_SOCK_RAW: i64 = libc::SOCK_RAW as i64;
    STREAM_SOCK_SEQPACKET: i64 = libc::SOCK_SEQPACKET as i64;
    STREAM_SOCK_RDM: i64 = libc::SOCK_RDM as i64;
}

/// Each one's scheme, `stream_type` and type of socket.
const TRANSPORTS: [(&str, &str, SockType); 4] = [
    ("tcp", "tcp_socket", SockType::Stream),
    ("udp", "udp_socket", SockType::Datagram),
    ("unix", "unix_socket", SockType::Stream),
    ("udg", "udg_socket", SockType::Datagram),
];

#[php("stream_get_transports(): array")]
fn get_transports() -> Array {
    let secure = SECURE_TRANSPORTS.iter().flat_map(|transport| transport.schemes).copied();
    TRANSPORTS.iter().map(|transport| transport.0).chain(secure).collect()
}

fn secure_transport(url: &[u8]) -> Option<(&'static SecureTransport, &'static str)> {
    let mut all =
        SECURE_TRANSPORTS.iter().flat_map(|transport| transport.schemes.iter().map(move |scheme| (transport, *scheme)));
    all.find(|(_, scheme)| url_scheme(url) == Some(scheme.as_bytes()))
}

/// Starts the layer that the URL's scheme asks for, if any.
fn secure(vm: &mut Vm, stream: Opened, url: &[u8], is_client: bool) -> Res<io::Result<Opened>> {
    match secure_transport(url) {
        Some((transport, scheme)) if !(transport.start)(vm, &stream, scheme, is_client)? => {
            fail(vm, "Failed to enable crypto").map(|()| Err(io::Error::other("Unknown error")))
        }
        _ => Ok(Ok(stream)),
    }
}

/// The addresses of `host:port`.
fn internet_addresses(vm: &Vm, place: &[u8]) -> io::Result<Vec<SockaddrStorage>> {
    let text = String::from_utf8_lossy(place);
    let parts = text.rsplit_once(':').and_then(|(host, port)| Some((host, port.trim_end_matches('/').parse().ok()?)));
    let (host, port) = parts.ok_or_else(|| io::Error::other(format!("Failed to parse address \"{text}\"")))?;
    Ok(resolve(vm, host.trim_matches(['[', ']']), port)?.into_iter().map(SockaddrStorage::from).collect())
}

/// What to do with a new socket and an address.
type Attach<'a> = &'a dyn Fn(&mut Vm, &OwnedFd, &dyn SockaddrLike) -> Res<io::Result<()>>;

/// Tries each address that the URL stands for.
fn establish(vm: &mut Vm, url: &Str, attach: Attach) -> Res<io::Result<Opened>> {
    let (scheme, place) = url_scheme(url).map_or((&b"tcp"[..], url.bytes()), |scheme| {
        (scheme, url.get(scheme.len() + "://".len()..).unwrap_or_default())
    });
    let scheme = if secure_transport(url).is_some() { b"tcp" } else { scheme };
    let Some(&(name, label, kind)) = TRANSPORTS.iter().find(|transport| transport.0.as_bytes() == scheme) else {
        let (scheme, hint) = (String::from_utf8_lossy(scheme), "did you forget to enable it when you configured PHP?");
        return Ok(Err(io::Error::other(format!("Unable to find the socket transport \"{scheme}\" - {hint}"))));
    };
    let addresses: io::Result<Vec<Box<dyn SockaddrLike>>> = match name {
        "tcp" | "udp" => {
            internet_addresses(vm, place).map(|all| all.into_iter().map(|one| Box::new(one) as _).collect())
        }
        _ => super::check_granted(vm)
            .and_then(|()| vm.granted_path(place, PathUse::Write))
            .and_then(|path| Ok(vec![Box::new(UnixAddr::new(&path)?) as _])),
    };
    let mut failure = Errno::EADDRNOTAVAIL.into();
    for address in addresses.unwrap_or_else(|error| (Vec::new(), failure = error).0) {
        let family = address.family().unwrap_or(AddressFamily::Unix);
        match socket::socket(family, kind, SockFlag::SOCK_CLOEXEC, None) {
            Err(error) => failure = error.into(),
            Ok(descriptor) => match attach(vm, &descriptor, &*address)? {
                Ok(()) => return Ok(Ok(Socket::open(vm, descriptor, label, Some(url.clone())))),
                Err(error) => failure = error,
            },
        }
    }
    Ok(Err(failure))
}

/// Fills the two arguments by reference, and warns if it failed.
fn report(vm: &mut Vm, url: &Str, result: io::Result<Opened>, outputs: [Option<&Ref>; 2]) -> Res<OrFalse<Opened>> {
    let (number, words) =
        result.as_ref().err().map(|error| (error.raw_os_error().unwrap_or(0), describe(error))).unwrap_or_default();
    if result.is_err() {
        fail::<()>(vm, format_args!("Unable to connect to {url} ({words})"))?;
    }
    for (output, value) in outputs.into_iter().zip([Value::from(number), words.into()]) {
        output.map(|output| vm.assign_ref(output, value)).transpose()?;
    }
    Ok(OrFalse(result.ok()))
}

pub fn connect(
    vm: &mut Vm,
    url: &Str,
    timeout: Option<Duration>,
    waits: bool,
    context: Resource,
) -> Res<io::Result<Opened>> {
    let connected = establish(vm, url, &|vm, descriptor, address| {
        let set_flags = |flags| fcntl(descriptor, FcntlArg::F_SETFL(flags));
        let result = match set_flags(OFlag::O_NONBLOCK).and_then(|_| socket::connect(descriptor.as_raw_fd(), address)) {
            Err(Errno::EINPROGRESS) if !waits => Ok(()),
            Err(Errno::EINPROGRESS) if !wait(vm, descriptor, PollFlags::POLLOUT, timeout)? => Err(Errno::ETIMEDOUT),
            Err(Errno::EINPROGRESS) => socket::getsockopt(descriptor, sockopt::SocketError)
                .and_then(|number| if number == 0 { Ok(()) } else { Err(Errno::from_raw(number)) }),
            result => result,
        };
        Ok(result.and_then(|()| set_flags(OFlag::empty())).map(drop).map_err(Into::into))
    })?;
    let Ok(stream) = connected else { return Ok(connected) };
    stream.context.replace(Some(context));
    secure(vm, stream, url, true)
}

#[php(
    "stream_socket_client(string $address, &$error_code = null, &$error_message = null, ?float $timeout = null, \
    int $flags = STREAM_CLIENT_CONNECT, $context = null)"
)]
fn client(
    vm: &mut Vm,
    call: &Call,
    url: &Str,
    code: Option<&Ref>,
    words: Option<&Ref>,
    timeout: Option<f64>,
    flags: i64,
) -> Res<OrFalse<Opened>> {
    let (context, timeout) = (context::argument(vm, 6, call.argument(5))?, timeout_of(vm, timeout));
    let result = connect(vm, url, timeout, flags & STREAM_CLIENT_ASYNC_CONNECT == 0, context)?;
    report(vm, url, result, [code, words])
}

/// No connection outlives its request, so the two are the same.
#[php(
    "fsockopen(string $hostname, int $port = -1, &$error_code = null, &$error_message = null, ?float $timeout = null)"
)]
#[php(
    "pfsockopen(string $hostname, int $port = -1, &$error_code = null, &$error_message = null, ?float $timeout = null)"
)]
fn fsockopen(
    vm: &mut Vm,
    host: &Str,
    port: i64,
    code: Option<&Ref>,
    words: Option<&Ref>,
    timeout: Option<f64>,
) -> Res<OrFalse<Opened>> {
    let (whole, timeout) = (Str::concat(&[host, b":", &Str::from_int(port)]), timeout_of(vm, timeout));
    let context = context::default_context(vm);
    let result = connect(vm, if port > 0 { &whole } else { host }, timeout, true, context)?;
    report(vm, &whole, result, [code, words])
}

#[php(
    "stream_socket_server(string $address, &$error_code = null, &$error_message = null, \
    int $flags = STREAM_SERVER_BIND | STREAM_SERVER_LISTEN, $context = null)"
)]
fn server(
    vm: &mut Vm,
    url: &Str,
    code: Option<&Ref>,
    words: Option<&Ref>,
    flags: i64,
    context: &Value,
) -> Res<OrFalse<Opened>> {
    let context = context::argument(vm, 5, context)?;
    let result = establish(vm, url, &|_, descriptor, address| {
        let bound = socket::setsockopt(descriptor, sockopt::ReuseAddr, &true)
            .and_then(|()| socket::bind(descriptor.as_raw_fd(), address));
        let listen =
            |()| if flags & STREAM_SERVER_LISTEN == 0 { Ok(()) } else { socket::listen(descriptor, Backlog::MAXCONN) };
        // Another process may take the connection that `poll` has announced, and `accept` must not block then.
        let unblock = |()| fcntl(descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map(drop);
        Ok(bound.and_then(listen).and_then(unblock).map_err(Into::into))
    })?;
    report(vm, url, result.inspect(|stream| drop(stream.context.replace(Some(context)))), [code, words])
}

#[php("stream_socket_accept($socket, ?float $timeout = null, &$peer_name = null)")]
fn accept(vm: &mut Vm, stream: &Value, timeout: Option<f64>, peer: Option<&Ref>) -> Res<OrFalse<Opened>> {
    let (stream, timeout) = (Opened::argument(vm, 1, stream)?, timeout_of(vm, timeout));
    let Some(listener) = stream.source_as::<Socket>() else {
        return fail(vm, "Accept failed: Unknown error").map(OrFalse);
    };
    let accepted = match wait(vm, &listener.descriptor, PollFlags::POLLIN, timeout)? {
        false => Err(Errno::ETIMEDOUT.into()),
        true if listener.label == "unix_socket" => {
            listener.descriptor.try_clone().and_then(|copy| UnixListener::from(copy).accept()).map(|got| got.0.into())
        }
        true => listener
            .descriptor
            .try_clone()
            .and_then(|copy| std::net::TcpListener::from(copy).accept())
            .map(|got| got.0.into()),
    };
    let Some(descriptor) = crate::report::checked(vm, "Accept failed: ", accepted)? else { return Ok(OrFalse(None)) };
    let connection = Socket::open(vm, descriptor, listener.label, None);
    connection.context.replace(stream.context.borrow().clone());
    let secured = secure(vm, connection, stream.uri.as_deref().unwrap_or_default(), false)?;
    let Some(connection) = crate::report::checked(vm, "Accept failed: ", secured)? else { return Ok(OrFalse(None)) };
    let name = get_name(vm, &connection.clone().into(), true)?.0.unwrap_or_default();
    peer.map(|peer| vm.assign_ref(peer, name)).transpose()?;
    Ok(OrFalse(Some(connection)))
}

/// Both ends stay in the VM, so it needs no grant.
#[php("stream_socket_pair(int $domain, int $type, int $protocol): array|false")]
fn pair(vm: &mut Vm, domain: i64, kind: i64) -> Res<OrFalse<Array>> {
    let family = AddressFamily::from_i32(domain as i32).ok_or(Errno::EAFNOSUPPORT);
    let ends = family
        .and_then(|family| socket::socketpair(family, SockType::try_from(kind as i32)?, None, SockFlag::SOCK_CLOEXEC));
    match ends {
        Ok(ends) => Ok(OrFalse(Some(
            [ends.0, ends.1].map(|end| Socket::open(vm, end, "generic_socket", None)).into_iter().collect(),
        ))),
        Err(error) => {
            fail(vm, format_args!("Failed to create sockets: [{}]: {}", error as i32, describe(&error.into())))
                .map(OrFalse)
        }
    }
}

#[php("stream_socket_get_name($socket, bool $remote): string|false")]
fn get_name(vm: &mut Vm, stream: &Value, is_remote: bool) -> Res<OrFalse<Str>> {
    let stream = Opened::argument(vm, 1, stream)?;
    let ask = if is_remote { socket::getpeername::<SockaddrStorage> } else { socket::getsockname };
    let address = stream.source_as::<Socket>().and_then(|socket| ask(socket.descriptor.as_raw_fd()).ok());
    Ok(OrFalse(address.as_ref().map(show).filter(|name| !name.is_empty())))
}

fn message_flags(flags: i64) -> MsgFlags {
    let flag = |bit: i64, flag| if flags & bit != 0 { flag } else { MsgFlags::empty() };
    flag(STREAM_OOB, MsgFlags::MSG_OOB) | flag(STREAM_PEEK, MsgFlags::MSG_PEEK)
}

#[php("stream_socket_recvfrom($socket, int $length, int $flags = 0, &$address = null): string|false")]
fn recvfrom(vm: &mut Vm, stream: &Value, length: i64, flags: i64, sender: Option<&Ref>) -> Res<OrFalse<Str>> {
    let (stream, length) = (Opened::argument(vm, 1, stream)?, positive(vm, 2, length)?);
    let received = stream.source_as::<Socket>().map(|socket| socket.receive(vm, length, message_flags(flags)));
    let (bytes, address) = received.transpose()?.and_then(Result::ok).unzip();
    let name = address.map(|address| address.as_ref().map(show).unwrap_or_default());
    sender.map(|sender| vm.assign_ref(sender, name)).transpose()?;
    Ok(OrFalse(bytes))
}

#[php("stream_socket_sendto($socket, string $data, int $flags = 0, string $address = \"\"): int|false")]
fn sendto(vm: &mut Vm, stream: &Value, bytes: &[u8], flags: i64, to: &Str) -> Res<OrFalse<i64>> {
    let stream = Opened::argument(vm, 1, stream)?;
    let address = (!to.is_empty()).then(|| internet_addresses(vm, to).ok().and_then(|all| all.into_iter().next()));
    if address == Some(None) {
        return fail(vm, format_args!("Failed to parse `{to}' into a valid network address")).map(OrFalse);
    }
    let Some(socket) = stream.source_as::<Socket>() else { return Ok(OrFalse(Some(-1))) };
    let sent = socket.send(vm, bytes, message_flags(flags & STREAM_OOB), address.flatten().as_ref())?;
    Ok(OrFalse(Some(crate::report::checked(vm, "", sent.map_err(Into::into))?.map_or(-1, |count| count as i64))))
}

#[php("stream_socket_shutdown($stream, int $mode): bool")]
fn shutdown(vm: &mut Vm, stream: &Value, mode: i64) -> Res<bool> {
    let stream = Opened::argument(vm, 1, stream)?;
    let Some(&how) = [Shutdown::Read, Shutdown::Write, Shutdown::Both].get(mode as usize) else {
        return Err(vm.value_error(2, "must be one of STREAM_SHUT_RD, STREAM_SHUT_WR, or STREAM_SHUT_RDWR"));
    };
    Ok(stream.source_as::<Socket>().is_some_and(|socket| socket::shutdown(socket.descriptor.as_raw_fd(), how).is_ok()))
}
