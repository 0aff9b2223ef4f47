//! TLS over a socket, set up by the `ssl` options of its context.

use crate::{certificate, describe, digest, key, name_of};
use hathi_files::network::{Layer, SECURE_TRANSPORTS, SecureTransport, Socket};
use hathi_files::report::fail;
use hathi_files::stream::Opened;
use hathi_runtime::builtin::registry::linkme;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::PathUse;
use nix::errno::Errno;
use nix::poll::PollFlags;
use nix::sys::socket::{MsgFlags, recv, send};
use openssl::error::ErrorStack;
use openssl::ssl::{
    self, ErrorCode, Ssl, SslContext, SslMethod, SslMode, SslOptions, SslStream, SslVerifyMode, SslVersion,
};
use openssl::x509::X509;
use std::any::Any;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

// The lowest bit marks a client, and each of the others allows a version.
php_constants! {
    STREAM_CRYPTO_METHOD_TLSv1_0_CLIENT: i64 = 9;
    STREAM_CRYPTO_METHOD_TLSv1_1_CLIENT: i64 = 17;
    STREAM_CRYPTO_METHOD_TLSv1_2_CLIENT: i64 = 33;
    STREAM_CRYPTO_METHOD_TLSv1_3_CLIENT: i64 = 65;
    STREAM_CRYPTO_METHOD_SSLv23_CLIENT: i64 = 57;
    STREAM_CRYPTO_METHOD_TLS_CLIENT: i64 = 121;
    STREAM_CRYPTO_METHOD_ANY_CLIENT: i64 = 127;
    STREAM_CRYPTO_METHOD_TLSv1_0_SERVER: i64 = 8;
    STREAM_CRYPTO_METHOD_TLSv1_1_SERVER: i64 = 16;
    STREAM_CRYPTO_METHOD_TLSv1_2_SERVER: i64 = 32;
    STREAM_CRYPTO_METHOD_TLSv1_3_SERVER: i64 = 64;
    STREAM_CRYPTO_METHOD_SSLv23_SERVER: i64 = 120;
    STREAM_CRYPTO_METHOD_TLS_SERVER: i64 = 120;
    STREAM_CRYPTO_METHOD_ANY_SERVER: i64 = 126;
}

const CLIENT: i64 = 1;
const VERSIONS: [(i64, SslVersion); 4] =
    [(8, SslVersion::TLS1), (16, SslVersion::TLS1_1), (32, SslVersion::TLS1_2), (64, SslVersion::TLS1_3)];

#[allow(unsafe_code)]
#[linkme::distributed_slice(SECURE_TRANSPORTS)]
#[linkme(crate = linkme)]
static TRANSPORTS: SecureTransport = SecureTransport {
    schemes: &["ssl", "tls", "tlsv1.0", "tlsv1.1", "tlsv1.2", "tlsv1.3"],
    start: |vm, stream, scheme, is_client| {
        let named = scheme.strip_prefix("tlsv1.").and_then(|minor| VERSIONS.get(minor.parse::<usize>().ok()?));
        let chosen = named.map(|version| version.0).or(Options::of(stream).get("crypto_method").as_int());
        let versions = chosen.unwrap_or(STREAM_CRYPTO_METHOD_TLS_SERVER) & !CLIENT;
        Ok(enable(vm, stream, versions | i64::from(is_client))? == Some(true))
    },
};

/// A copy of the socket, on which no call blocks.
struct Wire(OwnedFd);

impl io::Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(recv(self.0.as_raw_fd(), buffer, MsgFlags::MSG_DONTWAIT)?)
    }
}

impl io::Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(send(self.0.as_raw_fd(), bytes, MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Session {
    stream: SslStream<Wire>,
    awaits: PollFlags,
    /// OpenSSL's reasons for the last failure.
    failure: Vec<String>,
}

impl Session {
    fn step(&mut self, step: impl FnOnce(&mut SslStream<Wire>) -> Result<usize, ssl::Error>) -> nix::Result<usize> {
        step(&mut self.stream).or_else(|error| {
            self.awaits = if error.code() == ErrorCode::WANT_WRITE { PollFlags::POLLOUT } else { PollFlags::POLLIN };
            self.failure = error.ssl_error().into_iter().flat_map(ErrorStack::errors).map(describe).collect();
            match error.code() {
                ErrorCode::ZERO_RETURN => Ok(0),
                ErrorCode::WANT_READ | ErrorCode::WANT_WRITE => Err(Errno::EAGAIN),
                _ => Err(error.io_error().and_then(io::Error::raw_os_error).map_or(Errno::EPROTO, Errno::from_raw)),
            }
        })
    }
}

impl Layer for Session {
    fn read(&mut self, buffer: &mut [u8]) -> nix::Result<usize> {
        self.step(|stream| stream.ssl_read(buffer))
    }

    fn write(&mut self, bytes: &[u8]) -> nix::Result<usize> {
        self.step(|stream| stream.ssl_write(bytes))
    }

    fn awaits(&self) -> PollFlags {
        self.awaits
    }

    fn has_unread(&self) -> bool {
        self.stream.ssl().pending() > 0
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        _ = self.stream.shutdown();
    }
}

fn with_session<T>(socket: &Socket, work: impl FnOnce(&mut Session) -> T) -> Option<T> {
    let layer = &mut *socket.layer.borrow_mut();
    (layer.as_deref_mut()? as &mut dyn Any).downcast_mut().map(work)
}

struct Options(Array);

/// Why a session could not be set up.
type Refusal = Box<dyn std::error::Error>;

impl Options {
    fn of(stream: &Opened) -> Self {
        Self(hathi_files::context::options(stream.context.borrow().as_ref(), "ssl"))
    }

    fn get(&self, name: &str) -> Value {
        self.0.get(name).map_or(Value::NULL, Peek::owned)
    }

    fn flag(&self, name: &str, default: bool) -> bool {
        self.0.get(name).map_or(default, |value| value.is_truthy())
    }

    fn text(&self, name: &str) -> Option<Str> {
        self.get(name).into_str()
    }

    fn path(&self, vm: &Vm, name: &str) -> Result<Option<PathBuf>, Refusal> {
        let path = self.text(name).or_else(|| vm.ini(format!("openssl.{name}"))).filter(|path| !path.is_empty());
        let granted = |path: Str| {
            let granted = name_of(&path).and_then(|_| vm.granted_path(&path, PathUse::Read).ok());
            granted
                .filter(|path| path.exists() && path.to_str().is_some())
                .ok_or_else(|| format!("Unable to read {name} `{path}'"))
        };
        Ok(path.map(granted).transpose()?)
    }

    fn context(&self, vm: &Vm, method: i64) -> Result<SslContext, Refusal> {
        let mut context = SslContext::builder(SslMethod::tls())?;
        let allowed = || VERSIONS.iter().filter(|version| method & version.0 != 0).map(|version| version.1);
        context.set_min_proto_version(Some(allowed().next().ok_or("Invalid crypto method")?))?;
        context.set_max_proto_version(allowed().next_back())?;
        context.set_mode(SslMode::ENABLE_PARTIAL_WRITE | SslMode::ACCEPT_MOVING_WRITE_BUFFER);
        context.set_options(SslOptions::IGNORE_UNEXPECTED_EOF | SslOptions::NO_COMPRESSION);
        if let Some(ciphers) = self.text("ciphers") {
            context.set_cipher_list(name_of(&ciphers).unwrap_or_default())?;
        }
        if let Some(depth) = self.get("verify_depth").as_int() {
            context.set_verify_depth(depth.clamp(0, 100) as u32);
        }
        match (self.path(vm, "cafile")?, self.path(vm, "capath")?) {
            (None, None) if self.flag("verify_peer", method & CLIENT != 0) => context.set_default_verify_paths()?,
            (None, None) => {}
            (file, folder) => context.load_verify_locations(file.as_deref(), folder.as_deref())?,
        }
        if let Some(chain) = self.path(vm, "local_cert")? {
            let pem = std::fs::read(self.path(vm, "local_pk")?.as_ref().unwrap_or(&chain))?;
            context.set_certificate_chain_file(chain)?;
            context.set_private_key(&*key::private_from_pem(&pem, &self.text("passphrase").unwrap_or_default())?)?;
        }
        Ok(context.build())
    }

    fn session(&self, vm: &Vm, stream: &Opened, socket: &Socket, method: i64) -> Result<Session, Refusal> {
        const SELF_SIGNED: i32 = 18;
        const WRONG_HOST: i32 = 62;
        const WRONG_ADDRESS: i32 = 64;
        let (mut ssl, is_client) = (Ssl::new(&*self.context(vm, method)?)?, method & CLIENT != 0);
        let name = self.text("peer_name").or_else(|| stream.uri.as_ref().filter(|_| is_client).map(host_of));
        let name = name.as_ref().and_then(|name| name_of(name)).filter(|name| !name.is_empty());
        let (checks_chain, checks_name) =
            (self.flag("verify_peer", is_client), self.flag("verify_peer_name", is_client));
        match name.map(|name| name.parse().map_err(|_| name)) {
            None if checks_name && is_client => return Err("Unable to locate peer certificate CN".into()),
            Some(Ok(address)) if checks_name => ssl.param_mut().set_ip(address)?,
            Some(Err(host)) if checks_name => ssl.param_mut().set_host(host)?,
            _ => {}
        }
        if let Some(host) =
            name.filter(|name| is_client && self.flag("SNI_enabled", true) && name.parse::<std::net::IpAddr>().is_err())
        {
            ssl.set_hostname(host)?;
        }
        if checks_chain || checks_name {
            let allows_self_signed = self.flag("allow_self_signed", false);
            ssl.set_verify_callback(
                SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT,
                move |is_good, check| {
                    is_good
                        || match check.error().as_raw() {
                            WRONG_HOST | WRONG_ADDRESS => false,
                            SELF_SIGNED if allows_self_signed => true,
                            _ => !checks_chain,
                        }
                },
            );
        }
        if is_client {
            ssl.set_connect_state()
        } else {
            ssl.set_accept_state()
        }
        let stream = SslStream::new(ssl, Wire(socket.descriptor.try_clone()?))?;
        Ok(Session { stream, awaits: PollFlags::POLLIN, failure: Vec::new() })
    }

    /// `peer_fingerprint` is an MD5 or SHA-1 digest, or digests by the names of their algorithms.
    fn accepts_fingerprint(&self, peer: Option<&X509>) -> bool {
        let matches = |algorithm: &[u8], wanted: &Value| {
            let actual = digest::find(algorithm).zip(peer).and_then(|(algorithm, peer)| peer.digest(algorithm).ok());
            actual
                .zip(wanted.as_str())
                .is_some_and(|(actual, wanted)| digest::present(&actual, false).eq_ignore_ascii_case(wanted))
        };
        let wanted = self.get("peer_fingerprint");
        match wanted.view() {
            View::Array(all) => {
                !all.is_empty() && all.iter().all(|(algorithm, one)| matches(&algorithm.to_str(), &one))
            }
            _ => wanted.is_null() || matches(b"md5", &wanted) || matches(b"sha1", &wanted),
        }
    }
}

/// The host in `scheme://host:port`.
fn host_of(url: &Str) -> Str {
    let url = url.to_string();
    let place = url.split_once("://").map_or(&*url, |parts| parts.1);
    Str::new(place.rsplit_once(':').map_or(place, |parts| parts.0).trim_matches(['[', ']']).trim_end_matches('.'))
}

/// Starts or goes on with the handshake. `None` says that a socket which does not block must be asked again.
fn enable(vm: &mut Vm, stream: &Opened, method: i64) -> Res<Option<bool>> {
    let Some(socket) = stream.source_as::<Socket>() else {
        return fail(vm, "This stream does not support SSL/crypto").map(Some);
    };
    let options = Options::of(stream);
    if socket.layer.borrow().is_none() {
        match options.session(vm, stream, socket, method) {
            Ok(session) => socket.layer.replace(Some(Box::new(session))),
            Err(refusal) => return fail(vm, refusal).map(Some),
        };
    }
    let shake = |session: &mut Session| session.step(|stream| stream.do_handshake().map(|()| 1));
    let shaken = socket.patiently(vm, PollFlags::POLLIN, || with_session(socket, shake).unwrap_or(Ok(0)))?;
    let outcome = with_session(socket, |session| (session.stream.ssl().peer_certificate(), session.failure.join("\n")));
    let (peer, reasons) = outcome.unwrap_or_default();
    let problem = match shaken {
        Ok(1) if options.accepts_fingerprint(peer.as_ref()) => {
            if let Some(peer) = peer.filter(|_| options.flag("capture_peer_cert", false)) {
                let peer = certificate::to_object(vm, peer)?.into();
                hathi_files::context::set(stream.context.borrow().as_ref(), "ssl", "peer_certificate", &peer);
            }
            return Ok(Some(true));
        }
        Ok(1) => "peer_fingerprint match failure".into(),
        Err(Errno::EAGAIN) if !socket.is_blocking() => return Ok(None),
        Err(Errno::EAGAIN) => "SSL: Handshake timed out".into(),
        _ if !reasons.is_empty() => format!("SSL operation failed with code 1. OpenSSL Error messages:\n{reasons}"),
        other => format!("SSL: {}", other.err().unwrap_or(Errno::ECONNRESET).desc()),
    };
    socket.layer.take();
    fail(vm, problem).map(Some)
}

#[php(
    "stream_socket_enable_crypto($stream, bool $enable, ?int $crypto_method = null, $session_stream = null): int|bool"
)]
fn enable_crypto(vm: &mut Vm, stream: &Value, is_on: bool, method: Option<i64>) -> Res {
    let stream = Opened::argument(vm, 1, stream)?;
    if !is_on {
        return Ok(stream.source_as::<Socket>().and_then(|socket| socket.layer.take()).is_some().into());
    }
    let method = method.or(Options::of(&stream).get("crypto_method").as_int());
    let method = method.ok_or_else(|| vm.value_error(3, "must be specified when enabling encryption"))?;
    Ok(enable(vm, &stream, method)?.map_or(0.into(), Value::from))
}
