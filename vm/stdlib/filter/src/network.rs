//! Recognising domains, URLs, and mail, IP and MAC addresses.

use crate::apply::{Request, keep_if, refuse};
use crate::constants::*;
use hathi_runtime::prelude::*;
use hathi_strings::encode::read_hex;
use hathi_strings::url::Url;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

fn parse<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn in_brackets(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"[")?.strip_suffix(b"]")
}

fn is_host_label(label: &[u8]) -> bool {
    let is_plain = label.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_plain && !label.starts_with(b"-") && !label.ends_with(b"-")
}

pub fn is_domain(text: &[u8], is_host: bool) -> bool {
    let name = text.strip_suffix(b".").unwrap_or(text);
    let is_label = |label: &[u8]| (1..=63).contains(&label.len()) && (!is_host || is_host_label(label));
    text.is_empty() && !is_host || name.len() <= 253 && name.split(|&byte| byte == b'.').all(is_label)
}

fn is_user_info(text: &[u8]) -> bool {
    text.iter().enumerate().all(|(at, byte)| {
        byte.is_ascii_alphanumeric()
            || b"-._~!$&'()*+,;=:".contains(byte)
            || *byte == b'%' && read_hex(&text[at + 1..]).is_some()
    })
}

pub fn is_url(text: &[u8], request: &Request) -> bool {
    let Some(url) = Url::parse(text).filter(|_| text.iter().all(u8::is_ascii_graphic)) else { return false };
    let Some(scheme) = url.scheme else { return false };
    let is_web = scheme.eq_ignore_ascii_case(b"http") || scheme.eq_ignore_ascii_case(b"https");
    let has_sound_host = match url.host {
        Some(host) => !is_web || in_brackets(host).and_then(parse::<Ipv6Addr>).is_some() || is_domain(host, true),
        None => matches!(scheme, b"mailto" | b"news" | b"file"),
    };
    has_sound_host
        && url.user.into_iter().chain(url.pass).all(is_user_info)
        && (url.path.is_some() || !request.has(FILTER_FLAG_PATH_REQUIRED))
        && (url.query.is_some() || !request.has(FILTER_FLAG_QUERY_REQUIRED))
}

/// The number of characters that the part before the `@` stands for, if it is well-formed.
fn local_length(local: &str, allows_unicode: bool) -> Option<usize> {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || allows_unicode && c.is_alphanumeric();
    let (mut characters, mut length) = (local.chars().peekable(), 0);
    loop {
        if characters.next_if_eq(&'"').is_some() {
            loop {
                match characters.next()? {
                    '"' => break,
                    '\\' => _ = characters.next().filter(char::is_ascii)?,
                    '\0' | '\t' | '\n' | '\r' | ' ' => return None,
                    c if !c.is_ascii() && !is_letter(c) => return None,
                    _ => {}
                }
                length += 1;
            }
        } else {
            let atom =
                std::iter::from_fn(|| characters.next_if(|&c| is_letter(c) || "!#$%&'*+-/=?^_`{|}~".contains(c)));
            length += Some(atom.count()).filter(|&count| count > 0)?;
        }
        match characters.next() {
            None => return Some(length),
            Some('.') => length += 1,
            Some(_) => return None,
        }
    }
}

pub fn is_email(text: &[u8], allows_unicode: bool) -> bool {
    let Some((local, domain)) = str::from_utf8(text).ok().and_then(|text| text.rsplit_once('@')) else { return false };
    let is_sound_domain = match in_brackets(domain.as_bytes()) {
        Some(address) => match address.split_at_checked(5) {
            Some((label, address)) if label.eq_ignore_ascii_case(b"IPv6:") => parse::<Ipv6Addr>(address).is_some(),
            _ => parse::<Ipv4Addr>(address).is_some(),
        },
        None => {
            let ends_in_word =
                domain.rsplit_once('.').is_some_and(|(_, last)| last.starts_with(|c: char| c.is_ascii_alphabetic()));
            ends_in_word && is_domain(domain.as_bytes(), true)
        }
    };
    is_sound_domain
        && local_length(local, allows_unicode).is_some_and(|length| length <= 64 && length + domain.len() < 254)
}

/// The flags that refuse an address, by RFC 6890.
fn refusing_flags(address: IpAddr) -> i64 {
    const PRIVATE: i64 = FILTER_FLAG_NO_PRIV_RANGE | FILTER_FLAG_GLOBAL_RANGE;
    const RESERVED: i64 = FILTER_FLAG_NO_RES_RANGE | FILTER_FLAG_GLOBAL_RANGE;
    match address {
        IpAddr::V4(address) => match address.octets() {
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => PRIVATE,
            [0 | 127 | 240.., ..] | [169, 254, ..] => RESERVED,
            [100, 64..=127, ..] | [192, 0, 0 | 2, _] | [198, 18 | 19, ..] | [198, 51, 100, _] | [203, 0, 113, _] => {
                FILTER_FLAG_GLOBAL_RANGE
            }
            _ => 0,
        },
        IpAddr::V6(address) => match address.segments() {
            [0xfc00..=0xfdff, ..] => PRIVATE,
            [0, 0, 0, 0, 0, 0, 0, 0 | 1] | [0, 0, 0, 0, 0, 0xffff, ..] | [0xfe80..=0xfebf, ..] => RESERVED,
            [0x100, 0, 0, 0, ..] | [0x2001, ..0x200 | 0xdb8, ..] | [0x2002, ..] => FILTER_FLAG_GLOBAL_RANGE,
            _ => 0,
        },
    }
}

pub fn is_ip(text: &[u8], request: &Request) -> bool {
    parse::<IpAddr>(text).is_some_and(|address| {
        let [own, other] =
            if address.is_ipv4() { [FILTER_FLAG_IPV4, FILTER_FLAG_IPV6] } else { [FILTER_FLAG_IPV6, FILTER_FLAG_IPV4] };
        (request.has(own) || !request.has(other)) && !request.has(refusing_flags(address))
    })
}

pub fn mac(vm: &mut Vm, text: &Str, request: &Request) -> Res<Option<Value>> {
    let wanted = request.text_option("separator");
    if wanted.as_ref().is_some_and(|separator| separator.len() != 1) {
        return Err(refuse(vm, "ValueError", "\"separator\" option must be one character long"));
    }
    let is_split = |&(separator, size, count): &(u8, usize, usize)| {
        let groups = || text.split(move |&byte| byte == separator);
        wanted.as_ref().is_none_or(|wanted| wanted[0] == separator)
            && groups().count() == count
            && groups().all(|group| group.len() == size && group.iter().all(u8::is_ascii_hexdigit))
    };
    keep_if(text, [(b'.', 4, 3), (b'-', 2, 6), (b':', 2, 6)].iter().any(is_split))
}
