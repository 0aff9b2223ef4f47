//! Converting IP addresses, and looking up hosts.

use crate::report::{check_path, fail};
use hathi_runtime::prelude::*;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

const MAX_HOST_LENGTH: usize = 255;

fn parse<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

#[php("ip2long(string $ip): int|false", pure)]
fn ip2long(vm: &mut Vm, text: &[u8]) -> Res<OrFalse<u32>> {
    check_path(vm, 1, text).map(|()| OrFalse(parse::<Ipv4Addr>(text).map(u32::from)))
}

#[php("long2ip(int $ip): string", pure)]
fn long2ip(number: i64) -> String {
    Ipv4Addr::from(number as u32).to_string()
}

#[php("inet_pton(string $ip): string|false", pure)]
fn inet_pton(vm: &mut Vm, text: &[u8]) -> Res<OrFalse<Str>> {
    check_path(vm, 1, text)?;
    Ok(OrFalse(parse(text).map(|address| match address {
        IpAddr::V4(address) => Str::new(address.octets()),
        IpAddr::V6(address) => Str::new(address.octets()),
    })))
}

#[php("inet_ntop(string $ip): string|false", pure)]
fn inet_ntop(bytes: &[u8]) -> OrFalse<String> {
    let address =
        <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
    OrFalse(address.ok().map(|address| address.to_string()))
}

/// The system's resolver cannot be interrupted, so a request's limits wait for it.
pub fn resolve(vm: &Vm, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    super::check_granted(vm)?;
    Ok((host, port).to_socket_addrs()?.collect())
}

#[php("gethostbynamel(string $hostname): array|false")]
fn gethostbynamel(vm: &mut Vm, host: &Str) -> Res<OrFalse<Array>> {
    check_path(vm, 1, host)?;
    if host.len() > MAX_HOST_LENGTH {
        return fail(vm, format_args!("Host name cannot be longer than {MAX_HOST_LENGTH} characters")).map(OrFalse);
    }
    let mut found = resolve(vm, &host.to_string(), 0).unwrap_or_default();
    found.retain(SocketAddr::is_ipv4);
    found.dedup();
    Ok(OrFalse((!found.is_empty()).then(|| found.iter().map(|address| address.ip().to_string()).collect())))
}

#[php("gethostbyname(string $hostname): string")]
fn gethostbyname(vm: &mut Vm, host: &Str) -> Res {
    Ok(gethostbynamel(vm, host)?.0.and_then(|found| found.get(0).map(Peek::owned)).unwrap_or_else(|| host.into()))
}
