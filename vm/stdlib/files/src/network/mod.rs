//! Sockets and network addresses. Whatever reaches the network needs the host's grant.

mod addresses;
mod functions;
mod socket;

use hathi_runtime::Vm;
use std::io;

fn check_granted(vm: &Vm) -> io::Result<()> {
    if vm.grants().network { Ok(()) } else { Err(nix::errno::Errno::EPERM.into()) }
}
