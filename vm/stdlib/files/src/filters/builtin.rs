//! The filters that PHP comes with. Each converts as much as it can, and keeps the rest for the next bucket.

use super::{Filter, Flush, Outcome};
use crate::report::{fail, text};
use crate::stream::Stream;
use hathi_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub const NAMES: [&str; 6] =
    ["convert.iconv.*", "string.rot13", "string.toupper", "string.tolower", "convert.*", "dechunk"];

enum Conversion {
    /// A string function that maps each byte by itself.
    Bytewise(&'static str),
    EncodeBase64,
    DecodeBase64,
    EncodeQuoted {
        is_binary: bool,
    },
    DecodeQuoted,
    Charset {
        from: Str,
        to: Str,
    },
    Dechunk,
}

struct Converter {
    name: Str,
    conversion: Conversion,
    pending: RefCell<Str>,
    line_break: Option<Str>,
    line_length: usize,
    /// The length of the output's last line, or what is left of an HTTP chunk.
    count: Cell<usize>,
}

pub fn create(vm: &mut Vm, name: &[u8], params: Option<&Value>) -> Res<Option<Rc<dyn Filter>>> {
    let lower = name.to_ascii_lowercase();
    let option = |key: &str| params.and_then(Value::as_array).and_then(|params| params.get(key)).map(Peek::owned);
    let conversion = match &lower[..] {
        b"string.rot13" => Conversion::Bytewise("str_rot13"),
        b"string.toupper" => Conversion::Bytewise("strtoupper"),
        b"string.tolower" => Conversion::Bytewise("strtolower"),
        b"dechunk" => Conversion::Dechunk,
        _ if let Some(pair) = name.strip_prefix(b"convert.iconv.") => {
            let Some(at) = memchr::memchr2(b'/', b'.', pair) else { return Ok(None) };
            let (from, to) = (Str::new(&pair[..at]), Str::new(&pair[at + 1..]));
            if convert_charset(vm, &from, &to, b"")?.is_none() {
                return Ok(None);
            }
            Conversion::Charset { from, to }
        }
        _ if lower.starts_with(b"convert.") && params.is_some_and(|params| params.as_array().is_none()) => {
            return fail(vm, format_args!("Stream filter ({}): invalid filter parameter", text(name)));
        }
        b"convert.base64-encode" => Conversion::EncodeBase64,
        b"convert.base64-decode" => Conversion::DecodeBase64,
        b"convert.quoted-printable-encode" => {
            Conversion::EncodeQuoted { is_binary: option("binary").is_some_and(|flag| flag.is_truthy()) }
        }
        b"convert.quoted-printable-decode" => Conversion::DecodeQuoted,
        _ => return Ok(None),
    };
    let line_length = Some(vm.to_int(&option("line-length").into())?.max(0) as usize).filter(|&length| length >= 4);
    let line_break = option("line-break-chars").map(|text| vm.to_str(&text)).transpose()?;
    let line_break = match conversion {
        Conversion::DecodeQuoted => line_break,
        _ => line_length.map(|_| line_break.unwrap_or_else(|| Str::new("\r\n"))),
    };
    let (name, line_length) = (Str::new(name), line_length.unwrap_or(usize::MAX));
    Ok(Some(Rc::new(Converter {
        name,
        conversion,
        pending: RefCell::default(),
        line_break,
        line_length,
        count: 0.into(),
    })))
}

fn convert_charset(vm: &mut Vm, from: &Str, to: &Str, bytes: &[u8]) -> Res<Option<Str>> {
    let reporting = std::mem::take(&mut vm.errors.reporting);
    let (handler, last) = (vm.errors.handler.take(), vm.errors.last.take());
    let result = vm.call_function("iconv", [from.into(), to.into(), bytes.into()]);
    (vm.errors.reporting, vm.errors.handler, vm.errors.last) = (reporting, handler, last);
    result.map(Value::into_str)
}

/// The output, and the number of input bytes that it covers. `None` if the input is invalid.
type Converted = Option<(Str, usize)>;

impl Converter {
    /// Adds a piece that no line may break within.
    fn emit(&self, out: &mut Str, piece: &[u8], continuation: &[u8]) {
        if let Some(line_break) =
            self.line_break.as_ref().filter(|_| self.count.get() + piece.len() + continuation.len() > self.line_length)
        {
            out.push(continuation);
            out.push(line_break);
            self.count.set(0);
        }
        out.push(piece);
        self.count.update(|count| count + piece.len());
    }

    fn convert(&self, vm: &mut Vm, input: &Str, is_last: bool) -> Res<Converted> {
        let mut apply = |function, bytes: &[u8]| {
            vm.call_function(function, [bytes.into()]).map(|text| text.into_str().unwrap_or_default())
        };
        Ok(match &self.conversion {
            Conversion::Bytewise(function) => Some((apply(function, input)?, input.len())),
            Conversion::EncodeBase64 => {
                let (mut out, used) = (Str::default(), if is_last { input.len() } else { input.len() / 3 * 3 });
                apply("base64_encode", &input[..used])?.chunks(4).for_each(|group| self.emit(&mut out, group, b""));
                Some((out, used))
            }
            Conversion::DecodeBase64 => {
                let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
                let digits: Vec<_> = (0..input.len()).filter(|&at| is_digit(&input[at])).collect();
                let padding = memchr::memchr(b'=', input);
                if padding
                    .is_some_and(|padding| digits.last().is_some_and(|&last| last > padding) || digits.len() % 4 == 1)
                {
                    return Ok(None);
                }
                let whole = digits.get(digits.len() / 4 * 4).filter(|_| !is_last && padding.is_none());
                let used = whole.copied().unwrap_or(input.len());
                Some((apply("base64_decode", &input[..used])?, used))
            }
            Conversion::EncodeQuoted { is_binary } => Some((self.encode_quoted(input, *is_binary), input.len())),
            Conversion::DecodeQuoted => self.decode_quoted(input),
            Conversion::Dechunk => Some(self.dechunk(input)),
            Conversion::Charset { from, to } => {
                // The last few bytes may start a character that the next bucket completes.
                for used in (input.len().saturating_sub(if is_last { 0 } else { 3 })..=input.len()).rev() {
                    if let Some(out) = convert_charset(vm, from, to, &input[..used])? {
                        return Ok(Some((out, used)));
                    }
                }
                None
            }
        })
    }

    fn encode_quoted(&self, mut input: &[u8], is_binary: bool) -> Str {
        let line_break = self.line_break.as_deref().filter(|line_break| !is_binary && !line_break.is_empty());
        let mut out = Str::default();
        while let [byte, rest @ ..] = input {
            if let Some((line_break, after)) =
                line_break.and_then(|line_break| Some((line_break, input.strip_prefix(line_break)?)))
            {
                out.push(line_break);
                self.count.set(0);
                input = after;
                continue;
            }
            let ends_line = || {
                line_break.is_some_and(|line_break| {
                    rest[rest.iter().take_while(|byte| b" \t".contains(byte)).count()..].starts_with(line_break)
                })
            };
            match byte {
                b' ' | b'\t' if !is_binary && !ends_line() => self.emit(&mut out, &[*byte], b"="),
                b'!'..=b'<' | b'>'..=b'~' => self.emit(&mut out, &[*byte], b"="),
                _ => self.emit(&mut out, format!("={byte:02X}").as_bytes(), b"="),
            }
            input = rest;
        }
        out
    }

    fn decode_quoted(&self, input: &[u8]) -> Converted {
        let (mut out, mut rest) = (Str::default(), input);
        while let Some(at) = memchr::memchr(b'=', rest) {
            out.push(&rest[..at]);
            let escape = &rest[at + 1..];
            let line_end = &escape[escape.iter().take_while(|byte| b" \t".contains(byte)).count()..];
            let breaks: [&[u8]; 3] = self.line_break.as_deref().map_or([b"\r\n", b"\n", b"\r"], |own| [own; 3]);
            let digit = |index: usize| char::from(*escape.get(index)?).to_digit(16);
            rest = match (digit(0), digit(1)) {
                (Some(high), Some(low)) => {
                    out.push_byte((high * 16 + low) as u8);
                    &escape[2..]
                }
                _ if line_end.len() < breaks[0].len() && breaks[0].starts_with(line_end)
                    || escape.len() == 1 && digit(0).is_some() =>
                {
                    return Some((out, input.len() - escape.len() - 1));
                }
                _ => breaks.into_iter().find_map(|line_break| line_end.strip_prefix(line_break))?,
            };
        }
        out.push(rest);
        Some((out, input.len()))
    }

    /// What is not in chunks passes as it is.
    fn dechunk(&self, input: &[u8]) -> (Str, usize) {
        const FINISHED: usize = usize::MAX;
        let (mut out, mut rest) = (Str::default(), input);
        while !rest.is_empty() && self.count.get() != FINISHED {
            let (body, after) = rest.split_at(rest.len().min(self.count.get()));
            out.push(body);
            self.count.update(|count| count - body.len());
            let header = &after[after.iter().take_while(|byte| b"\r\n".contains(byte)).count()..];
            let digits = header.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            let size = usize::from_str_radix(&text(&header[..digits]).to_string(), 16);
            match (size, memchr::memchr(b'\n', header)) {
                (Ok(size), Some(end)) => {
                    self.count.set(if size == 0 { FINISHED } else { size });
                    rest = &header[end + 1..];
                }
                (Err(_), _) if !header.is_empty() => {
                    self.count.set(FINISHED - 1);
                    rest = after;
                }
                _ => return (out, input.len() - after.len()),
            }
        }
        (out, input.len())
    }
}

impl Filter for Converter {
    fn run(&self, vm: &mut Vm, _: &Stream, buckets: Vec<Str>, flush: Flush) -> Res<(Outcome, usize)> {
        let mut input = self.pending.take();
        buckets.iter().for_each(|bucket| input.push(bucket));
        let Some((out, used)) = self.convert(vm, &input, flush != Flush::No)? else {
            let problem = match &self.conversion {
                Conversion::Charset { from, to } => {
                    format!("iconv stream filter (\"{from}\"=>\"{to}\"): invalid multibyte sequence")
                }
                _ => format!("Stream filter ({}): invalid byte sequence", self.name),
            };
            return fail(vm, problem).map(|()| (Outcome::Fatal, 0));
        };
        self.pending.replace(input.slice(used..input.len()));
        Ok((
            Outcome::Pass(if out.is_empty() { Vec::new() } else { vec![out] }),
            buckets.iter().map(|bucket| bucket.len()).sum(),
        ))
    }
}
