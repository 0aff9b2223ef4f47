//! `data:` URLs, as RFC 2397 defines them.

use super::Opening;
use super::memory::Memory;
use crate::stream::Stream;
use hathi_runtime::prelude::*;

/// The media type and parameters, then whether the data is in base64.
fn parse_header(header: &[u8]) -> Result<Array, &'static str> {
    let mut parts = header.split(|&byte| byte == b';').peekable();
    let media_type = parts.next().unwrap_or_default();
    let mut metadata = Array::new();
    if media_type.contains(&b'/') {
        metadata.set("mediatype", media_type);
    } else if !header.is_empty() && header != b";base64" {
        return Err("illegal media type");
    }
    let mut is_base64 = false;
    while let Some(part) = parts.next() {
        match memchr::memchr(b'=', part) {
            Some(at) if &part[..at] == b"mediatype" => {}
            Some(at) => metadata.set(&part[..at], &part[at + 1..]),
            None if part == b"base64" && parts.peek().is_none() => is_base64 = true,
            None => return Err("illegal parameter"),
        }
    }
    metadata.set("base64", is_base64);
    Ok(metadata)
}

pub fn open(vm: &mut Vm, url: &[u8], mode: &[u8]) -> Opening {
    let rest = url.get(b"data:".len()..).unwrap_or_default();
    let rest = rest.strip_prefix(b"//").unwrap_or(rest);
    let Some(comma) = memchr::memchr(b',', rest) else { return Ok(Err("rfc2397: no comma in URL".into())) };
    let metadata = match parse_header(&rest[..comma]) {
        Ok(metadata) => metadata,
        Err(problem) => return Ok(Err(format!("rfc2397: {problem}"))),
    };
    let encoded = Value::from(&rest[comma + 1..]);
    let decoded = match metadata.get("base64").is_some_and(|flag| flag.is_truthy()) {
        true => vm.call_function("base64_decode", [encoded, true.into()])?,
        false => vm.call_function("urldecode", [encoded])?,
    };
    let Some(bytes) = decoded.into_str() else { return Ok(Err("rfc2397: unable to decode".into())) };
    let mut source = Memory::new("RFC2397", bytes, b"r");
    source.metadata = Some(metadata);
    Ok(Ok(Stream::new(source, mode).unbuffered()))
}
