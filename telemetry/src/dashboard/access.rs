//! Who may see the dashboard, which shows source code.

use hyper::header::{AUTHORIZATION, HOST};
use hyper::http::uri::Authority;
use hyper::{Request, StatusCode};
use std::io;
use std::net::IpAddr;
use subtle::ConstantTimeEq;

pub struct Access {
    /// The name that it was told to listen on.
    name: String,
    pub token: Option<String>,
}

impl Access {
    /// Off loopback there is always a token.
    pub fn new(name: &str, bound: IpAddr, token: Option<String>) -> io::Result<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
        let token = match token {
            Some(token) if token.len() < 16 || !token.bytes().all(is_plain) => {
                return Err(io::Error::other("a token must be 16 or more letters, digits or -_.~"));
            }
            None if !bound.is_loopback() => {
                let mut bytes = [0; 16];
                getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
                Some(format!("{:032x}", u128::from_ne_bytes(bytes)))
            }
            token => token,
        };
        Ok(Self { name: name.into(), token })
    }

    /// Another site can point its own name at this address, but cannot make a browser send an address or our name.
    pub fn check_host<B>(&self, request: &Request<B>) -> Result<(), (StatusCode, &'static str)> {
        let authority = request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let is_ours = authority.as_ref().map(Authority::host).is_some_and(|host| {
            host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || ["localhost", &self.name].iter().any(|name| host.eq_ignore_ascii_case(name))
        });
        is_ours.then_some(()).ok_or((StatusCode::FORBIDDEN, "The Host header names another site.\n"))
    }

    pub fn check_token<B>(&self, request: &Request<B>) -> Result<(), (StatusCode, &'static str)> {
        let Some(token) = &self.token else { return Ok(()) };
        let header =
            request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let query = request.uri().query().unwrap_or("").split('&').find_map(|pair| pair.strip_prefix("token="));
        let is_right = header.or(query).is_some_and(|given| given.as_bytes().ct_eq(token.as_bytes()).into());
        is_right.then_some(()).ok_or((StatusCode::FORBIDDEN, "Give the token, as ?token= or as a bearer token.\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(target: &str, header: &str, value: &str) -> Request<()> {
        Request::get(target).header(header, value).body(()).unwrap()
    }

    #[test]
    fn only_addresses_and_its_own_names_are_hosts() {
        let access = Access::new("box.test", [127, 0, 0, 1].into(), None).unwrap();
        let allows = |host| access.check_host(&request("/", "host", host)).is_ok();
        assert_eq!(["localhost:80", "127.0.0.1", "[::1]:9", "BOX.test:1"].map(allows), [true; 4]);
        assert_eq!(["other.test", "localhost.other.test", "127.0.0.1.other.test:80", ""].map(allows), [false; 4]);
        assert!(access.check_host(&Request::new(())).is_err());
    }

    #[test]
    fn any_address_but_loopback_needs_a_token() {
        assert_eq!(Access::new("", [127, 0, 0, 1].into(), None).unwrap().token, None);
        assert!(Access::new("", [0, 0, 0, 0].into(), Some(String::new())).is_err());
        let access = Access::new("", [0, 0, 0, 0].into(), None).unwrap();
        let token = access.token.clone().unwrap();
        let allows = |target: &str, bearer: &str| access.check_token(&request(target, "authorization", bearer)).is_ok();
        assert!(allows(&format!("/?a=b&token={token}"), "") && allows("/", &format!("Bearer {token}")));
        assert!(!allows("/", "") && !allows("/?token=", "") && !allows("/", &format!("Bearer {}", &token[1..])));
    }
}
