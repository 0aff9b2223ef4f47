//! Sockets and network addresses. Whatever reaches the network needs the host's grant.

mod addresses;
mod functions;
mod socket;

pub(crate) use functions::connect;
pub(crate) use socket::timeout_of;
pub use socket::{Layer, Socket};

use crate::stream::Opened;
use hathi_runtime::builtin::registry::linkme;
use hathi_runtime::{Res, Vm};
use std::io;

/// Schemes that put a [`Layer`] over TCP.
pub struct SecureTransport {
    pub schemes: &'static [&'static str],
    /// Takes the scheme, and whether this end is the client. It warns if it fails.
    pub start: fn(&mut Vm, &Opened, &str, bool) -> Res<bool>,
}

#[allow(unsafe_code)]
#[linkme::distributed_slice]
#[linkme(crate = linkme)]
pub static SECURE_TRANSPORTS: [SecureTransport];

pub(crate) fn has_tls() -> bool {
    SECURE_TRANSPORTS.iter().any(|transport| transport.schemes.contains(&"ssl"))
}

fn check_granted(vm: &Vm) -> io::Result<()> {
    if vm.grants().network { Ok(()) } else { Err(nix::errno::Errno::EPERM.into()) }
}
