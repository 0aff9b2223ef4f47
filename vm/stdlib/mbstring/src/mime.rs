//! The encoded words of mail headers (RFC 2047).

use crate::codec::{Codec, QUESTION_MARK, Transfer};
use crate::encoding::{ASCII, Enc, Encoding};
use crate::settings::{State, internal};
use crate::text::longest_fit;
use hathi_runtime::prelude::*;
use hathi_strings::encode::{base64_decode, quoted_printable_decode, to_base64, upper_hex};
use hathi_strings::rewrite;
use hathi_strings::search::find;
use hathi_strings::url::split_at_byte;

const SPACE: u32 = 0x20;

struct Header<'a> {
    out: Str,
    newline: &'a [u8],
    /// The columns of the first line that something else has taken.
    indent: usize,
    line_start: usize,
}

impl Header<'_> {
    fn column(&self) -> usize {
        self.out.len() - self.line_start + self.indent
    }

    /// Ends the word before, by a new line if need be.
    fn separate(&mut self, folds: bool) {
        if folds {
            self.out.push(self.newline);
            (self.indent, self.line_start) = (0, self.out.len() + 1);
        }
        if folds || !self.out.is_empty() {
            self.out.push_byte(b' ');
        }
    }

    fn push_plain(&mut self, codes: &[u32]) {
        codes.iter().for_each(|&code| self.out.push_byte(code as u8));
    }

    /// Writes the leading words that need no encoding, and gives the rest.
    fn push_plain_words<'c>(&mut self, mut codes: &'c [u32]) -> &'c [u32] {
        loop {
            let spaces = codes.iter().take_while(|&&code| code == SPACE).count();
            let end = spaces + codes[spaces..].iter().take_while(|&&code| is_plain(code)).count();
            match codes.get(end) {
                None if spaces <= 74 => {
                    if !codes.is_empty() && !self.out.is_empty() {
                        self.separate(self.column() + end > 74);
                    }
                    self.push_plain(codes);
                    return &[];
                }
                Some(&SPACE) if end < 74 => {
                    self.separate(self.column() + end + 1 > 75);
                    self.push_plain(&codes[..end]);
                    codes = &codes[end + 1..];
                }
                _ => return codes,
            }
        }
    }

    fn push_encoded_words(&mut self, mut codes: &[u32], charset: Enc, is_base64: bool) {
        let encode = |codes: &[u32]| {
            let bytes = charset.codec.encode(codes, QUESTION_MARK);
            let is_special = |byte: u8| !byte.is_ascii_alphabetic() && !b"!*+-/".contains(&byte);
            let escape = |out: &mut Str, byte| out.push(&[b'=', upper_hex(byte)[0], upper_hex(byte)[1]]);
            if is_base64 { to_base64(&bytes) } else { rewrite(&bytes, is_special, escape) }
        };
        let mut folds = self.column() + charset.mime_name.len() > 55;
        while !codes.is_empty() {
            self.separate(folds);
            self.out.push(format!("=?{}?{}?", charset.mime_name, if is_base64 { 'B' } else { 'Q' }).as_bytes());
            let room = 73usize.saturating_sub(self.column());
            let count = longest_fit(codes.len(), room, |count| encode(&codes[..count]).len()).max(1);
            self.out.push(&encode(&codes[..count]));
            self.out.push(b"?=");
            (codes, folds) = (&codes[count..], true);
        }
    }
}

fn is_plain(code: u32) -> bool {
    u8::try_from(code).is_ok_and(|byte| byte.is_ascii_graphic() && !b"=?_".contains(&byte))
}

#[php(
    r#"mb_encode_mimeheader(string $string, ?string $charset = null, ?string $transfer_encoding = null,
    string $newline = "\r\n", int $indent = 0): string"#,
    pure
)]
fn encode_header(
    vm: &mut Vm,
    text: &Str,
    charset: Option<&Str>,
    transfer: Option<&[u8]>,
    newline: &[u8],
    indent: i64,
) -> Res<Str> {
    let [usual_charset, usual_transfer, _] = vm.local::<State>().language().mail;
    let name = charset.cloned().unwrap_or_else(|| Str::new(usual_charset));
    let is_base64 = match transfer {
        Some([b'B' | b'b', ..]) => true,
        Some([b'Q' | b'q', ..]) => false,
        _ => charset.is_some() || usual_transfer == "BASE64",
    };
    let charset = Encoding::choose(vm, 2, Some(&name))?;
    if charset.mime_name.is_empty() || matches!(charset.codec, Codec::Transfer(Transfer::QuotedPrintable)) {
        return Err(vm.value_error(2, format_args!("\"{name}\" cannot be used for MIME header encoding")));
    }
    let codes = internal(vm).codec.decode(text);
    if codes.iter().skip_while(|&&code| code == SPACE).all(|&code| is_plain(code)) {
        return Ok(text.clone());
    }
    let newline = split_at_byte(&newline[..newline.len().min(8)], 0).0;
    let indent = if (0..74).contains(&indent) { indent as usize } else { 0 };
    let mut header = Header { out: Str::default(), newline, indent, line_start: 0 };
    let rest = header.push_plain_words(&codes);
    header.push_encoded_words(rest, charset, is_base64);
    Ok(header.out)
}

/// The characters of the encoded word that the text starts with, and what follows it.
fn encoded_word(text: &[u8]) -> Option<(Vec<u32>, &[u8])> {
    let text = text.strip_prefix(b"=?")?;
    let name = split_at_byte(&text[..text.len().min(64)], b'?').0;
    let [b'?', kind, b'?', rest @ ..] = &text[name.len()..] else { return None };
    let (charset, is_base64) = (Encoding::find(name)?, b"BbQq".iter().position(|known| known == kind)? < 2);
    let (payload, after) = match find(rest, b"?=") {
        Some(end) => (&rest[..end], &rest[end + 2..]),
        None => (rest.strip_suffix(b"?").unwrap_or(rest), &[][..]),
    };
    let bytes = if is_base64 {
        let digits: Vec<u8> = payload.iter().copied().filter(|&byte| byte != b'=').collect();
        base64_decode(&digits, false).0?
    } else {
        quoted_printable_decode(&rewrite(&Str::new(payload), |byte| byte == b'_', |out, _| out.push_byte(b' ')))
    };
    Some((charset.codec.decode(&bytes), after))
}

#[php("mb_decode_mimeheader(string $string): string", pure)]
fn mb_decode_mimeheader(vm: &mut Vm, mut text: &[u8]) -> Str {
    let (mut out, mut owes_space) = (Vec::with_capacity(text.len()), false);
    let blanks = |text: &[u8]| text.iter().take_while(|byte| b" \t\r\n".contains(byte)).count();
    while let Some(first) = text.first() {
        if let Some((codes, rest)) = encoded_word(text) {
            out.extend(codes);
            (owes_space, text) = (blanks(rest) > 0, &rest[blanks(rest)..]);
            continue;
        }
        out.extend(owes_space.then_some(SPACE));
        owes_space = b"\r\n".contains(first);
        let length = if owes_space {
            blanks(text)
        } else {
            1 + text[1..].iter().take_while(|byte| !b"=\r\n".contains(byte)).count()
        };
        if !owes_space {
            out.extend(ASCII.codec.decode(&text[..length]));
        }
        text = &text[length..];
    }
    internal(vm).codec.encode(&out, QUESTION_MARK)
}
